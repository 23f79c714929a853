//! One line that is split among devices, or is too long for one.
//!
//! A complex line of composite length is a matrix, by the four-step algorithm: its columns go through the devices, and
//! then its rows. The solvers turn any other line into such lines and kernels. That gives an ordinary program, whose
//! scratch and tables are on the host, and each of whose steps is a streamed call.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::Arc;

use num_complex::Complex;
use omnifft_ir::graph::Graph;
use omnifft_ir::{DType, Expr, Real, Value, trace};

use super::{Batch, Streamer};
use crate::launch::{Input, MapTask, Output, ProgramRef, Task, TransformTask, operands_of};
use crate::layout::{Layout, LoopNest};
use crate::math::{Direction, prime_factors};
use crate::memory::{Access, Operand, RawView, copy};
use crate::program::{
    CallKey, Chosen, Elementwise, HeldTable, Maker, MapKind, Prepared, Program, Recipe, Slot, Step, TableSpec,
};
use crate::runtime::{Address, Argument, Call, Executable, FftPlan, Kernel, Proposal, Request, Scheme};
use crate::solve::{Answer, solve};
use crate::spec::{Dim, Feed, Formula, FullProblem, KernelSpec, Kind, Norm, Place, Precision, Side, Transform};
use crate::tune::OnDevice;
use crate::{Error, Result};

/// Whether four-step computes `full` with no other step.
pub(super) fn has_two_steps(full: &FullProblem) -> bool {
    let problem = &full.problem;
    let plain = problem.precision != Precision::Half && !problem.converts() && full.unpadded_lens().is_none();
    plain && problem.kind == Kind::Complex && prime_factors(problem.points()).len() > 1
}

impl Streamer<'_> {
    /// # Safety
    ///
    /// The views must be the sides of `full`, which is one line. The output must be the caller's to write, and may overlap
    /// the input only if it starts at the same address.
    pub(super) unsafe fn line(&self, mut full: FullProblem, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        if !input.is_on_host() || !output.is_on_host() {
            // SAFETY: the views are the caller's.
            return unsafe { self.line_through_host(full, input, output) };
        }
        full.problem.in_place = input.address == output.address && !self.is_dry_run;
        full.problem.aligned = [true; 2];
        // What is to be kept has been saved, so the steps need no backup.
        let steps = Streamer { scheme: self.scheme.clone(), backup: None, ..*self };
        let recipe = solve(&self.scheme, &full, &|request| match request {
            Request::Plain(full) if has_two_steps(&full) => {
                let streamer = steps.clone();
                let build =
                    move || Ok(Executable::Plan(Box::new(FourStep { streamer: streamer.clone(), full: full.clone() })));
                Answer {
                    chosen: Some(Chosen { backend: "four-step", proposal: Proposal::new("", build) }),
                    reasons: Vec::new(),
                }
            }
            _ => Answer::default(),
        });
        // What the solvers cannot simplify is a line too short to split.
        let too_short = self.over_budget(full.problem.points() * full.problem.precision.complex().size());
        let recipe = recipe.map_err(|error| if matches!(error, Error::Unsupported(_)) { too_short } else { error })?;
        let program = Program::build(&self.scheme, &recipe, &steps)?;
        let (_memory, scratch) = self.temporary(program.scratch_bytes)?;
        // SAFETY: the program's steps work on host memory, which the views and the scratch are.
        unsafe { program.execute_transform(&Call::new(&self.scheme, input.address, output.address, scratch)) }
    }

    /// [`line`](Self::line), between host copies of views that are on a device.
    ///
    /// # Safety
    ///
    /// As for [`line`](Self::line).
    unsafe fn line_through_host(&self, mut full: FullProblem, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        let on_host = |view: &RawView<'_>| {
            let (memory, start) = self.temporary(view.layout.len() * view.dtype.size())?;
            Result::<_>::Ok((memory, RawView::host(start, Layout::packed(view.shape())?, view.dtype)))
        };
        let ((_input_memory, from), (_output_memory, to)) = (on_host(input)?, on_host(output)?);
        [Side::Input, Side::Output].into_iter().for_each(|side| full.problem.set_strides(side, &[1]));
        // SAFETY: each copy is between views of one shape, and writes new memory or the caller's output.
        let transfer = |from, to| if self.is_dry_run { Ok(()) } else { unsafe { copy(from, to, Some(&self.scheme)) } };
        transfer(input, &from)?;
        // SAFETY: the copies are apart, and lie as the problem now says.
        unsafe { self.line(full, &from, &to)? };
        transfer(&to, output)
    }
}

impl Maker for Streamer<'static> {
    fn kernel(&self, spec: &KernelSpec) -> Result<Box<dyn Kernel>> {
        let KernelSpec::Map { graph, nest, .. } = spec else {
            unreachable!("the solvers need only elementwise kernels")
        };
        Ok(Box::new(StreamedMap {
            streamer: self.clone(),
            kernel: Elementwise::new(graph.clone()),
            loops: nest.clone(),
        }))
    }

    fn subprogram(&self, _: FullProblem) -> Result<Arc<Program>> {
        unreachable!("the solvers leave no transform unsolved")
    }

    fn table(&self, spec: &TableSpec) -> Result<HeldTable> {
        fn held<T: Real>(mut parts: Vec<T>) -> HeldTable {
            (Address::new(parts.as_mut_ptr().cast()), Box::new(parts))
        }
        let table: HeldTable = match spec.dtype.part() {
            _ if self.is_dry_run => (Address::NOWHERE, Box::new(())),
            DType::F64 => held(spec.parts::<f64>()?),
            _ => held(spec.parts::<f32>()?),
        };
        if let Some(full) = spec.transform() {
            let plan = FourStep { streamer: self.clone(), full: full.into() };
            // SAFETY: the problem is an in-place transform of the whole table, which nobody reads yet.
            unsafe { plan.execute(&Call::new(&self.scheme, table.0, table.0, Address::NOWHERE))? };
        }
        Ok(table)
    }
}

/// An elementwise step on host memory.
struct StreamedMap {
    streamer: Streamer<'static>,
    kernel: Elementwise,
    loops: LoopNest,
}

impl Kernel for StreamedMap {
    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let (graph, LoopNest { shape, strides }) = (&self.kernel.description, &self.loops);
        let Some((&Argument::Memory(output), inputs)) = arguments.split_last() else {
            unreachable!("it has one output")
        };
        let view = |address, operand: usize, dtype| {
            Result::<_>::Ok(RawView::host(address, Layout::strided(shape, &strides[operand])?, dtype))
        };
        let input = |(operand, argument): (usize, &Argument)| match *argument {
            Argument::Value(value) => Ok(Input::Value(value)),
            Argument::Memory(address) if address == output && !self.streamer.is_dry_run => Ok(Input::Output),
            Argument::Memory(address) => view(address, operand, graph.inputs()[operand]).map(Input::View),
        };
        let outputs = &[Output(view(output, inputs.len(), graph.outputs()[0])?)];
        let inputs = &inputs.iter().enumerate().map(input).collect::<Result<Vec<_>>>()?;
        // SAFETY: the views are the arguments, which lie in host memory as this kernel's loops say.
        unsafe {
            self.streamer.stream(&MapTask { kernel: &self.kernel, inputs, outputs }, &operands_of(inputs, outputs))
        }
    }
}

/// The plan of one complex line on the host, whose length is composite.
struct FourStep {
    streamer: Streamer<'static>,
    full: Arc<FullProblem>,
}

impl FftPlan for FourStep {
    fn table_bytes(&self) -> usize {
        0
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let (streamer, problem) = (&self.streamer, &self.full.problem);
        let (Dim { len, input_stride, output_stride }, dtype) = (problem.dims[0], problem.dtype(Side::Output));
        let (_memory, spare) = streamer.temporary(if problem.in_place { len * dtype.size() } else { 0 })?;
        let (middle, middle_stride) = if problem.in_place { (spare, 1) } else { (call.output, output_stride) };
        let mut needed = 0;
        for height in (2..=len.isqrt()).rev().filter(|&height| len.is_multiple_of(height)) {
            let width = len / height;
            let along = |axis| Transform::new(Kind::Complex, problem.precision, &[width, height], &[axis], Norm::None);
            let matrix = |address, stride: isize, steps: [usize; 2]| {
                let layout = Layout::strided(&[width, height], &steps.map(|step| step as isize * stride));
                layout.map(|layout| RawView::host(address, layout, dtype))
            };
            let (from, turned) =
                (matrix(call.input, input_stride, [1, width])?, matrix(middle, middle_stride, [height, 1])?);
            let columns = Columns {
                lines: TransformTask { transform: &along(1)?, direction: problem.direction },
                full: &self.full,
                programs: Prepared::new(()),
            };
            let operands =
                [Operand::Array(&from, Access::Read), Operand::FirstRow, Operand::Array(&turned, Access::Write)];
            let batch = columns.batch(&operands)?;
            let Ok(chunking) = streamer.choose_chunks(&columns, &batch)?.map_err(|bytes| needed = bytes) else {
                continue;
            };
            streamer.note(format!(
                "a line is split as {height} by {width}, its two steps exchange their data through the host"
            ));
            let rows = TransformTask { transform: &along(0)?, direction: problem.direction };
            // SAFETY: the middle is on the host, and is new or else the output, which is not the input.
            return unsafe {
                streamer.run_chunks(&columns, &batch, &chunking)?;
                streamer.transform(rows, &Operand::from_to(&turned, &matrix(call.output, output_stride, [height, 1])?))
            };
        }
        Err(streamer.over_budget(needed))
    }
}

/// Multiplies element k of packed row `first + j` by `scale`·exp(iπ·k·(first + j)/`half`), where `half` is ±n/2.
fn twiddling<T: Real>() -> Arc<Graph> {
    let graph = trace(|inputs| {
        let value = inputs.declare::<Complex<T>>();
        let [first, len, n] = [(); 3].map(|()| inputs.declare::<u64>());
        let [half, scale] = [(); 2].map(|()| inputs.declare::<T>());
        let product = (first + inputs.position() / len) * (inputs.position() % len);
        // The angle is taken to within half a turn in integers.
        let turns = product.greater(n - product).select(product - n, product).cast::<i64>().cast::<T>() / half;
        value * Expr::<Complex<T>>::new(turns.cospi(), turns.sinpi()).scale(scale)
    });
    Arc::new(graph.expect("core's kernels capture no Expr"))
}

/// The first of the two steps: transforms of the matrix's columns, which become rows, times the twiddle factors. Its
/// operands are the input, the number of its first column, and the output.
struct Columns<'a> {
    lines: TransformTask<'a>,
    full: &'a FullProblem,
    programs: Prepared<(), Program>,
}

impl Columns<'_> {
    fn recipe(&self, input: &RawView<'_>, output: &RawView<'_>) -> Recipe {
        let place =
            |slot, view: &RawView<'_>| Place::strided(slot, view.dtype, &view.layout.strides, view.is_aligned());
        let (from, to) = (place(0, input), place(2, output));
        let (len, direction) = (self.full.problem.points(), self.lines.direction);
        let is_single = output.dtype == DType::C32;
        let counts = [output.shape()[1], len].map(|count| Value::new(count as u64));
        let reals = [len as f64 / if direction == Direction::Forward { -2.0 } else { 2.0 }, self.full.scale()];
        let reals = reals.map(|real| if is_single { Value::new(real as f32) } else { Value::new(real) });
        let slots = [Slot::Operand; 3].into_iter().chain(counts.into_iter().chain(reals).map(Slot::Constant)).collect();
        let feeds =
            [Feed::Memory(to.clone(), Vec::new())].into_iter().chain([1, 3, 4, 5, 6].map(Feed::Value)).collect();
        let formula = Formula::unguarded(if is_single { twiddling::<f32>() } else { twiddling::<f64>() }, feeds);
        let transform = Transform { shape: output.shape().into(), ..self.lines.transform.clone() };
        let steps = vec![
            Step::Subprogram { transform, direction, from, to: to.clone() },
            Step::Map { shape: output.shape().to_vec(), formula, stores: vec![to], kind: MapKind::Strided },
        ];
        Recipe::whole(slots, steps)
    }
}

// SAFETY: both steps are made from the operands' own layouts, which are in the key.
unsafe impl Task for Columns<'_> {
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], _: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let [Operand::Array(input, _), _, Operand::Array(output, _)] = operands else {
            unreachable!("it has two arrays")
        };
        let key = |key: &mut CallKey<'_>| {
            key.add_scheme(scheme);
            for view in [input, output] {
                key.add_layout(&view.layout);
                key.add(view.is_aligned().into());
            }
        };
        let build = || Ok(Program::build(scheme, &self.recipe(input, output), &OnDevice(scheme))?);
        self.programs.get_or_make(key, build).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        self.lines.batch(operands)
    }

    fn least_scratch(&self) -> usize {
        self.lines.least_scratch()
    }
}

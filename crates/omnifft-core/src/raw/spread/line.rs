//! One line that is split among devices, or is too long for one.
//!
//! A complex line of composite length is a matrix: its columns go through the devices, and then its rows. The planner
//! reduces any other line to such lines and to kernels, with its scratch and its tables on the host.

use num_complex::Complex;
use omnifft_ir::graph::Graph;
use omnifft_ir::{DType, Expr, Real, Value, trace};

use super::Streamer;
use super::batch::Task;
use super::transform::Lines;
use crate::backend::{FftBackend, FftPlan, Verdict};
use crate::layout::Layout;
use crate::planner::recipe::{Place, Slot, Step, TableSpec};
use crate::prepared::{Elementwise, once_for_type};
use crate::primes::prime_factors;
use crate::problem::{Direction, FullProblem, Kind, Precision, Problem, Side};
use crate::proposal::{Proposal, Proposals, Request};
use crate::raw::contracts::Address;
use crate::raw::kernel::{Input, Output, run_map};
use crate::raw::view::RawView;
use crate::transform::Transform;
use crate::{Error, Explanation, Norm, Result, Scheme, planner};

/// Whether four-step computes `pipeline` with no other step.
pub(super) fn has_two_steps(pipeline: &FullProblem) -> bool {
    let problem = &pipeline.problem;
    let plain = problem.precision != Precision::Half && !problem.converts() && pipeline.unpadded_lens().is_none();
    plain && problem.kind == Kind::Complex && prime_factors(problem.points()).len() > 1
}

/// Stands for four-step before the planner.
struct FourStep;

impl FftBackend for FourStep {
    fn name(&self) -> &'static str {
        "four-step"
    }

    fn device_kind(&self) -> &'static str {
        "any"
    }

    fn probe(&self) -> Result<String> {
        Ok(self.name().into())
    }

    fn consider(&self, _: &Problem, _: &Scheme) -> Verdict {
        Verdict::decline("it takes plain complex lines of composite length")
    }

    unsafe fn propose(&self, request: &Request, _: &Scheme) -> Result<Proposals<'_>, String> {
        match request {
            Request::Plain(full) if has_two_steps(full) => Ok(Proposal::new("", || unreachable!()).alone()),
            _ => Err("it takes plain complex lines of composite length".into()),
        }
    }

    fn plan(&self, _: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        Err(Error::Unsupported("its steps run as pieces".into()))
    }
}

/// Multiplies element k of packed row `first + j` by `scale`·exp(iπ·k·(first + j)/`half`), where `half` is ±n/2.
fn twiddling<T: Real>() -> &'static Elementwise {
    let graph = || -> Result<Graph, _> {
        trace(|inputs| {
            let value = inputs.declare::<Complex<T>>();
            let ([first, len, n], [half, scale]) =
                ([(); 3].map(|()| inputs.declare::<u64>()), [(); 2].map(|()| inputs.declare::<T>()));
            let product = (first + inputs.position() / len) * (inputs.position() % len);
            // The angle is taken to within half a turn in integers.
            let turns = product.greater(n - product).select(product - n, product).cast::<i64>().cast::<T>() / half;
            value * Expr::<Complex<T>>::new(turns.cospi(), turns.sinpi()).scale(scale)
        })
    };
    once_for_type(|| Elementwise::new(graph().expect("core's kernels capture no Expr")))
}

/// The first step: transforms of the matrix's columns, which become rows, times the twiddle factors.
struct Columns<'a> {
    lines: Lines<'a>,
    pipeline: &'a FullProblem,
}

impl Task for Columns<'_> {
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)> {
        let (scratch, mut steps) = self.lines.prepare(lane, views)?;
        steps.add_step(lane, format!("kernel: twiddle factors, {} {}", views[1].layout.len(), views[1].dtype), 1);
        Ok((scratch, steps))
    }

    fn least_scratch(&self) -> usize {
        self.lines.least_scratch()
    }

    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], first: &[usize]) -> Result<()> {
        let (n, single) = (self.pipeline.problem.points(), views[1].dtype == DType::C32);
        let half = n as f64 / if self.lines.1 == Direction::Forward { -2.0 } else { 2.0 };
        let counts = [first[0], views[1].shape()[1], n].map(|count| Value::new(count as u64));
        let reals =
            [half, self.pipeline.scale()].map(|real| if single { Value::new(real as f32) } else { Value::new(real) });
        let inputs: Vec<_> =
            [Input::Output].into_iter().chain(counts.into_iter().chain(reals).map(Input::Value)).collect();
        // SAFETY: the caller's promise.
        unsafe {
            self.lines.run(lane, views, first)?;
            run_map(lane, if single { twiddling::<f32>() } else { twiddling::<f64>() }, &inputs, &views[1])
        }
    }
}

/// The divisors of `n` from its square root down to 2.
fn heights(n: usize) -> impl Iterator<Item = usize> {
    (2..=n.isqrt()).rev().filter(move |&height| n.is_multiple_of(height))
}

impl Streamer<'_> {
    /// # Safety
    ///
    /// The views must be those of `pipeline`, which is one line, and otherwise as for [`transform`](Self::transform).
    pub(super) unsafe fn line(&self, pipeline: &FullProblem, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        let (mut pipeline, in_place) = (pipeline.clone(), input.address == output.address && !self.rehearses);
        (pipeline.problem.in_place, pipeline.problem.aligned) = (in_place, [true; 2]);
        let recipe = planner::plan(&self.scheme.with_backends(vec![&FourStep], true), &pipeline, &[]);
        // What the planner cannot reduce is a line too short to split.
        let too_short = self.over_limit(pipeline.problem.points() * pipeline.problem.precision.complex().size());
        let recipe = recipe.map_err(|error| if matches!(error, Error::Unsupported(_)) { too_short } else { error })?;
        let (_scratch, scratch) = self.temporary(recipe.scratch_bytes)?;
        let tables = recipe.tables.iter().map(|spec| self.temporary(spec.len * spec.precision.complex().size()));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let view = |place: Place, shape: &[usize], strides: &[isize], dtype| {
            let (start, owner) = match place.slot {
                Slot::Input => (input.address, input.owner),
                Slot::Output => (output.address, output.owner),
                Slot::Scratch => (scratch, None),
                Slot::Table(index) => (tables[index].1, None),
            };
            let layout = std::borrow::Cow::Owned(Layout::strided(shape, strides)?);
            Result::<_>::Ok(RawView { address: start.add_bytes(place.offset), owner, layout, dtype })
        };
        // SAFETY: the planner derived these places from the pipeline, and each table is new.
        unsafe {
            recipe.tables.iter().zip(&tables).try_for_each(|(spec, table)| self.fill(spec, table.1))?;
            recipe.steps.iter().try_for_each(|step| match step {
                Step::Transform { pipeline, input, output, .. } => {
                    let problem = &pipeline.problem;
                    let side =
                        |place, side| view(place, &problem.shape(side), &problem.strides(side), problem.dtype(side));
                    self.four_step(pipeline, &side(*input, Side::Input)?, &side(*output, Side::Output)?)
                }
                Step::Map { op, dtype, space, inputs, output } => {
                    let kernel = Elementwise::new(op.graph(*dtype));
                    let sources = inputs.iter().zip(&space.strides).zip(kernel.description.inputs());
                    let source = |((place, strides), &dtype): ((&Place, &Vec<isize>), _)| match place == output {
                        true => Ok(Input::Output),
                        false => view(*place, &space.shape, strides, dtype).map(Input::View),
                    };
                    let sources = sources.map(source).chain(op.factor(*dtype).map(Input::Value).map(Ok));
                    let target = view(*output, &space.shape, &space.strides[space.strides.len() - 1], *dtype)?;
                    self.map(&kernel, &sources.collect::<Result<Vec<_>>>()?, &[Output(target)])
                }
            })
        }
    }

    /// Writes a table to host memory that has room for it.
    unsafe fn fill(&self, spec: &TableSpec, start: Address) -> Result<()> {
        for index in (0..spec.len).filter(|_| !self.rehearses) {
            let value = spec.value(index);
            // SAFETY: the caller's promise.
            unsafe {
                match spec.precision {
                    Precision::Double => start.as_ptr::<Complex<f64>>().add(index).write(value),
                    _ => {
                        start.as_ptr::<Complex<f32>>().add(index).write(Complex::new(value.re as f32, value.im as f32))
                    }
                }
            }
        }
        let table = RawView::host(start.as_ptr(), Layout::line(spec.len), spec.precision.complex());
        // SAFETY: the pipeline is an in-place transform of the whole table.
        spec.transform().map_or(Ok(()), |pipeline| unsafe { self.four_step(&pipeline, &table, &table) })
    }

    /// Transforms a line whose length is composite, between views with one axis.
    unsafe fn four_step(&self, pipeline: &FullProblem, input: &RawView<'_>, output: &RawView<'_>) -> Result<()> {
        let (problem, n) = (&pipeline.problem, pipeline.problem.points());
        let fits_output = output.is_on_host() && input.address.as_ptr::<u8>() != output.address.as_ptr();
        let (_memory, start) = self.temporary(if fits_output { 0 } else { n * output.dtype.size() })?;
        let middle =
            if fits_output { output.reborrow() } else { RawView::host(start.as_ptr(), Layout::line(n), output.dtype) };
        let mut needed = 0;
        for height in heights(n) {
            let shape = [n / height, height];
            let along = |axis| Transform::new(Kind::Complex, problem.precision, &shape, &[axis], Norm::None);
            let matrix = |view: &RawView<'_>, steps: [usize; 2]| {
                Layout::strided(&shape, &steps.map(|step| step as isize * view.layout.strides[0]))
            };
            let from = input.rearranged(0, matrix(input, [1, n / height])?);
            let turned = middle.rearranged(0, matrix(&middle, [height, 1])?);
            let columns = Columns { lines: Lines(&along(1)?, problem.direction), pipeline };
            let batch = columns.lines.batch(&from, &turned);
            match self.tile(&batch, &columns)? {
                Err(bytes) => needed = bytes,
                // SAFETY: the middle is on the host, and is new or else the output, which is not the input.
                Ok(tiling) => unsafe {
                    self.note(format!(
                        "a line is split as {height} by {}, its two steps exchange their data through the host",
                        shape[0]
                    ));
                    self.share(&batch, &columns, &tiling)?;
                    return self.transform(
                        &along(0)?,
                        problem.direction,
                        &turned,
                        &output.rearranged(0, matrix(output, [height, 1])?),
                    );
                },
            }
        }
        Err(self.over_limit(needed))
    }
}

//! Reductions. Each pass folds pieces of every line into one state, by a tree in each thread and then
//! a tree across threads, until one state is left. The order never depends on timing.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::DType;
use omnifft_ir::reducer::Reducer;

use crate::print::define;
use crate::runtime::Parameters;
use crate::source::{Loops, Writer, c_type, emit, index_type};
use crate::{Dialect, Function, Gpu};

/// A thread holds about this many bytes of states, which keeps enough loads in flight.
const RUN_BYTES: usize = 128;

/// The instructions that the copies of a combining step in one thread may add up to.
const UNROLLED_WEIGHT: usize = 400;

struct Pass {
    function: Arc<dyn Function>,
    groups: usize,
    values: Vec<i64>,
    /// Where in scratch each value of its states goes. The last pass writes the output instead.
    results: Vec<isize>,
}

pub(crate) struct Reduce {
    passes: Vec<Pass>,
    scratch_bytes: usize,
}

/// What the source of a pass depends on.
struct Shape<'a> {
    reducer: &'a Reducer,
    threads: usize,
    /// The threads that share a piece, and the elements that each folds by itself.
    lanes: usize,
    run: usize,
    first: bool,
    last: bool,
}

impl Shape<'_> {
    /// `text` for the number of each value of a state, with commas between.
    fn each(&self, text: impl Fn(usize) -> String) -> String {
        (0..self.reducer.state().len()).map(text).collect::<Vec<_>>().join(", ")
    }

    /// Combines the state `s[at]` with the one whose values `other` names, into `s[at]`.
    fn combine(&self, at: &str, other: impl Fn(usize) -> String) -> String {
        let [own, to] = ["", "&"].map(|prefix| self.each(|value| format!("{prefix}s{value}[{at}]")));
        format!("combine({own}, {}, 0, {to});", self.each(other))
    }

    /// Folds this thread's elements, of which it has `count`, into the state `s0[0]` and so on.
    fn fold_own(&self, w: &mut Writer, along: &LoopNest) -> Loops {
        let &Self { reducer, lanes, run, .. } = self;
        // Neighbouring threads read neighbouring elements, unless the order of combining matters.
        let (lane_step, step) = if reducer.commutative { (1, lanes) } else { (run, 1) };
        emit!(w, "i64 begin = (i64)piece * {};", lanes * run);
        emit!(w, "int left = !active ? 0 : len - begin < {0} ? (int)(len - begin) : {0};", lanes * run);
        emit!(w, "int count = (left - (int)lane * {lane_step} + {}) / {step};", step - 1);
        emit!(w, "int lanes_used = (left + {}) / {lane_step};", lane_step - 1);
        emit!(w, "begin += lane * {lane_step};");
        let loops = Loops::declare_as("k", w, along, &[(0, "element".into())]);
        // With a whole run the tests fold away. Branches between the loads would keep them from overlapping.
        emit!(w, "if (count >= {run}) {{");
        emit!(w, "const int count = {run};");
        self.fold_run(w, along, &loops, step);
        emit!(w, "}} else {{");
        self.fold_run(w, along, &loops, step);
        emit!(w, "}}");
        loops
    }

    /// Loads `count` elements, `step` apart, and folds them as a tree.
    fn fold_run(&self, w: &mut Writer, along: &LoopNest, loops: &Loops, step: usize) {
        let &Self { reducer, run, first, .. } = self;
        if first {
            emit!(w, "{} elements[{run}];", c_type(reducer.input()));
        }
        emit!(w, "UNROLL for (int j = 0; j < {run}; j++) {{");
        emit!(w, "if (j >= count) continue;");
        match along.strides[0][..] {
            [1] => emit!(w, "i64 element_at = begin + j * {step};"),
            _ => loops.locate(w, index_type(along.points()), &format!("begin + j * {step}")),
        }
        if first {
            emit!(w, "elements[j] = from0[in_at + element_at];");
        } else {
            (0..reducer.state().len()).for_each(|value| emit!(w, "s{value}[j] = from{value}[in_at + element_at];"));
        }
        emit!(w, "}}");
        if first {
            let start =
                format!("start(elements[j], begin + j * {step}, {});", self.each(|value| format!("&s{value}[j]")));
            emit!(w, "UNROLL for (int j = 0; j < {run}; j++) if (j < count) {start}");
        }
        for width in (0..run.ilog2()).map(|level| 1 << level) {
            let combine = self.combine("j", |value| format!("s{value}[j + {width}]"));
            emit!(w, "UNROLL for (int j = 0; j < {run}; j += {}) if (j + {width} < count) {combine}", 2 * width);
        }
    }

    /// Prints the pass, and gives the values of the parameters of its loops.
    fn print(
        &self,
        w: &mut Writer,
        dialect: Dialect,
        lines: &LoopNest,
        along: &LoopNest,
        pieces: usize,
    ) -> Result<Vec<i64>> {
        let &Self { reducer, threads, lanes, run, first, last } = self;
        let state = reducer.state();
        let steps =
            [("start", &reducer.start, first), ("combine", &reducer.combine, true), ("finish", &reducer.finish, last)];
        for (name, graph, _) in steps.into_iter().filter(|step| step.2) {
            define(w, name, graph, dialect)?;
        }
        let (input, output) = ([reducer.input()], [reducer.output()]);
        for (name, dtypes) in [("from", if first { &input } else { state }), ("to", if last { &output } else { state })]
        {
            dtypes.iter().enumerate().for_each(|(value, &dtype)| w.memory(c_type(dtype), &format!("{name}{value}")));
        }
        ["lines", "pieces", "len", "total", "piece_stride"].into_iter().for_each(|name| w.value("i64", name));
        let across = Loops::declare(w, lines, &[(0, "in".into()), (1, "out".into())]);
        for (value, &dtype) in state.iter().enumerate() {
            emit!(w, "{} s{value}[{run}];", c_type(dtype));
            emit!(w, "SHARED {} shared{value}[{}];", c_type(dtype), if lanes > 1 { threads } else { 1 });
        }
        let index = index_type(lines.points() * pieces * lanes);
        emit!(w, "u32 lane = THREAD % {lanes};");
        // Neighbouring tasks take neighbouring lines, which suits a reduction over a slow axis.
        emit!(w, "{index} task = ({index})GROUP * {} + THREAD / {lanes};", threads / lanes);
        emit!(w, "{index} piece = task / ({index})lines;");
        emit!(w, "bool active = piece < ({index})pieces;");
        across.locate(w, index, &format!("task % ({index})lines"));
        let along = self.fold_own(w, along);
        emit!(w, "for (u32 width = 1; width < {lanes}; width *= 2) {{");
        emit!(w, "u32 place = lane & (2 * width - 1);");
        emit!(
            w,
            "if (place == width && count > 0) {};",
            self.each(|value| format!("shared{value}[THREAD] = s{value}[0]"))
        );
        emit!(w, "BARRIER;");
        let combine = self.combine("0", |value| format!("shared{value}[THREAD + width]"));
        emit!(w, "if (place == 0 && (int)(lane + width) < lanes_used) {combine}");
        emit!(w, "}}");
        emit!(w, "if (active && lane == 0) {{");
        if last {
            emit!(w, "{} result;", c_type(reducer.output()));
            emit!(w, "finish({}, total, 0, &result);", self.each(|value| format!("s{value}[0]")));
            emit!(w, "to0[out_at] = result;");
        } else {
            emit!(w, "{};", self.each(|value| format!("to{value}[out_at + piece * piece_stride] = s{value}[0]")));
        }
        emit!(w, "}}");
        Ok([across.values, along.values].concat())
    }
}

impl Reduce {
    pub fn new(gpu: &dyn Gpu, reducer: &Reducer, lines: &LoopNest, along: &LoopNest) -> Result<Self> {
        let (mut reduce, count, total) =
            (Self { passes: Vec::new(), scratch_bytes: 0 }, lines.points(), along.points());
        let packed = |unit: usize| -> Vec<isize> {
            (0..lines.shape.len())
                .map(|axis| (lines.shape[axis + 1..].iter().product::<usize>() * unit) as isize)
                .collect()
        };
        let state_bytes: usize = reducer.state().iter().map(|dtype| dtype.size()).sum();
        let copies = UNROLLED_WEIGHT / (reducer.start.weight() + reducer.combine.weight()).max(1);
        let run = 1 << (RUN_BYTES / state_bytes).max(16).min(copies).clamp(2, 32).ilog2();
        let (mut from, mut along, threads) = (lines.strides[0].clone(), along.clone(), gpu.limits().usual_threads());
        loop {
            let (len, innermost) = (along.points(), |strides: &[isize]| strides[strides.len() - 1].unsigned_abs());
            let across_lines = count >= 32 && innermost(&from) < innermost(&along.strides[0]);
            let lanes = if across_lines { 1 } else { len.div_ceil(run).next_power_of_two().min(threads) };
            let pieces = len.div_ceil(lanes * run);
            let shape = Shape { reducer, threads, lanes, run, first: reduce.passes.is_empty(), last: pieces == 1 };
            // States are stored in the order in which neighbouring threads make them.
            let (to, piece_stride) = match (shape.last, across_lines) {
                (true, _) => (lines.strides[1].clone(), 0),
                (false, true) => (packed(1), count as isize),
                (false, false) => (packed(pieces), 1),
            };
            let (mut writer, space) =
                (Writer::default(), LoopNest { shape: lines.shape.clone(), strides: vec![from, to.clone()] });
            let loops = shape.print(&mut writer, gpu.dialect(), &space, &along, pieces)?;
            let stored = if shape.last { &[] } else { reducer.state() };
            let results = stored.iter().map(|&dtype| reduce.reserve(count * pieces, dtype)).collect();
            reduce.passes.push(Pass {
                function: gpu.load(writer.finish(gpu.dialect(), threads, 1))?,
                groups: (count * pieces).div_ceil(threads / lanes),
                values: [count as i64, pieces as i64, len as i64, total as i64, piece_stride as i64]
                    .into_iter()
                    .chain(loops)
                    .collect(),
                results,
            });
            if shape.last {
                return Ok(reduce);
            }
            (from, along) = (to, LoopNest { shape: vec![pieces], strides: vec![vec![piece_stride]] });
        }
    }

    fn reserve(&mut self, len: usize, dtype: DType) -> isize {
        let start = self.scratch_bytes;
        self.scratch_bytes += (len * dtype.size()).next_multiple_of(64);
        start as isize
    }
}

impl Kernel for Reduce {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let &[Argument::Memory(input), Argument::Memory(output)] = arguments else {
            unreachable!("a reduction has an input and an output")
        };
        let mut states: &[isize] = &[];
        for pass in &self.passes {
            let mut parameters = Parameters::default();
            for (offsets, operand) in [(states, input), (&pass.results, output)] {
                let in_scratch = offsets.iter().map(|&offset| scratch.add_bytes(offset));
                in_scratch.chain(offsets.is_empty().then_some(operand)).for_each(|address| parameters.memory(address));
            }
            parameters.longs(&pass.values);
            // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
            unsafe { pass.function.launch(scheme, pass.groups, &parameters.0)? };
            states = &pass.results;
        }
        Ok(())
    }
}

//! Sums and argmax. Each pass folds pieces of every line into one value, by a short run in each
//! thread and then a tree, until one value is left. The order never depends on timing.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::Space;
use omnifft_core::{Result, Scheme};
use omnifft_ir::DType;
use omnifft_ir::graph::Reduction;

use crate::runtime::Parameters;
use crate::source::{Loops, Writer, c_type, emit, index_type, part_suffix};
use crate::{Function, Gpu};

/// The values that each thread folds in sequence.
const RUN: usize = 16;

/// Where a pass's results are in scratch: their values, and for argmax their indices.
type Partials = [isize; 2];

struct Pass {
    function: Arc<dyn Function>,
    groups: usize,
    values: Vec<i64>,
    /// `None` for the last pass, which writes the output.
    results: Option<Partials>,
}

pub(crate) struct Reduce {
    passes: Vec<Pass>,
    scratch_bytes: usize,
}

/// What the source of a pass depends on.
struct Shape {
    reduction: Reduction,
    dtype: DType,
    threads: usize,
    /// The threads that share a piece.
    lanes: usize,
    first: bool,
    last: bool,
}

impl Shape {
    /// Folds `other`, at index `other_index`, into `best`. An index of `NONE` holds no value.
    fn combine(&self, w: &mut Writer) {
        if self.reduction == Reduction::Sum {
            let parts = (0..self.dtype.parts()).map(|part| part_suffix(self.dtype, part));
            return parts.for_each(|part| emit!(w, "best{part} += other{part};"));
        }
        emit!(w, "bool tie = other == best || (other != other && best != best);");
        emit!(w, "bool wins = tie ? other_index < best_index : other > best || other != other;");
        emit!(
            w,
            "if (other_index != NONE && (wins || best_index == NONE)) {{ best = other; best_index = other_index; }}"
        );
    }

    fn print(&self, w: &mut Writer, lines: &Space, pieces: usize) -> Loops {
        let &Self { reduction, dtype, threads, lanes, first, last } = self;
        let (value, index) = (c_type(dtype), index_type(lines.points() * pieces * lanes));
        w.memory(value, "in");
        w.memory("u64", "in_index");
        w.memory(value, "out");
        w.memory("u64", "out_index");
        ["lines", "pieces", "len", "stride"].into_iter().for_each(|name| w.value("i64", name));
        let loops = Loops::declare(w, lines, &[(0, "in".into()), (1, "out".into())]);
        emit!(w, "const u64 NONE = ~(u64)0;");
        emit!(w, "SHARED {value} values[{threads}];");
        emit!(w, "SHARED u64 indices[{threads}];");
        emit!(w, "u32 lane = THREAD % {lanes};");
        // Neighbouring threads take neighbouring lines, which suits a reduction over a slow axis.
        emit!(
            w,
            "{index} task = ({index})GROUP * {} + THREAD / {lanes}, piece = task / ({index})lines;",
            threads / lanes
        );
        emit!(w, "bool active = piece < ({index})pieces;");
        loops.locate(w, index, &format!("task % ({index})lines"));
        emit!(w, "{value} best;");
        (0..dtype.parts()).for_each(|part| emit!(w, "best{} = 0;", part_suffix(dtype, part)));
        emit!(w, "u64 best_index = NONE;");
        emit!(w, "UNROLL for (int j = 0; j < {RUN}; j++) {{");
        emit!(w, "i64 k = ((i64)piece * {RUN} + j) * {lanes} + lane;");
        emit!(w, "if (!active || k >= len) continue;");
        emit!(w, "{value} other = in[in_at + k * stride];");
        if reduction == Reduction::ArgMax {
            emit!(w, "u64 other_index = {};", if first { "k" } else { "in_index[in_at + k * stride]" });
        }
        self.combine(w);
        emit!(w, "}}");
        emit!(w, "for (u32 width = {}; width > 0; width /= 2) {{", lanes / 2);
        emit!(w, "if (lane >= width && lane < 2 * width) {{ values[THREAD] = best; indices[THREAD] = best_index; }}");
        emit!(w, "BARRIER;");
        emit!(w, "if (lane < width) {{");
        emit!(w, "{value} other = values[THREAD + width];");
        emit!(w, "u64 other_index = indices[THREAD + width];");
        self.combine(w);
        emit!(w, "}}");
        emit!(w, "}}");
        emit!(w, "if (active && lane == 0) {{");
        if reduction == Reduction::Sum || !last {
            emit!(w, "out[out_at + piece] = best;");
        }
        if reduction == Reduction::ArgMax {
            emit!(w, "out_index[out_at + piece] = best_index;");
        }
        emit!(w, "}}");
        loops
    }
}

impl Reduce {
    pub fn new(
        gpu: &dyn Gpu,
        reduction: Reduction,
        dtype: DType,
        lines: &Space,
        mut len: usize,
        mut stride: isize,
    ) -> Result<Self> {
        let (mut reduce, count) = (Self { passes: Vec::new(), scratch_bytes: 0 }, lines.points());
        let packed = |len: usize| {
            (0..lines.shape.len())
                .map(|axis| (lines.shape[axis + 1..].iter().product::<usize>() * len) as isize)
                .collect()
        };
        let (mut from, threads) = (lines.strides[0].clone(), gpu.limits().usual_threads());
        loop {
            let across_lines = count >= 32 && from[from.len() - 1].unsigned_abs() < stride.unsigned_abs();
            let lanes = if across_lines { 1 } else { len.div_ceil(RUN).next_power_of_two().min(threads) };
            let pieces = len.div_ceil(lanes * RUN);
            let shape = Shape { reduction, dtype, threads, lanes, first: reduce.passes.is_empty(), last: pieces == 1 };
            let to = if shape.last { lines.strides[1].clone() } else { packed(pieces) };
            let mut writer = Writer::default();
            let loops = shape.print(
                &mut writer,
                &Space { shape: lines.shape.clone(), strides: vec![from, to.clone()] },
                pieces,
            );
            let results =
                (!shape.last).then(|| [dtype, DType::U64].map(|dtype| reduce.reserve(count * pieces * dtype.size())));
            reduce.passes.push(Pass {
                function: gpu.load(writer.finish(gpu.dialect(), threads, 1))?,
                groups: (count * pieces).div_ceil(threads / lanes),
                values: [&[count as i64, pieces as i64, len as i64, stride as i64], &loops.values[..]].concat(),
                results,
            });
            if shape.last {
                return Ok(reduce);
            }
            (from, len, stride) = (to, pieces, 1);
        }
    }

    fn reserve(&mut self, bytes: usize) -> isize {
        let start = self.scratch_bytes;
        self.scratch_bytes += bytes.next_multiple_of(64);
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
        // The first pass reads no indices, and the last writes either values or indices.
        let mut from = [input; 2];
        for pass in &self.passes {
            let to = pass.results.map_or([output; 2], |offsets| offsets.map(|offset| scratch.add_bytes(offset)));
            let mut parameters = Parameters::default();
            from.into_iter().chain(to).for_each(|address| parameters.memory(address));
            parameters.longs(&pass.values);
            // SAFETY: the parameters are in the order of their declarations, over the caller's operands.
            unsafe { pass.function.launch(scheme, pass.groups, &parameters.0)? };
            from = to;
        }
        Ok(())
    }
}

//! Divides a reduction into passes. Each cuts every line into segments and combines each segment into one state, by a
//! tree in each thread and then a tree across threads, until one state is left. The order never depends on timing.

use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Source;
use omnifft_ir::reducer::Reducer;

use crate::Limits;

/// A thread holds about this many bytes of states, which keeps enough loads in flight.
const RUN_BYTES: usize = 128;

/// The instructions that the copies of a combining step in one thread may add up to.
const UNROLLED_WEIGHT: usize = 400;

pub(crate) struct ReductionPass<'a> {
    pub reducer: &'a Reducer,
    /// What the first pass computes its elements from, unless they are in memory.
    pub source: Option<&'a Source>,
    /// Where each line starts in what the pass reads, and in what it writes.
    pub lines: LoopNest,
    /// The elements of a line.
    pub along: LoopNest,
    /// The elements of a line of the first pass, by which a mean divides.
    pub total: usize,
    pub segments: usize,
    /// The distance between the states of a line's segments.
    pub segment_stride: isize,
    /// The threads that share a segment.
    pub lanes: usize,
    /// The elements that each of them combines by itself.
    pub run: usize,
    /// Where in scratch it reads each value of the states. The first pass has none, and reads the input.
    pub from: Vec<usize>,
    /// Where it writes them. The last pass has none, and writes the output.
    pub to: Vec<usize>,
}

/// The passes, and the bytes of scratch that they need.
pub(crate) fn design<'a>(
    reducer: &'a Reducer,
    lines: &LoopNest,
    along: &LoopNest,
    source: Option<&'a Source>,
    limits: &Limits,
) -> (Vec<ReductionPass<'a>>, usize) {
    let count = lines.points();
    let total = along.points();
    let inner_lines = |axis: usize| lines.shape[axis + 1..].iter().product::<usize>();
    let packed = |unit| Vec::from_iter((0..lines.shape.len()).map(|axis| (inner_lines(axis) * unit) as isize));
    let innermost = |strides: &[isize]| strides[strides.len() - 1].unsigned_abs();
    let state_bytes: usize = reducer.state().iter().map(|dtype| dtype.size()).sum();
    let math = source.map_or(0, |Source { formula, .. }| formula.graph.weight() + 2 * formula.feeds.len());
    let copies = UNROLLED_WEIGHT / (math + reducer.start.weight() + reducer.combine.weight()).max(1);
    let run = 1 << (RUN_BYTES / state_bytes).max(16).min(copies).clamp(2, 32).ilog2();
    let mut passes: Vec<ReductionPass<'_>> = Vec::new();
    let mut scratch_bytes = 0;
    while passes.last().is_none_or(|last| last.segments > 1) {
        let (from, from_strides, along) = match passes.last() {
            None => (Vec::new(), lines.strides[0].clone(), along.clone()),
            Some(last) => {
                let states = LoopNest { shape: vec![last.segments], strides: vec![vec![last.segment_stride]] };
                (last.to.clone(), last.lines.strides[1].clone(), states)
            }
        };
        let across_lines = count >= limits.warp && innermost(&from_strides) < innermost(&along.strides[0]);
        let most_lanes = if across_lines { 1 } else { limits.usual_threads() };
        let lanes = along.points().div_ceil(run).next_power_of_two().min(most_lanes);
        let segments = along.points().div_ceil(lanes * run);
        // States are stored in the order in which neighbouring threads make them.
        let (to_strides, segment_stride) = match segments {
            1 => (lines.strides[1].clone(), 0),
            _ if across_lines => (packed(1), count as isize),
            _ => (packed(segments), 1),
        };
        let mut to = Vec::new();
        for dtype in reducer.state().iter().filter(|_| segments > 1) {
            to.push(scratch_bytes);
            scratch_bytes += (count * segments * dtype.size()).next_multiple_of(64);
        }
        let lines = LoopNest { shape: lines.shape.clone(), strides: vec![from_strides, to_strides] };
        passes.push(ReductionPass {
            reducer,
            source,
            lines,
            along,
            total,
            segments,
            segment_stride,
            lanes,
            run,
            from,
            to,
        });
    }
    (passes, scratch_bytes)
}

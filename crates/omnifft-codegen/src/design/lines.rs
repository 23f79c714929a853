//! Divides running sums and medians among threads. As in a reduction, a line is cut into segments, and some *lanes* of a work
//! group share each.

use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Lines;

use crate::Limits;

/// The elements that one lane sums. It is odd, so that lanes stay out of one another's banks.
pub(crate) const RUN: usize = 7;

/// The shared memory that a thread needs at most: its run and its total, or a median's counts.
const THREAD_BYTES: usize = (RUN + 1) * 8;

/// So many lines side by side fill a sector of memory, and each then gets one lane.
const COLUMNS: usize = 8;

/// The least elements for a lane of a median, and the least that make it worth cutting the line into segments.
const MEDIAN_RUN: usize = 16;
const LONG_MEDIAN_RUN: usize = 256;

/// The threads of a work group.
pub(crate) fn threads(limits: &Limits) -> usize {
    1 << limits.usual_threads().min(limits.shared_bytes / THREAD_BYTES).max(1).ilog2()
}

fn lanes(lines: &Lines, run: usize, limits: &Limits) -> usize {
    if lines.side_by_side() >= COLUMNS { 1 } else { lines.len.div_ceil(run).next_power_of_two().min(threads(limits)) }
}

/// One level of a running sum. If a line has several segments, the lines of the next level are their totals.
pub(crate) struct SumLevel {
    /// Its batch has one more operand, which is where the totals of each line start.
    pub lines: Lines,
    pub lanes: usize,
    pub segments: usize,
    /// Where in scratch the totals are, and the step between those of a line.
    pub totals: usize,
    pub total_stride: isize,
}

/// The levels from the user's lines up, and the bytes of scratch.
pub(crate) fn sum_levels(lines: &Lines, limits: &Limits) -> (Vec<SumLevel>, usize) {
    let (mut levels, mut lines, mut bytes) = (Vec::<SumLevel>::new(), lines.clone(), 0);
    let (shape, count) = (lines.batch.shape.clone(), lines.batch.points());
    loop {
        let lanes = lanes(&lines, RUN, limits);
        let segments = lines.len.div_ceil(lanes * RUN);
        let (unit, total_stride) = if lanes == 1 { (1, count as isize) } else { (segments, 1) };
        let inner = |axis: usize| (shape[axis + 1..].iter().product::<usize>() * unit) as isize;
        let starts = Vec::from_iter((0..shape.len()).map(inner));
        let batch = LoopNest { shape: shape.clone(), strides: vec![starts.clone(); 2] };
        let next = Lines { batch, len: segments, strides: [total_stride; 2], ..lines };
        lines.batch.strides.push(starts);
        levels.push(SumLevel { lines, lanes, segments, totals: bytes, total_stride });
        if segments == 1 {
            return (levels, bytes);
        }
        bytes += (count * segments * next.dtype.size()).next_multiple_of(64);
        lines = next;
    }
}

/// The lanes and the segments of a median. Lines are cut only if they are too few to fill the device.
pub(crate) fn median_shares(lines: &Lines, limits: &Limits) -> (usize, usize) {
    let lanes = lanes(lines, MEDIAN_RUN, limits);
    let to_fill = limits.units * limits.unit_threads / (lines.batch.points() * lanes);
    (lanes, to_fill.min(lines.len / (lanes * LONG_MEDIAN_RUN)).max(1))
}

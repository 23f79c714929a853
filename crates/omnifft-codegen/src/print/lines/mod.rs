//! Prints the kernels that work on whole lines.

mod lookup;
mod median;
mod sum;

use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::{LineOperation, Lines};

use super::{Loops, Printed, Writer, emit, index_type};
use crate::design::lines::threads;
use crate::{Dialect, Limits};

/// The kernels in order, and the bytes of their scratch.
pub(crate) fn print(lines: &Lines, dialect: &Dialect, limits: &Limits) -> (Vec<Printed>, usize) {
    let writer = || Writer::new(dialect, threads(limits));
    match lines.operation {
        LineOperation::RunningSum => sum::print(lines, limits, writer),
        LineOperation::Median => median::print(lines, limits, writer),
        LineOperation::Take | LineOperation::Search => (vec![lookup::print(lines, writer())], 0),
    }
}

/// Gives each segment of each line so many `lanes`, and returns the number of work groups.
///
/// It defines the thread's `lane`, `line` and `segment`, whether it is `active`, and `NAME_at` for each operand of `batch`.
fn share_out(w: &mut Writer, batch: &LoopNest, names: &[&str], [lanes, segments]: [usize; 2]) -> usize {
    let (index, tasks_each) = (index_type(batch.points() * segments * lanes), w.threads / lanes);
    w.long("lines", batch.points() as i64);
    w.long("segments", segments as i64);
    let loops = Loops::declare(w, "i", batch, &Vec::from_iter(names.iter().map(|&name| name.into()).enumerate()));
    emit!(w, "const u32 lane = THREAD % {lanes};");
    emit!(w, "const {index} task = ({index})GROUP * {tasks_each} + THREAD / {lanes};");
    emit!(w, "const {index} line = task % ({index})lines, segment = task / ({index})lines;");
    emit!(w, "const bool active = segment < ({index})segments;");
    loops.locate(w, index, "line");
    (batch.points() * segments).div_ceil(tasks_each)
}

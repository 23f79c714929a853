//! Any transform, a few neighbouring lines at a time: fill a stage with them, transform it, and drain it.
//!
//! The [`Driver`] cuts the batch into groups and shares them among threads. A [`Stager`] does the three steps:
//!
//! - `strided`: gathers lines with any strides, for a transform of packed rows such as rustfft's, and scatters them.
//! - `real`, `trig`: two such transforms of rows: real lines that are odd or strided, and cosine and sine transforms.
//! - `hooked`: fills the stage from a user's load hook, and drains it into the sinks. `route`: the hooks that need no stage.

mod hooked;
mod real;
mod route;
mod strided;
mod trig;

use std::sync::OnceLock;

pub(crate) use hooked::{HookedStages, Staging, longest_line};
use omnifft_core::backend::{Call, Dim, Direction, FftPlan, Kind, Precision, Problem};
use omnifft_core::device::Address;
use omnifft_core::internal::{FullProblem, inner_plan};
use omnifft_core::{Result, Scheme};
pub(crate) use real::RealStage;
pub(crate) use route::{describe, routes};
pub(crate) use strided::{Operands, Rows, StridedPlan};
pub(crate) use trig::TrigRows;

use crate::engine::is_smooth;
use crate::machine::MACHINE;
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// How many contiguous lines of `points` values of `size` bytes share a stage, for an engine with so many lanes.
///
/// They fill about so much `room`. Short lines, and those with a large prime factor, go faster with one in each lane, and so make up
/// whole tiles if those fit in L2.
fn contiguous_lines(points: usize, size: usize, lanes: usize, room: usize) -> usize {
    let near = (room / (points * size)).max(1);
    let fills_lanes = is_smooth(points) && points >= 8 * lanes * lanes;
    if fills_lanes || lanes * points * size > MACHINE.l2 / 2 { near } else { near.next_multiple_of(lanes) }
}

/// Neighbouring lines that share a stage.
#[derive(Clone, Copy)]
struct Group {
    /// The number of the first, in a batch whose innermost loop runs over neighbours.
    first: usize,
    count: usize,
}

/// One thread's stages in one call.
trait Stager {
    /// Whether a group that is too short to fill a stage also writes some lines of the group before it.
    const OVERLAPS: bool = false;

    /// # Safety
    ///
    /// The stager must have the operands of a call and this thread's scratch, and the group must be this thread's.
    unsafe fn fill(&mut self, group: Group);

    /// # Safety
    ///
    /// The stage must just have been [filled](Self::fill) with this group.
    unsafe fn transform(&mut self, group: Group) -> Result<()>;

    /// # Safety
    ///
    /// This group must just have been [transformed](Self::transform).
    unsafe fn drain(&mut self, group: Group);

    /// # Safety
    ///
    /// As for [`fill`](Self::fill).
    #[inline(always)]
    unsafe fn compute(&mut self, group: Group) -> Result<()> {
        // SAFETY: the steps come in their order.
        unsafe {
            self.fill(group);
            self.transform(group).map(|()| self.drain(group))
        }
    }
}

/// The scheme's own plan for a whole stage, which it transforms into a second one.
struct Inner {
    plan: Box<dyn FftPlan>,
    from: Span,
    to: Span,
    scratch: Span,
}

impl Inner {
    /// The problem of `lines` lines of `len` that are packed in rows, or else lie side by side.
    fn problem(transform: (Kind, Direction, usize), precision: Precision, lines: usize, across: bool) -> Problem {
        let (kind, direction, len) = transform;
        let bins = if kind == Kind::Real { len / 2 + 1 } else { len };
        let row_lens = if direction == Direction::Forward { [len, bins] } else { [bins, len] };
        let [input_stride, output_stride] = row_lens.map(|len| if across { 1 } else { len as isize });
        let stride = if across { lines as isize } else { 1 };
        let line = Dim { len, input_stride: stride, output_stride: stride };
        Problem::of_lines(kind, direction, precision, line, Dim { len: lines, input_stride, output_stride })
    }

    fn new(full: FullProblem, scheme: &Scheme, [from, to]: [Span; 2], layout: &mut ScratchLayout) -> Result<Self> {
        let plan = inner_plan(scheme, full)?;
        Ok(Self { scratch: layout.reserve(plan.scratch_bytes()), plan, from, to })
    }

    /// # Safety
    ///
    /// The scratch must be this thread's, with stages that hold both sides of the problem and are not borrowed.
    unsafe fn run(&self, scheme: &Scheme, scratch: Scratch) -> Result<()> {
        let call =
            Call::new(scheme, scratch.address(self.from), scratch.address(self.to), scratch.address(self.scratch));
        // SAFETY: the three spans are aligned and apart.
        unsafe { self.plan.execute(&call) }
    }
}

struct Driver {
    /// The lines of the batch's innermost loop, and the most of them in a group.
    neighbours: usize,
    lines: usize,
    is_one_group: bool,
    split: Split,
    scratch: PerThread,
}

impl Driver {
    /// How `threads` share a batch of lines of `len` points, in groups of `lines` out of each `neighbours`.
    fn split(batch: usize, neighbours: usize, lines: usize, len: usize, threads: usize) -> Split {
        Split::new(batch / neighbours * neighbours.div_ceil(lines), lines * len, 1, threads)
    }

    fn new(batch: usize, neighbours: usize, lines: usize, len: usize, threads: usize, layout: ScratchLayout) -> Self {
        let split = Self::split(batch, neighbours, lines, len, threads);
        Self { neighbours, lines, is_one_group: batch == lines, split, scratch: layout.per_thread(split.threads) }
    }

    /// # Safety
    ///
    /// `scratch` must have the bytes of `self.scratch`, and `start` must make a stager of this batch on what it is given.
    #[inline(always)]
    unsafe fn run<S: Stager>(&self, scratch: Address, start: impl Fn(Scratch) -> S + Sync) -> Result<()> {
        if self.is_one_group {
            // SAFETY: this thread has the whole batch.
            return unsafe { start(self.scratch.of(0, scratch)).compute(Group { first: 0, count: self.lines }) };
        }
        let per_loop = self.neighbours.div_ceil(self.lines);
        let group = |item: usize| {
            let along = item % per_loop * self.lines;
            Group { first: item / per_loop * self.neighbours + along, count: self.lines.min(self.neighbours - along) }
        };
        let failure = OnceLock::new();
        // A group that overlaps another waits for a second round.
        let rounds = if S::OVERLAPS && !self.neighbours.is_multiple_of(self.lines) { 2 } else { 1 };
        for round in 0..rounds {
            self.split.run(|thread, items| {
                let mut stager = start(self.scratch.of(thread, scratch));
                let mut due =
                    items.map(group).filter(|group| round == usize::from(S::OVERLAPS && group.count < self.lines));
                // SAFETY: each group goes to one thread, which has its own scratch.
                _ = due.try_for_each(|group| unsafe { stager.compute(group) }).map_err(|error| failure.set(error));
            });
        }
        failure.into_inner().map_or(Ok(()), Err)
    }
}

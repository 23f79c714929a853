//! A transform of packed rows, over any batch of strided lines.
//!
//! Packed lines are transformed where they lie. Others are gathered a few neighbours at a time, so that every cache line is
//! used whole, and scattered afterwards. Padding happens in the gather, and scaling while the result is still in cache.

use bytemuck::Zeroable;
use omnifft_core::backend::{Call, Dim, FftPlan, Side};
use omnifft_core::device::Address;
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_core::{Result, Scheme};
use omnifft_ir::{Real, Signal};

use super::{Driver, Group, Stager};
use crate::machine::{MACHINE, with_simd};
use crate::scratch::{Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The lines in a stage of strided data: two cache lines of `Complex32`.
const STRIDED_LINES: usize = 16;

const PAGE: usize = 4096;

/// The packed rows of one transform.
pub(crate) enum Operands<'a, I, O> {
    /// An input that may be overwritten, and an output.
    Staged(&'a mut [I], &'a mut [O]),
    Kept(&'a [I], &'a mut [O]),
    InPlace(&'a mut [O]),
}

impl<'a, I, O> Operands<'a, I, O> {
    /// The input and the output of a transform that does not work [in place](Rows::IN_PLACE).
    pub fn apart(self) -> (&'a [I], &'a mut [O]) {
        match self {
            Self::Staged(input, output) => (input, output),
            Self::Kept(input, output) => (input, output),
            Self::InPlace(_) => unreachable!("the transform has a separate output"),
        }
    }
}

/// A 1-D transform of one or more packed rows.
pub(crate) trait Rows: Send + Sync + 'static {
    type Real: Real;
    type Input: Signal<Real = Self::Real>;
    type Output: Signal<Real = Self::Real>;
    /// Whether it takes [`Operands::Kept`], and whether [`Operands::InPlace`].
    const KEEPS: bool = false;
    const IN_PLACE: bool = false;

    /// The most rows that it takes at once, if it minds.
    fn most_rows(&self) -> Option<usize> {
        None
    }

    /// # Safety
    ///
    /// The scratch must be this thread's, and have the layout that the plan was given with this transform.
    unsafe fn run(
        &self,
        rows: Operands<'_, Self::Input, Self::Output>,
        scheme: &Scheme,
        scratch: Scratch,
    ) -> Result<()>;
}

/// How the lines of one operand lie.
#[derive(Clone, Copy)]
struct Lines {
    /// The elements that a line has in memory, and those that it has in a stage.
    unpadded_len: usize,
    len: usize,
    stride: isize,
    /// The step to the next line of the innermost loop.
    distance: isize,
}

impl Lines {
    /// Whether `count` lines are one slice.
    fn are_packed(&self, count: usize) -> bool {
        self.stride == 1 && self.unpadded_len == self.len && (count == 1 || self.distance == self.len as isize)
    }

    /// Calls `visit` with each element's offset in memory and in a stage, in the order of memory.
    #[inline(always)]
    fn for_each(&self, count: usize, mut visit: impl FnMut(isize, usize)) {
        let mut at = |line: usize, i: usize| {
            visit(line as isize * self.distance + i as isize * self.stride, line * self.len + i)
        };
        if self.distance.unsigned_abs() >= self.stride.unsigned_abs() {
            return (0..count).for_each(|line| (0..self.unpadded_len).for_each(|i| at(line, i)));
        }
        // Eight elements of each line in turn. With lines a power of two apart on both sides, a
        // plain transposition would keep more cache lines of one set in use than the set holds.
        let whole = self.unpadded_len - self.unpadded_len % 8;
        for start in (0..whole).step_by(8) {
            (0..count).for_each(|line| (0..8).for_each(|i| at(line, start + i)));
        }
        (0..count).for_each(|line| (whole..self.unpadded_len).for_each(|i| at(line, i)));
    }

    /// # Safety
    ///
    /// There must be as many lines from `first` on as the stage has rows.
    unsafe fn gather<T: Copy + Zeroable>(&self, first: *const T, stage: &mut [T]) {
        let count = stage.len() / self.len;
        for (line, row) in stage.chunks_exact_mut(self.len).enumerate() {
            row[self.unpadded_len..].fill(T::zeroed());
            if self.stride == 1 {
                let from = first.wrapping_offset(line as isize * self.distance);
                // SAFETY: this line is in memory, apart from the stage.
                unsafe { from.copy_to_nonoverlapping(row.as_mut_ptr(), self.unpadded_len) };
            }
        }
        if self.stride != 1 {
            // SAFETY: as above, and the stage's offsets are below `count * len`.
            self.for_each(count, |memory, index| unsafe { *stage.get_unchecked_mut(index) = *first.offset(memory) });
        }
    }

    /// # Safety
    ///
    /// As for [`gather`](Self::gather), and the lines must be this thread's to write.
    unsafe fn scatter<T: Copy>(&self, stage: &[T], first: *mut T) {
        // SAFETY: as in `gather`.
        self.for_each(stage.len() / self.len, |memory, index| unsafe {
            *first.offset(memory) = *stage.get_unchecked(index)
        });
    }
}

pub(crate) struct StridedPlan<R: Rows> {
    rows: R,
    input: Lines,
    output: Lines,
    /// The stage of each side that needs one.
    input_stage: Option<Span>,
    output_stage: Option<Span>,
    batch: LoopNest,
    in_place: bool,
    scale: Option<R::Real>,
    driver: Driver,
    table_bytes: usize,
}

impl<R: Rows> StridedPlan<R> {
    /// `layout` has the scratch that `rows` needs.
    pub fn new(rows: R, mut layout: ScratchLayout, full: &FullProblem, threads: usize, table_bytes: usize) -> Self {
        let problem = &full.problem;
        let (len, loops) = (problem.points(), problem.loops());
        let [mut input, output] = [Side::Input, Side::Output].map(|side| {
            let (len, strides) = (problem.shape(side)[loops.len()], problem.strides(side));
            let distance = strides[..loops.len()].last().copied().unwrap_or(isize::MAX);
            Lines { unpadded_len: len, len, stride: strides[loops.len()], distance }
        });
        input.unpadded_len = full.unpadded_lens().map_or(input.len, |lens| lens[0]);
        let scale = (full.scale() != 1.0).then(|| Real::narrow(full.scale()));

        // A point takes up to 16 bytes. Short lines fill L1, and a stage of long strided ones keeps to half of L3.
        let fill_l1 = MACHINE.l1 / 16 / len;
        let lines = match rows.most_rows() {
            Some(rows) => rows,
            None if input.stride != 1 || output.stride != 1 => {
                (MACHINE.l3 / 32 / len).clamp(1, STRIDED_LINES).max(fill_l1)
            }
            None if R::KEEPS && input.are_packed(2) && output.are_packed(2) && scale.is_none() => usize::MAX,
            None => fill_l1.max(1),
        };
        let neighbours = loops.last().unwrap_or(&Dim::ONCE).len;
        let mut lines = lines.min(neighbours);
        // Threads may part neighbours whose outputs share no cache lines.
        let by_line = Split::new(problem.batch(), len, 1, threads);
        if by_line.threads > 1 && rows.most_rows().is_none() && output.are_packed(lines) {
            lines = lines.min(by_line.share);
        }
        let mut stage = |is_needed: bool, line_bytes: usize| is_needed.then(|| layout.reserve(lines * line_bytes));
        let as_it_lies = if problem.is_in_place() { R::IN_PLACE } else { R::KEEPS };
        let lengths: Vec<usize> = loops.iter().map(|dim| dim.len).collect();
        Self {
            rows,
            input,
            output,
            input_stage: stage(!as_it_lies || !input.are_packed(lines), input.len * size_of::<R::Input>()),
            output_stage: stage(!output.are_packed(lines), output.len * size_of::<R::Output>()),
            batch: LoopNest::new(&lengths, &[&problem.strides(Side::Input), &problem.strides(Side::Output)]),
            in_place: problem.is_in_place(),
            scale,
            driver: Driver::new(problem.batch(), neighbours, lines, len, threads, layout),
            table_bytes,
        }
    }

    /// Whether its scratch is large enough to be worth a page more, to be [`staggered`].
    fn staggers(&self) -> bool {
        self.driver.scratch.bytes_each >= PAGE
    }
}

struct Strided<'a, R: Rows> {
    plan: &'a StridedPlan<R>,
    call: &'a Call<'a>,
    scratch: Scratch,
}

impl<R: Rows> Strided<'_, R> {
    /// The first element of a group in memory.
    #[inline(always)]
    fn memory<T>(&self, side: Side, group: Group) -> *mut T {
        let operand = if side == Side::Input { self.call.input } else { self.call.output };
        let offset = if group.first == 0 { 0 } else { self.plan.batch.offset(side as usize, group.first) };
        operand.as_ptr::<T>().wrapping_offset(offset)
    }

    /// The packed rows of a group, in their stage or else in memory.
    #[inline(always)]
    fn rows<T>(&self, side: Side, group: Group) -> *mut [T] {
        let plan = self.plan;
        let (stage, lines) =
            if side == Side::Input { (plan.input_stage, plan.input) } else { (plan.output_stage, plan.output) };
        let len = group.count * lines.len;
        let first = match stage {
            Some(stage) => self.scratch.start(stage.part(0, len * size_of::<T>())).cast(),
            None => self.memory(side, group),
        };
        std::ptr::slice_from_raw_parts_mut(first, len)
    }
}

impl<R: Rows> Stager for Strided<'_, R> {
    #[inline(always)]
    unsafe fn fill(&mut self, group: Group) {
        if self.plan.input_stage.is_some() {
            // SAFETY: the input has the group's lines, and the stage is this thread's.
            unsafe {
                self.plan.input.gather::<R::Input>(self.memory(Side::Input, group), &mut *self.rows(Side::Input, group))
            };
        }
    }

    #[inline(always)]
    unsafe fn transform(&mut self, group: Group) -> Result<()> {
        let (input, output) = (self.rows(Side::Input, group), self.rows(Side::Output, group));
        // SAFETY: no other thread writes these rows. They are apart, unless they lie in place and only one is borrowed.
        unsafe {
            let rows = match (self.plan.input_stage, self.plan.in_place) {
                (Some(_), _) => Operands::Staged(&mut *input, &mut *output),
                (None, false) => Operands::Kept(&*input, &mut *output),
                (None, true) => Operands::InPlace(&mut *output),
            };
            self.plan.rows.run(rows, self.call.scheme, self.scratch)
        }
    }

    #[inline(always)]
    unsafe fn drain(&mut self, group: Group) {
        // SAFETY: the transform is done with its results, which no other thread uses.
        let results: &mut [R::Output] = unsafe { &mut *self.rows(Side::Output, group) };
        if let Some(scale) = self.plan.scale {
            let reals: &mut [R::Real] = bytemuck::cast_slice_mut(results);
            with_simd!(reals.iter_mut().for_each(|value| *value *= scale));
        }
        if self.plan.output_stage.is_some() {
            // SAFETY: the output has the group's lines, which are this thread's.
            unsafe { self.plan.output.scatter(results, self.memory(Side::Output, group)) };
        }
    }
}

/// The place within a page of `scratch` that is far from both operands' offsets in their pages.
/// Arrays at equal offsets share cache sets, which can make a transform half again as slow.
#[inline]
fn staggered(scratch: Address, input: Address, output: Address) -> Address {
    let [start, input, output] = [scratch, input, output].map(|address| address.as_ptr::<u8>().addr());
    let gap = input.wrapping_sub(output) % PAGE;
    let middle = if gap >= PAGE / 2 { output + gap / 2 } else { input + (PAGE - gap) / 2 };
    scratch.add_bytes((middle.wrapping_sub(start) % PAGE / 64 * 64) as isize)
}

impl<R: Rows> FftPlan for StridedPlan<R> {
    fn scratch_bytes(&self) -> usize {
        self.driver.scratch.bytes() + if self.staggers() { PAGE } else { 0 }
    }

    fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let scratch = if self.staggers() { staggered(call.scratch, call.input, call.output) } else { call.scratch };
        // SAFETY: staggering uses up less than the extra page, and the operands lie as the problem says.
        unsafe { self.driver.run(scratch, |scratch| Strided { plan: self, call, scratch }) }
    }
}

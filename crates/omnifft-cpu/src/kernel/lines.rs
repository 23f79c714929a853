//! Running sums, medians and lookups. Threads share out whole lines, so their number changes no result.

use std::hint::select_unpredictable;
use std::ops::Range;

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::{LineOperation, Lines};
use omnifft_core::{Result, Scheme};
use omnifft_ir::{DType, Real};

use super::routine::by_size;
use super::walk::{copy_strided, runs};
use crate::scratch::{PerThread, ScratchLayout, Span};
use crate::workers::Split;

/// The most lines that are summed side by side.
const COLUMNS: usize = 256;

/// The longest line whose median is found by counting.
const SHORT_LINE: usize = 32;

/// Some lines that are neighbours along the innermost loop of the batch.
struct Run<'a> {
    lines: &'a Lines,
    count: usize,
    /// The first line's key, its first element and its output, and the bytes from there to the next line's.
    starts: [*mut u8; 3],
    steps: [isize; 3],
    /// Room for one line, if that is needed.
    room: *mut u8,
}

pub(crate) struct LineKernel {
    lines: Lines,
    work: unsafe fn(&Run<'_>),
    room: Span,
    split: Split,
    scratch: PerThread,
}

impl LineKernel {
    pub fn new(lines: &Lines, threads: usize) -> Self {
        let work: unsafe fn(&Run<'_>) = match (lines.operation, lines.dtype) {
            (LineOperation::RunningSum, DType::F32) => running_sums::<f32>,
            (LineOperation::RunningSum, DType::F64) => running_sums::<f64>,
            (LineOperation::RunningSum, _) => running_sums::<u64>,
            (LineOperation::Median, DType::F32) => medians::<f32>,
            (LineOperation::Median, _) => medians::<f64>,
            (LineOperation::Take, dtype) => {
                by_size!(dtype.size(), T in [1 u8, 2 u16, 4 u32, 8 [u32; 2]] else [u32; 4] => take::<T>)
            }
            (LineOperation::Search, DType::F32) => search::<f32>,
            (LineOperation::Search, DType::F64) => search::<f64>,
            (LineOperation::Search, DType::I64) => search::<i64>,
            (LineOperation::Search, _) => search::<u64>,
        };
        let (points_each, granule) = match lines.operation {
            LineOperation::RunningSum => (lines.len, lines.side_by_side().min(COLUMNS)),
            LineOperation::Median => (lines.len, 1),
            LineOperation::Take | LineOperation::Search => (1, 64),
        };
        let split = Split::new(lines.batch.points(), points_each, granule, threads);
        let mut layout = ScratchLayout::default();
        let room =
            layout.reserve(usize::from(lines.operation == LineOperation::Median) * lines.len * lines.dtype.size());
        Self { lines: lines.clone(), work, room, split, scratch: layout.per_thread(split.threads) }
    }

    /// The sizes of a key, an element and a result.
    fn sizes(&self) -> [usize; 3] {
        let (own, index) = (self.lines.dtype.size(), size_of::<u64>());
        match self.lines.operation {
            LineOperation::Take => [index, own, own],
            LineOperation::Search => [own, own, index],
            LineOperation::RunningSum | LineOperation::Median => [0, own, own],
        }
    }
}

impl Kernel for LineKernel {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let (batch, sizes) = (&self.lines.batch, self.sizes().map(|size| size as isize));
        // With no keys, the lines stand in for them.
        let operands = [0, arguments.len() - 2, arguments.len() - 1];
        let steps = [0, 1, 2].map(|own| batch.strides[operands[own]][batch.shape.len() - 1] * sizes[own]);
        self.split.run(|thread, points: Range<usize>| {
            let room = self.scratch.of(thread, scratch).start(self.room);
            for (first, count) in runs(batch, points) {
                let starts = [0, 1, 2].map(|own| match arguments[operands[own]] {
                    Argument::Memory(start) => {
                        start.add_bytes(batch.offset(operands[own], first) * sizes[own]).as_ptr()
                    }
                    Argument::Value(_) => unreachable!("lines and keys are in memory"),
                });
                // SAFETY: core gives the kernel's operands, and each thread has its own lines and room.
                unsafe { (self.work)(&Run { lines: &self.lines, count, starts, steps, room }) };
            }
        });
        Ok(())
    }
}

impl Run<'_> {
    fn start<T>(&self, operand: usize, line: usize) -> *mut T {
        self.starts[operand].wrapping_offset(line as isize * self.steps[operand]).cast()
    }

    fn key<T>(&self, line: usize) -> *mut T {
        self.start(0, line)
    }

    fn element<T>(&self, line: usize, at: usize) -> *mut T {
        self.start::<T>(1, line).wrapping_offset(at as isize * self.lines.strides[0])
    }

    fn result<T>(&self, line: usize, at: usize) -> *mut T {
        self.start::<T>(2, line).wrapping_offset(at as isize * self.lines.strides[1])
    }
}

/// A type whose running sum is kept in 64 bits.
trait Term: Copy {
    type Total: Copy + Default;

    /// Adds it to `total`, and gives that.
    fn join(self, total: &mut Self::Total) -> Self;
}

impl Term for u64 {
    type Total = Self;

    fn join(self, total: &mut Self) -> Self {
        *total = total.wrapping_add(self);
        *total
    }
}

macro_rules! float_terms {
    ($($float:ty),*) => {$(
        impl Term for $float {
            type Total = f64;

            fn join(self, total: &mut f64) -> Self {
                *total += self.widen();
                Self::narrow(*total)
            }
        }
    )*};
}
float_terms!(f32, f64);

/// Sums `totals.len()` lines side by side, from number `first` on.
///
/// # Safety
///
/// The run must have those lines of `T`.
#[inline(always)]
unsafe fn sum_side_by_side<T: Term>(run: &Run<'_>, first: usize, totals: &mut [T::Total]) {
    for at in 0..run.lines.len {
        for (line, total) in (first..).zip(&mut *totals) {
            // SAFETY: both are within the line.
            unsafe { *run.result(line, at) = run.element::<T>(line, at).read().join(total) };
        }
    }
}

/// # Safety
///
/// Here and below, the run's operands must have the types that [`LineKernel::new`] chose the function for.
unsafe fn running_sums<T: Term>(run: &Run<'_>) {
    let mut first = 0;
    while first < run.count {
        let left = run.count - first;
        // Two sums at once hide the time of each addition, and stay in registers.
        let width = if run.lines.side_by_side() > 4 { left.min(COLUMNS) } else { left.min(2) };
        // SAFETY: that many lines are left.
        unsafe {
            match width {
                1 => sum_side_by_side::<T>(run, first, &mut [T::Total::default(); 1]),
                2 => sum_side_by_side::<T>(run, first, &mut [T::Total::default(); 2]),
                _ => sum_side_by_side::<T>(run, first, &mut [T::Total::default(); COLUMNS][..width]),
            }
        }
        first += width;
    }
}

/// The two middle values of a short line. Counting has no branch to mispredict, so it beats selecting there.
fn middle_by_counting<T: Real>(values: &[T]) -> [T; 2] {
    let mut padded = [T::infinity(); SHORT_LINE];
    padded[..values.len()].copy_from_slice(values);
    // Each is the greatest value that has no more below it than its rank.
    let (ranks, mut found) = ([values.len() - 1, values.len()].map(|len| len as u32 / 2), [T::neg_infinity(); 2]);
    for &value in values {
        let below: u32 = padded.iter().map(|&other| u32::from(other < value)).sum();
        found = [0, 1].map(|side| found[side].max(select_unpredictable(below <= ranks[side], value, found[side])));
    }
    found
}

fn middle_by_selecting<T: Real>(values: &mut [T]) -> [T; 2] {
    let len = values.len();
    let (below, &mut high, _) = values.select_nth_unstable_by(len / 2, |a, b| a.widen().total_cmp(&b.widen()));
    [if len % 2 == 1 { high } else { below.iter().copied().fold(T::neg_infinity(), T::max) }, high]
}

fn median<T: Real>(values: &mut [T]) -> T {
    if values.iter().any(|value| value.is_nan()) {
        return T::nan();
    }
    let [low, high] = if values.len() <= SHORT_LINE { middle_by_counting(values) } else { middle_by_selecting(values) };
    let half = T::narrow(0.5);
    if low == high { high } else { low * half + high * half }
}

/// # Safety
///
/// As for [`running_sums`].
unsafe fn medians<T: Real>(run: &Run<'_>) {
    let Lines { len, strides: [stride, _], .. } = *run.lines;
    for line in 0..run.count {
        // SAFETY: the room holds one line, and is this thread's.
        unsafe {
            copy_strided(size_of::<T>(), run.element::<T>(line, 0).cast(), stride, run.room, 1, len);
            *run.result(line, 0) = median(std::slice::from_raw_parts_mut(run.room.cast::<T>(), len));
        }
    }
}

/// # Safety
///
/// As for [`running_sums`].
unsafe fn take<T: Copy + Default>(run: &Run<'_>) {
    // SAFETY: a key is used only if it lies within the line.
    unsafe {
        let index = |line| usize::try_from(*run.key::<u64>(line)).ok().filter(|&at| at < run.lines.len);
        // With one key for all, they are a row of the input.
        if let (Some(at), 0) = (index(0), run.steps[0]) {
            let [_, from, to] = run.steps.map(|step| step / size_of::<T>() as isize);
            let (row, output) = (run.element::<T>(0, at), run.result::<T>(0, 0));
            return copy_strided(size_of::<T>(), row.cast(), from, output.cast(), to, run.count);
        }
        for line in 0..run.count {
            *run.result(line, 0) = index(line).map_or_else(T::default, |at| *run.element::<T>(line, at));
        }
    }
}

/// # Safety
///
/// As for [`running_sums`].
unsafe fn search<T: Copy + PartialOrd>(run: &Run<'_>) {
    for line in 0..run.count {
        // SAFETY: every element that is tried lies within the line.
        unsafe {
            let (key, mut range) = (*run.key::<T>(line), 0..run.lines.len);
            let is_nan = key.partial_cmp(&key).is_none();
            while !range.is_empty() {
                let middle = range.start.midpoint(range.end);
                let is_below = is_nan || *run.element::<T>(line, middle) <= key;
                range = if is_below { middle + 1..range.end } else { range.start..middle };
            }
            *run.result(line, 0) = range.start as u64;
        }
    }
}

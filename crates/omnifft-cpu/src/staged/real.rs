//! Real lines whose values cannot be taken in pairs where they lie.
//!
//! Strided ones are packed in a stage, and are then like any others. Lines of odd length become complex ones.

use num_complex::Complex;
use omnifft_core::backend::{Dim, Direction, FftPlan};
use omnifft_core::device::Address;
use omnifft_core::internal::FullProblem;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::{Driver, Operands, Rows, StridedPlan, contiguous_lines};
use crate::engine::{Batch, ChainPlan, Design, Isa, designs};
use crate::machine::{MACHINE, with_simd};
use crate::scratch::{Scratch, ScratchLayout, Span};

/// The lines of a stage, and the design that transforms them.
#[derive(Clone)]
pub struct RealStage {
    len: usize,
    lines: usize,
    direction: Direction,
    threads: usize,
    pub design: Design,
    /// The cost of everything, for 64 bytes of reals.
    pub rate: f64,
}

impl RealStage {
    pub fn new<T: Real>(full: &FullProblem, isa: &Isa<T>, threads: usize) -> Option<Self> {
        let problem = &full.problem;
        let (dim, len, direction) = (problem.dims()[0], problem.points(), problem.direction());
        let strided = [dim.input_stride, dim.output_stride].into_iter().filter(|&stride| stride != 1).count();
        let points = if len % 2 == 1 { len } else { len / 2 };
        let mut lines = contiguous_lines(points, size_of::<Complex<T>>(), isa.lanes, MACHINE.l1 / 4);
        if strided > 0 {
            // Neighbours use up each cache line that is read.
            lines = lines.max((MACHINE.l3 / 8 / (len * size_of::<T>())).min(128 / size_of::<T>()));
        }
        let neighbours = problem.loops().last().unwrap_or(&Dim::ONCE).len;
        let lines = lines.min(neighbours);
        // Threads share out the stages, or else each transform.
        let threads =
            if Driver::split(problem.batch(), neighbours, lines, len, threads).threads > 1 { 1 } else { threads };
        let batch = batch::<T>(len, lines, direction);
        let (design, rate) = designs(&batch, threads, &isa.costs).into_iter().next()?;
        let rate = if len % 2 == 1 { 2.0 * (rate + isa.costs.product()) } else { rate };
        Some(Self { len, lines, direction, threads, design, rate: rate + strided as f64 * isa.costs.scattered() })
    }

    /// The plan for the problem that this stage was made for.
    pub fn plan<T: Real>(&self, full: &FullProblem, isa: &Isa<T>, threads: usize) -> Result<Box<dyn FftPlan>> {
        let Self { len, lines, direction, .. } = *self;
        let left_over = full.problem.loops().last().map_or(0, |neighbours| neighbours.len % lines);
        let mut plans = vec![ChainPlan::new(isa, &batch::<T>(len, lines, direction), &self.design, self.threads)?];
        if left_over > 0 {
            let batch = batch::<T>(len, left_over, direction);
            let (design, _) = designs(&batch, self.threads, &isa.costs).swap_remove(0);
            plans.push(ChainPlan::new(isa, &batch, &design, self.threads)?);
        }
        let mut layout = ScratchLayout::default();
        let work = layout.reserve(plans.iter().map(FftPlan::scratch_bytes).max().unwrap_or(0));
        let complex = (len % 2 == 1).then(|| layout.reserve(lines * len * size_of::<Complex<T>>()));
        let table_bytes = plans.iter().map(FftPlan::table_bytes).sum();
        let rows = RealRows { len, lines, plans, work, complex };
        Ok(match direction {
            Direction::Forward => Box::new(StridedPlan::new(Forward(rows), layout, full, threads, table_bytes)),
            Direction::Inverse => Box::new(StridedPlan::new(Inverse(rows), layout, full, threads, table_bytes)),
        })
    }
}

/// What the engine makes of so many packed real lines.
fn batch<T>(len: usize, lines: usize, direction: Direction) -> Batch {
    let is_even = len.is_multiple_of(2);
    let packed = Batch::packed(len >> usize::from(is_even), lines, size_of::<Complex<T>>(), direction, is_even);
    Batch { is_in_place: !is_even, ..packed }
}

struct RealRows<T> {
    len: usize,
    lines: usize,
    /// For a whole stage, and for the lines that are left over if there are any. Both have the same scratch.
    plans: Vec<ChainPlan<T>>,
    work: Span,
    /// Where lines of odd length are transformed in place.
    complex: Option<Span>,
}

impl<T: Real> RealRows<T> {
    /// # Safety
    ///
    /// The operands must have the packed lines of a stage or those that are left over, and the scratch must be this thread's.
    unsafe fn transform(&self, from: *const u8, to: *mut u8, lines: usize, scratch: Scratch) {
        let plan = &self.plans[usize::from(lines < self.lines)];
        // SAFETY: the plan is for that many lines, and only reads its input unless that is its output.
        unsafe { plan.run(Address::new(from.cast_mut()), Address::new(to), scratch.address(self.work)) }
    }
}

struct Forward<T>(RealRows<T>);

impl<T: Real> Rows for Forward<T> {
    type Real = T;
    type Input = T;
    type Output = Complex<T>;
    const KEEPS: bool = true;

    fn most_rows(&self) -> Option<usize> {
        Some(self.0.lines)
    }

    unsafe fn run(&self, rows: Operands<'_, T, Complex<T>>, _: &Scheme, scratch: Scratch) -> Result<()> {
        let ((reals, bins), len) = (rows.apart(), self.0.len);
        // SAFETY: the driver gives whole stages and what is left over, and each borrow of the span ends before the next.
        unsafe {
            let Some(span) = self.0.complex else {
                self.0.transform(reals.as_ptr().cast(), bins.as_mut_ptr().cast(), reals.len() / len, scratch);
                return Ok(());
            };
            let signals = scratch.slice::<Complex<T>>(span);
            with_simd!(signals.iter_mut().zip(reals).for_each(|(value, &real)| *value = real.into()));
            self.0.transform(scratch.start(span), scratch.start(span), reals.len() / len, scratch);
            for (bins, spectrum) in bins.chunks_exact_mut(len / 2 + 1).zip(scratch.slice(span).chunks_exact(len)) {
                bins.copy_from_slice(&spectrum[..len / 2 + 1]);
                bins[0].im = T::zero();
            }
        }
        Ok(())
    }
}

struct Inverse<T>(RealRows<T>);

impl<T: Real> Rows for Inverse<T> {
    type Real = T;
    type Input = Complex<T>;
    type Output = T;
    const KEEPS: bool = true;

    fn most_rows(&self) -> Option<usize> {
        Some(self.0.lines)
    }

    unsafe fn run(&self, rows: Operands<'_, Complex<T>, T>, _: &Scheme, scratch: Scratch) -> Result<()> {
        let ((bins, reals), len) = (rows.apart(), self.0.len);
        // SAFETY: as going forward.
        unsafe {
            let Some(span) = self.0.complex else {
                self.0.transform(bins.as_ptr().cast(), reals.as_mut_ptr().cast(), reals.len() / len, scratch);
                return Ok(());
            };
            let spectra = scratch.slice::<Complex<T>>(span);
            with_simd!(for (spectrum, bins) in spectra.chunks_exact_mut(len).zip(bins.chunks_exact(len / 2 + 1)) {
                let (given, mirrored) = spectrum.split_at_mut(len / 2 + 1);
                given.copy_from_slice(bins);
                given[0].im = T::zero();
                mirrored.iter_mut().zip(bins.iter().rev()).for_each(|(value, bin)| *value = bin.conj());
            });
            self.0.transform(scratch.start(span), scratch.start(span), reals.len() / len, scratch);
            let signals = scratch.slice::<Complex<T>>(span);
            with_simd!(reals.iter_mut().zip(&*signals).for_each(|(real, value)| *real = value.re));
        }
        Ok(())
    }
}

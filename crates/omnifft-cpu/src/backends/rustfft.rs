//! The `rustfft` backend: rustfft for complex lines and realfft for real ones.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::backend::{Direction, FftBackend, FftPlan, Kind, Precision, Problem, Verdict};
use omnifft_core::internal::{Executable, Proposal, Proposals, Request, consider_by_proposal, plan_by_proposal};
use omnifft_core::internal::{FullProblem, prime_factors, try_vec};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::algorithm::MixedRadix;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::bluestein::Bluestein;
use super::seconds;
use crate::engine::MAX_RADIX_PRIME;
use crate::machine::MACHINE;
use crate::scratch::{Scratch, ScratchLayout, Span};
use crate::staged::{Operands, Rows, StridedPlan};

/// The largest prime that rustfft has a butterfly for. Above it, the error of its Rader and Bluestein algorithms in `f64`
/// grows with the prime on input that has a mean or is a chirp, to 20 times the contract's bound. In `f32` it stays small.
const MAX_BUTTERFLY_PRIME: usize = 31;

/// rustfft rounds each angle before it takes the sine. In `f64`, that gives the butterflies of these sizes two or three
/// times the error of NumPy's. So it does at 19 and 23, but above [`MAX_RADIX_PRIME`] the alternative is Bluestein's
/// algorithm, which is no better.
const INEXACT_RADICES: [usize; 2] = [13, 27];

/// Whether it is too inexact for a user who has not asked for it by name.
fn loses_digits(problem: &Problem) -> bool {
    problem.precision() == Precision::Double
        && INEXACT_RADICES.iter().any(|&radix| problem.points().is_multiple_of(radix))
        && rough_part(problem.points(), MAX_RADIX_PRIME) == 1
}

/// The product of the prime factors of `n` above `limit`.
fn rough_part(n: usize, limit: usize) -> usize {
    prime_factors(n).into_iter().filter(|&prime| prime > limit).product()
}

/// The factor of the length that rustfft's own planner must not be left to handle.
fn inaccurate_part(problem: &Problem) -> usize {
    if problem.precision() == Precision::Double { rough_part(problem.points(), MAX_BUTTERFLY_PRIME) } else { 1 }
}

/// rustfft's plan, but with Bluestein's algorithm for the factor `rough`.
fn complex_fft<T: Real + FftNum>(len: usize, rough: usize, direction: FftDirection) -> Result<Arc<dyn Fft<T>>> {
    let mut planner = FftPlanner::new();
    if rough == 1 {
        return Ok(planner.plan_fft(len, direction));
    }
    let bluestein = Arc::new(Bluestein::new(rough, direction, &mut planner)?);
    Ok(if rough == len {
        bluestein
    } else {
        Arc::new(MixedRadix::new(planner.plan_fft(len / rough, direction), bluestein))
    })
}

/// The time of a 1-D problem. The terms are in the units of [`seconds`], and are set by where it wins on AVX2.
fn estimate(problem: &Problem) -> f64 {
    let (dim, len) = (problem.dims()[0], problem.points());
    let levels = (len as f64).log2();
    let mut rate = match len >> len.trailing_zeros() {
        // It has its best kernels for these lengths. In `f64` they are slower beyond 64 points.
        1 | 3 | 9 if problem.precision() == Precision::Double && len > 64 => 3.0 * levels,
        1 | 3 | 9 => 2.3 * levels,
        // The work in a large prime's butterfly is quadratic.
        _ => {
            let large = prime_factors(len).into_iter().filter(|prime| (13..=MAX_BUTTERFLY_PRIME).contains(prime));
            12.0 + 2.5 * levels + 2.0 * large.sum::<usize>() as f64
        }
    };
    // With so few factors of two, its vectors are poorly filled.
    rate *= if len > 64 && len.is_multiple_of(25) && !len.is_multiple_of(8) { 1.5 } else { 1.0 };
    // A larger prime takes a convolution, and strided lines a gather.
    rate *= if rough_part(len, MAX_BUTTERFLY_PRIME) > 1 { 4.8 } else { 1.0 };
    rate += if (dim.input_stride, dim.output_stride) != (1, 1) { 30.0 } else { 0.0 };
    // It passes over a line once for each radix, which is slow far beyond L1.
    rate *= if len > MACHINE.l1 / 4 { 2.0 } else { 1.0 };
    // realfft takes an odd line as a complex one. It folds the bins in scalar code, and needs a copy of its input.
    rate *= if problem.kind() == Kind::Real && len % 2 == 1 { 2.0 } else { 1.0 };
    rate += if problem.kind() == Kind::Real { 26.0 } else { 0.0 };
    // Twiddle factors take as much memory as a line. If they outgrow L1, the first line of a batch waits for them.
    rate += if len >= MACHINE.l1 / 8 { 24.0 / problem.batch() as f64 } else { 0.0 };
    seconds(problem, rate, 0.0)
}

pub(crate) struct RustFft;

impl FftBackend for RustFft {
    fn name(&self) -> &'static str {
        "rustfft"
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn default_rank(&self) -> Option<u32> {
        Some(10)
    }

    fn probe(&self) -> Result<String> {
        Ok("rustfft and realfft, with SIMD chosen at run time".into())
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        consider_by_proposal(self, problem, scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        plan_by_proposal(self, problem, scheme)
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let Request::Plain(full) = request.clone() else { return Err("it cannot fuse".into()) };
        let problem = &full.problem;
        match (problem.kind(), problem.precision(), problem.dims()) {
            _ if problem.converts() => Err("it cannot convert".into()),
            (Kind::Real, _, [_]) if inaccurate_part(problem) > 1 => {
                Err(format!("realfft loses accuracy in f64 on prime factors above {MAX_BUTTERFLY_PRIME}"))
            }
            (Kind::Complex | Kind::Real, _, [_]) if loses_digits(problem) && !scheme.names_its_backends() => {
                Err("it loses digits in f64 at this length".into())
            }
            (Kind::Complex | Kind::Real, precision @ (Precision::Single | Precision::Double), [_]) => {
                let plan = if precision == Precision::Single { plan::<f32> } else { plan::<f64> };
                let (seconds, threads) = (Some(estimate(problem)), scheme.threads());
                let build = move || plan(&full, threads).map(Executable::Plan);
                Ok(Proposal { seconds, ..Proposal::new("lines", build) }.alone())
            }
            (_, _, [_, _, ..]) => Err("it transforms one axis at a time".into()),
            _ => Err("it has no such transform".into()),
        }
    }
}

fn plan<T: Real + FftNum>(full: &FullProblem, threads: usize) -> Result<Box<dyn FftPlan>> {
    let (problem, len) = (&full.problem, full.problem.points());
    // Twiddles take about one value a point, and Bluestein's tables up to nine.
    let table_values = len * if rough_part(len, MAX_BUTTERFLY_PRIME) > 1 { 9 } else { 1 };
    // rustfft aborts if it runs out of memory, so find out first.
    drop(try_vec::<Complex<T>>(2 * table_values)?);
    let size = size_of::<Complex<T>>();
    let mut layout = ScratchLayout::default();
    Ok(match (problem.kind(), problem.direction()) {
        (Kind::Real, Direction::Forward) => {
            let fft = RealFftPlanner::<T>::new().plan_fft_forward(len);
            let rows = Library { work: layout.reserve(fft.get_scratch_len() * size), fft };
            Box::new(StridedPlan::new(rows, layout, full, threads, table_values * size))
        }
        (Kind::Real, Direction::Inverse) => {
            let fft = RealFftPlanner::<T>::new().plan_fft_inverse(len);
            let rows = Library { work: layout.reserve(fft.get_scratch_len() * size), fft };
            Box::new(StridedPlan::new(rows, layout, full, threads, table_values * size))
        }
        (_, direction) => {
            let direction = if direction == Direction::Forward { FftDirection::Forward } else { FftDirection::Inverse };
            let fft = complex_fft::<T>(len, inaccurate_part(problem), direction)?;
            let most = fft.get_immutable_scratch_len().max(fft.get_inplace_scratch_len());
            let rows = Library { work: layout.reserve(most.max(fft.get_outofplace_scratch_len()) * size), fft };
            Box::new(StridedPlan::new(rows, layout, full, threads, table_values * size))
        }
    })
}

/// A transform of rustfft's or realfft's, and its scratch.
struct Library<F: ?Sized> {
    fft: Arc<F>,
    work: Span,
}

impl<T: Real + FftNum> Rows for Library<dyn Fft<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = Complex<T>;
    const KEEPS: bool = true;
    const IN_PLACE: bool = true;

    #[inline(always)]
    unsafe fn run(&self, rows: Operands<'_, Complex<T>, Complex<T>>, _: &Scheme, scratch: Scratch) -> Result<()> {
        // SAFETY: only this transform uses the span.
        let work = unsafe { scratch.slice(self.work) };
        match rows {
            Operands::Staged(input, output) => self.fft.process_outofplace_with_scratch(input, output, work),
            Operands::Kept(input, output) => self.fft.process_immutable_with_scratch(input, output, work),
            Operands::InPlace(data) => self.fft.process_with_scratch(data, work),
        }
        Ok(())
    }
}

impl<T: Real + FftNum> Rows for Library<dyn RealToComplex<T>> {
    type Real = T;
    type Input = T;
    type Output = Complex<T>;

    unsafe fn run(&self, rows: Operands<'_, T, Complex<T>>, _: &Scheme, scratch: Scratch) -> Result<()> {
        let Operands::Staged(input, output) = rows else { unreachable!("a real transform overwrites its input") };
        // SAFETY: only this transform uses the span.
        let work = unsafe { scratch.slice(self.work) };
        for (input, output) in
            input.chunks_exact_mut(self.fft.len()).zip(output.chunks_exact_mut(self.fft.complex_len()))
        {
            self.fft.process_with_scratch(input, output, work).expect("the lengths are the plan's");
        }
        Ok(())
    }
}

impl<T: Real + FftNum> Rows for Library<dyn ComplexToReal<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = T;

    unsafe fn run(&self, rows: Operands<'_, Complex<T>, T>, _: &Scheme, scratch: Scratch) -> Result<()> {
        let Operands::Staged(input, output) = rows else { unreachable!("a real transform overwrites its input") };
        // SAFETY: only this transform uses the span.
        let work = unsafe { scratch.slice(self.work) };
        let (fft, len) = (&self.fft, self.fft.len());
        for (input, output) in input.chunks_exact_mut(fft.complex_len()).zip(output.chunks_exact_mut(len)) {
            input[0].im = T::zero();
            if len % 2 == 0 {
                input[len / 2].im = T::zero();
            }
            fft.process_with_scratch(input, output, work).expect("the lengths are the plan's, and both ends are real");
        }
        Ok(())
    }
}

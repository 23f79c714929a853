//! The `rustfft` backend: rustfft for complex lines and realfft for real ones.

mod bluestein;

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::backend::{Direction, FftBackend, FftPlan, Kind, Precision, Problem, Verdict};
use omnifft_core::internal::{Executable, Proposal, Proposals, Request, plan_by_proposal};
use omnifft_core::internal::{FullProblem, prime_factors, try_vec};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::algorithm::MixedRadix;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use self::bluestein::Bluestein;
use crate::lines::{LinePlan, Rows};

/// The largest prime that rustfft has a butterfly for. Above it, the error of its Rader and Bluestein algorithms in `f64`
/// grows with the prime on input that has a mean or is a chirp, to 20 times the contract's bound. In `f32` it stays small.
const MAX_BUTTERFLY_PRIME: usize = 31;

/// rustfft rounds each angle before it takes the sine. In `f64`, that gives the butterflies of these sizes two or three
/// times the error of NumPy's. So it does at 19 and 23, but there `simd` needs Bluestein's algorithm, which is no better.
const INEXACT_RADICES: [usize; 2] = [13, 27];

/// Whether `simd` should have `problem` for its accuracy, where the user has not chosen between the two.
pub(crate) fn loses_digits(problem: &Problem) -> bool {
    problem.precision() == Precision::Double
        && INEXACT_RADICES.iter().any(|&radix| problem.points().is_multiple_of(radix))
        && rough_part(problem.points(), 13) == 1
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
        match (problem.kind(), problem.precision(), problem.dims()) {
            _ if problem.converts() => Verdict::decline("it cannot convert"),
            (Kind::Real, _, [_]) if inaccurate_part(problem) > 1 => {
                Verdict::decline(format!("realfft loses accuracy in f64 on prime factors above {MAX_BUTTERFLY_PRIME}"))
            }
            (Kind::Real, _, [_]) if loses_digits(problem) && scheme.picks_between(["simd", "rustfft"]) => {
                Verdict::decline("realfft loses digits in f64 at this length")
            }
            (Kind::Complex | Kind::Real, Precision::Single | Precision::Double, [_]) => Verdict::ACCEPT,
            (_, _, [_, _, ..]) => Verdict::decline("it transforms one axis at a time"),
            _ => Verdict::decline("it has no such transform"),
        }
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        plan_by_proposal(self, problem, scheme)
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let (Request::Plain(full), threads) = (request.clone(), scheme.threads()) else {
            return Err("it cannot fuse".into());
        };
        if let Verdict::Decline(reason) = self.consider(&full.problem, scheme) {
            return Err(reason);
        }
        let build = move || match full.problem.precision() {
            Precision::Single => plan::<f32>(&full, threads).map(Executable::Plan),
            _ => plan::<f64>(&full, threads).map(Executable::Plan),
        };
        Ok(Proposal::new("", build).alone())
    }
}

fn plan<T: Real + FftNum>(pipeline: &FullProblem, threads: usize) -> Result<Box<dyn FftPlan>> {
    let (problem, len) = (&pipeline.problem, pipeline.problem.points());
    // Twiddles take about one value a point, and Bluestein's tables up to nine.
    let table_values = len * if rough_part(len, MAX_BUTTERFLY_PRIME) > 1 { 9 } else { 1 };
    // rustfft aborts if it runs out of memory, so find out first.
    drop(try_vec::<Complex<T>>(2 * table_values)?);
    let tables = table_values * size_of::<Complex<T>>();
    Ok(match (problem.kind(), problem.direction()) {
        (Kind::Real, Direction::Forward) => {
            Box::new(LinePlan::new(RealFftPlanner::<T>::new().plan_fft_forward(len), pipeline, threads, tables))
        }
        (Kind::Real, Direction::Inverse) => {
            Box::new(LinePlan::new(RealFftPlanner::<T>::new().plan_fft_inverse(len), pipeline, threads, tables))
        }
        (_, direction) => {
            let direction = if direction == Direction::Forward { FftDirection::Forward } else { FftDirection::Inverse };
            Box::new(LinePlan::new(
                complex_fft::<T>(len, inaccurate_part(problem), direction)?,
                pipeline,
                threads,
                tables,
            ))
        }
    })
}

impl<T: Real + FftNum> Rows for Arc<dyn Fft<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = Complex<T>;
    const KEEPS: bool = true;
    const IN_PLACE: bool = true;

    fn scratch_len(&self) -> usize {
        self.get_immutable_scratch_len().max(self.get_inplace_scratch_len()).max(self.get_outofplace_scratch_len())
    }

    fn consuming(&self, input: &mut [Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) -> Result<()> {
        self.process_outofplace_with_scratch(input, output, scratch);
        Ok(())
    }

    #[inline]
    fn keeping(&self, input: &[Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) -> Result<()> {
        self.process_immutable_with_scratch(input, output, scratch);
        Ok(())
    }

    #[inline]
    fn in_place(&self, data: &mut [Complex<T>], scratch: &mut [Complex<T>]) -> Result<()> {
        self.process_with_scratch(data, scratch);
        Ok(())
    }
}

impl<T: Real + FftNum> Rows for Arc<dyn RealToComplex<T>> {
    type Real = T;
    type Input = T;
    type Output = Complex<T>;

    fn scratch_len(&self) -> usize {
        self.get_scratch_len()
    }

    fn consuming(&self, input: &mut [T], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) -> Result<()> {
        let scratch = &mut scratch[..self.get_scratch_len()];
        for (input, output) in input.chunks_exact_mut(self.len()).zip(output.chunks_exact_mut(self.complex_len())) {
            self.process_with_scratch(input, output, scratch).expect("the lengths are the plan's");
        }
        Ok(())
    }
}

impl<T: Real + FftNum> Rows for Arc<dyn ComplexToReal<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = T;

    fn scratch_len(&self) -> usize {
        self.get_scratch_len()
    }

    fn consuming(&self, input: &mut [Complex<T>], output: &mut [T], scratch: &mut [Complex<T>]) -> Result<()> {
        let (len, scratch) = (self.len(), &mut scratch[..self.get_scratch_len()]);
        for (input, output) in input.chunks_exact_mut(self.complex_len()).zip(output.chunks_exact_mut(len)) {
            input[0].im = T::zero();
            if len % 2 == 0 {
                input[len / 2].im = T::zero();
            }
            self.process_with_scratch(input, output, scratch)
                .expect("the lengths are the plan's, and both ends are real");
        }
        Ok(())
    }
}

//! The `rustfft` backend: rustfft for complex lines and realfft for real ones.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::backend::{Direction, FftBackend, FftPlan, Kind, Precision, Problem, Verdict};
use omnifft_core::internal::{Pipeline, try_vec};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use crate::lines::{LinePlan, Rows};

/// rustfft's Rader algorithm sums a line in sequence, so on input with a mean its error grows with
/// the prime. Past these primes it misses the contract's bound, and core's Bluestein takes over.
fn largest_accurate_prime(precision: Precision) -> usize {
    if let Ok(limit) = std::env::var("LIM") {
        return limit.parse().unwrap();
    }
    if precision == Precision::Single { usize::MAX } else { 1000 }
}

fn has_prime_factor_above(mut n: usize, limit: usize) -> bool {
    let mut factor = 2;
    while n > limit && factor <= limit && factor * factor <= n {
        if n.is_multiple_of(factor) { n /= factor } else { factor += 1 }
    }
    n > limit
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

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        let limit = largest_accurate_prime(problem.precision());
        match (problem.kind(), problem.precision(), problem.dims()) {
            (Kind::Complex | Kind::Real, Precision::Single | Precision::Double, [dim]) => {
                match has_prime_factor_above(dim.len, limit) {
                    true => Verdict::decline(format!("it loses accuracy on prime factors above {limit}")),
                    false => Verdict::ACCEPT,
                }
            }
            _ => Verdict::decline("it transforms one axis at a time"),
        }
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        self.plan_pipeline(&Pipeline::bare(problem.clone()), scheme)
    }

    fn consider_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Verdict {
        self.consider(&pipeline.problem, scheme)
    }

    fn plan_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        match pipeline.problem.precision() {
            Precision::Single => plan::<f32>(pipeline, scheme.threads()),
            _ => plan::<f64>(pipeline, scheme.threads()),
        }
    }
}

fn plan<T: Real + FftNum>(pipeline: &Pipeline, threads: usize) -> Result<Box<dyn FftPlan>> {
    let (problem, len) = (&pipeline.problem, pipeline.problem.points());
    // Twiddles take about one value a point, and Bluestein's tables up to nine.
    let table_values = len * if has_prime_factor_above(len, 31) { 9 } else { 1 };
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
            Box::new(LinePlan::new(FftPlanner::<T>::new().plan_fft(len, direction), pipeline, threads, tables))
        }
    })
}

impl<T: Real + FftNum> Rows for Arc<dyn Fft<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = Complex<T>;
    const COMPLEX: bool = true;

    fn scratch_len(&self) -> usize {
        self.get_immutable_scratch_len().max(self.get_inplace_scratch_len()).max(self.get_outofplace_scratch_len())
    }

    fn consuming(&self, input: &mut [Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        self.process_outofplace_with_scratch(input, output, scratch);
    }

    #[inline]
    fn keeping(&self, input: &[Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        self.process_immutable_with_scratch(input, output, scratch);
    }

    #[inline]
    fn in_place(&self, data: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        self.process_with_scratch(data, scratch);
    }
}

impl<T: Real + FftNum> Rows for Arc<dyn RealToComplex<T>> {
    type Real = T;
    type Input = T;
    type Output = Complex<T>;

    fn scratch_len(&self) -> usize {
        self.get_scratch_len()
    }

    fn consuming(&self, input: &mut [T], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let scratch = &mut scratch[..self.get_scratch_len()];
        for (input, output) in input.chunks_exact_mut(self.len()).zip(output.chunks_exact_mut(self.complex_len())) {
            self.process_with_scratch(input, output, scratch).expect("the lengths are the plan's");
        }
    }
}

impl<T: Real + FftNum> Rows for Arc<dyn ComplexToReal<T>> {
    type Real = T;
    type Input = Complex<T>;
    type Output = T;

    fn scratch_len(&self) -> usize {
        self.get_scratch_len()
    }

    fn consuming(&self, input: &mut [Complex<T>], output: &mut [T], scratch: &mut [Complex<T>]) {
        let (len, scratch) = (self.len(), &mut scratch[..self.get_scratch_len()]);
        for (input, output) in input.chunks_exact_mut(self.complex_len()).zip(output.chunks_exact_mut(len)) {
            input[0].im = T::zero();
            if len % 2 == 0 {
                input[len / 2].im = T::zero();
            }
            self.process_with_scratch(input, output, scratch)
                .expect("the lengths are the plan's, and both ends are real");
        }
    }
}

//! A whole FFT backend. It takes only packed 1-D complex transforms of powers of two, and omnifft
//! builds everything else out of those: other lengths, real data, N-d, strides, padding and norms.

use std::f64::consts::TAU;

use omnifft::backend::{Call, Direction, FftBackend, FftPlan, Kind, Precision, Problem, Registration, Verdict, submit};
use omnifft::{Complex, Real, Result, Scheme, backend};

pub struct Radix2;

// From now on "radix2" is a scheme, and a name for `Scheme::with_fft_backends`.
submit!(Registration::Backend(&Radix2));

impl FftBackend for Radix2 {
    fn name(&self) -> &'static str {
        "radix2"
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn probe(&self) -> Result<String> {
        Ok("the textbook radix-2 algorithm".into())
    }

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        let known =
            problem.kind() == Kind::Complex && matches!(problem.precision(), Precision::Single | Precision::Double);
        if known && problem.is_packed_1d() && problem.points().is_power_of_two() {
            Verdict::ACCEPT
        } else {
            Verdict::decline("it takes packed complex rows whose length is a power of two")
        }
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        // Other code can name this backend, so each plan is tied to its problem.
        backend::sealed(self, problem, scheme, || match problem.precision() {
            Precision::Single => Ok(Box::new(Butterflies::<f32>::new(problem))),
            _ => Ok(Box::new(Butterflies::<f64>::new(problem))),
        })
    }
}

struct Butterflies<T> {
    len: usize,
    batch: usize,
    twiddles: Vec<Complex<T>>,
}

impl<T: Real> Butterflies<T> {
    fn new(problem: &Problem) -> Self {
        let (len, sign) = (problem.points(), if problem.direction() == Direction::Forward { -1.0 } else { 1.0 });
        let twiddle = |k: usize| {
            let (sin, cos) = (sign * TAU * k as f64 / len as f64).sin_cos();
            Complex::new(T::narrow(cos), T::narrow(sin))
        };
        Self { len, batch: problem.batch(), twiddles: (0..len / 2).map(twiddle).collect() }
    }

    fn transform(&self, row: &mut [Complex<T>]) {
        for index in 0..self.len {
            let reversed = index.reverse_bits() >> (usize::BITS - self.len.ilog2());
            if index < reversed {
                row.swap(index, reversed);
            }
        }
        for half in (0..self.len.ilog2()).map(|stage| 1 << stage) {
            for block in row.chunks_exact_mut(2 * half) {
                for k in 0..half {
                    let (even, odd) = (block[k], block[half + k] * self.twiddles[k * (self.len / 2 / half)]);
                    (block[k], block[half + k]) = (even + odd, even - odd);
                }
            }
        }
    }
}

impl<T: Real> FftPlan for Butterflies<T> {
    fn table_bytes(&self) -> usize {
        size_of_val(&self.twiddles[..])
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let (output, count) = (call.output.as_ptr::<Complex<T>>(), self.len * self.batch);
        // SAFETY: the problem is packed, so both operands are `count` values, and the output is ours
        // to write. `copy_from` allows them to be the same memory, as they are in place.
        let rows = unsafe {
            output.copy_from(call.input.as_ptr(), count);
            std::slice::from_raw_parts_mut(output, count)
        };
        rows.chunks_exact_mut(self.len).for_each(|row| self.transform(row));
        Ok(())
    }
}

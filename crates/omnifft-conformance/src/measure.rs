//! Errors, and the contract's bound on them.

use num_complex::Complex64;
use num_traits::Float;
use omnifft_ir::{Real, Signal};

/// What a check returns: its largest error as a fraction of the bound, or what went wrong.
pub(crate) type Outcome = Result<f64, Box<dyn std::error::Error>>;

/// The contract's bound on the relative L2 error of a transform of `points` points in all:
/// 3·eps·√(log₂ points).
pub fn error_bound<T: Signal>(points: usize) -> f64 {
    3.0 * T::Real::epsilon().widen() * (points.max(2) as f64).log2().sqrt()
}

pub(crate) fn widen<T: Signal>(value: T) -> Complex64 {
    let parts: &[T::Real] = bytemuck::cast_slice(std::slice::from_ref(&value));
    Complex64::new(parts[0].widen(), parts.get(1).map_or(0.0, |im| im.widen()))
}

/// The nearest `T`. A real `T` takes the real part.
pub(crate) fn narrow<T: Signal>(value: Complex64) -> T {
    let parts: [T::Real; 2] = [Real::narrow(value.re), Real::narrow(value.im)];
    bytemuck::cast_slice(&parts)[0]
}

/// ‖actual − expected‖ / ‖expected‖, or infinity if the lengths differ. It is NaN if any value is.
pub fn relative_error<T: Signal>(actual: &[T], expected: &[Complex64]) -> f64 {
    let difference: f64 = actual.iter().zip(expected).map(|(&a, e)| (widen(a) - e).norm_sqr()).sum();
    match difference {
        _ if actual.len() != expected.len() => f64::INFINITY,
        0.0 => 0.0,
        _ => (difference / expected.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt(),
    }
}

pub(crate) fn within<T: Signal>(what: &str, actual: &[T], expected: &[Complex64], bound: f64) -> Outcome {
    match relative_error(actual, expected) {
        error if error <= bound => Ok(error / bound),
        error if error.is_nan() => {
            Err(format!("{what}: NaN in the output, so a value was left unwritten or a gap was read").into())
        }
        error => Err(format!("{what}: relative error {error:.2e} is above the bound {bound:.2e}").into()),
    }
}

pub(crate) fn same_bits<T: Signal>(a: &[T], b: &[T]) -> bool {
    bytemuck::cast_slice::<T, u8>(a) == bytemuck::cast_slice::<T, u8>(b)
}

pub(crate) fn nan<T: Signal>() -> T {
    narrow(Complex64::new(f64::NAN, f64::NAN))
}

/// Values whose parts are uniform in [0, 1) if they have a `mean`, and else in [−0.5, 0.5).
pub(crate) fn noise<T: Signal>(len: usize, seed: u64, mean: bool) -> Vec<T> {
    let (mut random, offset) = (fastrand::Rng::with_seed(seed), if mean { 0.0 } else { 0.5 });
    (0..len).map(|_| narrow(Complex64::new(random.f64() - offset, random.f64() - offset))).collect()
}

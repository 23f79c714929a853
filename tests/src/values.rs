//! Data for tests, and comparisons.

use std::fmt::Debug;

use omnifft::conformance::{error_bound, relative_error};
use omnifft::{AsView, Complex64, Error, Real, Signal};

/// A complex number, briefly.
pub fn c(re: impl Into<f64>, im: impl Into<f64>) -> Complex64 {
    Complex64::new(re.into(), im.into())
}

/// Seeded values whose parts are uniform in [0, 1).
pub fn noise<T: Signal>(len: usize, seed: u64) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed);
    let parts: Vec<T::Real> = (0..len * T::DTYPE.parts()).map(|_| Real::narrow(random.f64())).collect();
    bytemuck::cast_slice(&parts).to_vec()
}

/// The elements in C order, as complex doubles.
pub fn widened<T: Signal>(data: &(impl AsView<Element = T> + ?Sized)) -> Vec<Complex64> {
    let values = data.as_view().to_vec().unwrap();
    let parts: &[T::Real] = bytemuck::cast_slice(&values);
    parts.chunks(T::DTYPE.parts()).map(|z| c(z[0].widen(), z.get(1).map_or(0.0, |im| im.widen()))).collect()
}

/// Asserts that `actual` is `expected`, within the contract's bound for `points` points.
#[track_caller]
pub fn assert_close<T: Signal, U: Signal>(actual: &(impl AsView<Element = T> + ?Sized), expected: &[U], points: usize) {
    let actual = actual.as_view().to_vec().unwrap();
    let (error, bound) = (relative_error(&actual, &widened(expected)), error_bound::<T>(points));
    assert!(
        error <= bound,
        "error {error:e} above {bound:e}: {:?} is not {:?}",
        &actual[..actual.len().min(12)],
        &expected[..expected.len().min(12)]
    );
}

/// Asserts that `result` is an invalid argument whose message has `text`.
#[track_caller]
pub fn assert_invalid<T: Debug>(result: omnifft::Result<T>, text: &str) {
    assert!(
        matches!(&result, Err(Error::InvalidArgument(message)) if message.contains(text)),
        "expected `{text}`, got {result:?}"
    );
}

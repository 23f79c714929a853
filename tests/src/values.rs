//! Data for tests, and comparisons.

use std::fmt::Debug;

use omnifft::conformance::{error_bound, relative_error};
use omnifft::{Array, AsView, Complex64, Error, Real, Signal};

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

/// [`noise`] as an array of the current scheme.
pub fn noise_array<T: Signal>(shape: &[usize], seed: u64) -> omnifft::Result<Array<T>> {
    Array::from_data(&noise(shape.iter().product(), seed))?.reshape(shape)
}

/// The elements in C order, as complex doubles.
pub fn widened<T: Signal>(data: &(impl AsView<Element = T> + ?Sized)) -> Vec<Complex64> {
    let values = data.as_view().to_vec().unwrap();
    let parts: &[T::Real] = bytemuck::cast_slice(&values);
    parts.chunks(T::DTYPE.parts()).map(|z| c(z[0].widen(), z.get(1).map_or(0.0, |im| im.widen()))).collect()
}

/// Asserts that `actual` is `expected`, within the contract's bound for one transform of `points` points.
#[track_caller]
pub fn assert_close<T: Signal, U: Signal>(actual: &(impl AsView<Element = T> + ?Sized), expected: &[U], points: usize) {
    assert_close_after(actual, expected, &[points]);
}

/// The same where the errors of several transforms lie between the two: those of a round trip, or of a reference with no
/// more precision. `transforms` has the points of each. Their errors are independent, so their squares add up.
#[track_caller]
pub fn assert_close_after<T: Signal, U: Signal>(
    actual: &(impl AsView<Element = T> + ?Sized),
    expected: &[U],
    transforms: &[usize],
) {
    let squares = transforms.iter().map(|&points| error_bound::<T>(points).powi(2));
    assert_error_at_most(actual, expected, squares.sum::<f64>().sqrt());
}

/// Asserts that the relative L2 error of `actual` is at most so many times the epsilon of its type.
#[track_caller]
pub fn assert_within<T: Signal, U: Signal>(
    actual: &(impl AsView<Element = T> + ?Sized),
    expected: &[U],
    epsilons: f64,
) {
    assert_error_at_most(actual, expected, epsilons * epsilon::<T::Real>());
}

fn epsilon<T: Real>() -> f64 {
    T::epsilon().widen()
}

#[track_caller]
fn assert_error_at_most<T: Signal, U: Signal>(
    actual: &(impl AsView<Element = T> + ?Sized),
    expected: &[U],
    bound: f64,
) {
    let actual = actual.as_view().to_vec().unwrap();
    let error = relative_error(&actual, &widened(expected));
    assert!(
        error <= bound,
        "error {error:e} above {bound:e}: {:?} is not {:?}",
        &actual[..actual.len().min(12)],
        &expected[..expected.len().min(12)]
    );
}

/// The values that scripts/signal_values.py gives SciPy.
pub fn sample<T: Signal>(shape: &[usize]) -> Array<T> {
    let len: usize = shape.iter().product();
    let parts = (0..len).flat_map(|i| {
        let parts =
            [((i * i * 37 + i * 11 + len) % 101 + 2 * i) as f64 / 64.0, ((i * i * 17 + 5) % 89) as f64 / 64.0 - 0.5];
        parts.into_iter().take(T::DTYPE.parts()).map(T::Real::narrow)
    });
    Array::from_data(bytemuck::cast_slice::<_, T>(&parts.collect::<Vec<_>>())).unwrap().reshape(shape).unwrap()
}

/// Asserts that `actual` is the case `name` of that script, whose values have 13 digits.
#[track_caller]
pub fn assert_as_scipy<T: Signal>(name: &str, actual: &impl AsView<Element = T>) {
    let line =
        include_str!("../reference/signal.txt").lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    let (shape, numbers) = line.and_then(|line| line.split_once(':')).expect(name);
    let shape: Vec<usize> = shape.split(' ').map(|len| len.parse().unwrap()).collect();
    let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
    let expected: Vec<_> = numbers.chunks(T::DTYPE.parts()).map(|z| c(z[0], *z.get(1).unwrap_or(&0.0))).collect();
    let (actual, bound) = (actual.as_view(), if size_of::<T::Real>() == 4 { 1e-6 } else { 1e-12 });
    assert_eq!(actual.shape(), shape, "{name}");
    let error = relative_error(&actual.to_vec().unwrap(), &expected);
    assert!(error < bound, "{name}: error {error:e}: {:?} is not {expected:?}", actual.to_vec());
}

/// Asserts that `result` is an invalid argument whose message has `text`.
#[track_caller]
pub fn assert_invalid<T: Debug>(result: omnifft::Result<T>, text: &str) {
    assert!(
        matches!(&result, Err(Error::InvalidArgument(message)) if message.contains(text)),
        "expected `{text}`, got {result:?}"
    );
}

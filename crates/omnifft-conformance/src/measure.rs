//! Errors, and the contract's bound on them.

use bytemuck::{Pod, cast_slice};
use num_complex::{Complex32, Complex64};
use omnifft_core::backend::Precision;
use omnifft_ir::{Complex16, DType, Sample, f16};

/// What a check returns: its largest error as a fraction of the bound, or what went wrong.
pub(crate) type Outcome = Result<f64, Box<dyn std::error::Error>>;

/// The distance from 1 to the next value.
pub(crate) fn epsilon(precision: Precision) -> f64 {
    match precision {
        Precision::Half => f16::EPSILON.into(),
        Precision::Single => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

pub(crate) fn bound_of(precision: Precision, points: usize) -> f64 {
    3.0 * epsilon(precision) * (points.max(2) as f64).log2().sqrt()
}

/// The contract's bound on the relative L2 error of a transform of `points` points in all:
/// 3·eps·√(log₂ points).
pub fn error_bound<T: Sample>(points: usize) -> f64 {
    bound_of(Precision::of(T::DTYPE), points)
}

pub(crate) fn widen<T: Sample>(value: T) -> Complex64 {
    fn from<P: Pod + Into<f64>>(parts: &[P]) -> Complex64 {
        Complex64::new(parts[0].into(), parts.get(1).map_or(0.0, |&im| im.into()))
    }
    match const { T::DTYPE.part() } {
        DType::F16 => from::<f16>(cast_slice(&[value])),
        DType::F32 => from::<f32>(cast_slice(&[value])),
        _ => from::<f64>(cast_slice(&[value])),
    }
}

/// The nearest `T`. A real `T` takes the real part.
pub(crate) fn narrow<T: Sample>(Complex64 { re, im }: Complex64) -> T {
    match const { T::DTYPE.part() } {
        DType::F16 => cast_slice(&[re, im].map(f16::from_f64))[0],
        DType::F32 => cast_slice(&[re as f32, im as f32])[0],
        _ => cast_slice(&[re, im])[0],
    }
}

/// ‖actual − expected‖ / ‖expected‖, or infinity if the lengths differ. It is NaN if any value is.
pub fn relative_error<T: Sample>(actual: &[T], expected: &[Complex64]) -> f64 {
    error_of_bytes(T::DTYPE, cast_slice(actual), expected)
}

/// This is not generic, so that it is compiled here and optimised even if the caller is not.
fn error_of_bytes(dtype: DType, actual: &[u8], expected: &[Complex64]) -> f64 {
    fn squared_distance<T: Sample>(actual: &[u8], expected: &[Complex64]) -> f64 {
        cast_slice::<u8, T>(actual).iter().zip(expected).map(|(&a, e)| (widen(a) - e).norm_sqr()).sum()
    }
    if actual.len() != expected.len() * dtype.size() {
        return f64::INFINITY;
    }
    let difference = match dtype {
        DType::F16 => squared_distance::<f16>(actual, expected),
        DType::F32 => squared_distance::<f32>(actual, expected),
        DType::F64 => squared_distance::<f64>(actual, expected),
        DType::C16 => squared_distance::<Complex16>(actual, expected),
        DType::C32 => squared_distance::<Complex32>(actual, expected),
        _ => squared_distance::<Complex64>(actual, expected),
    };
    if difference == 0.0 { 0.0 } else { (difference / expected.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt() }
}

pub(crate) fn within<T: Sample>(what: &str, actual: &[T], expected: &[Complex64], bound: f64) -> Outcome {
    match relative_error(actual, expected) {
        error if error <= bound => Ok(error / bound),
        error if error.is_nan() => {
            Err(format!("{what}: NaN in the output, so a value was left unwritten or a gap was read").into())
        }
        error => Err(format!("{what}: relative error {error:.2e} is above the bound {bound:.2e}").into()),
    }
}

pub(crate) fn same_bits<T: Sample>(a: &[T], b: &[T]) -> bool {
    cast_slice::<T, u8>(a) == cast_slice::<T, u8>(b)
}

pub(crate) fn nan<T: Sample>() -> T {
    narrow(Complex64::new(f64::NAN, f64::NAN))
}

/// Values whose parts are uniform in [0, 1) if they have a `mean`, and else in [−0.5, 0.5).
pub(crate) fn noise<T: Sample>(len: usize, seed: u64, mean: bool) -> Vec<T> {
    let (mut random, offset) = (fastrand::Rng::with_seed(seed), if mean { 0.0 } else { 0.5 });
    (0..len).map(|_| narrow(Complex64::new(random.f64() - offset, random.f64() - offset))).collect()
}

/// Checks the bins of a real signal's spectrum that are their own conjugates. `shape` is the signal's.
pub(crate) fn real_bins_are_real<T: Sample>(
    spectrum: &[T],
    shape: &[usize],
    axes: &[usize],
) -> Result<(), Box<dyn std::error::Error>> {
    let mut positions = vec![0];
    for (axis, &len) in shape.iter().enumerate() {
        let bins = if axes.last() == Some(&axis) { len / 2 + 1 } else { len };
        let indices = match axes.contains(&axis) {
            true => [0, len / 2][..2 - len % 2].to_vec(),
            false => (0..len).collect(),
        };
        positions = positions.iter().flat_map(|start| indices.iter().map(move |index| start * bins + index)).collect();
    }
    match positions.into_iter().find(|&position| widen(spectrum[position]).im.abs() > 0.0) {
        Some(position) => Err(format!("bin {position} must be real, and is {:e}", widen(spectrum[position])).into()),
        None => Ok(()),
    }
}

//! The constants of a plan, which are computed in `f64` from exact integer angles.

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{check_host_capacity, root_of_unity, root_powers, try_vec};
use omnifft_ir::Real;

pub fn narrow<T: Real>(value: Complex64) -> Complex<T> {
    Complex::new(T::narrow(value.re), T::narrow(value.im))
}

/// The first `len` values of `entry`, or an error if they do not fit in memory.
pub fn table<V>(len: usize, entry: impl FnMut(usize) -> V) -> Result<Vec<V>> {
    let mut values = try_vec(len)?;
    values.extend((0..len).map(entry));
    Ok(values)
}

/// The factor of `fold_pair` for bin `k` of a real transform of length 2·`half`.
pub fn fold_factor(k: usize, half: usize, direction: Direction) -> Complex64 {
    root_of_unity((2 * k + half) as u128, 4 * half, direction)
}

/// Asks whether there is room to make a filter of `len` values, before any time goes into it. rustfft, which transforms
/// it, would abort if it ran out of memory.
fn check_room_for_filter(len: usize) -> Result<()> {
    const COPIES: usize = 5;
    check_host_capacity(len.saturating_mul(COPIES * size_of::<Complex64>()))?;
    try_vec::<Complex64>(len.saturating_mul(COPIES)).map(drop)
}

/// The forward transform of `values`, over their number. The length must be smooth.
fn spectrum(mut values: Vec<Complex64>) -> Vec<Complex64> {
    let len = values.len();
    rustfft::FftPlanner::new().plan_fft_forward(len).process(&mut values);
    values.iter_mut().for_each(|value| *value /= len as f64);
    values
}

/// The tables of Rader's algorithm for a prime p with a primitive root g. Taken in the order of the
/// powers of g, the inputs are transformed, multiplied by `filter` and transformed forward again, which
/// gives the outputs in that same order, less input 0.
pub struct Rader {
    pub powers: Vec<u32>,
    pub filter: Vec<Complex64>,
}

impl Rader {
    pub fn new(prime: usize, direction: Direction) -> Result<Self> {
        check_room_for_filter(prime)?;
        let (len, mut powers) = (prime - 1, try_vec(prime)?);
        powers.extend(root_powers(prime as u32));
        let mut filter = spectrum(table(len, |q| root_of_unity(powers[(len - q) % len].into(), prime, direction))?);
        // These are Gauss sums, whose sizes are known. An error in the first would be multiplied by the
        // input's mean and reach every output.
        filter.iter_mut().for_each(|value| *value *= (prime as f64).sqrt() / len as f64 / value.norm());
        filter[0] = Complex64::from(-1.0 / len as f64);
        Ok(Self { powers, filter })
    }
}

/// The tables of Bluestein's algorithm. The inputs times `chirp` are padded, transformed, multiplied by
/// `filter` and transformed back, and the first of them times `chirp` are the outputs.
pub struct Bluestein {
    pub chirp: Vec<Complex64>,
    pub filter: Vec<Complex64>,
}

impl Bluestein {
    pub fn new(len: usize, padded: usize, direction: Direction) -> Result<Self> {
        check_room_for_filter(padded)?;
        let chirp = table(len, |j| root_of_unity(j as u128 * j as u128, 2 * len, direction))?;
        let lagged = |at: usize| chirp.get(at.min(padded - at)).map_or(Complex64::ZERO, Complex64::conj);
        Ok(Self { filter: spectrum(table(padded, lagged)?), chirp })
    }
}

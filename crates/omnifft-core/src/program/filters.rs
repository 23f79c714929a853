//! The tables of Rader's and Bluestein's algorithms, in `f64`, for backends to narrow and arrange.
//!
//! A filter is a spectrum, so each constructor takes `transform`, which does a forward FFT in place.

use num_complex::Complex64;

use crate::Result;
use crate::math::{Direction, chirp, chirp_filter, root_of_unity, root_powers};
use crate::memory::{try_collect, try_vec};
use crate::support::capacity::check_host_capacity;

/// Asks whether there is room to make a filter of `len` values, before any time goes into it. A library that transforms
/// it may abort if it runs out of memory.
fn check_room(len: usize) -> Result<()> {
    const COPIES: usize = 5;
    check_host_capacity(len.saturating_mul(COPIES * size_of::<Complex64>()))?;
    try_vec::<Complex64>(len.saturating_mul(COPIES)).map(drop)
}

/// The tables of Rader's algorithm for a prime p with a primitive root g. Taken in the order of the powers of g, the
/// inputs are transformed, multiplied by `filter` and transformed forward again. That gives the outputs in the same
/// order, less input 0.
pub struct Rader {
    /// g⁰, g¹ and so on, modulo p.
    pub powers: Vec<u32>,
    /// It includes the factor 1/(p − 1).
    pub filter: Vec<Complex64>,
}

impl Rader {
    /// The tables for a transform of `prime` points.
    pub fn new(prime: usize, direction: Direction, transform: impl FnOnce(&mut [Complex64])) -> Result<Self> {
        check_room(prime)?;
        let len = prime - 1;
        let mut powers = try_vec(len)?;
        powers.extend(root_powers(prime as u32));
        let mut filter = try_collect(len, |q| root_of_unity(powers[(len - q) % len].into(), prime, direction))?;
        transform(&mut filter);
        // These are Gauss sums, whose sizes are known. An error in the first would be multiplied by the input's mean,
        // and reach every output.
        filter.iter_mut().for_each(|value| *value *= (prime as f64).sqrt() / len as f64 / value.norm());
        filter[0] = Complex64::from(-1.0 / len as f64);
        Ok(Self { powers, filter })
    }
}

/// The tables of Bluestein's algorithm. The inputs times `chirp` are padded, transformed, multiplied by `filter` and
/// transformed back, and the first of them times `chirp` are the outputs.
pub struct Bluestein {
    /// One value for each point.
    pub chirp: Vec<Complex64>,
    /// It includes the factor 1/`padded`.
    pub filter: Vec<Complex64>,
}

impl Bluestein {
    /// The tables for a transform of `len` points, by a convolution of `padded`.
    pub fn new(
        len: usize,
        padded: usize,
        direction: Direction,
        transform: impl FnOnce(&mut [Complex64]),
    ) -> Result<Self> {
        check_room(padded)?;
        let mut filter = try_collect(padded, |at| chirp_filter(at, len, padded, direction))?;
        transform(&mut filter);
        filter.iter_mut().for_each(|value| *value /= padded as f64);
        Ok(Self { chirp: try_collect(len, |j| chirp(j, len, direction))?, filter })
    }
}

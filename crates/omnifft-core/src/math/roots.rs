//! Roots of unity.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex64;

use crate::{Error, Result};

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// exp(−2πi·jk/n).
    Forward,
    /// exp(+2πi·jk/n).
    Inverse,
}

/// exp(−2πi·k/n) going forward and its conjugate going back, good to about an ulp for any `k`.
pub fn root_of_unity(k: u128, n: usize, direction: Direction) -> Complex64 {
    let (quarters, rest) = nearest_quarter((k % n as u128) as u64, n as u64);
    turned(small_root(rest, n), quarters, direction)
}

/// Reduces k/n of a turn in integers, to whole quarters and a rest of at most an eighth, in units of 1/(4n).
#[inline]
fn nearest_quarter(k: u64, n: u64) -> (u64, i64) {
    let quarters = [1, 3, 5, 7].into_iter().filter(|eighths| 8 * k >= eighths * n).count() as u64;
    (quarters, (4 * k) as i64 - (quarters * n) as i64)
}

fn small_root(rest: i64, n: usize) -> Complex64 {
    let (sin, cos) = (FRAC_PI_2 * (rest as f64 / n as f64)).sin_cos();
    Complex64::new(cos, sin)
}

#[inline]
fn turned(Complex64 { re: cos, im: sin }: Complex64, quarters: u64, direction: Direction) -> Complex64 {
    let (re, im) = match quarters % 4 {
        0 => (cos, sin),
        1 => (-sin, cos),
        2 => (-cos, -sin),
        _ => (sin, -cos),
    };
    Complex64::new(re, if direction == Direction::Forward { -im } else { im })
}

/// Every [`root_of_unity`] of one order, bit for bit, from the sines and cosines of an eighth of a turn.
pub struct RootTable {
    forward: Vec<Complex64>,
}

impl RootTable {
    /// The roots of order `n`.
    pub fn new(n: usize) -> Result<Self> {
        let (mut small, mut forward) = (Vec::new(), Vec::new());
        let reserved = forward.try_reserve_exact(n).and_then(|()| small.try_reserve_exact(n / 2 + 1));
        reserved.map_err(|_| Error::out_of_memory("cpu", n * size_of::<Complex64>()))?;
        // Every rest of `nearest_quarter` is a multiple of 2 to this power.
        let shift = n.trailing_zeros().min(2);
        small.extend((0..=(n / 2) >> shift).map(|step| small_root((step << shift) as i64, n)));
        forward.extend((0..n as u64).map(|k| {
            let (quarters, rest) = nearest_quarter(k, n as u64);
            let small = small[rest.unsigned_abs() as usize >> shift];
            turned(if rest < 0 { small.conj() } else { small }, quarters, Direction::Forward)
        }));
        Ok(Self { forward })
    }

    /// Number `k`, which must be below the order.
    #[inline]
    pub fn root(&self, k: usize, direction: Direction) -> Complex64 {
        if direction == Direction::Forward { self.forward[k] } else { self.forward[k].conj() }
    }
}

/// The forward [`root_of_unity`] number `step`·k + `start` of `n`, for each k below `len`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roots {
    /// How many there are.
    pub len: usize,
    pub(crate) step: usize,
    pub(crate) start: usize,
    pub(crate) n: usize,
}

impl Roots {
    /// Number `k` of them.
    pub fn value(&self, k: usize) -> Complex64 {
        root_of_unity(self.step as u128 * k as u128 + self.start as u128, self.n, Direction::Forward)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_the_very_same_roots() {
        for n in (1..70).chain([1000, 1024]) {
            let table = RootTable::new(n).unwrap();
            for (k, direction) in (0..n).flat_map(|k| [(k, Direction::Forward), (k, Direction::Inverse)]) {
                assert_eq!(table.root(k, direction), root_of_unity(k as u128, n, direction), "{k} of {n}");
            }
        }
    }
}

//! Roots of unity.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex64;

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
    // The angle is reduced in integers to within an eighth of a turn of the nearest quarter.
    let (k, n) = ((k % n as u128) as i128, n as i128);
    let quarters = (8 * k + n) / (2 * n);
    let (sin, cos) = (FRAC_PI_2 * ((4 * k - quarters * n) as f64 / n as f64)).sin_cos();
    let (re, im) = [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarters as usize % 4];
    Complex64::new(re, if direction == Direction::Forward { -im } else { im })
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

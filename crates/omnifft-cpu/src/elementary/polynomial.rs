//! Evaluation of polynomials whose degree depends on the type.

use super::float::Float;

/// The coefficients for `f32` and for `f64`, from the constant term up. A type that does not use them has none.
pub(super) struct Polynomial<const SINGLE: usize, const DOUBLE: usize> {
    pub single: [f64; SINGLE],
    pub double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<F: Float>(&self, x: F) -> F {
        if F::IS_DOUBLE { evaluate(&self.double, x) } else { evaluate(&self.single, x) }
    }
}

/// Horner's rule. In a long polynomial the higher terms, whose rounding matters least, run as an even and an odd
/// chain in x², which halves the latency.
#[inline(always)]
fn evaluate<F: Float, const N: usize>(coefficients: &[f64; N], x: F) -> F {
    let mut left = N - 1;
    let mut sum = F::of(coefficients[left]);
    if N > 5 {
        let square = x * x;
        left -= 1;
        let mut lower = F::of(coefficients[left]);
        while left > 2 {
            left -= 2;
            sum = sum.mul_add(square, F::of(coefficients[left + 1]));
            lower = lower.mul_add(square, F::of(coefficients[left]));
        }
        sum = sum.mul_add(x, lower);
    }
    while left > 0 {
        left -= 1;
        sum = sum.mul_add(x, F::of(coefficients[left]));
    }
    sum
}

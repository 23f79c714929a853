//! The error function and its complement.

use super::coefficients::{ERF, ERFC};
use super::exp::{exp_of_rest, split_by_ln_2};
use super::float::{Float, at_most, by_type, power_of_two, scale, select};
use super::wide::Wide;

/// `(k, m)` with erfc a = 2ᵏ m, from erfc a = exp(-a²) (1 + P(t)) / (1 + 2a) and t = (a - 3) / (a + 3).
#[inline(always)]
fn erfc_parts<F: Float>(a: F) -> (F, F) {
    // exp would magnify the rounding error of a² by a².
    let square = Wide::product(a, a);
    let (k, r) = split_by_ln_2(-square.hi);
    let gaussian = exp_of_rest(r - square.lo);
    // This form of t has the smaller error near a = 0, where P is steepest.
    let t = (a / (a + F::of(3.0))).mul_add(F::of(2.0), -F::ONE);
    (k, gaussian.mul_add(ERFC.at(t), gaussian) / a.mul_add(F::of(2.0), F::ONE))
}

/// The error function.
#[inline(always)]
pub(crate) fn erf<F: Float>(x: F) -> F {
    // The result has reached 1 by this limit.
    let a = at_most(x.abs(), F::of(6.0));
    let (k, m) = erfc_parts(a);
    select(a < F::ONE, a.mul_add(ERF.at(a * a), a), (-m).mul_add(power_of_two(k), F::ONE)).copysign(x)
}

/// 1 - erf x.
#[inline(always)]
pub(crate) fn erfc<F: Float>(x: F) -> F {
    // The tail has underflowed by this limit.
    let (k, m) = erfc_parts(at_most(x.abs(), by_type(10.5, 28.0)));
    let tail = scale(m, k);
    select(x < F::ZERO, F::of(2.0) - tail, tail)
}

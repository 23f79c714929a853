//! Hyperbolic functions and their inverses, from exp and log in double-word arithmetic.

use super::exp::{exp_wide, expm1_of_rest, saturation, split_by_ln_2};
use super::float::{Float, at_most, by_type, is_tiny, power_of_two, scale, select};
use super::log::{log_of_wide, with_log_limits};
use super::wide::Wide;

/// (exp a + sign·exp(-a)) / 2 = 2ᵏ⁻¹ (m + sign·4⁻ᵏ / m), for a ≥ 0 and exp a = 2ᵏ m.
#[inline(always)]
fn half_sum<F: Float>(a: F, sign: F) -> F {
    let (k, m) = exp_wide(Wide::new(at_most(a, saturation())));
    // The second term is negligible long before 4⁻ᵏ underflows.
    let weight = sign * power_of_two(F::of(-2.0) * at_most(k, by_type(20.0, 40.0)));
    scale(m.plus_smaller(Wide::new(weight) / m).rounded(), k - F::ONE)
}

/// The hyperbolic sine.
#[inline(always)]
pub(crate) fn sinh<F: Float>(x: F) -> F {
    select(is_tiny(x), x, half_sum(x.abs(), -F::ONE).copysign(x))
}

/// The hyperbolic cosine.
#[inline(always)]
pub(crate) fn cosh<F: Float>(x: F) -> F {
    half_sum(x.abs(), F::ONE)
}

/// tanh x = (exp 2x - 1) / (exp 2x + 1).
#[inline(always)]
pub(crate) fn tanh<F: Float>(x: F) -> F {
    let a = at_most(x.abs(), by_type(10.0, 20.0));
    let (k, r) = split_by_ln_2(a + a);
    // Both terms are divided by 2ᵏ. Deriving the denominator from the rounded numerator damps that rounding.
    let unit = power_of_two(-k);
    let numerator = expm1_of_rest(r) + (F::ONE - unit);
    (Wide::new(numerator) / Wide::fast_sum(unit + unit, numerator)).rounded().copysign(x)
}

/// log(a + √(a² + offset)) for finite a ≥ 0 and an offset of ±1.
#[inline(always)]
fn log_of_root_sum<F: Float>(a: F, offset: F) -> F {
    let root = (Wide::product(a, a) + Wide::new(offset)).normalized().sqrt();
    // The sum is 2a long before a² overflows.
    let large = a > F::of(1e10);
    let sum = Wide::select(large, Wide::new(a), (root + Wide::new(a)).normalized());
    log_of_wide(sum, select(large, F::ONE, F::ZERO)).rounded()
}

/// The inverse hyperbolic sine.
#[inline(always)]
pub(crate) fn asinh<F: Float>(x: F) -> F {
    let a = x.abs();
    select(is_tiny(x) | (a == F::INFINITY), x, log_of_root_sum(a, F::ONE).copysign(x))
}

/// The inverse hyperbolic cosine.
#[inline(always)]
pub(crate) fn acosh<F: Float>(x: F) -> F {
    select(x >= F::ONE, select(x == F::INFINITY, x, log_of_root_sum(x, -F::ONE)), F::NAN)
}

/// atanh x = -log((1 - x) / (1 + x)) / 2.
#[inline(always)]
pub(crate) fn atanh<F: Float>(x: F) -> F {
    let a = x.abs();
    let ratio = (Wide::fast_sum(F::ONE, -a) / Wide::fast_sum(F::ONE, a)).normalized();
    let log = with_log_limits(ratio.hi, log_of_wide(ratio, -F::ZERO).rounded());
    select(is_tiny(x), x, (log * F::of(0.5)).copysign(x))
}

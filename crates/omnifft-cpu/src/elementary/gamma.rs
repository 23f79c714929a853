//! The gamma function and its logarithm.
//!
//! Both write Γ(x) = exp(exponent) · factor. Small arguments put everything in the factor, by the recurrence from
//! Γ(2 + f), and large ones in the exponent, by Stirling's formula. Below -1/2 they use the reflection
//! Γ(x) = π / (|x| sin(πx) Γ(|x|)).

use super::coefficients::{GAMMA, PI, STIRLING, STIRLING_OFFSET};
use super::exp::exp_wide;
use super::float::{Float, by_type, clamp, scale, select};
use super::log::{log_extended, log_of_wide};
use super::trig::sinpi;
use super::wide::Wide;

/// Where Stirling's formula takes over.
const STIRLING_FROM: f64 = 8.0;

/// Γ(x) as a numerator and a denominator, for -1/2 ≤ x < [`STIRLING_FROM`].
#[inline(always)]
fn by_recurrence<F: Float>(x: F) -> (Wide<F>, Wide<F>) {
    let n = x.round_ties_even();
    let f = x - n;
    let mut numerator = Wide::new(F::ONE).plus_smaller(Wide::product(f, GAMMA.at(f)));
    let mut j = 2;
    while j < STIRLING_FROM as u32 {
        // j + f is exact where it is used, being less than x.
        let step = F::of(j as f64);
        numerator = numerator * select(step < n, step + f, F::ONE);
        j += 1;
    }
    let denominator = Wide::fast_sum(F::ONE, select(n < F::of(2.0), f, F::ZERO)) * select(n < F::ONE, f, F::ONE);
    (numerator, denominator)
}

/// log Γ(a) = (a - 1/2) (log a - 1) + (log 2π - 1) / 2 + P(1 / a²) / a.
#[inline(always)]
fn by_stirling<F: Float>(a: F, log_a: Wide<F>) -> Wide<F> {
    let r = F::ONE / a;
    let leading = Wide::fast_sum(a, F::of(-0.5)) * log_a.plus_smaller(Wide::new(-F::ONE));
    leading.plus_smaller(STIRLING_OFFSET.wide()).plus_low(r * STIRLING.at(r * r))
}

/// `(exponent, factor)` away from the poles, given log |x|. The exponent is not normalised.
#[inline(always)]
fn gamma_parts<F: Float>(x: F, sin_pi_x: F, log_a: Wide<F>) -> (Wide<F>, Wide<F>) {
    let a = x.abs();
    let reflected = x < F::of(-0.5);
    let small = a < F::of(STIRLING_FROM);
    let (numerator, denominator) = by_recurrence(select(small, select(reflected, a, x), F::of(2.0)));
    let exponent = Wide::select(small, Wide::new(F::ZERO), by_stirling(a, log_a));
    let dividend = Wide::select(reflected, PI.wide::<F>() * denominator, numerator);
    let divisor = Wide::select(reflected, numerator * a * sin_pi_x, denominator);
    (exponent.scaled(select(reflected, -F::ONE, F::ONE)), (dividend / divisor).normalized())
}

/// Whether Γ(x) is 1 / x to working precision.
#[inline(always)]
fn is_next_to_zero<F: Float>(x: F) -> bool {
    x.abs() < F::EPSILON * F::of(0.125)
}

/// Whether `x` is a negative integer or -∞.
#[inline(always)]
fn is_negative_integer<F: Float>(x: F) -> bool {
    (x < F::ZERO) & (x.round_ties_even() == x)
}

/// Γ(x), exact wherever it is a factorial that a float holds.
#[inline(always)]
pub(crate) fn tgamma<F: Float>(x: F) -> F {
    // The result has overflowed or underflowed by this limit, and only the sine's sign still matters.
    let bounded = clamp(x, by_type(50.0, 200.0));
    let (exponent, factor) = gamma_parts(bounded, sinpi(x), log_extended(bounded.abs()));
    let (k, m) = exp_wide(exponent.normalized());
    let value = select(is_next_to_zero(x), F::ONE / x, scale((m * factor).rounded(), k));
    select(is_negative_integer(x), F::NAN, value)
}

/// log |Γ(x)|. Next to its zeros below -2 the error is small against 1, not against the result.
#[inline(always)]
pub(crate) fn lgamma<F: Float>(x: F) -> F {
    let a = x.abs();
    let log_a = log_extended(a);
    let (exponent, factor) = gamma_parts(x, sinpi(x), log_a);
    let log_factor = log_of_wide(factor.scaled(F::ONE.copysign(factor.hi)), -F::ZERO);
    let value = select(is_next_to_zero(x), -log_a.hi, (exponent + log_factor).rounded());
    let infinite = (x == F::ZERO) | is_negative_integer(x) | (exponent.hi == F::INFINITY);
    select(infinite, F::INFINITY, value)
}

//! Logarithms, from log x = e log 2 + log(1 + f) with x = 2ᵉ (1 + f) and √½ ≤ 1 + f < √2.

use super::coefficients::{ATANH, ATANH_TAIL, LN_2, LOG1P, LOG2_E, LOG10_E, TWO_THIRDS};
use super::float::{Float, decompose, decompose_normal, select};
use super::wide::Wide;

/// log(m·2ᵉ) for the parts from `decompose`, with an error under half a last place. Not normalised.
#[inline(always)]
fn log_of_parts<F: Float>((m, e): (F, F)) -> Wide<F> {
    let ln_2 = LN_2.wide::<F>();
    let f = m - F::ONE;
    let hi = e.mul_add(ln_2.hi, f);
    let lo = e.mul_add(ln_2.lo, e.mul_add(ln_2.hi, -hi) + f);
    if F::IS_DOUBLE {
        // A division costs less than a polynomial in f: log(1 + f) = 2 atanh s with s = f / (2 + f), and 2s = f - sf.
        let s = f / (m + F::ONE);
        let z = s * s;
        Wide { hi, lo: s.mul_add(z.mul_add(ATANH.at(z), -f), lo) }
    } else {
        Wide { hi, lo: (f * f).mul_add(LOG1P.at(f), lo) }
    }
}

/// log(x·2ᵏ) for a normalised `x` whose high word is a positive normal number. The result is not normalised.
#[inline(always)]
pub(super) fn log_of_wide<F: Float>(x: Wide<F>, k: F) -> Wide<F> {
    let (m, e) = decompose_normal(x.hi);
    log_of_parts((m, e + k)).plus_low(x.lo / x.hi)
}

/// log x for finite positive `x`, to about eleven bits more than a float holds, which exp of a multiple of it needs.
#[inline(always)]
pub(super) fn log_extended<F: Float>(x: F) -> Wide<F> {
    // log m = 2 atanh s = 2s + s³ (2/3 + s² P(s²)).
    let (m, e) = decompose(x);
    let s = Wide::new(m - F::ONE) / Wide::fast_sum(F::ONE, m);
    let z = s * s;
    let two_thirds = TWO_THIRDS.wide::<F>();
    let tail = z.hi.mul_add(ATANH_TAIL.at(z.hi), z.lo.mul_add(F::of(0.4), two_thirds.lo));
    let log_m = s.scaled(F::of(2.0)).plus_smaller(s * z * Wide::fast_sum(two_thirds.hi, tail));
    (LN_2.wide::<F>() * e).plus_smaller(log_m).normalized()
}

/// `value` where `x` is finite and positive, and log x elsewhere.
#[inline(always)]
pub(super) fn with_log_limits<F: Float>(x: F, value: F) -> F {
    let off_domain = select(x == F::ZERO, -F::INFINITY, F::NAN);
    select(x > F::ZERO, select(x == F::INFINITY, x, value), off_domain)
}

/// The natural logarithm.
#[inline(always)]
pub(crate) fn log<F: Float>(x: F) -> F {
    with_log_limits(x, log_of_parts(decompose(x)).rounded())
}

/// The logarithm to base 2.
#[inline(always)]
pub(crate) fn log2<F: Float>(x: F) -> F {
    with_log_limits(x, (log_of_parts(decompose(x)).normalized() * LOG2_E.wide::<F>()).rounded())
}

/// The logarithm to base 10.
#[inline(always)]
pub(crate) fn log10<F: Float>(x: F) -> F {
    with_log_limits(x, (log_of_parts(decompose(x)).normalized() * LOG10_E.wide::<F>()).rounded())
}

/// log(1 + x).
#[inline(always)]
pub(crate) fn log1p<F: Float>(x: F) -> F {
    let sum = Wide::sum(x, F::ONE);
    with_log_limits(sum.hi, log_of_wide(sum, -F::ZERO).rounded().copysign(x))
}

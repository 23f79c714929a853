//! Exponentials, from exp x = 2ᵏ exp r with x = k log 2 + r and |r| ≤ (log 2) / 2.

use super::coefficients::{EXP, LN_2, LN_10, LOG2_E};
use super::float::{Float, at_least, at_most, by_type, clamp, power_of_two, round_product, scale};
use super::wide::Wide;

/// A magnitude beyond which exp has overflowed or underflowed, and within which `scale` can take k.
#[inline(always)]
pub(super) fn saturation<F: Float>() -> F {
    by_type(150.0, 1000.0)
}

/// `(k, r)`, with `r` rounded.
#[inline(always)]
pub(super) fn split_by_ln_2<F: Float>(x: F) -> (F, F) {
    let ln_2 = LN_2.wide::<F>();
    let k = round_product(x, LOG2_E.rounded());
    (k, k.mul_add(-ln_2.lo, k.mul_add(-ln_2.hi, x)))
}

/// exp r - 1.
#[inline(always)]
pub(super) fn expm1_of_rest<F: Float>(r: F) -> F {
    EXP.at(r).mul_add(r, F::of(0.5)).mul_add(r * r, r)
}

/// exp r.
#[inline(always)]
pub(super) fn exp_of_rest<F: Float>(r: F) -> F {
    EXP.at(r).mul_add(r, F::of(0.5)).mul_add(r, F::ONE).mul_add(r, F::ONE)
}

/// `(k, exp r - 1)`, to about four bits more than a float holds.
#[inline(always)]
fn expm1_wide<F: Float>(x: Wide<F>) -> (F, Wide<F>) {
    let ln_2 = LN_2.wide::<F>();
    let k = round_product(x.hi, LOG2_E.rounded());
    let Wide { hi: r, lo } = Wide::fast_sum(k.mul_add(-ln_2.hi, x.hi), k.mul_add(-ln_2.lo, x.lo));
    let square = Wide::product(r, r);
    let head = Wide::new(r).plus_smaller(square.scaled(F::of(0.5)));
    (k, head.plus_low((square.hi * r).mul_add(EXP.at(r), lo.mul_add(head.hi, lo))))
}

/// `(k, m)` with exp x = 2ᵏ m, for `x` within [`saturation`]. `m` is normalised.
#[inline(always)]
pub(super) fn exp_wide<F: Float>(x: Wide<F>) -> (F, Wide<F>) {
    let (k, excess) = expm1_wide(x);
    (k, Wide::new(F::ONE).plus_smaller(excess).normalized())
}

/// eˣ.
#[inline(always)]
pub(crate) fn exp<F: Float>(x: F) -> F {
    let (k, r) = split_by_ln_2(clamp(x, saturation()));
    scale(exp_of_rest(r), k)
}

/// 2ˣ.
#[inline(always)]
pub(crate) fn exp2<F: Float>(x: F) -> F {
    let ln_2 = LN_2.wide::<F>();
    let x = clamp(x, by_type(200.0, 1500.0));
    let k = x.round_ties_even();
    let fraction = x - k;
    scale(exp_of_rest(fraction.mul_add(ln_2.hi, fraction * ln_2.lo)), k)
}

/// 10ˣ, exact wherever that is a float.
#[inline(always)]
pub(crate) fn exp10<F: Float>(x: F) -> F {
    let (k, m) = exp_wide(LN_10.wide::<F>() * clamp(x, by_type(60.0, 400.0)));
    scale(m.hi, k)
}

/// eˣ - 1 = 2ᵏ ((1 - 2⁻ᵏ) + (exp r - 1)).
#[inline(always)]
pub(crate) fn expm1<F: Float>(x: F) -> F {
    // The result is -1 below x = -40, and 2⁻ᵏ is negligible above k = 100.
    let (k, excess) = expm1_wide(Wide::new(at_least(at_most(x, saturation()), F::of(-40.0))));
    let offset = Wide::sum(F::ONE, -power_of_two(-at_most(k, F::of(100.0))));
    scale(offset.plus_smaller(excess).rounded(), k).copysign(x)
}

//! Sine, cosine and tangent, with the period taken off by Cody and Waite's method, with π in three parts.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};

use super::coefficients::{COS, PI, SIN, SIN_HALF_TURN};
use super::float::{Float, by_type, is_tiny, select};
use super::wide::Wide;

/// Whether `x` is beyond the range of [`sin`], [`cos`] and [`tan`]: 2¹⁷ in `f32` and 2³⁰ in `f64`. False for NaN.
#[inline(always)]
pub(crate) fn is_huge_angle<F: Float>(x: F) -> bool {
    x.abs() > by_type(131_072.0, 1_073_741_824.0)
}

/// `x`, negated if the lowest bit of `count` is set.
#[inline(always)]
fn negate_if_odd<F: Float>(x: F, count: F) -> F {
    x.xor_bits(count.shl_bits(F::BITS - 1))
}

/// sin(x - kπ), where that angle is within π/2. One polynomial on a half turn is accurate enough for `f32` only.
#[inline(always)]
fn sin_half_turn<F: Float>(x: F, k: F) -> F {
    let [first, second, third] = PI.parts::<F>();
    let r = k.mul_add(-third, k.mul_add(-second, k.mul_add(-first, x)));
    let z = r * r;
    (z * SIN_HALF_TURN.at(z)).mul_add(r, r)
}

/// The angle kπ/2 + r, with |r| ≤ π/4.
#[derive(Clone, Copy)]
struct Angle<F> {
    /// Holds k in its low bits.
    quadrant: F,
    r: Wide<F>,
}

impl<F: Float> Angle<F> {
    #[inline(always)]
    fn of_radians(x: F) -> Self {
        let [first, second, third] = PI.parts::<F>();
        let half = F::of(-0.5);
        let quadrant = x.mul_add(F::of(FRAC_2_PI), F::ROUNDER);
        let k = quadrant - F::ROUNDER;
        // The first step is exact, and leaves a multiple of the last place of the second.
        let r = Wide::new(k.mul_add(half * first, x)).plus_smaller(Wide::product(k, half * second));
        Self { quadrant, r: Wide { hi: r.hi, lo: k.mul_add(half * third, r.lo) } }
    }

    /// The angle πx. Both remainders are exact.
    #[inline(always)]
    fn of_half_turns(x: F) -> Self {
        let x = (x * F::of(0.5)).round_ties_even().mul_add(F::of(-2.0), x);
        let quadrant = x.mul_add(F::of(2.0), F::ROUNDER);
        Self { quadrant, r: PI.wide::<F>() * (quadrant - F::ROUNDER).mul_add(F::of(-0.5), x) }
    }

    #[inline(always)]
    fn plus_quarter_turn(self) -> Self {
        Self { quadrant: self.quadrant + F::ONE, r: self.r }
    }

    #[inline(always)]
    fn is_quadrant_odd(self) -> bool {
        self.quadrant.shl_bits(F::BITS - 1).is_sign_negative()
    }

    /// `(sin r, cos r)`, not normalised.
    #[inline(always)]
    fn sin_cos_of_rest(self) -> (Wide<F>, Wide<F>) {
        let Wide { hi: r, lo } = self.r;
        let z = r * r;
        let minus_half_r = r * F::of(-0.5);
        let parabola = minus_half_r.mul_add(r, F::ONE);
        let parabola_error = minus_half_r.mul_add(r, F::ONE - parabola);
        let sin = Wide { hi: r, lo: (z * r).mul_add(SIN.at(z), lo * parabola) };
        let cos = Wide { hi: parabola, lo: (z * z).mul_add(COS.at(z), (-r).mul_add(lo, parabola_error)) };
        (sin, cos)
    }

    #[inline(always)]
    fn sin(self) -> F {
        let (sin, cos) = self.sin_cos_of_rest();
        negate_if_odd(select(self.is_quadrant_odd(), cos.rounded(), sin.rounded()), self.quadrant.shr_bits(1))
    }
}

/// The sine, where [`is_huge_angle`] is false.
#[inline(always)]
pub(crate) fn sin<F: Float>(x: F) -> F {
    // The remainder loses the sign of zero, so it works on |x|.
    let a = x.abs();
    let value = if F::IS_DOUBLE {
        Angle::of_radians(a).sin()
    } else {
        let count = a.mul_add(F::of(FRAC_1_PI), F::ROUNDER);
        negate_if_odd(sin_half_turn(a, count - F::ROUNDER), count)
    };
    value.xor_bits(x.xor_bits(a))
}

/// The cosine, where [`is_huge_angle`] is false.
#[inline(always)]
pub(crate) fn cos<F: Float>(x: F) -> F {
    if F::IS_DOUBLE {
        Angle::of_radians(x).plus_quarter_turn().sin()
    } else {
        // cos x = (-1)ⁿ sin(x - (n - 1/2) π).
        let count = x.mul_add(F::of(FRAC_1_PI), F::of(0.5)) + F::ROUNDER;
        let value = negate_if_odd(sin_half_turn(x, count - F::ROUNDER - F::of(0.5)), count);
        select(is_tiny(x), F::ONE, value)
    }
}

/// The tangent, where [`is_huge_angle`] is false.
#[inline(always)]
pub(crate) fn tan<F: Float>(x: F) -> F {
    let angle = Angle::of_radians(x);
    let (sin, cos) = angle.sin_cos_of_rest();
    let odd = angle.is_quadrant_odd();
    let ratio = Wide::select(odd, cos, sin).normalized() / Wide::select(odd, sin, cos).normalized();
    select(is_tiny(x), x, negate_if_odd(ratio.rounded(), angle.quadrant))
}

/// sin πx, which at an integer is a zero with the sign of `x`.
#[inline(always)]
pub(crate) fn sinpi<F: Float>(x: F) -> F {
    let value = Angle::of_half_turns(x).sin();
    select(value == F::ZERO, F::ZERO.copysign(x), value)
}

/// cos πx, whose zeros are all positive.
#[inline(always)]
pub(crate) fn cospi<F: Float>(x: F) -> F {
    Angle::of_half_turns(x).plus_quarter_turn().sin() + F::ZERO
}

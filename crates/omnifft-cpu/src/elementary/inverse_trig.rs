//! Inverse trigonometric functions, each as a multiple of π plus an odd series in an argument of at most 1/2.

use super::coefficients::{ASIN, ATAN, PI};
use super::float::{Float, at_least, at_most, by_type, select};
use super::wide::Wide;

/// `half_turns`·π + `angle`, where the first term is zero or the larger.
#[inline(always)]
fn offset_angle<F: Float>(half_turns: F, angle: Wide<F>) -> F {
    (PI.wide::<F>() * half_turns).plus_smaller(angle).rounded()
}

/// `(false, asin a)` for 0 ≤ a ≤ 1/2, and `(true, acos a)` above, by acos a = 2 asin √((1 - a) / 2).
#[inline(always)]
fn smaller_arc<F: Float>(a: F) -> (bool, Wide<F>) {
    let half = F::of(0.5);
    let reflected = a > half;
    let z = select(reflected, a.mul_add(-half, half), a * a);
    let s = Wide::select(reflected, Wide::new(z).sqrt().scaled(F::of(2.0)), Wide::new(a));
    (reflected, Wide { hi: s.hi, lo: (s.hi * z).mul_add(ASIN.at(z), s.lo) })
}

/// The inverse sine.
#[inline(always)]
pub(crate) fn asin<F: Float>(x: F) -> F {
    let (reflected, arc) = smaller_arc(x.abs());
    select(reflected, offset_angle(F::of(0.5), -arc), arc.rounded()).copysign(x)
}

/// The inverse cosine.
#[inline(always)]
pub(crate) fn acos<F: Float>(x: F) -> F {
    let (reflected, arc) = smaller_arc(x.abs());
    let sign = F::ONE.copysign(x);
    let half_turns = select(reflected, select(x < F::ZERO, F::ONE, F::ZERO), F::of(0.5));
    offset_angle(half_turns, arc.scaled(select(reflected, sign, -sign)))
}

/// The angle in [0, π] of a point whose coordinates have the magnitudes `small` ≤ `large`. `steep` says that y is the
/// larger, and `left` that x is negative.
#[inline(always)]
fn polar_angle<F: Float>(small: F, large: F, steep: bool, left: bool) -> F {
    // atan t = π/4 + atan((t - 1) / (t + 1)), and the difference is exact for t ≥ 1/2.
    let reflected = small + small > large;
    let t =
        Wide::new(small - select(reflected, large, F::ZERO)) / Wide::fast_sum(large, select(reflected, small, F::ZERO));
    let z = t.hi * t.hi;
    let arc = Wide { hi: t.hi, lo: (t.hi * z).mul_add(ATAN.at(z), (-z).mul_add(t.lo, t.lo)) };
    let half_turns = select(reflected, F::of(0.25), select(steep, F::of(0.5), F::ZERO));
    offset_angle(select(left, F::ONE - half_turns, half_turns), arc.scaled(select(steep != left, -F::ONE, F::ONE)))
}

/// The inverse tangent.
#[inline(always)]
pub(crate) fn atan<F: Float>(x: F) -> F {
    // The result has reached π/2 by this limit.
    let a = at_most(x.abs(), by_type(1e9, 1e18));
    polar_angle(at_most(a, F::ONE), at_least(a, F::ONE), a > F::ONE, false).copysign(x)
}

/// The angle of the point (x, y), in [-π, π].
#[inline(always)]
pub(crate) fn atan2<F: Float>(y: F, x: F) -> F {
    let (height, width) = (y.abs(), x.abs());
    let (small, large) = (at_most(height, width), at_least(width, height));
    // Scaling keeps the reciprocal and the residual of the division in the normal range.
    let shrink = select(large > F::MAX * F::of(0.0625), F::of(0.0625), F::ONE);
    let factor = select(large < F::ONE, F::ONE / (F::EPSILON * F::EPSILON), shrink);
    let infinite = large == F::INFINITY;
    let small = select(infinite, select(small == F::INFINITY, F::ONE, F::ZERO), small * factor);
    let large = select(infinite | (large == F::ZERO), F::ONE, large * factor);
    let angle = polar_angle(small, large, height > width, x.is_sign_negative());
    select(x.is_nan() | y.is_nan(), F::NAN, angle.copysign(y))
}

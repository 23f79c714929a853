//! Powers and roots.

use super::coefficients::{CBRT_2, INVERSE_CBRT};
use super::exp::{exp_wide, saturation};
use super::float::{Float, at_least, at_most, by_type, clamp, decompose, power_of_two, round_product, scale, select};
use super::log::{log_extended, with_log_limits};
use super::wide::Wide;

/// xʸ = ±exp(y log |x|).
#[inline(always)]
pub(crate) fn pow<F: Float>(x: F, y: F) -> F {
    let a = x.abs();
    let log = log_extended(a);
    let exponent = Wide { hi: with_log_limits(a, log.hi), lo: log.lo } * y;
    let lo = select(exponent.hi.abs() < saturation(), exponent.lo, F::ZERO);
    let (k, m) = exp_wide(Wide { hi: clamp(exponent.hi, saturation()), lo });
    let is_one = (y == F::ZERO) | (x == F::ONE) | ((a == F::ONE) & (y.abs() == F::INFINITY));
    let magnitude = select(is_one, F::ONE, scale(m.hi, k));

    let half = y * F::of(0.5);
    let integer = y.round_ties_even() == y;
    let odd = integer & (half.round_ties_even() != half);
    let complex = !integer & (x < F::ZERO) & (a < F::INFINITY);
    select(complex, F::NAN, select(odd, magnitude.copysign(x), magnitude))
}

/// The real cube root.
#[inline(always)]
pub(crate) fn cbrt<F: Float>(x: F) -> F {
    // |x| = 8ᵏ w, with w = 2ʲ m and j one of -1, 0 and 1.
    let third = F::of(1.0 / 3.0);
    let a = x.abs();
    let (m, e) = decompose(a);
    let k = round_product(e, third);
    let j = k.mul_add(F::of(-3.0), e);
    let w = m * power_of_two(j);

    // Newton's method for 1 / ∛w needs no division.
    let cbrt_2 = CBRT_2.rounded::<F>();
    let mut inverse = INVERSE_CBRT.at(m) * select(j < F::ZERO, cbrt_2, select(j > F::ZERO, F::ONE / cbrt_2, F::ONE));
    if F::IS_DOUBLE {
        inverse = (inverse * third).mul_add((-w * inverse).mul_add(inverse * inverse, F::ONE), inverse);
    }

    // A last step, for ∛w itself, with an exact residual.
    let inverse_square = inverse * inverse;
    let root = w * inverse_square;
    let square = Wide::product(root, root);
    let residual = (-root).mul_add(square.lo, (-root).mul_add(square.hi, w));
    let root = residual.mul_add(inverse_square * third, root) * power_of_two(k);
    select((a > F::ZERO) & (a < F::INFINITY), root.copysign(x), x)
}

/// √(x² + y²), without overflow or underflow on the way.
#[inline(always)]
pub(crate) fn hypot<F: Float>(x: F, y: F) -> F {
    let (a, b) = (x.abs(), y.abs());
    // A NaN in either argument reaches one of the two.
    let (small, large) = (at_most(a, b), at_least(b, a));
    let (huge, minute) = (large > by_type(1e15, 1e140), large < by_type(1e-15, 1e-140));
    let grow = power_of_two::<F>(by_type(90.0, 600.0));
    let shrink = F::ONE / grow;
    let factor = select(huge, shrink, select(minute, grow, F::ONE));
    let (small, large) = (small * factor, large * factor);
    let length = large.mul_add(large, small * small).sqrt() * select(huge, grow, select(minute, shrink, F::ONE));
    select((a == F::INFINITY) | (b == F::INFINITY), F::INFINITY, length)
}

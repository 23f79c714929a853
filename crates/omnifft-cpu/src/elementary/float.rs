//! The operations on `f32` and `f64` that have a vector instruction, and exponent arithmetic built from them.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// An IEEE 754 binary type. The `*_bits` methods treat the encoding as a wrapping unsigned integer.
pub(crate) trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const BITS: u32;
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: f64;
    const IS_DOUBLE: bool = Self::BITS == 64;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NAN: Self;
    const MAX: Self;
    const MIN_POSITIVE: Self;
    const EPSILON: Self;
    /// Adding this rounds a small number to an integer and leaves that integer in the low bits of the sum.
    const ROUNDER: Self;

    /// The nearest value to `x`.
    fn of(x: f64) -> Self;
    fn to_double(self) -> f64;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn is_nan(self) -> bool;
    fn is_sign_negative(self) -> bool;
    fn add_bits(self, other: Self) -> Self;
    fn sub_bits(self, other: Self) -> Self;
    fn xor_bits(self, other: Self) -> Self;
    fn shl_bits(self, count: u32) -> Self;
    fn shr_bits(self, count: u32) -> Self;
}

macro_rules! inlined {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

macro_rules! impl_float {
    ($float:ident, $bits:ident) => {
        impl Float for $float {
            const BITS: u32 = $bits::BITS;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: f64 = ($float::MAX_EXP - 1) as f64;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $float::INFINITY;
            const NAN: Self = $float::NAN;
            const MAX: Self = $float::MAX;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;
            const EPSILON: Self = $float::EPSILON;
            const ROUNDER: Self = 1.5 / $float::EPSILON;

            inlined! {
                fn of(x: f64) -> Self { x as $float }
                fn to_double(self) -> f64 { self as f64 }
                fn mul_add(self, factor: Self, addend: Self) -> Self { $float::mul_add(self, factor, addend) }
                fn abs(self) -> Self { $float::abs(self) }
                fn sqrt(self) -> Self { $float::sqrt(self) }
                fn round_ties_even(self) -> Self { $float::round_ties_even(self) }
                fn copysign(self, sign: Self) -> Self { $float::copysign(self, sign) }
                fn is_nan(self) -> bool { $float::is_nan(self) }
                fn is_sign_negative(self) -> bool { $float::is_sign_negative(self) }
                fn add_bits(self, other: Self) -> Self { Self::from_bits(self.to_bits().wrapping_add(other.to_bits())) }
                fn sub_bits(self, other: Self) -> Self { Self::from_bits(self.to_bits().wrapping_sub(other.to_bits())) }
                fn xor_bits(self, other: Self) -> Self { Self::from_bits(self.to_bits() ^ other.to_bits()) }
                fn shl_bits(self, count: u32) -> Self { Self::from_bits(self.to_bits().wrapping_shl(count)) }
                fn shr_bits(self, count: u32) -> Self { Self::from_bits(self.to_bits().wrapping_shr(count)) }
            }
        }
    };
}

impl_float!(f32, u32);
impl_float!(f64, u64);

/// A choice between two values that are both computed, which becomes a blend.
#[inline(always)]
pub(super) fn select<F: Float>(condition: bool, if_true: F, if_false: F) -> F {
    if condition { if_true } else { if_false }
}

/// A constant that depends on the type.
#[inline(always)]
pub(super) fn by_type<F: Float>(single: f64, double: f64) -> F {
    F::of(if F::IS_DOUBLE { double } else { single })
}

/// The lesser of the two, or `x` if either is NaN.
#[inline(always)]
pub(super) fn at_most<F: Float>(x: F, limit: F) -> F {
    select(limit < x, limit, x)
}

/// The greater of the two, or `x` if either is NaN.
#[inline(always)]
pub(super) fn at_least<F: Float>(x: F, limit: F) -> F {
    select(limit > x, limit, x)
}

/// `x` brought into `[-limit, limit]`. NaN stays NaN.
#[inline(always)]
pub(super) fn clamp<F: Float>(x: F, limit: F) -> F {
    at_least(at_most(x, limit), -limit)
}

/// Whether x + O(x³) rounds to `x`.
#[inline(always)]
pub(super) fn is_tiny<F: Float>(x: F) -> bool {
    x.abs() < by_type(2e-4, 7e-9)
}

/// The integer nearest to a small product.
#[inline(always)]
pub(super) fn round_product<F: Float>(x: F, y: F) -> F {
    x.mul_add(y, F::ROUNDER) - F::ROUNDER
}

/// 2ᵏ, for an integer `k` in the range of normal exponents.
#[inline(always)]
pub(super) fn power_of_two<F: Float>(k: F) -> F {
    (k + (F::ROUNDER + F::of(F::EXPONENT_BIAS))).shl_bits(F::FRACTION_BITS)
}

/// x·2ᵏ, for an integer `k` in twice the range of normal exponents. Two factors let the result overflow or underflow.
#[inline(always)]
pub(super) fn scale<F: Float>(x: F, k: F) -> F {
    let biased = k + (F::ROUNDER + F::of(2.0 * F::EXPONENT_BIAS));
    let half = biased.shr_bits(1);
    x * half.shl_bits(F::FRACTION_BITS) * biased.sub_bits(half).shl_bits(F::FRACTION_BITS)
}

/// `(m, e)` with x = m·2ᵉ and √½ ≤ m < √2, for finite positive `x`.
#[inline(always)]
pub(super) fn decompose<F: Float>(x: F) -> (F, F) {
    let subnormal = x < F::MIN_POSITIVE;
    let (m, e) = decompose_normal(select(subnormal, x / F::EPSILON, x));
    (m, e - select(subnormal, F::of(F::FRACTION_BITS as f64), F::ZERO))
}

/// [`decompose`] for an `x` that is not subnormal.
#[inline(always)]
pub(super) fn decompose_normal<F: Float>(x: F) -> (F, F) {
    // The offset carries into the exponent field exactly when the significand is at least √2.
    let offset = F::ONE.sub_bits(F::of(std::f64::consts::FRAC_1_SQRT_2));
    let biased = x.add_bits(offset).shr_bits(F::FRACTION_BITS);
    let m = x.add_bits(F::ONE).sub_bits(biased.shl_bits(F::FRACTION_BITS));
    (m, biased.add_bits(F::ROUNDER) - (F::ROUNDER + F::of(F::EXPONENT_BIAS)))
}

//! Double-word arithmetic: a number as the unevaluated sum of two floats, for about twice the precision.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::float::{Float, at_least, select};

/// `hi + lo`. The operators do not normalise, and products, quotients and roots are exact only to first order in
/// `lo / hi`, so a sum that may have cancelled needs [`Wide::normalized`] before them.
#[derive(Clone, Copy)]
pub(super) struct Wide<F> {
    pub hi: F,
    pub lo: F,
}

/// A real number as the sum of three `f64`.
pub(super) struct Constant(pub [f64; 3]);

impl Constant {
    /// The number as the sum of three `F`, each the rounding error of those before.
    #[inline(always)]
    pub fn parts<F: Float>(&self) -> [F; 3] {
        let [a, b, c] = self.0;
        let first = F::of(a);
        let rest = a - first.to_double();
        let second = F::of(rest + b);
        [first, second, F::of(rest - second.to_double() + b + c)]
    }

    #[inline(always)]
    pub fn wide<F: Float>(&self) -> Wide<F> {
        let [hi, lo, _] = self.parts();
        Wide { hi, lo }
    }

    #[inline(always)]
    pub fn rounded<F: Float>(&self) -> F {
        F::of(self.0[0])
    }
}

impl<F: Float> Wide<F> {
    /// The low word is -0 because adding that is an identity, which the compiler removes.
    #[inline(always)]
    pub fn new(hi: F) -> Self {
        Self { hi, lo: -F::ZERO }
    }

    /// The exact sum (Knuth's TwoSum).
    #[inline(always)]
    pub fn sum(a: F, b: F) -> Self {
        let hi = a + b;
        let b_kept = hi - a;
        Self { hi, lo: (a - (hi - b_kept)) + (b - b_kept) }
    }

    /// The exact sum where `a` is a multiple of the last place of `b`, as when |a| ≥ |b| (Dekker's Fast2Sum).
    #[inline(always)]
    pub fn fast_sum(a: F, b: F) -> Self {
        let hi = a + b;
        Self { hi, lo: (a - hi) + b }
    }

    /// The exact product.
    #[inline(always)]
    pub fn product(a: F, b: F) -> Self {
        let hi = a * b;
        Self { hi, lo: a.mul_add(b, -hi) }
    }

    #[inline(always)]
    pub fn select(condition: bool, if_true: Self, if_false: Self) -> Self {
        Self { hi: select(condition, if_true.hi, if_false.hi), lo: select(condition, if_true.lo, if_false.lo) }
    }

    #[inline(always)]
    pub fn rounded(self) -> F {
        self.hi + self.lo
    }

    #[inline(always)]
    pub fn normalized(self) -> Self {
        Self::fast_sum(self.hi, self.lo)
    }

    /// The sum, under the condition of [`Wide::fast_sum`].
    #[inline(always)]
    pub fn plus_smaller(self, other: Self) -> Self {
        Self::fast_sum(self.hi, other.hi).plus_low(self.lo + other.lo)
    }

    /// Adds a correction to the low word.
    #[inline(always)]
    pub fn plus_low(self, correction: F) -> Self {
        Self { hi: self.hi, lo: self.lo + correction }
    }

    /// The product with a power of two of either sign.
    #[inline(always)]
    pub fn scaled(self, power: F) -> Self {
        Self { hi: self.hi * power, lo: self.lo * power }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let hi = self.hi.sqrt();
        let residual = (-hi).mul_add(hi, self.hi) + self.lo;
        Self { hi, lo: residual / at_least(hi + hi, F::MIN_POSITIVE) }
    }
}

impl<F: Float> Neg for Wide<F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

impl<F: Float> Add for Wide<F> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::sum(self.hi, other.hi).plus_low(self.lo + other.lo)
    }
}

impl<F: Float> Sub for Wide<F> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<F: Float> Mul<F> for Wide<F> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        let Self { hi, lo } = Self::product(self.hi, factor);
        Self { hi, lo: self.lo.mul_add(factor, lo) }
    }
}

impl<F: Float> Mul for Wide<F> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { hi, lo } = self * other.hi;
        Self { hi, lo: self.hi.mul_add(other.lo, lo) }
    }
}

impl<F: Float> Div for Wide<F> {
    type Output = Self;

    /// Needs the reciprocal of the divisor to be a normal number.
    #[inline(always)]
    fn div(self, divisor: Self) -> Self {
        let reciprocal = F::ONE / divisor.hi;
        let hi = self.hi * reciprocal;
        let residual = (-hi).mul_add(divisor.lo, (-hi).mul_add(divisor.hi, self.hi) + self.lo);
        Self { hi, lo: residual * reciprocal }
    }
}

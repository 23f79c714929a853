//! What integers can do, and what they share with floats.

use super::literal::integer;
use crate::graph::{Binary, Comparison, Unary};
use crate::{Arithmetic, Expr, Integer, Number, vectorize};

/// `base` to the power `exponent`, by squaring.
#[vectorize(crate = crate)]
pub(super) fn power<T: Arithmetic>(mut base: T, exponent: u32) -> T {
    let mut result: T = 1;
    for bit in 0..32 - exponent.leading_zeros() {
        if (exponent >> bit) & 1 == 1 {
            result *= base;
        }
        base *= base;
    }
    result
}

impl<T: Arithmetic> Expr<T> {
    /// The magnitude. No intermediate result overflows, but the least signed integer wraps to itself.
    pub fn abs(self) -> Expr<T::Part> {
        let [re, im] = [0, 1].map(|part| Expr::<T::Part>::from_fn(|_| self.parts[part]));
        if T::DTYPE.is_complex() { re.binary(Binary::Hypot, im) } else { re.unary(Unary::Abs) }
    }

    /// This value to a power that tracing knows to be from 0 to 4, as plain products.
    pub(super) fn small_power<I: Integer>(self, exponent: Expr<I>) -> Option<Self> {
        let power: Self = match exponent.parts[0].constant()? {
            0 => integer(1),
            1 => self,
            2 => self * self,
            3 => self * self * self,
            4 => (self * self) * (self * self),
            _ => return None,
        };
        Some(power.shaped_like(self).shaped_like(exponent))
    }
}

impl<T: Number> Expr<T> {
    /// Whether this value is less than `other`. Like every ordering, it is false if either is NaN.
    pub fn less(self, other: impl Into<Self>) -> Expr<bool> {
        self.compare(Comparison::Less, other.into(), 0)
    }

    /// Whether this value is at most `other`.
    pub fn less_equal(self, other: impl Into<Self>) -> Expr<bool> {
        self.compare(Comparison::LessEqual, other.into(), 0)
    }

    /// Whether this value is greater than `other`.
    pub fn greater(self, other: impl Into<Self>) -> Expr<bool> {
        other.into().less(self)
    }

    /// Whether this value is at least `other`.
    pub fn greater_equal(self, other: impl Into<Self>) -> Expr<bool> {
        other.into().less_equal(self)
    }

    /// The lesser value. As in NumPy, and unlike Rust's `min`, it is NaN if either is.
    pub fn min(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::Min, other.into())
    }

    /// The greater value. As in NumPy, and unlike Rust's `max`, it is NaN if either is.
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::Max, other.into())
    }

    /// The nearest value from `low` to `high`. NaN stays NaN.
    pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        high.into().min(low.into().max(self))
    }

    /// 1 or −1 by the sign. As in Rust, it is 0 for an integer zero, ±1 for a float zero and NaN for NaN.
    pub fn signum(self) -> Self {
        // A zero's reciprocal shows its sign.
        let signed = if T::DTYPE.is_float() { self + integer::<T>(1) / self } else { self };
        let zero = integer::<T>(0);
        signed.less(zero).select(-integer::<T>(1), signed.greater(zero).select(integer(1), self))
    }

    /// The remainder that is not negative.
    pub fn rem_euclid(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let remainder = self % divisor;
        remainder.less(integer::<T>(0)).select(remainder + divisor.abs(), remainder)
    }
}

impl<T: Integer> Expr<T> {
    /// The number of bits that are set.
    pub fn count_ones(self) -> Expr<u32> {
        self.unary(Unary::CountOnes).cast()
    }

    /// The number of zeros above the highest bit that is set.
    pub fn leading_zeros(self) -> Expr<u32> {
        self.unary(Unary::LeadingZeros).cast()
    }

    /// The number of zeros below the lowest bit that is set.
    pub fn trailing_zeros(self) -> Expr<u32> {
        (!self & (self - T::one())).count_ones()
    }

    /// The bits in the opposite order.
    pub fn reverse_bits(self) -> Self {
        let widths = (0..(8 * size_of::<T>()).ilog2()).map(|level| 1u32 << level);
        let swap = |bits: Expr<T::Unsigned>, width: u32| {
            let low_halves = Expr::with_bits(u64::MAX / ((1 << width) + 1));
            ((bits & low_halves) << width) | ((bits >> width) & low_halves)
        };
        widths.fold(self.cast(), swap).cast()
    }

    /// The bits moved up by `count`, with those that fall off coming back in.
    pub fn rotate_left(self, count: impl Into<Expr<u32>>) -> Self {
        let (bits, count) = (self.cast::<T::Unsigned>(), count.into());
        ((bits << count) | (bits >> -count)).cast()
    }

    /// The bits moved down by `count`, with those that fall off coming back in.
    pub fn rotate_right(self, count: impl Into<Expr<u32>>) -> Self {
        self.rotate_left(-count.into())
    }

    /// The upper half of the product in twice the width.
    pub fn mul_high(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::MulHigh, other.into())
    }

    /// The distance to `other`, which cannot overflow.
    pub fn abs_diff(self, other: impl Into<Self>) -> Expr<T::Unsigned> {
        let other = other.into();
        (self.max(other) - self.min(other)).cast()
    }

    /// This value to a power. It wraps.
    pub fn pow(self, exponent: impl Into<Expr<u32>>) -> Self {
        let exponent = exponent.into();
        self.small_power(exponent).unwrap_or_else(|| power(self, exponent))
    }
}

/// Rust's names for the operators that wrap, which in a kernel all do.
macro_rules! wrapping {
    ($($method:ident $op:ident),*) => {
        impl<T: Integer> Expr<T> {$(
            /// The same as the operator, which wraps too.
            pub fn $method(self, other: impl Into<Self>) -> Self {
                self.binary(Binary::$op, other.into())
            }
        )*}
    };
}
wrapping!(wrapping_add Add, wrapping_sub Sub, wrapping_mul Mul);

//! Double-double numbers: sums of two `f64`s, with about 106 bits.
//!
//! The suite spends most of its time here, so every operation is inlined, and none needs a fused multiply-add.

use std::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::Complex64;

/// `high + low`, where `high` is that sum rounded. An operation errs by about 10⁻³² of its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wide {
    pub high: f64,
    low: f64,
}

impl Wide {
    pub const TAU: Self = Self { high: std::f64::consts::TAU, low: 2.4492935982947064e-16 };
    pub const SQRT_2: Self = Self { high: std::f64::consts::SQRT_2, low: -9.667293313452913e-17 };

    /// The sum of a number and a smaller correction.
    #[inline(always)]
    fn corrected(value: f64, correction: f64) -> Self {
        let high = value + correction;
        Self { high, low: correction - (high - value) }
    }

    /// Dekker's exact product. The halves of each factor have 26 bits, so their products are not rounded.
    #[inline(always)]
    fn product(a: f64, b: f64) -> Self {
        let halves = |value: f64| {
            let spread = value * 134_217_729.0;
            let top = spread - (spread - value);
            (top, value - top)
        };
        let (high, (a_top, a_rest), (b_top, b_rest)) = (a * b, halves(a), halves(b));
        Self { high, low: ((a_top * b_top - high) + a_top * b_rest + a_rest * b_top) + a_rest * b_rest }
    }
}

impl From<f64> for Wide {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = self.high + other.high;
        let from_other = sum - self.high;
        let rounding = (self.high - (sum - from_other)) + (other.high - from_other);
        Self::corrected(sum, rounding + (self.low + other.low))
    }
}

impl Neg for Wide {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Sub for Wide {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self::corrected(high, low + (self.high * other.low + self.low * other.high))
    }
}

impl Div<f64> for Wide {
    type Output = Self;

    #[inline(always)]
    fn div(self, divisor: f64) -> Self {
        let quotient = self.high / divisor;
        Self::corrected(quotient, (self - Self::product(quotient, divisor)).high / divisor)
    }
}

/// A complex number with such parts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WideComplex {
    pub re: Wide,
    pub im: Wide,
}

impl WideComplex {
    pub fn real(re: Wide) -> Self {
        Self { re, im: Wide::default() }
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { im: -self.im, ..self }
    }

    #[inline(always)]
    pub fn scale(self, factor: Wide) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }
}

impl From<Complex64> for WideComplex {
    fn from(z: Complex64) -> Self {
        Self { re: z.re.into(), im: z.im.into() }
    }
}

impl Add for WideComplex {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Neg for WideComplex {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl Mul for WideComplex {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

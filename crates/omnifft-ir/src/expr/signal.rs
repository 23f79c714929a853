//! What floats and complex numbers can both do.

use num_complex::Complex;

use super::complex;
use super::literal::integer;
use super::number::power;
use crate::graph::{Binary, Function};
use crate::{DType, Expr, Signal};

macro_rules! functions {
    ($($method:ident $function:ident $doc:literal,)*) => {
        impl<T: Signal> Expr<T> {$(
            #[doc = $doc]
            pub fn $method(self) -> Self {
                match T::DTYPE.is_complex() {
                    true => complex::$method(self.retype::<Complex<T::Real>>()).retype(),
                    false => self.re().call(Function::$function).retype(),
                }
            }
        )*}
    };
}
functions! {
    sqrt Sqrt "The square root. The complex one has its cut on the negative real axis.",
    exp Exp "eˣ.",
    ln Log "The natural logarithm. The complex one has its cut on the negative real axis.",
    sin Sin "The sine.",
    cos Cos "The cosine.",
    tan Tan "The tangent.",
    sinh Sinh "The hyperbolic sine.",
    cosh Cosh "The hyperbolic cosine.",
    tanh Tanh "The hyperbolic tangent.",
}

impl<T: Signal> Expr<T> {
    /// The real part.
    pub fn re(self) -> Expr<T::Real> {
        self.retype()
    }

    /// The imaginary part, which is 0 for a real value.
    pub fn im(self) -> Expr<T::Real> {
        if T::DTYPE.is_complex() { Expr::from_fn(|_| self.parts[1]) } else { Expr::with_bits(0).shaped_like(self) }
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        if T::DTYPE.is_complex() { self.re().with_im(-self.im()).retype() } else { self }
    }

    /// The same value as a complex number.
    pub fn to_complex(self) -> Expr<T::Spectrum> {
        self.cast()
    }

    /// This value times a real one.
    pub fn scale(self, factor: impl Into<Expr<T::Real>>) -> Self {
        self.binary(Binary::Mul, factor.into())
    }

    /// The magnitude, under num-complex's name for [`abs`](Self::abs).
    pub fn norm(self) -> Expr<T::Real> {
        self.abs()
    }

    /// The square of the magnitude.
    pub fn norm_sqr(self) -> Expr<T::Real> {
        let (re, im) = (self.re(), self.im());
        if T::DTYPE.is_complex() { re * re + im * im } else { re * re }
    }

    /// The angle in the complex plane, from −π to π.
    pub fn arg(self) -> Expr<T::Real> {
        self.im().atan2(self.re())
    }

    /// 1/x.
    pub fn recip(self) -> Self {
        integer::<T>(1) / self
    }

    /// This value to a real power.
    pub fn powf(self, exponent: impl Into<Expr<T::Real>>) -> Self {
        self.powc(exponent.into().cast::<T>())
    }

    /// This value to a power of its own type.
    pub fn powc(self, exponent: impl Into<Self>) -> Self {
        match T::DTYPE.is_complex() {
            true => complex::pow(self.retype::<Complex<T::Real>>(), exponent.into().retype()).retype(),
            false => self.binary(Binary::Pow, exponent.into()),
        }
    }

    /// This value to an integer power. A constant one from 0 to 4 is plain products.
    pub fn powi(self, exponent: impl Into<Expr<i32>>) -> Self {
        let exponent = exponent.into();
        if let Some(product) = self.small_power(exponent) {
            return product;
        }
        if T::DTYPE.is_complex() {
            return power(exponent.less(0).select(self.recip(), self), exponent.abs().cast());
        }
        let (base, rounded) = (self.re().abs(), exponent.cast::<T::Real>());
        let mut size = base.powf(rounded);
        if T::DTYPE == DType::F32 {
            // A large exponent is rounded. That leaves a finite result only for a base next to 1, where
            // the missing factor is 1 + missing·(base − 1).
            let missing = (exponent.cast::<i64>() - rounded.cast::<i64>()).cast::<T::Real>();
            let corrected = size.mul_add(missing * (base - integer::<T::Real>(1)), size);
            size = corrected.greater(integer::<T::Real>(0)).select(corrected, size);
        }
        (exponent & 1).cast::<bool>().select(size.copysign(self.re()), size).retype()
    }

    /// Whether this value, or either part of it, is NaN.
    pub fn is_nan(self) -> Expr<bool> {
        self.not_equal(self)
    }

    /// Whether `test` holds for the magnitude of either part.
    fn either_part(self, test: impl Fn(Expr<T::Real>) -> Expr<bool>) -> Expr<bool> {
        test(self.re().abs()) | test(Expr::<T::Real>::from_fn(|_| self.parts[1]).abs())
    }

    /// Whether this value, or either part of it, is infinite.
    pub fn is_infinite(self) -> Expr<bool> {
        self.either_part(|size| size.equal(<T::Real as num_traits::Float>::infinity()))
    }

    /// Whether this value is neither infinite nor NaN.
    pub fn is_finite(self) -> Expr<bool> {
        !self.either_part(|size| !size.less(<T::Real as num_traits::Float>::infinity()))
    }
}

//! The symbolic values that kernels are written in.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::Complex;

use crate::graph::{Binary, Op, Scalar, Unary};
use crate::trace::{Handle, record};
use crate::{Element, Real, Signal, Value};

/// One element of an array, inside a kernel. Arithmetic on it records what the device will do.
///
/// It belongs to the closure that received it: using it in another kernel is an error.
#[derive(Clone, Copy, Debug)]
pub struct Expr<T> {
    /// The real and the imaginary part. A real value is there twice.
    pub(crate) parts: [Handle; 2],
    element: PhantomData<T>,
}

/// The outcome of a comparison inside a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Condition(Handle);

impl Condition {
    /// `then` where the condition holds, and `otherwise` elsewhere.
    pub fn select<T: Element>(self, then: Expr<T>, otherwise: Expr<T>) -> Expr<T> {
        Expr::from_fn(|part| {
            let arguments = [self.0, then.parts[part], otherwise.parts[part]];
            record(Scalar::of(T::DTYPE), arguments, |[a, b, c]| Op::Select(a, b, c))
        })
    }
}

impl<T: Element> Expr<T> {
    pub(crate) fn from_fn(mut part: impl FnMut(usize) -> Handle) -> Self {
        let first = part(0);
        let second = if T::DTYPE.is_complex() { part(1) } else { first };
        Self { parts: [first, second], element: PhantomData }
    }

    /// A value that is compiled into the kernel.
    pub fn constant(value: T) -> Self {
        let value = Value::new(value);
        Self::from_fn(|part| record(Scalar::of(T::DTYPE), [], |[]| Op::Constant(value.bits(part))))
    }

    fn unary(self, op: Unary) -> Self {
        Self::from_fn(|part| record(Scalar::of(T::DTYPE), [self.parts[part]], |[a]| Op::Unary(op, a)))
    }

    /// `op` on each part. A real `other` meets both parts of a complex `self`.
    fn binary<U>(self, op: Binary, other: Expr<U>) -> Self {
        Self::from_fn(|part| {
            let arguments = [self.parts[part], other.parts[part]];
            record(Scalar::of(T::DTYPE), arguments, |[a, b]| Op::Binary(op, a, b))
        })
    }
}

impl<T: Signal> Expr<T> {
    fn join(re: Expr<T::Real>, im: Expr<T::Real>) -> Self {
        Self::from_fn(|part| [re, im][part].parts[0])
    }

    /// The real part.
    pub fn re(self) -> Expr<T::Real> {
        Expr::from_fn(|_| self.parts[0])
    }

    /// The imaginary part, which is 0 for a real value.
    pub fn im(self) -> Expr<T::Real> {
        if T::DTYPE.is_complex() { Expr::from_fn(|_| self.parts[1]) } else { Expr::constant(Real::narrow(0.0)) }
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        if T::DTYPE.is_complex() { Self::join(self.re(), -self.im()) } else { self }
    }

    /// The same value as a complex number.
    pub fn to_complex(self) -> Expr<T::Spectrum> {
        Expr::join(self.re(), self.im())
    }

    /// This value times a real one.
    pub fn scale(self, factor: Expr<T::Real>) -> Self {
        self.binary(Binary::Mul, factor)
    }

    /// The magnitude. No intermediate result overflows.
    pub fn abs(self) -> Expr<T::Real> {
        if T::DTYPE.is_complex() { self.re().binary(Binary::Hypot, self.im()) } else { self.re().unary(Unary::Abs) }
    }

    /// The square of the magnitude.
    pub fn norm_sqr(self) -> Expr<T::Real> {
        let (re, im) = (self.re(), self.im());
        if T::DTYPE.is_complex() { re * re + im * im } else { re * re }
    }
}

impl<T: Real> Expr<T> {
    /// The complex number with this real part and the imaginary part `im`.
    pub fn with_im(self, im: Self) -> Expr<Complex<T>> {
        Expr::join(self, im)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    /// Whether this value is less than `other`. False if either is NaN.
    pub fn less(self, other: Self) -> Condition {
        Condition(record(Scalar::Bool, [self.parts[0], other.parts[0]], |[a, b]| Op::Less(a, b)))
    }

    /// The nearest value of type `U`.
    pub fn cast<U: Real>(self) -> Expr<U> {
        Expr::from_fn(|_| match T::DTYPE == U::DTYPE {
            true => self.parts[0],
            false => record(Scalar::of(U::DTYPE), [self.parts[0]], |[a]| Op::Cast(a)),
        })
    }
}

impl<T: Signal> Neg for Expr<T> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl<T: Signal> Add for Expr<T> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.binary(Binary::Add, other)
    }
}

impl<T: Signal> Sub for Expr<T> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.binary(Binary::Sub, other)
    }
}

impl<T: Signal> Mul for Expr<T> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        if !T::DTYPE.is_complex() {
            return self.binary(Binary::Mul, other);
        }
        let (a, b, c, d) = (self.re(), self.im(), other.re(), other.im());
        Self::join(a * c - b * d, a * d + b * c)
    }
}

impl<T: Signal> Div for Expr<T> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        if !T::DTYPE.is_complex() {
            return self.binary(Binary::Div, other);
        }
        // Smith's method divides by the larger part first, where c² + d² would overflow or vanish.
        // Turning both operands by −i makes that part the real one.
        let turn = other.re().abs().less(other.im().abs());
        let turned = |z: Self| turn.select(Self::join(z.im(), -z.re()), z);
        let (top, bottom) = (turned(self), turned(other));
        let ratio = bottom.im() / bottom.re();
        let product = Self::join(top.re() + top.im() * ratio, top.im() - top.re() * ratio);
        product.binary(Binary::Div, bottom.re() + bottom.im() * ratio)
    }
}

impl<T: Real> Mul<Expr<T>> for Expr<Complex<T>> {
    type Output = Self;
    fn mul(self, factor: Expr<T>) -> Self {
        self.scale(factor)
    }
}

impl<T: Real> Mul<Expr<Complex<T>>> for Expr<T> {
    type Output = Expr<Complex<T>>;
    fn mul(self, value: Self::Output) -> Self::Output {
        value.scale(self)
    }
}

impl<T: Real> Div<Expr<T>> for Expr<Complex<T>> {
    type Output = Self;
    fn div(self, divisor: Expr<T>) -> Self {
        self.binary(Binary::Div, divisor)
    }
}

/// Lets a plain number stand on either side of an operator, as a constant.
macro_rules! with_constants {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Signal> $trait<T> for Expr<T> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.$method(Self::constant(other))
            }
        }
        with_constants!(@left $trait $method f32);
        with_constants!(@left $trait $method f64);
    )*};
    (@left $trait:ident $method:ident $type:ty) => {
        impl $trait<Expr<$type>> for $type {
            type Output = Expr<$type>;
            fn $method(self, other: Expr<$type>) -> Expr<$type> {
                Expr::constant(self).$method(other)
            }
        }
    };
}
with_constants!(Add add, Sub sub, Mul mul, Div div);

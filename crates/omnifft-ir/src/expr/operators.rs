//! Rust's operators on symbolic values.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use num_complex::{Complex, Complex32, Complex64};

use super::complex;
use crate::graph::{Binary, Unary};
use crate::{Arithmetic, Bitwise, DType, Element, Expr, Integer, Number, Promote, Real};

impl<T: Arithmetic> Expr<T> {
    /// `op` between two values of any arithmetic type.
    fn arithmetic(self, op: Binary, other: Self) -> Self {
        fn in_precision<T: Element, P: Real>(a: Expr<T>, op: Binary, b: Expr<T>) -> Expr<T> {
            complex::arithmetic(a.retype::<Complex<P>>(), op, b.retype()).retype()
        }
        match T::DTYPE {
            DType::C32 => in_precision::<T, f32>(self, op, other),
            DType::C64 => in_precision::<T, f64>(self, op, other),
            _ => self.binary(op, other),
        }
    }
}

impl<T: Arithmetic> Neg for Expr<T> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident),*) => {$(
        impl<A: Promote<B>, B: Element> $trait<Expr<B>> for Expr<A> {
            type Output = Expr<A::Output>;
            fn $method(self, other: Expr<B>) -> Self::Output {
                self.cast::<A::Output>().arithmetic(Binary::$trait, other.cast())
            }
        }

        impl<A: Promote<B>, B: Element> $trait<B> for Expr<A> {
            type Output = Expr<A::Output>;
            fn $method(self, other: B) -> Self::Output {
                self.$method(Expr::constant(other))
            }
        }

        arithmetic!(@left $trait $method: i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex32, Complex64);
    )*};
    (@left $trait:ident $method:ident: $($type:ty),*) => {$(
        impl<B: Element> $trait<Expr<B>> for $type where Self: Promote<B> {
            type Output = Expr<<Self as Promote<B>>::Output>;
            fn $method(self, other: Expr<B>) -> Self::Output {
                Expr::constant(self).$method(other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl<T: Number, Other: Into<Self>> Rem<Other> for Expr<T> {
    type Output = Self;
    fn rem(self, other: Other) -> Self {
        self.binary(Binary::Rem, other.into())
    }
}

impl<T: Bitwise> Expr<T> {
    /// The value of a `bool` that tracing already knows. Control flow makes many.
    fn known_bool(self) -> Option<bool> {
        if T::DTYPE == DType::Bool { self.retype::<bool>().known() } else { None }
    }

    /// `&` or `|`, for which `neutral` changes nothing.
    fn connective(self, op: Binary, neutral: bool, other: Self) -> Self {
        match (self.known_bool(), other.known_bool()) {
            (Some(known), _) if known == neutral => other.shaped_like(self),
            (_, Some(known)) if known != neutral => other.shaped_like(self),
            (None, None) if self.parts != other.parts => self.binary(op, other),
            _ => self.shaped_like(other),
        }
    }
}

impl<T: Bitwise> Not for Expr<T> {
    type Output = Self;
    fn not(self) -> Self {
        self.known_bool()
            .map_or_else(|| self.unary(Unary::Not), |known| Self::with_bits((!known).into()).shaped_like(self))
    }
}

impl<T: Bitwise, Other: Into<Self>> BitAnd<Other> for Expr<T> {
    type Output = Self;
    fn bitand(self, other: Other) -> Self {
        self.connective(Binary::And, true, other.into())
    }
}

impl<T: Bitwise, Other: Into<Self>> BitOr<Other> for Expr<T> {
    type Output = Self;
    fn bitor(self, other: Other) -> Self {
        self.connective(Binary::Or, false, other.into())
    }
}

impl<T: Bitwise, Other: Into<Self>> BitXor<Other> for Expr<T> {
    type Output = Self;
    fn bitxor(self, other: Other) -> Self {
        self.binary(Binary::Xor, other.into())
    }
}

impl<T: Integer> Expr<T> {
    /// The count is taken modulo the type's width, as by Rust's `wrapping_shl`.
    fn shift<Count: Integer>(self, op: Binary, count: Expr<Count>) -> Self {
        self.binary(op, count.cast::<T>() & Self::with_bits(8 * size_of::<T>() as u64 - 1))
    }
}

macro_rules! shifts {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Integer, Count: Integer> $trait<Expr<Count>> for Expr<T> {
            type Output = Self;
            fn $method(self, count: Expr<Count>) -> Self {
                self.shift(Binary::$trait, count)
            }
        }

        impl<T: Integer> $trait<u32> for Expr<T> {
            type Output = Self;
            fn $method(self, count: u32) -> Self {
                self.shift(Binary::$trait, Expr::constant(count))
            }
        }
    )*};
}
shifts!(Shl shl, Shr shr);

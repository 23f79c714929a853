//! How literals and constants enter a `#[vectorize]` function.

use crate::{Arithmetic, DType, Element, Expr, Misuse, Rounding, Signal};

/// An integer literal as any type that can hold it.
pub fn integer<T: Arithmetic>(value: i128) -> Expr<T> {
    let end = 1i128 << (8 * size_of::<T::Part>() - usize::from(T::DTYPE.is_signed_integer()));
    let least = if T::DTYPE.is_signed_integer() { -end } else { 0 };
    if !T::DTYPE.part().is_float() && !(least..end).contains(&value) {
        return Misuse::Literal(value, T::DTYPE).report();
    }
    Expr::with_bits(match T::DTYPE.part() {
        DType::F32 => (value as f32).to_bits().into(),
        DType::F64 => (value as f64).to_bits(),
        _ => value as u64,
    })
}

/// A float literal as any float or complex type.
pub fn float<T: Signal>(value: f64) -> Expr<T> {
    Expr::with_bits(if T::DTYPE.part() == DType::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
}

/// What plain Rust can hand to a kernel.
#[diagnostic::on_unimplemented(message = "a kernel cannot use a value of type `{Self}`")]
pub trait Lift {
    /// Its form in a kernel.
    type Traced;

    /// Makes that form.
    fn lift(self) -> Self::Traced;
}

macro_rules! lift {
    ($([$($generics:tt)*] $type:ty => $element:ty, $convert:expr;)*) => {$(
        impl<$($generics)*> Lift for $type {
            type Traced = Expr<$element>;

            fn lift(self) -> Self::Traced {
                $convert(self).into()
            }
        }
    )*};
}
lift! {
    [T: Element] T => T, Expr::constant;
    [T: Element] Expr<T> => T, operand;
    [] usize => u64, |size| size as u64;
    [] isize => i64, |size| size as i64;
}

impl Lift for Rounding {
    type Traced = Self;

    fn lift(self) -> Self {
        self
    }
}

impl<A: Lift, B: Lift> Lift for (A, B) {
    type Traced = (A::Traced, B::Traced);

    fn lift(self) -> Self::Traced {
        (self.0.lift(), self.1.lift())
    }
}

/// The value of a constant expression.
pub fn lift<V: Lift>(value: V) -> V::Traced {
    value.lift()
}

/// Tells the compiler that `value` is an `Expr`.
pub fn operand<T>(value: Expr<T>) -> Expr<T> {
    value
}

/// Tells the compiler that both sides of an operator, and its result, have one type.
pub fn alike<T>(left: Expr<T>, right: Expr<T>, operator: impl FnOnce(Expr<T>, Expr<T>) -> Expr<T>) -> Expr<T> {
    operator(left, right)
}

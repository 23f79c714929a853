//! The closures that can be traced, and the arguments that can be passed to them.

use omnifft_core::AsView;
use omnifft_core::internal::Input;
use omnifft_ir::{Element, Expr, Value};

/// One argument of type `T`: a reference to any array, or a scalar.
pub trait Operand<T> {
    #[doc(hidden)]
    fn input(&self) -> Input<'_>;
}

impl<A: AsView + ?Sized> Operand<A::Element> for &A {
    fn input(&self) -> Input<'_> {
        Input::View(A::as_view(self).into_raw())
    }
}

macro_rules! scalars {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Operand<$type> for $type {
            fn input(&self) -> Input<'_> {
                Input::Value(Value::new(*self))
            }
        }
    )*};
}
scalars!([] u64, [] f32, [] f64, [T: omnifft_ir::Real] num_complex::Complex<T>);

/// The arguments of a ufunc: a tuple of [`Operand`]s, or one array by itself.
pub trait Operands<Inputs> {
    #[doc(hidden)]
    fn inputs(&self) -> Vec<Input<'_>>;
}

impl<A: AsView + ?Sized> Operands<(A::Element,)> for &A {
    fn inputs(&self) -> Vec<Input<'_>> {
        vec![self.input()]
    }
}

/// A closure from one to six [`Expr`]s to an [`Expr`].
pub trait Body<Inputs, Output> {
    #[doc(hidden)]
    fn trace(self, inputs: &mut omnifft_ir::Inputs) -> Expr<Output>;
}

macro_rules! arity {
    ($($index:tt $element:ident $operand:ident),*) => {
        impl<$($element: Element, $operand: Operand<$element>),*> Operands<($($element,)*)> for ($($operand,)*) {
            fn inputs(&self) -> Vec<Input<'_>> {
                vec![$(self.$index.input()),*]
            }
        }

        impl<$($element: Element,)* Output, Closure> Body<($($element,)*), Output> for Closure
        where
            Closure: FnOnce($(Expr<$element>),*) -> Expr<Output>,
        {
            fn trace(self, inputs: &mut omnifft_ir::Inputs) -> Expr<Output> {
                self($(inputs.declare::<$element>()),*)
            }
        }
    };
}
arity!(0 T0 A0);
arity!(0 T0 A0, 1 T1 A1);
arity!(0 T0 A0, 1 T1 A1, 2 T2 A2);
arity!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3);
arity!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3, 4 T4 A4);
arity!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3, 4 T4 A4, 5 T5 A5);

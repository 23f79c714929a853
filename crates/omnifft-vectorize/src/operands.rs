//! The arguments of a ufunc, and how they decide the form of its result.

use std::sync::Arc;

use omnifft_core::internal::{Input, PlainCall, map_new};
use omnifft_core::{AsView, Error, Result, View};
use omnifft_ir::{ArrayTrace, Element, Expr, Handle, Misuse, Untyped, Value, splice, trace_arrays};

use crate::ufunc::Trace;
use crate::{Fusable, Results, Seal, Vectorized};

/// What a call gives for operands of kind `K`, where the kernel gives `R`. For `Expr<T>` that is
/// `Result<Array<T>>` from [`Arrays`], `Result<T>` from [`Scalars`] and `Expr<T>` from [`Traced`].
#[doc(hidden)]
pub type Applied<K, R> = <K as Kind>::Applied<R>;

/// [`Scalars`], [`Arrays`] or [`Traced`]. The compiler infers it from the arguments of a call.
#[doc(hidden)]
pub trait Kind {
    #[doc(hidden)]
    const SEAL: Seal;

    /// The kind of a call that also has an operand of kind `Other`.
    type With<Other: Kind>: Kind;

    /// See [`Applied`].
    type Applied<R: Results>;

    #[doc(hidden)]
    fn apply<I, K, R: Results>(function: &impl Vectorized<I, R>, operands: &impl Operands<I, K>) -> Self::Applied<R>;

    /// The same, unless `refusal` applies to an element. A call from inside another kernel cannot fail, and goes ahead.
    #[doc(hidden)]
    fn apply_unless<I, K, R: Results>(
        function: &impl Vectorized<I, R>,
        operands: &impl Operands<I, K>,
        refusal: Option<Refusal<impl Vectorized<I, Expr<bool>>, impl Fn() -> String>>,
    ) -> Self::Applied<R>;
}

/// Arguments that a function does not take.
#[doc(hidden)]
pub struct Refusal<F, M> {
    /// A kernel that is true of them.
    pub applies: F,
    /// Gives the text of the error.
    pub message: M,
}

/// The kind of plain numbers.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Scalars {}

/// The kind of references to arrays, alone or among numbers.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Arrays {}

/// The kind of [`Expr`]s, alone or among numbers: a call from inside another kernel.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Traced {}

impl Kind for Scalars {
    const SEAL: Seal = Seal;

    type With<Other: Kind> = Other;
    type Applied<R: Results> = Result<R::Scalars>;

    fn apply<I, K, R: Results>(function: &impl Vectorized<I, R>, operands: &impl Operands<I, K>) -> Self::Applied<R> {
        R::items(Arrays::apply(function, operands)?)
    }

    fn apply_unless<I, K, R: Results>(
        function: &impl Vectorized<I, R>,
        operands: &impl Operands<I, K>,
        refusal: Option<Refusal<impl Vectorized<I, Expr<bool>>, impl Fn() -> String>>,
    ) -> Self::Applied<R> {
        R::items(Arrays::apply_unless(function, operands, refusal)?)
    }
}

impl Kind for Arrays {
    const SEAL: Seal = Seal;

    type With<Other: Kind> = Self;
    type Applied<R: Results> = Result<R::Arrays>;

    fn apply<I, K, R: Results>(function: &impl Vectorized<I, R>, operands: &impl Operands<I, K>) -> Self::Applied<R> {
        function.with_traced(|traced| {
            let (kernel, mut call) = (traced.kernel()?, PlainCall::default());
            R::typed(if operands.add_to(&mut call) {
                call.map_new(kernel)
            } else {
                map_new(kernel, operands.inputs()?.as_ref())
            }?)
        })
    }

    fn apply_unless<I, K, R: Results>(
        function: &impl Vectorized<I, R>,
        operands: &impl Operands<I, K>,
        refusal: Option<Refusal<impl Vectorized<I, Expr<bool>>, impl Fn() -> String>>,
    ) -> Self::Applied<R> {
        if let Some(Refusal { applies, message }) = refusal
            && crate::sum(&Self::apply(&applies, operands)?)?.item()? > 0
        {
            return Err(Error::InvalidArgument(message()));
        }
        Self::apply(function, operands)
    }
}

impl Kind for Traced {
    const SEAL: Seal = Seal;

    type With<Other: Kind> = Self;
    type Applied<R: Results> = R;

    fn apply<I, K, R: Results>(function: &impl Vectorized<I, R>, operands: &impl Operands<I, K>) -> R {
        function.with_traced(|traced| match traced.kernel() {
            Ok(kernel) => splice(&kernel.description, &operands.handles()),
            Err(misuse) => misuse.report(),
        })
    }

    fn apply_unless<I, K, R: Results>(
        function: &impl Vectorized<I, R>,
        operands: &impl Operands<I, K>,
        _: Option<Refusal<impl Vectorized<I, Expr<bool>>, impl Fn() -> String>>,
    ) -> Self::Applied<R> {
        Self::apply(function, operands)
    }
}

/// Stands for the array that [`apply_in_place`](Vectorized::apply_in_place) overwrites.
#[derive(Clone, Copy, Debug)]
pub struct Out;

/// One argument of type `T`: a reference to any array, a [`View`], a number, [`Out`], or an [`Expr`]. The compiler
/// infers `K`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand of type `{T}`",
    note = "pass an array by reference, and convert another element type with `.cast()`"
)]
pub trait Operand<T: Element, K> {
    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn input(&self) -> Result<Input<'_>, Misuse>;

    /// Adds it to `call` if it is a slice or a number, and tells whether it is.
    #[doc(hidden)]
    #[inline(always)]
    fn add_one_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool {
        self.number().map(|value| call.number(value)).is_some()
    }

    #[doc(hidden)]
    fn expr(&self) -> Expr<T> {
        Misuse::ArrayInKernel.report()
    }

    /// Its value, if it is a plain number.
    #[doc(hidden)]
    fn number(&self) -> Option<T> {
        None
    }
}

impl<A: AsView + ?Sized> Operand<A::Element, Arrays> for &A {
    const SEAL: Seal = Seal;

    #[inline]
    fn input(&self) -> Result<Input<'_>, Misuse> {
        Ok(Input::View(A::as_view(self).into_raw()))
    }

    #[inline(always)]
    fn add_one_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool {
        A::plain(self).map(|slice| call.read(slice)).is_some()
    }
}

impl<T: Element> Operand<T, Arrays> for View<'_, T> {
    const SEAL: Seal = Seal;

    fn input(&self) -> Result<Input<'_>, Misuse> {
        Ok(Input::View(self.as_view().into_raw()))
    }
}

impl<T: Element> Operand<T, Arrays> for Out {
    const SEAL: Seal = Seal;

    fn input(&self) -> Result<Input<'_>, Misuse> {
        Ok(Input::Output)
    }

    #[inline(always)]
    fn add_one_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool {
        call.update::<T>();
        true
    }
}

impl<T: Element> Operand<T, Scalars> for T {
    const SEAL: Seal = Seal;

    #[inline]
    fn input(&self) -> Result<Input<'_>, Misuse> {
        Ok(Input::Value(Value::new(*self)))
    }

    fn expr(&self) -> Expr<T> {
        Expr::constant(*self)
    }

    fn number(&self) -> Option<T> {
        Some(*self)
    }
}

impl<T: Element> Operand<T, Traced> for Expr<T> {
    const SEAL: Seal = Seal;

    fn input(&self) -> Result<Input<'_>, Misuse> {
        Err(Misuse::ArrayInKernel)
    }

    fn expr(&self) -> Self {
        *self
    }
}

/// The arguments of a ufunc whose element types are the tuple `I`: a tuple of [`Operand`]s, or one
/// by itself. The compiler infers `Kinds`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit a kernel that takes `{I}`",
    note = "pass several arguments as one tuple, and arrays by reference"
)]
pub trait Operands<I, Kinds> {
    #[doc(hidden)]
    const SEAL: Seal;

    /// The kind of the whole call.
    #[doc(hidden)]
    type Kind: Kind;

    #[doc(hidden)]
    fn inputs(&self) -> Result<impl AsRef<[Input<'_>]>, Misuse>;

    /// Adds the inputs to `call`, and tells whether all are slices or numbers.
    #[doc(hidden)]
    fn add_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool;

    #[doc(hidden)]
    fn handles(&self) -> Vec<[Handle; 2]>;
}

impl<T: Element, K: Kind, A: Operand<T, K>> Operands<(T,), [K; 1]> for A {
    const SEAL: Seal = Seal;

    type Kind = K;

    #[inline]
    fn inputs(&self) -> Result<impl AsRef<[Input<'_>]>, Misuse> {
        Ok([self.input()?])
    }

    #[inline(always)]
    fn add_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool {
        self.add_one_to(call)
    }

    fn handles(&self) -> Vec<[Handle; 2]> {
        vec![self.expr().parts()]
    }
}

macro_rules! arity {
    (@join $kind:ident) => { $kind };
    (@join $kind:ident, $($rest:ident),*) => { $kind::With<arity!(@join $($rest),*)> };
    ($($index:tt $element:ident $kind:ident $operand:ident),*) => {
        impl<$($element: Element, $kind: Kind, $operand: Operand<$element, $kind>),*>
            Operands<($($element,)*), ($($kind,)*)> for ($($operand,)*)
        {
            const SEAL: Seal = Seal;

            type Kind = arity!(@join $($kind),*);

            #[inline]
            fn inputs(&self) -> Result<impl AsRef<[Input<'_>]>, Misuse> {
                Ok([$(self.$index.input()?),*])
            }

            #[inline(always)]
            fn add_to<'a>(&'a self, call: &mut PlainCall<'a>) -> bool {
                $(self.$index.add_one_to(call))&&*
            }

            fn handles(&self) -> Vec<[Handle; 2]> {
                vec![$(self.$index.expr().parts()),*]
            }
        }

        impl<$($element: Element,)* R: Results, F: Fn($(Expr<$element>),*) -> R> Vectorized<($($element,)*), R> for F {
            const SEAL: Seal = Seal;

            fn trace(&self) -> Arc<Trace> {
                Trace::new(|inputs| self($(inputs.declare::<$element>()),*))
            }
        }

        impl<$($element: Element,)* R: Results, F: Fn($(Expr<$element>),*) -> R> Fusable<($($element,)*), R> for F {
            const SEAL: Seal = Seal;

            fn trace_arrays(&self) -> Result<ArrayTrace, Misuse> {
                trace_arrays(|inputs| Untyped::each(self($(inputs.declare::<$element>()),*)))
            }
        }
    };
}

/// Calls `arity` for each start of a list.
macro_rules! arities {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $index:tt $element:ident $kind:ident $operand:ident $($rest:tt)*) => {
        arity!($($done)* $index $element $kind $operand);
        arities!([$($done)* $index $element $kind $operand,] $($rest)*);
    };
}
arities!([] 0 T0 K0 A0 1 T1 K1 A1 2 T2 K2 A2 3 T3 K3 A3 4 T4 K4 A4 5 T5 K5 A5 6 T6 K6 A6 7 T7 K7 A7);

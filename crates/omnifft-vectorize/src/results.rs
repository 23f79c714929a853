//! The results of a ufunc, and the places that they can go.

use omnifft_core::internal::{NewArrays, Output, PlainCall};
use omnifft_core::{Array, AsViewMut, Result};
use omnifft_ir::{Element, Expr, Values};

use crate::Seal;

/// What a ufunc or a fused function can return: an [`Expr`], or a tuple of two to six. It is sealed.
pub trait Results: Values {
    /// The same as arrays.
    type Arrays;
    /// The same as plain values.
    type Scalars;

    #[doc(hidden)]
    fn typed(arrays: NewArrays) -> Result<Self::Arrays>;

    #[doc(hidden)]
    fn items(arrays: Self::Arrays) -> Result<Self::Scalars>;
}

/// Where the results `R` go: `&mut` any array, or for several results a tuple of those. It is sealed.
pub trait Targets<R> {
    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn outputs(&mut self) -> impl AsRef<[Output<'_>]>;

    /// Adds the outputs to `call`, and tells whether all are slices.
    #[doc(hidden)]
    fn add_to<'a>(&'a mut self, call: &mut PlainCall<'a>) -> bool;
}

impl<T: Element> Results for Expr<T> {
    type Arrays = Array<T>;
    type Scalars = T;

    #[inline]
    fn typed(mut arrays: NewArrays) -> Result<Array<T>> {
        arrays.pop().expect("one result gives one array").into_typed()
    }

    fn items(array: Array<T>) -> Result<T> {
        array.item()
    }
}

impl<A: AsViewMut + ?Sized> Targets<Expr<A::Element>> for &mut A {
    const SEAL: Seal = Seal;

    #[inline]
    fn outputs(&mut self) -> impl AsRef<[Output<'_>]> {
        [A::as_view_mut(self).into()]
    }

    #[inline(always)]
    fn add_to<'a>(&'a mut self, call: &mut PlainCall<'a>) -> bool {
        A::plain_mut(self).map(|slice| call.write(slice)).is_some()
    }
}

macro_rules! several {
    ($($index:tt $element:ident $array:ident),*) => {
        impl<$($element: Element),*> Results for ($(Expr<$element>,)*) {
            type Arrays = ($(Array<$element>,)*);
            type Scalars = ($($element,)*);

            fn typed(mut arrays: NewArrays) -> Result<Self::Arrays> {
                Ok(($(arrays.remove(0).into_typed::<$element>()?,)*))
            }

            fn items(arrays: Self::Arrays) -> Result<Self::Scalars> {
                Ok(($(arrays.$index.item()?,)*))
            }
        }

        impl<$($array: AsViewMut + ?Sized),*> Targets<($(Expr<$array::Element>,)*)> for ($(&mut $array,)*) {
            const SEAL: Seal = Seal;

            fn outputs(&mut self) -> impl AsRef<[Output<'_>]> {
                [$($array::as_view_mut(self.$index).into()),*]
            }

            #[inline(always)]
            fn add_to<'a>(&'a mut self, call: &mut PlainCall<'a>) -> bool {
                $($array::plain_mut(self.$index).map(|slice| call.write(slice)).is_some())&&*
            }
        }
    };
}
several!(0 T0 A0, 1 T1 A1);
several!(0 T0 A0, 1 T1 A1, 2 T2 A2);
several!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3);
several!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3, 4 T4 A4);
several!(0 T0 A0, 1 T1 A1, 2 T2 A2, 3 T3 A3, 4 T4 A4, 5 T5 A5);

//! What can stand for an array in a call.

use omnifft_ir::Element;

use super::{Array, View, ViewMut};

/// Data that a call can read: a slice, array or `Vec`, an [`Array`], a view, or with the `ndarray`
/// feature any ndarray.
pub trait AsView {
    /// The type of the elements.
    type Element: Element;

    /// Borrows the data.
    fn as_view(&self) -> View<'_, Self::Element>;

    /// The data, if its type is a plain slice. A short transform takes less time than making views.
    #[doc(hidden)]
    #[inline]
    fn plain(&self) -> Option<&[Self::Element]> {
        None
    }
}

/// Data that a call can write.
pub trait AsViewMut: AsView {
    /// Borrows the data for writing.
    fn as_view_mut(&mut self) -> ViewMut<'_, Self::Element>;

    #[doc(hidden)]
    #[inline]
    fn plain_mut(&mut self) -> Option<&mut [Self::Element]> {
        None
    }
}

macro_rules! operand {
    ($([$($generics:tt)*] $type:ty => $view:expr, $view_mut:expr $(, $range:expr)?;)*) => {$(
        impl<T: Element, $($generics)*> AsView for $type {
            type Element = T;

            #[inline]
            fn as_view(&self) -> View<'_, T> {
                $view(self)
            }

            $(#[inline]
            fn plain(&self) -> Option<&[T]> {
                Some(&self[$range])
            })?
        }

        impl<T: Element, $($generics)*> AsViewMut for $type {
            #[inline]
            fn as_view_mut(&mut self) -> ViewMut<'_, T> {
                $view_mut(self)
            }

            $(#[inline]
            fn plain_mut(&mut self) -> Option<&mut [T]> {
                Some(&mut self[$range])
            })?
        }
    )*};
}

operand! {
    [] [T] => View::new, ViewMut::new, ..;
    [const N: usize] [T; N] => View::new, ViewMut::new, ..;
    [] Vec<T> => View::new, ViewMut::new, ..;
    [] Box<[T]> => View::new, ViewMut::new, ..;
    [] Array<T> => View::of, ViewMut::of;
}

impl<T: Element> AsViewMut for ViewMut<'_, T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.reborrow()
    }
}

macro_rules! reference {
    ($($type:ty),*) => {$(
        impl<A: AsView + ?Sized> AsView for $type {
            type Element = A::Element;

            #[inline]
            fn as_view(&self) -> View<'_, A::Element> {
                A::as_view(self)
            }

            #[inline]
            fn plain(&self) -> Option<&[A::Element]> {
                A::plain(self)
            }
        }
    )*};
}
reference!(&A, &mut A);

impl<A: AsViewMut + ?Sized> AsViewMut for &mut A {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, A::Element> {
        A::as_view_mut(self)
    }

    #[inline]
    fn plain_mut(&mut self) -> Option<&mut [A::Element]> {
        A::plain_mut(self)
    }
}

#[cfg(feature = "ndarray")]
mod of_ndarray {
    use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dimension};

    use super::*;

    operand! { [D: Dimension] ArrayRef<T, D> => View::from, ViewMut::from; }

    impl<T: Element, S: Data<Elem = T>, D: Dimension> AsView for ArrayBase<S, D> {
        type Element = T;

        fn as_view(&self) -> View<'_, T> {
            View::from(&**self)
        }
    }

    impl<T: Element, S: DataMut<Elem = T>, D: Dimension> AsViewMut for ArrayBase<S, D> {
        fn as_view_mut(&mut self) -> ViewMut<'_, T> {
            ViewMut::from(&mut **self)
        }
    }
}

//! Borrowed, strided arrays on any device.
#![allow(unsafe_code)]

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::RangeBounds;

use num_complex::Complex;
use omnifft_ir::{Element, RealSample, Signal};

use super::{Array, AsView};
use crate::launch::Output;
use crate::layout::{Axes, Layout, Shape, resolve_axes};
use crate::memory::{RawView, copy, try_vec};
use crate::runtime::{Address, Scheme};
use crate::{Result, invalid};

/// A borrowed array with any strides, in host memory or on a device.
///
/// Rearranging a view copies nothing.
///
/// ```
/// # use omnifft_core::View;
/// let data = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
/// let columns = View::new(&data).reshape([2, 3])?.permute([1, 0])?.slice(0, 1..)?;
/// assert_eq!(columns.to_vec()?, [1.0, 4.0, 2.0, 5.0]);
/// # Ok::<(), omnifft_core::Error>(())
/// ```
#[derive(Clone)]
pub struct View<'a, T> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<&'a T>,
}

/// A [`View`] that can be written. Its elements never overlap.
pub struct ViewMut<'a, T> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<&'a mut T>,
}

macro_rules! shared_methods {
    ($view:ident) => {
        impl<'a, T: Element> $view<'a, T> {
            #[inline]
            pub(super) fn wrap(raw: RawView<'a>) -> Self {
                Self { raw, element: PhantomData }
            }

            #[inline]
            fn whole(array: &'a Array<T>) -> Self {
                Self::wrap(array.any.raw_view())
            }

            /// The length of each axis.
            pub fn shape(&self) -> &[usize] {
                self.raw.shape()
            }

            /// The step along each axis, in elements.
            pub fn strides(&self) -> &[isize] {
                &self.raw.layout.strides
            }

            /// The scheme of the [`Array`] that this view borrows, if it borrows one.
            pub fn scheme(&self) -> Option<&'a Scheme> {
                self.raw.scheme()
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.raw.layout.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The part that lies in `range` along `axis`. A negative axis counts from the end.
            pub fn slice(self, axis: isize, range: impl RangeBounds<usize>) -> Result<Self> {
                self.raw.edited(|layout| layout.slice(axis, range)).map(Self::wrap)
            }

            /// Every `step`-th element along `axis`. A negative step starts from the end.
            pub fn step_by(self, axis: isize, step: isize) -> Result<Self> {
                self.raw.edited(|layout| layout.step(axis, step)).map(Self::wrap)
            }

            /// The same elements with the axes in another order: axis `i` is the old `order[i]`. A negative axis
            /// counts from the end.
            pub fn permute(self, order: impl Axes) -> Result<Self> {
                let order = resolve_axes(order.list().as_deref(), self.shape().len())?;
                Ok(Self::wrap(self.raw.rearranged(0, self.raw.layout.permuted(&order)?)))
            }

            /// The same elements with the axes in the opposite order.
            pub fn transpose(self) -> Self {
                Self::wrap(self.raw.rearranged(0, self.raw.layout.transposed()))
            }

            /// The part at `index` along `axis`, without that axis.
            pub fn index_axis(self, axis: isize, index: usize) -> Result<Self> {
                self.raw.edited(|layout| layout.index(axis, index)).map(Self::wrap)
            }

            /// The same elements in the same order with another shape. They must be evenly spaced.
            pub fn reshape(self, shape: impl Into<Shape>) -> Result<Self> {
                Ok(Self::wrap(self.raw.rearranged(0, self.raw.layout.reshaped(shape.into().as_ref())?)))
            }

            /// The elements in C order, on the host. This waits for the work that produces them.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let mut vec = try_vec::<T>(self.len())?;
                let target =
                    RawView::host(Address::new(vec.as_mut_ptr().cast()), Layout::packed(self.shape())?, T::DTYPE);
                // SAFETY: the vector has room for every element, and the copy writes them all.
                unsafe {
                    copy(&self.raw, &target, None)?;
                    vec.set_len(self.len());
                }
                Ok(vec)
            }
        }

        impl<'a, T: RealSample> $view<'a, Complex<T>> {
            /// The same memory as reals: the last axis, whose stride must be 1, becomes twice as
            /// long and alternates between real and imaginary parts.
            pub fn reals(self) -> Result<$view<'a, T>> {
                self.raw.reals().map($view::wrap)
            }
        }

        impl<'a, T: Signal> $view<'a, T> {
            /// The parts of complex elements along a new last axis. Real elements stay as they are.
            #[doc(hidden)]
            pub fn parts(self) -> Result<$view<'a, T::Real>> {
                self.raw.parts().map($view::wrap)
            }
        }

        impl<T: Element> Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = f.debug_struct(stringify!($view));
                fields.field("shape", &self.shape()).field("strides", &self.strides());
                fields.field("scheme", &self.raw.scheme()).finish()
            }
        }

        impl<T: Element> AsView for $view<'_, T> {
            type Element = T;

            #[inline]
            fn as_view(&self) -> View<'_, T> {
                View::wrap(self.raw.reborrow())
            }
        }
    };
}
shared_methods!(View);
shared_methods!(ViewMut);

impl<'a, T: Element> View<'a, T> {
    /// A 1-D view of host memory.
    #[inline]
    pub fn new(data: &'a [T]) -> Self {
        Self::wrap(RawView::host(Address::new(data.as_ptr().cast_mut().cast()), Layout::line(data.len()), T::DTYPE))
    }

    #[inline]
    pub(crate) fn of(array: &'a Array<T>) -> Self {
        Self::whole(array)
    }

    /// Any arrangement of this contiguous view's elements, starting at element number `first`.
    /// Strides may be negative, zero or overlapping, as for the frames of a spectrogram.
    pub fn strided(self, first: usize, shape: impl Into<Shape>, strides: impl AsRef<[isize]>) -> Result<Self> {
        self.raw.strided(first, shape.into().as_ref(), strides.as_ref()).map(Self::wrap)
    }

    /// The elements repeated to fill `shape`, by NumPy's rules.
    pub fn broadcast(self, shape: impl Into<Shape>) -> Result<Self> {
        Ok(Self::wrap(self.raw.rearranged(0, self.raw.layout.broadcast(shape.into().as_ref())?)))
    }

    /// The elements as a slice, if they are contiguous in host memory.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        let plain = self.raw.device().is_none() && self.raw.layout.is_packed();
        // SAFETY: the elements are readable for `'a`, and follow one another from this address.
        plain.then(|| unsafe { std::slice::from_raw_parts(self.raw.address.as_ptr(), self.len()) })
    }

    /// This view as one of `U`, if that is its element type.
    #[doc(hidden)]
    #[inline]
    pub fn downcast<U: Element>(&self) -> Option<View<'_, U>> {
        (T::DTYPE == U::DTYPE).then(|| View::wrap(self.raw.reborrow()))
    }

    #[doc(hidden)]
    #[inline]
    pub fn as_raw(&self) -> &RawView<'a> {
        &self.raw
    }

    #[doc(hidden)]
    #[inline]
    pub fn into_raw(self) -> RawView<'a> {
        self.raw
    }
}

impl<'a, T: Element> ViewMut<'a, T> {
    /// A 1-D view of host memory.
    #[inline]
    pub fn new(data: &'a mut [T]) -> Self {
        Self::wrap(RawView::host(Address::new(data.as_mut_ptr().cast()), Layout::line(data.len()), T::DTYPE))
    }

    #[inline]
    pub(crate) fn of(array: &'a mut Array<T>) -> Self {
        Self::whole(array)
    }

    #[inline]
    pub(crate) fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::wrap(self.raw.reborrow())
    }

    /// Any arrangement of this contiguous view's elements, starting at element number `first`, in
    /// which no element appears twice.
    pub fn strided(self, first: usize, shape: impl Into<Shape>, strides: impl AsRef<[isize]>) -> Result<Self> {
        let (shape, strides) = (&shape.into().0, strides.as_ref());
        let raw = self.raw.strided(first, shape, strides)?;
        if raw.layout.overlaps_itself() {
            return Err(invalid!("an output of shape {shape:?} with strides {strides:?} overlaps itself"));
        }
        Ok(Self::wrap(raw))
    }

    /// Overwrites the elements with `source`, which may live anywhere and is broadcast to fit.
    pub fn copy_from(&mut self, source: &(impl AsView<Element = T> + ?Sized)) -> Result<()> {
        let source = source.as_view();
        let source = if source.shape() == self.shape() { source } else { source.broadcast(self.shape())? };
        // SAFETY: this view is exclusive, and the source has its shape and type.
        unsafe { copy(&source.raw, &self.raw, None) }
    }

    /// The elements as a slice, if they are contiguous in host memory.
    pub fn into_slice(self) -> Option<&'a mut [T]> {
        let len = self.as_view().as_slice()?.len();
        // SAFETY: as in `View::as_slice`, and this view's exclusive borrow passes to the slice.
        Some(unsafe { std::slice::from_raw_parts_mut(self.raw.address.as_ptr(), len) })
    }
}

impl<'a, T> From<ViewMut<'a, T>> for Output<'a> {
    #[inline]
    fn from(view: ViewMut<'a, T>) -> Self {
        Self(view.raw)
    }
}

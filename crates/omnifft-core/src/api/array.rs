//! Owned arrays on any device.
#![allow(unsafe_code)]

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::RangeBounds;

use omnifft_ir::Element;

use super::{AsView, View, ViewMut};
use crate::layout::Shape;
use crate::memory::{AnyArray, ResultAllocator};
use crate::runtime::Scheme;
use crate::{Result, invalid};

/// An N-dimensional array in C order, in the memory of the scheme that made it. That is host memory if the scheme
/// has several devices, and for the result of host data that is too large for its device.
///
/// On a GPU it stays there between calls, and its contents may still be on their way: reading it
/// waits for them. Its [`view`](Self::view) can be rearranged in more ways than it can itself.
///
/// `+`, `-`, `*`, `/` and `%` work between arrays, views and numbers of one type, and broadcast. A complex
/// left side also takes a real right side. Each gives a `Result` with a new array. A ufunc does
/// a longer formula in one pass.
pub struct Array<T> {
    pub(super) any: AnyArray,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    /// An array with arbitrary contents, for a call that writes all of it.
    #[doc(hidden)]
    pub fn unwritten(scheme: &Scheme, shape: &[usize]) -> Result<Self> {
        Self::allocate(scheme, shape, |_| false)
    }

    fn allocate(scheme: &Scheme, shape: &[usize], too_large: impl Fn(usize) -> bool) -> Result<Self> {
        Ok(Self { any: AnyArray::new(scheme, T::DTYPE, shape, too_large)?, element: PhantomData })
    }

    /// A copy of `data`: a slice, a view or another array. It is made on the scheme of the innermost
    /// [`Scheme::run`], or else on that of `data`, or else on the default one.
    pub fn from_data(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Self> {
        let data = data.as_view();
        let mut array = Self::unwritten(&Scheme::for_operands([data.scheme()])?, data.shape())?;
        array.view_mut().copy_from(&data)?;
        Ok(array)
    }

    /// The scheme that made this array.
    pub fn scheme(&self) -> &Scheme {
        self.any.scheme()
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.any.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.any.contents().layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The same elements with another shape. Nothing is copied.
    pub fn reshape(self, shape: impl Into<Shape>) -> Result<Self> {
        Ok(Self { any: self.any.reshape(shape.into().as_ref())?, ..self })
    }

    /// A view of the part that lies in `range` along `axis`. A negative axis counts from the end.
    pub fn slice(&self, axis: isize, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(axis, range)
    }

    /// A view with the axes in the opposite order.
    pub fn transpose(&self) -> View<'_, T> {
        self.view().transpose()
    }

    /// A view of the whole array.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        View::of(self)
    }

    /// A writable view of the whole array.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::of(self)
    }

    /// The elements in C order, copied to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// [`to_vec`](Self::to_vec), after which the array's memory goes back to its scheme's pool.
    pub fn into_vec(self) -> Result<Vec<T>> {
        self.to_vec()
    }

    /// A copy on the same scheme. It stands in for `Clone`, since an allocation can fail.
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self::allocate(self.scheme(), self.shape(), |_| {
            self.any.contents().buffer.is_on_host() && !self.scheme().is_host()
        })?;
        copy.copy_from(self).map(|()| copy)
    }

    /// Overwrites the elements with `source`, which may live anywhere and is broadcast to fit.
    pub fn copy_from(&mut self, source: &(impl AsView<Element = T> + ?Sized)) -> Result<()> {
        self.view_mut().copy_from(source)
    }

    /// The element at `index`, which has one number for each axis, copied to the host. On a GPU each call waits
    /// for the device, so read many with [`to_vec`](Self::to_vec).
    pub fn get(&self, index: impl AsRef<[usize]>) -> Result<T> {
        let (index, shape) = (index.as_ref(), self.shape());
        if index.len() != shape.len() || index.iter().zip(shape).any(|(at, len)| at >= len) {
            return Err(invalid!("index {index:?} does not fit shape {shape:?}"));
        }
        Ok(index.iter().try_fold(self.view(), |view, &at| view.index_axis(0, at))?.to_vec()?[0])
    }

    /// The only element, copied to the host.
    #[inline]
    pub fn item(&self) -> Result<T> {
        if let Some(&[only]) = self.as_slice() { Ok(only) } else { self.item_elsewhere() }
    }

    fn item_elsewhere(&self) -> Result<T> {
        match self.len() {
            1 => Ok(self.to_vec()?[0]),
            _ => Err(invalid!("item needs an array of one value, got shape {:?}", self.shape())),
        }
    }

    /// The elements with no copy, if the array is in host memory.
    #[inline]
    pub fn as_slice(&self) -> Option<&[T]> {
        let buffer = &self.any.contents().buffer;
        // SAFETY: an array is packed, and host memory has no work pending on it.
        buffer.is_on_host().then(|| unsafe { std::slice::from_raw_parts(buffer.address().as_ptr(), self.len()) })
    }

    /// The elements with no copy, if the array is in host memory.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        self.view_mut().into_slice()
    }

    /// A copy in ndarray's type.
    #[cfg(feature = "ndarray")]
    pub fn to_ndarray(&self) -> Result<ndarray::ArrayD<T>> {
        ndarray::ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(|error| invalid!("{error}"))
    }
}

impl<T: Element> Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}> of shape {:?} on {}", T::DTYPE, self.shape(), self.scheme())
    }
}

impl<T> From<Array<T>> for AnyArray {
    fn from(array: Array<T>) -> Self {
        array.any
    }
}

impl ResultAllocator<'_> {
    /// An array with arbitrary contents, for a call that writes all of it.
    #[inline]
    pub fn array<T: Element>(&self, shape: &[usize]) -> Result<Array<T>> {
        self.any_array(T::DTYPE, shape)?.into_typed()
    }

    /// An array for the inputs on their way to `result`. It is on the host if the call may stream, so that it still can.
    pub fn interim<T: Element, U: Element>(&self, shape: &[usize], result: &Array<U>) -> Result<Array<T>> {
        self.any_interim(T::DTYPE, shape, &result.any)?.into_typed()
    }
}

impl AnyArray {
    /// The array under its type, or an error if that is not `T`.
    #[inline]
    pub fn into_typed<T: Element>(self) -> Result<Array<T>> {
        match self.dtype() == T::DTYPE {
            true => Ok(Array { any: self, element: PhantomData }),
            false => Err(invalid!("an array of {} is needed, got one of {}", T::DTYPE, self.dtype())),
        }
    }
}

//! Arrays and views whose element type is a run-time value, over memory that other languages and libraries own.
#![allow(unsafe_code)]

use std::ops::Range;

use omnifft_ir::{DType, Element};

use super::{View, ViewMut};
use crate::launch::Output;
use crate::layout::Layout;
use crate::memory::{Access, AnyArray, RawView, copy};
use crate::runtime::{Address, Scheme};
use crate::{Result, invalid};

impl AnyArray {
    /// An array over memory that it does not free.
    ///
    /// # Safety
    ///
    /// `address` must be followed by these elements in the memory of `scheme`'s device, until the array is dropped and the
    /// work on it is done. Its base must be aligned as an allocation is, and the elements to their size.
    pub unsafe fn from_address(scheme: &Scheme, dtype: DType, shape: &[usize], address: Address) -> Result<Self> {
        Self::foreign(scheme, dtype, shape, address)
    }

    /// An array with arbitrary contents, where `scheme` keeps its arrays.
    pub fn unwritten(scheme: &Scheme, dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::new(scheme, dtype, shape, |_| false)
    }

    /// All the elements.
    #[inline]
    pub fn view(&self) -> RawView<'_> {
        self.raw_view()
    }

    /// Any arrangement of the elements, or of their parts if they are complex and `dtype` is that of a part.
    pub fn window(&self, dtype: DType, first: usize, shape: &[usize], strides: &[isize]) -> Result<RawView<'_>> {
        let all = match self.dtype() {
            own if own == dtype => self.raw_view(),
            own if own.part() == dtype => self.raw_view().parts()?,
            own => return Err(invalid!("an array of {dtype} is needed, got one of {own}")),
        };
        all.strided(first, shape, strides)
    }
}

impl<'a> RawView<'a> {
    /// A view of host memory, with strides in elements.
    ///
    /// # Safety
    ///
    /// Every element must be aligned, valid, and readable for `'a`. `first` must be aligned even if there is none.
    #[inline]
    pub unsafe fn of_host(first: *mut u8, dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Ok(Self::host(Address::new(first), Layout::strided(shape, strides)?, dtype))
    }

    /// The view under its type, or an error if that is not `T`.
    #[inline]
    pub fn typed<T: Element>(self) -> Result<View<'a, T>> {
        match self.dtype == T::DTYPE {
            true => Ok(View::wrap(self)),
            false => Err(invalid!("an array of {} is needed, got one of {}", T::DTYPE, self.dtype)),
        }
    }

    /// Where the first element is.
    #[inline]
    pub fn address(&self) -> Address {
        self.address
    }

    /// [`address`](Self::address), for work that the caller queues on `scheme`. That follows all that it conflicts with.
    pub fn address_for(&self, scheme: &Scheme, writes: bool) -> Result<Address> {
        if !self.lives_on(scheme) {
            return Err(invalid!("the array is not in the memory of {scheme}"));
        }
        self.acquire(scheme, if writes { Access::Update } else { Access::Read }).map(|()| self.address)
    }

    /// Whether the two are the very same elements in the same order.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let steps = self.shape().iter().zip(self.layout.strides.iter().zip(&other.layout.strides));
        (self.dtype, self.shape()) == (other.dtype, other.shape())
            && steps.into_iter().all(|(&len, (own, others))| len == 1 || own == others)
            && self.bytes() == other.bytes()
            && self.may_overlap(other)
    }

    /// Whether each has an element between the first and the last of the other's.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let share_memory = match (self.owner.filter(|_| !self.is_on_host()), other.device()) {
            (Some(own), Some(scheme)) if own.scheme.shares_device_with(scheme) => {
                // Only an array from outside can overlap another, and a base may be a handle.
                let is_foreign = |view: &Self| view.owner.is_some_and(|buffer| buffer.is_foreign());
                self.address.base == other.address.base || is_foreign(self) || is_foreign(other)
            }
            (own, others) => own.is_none() && others.is_none(),
        };
        let (own, others) = (self.bytes(), other.bytes());
        share_memory && own.start.max(others.start) < own.end.min(others.end)
    }

    fn bytes(&self) -> Range<usize> {
        let ((low, places), size) = (self.layout.span(), self.dtype.size());
        let start = self.address.add_bytes(low * size as isize).as_ptr::<u8>().addr();
        start..start + places * size
    }
}

impl<'a> Output<'a> {
    /// Takes `view` to write to, unless its elements overlap.
    ///
    /// # Safety
    ///
    /// The elements must be the caller's to write for `'a`.
    pub unsafe fn new(view: RawView<'a>) -> Result<Self> {
        if view.layout.overlaps_itself() {
            let Layout { shape, strides } = &*view.layout;
            return Err(invalid!("an output of shape {shape:?} with strides {strides:?} overlaps itself"));
        }
        Ok(Self(view))
    }

    /// The output under its type, or an error if that is not `T`.
    pub fn typed<T: Element>(self) -> Result<ViewMut<'a, T>> {
        self.0.typed::<T>().map(|view| ViewMut::wrap(view.raw))
    }

    /// Overwrites the elements with `source`, which may live anywhere and is broadcast to fit.
    pub fn copy_from(&mut self, source: &RawView<'_>) -> Result<()> {
        if source.dtype != self.0.dtype {
            return Err(invalid!("an array of {} is needed, got one of {}", self.0.dtype, source.dtype));
        }
        let source = source.rearranged(0, source.layout.broadcast(self.0.shape())?);
        // SAFETY: an output is exclusive, and the source has its shape and type.
        unsafe { copy(&source, &self.0, None) }
    }
}

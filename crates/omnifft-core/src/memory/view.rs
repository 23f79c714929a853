//! Borrowed, strided memory on any device.

use std::borrow::Cow;

use omnifft_ir::DType;

use super::{Access, Buffer};
use crate::layout::{Layout, resolve_axis};
use crate::runtime::{Address, Scheme};
use crate::{Result, invalid};

/// A view whose element type is a run-time value. Every element that it describes is readable
/// for `'a`, unless it is a stand-in.
#[derive(Clone)]
pub struct RawView<'a> {
    pub(crate) address: Address,
    /// The buffer that holds the elements, or `None` for the caller's own memory.
    pub(crate) owner: Option<&'a Buffer>,
    pub(crate) layout: Cow<'a, Layout>,
    pub(crate) dtype: DType,
}

impl<'a> RawView<'a> {
    #[inline]
    pub(crate) fn host(address: Address, layout: Layout, dtype: DType) -> Self {
        Self { address, owner: None, layout: Cow::Owned(layout), dtype }
    }

    /// A view with no memory, for planning.
    pub(crate) fn stand_in(layout: Layout, dtype: DType) -> Self {
        Self::host(Address::NOWHERE, layout, dtype)
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.owner.is_none() && self.address.base == Address::NOWHERE.base
    }

    pub(crate) fn in_buffer(buffer: &'a Buffer, layout: Layout, dtype: DType) -> Self {
        Self { address: buffer.address(), owner: Some(buffer), layout: Cow::Owned(layout), dtype }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The scheme of the array that this view borrows, if it borrows one.
    #[inline]
    pub fn scheme(&self) -> Option<&'a Scheme> {
        self.owner.map(|buffer| &buffer.scheme)
    }

    /// The scheme whose device holds the elements, unless they are in host memory.
    #[inline]
    pub(crate) fn device(&self) -> Option<&'a Scheme> {
        self.owner.filter(|buffer| !buffer.is_on_host()).map(|buffer| &buffer.scheme)
    }

    /// Whether the elements are in host memory.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.device().is_none()
    }

    #[inline]
    pub(crate) fn lives_on(&self, scheme: &Scheme) -> bool {
        self.device().map_or(scheme.is_host(), |own| own.shares_device_with(scheme))
    }

    /// Orders an access from `scheme`, whose device holds the elements, after those of other queues.
    #[inline]
    pub(crate) fn acquire(&self, scheme: &Scheme, access: Access) -> Result<()> {
        match self.owner {
            Some(buffer) if !scheme.is_host() => buffer.acquire(scheme, access),
            _ => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn is_aligned(&self) -> bool {
        // A buffer's base may be a handle rather than a pointer, but it stands for an aligned place.
        let start = self.owner.map_or(0, |buffer| buffer.address().base.addr());
        self.address.as_ptr::<u8>().addr().wrapping_sub(start).is_multiple_of(16)
    }

    #[inline]
    pub(crate) fn reborrow(&self) -> RawView<'_> {
        RawView { layout: Cow::Borrowed(&self.layout), ..*self }
    }

    /// Other elements of the same memory, starting `offset` elements on.
    pub(crate) fn rearranged(&self, offset: isize, layout: Layout) -> Self {
        // An empty view has no first element to move to, and its address must stay one that a slice can have.
        let address = self.address.add_bytes(if layout.len() == 0 { 0 } else { offset * self.dtype.size() as isize });
        Self { address, layout: Cow::Owned(layout), ..*self }
    }

    pub(crate) fn edited(self, edit: impl FnOnce(&mut Layout) -> Result<isize>) -> Result<Self> {
        let mut layout = self.layout.as_ref().clone();
        Ok(self.rearranged(edit(&mut layout)?, layout))
    }

    pub(crate) fn strided(self, first: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        if !self.layout.is_packed() {
            return Err(invalid!(
                "new strides need a contiguous view, but this one has strides {:?}",
                self.layout.strides
            ));
        }
        let (layout, len) = (Layout::strided(shape, strides)?, self.layout.len());
        let (low, places) = layout.span();
        match first.checked_add_signed(low).and_then(|low| low.checked_add(places)) {
            Some(end) if end <= len => Ok(self.rearranged(first as isize, layout)),
            _ => Err(invalid!(
                "shape {shape:?} with strides {strides:?} from element {first} reaches outside {len} values"
            )),
        }
    }

    /// The parts of complex elements along a new last axis. Real elements stay as they are.
    pub(crate) fn parts(&self) -> Result<Self> {
        let Layout { shape, strides } = self.layout.as_ref();
        let strides: Vec<isize> = strides.iter().map(|stride| stride.saturating_mul(2)).chain([1]).collect();
        let parts = || {
            Ok(Self {
                dtype: self.dtype.part(),
                ..self.rearranged(0, Layout::strided(&[shape, &[2][..]].concat(), &strides)?)
            })
        };
        if self.dtype.is_complex() { parts() } else { Ok(self.clone()) }
    }

    /// Complex elements as pairs of reals along the last axis.
    pub(crate) fn reals(&self) -> Result<Self> {
        let mut layout = self.layout.as_ref().clone();
        let last = resolve_axis(-1, layout.shape.len())?;
        if layout.shape[last] > 1 && layout.strides[last] != 1 {
            return Err(invalid!(
                "complex values read as reals need a last axis of stride 1, got {}",
                layout.strides[last]
            ));
        }
        layout.strides.iter_mut().for_each(|stride| *stride *= 2);
        (layout.shape[last], layout.strides[last]) = (2 * layout.shape[last], 1);
        Ok(Self { dtype: self.dtype.part(), ..self.rearranged(0, layout) })
    }
}

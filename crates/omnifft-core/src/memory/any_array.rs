//! An owned array whose element type is a run-time value, and where new ones go.

use std::borrow::Cow;

use omnifft_ir::DType;

use super::{Access, Buffer, RawView, SMALL_BYTES, keep_spare, take_spare};
use crate::layout::Layout;
use crate::runtime::{Address, Scheme};
use crate::{Error, Result};

/// An [`Array`](crate::Array) whose element type is a run-time value, as the results of a traced function and Python's
/// arrays are. `From` makes one, and [`into_typed`](Self::into_typed) gives the type back.
// A box is quick to return through several calls, and to leave with the thread. It is `None` only while it is dropped.
pub struct AnyArray(Option<Box<Contents>>);

/// What an array consists of.
pub(crate) struct Contents {
    pub buffer: Buffer,
    /// It is packed.
    pub layout: Layout,
    pub dtype: DType,
    /// Whether it becomes a [spare](keep_spare) when it is dropped.
    is_small: bool,
}

impl Drop for AnyArray {
    #[inline]
    fn drop(&mut self) {
        if let Some(contents) = self.0.take().filter(|contents| contents.is_small) {
            keep_spare(contents);
        }
    }
}

impl AnyArray {
    /// An array with arbitrary contents. It is on the host if `scheme` has several devices, or if `stays_on_host` says so
    /// of its size in bytes.
    #[inline(always)]
    pub(crate) fn new(
        scheme: &Scheme,
        dtype: DType,
        shape: &[usize],
        stays_on_host: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        match take_spare(scheme, dtype, shape) {
            None => Self::allocate(scheme, dtype, shape, &stays_on_host),
            spare => Ok(Self(spare)),
        }
    }

    fn allocate(scheme: &Scheme, dtype: DType, shape: &[usize], stays_on_host: &dyn Fn(usize) -> bool) -> Result<Self> {
        let layout = Layout::packed(shape)?;
        let bytes = layout.len() * dtype.size();
        let is_small = bytes <= SMALL_BYTES && scheme.is_cheap_to_keep();
        let on_host = is_small || scheme.device_count() > 1 || stays_on_host(bytes);
        let buffer = if on_host { Buffer::on_host(scheme, bytes) } else { Buffer::new(scheme, bytes) }?;
        Ok(Self(Some(Box::new(Contents { buffer, layout, dtype, is_small }))))
    }

    /// An array in memory that someone else owns. The caller answers for it being there.
    pub(crate) fn foreign(scheme: &Scheme, dtype: DType, shape: &[usize], address: Address) -> Result<Self> {
        let (buffer, layout) = (Buffer::foreign(scheme, address)?, Layout::packed(shape)?);
        Ok(Self(Some(Box::new(Contents { buffer, layout, dtype, is_small: false }))))
    }

    #[inline]
    pub(crate) fn contents(&self) -> &Contents {
        self.0.as_ref().expect("an array has contents until it is dropped")
    }

    /// The same elements with another shape.
    pub(crate) fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        if let Some(contents) = &mut self.0 {
            contents.layout = contents.layout.reshaped(shape)?;
        }
        Ok(self)
    }

    #[inline]
    pub(crate) fn raw_view(&self) -> RawView<'_> {
        let Contents { buffer, layout, dtype, .. } = self.contents();
        RawView { address: buffer.address(), owner: Some(buffer), layout: Cow::Borrowed(layout), dtype: *dtype }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.contents().dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.contents().layout.shape
    }

    /// The scheme that made it.
    pub fn scheme(&self) -> &Scheme {
        &self.contents().buffer.scheme
    }
}

/// Makes the new arrays of a call: on its device, or on the host if the call will have to stream.
#[derive(Clone)]
pub struct ResultAllocator<'s> {
    /// The scheme of the call.
    pub scheme: &'s Scheme,
    /// The bytes of its inputs that are on the host, if its scheme has a device that they can stream through.
    host_bytes: usize,
}

impl<'s> ResultAllocator<'s> {
    /// For a call on `scheme` that reads `inputs`.
    #[inline]
    pub fn new<'a>(scheme: &'s Scheme, inputs: impl IntoIterator<Item = &'a RawView<'a>>) -> Self {
        if scheme.is_host() || scheme.is_strict() {
            return Self { scheme, host_bytes: 0 };
        }
        let on_host = inputs.into_iter().filter(|view| view.is_on_host());
        Self { scheme, host_bytes: on_host.map(|view| view.staged_bytes(Access::Read)).fold(0, usize::saturating_add) }
    }

    /// An array with arbitrary contents, for a call that writes all of it.
    #[inline]
    pub(crate) fn any_array(&self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        if self.host_bytes == 0 {
            AnyArray::new(self.scheme, dtype, shape, |_| false)
        } else {
            self.where_it_fits(dtype, shape)
        }
    }

    /// A result stays on the host unless the device has room for it, as much scratch, and the inputs.
    fn where_it_fits(&self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        let streams = |bytes: usize| self.host_bytes.saturating_add(2 * bytes) > self.scheme.memory_budget();
        match AnyArray::new(self.scheme, dtype, shape, streams) {
            Err(Error::OutOfMemory { .. }) => AnyArray::new(self.scheme, dtype, shape, |_| true),
            array => array,
        }
    }

    /// An array for the inputs on their way to `result`. It is on the host if the call may stream, so that it still can.
    pub(crate) fn any_interim(&self, dtype: DType, shape: &[usize], result: &AnyArray) -> Result<AnyArray> {
        let streams =
            self.host_bytes > 0 && (self.scheme.memory_limit().is_some() || result.contents().buffer.is_on_host());
        if streams { AnyArray::new(self.scheme, dtype, shape, |_| true) } else { self.any_array(dtype, shape) }
    }
}

//! An owned array whose element type is a run-time value, and where new ones go.

use std::borrow::Cow;

use omnifft_ir::DType;

use super::{Access, Buffer, RawView};
use crate::layout::Layout;
use crate::runtime::Scheme;
use crate::{Error, Result};

/// An [`Array`](crate::Array) whose element type is a run-time value, as the results of a traced function and Python's
/// arrays are. `From` makes one, and [`into_typed`](Self::into_typed) gives the type back.
pub struct AnyArray {
    pub(crate) buffer: Buffer,
    /// It is packed.
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl AnyArray {
    /// An array with arbitrary contents. It is on the host if `scheme` has several devices, or if `stays_on_host` says so
    /// of its size in bytes.
    pub(crate) fn new(
        scheme: &Scheme,
        dtype: DType,
        shape: &[usize],
        stays_on_host: impl FnOnce(usize) -> bool,
    ) -> Result<Self> {
        let layout = Layout::packed(shape)?;
        let bytes = layout.len() * dtype.size();
        let new = if scheme.device_count() > 1 || stays_on_host(bytes) { Buffer::on_host } else { Buffer::new };
        Ok(Self { buffer: new(scheme, bytes)?, layout, dtype })
    }

    #[inline]
    pub(crate) fn raw_view(&self) -> RawView<'_> {
        let Self { buffer, layout, dtype } = self;
        RawView { address: buffer.address(), owner: Some(buffer), layout: Cow::Borrowed(layout), dtype: *dtype }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The scheme that made it.
    pub fn scheme(&self) -> &Scheme {
        &self.buffer.scheme
    }
}

/// Makes the new arrays of a call: on its device, or on the host if the call will have to stream.
#[derive(Clone)]
pub struct ResultAllocator {
    /// The scheme of the call.
    pub scheme: Scheme,
    /// The bytes of its inputs that are on the host, if its scheme has a device that they can stream through.
    host_bytes: usize,
}

impl ResultAllocator {
    /// For a call on `scheme` that reads `inputs`.
    pub fn new<'a>(scheme: Scheme, inputs: impl IntoIterator<Item = &'a RawView<'a>>) -> Self {
        let on_host = inputs.into_iter().filter(|view| !scheme.is_host() && !scheme.is_strict() && view.is_on_host());
        Self { host_bytes: on_host.map(|view| view.staged_bytes(Access::Read)).fold(0, usize::saturating_add), scheme }
    }

    /// An array with arbitrary contents, for a call that writes all of it.
    pub(crate) fn any_array(&self, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
        // A result stays on the host unless the device has room for it, as much scratch, and the inputs.
        let streams = |bytes: usize| {
            self.host_bytes > 0 && self.host_bytes.saturating_add(2 * bytes) > self.scheme.memory_budget()
        };
        match AnyArray::new(&self.scheme, dtype, shape, streams) {
            Err(Error::OutOfMemory { .. }) if self.host_bytes > 0 => {
                AnyArray::new(&self.scheme, dtype, shape, |_| true)
            }
            array => array,
        }
    }

    /// An array for the inputs on their way to `result`. It is on the host if the call may stream, so that it still can.
    pub(crate) fn any_interim(&self, dtype: DType, shape: &[usize], result: &AnyArray) -> Result<AnyArray> {
        let streams = self.host_bytes > 0 && (self.scheme.memory_limit().is_some() || result.buffer.is_on_host());
        if streams { AnyArray::new(&self.scheme, dtype, shape, |_| true) } else { self.any_array(dtype, shape) }
    }
}

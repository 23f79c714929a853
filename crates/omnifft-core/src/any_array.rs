//! An owned array whose element type is a run-time value.

use omnifft_ir::DType;

use crate::Scheme;
use crate::layout::Layout;
use crate::raw::memory::Buffer;

/// An [`Array`](crate::Array) whose element type is a run-time value, as the results of a traced function and Python's
/// arrays are. `From` makes one, and [`into_typed`](Self::into_typed) gives the type back.
pub struct AnyArray {
    pub(crate) buffer: Buffer,
    /// It is packed.
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
}

impl AnyArray {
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

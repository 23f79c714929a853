//! Operands and results, whose element types are known only at run time.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use numpy::PyUntypedArray;
use omnifft::{Array, DType, Element, Result, View, cuda};
use omnifft_core::internal::{AnyArray, Output, RawView};
use omnifft_core::invalid;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::dtype::code_of;
use crate::host;
use crate::scheme::Scheme;

/// One for each axis.
pub type PerAxis<T> = SmallVec<[T; 6]>;

/// What keeps some memory alive: another library's object, or a series of ours.
pub type Owner = Arc<dyn Any + Send + Sync>;

/// An array on a device, of which any number of [`Data`] are views.
pub struct Storage {
    array: AnyArray,
    /// Whether another CUDA library may have work on it.
    is_shared: AtomicBool,
    /// What keeps the memory alive, if the array does not own it.
    owner: Option<Owner>,
}

impl Drop for Storage {
    fn drop(&mut self) {
        let is_ours = !self.owner.as_ref().is_some_and(|owner| owner.is::<Py<PyAny>>());
        // The pool hands the memory out again at once, and the other library may not have finished with it.
        if *self.is_shared.get_mut() && is_ours {
            _ = cuda::follow_all_streams(self.array.scheme());
        }
    }
}

#[derive(Clone)]
pub enum Memory {
    /// From this address. Only the elements are ours: another thread may be writing between them.
    Host { address: usize, _owner: Owner },
    /// `first` counts the elements from the start of the storage.
    Device { storage: Arc<Storage>, first: usize },
}

/// A strided view of a device's memory. As an argument, it is also what a NumPy array becomes.
#[pyclass(frozen, module = "omnifft._core")]
#[derive(Clone)]
pub struct Data {
    pub memory: Memory,
    pub dtype: DType,
    pub shape: PerAxis<usize>,
    pub strides: PerAxis<isize>,
    #[pyo3(get)]
    pub is_writable: bool,
}

impl FromPyObject<'_, '_> for Data {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::if_ready(&object)?.ok_or_else(|| PyTypeError::new_err("an array's type or alignment is not one of ours"))
    }
}

impl Data {
    /// `object` as it lies, unless it has a type or an alignment that must be changed first.
    pub fn if_ready(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        match object.cast::<PyUntypedArray>() {
            Ok(array) => Ok(host::borrow(array)),
            Err(_) => Ok(Some(object.cast::<Self>()?.get().clone())),
        }
    }

    /// All of `array`. `owner` keeps its memory alive, if it does not itself.
    pub fn on_device(array: AnyArray, owner: Option<Owner>) -> Self {
        let (dtype, shape, strides) = (array.dtype(), array.shape().into(), host::packed_strides(array.shape()));
        let storage = Arc::new(Storage { array, is_shared: AtomicBool::new(false), owner });
        Self { memory: Memory::Device { storage, first: 0 }, dtype, shape, strides, is_writable: true }
    }

    pub fn raw(&self) -> Result<RawView<'_>> {
        match &self.memory {
            Memory::Device { storage, first } => storage.array.window(self.dtype, *first, &self.shape, &self.strides),
            // SAFETY: these are the owner's elements, which it keeps alive. `host::borrow` checked the alignment of NumPy's.
            // The package passes booleans only as 0 or 1, and the manual forbids writing to an operand during a call.
            Memory::Host { address, .. } => unsafe {
                RawView::of_host(*address as *mut u8, self.dtype, &self.shape, &self.strides)
            },
        }
    }

    pub fn view<T: Element>(&self) -> Result<View<'_, T>> {
        self.raw()?.typed()
    }

    /// The elements, to write to. No other operand of the call may overlap them.
    pub fn output(&self) -> Result<Output<'_>> {
        if !self.is_writable {
            return Err(invalid!("the output is read-only"));
        }
        // SAFETY: their owner lets them be written, and the manual forbids other threads to use them during a call.
        unsafe { Output::new(self.raw()?) }
    }

    /// Whether it is one number in host memory, which a kernel can take at its launch.
    pub fn is_number(&self) -> bool {
        self.shape.is_empty() && matches!(self.memory, Memory::Host { .. })
    }

    pub fn owning_scheme(&self) -> Option<&omnifft::Scheme> {
        match &self.memory {
            Memory::Host { .. } => None,
            Memory::Device { storage, .. } => Some(storage.array.scheme()),
        }
    }

    /// From now on, orders each use with the work of other CUDA libraries.
    pub fn share(&self) {
        if let Memory::Device { storage, .. } = &self.memory {
            storage.is_shared.store(true, Relaxed);
        }
    }

    fn sharing_scheme(&self) -> Option<&omnifft::Scheme> {
        let is_shared = matches!(&self.memory, Memory::Device { storage, .. } if storage.is_shared.load(Relaxed));
        self.owning_scheme().filter(|_| is_shared)
    }
}

/// Runs `work` after all that other libraries have queued on the memory of `operands`, and before all that they queue later.
#[inline]
pub fn in_turn<R>(operands: &[&Data], work: impl FnOnce() -> Result<R>) -> Result<R> {
    let mut schemes: SmallVec<[_; 2]> = operands.iter().filter_map(|data| data.sharing_scheme()).collect();
    // All of Python's schemes on one device have one stream.
    schemes.dedup_by_key(|scheme| scheme.device_index());
    schemes.iter().try_for_each(|scheme| cuda::follow_all_streams(scheme))?;
    let result = work();
    schemes.iter().try_for_each(|scheme| cuda::precede_all_streams(scheme))?;
    result
}

/// A packed copy on the current scheme.
pub fn copy_of(view: &RawView<'_>) -> Result<AnyArray> {
    let mut copy = AnyArray::unwritten(&omnifft::Scheme::current()?, view.dtype(), view.shape())?;
    copy.output().copy_from(view)?;
    Ok(copy)
}

#[pymethods]
impl Data {
    /// Other elements of the same device array, or with `of_parts` other real and imaginary parts, which then are what
    /// `first` and `strides` count. The bounds are checked at each use.
    #[pyo3(signature = (first, shape, strides, of_parts = false))]
    pub fn window(&self, first: usize, shape: Vec<usize>, strides: Vec<isize>, of_parts: bool) -> PyResult<Self> {
        let Memory::Device { storage, .. } = &self.memory else {
            return Err(PyValueError::new_err("index the NumPy array instead"));
        };
        let memory = Memory::Device { storage: storage.clone(), first };
        let dtype = if of_parts { self.dtype.part() } else { self.dtype };
        Ok(Self { memory, dtype, shape: shape.into(), strides: strides.into(), is_writable: self.is_writable })
    }

    fn read_only(&self) -> Self {
        Self { is_writable: false, ..self.clone() }
    }

    #[getter]
    fn first(&self) -> usize {
        if let Memory::Device { first, .. } = self.memory { first } else { 0 }
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.strides)
    }

    #[getter]
    fn code(&self) -> &'static str {
        code_of(self.dtype)
    }

    #[getter]
    fn scheme(&self) -> Option<Scheme> {
        self.owning_scheme().cloned().map(Scheme)
    }
}

/// A new array. It reaches Python as NumPy's if it is in host memory, and otherwise as a [`Data`].
pub struct NewArray(pub AnyArray);

impl<T: Element> From<Array<T>> for NewArray {
    fn from(array: Array<T>) -> Self {
        Self(array.into())
    }
}

impl<'py> IntoPyObject<'py> for NewArray {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0.view().is_on_host() {
            true => host::hand_over(py, self.0),
            false => Ok(Bound::new(py, Data::on_device(self.0, None))?.into_any()),
        }
    }
}

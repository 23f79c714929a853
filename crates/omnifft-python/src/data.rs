//! Operands and results, whose element types are known only at run time.

use std::ptr::NonNull;
use std::sync::Arc;

use ndarray::{ArrayViewD, Axis, ShapeBuilder};
use omnifft::{Array, AsView, DType, Element, Error, Result, View};
use omnifft_core::internal::AnyArray;
use parking_lot::{Mutex, RecursiveRwLock, RecursiveRwLockReadGuard};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{choose, exception};
use crate::scheme::Scheme;

/// The element types, under NumPy's codes.
const CODES: [(&str, DType); 13] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("u1", DType::U8),
    ("i2", DType::I16),
    ("u2", DType::U16),
    ("i4", DType::I32),
    ("u4", DType::U32),
    ("i8", DType::I64),
    ("u8", DType::U64),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::C32),
    ("c16", DType::C64),
];

pub fn dtype_of(code: &str) -> Result<DType> {
    choose("dtype", code, &CODES)
}

pub fn code_of(dtype: DType) -> &'static str {
    CODES.iter().find(|known| known.1 == dtype).expect("no function here makes another type").0
}

/// NumPy's name for a type, which counts the bits of both parts of a complex number.
pub fn name_of(dtype: DType) -> String {
    let kind = match code_of(dtype).as_bytes()[0] {
        b'b' => return "bool".into(),
        b'i' => "int",
        b'u' => "uint",
        b'f' => "float",
        _ => "complex",
    };
    format!("{kind}{}", 8 * dtype.size())
}

/// Calls `$then!([types] ..)` with the types of a family, narrowest first.
macro_rules! family {
    (Element, $then:ident!($($rest:tt)*)) => {
        $then!([bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*)
    };
    (Arithmetic, $then:ident!($($rest:tt)*)) => {
        $then!([i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*)
    };
    (Number, $then:ident!($($rest:tt)*)) => { $then!([i8, u8, i16, u16, i32, u32, i64, u64, f32, f64] $($rest)*) };
    (Bitwise, $then:ident!($($rest:tt)*)) => { $then!([bool, i8, u8, i16, u16, i32, u32, i64, u64] $($rest)*) };
    (Integer, $then:ident!($($rest:tt)*)) => { $then!([i8, u8, i16, u16, i32, u32, i64, u64] $($rest)*) };
    (Signal, $then:ident!($($rest:tt)*)) => { $then!([f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*) };
    (Real, $then:ident!($($rest:tt)*)) => { $then!([f32, f64] $($rest)*) };
    (Complex, $then:ident!($($rest:tt)*)) => { $then!([omnifft::Complex32, omnifft::Complex64] $($rest)*) };
    ($types:tt, $then:ident!($($rest:tt)*)) => { $then!($types $($rest)*) };
}

/// Evaluates `$body` with `$T` as the type of `$dtype`, which must be in the family.
macro_rules! with_type {
    ([$($type:ty),*] @ $dtype:expr, $T:ident, $body:expr) => {
        match $dtype {
            $(<$type as omnifft::Element>::DTYPE => {
                type $T = $type;
                $body
            })*
            other => Err(omnifft::Error::Unsupported(format!("this function does not take {}", $crate::data::name_of(other)))),
        }
    };
    ($dtype:expr, |$T:ident: $family:tt| $body:expr) => {
        $crate::data::family!($family, with_type!(@ $dtype, $T, $body))
    };
}
pub(crate) use {family, with_type};

enum Storage {
    /// A Python buffer, of which only the elements are ours to read: another thread may be writing between them.
    Borrowed(PyUntypedBuffer),
    /// One call may read an array several times, as in `x + x`, so the lock must be recursive.
    Owned { array: Box<RecursiveRwLock<AnyArray>>, scheme: omnifft::Scheme },
}

/// Held during each assignment. Otherwise `x[:] = y` and `y[:] = x` on two threads could wait for each other.
static ASSIGNING: Mutex<()> = Mutex::new(());

/// A strided view of a NumPy array's memory, or of a device's.
#[pyclass(frozen, module = "omnifft._core")]
pub struct Data {
    storage: Arc<Storage>,
    pub dtype: DType,
    /// How many elements the first is from the lowest address of the storage.
    #[pyo3(get)]
    first: usize,
    #[pyo3(get)]
    pub shape: Vec<usize>,
    #[pyo3(get)]
    strides: Vec<isize>,
}

/// The elements of a [`Data`], under their type.
pub enum Operand<'a, T> {
    Borrowed(ArrayViewD<'a, T>),
    Owned(RecursiveRwLockReadGuard<'a, AnyArray>, &'a Data),
}

impl<T: Element> AsView for Operand<'_, T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        match self {
            Self::Borrowed(elements) => elements.as_view(),
            Self::Owned(array, data) => data.within(array).expect("`Data::operand` has checked it"),
        }
    }
}

impl Data {
    pub fn own<T: Element>(array: Array<T>) -> Self {
        let (shape, strides) = (array.shape().to_vec(), array.view().strides().to_vec());
        let scheme = array.scheme().clone();
        let storage = Storage::Owned { array: Box::new(RecursiveRwLock::new(array.into())), scheme };
        Self { storage: Arc::new(storage), dtype: T::DTYPE, first: 0, shape, strides }
    }

    fn within<'a, T: Element>(&self, array: &'a AnyArray) -> Result<View<'a, T>> {
        array.elements()?.strided(self.first, self.shape.as_slice(), self.strides.as_slice())
    }

    /// Overwrites these elements of a device array with `source`, which is broadcast to fit and may overlap them.
    pub fn assign<T: Element>(&self, source: &Self) -> Result<()> {
        let Storage::Owned { array, scheme } = &*self.storage else {
            return Err(Error::InvalidArgument("borrowed memory cannot be written to".into()));
        };
        if Arc::ptr_eq(&self.storage, &source.storage) {
            // Python ends `x[key] += y` by assigning that view to itself.
            if (self.first, &self.shape, &self.strides) == (source.first, &source.shape, &source.strides) {
                return Ok(());
            }
            let copy = scheme.run(|| Array::from_data(&source.operand::<T>()?))?;
            return self.assign::<T>(&Self::own(copy));
        }
        let _alone = ASSIGNING.lock();
        let (mut array, source) = (array.write(), source.operand::<T>()?);
        array.elements_mut()?.strided(self.first, self.shape.as_slice(), self.strides.as_slice())?.copy_from(&source)
    }

    pub fn is_borrowed(&self) -> bool {
        matches!(*self.storage, Storage::Borrowed(_))
    }

    pub fn operand<T: Element>(&self) -> Result<Operand<'_, T>> {
        if self.dtype != T::DTYPE {
            return Err(Error::InvalidArgument(format!("expected the type {:?}, got {:?}", T::DTYPE, self.dtype)));
        }
        match &*self.storage {
            Storage::Owned { array, .. } => {
                let array = array.read();
                self.within::<T>(&array)?;
                Ok(Operand::Owned(array, self))
            }
            Storage::Borrowed(buffer) => {
                // ndarray takes no negative strides, so those axes start from their other end, and are then turned.
                let lowest = match self.shape.contains(&0) {
                    true => NonNull::dangling().as_ptr(),
                    false => buffer.buf_ptr().cast::<T>().wrapping_sub(self.first),
                };
                let upward: Vec<usize> = self.strides.iter().map(|stride| stride.unsigned_abs()).collect();
                // SAFETY: these are the buffer's own elements, which it keeps alive, and whose alignment `new` checked.
                // An empty buffer has strides of 0. The package passes booleans only as 0 or 1, and the manual forbids
                // writing to an operand during a call.
                let mut elements = unsafe { ArrayViewD::from_shape_ptr(self.shape[..].strides(&upward), lowest) };
                for (axis, _) in self.strides.iter().enumerate().filter(|(_, stride)| stride.is_negative()) {
                    elements.invert_axis(Axis(axis));
                }
                Ok(Operand::Borrowed(elements))
            }
        }
    }
}

#[pymethods]
impl Data {
    /// Borrows the memory of `array`, which needs at least one axis. If `is_number`, its only element stands for an
    /// array with none.
    #[new]
    #[pyo3(signature = (array, code, is_number = false))]
    fn new(array: &Bound<'_, PyAny>, code: &str, is_number: bool) -> PyResult<Self> {
        let dtype = dtype_of(code).map_err(|error| exception(array.py(), &error))?;
        let buffer = PyUntypedBuffer::get(array)?;
        let (size, address) = (dtype.size(), buffer.buf_ptr() as usize);
        let shape = if is_number && buffer.shape() == [1] { Vec::new() } else { buffer.shape().to_vec() };
        let is_empty = shape.contains(&0);
        let steps =
            || shape.iter().zip(buffer.strides()).map(|(&len, &step)| if len > 1 && !is_empty { step } else { 0 });
        let alignment = if dtype.is_complex() { size / 2 } else { size };
        let is_aligned =
            (is_empty || address.is_multiple_of(alignment)) && steps().all(|step| step % size as isize == 0);
        if buffer.item_size() != size || buffer.suboffsets().is_some() || !is_aligned {
            return Err(PyValueError::new_err(format!("the buffer is not a whole number of aligned {code} elements")));
        }
        let strides: Vec<isize> = steps().map(|step| step / size as isize).collect();
        let downward = shape.iter().zip(&strides).filter(|(_, stride)| stride.is_negative());
        let first = downward.map(|(len, stride)| (len - 1) * stride.unsigned_abs()).sum();
        Ok(Self { storage: Arc::new(Storage::Borrowed(buffer)), dtype, first, shape, strides })
    }

    /// Other elements of the same device array, or with `of_parts` other real and imaginary parts, which then are what
    /// `first` and `strides` count. The bounds are checked at each use.
    #[pyo3(signature = (first, shape, strides, of_parts = false))]
    fn window(&self, first: usize, shape: Vec<usize>, strides: Vec<isize>, of_parts: bool) -> PyResult<Self> {
        if self.is_borrowed() {
            return Err(PyValueError::new_err("borrowed memory has no windows; index the NumPy array instead"));
        }
        let dtype = if of_parts { self.dtype.part() } else { self.dtype };
        Ok(Self { storage: self.storage.clone(), dtype, first, shape, strides })
    }

    #[getter]
    fn code(&self) -> &'static str {
        code_of(self.dtype)
    }

    #[getter]
    fn scheme(&self) -> Option<Scheme> {
        match &*self.storage {
            Storage::Borrowed(_) => None,
            Storage::Owned { scheme, .. } => Some(Scheme(scheme.clone())),
        }
    }
}

/// A result in host memory, which NumPy takes over with no copy.
#[pyclass(frozen, module = "omnifft._core")]
pub struct HostResult {
    /// What frees the memory.
    _owner: Box<dyn Send + Sync>,
    address: usize,
    dtype: DType,
    shape: Vec<usize>,
}

impl HostResult {
    pub fn from_vec<T: Element>(mut values: Vec<T>, shape: Vec<usize>) -> Self {
        Self { address: values.as_mut_ptr() as usize, _owner: Box::new(values), dtype: T::DTYPE, shape }
    }
}

#[pymethods]
impl HostResult {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", pyo3::types::PyTuple::new(py, &self.shape)?)?;
        interface.set_item("typestr", format!("{order}{}", code_of(self.dtype)))?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}

/// A result, wherever it is.
#[derive(IntoPyObject)]
pub enum Output {
    Host(HostResult),
    Device(Data),
}

impl<T: Element> From<Array<T>> for Output {
    fn from(array: Array<T>) -> Self {
        // A small array may hold its elements inline, so it must have stopped moving.
        let mut array = Box::new(array);
        match array.as_mut_slice().map(|values| values.as_mut_ptr() as usize) {
            Some(address) => {
                Self::Host(HostResult { address, dtype: T::DTYPE, shape: array.shape().to_vec(), _owner: array })
            }
            None => Self::Device(Data::own(*array)),
        }
    }
}

//! NumPy's arrays: reading them where they lie, and making them over our memory.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;

use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use omnifft::DType;
use omnifft::device::Address;
use omnifft_core::internal::{AnyArray, RawView};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::data::{Data, Memory, PerAxis};
use crate::dtype::{code_of, of_kind};

/// The elements of `array`, if they are aligned, in this machine's byte order, and of one of our types.
pub fn borrow(array: &Bound<'_, PyUntypedArray>) -> Option<Data> {
    let description = array.dtype();
    let dtype = of_kind(description.kind(), description.itemsize())?;
    let (shape, size) = (array.shape(), dtype.size() as isize);
    let is_empty = shape.contains(&0);
    // NumPy allows any stride on an axis that is never stepped along, and any address if there is no element.
    let steps = || shape.iter().zip(array.strides()).map(|(&len, &step)| if len > 1 && !is_empty { step } else { 0 });
    // SAFETY: the array is alive, and these fields are NumPy's public layout.
    let fields = unsafe { &*_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
    let address = if is_empty { Address::NOWHERE.base } else { fields.data.cast() } as usize;
    let is_aligned = address.is_multiple_of(dtype.part().size()) && steps().all(|step| step % size == 0);
    (is_aligned && description.is_native_byteorder() != Some(false)).then(|| Data {
        memory: Memory::Host { address, _owner: Arc::new(array.clone().unbind()) },
        dtype,
        shape: shape.into(),
        strides: steps().map(|step| step / size).collect(),
        is_writable: fields.flags & NPY_ARRAY_WRITEABLE != 0,
    })
}

/// The strides of `shape` in C order.
pub fn packed_strides(shape: &[usize]) -> PerAxis<isize> {
    (1..=shape.len()).map(|next| shape[next..].iter().map(|&len| len.max(1) as isize).product()).collect()
}

/// The `base` of a NumPy array that omnifft made.
#[pyclass(frozen, module = "omnifft._core")]
struct HostMemory(AnyArray);

/// A NumPy array that takes over `array`, which is in host memory.
pub fn hand_over(py: Python<'_>, array: AnyArray) -> PyResult<Bound<'_, PyAny>> {
    let owner = Bound::new(py, HostMemory(array))?;
    // SAFETY: the array is packed, and `owner` has it.
    unsafe { lend(&owner.get().0.view(), owner.clone().into_any()) }
}

/// A NumPy array over the elements of `view`.
///
/// # Safety
///
/// They must be packed, in host memory, and alive for as long as `owner` is.
pub unsafe fn lend<'py>(view: &RawView<'_>, owner: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, shape) = (owner.py(), view.shape());
    let description = description_of(py, view.dtype())?.into_dtype_ptr();
    // SAFETY: NumPy only reads the shape, and takes over the references to the description and the owner.
    unsafe {
        let (class, rank) = (get_type_object(py, NpyTypes::PyArray_Type), shape.len() as c_int);
        let (shape, first) = (shape.as_ptr().cast_mut().cast(), view.address().as_ptr());
        let flags = NPY_ARRAY_WRITEABLE;
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            class,
            description,
            rank,
            shape,
            null_mut(),
            first,
            flags,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

fn description_of(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    const TYPES: usize = DType::C64 as usize + 1;
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; TYPES] = [const { PyOnceLock::new() }; TYPES];
    let known =
        KNOWN[dtype as usize].get_or_try_init(py, || PyArrayDescr::new(py, code_of(dtype)).map(Bound::unbind))?;
    Ok(known.bind(py).clone())
}

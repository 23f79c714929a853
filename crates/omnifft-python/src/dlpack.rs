//! CUDA memory that passes between libraries: DLPack's capsules, and pointers for `__cuda_array_interface__`.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::Arc;

use omnifft::{Error, cuda};
use omnifft_core::invalid;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::{call, raised};
use crate::data::Data;
use crate::dtype::{code_of, dtype_of, kind_of, of_kind};
use crate::host::packed_strides;
use crate::scheme::Scheme;

const PLAIN: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";
const VERSION: [u32; 2] = [1, 0];
const CUDA: i32 = 2;
const READ_ONLY: u64 = 1;
const IS_COPY: u64 = 2;

/// DLPack's codes for NumPy's kinds.
const KINDS: [(u8, u8); 5] = [(0, b'i'), (1, b'u'), (2, b'f'), (5, b'c'), (6, b'b')];

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_kind: i32,
    device_index: i32,
    rank: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null stands for C order.
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Plain {
    tensor: Tensor,
    context: *mut c_void,
    delete: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    delete: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// What a capsule of ours points to. It starts with the part that the other library knows.
#[repr(C)]
struct Export<Header> {
    header: Header,
    /// The shape and then the strides.
    _axes: Vec<i64>,
    _data: Data,
}

/// The address, the type's code, the shape, the strides in elements unless it is in C order, and whether it may be written.
type Description = (u64, String, Vec<usize>, Option<Vec<isize>>, bool);

/// # Safety
///
/// `header` must come from `export`, and not be used again.
unsafe extern "C" fn delete<Header>(header: *mut Header) {
    // SAFETY: the header starts a boxed `Export`. Nothing in that needs the GIL to be dropped.
    drop(unsafe { Box::from_raw(header.cast::<Export<Header>>()) });
}

/// A library that takes a capsule renames it, and then deletes the tensor itself.
///
/// # Safety
///
/// `capsule` must come from `export`, and be about to go.
unsafe extern "C" fn delete_unless_taken(capsule: *mut ffi::PyObject) {
    // SAFETY: each name is only given to a pointer of that type.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, PLAIN.as_ptr()) != 0 {
            delete::<Plain>(ffi::PyCapsule_GetPointer(capsule, PLAIN.as_ptr()).cast());
        } else if ffi::PyCapsule_IsValid(capsule, VERSIONED.as_ptr()) != 0 {
            delete::<Versioned>(ffi::PyCapsule_GetPointer(capsule, VERSIONED.as_ptr()).cast());
        }
    }
}

/// The pointer to the first element. All that any library queues from now on follows our work on it.
#[pyfunction]
pub fn share(py: Python<'_>, data: Data) -> PyResult<u64> {
    call(py, || {
        cuda::precede_all_streams(data.owning_scheme().ok_or_else(|| invalid!("the array is not on a GPU"))?)?;
        data.share();
        Ok(if data.shape.contains(&0) { 0 } else { data.raw()?.address().as_ptr::<u8>() as u64 })
    })
}

/// A capsule that [`share`]s `data`, and keeps it alive.
#[pyfunction]
pub fn export(py: Python<'_>, data: Data, is_versioned: bool, is_copy: bool) -> PyResult<Bound<'_, PyAny>> {
    let (pointer, rank) = (share(py, data.clone())?, data.shape.len());
    let lens = data.shape.iter().map(|&len| len as i64);
    let axes = Vec::from_iter(lens.chain(data.strides.iter().map(|&stride| stride as i64)));
    let tensor = Tensor {
        data: pointer as *mut c_void,
        device_kind: CUDA,
        device_index: data.owning_scheme().map_or(0, |scheme| scheme.device_index() as i32),
        rank: rank as i32,
        type_code: KINDS.iter().find(|known| known.1 == kind_of(data.dtype)).expect("each kind has a code").0,
        bits: 8 * data.dtype.size() as u8,
        lanes: 1,
        shape: axes.as_ptr(),
        strides: axes[rank..].as_ptr(),
        byte_offset: 0,
    };
    let flags = if data.is_writable { 0 } else { READ_ONLY } | if is_copy { IS_COPY } else { 0 };
    let context = std::ptr::null_mut();
    let (export, name) = if is_versioned {
        let header = Versioned { version: VERSION, context, delete: Some(delete), flags, tensor };
        (Box::into_raw(Box::new(Export { header, _axes: axes, _data: data })).cast(), VERSIONED)
    } else {
        let header = Plain { tensor, context, delete: Some(delete) };
        (Box::into_raw(Box::new(Export { header, _axes: axes, _data: data })).cast(), PLAIN)
    };
    // SAFETY: the name is static, and is the one by which the destructor knows this pointer's type.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(export, name.as_ptr(), Some(delete_unless_taken))) }
}

/// What another library's capsule holds. That lives as long as the capsule. An unversioned one cannot allow writing.
#[pyfunction]
pub fn describe(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    let unsupported = |what: String| raised(capsule.py(), Err(Error::Unsupported(what)));
    // SAFETY: DLPack gives each name to a pointer of that type, and every version starts with its number.
    let (tensor, is_writable) = unsafe {
        match capsule.is_valid_checked(Some(VERSIONED)) {
            true => {
                let header: NonNull<Versioned> = capsule.pointer_checked(Some(VERSIONED))?.cast();
                match header.cast::<u32>().read() {
                    major if major == VERSION[0] => (&header.as_ref().tensor, header.as_ref().flags & READ_ONLY == 0),
                    major => {
                        return unsupported(format!("omnifft reads DLPack 1, and this array is of DLPack {major}"));
                    }
                }
            }
            false => (&capsule.pointer_checked(Some(PLAIN))?.cast::<Plain>().as_ref().tensor, false),
        }
    };
    let &Tensor { type_code, bits, lanes, .. } = tensor;
    let kind = KINDS.iter().find(|known| known.0 == type_code).filter(|_| lanes == 1 && bits % 8 == 0);
    let Some(dtype) = kind.and_then(|kind| of_kind(kind.1, usize::from(bits / 8))) else {
        return unsupported(format!("omnifft has no arrays of DLPack's type {type_code} with {bits} bits; convert it"));
    };
    // SAFETY: both lists have a number for each axis.
    let list = |first: *const i64| (0..tensor.rank as usize).map(move |axis| unsafe { first.add(axis).read() });
    let shape = list(tensor.shape).map(|len| len as usize).collect();
    let strides = (!tensor.strides.is_null()).then(|| list(tensor.strides).map(|stride| stride as isize).collect());
    Ok((tensor.data as u64 + tensor.byte_offset, code_of(dtype).into(), shape, strides, is_writable))
}

/// A view of the memory that `owner` has described, and keeps alive.
#[pyfunction]
pub fn wrap(py: Python<'_>, scheme: &Scheme, description: Description, owner: Py<PyAny>) -> PyResult<Data> {
    let (pointer, code, shape, strides, is_writable) = description;
    let mut strides = strides.unwrap_or_else(|| packed_strides(&shape).to_vec());
    let is_empty = shape.contains(&0);
    strides.iter_mut().zip(&shape).filter(|(_, len)| is_empty || **len == 1).for_each(|(stride, _)| *stride = 0);
    // The array reaches from the lowest element to the highest.
    let reaches = || shape.iter().zip(&strides).map(|(&len, &stride)| stride.saturating_mul(len as isize - 1));
    let first: usize = reaches().filter(|reach| *reach < 0).map(isize::unsigned_abs).sum();
    let span = if is_empty { 0 } else { reaches().map(isize::unsigned_abs).fold(1, usize::saturating_add) };
    let array = call(py, || {
        let dtype = dtype_of(&code)?;
        // SAFETY: both protocols promise that the elements live as long as `owner`, and `share` orders the work on them.
        unsafe { cuda::wrap_untyped(&scheme.0, pointer.wrapping_sub((first * dtype.size()) as u64), dtype, &[span]) }
    })?;
    let data =
        Data { is_writable, ..Data::on_device(array, Some(Arc::new(owner))) }.window(first, shape, strides, false)?;
    data.share();
    Ok(data)
}

/// The index of the GPU whose memory `pointer` is in.
#[pyfunction]
pub fn device_of(py: Python<'_>, pointer: u64) -> PyResult<usize> {
    call(py, || cuda::device_of(pointer))
}

//! Memory and streams that other CUDA libraries own, and ours as they see them.

use std::ffi::c_void;

use omnifft_core::device::{Address, Queue};
use omnifft_core::internal::AnyArray;
use omnifft_core::{Array, AsView, AsViewMut, Result, Scheme, Shape, invalid};
use omnifft_ir::{DType, Element};

use crate::driver::{self, call, fetch};
use crate::queue::{Event, Stream};

/// What `cuMemAlloc` aligns to.
const ALIGNMENT: u64 = 256;

/// The attribute of a pointer that is its device's index.
const DEVICE_ORDINAL: i32 = 9;

/// `scheme` with its work on the caller's `CUstream`, where null is the legacy default stream.
///
/// Work on it follows what the caller has queued there, and what the caller queues later follows that.
///
/// # Safety
///
/// The stream must belong to the primary context of the scheme's device, as those of cudarc and of CUDA's runtime do. It must
/// outlive the result, and every array and plan that has been used with that.
pub unsafe fn on_stream(scheme: &Scheme, stream: *mut c_void) -> Result<Scheme> {
    let context = Stream::enter(scheme)?.0.context;
    // SAFETY: the stream is of this context, which is the device's, and lives long enough.
    Ok(unsafe { scheme.with_queue(Box::new(Stream::borrowed(context, stream))) })
}

/// The `CUstream` that `scheme` queues its work on.
pub fn stream(scheme: &Scheme) -> Result<*mut c_void> {
    Ok(Stream::enter(scheme)?.0.handle)
}

/// An array over the caller's device memory, in C order. Nothing is copied, and dropping it frees nothing.
///
/// A pointer that is not to the scheme's device, or is not aligned to the size of an element, is an error.
///
/// # Safety
///
/// The memory must hold that many valid elements until the array is dropped and `scheme` has done the work queued by then.
/// Other work on it must be ordered with that of `scheme`, as it is on [one stream](on_stream).
pub unsafe fn wrap<T: Element>(scheme: &Scheme, pointer: u64, shape: impl Into<Shape>) -> Result<Array<T>> {
    // SAFETY: the contract is the same.
    unsafe { wrap_untyped(scheme, pointer, T::DTYPE, shape.into().as_ref()) }?.into_typed()
}

/// [`wrap`], for a type that is a run-time value.
///
/// # Safety
///
/// As for [`wrap`].
#[doc(hidden)]
pub unsafe fn wrap_untyped(scheme: &Scheme, pointer: u64, dtype: DType, shape: &[usize]) -> Result<AnyArray> {
    Stream::enter(scheme).map(drop)?;
    if shape.contains(&0) {
        return AnyArray::unwritten(scheme, dtype, shape);
    }
    if !pointer.is_multiple_of(dtype.size() as u64) {
        return Err(invalid!("elements of {dtype} must be aligned to {} bytes, got {pointer:#x}", dtype.size()));
    }
    match device_of(pointer)? {
        index if index == scheme.device_index() => {}
        index => return Err(invalid!("the memory at {pointer:#x} is on cuda:{index}, and the scheme is {scheme}")),
    }
    let offset = pointer % ALIGNMENT;
    let address = Address::new((pointer - offset) as *mut u8).add_bytes(offset as isize);
    // SAFETY: the memory is the device's and is aligned, and the caller answers for its size and its life.
    unsafe { AnyArray::from_address(scheme, dtype, shape, address) }
}

/// The index of the device whose memory `pointer` is in.
#[doc(hidden)]
pub fn device_of(pointer: u64) -> Result<usize> {
    driver::initialize()?;
    // SAFETY: the attribute is an `int`, which the call writes. It takes any pointer.
    let index = unsafe { fetch(|index: *mut i32| call!(cuPointerGetAttribute(index.cast(), DEVICE_ORDINAL, pointer))) };
    index.map(|index| index as usize).map_err(|error| invalid!("{pointer:#x} is not in a GPU's memory: {error}"))
}

/// The device pointer to the first element of `data`, for work that reads it on [`scheme`'s stream](stream).
pub fn pointer(scheme: &Scheme, data: &(impl AsView + ?Sized)) -> Result<u64> {
    Stream::enter(scheme).map(drop)?;
    Ok(data.as_view().as_raw().address_for(scheme, false)?.as_ptr::<u8>() as u64)
}

/// [`pointer()`], for work that may write too.
pub fn pointer_mut(scheme: &Scheme, data: &mut (impl AsViewMut + ?Sized)) -> Result<u64> {
    Stream::enter(scheme).map(drop)?;
    Ok(data.as_view_mut().as_view().as_raw().address_for(scheme, true)?.as_ptr::<u8>() as u64)
}

/// Makes later work on `scheme` wait for all that any library has queued on its device, on whichever stream.
#[doc(hidden)]
pub fn follow_all_streams(scheme: &Scheme) -> Result<()> {
    let (stream, _entered) = Stream::enter(scheme)?;
    // SAFETY: the call takes no arguments.
    let Some(events) = driver::context_events() else { return unsafe { call!(cuCtxSynchronize()) } };
    let event = Event::new()?;
    // SAFETY: the context, the stream and the event are alive.
    unsafe {
        call!(events => cuCtxRecordEvent(stream.context.handle, event.0))?;
        call!(cuStreamWaitEvent(stream.handle, event.0, 0))
    }
}

/// Makes all that any library queues on the device from now on wait for the work of `scheme` so far.
#[doc(hidden)]
pub fn precede_all_streams(scheme: &Scheme) -> Result<()> {
    let (stream, _entered) = Stream::enter(scheme)?;
    let Some(events) = driver::context_events() else { return stream.synchronize() };
    let event = Event::new()?;
    // SAFETY: the context, the stream and the event are alive.
    unsafe {
        call!(cuEventRecord(event.0, stream.handle))?;
        call!(events => cuCtxWaitEvent(stream.context.handle, event.0))
    }
}

//! Streams, and transfers through pinned memory.

use std::any::Any;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUstream, CUstream_flags};
use omnifft_core::device::{Address, Queue};
use omnifft_core::{Result, Scheme, invalid};
use parking_lot::Mutex;

use crate::driver::{Context, Entered, call, fetch};

/// A transfer moves this much at a time. With two buffers, the host fills one while the other travels.
const BUFFER_BYTES: usize = 2 << 20;

struct Event(CUevent);

impl Event {
    fn new() -> Result<Self> {
        // SAFETY: the call writes the event.
        unsafe { fetch(|event| call!(cuEventCreate(event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))).map(Self) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event that is still waited for.
        _ = unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}

/// Pinned host memory, with an event that marks the end of the last copy that uses it.
struct PinnedBuffer {
    memory: *mut c_void,
    done: Event,
}

impl PinnedBuffer {
    fn new() -> Result<Self> {
        let done = Event::new()?;
        // SAFETY: the call writes the pointer. Flags of 0 keep the memory quick to read.
        Ok(Self { memory: unsafe { fetch(|memory| call!(cuMemHostAlloc(memory, BUFFER_BYTES, 0)))? }, done })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive. One that was never recorded counts as complete.
        unsafe { call!(cuEventSynchronize(self.done.0)) }
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // SAFETY: no copy uses the memory after the wait.
        _ = self.wait().map(|()| unsafe { sys::cuMemFreeHost(self.memory) });
    }
}

pub(crate) struct Stream {
    pub context: Context,
    pub handle: CUstream,
    /// Made by the first transfer. The first buffer is the one that has been idle for longer.
    staging: Mutex<Option<[PinnedBuffer; 2]>>,
}

// SAFETY: any thread may use a stream, and the staging memory is behind a lock.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(context: Context) -> Result<Self> {
        let _entered = context.enter()?;
        // SAFETY: the call writes the stream.
        let handle =
            unsafe { fetch(|stream| call!(cuStreamCreate(stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)))? };
        Ok(Self { context, handle, staging: Mutex::new(None) })
    }

    /// The stream of `scheme`, with its context made current.
    #[inline]
    pub fn enter(scheme: &Scheme) -> Result<(&Self, Entered)> {
        let stream = (scheme.queue() as &dyn Any)
            .downcast_ref::<Self>()
            .ok_or_else(|| invalid!("{scheme} is not a CUDA scheme"))?;
        Ok((stream, stream.context.enter()?))
    }

    fn with_staging(&self, transfer: impl FnOnce(&mut [PinnedBuffer; 2]) -> Result<()>) -> Result<()> {
        let _entered = self.context.enter()?;
        match &mut *self.staging.lock() {
            Some(buffers) => transfer(buffers),
            none => transfer(none.insert([PinnedBuffer::new()?, PinnedBuffer::new()?])),
        }
    }
}

fn device_pointer(first: Address, buffer: usize) -> u64 {
    first.add_bytes((buffer * BUFFER_BYTES) as isize).as_ptr::<u8>() as u64
}

impl Queue for Stream {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        self.with_staging(|buffers| {
            for (index, bytes) in from.chunks(BUFFER_BYTES).enumerate() {
                let buffer = &buffers[0];
                buffer.wait()?;
                // SAFETY: the buffer is idle and large enough, and `to` has room for all of `from`.
                unsafe {
                    bytes.as_ptr().copy_to_nonoverlapping(buffer.memory.cast(), bytes.len());
                    call!(cuMemcpyHtoDAsync_v2(device_pointer(to, index), buffer.memory, bytes.len(), self.handle))?;
                    call!(cuEventRecord(buffer.done.0, self.handle))?;
                }
                buffers.swap(0, 1);
            }
            Ok(())
        })
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        let total = to.len();
        self.with_staging(|buffers| {
            // SAFETY: the stream orders this after any upload from the buffer, and `from` has `total` bytes.
            let request = |index: usize| unsafe {
                let buffer = &buffers[index % 2];
                let len = total.saturating_sub(index * BUFFER_BYTES).min(BUFFER_BYTES);
                if len == 0 {
                    return Ok(());
                }
                call!(cuMemcpyDtoHAsync_v2(buffer.memory, device_pointer(from, index), len, self.handle))?;
                call!(cuEventRecord(buffer.done.0, self.handle))
            };
            request(0)?;
            for (index, bytes) in to.chunks_mut(BUFFER_BYTES).enumerate() {
                request(index + 1)?;
                buffers[index % 2].wait()?;
                // SAFETY: that many bytes have arrived in the buffer.
                unsafe { bytes.as_mut_ptr().copy_from_nonoverlapping(buffers[index % 2].memory.cast(), bytes.len()) };
            }
            Ok(())
        })
    }

    fn synchronize(&self) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.handle)) }
    }

    fn wait_for(&self, other: &dyn Queue) -> Result<()> {
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return other.synchronize() };
        let _entered = self.context.enter()?;
        let event = Event::new()?;
        // SAFETY: both streams and the event are alive.
        unsafe {
            call!(cuEventRecord(event.0, other.handle))?;
            call!(cuStreamWaitEvent(self.handle, event.0, 0))
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The buffers need the context too. Without one, there is nothing of this process's to release.
        let buffers = self.staging.get_mut().take();
        let Ok(_entered) = self.context.enter() else { return std::mem::forget(buffers) };
        drop(buffers);
        // SAFETY: the driver finishes a destroyed stream's work before it releases it.
        _ = unsafe { sys::cuStreamDestroy_v2(self.handle) };
    }
}

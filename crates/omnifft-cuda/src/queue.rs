//! Streams, and transfers through pinned memory.

use std::any::Any;
use std::ffi::c_void;
use std::mem::MaybeUninit;

use omnifft_codegen::{PINNED_BYTES, Pinned, Relay};
use omnifft_core::device::{Address, Queue};
use omnifft_core::{Result, Scheme, invalid};
use parking_lot::Mutex;

use crate::driver::{Context, Entered, Handle, call, fetch};

const EVENT_DISABLE_TIMING: u32 = 2;
const STREAM_NON_BLOCKING: u32 = 1;

pub(crate) struct Event(pub Handle);

impl Event {
    pub fn new() -> Result<Self> {
        // SAFETY: the call writes the event.
        unsafe { fetch(|event| call!(cuEventCreate(event, EVENT_DISABLE_TIMING))).map(Self) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event that is still waited for.
        _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}

/// Pinned host memory, with an event that marks the end of the last copy that uses it.
struct PinnedBuffer {
    stream: Handle,
    memory: *mut c_void,
    done: Event,
}

impl PinnedBuffer {
    fn new(stream: Handle) -> Result<Self> {
        let done = Event::new()?;
        // SAFETY: the call writes the pointer. Flags of 0 keep the memory quick to read.
        Ok(Self { stream, memory: unsafe { fetch(|memory| call!(cuMemHostAlloc(memory, PINNED_BYTES, 0)))? }, done })
    }
}

// SAFETY: the allocation has that size, and each copy records the event.
unsafe impl Pinned for PinnedBuffer {
    fn memory(&self) -> *mut u8 {
        self.memory.cast()
    }

    fn wait(&mut self) -> Result<()> {
        // SAFETY: the event is alive. One that was never recorded counts as complete.
        unsafe { call!(cuEventSynchronize(self.done.0)) }
    }

    unsafe fn send(&mut self, len: usize, to: Address) -> Result<()> {
        // SAFETY: both sides have `len` bytes, and the stream outlives its buffers.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(to.as_ptr::<u8>() as u64, self.memory, len, self.stream))?;
            call!(cuEventRecord(self.done.0, self.stream))
        }
    }

    unsafe fn fetch(&mut self, from: Address, len: usize) -> Result<()> {
        // SAFETY: as above.
        unsafe {
            call!(cuMemcpyDtoHAsync_v2(self.memory, from.as_ptr::<u8>() as u64, len, self.stream))?;
            call!(cuEventRecord(self.done.0, self.stream))
        }
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // SAFETY: no copy uses the memory after the wait.
        _ = self.wait().map(|()| unsafe { call!(cuMemFreeHost(self.memory)) });
    }
}

pub(crate) struct Stream {
    pub context: Context,
    pub handle: Handle,
    /// Whether someone else destroys it.
    is_borrowed: bool,
    /// Made by the first transfer.
    relay: Mutex<Option<Relay<PinnedBuffer>>>,
}

// SAFETY: any thread may use a stream, and the relay is behind a lock.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(context: Context) -> Result<Self> {
        let _entered = context.enter()?;
        // SAFETY: the call writes the stream.
        let handle = unsafe { fetch(|stream| call!(cuStreamCreate(stream, STREAM_NON_BLOCKING)))? };
        Ok(Self { context, handle, is_borrowed: false, relay: Mutex::new(None) })
    }

    /// # Safety
    ///
    /// `handle` must be a stream of `context` that outlives the result.
    pub unsafe fn borrowed(context: Context, handle: Handle) -> Self {
        Self { context, handle, is_borrowed: true, relay: Mutex::new(None) }
    }

    /// The stream of `scheme`, with its context made current.
    #[inline]
    pub fn enter(scheme: &Scheme) -> Result<(&Self, Entered)> {
        let stream = (scheme.queue() as &dyn Any)
            .downcast_ref::<Self>()
            .ok_or_else(|| invalid!("{scheme} is not a CUDA scheme"))?;
        Ok((stream, stream.context.enter()?))
    }

    fn with_relay(&self, transfer: impl FnOnce(&mut Relay<PinnedBuffer>) -> Result<()>) -> Result<()> {
        let _entered = self.context.enter()?;
        match &mut *self.relay.lock() {
            Some(relay) => transfer(relay),
            none => transfer(none.insert(Relay([PinnedBuffer::new(self.handle)?, PinnedBuffer::new(self.handle)?]))),
        }
    }
}

impl Queue for Stream {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        self.with_relay(|relay| unsafe { relay.upload(from, to) })
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: as above.
        self.with_relay(|relay| unsafe { relay.download(from, to) })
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
        let buffers = self.relay.get_mut().take();
        let Ok(_entered) = self.context.enter() else { return std::mem::forget(buffers) };
        drop(buffers);
        if !self.is_borrowed {
            // SAFETY: the driver finishes a destroyed stream's work before it releases it.
            _ = unsafe { call!(cuStreamDestroy_v2(self.handle)) };
        }
    }
}

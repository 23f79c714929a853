//! In-order command queues.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::null;

use cl3::command_queue as cl;
use omnifft_codegen::Relay;
use omnifft_core::Result;
use omnifft_core::device::{Address, Queue};
use opencl3::context::Context;
use opencl3::types::{cl_command_queue, cl_context, cl_event};
use parking_lot::Mutex;

use crate::pinned::MappedBuffer;
use crate::{failed, fork};

pub(crate) struct CommandQueue {
    pub handle: cl_command_queue,
    context: cl_context,
    /// Made by the first transfer.
    relay: Mutex<Option<Relay<MappedBuffer>>>,
}

// SAFETY: OpenCL's queues are thread safe, and the relay is behind a lock.
unsafe impl Send for CommandQueue {}
// SAFETY: as above.
unsafe impl Sync for CommandQueue {}

/// Gives up the event of a command, which still runs.
pub(crate) fn release(event: cl_event) {
    drop(opencl3::event::Event::new(event));
}

impl CommandQueue {
    pub fn new(context: &Context) -> Result<Self> {
        fork::check()?;
        // SAFETY: the device is the context's. This is the call that every version of OpenCL has.
        let handle = unsafe { cl::create_command_queue(context.get(), context.default_device(), 0) }
            .map_err(failed("clCreateCommandQueue"))?;
        Ok(Self { handle, context: context.get(), relay: Mutex::new(None) })
    }

    fn with_relay(&self, transfer: impl FnOnce(&mut Relay<MappedBuffer>) -> Result<()>) -> Result<()> {
        fork::check()?;
        // SAFETY: the queue keeps its context alive, and drops the buffers first.
        let buffer = || unsafe { MappedBuffer::new(self.context, self.handle) };
        match &mut *self.relay.lock() {
            Some(relay) => transfer(relay),
            none => transfer(none.insert(Relay([buffer()?, buffer()?]))),
        }
    }
}

impl Queue for CommandQueue {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        self.with_relay(|relay| unsafe { relay.upload(from, to) })
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        if to.is_empty() {
            return self.synchronize();
        }
        // SAFETY: as above.
        self.with_relay(|relay| unsafe { relay.download(from, to) })
    }

    fn synchronize(&self) -> Result<()> {
        fork::check()?;
        cl::finish(self.handle).map_err(failed("clFinish"))
    }

    fn wait_for(&self, other: &dyn Queue) -> Result<()> {
        fork::check()?;
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return other.synchronize() };
        // SAFETY: both queues are alive, and so is the marker until it is released.
        unsafe {
            let marker = cl::enqueue_marker_with_wait_list(other.handle, 0, null())
                .map_err(failed("clEnqueueMarkerWithWaitList"))?;
            // A queue may wait only for commands that have been sent to the device.
            let barrier =
                cl::flush(other.handle).and_then(|()| cl::enqueue_barrier_with_wait_list(self.handle, 1, &marker));
            release(marker);
            barrier.map(release).map_err(failed("clEnqueueBarrierWithWaitList"))
        }
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        let relay = self.relay.get_mut().take();
        if fork::GUARD.is_child() {
            return std::mem::forget(relay);
        }
        drop(relay);
        // SAFETY: the queue is not used again, and OpenCL finishes its work.
        _ = unsafe { cl::release_command_queue(self.handle) };
    }
}

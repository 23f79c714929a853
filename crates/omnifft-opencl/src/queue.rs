//! In-order command queues.

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::null;

use cl3::command_queue as cl;
use omnifft_core::Result;
use omnifft_core::device::{Address, Queue};
use opencl3::context::Context;
use opencl3::types::{CL_BLOCKING, cl_command_queue, cl_event};

use crate::{failed, fork};

pub(crate) struct CommandQueue(pub cl_command_queue);

// SAFETY: OpenCL's queues are thread safe.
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
        unsafe { cl::create_command_queue(context.get(), context.default_device(), 0) }
            .map(Self)
            .map_err(failed("clCreateCommandQueue"))
    }
}

impl Queue for CommandQueue {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        fork::check()?;
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: the buffer has room for `from` at this offset, and the call blocks until it is done with `from`.
        let event = unsafe {
            cl::enqueue_write_buffer(
                self.0,
                to.base.cast(),
                CL_BLOCKING,
                to.offset as usize,
                from.len(),
                from.as_ptr().cast(),
                0,
                null(),
            )
        };
        event.map(release).map_err(failed("clEnqueueWriteBuffer"))
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        fork::check()?;
        if to.is_empty() {
            return self.synchronize();
        }
        // SAFETY: the buffer has that many bytes at this offset, and the call blocks until `to` is filled.
        let event = unsafe {
            cl::enqueue_read_buffer(
                self.0,
                from.base.cast(),
                CL_BLOCKING,
                from.offset as usize,
                to.len(),
                to.as_mut_ptr().cast(),
                0,
                null(),
            )
        };
        event.map(release).map_err(failed("clEnqueueReadBuffer"))
    }

    fn synchronize(&self) -> Result<()> {
        fork::check()?;
        cl::finish(self.0).map_err(failed("clFinish"))
    }

    fn wait_for(&self, other: &dyn Queue) -> Result<()> {
        fork::check()?;
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return other.synchronize() };
        // SAFETY: both queues are alive, and so is the marker until it is released.
        unsafe {
            let marker =
                cl::enqueue_marker_with_wait_list(other.0, 0, null()).map_err(failed("clEnqueueMarkerWithWaitList"))?;
            // A queue may wait only for commands that have been sent to the device.
            let barrier = cl::flush(other.0).and_then(|()| cl::enqueue_barrier_with_wait_list(self.0, 1, &marker));
            release(marker);
            barrier.map(release).map_err(failed("clEnqueueBarrierWithWaitList"))
        }
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        if !fork::GUARD.is_child() {
            // SAFETY: the queue is not used again, and OpenCL finishes its work.
            _ = unsafe { cl::release_command_queue(self.0) };
        }
    }
}

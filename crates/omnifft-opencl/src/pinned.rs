//! Pinned memory, which OpenCL gives as a mapped buffer that it has allocated on the host.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl3::command_queue as cl;
use omnifft_codegen::{PINNED_BYTES, Pinned};
use omnifft_core::Result;
use omnifft_core::device::Address;
use opencl3::event::Event;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_command_queue, cl_context, cl_event, cl_mem};

use crate::failed;
use crate::queue::release;

pub(crate) struct MappedBuffer {
    queue: cl_command_queue,
    buffer: cl_mem,
    memory: *mut c_void,
    last_copy: Option<Event>,
}

impl MappedBuffer {
    /// # Safety
    ///
    /// `queue` must be one of `context`, and outlive the buffer.
    pub unsafe fn new(context: cl_context, queue: cl_command_queue) -> Result<Self> {
        // SAFETY: no host memory is lent, and the mapping covers the buffer.
        unsafe {
            let buffer = cl3::memory::create_buffer(context, CL_MEM_ALLOC_HOST_PTR, PINNED_BYTES, null_mut())
                .map_err(failed("clCreateBuffer"))?;
            let mut new = Self { queue, buffer, memory: null_mut(), last_copy: None };
            let access = CL_MAP_READ | CL_MAP_WRITE;
            cl::enqueue_map_buffer(queue, buffer, CL_BLOCKING, access, 0, PINNED_BYTES, &mut new.memory, 0, null())
                .map(release)
                .map_err(failed("clEnqueueMapBuffer"))?;
            Ok(new)
        }
    }

    /// Keeps the event of a copy, and sends that to the device.
    fn start(&mut self, copy: cl_event) -> Result<()> {
        self.last_copy = Some(Event::new(copy));
        cl::flush(self.queue).map_err(failed("clFlush"))
    }
}

// SAFETY: the mapping has that size. The queue keeps order, so its last copy ends after all the others.
unsafe impl Pinned for MappedBuffer {
    fn memory(&self) -> *mut u8 {
        self.memory.cast()
    }

    fn wait(&mut self) -> Result<()> {
        self.last_copy.take().map_or(Ok(()), |copy| copy.wait().map_err(failed("clWaitForEvents")))
    }

    unsafe fn send(&mut self, len: usize, to: Address) -> Result<()> {
        let (buffer, offset) = (to.base.cast(), to.offset as usize);
        // SAFETY: both sides have `len` bytes, and the mapping outlives the copy.
        let copy = unsafe {
            cl::enqueue_write_buffer(self.queue, buffer, CL_NON_BLOCKING, offset, len, self.memory, 0, null())
        };
        self.start(copy.map_err(failed("clEnqueueWriteBuffer"))?)
    }

    unsafe fn fetch(&mut self, from: Address, len: usize) -> Result<()> {
        let (buffer, offset) = (from.base.cast(), from.offset as usize);
        // SAFETY: as above.
        let copy = unsafe {
            cl::enqueue_read_buffer(self.queue, buffer, CL_NON_BLOCKING, offset, len, self.memory, 0, null())
        };
        self.start(copy.map_err(failed("clEnqueueReadBuffer"))?)
    }
}

impl Drop for MappedBuffer {
    fn drop(&mut self) {
        // SAFETY: the queue unmaps after its copies, and OpenCL keeps the buffer until then.
        unsafe {
            if !self.memory.is_null() {
                _ = cl::enqueue_unmap_mem_object(self.queue, self.buffer, self.memory, 0, null()).map(release);
            }
            _ = cl3::memory::release_mem_object(self.buffer);
        }
    }
}

//! A compiled kernel.

use std::any::Any;
use std::mem::ManuallyDrop;
use std::ptr::null;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use omnifft_codegen::{Function, Parameter, Source};
use omnifft_core::{Result, Scheme, invalid};
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use opencl3::types::cl_device_id;
use parking_lot::Mutex;

use crate::queue::{CommandQueue, release};
use crate::{failed, fork};

pub(crate) struct Compiled {
    /// A kernel's arguments are part of its state, so this is held from setting them to launching.
    kernel: Mutex<ManuallyDrop<Kernel>>,
    threads: usize,
    /// A bit for each power of two that a number of groups has reached, or all of them on a GPU.
    ///
    /// PoCL compiles on its own threads when a kernel first runs at some size, and crashes if the process exits meanwhile. So
    /// such a launch is waited for.
    sizes_run: AtomicUsize,
}

impl Compiled {
    pub fn new(program: &Program, source: &Source, is_gpu: bool) -> Result<Self> {
        let kernel = Kernel::create(program, Source::ENTRY).map_err(failed("clCreateKernel"))?;
        let sizes_run = AtomicUsize::new(if is_gpu { usize::MAX } else { 0 });
        Ok(Self { kernel: Mutex::new(ManuallyDrop::new(kernel)), threads: source.threads, sizes_run })
    }

    /// The most threads that `device` allows in one of its work groups.
    pub fn most_threads(&self, device: cl_device_id) -> Result<usize> {
        self.kernel.lock().get_work_group_size(device).map_err(failed("clGetKernelWorkGroupInfo"))
    }
}

impl Function for Compiled {
    unsafe fn launch(&self, scheme: &Scheme, groups: usize, parameters: &[Parameter]) -> Result<()> {
        fork::check()?;
        let queue = (scheme.queue() as &dyn Any)
            .downcast_ref::<CommandQueue>()
            .ok_or_else(|| invalid!("{scheme} is not an OpenCL scheme"))?;
        let kernel = self.kernel.lock();
        // SAFETY: each parameter has the size that the kernel declares, or is a buffer that it may use, and OpenCL
        // copies them. The lock keeps other threads from setting theirs before the launch.
        unsafe {
            for (index, parameter) in (0..).zip(parameters) {
                let set = match parameter {
                    Parameter::Memory(buffer) => kernel.set_arg(index, buffer),
                    Parameter::Word(bits) => kernel.set_arg(index, bits),
                    Parameter::Long(bits) => kernel.set_arg(index, bits),
                };
                set.map_err(failed("clSetKernelArg"))?;
            }
            cl3::command_queue::enqueue_nd_range_kernel(
                queue.handle,
                kernel.get(),
                1,
                null(),
                &(groups * self.threads),
                &self.threads,
                0,
                null(),
            )
            .map(release)
            .map_err(failed("clEnqueueNDRangeKernel"))?;
        }
        drop(kernel);
        let size = groups.next_power_of_two();
        if self.sizes_run.fetch_or(size, Relaxed) & size == 0 { scheme.synchronize() } else { Ok(()) }
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        if !fork::GUARD.is_child() {
            // SAFETY: the kernel is not used again.
            unsafe { ManuallyDrop::drop(self.kernel.get_mut()) }
        }
    }
}

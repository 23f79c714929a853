//! An open OpenCL device: its memory and its compiler.

use std::iter::successors;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use omnifft_codegen::{Dialect, DiskCache, Function, Functions, Gpu, Limits, Source};
use omnifft_core::device::{Address, Compiler, Device, Queue};
use omnifft_core::{Error, Result};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT};
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
};
use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::program::Program;

use crate::function::Compiled;
use crate::platform::Found;
use crate::queue::{CommandQueue, release};
use crate::{failed, fork};

pub(crate) struct OpenClDevice {
    index: usize,
    description: String,
    context: Context,
    /// The queue that clears new buffers.
    service: CommandQueue,
    /// The device's limits, and then the same with each smaller power of two of threads.
    limits: Vec<Limits>,
    /// Which of those hold. A driver may allow a kernel fewer threads than the device has, and says so only once it is built.
    lowered: AtomicUsize,
    memory: usize,
    largest_buffer: usize,
    dialect: Dialect,
    options: &'static str,
    /// The registers of a compute unit, if the compiler takes a limit on them.
    registers: Option<usize>,
    /// What a compiled binary depends on, apart from its source and options.
    compiler: String,
    functions: Functions,
    is_gpu: bool,
    /// Whether it runs on the CPU. Such drivers compile one kernel at a time, and a simulator may not survive more.
    is_cpu: bool,
    /// Only for GPUs. PoCL has a cache of its own, and compiles a kernel again if asked for its binary.
    disk: Option<DiskCache>,
}

fn with_fewer_threads(limits: &Limits) -> Option<Limits> {
    let mut fewer = *limits;
    fewer.threads = 1 << (limits.threads - 1).checked_ilog2()?;
    Some(fewer)
}

/// A size in bytes, or the most that this process can address.
fn addressable(bytes: u64) -> usize {
    usize::try_from(bytes).unwrap_or(usize::MAX)
}

impl OpenClDevice {
    pub fn open(index: usize, found: &Found) -> Result<Self> {
        let device = &found.device;
        let description = found.info.description.clone();
        let query = failed("clGetDeviceInfo");
        let context = Context::from_device(device).map_err(failed("clCreateContext"))?;
        let rounds_correctly = device.single_fp_config().map_err(&query)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        // PoCL takes the latest language unless it is told, and is slower to read its headers for that.
        let options = if rounds_correctly {
            "-w -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            "-w -cl-std=CL1.2"
        };
        let mut dialect = Dialect::OPENCL;
        if !found.is_gpu {
            // A GPU needs unrolling to keep arrays in registers. On a CPU it only slows the compiler.
            dialect.unroll = "";
        }
        Ok(Self {
            index,
            service: CommandQueue::new(&context)?,
            context,
            limits: successors(Some(found.limits()?), with_fewer_threads).collect(),
            lowered: AtomicUsize::new(0),
            memory: addressable(device.global_mem_size().map_err(&query)?),
            largest_buffer: addressable(device.max_mem_alloc_size().map_err(&query)?),
            dialect,
            options,
            registers: device.registers_per_block_nv().ok().map(|count| count as usize),
            compiler: format!("{description}, driver {}", device.driver_version().map_err(&query)?),
            description,
            functions: Functions::default(),
            is_gpu: found.is_gpu,
            is_cpu: device.dev_type().map_err(&query)? & CL_DEVICE_TYPE_CPU != 0,
            disk: found.is_gpu.then(DiskCache::from_environment),
        })
    }

    /// OpenCL C cannot say how many work groups should fit a compute unit, but NVIDIA's compiler has an option.
    fn options(&self, source: &Source) -> String {
        match self.registers.filter(|_| source.resident_groups > 1) {
            Some(all) => format!(
                "{} -DLIMITED_REGISTERS -cl-nv-maxrregcount={}",
                self.options,
                (all / (source.resident_groups * source.threads) / 8 * 8).clamp(24, 255)
            ),
            None => self.options.into(),
        }
    }

    fn build(&self, source: &Source) -> Result<Program> {
        let failure = |log: String| Error::compile(self.description.clone(), log);
        Program::create_and_build_from_source(&self.context, &source.text, &self.options(source)).map_err(failure)
    }

    /// An error if the driver would not launch `compiled` with its threads. Later designs then have no more than it allows.
    fn check_threads(&self, compiled: &Compiled, source: &Source) -> Result<()> {
        let allowed = compiled.most_threads(self.context.default_device())?;
        // NVIDIA's driver says 256 of every kernel, and launches what the registers allow.
        if source.threads <= allowed || self.registers.is_some() {
            return Ok(());
        }
        self.lowered.fetch_max(self.limits.iter().position(|limits| limits.threads <= allowed).unwrap_or(0), Relaxed);
        Err(Error::Unsupported(format!(
            "{} allows this kernel {allowed} threads, not {}",
            self.description, source.threads
        )))
    }

    fn binary(&self, source: &Source) -> Result<Vec<u8>> {
        Ok(self.build(source)?.get_binaries().map_err(failed("clGetProgramInfo"))?.pop().unwrap_or_default())
    }
}

// SAFETY: buffers are cleared, OpenCL aligns them to at least 128 bytes, and the queues keep order.
unsafe impl Device for OpenClDevice {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        fork::check()?;
        let out_of_memory = || Error::out_of_memory(format!("opencl:{}", self.index), bytes);
        let refused = |call, code| match code {
            CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_OUT_OF_RESOURCES => {
                out_of_memory()
            }
            _ => failed(call)(code),
        };
        if bytes > self.memory {
            return Err(out_of_memory());
        }
        // SAFETY: no host memory is lent, and the fill covers whole words of the buffer.
        unsafe {
            let size = bytes.next_multiple_of(4);
            let buffer = cl3::memory::create_buffer(self.context.get(), CL_MEM_READ_WRITE, size, null_mut())
                .map_err(|code| refused("clCreateBuffer", code))?;
            // Drivers allocate on first use, so clearing the buffer is also how to learn that it fits.
            let cleared = cl3::command_queue::enqueue_fill_buffer(
                self.service.handle,
                buffer,
                [0u32].as_ptr().cast(),
                4,
                0,
                size,
                0,
                null(),
            )
            .map(release)
            .and_then(|()| cl3::command_queue::finish(self.service.handle));
            if cleared.is_err() {
                _ = cl3::memory::release_mem_object(buffer);
            }
            cleared.map(|()| Address::new(buffer.cast())).map_err(|code| refused("clEnqueueFillBuffer", code))
        }
    }

    unsafe fn free(&self, address: Address, _: usize) {
        if !fork::GUARD.is_child() {
            // SAFETY: the buffer came from `allocate`. OpenCL keeps it until queued work is done with it.
            _ = unsafe { cl3::memory::release_mem_object(address.base.cast()) };
        }
    }

    /// No buffer can be larger, although several together can.
    fn memory(&self) -> Option<usize> {
        Some(self.largest_buffer)
    }

    fn pool_limit(&self) -> usize {
        self.memory / 4
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CommandQueue::new(&self.context)?))
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(omnifft_codegen::compiler(self, self.memory))
    }
}

// SAFETY: the driver compiles the source as it is, the limits are at most its own, and each allocation is a whole buffer.
unsafe impl Gpu for OpenClDevice {
    fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    fn limits(&self) -> &Limits {
        &self.limits[self.lowered.load(Relaxed)]
    }

    fn compiles_side_by_side(&self) -> bool {
        !self.is_cpu
    }

    fn load(&self, source: Source) -> Result<Arc<dyn Function>> {
        fork::check()?;
        self.functions.get_or_load(source, |source| {
            let load = |binary: &[u8]| {
                let program = Program::create_and_build_from_binary(&self.context, &[binary], &self.options(source));
                Compiled::new(&program.map_err(failed("clBuildProgram"))?, source, self.is_gpu)
            };
            let compiled = match &self.disk {
                Some(disk) => disk.load(
                    &format!("{}, {}", self.compiler, self.options(source)),
                    &source.text,
                    || self.binary(source),
                    load,
                )?,
                None => Compiled::new(
                    &tracing::info_span!("compile", compiler = self.compiler).in_scope(|| self.build(source))?,
                    source,
                    self.is_gpu,
                )?,
            };
            self.check_threads(&compiled, source)?;
            Ok(Arc::new(compiled))
        })
    }
}

//! NVIDIA GPUs: finding them, their memory and their kernels.

use std::ffi::CStr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute as Attribute, CUresult};
use omnifft_codegen::{Dialect, DiskCache, Function, Functions, Gpu, Limits, Source};
use omnifft_core::device::{Address, Compiler, Device, DeviceInfo, Platform, Queue};
use omnifft_core::{Error, Result};

use crate::driver::{self, Context, call, fetch};
use crate::module::Module;
use crate::nvrtc::Nvrtc;
use crate::queue::Stream;

pub(crate) struct Cuda;

/// A device of the initialised driver.
#[derive(Clone, Copy)]
struct Handle(CUdevice);

impl Handle {
    fn new(index: usize) -> Result<Self> {
        driver::initialize()?;
        // SAFETY: the call writes the device.
        unsafe { fetch(|device| call!(cuDeviceGet(device, index as i32))).map(Self) }
    }

    fn attribute(self, attribute: Attribute) -> Result<usize> {
        // SAFETY: the call writes the value.
        Ok(unsafe { fetch(|value| call!(cuDeviceGetAttribute(value, attribute, self.0)))? } as usize)
    }

    fn memory(self) -> Result<usize> {
        // SAFETY: the call writes the size.
        unsafe { fetch(|bytes| call!(cuDeviceTotalMem_v2(bytes, self.0))) }
    }

    /// The compute capability, as in `sm_90`.
    fn architecture(self) -> Result<usize> {
        let major = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(10 * major + self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    fn limits(self) -> Result<Limits> {
        let mut limits = Limits::new(
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        );
        limits.warp = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
        limits.units = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        limits.unit_shared_bytes =
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        limits.unit_registers = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)?;
        limits.unit_threads = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        limits.unit_groups = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?;
        limits.cache_bytes = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.max(1);
        // Volta, Turing and the A100 have half the lanes of the others.
        limits.unit_lanes = if (70..=80).contains(&self.architecture()?) { 64 } else { 128 };
        limits.double_slowdown =
            self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?.max(1);
        // Some drivers give 0 for a clock. The memory's has two transfers to a cycle.
        let megahertz = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000;
        limits.megahertz = if megahertz > 0 { megahertz } else { limits.megahertz };
        let kilohertz = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        let bus_bytes = self.attribute(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8;
        limits.bandwidth = Some(2 * kilohertz * bus_bytes / 1_000_000).filter(|&rate| rate > 0);
        Ok(limits)
    }

    fn describe(self) -> Result<DeviceInfo> {
        let mut name = [0; 256];
        // SAFETY: the buffer keeps its last zero.
        let name = unsafe {
            call!(cuDeviceGetName(name.as_mut_ptr(), 255, self.0))?;
            CStr::from_ptr(name.as_ptr()).to_string_lossy()
        };
        Ok(DeviceInfo::new(format!("{name}, {} GiB, sm_{}", self.memory()? >> 30, self.architecture()?), true))
    }
}

impl Platform for Cuda {
    fn kind(&self) -> &'static str {
        "cuda"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        driver::initialize()?;
        // SAFETY: the call writes the count.
        let count = unsafe { fetch(|count| call!(cuDeviceGetCount(count)))? };
        (0..count as usize).map(|index| Handle::new(index)?.describe()).collect()
    }

    fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let handle = Handle::new(index)?;
        Ok(Arc::new(CudaDevice {
            index,
            context: Context::retain(handle.0, index)?,
            memory: handle.memory()?,
            architecture: handle.architecture()?,
            limits: handle.limits()?,
            functions: Functions::default(),
            disk: DiskCache::from_environment(),
        }))
    }
}

pub(crate) struct CudaDevice {
    index: usize,
    context: Context,
    memory: usize,
    architecture: usize,
    limits: Limits,
    functions: Functions,
    disk: DiskCache,
}

// SAFETY: `cuMemAlloc` aligns to 256, device memory has no uninitialised state, and streams keep order.
unsafe impl Device for CudaDevice {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        let _entered = self.context.enter()?;
        // SAFETY: the call writes the pointer.
        match unsafe { fetch(|pointer| call!(cuMemAlloc_v2(pointer, bytes))) } {
            Ok(pointer) => Ok(Address::new(pointer as *mut u8)),
            Err(Error::Vendor { code, .. }) if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY as i64 => {
                Err(Error::out_of_memory(format!("cuda:{}", self.index), bytes))
            }
            Err(error) => Err(error),
        }
    }

    unsafe fn free(&self, address: Address, _: usize) {
        // SAFETY: the pointer came from `allocate`, and nothing uses it any more.
        self.context.when_idle(|| _ = unsafe { sys::cuMemFree_v2(address.base as u64) });
    }

    fn memory(&self) -> Option<usize> {
        Some(self.memory)
    }

    fn pool_limit(&self) -> usize {
        self.memory / 4
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Stream::new(self.context)?))
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(omnifft_codegen::compiler(self, self.memory))
    }
}

// SAFETY: NVRTC compiles the source as it is, the limits are the driver's, and addresses are plain pointers.
unsafe impl Gpu for CudaDevice {
    fn dialect(&self) -> &Dialect {
        &Dialect::CUDA
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compiles_side_by_side(&self) -> bool {
        true
    }

    fn load(&self, source: Source) -> Result<Arc<dyn Function>> {
        self.functions.get_or_load(source, |source| {
            let nvrtc = Nvrtc::load()?;
            let compiler = format!("{nvrtc} for sm_{}", self.architecture);
            let compile = || nvrtc.compile(&source.text, self.architecture);
            Ok(Arc::new(
                self.disk.load(&compiler, &source.text, compile, |cubin| Module::load(self.context, cubin, source))?,
            ))
        })
    }
}

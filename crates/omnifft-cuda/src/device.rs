//! NVIDIA GPUs: finding them, their memory and their kernels.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use omnifft_codegen::{Dialect, DiskCache, Function, Functions, Gpu, Limits, Source};
use omnifft_core::device::{Address, Compiler, Device, DeviceInfo, Platform, Queue};
use omnifft_core::{Error, Result};

use crate::driver::{self, Context, call, fetch};
use crate::module::Module;
use crate::nvrtc::Nvrtc;
use crate::queue::Stream;

pub(crate) struct Cuda;

/// Those of `CUdevice_attribute` that are used.
#[derive(Clone, Copy)]
enum Attribute {
    MaxThreadsPerBlock = 1,
    WarpSize = 10,
    ClockRate = 13,
    MultiprocessorCount = 16,
    MemoryClockRate = 36,
    GlobalMemoryBusWidth = 37,
    L2CacheSize = 38,
    MaxThreadsPerMultiprocessor = 39,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerMultiprocessor = 81,
    MaxRegistersPerMultiprocessor = 82,
    SingleToDoublePrecisionPerfRatio = 87,
    MaxSharedMemoryPerBlockOptin = 97,
    MaxBlocksPerMultiprocessor = 106,
}

/// A device of the initialised driver.
#[derive(Clone, Copy)]
struct Card(c_int);

impl Card {
    fn new(index: usize) -> Result<Self> {
        driver::initialize()?;
        // SAFETY: the call writes the device.
        unsafe { fetch(|device| call!(cuDeviceGet(device, index as i32))).map(Self) }
    }

    fn attribute(self, attribute: Attribute) -> Result<usize> {
        // SAFETY: the call writes the value.
        Ok(unsafe { fetch(|value| call!(cuDeviceGetAttribute(value, attribute as c_int, self.0)))? } as usize)
    }

    fn memory(self) -> Result<usize> {
        // SAFETY: the call writes the size.
        unsafe { fetch(|bytes| call!(cuDeviceTotalMem_v2(bytes, self.0))) }
    }

    /// The compute capability, as in `sm_90`.
    fn architecture(self) -> Result<usize> {
        let major = self.attribute(Attribute::ComputeCapabilityMajor)?;
        Ok(10 * major + self.attribute(Attribute::ComputeCapabilityMinor)?)
    }

    fn limits(self) -> Result<Limits> {
        let mut limits = Limits::new(
            self.attribute(Attribute::MaxThreadsPerBlock)?,
            self.attribute(Attribute::MaxSharedMemoryPerBlockOptin)?,
        );
        limits.warp = self.attribute(Attribute::WarpSize)?;
        limits.units = self.attribute(Attribute::MultiprocessorCount)?;
        limits.unit_shared_bytes = self.attribute(Attribute::MaxSharedMemoryPerMultiprocessor)?;
        limits.unit_registers = self.attribute(Attribute::MaxRegistersPerMultiprocessor)?;
        limits.unit_threads = self.attribute(Attribute::MaxThreadsPerMultiprocessor)?;
        limits.unit_groups = self.attribute(Attribute::MaxBlocksPerMultiprocessor)?;
        limits.cache_bytes = self.attribute(Attribute::L2CacheSize)?.max(1);
        // Volta, Turing and the A100 have half the lanes of the others.
        limits.unit_lanes = if (70..=80).contains(&self.architecture()?) { 64 } else { 128 };
        limits.double_slowdown = self.attribute(Attribute::SingleToDoublePrecisionPerfRatio)?.max(1);
        // Some drivers give 0 for a clock. The memory's has two transfers to a cycle.
        let megahertz = self.attribute(Attribute::ClockRate)? / 1000;
        limits.megahertz = if megahertz > 0 { megahertz } else { limits.megahertz };
        let kilohertz = self.attribute(Attribute::MemoryClockRate)?;
        let bus_bytes = self.attribute(Attribute::GlobalMemoryBusWidth)? / 8;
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
        let architecture = self.architecture()?;
        let mut info = DeviceInfo::new(format!("{name}, {} GiB, sm_{architecture}", self.memory()? >> 30), true);
        info.lacks = Nvrtc::for_card(architecture).err();
        Ok(info)
    }
}

fn cards() -> Result<Vec<Card>> {
    driver::initialize()?;
    // SAFETY: the call writes the count.
    let count = unsafe { fetch(|count| call!(cuDeviceGetCount(count)))? };
    (0..count as usize).map(Card::new).collect()
}

/// The compute capability of each card.
pub(crate) fn architectures() -> Result<Vec<usize>> {
    cards()?.into_iter().map(Card::architecture).collect()
}

impl Platform for Cuda {
    fn kind(&self) -> &'static str {
        "cuda"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        cards()?.into_iter().map(Card::describe).collect()
    }

    fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let card = Card::new(index)?;
        Ok(Arc::new(CudaDevice {
            index,
            context: Context::retain(card.0, index)?,
            memory: card.memory()?,
            architecture: card.architecture()?,
            limits: card.limits()?,
            functions: Functions::default(),
            disk: DiskCache::from_environment(),
        }))
    }
}

pub(crate) struct CudaDevice {
    index: usize,
    context: Context,
    memory: usize,
    pub architecture: usize,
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
            Err(Error::Vendor { code, .. }) if code == driver::OUT_OF_MEMORY => {
                Err(Error::out_of_memory(format!("cuda:{}", self.index), bytes))
            }
            Err(error) => Err(error),
        }
    }

    unsafe fn free(&self, address: Address, _: usize) {
        // SAFETY: the pointer came from `allocate`, and nothing uses it any more.
        self.context.when_idle(|| _ = unsafe { call!(cuMemFree_v2(address.base as u64)) });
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
            let nvrtc = Nvrtc::for_card(self.architecture)?;
            let compiler = format!("{nvrtc} for sm_{}", self.architecture);
            let compile = || nvrtc.compile(&source.text, self.architecture);
            Ok(Arc::new(
                self.disk.load(&compiler, &source.text, compile, |image| Module::load(self.context, image, source))?,
            ))
        })
    }
}

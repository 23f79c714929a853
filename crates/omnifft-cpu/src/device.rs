//! Host memory, and a queue that does its work at once.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::sync::Arc;

use omnifft_core::device::{Address, Compiler, Device, DeviceInfo, Kernel, KernelSpec, Platform, Queue};
use omnifft_core::{Error, Result, Scheme};

use crate::kernel::formula::Standalone;
use crate::kernel::{Map, Reduce};

const CACHE_LINE: usize = 64;

pub(crate) struct Cpu;

fn instruction_set() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return if is_x86_feature_detected!("avx512f") { "x86-64 with AVX-512" } else { "x86-64 with AVX2" };
    }
    std::env::consts::ARCH
}

/// The processor's name with a comma after it, if it gives one.
fn model() -> String {
    #[cfg(target_arch = "x86_64")]
    if let Some(brand) = raw_cpuid::CpuId::new().get_processor_brand_string() {
        return format!("{}, ", brand.as_str().trim());
    }
    String::new()
}

impl Platform for Cpu {
    fn kind(&self) -> &'static str {
        "cpu"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        // Wisdom is keyed by this text, so it has nothing that differs between runs, such as the cores that one may use.
        Ok(vec![DeviceInfo::new(format!("{}{}", model(), instruction_set()), false)])
    }

    fn open(&self, _index: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(Cpu))
    }
}

/// With no alignment asked of it the allocator uses `calloc`, whose large blocks cost nothing until
/// they are touched. The slack is for aligning by hand.
fn with_slack(bytes: usize) -> Option<Layout> {
    Layout::array::<u8>(bytes.checked_add(CACHE_LINE)?).ok()
}

// SAFETY: allocations are zeroed and aligned host memory, and all work is done before it returns.
unsafe impl Device for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        // SAFETY: the layout's size is not zero.
        let base =
            with_slack(bytes).map(|layout| unsafe { alloc::alloc_zeroed(layout) }).filter(|base| !base.is_null());
        let base = base.ok_or_else(|| Error::out_of_memory("cpu", bytes))?;
        Ok(Address::new(base).add_bytes(base.align_offset(CACHE_LINE) as isize))
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        if let Some(layout) = with_slack(bytes) {
            // SAFETY: `allocate` made this base with this layout.
            unsafe { alloc::dealloc(address.base, layout) }
        }
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Cpu))
    }

    fn is_host(&self) -> bool {
        true
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(Box::new(Cpu))
    }
}

impl Compiler for Cpu {
    fn piece_bytes(&self) -> usize {
        512 << 10
    }

    fn compile(&self, work: &KernelSpec, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        Ok(match work {
            KernelSpec::Map { graph, space, by_value, .. } => {
                Box::new(Map::new(graph, space, by_value, scheme.threads())?)
            }
            KernelSpec::Reduce { reducer, lines, along } => {
                Box::new(Reduce::new(reducer, lines, along, scheme.threads())?)
            }
            KernelSpec::Formula { shape, formula, stores } => {
                Box::new(Standalone::new(shape, formula, stores, scheme.threads())?)
            }
        })
    }
}

impl Queue for Cpu {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the caller promises room.
        unsafe { from.as_ptr().copy_to(to.as_ptr(), from.len()) };
        Ok(())
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the caller promises that many bytes.
        unsafe { to.as_mut_ptr().copy_from(from.as_ptr(), to.len()) };
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

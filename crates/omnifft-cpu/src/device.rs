//! Host memory, and a queue that does its work at once.

use std::mem::MaybeUninit;
use std::sync::Arc;

use omnifft_core::device::{Address, Compiler, Device, DeviceInfo, Kernel, KernelSpec, Platform, Queue};
use omnifft_core::internal::support::aligned::AlignedBytes;
use omnifft_core::{Error, Result, Scheme};
use omnifft_ir::DType;

use crate::engine::native_isas;
use crate::kernel::{LineKernel, Map, MatrixProduct, Reduce, Standalone};
use crate::machine::{self, MACHINE};

pub(crate) struct Cpu;

impl Platform for Cpu {
    fn kind(&self) -> &'static str {
        "cpu"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(vec![DeviceInfo::new(machine::description()?, false)])
    }

    fn open(&self, _index: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(Cpu))
    }
}

// SAFETY: allocations are zeroed and aligned host memory, and all work is done before it returns.
unsafe impl Device for Cpu {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        let (base, offset) = AlignedBytes::zeroed(bytes).ok_or_else(|| Error::out_of_memory("cpu", bytes))?.into_raw();
        Ok(Address::new(base).add_bytes(offset as isize))
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        // SAFETY: `allocate` took this base from a block of this size, and it is freed once.
        drop(unsafe { AlignedBytes::from_raw(address.base, bytes) });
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
        MACHINE.l2
    }

    fn start_threads(&self, threads: usize) {
        crate::workers::start(threads);
    }

    fn compile(&self, spec: &KernelSpec, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        let threads = scheme.threads();
        Ok(match spec {
            KernelSpec::Map { graph, nest, by_value, .. } => Box::new(Map::new(graph, nest, by_value, threads)?),
            KernelSpec::Reduce { reducer, lines, along, source } => {
                Reduce::new(reducer, [lines, along], source.as_ref(), threads)?.into_kernel()
            }
            KernelSpec::Matmul(matmul) if matmul.dtype == DType::F32 => {
                Box::new(MatrixProduct::new(matmul, native_isas()[0].single, threads))
            }
            KernelSpec::Matmul(matmul) => Box::new(MatrixProduct::new(matmul, native_isas()[0].double, threads)),
            KernelSpec::Lines(lines) => Box::new(LineKernel::new(lines, threads)),
            KernelSpec::Formula { shape, formula, stores } => {
                Box::new(Standalone::new(shape, formula, stores, threads)?)
            }
        })
    }
}

impl Queue for Cpu {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: `to` is host memory with room for `from`.
        unsafe { from.as_ptr().copy_to(to.as_ptr(), from.len()) };
        Ok(())
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: `from` is host memory with as many bytes as `to`.
        unsafe { to.as_mut_ptr().copy_from(from.as_ptr(), to.len()) };
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

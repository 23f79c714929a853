//! What a GPU runtime provides: it compiles source, and launches the result.

use std::sync::Arc;

use omnifft_core::device::{Address, Argument};
use omnifft_core::{Result, Scheme};
use smallvec::SmallVec;

use crate::{Dialect, Source};

pub(crate) const USUAL_THREADS: usize = 256;

/// What a device allows a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Limits {
    /// The most threads in a work group.
    pub threads: usize,
    /// The most shared memory for a work group.
    pub shared_bytes: usize,
    /// The shared memory of a compute unit, which its work groups divide.
    pub unit_shared_bytes: usize,
    /// Whether it has `f64`.
    pub double: bool,
}

impl Limits {
    /// The size of a work group for kernels that take any power of two.
    pub(crate) fn usual_threads(&self) -> usize {
        1 << self.threads.min(USUAL_THREADS).ilog2()
    }
}

/// A device that runs printed kernels.
pub trait Gpu {
    /// The C that it compiles.
    fn dialect(&self) -> Dialect;

    /// What it allows a kernel.
    fn limits(&self) -> &Limits;

    /// Compiles `source`, or finds it in a cache.
    fn load(&self, source: Source) -> Result<Arc<dyn Function>>;
}

/// A compiled kernel.
pub trait Function: Send + Sync {
    /// Queues `groups` work groups on `scheme`, each of the size that the source names.
    ///
    /// # Safety
    ///
    /// The parameters must be those that the source declares, and describe memory that the kernel
    /// may use.
    unsafe fn launch(&self, scheme: &Scheme, groups: usize, parameters: &[Parameter]) -> Result<()>;
}

/// One parameter of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    /// The base of an [`Address`].
    Memory(*mut u8),
    /// Any value of four bytes.
    Word(u32),
    /// Any value of eight bytes.
    Long(u64),
}

/// The parameters of one launch, which need no allocation.
#[derive(Default)]
pub(crate) struct Parameters(pub SmallVec<[Parameter; 48]>);

impl Parameters {
    /// Matches [`Writer::memory`](crate::source::Writer::memory).
    pub fn memory(&mut self, address: Address) {
        self.0.extend([Parameter::Memory(address.base), Parameter::Long(address.offset as u64)]);
    }

    /// A value of `size` bytes. One of fewer than four travels as four.
    pub fn bits(&mut self, bits: u64, size: usize) {
        self.0.push(if size <= 4 { Parameter::Word(bits as u32) } else { Parameter::Long(bits) });
    }

    /// Memory, or each part of a value.
    pub fn argument(&mut self, argument: Argument) {
        match argument {
            Argument::Memory(address) => self.memory(address),
            Argument::Value(value) => {
                (0..value.dtype().parts()).for_each(|part| self.bits(value.bits(part), value.dtype().part().size()));
            }
        }
    }

    pub fn longs(&mut self, values: &[i64]) {
        self.0.extend(values.iter().map(|&value| Parameter::Long(value as u64)));
    }
}

//! The traits that a device implements, and what it and core promise each other about memory.
#![allow(unsafe_code)]

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::Arc;

use omnifft_ir::Value;

use super::Scheme;
use crate::spec::KernelSpec;
use crate::{Error, Result};

/// A family of devices, such as all the NVIDIA GPUs of this machine.
pub trait Platform: Send + Sync {
    /// The name of the family in a scheme, such as `"cuda"`.
    fn kind(&self) -> &'static str;

    /// The devices in index order, or an [`Error::Unavailable`](crate::Error::Unavailable) that
    /// says what to install.
    fn devices(&self) -> Result<Vec<DeviceInfo>>;

    /// Opens one of [`devices`](Self::devices). The first to be opened with an index stays open
    /// for the life of the process.
    fn open(&self, index: usize) -> Result<Arc<dyn Device>>;
}

/// What is known about a device before it is opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The model, for people to read.
    pub description: String,
    /// Whether the scheme `auto` should prefer it to the CPU.
    pub is_gpu: bool,
    /// Why it cannot compile kernels, if it cannot. `auto` then passes over it, and `survey` gives this as its status.
    pub lacks: Option<Error>,
}

impl DeviceInfo {
    /// Describes a device.
    pub fn new(description: impl Into<String>, is_gpu: bool) -> Self {
        Self { description: description.into(), is_gpu, lacks: None }
    }
}

/// A place in a device's memory: an allocation, and a byte offset into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// A pointer, or a handle on a device that has no pointers.
    pub base: *mut u8,
    /// The distance from `base` in bytes.
    pub offset: isize,
}

// SAFETY: an address is only a number. Using it takes `unsafe`.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    /// Stands for an allocation of no bytes. It is aligned, and never read or written.
    pub const NOWHERE: Self = Self::new(std::ptr::without_provenance_mut(256));

    /// The start of the allocation `base`.
    #[inline]
    pub const fn new(base: *mut u8) -> Self {
        Self { base, offset: 0 }
    }

    /// The place `bytes` further on.
    #[inline]
    pub fn add_bytes(self, bytes: isize) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// The place as a pointer, on a device that has pointers.
    #[inline]
    pub fn as_ptr<T>(self) -> *mut T {
        self.base.wrapping_offset(self.offset).cast()
    }
}

/// Memory, and queues of work on it.
///
/// Without a [`compiler`](Self::compiler) it holds arrays, and runs the transforms that its backends accept as they are.
/// Whatever needs a kernel is then [`Error::Unsupported`](crate::Error::Unsupported): math, ufuncs, fused functions,
/// scaling, padding, and turning one problem into another.
///
/// # Safety
///
/// [`allocate`](Self::allocate) must return that many initialised bytes which nothing else uses,
/// aligned to 64, and they must be host memory if [`is_host`](Self::is_host) says so. Queues must do their
/// work in order, and kernels must touch only the elements that their work describes.
pub unsafe trait Device: Any + Send + Sync {
    /// Allocates `bytes`, which is not 0. Core pools the result.
    fn allocate(&self, bytes: usize) -> Result<Address>;

    /// Releases an allocation, once any queued work is done with it.
    ///
    /// # Safety
    ///
    /// `address` and `bytes` come from one call to `allocate`, and no later work uses them.
    unsafe fn free(&self, address: Address, bytes: usize);

    /// The bytes of memory that the device has, if it knows. Host data that needs more streams through in chunks.
    fn memory(&self) -> Option<usize> {
        None
    }

    /// How many bytes of idle memory each queue's pool may keep.
    fn pool_limit(&self) -> usize {
        1 << 30
    }

    /// Whether its memory is the host's, so that it computes on a caller's slices where they lie.
    fn is_host(&self) -> bool {
        false
    }

    /// A new queue.
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// What compiles its kernels, if anything does.
    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        None
    }
}

/// Compiles a device's kernels. Only omnifft implements it: a device from outside gets one from `gpu::compiler`.
pub trait Compiler {
    /// Compiles a kernel.
    #[doc(hidden)]
    fn compile(&self, spec: &KernelSpec, scheme: &Scheme) -> Result<Box<dyn Kernel>>;

    /// How many bytes of intermediate results a fused function keeps at a time, for each thread.
    #[doc(hidden)]
    fn piece_bytes(&self) -> usize;

    /// How many kernels it can compile at once.
    #[doc(hidden)]
    fn threads(&self) -> usize {
        1
    }

    /// Changes when the device has found that its kernels must be smaller, so that what has just failed is worth designing again.
    #[doc(hidden)]
    fn revision(&self) -> usize {
        0
    }

    /// Starts the threads that its kernels may use, which they would otherwise do when they first need them.
    #[doc(hidden)]
    fn start_threads(&self, _threads: usize) {}
}

/// An in-order sequence of work on a device. Several threads may add to one queue at once.
pub trait Queue: Any + Send + Sync {
    /// Copies host memory to the device, and is done with `from` when it returns.
    ///
    /// # Safety
    ///
    /// `to` must have room for `from`, and be the caller's to write.
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()>;

    /// Waits for the work queued so far, and fills `to` from the device.
    ///
    /// # Safety
    ///
    /// `from` must be followed by as many readable bytes as `to` has.
    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()>;

    /// Waits for the work queued so far.
    fn synchronize(&self) -> Result<()>;

    /// Makes later work on this queue wait for what `other`, on the same device, holds now.
    fn wait_for(&self, other: &dyn Queue) -> Result<()> {
        other.synchronize()
    }
}

/// An operand of a kernel. Internal: it changes between releases.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Memory(Address),
    Value(Value),
}

/// A compiled kernel, bound to its loops. Internal: it changes between releases.
#[doc(hidden)]
pub trait Kernel: Send + Sync {
    /// The bytes of scratch that one run needs.
    fn scratch_bytes(&self) -> usize {
        0
    }

    /// Roughly how many bytes the kernel holds.
    fn table_bytes(&self) -> usize {
        0
    }

    /// Queues the kernel on `scheme`, with its inputs and then its outputs.
    ///
    /// # Safety
    ///
    /// The arguments and the scratch must be on the scheme's device and match the kernel's work.
    /// An input may overlap an output only if that is the only one, and is the very same elements.
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()>;
}

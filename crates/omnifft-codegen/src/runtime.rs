//! What a GPU runtime provides: it compiles source, and launches the result.

use std::sync::Arc;

use omnifft_core::{Result, Scheme};

use crate::Dialect;

/// A device that runs printed kernels.
///
/// # Safety
///
/// Core lets what [`load`](Self::load) returns read and write arrays, with no further check. So:
///
/// - That function must compute what the source says, and touch no other memory.
/// - Each spelling of the dialect must mean what its documentation says, and the device must allow what the limits do.
/// - Every address that the device allocates must have an `offset` of 0, since tables are passed by their base alone.
pub unsafe trait Gpu: Sync {
    /// The C that it compiles. This never changes.
    fn dialect(&self) -> &Dialect;

    /// What it allows a kernel. If [`load`](Self::load) finds that a kernel has too many threads, it may lower their limit and
    /// fail. The kernel is then designed again. Nothing else changes.
    fn limits(&self) -> &Limits;

    /// Compiles `source`. Many shapes share one source, so keep the result in [`Functions`](crate::Functions).
    fn load(&self, source: Source) -> Result<Arc<dyn Function>>;

    /// Whether it gains from loading several kernels at once, each on a thread of its own.
    fn compiles_side_by_side(&self) -> bool {
        false
    }
}

/// A compiled kernel. Several threads may launch it at once, and it may be dropped while launches are still queued.
pub trait Function: Send + Sync {
    /// Adds `groups` work groups to the queue of `scheme`, each of [`Source::threads`] threads.
    ///
    /// # Safety
    ///
    /// `scheme` must be on the device that loaded the function. There must be one parameter for each that the source
    /// declares, and the memory that they lead the kernel to must be its to use until the queue has run it.
    unsafe fn launch(&self, scheme: &Scheme, groups: usize, parameters: &[Parameter]) -> Result<()>;
}

/// The value of one parameter of a kernel.
#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    /// The `base` of an address that the device allocated.
    Memory(*mut u8),
    /// The bits of a value of four bytes.
    Word(u32),
    /// The bits of a value of eight bytes.
    Long(u64),
}

/// A complete kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Source {
    /// The text to compile.
    pub text: String,
    /// The type of each parameter, as the text spells it.
    pub parameters: Vec<String>,
    /// The size of a work group.
    pub threads: usize,
    /// How many work groups a compute unit should have room for.
    pub resident_groups: usize,
    /// The size of its [`large_shared`](Dialect::large_shared) array, for a runtime that takes that at launch.
    pub shared_bytes: usize,
    /// Whether it uses `f64`.
    pub double: bool,
}

impl Source {
    /// The name of every kernel's entry point.
    pub const ENTRY: &str = "omnifft";
}

/// What a device allows a kernel, and what its compute units hold. Start from [`Limits::new`], and set what you know.
///
/// The first three fields decide which kernels can run. The rest, of which none may be 0, only guide the choice among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Limits {
    /// The most threads in a work group.
    pub threads: usize,
    /// The most shared memory for a work group.
    pub shared_bytes: usize,
    /// Whether it has `f64`. If not, a call that needs it is an error.
    pub double: bool,
    /// The threads that run in step: a warp, wavefront or SIMD group.
    pub warp: usize,
    /// The compute units.
    pub units: usize,
    /// The shared memory of a compute unit, which its work groups divide.
    pub unit_shared_bytes: usize,
    /// The 32-bit registers of a compute unit.
    pub unit_registers: usize,
    /// The most threads that a compute unit holds at once.
    pub unit_threads: usize,
    /// The most work groups that a compute unit holds at once.
    pub unit_groups: usize,
    /// The `f32` instructions that a compute unit starts in a cycle, counting each thread's.
    pub unit_lanes: usize,
    /// How many times slower it is in `f64`.
    pub double_slowdown: usize,
    /// The compute units' clock, in MHz.
    pub megahertz: usize,
    /// The peak rate of its memory, in GB/s. With `None`, that is to its compute units and their clock as an H200's is.
    pub bandwidth: Option<usize>,
    /// The size of the cache that all compute units share.
    pub cache_bytes: usize,
}

/// What an H200's memory moves for each cycle of each compute unit.
const USUAL_BYTES_PER_UNIT_CYCLE: f64 = 4.8e12 / (132.0 * 1.98e9);

impl Limits {
    /// A device with `f64`, whose compute units have `shared_bytes` each and are otherwise those of an H200.
    pub const fn new(threads: usize, shared_bytes: usize) -> Self {
        Self {
            threads,
            shared_bytes,
            double: true,
            warp: 32,
            units: 132,
            unit_shared_bytes: shared_bytes,
            unit_registers: 1 << 16,
            unit_threads: 2048,
            unit_groups: 32,
            unit_lanes: 128,
            double_slowdown: 2,
            megahertz: 1980,
            bandwidth: None,
            cache_bytes: 50 << 20,
        }
    }

    fn unit_cycles_per_second(&self) -> f64 {
        self.units as f64 * self.megahertz as f64 * 1e6
    }

    /// The peak rate of its memory.
    pub(crate) fn bytes_per_second(&self) -> f64 {
        self.bandwidth.map_or(USUAL_BYTES_PER_UNIT_CYCLE * self.unit_cycles_per_second(), |rate| rate as f64 * 1e9)
    }

    /// The cycles that all compute units have together while its memory moves a byte.
    pub(crate) fn unit_cycles_per_byte(&self) -> f64 {
        self.unit_cycles_per_second() / self.bytes_per_second()
    }

    /// The size of a work group for kernels that take any power of two.
    pub(crate) fn usual_threads(&self) -> usize {
        1 << self.threads.min(256).ilog2()
    }
}

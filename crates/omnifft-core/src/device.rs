//! The traits that a device implements: its memory and its queues.

use std::sync::Arc;

use omnifft_ir::Value;
use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;

use crate::Result;
use crate::fusion::work::{Formula, Place};
#[doc(hidden)]
pub use crate::raw::contracts::Kernel;
pub use crate::raw::contracts::{Address, Compiler, Device, Queue};
pub use crate::raw::memory::Table;
use crate::space::LoopNest;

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
}

impl DeviceInfo {
    /// Describes a device.
    pub fn new(description: impl Into<String>, is_gpu: bool) -> Self {
        Self { description: description.into(), is_gpu }
    }
}

/// What a kernel is to do, with its loops. Internal: it changes between releases.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum KernelSpec {
    /// `graph` at every point of `space`, whose operands are the inputs and then the outputs. An
    /// input that is `by_value` arrives as an [`Argument::Value`]. `aligned` says that every other
    /// operand starts on a multiple of 16 bytes.
    Map { graph: Arc<Graph>, space: LoopNest, by_value: Vec<bool>, aligned: bool },
    /// Folds one line at every point of `lines`, whose operands are the input and the output. A
    /// line's elements are the first operand of `along`, which has at least one point.
    Reduce { reducer: Arc<Reducer>, lines: LoopNest, along: LoopNest },
    /// `formula` at every point of `shape`, with one store for each of its outputs.
    Formula { shape: Vec<usize>, formula: Formula, stores: Vec<Place> },
}

/// An operand of a kernel. Internal: it changes between releases.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Memory(Address),
    Value(Value),
}

//! Prints kernels as GPU source, and launches them through any runtime that can compile it.
//! Internal to omnifft: it changes between releases.
//!
//! - `source`: the dialects of C, and a writer for them.
//! - `runtime`: what a GPU runtime provides.
//! - `print`: a graph as a function. `map`, `reduce`: elementwise kernels and reductions.
//! - `formula`: elementwise math with padding and shifts, alone or as a hook.
//! - [`fft`]: the FFT generator.
//! - `cache`: compiled kernels, in memory and on disk.

mod cache;
pub mod fft;
mod formula;
mod map;
mod print;
mod reduce;
mod runtime;
mod source;

pub use cache::{DiskCache, Functions};
use omnifft_core::Result;
use omnifft_core::device::{Kernel, Work};
use omnifft_core::internal::Space;
use omnifft_ir::graph::Graph;
pub use runtime::{Function, Gpu, Limits, Parameter};
pub use source::{Dialect, ENTRY, Source};

/// The intermediate results that a fused function keeps at a time, on a GPU with this much `memory`.
///
/// Pieces that fit its L2 cache are slower, since each launch starts and ends with the GPU partly idle.
pub fn piece_bytes(memory: usize) -> usize {
    (memory / 32).min(1100 << 20)
}

/// Compiles `work` for `gpu`.
pub fn compile(gpu: &dyn Gpu, work: &Work) -> Result<Box<dyn Kernel>> {
    Ok(match work {
        Work::Map { graph, space, by_value, aligned } => {
            Box::new(map::Map::new(gpu, graph, space, by_value, *aligned)?)
        }
        Work::Reduce { reducer, lines, along } => Box::new(reduce::Reduce::new(gpu, reducer, lines, along)?),
        Work::Formula { shape, formula, stores } => Box::new(formula::Standalone::new(gpu, shape, formula, stores)?),
    })
}

/// The kernel that runs `graph` over contiguous arrays.
pub fn elementwise_source(graph: &Graph, dialect: Dialect) -> Result<String> {
    let (inputs, outputs) = (graph.inputs().len(), graph.outputs().len());
    let space = Space::new(&[], &vec![&[][..]; inputs + outputs]);
    Ok(map::print(dialect, runtime::USUAL_THREADS, graph, &space, &vec![false; inputs], true)?.source.text)
}

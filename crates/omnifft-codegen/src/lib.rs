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
use omnifft_core::device::{Compiler, Kernel, KernelSpec};
use omnifft_core::internal::LoopNest;
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::Graph;
pub use runtime::{Function, Gpu, Limits, Parameter};
pub use source::{Dialect, ENTRY, Source};

/// The compiler of `gpu`, which has this much `memory`.
pub fn compiler(gpu: &dyn Gpu, memory: usize) -> Box<dyn Compiler + '_> {
    Box::new(GpuCompiler { gpu, memory })
}

struct GpuCompiler<'a> {
    gpu: &'a dyn Gpu,
    memory: usize,
}

impl Compiler for GpuCompiler<'_> {
    /// Pieces that fit a GPU's L2 cache are slower, since each launch starts and ends with the GPU partly idle.
    fn piece_bytes(&self) -> usize {
        (self.memory / 32).min(1100 << 20)
    }

    fn compile(&self, spec: &KernelSpec, _: &Scheme) -> Result<Box<dyn Kernel>> {
        let gpu = self.gpu;
        Ok(match spec {
            KernelSpec::Map { graph, space, by_value, aligned } => {
                Box::new(map::Map::new(gpu, graph, space, by_value, *aligned)?)
            }
            KernelSpec::Reduce { reducer, lines, along } => Box::new(reduce::Reduce::new(gpu, reducer, lines, along)?),
            KernelSpec::Formula { shape, formula, stores } => {
                Box::new(formula::Standalone::new(gpu, shape, formula, stores)?)
            }
        })
    }
}

/// The kernel that runs `graph` over contiguous arrays.
pub fn elementwise_source(graph: &Graph, dialect: Dialect) -> Result<String> {
    let (inputs, outputs) = (graph.inputs().len(), graph.outputs().len());
    let space = LoopNest::new(&[], &vec![&[][..]; inputs + outputs]);
    Ok(map::print(dialect, runtime::USUAL_THREADS, graph, &space, &vec![false; inputs], true)?.source.text)
}

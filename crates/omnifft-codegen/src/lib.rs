//! Prints kernels as GPU source, and launches them through any runtime that can compile it.
//! Internal to omnifft: it changes between releases.
//!
//! - `source`: the dialects of C, and a writer for them.
//! - `runtime`: what a GPU runtime provides.
//! - `map`, `reduce`: elementwise kernels and reductions.
//! - [`fft`]: the FFT generator.
//! - `cache`: compiled kernels, in memory and on disk.

mod cache;
pub mod fft;
mod map;
mod reduce;
mod runtime;
mod source;

pub use cache::{DiskCache, Functions};
use omnifft_core::Result;
use omnifft_core::device::{Kernel, Work};
pub use runtime::{Function, Gpu, Limits, Parameter};
pub use source::{Dialect, ENTRY, Source};

/// Compiles `work` for `gpu`.
pub fn compile(gpu: &dyn Gpu, work: &Work) -> Result<Box<dyn Kernel>> {
    Ok(match work {
        Work::Map { graph, space, by_value } => Box::new(map::Map::new(gpu, graph, space, by_value)?),
        &Work::Reduce { reduction, dtype, ref lines, len, stride } => {
            Box::new(reduce::Reduce::new(gpu, reduction, dtype, lines, len, stride)?)
        }
    })
}

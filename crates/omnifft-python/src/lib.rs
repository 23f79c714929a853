//! `omnifft._core`, the compiled part of the Python package.
//!
//! The Python beside it promotes types, picks the scheme and records the steps of fused functions. Each call here gets
//! operands of exactly the types that it computes in.

// - `call`: the way into the library. `scheme`, `state`: schemes, the plan cache and wisdom.
// - `dtype`, `data`: operands and results. `host`, `dlpack`: those of NumPy and of CUDA libraries. `arrays`: copies.
// - `request`, `transforms`: `omnifft.fft`. `steps`, `math`, `function`: fused functions.
// - `signal`, `streams`, `series`, `bank`: their namesakes in the library.

mod arrays;
mod bank;
mod call;
mod data;
mod dlpack;
mod dtype;
mod function;
mod host;
mod math;
mod request;
mod scheme;
mod series;
mod signal;
mod state;
mod steps;
mod streams;
mod transforms;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        arrays::{assign, download, upload},
        bank::Bank,
        call::{after_fork, before_fork},
        data::Data,
        dlpack::{describe, device_of, export, share, wrap},
        function::{Explanation, Function, explain},
        math::signatures,
        scheme::{Scheme, survey},
        series::Series,
        signal::{Segments, convolve, czt, hilbert, resample, window},
        state::{
            add_library_root, cache_info, clear_cache, export_wisdom, import_wisdom, set_cache_limits, set_wisdom_file,
            wisdom_file,
        },
        streams::Stream,
        transforms::{Transform, fast_len, fhtoffset, hankel_is_singular, transform},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

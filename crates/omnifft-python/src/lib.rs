//! `omnifft._core`, the compiled part of the Python package. It uses only the facade's public API.
//!
//! The Python beside it parses arguments, promotes types and picks the scheme. Each call here gets
//! operands of exactly the types that it computes in.

mod arrays;
mod call;
mod data;
mod math;
mod scheme;
mod state;
mod transforms;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::arrays::{assign, cast, download, reduce, upload};
    #[pymodule_export]
    use crate::call::{after_fork, before_fork};
    #[pymodule_export]
    use crate::data::{Data, HostResult};
    #[pymodule_export]
    use crate::math::{apply, convert, signatures};
    #[pymodule_export]
    use crate::scheme::{Scheme, survey};
    #[pymodule_export]
    use crate::state::{
        cache_info, clear_cache, export_wisdom, import_wisdom, set_cache_limits, set_wisdom_file, wisdom_file,
    };
    #[pymodule_export]
    use crate::transforms::{fast_len, fhtoffset, fourier, hankel, shift, trig};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

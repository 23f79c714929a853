//! The CUDA device and the `cufft` backend. Use them through the `omnifft` crate's `cuda` feature.
//!
//! The driver, NVRTC and cuFFT are loaded when a scheme asks for them, so building needs no toolkit.
//!
//! - `driver`: the driver's errors and contexts. `device`: memory and kernels. `queue`: streams.
//! - `nvrtc`: compiling source. `module`: launching the result.
//! - `cufft`: the FFT backend.

mod cufft;
mod device;
mod driver;
mod module;
mod nvrtc;
mod queue;

#[doc(hidden)]
pub use nvrtc::Nvrtc;
use omnifft_core::backend::{Registration, submit};
pub use queue::raw_stream;

submit!(Registration::Platform(&device::Cuda));
submit!(Registration::Backend(&cufft::CuFft));

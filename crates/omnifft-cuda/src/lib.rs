//! The CUDA device and its FFT backends. Use them through the `omnifft` crate's `cuda` feature.
//!
//! The driver, NVRTC and cuFFT are loaded when a scheme asks for them, so building needs no toolkit.
//!
//! The functions here share memory and streams with other CUDA libraries, such as cudarc.

// - `driver`: the driver's errors and contexts. `device`: memory and kernels. `queue`: streams. `sharing`: those of others.
// - `nvrtc`: compiling source. `module`: launching the result. `fork`: refusing a forked child.
// - `toolkit`: finding NVRTC and cuFFT. `functions`: resolving a library's functions.
// - `cufft`: that FFT backend, and its cost. The other is `omnifft-codegen`'s `generated`.
mod cufft;
mod device;
mod driver;
mod fork;
mod functions;
mod module;
mod nvrtc;
mod queue;
mod sharing;
mod toolkit;

#[doc(hidden)]
pub use nvrtc::Nvrtc;
use omnifft_codegen::Generated;
use omnifft_core::backend::{Registration, submit};
pub use sharing::*;

static GENERATED: Generated<device::CudaDevice> =
    Generated::new("cuda", || Ok(format!("omnifft's own kernels, compiled by {}", Nvrtc::for_this_machine()?)));

submit!(Registration::Platform(&device::Cuda));
submit!(Registration::Backend(&cufft::CuFft));
submit!(Registration::Backend(&GENERATED));

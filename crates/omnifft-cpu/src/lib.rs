//! The CPU device and its pure-Rust FFT backends. Use them through the `omnifft` crate's `cpu` feature.
//!
//! - `device`: host memory, and the entry to the kernels.
//! - `workers`: the threads that a call shares its work with.
//! - `kernel`: elementwise kernels and reductions. `elementary`: their exp, sin and the like.
//! - `simd`: omnifft's own FFT. `fused`: the same with a user's hooks. `prefetch`: asking for memory early.
//! - `rustfft_backend`: rustfft and realfft. `trig`: cosine and sine transforms. `lines`: either over strided lines.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod device;
mod elementary;
mod fused;
mod kernel;
mod lines;
mod prefetch;
mod rustfft_backend;
mod simd;
mod trig;
mod workers;

#[doc(hidden)]
pub use simd::portable_backend;

// The unit tests need no device. Without one they do not compile the engine a second time.
#[cfg(not(test))]
mod registrations {
    use omnifft_core::backend::{Registration, submit};

    submit!(Registration::Platform(&crate::device::Cpu));
    submit!(Registration::Backend(&crate::simd::SIMD));
    submit!(Registration::Backend(&crate::rustfft_backend::RustFft));
}

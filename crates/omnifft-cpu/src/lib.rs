//! The CPU device and its pure-Rust FFT backends. Use them through the `omnifft` crate's `cpu` feature.
//!
//! Each of these imports only from those above it:
//!
//! - `machine`: the instruction set and the caches. `prefetch`: asking for memory early.
//! - `scratch`: how a call's scratch is divided. `workers`: the threads that a call shares its work with.
//! - `elementary`: exp, sin and the like. `kernel`: elementwise kernels, reductions, and a transform's hooks.
//! - `engine`: omnifft's own FFT.
//! - `staged`: any transform a few lines at a time, through a *stage*, which is a buffer that stays in cache.
//! - `backends`, `device`: what core sees.

mod backends;
mod device;
mod elementary;
mod engine;
mod kernel;
mod machine;
mod prefetch;
mod scratch;
mod staged;
mod workers;

#[doc(hidden)]
pub use backends::portable_backend;
use omnifft_core::backend::Registration;

/// The unit tests need no device. They only name each registration, and so do not compile the engine a second time.
macro_rules! register {
    ($registration:expr) => {
        #[cfg(not(test))]
        omnifft_core::backend::submit!($registration);
        const _: Registration = $registration;
    };
}

register!(Registration::Platform(&device::Cpu));
register!(Registration::Backend(&backends::SIMD));
register!(Registration::Backend(&backends::RustFft));

/// WebAssembly's linker leaves out a module that nothing refers to, and its registrations with it. An export keeps this one.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
extern "C" fn omnifft_cpu_registers() {}

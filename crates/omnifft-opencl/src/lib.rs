//! OpenCL devices, and the `generated` FFT backend on them. Use them through the `omnifft` crate's
//! `opencl` feature.
//!
//! The OpenCL library is loaded when a scheme asks for it, so building needs no SDK.
//!
//! - `platform`: finding devices and their limits. `device`: memory and compiling.
//! - `queue`: transfers and ordering. `pinned`: the memory that transfers go through. `function`: launching.
//! - `fork`: refusing a forked child. `loader`: keeping the list of drivers whole for child processes.

mod device;
mod fork;
mod function;
mod loader;
mod pinned;
mod platform;
mod queue;

use omnifft_codegen::Generated;
use omnifft_core::Error;
use omnifft_core::backend::{Registration, submit};
use opencl3::error_codes::ClError;

static GENERATED: Generated<device::OpenClDevice> =
    Generated::new("opencl", || Ok("omnifft's own kernels, compiled by the driver".into()));

submit!(Registration::Platform(&platform::OpenCl));
submit!(Registration::Backend(&GENERATED));

/// Turns the failure of the OpenCL function `call` into our error.
fn failed<E: Into<ClError>>(call: &'static str) -> impl Fn(E) -> Error {
    move |error| {
        let error = error.into();
        Error::vendor(call, error.0.into(), error.to_string())
    }
}

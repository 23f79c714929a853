//! Designs GPU kernels, prints them as C, and launches them through any runtime that can compile that.
//!
//! Use it through `omnifft::gpu`. What that module leaves out is internal, and changes between releases.
//!
//! A request changes form three times. For 16,384 lines of 1,024 complex points on an H200:
//!
//! | Module | Form | Example |
//! |---|---|---|
//! | `design` | Plain data | One pass, of radices 32·32, with a line and 32 threads to a work group |
//! | `print` | Text, and what each parameter is bound to | `KERNEL(32, 16) omnifft(GLOBAL char* in_base, …` |
//! | `launch` | Compiled functions, and a table on the device | One launch of 16,384 work groups |
//!
//! `runtime` and `dialect` are what a device provides, and `backend` is what it gets in return. `cache` keeps
//! compiled kernels, and `relay` takes transfers through pinned memory.

mod backend;
mod cache;
mod design;
mod dialect;
mod launch;
mod print;
mod relay;
mod runtime;

pub use backend::{Generated, compiler, elementwise_source, pass_seconds};
pub use cache::{DiskCache, Functions};
pub use design::Design;
pub use dialect::{Dialect, Spelling};
pub use relay::{PINNED_BYTES, Pinned, Relay};
pub use runtime::{Function, Gpu, Limits, Parameter, Source};

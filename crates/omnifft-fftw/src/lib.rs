//! The `fftw` and `mkl` backends, through the FFTW 3 interface that both libraries have. Use them
//! through the `omnifft` crate's `fftw` feature.
//!
//! FFTW is under the GPL. This crate holds none of it, and loads the system's copy when a scheme
//! asks for it. The `linked` feature links it instead.

// - `api`: the table of functions. `load`: finding the libraries that fill it.
// - `backend`: which problems each library takes. `plan`: planning and running one. `team`: MKL's threads.
// - `wisdom`: FFTW's record of its measurements. `fork`: what still works in a forked child. `interrupt`: stopping its planner.

mod api;
mod backend;
mod fork;
mod interrupt;
mod load;
mod plan;
mod team;
mod wisdom;

use omnifft_core::backend::{Registration, submit};
pub use wisdom::{export_wisdom, forget_wisdom, import_wisdom};

submit!(Registration::Backend(&load::Vendor::Fftw));
submit!(Registration::Backend(&load::Vendor::Mkl));

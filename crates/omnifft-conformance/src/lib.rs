//! omnifft's FFT contract as a test suite, for any scheme and so for any backend.
//!
//! It checks values against a DFT in twice double precision, at every length up to 256, at primes,
//! and over seeded random shapes, axes, strides, padding and norms, with cosine and sine
//! transforms and mixed precisions among them. Each of those runs twice into an output full of NaN, and must keep
//! its input and the gaps in its output. A seeded sweep takes lengths up to 500,000 through every kind, direction
//! and precision, on noise and on structured input. Larger sizes are checked by impulse, linearity and shift.
#![forbid(unsafe_code)]

// - `case`: one transform, checked against `reference`. `arrangement`: its memory. `cases`: which ones.
// - `sweep`: long lines. `wide`: the reference's numbers. `memo`: references that are kept.
// - `large`: checks that need no reference. `contract`: errors, strides and sharing.
// - `suite`: running them all.

mod arrangement;
mod case;
mod cases;
mod contract;
mod large;
mod measure;
mod memo;
pub mod reference;
mod suite;
mod sweep;
mod wide;

pub use measure::{error_bound, relative_error};
pub use suite::{Depth, Failure, Report, Suite};

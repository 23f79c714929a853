//! The `simd` backend: omnifft's own FFT, with a whole line in each SIMD lane.
//!
//! Real and imaginary parts are kept apart, so butterflies need no shuffles and one source serves every
//! instruction set. A batch is gathered into tiles of one line for each lane. A single long line is
//! taken as a matrix, whose columns and then rows are such batches.
//!
//! - `vector`, `native`, `portable`: SIMD registers. `isa`: the compiled loops of one kind of them.
//! - `butterfly`, `stage`, `transfer`, `pointwise`: those loops.
//! - `backend`, `design`: what to do, as plain data. `tables`, `twiddles`: its constants.
//! - `tile`, `pass`, `chain`, `plan`: doing it to a tile, a batch, a long line and a problem.

mod backend;
mod butterfly;
mod chain;
mod design;
mod isa;
mod native;
mod pass;
mod plan;
mod pointwise;
mod portable;
mod stage;
pub(crate) mod tables;
mod tile;
mod transfer;
mod twiddles;
mod vector;

pub(crate) use backend::SIMD;
pub use backend::portable_backend;
pub(crate) use design::{Long, Short};
pub(crate) use isa::Isa;
pub(crate) use tile::Tile;
pub(crate) use transfer::Transfer;
pub(crate) use twiddles::Twiddles;

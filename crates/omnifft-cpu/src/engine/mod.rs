//! omnifft's own FFT.
//!
//! Real and imaginary parts are kept apart, so butterflies need no shuffles and one source serves every instruction set.
//! They work on *tiles*, in which each SIMD lane has a line of its own. A contiguous line is taken as a matrix, whose columns
//! and then rows are those lines. Lines that are strided or very short are gathered into tiles as they are.
//!
//! - `vector`, `native`, `portable`: SIMD registers. `isa`: the compiled loops of one kind of them.
//! - `butterfly`, `sweep`, `turn`, `transfer`, `pointwise`: those loops. `table`: their factors.
//! - `batch`: a problem. `design`: the ways to compute it, as plain data. `cost`, `levels`: what each would take.
//! - `tile`, `pass`: the transform of a tile, and of a batch in tiles.
//! - `registers`, `halves`, `four_step`: that of a contiguous line, from the shortest to the longest. `fold`: of a real one.
//! - `link`, `chain`: those as steps, each over a `run` of lines. `plan`, `planes`: a whole problem.
//! - `hooked`: a long line with hooks. `matrix`: the heart of a matrix product, which shares these vectors.

mod batch;
mod butterfly;
mod chain;
mod cost;
mod design;
mod fold;
mod four_step;
mod halves;
mod hooked;
mod isa;
mod levels;
mod link;
mod matrix;
mod native;
mod pass;
mod plan;
mod planes;
mod pointwise;
mod portable;
mod registers;
mod run;
mod sweep;
mod table;
mod tile;
mod transfer;
mod turn;
mod vector;

pub(crate) use batch::{Batch, Product, Task, has_pairs};
pub(crate) use design::{Design, designs};
pub(crate) use hooked::HookedFourStep;
pub(crate) use isa::{Isa, Isas, native_isas, portable_isas};
pub(crate) use levels::{MAX_RADIX_PRIME, is_smooth};
pub(crate) use matrix::{MatrixTile, TILE_ROWS};
use num_complex::{Complex, Complex64};
use omnifft_ir::Real;
pub(crate) use plan::ChainPlan;
pub(crate) use planes::PlanesPlan;

/// Tables are computed in `f64`, and rounded once.
pub(crate) fn narrow<T: Real>(value: Complex64) -> Complex<T> {
    Complex::new(T::narrow(value.re), T::narrow(value.im))
}

/// The forward transform that makes a convolution's filter. The length must be smooth.
pub(crate) fn transform_filter(values: &mut [Complex64]) {
    rustfft::FftPlanner::new().plan_fft_forward(values.len()).process(values);
}

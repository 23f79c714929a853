//! omnifft's own FFT, with a whole line in each SIMD lane.
//!
//! Real and imaginary parts are kept apart, so butterflies need no shuffles and one source serves every instruction set.
//! A batch is gathered into *tiles* of one line for each lane. A single long line is taken as a matrix, whose columns and
//! then rows are such batches.
//!
//! - `vector`, `native`, `portable`: SIMD registers. `isa`: the compiled loops of one kind of them.
//! - `butterfly`, `sweep`, `transfer`, `pointwise`: those loops.
//! - `design`: the ways to compute a problem and their costs, as plain data.
//! - `tile`, `pass`, `four_step`: the transform of a tile, of a batch, and of a long line.
//! - `chain`, `plan`: a plain problem as steps. `hooked`: a long line with hooks.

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

pub(crate) use batch::{Axis, Batch, Product, Task, has_pairs};
pub(crate) use design::{Design, designs};
pub(crate) use hooked::HookedFourStep;
pub(crate) use isa::{Isa, Isas, native_isas, portable_isas};
pub(crate) use levels::{MAX_RADIX_PRIME, is_smooth};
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

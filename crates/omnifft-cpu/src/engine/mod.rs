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

mod butterfly;
mod chain;
mod design;
mod four_step;
mod hooked;
mod isa;
mod native;
mod pass;
mod plan;
mod pointwise;
mod portable;
mod sweep;
mod tile;
mod transfer;
mod vector;

pub(crate) use design::{Design, MAX_RADIX_PRIME, designs};
pub(crate) use hooked::HookedFourStep;
pub(crate) use isa::{Isa, best_isa, portable_isa};
use num_complex::{Complex, Complex64};
use omnifft_ir::Real;
pub(crate) use plan::ChainPlan;

/// Tables are computed in `f64`, and rounded once.
pub(crate) fn narrow<T: Real>(value: Complex64) -> Complex<T> {
    Complex::new(T::narrow(value.re), T::narrow(value.im))
}

/// The forward transform that makes a convolution's filter. The length must be smooth.
pub(crate) fn transform_filter(values: &mut [Complex64]) {
    rustfft::FftPlanner::new().plan_fft_forward(values.len()).process(values);
}

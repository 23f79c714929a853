//! Special functions, as kernels in double precision.

mod bessel;
mod complex_bessel;
mod error_function;
mod hankel;
mod inverse_error_function;

pub(crate) use bessel::{MAX_ORDER, is_past_limit, jn, yn};
pub(crate) use complex_bessel::{complex_is_past_limit, complex_jn};
pub(crate) use error_function::{erfcx, normcdf};
pub(crate) use hankel::hankel1_01;
pub(crate) use inverse_error_function::{erfcinv, erfinv, normcdfinv};

/// 1/√π.
const FRAC_1_SQRT_PI: f64 = 0.5 * std::f64::consts::FRAC_2_SQRT_PI;

/// γ − ln 2, where γ is Euler's constant.
const GAMMA_MINUS_LN_2: f64 = -0.11593151565841245;

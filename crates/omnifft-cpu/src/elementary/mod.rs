//! Elementary functions of `f32` and `f64`, written so that a loop over them vectorises.
//!
//! Every function is straight-line code: it computes all of its cases and selects one. All of it is
//! `#[inline(always)]` and free of closures, because code that is not inlined loses the caller's target features.
//! The error bounds rely on a fused multiply-add, which is slow where the hardware has none.
//!
//! Special values follow C99 Annex F. `sin`, `cos` and `tan` are valid only where [`is_huge_angle`] is false.

mod coefficients;
mod erf;
mod exp;
mod float;
mod gamma;
mod hyperbolic;
mod inverse_trig;
mod log;
mod polynomial;
mod power;
mod trig;
mod wide;

pub(crate) use erf::{erf, erfc};
pub(crate) use exp::{exp, exp2, exp10, expm1};
pub(crate) use gamma::{lgamma, tgamma};
pub(crate) use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub(crate) use inverse_trig::{acos, asin, atan, atan2};
pub(crate) use log::{log, log1p, log2, log10};
pub(crate) use power::{cbrt, hypot, pow};
pub(crate) use trig::{cos, cospi, is_huge_angle, sin, sinpi, tan};

//! Elementwise functions and reductions, on whichever scheme is active.
//!
//! - [`ufunc()`]: a closure over [`Expr`](omnifft_ir::Expr) values as a function of arrays.
//! - [`sum`], [`sum_axis`], [`argmax`], [`argmax_axis`]: reductions.
#![forbid(unsafe_code)]

mod operands;
mod reduce;
mod ufunc;

pub use operands::{Body, Operand, Operands};
pub use reduce::{argmax, argmax_axis, sum, sum_axis};
pub use ufunc::{Ufunc, ufunc};

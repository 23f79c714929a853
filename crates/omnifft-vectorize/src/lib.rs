//! Elementwise functions and reductions, on whichever scheme is active.
//!
//! - [`Vectorized`]: what any function of [`Expr`](omnifft_ir::Expr)s can do with arrays.
//! - [`ufunc()`]: a closure that is traced once, for many calls.
//! - [`sum`], [`mean`], [`min`], [`max`], [`argmin`], [`argmax`], and each `_axis`: reductions.
//! - [`take`], [`find`], [`cumsum`], [`moving_sum`], [`median`], [`pad_with`], [`stack`] and more: operations on whole arrays.
//! - [`fuse()`], [`ArrayExpr`]: functions of whole arrays, with transforms among their steps. [`Prepared`]: one call of such.
#![forbid(unsafe_code)]

mod array_expr;
mod arrays;
mod fuse;
mod operands;
mod prepared;
mod reduce;
mod results;
mod ufunc;

mod sealed {
    /// No other crate can name this, and so none can implement a trait that has a constant of it.
    pub struct Seal;
}

pub use array_expr::ArrayExpr;
pub use arrays::{cumsum, find, iq, median, median_axis, moving_sum, pad_with, search_sorted, stack, take, take_along};
pub use fuse::{Fusable, Fused, fuse};
pub use omnifft_ir::repeat;
#[doc(hidden)]
pub use operands::{Applied, Arrays, Kind, Refusal, Scalars, Traced};
pub use operands::{Operand, Operands, Out};
pub use prepared::Prepared;
pub use reduce::{
    argmax, argmax_axis, argmin, argmin_axis, max, max_axis, mean, mean_axis, min, min_axis, sum, sum_axis,
};
pub use results::{Results, Targets};
use sealed::Seal;
pub use ufunc::{Ufunc, Vectorized, ufunc};

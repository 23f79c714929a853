//! Elementwise functions and reductions, on whichever scheme is active.
//!
//! - [`Vectorized`]: what any function of [`Expr`](crate::Expr)s can do with arrays.
//! - [`ufunc()`]: a closure that is traced once, for many calls.
//! - [`sum`], [`mean`], [`min`], [`max`], [`argmin`], [`argmax`], and each `_axis`: reductions.
//! - [`take`], [`find`], [`cumsum`], [`moving_sum`], [`median`], [`pad_with`], [`stack`] and more: operations on whole arrays.

#[doc(hidden)]
pub use omnifft_vectorize::{Applied, Arrays, Kind, Scalars, Traced};
pub use omnifft_vectorize::{
    Operand, Operands, Out, Results, Targets, Ufunc, Vectorized, argmax, argmax_axis, argmin, argmin_axis, cumsum,
    find, iq, max, max_axis, mean, mean_axis, median, median_axis, min, min_axis, moving_sum, pad_with, repeat,
    search_sorted, stack, sum, sum_axis, take, take_along, ufunc,
};

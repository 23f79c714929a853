//! Element types, and the typed graph that describes a kernel to every device.
//!
//! - `dtype`, `element`: the types that arrays hold, at run time and at compile time.
//! - [`graph`], [`reducer`], [`split`]: kernels as plain data. Internal: they change between releases.
//! - `expr`: [`Expr`], the symbolic value whose operators build a graph. `values`: tuples of them.
//!   `untyped`: one whose type is a run-time value.
//! - `trace`: running a function over `Expr`s to record its graph. `flow`: its branches and loops.
#![forbid(unsafe_code)]

mod dtype;
mod element;
mod expr;
mod flow;
#[doc(hidden)]
pub mod graph;
#[doc(hidden)]
pub mod reducer;
#[doc(hidden)]
pub mod split;
mod trace;
mod untyped;
mod values;

pub use dtype::{DType, Value};
pub use element::{
    Arithmetic, Bitwise, Complex16, ComplexSignal, Element, Integer, Number, Promote, Real, RealSample, Sample, Signal,
};
pub use expr::Expr;
pub use flow::repeat;
pub use graph::Rounding;
pub use half::f16;
pub use omnifft_macros::vectorize;
#[doc(hidden)]
pub use trace::{
    ArrayTrace, Cut, Handle, Inputs, Misuse, cut, splice, splice_untyped, trace, trace_arrays, trace_untyped,
};
#[doc(hidden)]
pub use untyped::Untyped;
pub use values::Values;

/// What the code that `#[vectorize]` generates calls.
#[doc(hidden)]
pub mod __kernel {
    pub use crate::expr::Expr;
    pub use crate::expr::literal::{alike, float, integer, lift, operand};
    pub use crate::flow::{Branch, Frame, Loop, and, assign, leave, leave_if, or, skip, unset};
}

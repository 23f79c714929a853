//! Element types, and the typed graph that describes a kernel to every device.
//!
//! - `element`: the types that arrays hold.
//! - [`graph`]: a kernel as plain data. Internal: it changes between releases.
//! - `expr`: [`Expr`], the symbolic value whose operators build a graph.
//! - `trace`: running a closure over `Expr`s to record its graph.
#![forbid(unsafe_code)]

mod element;
mod expr;
#[doc(hidden)]
pub mod graph;
mod trace;

pub use element::{DType, Element, Real, Signal, Value};
pub use expr::{Condition, Expr};
#[doc(hidden)]
pub use trace::{Inputs, StrayExpr, trace};

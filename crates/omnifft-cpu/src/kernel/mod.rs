//! Elementwise kernels and reductions. A graph runs node by node over blocks that stay in L1, each
//! node as one precompiled loop that is vectorised for the instruction set found at run time.
//!
//! - `routine`: the form of those loops. `routines`: one for each operation and type. `product`: that of complex values.
//! - `lower`: from a graph to steps. `program`: their registers, and running them.
//! - `walk`: gathering from strided memory, and scattering to it.
//! - `map`, `reduce`: the two kernels. `sum`: the fast path for contiguous floats.
//! - `formula`: elementwise math with padding and shifts, alone or as a hook.
//! - `hooks`: all the formulas of one transform. `aggregate`: the reductions among its sinks.

mod aggregate;
mod formula;
mod hooks;
mod lower;
mod map;
mod product;
mod program;
mod reduce;
mod routine;
mod routines;
mod sum;
mod walk;

pub(crate) use aggregate::State;
pub(crate) use formula::{Block, SLACK_BYTES, Standalone, index_of};
pub(crate) use hooks::{Hooks, Running};
pub(crate) use map::Map;
pub(crate) use reduce::Reduce;
pub(crate) use walk::runs;

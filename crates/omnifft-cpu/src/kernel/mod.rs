//! Elementwise kernels and reductions. A graph runs node by node over blocks that stay in L1, each
//! node as one precompiled loop that is vectorised for the instruction set found at run time.
//!
//! - `routine`: the form of those loops. `routines`: one for each operation and type. `product`: that of complex values.
//! - `lower`: from a graph to steps. `program`: their registers, and running them.
//! - `walk`: gathering from strided memory, and scattering to it.
//! - `map`, `reduce`, `matmul`, `lines`: the kernels. `sum`: the fast path for contiguous floats. `window`: reducing a formula.
//! - `formula`: elementwise math with padding and shifts, alone or as a hook. `block`, `patch`: its points at a time.
//! - `hooks`: all the formulas of one transform. `aggregate`: the reductions among its sinks, and `argmax`.

mod aggregate;
mod block;
mod formula;
mod hooks;
mod lines;
mod lower;
mod map;
mod matmul;
mod patch;
mod product;
mod program;
mod reduce;
mod routine;
mod routines;
mod sum;
mod walk;
mod window;

pub(crate) use aggregate::State;
pub(crate) use block::{Block, Index, index_of};
pub(crate) use formula::Standalone;
pub(crate) use hooks::{Hooks, Running};
pub(crate) use lines::LineKernel;
pub(crate) use map::Map;
pub(crate) use matmul::MatrixProduct;
pub(crate) use reduce::Reduce;
pub(crate) use walk::runs;

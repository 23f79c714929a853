//! Turns a traced function of whole arrays into the fewest passes over memory.
//!
//! Only transforms and reductions need all of their input. Everything between them is *light*: any one
//! element of it is a formula of a few elements elsewhere. A kernel or a transform's load *pulls* such
//! a formula. A transform's store *pushes* each result through the light operations that follow it.
//!
//! - `operation`: the function as traced. `dag`, `rewrite`: the same with shapes. `demand`: what is read.
//! - `form`, `work`: indices, and what devices and backends are given.
//! - `formula`: pulling and pushing. `planner`, `pipeline`: choosing the steps. `step`: what one is.
//! - `pieces`: cutting a batch, so that what lies between steps stays in cache.
//! - `arrangement`: all of that for one call, with the axis to cut chosen.
//! - `rows`: the axes along which a whole call can be cut, for several devices.

pub(crate) mod arrangement;
mod dag;
mod demand;
pub(crate) mod form;
mod formula;
pub(crate) mod operation;
pub(crate) mod pieces;
mod pipeline;
mod planner;
mod rewrite;
pub(crate) mod rows;
pub(crate) mod step;
pub(crate) mod work;

use std::sync::Arc;

use self::operation::Function;
use crate::layout::Layout;

/// An array that a function reads or writes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Operand {
    pub layout: Layout,
    /// Whether it starts at a multiple of 16 bytes.
    pub aligned: bool,
}

/// Everything about a call that its steps depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub function: Arc<Function>,
    /// `None` for an argument that is a number.
    pub inputs: Vec<Option<Operand>>,
    /// `None` if the results are new arrays.
    pub outputs: Option<Vec<Operand>>,
}

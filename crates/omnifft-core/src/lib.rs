//! The part of omnifft that knows no hardware. Use it through the `omnifft` crate.
//!
//! A call travels one way: validation, a canonical [`Problem`](backend::Problem), the plan cache,
//! the planner, a backend, a device.
//!
//! - `array`, `operand`, `shape`, `layout`: arrays, what can stand in for one, and their geometry.
//! - `basics`, `reducers`, `prepared`: arithmetic on arrays, reductions, and kernels that are ready to run.
//! - `scheme`, `registry`: where a call runs, and what there is to choose from.
//! - `plan`, `trig_plan`, `builder`, `transform`: reusable transforms.
//! - `trig`, `hankel`: the mathematics of cosine, sine and Hankel transforms.
//! - `problem`, `planner`, [`cache`], `explain`: from a transform to the steps that compute it.
//! - `fusion`: from a traced function of arrays to the fewest passes over memory.
//! - [`wisdom`]: what measuring has found. `files`: replacing a user's file.
//! - `primes`: factoring lengths. `capacity`: what could never fit in memory.
//! - [`backend`], [`device`]: the traits that hardware support implements.
//! - `raw`: everything that touches memory through a pointer.
#![deny(unsafe_code)]

mod any_array;
mod array;
pub mod backend;
mod basics;
mod builder;
pub mod cache;
mod capacity;
mod convolution;
pub mod device;
mod error;
mod explain;
mod filters;
mod fusion;
mod hankel;
mod layout;
mod operand;
mod plan;
mod planner;
mod prepared;
mod primes;
mod problem;
mod proposal;
#[allow(unsafe_code)]
mod raw;
mod reducers;
mod registry;
mod scheme;
mod shape;
mod space;
mod support;
mod transform;
mod trig;
mod trig_plan;
pub mod wisdom;

pub use array::Array;
#[doc(hidden)]
pub use basics::Term;
pub use builder::{PlanBuilder, Strides};
pub use error::{Error, Result};
pub use explain::{Explanation, Origin, Timing, explain};
pub use hankel::Hankel;
pub use operand::{AsView, AsViewMut};
pub use plan::{Fft, Ifft, Plan, Shapes};
pub use raw::view::{View, ViewMut};
pub use registry::{Availability, Survey, survey};
pub use scheme::{Effort, Scheme, Stats};
pub use shape::{Axes, Shape};
pub use transform::Norm;
pub use trig::TrigType;
pub use trig_plan::TrigPlan;

/// What the other omnifft crates need from this one. It changes between releases.
#[doc(hidden)]
pub mod internal {
    /// The built-in reductions.
    pub mod reducers {
        pub use crate::reducers::*;
    }

    /// Functions of whole arrays, and what devices and backends are asked to do for them.
    pub mod fusion {
        pub use crate::fusion::form::{AffineIndex, RangeCheck, Variable};
        pub use crate::fusion::operation::{Function, Operation, Shift, Statistic};
        pub use crate::fusion::work::{Aggregate, Feed, Formula, HookedTransform, Place, Sink, Target};
        pub use crate::raw::fused::{Fill, explain, run_into, run_new};
    }

    /// Plumbing.
    pub mod support {
        pub use crate::support::*;
    }

    pub use inventory;

    pub use crate::any_array::AnyArray;
    pub use crate::array::ResultAllocator;
    pub use crate::capacity::check_host_capacity;
    pub use crate::convolution::{chirp, convolution_lengths};
    pub use crate::explain::unrecorded;
    pub use crate::filters::{Bluestein, Rader};
    pub use crate::layout::{Layout, broadcast_shape, resolve_axes, resolve_axis, resolve_range};
    pub use crate::planner::ops::Op;
    pub use crate::planner::recipe::root_of_unity;
    pub use crate::prepared::{Elementwise, Reduction, once_for_type};
    pub use crate::primes::{prime_factors, root_powers};
    pub use crate::problem::FullProblem;
    pub use crate::proposal::{
        Executable, Proposal, Proposals, Request, consider_by_proposal, plan_by_proposal, propose_bare,
    };
    pub use crate::raw::check::checked_plan;
    pub use crate::raw::kernel::{Input, Output, map, map_into, reduce, result_of};
    pub use crate::raw::memory::{try_collect, try_vec};
    pub use crate::raw::program::inner_plan;
    pub use crate::raw::view::RawView;
    pub use crate::space::LoopNest;
    pub use crate::trig::Roots;
}

//! The part of omnifft that knows no hardware. Use it through the `omnifft` crate.
//!
//! A folder imports only those above it in this table. docs/architecture.md follows two calls through them.
//!
//! | Folder | Its job |
//! |---|---|
//! | `support` | Plumbing: aligned memory, files, forks |
//! | `math` | Roots of unity, primes and chirps |
//! | `layout` | Shapes, strides and loops |
//! | `spec` | What is to be computed, as plain data |
//! | `runtime` | The traits of devices and backends; schemes, pools and the plan cache |
//! | `memory` | Buffers, views and copies |
//! | `program` | Steps, recipes and the executor |
//! | `solve` | From a transform to a recipe |
//! | `schedule` | From a fused function to a recipe |
//! | `tune` | Choosing among recipes: measuring and wisdom |
//! | `launch` | Bringing a call's operands to its program |
//! | `api` | Typed arrays, views and plans |
#![deny(unsafe_code)]

mod api;
mod error;
mod launch;
mod layout;
mod math;
mod memory;
mod program;
mod runtime;
mod schedule;
mod solve;
mod spec;
mod support;
mod tune;

#[doc(hidden)]
pub use api::Term;
pub use api::{
    Array, AsView, AsViewMut, Fft, Ifft, Plan, PlanBuilder, PreparedPlan, Shapes, Strides, TrigPlan, View, ViewMut,
};
pub use error::{Error, Result};
pub use layout::{Axes, KeepDims, ReducedAxes, Shape};
pub use math::Hankel;
pub use runtime::{Availability, Effort, Explanation, Origin, Scheme, Stats, Survey, Timing, explain, survey};
pub use spec::{Norm, PadMode, TrigType};
pub use tune::wisdom;

/// The traits that an FFT backend implements.
///
/// A backend accepts the problems that it computes well and declines the rest, which core then turns into simpler ones.
/// Packed 1-D complex transforms of powers of two make a complete backend. The example `outside_backend` in the `omnifft`
/// crate is one.
pub mod backend {
    pub use crate::math::Direction;
    pub use crate::runtime::{Call, FftBackend, FftPlan, Registration, Verdict, register, sealed};
    pub use crate::spec::{Dim, Kind, Precision, Problem, Side, Trig};
    #[doc(inline)]
    pub use crate::submit;
}

/// The traits that a device implements: its memory and its queues.
pub mod device {
    pub use crate::memory::Table;
    pub use crate::runtime::{Address, Compiler, Device, DeviceInfo, Platform, Queue};
    #[doc(hidden)]
    pub use crate::runtime::{Argument, Kernel};
    #[doc(hidden)]
    pub use crate::spec::KernelSpec;
}

/// The plan cache, which the whole process shares.
///
/// It is keyed by device, backends, threads, effort and the whole problem or fused function, and drops plans that have
/// not been used lately when it passes either of its bounds. It also drops a device's plans when an allocation needs
/// their memory. A [`Plan`] or a fused function keeps what it has fetched, so neither eviction nor [`clear`](cache::clear) disturbs one.
pub mod cache {
    pub use crate::runtime::{CacheInfo, clear, info, set_limits};
}

/// What the other omnifft crates need from this one. It changes between releases.
#[doc(hidden)]
pub mod internal {
    /// The built-in reductions.
    pub mod reducers {
        pub use crate::program::{averaging, extreme, locating, not_a_number, summing};
    }

    /// Functions of whole arrays, and what devices and backends are asked to do for them.
    pub mod fusion {
        pub use crate::program::FusedFunction;
        pub use crate::spec::{
            AffineIndex, Aggregate, Chain, Feed, Formula, Function, HookedTransform, LineOperation, Lines, Link,
            Matmul, Operation, Place, RangeCheck, Shift, Sink, Source, Statistic, Target, Variable,
        };
    }

    /// Plumbing.
    pub mod support {
        pub use crate::support::*;
    }

    pub use inventory;

    pub use crate::api::{SharedKey, SharedPlan, reduce, reduce_slice};
    pub use crate::launch::{Input, NewArrays, Output, PlainCall, PreparedFunction, map_into, map_new};
    pub use crate::layout::{Layout, LoopNest, axes_mask, broadcast_shape, resolve_axes, resolve_axis, resolve_range};
    pub use crate::math::{RootTable, Roots, chirp, convolution_lengths, prime_factors, root_of_unity, root_powers};
    pub use crate::memory::{AnyArray, RawView, ResultAllocator, try_collect, try_vec};
    pub use crate::program::{Bluestein, Elementwise, Rader, Reduction};
    pub use crate::runtime::{
        Executable, Proposal, Proposals, Request, Submitted, consider_by_proposal, fetch_shortcut, plan_by_proposal,
        propose_bare, unrecorded,
    };
    pub use crate::spec::FullProblem;
    pub use crate::support::capacity::check_host_capacity;
    pub use crate::support::once::once_for_type;
    pub use crate::tune::{checked_plan, inner_plan};
}

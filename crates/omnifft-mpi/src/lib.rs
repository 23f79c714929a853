//! 2-D and 3-D transforms of arrays that are spread over the ranks of an MPI job, each rank on a
//! [`Scheme`](omnifft::Scheme) of its own. `docs/scaling.md` has the layouts, the memory and the cost of communication.
//!
//! ```no_run
//! use omnifft::Complex64;
//! use omnifft_mpi::{Plan, mpi};
//!
//! let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once");
//! let world = universe.world();
//!
//! let plan = Plan::<f64>::builder(&world, [256, 256, 256]).transposed().build()?;
//! let mut signal = vec![1.0; plan.signal_block().len()];
//! let mut spectrum = vec![Complex64::ZERO; plan.spectrum_block().len()];
//! plan.fft(&signal, &mut spectrum)?;
//! plan.ifft(&spectrum, &mut signal)?;
//! # Ok::<(), omnifft::Error>(())
//! ```
#![forbid(unsafe_code)]

// - `builder`, `plan`, `block`: the API. `agreement`: one outcome for all ranks.
// - `layout`: who holds what. `route`: the stages of a transform and their pieces, as plain data.
// - `stage`: a stage's local plans. `run`: taking its pieces through them.
// - `exchange`: moving a piece between ranks. `room`: the memory that a plan holds.

mod agreement;
mod block;
mod builder;
mod exchange;
mod layout;
mod plan;
mod room;
mod route;
mod run;
mod stage;

/// The version of the `mpi` crate, 0.8, whose communicators the plans take.
pub use mpi;

pub use self::agreement::all_ok;
pub use self::block::Block;
pub use self::builder::PlanBuilder;
pub use self::plan::Plan;

/// The manual's Rust snippets, as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/scaling.md")]
struct Manual;

/// The same for the released manual, which `scripts/released-manual` takes from git.
#[cfg(doctest)]
#[cfg(released_manual)]
#[doc = include_str!(concat!(env!("OMNIFFT_TEST_MANUAL"), "/docs/scaling.md"))]
struct ReleasedManual;

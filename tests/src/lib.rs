//! What the test binaries share.
//!
//! - `harness`: tests as tables over schemes. `restart`: a process of its own. `values`: data and comparisons.
//! - `mirror`: a device that is not the host, for machines with no GPU.

mod harness;
pub mod mirror;
pub mod restart;
mod values;

pub use harness::{
    DEVICES, LITTLE_ROOM, NO_CACHE, NO_OPTIMISER, OCLGRIND, ON_OCLGRIND, Outcome, ROOMY, SCHEMES, SIMULATED,
    SMALL_DEVICES, SMALL_OPENCL, SMALL_SCHEMES, Tests, UNOPTIMISED, data_folder, is_full, nvrtc_wheels, takes_fewer,
    thinned,
};
pub use omnifft_radix2 as radix2;
pub use values::{
    assert_as_scipy, assert_close, assert_close_after, assert_invalid, assert_within, c, noise, noise_array, sample,
    widened,
};

/// The manual's Rust snippets, as tests. Those of `docs/scaling.md` need MPI, so `omnifft-mpi` has them.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/architecture.md")]
#[doc = include_str!("../../docs/backends.md")]
#[doc = include_str!("../../docs/contract.md")]
#[doc = include_str!("../../docs/fusion.md")]
#[doc = include_str!("../../docs/math.md")]
#[doc = include_str!("../../docs/migrating.md")]
#[doc = include_str!("../../docs/planning.md")]
#[doc = include_str!("../../docs/schemes.md")]
#[doc = include_str!("../../docs/search.md")]
#[doc = include_str!("../../docs/streaming.md")]
#[doc = include_str!("../../docs/transforms.md")]
#[doc = include_str!("../../docs/tutorial.md")]
struct Manual;

/// The same for the released manual, which `scripts/released-manual` takes from git.
#[cfg(doctest)]
#[cfg(released_manual)]
#[doc = include_str!(concat!(env!("OMNIFFT_TEST_MANUAL"), "/without-mpi.md"))]
struct ReleasedManual;

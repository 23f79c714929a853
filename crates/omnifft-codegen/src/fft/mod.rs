//! The `generated` FFT backend, for any [`Gpu`](crate::Gpu).
//!
//! A problem becomes a [`Design`]: plain data that lists passes over memory, one kernel each. Every
//! kernel is a mixed-radix Stockham transform between a load hook and a store hook, with a middle
//! hook and a second transform if it convolves. Kernels only ever transform forward, and the inverse
//! conjugates on the way in and out.
//!
//! - `request`: what is asked for. `design`: the passes for it. `pass`: what one pass is.
//! - `geometry`: the ways to fit a pass to a work group. `score`: what each would cost.
//! - `kernel`, `hooks`, `butterfly`, `exchange`: printing a pass. `tables`: its constants.
//! - `fused`, `fold`: printing a user's hooks, and a closing reduction. `trig`: the hooks of cosine and sine transforms.
//! - `plan`: running a design. `backend`: offering all this to core.

mod backend;
mod butterfly;
mod design;
mod exchange;
mod fold;
mod fused;
mod geometry;
mod hooks;
mod kernel;
mod pass;
mod plan;
mod request;
mod score;
mod tables;
mod trig;

pub use backend::{Generated, Host};
pub use design::Design;
use omnifft_core::internal::prime_factors;
pub use plan::Plan;

/// The largest prime that has a butterfly. Larger ones go through Rader's or Bluestein's algorithm.
const MAX_PRIME: usize = 31;

fn is_smooth(n: usize) -> bool {
    prime_factors(n).last().is_none_or(|&largest| largest <= MAX_PRIME)
}

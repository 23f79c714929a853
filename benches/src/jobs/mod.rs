//! Whole jobs, against what their users would otherwise run.

pub mod reverb;
pub mod search;

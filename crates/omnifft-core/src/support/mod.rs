//! Plumbing that has nothing to do with transforms, for core and the other crates.

pub mod aligned;
pub mod files;
pub mod fork;

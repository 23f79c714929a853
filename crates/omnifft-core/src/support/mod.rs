//! Plumbing that has nothing to do with transforms, for core and the other crates.

pub mod aligned;
pub(crate) mod capacity;
pub mod files;
pub mod fork;
pub mod interrupt;
pub mod libraries;
pub(crate) mod once;
pub mod sort;
pub mod threads;

//! Everything in core that touches memory through a pointer. What leaves this module is safe to
//! use, but for the traits in `contracts`.

pub(crate) mod check;
pub(crate) mod contracts;
pub(crate) mod dispatch;
pub(crate) mod fused;
pub(crate) mod kernel;
pub(crate) mod measure;
pub(crate) mod memory;
pub(crate) mod program;
pub(crate) mod schedule;
pub(crate) mod spread;
pub(crate) mod stream;
pub(crate) mod transfer;
pub(crate) mod view;

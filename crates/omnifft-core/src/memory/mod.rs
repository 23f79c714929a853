//! Memory on devices and on the host.
//!
//! It has three lifetimes: an array's `buffer`, a plan's `table`, and a call's `scratch`. A `view` borrows a buffer or the
//! caller's own memory. `copy` moves elements between any two views, by `transfer` where that is over a bus. `staging` uses it to
//! bring the operands of a call to its device. `spare` lets a thread reuse the small arrays that it drops.

mod any_array;
mod buffer;
mod copy;
mod host;
mod scratch;
mod spare;
mod staging;
mod table;
mod transfer;
mod view;

pub use self::any_array::*;
pub(crate) use self::buffer::*;
pub(crate) use self::copy::*;
pub use self::host::*;
pub(crate) use self::scratch::*;
use self::spare::*;
pub(crate) use self::staging::*;
pub use self::table::*;
pub use self::view::*;

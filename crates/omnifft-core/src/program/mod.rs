//! The one form that every call is brought into, and its executor.
//!
//! A `recipe` is plain data: `step`s over slots of memory, some of which are `table`s. The inverse transform of 16
//! points, on a backend that cannot scale, is:
//!
//! | Slots | Steps |
//! |---|---|
//! | 0: operand, 1: operand, 2: the constant 1/16 | `Transform` from 0 to 1; `Map` of 1 times 2, to 1 |
//!
//! `build` makes a [`Program`] of it, with a plan and a kernel, which `execute` runs.
//!
//! `prepared` keeps the programs of a ufunc or a reduction, `reducers` has the built-in reductions, and `filters` the
//! tables that backends share.

mod build;
mod execute;
mod filters;
mod prepared;
mod recipe;
mod reducers;
mod step;
mod table;

pub(crate) use self::build::*;
pub use self::execute::*;
pub use self::filters::*;
pub use self::prepared::*;
pub(crate) use self::recipe::*;
pub use self::reducers::*;
pub(crate) use self::step::*;
pub(crate) use self::table::*;

//! From a problem to a recipe.
//!
//! The problem is offered to the backends, and `choose` takes the best proposal. If there is none, the first of the
//! `solvers` that applies writes it as kernels and simpler problems, which are solved in turn. For a backend that takes only
//! packed complex lines of a power of two, a real transform of 6 points becomes:
//!
//! | Problem | Solver | Becomes |
//! |---|---|---|
//! | Real, of 6 | `real` | Convert to complex; complex, of 6; keep the first 4 bins |
//! | Complex, of 6 | `bluestein` | Multiply by a chirp and pad; complex, of 16; filter; back; multiply by the chirp |
//! | Complex, of 16 | | The backend's plan |
//!
//! `solving` is the recipe as it grows, and a `subarray` is an array that its steps read or write.

mod choose;
mod solvers;
mod solving;
mod subarray;

pub(crate) use self::choose::*;
use self::solvers::*;
pub(crate) use self::solving::*;
use self::subarray::*;

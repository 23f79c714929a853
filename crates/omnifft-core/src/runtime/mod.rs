//! The hardware, and who may use it.
//!
//! | File | Has |
//! |---|---|
//! | `device`, `backend` | The traits that hardware support implements |
//! | `proposal`, `seal` | The question that core asks a backend; a plan's tie to its problem |
//! | `registry`, `scheme/` | What there is to choose from, and the user's choice |
//! | `pool` | An open device, and a queue on it with its pool of memory |
//! | `cache`, `explain` | The plans that are kept, and the record of what ran |

mod backend;
mod cache;
mod device;
mod explain;
mod pool;
mod proposal;
mod registry;
mod scheme;
mod seal;

pub use self::backend::*;
pub use self::cache::*;
pub use self::device::*;
pub use self::explain::*;
pub(crate) use self::pool::*;
pub use self::proposal::*;
pub use self::registry::*;
pub use self::scheme::*;
pub use self::seal::*;

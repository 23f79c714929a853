//! What users hold: typed arrays, views and plans.
//!
//! - `array`, `view`, `operand`, `operators`: arrays, what can stand in for one, and their arithmetic.
//! - `plan`, `trig_plan`, `prepared_plan`, `builder`: reusable transforms. `dispatch`: how one checks its operands.
//! - `shared_plan`: the plan of a function such as `fft::rfft`.

mod array;
mod builder;
mod dispatch;
#[cfg(feature = "ndarray")]
mod from_ndarray;
mod operand;
mod operators;
mod plan;
mod prepared_plan;
mod shared_plan;
mod trig_plan;
mod untyped;
mod view;

pub use self::array::*;
pub use self::builder::*;
pub(crate) use self::dispatch::*;
pub use self::operand::*;
pub use self::operators::*;
pub use self::plan::*;
pub use self::prepared_plan::*;
pub use self::shared_plan::*;
pub use self::trig_plan::*;
pub use self::view::*;

//! What is to be computed, as plain data.
//!
//! | File | Has |
//! |---|---|
//! | `transform` | A transform as the user states it: a shape, axes and a norm |
//! | `problem` | The same in canonical form, with its operands' strides. `trig` has the cosine and sine kinds. |
//! | `function` | A fused function as it was traced, and the operations on whole arrays |
//! | `subject` | A problem or a function with its operands: what one program is made for |
//! | `index`, `formula`, `hooked`, `chain` | Elementwise math at computed indices: alone, inside a transform, or inside several in a row |
//! | `kernel`, `lines`, `primitive` | What a device compiles, the kernels among those that work on whole lines, and core's own few |

mod chain;
mod formula;
mod function;
mod hooked;
mod index;
mod kernel;
mod lines;
mod primitive;
mod problem;
mod subject;
mod transform;
mod trig;

pub use self::chain::*;
pub use self::formula::*;
pub use self::function::*;
pub use self::hooked::*;
pub use self::index::*;
pub use self::kernel::*;
pub use self::lines::*;
pub use self::primitive::*;
pub use self::problem::*;
pub(crate) use self::subject::*;
pub use self::transform::*;
pub use self::trig::*;

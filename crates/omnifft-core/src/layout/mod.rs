//! Geometry apart from any memory: shapes, strides, and the loops that walk them.

mod loops;
mod shape;
mod strides;

pub use self::loops::*;
pub use self::shape::*;
pub use self::strides::*;

//! NumPy's `.npy` files. npyz parses and writes headers.
//!
//! - `source`: reading. `number`: the numeric types that a file may hold. `destination`: writing.

mod destination;
mod number;
mod source;

use std::fmt::Display;
use std::path::Path;

pub use destination::Destination;
pub use source::Source;

/// Whether `path` stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path == "-"
}

fn about(path: &Path, problem: impl Display) -> Box<dyn std::error::Error> {
    format!("{}: {problem}", path.display()).into()
}

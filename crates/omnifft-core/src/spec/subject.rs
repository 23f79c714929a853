//! What a program computes. It keys the plan cache and wisdom.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{FullProblem, Function};
use crate::layout::Layout;

/// How an array that a function reads or writes lies in memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    pub layout: Layout,
    /// Whether it starts at a multiple of 16 bytes.
    pub aligned: bool,
}

/// Everything about a call of a fused function that its steps depend on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub function: Arc<Function>,
    /// `None` for an argument that is a number.
    pub inputs: Vec<Option<Placed>>,
    /// An output that is shorter than its result gets only the first rows, and only what they need is read. That is how
    /// one chunk of a streamed call is computed.
    pub outputs: Vec<Placed>,
    /// For each argument, the output that is the very same memory, if one is.
    pub overwritten_by: Vec<Option<usize>>,
}

impl Signature {
    /// The shape of each argument. That of a number is empty.
    pub fn input_shapes(&self) -> Vec<&[usize]> {
        self.inputs.iter().map(|input| input.as_ref().map_or(&[][..], |input| &input.layout.shape)).collect()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant)] // A box would make each look-up allocate.
pub(crate) enum Subject {
    Transform(FullProblem),
    Function(Signature),
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transform(full) => full.fmt(f),
            Self::Function(signature) => write!(f, "fused function of shapes {:?}", signature.input_shapes()),
        }
    }
}

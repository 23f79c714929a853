//! A function of whole arrays as it was traced, before any shape is known.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};
use std::ops::Bound;
use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{ArrayTrace, DType, Untyped, Value, cut};

use super::{Kind, Norm, Precision};
use crate::math::{Direction, Hankel};

/// How far a circular shift moves elements to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shift {
    By(isize),
    ToMiddle,
    FromMiddle,
}

/// What a reduction gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Statistic {
    Sum,
    Mean,
    Max,
    Min,
    ArgMax,
    ArgMin,
}

/// An operation on one array, or for `Concatenate` on two. Axes of `None` stand for all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Operation {
    Pad { axis: isize, before: usize, after: usize },
    PadTo { axis: isize, len: usize },
    Slice { axis: isize, range: (Bound<usize>, Bound<usize>) },
    Step { axis: isize, step: isize },
    Roll { axes: Option<Vec<isize>>, shift: Shift },
    Frames { axis: isize, len: usize, hop: usize },
    NewAxis(isize),
    SwapAxes([isize; 2]),
    MergeAxes(isize),
    Concatenate(isize),
    Index(isize),
    Transform { axes: Option<Vec<isize>>, kind: Kind, direction: Direction, norm: Norm, real_len: Option<usize> },
    Hankel { hankel: Hankel, inverse: bool },
    Reduce { axes: Option<Vec<isize>>, statistic: Statistic, reducer: Arc<Reducer>, empty: Option<Value> },
}

impl Operation {
    /// Records it in the function that is being traced. The arguments and the result stand for whole arrays, whose
    /// types are run-time values as an [`AnyArray`](crate::internal::AnyArray)'s is.
    pub fn apply(self, arguments: &[Untyped]) -> Untyped {
        let input = arguments[0].dtype;
        let dtype = match &self {
            Self::Index(_) => DType::U64,
            Self::Transform { kind: Kind::Trig(_), .. } | Self::Transform { real_len: Some(_), .. } => input.part(),
            Self::Transform { .. } => Precision::of(input).complex(),
            Self::Reduce { reducer, .. } => reducer.output(),
            _ => input,
        };
        cut(Box::new(self), arguments, dtype)
    }

    pub(crate) fn arity(&self) -> usize {
        1 + usize::from(matches!(self, Self::Concatenate(_)))
    }
}

/// Elementwise math, cut by operations on whole arrays.
#[derive(Debug, PartialEq, Eq)]
pub struct Function {
    /// A checksum of the rest, which is the same in every process.
    pub(crate) digest: u64,
    /// Its inputs are the arguments and then each operation's result. Its outputs are the results and
    /// then each operation's arguments.
    pub(crate) graph: Graph,
    pub(crate) operations: Vec<Operation>,
    /// The inputs that each output is broadcast against.
    pub(crate) sources: Vec<BTreeSet<usize>>,
}

impl Function {
    /// Takes what [`trace_arrays`](omnifft_ir::trace_arrays) gave. Each cut must be an [`Operation`].
    pub fn new(ArrayTrace { graph, cuts, sources }: ArrayTrace) -> Self {
        let operations = cuts.into_iter().map(|cut| *cut.downcast().expect("only operations cut a trace")).collect();
        let digest = BuildHasherDefault::<crc32fast::Hasher>::new().hash_one((&graph, &operations, &sources));
        Self { digest, graph, operations, sources }
    }

    pub(crate) fn arguments(&self) -> usize {
        self.graph.inputs().len() - self.operations.len()
    }

    pub(crate) fn results(&self) -> usize {
        self.graph.outputs().len() - self.operations.iter().map(Operation::arity).sum::<usize>()
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}

//! Kernels that need a whole line, and are neither transforms nor reductions.

use std::fmt::{self, Display};

use omnifft_ir::DType;

use super::Place;
use crate::layout::LoopNest;

/// What is done with each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LineOperation {
    /// A line of the sums up to each element.
    RunningSum,
    /// The middle of its floats, or NaN if it has one.
    Median,
    /// Its element at a key, which is a `u64`. Beyond its end that is zero.
    Take,
    /// How many of its sorted elements are at most a key of their type. NaN is the greatest.
    Search,
}

impl LineOperation {
    /// Whether it gives a whole line, and not one value.
    pub fn keeps_line(self) -> bool {
        self == Self::RunningSum
    }
}

/// An operation on many lines. The kernel's arguments are the keys if it has any, the lines, and the output.
#[derive(Clone, Debug, PartialEq)]
pub struct Lines {
    /// What is done.
    pub operation: LineOperation,
    /// The type of the elements. A running sum has `f32`, `f64` or `u64`.
    pub dtype: DType,
    /// One point for each line. Its operands are the arguments.
    pub batch: LoopNest,
    /// The elements in a line, which is at least 1.
    pub len: usize,
    /// The step along a line, in the input and in the output.
    pub strides: [isize; 2],
}

impl Lines {
    /// Lines along the last axis of `shape`. `places` has the arguments.
    pub(crate) fn new(operation: LineOperation, shape: &[usize], places: &[&Place]) -> Self {
        let (line, mut dtype) = (shape.len() - 1, places[places.len() - 2].dtype);
        // The parts of complex values are summed as lines of their own, and signed integers as unsigned ones.
        let parts = if operation == LineOperation::RunningSum { dtype.parts() } else { 1 };
        if operation == LineOperation::RunningSum {
            dtype = if dtype.part().is_float() { dtype.part() } else { DType::U64 };
        }
        let in_parts = |place: &&Place| place.at.clone() * parts as i64;
        let indices = Vec::from_iter(places.iter().map(in_parts));
        let strides = Vec::from_iter(indices.iter().map(|at| [at.strides(line), vec![1]].concat()));
        let batch = [&shape[..line], &[parts]].concat();
        Self {
            operation,
            dtype,
            batch: LoopNest::new(&batch, &Vec::from_iter(strides.iter().map(Vec::as_slice))),
            len: shape[line],
            strides: [2, 1].map(|back| indices[indices.len() - back].step(line) as isize),
        }
    }

    /// How many lines in a row lie closer together than their own elements do.
    pub fn side_by_side(&self) -> usize {
        let (last, input) = (self.batch.shape.len() - 1, self.batch.strides.len() - 2);
        let is_closer = self.batch.strides[input][last].unsigned_abs() < self.strides[0].unsigned_abs();
        if is_closer { self.batch.shape[last] } else { 1 }
    }
}

impl Display for LineOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RunningSum => "running sum",
            Self::Median => "median",
            Self::Take => "take",
            Self::Search => "search",
        })
    }
}

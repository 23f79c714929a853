//! The strided blocks of memory that the steps of a recipe read and write.

use std::ops::Range;

use omnifft_ir::DType;

use crate::layout::packed_strides;
use crate::spec::{Place, Problem, Side};

/// Where a subarray's first element is: some bytes into a slot of the recipe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Start {
    pub slot: usize,
    pub offset: isize,
}

impl Start {
    /// Stands for aligned memory that no other subarray shares, when a backend is only asked what it would take.
    pub const ELSEWHERE: Self = Self::of(usize::MAX);

    pub const fn of(slot: usize) -> Self {
        Self { slot, offset: 0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Subarray {
    pub start: Start,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Subarray {
    pub fn of(problem: &Problem, side: Side, start: Start) -> Self {
        Self { start, dtype: problem.dtype(side), shape: problem.shape(side), strides: problem.strides(side) }
    }

    pub fn packed(start: Start, dtype: DType, shape: Vec<usize>) -> Self {
        Self { start, dtype, strides: packed_strides(&shape).to_vec(), shape }
    }

    /// The same as an operand of a step. Core's own kernels make no use of alignment.
    pub fn place(&self) -> Place {
        let mut place = Place::strided(self.start.slot, self.dtype, &self.strides, false);
        place.at.constant = (self.start.offset / self.dtype.size() as isize) as i64;
        place
    }

    pub fn last_axis(&self) -> usize {
        self.shape.len() - 1
    }

    pub fn slice(&self, axis: usize, range: Range<usize>) -> Self {
        let mut subarray = self.clone();
        subarray.start.offset += range.start as isize * self.strides[axis] * self.dtype.size() as isize;
        subarray.shape[axis] = range.len();
        subarray
    }

    /// `range` along the last axis.
    pub fn columns(&self, range: Range<usize>) -> Self {
        self.slice(self.last_axis(), range)
    }

    /// Every `step`-th element along the last axis, from number `first` on.
    pub fn every(&self, step: usize, first: usize) -> Self {
        let axis = self.last_axis();
        let mut subarray = self.columns(first..self.shape[axis]);
        subarray.shape[axis] = subarray.shape[axis].div_ceil(step);
        subarray.strides[axis] *= step as isize;
        subarray
    }

    /// The same elements, backwards along the last axis.
    pub fn reversed(&self) -> Self {
        let (axis, mut subarray) = (self.last_axis(), self.clone());
        subarray.start = self.columns(self.shape[axis].saturating_sub(1)..self.shape[axis]).start;
        subarray.strides[axis] *= -1;
        subarray
    }

    /// The real (0) or imaginary (1) parts of complex elements.
    pub fn part(&self, part: usize) -> Self {
        let dtype = self.dtype.part();
        let start = Start { offset: self.start.offset + (part * dtype.size()) as isize, ..self.start };
        Self {
            start,
            dtype,
            shape: self.shape.clone(),
            strides: self.strides.iter().map(|stride| 2 * stride).collect(),
        }
    }

    /// Complex elements as reals, with a new last axis of length 2.
    pub fn pairs(&self) -> Self {
        let mut subarray = self.part(0);
        subarray.shape.push(2);
        subarray.strides.push(1);
        subarray
    }
}

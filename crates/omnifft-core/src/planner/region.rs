//! The strided blocks of memory that the steps of a recipe read and write.

use std::ops::Range;

use omnifft_ir::DType;

use super::recipe::Place;
use crate::layout::packed_strides;
use crate::problem::{Problem, Side};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Region {
    pub place: Place,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

impl Region {
    pub fn of(problem: &Problem, side: Side, place: Place) -> Self {
        Self { place, dtype: problem.dtype(side), shape: problem.shape(side), strides: problem.strides(side) }
    }

    pub fn packed(place: Place, dtype: DType, shape: Vec<usize>) -> Self {
        Self { place, dtype, strides: packed_strides(&shape).to_vec(), shape }
    }

    pub fn last_axis(&self) -> usize {
        self.shape.len() - 1
    }

    pub fn slice(&self, axis: usize, range: Range<usize>) -> Self {
        let mut region = self.clone();
        region.place.offset += range.start as isize * self.strides[axis] * self.dtype.size() as isize;
        region.shape[axis] = range.len();
        region
    }

    /// `range` along the last axis.
    pub fn columns(&self, range: Range<usize>) -> Self {
        self.slice(self.last_axis(), range)
    }

    /// Every `step`-th element along the last axis, from number `first` on.
    pub fn every(&self, step: usize, first: usize) -> Self {
        let axis = self.last_axis();
        let mut region = self.columns(first..self.shape[axis]);
        region.shape[axis] = region.shape[axis].div_ceil(step);
        region.strides[axis] *= step as isize;
        region
    }

    /// The same elements, backwards along the last axis.
    pub fn reversed(&self) -> Self {
        let (axis, mut region) = (self.last_axis(), self.clone());
        region.place = self.columns(self.shape[axis].saturating_sub(1)..self.shape[axis]).place;
        region.strides[axis] *= -1;
        region
    }

    /// The real (0) or imaginary (1) parts of complex elements.
    pub fn part(&self, part: usize) -> Self {
        let dtype = self.dtype.part();
        let place = Place { offset: self.place.offset + (part * dtype.size()) as isize, ..self.place };
        Self {
            place,
            dtype,
            shape: self.shape.clone(),
            strides: self.strides.iter().map(|stride| 2 * stride).collect(),
        }
    }

    /// Complex elements as reals, with a new last axis of length 2.
    pub fn pairs(&self) -> Self {
        let mut region = self.part(0);
        region.shape.push(2);
        region.strides.push(1);
        region
    }
}

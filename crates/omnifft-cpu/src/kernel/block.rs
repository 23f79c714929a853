//! The points at which a formula is computed at a time.

use std::ops::Range;

use omnifft_core::device::Argument;
use omnifft_core::internal::fusion::{AffineIndex, Variable};
use smallvec::SmallVec;

/// `rows` runs of `len` points. A run steps by 1 along `axis`, and the next starts `row_step` on along `row_axis`.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub first: &'a [usize],
    pub axis: usize,
    pub row_axis: usize,
    pub len: usize,
    pub rows: usize,
    pub row_step: usize,
}

/// An index at the start of a block or a patch, and its steps along a run and from run to run.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub start: i64,
    pub step: i64,
    pub row_step: i64,
}

impl Ramp {
    /// Leaves out the index's checks.
    pub fn new(affine: &AffineIndex, block: &Block<'_>) -> Self {
        let mut ramp = Self { start: affine.constant, step: 0, row_step: 0 };
        for &(variable, factor) in &affine.terms {
            let Variable::Axis(axis) = variable else { break };
            ramp.start = ramp.start.wrapping_add(factor.wrapping_mul(block.first[axis] as i64));
            ramp.step += if axis == block.axis { factor } else { 0 };
            ramp.row_step += if axis == block.row_axis { factor.wrapping_mul(block.row_step as i64) } else { 0 };
        }
        ramp
    }

    #[inline]
    pub fn at(&self, row: usize, column: usize) -> i64 {
        self.start
            .wrapping_add(self.row_step.wrapping_mul(row as i64))
            .wrapping_add(self.step.wrapping_mul(column as i64))
    }
}

/// The row at which the piece of this call starts, which is the last of the arguments.
pub fn origin(arguments: &[Argument]) -> usize {
    if let Some(Argument::Value(origin)) = arguments.last() { origin.bits(0) as usize } else { 0 }
}

/// A point of a step.
pub type Index = SmallVec<[usize; 16]>;

/// Calls `visit` with blocks that cover some `points` of `shape`, whose axes are the formula's in this `order`.
pub fn each_block(
    shape: &[usize],
    order: &[usize],
    mut points: Range<usize>,
    arguments: &[Argument],
    mut visit: impl FnMut(&Block<'_>),
) {
    let back = |steps: usize| shape.len().checked_sub(steps).map_or((usize::MAX, 1), |at| (order[at], shape[at]));
    let ((axis, width), (row_axis, height)) = (back(1), back(2));
    let mut first = Index::from_elem(0, shape.len().max(1));
    while !points.is_empty() {
        let mut number = points.start;
        for (&axis, &len) in order.iter().zip(shape).rev() {
            (first[axis], number) = (number % len, number / len);
        }
        let len = points.len().min(width - first.get(axis).unwrap_or(&0));
        let rows =
            if len == width { (points.len() / width).min(height - first.get(row_axis).unwrap_or(&0)) } else { 1 };
        first[0] += origin(arguments);
        visit(&Block { first: &first, axis, row_axis, len, rows, row_step: 1 });
        points.start += rows * len;
    }
}

/// The index of point `number` of `shape`, with the [`origin`] added along the first axis.
pub fn index_of(mut number: usize, shape: &[usize], arguments: &[Argument]) -> Index {
    let mut index = SmallVec::from_slice(shape);
    for at in index.iter_mut().rev() {
        (*at, number) = (number % *at, number / *at);
    }
    if let Some(first) = index.first_mut() {
        *first += origin(arguments);
    }
    index
}

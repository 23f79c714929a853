//! A transform as a task.
#![allow(unsafe_code)]

use std::borrow::Cow;

use super::{Batch, ProgramRef, Task, views};
use crate::math::{Direction, prime_factors};
use crate::memory::{Operand, RawView};
use crate::runtime::Scheme;
use crate::schedule::Cut;
use crate::spec::{FullProblem, Placement, Precision, Subject, Transform};
use crate::tune::cached_program;
use crate::{Result, invalid};

/// With a larger prime factor, a line's convolution and its tables take several times its size.
const MAX_SMOOTH_PRIME: usize = 31;
const CONVOLUTION_COPIES: usize = 4;

/// A transform of whichever rows it is given, in the precisions that they have.
///
/// Its operands are the input and the output, which have the transform's lengths but for an input that is to be padded.
/// In place, its one operand has the spectrum's type and shape.
#[derive(Clone, Copy)]
pub(crate) struct TransformTask<'a> {
    pub transform: &'a Transform,
    pub direction: Direction,
}

impl TransformTask<'_> {
    /// Where a transform in place keeps the signal: a real one is at the start of each row.
    pub fn signal_within<'a>(&self, spectrum: &RawView<'a>) -> Result<RawView<'a>> {
        let Some(axis) = self.transform.halved_axis() else { return Ok(spectrum.clone()) };
        if axis + 1 != self.transform.shape.len() {
            return Err(invalid!("a real transform in place must halve the last axis, not axis {axis}"));
        }
        let mut reals = spectrum.reals()?;
        reals.layout.to_mut().shape[axis] = self.transform.shape[axis];
        Ok(reals)
    }

    /// The input and the output.
    pub fn sides<'a>(&self, operands: &[Operand<'a>]) -> Result<[RawView<'a>; 2]> {
        Ok(match (operands, self.direction) {
            ([Operand::Array(input, _), Operand::Array(output, _)], _) => [input.reborrow(), output.reborrow()],
            ([Operand::Array(data, _)], Direction::Forward) => [self.signal_within(data)?, data.reborrow()],
            ([Operand::Array(data, _)], Direction::Inverse) => [data.reborrow(), self.signal_within(data)?],
            _ => unreachable!("a transform has one array or two"),
        })
    }

    pub fn full_problem(&self, operands: &[Operand<'_>]) -> Result<FullProblem> {
        let [input, output] = self.sides(operands)?;
        let mut transform = self.transform.clone();
        self.batch_axes().for_each(|axis| transform.shape[axis] = output.shape()[axis]);
        transform.stored = [input.dtype, output.dtype].map(Precision::of);
        transform.stored.rotate_left(usize::from(self.direction == Direction::Inverse));
        let placement = Placement { in_place: operands.len() == 1, aligned: [input.is_aligned(), output.is_aligned()] };
        Ok(transform.full_problem(self.direction, &input.layout, &output.layout, placement))
    }

    fn batch_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.transform.shape.len()).filter(|axis| !self.transform.axes.contains(axis))
    }
}

// SAFETY: the problem is made from the operands' own layouts.
unsafe impl Task for TransformTask<'_> {
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], data: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        cached_program(scheme, Subject::Transform(self.full_problem(operands)?), data).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        let axes = Vec::from_iter(self.batch_axes());
        let output = views(operands).last().map_or(&[][..], RawView::shape);
        let shape = axes.iter().map(|&axis| output[axis]).collect();
        Ok(Batch::new(shape, operands, |_, _, axis| Some(Cut::along(axes[axis]))))
    }

    fn least_scratch(&self) -> usize {
        let lens = self.transform.axes.iter().map(|&axis| self.transform.shape[axis]);
        let rough = lens.filter(|&len| prime_factors(len).last() > Some(&MAX_SMOOTH_PRIME)).max();
        rough.unwrap_or(0).saturating_mul(CONVOLUTION_COPIES * self.transform.precision.complex().size())
    }

    fn as_transform(&self) -> Option<TransformTask<'_>> {
        Some(*self)
    }
}

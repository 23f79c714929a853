//! A transform in pieces: of its batch, or else of its lines along one axis and then along the others.

use super::Streamer;
use super::batch::{Batch, Operand, Role, Task};
use crate::fusion::rows::Cut;
use crate::layout::Layout;
use crate::primes::prime_factors;
use crate::problem::{Direction, FullProblem, Kind, Precision};
use crate::raw::transfer::copy;
use crate::raw::view::RawView;
use crate::transform::{Placement, Transform};
use crate::{Explanation, Result, Scheme, cache, explain};

/// With a larger prime factor, a line's convolution and its tables take several times its size.
const MAX_SMOOTH_PRIME: usize = 31;
const CONVOLUTION_COPIES: usize = 4;

/// A transform of whichever rows it is given, in the precisions that they have.
pub(super) struct Lines<'a>(pub &'a Transform, pub Direction);

impl Lines<'_> {
    pub fn pipeline(&self, input: &RawView<'_>, output: &RawView<'_>) -> FullProblem {
        let (mut transform, direction) = (self.0.clone(), self.1);
        for axis in (0..output.shape().len()).filter(|axis| !self.0.axes.contains(axis)) {
            transform.shape[axis] = output.shape()[axis];
        }
        transform.stored = [input.dtype, output.dtype].map(Precision::of);
        transform.stored.rotate_left(usize::from(direction == Direction::Inverse));
        let placement = Placement { in_place: false, aligned: [input.is_aligned(), output.is_aligned()] };
        transform.pipeline(direction, &input.layout, &output.layout, placement)
    }

    /// The operands as a batch along the axes that are not transformed.
    pub fn batch<'a>(&self, input: &'a RawView<'a>, output: &'a RawView<'a>) -> Batch<'a> {
        let axes = || (0..output.shape().len()).filter(|axis| !self.0.axes.contains(axis));
        let operand = |(view, role): (&'a RawView<'a>, _)| Operand {
            view: view.reborrow(),
            role,
            cuts: axes().map(|axis| Some(Cut::along(axis))).collect(),
        };
        Batch {
            shape: axes().map(|axis| output.shape()[axis]).collect(),
            operands: [(input, Role::Input), (output, Role::Output)].map(operand).into(),
        }
    }
}

impl Task for Lines<'_> {
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)> {
        let (program, mut steps) = (cache::program(lane, self.pipeline(&views[0], &views[1]))?, Explanation::default());
        steps.add_recipe(lane, &program.recipe);
        Ok((program.scratch_bytes + program.bytes, steps))
    }

    fn least_scratch(&self) -> usize {
        let lens = self.0.axes.iter().map(|&axis| self.0.shape[axis]);
        let rough = lens.filter(|&len| prime_factors(len).last() > Some(&MAX_SMOOTH_PRIME)).max();
        rough.unwrap_or(0).saturating_mul(CONVOLUTION_COPIES * self.0.precision.complex().size())
    }

    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], _: &[usize]) -> Result<()> {
        // SAFETY: the program is the one for these views, which the caller has staged apart.
        unsafe {
            cache::program(lane, self.pipeline(&views[0], &views[1]))?.run(lane, views[0].address, views[1].address)
        }
    }
}

/// The axis to transform by itself, if that leaves others to do.
fn outer_axis(transform: &Transform, output: &Layout) -> Option<usize> {
    let long = || transform.axes.iter().copied().filter(|&axis| transform.shape[axis] > 1);
    let outer = long()
        .filter(|&axis| Some(axis) != transform.halved_axis())
        .max_by_key(|&axis| output.strides[axis].unsigned_abs());
    outer.filter(|_| transform.kind == Kind::Real || long().count() > 1)
}

impl Streamer<'_> {
    /// # Safety
    ///
    /// The views must have the transform's shapes, but for an input that is to be padded, and not be empty. The
    /// output must be the caller's to write, and may overlap the input only on the host and as in place.
    pub unsafe fn transform(
        &self,
        transform: &Transform,
        direction: Direction,
        input: &RawView<'_>,
        output: &RawView<'_>,
    ) -> Result<()> {
        let (lines, outer) = (Lines(transform, direction), outer_axis(transform, &output.layout));
        let batch = lines.batch(input, output);
        // Any other line would go through the devices several times, and is done sooner on one.
        let divides = || outer.is_some() || super::line::has_two_steps(&lines.pipeline(input, output));
        if !(self.scheme.device_count() > 1 && batch.rows() == 1 && divides()) {
            match self.tile(&batch, &lines)? {
                // SAFETY: the caller's promise.
                Ok(tiling) => return unsafe { self.share(&batch, &lines, &tiling) },
                Err(bytes) if transform.axes.iter().map(|&axis| transform.shape[axis]).product::<usize>() <= 2 => {
                    return Err(self.over_limit(bytes));
                }
                Err(_) => {}
            }
        }
        let split = |row: usize| {
            let [first, lens] = batch.locate(&vec![1; batch.shape.len()], row);
            let [input, output] = [0, 1].map(|side| batch.operands[side].piece(&first, &lens));
            // SAFETY: one row of the caller's views.
            unsafe {
                match outer {
                    Some(axis) => self.by_axes(transform, direction, axis, &input, &output),
                    None => self.line(&lines.pipeline(&input, &output), &input, &output),
                }
            }
        };
        self.keep_input()?;
        split(0)?;
        explain::unrecorded(|| (1..batch.rows()).filter(|_| !self.rehearses).try_for_each(split))
    }

    /// Transforms along `outer` and along the other axes in turn. Between the two the data is on the host.
    unsafe fn by_axes(
        &self,
        transform: &Transform,
        direction: Direction,
        outer: usize,
        input: &RawView<'_>,
        output: &RawView<'_>,
    ) -> Result<()> {
        let kind = if transform.kind == Kind::Real { Kind::Complex } else { transform.kind };
        let along = Transform { kind, axes: [outer][..].into(), ..transform.clone() };
        let mut others = transform.clone();
        others.axes.retain(|axis| *axis != outer);
        // A real inverse must end with its halved axis.
        let outer_first = transform.kind == Kind::Real && direction == Direction::Inverse;
        let (like, rows) = if outer_first { (input, output) } else { (output, input) };
        let (mut layout, precision) = (like.layout.as_ref().clone(), transform.precision.at_least(Precision::Single));
        layout.shape[outer] = rows.shape()[outer];
        let dtype = if like.dtype.is_complex() { precision.complex() } else { precision.real() };
        let fits_output = !outer_first && output.dtype == dtype && output.is_on_host();
        let (_memory, start) = self.temporary(if fits_output { 0 } else { layout.len() * dtype.size() })?;
        let middle = match fits_output {
            true => output.rearranged(0, layout),
            false => RawView::host(start.as_ptr(), Layout::packed(&layout.shape)?, dtype),
        };
        self.note(format!("one transform is split, axis {outer} and the others exchange their data through the host"));
        let [first, second] = if outer_first { [&along, &others] } else { [&others, &along] };
        // SAFETY: the middle is on the host, and is new or else the output.
        unsafe {
            self.transform(first, direction, input, &middle)?;
            self.transform(second, direction, &middle, output)?;
        }
        if transform.kind != Kind::Real || direction != Direction::Forward || self.rehearses {
            return Ok(());
        }
        // The last step was a complex transform, whose rounding is left in the bins that must be real.
        let mut bins = output.layout.as_ref().clone();
        for &axis in &transform.axes {
            bins.shape[axis] = 2 - transform.shape[axis] % 2;
            bins.strides[axis] *= transform.shape[axis] as isize / 2;
        }
        bins.strides.iter_mut().for_each(|stride| *stride *= 2);
        let imaginary = RawView { dtype: output.dtype.part(), ..output.reborrow() }.rearranged(1, bins);
        let (zero, constant) = (0u64, Layout::strided(imaginary.shape(), &vec![0; imaginary.shape().len()])?);
        // SAFETY: the zero is as large as any part, and is only read. The bins are the output's.
        unsafe {
            copy(&RawView::host((&raw const zero).cast_mut().cast(), constant, imaginary.dtype), &imaginary, None)
        }
    }
}

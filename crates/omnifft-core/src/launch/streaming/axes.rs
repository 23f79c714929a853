//! A transform in chunks: of its batch, or else of its lines along one axis and then along the others.
#![allow(unsafe_code)]

use super::{Streamer, has_two_steps};
use crate::Result;
use crate::launch::{Task, TransformTask};
use crate::layout::Layout;
use crate::math::Direction;
use crate::memory::{Operand, RawView, copy};
use crate::runtime::{Address, unrecorded};
use crate::spec::{Kind, Precision, Transform, keep_real_bins};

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
    /// The operands must be those of `task`, and not be empty. The output must be the caller's to write, and may overlap
    /// the input only on the host and row by row.
    pub(super) unsafe fn transform(&self, task: TransformTask<'_>, operands: &[Operand<'_>]) -> Result<()> {
        let outer = outer_axis(task.transform, &task.sides(operands)?[1].layout);
        let batch = task.batch(operands)?;
        // Any other line would go through the devices several times, and is done sooner on one.
        let divides = outer.is_some() || has_two_steps(&task.full_problem(operands)?);
        if !(self.scheme.device_count() > 1 && batch.rows() == 1 && divides) {
            let points: usize = task.transform.axes.iter().map(|&axis| task.transform.shape[axis]).product();
            match self.choose_chunks(&task, &batch)? {
                // SAFETY: the batch has the caller's operands.
                Ok(chunking) => return unsafe { self.run_chunks(&task, &batch, &chunking) },
                Err(bytes) if points <= 2 => return Err(self.over_budget(bytes)),
                Err(_) => {}
            }
        }
        let split = |row: usize| {
            let chunk = batch.chunk(&vec![1; batch.shape.len()], row);
            let parts = batch.parts(&chunk);
            let operands = batch.operands_of(&chunk, &parts);
            let [input, output] = task.sides(&operands)?;
            // SAFETY: the views are one row of the caller's.
            unsafe {
                match outer {
                    Some(axis) => self.by_axes(task, axis, &input, &output),
                    None => self.line(task.full_problem(&operands)?, &input, &output),
                }
            }
        };
        self.keep_input()?;
        split(0)?;
        unrecorded(|| (1..batch.rows()).filter(|_| !self.is_dry_run).try_for_each(split))
    }

    /// Transforms along `outer` and along the other axes in turn. Between the two the data is on the host.
    ///
    /// # Safety
    ///
    /// The views must be the sides of operands that [`transform`](Self::transform) could be given.
    unsafe fn by_axes(
        &self,
        task: TransformTask<'_>,
        outer: usize,
        input: &RawView<'_>,
        output: &RawView<'_>,
    ) -> Result<()> {
        let TransformTask { transform, direction } = task;
        let is_real = transform.kind == Kind::Real;
        let along = Transform {
            kind: if is_real { Kind::Complex } else { transform.kind },
            axes: [outer][..].into(),
            ..transform.clone()
        };
        let mut others = transform.clone();
        others.axes.retain(|axis| *axis != outer);
        // A real inverse must end with its halved axis.
        let outer_first = is_real && direction == Direction::Inverse;
        let (like, rows) = if outer_first { (input, output) } else { (output, input) };
        let mut layout = like.layout.as_ref().clone();
        layout.shape[outer] = rows.shape()[outer];
        let precision = transform.precision.at_least(Precision::Single);
        let dtype = if like.dtype.is_complex() { precision.complex() } else { precision.real() };
        let fits_output = !outer_first && output.dtype == dtype && output.is_on_host();
        let (_memory, start) = self.temporary(if fits_output { 0 } else { layout.len() * dtype.size() })?;
        let middle = match fits_output {
            true => output.rearranged(0, layout),
            false => RawView::host(start, Layout::packed(&layout.shape)?, dtype),
        };
        self.note(format!("one transform is split, axis {outer} and the others exchange their data through the host"));
        let [first, second] = if outer_first { [&along, &others] } else { [&others, &along] };
        // SAFETY: the middle is on the host, and is new or else the output.
        unsafe {
            self.transform(TransformTask { transform: first, direction }, &Operand::from_to(input, &middle))?;
            self.transform(TransformTask { transform: second, direction }, &Operand::from_to(&middle, output))?;
        }
        if !is_real || direction != Direction::Forward || self.is_dry_run {
            return Ok(());
        }
        // The last step was a complex transform, whose rounding is left in the bins that must be real.
        let mut bins = output.layout.as_ref().clone();
        keep_real_bins(
            &mut bins.shape,
            &mut bins.strides,
            transform.axes.iter().map(|&axis| (axis, transform.shape[axis])),
        );
        bins.strides.iter_mut().for_each(|stride| *stride *= 2);
        let imaginary = RawView { dtype: output.dtype.part(), ..output.reborrow() }.rearranged(1, bins);
        let (zero, everywhere) = (0u64, Layout::packed(&[])?.broadcast(imaginary.shape())?);
        let zeros = RawView::host(Address::new((&raw const zero).cast_mut().cast()), everywhere, imaginary.dtype);
        // SAFETY: the zero is as large as any part, and is only read. The bins are the output's.
        unsafe { copy(&zeros, &imaginary, None) }
    }
}

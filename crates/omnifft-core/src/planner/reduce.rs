//! What core does with a job that no backend takes. Each reduction leads to simpler jobs, and the
//! simplest is a packed 1-D complex transform whose length is a power of two.

use super::ops::Op;
use super::recipe::{Contents, Slot};
use super::region::Region;
use super::{Job, Planner};
use crate::problem::Side::{Input, Output};
use crate::problem::{Dim, Direction, FullProblem, Kind, Precision};
use crate::{Error, Result};

/// From this many points a call, one call per index of a loop beats packing the data.
const POINTS_WORTH_A_CALL: usize = 1 << 18;

impl Planner<'_> {
    pub(super) fn reduce(&mut self, job: Job) -> Result<()> {
        let (pipeline, problem) = (&job.pipeline, &job.pipeline.problem);
        let rank = problem.dims.len();
        let real_in_place = problem.in_place && problem.kind == Kind::Real;
        if problem.precision == Precision::Half {
            self.compute_in_single(job)
        } else if rank > 1 && !real_in_place && !pipeline.is_bare() && self.is_taken(Self::rows(job.clone())) {
            // The backend takes hooks one axis at a time, where they cost no pass.
            self.split(job)
        } else if problem.converts() {
            self.convert(job)
        } else if pipeline.present.is_some() {
            self.pad(job)
        } else if real_in_place {
            self.move_input(job)
        } else if self.needs_realigning(&job) {
            self.realign(job)
        } else if problem.points() == 1 {
            self.single_point(&job);
            Ok(())
        } else if rank == 1 && problem.is_complex_to_real() && !problem.prepared {
            let copy = self.scratch_like(&job.region(Input))?;
            self.map(Op::scale_or_copy(pipeline.scale()), &[&job.region(Input)], &copy);
            self.solve_prepared(job.scaled(1.0), &copy)
        } else if pipeline.scale() != 1.0 && (rank == 1 || self.is_taken(job.clone().scaled(1.0))) {
            self.solve(job.clone().scaled(1.0))?;
            self.map(Op::Scale(pipeline.scale()), &[&job.region(Output)], &job.region(Output));
            Ok(())
        } else if rank > 1 {
            self.split(job)
        } else if self.peel_loop(&job, POINTS_WORTH_A_CALL) {
            Ok(())
        } else if !problem.is_packed(Output) || !problem.is_aligned(Output) {
            self.move_output(job)
        } else if !problem.is_packed(Input) || !problem.is_aligned(Input) {
            self.move_input(job)
        } else {
            self.reduce_packed(job)
        }
    }

    /// Reduces a bare, packed, aligned 1-D job.
    fn reduce_packed(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let reasons = self.declined.join("; ");
        // No output is a table, so a table stands for any aligned place apart from the output.
        let other_placement =
            Job { input: if problem.in_place { Slot::Table(0).into() } else { job.output }, ..job.clone() };
        if self.peel_loop(&job, 0) {
            Ok(())
        } else if problem.kind == Kind::Real {
            self.through_complex(job)
        } else if let Kind::Trig(trig) = problem.kind {
            if trig.orthogonalize { self.weigh_ends(job, trig) } else { self.through_fourier(job, trig) }
        } else if self.is_taken(other_placement) {
            self.move_input(job)
        } else if problem.points().is_power_of_two() && !self.takes_convolution(&job) {
            Err(Error::Unsupported(format!(
                "no FFT backend of the scheme {} takes the {problem}: {reasons}",
                self.scheme
            )))
        } else {
            self.bluestein(job)
        }
    }

    fn compute_in_single(&mut self, mut job: Job) -> Result<()> {
        let mut aligned = job.pipeline.clone();
        aligned.problem.aligned = [true; 2];
        if self.needs_realigning(&job) && self.taker(&aligned).is_ok() {
            return self.realign(job);
        }
        job.pipeline.problem.precision = Precision::Single;
        self.solve(job)
    }

    /// `region` if it has the arithmetic's precision, or else scratch that has.
    fn in_precision(&mut self, precision: Precision, region: &Region) -> Result<Region> {
        let dtype = if region.dtype.is_complex() { precision.complex() } else { precision.real() };
        if dtype == region.dtype { Ok(region.clone()) } else { self.scratch(dtype, &region.shape) }
    }

    /// Converts in steps of their own. The scaling stays between them, so it comes before any narrowing.
    fn convert(&mut self, job: Job) -> Result<()> {
        let (problem, mut input, output) = (&job.pipeline.problem, job.region(Input), job.region(Output));
        input
            .shape
            .iter_mut()
            .skip(problem.loops.len())
            .zip(job.pipeline.unpadded_lens().unwrap_or(&[]))
            .for_each(|(len, &present)| *len = present);
        let from = self.in_precision(problem.precision, &input)?;
        let to = self.in_precision(problem.precision, &output)?;
        if from != input {
            self.map(Op::Convert(input.dtype), &[&input], &from);
        }
        self.solve(job.with(Input, &from).with(Output, &to))?;
        if to != output {
            self.map(Op::Convert(to.dtype), &[&to], &output);
        }
        Ok(())
    }

    /// Whether `job` is packed but misaligned, for backends that mind.
    fn needs_realigning(&self, job: &Job) -> bool {
        let problem = &job.pipeline.problem;
        if problem.aligned == [true; 2]
            || !problem.is_packed(Input)
            || !problem.is_packed(Output)
            || problem.points() == 1
        {
            return false;
        }
        let mut aligned = job.pipeline.clone();
        aligned.problem.aligned = [true; 2];
        self.taker(&aligned).is_ok() || !self.is_taken(Self::rows(job.clone().scaled(1.0)))
    }

    /// Solves the very same problem in aligned scratch, so that alignment changes no bit of the result.
    fn realign(&mut self, job: Job) -> Result<()> {
        let (problem, input, output) = (&job.pipeline.problem, job.region(Input), job.region(Output));
        let from = if problem.is_aligned(Input) { input.clone() } else { self.scratch_like(&input)? };
        let to = match (problem.in_place, problem.is_aligned(Output)) {
            (true, _) => from.clone(),
            (_, true) => output.clone(),
            _ => self.scratch_like(&output)?,
        };
        self.map(Op::Copy, &[&input], &from);
        self.solve(job.with(Input, &from).with(Output, &to))?;
        self.map(Op::Copy, &[&to], &output);
        Ok(())
    }

    /// Where to put a copy of the input: in the output if a backend can go on from there.
    fn room_for_input(&mut self, job: &Job, taken_in_place: impl FnOnce(&Self, Job) -> bool) -> Result<Region> {
        let (problem, output) = (&job.pipeline.problem, job.region(Output));
        if problem.kind != Kind::Real && !problem.in_place && taken_in_place(self, job.clone().with(Input, &output)) {
            return Ok(output);
        }
        self.scratch_like(&job.region(Input))
    }

    fn move_input(&mut self, job: Job) -> Result<()> {
        let copy = self.room_for_input(&job, Self::is_taken)?;
        self.map(Op::Copy, &[&job.region(Input)], &copy);
        self.solve(job.with(Input, &copy))
    }

    fn move_output(&mut self, job: Job) -> Result<()> {
        let (output, packed) = (job.region(Output), self.scratch_like(&job.region(Output))?);
        self.solve(job.with(Output, &packed))?;
        self.map(Op::Copy, &[&packed], &output);
        Ok(())
    }

    /// Writes out the zeros. The copy takes the scaling with it.
    fn pad(&mut self, mut job: Job) -> Result<()> {
        let (present, scale) = (job.pipeline.present.take().unwrap_or_default(), job.pipeline.scale());
        let job = job.scaled(1.0);
        let padded = self.room_for_input(&job, |_, _| true)?;
        let (mut from, mut to) = (job.region(Input), padded.clone());
        for (axis, &len) in (job.pipeline.problem.loops.len()..).zip(&present) {
            self.map(Op::Zero, &[], &to.slice(axis, len..to.shape[axis]));
            (from, to) = (from.slice(axis, 0..len), to.slice(axis, 0..len));
        }
        self.map(Op::scale_or_copy(scale), &[&from], &to);
        match job.pipeline.problem.is_complex_to_real() && present.len() == 1 {
            true => self.solve_prepared(job, &padded),
            false => self.solve(job.with(Input, &padded)),
        }
    }

    /// The transform of one point is that point.
    fn single_point(&mut self, job: &Job) {
        let (input, output) = (job.region(Input), job.region(Output));
        match (input.dtype.is_complex(), output.dtype.is_complex()) {
            (false, true) => self.map(Op::Convert(input.dtype), &[&input], &output),
            (true, false) => self.map(Op::Copy, &[&input.part(0)], &output),
            _ => self.map(Op::Copy, &[&input], &output),
        }
        self.map(Op::scale_or_copy(job.pipeline.scale()), &[&output], &output);
    }

    /// Solves a 1-D complex-to-real job from `copy`, which is scratch.
    pub(super) fn solve_prepared(&mut self, job: Job, copy: &Region) -> Result<()> {
        let len = job.pipeline.problem.points();
        let mut job = job.with(Input, copy);
        if self.is_taken(job.clone()) {
            return self.solve(job);
        }
        self.zero_real_bins(copy, &[len]);
        job.pipeline.problem.prepared = true;
        self.solve(job)
    }

    /// Clears the imaginary parts of the bins that are their own conjugates: those at DC or Nyquist along every axis of
    /// a real transform of these lengths.
    pub(super) fn zero_real_bins(&mut self, spectrum: &Region, lens: &[usize]) {
        let mut bins = spectrum.part(1);
        for (axis, &len) in (spectrum.shape.len() - lens.len()..).zip(lens) {
            bins.shape[axis] = 2 - len % 2;
            bins.strides[axis] *= len as isize / 2;
        }
        self.map(Op::Zero, &[], &bins);
    }

    /// The transform over the last dimension alone, of the rows that are not padding.
    fn rows(mut job: Job) -> Job {
        let FullProblem { problem, present, .. } = &mut job.pipeline;
        let outer = problem.dims.len() - 1;
        if let Some(lengths) = present {
            problem.dims.iter_mut().zip(lengths.drain(..outer)).for_each(|(dim, len)| dim.len = len);
        }
        // Moving dimensions from the front of `dims` to the back of `loops` keeps their order.
        problem.loops.extend(problem.dims.drain(..outer));
        job.pipeline.forget_idle_padding();
        job
    }

    /// An N-d transform is one over its last dimension, or its last two, and one over the others.
    fn split(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let other_kind = if problem.kind == Kind::Real { Kind::Complex } else { problem.kind };
        if problem.dims.len() > 2
            && !problem.is_complex_to_real()
            && job.pipeline.present.is_none()
            && !problem.converts()
        {
            let mut planes = job.clone().scaled(1.0);
            let inner = &mut planes.pipeline.problem;
            inner.loops.extend(inner.dims.drain(..problem.dims.len() - 2));
            // Only the CPU gains, by finishing each plane while it is in cache.
            if self.scheme.is_host() && self.is_taken(planes.clone()) {
                let output = job.region(Output);
                let mut rest = job.clone().with(Input, &output);
                let outer = &mut rest.pipeline.problem;
                let plane = outer.dims.drain(problem.dims.len() - 2..).zip(&output.shape[output.last_axis() - 1..]);
                outer.loops.extend(plane.map(|(dim, &len)| Dim { len, ..dim }));
                outer.kind = other_kind;
                return self.solve(planes).and_then(|()| self.solve(rest));
            }
        }
        let spectrum = match problem.is_complex_to_real() {
            true => self.scratch(problem.precision.complex(), &problem.shape(Input))?,
            false => self.in_precision(problem.precision, &job.region(Output))?,
        };
        let (mut rows, mut rest) = match problem.is_complex_to_real() {
            true => (job.clone().with(Input, &spectrum), job.clone().with(Output, &spectrum)),
            false => (job.clone().with(Output, &spectrum), job.clone().with(Input, &spectrum)),
        };
        // Whichever goes first leaves out the lines that are all padding.
        let mut columns = spectrum.shape[spectrum.last_axis()];
        let present_columns = rest.pipeline.present.as_mut().and_then(|lengths| lengths.pop());
        if let (true, Some(present), Some(lengths)) =
            (problem.is_complex_to_real(), present_columns, &mut rows.pipeline.present)
        {
            columns = present;
            lengths
                .iter_mut()
                .zip(&rest.pipeline.problem.dims[..problem.dims.len() - 1])
                .for_each(|(len, dim)| *len = dim.len);
        }
        let rest_problem = &mut rest.pipeline.problem;
        let row = rest_problem.dims.pop().map(|row| Dim { len: columns, ..row });
        rest_problem.loops.extend(row);
        rest_problem.kind = other_kind;
        rest.pipeline.forget_idle_padding();
        if problem.is_complex_to_real() {
            self.solve(rest.scaled(1.0))?;
            self.solve_prepared(Self::rows(rows), &spectrum)
        } else {
            self.solve(Self::rows(rows).scaled(1.0))?;
            self.solve(rest)
        }
    }

    /// Makes one call per index of the shortest loop, if each has at least `min_points` to do.
    fn peel_loop(&mut self, job: &Job, min_points: usize) -> bool {
        let mut body = job.clone();
        let problem = &mut body.pipeline.problem;
        let Some(shortest) = (0..problem.loops.len()).min_by_key(|&index| problem.loops[index].len) else {
            return false;
        };
        let repeat = problem.loops.remove(shortest);
        for (side, stride) in [(Input, repeat.input_stride), (Output, repeat.output_stride)] {
            problem.aligned[side as usize] &= stride * problem.dtype(side).size() as isize % 16 == 0;
        }
        problem.merge_loops();
        problem.points() * problem.batch() >= min_points
            && self.taker(&body.pipeline).is_ok()
            && self.offer(&body, repeat)
    }

    /// A bare in-place complex job over the rows of `work`.
    fn complex_rows(job: &Job, work: &Region, direction: Direction) -> Job {
        let mut problem = job.pipeline.problem.clone();
        (problem.kind, problem.direction, problem.prepared) = (Kind::Complex, direction, false);
        problem.dims[0].len = work.shape[work.last_axis()];
        Job { pipeline: FullProblem::bare(problem), ..*job }.with(Input, work).with(Output, work)
    }

    /// A real transform as a complex one of the same length.
    fn through_complex(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let (input, output, len) = (job.region(Input), job.region(Output), problem.points());
        let real_side = if problem.is_complex_to_real() { &output } else { &input };
        let work = self.scratch(problem.precision.complex(), &real_side.shape)?;
        let (half, rows) = (work.columns(0..len / 2 + 1), Self::complex_rows(&job, &work, problem.direction));
        if problem.is_complex_to_real() {
            self.map(Op::Copy, &[&input], &half);
            self.map(Op::Conjugate, &[&input.columns(1..len.div_ceil(2)).reversed()], &work.columns(len / 2 + 1..len));
            self.solve(rows)?;
            self.map(Op::Copy, &[&work.part(0)], &output);
        } else {
            self.map(Op::Convert(input.dtype), &[&input], &work);
            self.solve(rows)?;
            self.map(Op::Copy, &[&half], &output);
            self.zero_real_bins(&output, &[len]);
        }
        Ok(())
    }

    /// Whether a backend takes both transforms of [`bluestein`](Self::bluestein) as they are. That serves a power of two
    /// at which a vendor's plan is wrong.
    fn takes_convolution(&self, job: &Job) -> bool {
        let work =
            Region::packed(Slot::Scratch.into(), job.pipeline.problem.dtype(Input), Self::convolution_shape(job));
        [Direction::Forward, Direction::Inverse]
            .into_iter()
            .all(|way| self.is_taken(Self::complex_rows(job, &work, way)))
    }

    fn convolution_shape(job: &Job) -> Vec<usize> {
        let problem = &job.pipeline.problem;
        problem.loops.iter().map(|dim| dim.len).chain([(2 * problem.points() - 1).next_power_of_two()]).collect()
    }

    /// With jk = (j² + k² − (k − j)²)/2, a transform is a convolution between two chirps, and a
    /// convolution can be padded to a power of two.
    fn bluestein(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let (input, n) = (job.region(Input), problem.points());
        let work = self.scratch(input.dtype, &Self::convolution_shape(&job))?;
        let padded = work.shape[work.last_axis()];
        let chirp = self.table(Contents::Chirp(problem.direction), &input);
        let filter = self.table(Contents::Filter(problem.direction, n), &work);
        self.map(Op::Multiply, &[&input, &chirp], &work.columns(0..n));
        self.map(Op::Zero, &[], &work.columns(n..padded));
        self.solve(Self::complex_rows(&job, &work, Direction::Forward))?;
        self.map(Op::Multiply, &[&work, &filter], &work);
        self.solve(Self::complex_rows(&job, &work, Direction::Inverse))?;
        self.map(Op::Multiply, &[&work.columns(0..n), &chirp], &job.region(Output));
        Ok(())
    }
}

//! What core does with a job that no backend takes. Each reduction leads to simpler jobs, and the
//! simplest is a packed 1-D complex transform whose length is a power of two.

use super::ops::Op;
use super::recipe::{Slot, TableSpec};
use super::region::Region;
use super::{Job, Planner};
use crate::problem::Side::{Input, Output};
use crate::problem::{Dim, Direction, Kind, Pipeline};
use crate::{Error, Result};

/// From this many points a call, one call per index of a loop beats packing the data.
const POINTS_WORTH_A_CALL: usize = 1 << 18;

impl Planner<'_> {
    pub(super) fn reduce(&mut self, job: Job) -> Result<()> {
        let (pipeline, problem) = (&job.pipeline, &job.pipeline.problem);
        let rank = problem.dims.len();
        if pipeline.present.is_some() {
            self.pad(job)
        } else if problem.in_place && problem.kind == Kind::Real {
            self.move_input(job)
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
        } else if self.is_taken(other_placement) {
            self.move_input(job)
        } else if problem.points().is_power_of_two() {
            Err(Error::Unsupported(format!(
                "no FFT backend of the scheme {} takes the {problem}: {reasons}",
                self.scheme
            )))
        } else {
            self.bluestein(job)
        }
    }

    /// Where to put a copy of the input: in the output if a backend can go on from there.
    fn room_for_input(&mut self, job: &Job, taken_in_place: impl FnOnce(&Self, Job) -> bool) -> Result<Region> {
        let (problem, output) = (&job.pipeline.problem, job.region(Output));
        if problem.kind == Kind::Complex && !problem.in_place && taken_in_place(self, job.clone().with(Input, &output))
        {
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
            (false, _) => self.map(Op::ToComplex, &[&input], &output),
            (_, false) => self.map(Op::Copy, &[&input.part(0)], &output),
            _ => self.map(Op::Copy, &[&input], &output),
        }
        self.map(Op::scale_or_copy(job.pipeline.scale()), &[&output], &output);
    }

    /// Solves a 1-D complex-to-real job from `copy`, which is scratch.
    fn solve_prepared(&mut self, job: Job, copy: &Region) -> Result<()> {
        let len = job.pipeline.problem.points();
        let mut job = job.with(Input, copy);
        let mut ends = copy.columns(0..2 - len % 2).part(1);
        ends.strides[copy.last_axis()] *= len as isize / 2;
        self.map(Op::Zero, &[], &ends);
        job.pipeline.problem.prepared = true;
        self.solve(job)
    }

    /// An N-d transform is one over its last dimension and one over the others.
    fn split(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let spectrum = match problem.is_complex_to_real() {
            true => self.scratch_like(&job.region(Input))?,
            false => job.region(Output),
        };
        let (mut rows, mut rest) = match problem.is_complex_to_real() {
            true => (job.clone().with(Input, &spectrum), job.clone().with(Output, &spectrum)),
            false => (job.clone(), job.clone().with(Input, &spectrum)),
        };
        // Moving dimensions from the front of `dims` to the back of `loops` keeps their order.
        let row_problem = &mut rows.pipeline.problem;
        row_problem.loops.extend(row_problem.dims.drain(..problem.dims.len() - 1));
        let rest_problem = &mut rest.pipeline.problem;
        let row = rest_problem.dims.pop().map(|row| Dim { len: spectrum.shape[spectrum.last_axis()], ..row });
        rest_problem.loops.extend(row);
        rest_problem.kind = Kind::Complex;
        if problem.is_complex_to_real() {
            self.solve(rest.scaled(1.0))?;
            self.solve_prepared(rows, &spectrum)
        } else {
            self.solve(rows.scaled(1.0))?;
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
        Job { pipeline: Pipeline::bare(problem), ..*job }.with(Input, work).with(Output, work)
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
            self.map(Op::ToComplex, &[&input], &work);
            self.solve(rows)?;
            self.map(Op::Copy, &[&half], &output);
        }
        Ok(())
    }

    /// With jk = (j² + k² − (k − j)²)/2, a transform is a convolution between two chirps, and a
    /// convolution can be padded to a power of two.
    fn bluestein(&mut self, job: Job) -> Result<()> {
        let problem = &job.pipeline.problem;
        let (input, n) = (job.region(Input), problem.points());
        let padded = (2 * n - 1).next_power_of_two();
        let mut shape = input.shape.clone();
        shape[input.last_axis()] = padded;
        let work = self.scratch(input.dtype, &shape)?;
        let [chirp, filter] = [(n, 1.0), (padded, (padded as f64).recip())].map(|(len, scale)| {
            self.recipe.tables.push(TableSpec {
                precision: problem.precision,
                direction: problem.direction,
                n,
                len,
                scale,
            });
            let strides = (0..shape.len()).map(|axis| (axis == input.last_axis()).into()).collect();
            Region { place: Slot::Table(self.recipe.tables.len() - 1).into(), strides, ..work.columns(0..len) }
        });
        self.map(Op::Multiply, &[&input, &chirp], &work.columns(0..n));
        self.map(Op::Zero, &[], &work.columns(n..padded));
        self.solve(Self::complex_rows(&job, &work, Direction::Forward))?;
        self.map(Op::Multiply, &[&work, &filter], &work);
        self.solve(Self::complex_rows(&job, &work, Direction::Inverse))?;
        self.map(Op::Multiply, &[&work.columns(0..n), &chirp], &job.region(Output));
        Ok(())
    }
}

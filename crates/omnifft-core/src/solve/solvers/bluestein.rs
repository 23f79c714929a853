//! Any length as a convolution of a power of two, by Bluestein's algorithm.

use super::Solver;
use crate::Result;
use crate::math::{Direction, convolution_lengths};
use crate::program::Contents;
use crate::solve::{Job, Solving, Start, Subarray};
use crate::spec::Side::{Input, Output};
use crate::spec::{Primitive, Problem};

pub(super) const BLUESTEIN: Solver = Solver { name: "bluestein", applies, solve };

fn convolution_shape(problem: &Problem) -> Vec<usize> {
    problem.loops.iter().map(|dim| dim.len).chain(convolution_lengths(problem.points()).take(1)).collect()
}

/// A power of two gets here if a vendor's plan of it is wrong. The convolution's must then be taken as it is, or the
/// solvers would never end.
fn applies(solving: &Solving<'_>, job: &Job) -> bool {
    let work = Subarray::packed(Start::ELSEWHERE, job.problem().dtype(Input), convolution_shape(job.problem()));
    let is_taken = |direction| solving.is_taken(job.complex_rows(&work, direction));
    !job.problem().points().is_power_of_two() || (is_taken(Direction::Forward) && is_taken(Direction::Inverse))
}

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (problem, input) = (job.problem(), job.subarray(Input));
    let work = solving.scratch(input.dtype, &convolution_shape(problem))?;
    let (len, padded) = (problem.points(), work.shape[work.last_axis()]);
    let chirp = solving.table(Contents::Chirp(problem.direction), &input);
    let filter = solving.table(Contents::Filter(problem.direction, len), &work);
    solving.map(Primitive::Multiply, &[&input, &chirp], &work.columns(0..len));
    solving.map(Primitive::Zero, &[], &work.columns(len..padded));
    solving.solve(job.complex_rows(&work, Direction::Forward))?;
    solving.map(Primitive::Multiply, &[&work, &filter], &work);
    solving.solve(job.complex_rows(&work, Direction::Inverse))?;
    solving.map(Primitive::Multiply, &[&work.columns(0..len), &chirp], &job.subarray(Output));
    Ok(())
}

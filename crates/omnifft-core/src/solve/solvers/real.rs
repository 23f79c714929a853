//! A real transform as a complex one of the same length.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::Side::{Input, Output};
use crate::spec::{Kind, Primitive};

pub(super) const REAL: Solver = Solver { name: "real", applies: |_, job| job.problem().kind == Kind::Real, solve };

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let problem = job.problem();
    let (input, output) = (job.subarray(Input), job.subarray(Output));
    let real_side = if problem.is_complex_to_real() { &output } else { &input };
    let work = solving.scratch(problem.precision.complex(), &real_side.shape)?;
    let len = problem.points();
    let half = work.columns(0..len / 2 + 1);
    let rows = job.complex_rows(&work, problem.direction);
    if problem.is_complex_to_real() {
        solving.map(Primitive::Copy, &[&input], &half);
        let mirrored = input.columns(1..len.div_ceil(2)).reversed();
        solving.map(Primitive::Conjugate, &[&mirrored], &work.columns(len / 2 + 1..len));
        solving.solve(rows)?;
        solving.map(Primitive::Copy, &[&work.part(0)], &output);
    } else {
        solving.map(Primitive::Convert(input.dtype), &[&input], &work);
        solving.solve(rows)?;
        solving.map(Primitive::Copy, &[&half], &output);
        solving.zero_real_bins(&output, &[len]);
    }
    Ok(())
}

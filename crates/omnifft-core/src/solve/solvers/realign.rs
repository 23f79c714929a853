//! Solves the very same problem in aligned scratch, so that alignment changes no bit of the result.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::Primitive;
use crate::spec::Side::{Input, Output};

pub(super) const REALIGN: Solver = Solver { name: "realign", applies, solve };

/// Whether `job` is packed but misaligned, for backends that mind.
fn applies(solving: &Solving<'_>, job: &Job) -> bool {
    let problem = job.problem();
    problem.aligned != [true; 2]
        && problem.is_packed(Input)
        && problem.is_packed(Output)
        && problem.points() > 1
        && (solving.answer(&job.full.realigned()).chosen.is_some() || !solving.is_taken(job.clone().unscaled().rows()))
}

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (problem, input, output) = (job.problem(), job.subarray(Input), job.subarray(Output));
    let from = if problem.is_aligned(Input) { input.clone() } else { solving.scratch_like(&input)? };
    let to = match (problem.in_place, problem.is_aligned(Output)) {
        (true, _) => from.clone(),
        (_, true) => output.clone(),
        _ => solving.scratch_like(&output)?,
    };
    solving.map(Primitive::Copy, &[&input], &from);
    solving.solve(job.with(Input, &from).with(Output, &to))?;
    solving.map(Primitive::Copy, &[&to], &output);
    Ok(())
}

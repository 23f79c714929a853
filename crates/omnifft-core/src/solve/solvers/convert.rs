//! Converts between precisions in steps of their own. The scaling stays between them, so it comes before any narrowing.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving, Subarray};
use crate::spec::Primitive;
use crate::spec::Side::{Input, Output};

pub(super) const CONVERT: Solver = Solver { name: "convert", applies: |_, job| job.problem().converts(), solve };

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let input = Subarray { shape: job.full.stored_shape(Input), ..job.subarray(Input) };
    let output = job.subarray(Output);
    let from = solving.in_precision(job.problem().precision, &input)?;
    let to = solving.in_precision(job.problem().precision, &output)?;
    if from != input {
        solving.map(Primitive::Convert(input.dtype), &[&input], &from);
    }
    solving.solve(job.with(Input, &from).with(Output, &to))?;
    if to != output {
        solving.map(Primitive::Convert(to.dtype), &[&to], &output);
    }
    Ok(())
}

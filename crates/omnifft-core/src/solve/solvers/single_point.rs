//! The transform of one point is that point.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::Primitive;
use crate::spec::Side::{Input, Output};

pub(super) const SINGLE_POINT: Solver =
    Solver { name: "single point", applies: |_, job| job.problem().points() == 1, solve };

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (input, output) = (job.subarray(Input), job.subarray(Output));
    match (input.dtype.is_complex(), output.dtype.is_complex()) {
        (false, true) => solving.map(Primitive::Convert(input.dtype), &[&input], &output),
        (true, false) => solving.map(Primitive::Copy, &[&input.part(0)], &output),
        _ => solving.map(Primitive::Copy, &[&input], &output),
    }
    solving.map(Primitive::scale_or_copy(job.full.scale()), &[&output], &output);
    Ok(())
}

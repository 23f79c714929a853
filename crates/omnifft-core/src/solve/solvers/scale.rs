//! Scales the output in a step of its own.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::{Primitive, Side};

pub(super) const SCALE: Solver = Solver { name: "scale", applies, solve };

/// An N-d job that must be split anyway keeps its scaling, which the backend may take with the last axis.
fn applies(solving: &Solving<'_>, job: &Job) -> bool {
    job.full.scale() != 1.0 && (job.rank() == 1 || solving.is_taken(job.clone().unscaled()))
}

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (scale, output) = (job.full.scale(), job.subarray(Side::Output));
    solving.solve(job.unscaled())?;
    solving.map(Primitive::Scale(scale), &[&output], &output);
    Ok(())
}

//! Gives an inverse real transform a copy of its input, which the backend may overwrite and whose ends are real.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving, Subarray};
use crate::spec::Primitive;
use crate::spec::Side::Input;

pub(super) const PREPARE: Solver = Solver {
    name: "prepare",
    applies: |_, job| job.rank() == 1 && job.problem().is_complex_to_real() && !job.problem().prepared,
    solve,
};

/// The copy takes the scaling with it.
fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let spectrum = solving.scratch_like(&job.subarray(Input))?;
    solving.map(Primitive::scale_or_copy(job.full.scale()), &[&job.subarray(Input)], &spectrum);
    solve_prepared(solving, job.unscaled(), &spectrum)
}

/// Solves a 1-D complex-to-real job from `spectrum`, which is scratch.
pub(super) fn solve_prepared(solving: &mut Solving<'_>, job: Job, spectrum: &Subarray) -> Result<()> {
    let mut job = job.with(Input, spectrum);
    if !solving.is_taken(job.clone()) {
        solving.zero_real_bins(spectrum, &[job.problem().points()]);
        job.full.problem.prepared = true;
    }
    solving.solve(job)
}

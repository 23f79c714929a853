//! Arithmetic in half precision, which few backends have, becomes single precision.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::Precision;

pub(super) const HALF: Solver =
    Solver { name: "half", applies: |_, job| job.problem().precision == Precision::Half, solve };

fn solve(solving: &mut Solving<'_>, mut job: Job) -> Result<()> {
    let realign = super::realign::REALIGN;
    if (realign.applies)(solving, &job) && solving.answer(&job.full.realigned()).chosen.is_some() {
        return (realign.solve)(solving, job);
    }
    job.full.problem.precision = Precision::Single;
    solving.solve(job)
}

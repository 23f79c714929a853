//! Writes out the zeros of a padded input. The copy takes the scaling with it.

use crate::spec::Side::{Input, Output};

use super::Solver;
use super::prepare::solve_prepared;
use crate::Result;
use crate::solve::{Job, Solving};
use crate::spec::{Kind, Primitive};

pub(super) const PAD: Solver = Solver { name: "pad", applies: |_, job| job.full.unpadded_lens.is_some(), solve };

fn solve(solving: &mut Solving<'_>, mut job: Job) -> Result<()> {
    let lens = job.full.unpadded_lens.take().unwrap_or_default();
    let scale = job.full.scale();
    let job = job.unscaled();
    let fits_output = job.problem().kind != Kind::Real && !job.problem().in_place;
    let padded = if fits_output { job.subarray(Output) } else { solving.scratch_like(&job.subarray(Input))? };
    let (mut from, mut to) = (job.subarray(Input), padded.clone());
    for (axis, &len) in (job.problem().loops.len()..).zip(&lens) {
        solving.map(Primitive::Zero, &[], &to.slice(axis, len..to.shape[axis]));
        (from, to) = (from.slice(axis, 0..len), to.slice(axis, 0..len));
    }
    solving.map(Primitive::scale_or_copy(scale), &[&from], &to);
    match job.problem().is_complex_to_real() && lens.len() == 1 {
        true => solve_prepared(solving, job, &padded),
        false => solving.solve(job.with(Input, &padded)),
    }
}

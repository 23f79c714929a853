//! Moves an operand that lies awkwardly, through a packed copy.

use super::Solver;
use crate::Result;
use crate::solve::{Job, Solving, Start};
use crate::spec::Side::{self, Input, Output};
use crate::spec::{Kind, Primitive};

/// The two sides of a real transform in place have different strides.
pub(super) const REAL_IN_PLACE: Solver =
    Solver { name: "real in place", applies: |_, job| job.is_real_in_place(), solve: move_input };

pub(super) const PACK_OUTPUT: Solver =
    Solver { name: "pack output", applies: |_, job| is_awkward(job, Output), solve: move_output };

pub(super) const PACK_INPUT: Solver =
    Solver { name: "pack input", applies: |_, job| is_awkward(job, Input), solve: move_input };

/// For a backend that works only in place, or only out of place.
pub(super) const OTHER_PLACEMENT: Solver = Solver {
    name: "other placement",
    applies: |solving, job| {
        let input = if job.problem().in_place { Start::ELSEWHERE } else { job.output };
        solving.is_taken(Job { input, ..job.clone() })
    },
    solve: move_input,
};

fn is_awkward(job: &Job, side: Side) -> bool {
    !job.problem().is_packed(side) || !job.problem().is_aligned(side)
}

/// The copy goes into the output, if a backend can go on from there.
fn move_input(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (input, output) = (job.subarray(Input), job.subarray(Output));
    let fits_output = job.problem().kind != Kind::Real
        && !job.problem().in_place
        && solving.is_taken(job.clone().with(Input, &output));
    let moved = if fits_output { output } else { solving.scratch_like(&input)? };
    solving.map(Primitive::Copy, &[&input], &moved);
    solving.solve(job.with(Input, &moved))
}

fn move_output(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let output = job.subarray(Output);
    let packed = solving.scratch_like(&output)?;
    solving.solve(job.with(Output, &packed))?;
    solving.map(Primitive::Copy, &[&packed], &output);
    Ok(())
}

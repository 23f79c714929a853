//! Calls a backend once for each index of the shortest batch loop.

use super::Solver;
use crate::Result;
use crate::program::Chosen;
use crate::solve::{Job, Solving};
use crate::spec::Dim;
use crate::spec::Side::{Input, Output};

/// From this many points a call, that beats packing the data.
const POINTS_WORTH_A_CALL: usize = 1 << 18;

pub(super) const REPEAT_LARGE: Solver =
    Solver { name: "repeat large", applies: |solving, job| peel(solving, job, POINTS_WORTH_A_CALL).is_some(), solve };

pub(super) const REPEAT: Solver =
    Solver { name: "repeat", applies: |solving, job| peel(solving, job, 0).is_some(), solve };

/// The job of one call, its design and the loop, if a backend takes that job and it has at least `min_points`.
fn peel(solving: &Solving<'_>, job: &Job, min_points: usize) -> Option<(Job, Chosen, Dim)> {
    let mut body = job.clone();
    let problem = &mut body.full.problem;
    let shortest = (0..problem.loops.len()).min_by_key(|&index| problem.loops[index].len)?;
    let repeat = problem.loops.remove(shortest);
    for (side, stride) in [(Input, repeat.input_stride), (Output, repeat.output_stride)] {
        problem.aligned[side as usize] &= stride * problem.dtype(side).size() as isize % 16 == 0;
    }
    problem.merge_loops();
    let chosen = (problem.points() * problem.batch() >= min_points).then(|| solving.answer(&body.full).chosen)??;
    Some((body, chosen, repeat))
}

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    let (body, chosen, repeat) = peel(solving, &job, 0).expect("the solver applies");
    solving.add_transform(&body, chosen, repeat);
    Ok(())
}

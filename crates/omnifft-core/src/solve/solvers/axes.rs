//! An N-d transform is one over its last dimension, or its last two, and one over the others.

use crate::spec::Side::{Input, Output};

use super::Solver;
use super::prepare::solve_prepared;
use crate::Result;
use crate::layout::spectrum_pitch;
use crate::solve::{Job, Solving, Subarray};
use crate::spec::{Dim, Kind, Problem};

pub(in crate::solve) const AXES: Solver = Solver { name: "axes", applies: |_, job| job.rank() > 1, solve };

/// For a backend that scales, pads and converts one axis at a time, where that costs no pass.
pub(super) const HOOKS_BY_AXIS: Solver = Solver {
    name: "hooks by axis",
    applies: |solving, job| {
        job.rank() > 1 && !job.is_real_in_place() && !job.full.is_bare() && solving.is_taken(job.clone().rows())
    },
    solve,
};

/// The kind of the transform along the leading axes.
fn leading_kind(problem: &Problem) -> Kind {
    if problem.kind == Kind::Real { Kind::Complex } else { problem.kind }
}

/// The job for the last two axes and then that for the others, if a backend takes the first. It can then finish
/// each plane while that is in cache, or in a GPU's shared memory.
fn planes_first(solving: &Solving<'_>, job: &Job) -> Option<[Job; 2]> {
    let problem = job.problem();
    let is_plain = !problem.is_complex_to_real() && job.full.unpadded_lens.is_none() && !problem.converts();
    let leading = job.rank().checked_sub(2).filter(|&leading| leading > 0 && is_plain)?;
    let mut planes = job.clone().unscaled();
    let inner = &mut planes.full.problem;
    inner.loops.extend(inner.dims.drain(..leading));
    let output = job.subarray(Output);
    let mut rest = job.clone().with(Input, &output);
    let outer = &mut rest.full.problem;
    let plane = outer.dims.drain(leading..).zip(&output.shape[output.last_axis() - 1..]);
    outer.loops.extend(plane.map(|(dim, &len)| Dim { len, ..dim }));
    outer.kind = leading_kind(problem);
    // On a GPU a vendor's library would take the planes with no gain, and then leave the rest with several batch loops.
    let gains = solving.scheme.is_host() || solving.is_taken_by_one_that_fuses(planes.clone());
    (gains && solving.is_taken(planes.clone())).then_some([planes, rest])
}

/// Scratch for the input of an inverse real `job`. Its rows are aligned if a GPU's own transforms will read them.
fn half_spectrum(solving: &mut Solving<'_>, job: &Job) -> Result<Subarray> {
    let (dtype, mut shape) = (job.problem().precision.complex(), job.problem().shape(Input));
    let last = shape.len() - 1;
    let bins = shape[last];
    if !solving.scheme.is_host() && solving.is_taken_by_one_that_fuses(job.clone().rows()) {
        shape[last] = spectrum_pitch(bins, dtype.size());
    }
    Ok(solving.scratch(dtype, &shape)?.columns(0..bins))
}

fn solve(solving: &mut Solving<'_>, job: Job) -> Result<()> {
    if let Some(jobs) = planes_first(solving, &job) {
        return jobs.into_iter().try_for_each(|job| solving.solve(job));
    }
    // The rows go first, but for an inverse real transform, which must end with them. `between` is where the two meet.
    let problem = job.problem();
    let rows_last = problem.is_complex_to_real();
    let between = match rows_last {
        true => half_spectrum(solving, &job)?,
        false => solving.in_precision(problem.precision, &job.subarray(Output))?,
    };
    let mut rows = job.clone().with(if rows_last { Input } else { Output }, &between);
    let mut rest = job.clone().with(if rows_last { Output } else { Input }, &between);
    // Whichever goes first leaves out the lines that are all padding.
    let mut columns = between.shape[between.last_axis()];
    let unpadded_columns = rest.full.unpadded_lens.as_mut().and_then(|lens| lens.pop());
    if let (true, Some(unpadded), Some(lens)) = (rows_last, unpadded_columns, &mut rows.full.unpadded_lens) {
        columns = unpadded;
        lens.iter_mut().zip(&problem.dims[..job.rank() - 1]).for_each(|(len, dim)| *len = dim.len);
    }
    let leading = &mut rest.full.problem;
    let row = leading.dims.pop().map(|row| Dim { len: columns, ..row });
    leading.loops.extend(row);
    leading.kind = leading_kind(problem);
    rest.full.forget_idle_padding();
    if rows_last {
        solving.solve(rest.unscaled())?;
        solve_prepared(solving, rows.rows(), &between)
    } else {
        solving.solve(rows.rows().unscaled())?;
        solving.solve(rest)
    }
}

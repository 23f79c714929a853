//! Chooses a pipeline's program: by wisdom, by timing the candidates, or by rule.

use std::time::{Duration, Instant};

use super::contracts::Address;
use super::kernel::run_map;
use super::memory::Buffer;
use super::program::Program;
use super::view::RawView;
use crate::explain::{self, Origin, Timing};
use crate::layout::Layout;
use crate::planner::ops::Op;
use crate::planner::recipe::{Recipe, Step};
use crate::prepared::Elementwise;
use crate::problem::{FullProblem, Side};
use crate::wisdom::{self, Choice};
use crate::{Effort, Error, Result, Scheme, planner};

/// The limit of `Effort::Measure` where the scheme sets none.
const USUAL_LIMIT: Duration = Duration::from_secs(8);

/// The part of the limit in which new candidates are built. The rest is for timing them.
const BUILDING_SHARE: f64 = 0.6;

/// A sample repeats its candidate for at least this long.
const SAMPLE: Duration = Duration::from_micros(300);

/// Each candidate is sampled in turn for this many rounds, and for more until it has had this long.
const ROUNDS: usize = 7;
const TIME_EACH: Duration = Duration::from_millis(40);

/// A candidate wins over an earlier one only by this factor, so that noise does not decide.
const MARGIN: f64 = 0.98;

pub(crate) fn program(scheme: &Scheme, pipeline: &FullProblem) -> Result<Program> {
    let recalled = wisdom::recall(scheme, pipeline).and_then(|choice| scheme.for_choice(&choice));
    if let Some(Ok(mut program)) = recalled.map(|scheme| Program::new(&scheme, pipeline)) {
        program.recipe.origin = Origin::Wisdom;
        return Ok(program);
    }
    let start = Instant::now();
    let by_rule = Program::new(scheme, pipeline)?;
    if scheme.effort() == Effort::Estimate {
        return Ok(by_rule);
    }
    let limit =
        scheme.time_limit().unwrap_or(if scheme.effort() == Effort::Measure { USUAL_LIMIT } else { Duration::MAX });
    let mut candidates = vec![(Choice::default(), by_rule)];
    let has_time = || start.elapsed() < limit.mul_f64(BUILDING_SHARE);
    add_candidates(scheme, pipeline, &mut candidates, has_time);
    // A search that was cut short must not pass for a thorough one.
    let effort = if has_time() { scheme.effort() } else { Effort::Measure };
    let seconds = match explain::unrecorded(|| race(scheme, pipeline, &candidates, || start.elapsed() < limit)) {
        // The transform itself may still fit, since the caller's arrays exist already.
        Err(Error::OutOfMemory { .. }) => return Ok(candidates.swap_remove(0).1),
        seconds => seconds?,
    };
    let winner =
        (1..seconds.len()).fold(0, |best, next| if seconds[next] < MARGIN * seconds[best] { next } else { best });
    let timing = |(index, (_, program)): (usize, &(Choice, Program))| Timing {
        problem: pipeline.to_string(),
        candidate: summary(&program.recipe),
        time: Duration::from_secs_f64(seconds[index]),
        seconds: seconds[index],
        chosen: index == winner,
    };
    let timings = candidates.iter().enumerate().map(timing).collect();
    let (choice, mut program) = candidates.swap_remove(winner);
    (program.recipe.origin, program.recipe.timings) = (Origin::Measurement, timings);
    wisdom::remember(scheme, pipeline, effort, choice);
    Ok(program)
}

/// What tells one recipe from another.
fn summary(recipe: &Recipe) -> String {
    let describe = |step: &Step| match step {
        // After a semicolon, a note says why a rule chose the backend.
        Step::Transform { backend, proposal, .. } => match proposal.description.split(';').next() {
            Some("") | None => backend.name().into(),
            Some(design) => format!("{} ({design})", backend.name()),
        },
        Step::Map { op, .. } => op.to_string(),
    };
    recipe.steps.iter().map(describe).collect::<Vec<_>>().join(", ")
}

/// Builds each different program that a backend alone or a variant gives, likeliest first.
fn add_candidates(
    scheme: &Scheme,
    pipeline: &FullProblem,
    found: &mut Vec<(Choice, Program)>,
    has_time: impl Fn() -> bool,
) {
    let variants = match scheme.effort() {
        Effort::Estimate | Effort::Measure => 6,
        Effort::Patient => 15,
        Effort::Exhaustive => 36,
    };
    let backends = || scheme.fft_backends().iter().map(|name| Some(name.to_string())).chain([None]);
    let choices = (0..variants).flat_map(|variant| backends().map(move |backend| Choice { backend, variant }));
    for choice in choices.take_while(|_| has_time()) {
        let is_new = |recipe: Recipe| found.iter().all(|(_, known)| summary(&known.recipe) != summary(&recipe));
        let variant =
            scheme.for_choice(&choice).filter(|scheme| planner::plan(scheme, pipeline, &[]).is_ok_and(is_new));
        // A candidate that cannot be built is no loss.
        found.extend(variant.and_then(|scheme| Program::new(&scheme, pipeline).ok()).map(|program| (choice, program)));
    }
}

/// Zeros that lie as one side of the pipeline does, which stay zeros however often they are transformed.
fn operand(scheme: &Scheme, pipeline: &FullProblem, side: Side) -> Result<(Buffer, Address)> {
    let (problem, mut shape) = (&pipeline.problem, pipeline.problem.shape(side));
    if let (Side::Input, Some(present)) = (side, pipeline.unpadded_lens()) {
        shape.splice(problem.loops().len().., present.iter().copied());
    }
    let ((low, places), dtype) = (Layout::strided(&shape, &problem.strides(side))?.span(), problem.dtype(side));
    // The first element goes on a multiple of 16 bytes, which suits a program for any alignment.
    let before = low.unsigned_abs().next_multiple_of(16);
    let len = before + places;
    let buffer = Buffer::new(scheme, len * dtype.size())?;
    let zero = Elementwise::new(Op::Zero.graph(dtype));
    // SAFETY: the buffer is new.
    unsafe { run_map(scheme, &zero, &[], &RawView::in_buffer(&buffer, Layout::line(len), dtype))? };
    let first = buffer.address().add_bytes((before * dtype.size()) as isize);
    Ok((buffer, first))
}

/// The shortest time of one run of each candidate.
fn race(
    scheme: &Scheme,
    pipeline: &FullProblem,
    candidates: &[(Choice, Program)],
    has_time: impl Fn() -> bool,
) -> Result<Vec<f64>> {
    let problem = &pipeline.problem;
    // In place, the complex side covers the other.
    let whole = if problem.is_complex_to_real() { Side::Input } else { Side::Output };
    let sides = if problem.is_in_place() { &[whole][..] } else { &[Side::Input, Side::Output] };
    let operands = sides.iter().map(|&side| operand(scheme, pipeline, side)).collect::<Result<Vec<_>>>()?;
    let [input, output] = [0, operands.len() - 1].map(|side| operands[side].1);
    let sample = |program: &Program, runs: u32| {
        let start = Instant::now();
        // SAFETY: the operands lie as the pipeline says, and are this measurement's own.
        (0..runs).try_for_each(|_| unsafe { program.run(scheme, input, output) })?;
        scheme.synchronize().map(|()| start.elapsed())
    };
    let (mut runs, mut best) = (Vec::new(), Vec::new());
    for (_, program) in candidates {
        sample(program, 1)?;
        let mut count = 1;
        let mut elapsed = sample(program, count)?;
        while elapsed < SAMPLE {
            count *= 2;
            elapsed = sample(program, count)?;
        }
        runs.push(count);
        best.push(elapsed.as_secs_f64() / f64::from(count));
    }
    let (start, contested) = (Instant::now(), candidates.len() > 1);
    let goes_on = |&round: &usize| {
        contested && has_time() && (round < ROUNDS || start.elapsed() < TIME_EACH * candidates.len() as u32)
    };
    for _ in (0..).take_while(goes_on) {
        for (index, (_, program)) in candidates.iter().enumerate() {
            best[index] = best[index].min(sample(program, runs[index])?.as_secs_f64() / f64::from(runs[index]));
        }
    }
    Ok(best)
}

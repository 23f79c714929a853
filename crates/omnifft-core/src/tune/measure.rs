//! Times the ways to plan a subject, on the call's own inputs and into scratch outputs.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use omnifft_ir::DType;

use super::Choice;
use crate::layout::Layout;
use crate::memory::{Access, Buffer, Operand, Staged, try_collect};
use crate::program::{Chosen, MapKind, Program, Recipe, Step};
use crate::runtime::{Address, Argument, Effort, Origin, Scheme, Timing, unrecorded};
use crate::schedule::Fusing;
use crate::solve::MAX_PROPOSALS;
use crate::spec::{Side, Subject};
use crate::support::interrupt::{should_stop, was_interrupted};
use crate::{Error, Result};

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

/// What tells one recipe from another.
#[derive(PartialEq)]
struct Identity {
    /// The backend and the design of each step that has them.
    designs: Vec<Option<(&'static str, String)>>,
    /// The rows in a piece of each section that has pieces.
    pieces: Vec<usize>,
}

struct Candidate {
    choice: Choice,
    identity: Identity,
    /// The same for people.
    summary: String,
    program: Program,
}

fn identity(recipe: &mut Recipe) -> Identity {
    let design = |step: &mut Step| step.chosen().map(|chosen| (chosen.backend, chosen.proposal.id.clone()));
    Identity {
        designs: recipe.all_steps_mut().map(design).collect(),
        pieces: recipe.sections.iter().filter_map(|section| Some(section.pieces.as_ref()?.rows_each)).collect(),
    }
}

fn naming_designs(choice: &Choice, identity: &Identity) -> Choice {
    Choice { designs: identity.designs.iter().flatten().map(|(_, id)| id.clone()).collect(), ..choice.clone() }
}

impl Candidate {
    /// It is described as it was built, which is not as it was planned if a backend has refused a step.
    fn new(scheme: &Scheme, subject: &Subject, choice: Choice) -> Result<Self> {
        let (mut recipe, program) = choice.build(scheme, subject)?;
        let identity = identity(&mut recipe);
        let pieces = identity.pieces.iter().map(|rows| format!("pieces of {rows}"));
        let summary = recipe.steps().map(summarise).chain(pieces).collect::<Vec<_>>().join(", ");
        Ok(Self { choice: naming_designs(&choice, &identity), identity, summary, program })
    }
}

/// What a search that was interrupted has found must not be kept.
pub(super) fn unless_interrupted() -> Result<()> {
    if was_interrupted() { Err(Error::Unsupported("planning was interrupted".into())) } else { Ok(()) }
}

/// The fastest program, where that came from, and the time of each that was tried.
pub(super) fn measure(
    scheme: &Scheme,
    subject: &Subject,
    data: &[Operand<'_>],
) -> Result<(Program, Origin, Vec<Timing>)> {
    let mut start = Instant::now();
    let by_rule = Candidate::new(scheme, subject, Choice::default())?;
    if matches!(subject, Subject::Function(_)) {
        // Its plain transforms have just been measured, each within a limit of its own.
        start = Instant::now();
    }
    let limit =
        scheme.time_limit().unwrap_or(if scheme.effort() == Effort::Measure { USUAL_LIMIT } else { Duration::MAX });
    let may_build = || start.elapsed() < limit.mul_f64(BUILDING_SHARE) && !should_stop();
    let mut candidates = candidates(scheme, subject, by_rule, may_build);
    // A search that was cut short must not pass for a thorough one.
    let effort = if may_build() { scheme.effort() } else { Effort::Measure };
    unless_interrupted()?;
    let timed = unrecorded(|| {
        with_trial_operands(scheme, subject, data, |operands| {
            race(scheme, &candidates, operands, || start.elapsed() < limit && !should_stop())
        })
    });
    let seconds = match timed {
        // The call itself may still fit, since its arrays exist already.
        Err(Error::OutOfMemory { .. }) => return Ok((candidates.swap_remove(0).program, Origin::Rule, Vec::new())),
        seconds => seconds?,
    };
    unless_interrupted()?;
    let winner =
        (1..seconds.len()).fold(0, |best, next| if seconds[next] < MARGIN * seconds[best] { next } else { best });
    let timing = |(index, candidate): (usize, &Candidate)| Timing {
        problem: subject.to_string(),
        candidate: candidate.summary.clone(),
        time: Duration::from_secs_f64(seconds[index]),
        seconds: seconds[index],
        chosen: index == winner,
    };
    let timings = candidates.iter().enumerate().map(timing).collect();
    let Candidate { choice, program, .. } = candidates.swap_remove(winner);
    super::wisdom::remember(scheme, subject, effort, choice);
    Ok((program, Origin::Measurement, timings))
}

fn summarise(step: &Step) -> String {
    match (step, step.chosen()) {
        (_, Some(Chosen { backend, proposal })) if proposal.description.is_empty() => backend.to_string(),
        (_, Some(Chosen { backend, proposal })) => format!("{backend} ({})", proposal.description),
        (Step::Map { kind: MapKind::Primitive(primitive), .. }, _) => primitive.to_string(),
        (Step::Map { .. }, _) => "elementwise".into(),
        (Step::Reduce { .. }, _) => "reduction".into(),
        (Step::Matmul { .. }, _) => "matrix product".into(),
        (Step::Lines { operation, .. }, _) => operation.to_string(),
        _ => "transform".into(),
    }
}

/// Each different program that a choice gives with the proposals of some rank, likeliest first. The first is `by_rule`.
fn candidates(scheme: &Scheme, subject: &Subject, by_rule: Candidate, may_build: impl Fn() -> bool) -> Vec<Candidate> {
    let ranks = match scheme.effort() {
        Effort::Estimate | Effort::Measure => 6,
        Effort::Patient => 15,
        Effort::Exhaustive => MAX_PROPOSALS,
    };
    let mut choices = vec![Choice::default()];
    match subject {
        Subject::Transform(_) => {
            let alone = |name: &&str| Choice { backend: Some(name.to_string()), ..Choice::default() };
            choices.extend(scheme.fft_backends().iter().map(alone));
        }
        Subject::Function(_) => {
            let fusings = [Fusing::Never, Fusing::Always, Fusing::Lines];
            choices.extend(fusings.map(|fusing| Choice { fusing, ..Choice::default() }));
            choices.extend([2, -2, 4, -5].map(|piece_exponent| Choice { piece_exponent, ..Choice::default() }));
        }
    }
    let mut found = vec![by_rule];
    let all = (0..ranks).flat_map(|rank| choices.iter().map(move |choice| (scheme.variant() + rank, choice)));
    for (rank, choice) in all.skip(1).take_while(|_| may_build()) {
        // A candidate that cannot be planned or built is no loss.
        let is_new = |identity: &Identity| found.iter().all(|known| known.identity != *identity);
        let planned = choice.recipe(scheme, subject, rank, &[]).ok().map(|mut recipe| identity(&mut recipe));
        let built = planned
            .filter(is_new)
            .and_then(|planned| Candidate::new(scheme, subject, naming_designs(choice, &planned)).ok());
        found.extend(built.filter(|candidate| is_new(&candidate.identity)));
    }
    found
}

/// Zeros that lie as `layout` says. They stay zeros however often they are transformed.
fn zeros(scheme: &Scheme, layout: &Layout, dtype: DType) -> Result<(Buffer, Address)> {
    // The first element goes on a multiple of 16 bytes, which suits a program for any alignment.
    let (low, places) = layout.span();
    let before = (low.unsigned_abs() * dtype.size()).next_multiple_of(16);
    let bytes = before + places * dtype.size();
    let buffer = Buffer::new(scheme, bytes)?;
    let block = try_collect(bytes.min(1 << 22), |_| 0u8)?;
    for start in (0..bytes).step_by(block.len().max(1)) {
        let block = &block[..block.len().min(bytes - start)];
        // SAFETY: the buffer is new, and the block ends within it.
        unsafe { scheme.queue().upload(block, buffer.address().add_bytes(start as isize))? };
    }
    let first = buffer.address().add_bytes(before as isize);
    Ok((buffer, first))
}

/// Lends `run` operands for a program of `subject`: what the call only reads, and scratch for the rest. The time of a
/// user's math depends on its values, so it always gets the real ones.
fn with_trial_operands<R>(
    scheme: &Scheme,
    subject: &Subject,
    data: &[Operand<'_>],
    run: impl FnOnce(&[Argument]) -> Result<R>,
) -> Result<R> {
    let inputs = match (subject, data) {
        (Subject::Function(signature), _) => &data[..signature.inputs.len()],
        (Subject::Transform(_), [Operand::Array(input, Access::Read), _]) if !input.is_stand_in() => &data[..1],
        (Subject::Transform(_), _) => &[],
    };
    let others: Vec<(Layout, DType)> = match subject {
        Subject::Function(signature) => {
            let dtypes = signature.function.graph.outputs().iter().copied();
            signature.outputs.iter().map(|output| output.layout.clone()).zip(dtypes).collect()
        }
        Subject::Transform(full) => {
            // In place, the complex side covers the other.
            let problem = &full.problem;
            let whole = if problem.is_complex_to_real() { Side::Input } else { Side::Output };
            let sides = if problem.in_place { &[whole][..] } else { &[Side::Input, Side::Output][inputs.len()..] };
            let of_side =
                |&side| Ok((Layout::strided(&full.stored_shape(side), &problem.strides(side))?, problem.dtype(side)));
            sides.iter().map(of_side).collect::<Result<_>>()?
        }
    };
    let staged =
        inputs.iter().map(|input| input.view().map(|view| Staged::new(scheme, view, Access::Read)).transpose());
    let staged = staged.collect::<Result<Vec<_>>>()?;
    let others = others.iter().map(|(layout, dtype)| zeros(scheme, layout, *dtype)).collect::<Result<Vec<_>>>()?;
    let inputs = inputs.iter().zip(&staged).map(|(input, staged)| match staged {
        Some(staged) => Argument::Memory(staged.view().address),
        None => input.argument(),
    });
    run(&Vec::from_iter(inputs.chain(others.iter().map(|&(_, first)| Argument::Memory(first)))))
}

/// The shortest time of one run of each candidate.
fn race(
    scheme: &Scheme,
    candidates: &[Candidate],
    operands: &[Argument],
    has_time: impl Fn() -> bool,
) -> Result<Vec<f64>> {
    let sample = |program: &Program, runs: u32| {
        let start = Instant::now();
        // SAFETY: the operands lie as the candidates' subject says, and those that are written are scratch.
        (0..runs).try_for_each(|_| unsafe { program.run(scheme, operands) })?;
        scheme.synchronize().map(|()| start.elapsed())
    };
    let (mut runs, mut best) = (Vec::new(), Vec::new());
    for Candidate { program, .. } in candidates {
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
        for (index, Candidate { program, .. }) in candidates.iter().enumerate() {
            best[index] = best[index].min(sample(program, runs[index])?.as_secs_f64() / f64::from(runs[index]));
        }
    }
    Ok(best)
}

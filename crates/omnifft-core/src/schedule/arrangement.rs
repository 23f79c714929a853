//! Chooses among whole recipes: whether N-d transforms go by axis, the axis along which a function goes in pieces, and what it
//! copies to run in place.

use super::{Fusing, chain_transforms, choose_steps, cut_into_pieces, reads_before_writing, sum_in_stores};
use crate::Result;
use crate::memory::with_scratch;
use crate::program::{Pieces, Recipe, Section, Step};
use crate::runtime::Scheme;
use crate::solve::{Pick, choose_again};
use crate::spec::{HookedTransform, Kind, Signature};

/// Scratch of up to this many pieces counts as bounded.
const TOLERATED_PIECES: usize = 8;

/// The most leading axes that are passed over.
const RETRIES: usize = 3;

/// Scratch above this size is allocated once before anything is built, so that no tables are made for what cannot run.
const PROBED_BYTES: usize = 16 << 30;

/// A recipe for one choice of the axis.
struct Arrangement {
    recipe: Recipe,
    /// The rows of each step that has any, before it was cut.
    rows: Vec<usize>,
    slot_bytes: usize,
    /// The slots, and the most that a hooked transform needs between its own passes.
    scratch_bytes: usize,
}

/// How to schedule a function.
#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    pub fusing: Fusing,
    /// About how much scratch a piece has.
    pub piece_bytes: usize,
    /// Whether transforms may be joined in chains.
    pub chains: bool,
}

impl Arrangement {
    /// With rows along the first axis that is longer than `max_skipped_len`.
    ///
    /// An argument that would be overwritten too soon is copied first: piece by piece if that is enough, and else whole.
    fn new(scheme: &Scheme, signature: &Signature, strategy: Strategy, max_skipped_len: usize) -> Result<Self> {
        let (mut copied, mut in_pieces) = (Vec::new(), true);
        loop {
            let mut recipe = choose_steps(scheme, signature, strategy.fusing, &copied, max_skipped_len)?;
            let mut steps = recipe.sections.remove(0).steps;
            if strategy.chains {
                steps = chain_transforms(scheme, strategy.fusing, steps, &recipe.slots);
            }
            let is_copy = |step: &&Step| !in_pieces && step.reads().iter().any(|place| copied.contains(&place.buffer));
            let whole = Vec::from_iter(steps.iter().filter(is_copy).flat_map(Step::writes).map(|place| place.buffer));
            recipe.sections = cut_into_pieces(&steps, &mut recipe.slots, &whole, strategy.piece_bytes)?;
            let is_lost = |&argument: &usize| {
                signature.overwritten_by[argument]
                    .is_some_and(|output| !reads_before_writing(&recipe, argument, signature.inputs.len() + output))
            };
            let lost = Vec::from_iter((0..signature.inputs.len()).filter(is_lost));
            if lost.is_empty() {
                let slot_bytes = recipe.scratch_layout()?.bytes;
                let own_bytes = recipe.steps().map(Step::batch_scratch_bytes).max().unwrap_or(0);
                let rows = steps.iter().filter_map(Step::rows).collect();
                return Ok(Self { recipe, rows, slot_bytes, scratch_bytes: slot_bytes.saturating_add(own_bytes) });
            }
            match lost.into_iter().find(|argument| !copied.contains(argument)) {
                Some(argument) => copied.push(argument),
                None => assert!(std::mem::take(&mut in_pieces), "whole copies come before any other step"),
            }
        }
    }
}

/// The recipe of a call. Its operands are the arguments and then the results.
///
/// N-d transforms go one axis at a time for the sake of hooks. If those spare no pass, or the backend expects no gain from
/// them on the pieces that it ends up with, it is left to take the transforms whole.
pub(crate) fn schedule(scheme: &Scheme, signature: &Signature, strategy: Strategy) -> Result<Recipe> {
    let by_axis = arrange(scheme, signature, strategy)?;
    let gains = |step: &Step| step.chosen().is_some_and(|chosen| chosen.proposal.drawback.is_none());
    if strategy.fusing != Fusing::ByRule || !signature.function.may_have_planes() || by_axis.steps().any(gains) {
        return Ok(by_axis);
    }
    let mut whole = arrange(scheme, signature, Strategy { fusing: Fusing::Lines, ..strategy })?;
    // Whole transforms cannot skip the lines that nothing reads, nor go in pieces along their own axes.
    if transformed_points(&whole) > transformed_points(&by_axis)
        || whole.scratch_layout()?.bytes > 2 * by_axis.scratch_layout()?.bytes.max(strategy.piece_bytes)
    {
        return Ok(by_axis);
    }
    whole.reasons.push("hooks would gain nothing on any axis of the N-d transforms".into());
    Ok(whole)
}

/// The points of all transforms, once for each axis.
fn transformed_points(recipe: &Recipe) -> f64 {
    let of_hooked = |hooked: &HookedTransform| {
        let line = hooked.len >> usize::from(hooked.kind == Kind::Real);
        hooked.transforms().count() * hooked.batch.iter().product::<usize>() * line
    };
    let of_step = |step: &Step| match step {
        Step::Hooked { hooked, .. } => of_hooked(hooked),
        Step::Chain { chain, .. } => chain.hooked().map(of_hooked).sum(),
        Step::Subprogram { transform, .. } => {
            (transform.axes.len() * transform.shape.iter().product::<usize>())
                >> usize::from(transform.kind == Kind::Real)
        }
        _ => 0,
    };
    let of_section = |Section { steps, pieces }: &Section| {
        steps.iter().map(of_step).sum::<usize>() as f64
            * pieces.as_ref().map_or(1.0, |pieces| pieces.rows as f64 / pieces.rows_each as f64)
    };
    recipe.sections.iter().map(of_section).sum()
}

/// It cuts the first axis, unless a later one takes far less scratch, as that of a stereo signal's frames does.
fn arrange(scheme: &Scheme, signature: &Signature, strategy: Strategy) -> Result<Recipe> {
    let tolerated = strategy.piece_bytes.saturating_mul(TOLERATED_PIECES);
    let mut best = Arrangement::new(scheme, signature, strategy, 1)?;
    let (mut rows, mut skipped) = (best.rows.clone(), 1);
    for _ in 0..RETRIES {
        let next = rows.iter().copied().filter(|&rows| rows > skipped).min();
        let Some(next) = next.filter(|_| best.scratch_bytes > tolerated) else { break };
        let other = Arrangement::new(scheme, signature, strategy, next)?;
        (rows, skipped) = (other.rows.clone(), next);
        if other.scratch_bytes < best.scratch_bytes / 2 {
            best = other;
        }
    }
    let Arrangement { mut recipe, slot_bytes, scratch_bytes, .. } = best;
    if slot_bytes > tolerated {
        recipe.reasons.push(format!("scratch takes {slot_bytes} bytes: no axis can be cut into smaller pieces"));
    }
    if scratch_bytes > PROBED_BYTES {
        with_scratch(scheme, scratch_bytes, |_| Ok(()))?;
    }
    // A piece is another request than the whole batch, and may have another best design.
    for Section { steps, pieces } in &mut recipe.sections {
        let Some(Pieces { last_steps, .. }) = pieces else { continue };
        for step in steps.iter_mut().chain(last_steps) {
            match (choose_again(scheme, step, Pick::Rank(0)), step) {
                // A chain that only just fitted may now be declined, but its transforms are not.
                (Err(_), Step::Chain { .. }) => {
                    return arrange(scheme, signature, Strategy { chains: false, ..strategy });
                }
                (outcome, _) => outcome?,
            }
        }
    }
    sum_in_stores(scheme, &mut recipe, strategy.piece_bytes)?;
    Ok(recipe)
}

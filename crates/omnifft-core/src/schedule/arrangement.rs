//! Chooses the axis along which a function goes in pieces.

use super::{Fusing, choose_steps, cut_into_pieces};
use crate::Result;
use crate::memory::with_scratch;
use crate::program::{Pieces, Recipe, Section, Step};
use crate::runtime::Scheme;
use crate::solve::{Pick, choose_again};
use crate::spec::Signature;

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

impl Arrangement {
    /// With rows along the first axis that is longer than `max_skipped_len`.
    fn new(scheme: &Scheme, signature: &Signature, fusing: Fusing, max_skipped_len: usize) -> Result<Self> {
        let mut recipe = choose_steps(scheme, signature, fusing, max_skipped_len)?;
        let rows = recipe.steps().filter_map(Step::rows).collect();
        let unshared = vec![false; recipe.slots.len()];
        let steps = recipe.sections.remove(0).steps;
        recipe.sections = cut_into_pieces(steps, &mut recipe.slots, &unshared, scheme.piece_bytes())?;
        let slot_bytes = recipe.scratch_layout()?.bytes;
        let scratch_bytes = slot_bytes.saturating_add(recipe.steps().map(Step::batch_scratch_bytes).max().unwrap_or(0));
        Ok(Self { recipe, rows, slot_bytes, scratch_bytes })
    }
}

/// The recipe of a call. Its operands are the arguments and then the results.
///
/// It cuts the first axis, unless a later one takes far less scratch, as that of a stereo signal's frames does.
pub(crate) fn schedule(scheme: &Scheme, signature: &Signature, fusing: Fusing) -> Result<Recipe> {
    let tolerated = TOLERATED_PIECES * scheme.piece_bytes();
    let mut best = Arrangement::new(scheme, signature, fusing, 1)?;
    let (mut rows, mut skipped) = (best.rows.clone(), 1);
    for _ in 0..RETRIES {
        let next = rows.iter().copied().filter(|&rows| rows > skipped).min();
        let Some(next) = next.filter(|_| best.scratch_bytes > tolerated) else { break };
        let other = Arrangement::new(scheme, signature, fusing, next)?;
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
        steps.iter_mut().chain(last_steps).try_for_each(|step| choose_again(scheme, step, Pick::Rank(0)))?;
    }
    Ok(recipe)
}

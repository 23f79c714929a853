//! Runs steps that work row by row on a few rows at a time.

use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{Expr, splice_untyped, trace_untyped};

use crate::Result;
use crate::layout::packed_strides;
use crate::program::{Pieces, Section, Slot, Step};
use crate::spec::{AffineIndex, Place};

/// Whether any of `places` is in this slot.
fn touches(places: &[&Place], buffer: usize) -> bool {
    places.iter().any(|place| place.buffer == buffer)
}

/// The steps that hand rows to one another, starting from `seed`, and the scratch in which they do.
fn group(steps: &[Step], slots: &[Slot], outside: &[bool], seed: usize, rows: usize) -> (Vec<bool>, Vec<usize>) {
    let (mut members, mut local, mut pending) = (vec![false; steps.len()], Vec::new(), vec![seed]);
    while let Some(step) = pending.pop() {
        if std::mem::replace(&mut members[step], true) {
            continue;
        }
        for buffer in steps[step].places().into_iter().map(|place| place.buffer) {
            let users: Vec<usize> = (0..steps.len()).filter(|&user| touches(&steps[user].places(), buffer)).collect();
            let by_row = |&user: &usize| {
                steps[user].rows() == Some(rows)
                    && steps[user].places().iter().all(|at| at.buffer != buffer || at.by_row)
            };
            let is_free = outside.get(buffer) == Some(&false) && !local.contains(&buffer);
            if is_free
                && matches!(slots[buffer], Slot::Scratch { rows: own, .. } if own == rows)
                && users.iter().all(by_row)
            {
                local.push(buffer);
                pending.extend(users);
            }
        }
    }
    (members, local)
}

/// Which other steps read what the members write, directly or not, and so must run after the last piece. `None` if a
/// member does that too: it would need all rows of something, so the members cannot go in pieces.
fn followers(steps: &[Step], members: &[bool], local: &[usize]) -> Option<Vec<bool>> {
    let (mut late, mut follows) = (Vec::new(), vec![false; steps.len()]);
    for (at, step) in steps.iter().enumerate() {
        let waits = step.reads().iter().any(|place| late.contains(&place.buffer) && !local.contains(&place.buffer));
        if waits && members[at] {
            return None;
        }
        follows[at] = waits;
        if waits || members[at] {
            late.extend(step.writes().iter().map(|place| place.buffer));
        }
    }
    Some(follows)
}

/// Makes a reduction along the rows leave the state of each piece, and gives the step that finishes it.
fn split_reduction(step: &mut Step, pieces: usize, slots: &mut Vec<Slot>) -> Result<Option<Step>> {
    let Step::Reduce { shape, axes, reducer, to, .. } = step else { return Ok(None) };
    if *axes & 1 == 0 {
        return Ok(None);
    }
    let (dtype, is_kept) = (reducer.state()[0], |axis: usize| *axes >> axis & 1 == 0);
    let total: usize = (0..shape.len()).filter(|&axis| !is_kept(axis)).map(|axis| shape[axis]).product();
    let mut states: Vec<usize> = (0..shape.len()).map(|axis| if is_kept(axis) { shape[axis] } else { 1 }).collect();
    states[0] = pieces;
    let mut strides = packed_strides(&states);
    slots.push(Slot::Scratch { rows: pieces, row_bytes: strides[0] as usize * dtype.size() });
    let from = Place::strided(slots.len() - 1, dtype, &strides, true);
    (0..shape.len()).filter(|&axis| !is_kept(axis)).for_each(|axis| strides[axis] = 0);
    let to = std::mem::replace(to, Place { at: AffineIndex::strided(&strides), ..from.clone() });
    let [keep, finish] = [false, true].map(|finishes| {
        trace_untyped(|inputs| {
            let (state, _) = (inputs.declare_untyped(dtype), inputs.declare::<u64>());
            let arguments = [state.parts, Expr::constant(total as u64).parts()];
            if finishes { splice_untyped(&reducer.finish, &arguments) } else { vec![state] }
        })
    });
    let last = Arc::new(Reducer { start: Graph::copy(dtype), finish: finish?, ..Reducer::clone(reducer) });
    *reducer = Arc::new(Reducer { finish: keep?, ..Reducer::clone(reducer) });
    Ok(Some(Step::Reduce { shape: states, axes: *axes, reducer: last, from, to }))
}

/// `step` for a piece of this many rows, which is all that the `local` scratch holds. A hooked transform keeps its
/// proposal, scaled, until it is chosen again.
fn for_piece(step: &Step, rows: usize, local: &[usize]) -> Step {
    let mut step = step.clone();
    let places = match &mut step {
        Step::Map { shape, formula, stores, .. } => {
            shape[0] = rows;
            formula.places_mut().chain(stores).collect()
        }
        Step::Reduce { shape, from, to, .. } => {
            shape[0] = rows;
            vec![from, to]
        }
        Step::Subprogram { transform, from, to, .. } => {
            transform.shape[0] = rows;
            vec![from, to]
        }
        Step::Hooked { chosen, hooked } => {
            let hooked = Arc::make_mut(hooked);
            chosen.proposal.batch_scratch_bytes = chosen.proposal.batch_scratch_bytes / hooked.batch[0] * rows;
            hooked.batch[0] = rows;
            hooked.places_mut()
        }
        Step::Transform { .. } => unreachable!("it has no rows"),
    };
    places.into_iter().for_each(|place| place.holds_piece = local.contains(&place.buffer));
    step
}

/// Puts `steps` in sections, in which a piece has about `budget` bytes of scratch. `outside` marks the
/// slots that other steps use.
pub(super) fn cut_into_pieces(
    steps: Vec<Step>,
    slots: &mut Vec<Slot>,
    outside: &[bool],
    budget: usize,
) -> Result<Vec<Section>> {
    let mut tried = vec![false; steps.len()];
    for seed in 0..steps.len() {
        let Some(rows) = steps[seed].rows().filter(|_| !tried[seed]) else { continue };
        let (members, local) = group(&steps, slots, outside, seed, rows);
        tried.iter_mut().zip(&members).for_each(|(tried, member)| *tried |= member);
        let own = steps
            .iter()
            .zip(&members)
            .filter(|(_, member)| **member)
            .map(|(step, _)| step.batch_scratch_bytes() / rows);
        let between =
            local.iter().map(|&at| if let Slot::Scratch { row_bytes, .. } = slots[at] { row_bytes } else { 0 });
        let row_bytes = between.sum::<usize>() + own.max().unwrap_or(0);
        // A round number of rows suits SIMD tiles and keeps pieces aligned.
        let piece = 1 << (budget / row_bytes.max(1)).max(1).ilog2();
        let Some(follows) = followers(&steps, &members, &local).filter(|_| row_bytes > 0 && rows > 2 * piece) else {
            continue;
        };
        let mut parts: [Vec<Step>; 3] = Default::default();
        for (at, step) in steps.into_iter().enumerate() {
            parts[if members[at] { 1 } else { 2 * usize::from(follows[at]) }].push(step);
        }
        let first_partial = slots.len();
        let finish = |step: &mut Step| split_reduction(step, rows.div_ceil(piece), slots).transpose();
        let finishing = parts[1].iter_mut().filter_map(finish).collect::<Result<Vec<_>>>()?;
        parts[2].splice(..0, finishing);
        let beyond = |part: usize| -> Vec<bool> {
            let others = || (0..3).filter(move |&other| other != part).flat_map(|other| &parts[other]);
            let is_used =
                |buffer| outside.get(buffer) != Some(&false) || others().any(|step| touches(&step.places(), buffer));
            (0..slots.len()).map(is_used).collect()
        };
        let (beyond, partial) = ([beyond(0), beyond(2)], (first_partial..slots.len()).collect());
        let [before, steps, after] = parts;
        let mut sections = cut_into_pieces(before, slots, &beyond[0], budget)?;
        let with_rows =
            |rows: usize| steps.iter().filter(|_| rows > 0).map(|step| for_piece(step, rows, &local)).collect();
        let (steps, last_steps) = (with_rows(piece), with_rows(rows % piece));
        sections.push(Section { steps, pieces: Some(Pieces { rows, rows_each: piece, last_steps, partial }) });
        sections.extend(cut_into_pieces(after, slots, &beyond[1], budget)?);
        return Ok(sections);
    }
    Ok(vec![Section { steps, pieces: None }])
}

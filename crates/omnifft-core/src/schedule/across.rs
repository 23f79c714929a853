//! Moves a sum across lines, such as Welch's mean, into the store of the transform before it.
//!
//! The transform adds up each run of neighbouring lines as it goes, and the reduction is left with one line of each run.

use std::sync::Arc;

use omnifft_ir::graph::Binary;
use omnifft_ir::{Expr, splice_untyped, trace_untyped};

use crate::Result;
use crate::layout::Layout;
use crate::program::{Recipe, Section, Slot, Step};
use crate::runtime::Scheme;
use crate::solve::{Pick, choose_again};
use crate::spec::{AffineIndex, Formula, Place, Sink, Target};

/// The least and the most lines in a run. They are added one after another, so a longer one would be less accurate.
const RUNS: std::ops::RangeInclusive<usize> = 4..=32;

/// The runs are what threads share, so they must still have a point for every so many bytes of a piece.
const PIECE_BYTES_PER_POINT: usize = 128;

/// A transform that only stores, and the sum that is the only reader of that.
struct Pair {
    /// Their numbers in their section, and the axis of each that is summed along.
    steps: [usize; 2],
    axes: [usize; 2],
    slot: usize,
    run: usize,
}

/// The pair that starts with step `first`, if there is one. `users` counts the places in each slot.
fn pair(steps: &[Step], first: usize, users: &[usize], piece_bytes: usize) -> Option<Pair> {
    let Step::Hooked { hooked, .. } = &steps[first] else { return None };
    let [Sink { formula, target: Target::Store(stored) }] = &hooked.sinks[..] else { return None };
    let reads = |step: &Step| step.reads().iter().any(|place| place.buffer == stored.buffer);
    let second = (users[stored.buffer] == 2).then(|| (first + 1..steps.len()).find(|&at| reads(&steps[at])))??;
    let Step::Reduce { shape, axes, reducer, from, .. } = &steps[second] else { return None };
    let read = from.plain_place()?;
    let layout = Layout::strided(shape, &read.at.strides(shape.len())).ok()?;
    let is_plain_sum =
        reducer.operator() == Some(Binary::Add) && reducer.start.is_copy() && read.dtype.part().is_float();
    if !is_plain_sum || read.at.constant != 0 || !layout.fills_its_span() || hooked.is_piece != stored.holds_piece {
        return None;
    }
    let mut summed = (0..shape.len()).filter(|axis| axes >> axis & 1 == 1 && layout.strides[*axis] > 0);
    let axes = summed.find_map(|own| {
        let is_same = |&axis: &usize| (hooked.batch[axis], stored.at.step(axis)) == (shape[own], read.at.step(own));
        let is_checked = |&axis: &usize| formula.checks.iter().any(|check| check.affine.step(axis) != 0);
        Some([(0..hooked.batch.len()).find(is_same).filter(|axis| !is_checked(axis))?, own])
    })?;
    let points = hooked.batch.iter().product::<usize>() * hooked.len;
    let most = (points / (piece_bytes / PIECE_BYTES_PER_POINT).max(1)).min(hooked.batch[axes[0]]).min(*RUNS.end());
    let run = 1 << most.checked_ilog2()?;
    RUNS.contains(&run).then_some(Pair { steps: [first, second], axes, slot: stored.buffer, run })
}

fn with_step(place: &Place, axis: usize, step: i64) -> Place {
    Place { at: place.at.clone() + AffineIndex::axis(axis) * (step - place.at.step(axis)), ..place.clone() }
}

impl Pair {
    /// Its two steps with the sum moved, unless the backend would rather not. Lines are `pitch` elements apart in the slot.
    fn moved(&self, scheme: &Scheme, steps: &[Step], pitch: i64) -> Result<Option<[Step; 2]>> {
        let ([mut first, mut second], run) = (self.steps.map(|at| steps[at].clone()), self.run);
        let (Step::Hooked { hooked, .. }, Step::Reduce { shape, reducer, from, axes, .. }) = (&mut first, &mut second)
        else {
            return Ok(None);
        };
        let (target, Some(read)) = (&mut Arc::make_mut(hooked).sinks[0].target, from.plain_place()) else {
            return Ok(None);
        };
        if let Target::Store(place) = target {
            *target = Target::Sum { place: with_step(place, self.axes[0], pitch), axis: self.axes[0], run };
        }
        *from = Formula::reading(with_step(read, self.axes[1], pitch * run as i64));
        // A mean still divides by the number of lines.
        let len: usize = (0..shape.len()).filter(|axis| *axes >> axis & 1 == 1).map(|axis| shape[axis]).product();
        let finish = trace_untyped(|inputs| {
            let (state, _) = (inputs.declare_untyped(reducer.state()[0]), inputs.declare::<u64>());
            splice_untyped(&reducer.finish, &[state.parts, Expr::constant(len as u64).parts()])
        })?;
        Arc::make_mut(reducer).finish = finish;
        shape[self.axes[1]] = shape[self.axes[1]].div_ceil(run);
        let is_taken = choose_again(scheme, &mut first, Pick::Rank(0)).is_ok();
        Ok((is_taken && first.chosen().is_some_and(|own| own.proposal.drawback.is_none())).then_some([first, second]))
    }
}

/// Moves every such sum of `recipe` that its backend takes.
pub(super) fn sum_in_stores(scheme: &Scheme, recipe: &mut Recipe, piece_bytes: usize) -> Result<()> {
    let mut users = vec![0; recipe.slots.len()];
    recipe.steps().flat_map(Step::places).for_each(|place| users[place.buffer] += 1);
    for Section { steps, pieces } in &mut recipe.sections {
        for first in 0..steps.len() {
            let Some(pair) = pair(steps, first, &users, piece_bytes) else { continue };
            let Slot::Scratch { rows, row_bytes } = &mut recipe.slots[pair.slot] else { continue };
            // If the lines are the slot's rows, a run needs only the room of one.
            let place = steps[first].writes()[0].clone();
            let (step, size) = (place.at.step(pair.axes[0]) as usize, place.dtype.size());
            let pitch = if step * size == *row_bytes { step.div_ceil(pair.run) } else { step };
            let last_steps = pieces.iter_mut().map(|pieces| &mut pieces.last_steps).filter(|steps| !steps.is_empty());
            let lists = Vec::from_iter([&mut *steps].into_iter().chain(last_steps));
            let moved = lists
                .iter()
                .map(|steps| pair.moved(scheme, steps, pitch as i64))
                .collect::<Result<Option<Vec<_>>>>()?;
            let Some(moved) = moved else { continue };
            for (steps, [transform, sum]) in lists.into_iter().zip(moved) {
                (steps[pair.steps[0]], steps[pair.steps[1]]) = (transform, sum);
            }
            if pitch < step {
                (*rows, *row_bytes) = (rows.next_multiple_of(pair.run), pitch * size);
            }
        }
    }
    Ok(())
}

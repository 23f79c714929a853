//! Runs steps that work row by row on a few rows at a time, and lays out their scratch.

use std::ops::Range;
use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{Expr, splice_untyped, trace_untyped};

use super::form::AffineIndex;
use super::step::{Buffer, Step};
use super::work::Place;
use crate::Result;
use crate::layout::packed_strides;
use crate::planner::SCRATCH_ALIGNMENT;

/// Steps that run in turn on each piece of their rows.
pub(crate) struct Section {
    pub steps: Vec<Step>,
    /// The rows in all and in a piece, unless the steps run whole.
    pub rows: Option<[usize; 2]>,
    /// The scratch that holds only the current piece.
    pub local: Vec<usize>,
    /// The scratch that gets one row from each piece.
    pub partial: Vec<usize>,
}

fn touches(places: &[&Place], buffer: usize) -> bool {
    places.iter().any(|place| place.buffer == buffer)
}

/// The steps that hand rows to one another, starting from `seed`, and the scratch in which they do.
fn group(steps: &[Step], buffers: &[Buffer], outside: &[bool], seed: usize, rows: usize) -> (Vec<bool>, Vec<usize>) {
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
            if is_free && buffers[buffer].scratch.is_some_and(|[own, _]| own == rows) && users.iter().all(by_row) {
                local.push(buffer);
                pending.extend(users);
            }
        }
    }
    (members, local)
}

/// Which of the other steps must wait for the members, unless a member would have to wait for one of
/// those, or for more than its own rows.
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
fn in_two_stages(step: &mut Step, pieces: usize, buffers: &mut Vec<Buffer>) -> Result<Option<Step>> {
    let Step::Reduce { shape, axes, reducer, to, .. } = step else { return Ok(None) };
    if *axes & 1 == 0 {
        return Ok(None);
    }
    let (dtype, is_kept) = (reducer.state()[0], |axis: usize| *axes >> axis & 1 == 0);
    let total: usize = (0..shape.len()).filter(|&axis| !is_kept(axis)).map(|axis| shape[axis]).product();
    let mut states: Vec<usize> = (0..shape.len()).map(|axis| if is_kept(axis) { shape[axis] } else { 1 }).collect();
    states[0] = pieces;
    let mut strides = packed_strides(&states);
    buffers.push(Buffer { dtype, scratch: Some([pieces, strides[0] as usize]) });
    let from = Place { buffer: buffers.len() - 1, at: AffineIndex::strided(&strides), aligned: true, by_row: false };
    strides[0] = 0;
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

/// Puts `steps` in sections, in which a piece has about `budget` bytes of scratch. `outside` marks the
/// buffers that other steps use.
pub(crate) fn cut(
    steps: Vec<Step>,
    buffers: &mut Vec<Buffer>,
    outside: &[bool],
    budget: usize,
) -> Result<Vec<Section>> {
    let mut tried = vec![false; steps.len()];
    for seed in 0..steps.len() {
        let Some(rows) = steps[seed].rows().filter(|_| !tried[seed]) else { continue };
        let (members, local) = group(&steps, buffers, outside, seed, rows);
        tried.iter_mut().zip(&members).for_each(|(tried, member)| *tried |= member);
        let own = steps
            .iter()
            .zip(&members)
            .filter(|(_, member)| **member)
            .map(|(step, _)| step.batch_scratch_bytes() / rows);
        let between = local.iter().map(|&at| buffers[at].scratch.map_or(0, |[_, len]| len * buffers[at].dtype.size()));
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
        let first_partial = buffers.len();
        let finish = |step: &mut Step| in_two_stages(step, rows.div_ceil(piece), buffers).transpose();
        let finishing = parts[1].iter_mut().filter_map(finish).collect::<Result<Vec<_>>>()?;
        parts[2].splice(..0, finishing);
        let beyond = |part: usize| -> Vec<bool> {
            let others = || (0..3).filter(move |&other| other != part).flat_map(|other| &parts[other]);
            let is_used =
                |buffer| outside.get(buffer) != Some(&false) || others().any(|step| touches(&step.places(), buffer));
            (0..buffers.len()).map(is_used).collect()
        };
        let (beyond, partial) = ([beyond(0), beyond(2)], (first_partial..buffers.len()).collect());
        let [before, steps, after] = parts;
        let mut sections = cut(before, buffers, &beyond[0], budget)?;
        sections.push(Section { steps, rows: Some([rows, piece]), local, partial });
        sections.extend(cut(after, buffers, &beyond[1], budget)?);
        return Ok(sections);
    }
    Ok(vec![Section { steps, rows: None, local: Vec::new(), partial: Vec::new() }])
}

/// The offset of each buffer in scratch, and the size of that. Buffers that are never live together share memory.
pub(crate) fn lay_out(sections: &[Section], buffers: &[Buffer]) -> (Vec<usize>, usize) {
    let (mut lives, mut pieces, mut time) = (vec![None; buffers.len()], vec![None; buffers.len()], 0);
    for section in sections {
        let whole = time..time + section.steps.len();
        section.local.iter().for_each(|&buffer| pieces[buffer] = section.rows.map(|[_, piece]| piece));
        for (step, now) in section.steps.iter().zip(whole.clone()) {
            for buffer in step.places().into_iter().map(|place| place.buffer) {
                let span =
                    if section.rows.is_some() && pieces[buffer].is_none() { whole.clone() } else { now..now + 1 };
                lives[buffer].get_or_insert(span.clone()).end = span.end;
            }
        }
        time = whole.end;
    }
    let (mut offsets, mut taken) = (vec![0; buffers.len()], Vec::<[Range<usize>; 2]>::new());
    for (at, buffer) in buffers.iter().enumerate() {
        let (Some([rows, len]), Some(life)) = (buffer.scratch, lives[at].take()) else { continue };
        let mut room = 0..(pieces[at].unwrap_or(rows) * len * buffer.dtype.size()).next_multiple_of(SCRATCH_ALIGNMENT);
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        while let Some([other, _]) = taken.iter().find(|[other, then]| meet(other, &room) && meet(then, &life)) {
            room = other.end..other.end.saturating_add(room.len());
        }
        offsets[at] = room.start;
        taken.push([room, life]);
    }
    (offsets, taken.iter().map(|[room, _]| room.end).max().unwrap_or(0))
}

//! A program as plain data: its steps, and the slots of memory that they read and write.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use omnifft_ir::Value;

use super::{Step, TableSpec};
use crate::{Result, invalid};

/// Enough for any device's allocations and cuFFT's work areas.
const SCRATCH_ALIGNMENT: usize = 256;

/// What the `buffer` of a [`Place`] stands for.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// An operand of the call. These come first, in the call's order.
    Operand,
    /// A number that is passed at launch, so that one kernel serves every value.
    Constant(Value),
    /// The number of the current piece's first row.
    Origin,
    Table(TableSpec),
    Scratch {
        rows: usize,
        row_bytes: usize,
    },
}

/// How a section takes its rows.
#[derive(Clone)]
pub(crate) struct Pieces {
    pub rows: usize,
    pub rows_each: usize,
    /// The steps for a shorter piece at the end, if there is one.
    pub last_steps: Vec<Step>,
}

/// Steps that run in turn: once, or on each piece of their rows.
#[derive(Clone)]
pub(crate) struct Section {
    pub steps: Vec<Step>,
    pub pieces: Option<Pieces>,
}

pub(crate) struct Recipe {
    pub slots: Vec<Slot>,
    pub sections: Vec<Section>,
    /// Why it is not simpler, for `explain`.
    pub reasons: Vec<String>,
}

/// Where the scratch slots lie in a call's scratch.
pub(crate) struct ScratchLayout {
    /// The bytes that each slot has. They are empty for one that is not scratch.
    pub spans: Vec<Range<usize>>,
    pub bytes: usize,
}

impl Recipe {
    /// Steps that run once.
    pub fn whole(slots: Vec<Slot>, steps: Vec<Step>) -> Self {
        Self { slots, sections: vec![Section { steps, pieces: None }], reasons: Vec::new() }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sections.iter().flat_map(|section| &section.steps)
    }

    /// The steps, and after those of each section the ones for its last piece.
    pub fn all_steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.sections.iter_mut().flat_map(|Section { steps, pieces }| {
            steps.iter_mut().chain(pieces.iter_mut().flat_map(|pieces| &mut pieces.last_steps))
        })
    }

    /// Lays out the scratch, so that slots which are never in use together share memory.
    pub fn scratch_layout(&self) -> Result<ScratchLayout> {
        // A life is a range of steps. What outlasts one piece lives through its whole section.
        let mut lives: Vec<Option<Range<usize>>> = vec![None; self.slots.len()];
        let mut local_rows = vec![None; self.slots.len()];
        let mut time = 0;
        for Section { steps, pieces } in &self.sections {
            let whole = time..time + steps.len();
            for (step, now) in steps.iter().zip(whole.clone()) {
                for place in step.places() {
                    local_rows[place.buffer] =
                        pieces.as_ref().filter(|_| place.holds_piece).map(|pieces| pieces.rows_each);
                    let span = if pieces.is_some() && !place.holds_piece { whole.clone() } else { now..now + 1 };
                    lives[place.buffer].get_or_insert(span.clone()).end = span.end;
                }
            }
            time = whole.end;
        }
        let mut spans = vec![0..0; self.slots.len()];
        let births =
            lives.iter().enumerate().filter_map(|(slot, life)| life.as_ref().map(|life| (life.start, slot, life.end)));
        // The slots that are in use, by where they start, each with the end of its life.
        let mut in_use: BTreeMap<(usize, usize), usize> = BTreeMap::new();
        for (birth, slot, death) in BTreeSet::from_iter(births) {
            let Slot::Scratch { rows, row_bytes } = self.slots[slot] else { continue };
            let bytes = (local_rows[slot].unwrap_or(rows) * row_bytes).next_multiple_of(SCRATCH_ALIGNMENT);
            in_use.retain(|_, end| *end > birth);
            let pass = |start: usize, &(taken, other): &(usize, usize)| {
                if start.saturating_add(bytes) <= taken { start } else { start.max(spans[other].end) }
            };
            let start = in_use.keys().fold(0, pass);
            spans[slot] = start..start.saturating_add(bytes);
            in_use.insert((start, slot), death);
        }
        match spans.iter().map(|span| span.end).max().unwrap_or(0) {
            bytes if bytes <= isize::MAX as usize / 16 => Ok(ScratchLayout { spans, bytes }),
            _ => Err(invalid!("the arrays are too large: the size of their scratch overflows")),
        }
    }
}

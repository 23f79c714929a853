//! A program as plain data: its steps, and the slots of memory that they read and write.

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
    /// The scratch that gets one row from each piece.
    pub partial: Vec<usize>,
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
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start < b.end && b.start < a.end;
        let mut spans = vec![0..0; self.slots.len()];
        for (slot, kind) in self.slots.iter().enumerate() {
            let (Slot::Scratch { rows, row_bytes }, Some(life)) = (*kind, &lives[slot]) else { continue };
            let mut span = 0..(local_rows[slot].unwrap_or(rows) * row_bytes).next_multiple_of(SCRATCH_ALIGNMENT);
            let at_the_same_time = |other: &usize| lives[*other].as_ref().is_some_and(|then| meet(then, life));
            while let Some(other) = (0..slot).filter(at_the_same_time).find(|&other| meet(&spans[other], &span)) {
                span = spans[other].end..spans[other].end.saturating_add(span.len());
            }
            spans[slot] = span;
        }
        match spans.iter().map(|span| span.end).max().unwrap_or(0) {
            bytes if bytes <= isize::MAX as usize / 16 => Ok(ScratchLayout { spans, bytes }),
            _ => Err(invalid!("the arrays are too large: the size of their scratch overflows")),
        }
    }
}

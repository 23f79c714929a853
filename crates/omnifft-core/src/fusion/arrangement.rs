//! Chooses the axis along which a function goes in pieces.

use super::Signature;
use super::pieces::{self, Section};
use super::planner::{Planned, plan};
use super::step::{Buffer, Constants, Step};
use crate::{Result, Scheme, invalid};

/// Scratch of up to this many pieces counts as bounded.
const TOLERATED_PIECES: usize = 8;

/// The most leading axes that are passed over.
const RETRIES: usize = 3;

/// The steps of a function in their sections, and their scratch.
pub(crate) struct Arrangement {
    pub sections: Vec<Section>,
    pub tables: Vec<Constants>,
    /// The arguments, the results, the tables, and then scratch.
    pub buffers: Vec<Buffer>,
    /// Where each buffer starts in scratch, and the size of that.
    pub offsets: Vec<usize>,
    pub buffer_bytes: usize,
    pub shapes: Vec<Vec<usize>>,
    /// Why something was not fused, or not cut.
    pub reasons: Vec<String>,
}

impl Arrangement {
    /// Cuts the first axis, unless a later one takes far less scratch, as that of a stereo signal's frames does.
    pub fn new(scheme: &Scheme, signature: &Signature) -> Result<Self> {
        let (mut best, mut short) = (Self::along(scheme, signature, 1)?, 1);
        let (mut rows, tolerated) = (best.rows(), TOLERATED_PIECES * scheme.piece_bytes());
        for _ in 0..RETRIES {
            let next = rows.iter().copied().filter(|&rows| rows > short).min();
            let Some(next) = next.filter(|_| best.scratch_bytes() > tolerated) else { break };
            let other = Self::along(scheme, signature, next)?;
            (short, rows) = (next, other.rows());
            if other.scratch_bytes() < best.scratch_bytes() / 2 {
                best = other;
            }
        }
        if best.buffer_bytes > tolerated {
            let bytes = best.buffer_bytes;
            best.reasons.push(format!("scratch takes {bytes} bytes: no axis can be cut into smaller pieces"));
        }
        Ok(best)
    }

    /// With rows along the first axis that is longer than `short`.
    fn along(scheme: &Scheme, signature: &Signature, short: usize) -> Result<Self> {
        let Planned { tables, steps, mut buffers, shapes, reasons } = plan(scheme, signature, short)?;
        let unshared = vec![false; buffers.len()];
        let sections = pieces::cut(steps, &mut buffers, &unshared, scheme.piece_bytes())?;
        let (offsets, buffer_bytes) = pieces::lay_out(&sections, &buffers);
        if buffer_bytes > isize::MAX as usize / 16 {
            return Err(invalid!("the arrays are too large: the size of their scratch overflows"));
        }
        Ok(Self { sections, tables, buffers, offsets, buffer_bytes, shapes, reasons })
    }

    fn rows(&self) -> Vec<usize> {
        self.sections.iter().flat_map(|section| &section.steps).filter_map(Step::rows).collect()
    }

    /// The buffers, and the most that a pipeline needs between its own passes.
    pub fn scratch_bytes(&self) -> usize {
        let own = self.sections.iter().flat_map(|Section { steps, rows, .. }| {
            let [rows, piece] = rows.unwrap_or([1; 2]);
            steps.iter().map(move |step| step.batch_scratch_bytes() / rows * piece)
        });
        self.buffer_bytes.saturating_add(own.max().unwrap_or(0))
    }
}

//! Cuts a stream into frames.
//!
//! A block completes any number of frames, and a prepared call takes a fixed one. So an engine has a call for each power of two,
//! and takes the frames in a few *groups* of those sizes.

use super::History;
use crate::{Result, Signal, View};

/// Frames of `len` samples, one every `hop`. The first is complete after `first_end` samples, with zeros before those.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    pub len: usize,
    pub hop: usize,
    pub first_end: usize,
}

/// Some frames in a row.
pub(super) struct Group<'a, T> {
    /// The number of the first.
    pub first: u64,
    /// They are 2 to this power.
    pub power: usize,
    pub samples: View<'a, T>,
}

impl Framing {
    /// The frames that so many samples complete.
    pub fn count(&self, samples: u64) -> u64 {
        samples.checked_sub(self.first_end as u64).map_or(0, |more| more / self.hop as u64 + 1)
    }

    /// A history that has all the frames that a block completes.
    pub fn history<T: Signal>(&self, channels: &[usize], block: usize, old: Option<&History<T>>) -> Result<History<T>> {
        History::new(channels, self.len + block, old)
    }

    /// For each size of group that a block can complete, its frames and a window that lies as its samples will.
    pub fn sizes<'a, T: Signal>(
        self,
        input: &'a History<T>,
        block: usize,
    ) -> impl Iterator<Item = Result<(usize, View<'a, T>)>> {
        let counts = (0..=block.div_ceil(self.hop).ilog2()).map(|power| 1 << power);
        counts.map(move |count| Ok((count, input.last(self.span(count))?)))
    }

    fn span(&self, frames: usize) -> usize {
        self.len + (frames - 1) * self.hop
    }

    /// Adds at most a block of `samples` to `input`, and visits the frames that this completes.
    pub fn feed<T: Signal>(
        &self,
        input: &mut History<T>,
        samples: &View<'_, T>,
        mut visit: impl FnMut(Group<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let mut first = self.count(input.end());
        input.push(samples)?;
        while let Some(power) = (self.count(input.end()) - first).checked_ilog2() {
            let next = first + (1 << power);
            let samples = input.window(self.first_end as u64 + (next - 1) * self.hop as u64, self.span(1 << power))?;
            visit(Group { first, power: power as usize, samples })?;
            first = next;
        }
        Ok(())
    }
}

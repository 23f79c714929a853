//! The latest samples of a stream.

use super::{clear, copy, zeros};
use crate::{Array, Result, Signal, View};

/// A ring of samples for each channel. Every sample is there twice, a ring apart, so any window of them is one slice, and all
/// windows of one length lie alike. Before the first sample there are zeros.
#[derive(Debug)]
pub(super) struct History<T: Signal> {
    rings: Array<T>,
    capacity: usize,
    end: u64,
}

impl<T: Signal> History<T> {
    /// Room for `capacity` samples, with as many of `old` as fit.
    pub fn new(channels: &[usize], capacity: usize, old: Option<&Self>) -> Result<Self> {
        let mut new = Self { rings: zeros(channels, &[capacity.saturating_mul(2)])?, capacity, end: 0 };
        if let Some(old) = old {
            let kept = old.latest(capacity)?;
            new.end = old.end - kept.shape()[channels.len()] as u64;
            new.push(&kept)?;
        }
        Ok(new)
    }

    pub fn channels(&self) -> &[usize] {
        &self.rings.shape()[..self.rings.shape().len() - 1]
    }

    /// How many samples there have been.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Adds samples, which must be no more than the capacity.
    pub fn push(&mut self, samples: &View<'_, T>) -> Result<()> {
        let (len, at) = (samples.shape()[samples.shape().len() - 1], (self.end % self.capacity as u64) as usize);
        let before_wrap = len.min(self.capacity - at);
        for (part, start) in [(0..len, at), (0..before_wrap, at + self.capacity), (before_wrap..len, 0)] {
            if !part.is_empty() {
                let place = self.rings.view_mut().slice(-1, start..start + part.len())?;
                copy(&samples.clone().slice(-1, part)?, place)?;
            }
        }
        self.end += len as u64;
        Ok(())
    }

    /// Moves the end, so that the next samples overwrite others, or follow the zeros that a new ring has.
    pub fn seek(&mut self, end: u64) {
        self.end = end;
    }

    /// The `len` samples before number `end`. The ring must still have them.
    pub fn window(&self, end: u64, len: usize) -> Result<View<'_, T>> {
        debug_assert!(end <= self.end && self.end - end + len as u64 <= self.capacity as u64);
        let stop = (end % self.capacity as u64) as usize + self.capacity;
        self.rings.slice(-1, stop - len..stop)
    }

    /// The last `len` samples, with zeros before the first.
    pub fn last(&self, len: usize) -> Result<View<'_, T>> {
        self.window(self.end, len)
    }

    /// The last samples that there are, up to `most` of them.
    pub fn latest(&self, most: usize) -> Result<View<'_, T>> {
        self.last(self.end.min(most.min(self.capacity) as u64) as usize)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.end = 0;
        clear(&mut self.rings)
    }
}

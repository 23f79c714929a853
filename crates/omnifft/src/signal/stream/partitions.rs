//! The late part of a long response, in partitions that grow with their delay.
//!
//! A *level* has partitions of P taps, from tap 2P on. The P samples that have just arrived then first count P samples from now,
//! so the level spreads its work evenly over that *period*: a transform, a product for each partition, and the way back.

use std::ops::Range;

use super::{History, clear, zeros};
use crate::prelude::*;
use crate::signal::{bins, restore, spectrum};
use crate::vectorize::Out;
use crate::{Array, Expr, Norm, Prepared, Result, Signal, View, fuse};

/// The least partition, and how much longer those of each next level are, at least and at most.
const MIN_LEN: usize = 128;
const GROWTH: [usize; 2] = [4, 8];

/// A later level needs a response of so many of its partitions. Its transforms, which cannot be spread, then take far less time
/// than one product over the whole response.
const MIN_PARTITIONS: usize = 32;

/// A function that writes one array from arrays of the types `I`.
type Call<I, T> = Prepared<I, Expr<T>>;

type Accumulate<Z> = Call<(Z, Z, Z), Z>;

/// The spectra of a signal of `T`.
type Bin<T> = <T as crate::Sample>::Spectrum;

#[derive(Debug)]
struct Level<T: Signal> {
    len: usize,
    /// The spectrum of each partition, and a ring of as many spectra of the input.
    filters: Array<Bin<T>>,
    spectra: Array<Bin<T>>,
    sum: Array<Bin<T>>,
    samples: Array<T>,
    /// What this level and the later ones give. It is one period ahead of the input.
    output: History<T>,
    period: u64,
    /// The jobs of that period that are done.
    done: usize,
    transform: Call<(T,), Bin<T>>,
    multiply: Call<(Bin<T>, Bin<T>), Bin<T>>,
    accumulate: Accumulate<Bin<T>>,
    restore: Call<(Bin<T>, T), T>,
}

/// What `later` gives before sample `end`. With no such level it is a stand-in, which the call does not read.
fn later_output<'a, T: Signal>(
    later: Option<&'a Level<T>>,
    input: &'a History<T>,
    (end, len): (u64, usize),
) -> Result<View<'a, T>> {
    later.map_or_else(|| input.last(0), |level| level.output.window(end, len))
}

impl<T: Signal> Level<T> {
    fn new(taps: View<'_, T>, len: usize, input: &History<T>, later: Option<&Self>) -> Result<Self> {
        let (count, channels) = (taps.len().div_ceil(len), input.channels());
        let partition = fuse(|taps: Expr<T>| {
            spectrum(taps.pad_to(count * len).frames(len, len).pad_to(2 * len), &[-1], Norm::Forward)
        });
        let filters = partition.apply(&taps)?;
        let (mut sum, mut samples) = (zeros(channels, &[bins::<T>(2 * len)])?, zeros(channels, &[len])?);
        let spectra = zeros(&[count], sum.shape())?;
        let transform = fuse(|x: Expr<T>| spectrum(x, &[-1], Norm::None));
        let multiply = fuse(|x: Expr<Bin<T>>, h: Expr<Bin<T>>| x * h);
        let accumulate = fuse(|sum: Expr<Bin<T>>, x: Expr<Bin<T>>, h: Expr<Bin<T>>| sum + x * h);
        let back = fuse(|sum: Expr<Bin<T>>, rest: Expr<T>| {
            let own = restore::<T>(sum, &[-1], 2 * len, Norm::None).slice(-1, len..);
            if later.is_some() { own + rest } else { own }
        });
        let mut output = History::new(channels, 2 * len, None)?;
        output.seek(len as u64);
        let (x, h) = (spectra.view().index_axis(0, 0)?, filters.view().index_axis(0, 0)?);
        Ok(Self {
            transform: transform.prepare(input.last(2 * len)?, &mut sum)?,
            multiply: multiply.prepare((&x, &h), &mut sum)?,
            accumulate: accumulate.prepare((Out, &x, &h), &mut sum)?,
            restore: back.prepare((&sum, later_output(later, input, (len as u64, len))?), &mut samples)?,
            len,
            filters,
            spectra,
            sum,
            samples,
            output,
            period: 0,
            done: 0,
        })
    }

    /// Does the jobs that are due by the end of `input`. `later` has done its own.
    fn advance(&mut self, input: &History<T>, later: Option<&Self>) -> Result<()> {
        let (len, count) = (self.len as u64, self.filters.shape()[0]);
        let jobs = count as u64 + 2;
        while (self.done as u64 + 1) * len <= (input.end() - self.period * len) * jobs {
            let slot = |age: usize| ((self.period % count as u64) as usize + count - age) % count;
            match self.done.checked_sub(1) {
                None => {
                    let mut newest = self.spectra.view_mut().index_axis(0, slot(0))?;
                    self.transform.apply_into(input.window(self.period * len, 2 * self.len)?, &mut newest)?;
                }
                Some(age) if age < count => {
                    let x = self.spectra.view().index_axis(0, slot(age))?;
                    let h = self.filters.view().index_axis(0, age)?;
                    match age {
                        0 => self.multiply.apply_into((x, h), &mut self.sum)?,
                        _ => self.accumulate.apply_in_place((Out, x, h), &mut self.sum)?,
                    }
                }
                Some(_) => {
                    let rest = later_output(later, input, ((self.period + 2) * len, self.len))?;
                    self.restore.apply_into((&self.sum, rest), &mut self.samples)?;
                    self.output.push(&self.samples.view())?;
                    (self.period, self.done) = (self.period + 1, 0);
                    continue;
                }
            }
            self.done += 1;
        }
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        (self.period, self.done) = (0, 0);
        self.output.reset()?;
        self.output.seek(self.len as u64);
        clear(&mut self.spectra)
    }
}

/// The partition and the taps of each level, from the latest to the earliest. A short response has none.
pub(super) fn layout(taps: usize, block: usize) -> Vec<(usize, Range<usize>)> {
    let first = (2 * block).next_power_of_two().max(MIN_LEN);
    let next = |len: &usize| GROWTH.iter().rev().map(|growth| len * growth).find(|len| len * MIN_PARTITIONS <= taps);
    let lens = Vec::from_iter(std::iter::successors(Some(first).filter(|len| 4 * len < taps), next));
    let mut end = taps;
    lens.into_iter().rev().map(|len| (len, 2 * len..std::mem::replace(&mut end, 2 * len))).collect()
}

/// All the levels, in the order of their [`layout`].
#[derive(Debug)]
pub(super) struct Tail<T: Signal>(Vec<Level<T>>);

impl<T: Signal> Tail<T> {
    /// `input` must keep four of the longest partitions.
    pub fn new(taps: &Array<T>, layout: Vec<(usize, Range<usize>)>, input: &History<T>) -> Result<Self> {
        let mut levels = Vec::new();
        for (len, own) in layout {
            levels.push(Level::new(taps.slice(0, own)?, len, input, levels.last())?);
        }
        Ok(Self(levels))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Catches up with `input`, which has gained at most one block.
    pub fn advance(&mut self, input: &History<T>) -> Result<()> {
        (0..self.0.len()).try_for_each(|number| {
            let (later, own) = self.0.split_at_mut(number);
            own[0].advance(input, later.last())
        })
    }

    /// What the levels add to the last `len` samples.
    pub fn output<'a>(&'a self, input: &'a History<T>, len: usize) -> Result<View<'a, T>> {
        later_output(self.0.last(), input, (input.end(), len))
    }

    pub fn reset(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(Level::reset)
    }
}

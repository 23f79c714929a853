//! Interleaved timing, and the check that contenders computed the same thing.

use std::time::Instant;

use omnifft::{DType, Real, Signal};

use crate::Result;

/// The seconds that one call takes each contender.
pub type Times = Vec<(&'static str, f64)>;

/// A sample repeats its call for about this many seconds.
const SAMPLE: f64 = 2e-3;

/// How samples become one time.
#[derive(Clone, Copy)]
pub enum Statistic {
    /// For a CPU, where other tenants only ever add time.
    Minimum,
    /// For a GPU.
    Median,
}

/// Times contenders in turns. `sample(index, calls)` runs one that many times, to completion.
pub fn race(
    names: &[&'static str],
    statistic: Statistic,
    sample: impl FnMut(usize, usize) -> Result<()>,
) -> Result<Times> {
    race_within(3.0, names, statistic, sample)
}

/// [`race`] for about so many `seconds`, if that allows enough rounds.
pub fn race_within(
    seconds: f64,
    names: &[&'static str],
    statistic: Statistic,
    mut sample: impl FnMut(usize, usize) -> Result<()>,
) -> Result<Times> {
    let mut time = |index: usize, calls: usize| {
        let start = Instant::now();
        sample(index, calls).map(|()| start.elapsed().as_secs_f64() / calls as f64)
    };
    let (mut calls, mut round_seconds) = (Vec::new(), 0.0);
    for index in 0..names.len() {
        time(index, 1)?;
        let mut count = 1;
        let seconds = loop {
            match time(index, count)? * count as f64 {
                ..SAMPLE => count *= 2,
                enough => break enough,
            }
        };
        calls.push(count);
        round_seconds += seconds;
    }
    let rounds = match statistic {
        Statistic::Minimum => ((seconds / round_seconds) as usize).clamp(20, 200),
        Statistic::Median => 21,
    };
    let mut samples = vec![Vec::new(); names.len()];
    for round in 0..rounds {
        // The order turns, so that nobody always runs in the caches that one other leaves behind.
        for index in (0..names.len()).map(|turn| (turn + round) % names.len()) {
            samples[index].push(time(index, calls[index])?);
        }
    }
    let position = if matches!(statistic, Statistic::Median) { rounds / 2 } else { 0 };
    let pick = |mut samples: Vec<f64>| *samples.select_nth_unstable_by(position, f64::total_cmp).1;
    Ok(names.iter().copied().zip(samples.into_iter().map(pick)).collect())
}

pub fn noise<T: Signal>(len: usize) -> Vec<T> {
    seeded_noise(len, 1)
}

pub fn seeded_noise<T: Signal>(len: usize, seed: u64) -> Vec<T> {
    let (mut random, mut values) = (fastrand::Rng::with_seed(seed), vec![T::zero(); len]);
    bytemuck::cast_slice_mut::<T, T::Real>(&mut values).fill_with(|| Real::narrow(random.f64() - 0.5));
    values
}

pub fn check_agreement<T: Signal>(peer: &str, ours: &[T], theirs: &[T]) -> Result<()> {
    let [ours, theirs] =
        [ours, theirs].map(|values| bytemuck::cast_slice::<T, T::Real>(values).iter().map(|part| part.widen()));
    let (same_length, energy) = (ours.len() == theirs.len(), ours.clone().map(|part| part * part).sum::<f64>());
    let error = (ours.zip(theirs).map(|(a, b)| (a - b) * (a - b)).sum::<f64>() / energy).sqrt();
    let bound = if T::DTYPE.part() == DType::F32 { 1e-5 } else { 1e-13 };
    if error < bound && same_length { Ok(()) } else { Err(format!("{peer} differs from ours by {error:e}").into()) }
}

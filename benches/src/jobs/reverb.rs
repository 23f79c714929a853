//! A long response in an audio callback, against a uniformly partitioned convolver by hand.

use std::sync::Arc;
use std::time::Instant;

use omnifft::signal::FirFilter;
use omnifft::{Complex32, Scheme};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::race::{Times, check_agreement, seeded_noise};
use crate::report::Report;
use crate::{Result, by_hand};

const TAPS: usize = 131_072;
const ROUNDS: usize = 12;

/// Overlap-save with a ring of spectra, one for each partition of a block's length.
struct Uniform {
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
    filters: Vec<Complex32>,
    spectra: Vec<Complex32>,
    newest: usize,
    previous: Vec<f32>,
    samples: Vec<f32>,
    sum: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Uniform {
    fn new(taps: &[f32], block: usize) -> Result<Self> {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) = (planner.plan_fft_forward(2 * block), planner.plan_fft_inverse(2 * block));
        let mut filters = vec![Complex32::ZERO; taps.len() / block * (block + 1)];
        for (taps, filter) in taps.chunks(block).zip(filters.chunks_mut(block + 1)) {
            let mut padded = Vec::from_iter(taps.iter().map(|tap| tap / (2 * block) as f32));
            padded.resize(2 * block, 0.0);
            forward.process(&mut padded, filter)?;
        }
        Ok(Self {
            spectra: vec![Complex32::ZERO; filters.len()],
            newest: 0,
            previous: vec![0.0; block],
            samples: vec![0.0; 2 * block],
            sum: vec![Complex32::ZERO; block + 1],
            scratch: vec![Complex32::ZERO; forward.get_scratch_len().max(inverse.get_scratch_len())],
            forward,
            inverse,
            filters,
        })
    }

    fn process(&mut self, input: &[f32], output: &mut [f32]) -> Result<()> {
        let (block, bins) = (input.len(), self.sum.len());
        self.samples[..block].copy_from_slice(&self.previous);
        self.samples[block..].copy_from_slice(input);
        self.previous.copy_from_slice(input);
        self.newest = self.newest.checked_sub(bins).unwrap_or(self.spectra.len() - bins);
        self.forward.process_with_scratch(
            &mut self.samples,
            &mut self.spectra[self.newest..][..bins],
            &mut self.scratch,
        )?;
        self.sum.fill(Complex32::ZERO);
        let (older, newer) = self.spectra.split_at(self.newest);
        let (first, rest) = self.filters.split_at(newer.len());
        by_hand::add_products(newer, first, &mut self.sum);
        by_hand::add_products(older, rest, &mut self.sum);
        self.inverse.process_with_scratch(&mut self.sum, &mut self.samples, &mut self.scratch)?;
        output.copy_from_slice(&self.samples[block..]);
        Ok(())
    }
}

/// The mean time of a block, and that of the slowest. A stream as long as the response runs several times, and each block counts
/// with its least time, since other tenants only add to that.
fn race(block: usize) -> Result<[Times; 2]> {
    let (taps, input) = (seeded_noise::<f32>(TAPS, 1), seeded_noise::<f32>(TAPS, 2));
    let (mut ours, mut theirs) =
        ("cpu:1".parse::<Scheme>()?.run(|| FirFilter::new(&taps))?, Uniform::new(&taps, block)?);
    ours.prepare(block)?;
    let (mut outputs, mut least) = ([(); 2].map(|()| vec![0.0; TAPS]), [(); 2].map(|()| vec![f64::MAX; TAPS / block]));
    // Each has two turns in a row, so that its first blocks also run with warm caches.
    for side in [0, 0, 1, 1].into_iter().cycle().take(2 * ROUNDS) {
        for ((chunk, output), least) in input.chunks(block).zip(outputs[side].chunks_mut(block)).zip(&mut least[side]) {
            let start = Instant::now();
            if side == 0 {
                ours.process_into(chunk, output)?
            } else {
                theirs.process(chunk, output)?
            }
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    check_agreement("realfft", &outputs[0], &outputs[1])?;
    let times = |of: fn(&[f64]) -> f64| vec![("ours", of(&least[0])), ("realfft", of(&least[1]))];
    Ok([times(|all| all.iter().sum::<f64>() / all.len() as f64), times(|all| all.iter().copied().fold(0.0, f64::max))])
}

pub fn run(report: &mut Report) -> Result<()> {
    [64, 256].into_iter().try_for_each(|block| {
        report.case(&format!("cpu/reverb/{block}"), || race(block).map(|[mean, _]| mean))?;
        report.case(&format!("cpu/reverb/{block}-slowest"), || race(block).map(|[_, slowest]| slowest))
    })
}

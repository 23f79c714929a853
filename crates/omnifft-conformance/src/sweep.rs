//! Long lines against the reference, over the whole output.
//!
//! A library takes other code at each length, batch and thread count, and can be wrong in a few bins of one of them. A tone
//! hides that, and noise shows it. Errors in a table of constants are the opposite: they add up only on input that has the
//! table's pattern.

use std::fmt::{self, Display};

use fastrand::Rng;
use num_complex::{Complex, Complex64};
use omnifft_core::backend::Direction;
use omnifft_core::internal::{prime_factors, root_of_unity};
use omnifft_core::{Plan, Scheme, TrigType};
use omnifft_ir::{Real, Sample};

use crate::measure::{Outcome, error_bound, nan, narrow, noise, real_bins_are_real, widen, within};
use crate::memo::Memo;
use crate::reference::{Exact, dft};

const SHORTEST: usize = 1000;
const LONG: usize = 70_000;
const LONGEST: usize = 500_000;

/// Lengths at which a library has been seen to fail.
const KNOWN: [usize; 7] = [8820, 3089, 14_000, 88_200, 30_000, 441_000, 100_003];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Signal {
    Noise,
    /// exp(iπt²/n), which Bluestein's algorithm turns into a constant.
    Chirp,
    /// A constant with a little noise.
    Mean,
    Impulses,
}

impl Signal {
    /// Values that `f32` holds exactly, so that both precisions share a reference.
    fn values(self, len: usize, seed: u64) -> Vec<Complex64> {
        let mut values = noise::<Complex64>(len, seed, false);
        for (t, value) in values.iter_mut().enumerate() {
            let exact = match self {
                Self::Noise => *value,
                Self::Chirp => root_of_unity((t as u128).pow(2), 2 * len, Direction::Inverse),
                Self::Mean => Complex64::new(1.0, 0.5) + *value / 16.0,
                Self::Impulses if [1, len / 3, len - 1].contains(&t) => Complex64::ONE + *value,
                Self::Impulses => Complex64::ZERO,
            };
            *value = widen(narrow::<Complex<f32>>(exact));
        }
        values
    }
}

/// Every kind of transform at one length, in both directions, on one line and on a batch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sweep {
    pub len: usize,
    /// Its place in the list, by which lengths take turns at the signals, the types and the threads.
    turn: usize,
    seed: u64,
    /// Whether it has both precisions, or takes turns at those too.
    both_precisions: bool,
}

/// The first `count` lengths. Three in four of the seeded ones have no prime factor above 13, since that is where libraries
/// have the most special code. One in eight is long, since those take most of the time.
pub(crate) fn sweeps(count: usize, both_precisions: bool, random: &mut Rng) -> Vec<Sweep> {
    let sweep = |turn: usize| {
        let is_smooth = |&len: &usize| prime_factors(len).last() <= Some(&13);
        let (low, high) = if turn % 8 == turn / 8 % 8 { (LONG, LONGEST) } else { (SHORTEST, LONG) };
        let least = (low as f64 * (high as f64 / low as f64).powf(random.f64())) as usize;
        let seeded = || if turn % 4 == 3 { least } else { (least..LONGEST).find(is_smooth).unwrap_or(LONGEST) };
        Sweep { len: KNOWN.get(turn).copied().unwrap_or_else(seeded), turn, seed: random.u64(..), both_precisions }
    };
    (0..count).map(sweep).collect()
}

impl Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lines of length {}", self.len)
    }
}

/// A signal with its exact transform.
struct Pair {
    signal: Signal,
    input: Vec<Complex64>,
    output: Vec<Complex64>,
}

impl Pair {
    fn reversed(&self) -> Self {
        Self { signal: self.signal, input: self.output.clone(), output: self.input.clone() }
    }

    /// From a complex transform, the inverse transform of the conjugate.
    fn conjugated(&self) -> Self {
        let len = self.input.len() as f64;
        let (input, output) = (self.input.iter().map(Complex::conj), self.output.iter().map(|z| z.conj() / len));
        Self { signal: self.signal, input: input.collect(), output: output.collect() }
    }

    /// From a complex transform, that of its real part.
    fn real(&self) -> Self {
        let len = self.input.len();
        let bins = (0..=len / 2).map(|k| (self.output[k] + self.output[(len - k) % len].conj()) / 2.0);
        Self { signal: self.signal, input: self.input.iter().map(|z| z.re.into()).collect(), output: bins.collect() }
    }
}

/// The pairs of each kind, going forward and going back.
struct Pairs {
    complex: [Vec<Pair>; 2],
    real: [Vec<Pair>; 2],
    trig: [Vec<Pair>; 2],
}

impl Sweep {
    /// Whether its real-to-real transform is a sine transform, its type, and the samples that give it a period of 2·`len`.
    fn trig(&self) -> (bool, u8, usize) {
        let (sine, number) = (self.turn / 4 % 2 == 1, ((self.turn + 1 + self.turn / 8) % 4 + 1) as u8);
        let samples = match (number, sine) {
            (1, false) => self.len + 1,
            (1, true) => self.len - 1,
            _ => self.len,
        };
        (sine, number, samples)
    }

    fn pairs(&self, memo: &Memo) -> Pairs {
        let signals = match prime_factors(self.len).last() > Some(&13) {
            true => vec![Signal::Noise, Signal::Chirp, Signal::Mean],
            false => vec![Signal::Noise, [Signal::Impulses, Signal::Mean, Signal::Chirp][self.turn % 3]],
        };
        let complex = |&signal: &Signal| {
            let input = signal.values(self.len, self.seed);
            let output = memo.get(format!("{self:?} {signal:?}"), || dft(&input, Direction::Forward)).to_vec();
            Pair { signal, input, output }
        };
        let complex: Vec<Pair> = signals.iter().map(complex).collect();
        let real: Vec<Pair> = complex.iter().map(Pair::real).collect();
        let ((sine, number, samples), signal) = (self.trig(), signals[self.turn / 5 % signals.len()]);
        let input = Vec::from_iter(signal.values(samples, self.seed).iter().map(|z| Complex64::from(z.re)));
        let output = memo.get(format!("{self:?} trig"), || {
            let mut exact = Exact::new(&[samples], &input);
            exact.trig(0, sine, number, false);
            exact.rounded(1.0)
        });
        let both_ways = |forward: Vec<Pair>, back: fn(&Pair) -> Pair| {
            let back = forward.iter().map(back).collect();
            [forward, back]
        };
        Pairs {
            complex: both_ways(complex, Pair::conjugated),
            real: both_ways(real, Pair::reversed),
            trig: both_ways(vec![Pair { signal, input, output: output.to_vec() }], Pair::reversed),
        }
    }

    pub fn check(&self, scheme: &Scheme, memo: &Memo) -> Outcome {
        let (pairs, mut worst) = (self.pairs(memo), 0.0);
        // Short lines come in batches that are long enough to fill vectors and to be shared among threads.
        let batch = (100_000 / self.len).clamp(2, 19);
        for (turn, rows) in (self.turn..).zip([1, batch]) {
            let threads = if turn % 2 == 0 { 1 } else { scheme.threads().max(2) };
            let scheme = if scheme.is_host() { scheme.with_threads(threads)? } else { scheme.clone() };
            let run = Run { sweep: self, scheme, rows };
            // A length that takes turns has one precision on a line, and the other on a batch.
            if self.both_precisions || turn % 2 == 0 {
                worst = run.every_kind::<f32>(&pairs)?.max(worst);
            }
            if self.both_precisions || turn % 2 == 1 {
                worst = run.every_kind::<f64>(&pairs)?.max(worst);
            }
        }
        Ok(worst)
    }
}

/// A sweep's length in batches of one size.
struct Run<'a> {
    sweep: &'a Sweep,
    scheme: Scheme,
    rows: usize,
}

impl Run<'_> {
    fn every_kind<T: Real>(&self, pairs: &Pairs) -> Outcome {
        let (Self { scheme, rows, .. }, len) = (self, self.sweep.len);
        let complex = Plan::<Complex<T>>::builder(len).batch(*rows).scheme(scheme).lazy().build()?;
        let real = Plan::<T>::builder(len).batch(*rows).scheme(scheme).lazy().build()?;
        let (sine, number, samples) = self.sweep.trig();
        let (builder, kind) = (Plan::<T>::builder(samples).batch(*rows).scheme(scheme).lazy(), TrigType::new(number)?);
        let trig = if sine { builder.build_dst(kind)? } else { builder.build_dct(kind)? };
        let name = format!("{} of type {number}", if sine { "dst" } else { "dct" });
        let errors = [
            self.judge("fft", &pairs.complex[0], |from, to| Ok(complex.fft(from, to)?))?,
            self.judge("ifft", &pairs.complex[1], |from, to| Ok(complex.ifft(from, to)?))?,
            self.judge("rfft", &pairs.real[0], |from, to| {
                real.fft(from, to)?;
                real_bins_are_real(to, &[*rows, len], &[1])
            })?,
            self.judge("irfft", &pairs.real[1], |from, to| Ok(real.ifft(from, to)?))?,
            self.judge(&name, &pairs.trig[0], |from, to| Ok(trig.forward(from, to)?))?,
            self.judge(&format!("i{name}"), &pairs.trig[1], |from, to| Ok(trig.inverse(from, to)?))?,
        ];
        Ok(errors.into_iter().fold(0.0, f64::max))
    }

    /// Runs `transform` on batches whose rows take the pairs in turn, until each has had one. Every row must keep the bound.
    fn judge<A: Sample, B: Sample>(
        &self,
        name: &str,
        pairs: &[Pair],
        transform: impl Fn(&[A], &mut [B]) -> Result<(), Box<dyn std::error::Error>>,
    ) -> Outcome {
        let (rows, threads, dtype) = (self.rows, self.scheme.threads(), A::DTYPE.part());
        let (bound, mut worst) = (error_bound::<A>(self.sweep.len), 0.0);
        for first in (0..pairs.len()).step_by(rows) {
            let batch = Vec::from_iter(pairs.iter().cycle().skip(first).take(rows));
            let input = Vec::from_iter(batch.iter().flat_map(|pair| pair.input.iter().copied().map(narrow)));
            let mut output = vec![nan(); rows * pairs[0].output.len()];
            let what = format!("{dtype} {name}, batch {rows}, threads {threads}");
            transform(&input, &mut output).map_err(|error| format!("{what}: {error}"))?;
            for (pair, row) in batch.iter().zip(output.chunks(pairs[0].output.len())) {
                worst = within(&format!("{what}, on {:?}", pair.signal), row, &pair.output, bound)?.max(worst);
            }
        }
        Ok(worst)
    }
}

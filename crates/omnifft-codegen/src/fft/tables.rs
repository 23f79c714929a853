//! The constants of a kernel, made in `f64` from exactly reduced angles and kept in one array.

use num_complex::Complex64;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{Roots, root_of_unity, root_powers, try_vec};
use rustfft::FftPlannerScalar;

/// w(k, n) = exp(−2πi·k/n).
fn root(k: usize, n: usize) -> Complex64 {
    root_of_unity(k as u128, n, Direction::Forward)
}

fn chirp(j: usize, n: usize) -> Complex64 {
    root_of_unity(j as u128 * j as u128, 2 * n, Direction::Forward)
}

/// The powers of the least generator of the integers modulo the prime `p`.
fn generator_powers(p: usize) -> Vec<usize> {
    root_powers(p as u32).map(|power| power as usize).collect()
}

/// What a kernel can look up.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Table {
    /// w((row + 1)·column·step, n) at `row·columns + column`.
    Roots { rows: usize, columns: usize, step: usize, n: usize },
    /// The factors on one side of a cosine or sine transform's Fourier transform.
    Trig(Roots),
    /// w(j², 2n) for `j` below `n`.
    Chirp { n: usize },
    /// The spectrum of the conjugate chirp, over its length, in the order that passes of `lens` leave.
    BluesteinFilter { n: usize, lens: Vec<usize> },
    /// For each index but 0, its logarithm to the generator, as the real part.
    Logarithms { p: usize },
    /// The spectrum of w(g^−t, p), over its length.
    RaderFilter { p: usize },
}

fn collect(len: usize, value: impl Fn(usize) -> Complex64) -> Result<Vec<Complex64>> {
    let mut values = try_vec(len)?;
    values.extend((0..len).map(value));
    Ok(values)
}

fn scaled_spectrum(len: usize, value: impl Fn(usize) -> Complex64) -> Result<Vec<Complex64>> {
    // rustfft aborts if it runs out of memory, so find out first.
    drop(try_vec::<Complex64>(4 * len)?);
    let mut values = collect(len, |index| value(index) / len as f64)?;
    FftPlannerScalar::new().plan_fft_forward(len).process(&mut values);
    Ok(values)
}

impl Table {
    pub fn len(&self) -> usize {
        match *self {
            Self::Roots { rows, columns, .. } => rows * columns,
            Self::Trig(roots) => roots.len,
            Self::Chirp { n } | Self::Logarithms { p: n } => n,
            Self::BluesteinFilter { ref lens, .. } => lens.iter().product(),
            Self::RaderFilter { p } => p - 1,
        }
    }

    pub fn values(&self) -> Result<Vec<Complex64>> {
        let len = self.len();
        match *self {
            Self::Roots { columns, step, n, .. } => {
                collect(len, |at| root((at / columns + 1) * (at % columns) * step, n))
            }
            Self::Trig(roots) => collect(len, |k| roots.value(k)),
            Self::Chirp { n } => collect(len, |j| chirp(j, n)),
            Self::BluesteinFilter { n, ref lens } => {
                let lag = |j: usize| Some(j.min(len - j)).filter(|&lag| lag < n);
                let spectrum = scaled_spectrum(len, |j| lag(j).map_or(Complex64::ZERO, |lag| chirp(lag, n).conj()))?;
                // The passes leave the digits of the frequency reversed.
                let reversed =
                    |at: usize| lens.iter().rev().fold((0, at), |(k, at), &len| (k * len + at % len, at / len)).0;
                collect(len, |at| spectrum[reversed(at)])
            }
            Self::Logarithms { p } => {
                let mut values = vec![Complex64::ZERO; p];
                generator_powers(p).into_iter().enumerate().for_each(|(log, power)| values[power].re = log as f64);
                Ok(values)
            }
            Self::RaderFilter { p } => {
                let powers = generator_powers(p);
                let mut spectrum = scaled_spectrum(len, |t| root(powers[(len - t) % len], p))?;
                // This bin multiplies the input's mean, so any rounding in it would swamp the rest.
                spectrum[0] = Complex64::from(-1.0 / len as f64);
                Ok(spectrum)
            }
        }
    }
}

/// The tables of a design, one after another.
#[derive(Default)]
pub(super) struct Tables(pub Vec<Table>);

impl Tables {
    /// Each table starts on a cache line.
    pub const ALIGNMENT: usize = 16;

    /// Where `table` starts. It is added if it is new.
    pub fn offset(&mut self, table: Table) -> usize {
        let offset =
            self.0.iter().take_while(|&old| *old != table).map(|old| old.len().next_multiple_of(Self::ALIGNMENT)).sum();
        if !self.0.contains(&table) {
            self.0.push(table);
        }
        offset
    }
}

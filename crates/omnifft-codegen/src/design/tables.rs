//! The constants of a design's kernels, made in `f64` and kept in one array.

use num_complex::{Complex, Complex64};
use omnifft_core::backend::Direction::Forward;
use omnifft_core::backend::Precision;
use omnifft_core::internal::{Bluestein, Rader, Roots, chirp, root_of_unity, root_powers, try_collect, try_vec};
use omnifft_core::{Result, Scheme, device};
use omnifft_ir::Real;
use rustfft::FftPlannerScalar;

/// What a kernel can look up. Here w(k, n) is exp(−2πi·k/n).
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Table {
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
    /// The first `len` powers of the generator, as real parts.
    Powers { p: usize, len: usize },
    /// The spectrum of w(g^−t, p), over its length, in the order that passes of `lens` leave.
    RaderFilter { p: usize, lens: Vec<usize> },
}

/// `spectrum` as passes of `lens` leave one, with the digits of the frequency reversed.
fn reordered(spectrum: &[Complex64], lens: &[usize]) -> Result<Vec<Complex64>> {
    let reversed = |at| lens.iter().rev().fold((0, at), |(k, at), &len| (k * len + at % len, at / len)).0;
    try_collect(spectrum.len(), |at| spectrum[reversed(at)])
}

impl Table {
    fn len(&self) -> usize {
        match *self {
            Self::Roots { rows, columns, .. } => rows * columns,
            Self::Trig(roots) => roots.len,
            Self::Chirp { n } | Self::Logarithms { p: n } | Self::Powers { len: n, .. } => n,
            Self::BluesteinFilter { ref lens, .. } => lens.iter().product(),
            Self::RaderFilter { p, .. } => p - 1,
        }
    }

    fn values(&self) -> Result<Vec<Complex64>> {
        let len = self.len();
        let transform = |values: &mut [Complex64]| FftPlannerScalar::new().plan_fft_forward(len).process(values);
        match *self {
            Self::Roots { columns, step, n, .. } => {
                try_collect(len, |at| root_of_unity(((at / columns + 1) * (at % columns) * step) as u128, n, Forward))
            }
            Self::Trig(roots) => try_collect(len, |k| roots.value(k)),
            Self::Chirp { n } => try_collect(len, |j| chirp(j, n, Forward)),
            Self::BluesteinFilter { n, ref lens } => {
                reordered(&Bluestein::new(n, len, Forward, transform)?.filter, lens)
            }
            Self::Logarithms { p } => {
                let mut values = vec![Complex64::ZERO; p];
                root_powers(p as u32).enumerate().for_each(|(log, power)| values[power as usize].re = log as f64);
                Ok(values)
            }
            Self::Powers { p, .. } => {
                Ok(root_powers(p as u32).take(len).map(|power| f64::from(power).into()).collect())
            }
            Self::RaderFilter { p, ref lens } => reordered(&Rader::new(p, Forward, transform)?.filter, lens),
        }
    }
}

/// The tables of a design, one after another.
#[derive(Default)]
pub(crate) struct Tables(Vec<Table>);

impl Tables {
    /// Each table starts on a cache line.
    const ALIGNMENT: usize = 16;

    /// Where `table` starts. It is added if it is new.
    pub fn offset(&mut self, table: Table) -> usize {
        let offset =
            self.0.iter().take_while(|&old| *old != table).map(|old| old.len().next_multiple_of(Self::ALIGNMENT)).sum();
        if !self.0.contains(&table) {
            self.0.push(table);
        }
        offset
    }

    /// Computes them all, and puts them on `scheme`'s device.
    pub fn upload(&self, precision: Precision, scheme: &Scheme) -> Result<device::Table> {
        if precision == Precision::Single { self.upload_as::<f32>(scheme) } else { self.upload_as::<f64>(scheme) }
    }

    fn upload_as<T: Real>(&self, scheme: &Scheme) -> Result<device::Table> {
        let mut constants = try_vec::<Complex<T>>(self.0.iter().map(|table| table.len() + Self::ALIGNMENT).sum())?;
        for table in &self.0 {
            constants.extend(table.values()?.into_iter().map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
            constants.resize(constants.len().next_multiple_of(Self::ALIGNMENT), T::zero().into());
        }
        device::Table::new(scheme, &constants)
    }
}

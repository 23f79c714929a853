//! Power in segments: that of one signal, and what two have in common.

use num_traits::Float;
use omnifft_core::invalid;

use super::range::{check_power, size, unit};
use super::settings::Settings;
use super::{Average, Scaling, bins, samples, table};
use crate::prelude::*;
use crate::{Array, Complex, Expr, KeepDims, Real, Result, Signal, View, fuse};

/// The mean of the median of so many values from an exponential distribution of mean 1, as the power of Gaussian noise has.
/// An even count is taken as the odd one below.
fn median_bias(count: usize) -> f64 {
    1.0 - (1..=(count - 1) / 2).map(|k| ((2 * k) as f64 * (2 * k + 1) as f64).recip()).sum::<f64>()
}

/// Two signals' spectra, each scaled near 1, and the unit that each row was divided by.
struct Pair<T: Signal> {
    spectra: [Expr<T::Spectrum>; 2],
    units: [Expr<T::Real>; 2],
}

impl Settings {
    /// A one-sided bin also stands for its negative frequency, if that is another.
    fn doubles<T: Signal>(&self) -> bool {
        !T::DTYPE.is_complex() && self.scaling != Scaling::None
    }

    fn sides<T: Signal>(&self, signal: &View<'_, T>) -> Result<Array<T::Real>> {
        let sides = |bin: usize| T::Real::narrow(if bin > 0 && 2 * bin != self.fft_len { 2.0 } else { 1.0 });
        table(signal, if self.doubles::<T>() { bins::<T>(self.fft_len) } else { 0 }, sides)
    }

    fn one_sided<T: Signal, U: Signal>(&self, power: Expr<U>, sides: Expr<U::Real>) -> Expr<U> {
        if self.doubles::<T>() { power.scale(sides) } else { power }
    }

    /// The segments of so many samples, which are at least one.
    fn count(&self, samples: usize) -> usize {
        (samples - self.len) / self.hop + 1
    }

    /// The average over the segments of a signal of `len` samples.
    fn averaged<R: Real>(&self, values: Expr<R>, len: usize) -> Expr<R> {
        match self.average {
            Average::Mean => values.mean(-2),
            Average::Median => values.median(-2) * R::narrow(median_bias(self.count(len)).recip()),
        }
    }

    pub fn power<T: Signal>(&self, signal: View<'_, T>, averages: bool) -> Result<Array<T::Real>> {
        let (window, sides) = (self.window_for(&signal, 0)?, self.sides(&signal)?);
        let len = samples("a spectrum", &signal)?;
        let estimate = fuse(|x: Expr<T>, window: Expr<T::Real>, sides: Expr<T::Real>| {
            let power = self.spectra(x, window).norm_sqr();
            self.one_sided::<T, _>(if averages { self.averaged(power, len) } else { power }, sides)
        });
        let power = estimate.apply((&signal, &window, &sides))?;
        let mut by_segment = power.shape().to_vec();
        if averages {
            by_segment.insert(by_segment.len() - 1, 1);
        }
        let gain = self.window.iter().map(|weight| (weight * self.scale).powi(2)).sum();
        let peaks = |detrends: bool| {
            let peaks = fuse(|x: Expr<T>, window: Expr<T::Real>| {
                let segments = if detrends { self.detrended(x, window) } else { x.frames(self.len, self.hop) };
                let peaks = size(segments).max_axis(-1);
                if averages { peaks.max_axis(-1) } else { peaks }
            });
            peaks.apply((&signal, &window))
        };
        check_power(power.view().reshape(&by_segment[..])?, gain, || Ok([peaks(false)?, peaks(true)?]))?;
        Ok(power)
    }

    /// The length of each signal, and their window.
    fn for_pair<T: Signal>(&self, signals: &[View<'_, T>; 2]) -> Result<([usize; 2], Array<T::Real>)> {
        let lens = [samples("a cross spectrum", &signals[0])?, samples("a cross spectrum", &signals[1])?];
        // The window goes where the call runs, which is with whichever is on a device.
        let side = usize::from(signals[0].scheme().is_none());
        Ok((lens, self.window_for(&signals[side], lens[0].max(lens[1]) - lens[side])?))
    }

    /// The spectra of two signals that are padded to `len`.
    fn pair<T: Signal>(&self, signals: [Expr<T>; 2], window: Expr<T::Real>, len: usize) -> Pair<T> {
        let units = signals.map(|x| unit(size(x).max_axis(KeepDims(-1))));
        let spectra = [0, 1].map(|side| self.spectra(signals[side].scale(units[side].recip()).pad_to(len), window));
        Pair { spectra, units }
    }

    fn averaged_product<R: Real>(&self, [x, y]: [Expr<Complex<R>>; 2], len: usize) -> Expr<Complex<R>> {
        let product = x.conj() * y;
        match self.average {
            Average::Mean => product.mean(-2),
            Average::Median => {
                Expr::<Complex<R>>::new(self.averaged(product.re(), len), self.averaged(product.im(), len))
            }
        }
    }

    pub fn cross<T: Signal>(&self, signals: [View<'_, T>; 2]) -> Result<Array<T::Spectrum>> {
        let ((lens, window), [x, y]) = (self.for_pair(&signals)?, signals);
        let len = lens[0].max(lens[1]);
        let sides = window.scheme().run(|| self.sides(&x))?;
        let estimate = fuse(|x: Expr<T>, y: Expr<T>, window: Expr<T::Real>, sides: Expr<T::Real>| {
            let Pair { spectra, units: [first, second] } = self.pair([x, y], window, len);
            let scaled = self.one_sided::<T, _>(self.averaged_product(spectra, len), sides);
            // The product of the units may be out of range where the result is not, but that of their roots is within it.
            let root = first.sqrt() * second.sqrt();
            let top = size(scaled).max_axis(KeepDims(-1));
            let restored = top * root * root;
            let fits = restored.greater_equal(T::Real::min_positive_value()) & restored.is_finite();
            let is_lost = top.greater(T::Real::narrow(0.0)) & top.is_finite() & !fits;
            (scaled.scale(root).scale(root), is_lost.sum(..))
        });
        let (cross, lost) = estimate.apply((x, y, &window, &sides))?;
        match lost.item()? {
            0 => Ok(cross),
            _ => Err(invalid!("the cross spectrum is outside the range of {}; scale the samples nearer 1", T::DTYPE)),
        }
    }

    pub fn coherence<T: Signal>(&self, signals: [View<'_, T>; 2]) -> Result<Array<T::Real>> {
        let ((lens, window), [x, y]) = (self.for_pair(&signals)?, signals);
        let len = lens[0].max(lens[1]);
        let estimate = fuse(|x: Expr<T>, y: Expr<T>, window: Expr<T::Real>| {
            let Pair { spectra, .. } = self.pair([x, y], window, len);
            let common = (spectra[0].conj() * spectra[1]).mean(-2).norm();
            // As in SciPy, a signal's own power leaves out the segments that reach into its padding.
            let power =
                |side: usize| spectra[side].slice(-2, ..self.count(lens[side].max(self.len))).norm_sqr().mean(-2);
            let [first, second] = [0, 1].map(|side| common / power(side));
            first * second
        });
        estimate.apply((x, y, &window))
    }
}

//! Spectra of overlapping segments.

use num_traits::Float;
use omnifft_core::internal::try_vec;
use omnifft_core::invalid;

use super::settings::Settings;
use super::{MelBands, Window, bins, restore, samples, table};
use crate::prelude::*;
use crate::{Array, AsView, Expr, Norm, Real, Result, Signal, fft, fuse};

/// What is taken from each segment before it is windowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detrend {
    /// Nothing.
    None,
    /// Its mean.
    Constant,
    /// The straight line that fits it best.
    Linear,
}

/// The units of a spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// Squared, it is power for each unit of frequency: V²/Hz.
    Density,
    /// Squared, it is the power of a tone: V².
    Spectrum,
    /// The plain transform, as PyTorch and librosa give it. No bin is doubled.
    None,
}

/// How the segments' spectra become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Average {
    /// Their mean.
    #[default]
    Mean,
    /// Their median, which a few loud segments hardly move. It is scaled to have no bias for Gaussian noise.
    Median,
}

/// How a signal is cut into windowed segments, and the transforms that do so.
///
/// What is not set has the default of each method's namesake in `scipy.signal`:
///
/// | Method | Window | Overlap | Detrend | Scaling |
/// |---|---|---|---|---|
/// | [`stft`](Self::stft), [`istft`](Self::istft) | Hann | Half | None | Spectrum |
/// | [`spectrogram`](Self::spectrogram), [`mel_spectrogram`](Self::mel_spectrogram) | Tukey(0.25) | An eighth | Constant | Density |
/// | [`welch`](Self::welch), [`csd`](Self::csd), [`coherence`](Self::coherence) | Hann | Half | Constant | Density |
///
/// Segments come before frequencies in a result's shape, which is the transpose of SciPy's. Real data gives
/// one-sided spectra, and complex data two-sided ones. A power outside the range of the data's type is an error.
#[derive(Clone, Debug)]
#[must_use]
pub struct Segments {
    len: usize,
    overlap: Option<usize>,
    window: Option<Result<Vec<f64>>>,
    fft_len: Option<usize>,
    sample_rate: f64,
    detrend: Option<Detrend>,
    scaling: Option<Scaling>,
    average: Average,
    padded: bool,
}

impl Segments {
    /// Segments of `len` samples.
    pub fn new(len: usize) -> Self {
        let (overlap, window, fft_len, detrend, scaling, average) = Default::default();
        Self { len, overlap, window, fft_len, sample_rate: 1.0, detrend, scaling, average, padded: true }
    }

    /// The samples that neighbouring segments share.
    pub fn overlap(self, samples: usize) -> Self {
        Self { overlap: Some(samples), ..self }
    }

    /// The window, in its periodic form.
    pub fn window(self, window: Window) -> Self {
        Self { window: Some(window.periodic(self.len)), ..self }
    }

    /// Any window, as one weight for each sample of a segment.
    pub fn window_values(self, weights: &[f64]) -> Self {
        Self { window: Some(Ok(weights.to_vec())), ..self }
    }

    /// Pads each segment with zeros to this length.
    pub fn fft_len(self, len: usize) -> Self {
        Self { fft_len: Some(len), ..self }
    }

    /// The samples in a unit of time, which is 1 otherwise.
    pub fn sample_rate(self, rate: f64) -> Self {
        Self { sample_rate: rate, ..self }
    }

    /// What is taken from each segment.
    pub fn detrend(self, detrend: Detrend) -> Self {
        Self { detrend: Some(detrend), ..self }
    }

    /// The units of the result.
    pub fn scaling(self, scaling: Scaling) -> Self {
        Self { scaling: Some(scaling), ..self }
    }

    /// How [`welch`](Self::welch) and [`csd`](Self::csd) average over the segments.
    pub fn average(self, average: Average) -> Self {
        Self { average, ..self }
    }

    /// Makes [`stft`](Self::stft) take only the segments that lie within the signal, as the other methods do.
    /// Otherwise it pads both ends with zeros, so that its first segment is centred on the first sample
    /// and none is left out.
    pub fn unpadded(self) -> Self {
        Self { padded: false, ..self }
    }

    pub(super) fn rate(&self) -> Result<f64> {
        match self.sample_rate {
            rate if rate > 0.0 && rate.is_finite() => Ok(rate),
            rate => Err(invalid!("segments need a finite sample rate above 0, got {rate}")),
        }
    }

    fn settings(&self, window: Window, share: usize, detrend: Detrend, scaling: Scaling) -> Result<Settings> {
        let (len, rate) = (self.len, self.rate()?);
        let (overlap, fft_len) = (self.overlap.unwrap_or(len / share), self.transform_len());
        if overlap >= len || fft_len < len {
            let rule = "segments need overlap < length ≤ FFT length";
            return Err(invalid!("{rule}, got overlap {overlap}, length {len} and FFT length {fft_len}"));
        }
        let (window, scaling) =
            (self.window.clone().unwrap_or_else(|| window.periodic(len))?, self.scaling.unwrap_or(scaling));
        let scale = match scaling {
            Scaling::Density => (rate * window.iter().map(|weight| weight * weight).sum::<f64>()).sqrt().recip(),
            Scaling::Spectrum => window.iter().sum::<f64>().abs().recip(),
            Scaling::None => 1.0,
        };
        if window.len() != len {
            return Err(invalid!("segments of {len} samples need a window of {len} weights, got {}", window.len()));
        }
        if !scale.is_normal() || !window.iter().all(|weight| weight.is_finite()) {
            return Err(invalid!("a window's weights must be finite, and to be scaled must not sum to 0"));
        }
        Ok(Settings {
            len,
            hop: len - overlap,
            fft_len,
            detrend: self.detrend.unwrap_or(detrend),
            scaling,
            average: self.average,
            window,
            scale,
        })
    }

    /// The zeros that [`stft`](Self::stft) puts before a signal.
    pub(super) fn lead(&self) -> usize {
        if self.padded { self.len / 2 } else { 0 }
    }

    fn for_welch(&self) -> Result<Settings> {
        self.settings(Window::Hann, 2, Detrend::Constant, Scaling::Density)
    }

    pub(super) fn for_stft(&self) -> Result<Settings> {
        self.settings(Window::Hann, 2, Detrend::None, Scaling::Spectrum)
    }

    fn for_spectrogram(&self) -> Result<Settings> {
        self.settings(Window::Tukey(0.25), 8, Detrend::Constant, Scaling::Density)
    }

    /// The frequency of each bin, for a signal of type `T`.
    pub fn frequencies<T: Signal>(&self) -> Result<Vec<f64>> {
        let frequencies = if T::DTYPE.is_complex() { fft::fftfreq } else { fft::rfftfreq };
        frequencies(self.transform_len(), self.rate()?.recip())
    }

    /// The time at the middle of each segment of the [`stft`](Self::stft) of so many samples.
    pub fn stft_times(&self, samples: usize) -> Result<Vec<f64>> {
        let settings = self.for_stft()?;
        let [before, after] = if self.padded { settings.padding(samples) } else { [0; 2] };
        self.times(&settings, samples.saturating_add(before + after), if self.padded { 0 } else { self.len })
    }

    /// The time at the middle of each segment of the [`spectrogram`](Self::spectrogram) of so many samples.
    pub fn spectrogram_times(&self, samples: usize) -> Result<Vec<f64>> {
        self.times(&self.for_spectrogram()?, samples, self.len)
    }

    fn times(&self, settings: &Settings, samples: usize, twice_first: usize) -> Result<Vec<f64>> {
        let starts = (0..samples.saturating_sub(self.len - 1)).step_by(settings.hop);
        let mut times = try_vec(starts.len())?;
        times.extend(starts.map(|start| (start as f64 + twice_first as f64 / 2.0) / self.sample_rate));
        Ok(times)
    }

    /// The short-time Fourier transform, of shape `[.., segments, bins]`.
    pub fn stft<T: Signal>(&self, signal: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T::Spectrum>> {
        let (signal, settings) = (signal.as_view(), self.for_stft()?);
        let [before, after] = if self.padded { settings.padding(samples("stft", &signal)?) } else { [0; 2] };
        let window = settings.window_for(&signal, before + after)?;
        let transform = fuse(|x: Expr<T>, window: Expr<T::Real>| settings.spectra(x.pad(-1, before, after), window));
        transform.apply((&signal, &window))
    }

    /// The signal whose [`stft`](Self::stft) is nearest to `spectra`, by weighted overlap-add. It is real or
    /// complex as `T` is, and ends with any zeros that `stft` added to fill its last segment.
    pub fn istft<T: Signal>(&self, spectra: &(impl AsView<Element = T::Spectrum> + ?Sized)) -> Result<Array<T>> {
        self.for_stft()?.covers()?;
        self.istft_where_covered(spectra)
    }

    /// [`istft`](Self::istft) for any window. A sample that it does not cover is 0.
    #[doc(hidden)]
    pub fn istft_where_covered<T: Signal>(
        &self,
        spectra: &(impl AsView<Element = T::Spectrum> + ?Sized),
    ) -> Result<Array<T>> {
        let (spectra, settings) = (spectra.as_view(), self.for_stft()?);
        let Settings { len, hop, fft_len, ref window, scale, .. } = settings;
        let count = match *spectra.shape() {
            [.., count @ (1..), given] if given == bins::<T>(fft_len) => count,
            ref shape => {
                return Err(invalid!("istft needs a shape of [.., segments, {}], got {shape:?}", bins::<T>(fft_len)));
            }
        };
        let top = settings.top();
        let weights = table(&spectra, len, |at| T::Real::narrow(window[at] / top / (top * scale)))?;
        let squares = table(&spectra, len, |at| T::Real::narrow((window[at] / top).powi(2)))?;
        let edge = self.lead();
        let inverse = fuse(|spectra: Expr<T::Spectrum>, weights: Expr<T::Real>, squares: Expr<T::Real>| {
            let segments = restore::<T>(spectra, &[-1], fft_len, Norm::Backward).slice(-1, ..len).scale(weights);
            let (sum, cover) = (segments.overlap_add(hop), squares.overlap_add(hop));
            // At the very ends a weight can be so small that rounding has left nothing of its sample.
            let signal =
                sum.scale(cover.greater(T::Real::epsilon().powi(2)).select(cover.recip(), T::Real::narrow(0.0)));
            signal.slice(-1, edge..(count - 1) * hop + len - edge)
        });
        inverse.apply((&spectra, &weights, squares.view().broadcast([count, len])?))
    }

    /// The power in each segment, of shape `[.., segments, bins]`.
    pub fn spectrogram<T: Signal>(&self, signal: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T::Real>> {
        self.for_spectrogram()?.power(signal.as_view(), false)
    }

    /// The [`spectrogram`](Self::spectrogram) of a real signal, summed over `bands`. Its shape is `[.., segments, bands]`.
    pub fn mel_spectrogram<T: Real>(
        &self,
        signal: &(impl AsView<Element = T> + ?Sized),
        bands: &MelBands,
    ) -> Result<Array<T>> {
        let power = self.spectrogram(signal)?;
        let weights = power.scheme().run(|| bands.weights(self))?;
        fuse(|power: Expr<T>, weights: Expr<T>| power.matmul(weights)).apply((&power, &weights))
    }

    /// Welch's estimate of the power spectrum, which is the [`average`](Self::average) over the segments.
    pub fn welch<T: Signal>(&self, signal: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T::Real>> {
        self.for_welch()?.power(signal.as_view(), true)
    }

    /// Welch's estimate of the cross spectrum, which is the average of conj(X)·Y. The shorter signal is padded with zeros, and
    /// the other axes broadcast.
    pub fn csd<T: Signal>(
        &self,
        x: &(impl AsView<Element = T> + ?Sized),
        y: &(impl AsView<Element = T> + ?Sized),
    ) -> Result<Array<T::Spectrum>> {
        self.for_welch()?.cross([x.as_view(), y.as_view()])
    }

    /// The squared magnitude of the [`csd`](Self::csd), over the power of each signal. It is NaN where one has none. All three
    /// are means, since a ratio of medians can be above 1.
    pub fn coherence<T: Signal>(
        &self,
        x: &(impl AsView<Element = T> + ?Sized),
        y: &(impl AsView<Element = T> + ?Sized),
    ) -> Result<Array<T::Real>> {
        self.for_welch()?.coherence([x.as_view(), y.as_view()])
    }

    /// The length of each transform.
    pub(crate) fn transform_len(&self) -> usize {
        self.fft_len.unwrap_or(self.len)
    }
}

//! Samples in time.

use omnifft_core::internal::Site;

use super::{FrequencySeries, checked_len};
use crate::prelude::*;
use crate::signal::{Segments, spectrum};
use crate::{Array, AsView, Expr, Norm, Plan, Real, Result, Signal, View, fuse};

/// Samples that are `delta_t` seconds apart, starting at the time `epoch`. It is an operand as its data is.
#[derive(Debug)]
pub struct TimeSeries<T: Signal> {
    data: Array<T>,
    len: usize,
    delta_t: f64,
    epoch: f64,
}

impl<T: Signal> TimeSeries<T> {
    /// A copy of `data` on the current scheme, with an epoch of 0.
    pub fn new(data: &(impl AsView<Element = T> + ?Sized), delta_t: f64) -> Result<Self> {
        Self::from_array(Array::from_data(data)?, delta_t)
    }

    /// [`new`](Self::new), with no copy.
    pub fn from_array(data: Array<T>, delta_t: f64) -> Result<Self> {
        Ok(Self { len: checked_len(&data, "delta_t", delta_t)?, data, delta_t, epoch: 0.0 })
    }

    /// The same samples, starting at another time.
    pub fn with_epoch(self, epoch: f64) -> Self {
        Self { epoch, ..self }
    }

    /// The samples.
    pub fn data(&self) -> &Array<T> {
        &self.data
    }

    /// The samples, without their times.
    pub fn into_array(self) -> Array<T> {
        self.data
    }

    /// The time between samples.
    pub fn delta_t(&self) -> f64 {
        self.delta_t
    }

    /// The time of the first sample.
    pub fn epoch(&self) -> f64 {
        self.epoch
    }

    /// The samples in a second.
    pub fn sample_rate(&self) -> f64 {
        self.delta_t.recip()
    }

    /// The number of samples times `delta_t`.
    pub fn duration(&self) -> f64 {
        self.len as f64 * self.delta_t
    }

    /// The spacing of its spectrum.
    pub fn delta_f(&self) -> f64 {
        self.duration().recip()
    }

    /// The time of each sample.
    pub fn sample_times(&self) -> Vec<f64> {
        (0..self.len).map(|sample| self.epoch + sample as f64 * self.delta_t).collect()
    }

    /// `bins` as a spectrum of `len` of these samples.
    fn in_frequency<S: Signal>(&self, bins: Array<S>, len: usize) -> Result<FrequencySeries<S>> {
        let mut series = FrequencySeries::from_array(bins, (len as f64 * self.delta_t).recip())?;
        series.of_complex = T::DTYPE.is_complex();
        series.with_epoch(self.epoch).with_signal_len(len)
    }

    /// The spectrum: one-sided for a real series, and in the FFT's order for a complex one.
    pub fn to_frequency_series(&self) -> Result<FrequencySeries<T::Spectrum>> {
        let transform = fuse(|x: Expr<T>, delta_t: Expr<T::Real>| spectrum(x, &[-1], Norm::None).scale(delta_t));
        self.in_frequency(transform.apply((&self.data, T::Real::narrow(self.delta_t)))?, self.len)
    }

    /// [`to_frequency_series`](Self::to_frequency_series) by a plan along the last axis, whatever its norm.
    pub fn to_frequency_series_by(&self, plan: &Plan<T>) -> Result<FrequencySeries<T::Spectrum>> {
        let factor = T::Real::narrow(self.delta_t / plan.scale_along_last_axis(self.data.shape())?);
        let mut bins = Site::new(plan.scheme().clone(), [&self.data.view().into_raw()])
            .array::<T::Spectrum>(plan.spectrum_shape())?;
        plan.fft(&self.data, &mut bins)?;
        let scale = |z: Expr<T::Spectrum>, factor: Expr<T::Real>| z.scale(factor);
        plan.scheme().run(|| scale.apply_in_place((crate::vectorize::Out, factor), &mut bins))?;
        self.in_frequency(bins, self.len)
    }

    /// The power spectral density, by [`Segments::welch`] at this series' sample rate.
    pub fn psd(&self, segments: &Segments) -> Result<FrequencySeries<T::Real>> {
        let density = segments.clone().sample_rate(self.sample_rate()).welch(&self.data)?;
        self.in_frequency(density, segments.transform_len())
    }
}

impl<T: Signal> AsView for TimeSeries<T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        self.data.view()
    }
}

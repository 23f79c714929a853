//! Samples in time.

use std::ops::RangeBounds;

use omnifft_core::invalid;

use super::double::on_device_or_cpu;
use super::sampling::Sampling;
use super::{FrequencySeries, check_replacement, checked_len};
use crate::prelude::*;
use crate::signal::{Segments, size, spectrum, unit};
use crate::{Array, AsView, AsViewMut, Expr, KeepDims, Norm, Real, Result, Signal, View, ViewMut, fuse};

/// Samples that are `delta_t` seconds apart, starting at the time `epoch`. It is an operand as its data is.
///
/// Through any chain of slices and transforms, each sample keeps the very time that it had.
#[derive(Debug)]
pub struct TimeSeries<T: Signal> {
    pub(super) data: Array<T>,
    pub(super) sampling: Sampling,
}

impl<T: Signal> TimeSeries<T> {
    /// A copy of `data` on the current scheme, with an epoch of 0.
    pub fn new(data: &(impl AsView<Element = T> + ?Sized), delta_t: f64) -> Result<Self> {
        Self::from_array(Array::from_data(data)?, delta_t)
    }

    /// [`new`](Self::new), with no copy.
    pub fn from_array(data: Array<T>, delta_t: f64) -> Result<Self> {
        Ok(Self { sampling: Sampling::in_time(checked_len(&data)?, delta_t)?, data })
    }

    /// The same samples, starting at another time.
    #[must_use]
    pub fn with_epoch(self, epoch: f64) -> Self {
        Self { sampling: self.sampling.with_epoch(epoch), ..self }
    }

    /// Other values at the same times, such as the result of math on this series. The last axis must be as long.
    pub fn with_data<U: Signal>(&self, data: Array<U>) -> Result<TimeSeries<U>> {
        check_replacement(&data, self.len())?;
        Ok(TimeSeries { data, sampling: self.sampling })
    }

    /// A copy of the samples whose times lie in `times`, on the same scheme. They must all exist, and be one or more.
    pub fn time_slice(&self, times: impl RangeBounds<f64>) -> Result<Self> {
        let Some(samples) = self.sampling.samples_within(&times) else {
            let (times, whole) = ((times.start_bound(), times.end_bound()), self.epoch()..self.end_time());
            return Err(invalid!("the times {times:?} need at least one sample, and must lie within {whole:?}"));
        };
        let data = self.data.scheme().run(|| Array::from_data(&self.data.slice(-1, samples.clone())?))?;
        Ok(Self { data, sampling: self.sampling.slice(samples) })
    }

    /// The samples.
    pub fn data(&self) -> &Array<T> {
        &self.data
    }

    /// The samples, to be changed.
    pub fn data_mut(&mut self) -> ViewMut<'_, T> {
        self.data.view_mut()
    }

    /// The number of samples along the last axis, which is never 0.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.sampling.len
    }

    /// The samples, without their times.
    pub fn into_array(self) -> Array<T> {
        self.data
    }

    /// The time between samples.
    pub fn delta_t(&self) -> f64 {
        self.sampling.delta_t
    }

    /// The time of the first sample.
    pub fn epoch(&self) -> f64 {
        self.sampling.time(0)
    }

    /// The time one step after the last sample.
    pub fn end_time(&self) -> f64 {
        self.sampling.time(self.len())
    }

    /// The samples in a second.
    pub fn sample_rate(&self) -> f64 {
        self.sampling.sample_rate()
    }

    /// The number of samples times `delta_t`.
    pub fn duration(&self) -> f64 {
        self.sampling.duration()
    }

    /// The spacing of its spectrum.
    pub fn delta_f(&self) -> f64 {
        self.sampling.delta_f
    }

    /// The time of each sample.
    pub fn sample_times(&self) -> Vec<f64> {
        (0..self.len()).map(|sample| self.sampling.time(sample)).collect()
    }

    /// The spectrum: one-sided for a real series, and in the FFT's order for a complex one.
    pub fn to_frequency_series(&self) -> Result<FrequencySeries<T::Spectrum>> {
        let transform = fuse(|x: Expr<T>, delta_t: Expr<T::Real>| spectrum(x, &[-1], Norm::None).scale(delta_t));
        let data = transform.apply((&self.data, T::Real::narrow(self.delta_t())))?;
        Ok(FrequencySeries { data, sampling: self.sampling, of_complex: T::DTYPE.is_complex() })
    }

    /// The power spectral density, by [`Segments::welch`] at this series' sample rate.
    ///
    /// A density outside the range of the series' type is an error. That of strain, near 10⁻⁴⁶, is too small for `f32`:
    /// use [`psd_f64`](Self::psd_f64).
    pub fn psd(&self, segments: &Segments) -> Result<FrequencySeries<T::Real>> {
        let data = segments.clone().sample_rate(self.sample_rate()).welch(&self.data)?;
        let sampling = self.sampling.with_len(segments.transform_len());
        Ok(FrequencySeries { data, sampling, of_complex: T::DTYPE.is_complex() })
    }

    /// [`psd`](Self::psd) as `f64` values, which hold the density of any `f32` series.
    /// [`TemplateBank::with_f64_psd`](super::TemplateBank::with_f64_psd) takes it.
    ///
    /// The estimate is made in the series' own precision, from a copy that is scaled near 1. If the device has no `f64`, the
    /// CPU scales it back.
    pub fn psd_f64(&self, segments: &Segments) -> Result<FrequencySeries<f64>> {
        let scale = fuse(|x: Expr<T>| {
            let unit = unit(size(x).max_axis(KeepDims(-1)));
            (x.scale(unit.recip()), unit)
        });
        let (scaled, units) = self.data.scheme().run(|| scale.apply(&self.data))?;
        let density = self.with_data(scaled)?.psd(segments)?;
        let restore =
            |power: Expr<T::Real>, unit: Expr<T::Real>| power.cast::<f64>() * unit.cast::<f64>() * unit.cast::<f64>();
        density.with_data(on_device_or_cpu(self.data.scheme(), || restore.apply((&density.data, &units)))?)
    }
}

impl<T: Signal> AsView for TimeSeries<T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        self.data.view()
    }
}

impl<T: Signal> AsViewMut for TimeSeries<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.data_mut()
    }
}

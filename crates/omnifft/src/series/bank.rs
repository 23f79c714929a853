//! The matched filter.

use std::ops::{Range, RangeBounds};

use omnifft_core::internal::resolve_range;
use omnifft_core::invalid;

use super::sampling::{Sampling, agree, points_within};
use super::whitening::Noise;
use super::{FrequencySeries, TimeSeries};
use crate::prelude::*;
use crate::vectorize::Results;
use crate::{Array, Complex, Expr, Norm, Real, Result, View, fuse};

/// A peak in one template's signal-to-noise ratio.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trigger {
    /// The template's position in the bank.
    pub template: usize,
    /// The sample of the SNR series.
    pub sample: usize,
    /// The time of that sample.
    pub time: f64,
    /// The magnitude of the [complex SNR](TemplateBank::complex_snr).
    pub snr: f64,
}

/// Templates to look for in data with a known noise spectrum.
///
/// For data d, a template h and the one-sided noise density S, with sums over the band, the complex SNR is
/// z(t) = (4·Δf/σ)·Σ d·h̄/S·exp(2πi·f·t), where σ² = 4·Δf·Σ |h|²/S. Time t is where the template's own time 0
/// falls in the data, so a template whose merger is 16 s from its start should have an epoch of −16.
///
/// The bank runs on its templates' scheme. It scales templates and data by itself, so strain near 10⁻²¹ works in `f32`.
/// The density of such strain needs `f64`: see [`with_f64_psd`](Self::with_f64_psd).
#[derive(Debug)]
pub struct TemplateBank<T: Real> {
    /// Within the band, each is h/(σ·√S).
    templates: FrequencySeries<Complex<T>>,
    noise: Noise<T>,
    band: Range<usize>,
    sigmas: Array<T>,
}

/// The samples of an SNR series that are searched, and their times.
struct Search {
    samples: Range<usize>,
    /// How far the series is rolled, so that it starts near the data's epoch.
    lag: isize,
    sampling: Sampling,
}

impl<T: Real> TemplateBank<T> {
    /// Takes one template or a row for each, a density with their `delta_f`, and the frequencies to use, in hertz.
    /// An open end of the band stops short of 0 Hz or of the Nyquist frequency, as in PyCBC.
    pub fn new(
        templates: FrequencySeries<Complex<T>>,
        psd: &FrequencySeries<T>,
        band: impl RangeBounds<f64>,
    ) -> Result<Self> {
        Self::with_noise(templates, psd, band, Noise::new)
    }

    /// [`new`](Self::new) with a density in `f64`, as [`TimeSeries::psd_f64`] gives it. The search is still in `T`.
    ///
    /// ```
    /// use omnifft::series::{TemplateBank, TimeSeries};
    /// use omnifft::signal::Segments;
    ///
    /// let strain: Vec<f32> = (0..4096).map(|i| 1e-21 * (0.001 * (i * i) as f32).sin()).collect();
    /// let strain = TimeSeries::new(&strain, 1.0 / 1024.0)?;
    /// let psd = strain.psd_f64(&Segments::new(512))?.interpolate(strain.delta_f())?;
    /// let bank = TemplateBank::with_f64_psd(strain.to_frequency_series()?, &psd, 20.0..)?;
    /// assert_eq!(bank.peaks(&strain.to_frequency_series()?, ..)?[0].sample, 0);
    /// # Ok::<(), omnifft::Error>(())
    /// ```
    pub fn with_f64_psd(
        templates: FrequencySeries<Complex<T>>,
        psd: &FrequencySeries<f64>,
        band: impl RangeBounds<f64>,
    ) -> Result<Self> {
        Self::with_noise(templates, psd, band, Noise::from_f64)
    }

    fn with_noise<D: Real>(
        mut templates: FrequencySeries<Complex<T>>,
        psd: &FrequencySeries<D>,
        band: impl RangeBounds<f64>,
        noise_of: fn(View<'_, D>) -> Result<Noise<T>>,
    ) -> Result<Self> {
        let (delta_f, shapes) = (templates.delta_f(), [templates.data().shape(), psd.data().shape()]);
        if shapes[0].len() > 2 || shapes[1].len() > 1 {
            return Err(invalid!("a bank needs a row for each template and one density, got shapes {shapes:?}"));
        }
        if !agree(delta_f, psd.delta_f()) {
            return Err(invalid!(
                "the templates have a delta_f of {delta_f}, and the density of {}; interpolate it",
                psd.delta_f()
            ));
        }
        let bins = templates.len().min(psd.len());
        let positive = 1..bins.min(templates.signal_len().min(psd.signal_len()).div_ceil(2));
        let Some(band) = points_within(&band, 0.0, delta_f, positive).filter(|band| band.end <= bins) else {
            return Err(invalid!(
                "the band {:?} needs at least one bin, and must lie within 0..{} Hz",
                (band.start_bound(), band.end_bound()),
                bins as f64 * delta_f
            ));
        };
        templates.data().scheme().clone().run(|| {
            let noise = noise_of(psd.data().slice(-1, band.clone())?)?;
            let sigmas = noise.normalise(templates.data_mut().slice(-1, band.clone())?, band.start, delta_f)?;
            Ok(Self { templates, noise, band, sigmas })
        })
    }

    /// Each template's σ: the SNR that it would have as data.
    pub fn sigmas(&self) -> &Array<T> {
        &self.sigmas
    }

    fn search(&self, data: &FrequencySeries<Complex<T>>, samples: impl RangeBounds<usize>) -> Result<Search> {
        let (len, delta_t, delta_f) = (data.signal_len(), data.delta_t(), self.templates.delta_f());
        if data.data().shape() != [data.len()]
            || !agree(delta_f, data.delta_f())
            || self.band.end > data.len().min(len / 2 + 1)
        {
            return Err(invalid!(
                "the bank needs one series of data with a delta_f of {delta_f} and {} positive frequencies, got shape {:?} with {}",
                self.band.end,
                data.data().shape(),
                data.delta_f()
            ));
        }
        let (samples, epochs) = (resolve_range(samples, -1, len)?, [data.epoch(), self.templates.epoch()]);
        if samples.is_empty() || !epochs.iter().all(|epoch| epoch.is_finite()) {
            return Err(invalid!("a search needs some samples and finite epochs, got {samples:?} and {epochs:?}"));
        }
        let lag = (-self.templates.epoch() / delta_t).round();
        let sampling = data.sampling.delayed(-(self.templates.epoch() + lag * delta_t));
        Ok(Search { samples, lag: lag as isize, sampling })
    }

    /// Computes what `then` makes of the searched part of the SNR without its normalisation, and of that factor.
    fn filter<R: Results>(
        &self,
        data: &FrequencySeries<Complex<T>>,
        search: &Search,
        then: impl Fn(Expr<Complex<T>>, Expr<T>) -> R,
    ) -> Result<R::Arrays> {
        let (band, len) = (&self.band, data.signal_len());
        let function = fuse(|h: Expr<Complex<T>>, d: Expr<Complex<T>>, peak: Expr<T>, delta_f: Expr<T>| {
            let product = (h.conj() * d).pad(-1, band.start, len - band.end);
            let series = product.ifftn(-1, Norm::None).roll(-1, search.lag).slice(-1, search.samples.clone());
            then(series, peak * (delta_f * T::narrow(4.0)))
        });
        self.sigmas.scheme().run(|| {
            let (whitened, peak) = self.noise.whiten(data.data().slice(-1, band.clone())?)?;
            function.apply((
                self.templates.data().slice(-1, band.clone())?,
                &whitened,
                &peak,
                T::narrow(data.delta_f()),
            ))
        })
    }

    /// The complex SNR of each template, at the data's sample rate.
    pub fn complex_snr(&self, data: &FrequencySeries<Complex<T>>) -> Result<TimeSeries<Complex<T>>> {
        let search = self.search(data, ..)?;
        Ok(TimeSeries { data: self.filter(data, &search, |z, factor| z.scale(factor))?, sampling: search.sampling })
    }

    /// Each template's loudest point among these `samples`. No SNR series is stored. Leave out the ends, where
    /// the filter wraps around.
    pub fn peaks(&self, data: &FrequencySeries<Complex<T>>, samples: impl RangeBounds<usize>) -> Result<Vec<Trigger>> {
        let search = self.search(data, samples)?;
        let (snrs, positions) = self
            .filter(data, &search, |z, factor| (z.norm_sqr().max_axis(-1).sqrt() * factor, z.norm_sqr().argmax(-1)))?;
        let found = snrs.to_vec()?.into_iter().zip(positions.to_vec()?).enumerate();
        found.map(|(template, (snr, position))| search.trigger(template, position as usize, snr)).collect()
    }

    /// The points among these `samples` whose SNR is above `threshold`, clustered, by template and then by time.
    ///
    /// The samples are cut into stretches of `window`. The loudest point of each is a trigger, unless that of a
    /// neighbouring stretch is louder and within `window` samples. One point of each stretch comes back from
    /// the device, so a short window costs time and memory.
    pub fn triggers(
        &self,
        data: &FrequencySeries<Complex<T>>,
        samples: impl RangeBounds<usize>,
        threshold: f64,
        window: usize,
    ) -> Result<Vec<Trigger>> {
        let search = self.search(data, samples)?;
        if window == 0 || threshold.is_nan() {
            return Err(invalid!(
                "triggers need a window of at least 1 sample and a threshold, got {window} and {threshold}"
            ));
        }
        let stretch = window.min(search.samples.len());
        let stretches = search.samples.len().div_ceil(stretch);
        let (snrs, positions) = self.filter(data, &search, |z, factor| {
            let power = z.norm_sqr().pad_to(stretches * stretch).frames(stretch, stretch);
            (power.max_axis(-1).sqrt() * factor, power.argmax(-1))
        })?;
        let (snrs, positions) = (snrs.to_vec()?, positions.to_vec()?);
        let position = |at: usize| at % stretches * stretch + positions[at] as usize;
        let stands = |&at: &usize| {
            let is_near = |&other: &usize| {
                other / stretches == at / stretches && position(other).abs_diff(position(at)) <= window
            };
            snrs[at].widen() > threshold
                && at.checked_sub(1).filter(is_near).is_none_or(|before| snrs[before] < snrs[at])
                && Some(at + 1).filter(is_near).is_none_or(|after| snrs[after] <= snrs[at])
        };
        let found = (0..snrs.len()).filter(|at| !snrs[*at].is_finite() || stands(at));
        found.map(|at| search.trigger(at / stretches, position(at), snrs[at])).collect()
    }
}

impl Search {
    fn trigger<T: Real>(&self, template: usize, position: usize, snr: T) -> Result<Trigger> {
        if !snr.is_finite() {
            let causes = "the data has NaN or infinity, or is far louder than the density allows";
            return Err(invalid!("the SNR of template {template} is not finite in {}: {causes}", T::DTYPE));
        }
        let sample = self.samples.start + position;
        Ok(Trigger { template, sample, time: self.sampling.time(sample), snr: snr.widen() })
    }
}

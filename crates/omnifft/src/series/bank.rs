//! The matched filter, as users see it. `whitening` scales its inputs, `search` filters, `triggers` picks the peaks, and `veto`
//! looks at each of those.

use std::ops::{Range, RangeBounds};

use omnifft_core::invalid;

use super::sampling::{agree, points_within};
use super::search::Search;
use super::whitening::{Band, Noise, scale};
use super::{FrequencySeries, TimeSeries, Trigger};
use crate::{Array, Complex, Real, Result};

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
    /// Within the band, each is divided by its unit.
    pub(super) templates: FrequencySeries<Complex<T>>,
    units: Array<T>,
    pub(super) band: Range<usize>,
    pub(super) noise: Noise<T>,
    pub(super) veto_bins: Option<usize>,
}

/// An error unless `psd` is one density with this spacing.
fn check_density<D: Real>(psd: &FrequencySeries<D>, delta_f: f64) -> Result<()> {
    match psd.data().shape() {
        [_] if agree(delta_f, psd.delta_f()) => Ok(()),
        [_] => Err(invalid!(
            "the templates have a delta_f of {delta_f}, and the density of {}; interpolate it",
            psd.delta_f()
        )),
        shape => Err(invalid!("a bank needs one density, got shape {shape:?}")),
    }
}

fn weigh<T: Real, D: Real>(
    templates: &FrequencySeries<Complex<T>>,
    units: &Array<T>,
    band: &Range<usize>,
    psd: &FrequencySeries<D>,
) -> Result<Noise<T>> {
    let (delta_f, templates) = (templates.delta_f(), templates.data().slice(-1, band.clone())?);
    let own = Band { templates, units, start: band.start as f64 * delta_f, delta_f };
    units.scheme().run(|| Noise::new(psd.data().slice(-1, band.clone())?, &own))
}

impl<T: Real> TemplateBank<T> {
    /// Takes one template or a row for each, a density with their `delta_f`, and the frequencies to use, in hertz.
    /// An open end of the band stops short of 0 Hz or of the Nyquist frequency, as in PyCBC.
    pub fn new(
        templates: FrequencySeries<Complex<T>>,
        psd: &FrequencySeries<T>,
        band: impl RangeBounds<f64>,
    ) -> Result<Self> {
        Self::with_noise(templates, psd, band)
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
        Self::with_noise(templates, psd, band)
    }

    fn with_noise<D: Real>(
        mut templates: FrequencySeries<Complex<T>>,
        psd: &FrequencySeries<D>,
        band: impl RangeBounds<f64>,
    ) -> Result<Self> {
        let (delta_f, shape) = (templates.delta_f(), templates.data().shape());
        if shape.len() > 2 {
            return Err(invalid!("a bank needs a row for each template, got shape {shape:?}"));
        }
        check_density(psd, delta_f)?;
        let bins = templates.len().min(psd.len());
        let positive = 1..bins.min(templates.signal_len().min(psd.signal_len()).div_ceil(2));
        let Some(band) = points_within(&band, 0.0, delta_f, positive).filter(|band| band.end <= bins) else {
            return Err(invalid!(
                "the band {:?} needs at least one bin, and must lie within 0..{} Hz",
                (band.start_bound(), band.end_bound()),
                bins as f64 * delta_f
            ));
        };
        let units = templates.data().scheme().clone().run(|| scale(templates.data_mut().slice(-1, band.clone())?))?;
        Ok(Self { noise: weigh(&templates, &units, &band, psd)?, templates, units, band, veto_bins: None })
    }

    /// Replaces the density, as when the noise drifts. It is in either precision, and must cover the band. After an error the
    /// bank is as it was.
    pub fn set_psd<D: Real>(&mut self, psd: &FrequencySeries<D>) -> Result<()> {
        let delta_f = self.templates.delta_f();
        check_density(psd, delta_f)?;
        if psd.len() < self.band.end {
            let [needed, given] = [self.band.end, psd.len()].map(|bins| (bins - 1) as f64 * delta_f);
            return Err(invalid!("the band goes up to {needed} Hz, and the density only to {given} Hz"));
        }
        self.noise = weigh(&self.templates, &self.units, &self.band, psd)?;
        Ok(())
    }

    /// Makes every trigger have a [χ²](Trigger::chi_squared), over so many parts of the band. Each trigger then costs a few passes
    /// over its template.
    pub fn with_veto(self, bins: usize) -> Result<Self> {
        match (2..=self.band.len()).contains(&bins) {
            true => Ok(Self { veto_bins: Some(bins), ..self }),
            false => Err(invalid!("a veto needs 2 to {} bins, got {bins}", self.band.len())),
        }
    }

    /// Each template's σ: the SNR that it would have as data.
    pub fn sigmas(&self) -> &Array<T> {
        &self.noise.sigmas
    }

    /// The complex SNR of each template, at the data's sample rate.
    ///
    /// Here and in the other searches, `data` is one series or has a row for each of a batch of *segments*. Those share its
    /// epoch, and are the first axis of the result.
    pub fn complex_snr(&self, data: &FrequencySeries<Complex<T>>) -> Result<TimeSeries<Complex<T>>> {
        Search::of_segments(self, data, ..)?.series()
    }

    /// Each template's loudest point among these `samples`, by segment and then by template. No SNR series is stored. Leave out
    /// the ends, where the filter wraps around.
    pub fn peaks(&self, data: &FrequencySeries<Complex<T>>, samples: impl RangeBounds<usize>) -> Result<Vec<Trigger>> {
        Search::of_segments(self, data, samples)?.peaks()
    }

    /// The points among these `samples` whose SNR is above `threshold`, clustered, by segment, template and time.
    ///
    /// The samples are cut into stretches of `window`. The loudest point of each is a trigger, unless that of a
    /// neighbouring stretch is louder and within `window` samples. Only the triggers come back from the device.
    pub fn triggers(
        &self,
        data: &FrequencySeries<Complex<T>>,
        samples: impl RangeBounds<usize>,
        threshold: f64,
        window: usize,
    ) -> Result<Vec<Trigger>> {
        Search::of_segments(self, data, samples)?.triggers(threshold, window)
    }

    /// The complex SNR of short templates over a long series, by overlap-save.
    ///
    /// The series is cut into blocks of 1/Δf seconds. `valid` has the samples of a block into which the filter does not wrap
    /// around, and the blocks are as far apart as it is long. So the result lacks as many samples at each end as a block does.
    pub fn long_snr(&self, data: &TimeSeries<T>, valid: impl RangeBounds<usize>) -> Result<TimeSeries<Complex<T>>> {
        Search::of_long_series(self, data, valid)?.series()
    }

    /// The [`triggers`](Self::triggers) of [`long_snr`](Self::long_snr), clustered across the blocks. Their samples are those
    /// of `data`.
    pub fn long_triggers(
        &self,
        data: &TimeSeries<T>,
        valid: impl RangeBounds<usize>,
        threshold: f64,
        window: usize,
    ) -> Result<Vec<Trigger>> {
        Search::of_long_series(self, data, valid)?.triggers(threshold, window)
    }
}

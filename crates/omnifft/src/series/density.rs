//! What a noise density goes through between its estimate and a search.

use omnifft_core::internal::{try_collect, try_vec};
use omnifft_core::invalid;

use super::FrequencySeries;
use super::double::on_device_or_cpu;
use super::sampling::{Sampling, agree, check_spacing, snapped};
use crate::prelude::*;
use crate::signal::{Window, unit};
use crate::{Array, Expr, KeepDims, Real, Result, Signal, fuse};

impl<T: Signal> FrequencySeries<T> {
    fn check_one_sided(&self, method: &str) -> Result<()> {
        match self.is_two_sided() {
            true => Err(invalid!("{method} needs a one-sided series, and this one is two-sided")),
            false => Ok(()),
        }
    }

    /// The one-sided series at another spacing, by straight lines between its bins, up to its last frequency. Next to an
    /// infinity it is that infinity.
    pub fn interpolate(&self, delta_f: f64) -> Result<Self> {
        check_spacing("delta_f", delta_f)?;
        self.check_one_sided("interpolate")?;
        let (ratio, last) = (self.delta_f() / delta_f, self.len() - 1);
        let bins = ((last as f64 * ratio * (1.0 + 1e-12)) as usize).saturating_add(1);
        // The bin below each new one, and the weights of that and the next.
        let (mut below, mut weights) = (try_vec(bins)?, [try_vec(bins)?, try_vec(bins)?]);
        for exact in (0..bins).map(|bin| bin as f64 / ratio) {
            // A position that misses a bin only by rounding is on it.
            let slack = 4.0 * f64::EPSILON * exact;
            let bin = ((exact + slack) as i64).min(last as i64);
            let part = Some(exact - bin as f64).filter(|&part| part > slack && bin < last as i64).unwrap_or(0.0);
            below.push(bin as u64);
            weights[0].push(T::Real::narrow(1.0 - part));
            weights[1].push(T::Real::narrow(part));
        }
        let blend = fuse(|old: Expr<T>, below: Expr<u64>, first: Expr<T::Real>, second: Expr<T::Real>| {
            let [left, right] = [old, old.slice(-1, 1..)].map(|bins| bins.take(-1, below));
            (second.equal(T::Real::narrow(0.0)) | left.equal(right))
                .select(left, left.scale(first) + right.scale(second))
        });
        let data = on_device_or_cpu(self.data.scheme(), || {
            let (below, first, second) =
                (Array::from_data(&below)?, Array::from_data(&weights[0])?, Array::from_data(&weights[1])?);
            blend.apply((&self.data, &below, &first, &second))
        })?;
        let exact_len = self.signal_len() as f64 * ratio;
        let len = (exact_len.round() as usize).max(2 * (bins - 1)).max(1);
        let mut sampling = self.sampling.with_len(len);
        sampling.delta_f = delta_f;
        if !agree(exact_len, len as f64) {
            sampling = Sampling::in_frequency(len, delta_f)?.with_epoch(self.epoch());
        }
        Ok(Self { data, sampling, of_complex: false })
    }
}

impl<T: Real> FrequencySeries<T> {
    /// The density whose whitening filter, 1/√S, lasts only `duration` seconds. A matched filter with it spoils that much data
    /// around a glitch, on either side, and at each end. This is PyCBC's `inverse_spectrum_truncation`.
    ///
    /// The filter leaves out 0 Hz, the frequencies below `low_frequency` and the Nyquist frequency. It is tapered with `window`:
    /// `Hann` is usual, and `Boxcar` only cuts. The series needs all the bins of its signal.
    pub fn truncate_inverse(&self, duration: f64, low_frequency: f64, window: Window) -> Result<Self> {
        self.check_one_sided("truncate_inverse")?;
        let (len, bins, taps) = (self.signal_len(), self.len(), (duration / self.delta_t()).round());
        let kept = (snapped(low_frequency / self.delta_f(), 1e-9) as usize).max(1)..len.div_ceil(2);
        if bins != len / 2 + 1
            || !(4.0..=len as f64).contains(&taps)
            || !(0.0..).contains(&low_frequency)
            || kept.is_empty()
        {
            return Err(invalid!(
                "truncate_inverse needs all {} bins, a duration of 4 to {len} samples and a frequency below {} Hz, got {bins}, \
                 {taps} and {low_frequency}",
                len / 2 + 1,
                0.5 / self.delta_t()
            ));
        }
        // The filter's middle is its sample 0, and its earlier half wraps around to the end.
        let (weights, half) = (window.symmetric::<T>(taps as usize)?, taps as usize / 2);
        let taper = try_collect(len, |at| match (at, len - at) {
            _ if at < half => weights[weights.len() - half + at],
            (_, to_end) if to_end <= half => weights[half - to_end],
            _ => T::zero(),
        })?;
        let truncate = fuse(|density: Expr<T>, taper: Expr<T>| {
            let amplitude = density.slice(-1, kept.clone()).sqrt();
            let unit = unit(amplitude.min_axis(KeepDims(-1)));
            let filter = (unit / amplitude).pad(-1, kept.start, bins - kept.end).to_complex().irfft(len);
            let amplitude = unit / (filter * taper).rfft().norm();
            amplitude * amplitude
        });
        let faults = fuse(|density: Expr<T>| (!density.slice(-1, kept.clone()).greater(T::zero())).sum(..));
        self.with_data(on_device_or_cpu(self.data.scheme(), || match faults.apply(&self.data)?.item()? {
            0 => truncate.apply((&self.data, &Array::from_data(&taper)?)),
            count => {
                Err(invalid!("the density is NaN or not above 0 in {count} of the bins from {low_frequency} Hz up"))
            }
        })?)
    }
}

//! The matched filter of one template. It names no device: its inputs go up once, and no SNR series comes back.

use std::f64::consts::PI;
use std::ops::Range;

use omnifft::prelude::*;
use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries};
use omnifft::signal::{Detrend, Segments};
use omnifft::{Array, Complex, Complex64, Error, Expr, Real, Result, Signal};

/// Samples a second.
pub const RATE: usize = 4096;

/// The length of Welch's segments, which overlap by half. No peak is sought this near either end.
pub const SEGMENT: usize = 16384;

/// The samples over which each end is tapered.
const TAPER: usize = 8192;

/// The frequencies that are searched, in Hz.
pub const BAND: Range<f64> = 20.0..1024.0;

/// Weights that let so many samples fade in and out.
pub fn taper<T: Real>(len: usize) -> Result<Array<T>> {
    let rise = |m: usize| if m < TAPER { 0.5 - 0.5 * (PI * m as f64 / TAPER as f64).cos() } else { 1.0 };
    Array::from_data(&Vec::from_iter((0..len).map(|i| T::narrow(rise(i.min(len - i))))))
}

/// The samples at which the filter does not wrap around, if strain of this length can be searched.
pub fn valid_samples(len: usize) -> Result<Range<usize>> {
    if !len.is_multiple_of(SEGMENT) || len <= 2 * SEGMENT {
        let rule = format!("the strain needs a length that is a multiple of {SEGMENT} above {}", 2 * SEGMENT);
        return Err(Error::InvalidArgument(format!("{rule}; got {len}")));
    }
    Ok(SEGMENT..len - SEGMENT)
}

fn tapered_spectrum<T: Signal>(samples: &Array<T>) -> Result<FrequencySeries<T::Spectrum>> {
    let taper = taper(samples.len())?;
    let tapered = (|x: Expr<T>, weight: Expr<T::Real>| x.scale(weight)).apply((samples, &taper))?;
    TimeSeries::from_array(tapered, 1.0 / RATE as f64)?.to_frequency_series()
}

/// Strain that is ready to be searched.
pub struct Data<T: Real> {
    pub spectrum: FrequencySeries<Complex<T>>,
    /// The noise density at Welch's spacing. It is near 1e-46, which is too small for `f32`.
    psd: FrequencySeries<f64>,
    /// The samples at which the filter does not wrap around.
    pub valid: Range<usize>,
}

impl<T: Real> Data<T> {
    pub fn new(strain: &[f64]) -> Result<Self> {
        let valid = valid_samples(strain.len())?;
        let strain = TimeSeries::new(&strain.iter().copied().map(T::narrow).collect::<Vec<_>>(), 1.0 / RATE as f64)?;
        let psd = strain.psd_f64(&Segments::new(SEGMENT).detrend(Detrend::None))?;
        Ok(Self { spectrum: tapered_spectrum(strain.data())?, psd, valid })
    }

    /// The bank of one `template`, whose merger is in its middle.
    pub fn bank_of(&self, template: &[Complex64]) -> Result<TemplateBank<T>> {
        let len = self.spectrum.signal_len();
        if template.len() != len {
            return Err(Error::InvalidArgument(format!(
                "the template needs the strain's length {len}, got {}",
                template.len()
            )));
        }
        let narrowed = |h: &Complex64| Complex::new(T::narrow(h.re), T::narrow(h.im));
        let spectrum = tapered_spectrum(&Array::from_data(&template.iter().map(narrowed).collect::<Vec<_>>())?)?;
        let psd = self.psd.interpolate(self.spectrum.delta_f())?;
        TemplateBank::with_f64_psd(spectrum.with_epoch(-(len as f64) / 2.0 / RATE as f64), &psd, BAND)
    }
}

//! The matched filter. It names no device: its inputs go up once, and no SNR series comes back.

use std::f64::consts::PI;
use std::ops::Range;

use omnifft::prelude::*;
use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries};
use omnifft::signal::{Detrend, Segments};
use omnifft::{Array, Complex, Complex64, Error, Expr, Real, Result, Signal, View};

/// Samples a second.
pub const RATE: usize = 4096;

/// The length of Welch's segments, which overlap by half. No peak is sought this near either end.
pub const SEGMENT: usize = 16384;

/// The samples over which each end is tapered.
const TAPER: usize = 8192;

/// The frequencies that are searched, in Hz.
const BAND: Range<f64> = 20.0..1024.0;

fn tapered_spectrum<T: Signal>(samples: &Array<T>) -> Result<FrequencySeries<T::Spectrum>> {
    let len = samples.len();
    let rise = |m: usize| if m < TAPER { 0.5 - 0.5 * (PI * m as f64 / TAPER as f64).cos() } else { 1.0 };
    let taper = Array::from_data(&(0..len).map(|i| T::Real::narrow(rise(i.min(len - i)))).collect::<Vec<_>>())?;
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
        let len = strain.len();
        if !len.is_multiple_of(SEGMENT) || len <= 2 * SEGMENT {
            let rule = format!("the strain needs a length that is a multiple of {SEGMENT} above {}", 2 * SEGMENT);
            return Err(Error::InvalidArgument(format!("{rule}; got {len}")));
        }
        let strain = TimeSeries::new(&strain.iter().copied().map(T::narrow).collect::<Vec<_>>(), 1.0 / RATE as f64)?;
        let psd = strain.psd_f64(&Segments::new(SEGMENT).detrend(Detrend::None))?;
        Ok(Self { spectrum: tapered_spectrum(strain.data())?, psd, valid: SEGMENT..len - SEGMENT })
    }

    fn bank(&self, templates: FrequencySeries<Complex<T>>) -> Result<TemplateBank<T>> {
        TemplateBank::with_f64_psd(templates, &self.psd.interpolate(self.spectrum.delta_f())?, BAND)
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
        self.bank(spectrum.with_epoch(-(len as f64) / 2.0 / RATE as f64))
    }

    /// A bank of inspirals with these chirp masses, in solar masses, made on the device. They have the leading
    /// order of the stationary phase approximation, and merge at their time 0.
    pub fn bank_of_chirps(&self, masses: &[f64]) -> Result<TemplateBank<T>> {
        const SOLAR_MASS_IN_SECONDS: f64 = 4.925491e-6;
        let (delta_f, constant) = (self.spectrum.delta_f(), T::narrow);
        let masses: Vec<T> = masses.iter().map(|mass| constant(PI * mass * SOLAR_MASS_IN_SECONDS)).collect();
        let masses = Array::from_data(&View::new(&masses).reshape([masses.len(), 1])?)?;
        let frequencies = Array::arange(T::zero(), constant(BAND.end + delta_f), constant(delta_f))?;
        let chirp = |mass: Expr<T>, frequency: Expr<T>| {
            let frequency = frequency.max(constant(BAND.start));
            let phase = (mass * frequency).powf(constant(-5.0 / 3.0)) * constant(3.0 / 128.0);
            // The inspiral ends at about twice the frequency of the last stable orbit.
            let amplitude =
                (mass * frequency).less(constant(0.06)).select(frequency.powf(constant(-7.0 / 6.0)), T::zero());
            Expr::<Complex<T>>::from_polar(amplitude, -phase)
        };
        self.bank(FrequencySeries::from_array(
            chirp.apply((&masses, &frequencies))?,
            delta_f,
            self.spectrum.signal_len(),
        )?)
    }
}

/// So many chirp masses from 5 to 40 solar masses, evenly spaced in the phase that they give.
pub fn chirp_masses(count: usize) -> Vec<f64> {
    let [heavy, light] = [40f64, 5.0].map(|mass| mass.powf(-5.0 / 3.0));
    (0..count).map(|at| (heavy + (light - heavy) * (at as f64 + 0.5) / count as f64).powf(-0.6)).collect()
}

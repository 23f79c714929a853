//! A whole search for inspirals, after Allen and others' FINDCHIRP. The strain goes up once, and only triggers come back.

use std::f64::consts::PI;

use omnifft::prelude::*;
use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries, Trigger};
use omnifft::signal::{Average, Detrend, Segments, Window};
use omnifft::{Array, Complex, Expr, Real, Result, Scheme, View, fuse};

use super::search::{BAND, RATE, SEGMENT, taper, valid_samples};

/// The least SNR of a trigger, and the samples that triggers are clustered over.
pub const THRESHOLD: f64 = 5.5;
pub const WINDOW: usize = RATE;

const VETO_BINS: usize = 16;

/// The seconds that the whitening filter may last.
const WHITENING: f64 = 4.0;

/// The high-pass filter rises over the first of these frequencies, in Hz, and the whitening filter starts at the second.
const RISE: [f64; 2] = [10.0, 15.0];

/// The strain on the current scheme, tapered and without its seismic noise. That is 10⁵ times as loud as the rest, so it must
/// go before the samples are rounded to `f32`.
pub fn condition<T: Real>(strain: &[f64]) -> Result<TimeSeries<T>> {
    let (len, [low, high]) = (strain.len(), RISE);
    valid_samples(len)?;
    let high_pass = fuse(|samples: Expr<f64>, taper: Expr<f64>| {
        let spectrum = (samples * taper).rfft();
        let frequency = spectrum.indices(0).cast::<f64>() * (RATE as f64 / len as f64);
        let gain = (((frequency - low) / (high - low)).clamp(0.0, 1.0) * (PI / 2.0)).sin().powi(2);
        spectrum.scale(gain).irfft(len).cast::<T>()
    });
    let filtered = Scheme::cpu()?.run(|| high_pass.apply((strain, &taper(len)?)))?;
    TimeSeries::new(&filtered.into_vec()?, 1.0 / RATE as f64)
}

/// So many chirp masses from 5 to 40 solar masses, evenly spaced in the phase that they give.
pub fn chirp_masses(count: usize) -> Vec<f64> {
    let [heavy, light] = [40f64, 5.0].map(|mass| mass.powf(-5.0 / 3.0));
    (0..count).map(|at| (heavy + (light - heavy) * (at as f64 + 0.5) / count as f64).powf(-0.6)).collect()
}

/// The spectra of inspirals with these chirp masses, in solar masses, for strain of `len` samples. They have the leading order of
/// the stationary phase approximation, and merge at their time 0.
pub fn chirps<T: Real>(masses: &[f64], len: usize) -> Result<Array<Complex<T>>> {
    const SOLAR_MASS_IN_SECONDS: f64 = 4.925491e-6;
    let (delta_f, constant) = (RATE as f64 / len as f64, T::narrow);
    let masses: Vec<T> = masses.iter().map(|mass| constant(PI * mass * SOLAR_MASS_IN_SECONDS)).collect();
    let masses = Array::from_data(&View::new(&masses).reshape([masses.len(), 1])?)?;
    let frequencies = Array::arange(T::zero(), constant(BAND.end + delta_f), constant(delta_f))?;
    let chirp = |mass: Expr<T>, frequency: Expr<T>| {
        let frequency = frequency.max(constant(BAND.start));
        let phase = (mass * frequency).powf(constant(-5.0 / 3.0)) * constant(3.0 / 128.0);
        // The inspiral ends at about twice the frequency of the last stable orbit.
        let amplitude = (mass * frequency).less(constant(0.06)).select(frequency.powf(constant(-7.0 / 6.0)), T::zero());
        Expr::<Complex<T>>::from_polar(amplitude, -phase)
    };
    chirp.apply((&masses, &frequencies))
}

/// The bank of `templates` for the noise in `strain`. A median keeps a loud signal from counting as noise.
pub fn bank<T: Real>(strain: &TimeSeries<T>, templates: Array<Complex<T>>) -> Result<TemplateBank<T>> {
    // PyCBC's window is the symmetric one.
    let segments = Segments::new(SEGMENT).window_values(&Window::Hann.symmetric(SEGMENT)?).detrend(Detrend::None);
    let estimate = strain.psd_f64(&segments.average(Average::Median))?;
    let psd = estimate.interpolate(strain.delta_f())?.truncate_inverse(WHITENING, RISE[1], Window::Hann)?;
    let templates = FrequencySeries::from_array(templates, strain.delta_f(), strain.len())?;
    TemplateBank::with_f64_psd(templates, &psd, BAND)?.with_veto(VETO_BINS)
}

pub fn triggers<T: Real>(bank: &TemplateBank<T>, strain: &TimeSeries<T>) -> Result<Vec<Trigger>> {
    bank.triggers(&strain.to_frequency_series()?, valid_samples(strain.len())?, THRESHOLD, WINDOW)
}

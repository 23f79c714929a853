//! The matched filter. It names no device: its inputs go up once, and two numbers come back.

use std::f64::consts::{PI, TAU};

use omnifft::vectorize::{Vectorized, argmax, sum, sum_axis, ufunc};
use omnifft::{Array, Complex, Complex64, Error, Expr, Norm, Real, Result, fft};

/// Samples a second.
pub const RATE: usize = 4096;

/// The length of Welch's segments, which overlap by half. No peak is sought this near either end.
const SEGMENT: usize = 16384;

/// The samples over which each end is tapered.
const TAPER: usize = 8192;

/// The frequencies that are searched, in Hz.
const BAND: [usize; 2] = [20, 1024];

/// The power of two that brings `values` near 1, which changes no SNR. Strain is near 1e-21, and
/// its square would underflow in single precision.
fn dynamic_range(values: impl Iterator<Item = f64>) -> f64 {
    (-values.map(f64::abs).fold(0.0, f64::max).log2().round()).exp2()
}

pub struct Found<T> {
    /// The signal-to-noise ratio of a merger at each sample.
    pub snr: Array<T>,
    pub sample: usize,
    pub peak: f64,
}

fn upload<T: Real>(values: impl Iterator<Item = f64>) -> Result<Array<T>> {
    Array::from_data(&values.map(T::narrow).collect::<Vec<_>>())
}

/// Welch's estimate of the noise power, interpolated onto the bins of the band.
fn noise_power<T: Real>(strain: &Array<T>) -> Result<Array<T>> {
    let segments = 2 * strain.len() / SEGMENT - 1;
    let frames = strain.view().strided(0, [segments, SEGMENT], [SEGMENT as isize / 2, 1])?;
    let hann = upload::<T>((0..SEGMENT).map(|i| 0.5 - 0.5 * (TAU * i as f64 / SEGMENT as f64).cos()))?;
    let windowed = ufunc(|x: Expr<T>, w: Expr<T>| x * w).apply((&frames, &hann))?;
    // The squares of a Hann window sum to 3/8 of its length.
    let density = T::narrow(2.0 / (RATE as f64 * 0.375 * SEGMENT as f64 * segments as f64));
    let periodograms = ufunc(|bin: Expr<Complex<T>>| bin.norm_sqr() * density).apply(&fft::rfft(&windowed)?)?;
    let coarse = sum_axis(&periodograms, 0)?;

    // Each coarse bin becomes a row of fine ones, on the line to its neighbour.
    let (fine, [low, high]) = (strain.len() / SEGMENT, BAND.map(|hertz| hertz * SEGMENT / RATE));
    let column = |first: usize| coarse.view().strided(first, [high - low, 1], [1, 1]);
    let fractions = upload::<T>((0..fine).map(|step| step as f64 / fine as f64))?;
    let between = ufunc(|left: Expr<T>, right: Expr<T>, fraction: Expr<T>| left + (right - left) * fraction);
    between.apply((&column(low)?, &column(low + 1)?, &fractions))?.reshape([(high - low) * fine])
}

/// Looks for `template`, whose merger is in its middle, in `strain`.
pub fn search<T: Real>(strain: &[f64], template: &[Complex64]) -> Result<Found<T>> {
    let n = strain.len();
    if template.len() != n || !n.is_multiple_of(SEGMENT) || n <= 2 * SEGMENT {
        let rule =
            format!("the strain and the template need one length, a multiple of {SEGMENT} above {}", 2 * SEGMENT);
        return Err(Error::InvalidArgument(format!("{rule}; got {n} and {}", template.len())));
    }
    let gains = [dynamic_range(strain.iter().copied()), dynamic_range(template.iter().map(Complex64::l1_norm))];
    let strain = upload::<T>(strain.iter().map(|x| x * gains[0]))?;
    let narrowed = |h: &Complex64| Complex::new(T::narrow(h.re * gains[1]), T::narrow(h.im * gains[1]));
    let template = Array::from_data(&template.iter().map(narrowed).collect::<Vec<_>>())?;
    let power = noise_power(&strain)?;

    // The taper carries the 1/RATE that turns a sum into an integral over time.
    let rise = |m: usize| if m < TAPER { 0.5 - 0.5 * (PI * m as f64 / TAPER as f64).cos() } else { 1.0 };
    let taper = upload::<T>((0..n).map(|i| rise(i.min(n - i)) / RATE as f64))?;
    let strain = fft::rfft(&ufunc(|x: Expr<T>, t: Expr<T>| x * t).apply((&strain, &taper))?)?;
    let template = fft::fft(&ufunc(|h: Expr<Complex<T>>, t: Expr<T>| h * t).apply((&template, &taper))?)?;
    let [low, high] = BAND.map(|hertz| hertz * n / RATE);
    let (strain, template) = (strain.view().slice(0, low..high)?, template.view().slice(0, low..high)?);

    let four_df = T::narrow(4.0 * RATE as f64 / n as f64);
    let weight = ufunc(|h: Expr<Complex<T>>, s: Expr<T>| h.norm_sqr() / s * four_df);
    let sigma_squared = sum(&weight.apply((&template, &power))?)?;
    let correlate = ufunc(|d: Expr<Complex<T>>, h: Expr<Complex<T>>, s: Expr<T>, sigma_squared: Expr<T>| {
        d * h.conj() * (Expr::constant(four_df) / (s * sigma_squared.sqrt()))
    });
    let mut spectrum = Array::<Complex<T>>::zeros(n)?;
    correlate
        .apply_into((&strain, &template, &power, &sigma_squared), &mut spectrum.view_mut().slice(0, low..high)?)?;

    // A lag of 0 puts the merger in the middle, which the shift undoes.
    let series = fft::options().norm(Norm::None).ifft(&spectrum)?;
    let snr = fft::fftshift(&ufunc(|z: Expr<Complex<T>>| z.abs()).apply(&series)?)?;
    let sample = SEGMENT + argmax(&snr.view().slice(0, SEGMENT..n - SEGMENT)?)?.item()? as usize;
    let peak = snr.view().slice(0, sample..=sample)?.to_vec()?[0].widen();
    if !peak.is_finite() {
        return Err(Error::InvalidArgument(
            "the SNR is not finite: the data has gaps (NaN), no noise, or an empty template".into(),
        ));
    }
    Ok(Found { snr, sample, peak })
}

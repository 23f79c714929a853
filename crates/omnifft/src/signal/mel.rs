//! Bands that are evenly spaced in pitch.

use std::ops::Range;

use omnifft_core::internal::try_vec;
use omnifft_core::invalid;

use super::Segments;
use crate::{Array, Real, Result};

/// Slaney's scale is linear up to this frequency, which is this many mels. Above, a factor of 6.4 takes 27 mels.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;
const RATIO: f64 = 6.4;
const MELS_PER_RATIO: f64 = 27.0;

/// Triangular bands on the mel scale, with the values and the defaults of `librosa.filters.mel`.
///
/// ```
/// use omnifft::signal::{MelBands, Segments};
///
/// let segments = Segments::new(400).overlap(240).sample_rate(16_000.0);
/// let power = segments.mel_spectrogram(&vec![0.0f32; 16_000], &MelBands::new(80))?;
/// assert_eq!(power.shape(), [98, 80]);
/// # Ok::<(), omnifft::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct MelBands {
    count: usize,
    range: Option<Range<f64>>,
    is_htk: bool,
    has_equal_areas: bool,
}

impl MelBands {
    /// So many bands from 0 Hz to half the sample rate, on Slaney's scale, each with an area of 1.
    pub fn new(count: usize) -> Self {
        Self { count, range: None, is_htk: false, has_equal_areas: true }
    }

    /// The frequencies from the start of the first band to the end of the last.
    pub fn range(self, hertz: Range<f64>) -> Self {
        Self { range: Some(hertz), ..self }
    }

    /// Takes HTK's scale, which is 2595·log₁₀(1 + f/700).
    pub fn htk(self) -> Self {
        Self { is_htk: true, ..self }
    }

    /// Gives each band a peak of 1, and not an area of 1.
    pub fn unit_peaks(self) -> Self {
        Self { has_equal_areas: false, ..self }
    }

    /// The pitch, in any unit.
    fn pitch(&self, hertz: f64) -> f64 {
        match hertz {
            _ if self.is_htk => (hertz / 700.0).ln_1p(),
            ..KNEE_HERTZ => KNEE_MELS * hertz / KNEE_HERTZ,
            _ => KNEE_MELS + MELS_PER_RATIO * (hertz / KNEE_HERTZ).log(RATIO),
        }
    }

    fn hertz(&self, pitch: f64) -> f64 {
        match pitch {
            _ if self.is_htk => 700.0 * pitch.exp_m1(),
            ..KNEE_MELS => KNEE_HERTZ * pitch / KNEE_MELS,
            _ => KNEE_HERTZ * RATIO.powf((pitch - KNEE_MELS) / MELS_PER_RATIO),
        }
    }

    /// The weight of each one-sided bin of `segments` in each band, as `[bins, bands]`, to multiply spectra by with
    /// [`matmul`](crate::ArrayExpr::matmul). A band that lies between two bins has only zeros.
    pub fn weights<T: Real>(&self, segments: &Segments) -> Result<Array<T>> {
        let (frequencies, nyquist, count) = (segments.frequencies::<T>()?, segments.rate()? / 2.0, self.count);
        let Range { start, end } = self.range.clone().unwrap_or(0.0..nyquist);
        if !(count > 0 && 0.0 <= start && start < end && end <= nyquist) {
            return Err(invalid!(
                "mel needs some bands within 0..{nyquist} Hz, got {count} in {start}..{end}; see sample_rate"
            ));
        }
        let mut weights = try_vec(frequencies.len().saturating_mul(count))?;
        let (low, high) = (self.pitch(start), self.pitch(end));
        let edges =
            Vec::from_iter((0..count + 2).map(|at| self.hertz(low + (high - low) * at as f64 / (count + 1) as f64)));
        for frequency in &frequencies {
            weights.extend(edges.windows(3).map(|band| {
                let slopes = [(frequency - band[0]) / (band[1] - band[0]), (band[2] - frequency) / (band[2] - band[1])];
                let height = if self.has_equal_areas { 2.0 / (band[2] - band[0]) } else { 1.0 };
                T::narrow(height * slopes[0].min(slopes[1]).max(0.0))
            }));
        }
        Array::from_data(&weights)?.reshape([frequencies.len(), count])
    }
}

//! Window functions.

use std::f64::consts::PI;

use omnifft_core::internal::try_vec;
use omnifft_core::invalid;

use crate::{Real, Result};

/// A window, with the values of its namesake in `scipy.signal.windows`.
///
/// ```
/// assert_eq!(omnifft::signal::Window::Bartlett.periodic::<f32>(4)?, [0.0, 0.5, 1.0, 0.5]);
/// # Ok::<(), omnifft::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Window {
    /// All ones.
    Boxcar,
    /// A triangle whose ends are zero.
    Bartlett,
    /// A triangle whose ends are not zero.
    Triang,
    /// Half a period of a sine.
    Cosine,
    /// A raised cosine.
    Hann,
    /// A raised cosine on a pedestal, which cancels the first side lobe.
    Hamming,
    /// Three cosine terms.
    Blackman,
    /// Four cosine terms, with side lobes at −92 dB.
    BlackmanHarris,
    /// Four cosine terms, with the lowest side lobes that they allow.
    Nuttall,
    /// Five cosine terms, for reading amplitudes off a spectrum.
    Flattop,
    /// Flat, but for this fraction of its length, in which it tapers as `Hann` does.
    Tukey(f64),
    /// The Kaiser window with this β.
    Kaiser(f64),
    /// A Gaussian with this standard deviation, in samples.
    Gaussian(f64),
}

/// I₀(x)·e⁻ˣ by its power series, whose terms are all positive, or for large `x` by its asymptotic one.
fn scaled_bessel(x: f64) -> f64 {
    let series =
        |ratio: &dyn Fn(f64) -> f64, terms: u8| (1..=terms).rev().fold(1.0, |rest, k| 1.0 + ratio(k.into()) * rest);
    match x < 30.0 {
        true => series(&|k| (x / 2.0 / k).powi(2), 60) * (-x).exp(),
        false => series(&|k| (2.0 * k - 1.0).powi(2) / (8.0 * k * x), 20) / (2.0 * PI * x).sqrt(),
    }
}

impl Window {
    /// The window for spectral analysis: one period of `len` values. SciPy's `get_window` gives this.
    pub fn periodic<T: Real>(self, len: usize) -> Result<Vec<T>> {
        self.values(len, len)
    }

    /// The window for filter design, which reads the same from either end.
    pub fn symmetric<T: Real>(self, len: usize) -> Result<Vec<T>> {
        self.values(len, len.saturating_sub(1))
    }

    /// The first `len` values of the window whose ends are `span` apart.
    fn values<T: Real>(self, len: usize, span: usize) -> Result<Vec<T>> {
        match self {
            Self::Tukey(shape) | Self::Kaiser(shape) if !shape.is_finite() => {
                Err(invalid!("{self:?} needs a finite number"))
            }
            Self::Gaussian(width) if width <= 0.0 || width.is_nan() => Err(invalid!("{self:?} needs a width above 0")),
            _ => {
                let mut values = try_vec(len)?;
                values.extend((0..len).map(|at| T::narrow(if len == 1 { 1.0 } else { self.value(at, span) })));
                Ok(values)
            }
        }
    }

    fn value(self, at: usize, span: usize) -> f64 {
        // Twice the distance from the middle, in samples and as a part of the whole.
        let (off, len) = ((2 * at).abs_diff(span) as f64, span as f64 + 1.0);
        let out = off / span as f64;
        let cosines = |weights: &[f64]| -> f64 {
            (0..).zip(weights).map(|(k, weight)| weight * (PI * f64::from(k) * out).cos()).sum()
        };
        match self {
            Self::Boxcar => 1.0,
            Self::Bartlett => 1.0 - out,
            Self::Triang => 1.0 - off / (len + len % 2.0),
            Self::Cosine => (PI / 2.0 * off / len).cos(),
            Self::Hann => cosines(&[0.5, 0.5]),
            Self::Hamming => cosines(&[0.54, 0.46]),
            // The terms 0.42, 0.5 and 0.08, as a product whose ends are exactly 0.
            Self::Blackman => cosines(&[1.0, 1.0]) * cosines(&[0.34, 0.16]),
            Self::BlackmanHarris => cosines(&[0.35875, 0.48829, 0.14128, 0.01168]),
            Self::Nuttall => cosines(&[0.3635819, 0.4891775, 0.1365995, 0.0106411]),
            Self::Flattop => cosines(&[0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368]),
            Self::Tukey(taper) if 1.0 - out >= taper.min(1.0) => 1.0,
            Self::Tukey(taper) => 0.5 - 0.5 * (PI * (1.0 - out) / taper.min(1.0)).cos(),
            Self::Kaiser(beta) => {
                let (beta, x) = (beta.abs(), beta.abs() * (1.0 - out * out).sqrt());
                scaled_bessel(x) / scaled_bessel(beta) * (x - beta).exp()
            }
            Self::Gaussian(width) => (-(off / width).powi(2) / 8.0).exp(),
        }
    }
}

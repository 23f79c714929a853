//! Divides templates and data by the noise's amplitude, and scales them near 1.
//!
//! Strain is near 10⁻²¹, and its square is below the range of `f32`. So nothing here is squared until it is scaled.

use omnifft_core::invalid;

use crate::prelude::*;
use crate::signal::size;
use crate::vectorize::Out;
use crate::{Array, Complex, Error, Expr, Real, Result, View, ViewMut, fuse};

/// The square root of a noise density over a band. Where the density is not a positive number with all its digits, it is NaN.
#[derive(Debug)]
pub(super) struct Noise<T: Real> {
    amplitudes: Array<T>,
}

impl<T: Real> Noise<T> {
    pub fn new(density: View<'_, T>) -> Result<Self> {
        let root = |density: Expr<T>| density.greater_equal(T::min_positive_value()).select(density.sqrt(), T::nan());
        Ok(Self { amplitudes: root.apply(&Array::from_data(&density)?)? })
    }

    /// The roots are taken on the host, because some devices lack `f64`.
    pub fn from_f64(density: View<'_, f64>) -> Result<Self> {
        let root = |density: f64| match T::narrow(density.sqrt()) {
            root if root.is_normal() || density == f64::INFINITY => root,
            _ => T::nan(),
        };
        Ok(Self { amplitudes: Array::from_data(&Vec::from_iter(density.to_vec()?.into_iter().map(root)))? })
    }

    /// Replaces each template h with h/(σ·√S), and gives their σ. The band starts at bin `first`.
    pub fn normalise(&self, mut templates: ViewMut<'_, Complex<T>>, first: usize, delta_f: f64) -> Result<Array<T>> {
        let norm = fuse(|h: Expr<Complex<T>>, amplitude: Expr<T>, factor: Expr<T>| {
            let (scaled, peak) = whitened(h, amplitude);
            peak.is_finite().select(scaled.norm_sqr().sum(-1).sqrt() * factor * peak, peak)
        });
        let sigmas = norm.apply((&templates, &self.amplitudes, T::narrow(2.0 * delta_f.sqrt())))?;
        // Below this, the template's smaller values have lost their digits.
        let least = T::min_positive_value() / T::epsilon();
        let is_bad = |(_, sigma): &(usize, T)| !(sigma.is_finite() && *sigma >= least);
        if let Some((template, sigma)) = sigmas.to_vec()?.into_iter().enumerate().find(is_bad) {
            return Err(self.blame(template, sigma, first, delta_f)?);
        }
        let divide = |h: Expr<Complex<T>>, amplitude: Expr<T>, sigma: Expr<T>| h / amplitude / sigma;
        let rows = sigmas.view().reshape(&[sigmas.shape(), &[1]].concat()[..])?;
        divide.apply_in_place((Out, &self.amplitudes, rows), &mut templates)?;
        Ok(sigmas)
    }

    /// The error for a σ that is of no use, with its cause.
    fn blame(&self, template: usize, sigma: T, first: usize, delta_f: f64) -> Result<Error> {
        let dtype = T::DTYPE;
        if let Some(bin) = self.amplitudes.to_vec()?.iter().position(|amplitude| amplitude.is_nan()) {
            return Ok(invalid!(
                "the density at {} Hz is NaN, not above 0, or outside the range of {dtype}; narrow the band, or for \
                 a density near 1e-46 use TimeSeries::psd_f64 and TemplateBank::with_f64_psd",
                (first + bin) as f64 * delta_f
            ));
        }
        let cause = match sigma.widen() {
            0.0 => "it is zero there, or the density is infinite".into(),
            sigma if sigma.is_nan() => "it has NaN".into(),
            _ => format!("that is outside the range of {dtype}, so scale the template, which changes no SNR"),
        };
        Ok(invalid!("template {template} has a σ of {:e} over the band: {cause}", sigma.widen()))
    }

    /// d/√S over its largest part, and that part.
    pub fn whiten(&self, data: View<'_, Complex<T>>) -> Result<(Array<Complex<T>>, Array<T>)> {
        fuse(whitened::<T>).apply((data, &self.amplitudes))
    }
}

/// Each row of `spectra` over `amplitude`, scaled so that its largest part is 1, and what that part was.
fn whitened<T: Real>(spectra: Expr<Complex<T>>, amplitude: Expr<T>) -> (Expr<Complex<T>>, Expr<T>) {
    let peak = (size(spectra) / amplitude).max_axis(-1);
    (spectra / amplitude / peak.equal(T::zero()).select(Expr::from(T::one()), peak).new_axis(-1), peak)
}

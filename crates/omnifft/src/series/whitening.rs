//! Divides templates and data by the noise's amplitude, and scales them near 1.
//!
//! Strain is near 10⁻²¹, and its square is below the range of `f32`. So nothing here is squared until it is scaled. With r the
//! least amplitude √S in the band, the *weights* r/√S are at most 1, and so are the templates once each is divided by its *unit*.

use omnifft_core::invalid;

use super::double::on_device_or_cpu;
use crate::prelude::*;
use crate::signal::{size, unit};
use crate::vectorize::Out;
use crate::{Array, Complex, Error, Expr, KeepDims, Real, Result, Scheme, View, ViewMut, fuse};

/// Divides each row of `templates` by a power of two near its largest part, and gives those as a column.
pub(super) fn scale<T: Real>(templates: ViewMut<'_, Complex<T>>) -> Result<Array<T>> {
    let mut parts = templates.reals()?;
    let units = fuse(|part: Expr<T>| unit(part.abs().max_axis(KeepDims(-1)))).apply(&parts)?;
    fuse(|part: Expr<T>, unit: Expr<T>| part * unit.recip()).apply_in_place((Out, &units), &mut parts)?;
    Ok(units)
}

/// What a bank makes of one density.
#[derive(Debug)]
pub(super) struct Noise<T: Real> {
    /// Where the density is not a positive number with all its digits, √S is NaN.
    amplitudes: Array<T>,
    pub weights: Array<T>,
    /// For each template, as a column: the norm of the scaled template times the weights.
    pub norms: Array<T>,
    pub sigmas: Array<T>,
}

/// The band of a bank: its scaled templates, their units, the frequency of its first bin, and the spacing.
pub(super) struct Band<'a, T: Real> {
    pub templates: View<'a, Complex<T>>,
    pub units: &'a Array<T>,
    pub start: f64,
    pub delta_f: f64,
}

impl<T: Real> Noise<T> {
    pub fn new<D: Real>(density: View<'_, D>, band: &Band<'_, T>) -> Result<Self> {
        let root = |density: Expr<D>| {
            let root = density.sqrt().cast::<T>();
            let has_digits =
                density.greater_equal(D::min_positive_value()) & root.greater_equal(T::min_positive_value());
            (has_digits & (root.is_finite() | density.is_infinite())).select(root, T::nan())
        };
        let amplitudes = on_device_or_cpu(&Scheme::current()?, || root.apply(&Array::from_data(&density)?))?;
        let weigh = fuse(|h: Expr<Complex<T>>, unit: Expr<T>, amplitude: Expr<T>, factor: Expr<T>| {
            let least = amplitude.min_axis(-1);
            let weights = amplitude.is_infinite().select(Expr::from(T::zero()), least / amplitude);
            let norms = (h.norm_sqr() * (weights * weights)).sum(KeepDims(-1)).sqrt();
            let sigmas = unit / least * (norms * factor);
            (weights, norms, sigmas.sum(-1), (!is_usable(norms, sigmas)).sum(..))
        });
        let arguments = (&band.templates, band.units, &amplitudes, T::narrow(2.0 * band.delta_f.sqrt()));
        let (weights, norms, sigmas, failures) = weigh.apply(arguments)?;
        let noise = Self { amplitudes, weights, norms, sigmas };
        if failures.item()? == 0 { Ok(noise) } else { Err(noise.blame(band)?) }
    }

    /// The error for the first σ that is of no use, with its cause.
    fn blame(&self, band: &Band<'_, T>) -> Result<Error> {
        let dtype = T::DTYPE;
        if let Some(bin) = self.amplitudes.to_vec()?.iter().position(|amplitude| amplitude.is_nan()) {
            return Ok(invalid!(
                "the density at {} Hz is NaN, not above 0, or outside the range of {dtype}; narrow the band, or for \
                 a density near 1e-46 use TimeSeries::psd_f64 and TemplateBank::with_f64_psd",
                band.start + bin as f64 * band.delta_f
            ));
        }
        let usable = is_usable::<T>.apply((self.norms.view().reshape(self.sigmas.shape())?, &self.sigmas))?.to_vec()?;
        let template = usable.iter().take_while(|&&is_usable| is_usable).count();
        let (sigma, norm) = (self.sigmas.to_vec()?[template].widen(), self.norms.to_vec()?[template]);
        let cause = match sigma {
            _ if norm.is_zero() => "it is zero there, or the density is infinite".into(),
            _ if !norm.is_finite() => "it has NaN or infinity".into(),
            _ if norm < least_norm() => {
                format!("it is strong only where the density is vast, which {dtype} cannot resolve")
            }
            _ => format!("that is outside the range of {dtype}, so scale the template, which changes no SNR"),
        };
        Ok(invalid!("template {template} has a σ of {sigma:e} over the band: {cause}"))
    }

    /// Rows of d/√S, each over a power of two near its largest part and times the weights, and those powers as a column. Rows
    /// that are `joined` into one series share a power.
    pub fn whiten(&self, data: View<'_, Complex<T>>, joined: bool) -> Result<(Array<Complex<T>>, Array<T>)> {
        let whiten = fuse(|data: Expr<Complex<T>>, amplitude: Expr<T>, weight: Expr<T>| {
            let unit = unit((size(data) / amplitude).max_axis(KeepDims(if joined { 0..2 } else { 1..2 })));
            ((data / amplitude).scale(unit.recip()).scale(weight), unit)
        });
        whiten.apply((data, &self.amplitudes, &self.weights))
    }
}

/// Below this, the square of a template's correlation with data would lose its digits.
fn least_norm<T: Real>() -> T {
    T::min_positive_value().sqrt() / T::epsilon()
}

/// Below the least σ, a template's smaller values have lost their digits.
fn is_usable<T: Real>(norm: Expr<T>, sigma: Expr<T>) -> Expr<bool> {
    norm.greater_equal(least_norm::<T>())
        & sigma.is_finite()
        & sigma.greater_equal(T::min_positive_value() / T::epsilon())
}

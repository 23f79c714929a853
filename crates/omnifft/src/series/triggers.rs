//! Picks the peaks of a search on its device, so that only they come back.

use omnifft_core::invalid;

use super::search::Search;
use crate::prelude::*;
use crate::vectorize::find;
use crate::{Array, Complex, Complex64, Expr, KeepDims, Real, Result, fuse};

/// A peak in one template's signal-to-noise ratio.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trigger {
    /// The row of the data, if that is a batch, and else 0.
    pub segment: usize,
    /// The template's position in the bank.
    pub template: usize,
    /// The sample of the SNR series.
    pub sample: usize,
    /// The time of that sample.
    pub time: f64,
    /// The magnitude of the complex SNR.
    pub snr: f64,
    /// The [complex SNR](super::TemplateBank::complex_snr), whose argument is the signal's phase.
    pub complex_snr: Complex64,
    /// How unevenly the SNR comes from the p parts of the band in which the template has equal power, if the bank has a
    /// [veto](super::TemplateBank::with_veto). For Gaussian noise and any signal that matches, it has 2p − 2 degrees of freedom.
    pub chi_squared: Option<f64>,
    /// The SNR, lowered if χ² is more than its degrees of freedom: with r their ratio, it is divided by ((1 + r³)/2)^(1/6).
    pub reweighted_snr: f64,
}

/// Some peaks on the device, in the order of their templates.
struct Found<T: Real> {
    /// Which of the equally many stretches of all series each is in. With none, there is one for each series.
    stretches: Option<Array<u64>>,
    /// Where among the searched samples of its series.
    positions: Array<u64>,
    snrs: Array<T>,
    complex_snrs: Array<Complex<T>>,
    chi_squared: Option<Array<T>>,
}

impl<T: Real> Search<'_, T> {
    fn segments(&self) -> usize {
        self.factors.shape()[1]
    }

    /// The filter stores no series, so the complex SNR of each peak is summed again.
    pub fn peaks(&self) -> Result<Vec<Trigger>> {
        let (snrs, positions) = self.filter(T::zero(), |z, factor, _| {
            (z.norm_sqr().max_axis(KeepDims(-1)).sqrt() * factor, z.norm_sqr().argmax(KeepDims(-1)))
        })?;
        let sum = fuse(|h: Expr<Complex<T>>, d: Expr<Complex<T>>, at: Expr<u64>, factor: Expr<T>| {
            self.terms(h, d, at).sum().scale(factor)
        });
        let veto = |bins| {
            let function =
                fuse(|h: Expr<Complex<T>>, d: Expr<Complex<T>>, at: Expr<u64>, factor: Expr<T>, weights: Expr<T>| {
                    self.chi_squared(self.terms(h, d, at), (h, weights), factor, bins)
                });
            function.apply((self.templates()?, &self.rows, &positions, &self.factors, &self.bank.noise.weights))
        };
        let scheme = self.factors.scheme();
        let complex_snrs = scheme.run(|| sum.apply((self.templates()?, &self.rows, &positions, &self.factors)))?;
        let chi_squared = scheme.run(|| self.bank.veto_bins.map(veto).transpose())?;
        self.download(Found { stretches: None, positions, snrs, complex_snrs, chi_squared }, 1)
    }

    pub fn triggers(&self, threshold: f64, window: usize) -> Result<Vec<Trigger>> {
        if window == 0 || threshold.is_nan() {
            return Err(invalid!(
                "triggers need a window of at least 1 sample and a threshold, got {window} and {threshold}"
            ));
        }
        let stretch = window.min(self.searched());
        let count = self.searched().div_ceil(stretch);
        let (stands, positions, snrs, complex_snrs) = self.filter(T::narrow(threshold), |z, factor, threshold| {
            let within = z.norm_sqr().pad_to(count * stretch).frames(stretch, stretch).argmax(-1);
            let positions = within + within.indices(-1) * stretch as u64;
            let loudest = z.take_along(-1, positions);
            let snr = loudest.norm_sqr().sqrt() * factor;
            // Each stretch against the next, and then the outcome for both.
            let is_near = (positions.slice(-1, 1..) - positions.slice(-1, ..count - 1)).less_equal(window as u64);
            let next_wins = snr.slice(-1, 1..).greater(snr.slice(-1, ..count - 1));
            let loses = (is_near & next_wins).pad(-1, 0, 1) | (is_near & !next_wins).pad(-1, 1, 0);
            ((snr.greater(threshold) & !loses) | !snr.is_finite(), positions, snr, loudest.scale(factor))
        })?;
        let found = self.factors.scheme().run(|| {
            let (stretches, _) = find(&stands, |stands| stands)?;
            let pick = fuse(|at: Expr<u64>, positions: Expr<u64>, snrs: Expr<T>, complex_snrs: Expr<Complex<T>>| {
                (flat(positions).take(0, at), flat(snrs).take(0, at), flat(complex_snrs).take(0, at))
            });
            let (positions, snrs, complex_snrs) = pick.apply((&stretches, &positions, &snrs, &complex_snrs))?;
            let chi_squared =
                self.bank.veto_bins.map(|bins| self.veto(&stretches, &positions, count, bins)).transpose()?;
            Ok::<_, crate::Error>(Found { stretches: Some(stretches), positions, snrs, complex_snrs, chi_squared })
        })?;
        self.download(found, count)
    }

    /// χ² at these `positions` in these `stretches`, of which each series has `count`.
    fn veto(&self, stretches: &Array<u64>, positions: &Array<u64>, count: usize, bins: usize) -> Result<Array<T>> {
        let (segments, hop) = (self.segments() as u64, self.samples.len() as u64);
        let veto = fuse(
            |stretch: Expr<u64>,
             at: Expr<u64>,
             h: Expr<Complex<T>>,
             d: Expr<Complex<T>>,
             factor: Expr<T>,
             weights: Expr<T>| {
                let series = stretch / count as u64;
                // Only a long series has positions beyond its first row.
                let (template, row) = (series / segments, series % segments + at / hop);
                let (h, factor) = (h.merge_axes(0).take(0, template), factor.merge_axes(0).take(0, series));
                let d = if self.rows.shape()[0] == 1 { d } else { d.take(0, row) };
                self.chi_squared(self.terms(h, d, (at % hop).new_axis(-1)), (h, weights), factor, bins)
            },
        );
        veto.apply((stretches, positions, self.templates()?, &self.rows, &self.factors, &self.bank.noise.weights))
    }

    /// The triggers by segment. Each series has `count` stretches.
    fn download(&self, found: Found<T>, count: usize) -> Result<Vec<Trigger>> {
        let (positions, snrs, complex_snrs) =
            (found.positions.to_vec()?, found.snrs.to_vec()?, found.complex_snrs.to_vec()?);
        let stretches = found.stretches.map(Array::into_vec).transpose()?;
        let chi_squared = found.chi_squared.map(Array::into_vec).transpose()?;
        let trigger = |at: usize| {
            let series = stretches.as_ref().map_or(at, |all| all[at] as usize) / count;
            let (template, snr) = (series / self.segments(), snrs[at].widen());
            if !snr.is_finite() {
                let causes = "the data has NaN or infinity, or is far louder than the density allows";
                return Err(invalid!("the SNR of template {template} is not finite in {}: {causes}", T::DTYPE));
            }
            let (sample, chi_squared) =
                (self.samples.start + positions[at] as usize, chi_squared.as_ref().map(|all| all[at].widen()));
            let excess =
                chi_squared.zip(self.bank.veto_bins).map_or(1.0, |(chi, bins)| (chi / (2 * bins - 2) as f64).max(1.0));
            Ok(Trigger {
                segment: series % self.segments(),
                template,
                sample,
                time: self.sampling.time(sample),
                snr,
                complex_snr: Complex64::new(complex_snrs[at].re.widen(), complex_snrs[at].im.widen()),
                chi_squared,
                reweighted_snr: snr / ((1.0 + excess.powi(3)) / 2.0).powf(1.0 / 6.0),
            })
        };
        let mut triggers = (0..snrs.len()).map(trigger).collect::<Result<Vec<_>>>()?;
        triggers.sort_by_key(|trigger| trigger.segment);
        Ok(triggers)
    }
}

/// The three axes of a search as one.
fn flat<T: crate::Element>(values: Expr<T>) -> Expr<T> {
    values.merge_axes(0).merge_axes(0)
}

//! One search: a bank, data that is ready for it, and the filter of the two.
//!
//! The data is always rows of spectra, which are the user's segments or the blocks of a long series. An SNR has the axes
//! `[templates, segments, samples]`, in which a long series is one segment.

use std::ops::{Range, RangeBounds};

use omnifft_core::internal::resolve_range;
use omnifft_core::invalid;

use super::sampling::{Sampling, agree};
use super::{FrequencySeries, TemplateBank, TimeSeries};
use crate::prelude::*;
use crate::vectorize::Results;
use crate::{Array, Complex, Expr, Norm, Real, Result, View, fuse};

pub(super) struct Search<'a, T: Real> {
    pub bank: &'a TemplateBank<T>,
    /// The whitened band of each row.
    pub rows: Array<Complex<T>>,
    /// What turns each template's correlation with those into an SNR, as `[templates, segments, 1]`.
    pub factors: Array<T>,
    /// The samples in a row, and those that are searched.
    pub len: usize,
    pub samples: Range<usize>,
    /// How far a row's series is rolled, so that it starts near the data's epoch.
    pub lag: isize,
    /// For a long series, how many samples the rows give together.
    pub joined: Option<usize>,
    /// Whether the user's data has an axis of segments.
    is_batch: bool,
    /// The times of the data's samples in the SNR.
    pub sampling: Sampling,
}

impl<'a, T: Real> Search<'a, T> {
    pub fn of_segments(
        bank: &'a TemplateBank<T>,
        data: &FrequencySeries<Complex<T>>,
        samples: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let (len, shape, delta_f) = (data.signal_len(), data.data().shape(), bank.templates.delta_f());
        if shape.len() > 2 || !agree(delta_f, data.delta_f()) || bank.band.end > data.len().min(len / 2 + 1) {
            return Err(invalid!(
                "the bank needs a series, or a row for each, with a delta_f of {delta_f} and {} positive frequencies, got shape \
                 {shape:?} with {}",
                bank.band.end,
                data.delta_f()
            ));
        }
        let rows = data.data().view().reshape([data.data().len() / data.len(), data.len()])?;
        let search = Self::new(
            bank,
            rows.slice(-1, bank.band.clone())?,
            data.sampling,
            (len, resolve_range(samples, -1, len)?),
            None,
        )?;
        Ok(Self { is_batch: shape.len() == 2, ..search })
    }

    pub fn of_long_series(
        bank: &'a TemplateBank<T>,
        data: &TimeSeries<T>,
        valid: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let exact = data.sample_rate() / bank.templates.delta_f();
        let len = exact.round() as usize;
        if data.data().shape().len() > 1 || !agree(exact, len as f64) || len > data.len() || bank.band.end > len / 2 + 1
        {
            return Err(invalid!(
                "a long series needs one axis, and blocks of 1/delta_f that are a whole number of samples, fit in it and cover \
                 the band; got shape {:?} and blocks of {exact}",
                data.data().shape()
            ));
        }
        let valid = resolve_range(valid, -1, len)?;
        let (hop, joined) = (valid.len().max(1), data.len() - (len - valid.len()));
        let transform = fuse(|x: Expr<T>, delta_t: Expr<T>| {
            let blocks = x.pad_to(len + (data.len() - len).next_multiple_of(hop)).frames(len, hop);
            blocks.rfft().slice(-1, bank.band.clone()).scale(delta_t)
        });
        let rows = bank.sigmas().scheme().run(|| transform.apply((data, T::narrow(data.delta_t()))))?;
        Self::new(bank, rows.view(), data.sampling, (len, valid), Some(joined))
    }

    fn new(
        bank: &'a TemplateBank<T>,
        rows: View<'_, Complex<T>>,
        sampling: Sampling,
        (len, samples): (usize, Range<usize>),
        joined: Option<usize>,
    ) -> Result<Self> {
        let epochs = [sampling.time(0), bank.templates.epoch()];
        if samples.is_empty() || !epochs.iter().all(|epoch| epoch.is_finite()) {
            return Err(invalid!("a search needs some samples and finite epochs, got {samples:?} and {epochs:?}"));
        }
        let lag = (-epochs[1] / sampling.delta_t).round();
        let sampling = sampling.delayed(-(epochs[1] + lag * sampling.delta_t));
        bank.sigmas().scheme().run(|| {
            let (rows, units) = bank.noise.whiten(rows, joined.is_some())?;
            let factor = |norm: Expr<T>, unit: Expr<T>, root: Expr<T>| unit * (root / norm);
            let norms = bank.noise.norms.view().reshape([bank.sigmas().len(), 1, 1])?;
            let factors = factor.apply((norms, &units, T::narrow(2.0 * bank.templates.delta_f().sqrt())))?;
            Ok(Self { bank, rows, factors, len, samples, lag: lag as isize, joined, is_batch: false, sampling })
        })
    }

    /// The scaled band of the templates, as `[templates, 1, bins]`.
    pub fn templates(&self) -> Result<View<'_, Complex<T>>> {
        let all = &self.bank.templates;
        all.data().view().reshape([self.factors.shape()[0], 1, all.len()])?.slice(-1, self.bank.band.clone())
    }

    /// The samples that are searched in each segment.
    pub fn searched(&self) -> usize {
        self.joined.unwrap_or(self.samples.len())
    }

    /// Computes what `then` makes of the searched correlations, of their [factors](Self::factors) and of `number`.
    pub fn filter<R: Results>(
        &self,
        number: T,
        then: impl Fn(Expr<Complex<T>>, Expr<T>, Expr<T>) -> R,
    ) -> Result<R::Arrays> {
        let band = &self.bank.band;
        let function = fuse(|h: Expr<Complex<T>>, d: Expr<Complex<T>>, factor: Expr<T>, number: Expr<T>| {
            let product = (h.conj() * d).pad(-1, band.start, self.len - band.end);
            let rows = product.ifftn(-1, Norm::None).roll(-1, self.lag).slice(-1, self.samples.clone());
            let series = self.joined.map_or(rows, |len| rows.merge_axes(1).slice(-1, ..len).new_axis(1));
            then(series, factor, number)
        });
        self.factors.scheme().run(|| function.apply((self.templates()?, &self.rows, &self.factors, number)))
    }

    /// The searched SNR, with those of the axes of segments and templates that the user's inputs have.
    pub fn series(&self) -> Result<TimeSeries<Complex<T>>> {
        let snr = self.filter(T::zero(), |z, factor, _| z.scale(factor).swap_axes(0, 1))?;
        let shape =
            [&snr.shape()[..usize::from(self.is_batch)], self.bank.sigmas().shape(), &[self.searched()]].concat();
        let sampling = self.sampling.slice(self.samples.start..self.samples.start + self.searched());
        Ok(TimeSeries { data: snr.reshape(shape)?, sampling })
    }
}

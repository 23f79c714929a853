//! Looks at the SNR of one template at one time, as a sum over frequencies.
//!
//! A signal that matches gains its SNR evenly from parts of the band in which the template has equal power, and a glitch does
//! not. χ² measures the difference: with p parts whose sums are zⱼ and add up to z, it is p·Σ |zⱼ − z/p|².

use std::f64::consts::TAU;

use super::search::Search;
use crate::prelude::*;
use crate::{Complex, Expr, KeepDims, Real};

/// The band goes in rows of this many bins. A bin's phase factor is then the product of two from short lists, and a sum up to
/// some bin is that of whole rows and of the start of one more.
const ROW: usize = 256;

/// What each bin adds to one correlation: its element of `rows`, times the factor of its row.
pub(super) struct Terms<T: Real> {
    rows: Expr<Complex<T>>,
    factors: Expr<Complex<T>>,
}

/// The numbers up to `len` along the last axis of `like`.
fn counting(like: Expr<u64>, len: usize) -> Expr<u64> {
    like.slice(-1, ..0).pad_to(len).indices(-1)
}

impl<T: Real> Terms<T> {
    fn by_row(&self) -> Expr<Complex<T>> {
        self.rows.sum(-1) * self.factors
    }

    pub fn sum(&self) -> Expr<Complex<T>> {
        self.by_row().sum(KeepDims(-1))
    }

    /// The sum of the bins before each of `ends`.
    fn sums_before(&self, ends: Expr<u64>) -> Expr<Complex<T>> {
        let (row, place) = (ends / ROW as u64, (ends % ROW as u64).new_axis(-1));
        let whole = self.by_row().cumsum(-1).pad(-1, 1, 0).take_along(-1, row);
        let last = self.rows.take_along(-2, row.new_axis(-1));
        let start = last.indices(-1).less(place).select(last, Complex::from(T::zero())).sum(-1);
        whole + start * self.factors.take_along(-1, row)
    }
}

impl<T: Real> Search<'_, T> {
    /// The terms of `template` and `data` at a `position` among a row's searched samples. That has a last axis of length 1.
    pub fn terms(&self, template: Expr<Complex<T>>, data: Expr<Complex<T>>, position: Expr<u64>) -> Terms<T> {
        let (band, len) = (&self.bank.band, self.len as u64);
        let first = (self.samples.start as i128 - self.lag as i128).rem_euclid(len.into()) as u64;
        let (sample, rows) = ((position + first) % len, band.len().div_ceil(ROW));
        // Whole turns are dropped in integers, where that rounds nothing.
        let phase =
            |bin: Expr<u64>| Expr::<Complex<T>>::cis((bin * sample % len).cast::<T>() * T::narrow(TAU / len as f64));
        let products = (template.conj() * data).pad_to(rows * ROW).frames(ROW, ROW);
        Terms {
            rows: products * phase(counting(sample, ROW)).new_axis(-2),
            factors: phase(counting(sample, rows) * ROW as u64 + band.start as u64),
        }
    }

    /// χ² over so many `bins`, from the `terms` of `template` and the `factor` that makes an SNR of their sum.
    pub fn chi_squared(
        &self,
        terms: Terms<T>,
        (template, weights): (Expr<Complex<T>>, Expr<T>),
        factor: Expr<T>,
        bins: usize,
    ) -> Expr<T> {
        let len = self.bank.band.len();
        let power = (template.norm_sqr() * (weights * weights)).cumsum(-1);
        let shares = (counting(power.indices(-1), bins - 1) + 1u64).cast::<T>() / T::narrow(bins as f64);
        // Each part but the last ends before the first bin at which the power is above its share.
        let totals = terms.sums_before(power.search_sorted(power.slice(-1, len - 1..) * shares));
        let parts = (totals.concatenate(-1, terms.sum()) - totals.pad(-1, 1, 0)).scale(factor);
        (parts - parts.mean(KeepDims(-1))).norm_sqr().sum(-1) * T::narrow(bins as f64)
    }
}

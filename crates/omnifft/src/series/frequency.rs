//! Samples in frequency.

use omnifft_core::invalid;

use super::sampling::Sampling;
use super::{TimeSeries, check_replacement, checked_len};
use crate::prelude::*;
use crate::signal::restore;
use crate::{Array, AsView, AsViewMut, Complex, Expr, Norm, Real, Result, Signal, View, ViewMut, fuse};

/// Bins that are `delta_f` hertz apart from 0 on, of a signal that starts at the time `epoch`. It is an operand
/// as its data is.
#[derive(Debug)]
pub struct FrequencySeries<T: Signal> {
    pub(super) data: Array<T>,
    pub(super) sampling: Sampling,
    /// Whether the signal is known to be complex. Below three samples, the number of bins does not tell.
    pub(super) of_complex: bool,
}

impl<T: Signal> FrequencySeries<T> {
    /// A copy of `data` on the current scheme, with an epoch of 0, as the first bins of a signal of `signal_len`
    /// samples. Any that it has beyond them are zero. With more than `signal_len / 2 + 1` bins it is two-sided.
    pub fn new(data: &(impl AsView<Element = T> + ?Sized), delta_f: f64, signal_len: usize) -> Result<Self> {
        Self::from_array(Array::from_data(data)?, delta_f, signal_len)
    }

    /// [`new`](Self::new), with no copy.
    pub fn from_array(data: Array<T>, delta_f: f64, signal_len: usize) -> Result<Self> {
        let bins = checked_len(&data)?;
        if signal_len < bins {
            return Err(invalid!("a signal of {signal_len} samples cannot have {bins} bins"));
        }
        Ok(Self { data, sampling: Sampling::in_frequency(signal_len, delta_f)?, of_complex: false })
    }

    /// The same bins, of a signal that starts at another time.
    #[must_use]
    pub fn with_epoch(self, epoch: f64) -> Self {
        Self { sampling: self.sampling.with_epoch(epoch), ..self }
    }

    /// Other values at the same frequencies, such as the result of math on this series. The last axis must be as long.
    pub fn with_data<U: Signal>(&self, data: Array<U>) -> Result<FrequencySeries<U>> {
        check_replacement(&data, self.len())?;
        Ok(FrequencySeries { data, sampling: self.sampling, of_complex: self.of_complex })
    }

    /// The bins.
    pub fn data(&self) -> &Array<T> {
        &self.data
    }

    /// The bins, to be changed.
    pub fn data_mut(&mut self) -> ViewMut<'_, T> {
        self.data.view_mut()
    }

    /// The number of bins along the last axis, which is never 0.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.data.shape()[self.data.shape().len() - 1]
    }

    /// The bins, without their frequencies.
    pub fn into_array(self) -> Array<T> {
        self.data
    }

    /// The frequency between bins.
    pub fn delta_f(&self) -> f64 {
        self.sampling.delta_f
    }

    /// The time at which the signal starts.
    pub fn epoch(&self) -> f64 {
        self.sampling.time(0)
    }

    /// The number of samples in the signal.
    pub fn signal_len(&self) -> usize {
        self.sampling.len
    }

    /// The time between the signal's samples.
    pub fn delta_t(&self) -> f64 {
        self.sampling.delta_t
    }

    /// The frequency of each bin. In a two-sided series those from half the sample rate on are negative, as in
    /// [`fftfreq`](crate::fft::fftfreq).
    pub fn sample_frequencies(&self) -> Vec<f64> {
        let wraps = |bin: usize| self.is_two_sided() && 2 * bin >= self.signal_len();
        let signed = |bin: usize| bin as f64 - if wraps(bin) { self.signal_len() as f64 } else { 0.0 };
        (0..self.len()).map(|bin| signed(bin) * self.delta_f()).collect()
    }

    pub(super) fn is_two_sided(&self) -> bool {
        self.of_complex || self.len() > self.signal_len() / 2 + 1
    }
}

impl<T: Real> FrequencySeries<Complex<T>> {
    fn in_time<S: Signal<Real = T>>(&self) -> Result<TimeSeries<S>> {
        let len = self.signal_len();
        let transform = fuse(|bins: Expr<Complex<T>>, delta_f: Expr<T>| {
            restore::<S>(bins.pad_to(crate::signal::bins::<S>(len)), &[-1], len, Norm::None).scale(delta_f)
        });
        Ok(TimeSeries { data: transform.apply((&self.data, T::narrow(self.delta_f())))?, sampling: self.sampling })
    }

    /// The real signal that has this one-sided spectrum.
    pub fn to_time_series(&self) -> Result<TimeSeries<T>> {
        if self.is_two_sided() {
            return Err(invalid!("this spectrum is two-sided, so its signal is complex; use to_complex_time_series"));
        }
        self.in_time()
    }

    /// The complex signal that has these bins, and zeros in the rest.
    pub fn to_complex_time_series(&self) -> Result<TimeSeries<Complex<T>>> {
        self.in_time()
    }
}

impl<T: Signal> AsView for FrequencySeries<T> {
    type Element = T;

    fn as_view(&self) -> View<'_, T> {
        self.data.view()
    }
}

impl<T: Signal> AsViewMut for FrequencySeries<T> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.data_mut()
    }
}

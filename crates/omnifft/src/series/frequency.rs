//! Samples in frequency.

use omnifft_core::internal::try_vec;
use omnifft_core::invalid;

use super::sampling::{Sampling, agree, check_spacing, snapped};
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

    /// The one-sided series at another spacing, by straight lines between its bins, up to its last frequency.
    ///
    /// This is computed on the host, because positions need `f64`, which some devices lack. The result is on the
    /// series' own scheme.
    pub fn interpolate(&self, delta_f: f64) -> Result<Self> {
        check_spacing("delta_f", delta_f)?;
        if self.is_two_sided() {
            return Err(invalid!("interpolate needs a one-sided series, and this one is two-sided"));
        }
        let (ratio, last) = (self.delta_f() / delta_f, self.len() - 1);
        let bins = ((last as f64 * ratio * (1.0 + 1e-12)) as usize).saturating_add(1);
        let (old, mut shape, parts) = (self.data.to_vec()?, self.data.shape().to_vec(), T::DTYPE.parts());
        let mut values = try_vec((old.len() / self.len() * parts).saturating_mul(bins))?;
        for row in bytemuck::cast_slice::<T, T::Real>(&old).chunks(self.len() * parts) {
            values.extend((0..bins * parts).map(|at| {
                let exact = (at / parts) as f64 / ratio;
                let position = snapped(exact, 4.0 * f64::EPSILON * exact).min(last as f64);
                let [left, right] =
                    [position, position.ceil()].map(|bin| row[bin as usize * parts + at % parts].widen());
                T::Real::narrow(between(left, right, position.fract()))
            }));
        }
        shape.splice(shape.len() - 1.., [bins]);
        let data = self.data.scheme().run(|| Array::from_data(bytemuck::cast_slice(&values)))?.reshape(&shape[..])?;
        let exact_len = self.signal_len() as f64 * ratio;
        let len = (exact_len.round() as usize).max(2 * (bins - 1)).max(1);
        let mut sampling = self.sampling.with_len(len);
        sampling.delta_f = delta_f;
        if !agree(exact_len, len as f64) {
            sampling = Sampling::in_frequency(len, delta_f)?.with_epoch(self.epoch());
        }
        Ok(Self { data, sampling, of_complex: false })
    }

    fn is_two_sided(&self) -> bool {
        self.of_complex || self.len() > self.signal_len() / 2 + 1
    }
}

/// The point that is `part` of the way from `left` to `right`. Next to an infinity it is that infinity.
fn between(left: f64, right: f64, part: f64) -> f64 {
    match right - left {
        _ if part == 0.0 => left,
        step if step.is_finite() => left + step * part,
        _ => left * (1.0 - part) + right * part,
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

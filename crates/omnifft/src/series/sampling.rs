//! Where a series' samples and bins lie.

use std::ops::{Bound, Range, RangeBounds};

use omnifft_core::invalid;

use crate::Result;

/// The times of a signal's samples and the spacing of its spectrum.
///
/// An `f64` resolves a GPS time to 0.2 µs, and the reciprocal of a reciprocal can miss by a bit. So that no rounding adds
/// up, a slice keeps the origin and counts samples from it, and a transform keeps both spacings.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sampling {
    origin: f64,
    /// The samples between the origin and the signal's first.
    skipped: usize,
    /// The samples in the signal.
    pub len: usize,
    pub delta_t: f64,
    pub delta_f: f64,
}

impl Sampling {
    pub fn in_time(len: usize, delta_t: f64) -> Result<Self> {
        check_spacing("delta_t", delta_t)?;
        Ok(Self { origin: 0.0, skipped: 0, len, delta_t, delta_f: 0.0 }.with_len(len))
    }

    pub fn in_frequency(len: usize, delta_f: f64) -> Result<Self> {
        check_spacing("delta_f", delta_f)?;
        Ok(Self { origin: 0.0, skipped: 0, len, delta_t: whole_rate(len as f64 * delta_f).recip(), delta_f })
    }

    pub fn with_epoch(self, epoch: f64) -> Self {
        Self { origin: epoch, skipped: 0, ..self }
    }

    /// The same samples, all so many seconds later.
    pub fn delayed(self, seconds: f64) -> Self {
        Self { origin: self.origin + seconds, ..self }
    }

    /// A longer or shorter signal, with the same start and sample rate.
    pub fn with_len(self, len: usize) -> Self {
        Self { len, delta_f: Self { len, ..self }.duration().recip(), ..self }
    }

    /// A whole sample rate is exact where `delta_t` is not.
    pub fn duration(&self) -> f64 {
        let rate = self.sample_rate();
        if rate.fract() == 0.0 { self.len as f64 / rate } else { self.len as f64 * self.delta_t }
    }

    pub fn slice(self, samples: Range<usize>) -> Self {
        if samples.len() == self.len {
            return self;
        }
        Self { skipped: self.skipped + samples.start, ..self.with_len(samples.len()) }
    }

    pub fn time(&self, sample: usize) -> f64 {
        self.origin + (self.skipped + sample) as f64 * self.delta_t
    }

    pub fn sample_rate(&self) -> f64 {
        whole_rate(self.delta_t.recip())
    }

    /// The samples whose times lie in `times`, if there are some and they all exist.
    pub fn samples_within(&self, times: &impl RangeBounds<f64>) -> Option<Range<usize>> {
        let all = self.skipped..self.skipped + self.len;
        let found = points_within(times, self.origin, self.delta_t, all.clone())?;
        (all.start <= found.start && found.end <= all.end).then(|| found.start - all.start..found.end - all.start)
    }
}

pub(super) fn check_spacing(name: &str, spacing: f64) -> Result<()> {
    match spacing > 0.0 && spacing.is_finite() {
        true => Ok(()),
        false => Err(invalid!("a series needs a finite {name} above 0, got {spacing}")),
    }
}

/// The whole number within `slack` of `value`, or else `value`.
pub(super) fn snapped(value: f64, slack: f64) -> f64 {
    if (value - value.round()).abs() <= slack { value.round() } else { value }
}

/// A sample rate that misses a whole number only by the rounding of a reciprocal or two is that number.
fn whole_rate(rate: f64) -> f64 {
    snapped(rate, 2.0 * f64::EPSILON * rate)
}

/// The numbers of the points `origin + k·spacing` that lie in `range`, whose open ends are those of `open`. A bound
/// that misses a point only by rounding is on it. `None` if there are none, or if the range starts before the origin.
pub(super) fn points_within(
    range: &impl RangeBounds<f64>,
    origin: f64,
    spacing: f64,
    open: Range<usize>,
) -> Option<Range<usize>> {
    let position = |value: f64| {
        let exact = (value - origin) / spacing;
        let slack = 1e-12 * exact.abs() + f64::EPSILON * origin.abs() / spacing;
        Some(snapped(exact, slack)).filter(|&at| at >= 0.0)
    };
    let from = |value| position(value).map(|at| at.ceil() as usize);
    let after = |value| position(value).map(|at| (at.floor() + 1.0) as usize);
    let start = match range.start_bound() {
        Bound::Included(&value) => from(value)?,
        Bound::Excluded(&value) => after(value)?,
        Bound::Unbounded => open.start,
    };
    let end = match range.end_bound() {
        Bound::Included(&value) => after(value)?,
        Bound::Excluded(&value) => from(value)?,
        Bound::Unbounded => open.end,
    };
    (start < end).then_some(start..end)
}

/// Whether two spacings are the same but for rounding.
pub(super) fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.abs()
}

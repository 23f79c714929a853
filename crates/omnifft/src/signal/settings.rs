//! What a [`Segments`](super::Segments) comes to in one call, and the steps that its methods share.

use omnifft_core::invalid;

use super::{Average, Detrend, Scaling, spectrum, table};
use crate::prelude::*;
use crate::{Array, Expr, Norm, Real, Result, Signal, View};

/// `istft` refuses a window that covers some sample with less than this part of its largest squared weight.
const LEAST_COVER: f64 = 1e-10;

/// The settings of one call.
#[derive(Debug)]
pub(super) struct Settings {
    pub len: usize,
    pub hop: usize,
    pub fft_len: usize,
    pub detrend: Detrend,
    pub scaling: Scaling,
    pub average: Average,
    pub window: Vec<f64>,
    /// The factor on a segment's spectrum.
    pub scale: f64,
}

impl Settings {
    /// The zeros before and after so many samples.
    pub fn padding(&self, samples: usize) -> [usize; 2] {
        let beyond_first = samples.saturating_sub(self.len % 2);
        [self.len / 2, self.len / 2 + (self.hop - beyond_first % self.hop) % self.hop]
    }

    /// The window with the scaling in it, if the signal and its `padding` fill a segment.
    pub fn window_for<T: Signal>(&self, signal: &View<'_, T>, padding: usize) -> Result<Array<T::Real>> {
        if signal.shape().last().is_none_or(|samples| samples + padding < self.len) {
            return Err(invalid!("a signal of shape {:?} is shorter than one segment of {}", signal.shape(), self.len));
        }
        table(signal, self.len, |at| Real::narrow(self.window[at] * self.scale))
    }

    pub fn detrended<T: Signal>(&self, signal: Expr<T>, window: Expr<T::Real>) -> Expr<T> {
        let mut segments = signal.frames(self.len, self.hop);
        if self.detrend != Detrend::None {
            segments = segments - segments.mean(-1).new_axis(-1);
        }
        if self.detrend == Detrend::Linear && self.len > 1 {
            // This line has a mean of 0 and a mean square of 1.
            let [middle, spread] = [(self.len - 1) as f64 / 2.0, (12.0 / ((self.len as f64).powi(2) - 1.0)).sqrt()];
            let line = (window.indices(0).cast::<T::Real>() - T::Real::narrow(middle)) * T::Real::narrow(spread);
            segments = segments - segments.scale(line).mean(-1).new_axis(-1).scale(line);
        }
        segments
    }

    pub fn spectra<T: Signal>(&self, signal: Expr<T>, window: Expr<T::Real>) -> Expr<T::Spectrum> {
        spectrum(self.detrended(signal, window).scale(window).pad_to(self.fft_len), &[-1], Norm::None)
    }

    /// The largest weight.
    pub fn top(&self) -> f64 {
        self.window.iter().fold(f64::MIN_POSITIVE, |top, weight| weight.abs().max(top))
    }

    /// The largest weight, and for each sample of a hop the sum of the squared weights that cover it, in units of that.
    pub fn covers(&self) -> Result<(f64, Vec<f64>)> {
        let top = self.top();
        let cover =
            |phase: usize| self.window[phase..].iter().step_by(self.hop).map(|weight| (weight / top).powi(2)).sum();
        let covers = Vec::from_iter((0..self.hop).map(cover));
        match covers.iter().any(|&cover| cover <= LEAST_COVER) {
            true => {
                Err(invalid!("with this window and overlap some samples have no weight, so istft cannot restore them"))
            }
            false => Ok((top, covers)),
        }
    }
}

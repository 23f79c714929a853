//! Tells when a power has left the range of its type. Samples near 10⁻²¹ fit `f32`, and their squares do not.

use omnifft_core::invalid;

use crate::vectorize::{max_axis, min_axis};
use crate::{Array, Expr, Real, Result, Signal, View};

/// The magnitude of the larger part.
pub(crate) fn size<T: Signal>(value: Expr<T>) -> Expr<T::Real> {
    if T::DTYPE.is_complex() { value.re().abs().max(value.im().abs()) } else { value.re().abs() }
}

/// The greatest power of two that is at most `peak`, or 1 if that is not a normal number. Dividing by it rounds nothing.
pub(crate) fn unit<T: Real>(peak: Expr<T>) -> Expr<T> {
    // Just below the greatest powers, the reciprocal is still a normal number.
    let exponent = peak.min(T::min_positive_value().recip()).to_bits() & Expr::constant(T::infinity()).to_bits();
    (peak.is_finite() & peak.greater_equal(T::min_positive_value())).select(Expr::<T>::from_bits(exponent), T::one())
}

/// An error if a row of `power` has overflowed, or has lost more to underflow than to the rounding of its greatest value.
///
/// `power` has the shape `[.., segments, bins]`, and `gain` is the power that it gives to noise of variance 1. `peaks`
/// gives the greatest [`size`] in each segment, before and after detrending.
pub(super) fn check_power<T: Real>(
    power: View<'_, T>,
    gain: f64,
    peaks: impl FnOnce() -> Result<[Array<T>; 2]>,
) -> Result<()> {
    let [least, most, epsilon] = [T::min_positive_value(), T::max_value(), T::epsilon()].map(Real::widen);
    let &[.., segments, bins] = power.shape() else { unreachable!("a power has segments and bins") };
    let widened = |values: Array<T>| values.to_vec().map(|values| Vec::from_iter(values.into_iter().map(Real::widen)));
    // A spectrum's rounding errors are about eps² of its top. If that is in this range, subnormals are finer than they are.
    let is_safe = |top: f64| (least / epsilon..=most).contains(&top);
    let tops = widened(max_axis(&power, -1)?)?;
    if tops.iter().all(|top| top.is_finite()) && tops.chunks(segments).all(|row| row.iter().copied().any(is_safe)) {
        return Ok(());
    }
    // Detrending can leave nothing at 0 Hz.
    let bottoms = widened(min_axis(&power.slice(-1, usize::from(bins > 1)..)?, -1)?)?;
    let [peaks, residues] = peaks()?;
    let (peaks, residues) = (widened(peaks)?, widened(residues)?);
    for first in (0..tops.len()).step_by(segments) {
        // A segment with a NaN or an infinity has no power to judge, and silence has none to lose.
        let judged = (first..first + segments).filter(|&at| peaks[at] > 0.0 && peaks[at].is_finite());
        let greatest = |values: &[f64]| judged.clone().map(|at| values[at]).fold(0.0, f64::max);
        let (top, peak) = (greatest(&tops), greatest(&peaks));
        let overflows = judged.clone().any(|at| !tops[at].is_finite());
        // Rounding moves a bin by about eps·√(bin·top), and underflow by eps·least.
        let is_coarse = !is_safe(top) && judged.clone().any(|at| bottoms[at].sqrt() * top.sqrt() < least);
        // A constant has no power once it is detrended, and large samples have so little only if a window hides them.
        let cancels = greatest(&residues) <= 8.0 * epsilon * peak || (peak * epsilon).powi(2) * gain >= least;
        if overflows || (is_coarse && !cancels) {
            return Err(invalid!(
                "the power of samples up to {peak:.1e} is outside the range of {}, {least:.1e} to {most:.1e}; \
                 scale them nearer 1, or use f64 or TimeSeries::psd_f64",
                T::DTYPE
            ));
        }
    }
    Ok(())
}

//! Tells when a power has left the range of its type. Samples near 10⁻²¹ fit `f32`, and their squares do not.

use num_traits::Float;
use omnifft_core::invalid;

use crate::prelude::*;
use crate::vectorize::{max_axis, min_axis};
use crate::{Array, Element, Expr, Real, Result, Signal, View, fuse};

/// The magnitude of the larger part.
pub(crate) fn size<T: Signal>(value: Expr<T>) -> Expr<T::Real> {
    if T::DTYPE.is_complex() { value.re().abs().max(value.im().abs()) } else { value.re().abs() }
}

/// The greatest [`size`] in each row.
pub(crate) fn peaks<T: Signal>(signal: &View<'_, T>) -> Result<Array<T::Real>> {
    fuse(|x: Expr<T>| size(x).max_axis(-1)).apply(signal)
}

/// An error if the `power` of a row of `signal` has overflowed, or has lost more to underflow than to rounding.
///
/// `power` has the shape `[.., segments, bins]`, and `gain` is the power that it gives to noise of variance 1.
pub(super) fn check_power<T: Signal>(signal: &View<'_, T>, power: View<'_, T::Real>, gain: f64) -> Result<()> {
    let [least, most, epsilon] =
        [T::Real::min_positive_value(), T::Real::max_value(), T::Real::epsilon()].map(Real::widen);
    // A spectrum's rounding errors are about eps² of its top. If that is in this range, subnormals are finer than they are.
    let is_safe = |top: &T::Real| (least / epsilon..=most).contains(&top.widen());
    // One segment of each row nearly always settles it, and spares a pass over the rest.
    let middle = power.shape()[power.shape().len() - 2] / 2;
    if max_axis(&power.clone().index_axis(-2, middle)?, -1)?.to_vec()?.iter().all(is_safe) {
        return Ok(());
    }
    let (tops, bottoms) = (max_axis(&power, [-2, -1])?.to_vec()?, min_axis(&power, [-2, -1])?.to_vec()?);
    for ((top, bottom), peak) in tops.into_iter().zip(bottoms).zip(peaks(signal)?.to_vec()?) {
        let peak = peak.widen();
        // Larger samples have so little power only if it cancels, as a constant's does when it is detrended.
        let underflows = bottom.widen() < least && (peak * epsilon).powi(2) * gain < least;
        if peak > 0.0 && peak.is_finite() && !is_safe(&top) && (underflows || !top.is_finite()) {
            return Err(invalid!(
                "the power of samples up to {peak:.1e} is outside the range of {}, {least:.1e} to {most:.1e}; \
                 scale them nearer 1, or use f64 or TimeSeries::psd_f64",
                T::Real::DTYPE
            ));
        }
    }
    Ok(())
}

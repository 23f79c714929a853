//! Keeps a NaN or an infinity within the reach of a filter.
//!
//! An FFT spreads one over every value of its block, where a sum of products spoils only the results that have it in a
//! term. That is rare, so it is looked for in the result, and the work is then done again with more care.

use num_traits::{Float, One, Zero};

use crate::prelude::*;
use crate::{Array, Expr, Real, Result, Signal, View};

/// Whether a filter's result has blocks that are not finite. It has one every `hop` values along each of `axes`.
pub(super) fn is_spoilt<T: Signal>(result: &Array<T>, axes: &[isize], hop: usize) -> Result<bool> {
    let step = isize::try_from(hop).unwrap_or(isize::MAX);
    let is_cut = |part: &View<'_, T>, axis: isize| part.shape()[axis as usize] > hop;
    let firsts = axes.iter().try_fold(result.view(), |part, &axis| match is_cut(&part, axis) {
        true => part.step_by(axis, step),
        false => part.slice(axis, ..1),
    });
    Ok(bytemuck::cast_slice::<T, T::Real>(&firsts?.to_vec()?).iter().any(|part| !part.is_finite()))
}

/// Whether [`confined`] can tell every count of up to so many terms from the next, in spite of an FFT's rounding.
pub(super) fn can_count<T: Signal>(terms: usize) -> bool {
    terms as f64 * T::Real::epsilon().widen() <= 1.0 / 32.0
}

/// What `convolve` would give by sums of products. It is bilinear, and right for finite values.
///
/// The other terms are counted by convolutions too. A real result is infinite if they all are, with one sign, and any
/// other is NaN.
pub(super) fn confined<T: Signal>(
    [x, y]: [&View<'_, T>; 2],
    convolve: impl Fn(&Array<T>, &Array<T>) -> Result<Array<T>>,
) -> Result<Array<T>> {
    let [x, y] = [Parts::of(x)?, Parts::of(y)?];
    let finite = convolve(&x.finite, &y.finite)?;
    // Terms in which x is not finite, and then those in which only y is not.
    let count =
        (&convolve(&x.is_bad, &Array::full(y.is_bad.shape(), one::<T>())?)? + &convolve(&x.is_good, &y.is_bad)?)?;
    let signs = (&convolve(&x.infinite_sign, &(&y.finite_sign + &y.infinite_sign)?)?
        + &convolve(&x.finite_sign, &y.infinite_sign)?)?;
    let join = |finite: Expr<T>, count: Expr<T>, signs: Expr<T>| {
        let (count, signs, half) = (count.re(), signs.re(), T::Real::narrow(0.5));
        let nan = Expr::from(T::Real::nan());
        let spoilt: Expr<T> = match T::DTYPE.is_complex() {
            true => Expr::<crate::Complex<T::Real>>::new(nan, nan).cast(),
            false => (count - signs.abs()).less(half).select(signs * T::Real::infinity(), nan).cast(),
        };
        count.less(half).select(finite, spoilt)
    };
    join.apply((&finite, &count, &signs))
}

fn one<T: Signal>() -> T {
    bytemuck::cast_slice(&[T::Real::one(), T::Real::zero()])[0]
}

/// An operand, taken apart. Each array is 0 wherever its name does not apply.
struct Parts<T> {
    finite: Array<T>,
    is_good: Array<T>,
    is_bad: Array<T>,
    finite_sign: Array<T>,
    infinite_sign: Array<T>,
}

impl<T: Signal> Parts<T> {
    fn of(values: &View<'_, T>) -> Result<Self> {
        let split = |value: Expr<T>| {
            let (is_good, zero) = (value.is_finite(), Expr::from(T::Real::zero()).cast::<T>());
            let sign = value.re().greater(T::Real::zero()).cast::<T>() - value.re().less(T::Real::zero()).cast::<T>();
            let where_good = |value: Expr<T>| is_good.select(value, zero);
            (
                where_good(value),
                is_good.cast::<T>(),
                (!is_good).cast::<T>(),
                where_good(sign),
                is_good.select(zero, sign),
            )
        };
        let (finite, is_good, is_bad, finite_sign, infinite_sign) = split.apply(values)?;
        Ok(Self { finite, is_good, is_bad, finite_sign, infinite_sign })
    }
}

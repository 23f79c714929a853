//! The built-in reductions. Each result stays on the device, and [`Array::item`] reads a single value.

use bytemuck::Zeroable;
use omnifft_core::internal::reducers::{averaging, extreme, locating, not_a_number, summing};
use omnifft_core::internal::{Reduction, axes_mask, reduce, reduce_slice};
use omnifft_core::{Array, AsView, Axes, ReducedAxes, Result, View, invalid};
use omnifft_ir::{Element, Number};

/// Runs `reduction`. A line with no elements gives `empty`, or else is an error.
#[inline]
pub(crate) fn fold<T: Element, U: Element, A: ReducedAxes>(
    name: &str,
    reduction: &Reduction,
    data: &(impl AsView<Element = T> + ?Sized),
    axes: A,
    empty: Option<U>,
) -> Result<Array<U>> {
    match (data.plain(), axes.axes().list().as_deref()) {
        (Some(slice @ [_, ..]), None | Some([0 | -1])) if !A::ARE_KEPT => reduce_slice(reduction, slice),
        (_, axes) => fold_view(name, reduction, data.as_view(), (axes, A::ARE_KEPT), empty),
    }
}

fn fold_view<T: Element, U: Element>(
    name: &str,
    reduction: &Reduction,
    data: View<'_, T>,
    (axes, are_kept): (Option<&[isize]>, bool),
    empty: Option<U>,
) -> Result<Array<U>> {
    let shape = data.shape();
    let refuse = || invalid!("{name} needs at least one value, but runs along an empty axis of shape {shape:?}");
    let mask = axes_mask(axes, shape.len())?;
    let reduced = reduce(reduction, &data, mask, || empty.ok_or_else(refuse))?;
    let kept_len = |axis: usize| if mask >> axis & 1 == 1 { 1 } else { shape[axis] };
    if are_kept { reduced.reshape(Vec::from_iter((0..shape.len()).map(kept_len))) } else { Ok(reduced) }
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $all:ident, $along:ident: $family:ident -> $output:ty = $reduction:expr, $empty:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// The result is an array of rank 0, which [`Array::item`] reads.
        pub fn $all<T: $family>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<$output>> {
            $along(data, ..)
        }

        #[doc = concat!("[`", stringify!($all), "`] along one axis or several, which the result has only if they are in a [`KeepDims`](omnifft_core::KeepDims).")]
        pub fn $along<T: $family>(data: &(impl AsView<Element = T> + ?Sized), axes: impl ReducedAxes) -> Result<Array<$output>> {
            fold(stringify!($all), $reduction, data, axes, $empty)
        }
    )*};
}
reductions! {
    /// The pairwise sum, which is 0 for empty data. Integers and `bool`s are summed in 64 bits.
    sum, sum_axis: Element -> T::Sum = summing::<T>(), Some(Zeroable::zeroed());
    /// The mean, which is NaN for empty data. For integers and `bool`s it is an `f64`.
    mean, mean_axis: Element -> T::Mean = averaging::<T>(), Some(not_a_number());
    /// The least element, or NaN if there is one. Empty data is an error.
    min, min_axis: Number -> T = extreme::<T, false>(), None;
    /// The greatest element, or NaN if there is one. Empty data is an error.
    max, max_axis: Number -> T = extreme::<T, true>(), None;
    /// The index in C order of the first NaN, or else of the first least element. Empty data is an error.
    argmin, argmin_axis: Number -> u64 = locating::<T, false>(), None;
    /// The index in C order of the first NaN, or else of the first greatest element. Empty data is an error.
    argmax, argmax_axis: Number -> u64 = locating::<T, true>(), None;
}

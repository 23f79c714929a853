//! Methods of [`ArrayExpr`] as plain functions of arrays. Each result stays on the device.

use num_complex::Complex;
use omnifft_core::internal::resolve_axis;
use omnifft_core::{Array, AsView, PadMode, ReducedAxes, Result, Scheme, invalid};
use omnifft_ir::{Element, Expr, Integer, Number, Real};

use crate::{ArrayExpr, fuse};

/// [`ArrayExpr::take`]: the elements at `indices` along `axis`. One that is out of range gives zero.
pub fn take<T: Element, I: Integer>(
    data: &(impl AsView<Element = T> + ?Sized),
    axis: isize,
    indices: &(impl AsView<Element = I> + ?Sized),
) -> Result<Array<T>> {
    fuse(|x: Expr<T>, indices: Expr<I>| x.take(axis, indices)).apply((data.as_view(), indices.as_view()))
}

/// [`ArrayExpr::take_along`]: [`take`] with indices for each line.
pub fn take_along<T: Element, I: Integer>(
    data: &(impl AsView<Element = T> + ?Sized),
    axis: isize,
    indices: &(impl AsView<Element = I> + ?Sized),
) -> Result<Array<T>> {
    fuse(|x: Expr<T>, indices: Expr<I>| x.take_along(axis, indices)).apply((data.as_view(), indices.as_view()))
}

/// [`ArrayExpr::search_sorted`]: how many of the `sorted` elements are at most each of `values`.
pub fn search_sorted<T: Number>(
    sorted: &(impl AsView<Element = T> + ?Sized),
    values: &(impl AsView<Element = T> + ?Sized),
) -> Result<Array<u64>> {
    fuse(|sorted: Expr<T>, values: Expr<T>| sorted.search_sorted(values)).apply((sorted.as_view(), values.as_view()))
}

/// The positions, in C order over all axes, and the values of the elements that pass the elementwise `test`.
///
/// Only their number comes back from a device, and the call waits for that.
pub fn find<T: Element>(
    data: &(impl AsView<Element = T> + ?Sized),
    test: impl Fn(Expr<T>) -> Expr<bool>,
) -> Result<(Array<u64>, Array<T>)> {
    let data = data.as_view();
    let found = |x: Expr<T>, capacity| {
        let flat = data.shape().iter().fold(x.new_axis(0), |x, _| x.merge_axes(0));
        flat.find(test(flat), capacity)
    };
    let count = fuse(|x: Expr<T>| found(x, 0).0).apply(&data)?.item()?;
    let collect = fuse(|x: Expr<T>| {
        let (_, positions, values) = found(x, count as usize);
        (positions, values)
    });
    collect.apply(&data)
}

/// [`ArrayExpr::cumsum`]: the sum up to each element along `axis`.
pub fn cumsum<T: Element>(data: &(impl AsView<Element = T> + ?Sized), axis: isize) -> Result<Array<T::Sum>> {
    fuse(|x: Expr<T>| x.cumsum(axis)).apply(data.as_view())
}

/// [`ArrayExpr::moving_sum`]: the sum of each `window` elements in a row along `axis`.
pub fn moving_sum<T: Element>(
    data: &(impl AsView<Element = T> + ?Sized),
    axis: isize,
    window: usize,
) -> Result<Array<T::Sum>> {
    fuse(|x: Expr<T>| x.moving_sum(axis, window)).apply(data.as_view())
}

/// The median of all elements, as an array of rank 0. It is NaN if there is one, or no element.
pub fn median<T: Number>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T::Mean>> {
    median_axis(data, ..)
}

/// [`median`] along one axis or several.
pub fn median_axis<T: Number>(
    data: &(impl AsView<Element = T> + ?Sized),
    axes: impl ReducedAxes + Clone,
) -> Result<Array<T::Mean>> {
    fuse(|x: Expr<T>| x.median(axes.clone())).apply(data.as_view())
}

/// [`ArrayExpr::pad_with`]: the array with copies of its own elements before and after it along `axis`.
pub fn pad_with<T: Element>(
    data: &(impl AsView<Element = T> + ?Sized),
    axis: isize,
    before: usize,
    after: usize,
    mode: PadMode,
) -> Result<Array<T>> {
    fuse(|x: Expr<T>| x.pad_with(axis, before, after, mode)).apply(data.as_view())
}

/// [`ArrayExpr::iq`]: complex values from the pairs along the last axis.
pub fn iq<F: Real, T: Number>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<Complex<F>>> {
    fuse(|x: Expr<T>| x.iq::<F>()).apply(data.as_view())
}

/// Arrays of one shape along a new axis, which is `axis` of the result.
pub fn stack<T: Element>(arrays: &[impl AsView<Element = T>], axis: isize) -> Result<Array<T>> {
    let views = Vec::from_iter(arrays.iter().map(AsView::as_view));
    let mut shape = views.first().ok_or_else(|| invalid!("stack needs at least one array"))?.shape().to_vec();
    if let Some(other) = views.iter().find(|view| view.shape() != shape) {
        return Err(invalid!("stack needs arrays of one shape, got {shape:?} and {:?}", other.shape()));
    }
    shape.insert(resolve_axis(axis, shape.len() + 1)?, views.len());
    let scheme = Scheme::for_operands(views.iter().map(|view| view.scheme()))?;
    let mut stacked = Array::unwritten(&scheme, &shape)?;
    for (number, view) in views.iter().enumerate() {
        view.as_raw().check_may_travel(&scheme)?;
        stacked.view_mut().index_axis(axis, number)?.copy_from(view)?;
    }
    Ok(stacked)
}

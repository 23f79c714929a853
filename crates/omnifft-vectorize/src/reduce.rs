//! Sums and peaks. Each result stays on the device, and [`Array::item`] reads a single value.

use omnifft_core::internal::reduce;
use omnifft_core::{Array, AsView, Result, View};
use omnifft_ir::graph::Reduction;
use omnifft_ir::{Element, Real, Signal};

/// Folds all of `data` in C order.
fn reduce_all<T: Element, U: Element>(reduction: Reduction, data: View<'_, T>) -> Result<Array<U>> {
    match data.clone().reshape([data.len()]) {
        Ok(line) => reduce(reduction, line, 0),
        Err(_) => reduce_all(reduction, crate::ufunc(|x| x).apply(&data)?.view()),
    }
}

/// The pairwise sum of all elements, as an array of rank 0. An empty sum is 0.
pub fn sum<T: Signal>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
    reduce_all(Reduction::Sum, data.as_view())
}

/// The pairwise sums along `axis`, which counts from the end if it is negative.
pub fn sum_axis<T: Signal>(data: &(impl AsView<Element = T> + ?Sized), axis: isize) -> Result<Array<T>> {
    reduce(Reduction::Sum, data.as_view(), axis)
}

/// The index in C order of the first NaN or else the first largest element, as an array of rank 0.
/// Empty data is an error.
pub fn argmax<T: Real>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<u64>> {
    reduce_all(Reduction::ArgMax, data.as_view())
}

/// [`argmax`] of each line along `axis`, which counts from the end if it is negative.
pub fn argmax_axis<T: Real>(data: &(impl AsView<Element = T> + ?Sized), axis: isize) -> Result<Array<u64>> {
    reduce(Reduction::ArgMax, data.as_view(), axis)
}

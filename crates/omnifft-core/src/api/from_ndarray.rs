//! ndarray's arrays as views.

use ndarray::{ArrayRef, Dimension};

use omnifft_ir::Element;

use super::{View, ViewMut};
use crate::layout::Layout;
use crate::memory::RawView;
use crate::runtime::Address;

fn raw<'a, T: Element>(first: *const T, shape: &[usize], strides: &[isize]) -> RawView<'a> {
    // ndarray allows any stride on an axis that is never stepped along.
    let moves = |len: usize| len > 1 && !shape.contains(&0);
    let strides = shape.iter().zip(strides).map(|(&len, &stride)| if moves(len) { stride } else { 1 }).collect();
    RawView::host(Address::new(first.cast_mut().cast()), Layout { shape: shape.into(), strides }, T::DTYPE)
}

impl<'a, T: Element, D: Dimension> From<&'a ArrayRef<T, D>> for View<'a, T> {
    fn from(array: &'a ArrayRef<T, D>) -> Self {
        Self::wrap(raw(array.as_ptr(), array.shape(), array.strides()))
    }
}

impl<'a, T: Element, D: Dimension> From<&'a mut ArrayRef<T, D>> for ViewMut<'a, T> {
    fn from(array: &'a mut ArrayRef<T, D>) -> Self {
        Self::wrap(raw(array.as_mut_ptr(), array.shape(), array.strides()))
    }
}

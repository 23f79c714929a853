//! Keeps a NaN or an infinity in a stream within the reach of the taps.
//!
//! The filter's transforms get zeros in their place. Their own response is worked out once, and added to the output as it
//! goes by. That is rare, so it may allocate.

use crate::prelude::*;
use crate::signal::{Mode, convolve_axis};
use crate::vectorize::Out;
use crate::{Array, Expr, Result, Signal, View, fuse};

/// The response that is still to come.
#[derive(Debug)]
pub(super) struct Spill<T: Signal> {
    response: Array<T>,
    /// How much of it has gone by.
    taken: usize,
}

impl<T: Signal> Spill<T> {
    /// Adds the response to those of `samples` that are not finite to `spill`, and gives the others.
    pub fn divert(spill: &mut Option<Self>, samples: &View<'_, T>, taps: &Array<T>) -> Result<Array<T>> {
        let split = |x: Expr<T>| (x.is_finite().select(x, T::zero()), x.is_finite().select(Expr::from(T::zero()), x));
        let (finite, others) = split.apply(samples)?;
        let taps = taps.view().reshape([&vec![1; others.shape().len() - 1][..], taps.shape()].concat())?;
        let mut response = convolve_axis(&others, &taps, Mode::Full, -1)?;
        if let Some(earlier) = spill {
            let len = response.shape()[response.shape().len() - 1];
            response = fuse(|new: Expr<T>, old: Expr<T>| new + old.pad_to(len)).apply((&response, earlier.rest()?))?;
        }
        *spill = Some(Self { response, taken: 0 });
        Ok(finite)
    }

    fn rest(&self) -> Result<View<'_, T>> {
        self.response.slice(-1, self.taken..)
    }

    /// Adds the next `len` samples of the response to the last of `output`.
    pub fn pour(spill: &mut Option<Self>, output: &mut Array<T>, len: usize) -> Result<()> {
        let Some(own) = spill else { return Ok(()) };
        let (rest, axis) = (own.rest()?, output.shape().len() - 1);
        let (left, start) = (rest.shape()[axis], output.shape()[axis] - len);
        let mut reached = output.view_mut().slice(-1, start..start + len.min(left))?;
        (|y: Expr<T>, more: Expr<T>| y + more).apply_in_place((Out, rest.slice(-1, ..len.min(left))?), &mut reached)?;
        own.taken += len;
        spill.take_if(|_| left <= len);
        Ok(())
    }
}

//! Reusable cosine and sine transforms.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use omnifft_ir::Real;

use super::{AsView, AsViewMut, Dispatcher};
use crate::Result;
use crate::math::Direction;
use crate::runtime::{Explanation, Scheme};

/// A discrete cosine or sine transform of one shape on one scheme, in both directions.
///
/// It comes from [`build_dct`](crate::PlanBuilder::build_dct) or [`build_dst`](crate::PlanBuilder::build_dst), and
/// takes operands and is shared as a [`Plan`](crate::Plan) is.
#[derive(Clone)]
pub struct TrigPlan<T> {
    pub(crate) scheme: Scheme,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) element: PhantomData<fn(T) -> T>,
}

impl<T: Real> TrigPlan<T> {
    /// Transforms `signal`, which stays as it is, into `spectrum`.
    #[inline]
    pub fn forward(
        &self,
        signal: &(impl AsView<Element = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Forward, signal, spectrum)
    }

    /// Transforms `spectrum`, which stays as it is, back into `signal`.
    #[inline]
    pub fn inverse(
        &self,
        spectrum: &(impl AsView<Element = T> + ?Sized),
        signal: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Inverse, spectrum, signal)
    }

    /// Replaces a signal with its spectrum.
    pub fn forward_in_place(&self, data: &mut (impl AsViewMut<Element = T> + ?Sized)) -> Result<()> {
        self.dispatcher.run_in_place(&self.scheme, Direction::Forward, data.as_view_mut().into())
    }

    /// Replaces a spectrum with its signal.
    pub fn inverse_in_place(&self, data: &mut (impl AsViewMut<Element = T> + ?Sized)) -> Result<()> {
        self.dispatcher.run_in_place(&self.scheme, Direction::Inverse, data.as_view_mut().into())
    }

    /// The scheme that the plan runs on, whichever is current.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The shape of the signal and of the spectrum, starting with the batch if there is one.
    pub fn shape(&self) -> &[usize] {
        &self.dispatcher.transform.shape
    }

    /// The steps of the forward and then the inverse transform between flat buffers, without running them.
    pub fn explain(&self) -> Result<Explanation> {
        self.dispatcher.explain(&self.scheme)
    }
}

impl<T: Real> Debug for TrigPlan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let transform = self.dispatcher.transform.describe(Direction::Forward);
        write!(f, "TrigPlan<{}> for {transform} on {}", T::DTYPE, self.scheme())
    }
}

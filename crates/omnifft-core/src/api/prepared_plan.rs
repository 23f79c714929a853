//! A plan with its own memory, for calls that must not wait.
#![allow(unsafe_code)]

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use omnifft_ir::Sample;

use super::{AsView, AsViewMut, Plan};
use crate::launch::{FixedCall, Output, Workspace};
use crate::math::Direction::{self, Forward, Inverse};
use crate::memory::{Access, Operand, RawView};
use crate::runtime::Scheme;
use crate::{Error, Result};

/// A [`Plan`] that owns its steps and its scratch, as an audio callback or a time loop needs.
///
/// On `cpu`, from its first call, on any thread and at any alignment, it allocates nothing, takes no lock and plans
/// nothing. On a scheme of one thread it wakes no other. Operands are on the scheme's device, and are flat buffers or have
/// the plan's own layout.
///
/// ```
/// # use omnifft_core::{Plan, PreparedPlan, Result};
/// # use num_complex::Complex32;
/// fn callback(plan: &mut PreparedPlan<f32>, block: &mut [f32], bins: &mut [Complex32]) -> Result<()> {
///     plan.fft(block, bins)?;
///     bins[100..].fill(Complex32::ZERO);
///     plan.ifft(bins, block)
/// }
/// ```
pub struct PreparedPlan<T, S = T> {
    /// By direction, and then by whether it is in place. One that the plan refuses has the reason.
    calls: Vec<Result<FixedCall>>,
    workspace: Workspace,
    types: PhantomData<fn(T) -> S>,
}

impl<T: Sample, S: Sample> Plan<T, S> {
    /// This plan with memory of its own. It plans both directions now, in and out of place.
    pub fn prepare(&self) -> Result<PreparedPlan<T, S>> {
        let mut calls = Vec::new();
        for (direction, in_place) in [(Forward, false), (Forward, true), (Inverse, false), (Inverse, true)] {
            calls.push(match self.dispatcher.fix(&self.scheme, direction, in_place) {
                Err(refusal @ Error::InvalidArgument(_)) => Err(refusal),
                call => Ok(call?),
            });
        }
        let workspace = Workspace::new(&self.scheme, calls.iter().flatten())?;
        Ok(PreparedPlan { calls, workspace, types: PhantomData })
    }
}

impl<T: Sample, S: Sample> PreparedPlan<T, S> {
    /// A transform with no `input` is in place.
    fn run(&mut self, direction: Direction, input: Option<&RawView<'_>>, Output(output): Output<'_>) -> Result<()> {
        let call = &self.calls[2 * usize::from(direction == Inverse) + usize::from(input.is_none())];
        let call = call.as_ref().map_err(Error::clone)?;
        // SAFETY: the workspace was made for every call, and an `Output` is exclusive.
        unsafe {
            match input {
                Some(input) => self.workspace.run(call, &Operand::from_to(input, &output)),
                None => self.workspace.run(call, &[Operand::Array(&output, Access::Update)]),
            }
        }
    }

    /// [`Plan::fft`].
    pub fn fft(
        &mut self,
        signal: &(impl AsView<Element = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized),
    ) -> Result<()> {
        self.run(Forward, Some(&signal.as_view().raw), spectrum.as_view_mut().into())
    }

    /// [`Plan::ifft`].
    pub fn ifft(
        &mut self,
        spectrum: &(impl AsView<Element = S::Spectrum> + ?Sized),
        signal: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.run(Inverse, Some(&spectrum.as_view().raw), signal.as_view_mut().into())
    }

    /// [`Plan::fft_in_place`].
    pub fn fft_in_place(&mut self, data: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized)) -> Result<()> {
        self.run(Forward, None, data.as_view_mut().into())
    }

    /// [`Plan::ifft_in_place`].
    pub fn ifft_in_place(&mut self, data: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized)) -> Result<()> {
        self.run(Inverse, None, data.as_view_mut().into())
    }

    /// The scheme that it runs on, whichever is current.
    pub fn scheme(&self) -> &Scheme {
        self.workspace.scheme()
    }
}

impl<T: Sample, S: Sample> Debug for PreparedPlan<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PreparedPlan<{}> on {}", T::DTYPE, self.scheme())
    }
}

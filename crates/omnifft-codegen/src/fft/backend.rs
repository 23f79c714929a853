//! The generator as an FFT backend.

use std::any::Any;
use std::marker::PhantomData;

use omnifft_core::backend::{FftBackend, FftPlan, Problem, Verdict};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::{Executable, Proposal, Proposals, Request, consider_by_proposal, plan_by_proposal};
use omnifft_core::{Error, Result, Scheme};

use super::Design;
use crate::Gpu;

/// A device type that the generator serves.
pub trait Host: Gpu + Any {
    /// Its kind in a scheme.
    const KIND: &'static str;

    /// Loads its compiler, and describes it.
    fn probe() -> Result<String>;

    /// Whether the generator should take `pipeline`, or leave it to another backend of `scheme`.
    fn weigh(_pipeline: &FullProblem, _design: &Design, _scheme: &Scheme) -> Verdict {
        Verdict::ACCEPT
    }
}

/// The backend `generated` on devices of type `D`.
pub struct Generated<D>(PhantomData<fn(D)>);

impl<D: Host> Generated<D> {
    /// The backend.
    pub const NEW: Self = Self(PhantomData);

    fn device(scheme: &Scheme) -> Result<&D, String> {
        Ok((scheme.device() as &dyn Any).downcast_ref().ok_or("it does not run on this device")?)
    }
}

impl<D: Host> FftBackend for Generated<D> {
    fn name(&self) -> &'static str {
        "generated"
    }

    fn device_kind(&self) -> &'static str {
        D::KIND
    }

    fn default_rank(&self) -> Option<u32> {
        Some(10)
    }

    fn probe(&self) -> Result<String> {
        D::probe()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        consider_by_proposal(self, problem, scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        plan_by_proposal(self, problem, scheme)
    }

    fn fuses(&self) -> bool {
        true
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let (request, scheme) = (request.clone(), scheme.clone());
        let propose = move |variant: usize| {
            let limits = Self::device(&scheme)?.limits();
            let design = match &request {
                Request::Plain(full) => Design::variant(full, limits, variant)?,
                Request::Hooked(hooked) => Design::fused(hooked, limits, variant)?,
            };
            let id = design.to_string();
            let description = match &request {
                Request::Hooked(_) => id.clone(),
                Request::Plain(full) => match D::weigh(full, &design, &scheme) {
                    Verdict::Accept(why) if !why.is_empty() => format!("{design}; {why}"),
                    Verdict::Decline(why) => return Err(why),
                    _ => id.clone(),
                },
            };
            let (passes, batch_scratch_bytes) = (design.passes(), design.scratch_bytes());
            let (is_hooked, scheme) = (matches!(request, Request::Hooked(_)), scheme.clone());
            let build = move || {
                let plan = design.plan(Self::device(&scheme).map_err(Error::Unsupported)?, &scheme)?;
                Ok(if is_hooked { Executable::Kernel(plan) } else { Executable::Plan(plan) })
            };
            Ok(Proposal { description, passes, batch_scratch_bytes, ..Proposal::new(id, build) })
        };
        Ok(Box::new([propose(0)?].into_iter().chain((1..36).filter_map(move |variant| propose(variant).ok()))))
    }
}

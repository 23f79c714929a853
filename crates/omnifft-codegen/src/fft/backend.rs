//! The generator as an FFT backend.

use std::any::Any;
use std::marker::PhantomData;

use omnifft_core::backend::{FftBackend, FftPlan, Problem, Verdict};
use omnifft_core::device::Kernel;
use omnifft_core::internal::Pipeline;
use omnifft_core::internal::fusion::{Fusion, Offer};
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
    fn weigh(_pipeline: &Pipeline, _design: &Design, _scheme: &Scheme) -> Verdict {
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

    fn design<'a>(pipeline: &Pipeline, scheme: &'a Scheme) -> Result<(Design, &'a D), String> {
        let device = Self::device(scheme)?;
        Ok((Design::variant(pipeline, device.limits(), scheme.variant())?, device))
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
        self.consider_pipeline(&Pipeline::bare(problem.clone()), scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        self.plan_pipeline(&Pipeline::bare(problem.clone()), scheme)
    }

    fn consider_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Verdict {
        let design = match Self::design(pipeline, scheme) {
            Ok((design, _)) => design,
            Err(reason) => return Verdict::Decline(reason),
        };
        match D::weigh(pipeline, &design, scheme) {
            Verdict::Accept(why) if why.is_empty() => Verdict::Accept(design.to_string()),
            Verdict::Accept(why) => Verdict::Accept(format!("{design}; {why}")),
            declined => declined,
        }
    }

    fn plan_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        let (design, device) = Self::design(pipeline, scheme).map_err(Error::Unsupported)?;
        Ok(design.plan(device, scheme)?)
    }

    fn fuses(&self) -> bool {
        true
    }

    fn consider_fusion(&self, fusion: &Fusion, scheme: &Scheme) -> Result<Offer, String> {
        let design = Design::fused(fusion, Self::device(scheme)?.limits(), scheme.variant())?;
        Ok(Offer { passes: design.passes(), work_bytes: design.scratch_bytes(), note: design.to_string() })
    }

    fn plan_fusion(&self, fusion: &Fusion, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        let device = Self::device(scheme).map_err(Error::Unsupported)?;
        let design = Design::fused(fusion, device.limits(), scheme.variant()).map_err(Error::Unsupported)?;
        Ok(design.plan(device, scheme)?)
    }
}

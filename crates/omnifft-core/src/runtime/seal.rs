//! Ties a plan to its problem, so that safe code cannot have it run on the operands of another.
#![allow(unsafe_code)]

use super::{Call, Device, FftBackend, FftPlan, Scheme, Verdict};
use crate::spec::Problem;
use crate::{Error, Result, invalid};

/// What a plan was made for.
#[derive(PartialEq)]
pub struct Seal {
    problem: Problem,
    /// Devices stay open, so an address names one for good.
    device: usize,
}

impl Seal {
    fn new(problem: &Problem, scheme: &Scheme) -> Self {
        Self { problem: problem.clone(), device: std::ptr::from_ref::<dyn Device>(scheme.device()).addr() }
    }
}

/// An error if `plan` is sealed to another problem or device.
pub(super) fn check_seal(plan: &dyn FftPlan, backend: &str, problem: &Problem, scheme: &Scheme) -> Result<()> {
    match plan.seal() {
        Some(seal) if *seal != Seal::new(problem, scheme) => Err(invalid!(
            "the backend `{backend}` was asked for the {problem} on {scheme}, and gave a plan that was made for another \
             problem or device: the {}",
            seal.problem
        )),
        _ => Ok(()),
    }
}

/// The plan that `make` gives, tied to `problem` and to `scheme`'s device, so that core refuses to run it for any other.
///
/// [`FftBackend::plan`] is safe to call. So if other code can name your backend, it could ask for a plan that
/// [`consider`](FftBackend::consider) declines, or hand core your plan of one problem for another. Returning your plans
/// through this function makes both an error.
pub fn sealed(
    backend: &dyn FftBackend,
    problem: &Problem,
    scheme: &Scheme,
    make: impl FnOnce() -> Result<Box<dyn FftPlan>>,
) -> Result<Box<dyn FftPlan>> {
    let (name, kind) = (backend.name(), backend.device_kind());
    if kind != scheme.device_kind() || (kind == "cpu" && !scheme.is_host()) {
        return Err(invalid!("the backend `{name}` runs on {kind}, and was asked for a plan on {scheme}"));
    }
    if let Verdict::Decline(reason) = backend.consider(problem, scheme) {
        return Err(Error::Unsupported(format!("{name} declines the {problem}: {reason}")));
    }
    let plan = make()?;
    check_seal(&*plan, name, problem, scheme)?;
    Ok(Box::new(Sealed { plan, seal: Seal::new(problem, scheme) }))
}

struct Sealed {
    plan: Box<dyn FftPlan>,
    seal: Seal,
}

impl FftPlan for Sealed {
    fn scratch_bytes(&self) -> usize {
        self.plan.scratch_bytes()
    }

    fn table_bytes(&self) -> usize {
        self.plan.table_bytes()
    }

    fn seal(&self) -> Option<&Seal> {
        Some(&self.seal)
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the inner plan has the same problem, for which the caller vouches.
        unsafe { self.plan.execute(call) }
    }
}

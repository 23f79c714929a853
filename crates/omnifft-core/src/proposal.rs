//! The one question that core asks a backend, and the answer. Internal: it changes between releases.
//!
//! Core hands [`FftBackend::propose`] a [`Request`]. The backend declines with a reason, or gives a [`Proposal`] for
//! each of its designs. A proposal is only data, until core chooses it and calls its `build`.
#![allow(unsafe_code)]

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::backend::{Call, FftBackend, FftPlan, Verdict};
use crate::device::{Device, Kernel};
use crate::fusion::work::HookedTransform;
use crate::problem::{FullProblem, Problem};
use crate::{Error, Result, Scheme, invalid};

/// What a backend is asked to compute.
#[derive(Clone, Debug)]
pub enum Request {
    /// A transform from memory to memory. Its proposals build an [`Executable::Plan`].
    Plain(Arc<FullProblem>),
    /// A transform with a user's math in its hooks. Its proposals build an [`Executable::Kernel`].
    Hooked(Arc<HookedTransform>),
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(full) => full.fmt(f),
            Self::Hooked(hooked) => hooked.fmt(f),
        }
    }
}

/// A design with its tables made and its kernels compiled.
#[allow(missing_docs)]
pub enum Executable {
    Plan(Box<dyn FftPlan>),
    Kernel(Box<dyn Kernel>),
}

/// One way in which a backend would compute a request.
#[derive(Clone)]
pub struct Proposal<'a> {
    /// Tells the design from the backend's others for this request, and means the same in every process. Wisdom stores it.
    pub id: String,
    /// The design in words, for `explain`. It may be empty.
    pub description: String,
    /// The estimated time of one run, as for [`FftBackend::cost`].
    pub seconds: Option<f64>,
    /// How often a hooked transform goes over memory.
    pub passes: usize,
    /// The scratch of a hooked transform that grows with its batch.
    pub batch_scratch_bytes: usize,
    /// Why the parts of a hooked transform would be as fast by themselves, if they would. Core then fuses them only if a
    /// measurement says so.
    pub drawback: Option<String>,
    /// Whether a real transform leaves rounding in the imaginary part of the Nyquist bin, for core to clear.
    pub rounds_nyquist: bool,
    /// Makes it ready to run. [`Error::Unsupported`] declines a plain request after all.
    pub build: Arc<dyn Fn() -> Result<Executable> + Send + Sync + 'a>,
}

impl<'a> Proposal<'a> {
    /// A design of one pass, with no description and no cost.
    pub fn new(id: impl Into<String>, build: impl Fn() -> Result<Executable> + Send + Sync + 'a) -> Self {
        Self {
            id: id.into(),
            description: String::new(),
            seconds: None,
            passes: 1,
            batch_scratch_bytes: 0,
            drawback: None,
            rounds_nyquist: false,
            build: Arc::new(build),
        }
    }

    /// This as a backend's only design.
    pub fn alone(self) -> Proposals<'a> {
        Box::new(std::iter::once(self))
    }
}

/// The designs that are worth timing, of which there is at least one. The first is the one that the backend expects to
/// be fastest, and is the only one that core takes unless it measures or follows wisdom. So find the others lazily.
pub type Proposals<'a> = Box<dyn Iterator<Item = Proposal<'a>> + 'a>;

/// [`FftBackend::propose`] for a backend that has only the public methods.
pub fn propose_bare<'a, B: FftBackend + ?Sized>(
    backend: &'a B,
    request: &Request,
    scheme: &Scheme,
) -> Result<Proposal<'a>, String> {
    let full = match request {
        Request::Plain(full) if full.is_bare() => full.clone(),
        Request::Plain(_) => return Err("it cannot scale, pad or convert".into()),
        Request::Hooked(_) => return Err("it cannot fuse".into()),
    };
    let description = match backend.consider(&full.problem, scheme) {
        Verdict::Accept(description) => description,
        Verdict::Decline(reason) => return Err(reason),
    };
    let seconds = backend.cost(&full.problem, scheme);
    let scheme = scheme.clone();
    let build = move || {
        let plan = backend.plan(&full.problem, &scheme)?;
        check_seal(&*plan, backend.name(), &full.problem, &scheme).map(|()| Executable::Plan(plan))
    };
    Ok(Proposal { description, seconds, ..Proposal::new("", build) })
}

fn first_proposal<'a>(backend: &'a dyn FftBackend, problem: &Problem, scheme: &Scheme) -> Result<Proposal<'a>, String> {
    let request = Request::Plain(Arc::new(FullProblem::bare(problem.clone())));
    // SAFETY: the two callers either build nothing, or seal the plan to this problem.
    Ok(unsafe { backend.propose(&request, scheme) }?.next().ok_or("it has no design")?)
}

/// [`FftBackend::consider`] for a backend that has its own `propose`.
pub fn consider_by_proposal(backend: &dyn FftBackend, problem: &Problem, scheme: &Scheme) -> Verdict {
    first_proposal(backend, problem, scheme).map_or_else(Verdict::Decline, |best| Verdict::Accept(best.description))
}

/// [`FftBackend::plan`] for a backend that has its own `propose`.
pub fn plan_by_proposal(backend: &dyn FftBackend, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
    sealed(backend, problem, scheme, || {
        match (first_proposal(backend, problem, scheme).map_err(Error::Unsupported)?.build)()? {
            Executable::Plan(plan) => Ok(plan),
            Executable::Kernel(_) => unreachable!("a plain request gets a plan"),
        }
    })
}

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

fn check_seal(plan: &dyn FftPlan, backend: &str, problem: &Problem, scheme: &Scheme) -> Result<()> {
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

pub(crate) fn ask(
    backend: &'static dyn FftBackend,
    request: Request,
    scheme: &Scheme,
) -> Result<Proposal<'static>, String> {
    // SAFETY: core keeps a proposal in the step whose request this is.
    let proposals = unsafe { backend.propose(&request, scheme) }?;
    Ok(proposals.take(scheme.variant() + 1).last().ok_or("it has no design")?)
}

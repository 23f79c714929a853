//! The one question that core asks a backend, and the answer. Internal: it changes between releases.
//!
//! Core hands [`FftBackend::propose`] a [`Request`]. The backend declines with a reason, or gives a [`Proposal`] for
//! each of its designs. A proposal is only data, until core chooses it and calls its `build`.
#![allow(unsafe_code)]

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{FftBackend, FftPlan, Kernel, Scheme, Verdict, check_seal, sealed};
use crate::spec::{Chain, FullProblem, HookedTransform, Problem};
use crate::{Error, Result};

/// What a backend is asked to compute.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// A transform from memory to memory. Its proposals build an [`Executable::Plan`].
    Plain(Arc<FullProblem>),
    /// A transform with a user's math in its hooks. Its proposals build an [`Executable::Kernel`].
    Hooked(Arc<HookedTransform>),
    /// Several of those, with no memory between them. Its proposals build a kernel too.
    Chain(Arc<Chain>),
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(full) => full.fmt(f),
            Self::Hooked(hooked) => hooked.fmt(f),
            Self::Chain(chain) => chain.fmt(f),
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
    /// Why the parts of a hooked transform would be as fast by themselves, or why a plain one is better left to a backend that
    /// is precompiled, if there is one. Core then takes it only if a measurement says so.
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
        Request::Hooked(_) | Request::Chain(_) => return Err("it cannot fuse".into()),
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

//! The traits that an FFT backend implements.
//!
//! A backend accepts the problems that it computes well and declines the rest, which core then
//! reduces to simpler ones. Packed 1-D complex transforms of powers of two make a complete backend.
//! The example `outside_backend` in the `omnifft` crate is one.

pub use crate::problem::{Dim, Direction, Kind, Precision, Problem, Side};
pub use crate::raw::contracts::{Call, FftPlan};
pub use crate::registry::{Registration, register};
pub use crate::trig::Trig;

use crate::device::Kernel;
use crate::fusion::work::{Fusion, Offer};
use crate::problem::Pipeline;
use crate::{Error, Result, Scheme};

/// Adds a [`Registration`] to the program as it is linked. Write it outside any function:
/// `submit!(Registration::Backend(&MyBackend));`.
///
/// The linker drops a crate that nobody names, so a program that wants the backend of another crate writes
/// `use that_crate as _;`. [`register`] does the same job at run time.
#[macro_export]
macro_rules! submit {
    ($registration:expr $(,)?) => {
        $crate::internal::inventory::submit!(::core::convert::identity::<$crate::backend::Registration>($registration));
    };
}
#[doc(inline)]
pub use crate::submit;

const NO_HOOKS: &str = "it cannot scale, pad or convert";

/// A backend's answer to a problem. Any text in it appears in [`explain`](crate::explain()).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The backend computes it. The text says how or why, and may be empty.
    Accept(String),
    /// The backend does not compute it, for the reason given.
    Decline(String),
}

impl Verdict {
    /// Accepts, with nothing to add.
    pub const ACCEPT: Self = Self::Accept(String::new());

    /// Declines for `reason`.
    pub fn decline(reason: impl Into<String>) -> Self {
        Self::Decline(reason.into())
    }
}

/// A source of FFT plans for one kind of device.
pub trait FftBackend: Send + Sync {
    /// The name by which schemes ask for this backend.
    fn name(&self) -> &'static str;

    /// The kind of device that it runs on, such as `"cpu"` or `"cuda"`.
    fn device_kind(&self) -> &'static str;

    /// Its place among the backends of a scheme that names none, lowest first. With `None` it
    /// runs only when asked for by name.
    fn default_rank(&self) -> Option<u32> {
        None
    }

    /// Loads whatever the backend needs. Returns a description with its version, or an
    /// [`Error::Unavailable`] that says what to install.
    fn probe(&self) -> Result<String>;

    /// Whether the backend computes `problem`. This should be quick, and reserve no memory.
    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict;

    /// Plans a problem that [`consider`](Self::consider) accepted.
    ///
    /// Returning [`Error::Unsupported`] declines after all, for a library that only says no when
    /// it is asked to plan. The plan is cached, and serves every scheme that has the same device,
    /// threads and effort.
    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>>;

    /// For a vendor's library on the CPU, the backend that each new plan must agree with before it serves a call.
    #[doc(hidden)]
    fn checked_against(&self) -> Option<&'static str> {
        None
    }

    /// Whether its real transforms leave rounding in the imaginary part of the Nyquist bin, for core to clear.
    #[doc(hidden)]
    fn rounds_nyquist(&self) -> bool {
        false
    }

    /// [`consider`](Self::consider), for a problem with hooks.
    #[doc(hidden)]
    fn consider_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Verdict {
        if pipeline.is_bare() { self.consider(&pipeline.problem, scheme) } else { Verdict::decline(NO_HOOKS) }
    }

    /// [`plan`](Self::plan), for a problem with hooks.
    #[doc(hidden)]
    fn plan_pipeline(&self, pipeline: &Pipeline, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        match pipeline.is_bare() {
            true => self.plan(&pipeline.problem, scheme),
            false => Err(Error::Unsupported(NO_HOOKS.into())),
        }
    }

    /// Whether the backend can run a user's math inside its transforms.
    #[doc(hidden)]
    fn fuses(&self) -> bool {
        false
    }

    /// How it would run `fusion`, or why that would be slower than running the parts.
    #[doc(hidden)]
    fn consider_fusion(&self, _fusion: &Fusion, _scheme: &Scheme) -> Result<Offer, String> {
        Err("it cannot fuse".into())
    }

    /// Plans a fusion that it made an offer for, or the same with a shorter first axis.
    #[doc(hidden)]
    fn plan_fusion(&self, _fusion: &Fusion, _scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        Err(Error::Unsupported("it cannot fuse".into()))
    }
}

//! The traits that an FFT backend implements.
//!
//! A backend accepts the problems that it computes well and declines the rest, which core then
//! reduces to simpler ones. Packed 1-D complex transforms of powers of two make a complete backend.
//! The example `outside_backend` in the `omnifft` crate is one.

pub use crate::problem::{Dim, Direction, Kind, Precision, Problem, Side};
pub use crate::proposal::sealed;
pub use crate::raw::contracts::{Call, FftPlan};
pub use crate::registry::{Registration, register};
pub use crate::trig::Trig;

use crate::proposal::{Proposal, Proposals, Request, propose_bare};
use crate::{Result, Scheme};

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
    /// [`Error::Unavailable`](crate::Error::Unavailable) that says what to install.
    fn probe(&self) -> Result<String>;

    /// Whether the backend computes `problem`. This should be quick, and reserve no memory.
    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict;

    /// The estimated seconds of one run of a problem that it accepts. On the CPU that is the time on one thread.
    ///
    /// A scheme that names no backends takes the cheapest. A backend with no estimate wins only if its
    /// [`default_rank`](Self::default_rank) puts it before that one.
    fn cost(&self, _problem: &Problem, _scheme: &Scheme) -> Option<f64> {
        None
    }

    /// Plans a problem that [`consider`](Self::consider) accepted.
    ///
    /// Returning [`Error::Unsupported`](crate::Error::Unsupported) declines after all, for a library that only says no when
    /// it is asked to plan. The plan is cached, and serves every scheme that has the same device,
    /// threads and effort.
    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>>;

    /// The designs that it has for `request`, or why it has none. This is all that core asks.
    ///
    /// # Safety
    ///
    /// What a proposal builds must be run only for this request, on this scheme's device.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        propose_bare(self, request, scheme).map(Proposal::alone)
    }

    /// Whether it ever takes a hooked request. The scheduler then splits N-d transforms into lines, for hooks to go on.
    #[doc(hidden)]
    fn fuses(&self) -> bool {
        false
    }
}

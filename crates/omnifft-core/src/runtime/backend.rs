//! The traits that an FFT backend implements.
#![allow(unsafe_code)]

use super::{Address, Proposal, Proposals, Request, Scheme, Seal, propose_bare};
use crate::Result;
use crate::spec::{Dim, Problem};

/// Adds a [`Registration`](crate::backend::Registration) to the program as it is linked. Write it outside any function:
/// `submit!(Registration::Backend(&MyBackend));`.
///
/// The linker drops a crate that nobody names, so a program that wants the backend of another crate writes
/// `use that_crate as _;`. [`register`](crate::backend::register) does the same job at run time.
#[macro_export]
macro_rules! submit {
    ($registration:expr $(,)?) => {
        $crate::internal::inventory::submit!($crate::internal::Submitted::new($registration));
    };
}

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
    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        propose_bare(self, request, scheme).map(Proposal::alone)
    }

    /// Whether it ever takes a hooked request. The scheduler then splits N-d transforms into lines, for hooks to go on.
    #[doc(hidden)]
    fn fuses(&self) -> bool {
        false
    }

    /// Whether it is a full library whose kernels come compiled. It then gets the plain transforms in which another sees a drawback.
    #[doc(hidden)]
    fn is_precompiled(&self) -> bool {
        false
    }
}

/// The operands of one run of an [`FftPlan`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The scheme whose queue gets the work.
    pub scheme: &'a Scheme,
    /// The first input element. The input is read-only, unless the problem is in place or prepared.
    pub input: Address,
    /// The first output element.
    pub output: Address,
    /// [`FftPlan::scratch_bytes`] bytes for this call alone, aligned to 64, with arbitrary contents.
    pub scratch: Address,
}

impl<'a> Call<'a> {
    /// The operands of a plan that runs inside another.
    #[doc(hidden)]
    #[inline]
    pub fn new(scheme: &'a Scheme, input: Address, output: Address, scratch: Address) -> Self {
        Self { scheme, input, output, scratch }
    }

    /// The same at `index` of a loop whose strides are in bytes.
    pub(crate) fn at(&self, steps: Dim, index: usize) -> Self {
        let input = self.input.add_bytes(index as isize * steps.input_stride);
        Self { input, output: self.output.add_bytes(index as isize * steps.output_stride), ..*self }
    }
}

/// A planned [`Problem`](crate::backend::Problem). Many threads and queues may run one at once.
pub trait FftPlan: Send + Sync {
    /// The bytes of scratch that one run needs.
    fn scratch_bytes(&self) -> usize {
        0
    }

    /// Roughly how many bytes the plan holds, which counts against the plan cache's bound.
    fn table_bytes(&self) -> usize;

    /// What the plan was made for, if it is [`sealed`](crate::backend::sealed).
    #[doc(hidden)]
    fn seal(&self) -> Option<&Seal> {
        None
    }

    /// Queues the transform. On the CPU it is complete on return.
    ///
    /// # Safety
    ///
    /// The operands must be on the plan's device and be laid out as its problem says.
    unsafe fn execute(&self, call: &Call<'_>) -> Result<()>;
}

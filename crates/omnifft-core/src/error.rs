//! The one error type.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// The result of any fallible omnifft call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The scheme still works afterwards.
///
/// Variants and their fields may be added, so match with `..`, and make one with its constructor. The serde form is for
/// passing an error between processes of one build. It is not stable between releases, nor is the wording.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// A shape, axis, length or option makes no sense, or does not fit the others.
    #[error("{0}")]
    InvalidArgument(String),

    /// No scheme, backend or option has this name.
    #[error("unknown {what} `{name}`; the known ones are {}", known.join(", "))]
    #[non_exhaustive]
    UnknownName {
        /// The kind of thing that was asked for.
        what: String,
        /// The name that was given.
        name: String,
        /// The names that would have worked.
        known: Vec<String>,
    },

    /// A scheme or backend exists, but not in this build or on this machine.
    #[error("{name} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// What is missing.
        name: String,
        /// Why, and what to do about it.
        reason: String,
    },

    /// The request is valid, but the device or backend cannot do it.
    #[error("{0}")]
    Unsupported(String),

    /// An allocation failed.
    #[error("out of memory on {device}: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device whose memory ran out.
        device: String,
        /// The size of the request.
        bytes: usize,
        /// Whether a device refused, so that a call which takes less of its memory at a time may succeed.
        #[doc(hidden)]
        by_device: bool,
    },

    /// A strict scheme was given an operand that lives elsewhere.
    #[error(
        "the strict scheme {scheme} refuses to copy an operand that lives on {place}; move it with Array::from_data"
    )]
    #[non_exhaustive]
    TransferRefused {
        /// The scheme of the call.
        scheme: String,
        /// Where the operand lives.
        place: String,
    },

    /// A call into a vendor's library failed.
    #[error("{call} failed with {name} ({code})")]
    #[non_exhaustive]
    Vendor {
        /// The function that failed.
        call: String,
        /// The vendor's code for the failure.
        code: i64,
        /// The vendor's name for that code.
        name: String,
    },

    /// A kernel did not compile.
    #[error("{compiler} could not build a kernel: {log}")]
    #[non_exhaustive]
    Compile {
        /// The compiler that refused.
        compiler: String,
        /// What it printed.
        log: String,
    },

    /// A file could not be read or written, or does not hold what it should.
    #[error("{path}: {reason}")]
    #[non_exhaustive]
    File {
        /// The file.
        path: String,
        /// What went wrong.
        reason: String,
    },
}

impl Error {
    /// An [`Error::Unavailable`].
    pub fn unavailable(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Unavailable { name: name.into(), reason: reason.into() }
    }

    /// An [`Error::OutOfMemory`].
    pub fn out_of_memory(device: impl Into<String>, bytes: usize) -> Self {
        Self::OutOfMemory { device: device.into(), bytes, by_device: true }
    }

    /// An [`Error::OutOfMemory`] that streaming in smaller chunks cannot cure: that of the host, or of a stated limit.
    pub(crate) fn beyond_memory(place: impl Into<String>, bytes: usize) -> Self {
        Self::OutOfMemory { device: place.into(), bytes, by_device: false }
    }

    /// An [`Error::Vendor`].
    pub fn vendor(call: impl Into<String>, code: i64, name: impl Into<String>) -> Self {
        Self::Vendor { call: call.into(), code, name: name.into() }
    }

    /// An [`Error::Compile`].
    pub fn compile(compiler: impl Into<String>, log: impl Into<String>) -> Self {
        Self::Compile { compiler: compiler.into(), log: log.into() }
    }

    /// An [`Error::File`].
    pub fn file(path: impl AsRef<Path>, reason: impl ToString) -> Self {
        Self::File { path: path.as_ref().display().to_string(), reason: reason.to_string() }
    }

    #[doc(hidden)]
    pub fn transfer_refused(scheme: &impl ToString, place: impl Into<String>) -> Self {
        Self::TransferRefused { scheme: scheme.to_string(), place: place.into() }
    }

    /// What a device of this kind says to arithmetic that does not round to nearest.
    #[doc(hidden)]
    pub fn directed_rounding(kind: &str) -> Self {
        Self::Unsupported(format!("arithmetic with directed rounding is unsupported on {kind}; it needs cuda"))
    }

    #[doc(hidden)]
    pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl ToString>) -> Self {
        let known = known.into_iter().map(|name| name.to_string()).collect();
        Self::UnknownName { what: what.into(), name: name.into(), known }
    }
}

impl From<omnifft_ir::Misuse> for Error {
    fn from(misuse: omnifft_ir::Misuse) -> Self {
        Self::InvalidArgument(misuse.to_string())
    }
}

/// An [`Error::InvalidArgument`] with a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! invalid {
    ($($message:tt)*) => {
        $crate::Error::InvalidArgument(format!($($message)*))
    };
}

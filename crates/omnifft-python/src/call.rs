//! The way into the library: without the GIL, never across a fork, open to Ctrl-C, and with errors as exceptions.
//!
//! A child has only the thread that forked, so a lock that another thread held would stay locked
//! for ever. A fork therefore waits for the calls under way, and holds back new ones. The gate is
//! made of atomics, since a lock of its own would have the same fault.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use omnifft::Error;
use omnifft_core::internal::support::interrupt::interruptible;
use pyo3::ffi;
use pyo3::prelude::*;

const PAUSE: Duration = Duration::from_micros(200);

static CALLS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Other handlers of the fork run on this thread, and may call the library.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

#[pyfunction]
pub fn before_fork(py: Python<'_>) {
    IS_FORKING.set(true);
    FORKS.fetch_add(1, SeqCst);
    // A call that is planning takes the GIL now and then, to look for Ctrl-C.
    while CALLS.load(SeqCst) > 0 {
        py.detach(|| sleep(PAUSE));
    }
}

#[pyfunction]
pub fn after_fork(is_child: bool) {
    let was_forking = IS_FORKING.replace(false);
    if is_child {
        CALLS.store(0, SeqCst);
        FORKS.store(0, SeqCst);
    } else if was_forking {
        FORKS.fetch_sub(1, SeqCst);
    }
}

/// Runs `work` without the GIL, and with no fork meanwhile.
fn behind_gate<R: Send>(py: Python<'_>, work: impl FnOnce() -> R + Send) -> std::thread::Result<R> {
    py.detach(|| {
        CALLS.fetch_add(1, SeqCst);
        while FORKS.load(SeqCst) > 0 && !IS_FORKING.get() {
            CALLS.fetch_sub(1, SeqCst);
            sleep(PAUSE);
            CALLS.fetch_add(1, SeqCst);
        }
        let outcome = catch_unwind(AssertUnwindSafe(work));
        CALLS.fetch_sub(1, SeqCst);
        outcome
    })
}

/// Whether Ctrl-C is pending for this thread. The handler must not run yet, since the planner holds locks.
fn take_interrupt() -> bool {
    // SAFETY: the thread is attached.
    Python::try_attach(|_| unsafe { ffi::PyOS_InterruptOccurred() } != 0).unwrap_or(false)
}

/// Runs `work`, which must not need Python. If Ctrl-C stops its planning and the handler raises nothing, it starts again.
pub fn call<R: Send>(py: Python<'_>, mut work: impl FnMut() -> omnifft::Result<R> + Send) -> PyResult<R> {
    let outcome = loop {
        let outcome = behind_gate(py, || interruptible(take_interrupt, &mut work));
        if let Ok((result, true)) = &outcome {
            // SAFETY: it only marks the signal as pending again.
            unsafe { ffi::PyErr_SetInterrupt() };
            py.check_signals()?;
            if result.is_err() {
                continue;
            }
        }
        break outcome.map(|(result, _)| result);
    };
    match outcome {
        Ok(result) => result.map_err(|error| exception(py, &error)),
        // PyO3's own exception for a panic does not pickle.
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let message = format!("internal error: {}", text.unwrap_or("a panic"));
            Err(instance(py, "Error", message).map_or_else(|error| error, PyErr::from_value))
        }
    }
}

/// What holds plans. Dropping one may wait for a planner, which may be waiting for the GIL, so it is dropped without that.
pub struct HoldsPlans<T: Send>(Option<T>);

impl<T: Send> From<T> for HoldsPlans<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send> Deref for HoldsPlans<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl<T: Send> DerefMut for HoldsPlans<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is there until it is dropped")
    }
}

impl<T: Send> Drop for HoldsPlans<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        Python::try_attach(|py| behind_gate(py, || drop(value)));
    }
}

/// An exception of one of the package's classes.
pub fn instance<'py>(py: Python<'py>, class: &str, message: String) -> PyResult<Bound<'py, PyAny>> {
    py.import("omnifft._errors")?.getattr(class)?.call1((message,))
}

/// The exception of `error`'s kind, with its fields as attributes.
fn exception(py: Python<'_>, error: &Error) -> PyErr {
    macro_rules! of {
        ($class:literal $(, $field:ident)*) => {
            instance(py, $class, error.to_string()).and_then(|exception| {
                $(exception.setattr(stringify!($field), $field)?;)*
                Ok(PyErr::from_value(exception))
            })
        };
    }
    let exception = match error {
        Error::InvalidArgument(_) => of!("InvalidArgumentError"),
        Error::UnknownName { name, known, .. } => of!("UnknownNameError", name, known),
        Error::Unavailable { name, reason, .. } => of!("UnavailableError", name, reason),
        Error::Unsupported(_) => of!("UnsupportedError"),
        Error::OutOfMemory { device, bytes, .. } => of!("OutOfMemoryError", device, bytes),
        Error::TransferRefused { .. } => {
            let message = error.to_string().replace("Array::from_data", "omnifft.asarray");
            instance(py, "TransferRefusedError", message).map(PyErr::from_value)
        }
        Error::Vendor { call, code, name, .. } => of!("VendorError", call, code, name),
        Error::Compile { compiler, log, .. } => of!("CompileError", compiler, log),
        Error::File { path, .. } => of!("FileError", path),
        _ => of!("Error"),
    };
    exception.unwrap_or_else(|error| error)
}

/// A result that was reached with the GIL held, with its error as an exception.
pub fn raised<T>(py: Python<'_>, result: omnifft::Result<T>) -> PyResult<T> {
    result.map_err(|error| exception(py, &error))
}

/// The value that `name` stands for among `choices`.
pub fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> omnifft::Result<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        Error::InvalidArgument(format!("Invalid {what} value {name:?}; it must be one of {}", known.join(", ")))
    })
}

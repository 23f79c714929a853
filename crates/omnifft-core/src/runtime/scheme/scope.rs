//! Which scheme a call gets when it names none.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::env::{self, VarError};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;

use super::Scheme;
use crate::{Error, Result, invalid};

const VARIABLE: &str = "OMNIFFT_SCHEME";

static DEFAULT: RwLock<Option<Scheme>> = RwLock::new(None);

/// The [`id`](Scheme::id) of the default scheme, which can be read with no lock.
static DEFAULT_ID: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// The scheme that the innermost [`Scheme::run`] borrows, or null outside one. With no destructor, it outlasts every
    /// other thread-local, whose destructors may open a scope.
    static INNERMOST: Cell<*const Scheme> = const { Cell::new(std::ptr::null()) };
    /// The default scheme of this thread's last call.
    static LAST_DEFAULT: Cell<Option<Scheme>> = const { Cell::new(None) };
}

/// Puts the enclosing scope back, also after a panic.
struct Enclosing(*const Scheme);

impl Drop for Enclosing {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.set(self.0);
    }
}

impl Scheme {
    /// Runs `work` with this as the scheme of every call on this thread that names none.
    /// Scopes nest, and end on a panic too.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _enclosing = Enclosing(INNERMOST.replace(self));
        work()
    }

    /// Wraps `work` so that it runs under this scheme on whichever thread calls it.
    pub fn bind<R, F: FnOnce() -> R>(&self, work: F) -> impl FnOnce() -> R + use<R, F> {
        let scheme = self.clone();
        move || scheme.run(work)
    }

    /// The scheme of the innermost [`run`](Self::run) on this thread, or else the default.
    pub fn current() -> Result<Self> {
        Self::for_operands([])
    }

    /// Makes `scheme` the default of the whole process. Until this is called, the default is what
    /// the environment variable `OMNIFFT_SCHEME` names, or else `cpu`.
    pub fn set_default(scheme: &Self) {
        let mut default = DEFAULT.write();
        *default = Some(scheme.clone());
        DEFAULT_ID.store(scheme.id(), Relaxed);
    }

    /// The scheme of a call whose operands belong to `schemes`.
    #[doc(hidden)]
    pub fn for_operands<'a>(schemes: impl IntoIterator<Item = Option<&'a Self>>) -> Result<Self> {
        Self::with_that_of(schemes, |scheme| Ok(scheme.clone()))
    }

    /// Lends `work` the scheme that [`for_operands`](Self::for_operands) gives. A clone would cost a short call much of
    /// its time, and more if other threads were cloning it too.
    #[doc(hidden)]
    #[inline(always)]
    pub fn with_that_of<'a, R>(
        schemes: impl IntoIterator<Item = Option<&'a Self>>,
        work: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the `run` that set the pointer is further up this thread's stack, so its borrow outlasts this call.
        let scoped = unsafe { INNERMOST.get().as_ref() };
        let mut default = LentDefault(None);
        work(match scoped.or_else(|| schemes.into_iter().flatten().min_by_key(|scheme| scheme.is_host())) {
            Some(scheme) => scheme,
            None => default.0.insert(take_default()?),
        })
    }
}

/// Leaves the default scheme with the thread, for its next call.
struct LentDefault(Option<Scheme>);

impl Drop for LentDefault {
    #[inline]
    fn drop(&mut self) {
        if let Some(scheme) = self.0.take() {
            keep_default(scheme);
        }
    }
}

fn keep_default(scheme: Scheme) {
    if scheme.is_cheap_to_keep() {
        _ = LAST_DEFAULT.try_with(|last| last.set(Some(scheme)));
    }
}

#[inline]
fn take_default() -> Result<Scheme> {
    let last = LAST_DEFAULT.try_with(Cell::take).unwrap_or_default();
    last.filter(|last| last.id() == DEFAULT_ID.load(Relaxed)).map_or_else(read_default, Ok)
}

fn read_default() -> Result<Scheme> {
    if let Some(scheme) = DEFAULT.read().clone() {
        return Ok(scheme);
    }
    let scheme = match env::var(VARIABLE) {
        Ok(text) if !text.trim().is_empty() => text.parse().map_err(blame_variable)?,
        Err(VarError::NotUnicode(text)) => return Err(invalid!("{VARIABLE} is not valid text: {text:?}")),
        _ => "cpu".parse()?,
    };
    let mut default = DEFAULT.write();
    let scheme = default.get_or_insert(scheme);
    DEFAULT_ID.store(scheme.id(), Relaxed);
    Ok(scheme.clone())
}

/// Says where a scheme that the caller never wrote came from.
fn blame_variable(error: Error) -> Error {
    match error {
        Error::UnknownName { what, name, known } => {
            Error::UnknownName { what: format!("{VARIABLE} {what}"), name, known }
        }
        Error::Unavailable { name, reason } => Error::unavailable(name, format!("{reason} ({VARIABLE} asks for it)")),
        Error::InvalidArgument(message) => invalid!("{VARIABLE}: {message}"),
        other => other,
    }
}

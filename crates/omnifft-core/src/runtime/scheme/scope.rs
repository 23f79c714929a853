//! Which scheme a call gets when it names none.

use std::cell::RefCell;
use std::env::{self, VarError};
use std::mem::{ManuallyDrop, replace};

use parking_lot::RwLock;

use super::Scheme;
use crate::{Error, Result, invalid};

const VARIABLE: &str = "OMNIFFT_SCHEME";

static DEFAULT: RwLock<Option<Scheme>> = RwLock::new(None);

thread_local! {
    /// It is `None` outside a scope. With no destructor, it outlasts every other thread-local, whose destructors may open one.
    static INNERMOST: RefCell<ManuallyDrop<Option<Scheme>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Makes `scheme` this thread's innermost one.
fn replace_innermost(scheme: Option<Scheme>) -> Option<Scheme> {
    INNERMOST.with_borrow_mut(|innermost| replace(&mut **innermost, scheme))
}

/// Puts the enclosing scope back, also after a panic.
struct Enclosing(Option<Scheme>);

impl Drop for Enclosing {
    fn drop(&mut self) {
        replace_innermost(self.0.take());
    }
}

impl Scheme {
    /// Runs `work` with this as the scheme of every call on this thread that names none.
    /// Scopes nest, and end on a panic too.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> R {
        let _enclosing = Enclosing(replace_innermost(Some(self.clone())));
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
        *DEFAULT.write() = Some(scheme.clone());
    }

    /// The scheme of a call whose operands belong to `schemes`.
    #[doc(hidden)]
    pub fn for_operands<'a>(schemes: impl IntoIterator<Item = Option<&'a Self>>) -> Result<Self> {
        let scoped = INNERMOST.with_borrow(|innermost| Option::clone(innermost));
        let of_operand = || schemes.into_iter().flatten().min_by_key(|scheme| scheme.is_host()).cloned();
        if let Some(scheme) = scoped.or_else(of_operand).or_else(|| DEFAULT.read().clone()) {
            return Ok(scheme);
        }
        let scheme = match env::var(VARIABLE) {
            Ok(text) if !text.trim().is_empty() => text.parse().map_err(blame_variable)?,
            Err(VarError::NotUnicode(text)) => return Err(invalid!("{VARIABLE} is not valid text: {text:?}")),
            _ => "cpu".parse()?,
        };
        Ok(DEFAULT.write().get_or_insert(scheme).clone())
    }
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

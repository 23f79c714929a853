//! Noticing a fork. A child has its parent's memory and only one of its threads, which few drivers survive.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The number of forks between this process and the ancestor that first watched for one.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Tells whether this process was forked from one that had started some library.
pub struct ForkGuard {
    /// The generation that started it.
    started_in: AtomicUsize,
}

impl ForkGuard {
    /// The guard of a library that has not started.
    pub const fn unstarted() -> Self {
        Self { started_in: AtomicUsize::new(usize::MAX) }
    }

    /// Call it before the library starts. Calling it again changes nothing.
    pub fn watch(&self) {
        extern "C" fn count() {
            GENERATION.fetch_add(1, Relaxed);
        }
        static IS_COUNTING: AtomicBool = AtomicBool::new(false);
        // SAFETY: `count` waits for nothing, and a generation that is skipped compares the same.
        unsafe { run_in_every_child(count, &IS_COUNTING) };
        self.started_in.fetch_min(GENERATION.load(Relaxed), Relaxed);
    }

    /// Whether there has been a fork since [`watch`](Self::watch), and this is the child or one of its own.
    #[inline]
    pub fn is_child(&self) -> bool {
        self.started_in.load(Relaxed) < GENERATION.load(Relaxed)
    }
}

/// Has `handler` run in every later child, unless `is_installed` says that it does already.
///
/// # Safety
///
/// `handler` must wait for no lock, since the thread that held it is gone. It must be harmless to run twice: two threads
/// may both install it, because a child would wait for ever on a `Once` that the fork cut short.
#[cfg_attr(not(unix), expect(unused_variables))]
pub unsafe fn run_in_every_child(handler: extern "C" fn(), is_installed: &AtomicBool) {
    #[cfg(unix)]
    if !is_installed.load(Relaxed) {
        type Handler = Option<extern "C" fn()>;
        unsafe extern "C" {
            fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> std::ffi::c_int;
        }
        // SAFETY: the declaration is POSIX's, and the contract above makes `handler` fit to run in a child.
        unsafe { pthread_atfork(None, None, Some(handler)) };
        is_installed.store(true, Relaxed);
    }
}

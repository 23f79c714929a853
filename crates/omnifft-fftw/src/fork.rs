//! What is left of the libraries in a forked child, which has its parent's memory and only one of its threads.
//!
//! FFTW's pool and GNU OpenMP, which MKL may use, would hand work to the missing threads and wait
//! for ever. So a child computes on the calling thread alone.

use std::ffi::{c_char, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use omnifft_core::internal::support::fork::ForkGuard;

use crate::api::Pointer;
use crate::load::Vendor;

type Job = unsafe extern "C" fn(*mut c_char) -> Pointer;

/// `fftw_threads_set_callback`, which replaces the pool with a loop of the caller's.
pub(crate) type SetLoop = unsafe extern "C" fn(unsafe extern "C" fn(Job, *mut c_char, usize, c_int, Pointer), Pointer);

static GUARD: ForkGuard = ForkGuard::unstarted();
static PLANNER_LOST: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Whether this process was forked from one that had loaded either library.
#[inline]
pub(crate) fn is_child() -> bool {
    GUARD.is_child()
}

/// Whether the fork caught another thread in the planner, whose lock and tables then stay as that thread left them.
pub(crate) fn lost_planner(vendor: Vendor) -> bool {
    PLANNER_LOST[vendor as usize].load(Relaxed)
}

/// Arranges for every later child to be told that it is one.
pub(crate) fn watch() {
    GUARD.watch();
    #[cfg(unix)]
    {
        use std::sync::TryLockError;

        use omnifft_core::internal::support::fork::run_in_every_child;

        /// # Safety
        ///
        /// `first` must point to `count` arguments for `job`, of `size` bytes each.
        unsafe extern "C" fn one_by_one(job: Job, first: *mut c_char, size: usize, count: c_int, _: Pointer) {
            for index in 0..count as usize {
                // SAFETY: FFTW passes `count` independent jobs of `size` bytes.
                unsafe { job(first.add(index * size)) };
            }
        }

        extern "C" fn in_child() {
            for vendor in [Vendor::Fftw, Vendor::Mkl] {
                let held = matches!(vendor.planner().try_lock(), Err(TryLockError::WouldBlock));
                PLANNER_LOST[vendor as usize].store(held, Relaxed);
                let Some(library) = vendor.if_loaded() else { continue };
                for set in library.halves.iter().filter_map(|half| half.threads.as_ref()?.set_loop) {
                    // SAFETY: the call is not thread safe, and there is no other thread yet.
                    unsafe { set(one_by_one, std::ptr::null_mut()) };
                }
            }
        }

        static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
        // SAFETY: the handler only tries the locks, and a second run stores what the first did.
        unsafe { run_in_every_child(in_child, &IS_INSTALLED) };
    }
}

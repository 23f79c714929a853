//! Loading the driver, its errors, and contexts.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use omnifft_core::{Error, Result};

use crate::fork;

/// Calls a function of the driver, and names it in any error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        $crate::driver::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}
pub(crate) use call;

#[inline]
pub(crate) fn check(call: &str, result: CUresult) -> Result<()> {
    match result {
        CUresult::CUDA_SUCCESS => Ok(()),
        failure => Err(Error::vendor(call, failure as i64, format!("{failure:?}"))),
    }
}

/// The value that `fill` writes through a pointer.
///
/// # Safety
///
/// `fill` must write the value if it succeeds.
pub(crate) unsafe fn fetch<T>(fill: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    fill(value.as_mut_ptr())?;
    // SAFETY: `fill` has succeeded, so it has written the value.
    Ok(unsafe { value.assume_init() })
}

/// Loads and starts the driver. Nothing else may call it before this succeeds, since cudarc panics
/// on a missing library.
pub(crate) fn initialize() -> Result<()> {
    static STATE: LazyLock<Result<()>> = LazyLock::new(|| {
        // SAFETY: loading the driver has no preconditions, and `cuInit` takes 0.
        unsafe {
            if !sys::is_culib_present() {
                return Err(Error::unavailable("cuda", "libcuda could not be loaded; install NVIDIA's driver"));
            }
            fork::GUARD.watch();
            call!(cuInit(0))
                .map_err(|error| Error::unavailable("cuda", format!("{error}; check the GPU with nvidia-smi")))
        }
    });
    fork::check()?;
    STATE.clone()
}

/// A device's primary context, which CUDA's runtime and other libraries share. It is never released.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub handle: sys::CUcontext,
    /// Whether it is of the first device, which CUDA's runtime too gives to a thread that has no context.
    is_default: bool,
}

// SAFETY: any number of threads may use a context.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(device: sys::CUdevice, index: usize) -> Result<Self> {
        // SAFETY: the call writes the context.
        let handle = unsafe { fetch(|context| call!(cuDevicePrimaryCtxRetain(context, device)))? };
        Ok(Self { handle, is_default: index == 0 })
    }

    /// Makes this the calling thread's context, which every other call needs, until the result is dropped.
    #[inline]
    pub fn enter(self) -> Result<Entered> {
        fork::check()?;
        // SAFETY: the first call writes the thread's context, and this one is alive.
        let pushed = unsafe {
            match fetch(|current| call!(cuCtxGetCurrent(current)))? {
                current if current == self.handle => false,
                current if current.is_null() && self.is_default => {
                    call!(cuCtxSetCurrent(self.handle)).map(|()| false)?
                }
                _ => call!(cuCtxPushCurrent_v2(self.handle)).map(|()| true)?,
            }
        };
        Ok(Entered { pushed, _thread: PhantomData })
    }

    /// Runs `release` once every stream is done with what it releases. A failure here means that the
    /// context is lost or is a parent's, or the process is exiting, and then there is nothing to release.
    pub fn when_idle(self, release: impl FnOnce()) {
        let Ok(_entered) = self.enter() else { return };
        // SAFETY: the call takes no arguments.
        if unsafe { call!(cuCtxSynchronize()) }.is_ok() {
            release();
        }
    }
}

/// Gives the thread back the context that it had, since that is also the current device of every other CUDA library.
#[must_use]
pub(crate) struct Entered {
    pushed: bool,
    _thread: PhantomData<*const ()>,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            let mut ours = std::ptr::null_mut();
            // SAFETY: `enter` pushed a context on this thread, and the call writes it.
            _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ours) };
        }
    }
}

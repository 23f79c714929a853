//! Loading the driver, its errors, and contexts.

use std::mem::MaybeUninit;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use omnifft_core::{Error, Result};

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
        failure => Err(Error::Vendor { call: call.into(), code: failure as i64, name: format!("{failure:?}") }),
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
    // SAFETY: the caller's promise.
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
            call!(cuInit(0))
                .map_err(|error| Error::unavailable("cuda", format!("{error}; check the GPU with nvidia-smi")))
        }
    });
    STATE.clone()
}

/// A device's primary context, which CUDA's runtime and other libraries share. It is never released.
#[derive(Clone, Copy)]
pub(crate) struct Context(sys::CUcontext);

// SAFETY: any number of threads may use a context.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(device: sys::CUdevice) -> Result<Self> {
        // SAFETY: the call writes the context.
        unsafe { fetch(|context| call!(cuDevicePrimaryCtxRetain(context, device))).map(Self) }
    }

    /// Makes this the calling thread's context, which every other call needs.
    #[inline]
    pub fn enter(self) -> Result<()> {
        // SAFETY: the context is alive.
        unsafe { call!(cuCtxSetCurrent(self.0)) }
    }

    /// Runs `release` once every stream is done with what it releases. A failure here means that the
    /// context is lost or the process is exiting, and then there is nothing left to release.
    pub fn when_idle(self, release: impl FnOnce()) {
        // SAFETY: the call takes no arguments.
        if self.enter().and_then(|()| unsafe { call!(cuCtxSynchronize()) }).is_ok() {
            release();
        }
    }
}

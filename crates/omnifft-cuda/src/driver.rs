//! Loading the driver, its errors, and contexts.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use omnifft_core::{Error, Result};

use crate::functions::functions;
use crate::{fork, toolkit};

/// A context, stream, event, module or function.
pub(crate) type Handle = *mut c_void;

pub(crate) const OUT_OF_MEMORY: i64 = 2;

functions! {
    /// The functions of `cuda.h` that are used. A device is a `c_int`, and a pointer to its memory a `u64`.
    Driver {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuGetErrorName(c_int, *mut *const c_char);
        cuDeviceGet(*mut c_int, c_int);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGetName(*mut c_char, c_int, c_int);
        cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        cuDeviceTotalMem_v2(*mut usize, c_int);
        cuDevicePrimaryCtxRetain(*mut Handle, c_int);
        cuCtxGetCurrent(*mut Handle);
        cuCtxSetCurrent(Handle);
        cuCtxPushCurrent_v2(Handle);
        cuCtxPopCurrent_v2(*mut Handle);
        cuCtxSynchronize();
        cuMemAlloc_v2(*mut u64, usize);
        cuMemFree_v2(u64);
        cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
        cuMemFreeHost(*mut c_void);
        cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, Handle);
        cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, Handle);
        cuPointerGetAttribute(*mut c_void, c_int, u64);
        cuStreamCreate(*mut Handle, c_uint);
        cuStreamDestroy_v2(Handle);
        cuStreamSynchronize(Handle);
        cuStreamWaitEvent(Handle, Handle, c_uint);
        cuEventCreate(*mut Handle, c_uint);
        cuEventDestroy_v2(Handle);
        cuEventRecord(Handle, Handle);
        cuEventSynchronize(Handle);
        cuModuleLoadData(*mut Handle, *const c_void);
        cuModuleUnload(Handle);
        cuModuleGetFunction(*mut Handle, Handle, *const c_char);
        cuFuncSetAttribute(Handle, c_int, c_int);
        cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    }
}

functions! {
    /// Events that stand for all the streams of a context, which came with CUDA 12.5.
    ContextEvents {
        cuCtxRecordEvent(Handle, Handle);
        cuCtxWaitEvent(Handle, Handle);
    }
}

static LOADED: OnceLock<(Driver, Option<ContextEvents>)> = OnceLock::new();

#[inline]
pub(crate) fn api() -> &'static Driver {
    &LOADED.get().expect("every handle comes from a driver that has been loaded").0
}

pub(crate) fn context_events() -> Option<&'static ContextEvents> {
    LOADED.get()?.1.as_ref()
}

/// Calls a function of the driver, or of another of its tables, and names it in any error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        call!($crate::driver::api() => $function($($argument),*))
    };
    ($table:expr => $function:ident($($argument:expr),*)) => {
        $crate::driver::check(stringify!($function), ($table.$function)($($argument),*))
    };
}
pub(crate) use call;

#[inline]
pub(crate) fn check(call: &str, code: c_int) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &str, code: c_int) -> Error {
    let mut name = std::ptr::null();
    // SAFETY: the call writes a static string, or null for a code that it does not know.
    let name = unsafe {
        (api().cuGetErrorName)(code, &mut name);
        if name.is_null() { c"a CUDA error" } else { CStr::from_ptr(name) }
    };
    Error::vendor(call, code.into(), name.to_string_lossy())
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

/// Loads and starts the driver. Nothing else may call it before this succeeds.
pub(crate) fn initialize() -> Result<()> {
    static STATE: LazyLock<Result<()>> = LazyLock::new(|| {
        let unavailable = |reason: String| Error::unavailable("cuda", reason);
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        let library = toolkit::open(Path::new(name));
        let library =
            library.ok_or_else(|| unavailable("libcuda could not be loaded; install NVIDIA's driver".into()))?;
        // SAFETY: this is the driver, and `cuInit` takes 0.
        unsafe {
            let driver = Driver::resolve(library);
            let driver =
                driver.map_err(|name| unavailable(format!("libcuda has no {name}; update NVIDIA's driver")))?;
            LOADED.get_or_init(|| (driver, ContextEvents::resolve(library).ok()));
            fork::GUARD.watch();
            call!(cuInit(0)).map_err(|error| unavailable(format!("{error}; check the GPU with nvidia-smi")))
        }
    });
    fork::check()?;
    STATE.clone()
}

/// The newest release of CUDA that the driver runs, such as 12.4, if there is a driver.
pub(crate) fn version() -> Option<[u32; 2]> {
    // SAFETY: the call writes the version.
    let version = initialize().and_then(|()| unsafe { fetch(|version| call!(cuDriverGetVersion(version))) });
    version.ok().map(|version| [version as u32 / 1000, version as u32 % 1000 / 10])
}

/// A device's primary context, which CUDA's runtime and other libraries share. It is never released.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub handle: Handle,
    /// Whether it is of the first device, which CUDA's runtime too gives to a thread that has no context.
    is_default: bool,
}

// SAFETY: any number of threads may use a context.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(device: c_int, index: usize) -> Result<Self> {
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
            _ = unsafe { call!(cuCtxPopCurrent_v2(&mut ours)) };
        }
    }
}

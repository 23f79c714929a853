//! cuFFT's functions. They are resolved here because cudarc's return codes are enums that differ
//! between versions of cuFFT.

use std::ffi::{c_int, c_longlong, c_void};
use std::sync::LazyLock;

use cudarc::cufft::sys;
use omnifft_core::{Error, Result};

pub(super) type Handle = c_int;
type Pointer = *mut c_void;
type Sizes = *mut c_longlong;

/// `CUDA_C_16F`.
pub(super) const COMPLEX_HALF: c_int = 6;

pub(super) const ALLOC_FAILED: c_int = 2;
pub(super) const INVALID_TYPE: c_int = 3;
pub(super) const INVALID_VALUE: c_int = 4;
pub(super) const INVALID_SIZE: c_int = 8;
pub(super) const NOT_SUPPORTED: c_int = 16;

/// Runs a plan. Only a complex transform takes a direction.
#[derive(Clone, Copy)]
pub(super) enum Execute {
    Complex(unsafe extern "C" fn(Handle, Pointer, Pointer, c_int) -> c_int),
    Real(unsafe extern "C" fn(Handle, Pointer, Pointer) -> c_int),
}

/// The arguments are the plan, rank, lengths, the embedding, stride and distance of the input and
/// of the output, the type, the batch, and where to write the size of the work area.
type MakePlan = unsafe extern "C" fn(
    Handle,
    c_int,
    Sizes,
    Sizes,
    c_longlong,
    c_longlong,
    Sizes,
    c_longlong,
    c_longlong,
    c_int,
    c_longlong,
    *mut usize,
) -> c_int;

/// As [`MakePlan`], but each side ends with its data type, and that of the arithmetic comes last.
type MakeTypedPlan = unsafe extern "C" fn(
    Handle,
    c_int,
    Sizes,
    Sizes,
    c_longlong,
    c_longlong,
    c_int,
    Sizes,
    c_longlong,
    c_longlong,
    c_int,
    c_longlong,
    *mut usize,
    c_int,
) -> c_int;

pub(super) struct Api {
    pub version: c_int,
    pub create: unsafe extern "C" fn(*mut Handle) -> c_int,
    pub destroy: unsafe extern "C" fn(Handle) -> c_int,
    pub set_auto_allocation: unsafe extern "C" fn(Handle, c_int) -> c_int,
    pub make_plan: MakePlan,
    pub make_typed_plan: MakeTypedPlan,
    pub execute_typed: Execute,
    pub set_stream: unsafe extern "C" fn(Handle, Pointer) -> c_int,
    pub set_work_area: unsafe extern "C" fn(Handle, Pointer) -> c_int,
    /// The `cufftType` and function of the complex, forward real and inverse real transforms, in
    /// single and then double precision.
    pub transforms: [[(c_int, Execute); 3]; 2],
}

#[inline]
pub(super) fn check(call: &str, code: c_int) -> Result<()> {
    let name = match code {
        0 => return Ok(()),
        1 => "CUFFT_INVALID_PLAN",
        ALLOC_FAILED => "CUFFT_ALLOC_FAILED",
        INVALID_TYPE => "CUFFT_INVALID_TYPE",
        INVALID_VALUE => "CUFFT_INVALID_VALUE",
        5 => "CUFFT_INTERNAL_ERROR",
        6 => "CUFFT_EXEC_FAILED",
        7 => "CUFFT_SETUP_FAILED",
        INVALID_SIZE => "CUFFT_INVALID_SIZE",
        9 => "CUFFT_UNALIGNED_DATA",
        11 => "CUFFT_INVALID_DEVICE",
        13 => "CUFFT_NO_WORKSPACE",
        14 => "CUFFT_NOT_IMPLEMENTED",
        NOT_SUPPORTED => "CUFFT_NOT_SUPPORTED",
        17 => "CUFFT_MISSING_DEPENDENCY",
        18 => "CUFFT_NVRTC_FAILURE",
        19 => "CUFFT_NVJITLINK_FAILURE",
        _ => "a cuFFT error",
    };
    Err(Error::vendor(call, code.into(), name))
}

/// # Safety
///
/// The library must be present, and `T` the type of the function `name`.
unsafe fn function<T: Copy>(name: &str) -> Result<T> {
    // SAFETY: the library is present and the symbol has the type `T`. cudarc never unloads it, so the pointer stays good.
    let symbol = unsafe { sys::culib().get::<T>(name) };
    symbol
        .map(|symbol| *symbol)
        .map_err(|_| Error::unavailable("cufft", format!("libcufft has no {name}; install CUDA 12 or later")))
}

impl Api {
    pub fn load() -> Result<&'static Self> {
        // SAFETY: nothing is resolved unless the library is there, and the types are those of `cufft.h`.
        static API: LazyLock<Result<Api>> = LazyLock::new(|| unsafe {
            if !sys::is_culib_present() {
                let reason = "libcufft could not be loaded; install the CUDA toolkit, \
                              or `pip install nvidia-cufft` and put its lib folder on the library path";
                return Err(Error::unavailable("cufft", reason));
            }
            let mut version = 0;
            check(
                "cufftGetVersion",
                function::<unsafe extern "C" fn(*mut c_int) -> c_int>("cufftGetVersion")?(&mut version),
            )?;
            let (complex, real) =
                (|name| function(name).map(Execute::Complex), |name| function(name).map(Execute::Real));
            Ok(Api {
                version,
                create: function("cufftCreate")?,
                destroy: function("cufftDestroy")?,
                set_auto_allocation: function("cufftSetAutoAllocation")?,
                make_plan: function("cufftMakePlanMany64")?,
                make_typed_plan: function("cufftXtMakePlanMany")?,
                execute_typed: complex("cufftXtExec")?,
                set_stream: function("cufftSetStream")?,
                set_work_area: function("cufftSetWorkArea")?,
                transforms: [
                    [(0x29, complex("cufftExecC2C")?), (0x2a, real("cufftExecR2C")?), (0x2c, real("cufftExecC2R")?)],
                    [(0x69, complex("cufftExecZ2Z")?), (0x6a, real("cufftExecD2Z")?), (0x6c, real("cufftExecZ2D")?)],
                ],
            })
        });
        API.as_ref().map_err(Clone::clone)
    }
}

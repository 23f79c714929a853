//! cuFFT's functions.

use std::ffi::{c_int, c_longlong, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;
use omnifft_core::{Error, Result};

use crate::toolkit::{self, Component};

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
    /// The major release of CUDA that it comes with.
    pub release: u32,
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
/// `T` must be the type of the function `name`.
unsafe fn function<T: Copy>(library: &'static Library, name: &str) -> Result<T> {
    // SAFETY: the symbol has the type `T`. The library is never unloaded, so the pointer stays good.
    let symbol = unsafe { library.get::<T>(name) };
    symbol
        .map(|symbol| *symbol)
        .map_err(|_| Error::unavailable("cufft", format!("libcufft has no {name}; install CUDA 12 or later")))
}

/// The cuFFT that best suits the driver and the oldest card, and the release of CUDA that it is of.
fn open() -> Result<(&'static Library, u32)> {
    let oldest = toolkit::oldest_card();
    let open_at = |path: PathBuf, release| {
        toolkit::open_linker_of(&path, release);
        Some((toolkit::open(&path)?, release))
    };
    let of_release = |release| Component::Cufft.paths(release).find_map(|path| open_at(path, release));
    toolkit::releases_for(oldest).into_iter().find_map(of_release).ok_or_else(|| {
        Error::unavailable(
            "cufft",
            format!("no libcufft that suits the driver could be loaded; {}", Component::Cufft.advice(oldest)),
        )
    })
}

impl Api {
    pub fn load() -> Result<&'static Self> {
        // SAFETY: the types are those of `cufft.h`.
        static API: LazyLock<Result<Api>> = LazyLock::new(|| unsafe {
            let (library, release) = open()?;
            let mut version = 0;
            check(
                "cufftGetVersion",
                function::<unsafe extern "C" fn(*mut c_int) -> c_int>(library, "cufftGetVersion")?(&mut version),
            )?;
            let (complex, real) = (
                |name| function(library, name).map(Execute::Complex),
                |name| function(library, name).map(Execute::Real),
            );
            Ok(Api {
                version,
                release,
                create: function(library, "cufftCreate")?,
                destroy: function(library, "cufftDestroy")?,
                set_auto_allocation: function(library, "cufftSetAutoAllocation")?,
                make_plan: function(library, "cufftMakePlanMany64")?,
                make_typed_plan: function(library, "cufftXtMakePlanMany")?,
                execute_typed: complex("cufftXtExec")?,
                set_stream: function(library, "cufftSetStream")?,
                set_work_area: function(library, "cufftSetWorkArea")?,
                transforms: [
                    [(0x29, complex("cufftExecC2C")?), (0x2a, real("cufftExecR2C")?), (0x2c, real("cufftExecC2R")?)],
                    [(0x69, complex("cufftExecZ2Z")?), (0x6a, real("cufftExecD2Z")?), (0x6c, real("cufftExecZ2D")?)],
                ],
            })
        });
        API.as_ref().map_err(Clone::clone)
    }
}

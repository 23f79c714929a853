//! The functions of one precision of an FFTW-compatible library.

use std::ffi::{c_char, c_int, c_uint, c_void};

pub(crate) type Pointer = *mut c_void;

pub(crate) const MEASURE: c_uint = 0;
pub(crate) const EXHAUSTIVE: c_uint = 1 << 3;
pub(crate) const PRESERVE_INPUT: c_uint = 1 << 4;
pub(crate) const PATIENT: c_uint = 1 << 5;
pub(crate) const ESTIMATE: c_uint = 1 << 6;

/// The `fftw_r2r_kind` of each type of cosine transform, and then of sine transform.
pub(crate) const TRIG_KINDS: [[c_int; 4]; 2] = [[3, 5, 4, 6], [7, 9, 8, 10]];

/// `fftw_iodim64`.
#[repr(C)]
pub(crate) struct IoDim {
    pub len: isize,
    pub input_stride: isize,
    pub output_stride: isize,
}

type PlanComplex =
    unsafe extern "C" fn(c_int, *const IoDim, c_int, *const IoDim, Pointer, Pointer, c_int, c_uint) -> Pointer;
type PlanReal = unsafe extern "C" fn(c_int, *const IoDim, c_int, *const IoDim, Pointer, Pointer, c_uint) -> Pointer;
type PlanTrig =
    unsafe extern "C" fn(c_int, *const IoDim, c_int, *const IoDim, Pointer, Pointer, *const c_int, c_uint) -> Pointer;
pub(crate) type Execute = unsafe extern "C" fn(Pointer, Pointer, Pointer);

/// Declares the table, and the two ways to fill it.
macro_rules! functions {
    ($($name:ident = $double:ident $single:ident: $type:ty,)*) => {
        /// Only the `execute` functions may run outside the planner's lock.
        pub(crate) struct Api {
            $(pub $name: $type,)*
        }

        impl Api {
            /// Looks each function up in `library` alone, since FFTW and MKL use the same names.
            ///
            /// # Safety
            ///
            /// The library must have the FFTW 3 interface, and stay loaded.
            pub unsafe fn resolve(library: &libloading::Library, single: bool) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of `fftw3.h`.
                Ok(unsafe {
                    Self { $($name: *library.get(if single { stringify!($single) } else { stringify!($double) })?,)* }
                })
            }

            #[cfg(feature = "linked")]
            pub fn linked(single: bool) -> Self {
                Self {$(
                    // SAFETY: `fftw-sys` declares the same functions, but with typed pointers.
                    $name: unsafe {
                        let function = if single { fftw_sys::$single as *const () } else { fftw_sys::$double as *const () };
                        std::mem::transmute::<*const (), $type>(function)
                    },
                )*}
            }
        }
    };
}

functions! {
    plan_complex = fftw_plan_guru64_dft fftwf_plan_guru64_dft: PlanComplex,
    plan_real_forward = fftw_plan_guru64_dft_r2c fftwf_plan_guru64_dft_r2c: PlanReal,
    plan_real_inverse = fftw_plan_guru64_dft_c2r fftwf_plan_guru64_dft_c2r: PlanReal,
    plan_trig = fftw_plan_guru64_r2r fftwf_plan_guru64_r2r: PlanTrig,
    execute_trig = fftw_execute_r2r fftwf_execute_r2r: Execute,
    execute_complex = fftw_execute_dft fftwf_execute_dft: Execute,
    execute_real_forward = fftw_execute_dft_r2c fftwf_execute_dft_r2c: Execute,
    execute_real_inverse = fftw_execute_dft_c2r fftwf_execute_dft_c2r: Execute,
    destroy_plan = fftw_destroy_plan fftwf_destroy_plan: unsafe extern "C" fn(Pointer),
    set_time_limit = fftw_set_timelimit fftwf_set_timelimit: unsafe extern "C" fn(f64),
    export_wisdom = fftw_export_wisdom fftwf_export_wisdom: unsafe extern "C" fn(extern "C" fn(c_char, Pointer), Pointer),
    import_wisdom = fftw_import_wisdom_from_string fftwf_import_wisdom_from_string: unsafe extern "C" fn(*const c_char) -> c_int,
    forget_wisdom = fftw_forget_wisdom fftwf_forget_wisdom: unsafe extern "C" fn(),
}

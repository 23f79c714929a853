//! FFTW and MKL through the FFTW interface, with measured plans on one thread.

use std::ffi::{c_int, c_uint, c_void};
use std::path::PathBuf;
use std::ptr::null;

use libloading::Library;
use omnifft::{DType, Scheme, Signal};

use crate::Result;

type Pointer = *mut c_void;

/// The type of a planner in the advanced interface, given its last parameters.
macro_rules! plan_many {
    ($($last:ty),*) => {
        unsafe extern "C" fn(
            c_int, *const c_int, c_int, Pointer, *const c_int, c_int, c_int, Pointer, *const c_int, c_int, c_int, $($last),*
        ) -> Pointer
    };
}

/// The seconds that FFTW may spend measuring one plan, for us and as a peer alike.
pub const TIME_LIMIT: f64 = 20.0;

pub struct Peer {
    pub name: &'static str,
    /// For single and for double precision.
    libraries: [Library; 2],
}

impl Peer {
    /// The libraries that this machine has.
    pub fn present() -> Vec<Self> {
        let open = |name: &'static str, files: [&[&str]; 2]| -> Result<Self> {
            // omnifft loads each library so that the two do not take each other's symbols.
            name.parse::<Scheme>()?;
            let root = PathBuf::from(std::env::var_os("MKLROOT").unwrap_or_default()).join("lib");
            let paths = |half: usize| files[half].iter().flat_map(|file| [PathBuf::from(file), root.join(file)]);
            // SAFETY: the library is loaded already, and the function takes any count.
            unsafe {
                let find =
                    |half| paths(half).find_map(|path| Library::new(path).ok()).ok_or("its library was not found");
                let libraries = [find(0)?, find(1)?];
                _ = libraries[0].get::<unsafe extern "C" fn(c_int)>("MKL_Set_Num_Threads").map(|set| set(1));
                Ok(Self { name, libraries })
            }
        };
        let peers = [
            ("fftw", [&["libfftw3f.so.3", "libfftw3f.3.dylib"][..], &["libfftw3.so.3", "libfftw3.3.dylib"]]),
            ("mkl", [&["libmkl_rt.so.3", "libmkl_rt.so.2"]; 2]),
        ];
        peers
            .into_iter()
            .filter_map(|(name, files)| open(name, files).map_err(|why| eprintln!("no peer {name}: {why}")).ok())
            .collect()
    }

    /// As [`plan`](Self::plan), for a cosine transform of this type.
    pub fn plan_dct(
        &self,
        number: u8,
        shape: &[usize],
        input: &mut [f32],
        output: &mut [f32],
    ) -> Result<impl FnMut(&[f32], &mut [f32]) + use<>> {
        let (library, lengths) = (&self.libraries[0], Vec::from_iter(shape.iter().map(|&len| len as c_int)));
        let (points, kinds) =
            (lengths.iter().product::<c_int>(), vec![[3, 5, 4, 6][usize::from(number) - 1]; shape.len()]);
        let (batch, input, output) =
            (input.len() as c_int / points, input.as_mut_ptr().cast(), output.as_mut_ptr().cast());
        // SAFETY: the types are those of `fftw3.h`, and the arrays hold the whole batch.
        unsafe {
            library.get::<unsafe extern "C" fn(f64)>("fftwf_set_timelimit")?(TIME_LIMIT);
            let plan = library.get::<plan_many!(*const c_int, c_uint)>("fftwf_plan_many_r2r")?(
                shape.len() as c_int,
                lengths.as_ptr(),
                batch,
                input,
                null(),
                1,
                points,
                output,
                null(),
                1,
                points,
                kinds.as_ptr(),
                0,
            );
            if plan.is_null() {
                return Err(format!("{} made no plan", self.name).into());
            }
            let execute = *library.get::<unsafe extern "C" fn(Pointer, *const f32, *mut f32)>("fftwf_execute_r2r")?;
            Ok(move |input: &[f32], output: &mut [f32]| execute(plan, input.as_ptr(), output.as_mut_ptr()))
        }
    }

    /// Plans on these arrays, whose contents are lost. The result runs on any arrays like them. The batch
    /// is the first axis, or else the last if the transforms are `interleaved`.
    pub fn plan<T: Signal>(
        &self,
        shape: &[usize],
        interleaved: bool,
        input: &mut [T],
        output: &mut [T::Spectrum],
    ) -> Result<impl FnMut(&[T], &mut [T::Spectrum]) + use<T>> {
        let single = T::DTYPE.part() == DType::F32;
        let (library, prefix) = if single { (&self.libraries[0], "fftwf") } else { (&self.libraries[1], "fftw") };
        let kind = if T::DTYPE.is_complex() { "dft" } else { "dft_r2c" };
        let lengths: Vec<c_int> = shape.iter().map(|&len| len as c_int).collect();
        let (rank, batch) = (lengths.len() as c_int, input.len() as c_int / lengths.iter().product::<c_int>());
        let [[in_stride, in_distance], [out_stride, out_distance]] =
            [input.len(), output.len()].map(|len| if interleaved { [batch, 1] } else { [1, len as c_int / batch] });
        let (input, output, name) =
            (input.as_mut_ptr().cast(), output.as_mut_ptr().cast(), format!("{prefix}_plan_many_{kind}"));
        macro_rules! plan {
            ($($last:expr => $type:ty),*) => {
                library.get::<plan_many!($($type),*)>(name.as_str())?(
                    rank, lengths.as_ptr(), batch, input, null(), in_stride, in_distance, output, null(), out_stride, out_distance, $($last),*
                )
            };
        }
        // SAFETY: the types are those of `fftw3.h`, and the arrays hold the whole batch.
        unsafe {
            library.get::<unsafe extern "C" fn(f64)>(format!("{prefix}_set_timelimit").as_str())?(TIME_LIMIT);
            let plan = if T::DTYPE.is_complex() { plan!(-1 => c_int, 0 => c_uint) } else { plan!(0 => c_uint) };
            if plan.is_null() {
                return Err(format!("{} made no plan", self.name).into());
            }
            let execute = *library.get::<unsafe extern "C" fn(Pointer, *const T, *mut T::Spectrum)>(
                format!("{prefix}_execute_{kind}").as_str(),
            )?;
            Ok(move |input: &[T], output: &mut [T::Spectrum]| execute(plan, input.as_ptr(), output.as_mut_ptr()))
        }
    }
}

//! FFTW and MKL through the FFTW interface, with measured plans on one thread.

use std::ffi::{c_int, c_uint, c_void};
use std::path::PathBuf;
use std::ptr::null;

use libloading::Library;
use omnifft::{Complex32, Scheme};

use crate::Result;

type PlanMany = unsafe extern "C" fn(
    c_int,
    *const c_int,
    c_int,
    *mut Complex32,
    *const c_int,
    c_int,
    c_int,
    *mut Complex32,
    *const c_int,
    c_int,
    c_int,
    c_int,
    c_uint,
) -> *mut c_void;

/// The seconds that FFTW may spend measuring one plan, for us and as a peer alike.
pub const TIME_LIMIT: f64 = 20.0;

pub struct Peer {
    pub name: &'static str,
    library: Library,
}

impl Peer {
    /// The libraries that this machine has.
    pub fn present() -> Vec<Self> {
        let open = |name: &'static str, files: &[&str]| -> Result<Self> {
            // omnifft loads each library so that the two do not take each other's symbols.
            name.parse::<Scheme>()?;
            let root = PathBuf::from(std::env::var_os("MKLROOT").unwrap_or_default()).join("lib");
            let mut paths = files.iter().flat_map(|file| [PathBuf::from(file), root.join(file)]);
            // SAFETY: the library is loaded already, and the function takes any count.
            unsafe {
                let library = paths.find_map(|path| Library::new(path).ok()).ok_or("its library was not found")?;
                _ = library.get::<unsafe extern "C" fn(c_int)>("MKL_Set_Num_Threads").map(|set| set(1));
                Ok(Self { name, library })
            }
        };
        let peers =
            [("fftw", &["libfftw3f.so.3", "libfftw3f.3.dylib"]), ("mkl", &["libmkl_rt.so.3", "libmkl_rt.so.2"])];
        peers
            .into_iter()
            .filter_map(|(name, files)| open(name, files).map_err(|why| eprintln!("no peer {name}: {why}")).ok())
            .collect()
    }

    /// Plans on these arrays, whose contents are lost. The result runs on any arrays like them.
    pub fn plan(
        &self,
        shape: &[usize],
        input: &mut [Complex32],
        output: &mut [Complex32],
    ) -> Result<impl FnMut(&[Complex32], &mut [Complex32]) + use<>> {
        let lengths: Vec<c_int> = shape.iter().map(|&len| len as c_int).collect();
        let (rank, points) = (lengths.len() as c_int, lengths.iter().product::<c_int>());
        let (batch, input, output) = (input.len() as c_int / points, input.as_mut_ptr(), output.as_mut_ptr());
        // SAFETY: the types are those of `fftw3.h`, and the arrays hold the whole batch.
        unsafe {
            self.library.get::<unsafe extern "C" fn(f64)>("fftwf_set_timelimit")?(TIME_LIMIT);
            let plan_many = self.library.get::<PlanMany>("fftwf_plan_many_dft")?;
            let plan =
                plan_many(rank, lengths.as_ptr(), batch, input, null(), 1, points, output, null(), 1, points, -1, 0);
            if plan.is_null() {
                return Err(format!("{} made no plan", self.name).into());
            }
            let execute = *self
                .library
                .get::<unsafe extern "C" fn(*mut c_void, *const Complex32, *mut Complex32)>("fftwf_execute_dft")?;
            Ok(move |input: &[Complex32], output: &mut [Complex32]| execute(plan, input.as_ptr(), output.as_mut_ptr()))
        }
    }
}

//! FFTW-MPI, called directly.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::NonNull;

use omnifft::{Complex, Real};
use omnifft_mpi::mpi::ffi::MPI_Comm;
use omnifft_mpi::mpi::raw::AsRaw;
use omnifft_mpi::mpi::topology::SimpleCommunicator;

pub const MEASURE: c_uint = 0;
pub const DESTROY_INPUT: c_uint = 1;
pub const PATIENT: c_uint = 1 << 5;
pub const TRANSPOSED_OUT: c_uint = 1 << 30;
const FORWARD: c_int = -1;

type Pointer = *mut c_void;

/// The functions of one precision.
pub struct Library {
    init: unsafe extern "C" fn(),
    local_size: unsafe extern "C" fn(isize, isize, isize, MPI_Comm, *mut isize, *mut isize) -> isize,
    plan: unsafe extern "C" fn(isize, isize, isize, Pointer, Pointer, MPI_Comm, c_int, c_uint) -> Pointer,
    execute: unsafe extern "C" fn(Pointer),
    destroy: unsafe extern "C" fn(Pointer),
}

/// A precision that FFTW has.
pub trait Precision: Real {
    const FFTW: Library;
}

macro_rules! precision {
    ($real:ty, $mpi:literal, $serial:literal: $init:ident, $size:ident, $plan:ident, $execute:ident, $destroy:ident) => {
        #[link(name = $mpi)]
        unsafe extern "C" {
            fn $init();
            fn $size(_: isize, _: isize, _: isize, _: MPI_Comm, _: *mut isize, _: *mut isize) -> isize;
            fn $plan(_: isize, _: isize, _: isize, _: Pointer, _: Pointer, _: MPI_Comm, _: c_int, _: c_uint)
            -> Pointer;
        }

        #[link(name = $serial)]
        unsafe extern "C" {
            fn $execute(_: Pointer);
            fn $destroy(_: Pointer);
        }

        impl Precision for $real {
            const FFTW: Library =
                Library { init: $init, local_size: $size, plan: $plan, execute: $execute, destroy: $destroy };
        }
    };
}
precision!(f64, "fftw3_mpi", "fftw3":
    fftw_mpi_init, fftw_mpi_local_size_3d, fftw_mpi_plan_dft_3d, fftw_execute, fftw_destroy_plan);
precision!(f32, "fftw3f_mpi", "fftw3f":
    fftwf_mpi_init, fftwf_mpi_local_size_3d, fftwf_mpi_plan_dft_3d, fftwf_execute, fftwf_destroy_plan);

/// An input and an output that start on cache lines, with FFTW's forward plans for a cube between them.
pub struct Field<T: Precision> {
    side: isize,
    len: usize,
    /// Owns the memory that `input` and `output` point into.
    _memory: [Vec<Complex<T>>; 2],
    input: *mut Complex<T>,
    output: *mut Complex<T>,
    plans: Vec<NonNull<c_void>>,
}

impl<T: Precision> Field<T> {
    /// `side` must be a multiple of the number of ranks.
    pub fn new(world: &SimpleCommunicator, side: usize) -> Self {
        let (side, mut planes, mut first) = (side as isize, 0, 0);
        // SAFETY: MPI is running, FFTW may be initialised repeatedly, and the pointers are to live integers.
        let room = unsafe {
            (T::FFTW.init)();
            (T::FFTW.local_size)(side, side, side, world.as_raw(), &mut planes, &mut first)
        };
        let mut memory = [(); 2].map(|()| vec![Complex::new(T::zero(), T::zero()); room as usize + 8]);
        let [input, output] = memory.each_mut().map(|values| {
            let skipped = values.as_ptr().addr().wrapping_neg() % 64 / size_of::<Complex<T>>();
            values[skipped..].as_mut_ptr()
        });
        Self { side, len: (planes * side * side) as usize, _memory: memory, input, output, plans: Vec::new() }
    }

    /// Adds a plan from the input to the output, or within the input. Planning overwrites both.
    pub fn plan(&mut self, world: &SimpleCommunicator, in_place: bool, flags: c_uint) -> Result<(), &'static str> {
        let (side, output) = (self.side, if in_place { self.input } else { self.output });
        // SAFETY: both arrays have the room that FFTW asked for, and outlive the plan.
        let plan = unsafe {
            (T::FFTW.plan)(side, side, side, self.input.cast(), output.cast(), world.as_raw(), FORWARD, flags)
        };
        self.plans.push(NonNull::new(plan).ok_or("FFTW made no plan")?);
        Ok(())
    }

    /// Runs the plan that was added as number `index`.
    pub fn execute(&mut self, index: usize) {
        // SAFETY: the plan is live, and nothing else borrows its arrays.
        unsafe { (T::FFTW.execute)(self.plans[index].as_ptr()) }
    }

    /// The input and the output.
    pub fn arrays(&mut self) -> [&mut [Complex<T>]; 2] {
        // SAFETY: the two are apart, initialised and this long, and are borrowed through `self`.
        [self.input, self.output].map(|first| unsafe { std::slice::from_raw_parts_mut(first, self.len) })
    }
}

impl<T: Precision> Drop for Field<T> {
    fn drop(&mut self) {
        // SAFETY: each plan is destroyed once.
        self.plans.iter().for_each(|plan| unsafe { (T::FFTW.destroy)(plan.as_ptr()) });
    }
}

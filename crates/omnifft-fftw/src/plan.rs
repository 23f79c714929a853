//! One guru64 plan: made on stand-in arrays, and run on the caller's through the new-array interface.

use std::ffi::c_int;

use omnifft_core::backend::{Call, Dim, Direction, FftPlan, Kind, Problem, Side};
use omnifft_core::internal::try_vec;
use omnifft_core::{Effort, Error, Result, Scheme};

use crate::api::{self, Execute, IoDim, Pointer};
use crate::load::{Loaded, Vendor};

/// Less work than this many points a thread is done sooner than FFTW wakes another.
const POINTS_PER_THREAD: usize = 1 << 15;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code)] [u8; 64]);

/// Memory for the planner to use in place of one of the caller's arrays. A planner that measures
/// needs the `whole` array, and one that estimates only looks at the address.
fn stand_in(problem: &Problem, side: Side, whole: bool) -> Result<Vec<CacheLine>> {
    let reaches =
        problem.shape(side).into_iter().zip(problem.strides(side)).map(|(len, stride)| (len - 1) * stride as usize);
    let elements = if whole { 1 + reaches.sum::<usize>() } else { 1 };
    let lines = (elements * problem.dtype(side).size()).div_ceil(size_of::<CacheLine>());
    let mut memory = try_vec(lines)?;
    memory.resize(lines, CacheLine([0; 64]));
    Ok(memory)
}

pub(crate) struct Plan {
    vendor: Vendor,
    library: &'static Loaded,
    handle: Pointer,
    execute: Execute,
    destroy: unsafe extern "C" fn(Pointer),
    threads: c_int,
    table_bytes: usize,
}

// SAFETY: a plan is immutable, and both libraries let many threads execute one on different arrays.
unsafe impl Send for Plan {}
// SAFETY: as above.
unsafe impl Sync for Plan {}

/// Runs `work` with MKL's thread count set for this thread alone.
fn with_local_threads<R>(library: &Loaded, threads: c_int, work: impl FnOnce() -> R) -> R {
    let Some(set) = library.set_local_threads else { return work() };
    // SAFETY: the function takes any count.
    let previous = unsafe { set(threads) };
    let result = work();
    // SAFETY: as above.
    unsafe { set(previous) };
    result
}

impl Plan {
    pub fn new(vendor: Vendor, problem: &Problem, scheme: &Scheme) -> Result<Self> {
        let library = vendor.load()?;
        let half = library.half(problem.precision());
        let mut flags = match scheme.effort() {
            _ if vendor == Vendor::Mkl => api::ESTIMATE,
            Effort::Measure => api::MEASURE,
            Effort::Patient => api::PATIENT,
            Effort::Exhaustive => api::EXHAUSTIVE,
            _ => api::ESTIMATE,
        };
        let measures = flags != api::ESTIMATE;
        if !problem.is_in_place() && !problem.is_prepared() {
            flags |= api::PRESERVE_INPUT;
        }
        let mut input = stand_in(problem, Side::Input, measures)?;
        let mut output = (!problem.is_in_place()).then(|| stand_in(problem, Side::Output, measures)).transpose()?;
        let input: Pointer = input.as_mut_ptr().cast();
        let output = output.as_mut().map_or(input, |output| output.as_mut_ptr().cast());

        // FFTW aborts if it runs out of memory, so find out first. Its tables take up to two values a
        // point, and Rader's and Bluestein's tables and buffers several times that.
        let is_smooth = |len: usize| omnifft_core::internal::prime_factors(len).last() <= Some(&13);
        let table_values: usize =
            problem.dims().iter().map(|dim| dim.len * if is_smooth(dim.len) { 2 } else { 8 }).sum();
        let table_bytes = table_values * problem.precision().complex().size();
        drop(try_vec::<u8>(table_bytes.saturating_mul(2))?);

        let convert = |dims: &[Dim]| -> Vec<IoDim> {
            dims.iter()
                .map(|&Dim { len, input_stride, output_stride }| IoDim {
                    len: len as isize,
                    input_stride,
                    output_stride,
                })
                .collect()
        };
        let (dims, loops) = (convert(problem.dims()), convert(problem.loops()));
        let (rank, dims, depth, loops) = (dims.len() as c_int, dims.as_ptr(), loops.len() as c_int, loops.as_ptr());
        let threads = (problem.points() * problem.batch() / POINTS_PER_THREAD).clamp(1, scheme.threads()) as c_int;
        let api = &half.api;

        let _planner = vendor.lock_planner();
        // SAFETY: the lock is held, and the stand-ins are whole wherever the planner touches them.
        let (handle, execute) = with_local_threads(library, threads, || unsafe {
            // Both settings are global, so they go back to FFTW's defaults for its other users.
            let configure = |threads, seconds| {
                half.plan_with_threads.inspect(|set| set(threads));
                (api.set_time_limit)(seconds);
            };
            configure(threads, scheme.time_limit().map_or(-1.0, |limit| limit.as_secs_f64()));
            let planned = match (problem.kind(), problem.direction()) {
                (Kind::Real, Direction::Forward) => {
                    ((api.plan_real_forward)(rank, dims, depth, loops, input, output, flags), api.execute_real_forward)
                }
                (Kind::Real, Direction::Inverse) => {
                    ((api.plan_real_inverse)(rank, dims, depth, loops, input, output, flags), api.execute_real_inverse)
                }
                (Kind::Trig(trig), _) => {
                    let kinds =
                        vec![api::TRIG_KINDS[usize::from(trig.sine)][usize::from(trig.number) - 1]; rank as usize];
                    ((api.plan_trig)(rank, dims, depth, loops, input, output, kinds.as_ptr(), flags), api.execute_trig)
                }
                (_, direction) => {
                    let sign = if direction == Direction::Forward { -1 } else { 1 };
                    ((api.plan_complex)(rank, dims, depth, loops, input, output, sign, flags), api.execute_complex)
                }
            };
            configure(1, -1.0);
            planned
        });
        if handle.is_null() {
            return Err(Error::Unsupported("its planner found no plan".into()));
        }
        Ok(Self { vendor, library, handle, execute, destroy: api.destroy_plan, threads, table_bytes })
    }
}

impl FftPlan for Plan {
    fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the arrays have the layout, placement and alignment that were planned for.
        with_local_threads(self.library, self.threads, || unsafe {
            (self.execute)(self.handle, call.input.as_ptr(), call.output.as_ptr())
        });
        Ok(())
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        let _planner = self.vendor.lock_planner();
        // SAFETY: the lock is held, and nobody can still execute the plan.
        unsafe { (self.destroy)(self.handle) }
    }
}

//! One guru64 plan: made on stand-in arrays, and run on the caller's through the new-array interface.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::hint::black_box;

use omnifft_core::backend::{Call, Dim, Direction, FftPlan, Kind, Problem, Side};
use omnifft_core::internal::support::aligned::{AlignedBytes, CACHE_LINE};
use omnifft_core::internal::support::interrupt::is_watched;
use omnifft_core::internal::try_vec;
use omnifft_core::{Effort, Error, Result, Scheme};

use crate::api::{self, Execute, IoDim, Pointer};
use crate::load::{Loaded, Vendor};
use crate::{fork, interrupt, team};

/// Less work than this many points a thread is done sooner than FFTW wakes another.
const POINTS_PER_THREAD: usize = 1 << 15;

/// Room for what FFTW's planner allocates whatever the length, such as its record of the plans that it has tried.
const PLANNER_BYTES: usize = 2 << 20;

/// A problem of fewer points needs only small buffers as it runs. A larger one has up to so many bytes in each thread, beyond
/// those that grow with its length.
const POINTS_WITH_BUFFERS: usize = 1 << 13;
const BUFFER_BYTES: usize = 1 << 20;

/// An error unless malloc, which FFTW calls, has `bytes` to give. It asks Rust's allocator nothing while there is room.
fn check_room(bytes: usize) -> Result<()> {
    let Some(layout) = Layout::array::<u8>(bytes).ok().filter(|_| bytes > 0) else { return Ok(()) };
    // SAFETY: the layout is not empty, and the block is freed with it.
    unsafe {
        let block = black_box(System.alloc(layout));
        if block.is_null() {
            return try_vec::<u8>(bytes).map(drop);
        }
        System.dealloc(block, layout);
    }
    Ok(())
}

/// `bytes` zeros. If there is no room for them, `try_vec` makes some by dropping cached plans.
fn zeros(bytes: usize) -> Result<AlignedBytes> {
    if let Some(memory) = AlignedBytes::zeroed(bytes) {
        return Ok(memory);
    }
    drop(try_vec::<u8>(bytes.saturating_add(CACHE_LINE))?);
    AlignedBytes::zeroed(bytes).ok_or_else(|| Error::out_of_memory("cpu", bytes))
}

/// Memory for the planner to use in place of one of the caller's arrays.
///
/// A planner that estimates touches none of it. The whole span is still reserved, so that it does not
/// see two arrays that overlap.
fn stand_in(problem: &Problem, side: Side, measures: bool) -> Result<AlignedBytes> {
    let reaches =
        problem.shape(side).into_iter().zip(problem.strides(side)).map(|(len, stride)| (len - 1) * stride as usize);
    let elements = 1 + reaches.sum::<usize>();
    match zeros(elements * problem.dtype(side).size()) {
        // An array that is mapped from a file may be larger than anything that can be reserved.
        Err(_) if !measures => zeros(CACHE_LINE),
        memory => memory,
    }
}

pub(crate) struct Plan {
    vendor: Vendor,
    library: &'static Loaded,
    handle: Pointer,
    execute: Execute,
    destroy: unsafe extern "C" fn(Pointer),
    threads: c_int,
    /// Whether it needs the threads of FFTW's pool, even in a forked child.
    needs_pool: bool,
    table_bytes: usize,
    /// The most that FFTW allocates in each run, if that is worth checking.
    buffer_bytes: usize,
}

// SAFETY: a plan is tied to no thread, and is destroyed under the planner's lock.
unsafe impl Send for Plan {}
// SAFETY: a plan is immutable, and both libraries let many threads execute one on different arrays.
unsafe impl Sync for Plan {}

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
        let input = stand_in(problem, Side::Input, measures)?;
        let output = (!problem.is_in_place()).then(|| stand_in(problem, Side::Output, measures)).transpose()?;
        let input: Pointer = input.start().cast();
        let output = output.as_ref().map_or(input, |output| output.start().cast());

        // FFTW aborts if it runs out of memory, so find out first. Its tables take up to two values a
        // point, and Rader's and Bluestein's tables and buffers several times that.
        let is_smooth = |len: usize| omnifft_core::internal::prime_factors(len).last() <= Some(&13);
        let table_values: usize =
            problem.dims().iter().map(|dim| dim.len * if is_smooth(dim.len) { 2 } else { 8 }).sum();
        let table_bytes = table_values * problem.precision().complex().size();
        drop(try_vec::<u8>(table_bytes.saturating_mul(2).saturating_add(PLANNER_BYTES))?);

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
        let most_threads = if fork::is_child() || half.threads.is_none() { 1 } else { scheme.threads() };
        let threads = (problem.points() * problem.batch() / POINTS_PER_THREAD).clamp(1, most_threads) as c_int;
        let api = &half.api;

        let _planner = vendor.lock_planner()?;
        // SAFETY: the lock is held, and the stand-ins are whole wherever the planner touches them. Any thread may plan.
        let (handle, execute) = team::with_threads(library, threads, false, || unsafe {
            // Both settings are global, so they go back for the library's other users: to the default, if
            // they cannot be read.
            let their_threads = half.threads.as_ref().and_then(|threads| threads.get).map_or(1, |get| get());
            let configure = |threads, seconds| {
                half.threads.as_ref().inspect(|controls| (controls.set)(threads));
                (api.set_time_limit)(seconds);
            };
            configure(threads, scheme.time_limit().map_or(-1.0, |limit| limit.as_secs_f64()));
            let plan = || match (problem.kind(), problem.direction()) {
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
            // MKL measures nothing, and its number of threads belongs to the thread that asks.
            let planned = match measures && vendor == Vendor::Fftw && is_watched() {
                true => interrupt::watching(plan, || (api.set_time_limit)(0.0)),
                false => plan(),
            };
            configure(their_threads, -1.0);
            planned
        });
        if handle.is_null() {
            return Err(Error::Unsupported("its planner found no plan".into()));
        }
        let has_loop = half.threads.as_ref().is_some_and(|threads| threads.set_loop.is_some());
        let needs_pool = vendor == Vendor::Fftw && threads > 1 && !has_loop;
        let has_buffers = vendor == Vendor::Fftw && problem.points() * problem.batch() >= POINTS_WITH_BUFFERS;
        let buffer_bytes = if has_buffers { threads as usize * (table_bytes / 2 + BUFFER_BYTES) } else { 0 };
        let destroy = api.destroy_plan;
        Ok(Self { vendor, library, handle, execute, destroy, threads, needs_pool, table_bytes, buffer_bytes })
    }
}

impl FftPlan for Plan {
    fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        if self.needs_pool && fork::is_child() {
            let reason = "this plan's threads did not survive a fork; use fftw:1, or install FFTW 3.3.9 or later";
            return Err(Error::unavailable("fftw", reason));
        }
        check_room(self.buffer_bytes)?;
        // SAFETY: the arrays have the layout, placement and alignment that were planned for.
        team::with_threads(self.library, self.threads, true, || unsafe {
            (self.execute)(self.handle, call.input.as_ptr(), call.output.as_ptr())
        });
        Ok(())
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        let Ok(_planner) = self.vendor.lock_planner() else { return };
        // SAFETY: the lock is held, and nobody can still execute the plan.
        unsafe { (self.destroy)(self.handle) }
    }
}

//! The `cufft` backend.

mod api;
mod cost;

use std::any::Any;
use std::ffi::c_int;

use omnifft_core::backend::{Call, Direction, FftBackend, FftPlan, Kind, Precision, Problem, Side, Verdict};
use omnifft_core::internal::{Proposal, Proposals, Request, propose_bare};
use omnifft_core::{Error, Result, Scheme};
use parking_lot::Mutex;

use self::api::{Api, Execute, Handle, check};
use crate::device::CudaDevice;
use crate::driver::Context;
use crate::nvrtc::Nvrtc;
use crate::queue::Stream;
use crate::toolkit::has_code_for;

/// The most elements that a half-precision plan may span.
const MAX_HALF_SPAN: u64 = 4_000_000_000;

/// One side of a problem in the terms of cuFFT's advanced layout.
struct Embedding {
    embed: Vec<i64>,
    stride: i64,
    distance: i64,
}

impl Embedding {
    /// `None` unless the strides are positive, and each is a whole number of rows of the next.
    fn of(problem: &Problem, side: Side) -> Option<Self> {
        let batched = problem.loops().len();
        let shape = problem.shape(side);
        let all_strides = problem.strides(side);
        let (shape, strides) = (&shape[batched..], &all_strides[batched..]);
        if all_strides.iter().any(|&stride| stride <= 0) {
            return None;
        }
        let mut embed = vec![shape[0] as i64];
        for (pair, &len) in strides.windows(2).zip(&shape[1..]) {
            let rows = pair[0] / pair[1];
            embed.push((pair[0] % pair[1] == 0 && rows >= len as isize).then_some(rows as i64)?);
        }
        let distance = if batched == 1 { all_strides[0] } else { strides[0] * shape[0] as isize };
        Some(Self { embed, stride: strides[strides.len() - 1] as i64, distance: distance as i64 })
    }
}

/// Whether cuFFT would make one complex transform of two independent real rows, so that a small one takes on the errors
/// of a large one.
fn pairs_rows(problem: &Problem) -> bool {
    let is_odd = problem.dims().last().is_some_and(|dim| dim.len % 2 == 1);
    problem.kind() == Kind::Real && is_odd && (problem.dims().len() == 1 || !problem.loops().is_empty())
}

/// The input's and the output's embeddings, or why cuFFT cannot take the problem.
fn embeddings(problem: &Problem) -> Result<[Embedding; 2], &'static str> {
    let known = matches!(
        (problem.kind(), problem.precision()),
        (Kind::Complex | Kind::Real, Precision::Single | Precision::Double) | (Kind::Complex, Precision::Half)
    );
    let span = |side| -> u64 {
        let axes = problem.shape(side).into_iter().zip(problem.strides(side));
        1 + axes.map(|(len, stride)| ((len - 1) * stride.unsigned_abs()) as u64).sum::<u64>()
    };
    match (Embedding::of(problem, Side::Input), Embedding::of(problem, Side::Output)) {
        _ if !known => Err("it has no such transform"),
        _ if problem.precision() == Precision::Half && !problem.points().is_power_of_two() => {
            Err("in half precision it takes only powers of two")
        }
        _ if problem.precision() == Precision::Half && span(Side::Input).max(span(Side::Output)) > MAX_HALF_SPAN => {
            Err("in half precision it spans at most 4 billion elements")
        }
        _ if problem.dims().len() > 3 => Err("it takes three dimensions"),
        _ if problem.loops().len() > 1 => Err("it takes one batch dimension"),
        _ if problem.is_complex_to_real() && !problem.is_prepared() => {
            Err("its inverse real transform overwrites the input")
        }
        // Without NVRTC nothing else could take it.
        _ if pairs_rows(problem) && Nvrtc::for_this_machine().is_ok() => {
            Err("at odd lengths it mixes the rounding of real rows")
        }
        (Some(input), Some(output)) => Ok([input, output]),
        _ => Err("it takes only positive, nested strides"),
    }
}

pub(crate) struct CuFft;

impl FftBackend for CuFft {
    fn name(&self) -> &'static str {
        "cufft"
    }

    fn device_kind(&self) -> &'static str {
        "cuda"
    }

    fn default_rank(&self) -> Option<u32> {
        Some(20)
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        Ok(Proposal { rounds_nyquist: true, ..propose_bare(self, request, scheme)? }.alone())
    }

    fn is_precompiled(&self) -> bool {
        true
    }

    fn probe(&self) -> Result<String> {
        let version = Api::load()?.version;
        Ok(format!("cuFFT {}.{}.{}", version / 1000, version / 100 % 10, version % 100))
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        if let (Ok(api), Some(device)) = (Api::load(), (scheme.device() as &dyn Any).downcast_ref::<CudaDevice>())
            && !has_code_for(api.release, device.architecture)
        {
            return Verdict::decline(format!(
                "that of CUDA {} has no code for sm_{}",
                api.release, device.architecture
            ));
        }
        let misaligned = |side| {
            problem.dtype(side).size() <= problem.precision().at_least(Precision::Single).real().size()
                && !problem.is_aligned(side)
        };
        Verdict::decline(match embeddings(problem) {
            Err(reason) => reason,
            _ if misaligned(Side::Input) || misaligned(Side::Output) => {
                "it needs real and half-precision data aligned to 16 bytes"
            }
            _ => return Verdict::ACCEPT,
        })
    }

    fn cost(&self, problem: &Problem, _: &Scheme) -> Option<f64> {
        Some(cost::seconds(problem))
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        let failed_with = |error: &Error, codes: &[c_int]| matches!(error, Error::Vendor { code, .. } if codes.contains(&(*code as c_int)));
        let planned = Plan::new(problem, scheme).or_else(|error| {
            if !failed_with(&error, &[api::ALLOC_FAILED]) {
                return Err(error);
            }
            scheme.release_memory();
            Plan::new(problem, scheme)
        });
        let refusals = match problem.precision() {
            Precision::Half => &[api::INVALID_SIZE, api::NOT_SUPPORTED, api::INVALID_TYPE, api::INVALID_VALUE][..],
            _ => &[api::INVALID_SIZE, api::NOT_SUPPORTED],
        };
        match planned {
            Err(error) if failed_with(&error, refusals) => Err(Error::Unsupported(error.to_string())),
            planned => Ok(Box::new(planned?)),
        }
    }
}

struct Plan {
    api: &'static Api,
    context: Context,
    handle: Handle,
    execute: Execute,
    sign: c_int,
    scratch_bytes: usize,
    table_bytes: usize,
    /// The stream and the work area are state of the plan, so this is held from setting them to
    /// launching. The runs themselves may overlap.
    launching: Mutex<()>,
}

impl Plan {
    fn new(problem: &Problem, scheme: &Scheme) -> Result<Self> {
        let api = Api::load()?;
        let (&Stream { context, .. }, _entered) = Stream::enter(scheme)?;
        let [mut input, mut output] = embeddings(problem).map_err(|reason| Error::Unsupported(reason.into()))?;
        let mut lengths: Vec<i64> = problem.dims().iter().map(|dim| dim.len as i64).collect();
        let forward = problem.direction() == Direction::Forward;
        let transform = if problem.kind() == Kind::Complex { 0 } else { 2 - usize::from(forward) };
        let (kind, execute) = api.transforms[usize::from(problem.precision() == Precision::Double)][transform];
        let half = problem.precision() == Precision::Half;
        let execute = if half { api.execute_typed } else { execute };
        // cuFFT does not say what a plan holds. Bluestein's tables take up to five values a point.
        let table_values = |len: usize| if len.is_power_of_two() { len.min(1 << 16) } else { 5 * len };
        let table_bytes = problem.dims().iter().map(|dim| table_values(dim.len)).sum::<usize>()
            * problem.precision().complex().size();
        // Null embeddings select cuFFT's basic layout, for which it has more kernels.
        let packed = problem.is_packed(Side::Input) && problem.is_packed(Side::Output);
        let [input_embed, output_embed] =
            [&mut input, &mut output].map(|side| if packed { std::ptr::null_mut() } else { side.embed.as_mut_ptr() });
        let mut handle = 0;
        // SAFETY: each array has one entry for each dimension, and outlives the call.
        unsafe {
            check("cufftCreate", (api.create)(&mut handle))?;
            let sign = if forward { -1 } else { 1 };
            let mut plan =
                Self { api, context, handle, execute, sign, scratch_bytes: 0, table_bytes, launching: Mutex::new(()) };
            check("cufftSetAutoAllocation", (api.set_auto_allocation)(handle, 0))?;
            let rank = lengths.len() as c_int;
            let lengths = lengths.as_mut_ptr();
            let batch = problem.batch() as i64;
            let from = &input;
            let to = &output;
            let work = &raw mut plan.scratch_bytes;
            #[rustfmt::skip]
            match half {
                true => check("cufftXtMakePlanMany", (api.make_typed_plan)(
                    handle, rank, lengths, input_embed, from.stride, from.distance, api::COMPLEX_HALF,
                    output_embed, to.stride, to.distance, api::COMPLEX_HALF, batch, work, api::COMPLEX_HALF,
                ))?,
                false => check("cufftMakePlanMany64", (api.make_plan)(
                    handle, rank, lengths, input_embed, from.stride, from.distance,
                    output_embed, to.stride, to.distance, kind, batch, work,
                ))?,
            };
            Ok(plan)
        }
    }
}

impl FftPlan for Plan {
    fn scratch_bytes(&self) -> usize {
        self.scratch_bytes
    }

    fn table_bytes(&self) -> usize {
        self.table_bytes
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let (stream, _entered) = Stream::enter(call.scheme)?;
        let work = call.scratch.as_ptr();
        let (input, output) = (call.input.as_ptr(), call.output.as_ptr());
        let _launching = self.launching.lock();
        // SAFETY: the operands lie as the plan's problem says, and the work area has `scratch_bytes`. The lock keeps
        // other threads from changing the plan's stream and work area before the launch.
        unsafe {
            check("cufftSetStream", (self.api.set_stream)(self.handle, stream.handle.cast()))?;
            if self.scratch_bytes > 0 {
                check("cufftSetWorkArea", (self.api.set_work_area)(self.handle, work))?;
            }
            let code = match self.execute {
                Execute::Complex(execute) => execute(self.handle, input, output, self.sign),
                Execute::Real(execute) => execute(self.handle, input, output),
            };
            check("cufftExec", code)
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: nothing runs the plan any more.
        self.context.when_idle(|| _ = unsafe { (self.api.destroy)(self.handle) });
    }
}

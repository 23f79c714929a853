//! The `simd` backend: a proposal for each of the engine's designs, for hooks, and for cosine and sine transforms.

use std::sync::Arc;

use omnifft_core::backend::{FftBackend, FftPlan, Kind, Precision, Problem, Trig, Verdict};
use omnifft_core::internal::fusion::{HookedTransform, Target};
use omnifft_core::internal::support::sort::sort_few_by_key;
use omnifft_core::internal::{Executable, FullProblem, Proposal, Proposals, Request};
use omnifft_core::internal::{consider_by_proposal, plan_by_proposal};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::seconds;
use super::trig_matrix::MatrixPlan;
use crate::engine::{
    Batch, ChainPlan, Design, HookedFourStep, Isa, Isas, PlanesPlan, Task, designs, has_pairs, native_isas,
    portable_isas,
};
use crate::machine::MACHINE;
use crate::staged::{HookedStages, RealStage, Staging, TrigRows, describe, longest_line, routes};

/// A design that seems this many times as costly as the best is not worth timing.
const PLAUSIBLE: f64 = 3.0;

/// The cycles that it takes to start a plan's steps.
const START: f64 = 40.0;

const NO_DESIGN: &str = "it takes lines this long only if they are contiguous";

/// Up to this length, a cosine or sine transform is fastest as a product with its matrix.
const MAX_MATRIX: usize = 32;

/// The engine on some instruction sets, the widest first.
#[derive(Clone, Copy)]
pub struct Simd {
    name: &'static str,
    isas: fn() -> Vec<Isas>,
}

pub const SIMD: Simd = Simd { name: "simd", isas: native_isas };

/// The engine on plain arrays of so many `f32` and `f64` values, so that checks can run any width on any processor.
pub const fn portable_backend<const SINGLE: usize, const DOUBLE: usize>(name: &'static str) -> impl FftBackend + Copy {
    Simd { name, isas: portable_isas::<SINGLE, DOUBLE> }
}

impl FftBackend for Simd {
    fn name(&self) -> &'static str {
        self.name
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn default_rank(&self) -> Option<u32> {
        (self.name == SIMD.name).then_some(5)
    }

    fn probe(&self) -> Result<String> {
        Ok(format!("omnifft's own engine, on {}", (self.isas)()[0].single.name))
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        consider_by_proposal(self, problem, scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        plan_by_proposal(self, problem, scheme)
    }

    fn fuses(&self) -> bool {
        true
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let isas = (self.isas)();
        let (single, double): (Vec<_>, Vec<_>) = isas.iter().map(|isas| (isas.single, isas.double)).unzip();
        let scheme = scheme.clone();
        match request.clone() {
            Request::Hooked(hooked)
                if hooked.summed_run().is_some() && Staging::new(&hooked, double[0].lanes, 0).across =>
            {
                Err("it sums only across contiguous lines".into())
            }
            Request::Hooked(hooked) if hooked.precision == Precision::Single => Ok(fused(&single, &hooked, &scheme)),
            Request::Hooked(hooked) => Ok(fused(&double, &hooked, &scheme)),
            Request::Chain(_) => Err("its pieces stay in cache without that".into()),
            Request::Plain(full) if full.problem.converts() => Err("it cannot convert".into()),
            Request::Plain(full) => match full.problem.precision() {
                Precision::Single => self.plain(&single, full, scheme),
                Precision::Double => self.plain(&double, full, scheme),
                _ => Err("it has no arithmetic in half precision".into()),
            },
        }
    }
}

impl Simd {
    fn plain<T: Real>(&self, isas: &[Isa<T>], full: Arc<FullProblem>, scheme: Scheme) -> Result<Proposals<'_>, String> {
        match (full.problem.kind(), full.problem.dims()) {
            (Kind::Trig(trig), [_]) => return Ok(self.trig::<T>(full, trig, isas[0].lanes, scheme).alone()),
            (Kind::Real, [_]) if !has_pairs(&full) => {
                return staged_real(isas, full, scheme.threads()).map(Proposal::alone);
            }
            (Kind::Trig(_), _) => return Err("it takes cosine and sine transforms one axis at a time".into()),
            _ => {}
        }
        let (task, threads) = (Task::new(&full)?, scheme.threads());
        let mut offers: Vec<_> = isas.iter().flat_map(|&isa| offers(&task, threads, isa)).collect();
        sort_few_by_key(&mut offers, |offer| offer.rate);
        let most = PLAUSIBLE * offers.first().ok_or(NO_DESIGN)?.rate;
        let task = Arc::new(task);
        Ok(Box::new(offers.into_iter().take_while(move |offer| offer.rate <= most).map(move |offer| {
            let (seconds, task) = (Some(seconds(&full.problem, offer.rate, START)), task.clone());
            let (id, description) = (offer.id(), offer.description());
            let build = move || offer.build(&task, threads).map(Executable::Plan);
            Proposal { description, seconds, ..Proposal::new(id, build) }
        })))
    }

    fn trig<T: Real>(&self, full: Arc<FullProblem>, trig: Trig, lanes: usize, scheme: Scheme) -> Proposal<'_> {
        let len = full.problem.points();
        let inner = trig.fourier(len).2;
        let (id, description) = match len {
            ..=MAX_MATRIX => ("matrix", "a product with its matrix".into()),
            _ => ("stages", format!("around a Fourier transform of {inner}, in cache")),
        };
        let rate = if len <= MAX_MATRIX { 10.0 + 1.5 * len as f64 } else { 40.0 + 4.0 * f64::from(inner.ilog2()) };
        let seconds = Some(seconds(&full.problem, rate, 0.0));
        let build = move || {
            Ok(Executable::Plan(match len {
                ..=8 => Box::new(MatrixPlan::<T, 8>::new(&full, trig, scheme.threads())),
                9..=16 => Box::new(MatrixPlan::<T, 16>::new(&full, trig, scheme.threads())),
                17..=MAX_MATRIX => Box::new(MatrixPlan::<T, MAX_MATRIX>::new(&full, trig, scheme.threads())),
                _ => Box::new(TrigRows::<T>::plan(&full, trig, &scheme, lanes)?),
            }))
        };
        Proposal { description, seconds, ..Proposal::new(id, build) }
    }
}

fn staged_real<'a, T: Real>(isas: &[Isa<T>], full: Arc<FullProblem>, threads: usize) -> Result<Proposal<'a>, String> {
    let stages = isas.iter().filter_map(|&isa| Some((isa, RealStage::new(&full, &isa, threads)?)));
    let (isa, stage) = stages.min_by(|a, b| a.1.rate.total_cmp(&b.1.rate)).ok_or(NO_DESIGN)?;
    let (description, seconds) =
        (format!("through a stage: {}", stage.design), seconds(&full.problem, stage.rate, START));
    let build = move || stage.plan(&full, &isa, threads).map(Executable::Plan);
    Ok(Proposal { description, seconds: Some(seconds), ..Proposal::new("stages", build) })
}

/// The design of a task's lines, or of its planes' rows and columns, on one instruction set.
struct Offer<T> {
    isa: Isa<T>,
    design: Design,
    columns: Option<Design>,
    rate: f64,
}

fn offers<T: Real>(task: &Task, threads: usize, isa: Isa<T>) -> Vec<Offer<T>> {
    let (rows, columns): (&Batch, _) = match task {
        Task::Lines(lines) => (lines, None),
        Task::Planes { rows, columns, .. } => (rows, designs(columns, threads, &isa.costs).into_iter().next()),
    };
    let (columns, second) = columns.unzip();
    let offer = |(design, first)| Offer { isa, design, columns: columns.clone(), rate: first + second.unwrap_or(0.0) };
    designs(rows, threads, &isa.costs).into_iter().map(offer).collect()
}

impl<T: Real> Offer<T> {
    /// Such as `8:row:8/4x4x8`, where the first number is that of the lanes.
    fn id(&self) -> String {
        match &self.columns {
            None => format!("{}:{:#}", self.isa.lanes, self.design),
            Some(columns) => format!("{}:planes:{:#}+{columns:#}", self.isa.lanes, self.design),
        }
    }

    fn description(&self) -> String {
        match &self.columns {
            None => self.design.to_string(),
            Some(columns) => format!("the rows of each plane: {}; then its columns: {columns}", self.design),
        }
    }

    fn build(&self, task: &Task, threads: usize) -> Result<Box<dyn FftPlan>> {
        Ok(match (task, &self.columns) {
            (Task::Planes { rows, columns, loops }, Some(down)) => {
                Box::new(PlanesPlan::new(&self.isa, (rows, &self.design), (columns, down), loops, threads)?)
            }
            (Task::Lines(lines) | Task::Planes { rows: lines, .. }, _) => {
                Box::new(ChainPlan::new(&self.isa, lines, &self.design, threads)?)
            }
        })
    }
}

/// Whether hooks would save neither a trip to memory, nor padding, nor a reduction's input. They then cost 10 to 40% more
/// than plain kernels.
fn saves_nothing(hooked: &HookedTransform, staging: &Staging) -> bool {
    // Lines that lie side by side need larger stages, which crowd the cache themselves.
    hooked.batch.iter().product::<usize>() * hooked.len
        <= (MACHINE.l2 << usize::from(staging.across)) / hooked.precision.complex().size()
        && hooked.load.guards.is_empty()
        && hooked.sinks.iter().all(|sink| matches!(sink.target, Target::Store(_)))
}

/// From this size on, a line goes through a work area that is not in a core's nearest caches, which counts as a pass.
const LONG_LINE_BYTES: usize = 512 << 10;

/// Stages, and four-step for lines that are long enough.
fn fused<'a, T: Real>(isas: &[Isa<T>], hooked: &Arc<HookedTransform>, scheme: &Scheme) -> Proposals<'a> {
    let (isa, threads) = (isas[0], scheme.threads());
    let staging = Staging::new(hooked, isa.lanes, 0);
    let bytes = hooked.len * hooked.precision.complex().size();
    let passes = 1 + if bytes >= LONG_LINE_BYTES && hooked.kind == Kind::Complex && !staging.across {
        hooked.transforms().count()
    } else {
        0
    };
    // A scheme that names this backend has it fuse small data too.
    let is_idle = saves_nothing(hooked, &staging) && !scheme.names_its_backends();
    let idle = is_idle.then(|| String::from("the data stays in cache, where separate steps are faster"));

    let drawback =
        idle.clone().or(staging.spills.then(|| "such lines do not stay in cache, so hooks would save nothing".into()));

    let (all, own, on) = (isas.to_vec(), hooked.clone(), scheme.clone());
    let stages = [0, -1, 1, -2, 2].into_iter().filter_map(move |exponent| {
        let (own, on, usual, staging) = (own.clone(), on.clone(), staging, Staging::new(&own, isa.lanes, exponent));
        let routes = (exponent == 0 || staging.lines != usual.lines).then(|| routes(&own, &staging, &all))?;
        let id = if exponent == 0 { "stages".into() } else { format!("stages:{}", staging.lines) };
        let description = format!("{} lines at a time, in cache{}", staging.lines, describe(&routes));
        let build = move || Ok(Executable::Kernel(Box::new(HookedStages::new(&own, staging, &routes, &on)?)));
        Some(Proposal { passes, description, drawback: drawback.clone(), ..Proposal::new(id, build) })
    });
    let Some(matrix) =
        HookedFourStep::matrix(hooked, &isa).filter(|_| !staging.across && hooked.summed_run().is_none())
    else {
        return Box::new(stages);
    };
    let (id, description, own) = (format!("{matrix:#}"), matrix.to_string(), hooked.clone());
    let build = move || Ok(Executable::Kernel(Box::new(HookedFourStep::new(&own, &matrix, &isa, threads)?)));
    let passes = 1 + hooked.transforms().count();
    let four_step = Proposal { passes, description, drawback: idle, ..Proposal::new(id, build) };
    let mut proposals = Vec::from_iter(stages.take(1));
    // Only by four-step can threads share a line.
    let is_first = bytes > longest_line() || hooked.batch.iter().product::<usize>() < 2 * threads - 1;
    proposals.insert(usize::from(!is_first), four_step);
    Box::new(proposals.into_iter())
}

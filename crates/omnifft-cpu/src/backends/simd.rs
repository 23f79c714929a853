//! The `simd` backend: a proposal for each of the engine's designs, for hooks, and for cosine and sine transforms.

use std::sync::Arc;

use omnifft_core::backend::{FftBackend, FftPlan, Kind, Precision, Problem, Trig, Verdict};
use omnifft_core::internal::fusion::{HookedTransform, Target};
use omnifft_core::internal::{Executable, FullProblem, Proposal, Proposals, Request};
use omnifft_core::internal::{consider_by_proposal, plan_by_proposal};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::seconds;
use super::trig_matrix::MatrixPlan;
use crate::engine::{ChainPlan, Design, HookedFourStep, Isa, best_isa, designs, portable_isa};
use crate::machine::{InstructionSet, MACHINE};
use crate::staged::{HookedStages, Staging, TrigRows};

/// A design that seems this many times as costly as the best is not worth timing.
const PLAUSIBLE: f64 = 3.0;

/// The cycles that it takes to start the passes of four-step.
const FOUR_STEP_START: f64 = 800.0;

/// How many times slower the engine is without vector instructions.
const PORTABLE_SLOWDOWN: f64 = 10.0;

/// Up to this length, a cosine or sine transform is fastest as a product with its matrix.
const MAX_MATRIX: usize = 32;

/// The engine on one instruction set.
#[derive(Clone, Copy)]
pub struct Simd {
    name: &'static str,
    isa: fn() -> (Isa<f32>, Isa<f64>),
}

pub const SIMD: Simd = Simd { name: "simd", isa: best_isa };

/// The engine on plain arrays of so many `f32` and `f64` values, so that checks can run any width on any processor.
pub const fn portable_backend<const SINGLE: usize, const DOUBLE: usize>(name: &'static str) -> impl FftBackend + Copy {
    Simd { name, isa: portable_isa::<SINGLE, DOUBLE> }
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
        Ok(format!("omnifft's own engine, on {}", (self.isa)().0.name))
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
        let (single, double) = (self.isa)();
        let scheme = scheme.clone();
        match request.clone() {
            Request::Hooked(hooked) if hooked.precision == Precision::Single => {
                Ok(fused(single, hooked, scheme).alone())
            }
            Request::Hooked(hooked) => Ok(fused(double, hooked, scheme).alone()),
            Request::Plain(full) if full.problem.converts() => Err("it cannot convert".into()),
            Request::Plain(full) => match full.problem.precision() {
                Precision::Single => self.plain(single, full, scheme),
                Precision::Double => self.plain(double, full, scheme),
                _ => Err("it has no arithmetic in half precision".into()),
            },
        }
    }
}

impl Simd {
    fn plain<T: Real>(&self, isa: Isa<T>, full: Arc<FullProblem>, scheme: Scheme) -> Result<Proposals<'_>, String> {
        match (full.problem.kind(), full.problem.dims()) {
            (Kind::Trig(trig), [_]) => return Ok(self.trig::<T>(full, trig, scheme).alone()),
            (Kind::Trig(_), _) => return Err("it takes cosine and sine transforms one axis at a time".into()),
            _ => {}
        }
        let designs = designs(&full, isa.lanes)?;
        let most = PLAUSIBLE * designs[0].1;
        let slowdown = if MACHINE.instruction_set == InstructionSet::Portable { PORTABLE_SLOWDOWN } else { 1.0 };
        Ok(Box::new(designs.into_iter().take_while(move |&(_, rate)| rate <= most).map(move |(design, rate)| {
            let start = if matches!(design, Design::Lines(_)) { FOUR_STEP_START } else { 0.0 };
            let seconds = Some(seconds(&full.problem, slowdown * rate, start));
            let (id, description) = (format!("{design:#}"), design.to_string());
            let (full, threads) = (full.clone(), scheme.threads());
            let build = move || Ok(Executable::Plan(Box::new(ChainPlan::new(&isa, &full, &design, threads)?)));
            Proposal { description, seconds, ..Proposal::new(id, build) }
        })))
    }

    fn trig<T: Real>(&self, full: Arc<FullProblem>, trig: Trig, scheme: Scheme) -> Proposal<'_> {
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
                _ => Box::new(TrigRows::<T>::plan(&full, trig, &scheme, self.name)?),
            }))
        };
        Proposal { description, seconds, ..Proposal::new(id, build) }
    }
}

/// Whether hooks would save neither a trip to memory, nor padding, nor a reduction's input. They then cost 10 to 40% more
/// than plain kernels.
fn saves_nothing(hooked: &HookedTransform) -> bool {
    hooked.batch.iter().product::<usize>() * hooked.len <= MACHINE.l2 / hooked.precision.complex().size()
        && hooked.formulas().all(|formula| formula.checks.is_empty())
        && hooked.sinks.iter().all(|sink| matches!(sink.target, Target::Store(_)))
}

fn fused<'a, T: Real>(isa: Isa<T>, hooked: Arc<HookedTransform>, scheme: Scheme) -> Proposal<'a> {
    let staging = Staging::new(&hooked, isa.lanes);
    let matrix = HookedFourStep::matrix(&hooked, &isa).filter(|_| !staging.across);
    let (id, description, passes) = match &matrix {
        Some(matrix) => (format!("{matrix:#}"), matrix.to_string(), 1 + hooked.transforms().count()),
        None => ("stages".into(), format!("{} lines at a time, in cache", staging.lines), 1),
    };
    // A scheme that names this backend has it fuse small data too.
    let drawback = if saves_nothing(&hooked) && !scheme.names_its_backends() {
        Some("the data stays in cache, where separate steps are faster".into())
    } else if matrix.is_none() && staging.spills {
        Some("such lines do not stay in cache, so hooks would save nothing".into())
    } else {
        None
    };
    let build = move || {
        Ok(Executable::Kernel(match &matrix {
            Some(matrix) => Box::new(HookedFourStep::new(&hooked, matrix, &isa, scheme.threads())?),
            None => Box::new(HookedStages::<T>::new(&hooked, staging, &scheme)?),
        }))
    };
    Proposal { passes, description, drawback, ..Proposal::new(id, build) }
}

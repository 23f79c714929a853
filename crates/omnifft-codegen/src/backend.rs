//! What core gets from a [`Gpu`]: a compiler of kernels, and the FFT backend `generated`.

use std::any::Any;
use std::collections::HashSet;
use std::marker::PhantomData;

use omnifft_core::backend::{FftBackend, FftPlan, Problem, Side, Verdict};
use omnifft_core::device::{Compiler, Kernel, KernelSpec};
use omnifft_core::internal::fusion::HookedTransform;
use omnifft_core::internal::{
    Executable, FullProblem, LoopNest, Proposal, Proposals, Request, consider_by_proposal, plan_by_proposal,
};
use omnifft_core::{Result, Scheme};
use omnifft_ir::graph::{Graph, Op};

use crate::design::matmul::Tiling;
use crate::design::{Design, reduction};
use crate::launch::{Launches, compiler_threads};
use crate::print::{Writer, fft, formula, lines, map, reduce};
use crate::{Dialect, Gpu, Limits};

/// A piece has as many bytes as memory moves in this time. Each launch starts and ends with the GPU partly idle, so shorter pieces
/// are slower, even those that fit its L2 cache.
const PIECE_SECONDS: f64 = 240e-6;

/// The most bytes in the operands of a plain transform whose time is mostly that of launching it.
const SMALL_BYTES: f64 = (12 << 20) as f64;

/// What the `Device::compiler` of `gpu` returns. The device has `memory` bytes in all.
pub fn compiler(gpu: &dyn Gpu, memory: usize) -> Box<dyn Compiler + '_> {
    Box::new(GpuCompiler { gpu, memory })
}

struct GpuCompiler<'a> {
    gpu: &'a dyn Gpu,
    memory: usize,
}

impl Compiler for GpuCompiler<'_> {
    fn piece_bytes(&self) -> usize {
        (self.memory / 32).min((PIECE_SECONDS * self.gpu.limits().bytes_per_second()) as usize)
    }

    fn threads(&self) -> usize {
        compiler_threads(self.gpu)
    }

    fn revision(&self) -> usize {
        self.gpu.limits().threads
    }

    fn compile(&self, spec: &KernelSpec, _: &Scheme) -> Result<Box<dyn Kernel>> {
        let writer = || Writer::new(self.gpu.dialect(), self.gpu.limits().usual_threads());
        let (kernels, scratch_bytes) = match spec {
            KernelSpec::Map { graph, nest, by_value, aligned } => {
                (vec![map::print(writer(), graph, nest, by_value, *aligned)?], 0)
            }
            KernelSpec::Reduce { reducer, lines, along, source } => {
                let (passes, scratch_bytes) =
                    reduction::design(reducer, lines, along, source.as_ref(), self.gpu.limits());
                (passes.iter().map(|pass| reduce::print(writer(), pass)).collect::<Result<_>>()?, scratch_bytes)
            }
            KernelSpec::Matmul(matmul) => {
                let tiling = Tiling::new(matmul, self.gpu.limits());
                let closing = (tiling.segments > 1).then(|| tiling.print_closing(writer()));
                ([tiling.print(writer())].into_iter().chain(closing).collect(), tiling.scratch_bytes())
            }
            KernelSpec::Lines(spec) => lines::print(spec, self.gpu.dialect(), self.gpu.limits()),
            KernelSpec::Formula { shape, formula, stores } => {
                (vec![formula::print(writer(), shape, formula, stores)?], 0)
            }
        };
        Ok(Box::new(Launches::load(self.gpu, kernels, scratch_bytes)?))
    }
}

/// The kernel that runs `graph` over contiguous arrays.
pub fn elementwise_source(graph: &Graph, dialect: &Dialect) -> Result<String> {
    let inputs = graph.inputs().len();
    let nest = LoopNest::new(&[], &vec![&[][..]; inputs + graph.outputs().len()]);
    let writer = Writer::new(dialect, Limits::new(1024, 0).usual_threads());
    Ok(map::print(writer, graph, &nest, &vec![false; inputs], true)?.source.text)
}

/// The nominal time of one kernel that reads the input of `problem` and writes its output: 4 µs, and the bytes at 4 TB/s.
///
/// `generated` costs this much for each of its passes. To compete with it, give an `FftBackend::cost` in the same unit.
pub fn pass_seconds(problem: &Problem) -> f64 {
    4e-6 + operand_bytes(problem) / 4e12
}

fn operand_bytes(problem: &Problem) -> f64 {
    let bytes = |side| problem.shape(side).iter().product::<usize>() as f64 * problem.dtype(side).size() as f64;
    bytes(Side::Input) + bytes(Side::Output)
}

impl Design {
    /// Compiles the kernels for `gpu`, and puts their tables on `scheme`'s device.
    pub fn build(&self, gpu: &dyn Gpu, scheme: &Scheme) -> Result<Executable> {
        let (kernels, tables) = fft::print(self, gpu.dialect(), gpu.limits())?;
        let mut launches = Box::new(Launches::load(gpu, kernels, self.scratch_bytes())?);
        launches.table = Some(tables.upload(self.precision(), scheme)?);
        let is_hooked = self.legs[0].transform.hooked.is_some();
        Ok(if is_hooked { Executable::Kernel(launches) } else { Executable::Plan(launches) })
    }
}

/// Whether heavy math would keep a transform's few threads busy for longer than a kernel of its own takes. Each of them has up
/// to 32 points, where such a kernel has one.
fn starves(hooked: &HookedTransform, limits: &Limits) -> bool {
    let nodes = hooked.formulas().flat_map(|formula| formula.graph.nodes());
    let points = hooked.batch.iter().product::<usize>() * hooked.len;
    nodes.filter(|node| matches!(node.op, Op::Call(_))).count() >= 4 && points < 8 * limits.units * limits.unit_threads
}

/// Why `request` may be better off without a kernel of its own.
fn drawback(request: &Request, limits: &Limits) -> Option<String> {
    match request {
        Request::Plain(full) => (operand_bytes(&full.problem) <= SMALL_BYTES)
            .then_some("a problem this small would gain too little to wait for the compiler"),
        Request::Hooked(hooked) => {
            starves(hooked, limits).then_some("a transform this small has too few threads for so much math")
        }
        // Each of its links has been taken by itself.
        Request::Chain(_) => None,
    }
    .map(String::from)
}

/// The FFT backend `generated`, on devices of type `D`.
pub struct Generated<D> {
    device_kind: &'static str,
    probe: fn() -> Result<String>,
    device: PhantomData<fn(D)>,
}

impl<D: Gpu + Any> Generated<D> {
    /// The backend for the platform `device_kind`. `probe` loads its compiler and describes it, as `FftBackend::probe` does.
    pub const fn new(device_kind: &'static str, probe: fn() -> Result<String>) -> Self {
        Self { device_kind, probe, device: PhantomData }
    }

    fn gpu(scheme: &Scheme) -> Result<&D, String> {
        Ok((scheme.device() as &dyn Any).downcast_ref().ok_or("it does not run on this device")?)
    }
}

impl<D: Gpu + Any> FftBackend for Generated<D> {
    fn name(&self) -> &'static str {
        "generated"
    }

    fn device_kind(&self) -> &'static str {
        self.device_kind
    }

    fn default_rank(&self) -> Option<u32> {
        Some(10)
    }

    fn probe(&self) -> Result<String> {
        (self.probe)()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        consider_by_proposal(self, problem, scheme)
    }

    fn cost(&self, problem: &Problem, scheme: &Scheme) -> Option<f64> {
        let request = Request::Plain(FullProblem::bare(problem.clone()).into());
        let design = Design::new(&request, Self::gpu(scheme).ok()?.limits()).ok()?;
        Some(design.passes() as f64 * pass_seconds(problem))
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        plan_by_proposal(self, problem, scheme)
    }

    fn fuses(&self) -> bool {
        true
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let limits = *Self::gpu(scheme)?.limits();
        let each_pass = if let Request::Plain(full) = request { Some(pass_seconds(&full.problem)) } else { None };
        let drawback = drawback(request, &limits).filter(|_| !scheme.names_its_backends());
        let scheme = scheme.clone();
        let propose = move |design: Design| {
            let scheme = scheme.clone();
            Proposal {
                description: design.to_string(),
                seconds: Some(each_pass.map_or(design.seconds(&limits), |seconds| design.passes() as f64 * seconds)),
                passes: design.passes(),
                drawback: drawback.clone(),
                batch_scratch_bytes: design.scratch_bytes(),
                ..Proposal::new(design.id(), move || {
                    design.build(Self::gpu(&scheme).map_err(omnifft_core::Error::Unsupported)?, &scheme)
                })
            }
        };
        let mut seen = HashSet::new();
        let designs = Design::new(request, &limits)?.and_others(limits);
        Ok(Box::new(designs.filter(move |design| seen.insert(design.id())).map(propose)))
    }
}

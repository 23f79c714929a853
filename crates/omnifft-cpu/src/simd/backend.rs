//! Which problems the engine takes, and the designs that it has for them.

use std::fmt::{self, Display};

use omnifft_core::backend::{Direction, FftBackend, FftPlan, Kind, Precision, Problem, Side, Verdict};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::{Executable, Proposal, Proposals, Request, consider_by_proposal, plan_by_proposal};
use omnifft_core::{Result, Scheme};

use super::design::{Long, Short};
use super::isa::{self, Isa};
use super::pass::CACHED_BYTES;
use super::plan::Plan;
use super::portable::Portable;
use crate::rustfft_backend::loses_digits;
use crate::{fused, trig};

/// The longest line in a tile. Its eight or so lines then fill an L3 cache.
const MAX_TILE_LEN: usize = 1 << 17;

/// What it costs a line to go element by element, in the units of `design`.
const STRIDED: f64 = 16.0;

/// A design that seems this many times as costly as the best is not worth timing.
const PLAUSIBLE: f64 = 3.0;

const ONE_AXIS: &str = "it transforms one axis at a time, or planes that fit in cache";

/// How one problem is computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Design {
    /// One pass, in which the lanes hold neighbours along this batch loop.
    Tiles { short: Short, lane_loop: Option<usize> },
    /// Both axes of one plane after another, while it is in cache.
    Planes { rows: Short, columns: Short },
    /// One line after another.
    Lines(Long),
}

impl Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tiles { short, .. } => write!(f, "{short}, a line in each lane"),
            Self::Planes { rows, columns } => write!(f, "{rows} along the rows of each plane, then {columns} down"),
            Self::Lines(long) => long.fmt(f),
        }
    }
}

/// The designs for `pipeline` with their costs, cheapest first, or why there is none.
fn designs(pipeline: &FullProblem, lanes: usize) -> Result<Vec<(Design, f64)>, &'static str> {
    let problem = &pipeline.problem;
    let (Kind::Complex | Kind::Real, Precision::Single | Precision::Double, [dim] | [_, dim]) =
        (problem.kind(), problem.precision(), problem.dims())
    else {
        return Err(ONE_AXIS);
    };
    let (real, forward) = (problem.kind() == Kind::Real, problem.direction() == Direction::Forward);
    if real && (dim.len % 2 == 1 || if forward { dim.input_stride } else { dim.output_stride } != 1) {
        return Err("it takes reals in contiguous pairs");
    }
    if real && forward && pipeline.unpadded_lens().is_some_and(|present| present[0] % 2 == 1) {
        return Err("it pads reals in pairs");
    }
    let (len, mut designs) = (dim.len >> usize::from(real), Vec::new());
    if let [height, _] = problem.dims() {
        let fits =
            len * height.len * problem.precision().complex().size() <= CACHED_BYTES && len.min(height.len) >= lanes;
        let plain = (dim.input_stride, dim.output_stride) == (1, 1) && pipeline.unpadded_lens().is_none();
        if !fits || !plain || problem.is_complex_to_real() {
            return Err(ONE_AXIS);
        }
        return Ok(vec![(Design::Planes { rows: Short::new(len).0, columns: Short::new(height.len).0 }, 0.0)]);
    }
    if len <= MAX_TILE_LEN {
        let in_lanes = |lane_loop: Option<usize>| {
            let neighbours = lane_loop.map(|axis| problem.loops()[axis]);
            let (short, cost) = Short::for_batch(len, neighbours.map_or(1, |dim| dim.len), lanes);
            let sides = [(dim.input_stride, Side::Input), (dim.output_stride, Side::Output)];
            let is_strided = |&(stride, side): &(isize, Side)| {
                stride != 1 && lane_loop.is_none_or(|axis| problem.strides(side)[axis] != 1)
            };
            (
                Design::Tiles { short, lane_loop },
                cost + STRIDED * sides.iter().filter(|side| is_strided(side)).count() as f64,
            )
        };
        let loops = (0..problem.loops().len()).rev().map(|axis| in_lanes(Some(axis)));
        designs.push(loops.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_else(|| in_lanes(None)));
    }
    if (dim.input_stride, dim.output_stride) == (1, 1) && (forward || !real || pipeline.unpadded_lens().is_none()) {
        designs.extend(Long::choices(len, lanes).into_iter().map(|(long, cost)| (Design::Lines(long), cost)));
    }
    designs.sort_by(|a, b| a.1.total_cmp(&b.1));
    if designs.is_empty() { Err("it takes lines this long only if they are contiguous and whole") } else { Ok(designs) }
}

/// Why the default scheme leaves `problem` to rustfft, if it does. The limits were timed on AVX2.
fn rustfft_is_faster(problem: &Problem, design: &Design, lanes: usize) -> Option<&'static str> {
    let (dim, real) = (problem.dims()[0], problem.kind() == Kind::Real);
    let is_few = |lines: usize| 2 * lines <= lanes;
    // A small batch counts as a whole even where its strides cut it into several loops, so that it rounds like its copy.
    let is_small = problem.loops().iter().all(|dim| is_few(dim.len));
    let lines = |axis: usize| if is_small { problem.batch() } else { problem.loops()[axis].len };
    let batched = match *design {
        Design::Planes { .. } => return None,
        Design::Tiles { lane_loop, .. } if lane_loop.is_none_or(|axis| is_few(lines(axis))) => {
            return Some("rustfft is faster on so few lines");
        }
        Design::Tiles { .. } => true,
        Design::Lines(_) => problem.batch() >= lanes,
    };
    let contiguous = !real && (dim.input_stride, dim.output_stride) == (1, 1);
    let is_favourite = [1, 3, 9].contains(&(dim.len >> dim.len.trailing_zeros()));
    let longest = if problem.precision() == Precision::Single { 8192 } else { 64 };
    match batched {
        true => {
            (contiguous && is_favourite && dim.len <= longest).then_some("rustfft is faster on rows of such lengths")
        }
        false => (dim.len < if real { 512 } else { 4096 }).then_some("rustfft is faster on one short line"),
    }
}

/// The engine on one instruction set.
#[derive(Clone, Copy)]
pub struct Simd {
    pub name: &'static str,
    pub isa: fn() -> (Isa<f32>, Isa<f64>),
}

pub const SIMD: Simd = Simd { name: "simd", isa: isa::best };

/// The engine on plain arrays of so many `f32` and `f64` values, so that tests can run any width on any processor.
pub const fn portable_backend<const SINGLE: usize, const DOUBLE: usize>(name: &'static str) -> impl FftBackend + Copy {
    // SAFETY: portable vectors run anywhere.
    Simd { name, isa: || unsafe { (Isa::of::<Portable<f32, SINGLE>>(""), Isa::of::<Portable<f64, DOUBLE>>("")) } }
}

impl Simd {
    fn designs(&self, pipeline: &FullProblem, scheme: &Scheme) -> Result<Vec<(Design, f64)>, &'static str> {
        let ((single, double), problem) = ((self.isa)(), &pipeline.problem);
        let lanes = if problem.precision() == Precision::Single { single.lanes } else { double.lanes };
        let mut designs = designs(pipeline, lanes)?;
        if scheme.picks_between(["simd", "rustfft"]) && !loses_digits(problem) {
            if single.name == isa::PORTABLE {
                return Err("rustfft is faster without AVX2");
            }
            rustfft_is_faster(problem, &designs[0].0, lanes).map_or(Ok(()), Err)?;
        }
        let most = PLAUSIBLE * designs[0].1;
        designs.retain(|&(_, cost)| cost <= most);
        Ok(designs)
    }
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
        let ((single, double), scheme) = ((self.isa)(), scheme.clone());
        let full = match request.clone() {
            Request::Plain(full) => full,
            Request::Hooked(hooked) if hooked.precision == Precision::Single => {
                return Ok(fused::propose(hooked, single, scheme).alone());
            }
            Request::Hooked(hooked) => return Ok(fused::propose(hooked, double, scheme).alone()),
        };
        match full.problem.kind() {
            _ if full.problem.converts() => Err("it cannot convert".into()),
            _ if full.problem.precision() == Precision::Half => Err("it has no arithmetic in half precision".into()),
            Kind::Trig(kind) => {
                let description = trig::design(&full, kind)?;
                let build = move || trig::plan(&full, kind, &scheme).map(Executable::Plan);
                Ok(Proposal { description, ..Proposal::new("", build) }.alone())
            }
            _ => Ok(Box::new(self.designs(&full, &scheme)?.into_iter().map(move |(design, _)| {
                let (full, description, threads) = (full.clone(), design.to_string(), scheme.threads());
                let id = description.clone();
                let build = move || {
                    let (single, double) = (self.isa)();
                    Ok(Executable::Plan(match full.problem.precision() {
                        Precision::Single => Box::new(Plan::new(&single, &full, &design, threads)?),
                        _ => Box::new(Plan::new(&double, &full, &design, threads)?),
                    }))
                };
                Proposal { description, ..Proposal::new(id, build) }
            }))),
        }
    }
}

//! Turns a pipeline into a recipe: offers it to the scheme's backends, and reduces what they decline.
//!
//! - `recipe`: the result. `region`, `ops`: what its steps are made of.
//! - `reduce`: the reductions, each of which leads to simpler problems. `trig`: those of cosine and sine transforms.

pub(crate) mod ops;
pub(crate) mod recipe;
mod reduce;
mod region;
mod trig;

use omnifft_ir::DType;

use self::ops::Op;
use self::recipe::{Contents, Place, Recipe, Slot, Step, TableSpec};
use self::region::Region;
use crate::backend::{FftBackend, Verdict};
use crate::layout::Layout;
use crate::problem::{Dim, Direction, FullProblem, Kind, Precision, Problem, Side};
use crate::proposal::{Proposal, Request, ask};
use crate::space::LoopNest;
use crate::{Result, Scheme, invalid};

/// Enough for any device's allocations and cuFFT's work areas.
pub(crate) const SCRATCH_ALIGNMENT: usize = 256;

/// A backend that accepted a pipeline and then could not plan it.
pub(crate) struct Refusal {
    pub backend: &'static str,
    pub pipeline: FullProblem,
    pub reason: String,
}

/// A pipeline with its operands' places.
#[derive(Clone)]
struct Job {
    pipeline: FullProblem,
    input: Place,
    output: Place,
}

impl Job {
    fn region(&self, side: Side) -> Region {
        Region::of(&self.pipeline.problem, side, [self.input, self.output][side as usize])
    }

    /// The same job with `region` as one of its operands.
    fn with(mut self, side: Side, region: &Region) -> Self {
        self.pipeline.problem.set_strides(side, &region.strides);
        self.pipeline.problem.stored[side as usize] = Precision::of(region.dtype);
        *[&mut self.input, &mut self.output][side as usize] = region.place;
        self
    }

    fn scaled(self, scale: f64) -> Self {
        Self { pipeline: self.pipeline.scaled(scale), ..self }
    }
}

struct Planner<'a> {
    scheme: &'a Scheme,
    refusals: &'a [Refusal],
    /// Whether the caller's input and output start at multiples of 16 bytes.
    aligned: [bool; 2],
    recipe: Recipe,
    /// The scratch in use by the reductions that are under way.
    scratch_top: usize,
    /// Why each backend declined the job that was last offered.
    declined: Vec<String>,
}

pub(crate) fn plan(scheme: &Scheme, pipeline: &FullProblem, refusals: &[Refusal]) -> Result<Recipe> {
    let problem = &pipeline.problem;
    let mut planner = Planner {
        scheme,
        refusals,
        aligned: problem.aligned,
        recipe: Recipe::default(),
        scratch_top: 0,
        declined: Vec::new(),
    };
    let input = if problem.in_place { Place::OUTPUT } else { Place::INPUT };
    let job = Job { pipeline: pipeline.clone(), input, output: Place::OUTPUT };
    planner.solve(job.clone())?;
    // Along the leading axes a real transform is a complex one, whose rounding cancels exactly only at a power of two.
    let rounds_nyquist = |step: &Step| matches!(step, Step::Transform { proposal, .. } if proposal.rounds_nyquist);
    let exact_axes = usize::from(!planner.recipe.steps.iter().any(rounds_nyquist));
    if (problem.kind, problem.direction) == (Kind::Real, Direction::Forward)
        && problem.dims.iter().rev().skip(exact_axes).any(|dim| !dim.len.is_power_of_two())
        && scheme.device().compiler().is_some()
    {
        planner.zero_real_bins(&job.region(Side::Output), &Vec::from_iter(problem.dims.iter().map(|dim| dim.len)));
    }
    Ok(planner.recipe)
}

impl Planner<'_> {
    fn solve(&mut self, job: Job) -> Result<()> {
        let job = self.canonical(job);
        let taken = self.offer(&job, Dim::ONCE);
        for reason in &self.declined {
            if !self.recipe.reasons.contains(reason) {
                self.recipe.reasons.push(reason.clone());
            }
        }
        if taken {
            return Ok(());
        }
        let scratch_top = self.scratch_top;
        self.reduce(job)?;
        self.scratch_top = scratch_top;
        Ok(())
    }

    fn canonical(&self, mut job: Job) -> Job {
        let problem = &mut job.pipeline.problem;
        problem.merge_loops();
        problem.in_place = job.input == job.output;
        problem.aligned = [job.input, job.output].map(|place| {
            let start = match place.slot {
                Slot::Input => self.aligned[0],
                Slot::Output => self.aligned[1],
                Slot::Scratch | Slot::Table(_) => true,
            };
            start && place.offset % 16 == 0
        });
        job
    }

    /// The first backend that takes `pipeline` with its note, and why the ones before it decline.
    fn taker(
        &self,
        pipeline: &FullProblem,
    ) -> Result<(&'static dyn FftBackend, Proposal<'static>, Vec<String>), Vec<String>> {
        let (problem, mut declined) = (&pipeline.problem, Vec::new());
        let trivial = problem.dims.last().is_none_or(|dim| dim.len == 1);
        if trivial || (problem.in_place && problem.kind == Kind::Real) {
            return Err(declined);
        }
        let (mut best, request) = (None::<(_, Proposal<'_>)>, Request::Plain(pipeline.clone().into()));
        for &backend in self.scheme.backends() {
            let refusal = self.refusals.iter().find(|old| old.backend == backend.name() && old.pipeline == *pipeline);
            match refusal.map_or_else(|| ask(backend, request.clone(), self.scheme), |old| Err(old.reason.clone())) {
                Ok(proposal) if best.is_none() && (self.scheme.names_its_backends() || proposal.seconds.is_none()) => {
                    return Ok((backend, proposal, declined));
                }
                Ok(proposal) => {
                    if best.as_ref().is_none_or(|(_, old)| proposal.seconds.is_some() && proposal.seconds < old.seconds)
                    {
                        best = Some((backend, proposal));
                    }
                    continue;
                }
                Err(_) if best.is_some() => {}
                Err(reason) => declined.push(format!("{} declined: {reason}", backend.name())),
            }
            // A backend that the user prefers keeps its turn for the problem without the hooks.
            let bare = || Problem { stored: [problem.precision; 2], ..problem.clone() };
            let takes_it_bare = || matches!(backend.consider(&bare(), self.scheme), Verdict::Accept(_));
            if self.scheme.names_its_backends() && !pipeline.is_bare() && refusal.is_none() && takes_it_bare() {
                break;
            }
        }
        match best {
            Some((backend, proposal)) => Ok((backend, proposal, declined)),
            None => Err(declined),
        }
    }

    fn is_taken(&self, job: Job) -> bool {
        self.taker(&self.canonical(job).pipeline).is_ok()
    }

    /// Adds `job`, repeated, as one step if a backend takes it.
    fn offer(&mut self, job: &Job, repeat: Dim) -> bool {
        match self.taker(&job.pipeline) {
            Ok((backend, proposal, declined)) => {
                self.declined = declined;
                let Job { pipeline, input, output } = job.clone();
                self.recipe.steps.push(Step::Transform {
                    backend,
                    pipeline: Box::new(pipeline),
                    input,
                    output,
                    repeat,
                    proposal,
                });
                true
            }
            Err(declined) => {
                self.declined = declined;
                false
            }
        }
    }

    /// Packed scratch, which lasts until the current reduction is done.
    fn scratch(&mut self, dtype: DType, shape: &[usize]) -> Result<Region> {
        let layout = Layout::packed(shape)?;
        let place = Place { slot: Slot::Scratch, offset: self.scratch_top as isize };
        self.scratch_top += (layout.len() * dtype.size()).next_multiple_of(SCRATCH_ALIGNMENT);
        if self.scratch_top > isize::MAX as usize / 2 {
            return Err(invalid!("shape {shape:?} is too large: the size of its scratch overflows"));
        }
        self.recipe.scratch_bytes = self.recipe.scratch_bytes.max(self.scratch_top);
        Ok(Region::packed(place, dtype, shape.to_vec()))
    }

    fn scratch_like(&mut self, region: &Region) -> Result<Region> {
        self.scratch(region.dtype, &region.shape)
    }

    /// A table with a value for each column of `rows`, which is the same for every row.
    fn table(&mut self, contents: Contents, rows: &Region) -> Region {
        let (last, precision) = (rows.last_axis(), Precision::of(rows.dtype));
        self.recipe.tables.push(TableSpec { precision, len: rows.shape[last], contents });
        let strides = (0..=last).map(|axis| (axis == last).into()).collect();
        Region { place: Slot::Table(self.recipe.tables.len() - 1).into(), strides, ..rows.clone() }
    }

    /// Adds an elementwise step, unless it would do nothing. The inputs have the output's shape.
    fn map(&mut self, op: Op, inputs: &[&Region], output: &Region) {
        if output.shape.contains(&0) || (op == Op::Copy && inputs == [output]) {
            return;
        }
        // Packed complex values scale as twice as many reals, which spares the CPU its shuffles.
        let rows_packed = [output].iter().chain(inputs).all(|region| region.strides.last() == Some(&1));
        if matches!(op, Op::Scale(_)) && output.dtype.is_complex() && rows_packed && self.scheme.is_host() {
            return self.map(op, &[&inputs[0].pairs()], &output.pairs());
        }
        let constant = vec![0; output.shape.len()];
        let factor = op.factor(output.dtype).map(|_| &constant[..]);
        let strides: Vec<&[isize]> =
            inputs.iter().map(|input| &input.strides[..]).chain(factor).chain([&output.strides[..]]).collect();
        self.recipe.steps.push(Step::Map {
            op,
            dtype: output.dtype,
            space: LoopNest::new(&output.shape, &strides),
            inputs: inputs.iter().map(|input| input.place).collect(),
            output: output.place,
        });
    }
}

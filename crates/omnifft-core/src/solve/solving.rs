//! A recipe as it grows, and what the solvers add to it with.

use std::cell::RefCell;
use std::sync::Arc;

use omnifft_ir::DType;

use super::{AXES, Answer, SOLVERS, Start, Subarray};
use crate::layout::Layout;
use crate::math::Direction;
use crate::program::{Chosen, Contents, MapKind, Recipe, Slot, Step, TableSpec};
use crate::runtime::{Request, Scheme};
use crate::spec::{Dim, Feed, Formula, FullProblem, Kind, Precision, Primitive, Problem, Side, keep_real_bins};
use crate::{Error, Result};

/// A problem with the places of its operands.
#[derive(Clone)]
pub(super) struct Job {
    pub full: FullProblem,
    pub input: Start,
    pub output: Start,
}

impl Job {
    pub fn problem(&self) -> &Problem {
        &self.full.problem
    }

    pub fn rank(&self) -> usize {
        self.problem().dims.len()
    }

    /// Whether it is real and in place, which no backend is offered.
    pub fn is_real_in_place(&self) -> bool {
        self.problem().in_place && self.problem().kind == Kind::Real
    }

    pub fn subarray(&self, side: Side) -> Subarray {
        Subarray::of(self.problem(), side, [self.input, self.output][side as usize])
    }

    /// The same job with `subarray` as one of its operands.
    pub fn with(mut self, side: Side, subarray: &Subarray) -> Self {
        self.full.problem.set_strides(side, &subarray.strides);
        self.full.problem.stored[side as usize] = Precision::of(subarray.dtype);
        *[&mut self.input, &mut self.output][side as usize] = subarray.start;
        self
    }

    pub fn unscaled(self) -> Self {
        Self { full: self.full.scaled(1.0), ..self }
    }

    /// The transform over the last dimension alone, of the rows that are not padding.
    pub fn rows(mut self) -> Self {
        let FullProblem { problem, unpadded_lens, .. } = &mut self.full;
        let outer = problem.dims.len() - 1;
        if let Some(lens) = unpadded_lens {
            problem.dims.iter_mut().zip(lens.drain(..outer)).for_each(|(dim, len)| dim.len = len);
        }
        // Moving dimensions from the front of `dims` to the back of `loops` keeps their order.
        problem.loops.extend(problem.dims.drain(..outer));
        self.full.forget_idle_padding();
        self
    }

    /// A bare complex job with the same batch, in place over the rows of `work`.
    pub fn complex_rows(&self, work: &Subarray, direction: Direction) -> Self {
        let mut problem = Problem { kind: Kind::Complex, direction, prepared: false, ..self.problem().clone() };
        problem.dims[0].len = work.shape[work.last_axis()];
        Self { full: FullProblem::bare(problem), ..*self }.with(Side::Input, work).with(Side::Output, work)
    }
}

#[derive(Clone)]
pub(super) struct Solving<'a> {
    pub scheme: &'a Scheme,
    ask: &'a dyn Fn(&FullProblem) -> Answer,
    /// Whether each of the call's operands starts at a multiple of 16 bytes.
    aligned: &'a [bool],
    slots: Vec<Slot>,
    steps: Vec<Step>,
    reasons: Vec<String>,
}

/// The recipe for `full`, in which `ask` gives out the transforms. Its operands are the input and the output, or in
/// place only the data.
pub(crate) fn solve(scheme: &Scheme, full: &FullProblem, ask: &dyn Fn(Request) -> Answer) -> Result<Recipe> {
    // A solver often asks about a problem before it solves it, and a design takes a while to find.
    let answers = RefCell::new(Vec::<(Arc<FullProblem>, Answer)>::new());
    let ask_once = |full: &FullProblem| {
        let known = answers.borrow().iter().find(|(known, _)| **known == *full).map(|(_, answer)| answer.clone());
        known.unwrap_or_else(|| {
            let full = Arc::new(full.clone());
            let answer = ask(Request::Plain(full.clone()));
            answers.borrow_mut().push((full, answer.clone()));
            answer
        })
    };
    let aligned = &full.problem.aligned[usize::from(full.problem.in_place)..];
    let slots = vec![Slot::Operand; aligned.len()];
    let mut solving = Solving { scheme, ask: &ask_once, aligned, slots, steps: Vec::new(), reasons: Vec::new() };
    let job = Job { full: full.clone(), input: Start::of(0), output: Start::of(aligned.len() - 1) };
    solving.solve(job.clone())?;
    solving.clear_rounding_in_real_bins(&job);
    Ok(Recipe { reasons: solving.reasons, ..Recipe::whole(solving.slots, solving.steps) })
}

impl Solving<'_> {
    /// Adds the steps that compute `job`.
    pub fn solve(&mut self, job: Job) -> Result<()> {
        let job = self.canonical(job);
        let Answer { chosen, reasons } = self.answer(&job.full);
        reasons.iter().for_each(|reason| self.add_reason(reason));
        if let Some(chosen) = chosen {
            if !self.split_if_cheaper(&job, &chosen) {
                self.add_transform(&job, chosen, Dim::ONCE);
            }
            return Ok(());
        }
        let solver = SOLVERS.iter().find(|solver| (solver.applies)(self, &job)).ok_or_else(|| {
            let (scheme, problem, reasons) = (self.scheme, job.problem(), reasons.join("; "));
            Error::Unsupported(format!("no FFT backend of the scheme {scheme} takes the {problem}: {reasons}"))
        })?;
        tracing::debug!(solver = solver.name, problem = %job.full, "simplifying");
        (solver.solve)(self, job)
    }

    /// Solves an N-d job axis by axis, if the costs say that this beats the `whole` that a backend has proposed.
    fn split_if_cheaper(&mut self, job: &Job, whole: &Chosen) -> bool {
        let competes = job.rank() > 1 && !self.scheme.names_its_backends();
        let Some(whole_seconds) = whole.proposal.seconds.filter(|_| competes) else { return false };
        let mut trial = self.clone();
        let seconds = |step: &Step| match step {
            Step::Transform { chosen, repeat, .. } => Some(chosen.proposal.seconds? * repeat.len as f64),
            _ => None,
        };
        let solved = (AXES.solve)(&mut trial, job.clone()).ok();
        let parts: Option<f64> = solved.and_then(|()| trial.steps[self.steps.len()..].iter().map(seconds).sum());
        let is_cheaper = parts.is_some_and(|parts| parts < whole_seconds);
        if is_cheaper {
            *self = trial;
            self.add_reason(&format!("{} would take longer over all the axes at once", whole.backend));
        }
        is_cheaper
    }

    /// Along its leading axes a real transform is a complex one, whose rounding cancels exactly only at a power of two.
    /// Some backends leave rounding along the last axis too.
    fn clear_rounding_in_real_bins(&mut self, job: &Job) {
        let problem = job.problem();
        let last_is_exact = !self.steps.iter().filter_map(Step::chosen).any(|chosen| chosen.proposal.rounds_nyquist);
        if (problem.kind, problem.direction) == (Kind::Real, Direction::Forward)
            && problem.dims.iter().rev().skip(last_is_exact.into()).any(|dim| !dim.len.is_power_of_two())
            && self.scheme.device().compiler().is_some()
        {
            self.zero_real_bins(&job.subarray(Side::Output), &Vec::from_iter(problem.dims.iter().map(|dim| dim.len)));
        }
    }

    fn add_reason(&mut self, reason: &str) {
        if !self.reasons.iter().any(|known| known == reason) {
            self.reasons.push(reason.into());
        }
    }

    fn canonical(&self, mut job: Job) -> Job {
        let problem = &mut job.full.problem;
        problem.merge_loops();
        problem.in_place = job.input == job.output;
        problem.aligned = [job.input, job.output]
            .map(|start| self.aligned.get(start.slot).is_none_or(|&aligned| aligned) && start.offset % 16 == 0);
        job
    }

    /// What the backends say to a problem in canonical form.
    pub fn answer(&self, full: &FullProblem) -> Answer {
        let problem = &full.problem;
        let is_trivial = problem.dims.last().is_none_or(|dim| dim.len == 1);
        if is_trivial || (problem.in_place && problem.kind == Kind::Real) {
            Answer::default()
        } else {
            (self.ask)(full)
        }
    }

    /// Whether a backend would take `job` as it is.
    pub fn is_taken(&self, job: Job) -> bool {
        self.answer(&self.canonical(job).full).chosen.is_some()
    }

    /// Whether that would be a backend that fuses, which on a GPU takes any strides at no cost.
    pub fn is_taken_by_one_that_fuses(&self, job: Job) -> bool {
        let name = self.answer(&self.canonical(job).full).chosen.map(|chosen| chosen.backend);
        self.scheme.backends().iter().any(|backend| Some(backend.name()) == name && backend.fuses())
    }

    pub fn add_transform(&mut self, job: &Job, chosen: Chosen, repeat: Dim) {
        let (from, to) = (job.subarray(Side::Input).place(), job.subarray(Side::Output).place());
        self.steps.push(Step::Transform { chosen, full: Arc::new(job.full.clone()), from, to, repeat });
    }

    fn add_slot(&mut self, slot: Slot) -> usize {
        self.slots.push(slot);
        self.slots.len() - 1
    }

    /// New packed scratch.
    pub fn scratch(&mut self, dtype: DType, shape: &[usize]) -> Result<Subarray> {
        let slot = self.add_slot(Slot::Scratch { rows: 1, row_bytes: Layout::packed(shape)?.len() * dtype.size() });
        Ok(Subarray::packed(Start::of(slot), dtype, shape.to_vec()))
    }

    pub fn scratch_like(&mut self, subarray: &Subarray) -> Result<Subarray> {
        self.scratch(subarray.dtype, &subarray.shape)
    }

    /// `subarray` if it has this precision, or else scratch that has.
    pub fn in_precision(&mut self, precision: Precision, subarray: &Subarray) -> Result<Subarray> {
        let dtype = if subarray.dtype.is_complex() { precision.complex() } else { precision.real() };
        if dtype == subarray.dtype { Ok(subarray.clone()) } else { self.scratch(dtype, &subarray.shape) }
    }

    /// A table with a value for each column of `rows`, which is the same for every row.
    pub fn table(&mut self, contents: Contents, rows: &Subarray) -> Subarray {
        let last = rows.last_axis();
        let slot = self.add_slot(Slot::Table(TableSpec { dtype: rows.dtype, len: rows.shape[last], contents }));
        Subarray {
            start: Start::of(slot),
            strides: (0..=last).map(|axis| (axis == last).into()).collect(),
            ..rows.clone()
        }
    }

    /// Adds an elementwise step, unless it would do nothing. The inputs have the output's shape.
    pub fn map(&mut self, primitive: Primitive, inputs: &[&Subarray], output: &Subarray) {
        if output.shape.contains(&0) || (primitive == Primitive::Copy && inputs == [output]) {
            return;
        }
        // Packed complex values scale as twice as many reals, which spares the CPU its shuffles.
        let rows_packed = [output].iter().chain(inputs).all(|subarray| subarray.strides.last() == Some(&1));
        if matches!(primitive, Primitive::Scale(_)) && output.dtype.is_complex() && rows_packed && self.scheme.is_host()
        {
            return self.map(primitive, &[&inputs[0].pairs()], &output.pairs());
        }
        let factor = primitive.factor(output.dtype).map(|factor| Feed::Value(self.add_slot(Slot::Constant(factor))));
        let feeds = inputs.iter().map(|input| Feed::Memory(input.place(), Vec::new())).chain(factor).collect();
        self.steps.push(Step::Map {
            shape: output.shape.clone(),
            formula: Formula::unguarded(primitive.graph(output.dtype), feeds),
            stores: vec![output.place()],
            kind: MapKind::Primitive(primitive),
        });
    }

    /// Clears the imaginary parts of the bins that must be real, in the spectrum of a real transform of these lengths.
    pub fn zero_real_bins(&mut self, spectrum: &Subarray, lens: &[usize]) {
        let mut bins = spectrum.part(1);
        keep_real_bins(
            &mut bins.shape,
            &mut bins.strides,
            (spectrum.shape.len() - lens.len()..).zip(lens.iter().copied()),
        );
        self.map(Primitive::Zero, &[], &bins);
    }
}

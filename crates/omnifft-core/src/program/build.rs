//! Turns a recipe into a program: builds each step, binds its arguments, and puts it into words.

use std::any::Any;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::{
    ArgumentSource, Binding, Body, BoundStep, Chosen, Loop, MapKind, Pieces, Program, Recipe, Runner, ScratchLayout,
    Section, Slot, Step, TableSpec,
};
use crate::layout::{Layout, LoopNest, pick_axes};
use crate::math::Direction;
use crate::runtime::{Address, Executable, Kernel, Outline, Proposal, Request, Scheme};
use crate::spec::{
    AffineIndex, Dim, Feed, Formula, FullProblem, KernelSpec, Kind, Lines, Matmul, Place, Placement, Side, renumber,
};
use crate::support::threads::in_parallel;
use crate::{Error, Result};

/// Where a table is, and what keeps it there.
pub(crate) type HeldTable = (Address, Box<dyn Any + Send + Sync>);

/// Makes the parts of a program that are not a backend's: on a device, or for data that streams through one.
pub(crate) trait Maker: Sync {
    /// How many steps are worth building at once.
    fn threads(&self) -> usize {
        1
    }

    fn kernel(&self, spec: &KernelSpec) -> Result<Box<dyn Kernel>>;

    fn subprogram(&self, full: FullProblem) -> Result<Arc<Program>>;

    fn table(&self, spec: &TableSpec) -> Result<HeldTable>;
}

/// A backend that proposed a design for a problem, and then could not build it.
pub(crate) struct Refusal {
    pub backend: &'static str,
    pub full: Arc<FullProblem>,
    pub reason: String,
}

pub(crate) enum BuildError {
    /// A recipe without that backend's step may still work.
    Refused(Refusal),
    Failed(Error),
}

impl From<Error> for BuildError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        match error {
            BuildError::Refused(refusal) => Self::Unsupported(refusal.reason),
            BuildError::Failed(error) => error,
        }
    }
}

impl Program {
    pub(crate) fn build(scheme: &Scheme, recipe: &Recipe, maker: &dyn Maker) -> Result<Self, BuildError> {
        let scratch = recipe.scratch_layout()?;
        let mut tables = Vec::new();
        let source = |(number, slot): (usize, &Slot)| match *slot {
            Slot::Operand => ArgumentSource::Operand(number),
            Slot::Constant(value) => ArgumentSource::Constant(value),
            Slot::Origin => ArgumentSource::Origin,
            Slot::Table(spec) => {
                tables.push(spec);
                ArgumentSource::Table(tables.len() - 1)
            }
            Slot::Scratch { .. } => ArgumentSource::Scratch,
        };
        let sources: Vec<_> = recipe.slots.iter().enumerate().map(source).collect();
        let table_bytes = tables.iter().map(TableSpec::bytes).fold(0, usize::saturating_add);
        scheme.check_capacity(table_bytes)?;
        let mut explanation = Outline::default();
        let (mut loops, recent) = (Vec::new(), &Mutex::default());
        for Section { steps, pieces } in &recipe.sections {
            let (slots, pieces) = (&recipe.slots[..], pieces.as_ref());
            let builder = SectionBuilder { scheme, maker, slots, sources: &sources, scratch: &scratch, pieces, recent };
            loops.push(builder.build(steps, &mut explanation)?);
        }
        recipe.reasons.iter().for_each(|reason| explanation.add_reason(reason.clone()));
        let steps = || loops.iter().flat_map(|each| each.steps.iter().chain(&each.last_steps));
        let mut counted = HashSet::new();
        let distinct = steps().filter(|step| match &step.runner {
            Runner::Kernel(kernel) => counted.insert(Arc::as_ptr(kernel).addr()),
            Runner::Program(program) => counted.insert(Arc::as_ptr(program).addr()),
            _ => true,
        });
        let operand_count = recipe.slots.iter().filter(|slot| matches!(slot, Slot::Operand)).count();
        Ok(Self {
            slot_bytes: scratch.bytes,
            scratch_bytes: scratch.bytes + steps().map(|step| step.runner.sizes().0).max().unwrap_or(0),
            table_bytes: table_bytes + distinct.map(|step| step.runner.sizes().1).sum::<usize>(),
            most_arguments: steps().map(|step| step.bindings.len()).max().unwrap_or(0),
            body: shortest_body(loops, operand_count),
            operand_count,
            // They come last, since they are slow to make and a backend may refuse a step.
            tables: tables.iter().map(|spec| maker.table(spec)).collect::<Result<_>>()?,
            explanation,
        })
    }
}

fn shortest_body(mut loops: Vec<Loop>, operand_count: usize) -> Body {
    if let [Loop { whole_pieces: 1, steps, last_steps, .. }] = &mut loops[..]
        && let ([BoundStep { runner, bindings }], []) = (&steps[..], &last_steps[..])
    {
        let whole_operand = |binding: &Binding| match binding.source {
            ArgumentSource::Operand(index) if binding.offset == 0 => Some(index),
            _ => None,
        };
        let mut operands: Vec<_> = bindings.iter().map(whole_operand).collect();
        if matches!(runner, Runner::Plan(_)) {
            operands.dedup();
        }
        if operands.into_iter().eq((0..operand_count).map(Some)) {
            return Body::Direct(steps.remove(0).runner);
        }
    }
    Body::Loops(loops)
}

/// The steps of a time loop repeat, so a step shares its kernel with an equal one among this many before it.
const RECENT: usize = 64;

/// What a kernel was made from.
#[derive(PartialEq)]
#[allow(clippy::large_enum_variant)] // There are few.
enum Made {
    Compiled(KernelSpec),
    /// By a backend, as its proposal with this id.
    Proposed(&'static str, String, Request),
}

/// The first step that needs it makes it, and any other waits for that.
type SharedKernel = OnceCell<Arc<dyn Kernel>>;

struct SectionBuilder<'a> {
    scheme: &'a Scheme,
    maker: &'a dyn Maker,
    slots: &'a [Slot],
    sources: &'a [ArgumentSource],
    scratch: &'a ScratchLayout,
    pieces: Option<&'a Pieces>,
    recent: &'a Mutex<VecDeque<(Made, Arc<SharedKernel>)>>,
}

impl SectionBuilder<'_> {
    fn build(&self, steps: &[Step], explanation: &mut Outline) -> Result<Loop, BuildError> {
        let build_all = |steps: &[Step], explanation: &mut Outline| -> Result<Vec<_>, BuildError> {
            let built = in_parallel(steps.len(), self.maker.threads(), &|number| {
                let mut words = Outline::default();
                self.step(&steps[number], &mut words).map(|step| (step, words))
            })?;
            built.iter().for_each(|(_, words)| explanation.add(words));
            Ok(built.into_iter().map(|(step, _)| step).collect())
        };
        let first = explanation.step_count() + 1;
        let steps = build_all(steps, explanation)?;
        let Some(&Pieces { rows, rows_each, ref last_steps, .. }) = self.pieces else {
            return Ok(Loop { whole_pieces: 1, rows_each: 0, steps, last_steps: Vec::new() });
        };
        let last = explanation.step_count();
        let which = if first == last { format!("step {first} takes") } else { format!("steps {first} to {last} take") };
        explanation.add_reason(format!("scratch is bounded, {which} the {rows} rows in pieces of {rows_each}"));
        let last_steps = build_all(last_steps, &mut Outline::default())?;
        Ok(Loop { whole_pieces: rows / rows_each, rows_each, steps, last_steps })
    }

    /// The start of a slot.
    fn bind_slot(&self, slot: usize) -> Binding {
        Binding { source: self.sources[slot], offset: self.scratch.spans[slot].start as isize, advance: 0 }
    }

    /// The first element of an evenly strided `place` of this shape, and whether it is aligned in every piece.
    fn bind_first(&self, place: &Place, shape: &[usize]) -> (Binding, bool) {
        let size = place.dtype.size() as isize;
        if cfg!(debug_assertions) && matches!(self.slots[place.buffer], Slot::Scratch { .. }) {
            let reach = place.at.bounds(&Vec::from_iter(shape.iter().map(|&len| 0..len)));
            let room = self.scratch.spans[place.buffer].len() / place.dtype.size();
            assert!(reach.start >= 0 && reach.end <= room as i128, "a step reaches {reach:?} in scratch of {room}");
        }
        let moving = self.pieces.filter(|_| !place.holds_piece);
        let mut binding = self.bind_slot(place.buffer);
        binding.offset += place.at.constant as isize * size;
        binding.advance += moving.map_or(0, |pieces| place.at.step(0) as isize * pieces.rows_each as isize * size);
        (binding, place.aligned && (binding.offset | binding.advance) % 16 == 0)
    }

    /// The arguments of a kernel that computes its own indices: these slots, any `output`, and then the origin.
    fn bind_indexed(&self, slots: &[usize], output: Option<Binding>) -> Vec<Binding> {
        let origin = Binding { source: ArgumentSource::Origin, offset: 0, advance: 0 };
        slots.iter().map(|&slot| self.bind_slot(slot)).chain(output).chain([origin]).collect()
    }

    fn strided_map(&self, shape: &[usize], formula: &Formula, stores: &[Place]) -> (KernelSpec, Vec<Binding>) {
        let (mut strides, mut bindings, mut aligned) = (Vec::new(), Vec::new(), true);
        let stores = stores.iter().map(|place| Feed::Memory(place.clone(), Vec::new()));
        for feed in formula.feeds.iter().cloned().chain(stores) {
            let (at, (binding, is_aligned)) = match feed {
                Feed::Value(slot) => (AffineIndex::default(), (self.bind_slot(slot), true)),
                Feed::Memory(place, _) => (place.at.clone(), self.bind_first(&place, shape)),
                _ => unreachable!("a strided formula reads only numbers and arrays"),
            };
            strides.push(at.strides(shape.len()));
            bindings.push(binding);
            aligned &= is_aligned;
        }
        let nest = LoopNest::new(shape, &strides.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let by_value = formula.feeds.iter().map(|feed| matches!(feed, Feed::Value(_))).collect();
        (KernelSpec::Map { graph: formula.graph.clone(), nest, by_value, aligned }, bindings)
    }

    /// What `explain` calls a place of a transform's recipe.
    fn name(&self, place: &Place) -> &'static str {
        match self.slots[place.buffer..] {
            [Slot::Operand, Slot::Operand, ..] => "input",
            [Slot::Operand, ..] => "output",
            _ => "scratch",
        }
    }

    fn step(&self, step: &Step, explanation: &mut Outline) -> Result<BoundStep, BuildError> {
        let layout = |shape: &[usize], place: &Place| Layout::strided(shape, &place.at.strides(shape.len()));
        let (spec, bindings) = match step {
            Step::Map { shape, formula, stores, kind: MapKind::Indexed } => {
                let (mut formula, mut stores) = (formula.clone(), stores.clone());
                let slots = renumber(formula.arguments_mut().chain(stores.iter_mut().map(|place| &mut place.buffer)));
                (KernelSpec::Formula { shape: shape.clone(), formula, stores }, self.bind_indexed(&slots, None))
            }
            Step::Map { shape, formula, stores, .. } => self.strided_map(shape, formula, stores),
            Step::Reduce { shape, axes, reducer, from, to } if let Some(from) = from.plain_place() => {
                let kept_strides = pick_axes(&to.at.strides(shape.len()), !axes);
                let spec = KernelSpec::reduction(reducer, &layout(shape, from)?, *axes, &kept_strides);
                (spec, vec![self.bind_first(from, shape).0, self.bind_first(to, shape).0])
            }
            Step::Reduce { shape, axes, reducer, from, to } => {
                let mut formula = from.clone();
                let slots = renumber(formula.arguments_mut());
                let spec = KernelSpec::reduction_of(reducer, (formula, shape), *axes, (to, slots.len()));
                (spec, self.bind_indexed(&slots, Some(self.bind_first(to, shape).0)))
            }
            Step::Matmul { shape, axes, factors, to } => {
                let bindings = factors.iter().chain([to]).map(|place| self.bind_first(place, shape).0).collect();
                (KernelSpec::Matmul(Matmul::new(shape, *axes, factors, to)), bindings)
            }
            Step::Lines { operation, shape, from, to } => {
                let places = Vec::from_iter(from.iter().chain([to]));
                let bindings = places.iter().map(|place| self.bind_first(place, shape).0).collect();
                (KernelSpec::Lines(Lines::new(*operation, shape, &places)), bindings)
            }
            Step::Transform { chosen, full, from, to, repeat } => {
                return self.transform(chosen, full, [from, to], *repeat, explanation);
            }
            Step::Hooked { chosen, hooked } => {
                // The tables of a long line take seconds to make, and its passes need room for one line.
                let element = hooked.precision.complex().size() / if hooked.kind == Kind::Complex { 1 } else { 2 };
                self.scheme.check_capacity(hooked.len.saturating_mul(element))?;
                let (hooked, slots) = hooked.renumbered();
                return Ok(self.fused(chosen, Request::Hooked(hooked.into()), &slots, explanation)?);
            }
            Step::Chain { chosen, chain } => {
                let (chain, slots) = chain.renumbered();
                return Ok(self.fused(chosen, Request::Chain(chain.into()), &slots, explanation)?);
            }
            Step::Subprogram { transform, direction, from, to } => {
                let mut shapes = [transform.shape.clone(), transform.spectrum_shape()];
                shapes.rotate_left(usize::from(*direction == Direction::Inverse));
                let (input, input_aligned) = self.bind_first(from, &shapes[0]);
                let (output, output_aligned) = self.bind_first(to, &shapes[1]);
                let placement = Placement { in_place: false, aligned: [input_aligned, output_aligned] };
                let (from, to) = (layout(&shapes[0], from)?, layout(&shapes[1], to)?);
                let mut full = transform.full_problem(*direction, &from, &to, placement);
                full.is_piece = [input, output].map(|binding| binding.advance != 0);
                let program = self.maker.subprogram(full)?;
                explanation.add(&program.explanation);
                return Ok(BoundStep { runner: Runner::Program(program), bindings: vec![input, output] });
            }
        };
        match step {
            Step::Map { shape, stores, kind: MapKind::Primitive(primitive), .. } => {
                let (primitive, points) = (*primitive, shape.iter().product::<usize>());
                let (dtype, to) = (stores[0].dtype, self.name(&stores[0]));
                explanation.add_step(1, move || format!("kernel: {primitive}, {points} {dtype} to {to}"));
            }
            _ => {
                let text = spec.to_string();
                explanation.add_step(1, move || text.clone());
            }
        }
        let kernel = self.shared(Made::Compiled(spec.clone()), || self.maker.kernel(&spec))?;
        Ok(BoundStep { runner: Runner::Kernel(kernel), bindings })
    }

    fn shared(&self, made: Made, make: impl FnOnce() -> Result<Box<dyn Kernel>>) -> Result<Arc<dyn Kernel>> {
        let mut recent = self.recent.lock();
        let known = recent.iter().find(|known| known.0 == made).map(|known| known.1.clone());
        let kernel = known.unwrap_or_else(|| {
            recent.truncate(RECENT - 1);
            recent.push_front((made, Arc::default()));
            recent[0].1.clone()
        });
        drop(recent);
        kernel.get_or_try_init(|| make().map(Arc::from)).cloned()
    }

    fn transform(
        &self,
        &Chosen { backend, ref proposal }: &Chosen,
        full: &Arc<FullProblem>,
        [from, to]: [&Place; 2],
        mut repeat: Dim,
        explanation: &mut Outline,
    ) -> Result<BoundStep, BuildError> {
        let plan = match (proposal.build)() {
            Ok(Executable::Plan(plan)) => plan,
            Ok(Executable::Kernel(_)) => unreachable!("a plain request gets a plan"),
            Err(Error::Unsupported(reason)) => {
                return Err(BuildError::Refused(Refusal { backend, full: full.clone(), reason }));
            }
            Err(error) => return Err(error.into()),
        };
        let (problem, design, times) = (full.clone(), proposal.description.clone(), repeat.len);
        let [source, target] = [self.name(from), self.name(to)];
        explanation.add_step(1, move || {
            let mut text = format!("{backend}: {problem}, from {source} to {target}");
            if times > 1 {
                text += &format!(", {times} times");
            }
            if !design.is_empty() {
                text += &format!(" ({design})");
            }
            text
        });
        explanation.add_backend(backend);
        repeat.input_stride *= from.dtype.size() as isize;
        repeat.output_stride *= to.dtype.size() as isize;
        let bind = |(place, side)| self.bind_first(place, &full.stored_shape(side)).0;
        Ok(BoundStep {
            runner: if repeat.len > 1 { Runner::Repeated(plan, repeat) } else { Runner::Plan(plan) },
            bindings: [(from, Side::Input), (to, Side::Output)].map(bind).into(),
        })
    }

    /// A backend's kernel for `request`, whose arguments are `slots`.
    fn fused(
        &self,
        chosen: &Chosen,
        request: Request,
        slots: &[usize],
        explanation: &mut Outline,
    ) -> Result<BoundStep> {
        let Chosen { backend, proposal: Proposal { id, passes, description, build, .. } } = chosen;
        let kernel = self.shared(Made::Proposed(backend, id.clone(), request.clone()), || match build()? {
            Executable::Kernel(kernel) => Ok(kernel),
            Executable::Plan(_) => unreachable!("a hooked request gets a kernel"),
        })?;
        let noun = if *passes == 1 { "pass" } else { "passes" };
        let text = format!("{backend}: {request} ({passes} {noun}: {description})");
        explanation.add_step(*passes, move || text.clone());
        explanation.add_backend(backend);
        Ok(BoundStep { runner: Runner::Kernel(kernel), bindings: self.bind_indexed(slots, None) })
    }
}

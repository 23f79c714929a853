//! The steps of a fused function with memory: their kernels compiled and their transforms planned.

use std::sync::Arc;

use omnifft_ir::{DType, Real, Value};
use smallvec::SmallVec;

use super::contracts::{Address, Kernel};
use super::kernel::{pick, reduce_work};
use super::memory::{Table, try_vec, with_scratch};
use super::program::Program;
use crate::backend::Kind;
use crate::capacity::check_capacity;
use crate::device::{Argument, KernelSpec};
use crate::fusion::Signature;
use crate::fusion::arrangement::Arrangement;
use crate::fusion::pieces::Section;
use crate::fusion::step::{Buffer, Constants, Step};
use crate::fusion::work::{Feed, Formula, HookedTransform, Place};
use crate::layout::Layout;
use crate::problem::Direction;
use crate::proposal::{Executable, Request, ask};
use crate::space::LoopNest;
use crate::transform::Placement;
use crate::{Explanation, Result, Scheme, cache, explain};

/// What each stage counts for in the plan cache apart from its tables.
const STAGE_BYTES: usize = 4096;

/// Scratch above this size is allocated once before planning, so that no tables are built for what cannot run.
const PROBED_BYTES: usize = 16 << 30;

/// A plain elementwise kernel takes each operand as parameters of its own, and those are limited.
const MAX_PLAIN_OPERANDS: usize = 10;

/// One argument of a stage.
#[derive(Clone, Copy)]
enum Binding {
    /// A buffer, some bytes on, and some more for each piece. For a number both are 0.
    Buffer { buffer: usize, offset: isize, advance: isize },
    /// The index of the piece's first row.
    Origin,
}

enum Runner {
    Kernel(Box<dyn Kernel>),
    Program(Arc<Program>),
}

struct Stage {
    runner: Runner,
    bindings: Vec<Binding>,
}

struct Loop {
    /// The rows in all, and in a piece.
    rows: [usize; 2],
    /// The stages for a whole piece, and for a shorter one at the end.
    stages: [Vec<Stage>; 2],
}

pub(crate) struct Schedule {
    loops: Vec<Loop>,
    tables: Vec<Table>,
    /// Where each buffer that is scratch starts.
    offsets: Vec<usize>,
    /// Scratch is those buffers, followed by the most that any one kernel needs for itself.
    buffer_bytes: usize,
    kernel_bytes: usize,
    /// All that a run takes from the pool, the scratch of its plain transforms included.
    pub scratch_bytes: usize,
    pub shapes: Vec<Vec<usize>>,
    pub explanation: Explanation,
    /// Roughly how much memory the schedule holds.
    pub bytes: usize,
}

/// Makes the stages of one section.
struct Builder<'a> {
    scheme: &'a Scheme,
    buffers: &'a [Buffer],
    section: &'a Section,
}

impl Builder<'_> {
    /// The bytes from one piece's rows of a buffer to the next's, where the buffer does not simply hold all rows.
    fn drift(&self, buffer: usize) -> isize {
        let (Buffer { dtype, scratch }, Section { rows, local, partial, .. }) = (self.buffers[buffer], self.section);
        let row = scratch.map_or(0, |[_, len]| len * dtype.size()) as isize;
        match rows {
            Some([_, piece]) if local.contains(&buffer) => -row * *piece as isize,
            _ if partial.contains(&buffer) => row,
            _ => 0,
        }
    }

    /// The first element of `place`, and whether it is always aligned.
    fn first(&self, place: &Place) -> (Binding, bool) {
        let size = self.buffers[place.buffer].dtype.size() as isize;
        let rows = self.section.rows.map_or(0, |[_, piece]| piece) as isize;
        let (offset, advance) =
            (place.at.constant as isize * size, place.at.step(0) as isize * rows * size + self.drift(place.buffer));
        (Binding::Buffer { buffer: place.buffer, offset, advance }, place.aligned && (offset | advance) % 16 == 0)
    }

    /// The arguments of a formula or a fusion.
    fn everything(&self) -> Vec<Binding> {
        let whole = |buffer| Binding::Buffer { buffer, offset: 0, advance: self.drift(buffer) };
        (0..self.buffers.len()).map(whole).chain([Binding::Origin]).collect()
    }

    /// A formula as a plain elementwise kernel, which is the faster kind, if it is one.
    fn plain(&self, shape: &[usize], formula: &Formula, stores: &[Place]) -> Option<(KernelSpec, Vec<Binding>)> {
        let (mut strides, mut bindings, mut aligned) = (Vec::new(), Vec::new(), true);
        let stores = stores.iter().map(|place| Feed::Memory(place.clone(), Vec::new()));
        for feed in formula.feeds.iter().cloned().chain(stores) {
            let (at, (binding, is_aligned)) = match feed {
                Feed::Value(buffer) => (Default::default(), (Binding::Buffer { buffer, offset: 0, advance: 0 }, true)),
                Feed::Memory(place, _) if formula.tests.is_empty() => (place.at.clone(), self.first(&place)),
                _ => return None,
            };
            strides.push(at.strides(shape.len()));
            bindings.push(binding);
            aligned &= is_aligned;
        }
        let space = LoopNest::new(shape, &strides.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let by_value = formula.feeds.iter().map(|feed| matches!(feed, Feed::Value(_))).collect();
        let work = KernelSpec::Map { graph: formula.graph.clone(), space, by_value, aligned };
        (bindings.len() <= MAX_PLAIN_OPERANDS).then_some((work, bindings))
    }

    fn stage(&self, step: &Step, explanation: &mut Explanation) -> Result<Stage> {
        let scheme = self.scheme;
        let layout = |shape: &[usize], place: &Place| Layout::strided(shape, &place.at.strides(shape.len()));
        let (work, bindings) = match step {
            Step::Map { shape, formula, stores } => self.plain(shape, formula, stores).unwrap_or_else(|| {
                (
                    KernelSpec::Formula { shape: shape.clone(), formula: formula.clone(), stores: stores.clone() },
                    self.everything(),
                )
            }),
            Step::Reduce { shape, axes, reducer, from, to } => {
                let work =
                    reduce_work(reducer, &layout(shape, from)?, *axes, &pick(&to.at.strides(shape.len()), !axes));
                (work, vec![self.first(from).0, self.first(to).0])
            }
            Step::Transform { transform, direction, from, to } => {
                let mut shapes = [transform.shape.clone(), transform.spectrum_shape()];
                shapes.rotate_left(usize::from(*direction == Direction::Inverse));
                let [input, output] = [self.first(from), self.first(to)];
                let placement = Placement { in_place: false, aligned: [input.1, output.1] };
                let pipeline =
                    transform.pipeline(*direction, &layout(&shapes[0], from)?, &layout(&shapes[1], to)?, placement);
                let program = cache::program(scheme, pipeline)?;
                explanation.add_recipe(scheme, &program.recipe);
                return Ok(Stage { runner: Runner::Program(program), bindings: vec![input.0, output.0] });
            }
            Step::Fused { fusion, backend, offer } => {
                // The tables of a long line take seconds to make, and its passes need room for one line.
                let element =
                    if fusion.kind == Kind::Complex { fusion.precision.complex() } else { fusion.precision.real() };
                check_capacity(scheme, fusion.len.saturating_mul(element.size()))?;
                let passes = if offer.passes == 1 { "1 pass".into() } else { format!("{} passes", offer.passes) };
                explanation.add_step(
                    scheme,
                    format!("{}: {fusion} ({passes}: {})", backend.name(), offer.description),
                    offer.passes,
                );
                explanation.add_backend(backend.name());
                return Ok(Stage {
                    runner: match (ask(*backend, Request::Hooked(HookedTransform::clone(fusion).into()), scheme)
                        .map_err(crate::Error::Unsupported)?
                        .build)()?
                    {
                        Executable::Kernel(kernel) => Runner::Kernel(kernel),
                        Executable::Plan(_) => unreachable!(),
                    },
                    bindings: self.everything(),
                });
            }
        };
        explanation.add_step(scheme, &work, 1);
        Ok(Stage { runner: Runner::Kernel(scheme.compile(&work)?), bindings })
    }

    fn build(&self, explanation: &mut Explanation) -> Result<Loop> {
        let steps = || self.section.steps.iter();
        let Some([rows, piece]) = self.section.rows else {
            let stages = steps().map(|step| self.stage(step, explanation)).collect::<Result<_>>()?;
            return Ok(Loop { rows: [1; 2], stages: [stages, Vec::new()] });
        };
        let first = explanation.steps().len() + 1;
        let whole = steps().map(|step| self.stage(&step.with_rows(piece), explanation)).collect::<Result<_>>()?;
        let rest = steps().filter(|_| rows % piece > 0);
        let rest = rest.map(|step| self.stage(&step.with_rows(rows % piece), &mut Explanation::default()));
        let last = explanation.steps().len();
        let which = if first == last { format!("step {first} takes") } else { format!("steps {first} to {last} take") };
        explanation.add_reason(format!("scratch is bounded, {which} the {rows} rows in pieces of {piece}"));
        Ok(Loop { rows: [rows, piece], stages: [whole, rest.collect::<Result<_>>()?] })
    }
}

fn upload<T: Real>(scheme: &Scheme, Constants { factors, dtype, len }: &Constants) -> Result<Table> {
    let mut parts = try_vec::<T>(len * dtype.parts())?;
    for value in (0..*len).map(|index| factors.value(index)) {
        parts.extend([value.re, value.im].into_iter().take(dtype.parts()).map(T::narrow));
    }
    Table::new(scheme, &parts)
}

impl Schedule {
    pub fn new(scheme: &Scheme, signature: &Signature) -> Result<Self> {
        let _span = tracing::info_span!("fuse", %scheme).entered();
        let arrangement = Arrangement::new(scheme, signature)?;
        if arrangement.scratch_bytes() > PROBED_BYTES {
            with_scratch(scheme, arrangement.scratch_bytes(), |_| Ok(()))?;
        }
        let Arrangement { sections, tables, buffers, offsets, buffer_bytes, shapes, reasons } = arrangement;
        let mut explanation = Explanation::default();
        let build = |section| Builder { scheme, buffers: &buffers, section }.build(&mut explanation);
        let loops = sections.iter().map(build).collect::<Result<Vec<_>>>()?;
        reasons.into_iter().for_each(|reason| explanation.add_reason(reason));
        let sizes = || {
            loops.iter().flat_map(|each| each.stages.iter().flatten()).map(|stage| match &stage.runner {
                Runner::Kernel(kernel) => (kernel.scratch_bytes(), 0, kernel.table_bytes()),
                Runner::Program(program) => (0, program.scratch_bytes, program.bytes),
            })
        };
        let upload = |table: &Constants| match table.dtype.part() {
            DType::F32 => upload::<f32>(scheme, table),
            _ => upload::<f64>(scheme, table),
        };
        let tables = tables.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let kernel_bytes = sizes().map(|size| size.0).max().unwrap_or(0);
        Ok(Self {
            offsets: offsets[signature.inputs.len() + shapes.len() + tables.len()..].to_vec(),
            scratch_bytes: buffer_bytes + kernel_bytes + sizes().map(|size| size.1).sum::<usize>(),
            bytes: sizes().map(|size| STAGE_BYTES + size.2).chain(tables.iter().map(Table::bytes)).sum(),
            kernel_bytes,
            tables,
            loops,
            buffer_bytes,
            shapes,
            explanation,
        })
    }

    /// Queues every step.
    ///
    /// # Safety
    ///
    /// `scheme` must match the one that it was made for in the plan cache's key. `operands` are the
    /// arguments and then the results, which must be on its device and be as the signature says.
    pub unsafe fn run(&self, scheme: &Scheme, operands: &[Argument]) -> Result<()> {
        explain::record_explanation(&self.explanation);
        let run = |scratch: Address| {
            let own = scratch.add_bytes(self.buffer_bytes as isize);
            let own_memory = |buffer: usize| match (buffer - operands.len()).checked_sub(self.tables.len()) {
                Some(index) => Argument::Memory(scratch.add_bytes(self.offsets[index] as isize)),
                None => Argument::Memory(self.tables[buffer - operands.len()].address()),
            };
            for Loop { rows: [rows, piece], stages } in &self.loops {
                for number in 0..rows.div_ceil(*piece) {
                    let argument = |binding: &Binding| match *binding {
                        Binding::Origin => Argument::Value(Value::new((number * piece) as u64)),
                        Binding::Buffer { buffer, offset, advance } => {
                            match operands.get(buffer).copied().unwrap_or_else(|| own_memory(buffer)) {
                                Argument::Memory(start) => {
                                    Argument::Memory(start.add_bytes(offset + number as isize * advance))
                                }
                                value => value,
                            }
                        }
                    };
                    for stage in &stages[usize::from((number + 1) * piece > *rows)] {
                        let arguments: SmallVec<[Argument; 12]> = stage.bindings.iter().map(argument).collect();
                        // SAFETY: the planner derived these places from the signature.
                        unsafe { stage.run(scheme, &arguments, own)? };
                    }
                }
            }
            Ok(())
        };
        explain::unrecorded(|| with_scratch(scheme, self.buffer_bytes + self.kernel_bytes, run))
    }
}

impl Stage {
    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        // SAFETY: the caller's arguments are those of the bindings.
        unsafe {
            match (&self.runner, arguments) {
                (Runner::Kernel(kernel), _) => kernel.run(scheme, arguments, scratch),
                (Runner::Program(program), &[Argument::Memory(from), Argument::Memory(to)]) => {
                    program.run(scheme, from, to)
                }
                (Runner::Program(_), _) => unreachable!("a transform has an input and an output"),
            }
        }
    }
}

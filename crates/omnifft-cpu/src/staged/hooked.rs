//! Lines that fit in cache, with hooks. The load hook fills a stage with a few, they are transformed to a second stage, and
//! the next hook reads that. `route` says which of those steps the engine spares.

use num_complex::Complex;
use omnifft_core::backend::{Direction, FftPlan, Kind, Side};
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::fusion::{HookedTransform, Place};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;
use smallvec::SmallVec;

use super::route::{Route, Site};
use super::{Driver, Group, Inner, Stager, contiguous_lines};
use crate::engine::ChainPlan;
use crate::kernel::{Block, Hooks, Running, SLACK_BYTES, State, index_of};
use crate::machine::MACHINE;
use crate::scratch::{Scratch, ScratchLayout, Span, odd_pitch};

/// Which lines share a stage, and how they lie in it.
#[derive(Clone, Copy)]
pub struct Staging {
    /// The batch axis that they are neighbours along.
    pub axis: Option<usize>,
    pub lines: usize,
    /// Whether they lie side by side, as they do in memory.
    pub across: bool,
    /// Whether the stage is so large that it is in no cache when it is read.
    pub spills: bool,
}

impl Staging {
    pub fn new(hooked: &HookedTransform, lanes: usize) -> Self {
        let batch = &hooked.batch;
        let (points, size) =
            (hooked.len.div_ceil(1 + usize::from(hooked.kind != Kind::Complex)), hooked.precision.complex().size());
        let bytes = points * size;
        // The axis along which whole tiles of lines lie closer in memory than a line's own points.
        let closest = hooked.main_places().into_iter().flatten().find_map(|place| {
            let step = |axis: usize| place.at.step(axis).unsigned_abs();
            let closer = |&axis: &usize| (1..step(batch.len())).contains(&step(axis)) && batch[axis] >= lanes;
            (0..batch.len()).filter(closer).min_by_key(|&axis| step(axis))
        });
        let axis = closest.or_else(|| (0..batch.len()).max_by_key(|&axis| batch[axis]));
        let most = match closest {
            Some(_) => (MACHINE.l2 / 2 / bytes).clamp(16, 64) / 16 * 16,
            None => contiguous_lines(points, size, lanes),
        };
        let lines = most.min(axis.map_or(1, |axis| batch[axis]));
        Self { axis, lines, across: closest.is_some(), spills: lines * bytes > 2 * MACHINE.l2 }
    }
}

enum Planned<T> {
    /// With its scratch.
    Engine(ChainPlan<T>, Span),
    Scheme(Inner),
}

struct Transform<T> {
    plan: Planned<T>,
    route: Route<T>,
    /// The values in a line of its input and of its output, and their sizes.
    lens: [usize; 2],
    sizes: [usize; 2],
}

pub struct HookedStages<T> {
    hooks: Hooks<T>,
    staging: Staging,
    batch: Vec<usize>,
    stages: [Span; 2],
    transforms: Vec<Transform<T>>,
    /// For each line of a stage, a state for each sink.
    states: Span,
    driver: Driver,
}

impl<T: Real> HookedStages<T> {
    pub fn new(hooked: &HookedTransform, staging: Staging, routes: &[Route<T>], scheme: &Scheme) -> Result<Self> {
        let HookedTransform { len, kind, precision, .. } = *hooked;
        let Staging { lines, across, .. } = staging;
        let bins = if kind == Kind::Real { len / 2 + 1 } else { len };
        let mut layout = ScratchLayout::default();
        let stages = [(); 2].map(|()| layout.reserve(odd_pitch(lines * bins * size_of::<Complex<T>>() + SLACK_BYTES)));
        let mut transforms = Vec::new();
        for ((direction, norm), route) in hooked.transforms().zip(routes) {
            let scale = hooked.scale((direction, norm));
            let direction = if matches!(kind, Kind::Trig(_)) { Direction::Forward } else { direction };
            let problem = Inner::problem((kind, direction, len), precision, lines, across);
            let lens = [Side::Input, Side::Output].map(|side| problem.shape(side)[problem.loops().len()]);
            let sizes = [Side::Input, Side::Output].map(|side| problem.dtype(side).size());
            let plan = if let Some((isa, batch, design)) = &route.engine {
                let plan = ChainPlan::new(isa, batch, design, 1)?;
                let scratch = layout.reserve(plan.scratch_bytes());
                Planned::Engine(plan, scratch)
            } else {
                let full = FullProblem::bare(problem).scaled(scale);
                Planned::Scheme(Inner::new(full, &scheme.with_threads(1)?, stages, &mut layout)?)
            };
            transforms.push(Transform { plan, route: route.clone(), lens, sizes });
        }
        let neighbours = staging.axis.map_or(1, |axis| hooked.batch[axis]);
        Ok(Self {
            stages,
            transforms,
            hooks: Hooks::new(hooked, &mut layout)?,
            staging,
            batch: hooked.batch.clone(),
            states: layout.reserve(lines * hooked.sinks.len() * size_of::<State>()),
            driver: Driver::new(hooked.batch.iter().product(), neighbours, lines, len, scheme.threads(), layout),
        })
    }
}

struct Hooked<'a, T> {
    kernel: &'a HookedStages<T>,
    scheme: &'a Scheme,
    arguments: &'a [Argument],
    hooks: Running<'a, T>,
    scratch: Scratch,
    /// The index of the stage's first point.
    first: SmallVec<[usize; 8]>,
}

impl<T: Real> Hooked<'_, T> {
    /// The points of a stage whose lines have `len` values.
    fn block(&self, len: usize) -> Block<'_> {
        let Staging { axis, lines, across, .. } = self.kernel.staging;
        let (first, line) = (&self.first[..], self.kernel.hooks.line);
        match across {
            true => Block { first, axis: axis.unwrap_or(line), row_axis: line, len: lines, rows: len, row_step: 1 },
            false => Block { first, axis: line, row_axis: axis.unwrap_or(line), len, rows: lines, row_step: 1 },
        }
    }

    /// Evaluates the hook before the transform of this number, unless that takes it itself.
    ///
    /// # Safety
    ///
    /// The second stage must have the results of the transform before, if there is one.
    unsafe fn hook(&self, number: usize) {
        let Transform { route, lens, .. } = &self.kernel.transforms[number];
        let [first, second] = self.kernel.stages.map(|stage| self.scratch.start(stage));
        if route.evaluates {
            // SAFETY: the stages are apart, and have slack.
            unsafe { self.hooks.before(number).fill(&self.block(lens[0]), second, first) }
        }
    }

    fn in_memory(&self, place: &Place, size: usize) -> Address {
        self.hooks.locate(place, &self.block(1), size)
    }

    fn at(&self, site: &Site, size: usize) -> Address {
        match site {
            &Site::Stage(stage) => self.scratch.address(self.kernel.stages[stage]),
            Site::Memory(place) => self.in_memory(place, size),
        }
    }
}

impl<T: Real> Stager for Hooked<'_, T> {
    /// The plans take whole stages, so a short group starts earlier.
    const OVERLAPS: bool = true;

    unsafe fn fill(&mut self, group: Group) {
        let HookedStages { staging, batch, driver: Driver { neighbours, .. }, .. } = self.kernel;
        let line = group.first + group.count - staging.lines;
        // The driver counts the staging's axis last, and the batch has `inner` lines for each index along it.
        let (others, along) = (line / neighbours, line % neighbours);
        let inner: usize = staging.axis.map_or(1, |axis| batch[axis + 1..].iter().product());
        self.first = index_of((others / inner * neighbours + along) * inner + others % inner, batch, self.arguments);
        self.first.push(0);
        // SAFETY: no transform comes before the load.
        unsafe { self.hook(0) }
    }

    unsafe fn transform(&mut self, _: Group) -> Result<()> {
        for (number, Transform { plan, route, sizes, .. }) in self.kernel.transforms.iter().enumerate() {
            // SAFETY: the middle hook comes after the first transform. A stage holds either side of either transform, and
            // a place in memory has this group's lines as the route's batch says.
            unsafe {
                if number > 0 {
                    self.hook(number);
                }
                match plan {
                    Planned::Scheme(inner) => inner.run(self.scheme, self.scratch)?,
                    Planned::Engine(plan, scratch) => {
                        let (from, to) = (self.at(&route.from, sizes[0]), self.at(&route.to, sizes[1]));
                        let factors = route.factors.as_ref().map_or(from, |place| self.in_memory(place, sizes[0]));
                        plan.run_product(from, factors, to, self.scratch.address(*scratch));
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn drain(&mut self, _: Group) {
        let HookedStages { hooks, staging, transforms, .. } = self.kernel;
        let last = &transforms[transforms.len() - 1];
        let Site::Stage(stage) = last.route.to else { return };
        // SAFETY: the states and the lines are this thread's, and the stage has slack.
        unsafe {
            let states = self.scratch.slice::<State>(self.kernel.states);
            hooks.reset(states);
            self.hooks.sink(&self.block(last.lens[1]), self.scratch.start(self.kernel.stages[stage]), states);
            for states in states.chunks(hooks.sinks()) {
                self.hooks.finish(&self.first, states);
                self.first[staging.axis.unwrap_or(hooks.line)] += 1;
            }
        }
    }
}

impl<T: Real> Kernel for HookedStages<T> {
    fn scratch_bytes(&self) -> usize {
        self.driver.scratch.bytes()
    }

    fn table_bytes(&self) -> usize {
        let bytes = |transform: &Transform<T>| match &transform.plan {
            Planned::Engine(plan, _) => plan.table_bytes(),
            Planned::Scheme(inner) => inner.plan.table_bytes(),
        };
        self.transforms.iter().map(bytes).sum()
    }

    unsafe fn run(&self, scheme: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        // SAFETY: core gives the kernel's arguments and scratch, and the driver gives each thread its part.
        unsafe {
            self.driver.run(scratch, |scratch| {
                let hooks = self.hooks.start(arguments, scratch);
                Hooked { kernel: self, scheme, arguments, hooks, scratch, first: SmallVec::new() }
            })
        }
    }
}

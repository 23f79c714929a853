//! Lines that fit in cache, with hooks. The load hook fills a stage with a few, they are transformed to a second stage, and
//! the next hook reads that. `route` says which of those steps the engine spares.

use num_complex::Complex;
use omnifft_core::backend::{Direction, FftPlan, Kind, Side};
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::fusion::{HookedTransform, Place};
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::route::{Route, Site, is_cold};
use super::{Driver, Group, Inner, Stager, contiguous_lines};
use crate::engine::ChainPlan;
use crate::kernel::{Block, Hooks, Index, Running, State, index_of};
use crate::machine::MACHINE;
use crate::prefetch::MemoryRows;
use crate::scratch::{Scratch, ScratchLayout, Span, odd_pitch};

/// The usual number of lines in a stage, if they lie side by side.
const SIDE_BY_SIDE: usize = 32;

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

/// The bytes of the longest line that is faster in two stages and a work area than by four-step.
pub fn longest_line() -> usize {
    MACHINE.l3 / 8
}

/// About `usual` lines for each stage, such that the last stage of `all` repeats few of the one before.
fn evenly(all: usize, usual: usize, lanes: usize) -> usize {
    let unit = if usual.is_multiple_of(lanes) { lanes } else { 1 };
    let stages = ((all + usual * 3 / 4) / usual).max(1);
    all.div_ceil(stages).next_multiple_of(unit).min(all)
}

impl Staging {
    /// It has the usual number of lines times 2 to the power `exponent`.
    pub fn new(hooked: &HookedTransform, lanes: usize, exponent: i32) -> Self {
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
        let summed = hooked.summed_run();
        let axis =
            closest.or(summed.map(|(axis, _)| axis)).or_else(|| (0..batch.len()).max_by_key(|&axis| batch[axis]));
        let most = match closest {
            // Stages that cannot stay in L2 had better take more of each page.
            Some(_) if SIDE_BY_SIDE * bytes > MACHINE.l2 / 2 => {
                (MACHINE.l3 / 8 / bytes).clamp(16, 2 * SIDE_BY_SIDE) / 16 * 16
            }
            Some(_) => SIDE_BY_SIDE.max(MACHINE.l1 / bytes) / 16 * 16,
            // Each stage costs a start of every hook, which outweighs falling out of L1.
            None => contiguous_lines(points, size, lanes, MACHINE.l1),
        };
        let most = (most as f64 * f64::from(exponent).exp2()).ceil() as usize;
        let lines = evenly(axis.map_or(1, |axis| batch[axis]), most, lanes);
        let lines = summed.map_or(lines, |(_, run)| run.min(1 << lines.ilog2()));
        Self { axis, lines, across: closest.is_some(), spills: lines * bytes > longest_line().max(2 * MACHINE.l2) }
    }
}

enum Planned<T> {
    /// With its scratch.
    Engine(Box<ChainPlan<T>>, Span),
    Scheme(Inner),
}

struct Transform<T> {
    plan: Planned<T>,
    route: Route<T>,
    /// The values in a line of its input and of its output, and their sizes.
    lens: [usize; 2],
    sizes: [usize; 2],
    /// What later hooks read or write, to be asked for while it runs.
    ahead: Vec<Ahead>,
}

/// Contiguous lines of an array that is beyond the cache.
struct Ahead {
    place: Place,
    /// The size of an element, and the elements in a line.
    size: usize,
    len: usize,
    /// Whether they are those of the next group.
    is_next: bool,
}

/// For each transform, the large arrays of the hooks that follow it, but for those that the engine asks for by itself.
fn ahead<T>(hooked: &HookedTransform, staging: &Staging, transforms: &mut [Transform<T>]) {
    let (line, last) = (hooked.batch.len(), transforms.len() - 1);
    let Some(axis) = staging.axis.filter(|_| !staging.across) else { return };
    let add = |transform: &mut Transform<T>, place: &Place, len: usize, is_next: bool| {
        let size = place.element_size();
        let fits = staging.lines * len * size <= MACHINE.l2 / 4;
        if fits && is_cold(hooked, place, len) && place.at.step(line) == 1 && place.at.step(axis) != 0 {
            transform.ahead.push(Ahead { place: place.clone(), size, len, is_next });
        }
    };
    for (number, hook) in hooked.formulas().enumerate().take(last + 1) {
        let Transform { ref route, lens: [len, _], .. } = transforms[number];
        let taken = if let Site::Memory(place) = &route.from { Some(place.clone()) } else { None };
        for place in hook.places().filter(|&place| Some(place) != taken.as_ref()) {
            // Of rows that overlap, as a polyphase bank's do, only the last is new.
            let is_later = |other: &Place| other.buffer == place.buffer && other.at.constant > place.at.constant;
            if hook.places().any(is_later) {
                continue;
            }
            add(&mut transforms[if number == 0 { last } else { 0 }], place, len, number == 0);
        }
    }
    let Transform { ref route, lens: [_, len], .. } = transforms[last];
    if matches!(route.to, Site::Stage(_)) {
        for place in hooked
            .sinks
            .iter()
            .flat_map(|sink| sink.formula.places().chain(sink.places().filter(|_| hooked.summed_run().is_none())))
        {
            add(&mut transforms[last], place, len, false);
        }
    }
}

pub struct HookedStages<T> {
    hooks: Hooks<T>,
    staging: Staging,
    batch: Vec<usize>,
    stages: [Span; 2],
    transforms: Vec<Transform<T>>,
    /// For each line of a stage, a state for each sink.
    states: Span,
    /// Whether a sink adds up runs of lines. The driver's groups are then those runs.
    is_summed: bool,
    driver: Driver,
}

impl<T: Real> HookedStages<T> {
    pub fn new(hooked: &HookedTransform, staging: Staging, routes: &[Route<T>], scheme: &Scheme) -> Result<Self> {
        let HookedTransform { len, kind, precision, .. } = *hooked;
        let Staging { lines, across, .. } = staging;
        let bins = if kind == Kind::Real { len / 2 + 1 } else { len };
        let mut layout = ScratchLayout::default();
        let stages = [(); 2].map(|()| layout.reserve(odd_pitch(lines * bins * size_of::<Complex<T>>())));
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
                Planned::Engine(plan.into(), scratch)
            } else {
                let full = FullProblem::bare(problem).scaled(scale);
                Planned::Scheme(Inner::new(full, &scheme.with_threads(1)?, stages, &mut layout)?)
            };
            transforms.push(Transform { plan, route: route.clone(), lens, sizes, ahead: Vec::new() });
        }
        ahead(hooked, &staging, &mut transforms);
        let neighbours = staging.axis.map_or(1, |axis| hooked.batch[axis]);
        let together = hooked.summed_run().map_or(lines, |(_, run)| run.min(neighbours));
        Ok(Self {
            is_summed: hooked.summed_run().is_some(),
            stages,
            transforms,
            hooks: Hooks::new(hooked, &mut layout)?,
            staging,
            batch: hooked.batch.clone(),
            states: layout.reserve(lines * hooked.sinks.len() * size_of::<State>()),
            driver: Driver::new(hooked.batch.iter().product(), neighbours, together, len, scheme.threads(), layout),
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
    first: Index,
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
            // SAFETY: the stages are apart.
            unsafe { self.hooks.before(number).fill(&self.block(lens[0]), second, first) }
        }
    }

    fn in_memory(&self, place: &Place, size: usize) -> Address {
        self.hooks.locate(place, &self.block(1), size)
    }

    fn region(&self, &Ahead { ref place, size, len, is_next }: &Ahead) -> MemoryRows {
        let Staging { axis, lines, .. } = self.kernel.staging;
        let stride = axis.map_or(0, |axis| place.at.step(axis) as isize) * size as isize;
        let start = self.in_memory(place, size).add_bytes(if is_next { lines as isize * stride } else { 0 });
        MemoryRows { start: start.as_ptr::<u8>().addr(), row_bytes: len * size, stride, rows: lines }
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

    unsafe fn compute(&mut self, Group { first, count }: Group) -> Result<()> {
        let lines = self.kernel.staging.lines;
        for done in (0..count).step_by(lines) {
            let group = Group { first: first + done, count: lines.min(count - done) };
            // SAFETY: the steps come in their order.
            unsafe {
                self.fill(group);
                self.transform(group)?;
                self.drain(group);
            }
        }
        Ok(())
    }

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
        for (number, Transform { plan, route, sizes, ahead, .. }) in self.kernel.transforms.iter().enumerate() {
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
                        let ahead = [0, 1].map(|at| ahead.get(at).map(|ahead| self.region(ahead)).unwrap_or_default());
                        plan.run_hooked([from, factors, to], self.scratch.address(*scratch), &ahead);
                    }
                }
            }
        }
        Ok(())
    }

    unsafe fn drain(&mut self, group: Group) {
        let HookedStages { hooks, staging, transforms, is_summed, .. } = self.kernel;
        let last = &transforms[transforms.len() - 1];
        let Site::Stage(stage) = last.route.to else { return };
        // Lines that an earlier stage had too must not be added again.
        let repeated = if *is_summed { staging.lines - group.count } else { 0 };
        self.first[staging.axis.unwrap_or(hooks.line)] += repeated;
        let block = self.block(last.lens[1]);
        let block = Block { rows: block.rows - repeated, ..block };
        let values =
            self.scratch.start(self.kernel.stages[stage]).wrapping_add(repeated * last.lens[1] * last.sizes[1]);
        // SAFETY: the states and the lines are this thread's.
        unsafe {
            let states = self.scratch.slice::<State>(self.kernel.states);
            hooks.reset(states);
            self.hooks.sink(&block, values, states);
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
                Hooked { kernel: self, scheme, arguments, hooks, scratch, first: Index::new() }
            })
        }
    }
}

//! Lines that fit in cache. The load hook fills a stage with a few, the scheme's own plan transforms
//! them to a second stage, and the next hook reads that.

use std::slice;

use num_complex::Complex;
use omnifft_core::backend::{Direction, Kind};
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::HookedTransform;
use omnifft_core::{Plan, Result, Scheme, TrigPlan};
use omnifft_ir::{Real, Signal};
use parking_lot::Mutex;

use super::fold::State;
use super::hooks::{Hooks, Running};
use crate::kernel::formula::{Block, SLACK_BYTES, index_of};
use crate::workers::Split;

/// A stage has at least as many lines as fill this part of L1, and a tile of them if that fits in L2.
const SMALL_STAGE: usize = 16 << 10;
const LARGE_STAGE: usize = 256 << 10;

/// A larger stage would no longer be in any cache when it is read.
const MAX_STAGE: usize = 1 << 20;

/// Which lines share a stage, and how they lie in it.
#[derive(Clone, Copy)]
pub struct Staging {
    /// The batch axis that they are neighbours along.
    axis: Option<usize>,
    pub lines: usize,
    /// Whether they lie side by side, as they do in memory.
    pub across: bool,
    pub drawback: Option<&'static str>,
}

impl Staging {
    pub fn new(fusion: &HookedTransform, lanes: usize) -> Self {
        let (batch, bytes) = (&fusion.batch, fusion.len * fusion.precision.complex().size());
        let bytes = bytes >> usize::from(fusion.kind != Kind::Complex);
        let closest = fusion.main_places().into_iter().flatten().find_map(|place| {
            let step = |axis: usize| place.at.step(axis).unsigned_abs();
            let closer = |&axis: &usize| (1..step(batch.len())).contains(&step(axis)) && batch[axis] >= lanes;
            (0..batch.len()).filter(closer).min_by_key(|&axis| step(axis))
        });
        let axis = closest.or_else(|| (0..batch.len()).max_by_key(|&axis| batch[axis]));
        let most = match closest {
            Some(_) => (LARGE_STAGE / bytes).clamp(16, 64) / 16 * 16,
            None if lanes * bytes <= LARGE_STAGE => (SMALL_STAGE / bytes).max(1).next_multiple_of(lanes),
            None => 1,
        };
        let lines = most.min(axis.map_or(1, |axis| batch[axis]));
        let drawback =
            (lines * bytes > MAX_STAGE).then_some("such lines do not stay in cache, so hooks would save nothing");
        Self { axis, lines, across: closest.is_some(), drawback }
    }
}

/// A transform from one stage to the other.
type Transform = Box<dyn Fn(*const u8, *mut u8) -> Result<()> + Send + Sync>;

pub struct Staged<T> {
    hooks: Hooks<T>,
    staging: Staging,
    batch: Vec<usize>,
    /// Each transform, with the values in a line of its input and of its output.
    transforms: Vec<(Transform, [usize; 2])>,
    stage_bytes: usize,
    split: Split,
}

fn transform<S: Signal>(plan: Plan<S>, direction: Direction) -> Transform {
    let [signal, spectrum] = [plan.signal_shape(), plan.spectrum_shape()].map(|shape| shape.iter().product());
    // SAFETY: the stages have room for either side, and are apart.
    Box::new(move |from, to| unsafe {
        match direction {
            Direction::Forward => {
                plan.fft(slice::from_raw_parts(from.cast(), signal), slice::from_raw_parts_mut(to.cast(), spectrum))
            }
            Direction::Inverse => {
                plan.ifft(slice::from_raw_parts(from.cast(), spectrum), slice::from_raw_parts_mut(to.cast(), signal))
            }
        }
    })
}

fn trig_transform<T: Real>(plan: TrigPlan<T>) -> Transform {
    let len = plan.shape().iter().product();
    // SAFETY: the stages have room for it, and are apart.
    Box::new(move |from, to| unsafe {
        plan.forward(slice::from_raw_parts(from.cast(), len), slice::from_raw_parts_mut(to.cast(), len))
    })
}

impl<T: Real> Staged<T> {
    pub fn new(fusion: &HookedTransform, staging: Staging, scheme: &Scheme) -> Result<Self> {
        let (len, real, one_thread) = (fusion.len, fusion.kind == Kind::Real, scheme.with_threads(1)?);
        let (shape, axis) = if staging.across { ([len, staging.lines], 0) } else { ([staging.lines, len], 1) };
        let bins = if real { len / 2 + 1 } else { len };
        let plan = |(direction, norm)| {
            let reals = || Plan::<T>::builder(shape).axes([axis]).norm(norm).scheme(&one_thread);
            let transform = match fusion.kind {
                Kind::Trig(trig) => trig_transform(reals().build_trig(trig)?),
                Kind::Real => transform(reals().build()?, direction),
                _ => transform(
                    Plan::<Complex<T>>::builder(shape).axes([axis]).norm(norm).scheme(&one_thread).build()?,
                    direction,
                ),
            };
            Ok((transform, if direction == Direction::Forward { [len, bins] } else { [bins, len] }))
        };
        let count: usize = fusion.batch.iter().product();
        let along = staging.axis.map_or(1, |axis| fusion.batch[axis]);
        Ok(Self {
            hooks: Hooks::new(fusion)?,
            batch: fusion.batch.clone(),
            transforms: fusion.transforms().map(plan).collect::<Result<_>>()?,
            // An odd number of cache lines keeps the two stages out of each other's sets.
            stage_bytes: ((staging.lines * bins * size_of::<Complex<T>>() + SLACK_BYTES).div_ceil(64) | 1) * 64,
            split: Split::new(count / along * along.div_ceil(staging.lines), staging.lines * len, 1, scheme.threads()),
            staging,
        })
    }

    fn thread_bytes(&self) -> usize {
        2 * self.stage_bytes + self.hooks.scratch_bytes()
    }

    /// Computes the lines of one stage, which start at `first`.
    unsafe fn compute(
        &self,
        hooks: &Running<'_, T>,
        first: &mut [usize],
        stages: [*mut u8; 2],
        states: &mut Vec<State>,
    ) -> Result<()> {
        let (Staging { axis, lines, across, .. }, line) = (self.staging, self.hooks.line);
        let block = |values: usize| match across {
            true => Block { first, axes: [axis.unwrap_or(line), line], len: lines, rows: values, row_step: 1 },
            false => Block { first, axes: [line, axis.unwrap_or(line)], len: values, rows: lines, row_step: 1 },
        };
        states.clear();
        (0..lines).for_each(|_| states.extend(self.hooks.folds().map(State::neutral)));
        // SAFETY: the caller's lines and stages, which have slack.
        unsafe {
            for (number, (transform, [values, _])) in self.transforms.iter().enumerate() {
                hooks.before(number).fill(&block(*values), stages[1], stages[0]);
                transform(stages[0], stages[1])?;
            }
            hooks.sink(&block(self.transforms[self.transforms.len() - 1].1[1]), stages[1], states);
            for states in states.chunks(self.hooks.folds().len()) {
                hooks.finish(first, states);
                first[axis.unwrap_or(line)] += 1;
            }
        }
        Ok(())
    }
}

impl<T: Real> Kernel for Staged<T> {
    fn scratch_bytes(&self) -> usize {
        self.split.threads * self.thread_bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let (Staging { axis, lines, .. }, outcome) = (self.staging, Mutex::new(Ok(())));
        let along = axis.map_or(1, |axis| self.batch[axis]);
        let (whole, stages_along) = (along / lines, along.div_ceil(lines));
        let inner: usize = axis.map_or(1, |axis| self.batch[axis + 1..].iter().product());
        let work = |thread: usize, items: &mut dyn Iterator<Item = usize>| {
            let own = scratch.as_ptr::<u8>().wrapping_add(thread * self.thread_bytes());
            let (stages, mut states) = ([own, own.wrapping_add(self.stage_bytes)], Vec::new());
            // SAFETY: the caller's arguments, and this thread's scratch and lines.
            unsafe {
                let hooks = self.hooks.start(arguments, own.add(2 * self.stage_bytes));
                for item in items {
                    let (outer, start) = (item / stages_along, (item % stages_along * lines).min(along - lines));
                    let mut first =
                        index_of((outer / inner * along + start) * inner + outer % inner, &self.batch, arguments);
                    first.push(0);
                    if let Err(error) = self.compute(&hooks, &mut first, stages, &mut states) {
                        *outcome.lock() = Err(error);
                    }
                }
            }
        };
        // A last stage that the lines do not fill starts earlier and writes some again, so it must wait its turn.
        let is_whole = |item: &usize| item % stages_along < whole;
        self.split.run(|thread, items| work(thread, &mut items.filter(is_whole)));
        if whole < stages_along {
            self.split.run(|thread, items| work(thread, &mut items.filter(|item| !is_whole(item))));
        }
        outcome.into_inner()
    }
}

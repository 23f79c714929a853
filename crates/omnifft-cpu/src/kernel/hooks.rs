//! The formulas of a hooked transform, ready to run on blocks of its points.

use std::marker::PhantomData;

use omnifft_core::Result;
use omnifft_core::device::{Address, Argument};
use omnifft_core::internal::fusion::{Aggregate, HookedTransform, Place, Target};
use omnifft_ir::Real;

use super::aggregate::State;
use super::block::{Block, Ramp};
use super::formula::{Evaluation, Evaluator};
use crate::scratch::{Scratch, ScratchLayout};

pub struct Hooks<T> {
    /// The load, the middle if there is one, and each sink.
    evaluators: Vec<Evaluator>,
    targets: Vec<Target>,
    /// The axis along the lines.
    pub line: usize,
    real: PhantomData<T>,
}

/// One thread's use of the hooks in one call.
pub struct Running<'a, T> {
    hooks: &'a Hooks<T>,
    arguments: &'a [Argument],
    scratch: Scratch,
}

impl<T: Real> Hooks<T> {
    pub fn new(hooked: &HookedTransform, layout: &mut ScratchLayout) -> Result<Self> {
        let evaluators = hooked.formulas().map(|formula| Evaluator::new(formula, layout)).collect::<Result<_>>()?;
        let targets = hooked.sinks.iter().map(|sink| sink.target.clone()).collect();
        Ok(Self { evaluators, targets, line: hooked.batch.len(), real: PhantomData })
    }

    pub fn sinks(&self) -> usize {
        self.targets.len()
    }

    /// How each sink reduces. A store has a state too, which stays as it is.
    fn aggregates(&self) -> impl Iterator<Item = Aggregate> + Clone {
        self.targets
            .iter()
            .map(|target| if let Target::Reduce { aggregate, .. } = *target { aggregate } else { Aggregate::Max })
    }

    /// Empties `states`, which has one for each sink, for each line.
    pub fn reset(&self, states: &mut [State]) {
        for (state, aggregate) in states.iter_mut().zip(self.aggregates().cycle()) {
            *state = State::neutral(aggregate);
        }
    }

    /// Adds the states of part of a line to its totals.
    pub fn merge(&self, totals: &mut [State], part: &[State]) {
        for (sink, aggregate) in self.aggregates().enumerate() {
            totals[sink].add(aggregate, part[sink]);
        }
    }

    /// # Safety
    ///
    /// As for [`Evaluator::start`].
    pub unsafe fn start<'a>(&'a self, arguments: &'a [Argument], scratch: Scratch) -> Running<'a, T> {
        // SAFETY: all the evaluators were made with one layout, in which each has its own spans.
        self.evaluators.iter().for_each(|evaluator| _ = unsafe { evaluator.start(arguments, scratch) });
        Running { hooks: self, arguments, scratch }
    }
}

impl<'a, T: Real> Running<'a, T> {
    /// The hook before the first transform, or before the second.
    #[inline]
    pub fn before(&self, transform: usize) -> Evaluation<'a> {
        // SAFETY: every evaluator has been started with these.
        unsafe { self.hooks.evaluators[transform].resume(self.arguments, self.scratch) }
    }

    /// The first element of `block` in a place whose index has no checks.
    pub fn locate(&self, place: &Place, block: &Block<'_>, size: usize) -> Address {
        Address::new(self.before(0).address(place, Ramp::new(&place.at, block).start, size))
    }

    fn sinks(&self) -> impl Iterator<Item = (Evaluation<'a>, &Target)> {
        let first = self.hooks.evaluators.len() - self.hooks.targets.len();
        self.hooks.targets.iter().enumerate().map(move |(sink, target)| (self.before(first + sink), target))
    }

    /// Hands the `transformed` values of `block` to every sink. `states` has one for each sink, for each line.
    ///
    /// # Safety
    ///
    /// The block's points must be this thread's to write.
    pub unsafe fn sink(&self, block: &Block<'_>, transformed: *const u8, states: &mut [State]) {
        let (sinks, line) = (self.hooks.sinks(), self.hooks.line);
        for (sink, (evaluation, target)) in self.sinks().enumerate() {
            evaluation.each(block, transformed, |patch| match target {
                _ if !patch.is_live() => {}
                // SAFETY: the patch is live, and its points are among the block's.
                Target::Store(place) => unsafe { patch.store(std::slice::from_ref(place)) },
                // SAFETY: as for a store, and a run is one thread's.
                Target::Sum { place, run, .. } => unsafe { patch.add_up(place, *run) },
                &Target::Reduce { aggregate, ref position, .. } => {
                    // SAFETY: the patch is live, and what is reduced is reals of the transform's precision.
                    let values = unsafe { std::slice::from_raw_parts(patch.values().cast::<T>(), patch.points()) };
                    let ramp = position.as_ref().map(|(affine, _)| patch.ramp(affine));
                    let at = |row: usize, column: usize| ramp.map_or(0, |ramp| ramp.at(row, column) as u64);
                    let ascends = ramp.is_some_and(|ramp| ramp.step > 0);
                    if block.axis == line && block.row_axis == line {
                        let position = ramp.map(|_| |index| at(index / patch.len, index % patch.len));
                        return states[sink].add_all(aggregate, values, position, ascends && patch.rows == 1);
                    }
                    for (row, values) in values.chunks(patch.len).enumerate() {
                        if block.axis == line {
                            let position = ramp.map(|_| |column| at(row, column));
                            states[(patch.row + row) * sinks + sink].add_all(aggregate, values, position, ascends);
                            continue;
                        }
                        for (state, value) in
                            states[patch.column * sinks + sink..].iter_mut().step_by(sinks).zip(values)
                        {
                            state.add(aggregate, State { value: value.widen(), position: at(row, 0) });
                        }
                    }
                }
            });
        }
    }

    /// Writes the results of the line at `index`, from its state for each sink.
    ///
    /// # Safety
    ///
    /// The line must be this thread's to write.
    pub unsafe fn finish(&self, index: &[usize], states: &[State]) {
        let line = self.hooks.line;
        let point = Block { first: index, axis: line, row_axis: line, len: 1, rows: 1, row_step: 0 };
        for ((evaluation, target), state) in self.sinks().zip(states) {
            let Target::Reduce { aggregate, value, position } = target else { continue };
            let divisor = if let Aggregate::Sum { divisor } = *aggregate { divisor } else { 1 };
            let at = |place: &Place, size| evaluation.address(place, Ramp::new(&place.at, &point).start, size);
            // SAFETY: each place has an element of that type for every line.
            unsafe {
                if let Some(place) = value {
                    *at(place, size_of::<T>()).cast() = T::narrow(state.value / divisor as f64);
                }
                if let Some((_, place)) = position {
                    *at(place, size_of::<u64>()).cast() = state.position;
                }
            }
        }
    }
}

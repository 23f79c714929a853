//! The formulas of a pipeline, ready to run on blocks of its points.

use std::marker::PhantomData;

use omnifft_core::Result;
use omnifft_core::device::Argument;
use omnifft_core::internal::fusion::{Aggregate, HookedTransform, Target};
use omnifft_ir::Real;
use smallvec::SmallVec;

use super::fold::State;
use crate::kernel::formula::{Block, Evaluator, Ramp, Session};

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
    sessions: SmallVec<[Session<'a>; 4]>,
}

impl<T: Real> Hooks<T> {
    pub fn new(fusion: &HookedTransform) -> Result<Self> {
        let evaluators = fusion.formulas().map(Evaluator::new).collect::<Result<_>>()?;
        let targets = fusion.sinks.iter().map(|sink| sink.target.clone()).collect();
        Ok(Self { evaluators, targets, line: fusion.batch.len(), real: PhantomData })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.evaluators.iter().map(|evaluator| evaluator.scratch_bytes).sum()
    }

    /// How each sink folds. A store has a state too, which stays as it is.
    pub fn folds(&self) -> impl ExactSizeIterator<Item = Aggregate> + Clone {
        self.targets.iter().map(|target| if let Target::Reduce { fold, .. } = *target { fold } else { Aggregate::Max })
    }

    /// # Safety
    ///
    /// As for [`Evaluator::start`].
    pub unsafe fn start<'a>(&'a self, arguments: &'a [Argument], mut scratch: *mut u8) -> Running<'a, T> {
        let start = |evaluator: &'a Evaluator| {
            // SAFETY: the caller's promise, and each has its own part of the scratch.
            let session = unsafe { evaluator.start(arguments, scratch) };
            scratch = scratch.wrapping_add(evaluator.scratch_bytes);
            session
        };
        Running { hooks: self, sessions: self.evaluators.iter().map(start).collect() }
    }
}

impl<'a, T: Real> Running<'a, T> {
    /// The hook before the first transform, or before the second.
    pub fn before(&self, transform: usize) -> &Session<'a> {
        &self.sessions[transform]
    }

    fn sinks(&self) -> impl Iterator<Item = (&Session<'a>, &Target)> {
        self.sessions[self.sessions.len() - self.hooks.targets.len()..].iter().zip(&self.hooks.targets)
    }

    /// Hands the `transformed` values of `block` to every sink. `states` has one for each sink, for each line.
    ///
    /// # Safety
    ///
    /// The values must have slack after them, and the block's points must be this thread's to write.
    pub unsafe fn sink(&self, block: &Block<'_>, transformed: *const u8, states: &mut [State]) {
        let (sinks, along) = (self.hooks.targets.len(), block.axes.map(|axis| axis == self.hooks.line));
        for (sink, (session, target)) in self.sinks().enumerate() {
            session.each(block, transformed, |patch| match target {
                _ if !patch.is_live() => {}
                // SAFETY: the caller's promise.
                Target::Store(place) => unsafe { patch.store(std::slice::from_ref(place)) },
                &Target::Reduce { fold, ref position, .. } => {
                    // SAFETY: the caller's promise, and what is folded is reals of the transform's precision.
                    let values = unsafe { std::slice::from_raw_parts(patch.values().cast::<T>(), patch.points()) };
                    let ramp = position.as_ref().map(|(form, _)| patch.ramp(form));
                    let at = |row: usize, column: usize| ramp.map_or(0, |ramp| ramp.at(row, column) as u64);
                    if along == [true; 2] {
                        return states[sink].add_all(fold, values, |index| at(index / patch.len, index % patch.len));
                    }
                    for (row, values) in values.chunks(patch.len).enumerate() {
                        if along[0] {
                            states[(patch.row + row) * sinks + sink].add_all(fold, values, |column| at(row, column));
                            continue;
                        }
                        for (state, value) in
                            states[patch.column * sinks + sink..].iter_mut().step_by(sinks).zip(values)
                        {
                            state.add(fold, State { value: value.widen(), position: at(row, 0) });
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
        let point = Block { first: index, axes: [self.hooks.line; 2], len: 1, rows: 1, row_step: 0 };
        for ((session, target), state) in self.sinks().zip(states) {
            let Target::Reduce { fold, value, position } = target else { continue };
            let divisor = if let Aggregate::Sum { divisor } = *fold { divisor } else { 1 };
            // SAFETY: the caller's promise.
            unsafe {
                if let Some(place) = value {
                    let offset = Ramp::new(&place.at, &point).start as isize;
                    *session.buffer(place).cast::<T>().wrapping_offset(offset) =
                        T::narrow(state.value / divisor as f64);
                }
                if let Some((_, place)) = position {
                    let offset = Ramp::new(&place.at, &point).start as isize;
                    *session.buffer(place).cast::<u64>().wrapping_offset(offset) = state.position;
                }
            }
        }
    }
}

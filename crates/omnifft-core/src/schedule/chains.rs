//! Joins transforms that follow one another into one step, which keeps what lies between them out of memory.
//!
//! That serves the axes of a plane, transforms of different kinds or lengths along one axis, and the steps of a time loop.

use std::collections::BTreeSet;
use std::sync::Arc;

use omnifft_ir::graph::Graph;

use super::{Fusing, Handover, in_blocks, users_of_slots};
use crate::program::{Slot, Step};
use crate::runtime::{Request, Scheme};
use crate::solve::Chooser;
use crate::spec::{Feed, Formula, HookedTransform, Sink, Target};

/// The most transforms in a chain, and the most arrays and numbers that they read and write. A longer one would save little more,
/// and be slow to compile.
const MAX_TRANSFORMS: usize = 8;
const MAX_ARGUMENTS: usize = 32;

/// `step` as a hooked transform, if it transforms lines.
fn as_hooked(step: &Step) -> Option<HookedTransform> {
    match step {
        Step::Hooked { hooked, .. } => Some(HookedTransform::clone(hooked)),
        Step::Subprogram { transform, direction, from, to } => {
            let (&len, batch) = transform.shape.split_last().filter(|own| *own.0 > 1 && transform.axes.len() == 1)?;
            let formula = Formula::unguarded(Arc::new(Graph::copy(to.dtype)), vec![Feed::Transformed]);
            Some(HookedTransform {
                batch: batch.to_vec(),
                len,
                kind: transform.kind,
                direction: *direction,
                precision: transform.precision,
                norm: transform.norm,
                load: Formula::reading(from.clone()),
                middle: None,
                sinks: vec![Sink { formula, target: Target::Store(to.clone()) }],
                is_piece: false,
            })
        }
        _ => None,
    }
}

/// The transforms that have been joined so far.
struct Run {
    transforms: Vec<HookedTransform>,
    handovers: Vec<Handover>,
    /// The step that does them all.
    step: Step,
}

struct Joiner<'a> {
    chooser: Chooser<'a>,
    fusing: Fusing,
    slots: &'a [Slot],
    /// The steps that use each slot.
    users: Vec<Vec<usize>>,
}

impl Joiner<'_> {
    /// The scratch through which alone `next` depends on `run`, if they are fit to share a kernel.
    fn handovers(&self, run: &Run, next: &HookedTransform) -> Option<Vec<Handover>> {
        let (last, all) = (run.transforms.last()?, || run.transforms.iter().chain([next]));
        let written = BTreeSet::from_iter(run.step.writes().into_iter().map(|place| place.buffer));
        let read = |formula: &Formula| &BTreeSet::from_iter(formula.places().map(|place| place.buffer)) & &written;
        let handover = |slot: usize| {
            let stored = last.sinks.iter().flat_map(Sink::places).find(|place| place.buffer == slot)?;
            let Slot::Scratch { rows, row_bytes } = self.slots[slot] else { return None };
            let fits = self.users[slot].len() == 2 && stored.element_size() <= next.precision.complex().size();
            fits.then_some(Handover { link: run.transforms.len() - 1, slot, bytes: rows * row_bytes })
        };
        let fits = !read(&next.load).is_empty()
            && next.formulas().skip(1).all(|later| read(later).is_empty())
            && last.sinks.iter().all(|sink| matches!(sink.target, Target::Store(_)))
            && last.precision == next.precision
            && all().flat_map(HookedTransform::transforms).count() <= MAX_TRANSFORMS
            && all().map(|hooked| hooked.renumbered().1.len()).sum::<usize>() <= MAX_ARGUMENTS;
        fits.then(|| read(&next.load).into_iter().map(handover).collect())?
    }

    /// The estimated time of `step`, which ends with `hooked`.
    fn seconds(&self, step: &Step, hooked: &HookedTransform) -> Option<f64> {
        let ask = || self.chooser.answer(&Request::Hooked(hooked.renumbered().0.into())).chosen;
        step.chosen().cloned().or_else(ask)?.proposal.seconds
    }

    /// `run` with the transform `next` of `step` joined to it, if a backend takes that and expects a gain.
    fn extended(&self, run: &Run, step: &Step, next: &HookedTransform) -> Option<Run> {
        let handovers = [run.handovers.clone(), self.handovers(run, next)?].concat();
        let transforms = Vec::from_iter(run.transforms.iter().chain([next]).cloned());
        let chain = Arc::new(in_blocks(&transforms, &handovers));
        let chosen = self.chooser.answer(&Request::Chain(chain.renumbered().0.into())).chosen?;
        let apart = self.seconds(&run.step, run.transforms.last()?)? + self.seconds(step, next)?;
        let gains = chosen.proposal.drawback.is_none() && chosen.proposal.seconds? < apart;
        (gains || self.fusing == Fusing::Always).then(|| Run {
            transforms,
            handovers,
            step: Step::Chain { chosen, chain },
        })
    }
}

/// `steps`, with each run of transforms that gains by it as a chain. On the host, pieces keep such data in cache already.
pub(super) fn chain_transforms(scheme: &Scheme, fusing: Fusing, steps: Vec<Step>, slots: &[Slot]) -> Vec<Step> {
    let backends = fusing.backends(scheme);
    if scheme.is_host() || backends.is_empty() || fusing == Fusing::Lines {
        return steps;
    }
    let users = users_of_slots(&steps, slots.len());
    let joiner = Joiner { chooser: Chooser { scheme, backends: &backends, refusals: &[] }, fusing, slots, users };
    let mut runs: Vec<Run> = Vec::new();
    for step in steps {
        let next = as_hooked(&step);
        match runs.last().zip(next.as_ref()).and_then(|(run, next)| joiner.extended(run, &step, next)) {
            Some(longer) => _ = runs.splice(runs.len() - 1.., [longer]),
            None => runs.push(Run { transforms: Vec::from_iter(next), handovers: Vec::new(), step }),
        }
    }
    runs.into_iter().map(|run| run.step).collect()
}

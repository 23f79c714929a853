//! Builds the largest hooked transform around a transform that a backend takes.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Action, Fusing, GuardedIndex, Home, Id, Missing, Scheduler, Writer, points};
use crate::Result;
use crate::math::Direction;
use crate::program::{Slot, Step};
use crate::runtime::Request;
use crate::solve::Answer;
use crate::spec::{AffineIndex, Aggregate, HookedTransform, Kind, Precision, Sink, Statistic, Target};

/// A hooked transform, and what taking it would change.
struct Offer {
    hooked: HookedTransform,
    transforms: Vec<Id>,
    homes: Vec<(Id, Home)>,
    slots: Vec<Slot>,
}

/// A node that a transform's results reach, and that something other than a hook needs.
struct Exit {
    id: Id,
    stored: bool,
    /// The reductions of it along the lines.
    reductions: Vec<Id>,
}

impl Exit {
    fn is_used(&self) -> bool {
        self.stored || !self.reductions.is_empty()
    }
}

impl Scheduler<'_> {
    /// Adds a hooked transform that starts with the transform `id`, unless that is better off without. It offers the most
    /// first: with the way back and with reductions, and then with less.
    pub fn fuse(&mut self, id: Id) -> bool {
        if self.chooser.backends.is_empty() {
            return false;
        }
        for (turns_round, reduces) in [(true, true), (true, false), (false, true), (false, false)] {
            let Some(candidate) = self.written(|scheduler| scheduler.candidate(id, turns_round, reduces)) else {
                continue;
            };
            let Offer { hooked, transforms, homes, slots } = candidate;
            let Answer { chosen, reasons } = self.chooser.answer(&Request::Hooked(hooked.renumbered().0.into()));
            self.reasons.extend(reasons);
            let Some(chosen) = chosen else { continue };
            if let (Some(drawback), Fusing::ByRule | Fusing::Lines) = (&chosen.proposal.drawback, self.fusing) {
                self.reasons.push(format!("{} declined to fuse: {drawback}", chosen.backend));
                continue;
            }
            transforms.into_iter().for_each(|id| self.absorbed[id] = true);
            homes.into_iter().for_each(|(id, home)| self.house(id, home));
            self.slots.extend(slots);
            self.steps.push(Step::Hooked { chosen, hooked: Arc::new(hooked) });
            return true;
        }
        false
    }

    fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        self.users[id].chunk_by(Id::eq).map(|same| same[0]).filter(|&user| self.is_pending(user))
    }

    /// Where the results of `id` land, within the region of it that is read.
    fn landing(&self, writer: &mut Writer<'_>, id: Id) -> Option<GuardedIndex> {
        let mut element = writer.push(id)?;
        for (axis, range) in self.needed[id].as_ref()?.iter().enumerate() {
            if range.len() < self.dag.nodes[id].shape[axis] {
                let relative = element.index[axis].clone() - range.start;
                writer.guard(&mut element, relative, range.len())?;
            }
        }
        Some(element)
    }

    /// Whether `user` reduces along each whole line of a hook, whose last axis is `line`.
    fn can_reduce(&self, hook: &Writer<'_>, line: usize, user: Id) -> bool {
        let node = &self.dag.nodes[user];
        let (input, mut writer) = (&self.dag.nodes[node.inputs[0]], hook.clone());
        let Action::Reduce { ref axes, .. } = node.action else { return false };
        let (&[axis], Some(mut element)) = (&axes[..], self.landing(&mut writer, node.inputs[0])) else { return false };
        let (position, mut region) = (element.index.remove(axis), self.region(node.inputs[0], &[]));
        let mut along = element.guards.iter().map(|&check| &writer.checks[check].affine).chain([&position]);
        region.remove(axis);
        input.shape[axis] < 1 << 31
            && region == self.region(user, &[])
            && !along.any(|affine| affine.varies_with(&writer.checks, &|axis| axis != line))
            && !element.index.iter().any(|affine| affine.has_checks() || affine.step(line) != 0)
    }

    /// Follows the results of the transform `id` through everything that a hook can do.
    fn exits(&self, hook: &Writer<'_>, id: Id, line: usize, reduces: bool) -> Vec<Exit> {
        let (mut writer, mut reached, mut exits) = (hook.clone(), BTreeSet::from([id]), Vec::new());
        let real = self.dag.nodes[id].dtype.part();
        // The exit of the last node that every way leads through.
        let mut neck = 0;
        while let Some(next) = reached.pop_first() {
            if reached.is_empty() && !exits.iter().any(Exit::is_used) {
                neck = exits.len();
            }
            let mut exit = Exit { id: next, stored: self.dag.results.contains(&next), reductions: Vec::new() };
            for user in self.users(next) {
                // What is stored for its readers is not stored again for each of them.
                match self.landing(&mut writer, user).filter(|_| !self.is_shared[next]) {
                    Some(_) => _ = reached.insert(user),
                    None if reduces && self.dag.nodes[next].dtype == real && self.can_reduce(hook, line, user) => {
                        exit.reductions.push(user)
                    }
                    None => exit.stored = true,
                }
            }
            exits.push(exit);
        }
        // If the transform's own results are stored, later steps can compute the rest from them. Only the function's
        // results are then worth a store of their own.
        if exits[0].stored {
            exits[1..].iter_mut().for_each(|exit| exit.stored = self.dag.results.contains(&exit.id));
        }
        // Several arrays that later steps can compute from one are not worth more memory than that.
        let bytes =
            |exit: &Exit| self.needed[exit.id].as_deref().map_or(0, points) * self.dag.nodes[exit.id].dtype.size();
        let is_interim = |exit: &&mut Exit| exit.stored && !self.dag.results.contains(&exit.id);
        let (most, mut interim) = (bytes(&exits[neck]), Vec::from_iter(exits.iter_mut().filter(is_interim)));
        if interim.len() > 1 && interim.iter().map(|exit| bytes(exit)).sum::<usize>() > most {
            interim.iter_mut().for_each(|exit| exit.stored = false);
            exits[neck].stored = true;
        }
        exits.retain(Exit::is_used);
        exits
    }

    /// The opposite transform that is the only use of `first`'s results, with only elementwise math between.
    fn way_back(&self, hook: &Writer<'_>, first: Id, line: usize) -> Option<Id> {
        let [Exit { id: middle, .. }] = self.exits(hook, first, line, false)[..] else { return None };
        let [second] = self.users(middle).collect::<Vec<_>>()[..] else { return None };
        let (nodes, mut writer) = (&self.dag.nodes, hook.clone());
        let Action::Transform { ref axes, kind, direction, .. } = nodes[first].action else { return None };
        let opposite = matches!(nodes[second].action, Action::Transform { axes: ref a, kind: k, direction: d, .. }
            if (a, k) == (axes, kind) && d != direction);
        let signal = &nodes[nodes[first].inputs[0]];
        let fits = opposite
            && (kind == Kind::Complex || direction == Direction::Forward)
            && (&nodes[second].shape, nodes[second].dtype) == (&signal.shape, signal.dtype)
            && self
                .region(second, axes)
                .iter()
                .zip(self.region(first, axes))
                .enumerate()
                .all(|(axis, (a, b))| axis == axes[0] || *a == b)
            && nodes[middle].shape == nodes[first].shape
            && writer.push(middle) == writer.push(first)
            && !self.dag.results.contains(&middle);
        fits.then_some(second)
    }

    /// `None` if there is no such hooked transform, or if it would have nothing to do but transform.
    fn candidate(&self, id: Id, turns_round: bool, reduces: bool) -> Result<Option<Offer>, Missing> {
        let node = &self.dag.nodes[id];
        let Action::Transform { ref axes, kind, direction, norm } = node.action else { return Ok(None) };
        let (shapes, index) = self.lines(id, axes);
        let line = shapes[0].len() - 1;
        let (batch, len) = (shapes[0][..line].to_vec(), shapes[usize::from(direction == Direction::Inverse)][line]);
        if len < 2 || axes.len() > 1 {
            return Ok(None);
        }
        let (mut hook, mut transforms) = (Writer::new(self, &shapes[1]).start(id, &index), vec![id]);
        let mut middle = None;
        if turns_round {
            let Some(second) = self.way_back(&hook, id, line) else { return Ok(None) };
            let (Action::Transform { norm, .. }, input) =
                (&self.dag.nodes[second].action, self.dag.nodes[second].inputs[0])
            else {
                return Ok(None);
            };
            middle = Some((hook.finish(&[input], GuardedIndex { index: index.clone(), guards: Vec::new() })?, *norm));
            hook = Writer::new(self, &shapes[0]).start(second, &index);
            transforms.push(second);
        }
        let exits = self.exits(&hook, transforms[transforms.len() - 1], line, reduces);
        let load = Writer::new(self, &shapes[0]).load(node.inputs[0], &index)?;
        let is_bare = !turns_round && load.plain_place().is_some();
        if (reduces && exits.iter().all(|exit| exit.reductions.is_empty()))
            || (is_bare && exits.iter().all(|exit| exit.id == id && exit.reductions.is_empty()))
        {
            return Ok(None);
        }
        let precision = Precision::of(node.dtype);
        let hooked = HookedTransform {
            batch,
            len,
            kind,
            direction,
            precision,
            norm,
            load,
            middle,
            sinks: Vec::new(),
            is_piece: false,
        };
        let mut candidate = Offer { hooked, transforms, homes: Vec::new(), slots: Vec::new() };
        for exit in exits {
            let mut writer = hook.clone();
            let Some(element) = self.landing(&mut writer, exit.id) else { return Ok(None) };
            let formula = writer.finish(&[exit.id], element.clone())?;
            let targets = self.targets(&mut candidate, &exit, &element.index);
            candidate.hooked.sinks.extend(targets.into_iter().map(|target| Sink { formula: formula.clone(), target }));
        }
        Ok(Some(candidate))
    }

    /// Gives homes to what an exit makes. The greatest value and its position are one target.
    fn targets(&self, candidate: &mut Offer, exit: &Exit, index: &[AffineIndex]) -> Vec<Target> {
        let mut settle = |id: Id, index: &[AffineIndex]| {
            let home = self.new_home(id, &self.region(id, &[]), &mut candidate.slots);
            candidate.homes.push_mut((id, home)).1.place(index)
        };
        let mut targets = Vec::from_iter(exit.stored.then(|| Target::Store(settle(exit.id, index))));
        let mut reductions: Vec<(usize, Aggregate, _, _)> = Vec::new();
        for &id in &exit.reductions {
            let Action::Reduce { ref axes, statistic, .. } = self.dag.nodes[id].action else { continue };
            let (axis, mut kept) = (axes[0], index.to_vec());
            let aggregate = match statistic {
                Statistic::Sum => Aggregate::Sum { divisor: 1 },
                Statistic::Mean => Aggregate::Sum { divisor: self.dag.nodes[exit.id].shape[axis] },
                Statistic::Max | Statistic::ArgMax => Aggregate::Max,
                Statistic::Min | Statistic::ArgMin => Aggregate::Min,
            };
            let (along, locates) = (kept.remove(axis), matches!(statistic, Statistic::ArgMax | Statistic::ArgMin));
            let shared = reductions.iter().position(|known| {
                (known.0, known.1) == (axis, aggregate) && !matches!(aggregate, Aggregate::Sum { .. })
            });
            let (_, _, value, position) = match shared {
                Some(at) => &mut reductions[at],
                None => reductions.push_mut((axis, aggregate, None, None)),
            };
            if locates { *position = Some((along, settle(id, &kept))) } else { *value = Some(settle(id, &kept)) }
        }
        targets.extend(reductions.into_iter().map(|(_, aggregate, value, position)| Target::Reduce {
            aggregate,
            value,
            position,
        }));
        targets
    }
}

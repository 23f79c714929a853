//! Runs steps that work row by row on a few rows at a time.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use super::RunningTotal;
use crate::Result;
use crate::program::{Pieces, Section, Slot, Step};

/// A piece has at least this many times the size of what is gone over again for each: a running total, or a matrix that
/// all rows are multiplied by.
const PIECE_OVER_REPEATED: usize = 4;

/// Steps that hand rows to one another, by their numbers, and the scratch in which they do.
struct Group {
    members: BTreeSet<usize>,
    local: BTreeSet<usize>,
}

struct Cutter<'a> {
    steps: &'a [Step],
    slots: &'a mut Vec<Slot>,
    budget: usize,
    /// The steps that use each slot, in order.
    users: Vec<Vec<usize>>,
    /// The slots that must hold all their rows.
    whole: &'a [usize],
    /// For each step that has no section yet, the depth of the queue that it waits in.
    depths: Vec<Option<usize>>,
    /// The steps whose group is not worth cutting.
    is_refused: Vec<bool>,
    sections: Vec<Section>,
}

impl Cutter<'_> {
    /// The group of `seed`, among the steps of its queue that come before step `end`.
    fn group(&self, seed: usize, rows: usize, end: usize) -> Group {
        let (mut group, mut pending) = (Group { members: BTreeSet::new(), local: BTreeSet::new() }, vec![seed]);
        while let Some(step) = pending.pop() {
            if !group.members.insert(step) {
                continue;
            }
            for buffer in self.steps[step].places().into_iter().map(|place| place.buffer) {
                let goes_by_row = |&user: &usize| {
                    user < end
                        && self.depths[user] == self.depths[seed]
                        && self.steps[user].rows() == Some(rows)
                        && self.steps[user].places().iter().all(|at| at.buffer != buffer || at.by_row)
                };
                if matches!(self.slots[buffer], Slot::Scratch { rows: own, .. } if own == rows)
                    && !group.local.contains(&buffer)
                    && !self.whole.contains(&buffer)
                    && self.users[buffer].iter().all(goes_by_row)
                {
                    group.local.insert(buffer);
                    pending.extend(&self.users[buffer]);
                }
            }
        }
        group
    }

    /// The steps of `queue`, up to the group's last, that read what it writes, directly or not, and so must run after its last
    /// piece. It fails with the first member that does so too, since that needs all rows of something.
    fn followers(&self, queue: &VecDeque<usize>, group: &Group) -> Result<BTreeSet<usize>, usize> {
        // The slots that are whole only after the last piece, and whether each piece leaves its own rows there.
        let (mut late, mut followers) = (HashMap::new(), BTreeSet::new());
        for &at in queue.iter().take_while(|at| Some(*at) <= group.members.last()) {
            let (step, is_member) = (&self.steps[at], group.members.contains(&at));
            let waits = step
                .reads()
                .iter()
                .any(|place| late.get(&place.buffer).is_some_and(|&by_row| !(by_row && is_member && place.by_row)));
            match (waits, is_member) {
                (true, true) => return Err(at),
                (true, false) => _ = followers.insert(at),
                (false, true) => {}
                (false, false) => continue,
            }
            late.extend(step.writes().iter().map(|place| (place.buffer, is_member && place.by_row)));
        }
        Ok(followers)
    }

    /// The most scratch that one row of the group has in use at a time.
    fn row_bytes(&self, group: &Group, rows: usize) -> usize {
        let (mut in_use, mut most) = (0, 0);
        for &at in &group.members {
            let local = BTreeSet::from_iter(self.steps[at].places().iter().map(|place| place.buffer));
            let bytes_of = |picks: &dyn Fn(&[usize]) -> bool| -> usize {
                let picked = local.intersection(&group.local).filter(|&&slot| picks(&self.users[slot]));
                picked
                    .map(|&slot| if let Slot::Scratch { row_bytes, .. } = self.slots[slot] { row_bytes } else { 0 })
                    .sum()
            };
            in_use += bytes_of(&|users| users.first() == Some(&at));
            most = most.max(in_use + self.steps[at].batch_scratch_bytes() / rows);
            in_use -= bytes_of(&|users| users.last() == Some(&at));
        }
        most
    }

    /// The group of the queue's first step, its followers, and the rows in a piece, if it is worth cutting.
    fn plan(&mut self, queue: &VecDeque<usize>) -> Option<(Group, BTreeSet<usize>, usize)> {
        let (seed, mut end) = (queue[0], usize::MAX);
        let rows = self.steps[seed].rows().filter(|_| !self.is_refused[seed])?;
        let (group, followers) = loop {
            let group = self.group(seed, rows, end);
            match self.followers(queue, &group) {
                Ok(followers) => break (group, followers),
                Err(member) => end = member,
            }
        };
        let row_bytes = self.row_bytes(&group, rows);
        let repeated =
            group.members.iter().map(|&at| RunningTotal::bytes(&self.steps[at]) + common_bytes(&self.steps[at]));
        let budget = self.budget.max(repeated.max().unwrap_or(0).saturating_mul(PIECE_OVER_REPEATED));
        // A round number of rows suits SIMD tiles and keeps pieces aligned.
        let piece = 1 << (budget / row_bytes.max(1)).max(1).ilog2();
        if row_bytes == 0 || rows <= 2 * piece {
            group.members.iter().for_each(|&at| self.is_refused[at] = true);
            return None;
        }
        Some((group, followers, piece))
    }

    fn add_whole(&mut self, step: Step) {
        match self.sections.last_mut() {
            Some(Section { steps, pieces: None }) => steps.push(step),
            _ => self.sections.push(Section { steps: vec![step], pieces: None }),
        }
    }

    fn add_in_pieces(&mut self, group: &Group, rows_each: usize) -> Result<()> {
        let (mut steps, mut last_steps, mut closing) = (Vec::new(), Vec::new(), Vec::new());
        let rows = group.members.first().and_then(|&first| self.steps[first].rows()).expect("a group has rows");
        for step in group.members.iter().map(|&at| &self.steps[at]) {
            let (own, updates) = match RunningTotal::of(step, self.slots)? {
                Some(RunningTotal { parts, updates, finish }) => {
                    closing.push(finish);
                    (parts, updates)
                }
                None => (vec![step.clone()], Vec::new()),
            };
            for (list, rows) in [(&mut steps, rows_each), (&mut last_steps, rows % rows_each)] {
                if rows > 0 {
                    list.extend(own.iter().map(|step| for_piece(step, rows, &group.local)).chain(updates.clone()));
                }
            }
        }
        self.sections.push(Section { steps, pieces: Some(Pieces { rows, rows_each, last_steps }) });
        closing.into_iter().for_each(|step| self.add_whole(step));
        Ok(())
    }

    /// Puts the steps of `queue`, which are in order, in sections.
    fn cut(&mut self, mut queue: VecDeque<usize>, depth: usize) -> Result<()> {
        queue.iter().for_each(|&at| self.depths[at] = Some(depth));
        while let Some(&first) = queue.front() {
            let Some((group, followers, rows_each)) = self.plan(&queue) else {
                self.add_whole(self.steps[first].clone());
                self.depths[first] = None;
                queue.pop_front();
                continue;
            };
            let span = queue.partition_point(|at| Some(at) <= group.members.last());
            let before =
                queue.drain(..span).filter(|at| !group.members.contains(at) && !followers.contains(at)).collect();
            followers.iter().rev().for_each(|&at| queue.push_front(at));
            group.members.iter().for_each(|&at| self.depths[at] = None);
            self.cut(before, depth + 1)?;
            self.add_in_pieces(&group, rows_each)?;
        }
        Ok(())
    }
}

/// The size of a matrix that all the rows of `step` are multiplied by, if there is one.
fn common_bytes(step: &Step) -> usize {
    let Step::Matmul { shape, factors, .. } = step else { return 0 };
    let common = factors.iter().filter(|place| place.at.step(0) == 0);
    common.map(|place| place.elements(shape) * place.dtype.size()).sum()
}

/// `step` for a piece of this many rows, which is all that the `local` scratch holds. A hooked transform keeps its
/// proposal, scaled, until it is chosen again.
fn for_piece(step: &Step, rows: usize, local: &BTreeSet<usize>) -> Step {
    let mut step = step.clone();
    let places = match &mut step {
        Step::Map { shape, formula, stores, .. } => {
            shape[0] = rows;
            formula.places_mut().chain(stores).collect()
        }
        Step::Reduce { shape, from, to, .. } => {
            shape[0] = rows;
            from.places_mut().chain([to]).collect()
        }
        Step::Matmul { shape, factors: [first, second], to, .. } => {
            shape[0] = rows;
            vec![first, second, to]
        }
        Step::Lines { shape, from, to, .. } => {
            shape[0] = rows;
            from.iter_mut().chain([to]).collect()
        }
        Step::Subprogram { transform, from, to, .. } => {
            transform.shape[0] = rows;
            vec![from, to]
        }
        Step::Hooked { chosen, hooked } => {
            let hooked = Arc::make_mut(hooked);
            chosen.proposal.batch_scratch_bytes = chosen.proposal.batch_scratch_bytes / hooked.batch[0] * rows;
            chosen.proposal.seconds = chosen.proposal.seconds.map(|all| all / hooked.batch[0] as f64 * rows as f64);
            (hooked.batch[0], hooked.is_piece) = (rows, true);
            hooked.places_mut()
        }
        Step::Chain { chain, .. } => {
            let chain = Arc::make_mut(chain);
            chain.links.iter_mut().for_each(|link| (link.hooked.batch[0], link.hooked.is_piece) = (rows, true));
            chain.places_mut()
        }
        Step::Transform { .. } => unreachable!("it has no rows"),
    };
    places.into_iter().for_each(|place| place.holds_piece = local.contains(&place.buffer));
    step
}

/// For each of so many slots, the numbers of the steps that use it, in order.
pub(super) fn users_of_slots(steps: &[Step], count: usize) -> Vec<Vec<usize>> {
    let mut users = vec![Vec::new(); count];
    for (at, step) in steps.iter().enumerate() {
        let slots = BTreeSet::from_iter(step.places().iter().map(|place| place.buffer));
        slots.into_iter().for_each(|slot| users[slot].push(at));
    }
    users
}

/// Puts `steps` in sections, in which a piece has about `budget` bytes of scratch. The `whole` slots hold all their rows.
pub(super) fn cut_into_pieces(
    steps: &[Step],
    slots: &mut Vec<Slot>,
    whole: &[usize],
    budget: usize,
) -> Result<Vec<Section>> {
    let users = users_of_slots(steps, slots.len());
    let (depths, is_refused) = (vec![None; steps.len()], vec![false; steps.len()]);
    let mut cutter = Cutter { steps, slots, budget, users, whole, depths, is_refused, sections: Vec::new() };
    cutter.cut((0..steps.len()).collect(), 0)?;
    Ok(cutter.sections)
}

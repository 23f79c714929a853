//! Finds the blocks in which hooked transforms can hand their results to one another.
//!
//! One transform stores to scratch, and the next loads that. A batch axis of each is *outer* if the two have the same length and the
//! same step in the scratch, and nothing else moves along it there. All the rest of the scratch is then one block for each index
//! along the outer axes. Rows and then columns of `[batch, y, x]` have the outer axis `batch`, and a plane as their block.

use num_integer::Integer;

use crate::spec::{AffineIndex, Chain, Feed, HookedTransform, Link, Place, RangeCheck, Target, Variable};

/// Scratch that one transform stores to, and that only the next one's load reads.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    /// The number of the first of the two.
    pub link: usize,
    pub slot: usize,
    pub bytes: usize,
}

/// One way in which a transform comes to that scratch.
struct Visit<'a> {
    /// The number of the transform.
    link: usize,
    place: &'a Place,
    checks: &'a [RangeCheck],
    /// The checks that say whether it comes at all.
    guards: Vec<usize>,
}

impl Visit<'_> {
    /// Its step along `axis`, if no check has a say in that.
    fn step(&self, axis: usize) -> Option<i64> {
        let terms = self.place.at.terms.iter().map(|term| term.0).filter(|own| matches!(own, Variable::Check(_)));
        let mut checks = terms.chain(self.guards.iter().map(|&check| Variable::Check(check)));
        let is_checked = checks.any(|check| AffineIndex::from(check).varies_with(self.checks, &|own| own == axis));
        Some(self.place.at.step(axis)).filter(|&step| step > 0 && !is_checked)
    }
}

/// The store of a handover, and then its loads.
fn visits(transforms: &[HookedTransform], Handover { link, slot, .. }: Handover) -> Vec<Visit<'_>> {
    let stores = transforms[link].sinks.iter().filter_map(|sink| match &sink.target {
        Target::Store(place) => {
            Some(Visit { link, place, checks: &sink.formula.checks, guards: sink.formula.guards.clone() })
        }
        _ => None,
    });
    let load = &transforms[link + 1].load;
    let loads = load.feeds.iter().filter_map(|feed| match feed {
        Feed::Memory(place, own) => {
            Some(Visit { link: link + 1, place, checks: &load.checks, guards: [&load.guards[..], own].concat() })
        }
        _ => None,
    });
    stores.chain(loads).filter(|visit| visit.place.buffer == slot).collect()
}

/// An outer axis, by its number in each link.
type Outer = Vec<usize>;

/// The offset of `place` without the `outer` axes of link number `link`.
fn within_block(place: &Place, link: usize, outer: &[Outer]) -> AffineIndex {
    let mut at = place.at.clone();
    at.terms.retain(|term| outer.iter().all(|axis| term.0 != Variable::Axis(axis[link])));
    at
}

/// How a block lies in scratch: its elements are `unit` apart, and side by side would take so many `bytes`.
#[derive(Clone, Copy)]
struct Block {
    unit: i64,
    bytes: usize,
}

/// The block of a handover with these visits and so many `bytes`. It fails with the position in `outer` of an axis that must go.
///
/// No block may reach into another. So an outer axis must either divide the scratch evenly, as `batch` does in `[batch, y, x]`, or
/// stay between two neighbours of the block, as `channel` does in `[y, x, channel]`.
fn block(visits: &[Visit], batch: &[usize], outer: &[Outer], bytes: usize) -> Result<Block, usize> {
    let (store, size) = (&visits[0], visits[0].place.element_size());
    let step = |number: usize| store.place.at.step(outer[number][store.link]);
    let len = |number: usize| batch[outer[number][store.link]] as i64;
    let (mut span, mut rest) = ((bytes / size) as i64, Vec::from_iter(0..outer.len()));
    while let Some(at) = rest.iter().position(|&number| step(number) * len(number) == span) {
        span = step(rest.remove(at));
    }
    let unit = visits.iter().fold(span, |unit, visit| {
        let at = within_block(visit.place, visit.link, outer);
        at.terms.iter().fold(unit.gcd(&at.constant), |unit, term| unit.gcd(&term.1))
    });
    let reach: i64 = rest.iter().map(|&number| step(number) * (len(number) - 1)).sum();
    match rest.into_iter().max_by_key(|&number| step(number)) {
        Some(slowest) if reach >= unit => Err(slowest),
        _ => Ok(Block { unit, bytes: (span / unit) as usize * size }),
    }
}

/// The axes that have the same length and step on both sides of every handover.
fn common_axes(transforms: &[HookedTransform], visits: &[Vec<Visit>]) -> Vec<Outer> {
    let follow = |first: usize| {
        (1..transforms.len()).try_fold(vec![first], |mut axes, link| {
            let is_same = |&axis: &usize| {
                transforms[link].batch[axis] == transforms[0].batch[first]
                    && visits.iter().filter(|own| own[0].link + 1 == link).all(|own| {
                        let stored = own[0].step(axes[link - 1]);
                        stored.is_some() && own[1..].iter().all(|load| load.step(axis) == stored)
                    })
            };
            axes.push((0..transforms[link].batch.len()).find(is_same)?);
            Some(axes)
        })
    };
    (0..transforms[0].batch.len()).filter_map(follow).collect()
}

/// `transforms` as a chain, where each but the last has some of `handovers`.
pub(super) fn in_blocks(transforms: &[HookedTransform], handovers: &[Handover]) -> Chain {
    let visits = Vec::from_iter(handovers.iter().map(|&handover| visits(transforms, handover)));
    let mut outer = common_axes(transforms, &visits);
    let blocks: Vec<Block> = loop {
        let of_handover =
            |(own, visits): (&Handover, &Vec<_>)| block(visits, &transforms[own.link].batch, &outer, own.bytes);
        match handovers.iter().zip(&visits).map(of_handover).collect() {
            Ok(blocks) => break blocks,
            Err(axis) => _ = outer.remove(axis),
        }
    };
    // The blocks that one link hands on follow one another, each from a whole complex value on.
    let (mut ends, complex_bytes) = (vec![0; transforms.len()], transforms[0].precision.complex().size());
    let start = |(own, block): (&Handover, &Block)| {
        let end = ends[own.link] + block.bytes.next_multiple_of(complex_bytes);
        std::mem::replace(&mut ends[own.link], end)
    };
    let starts = Vec::from_iter(handovers.iter().zip(&blocks).map(start));
    let link = |(number, hooked): (usize, &HookedTransform)| {
        let mut hooked = hooked.clone();
        for place in hooked.places_mut() {
            let Some(own) = handovers.iter().position(|handover| handover.slot == place.buffer) else { continue };
            let mut at = within_block(place, number, &outer);
            at.constant /= blocks[own].unit;
            at.terms.iter_mut().for_each(|term| term.1 /= blocks[own].unit);
            // A block starts on a complex value and no more, so a pair of anything larger than its parts is not aligned.
            let aligned = place.element_size() < complex_bytes;
            let at = at + starts[own] / place.element_size();
            *place = Place { at, aligned, holds_block: true, ..place.clone() };
        }
        Link { hooked, outer: outer.iter().map(|axis| axis[number]).collect() }
    };
    Chain { links: transforms.iter().enumerate().map(link).collect(), block_bytes: ends.into_iter().max().unwrap_or(0) }
}

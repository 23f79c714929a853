//! The way that a hooked transform's lines take from one hook to the next.
//!
//! The engine's first level takes a hook that reads an array, or the product of two, and its last level one that stores the
//! result. Those need no stage. Any other hook is evaluated to or from one.

use num_complex::Complex;
use omnifft_core::backend::{Direction, Kind};
use omnifft_core::internal::fusion::{Feed, Formula, HookedTransform, Place, Sink, Target};
use omnifft_ir::Real;

use super::hooked::Staging;
use crate::engine::{Batch, Design, Isa, Product, designs};
use crate::machine::MACHINE;

/// Where one side of a transform lies.
#[derive(Clone)]
pub enum Site {
    /// The stage of this number.
    Stage(usize),
    Memory(Place),
}

/// One transform of a hooked transform.
#[derive(Clone)]
pub struct Route<T> {
    /// Whether the hook before it is evaluated, from the second stage to the first.
    pub evaluates: bool,
    pub from: Site,
    pub factors: Option<Place>,
    pub to: Site,
    /// The engine's part. Without one, the scheme's own plan goes from the first stage to the second.
    pub engine: Option<(Isa<T>, Batch, Design)>,
}

/// Where an input of a formula with no checks lies, if its lines are contiguous along the axis `line`, or there is none.
fn site(formula: &Formula, input: usize, line: Option<usize>) -> Option<Site> {
    match &formula.feeds[input] {
        _ if !formula.checks.is_empty() => None,
        Feed::Transformed => Some(Site::Stage(1)),
        Feed::Memory(place, _) => in_memory(place, line),
        _ => None,
    }
}

fn in_memory(place: &Place, line: Option<usize>) -> Option<Site> {
    line.is_none_or(|line| place.at.step(line) == 1).then(|| Site::Memory(place.clone()))
}

/// The lines of a product, its factors, and whether those are conjugated.
fn product(formula: &Formula, line: Option<usize>) -> Option<(Site, Place, bool)> {
    let [first, second] = formula.graph.complex_product()?;
    [[first, second], [second, first]].into_iter().find_map(|[lines, (factors, conjugates)]| {
        let (lines, false) = lines else { return None };
        let Site::Memory(factors) = site(formula, factors, line)? else { return None };
        Some((site(formula, lines, line)?, factors, conjugates))
    })
}

/// Where the only sink stores the results as they are, under the same condition.
fn plain_store(hooked: &HookedTransform, line: Option<usize>) -> Option<Site> {
    let [Sink { formula, target: Target::Store(place) }] = &hooked.sinks[..] else { return None };
    let is_plain = formula.graph.is_copy() && formula.feeds[0] == Feed::Transformed && formula.checks.is_empty();
    in_memory(place, line).filter(|_| is_plain)
}

/// Whether the lines of `place`, which have `len` elements, come from beyond L2.
pub fn is_cold(hooked: &HookedTransform, place: &Place, len: usize) -> bool {
    let moves_on = hooked.is_piece && !place.holds_piece && place.at.step(0) != 0;
    moves_on || place.elements(&hooked.batch) * len * place.element_size() > MACHINE.l2
}

/// The route of each transform.
pub fn routes<T: Real>(hooked: &HookedTransform, staging: &Staging, isas: &[Isa<T>]) -> Vec<Route<T>> {
    let staged = Route { evaluates: true, from: Site::Stage(0), factors: None, to: Site::Stage(1), engine: None };
    let (is_real, size, line) = (hooked.kind == Kind::Real, size_of::<Complex<T>>(), hooked.batch.len());
    let count = hooked.transforms().count();
    if !(hooked.kind == Kind::Complex || is_real && hooked.len.is_multiple_of(2) && !staging.across) {
        return vec![staged; count];
    }
    // Lines that lie side by side go into tiles, which can gather from any strides.
    let contiguous = (!staging.across).then_some(line);
    let distance =
        |place: &Place, size: usize| staging.axis.map_or(0, |axis| place.at.step(axis) as isize) * size as isize;
    let cheapest = |batch: &Batch| {
        let designs = isas.iter().filter_map(|isa| Some((*isa, designs(batch, 1, &isa.costs).into_iter().next()?)));
        designs.min_by(|a, b| a.1.1.total_cmp(&b.1.1)).map(|(isa, (design, _))| (isa, design))
    };
    let route = |(number, (transform, hook)): (usize, ((Direction, _), &Formula))| {
        let packed = Batch::packed(hooked.len >> usize::from(is_real), staging.lines, size, transform.0, is_real);
        let mut batch =
            Batch { scale: hooked.scale(transform), ..if staging.across { packed.side_by_side() } else { packed } };
        let mut route = staged.clone();
        let multiplies = || !is_real && matches!(cheapest(&batch), Some((_, Design::Rows(_))));
        if let Some(from) = hook.graph.is_copy().then(|| site(hook, 0, contiguous)).flatten() {
            (route.evaluates, route.from) = (false, from);
        } else if let Some((from, factors, conjugates)) = product(hook, contiguous).filter(|_| multiplies()) {
            batch.product = Some(Product { distance: distance(&factors, size), conjugates });
            (route.evaluates, route.from, route.factors) = (false, from, Some(factors));
        }
        // A transform that reads the second stage is the last, and writes the first.
        route.to = Site::Stage(usize::from(!matches!(route.from, Site::Stage(1))));
        if number + 1 == count {
            route.to = plain_store(hooked, contiguous).unwrap_or(route.to);
        }

        let sizes = match (is_real, transform.0) {
            (false, _) => [size; 2],
            (true, Direction::Forward) => [size / 2, size],
            (true, Direction::Inverse) => [size, size / 2],
        };
        for (side, site) in [&route.from, &route.to].into_iter().enumerate() {
            let Site::Memory(place) = site else { continue };
            batch.is_staged[side] = !is_cold(hooked, place, hooked.len);
            batch.is_cold |= !batch.is_staged[side];
            batch.loops.iter_mut().for_each(|lines| *lines.step_mut(side) = distance(place, sizes[side]));
            *batch.line.step_mut(side) = place.at.step(line) as isize * size as isize;
        }
        cheapest(&batch).map_or(staged.clone(), |(isa, design)| Route { engine: Some((isa, batch, design)), ..route })
    };
    hooked.transforms().zip(hooked.formulas()).enumerate().map(route).collect()
}

/// What the engine's levels take of the hooks, in words.
pub fn describe<T>(routes: &[Route<T>]) -> String {
    let (first, last) = (&routes[0], &routes[routes.len() - 1]);
    let taken = [
        (!first.evaluates, "the load"),
        (routes.len() > 1 && !last.evaluates, "the middle"),
        (matches!(last.to, Site::Memory(_)), "the store"),
    ];
    let names: Vec<_> = taken.into_iter().filter_map(|(is_taken, name)| is_taken.then_some(name)).collect();
    match &names[..] {
        [] => String::new(),
        [only] => format!(", with {only} inside the butterflies"),
        [others @ .., last] => format!(", with {} and {last} inside the butterflies", others.join(", ")),
    }
}

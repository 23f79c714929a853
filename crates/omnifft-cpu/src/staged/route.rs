//! The way that a hooked transform's lines take from one hook to the next.
//!
//! The engine's first level takes a hook that reads an array, or the product of two, and its last level one that stores the
//! result. Those need no stage. Any other hook is evaluated to or from one.

use num_complex::Complex;
use omnifft_core::backend::{Direction, Kind};
use omnifft_core::internal::fusion::{Feed, Formula, HookedTransform, Place, Sink, Target};
use omnifft_ir::Real;

use super::hooked::Staging;
use crate::engine::{Axis, Batch, Design, Isa, Product, designs};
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

/// Where an input of a formula with no checks lies, if its lines are contiguous. `line` is their axis.
fn site(formula: &Formula, input: usize, line: usize) -> Option<Site> {
    match &formula.feeds[input] {
        _ if !formula.checks.is_empty() => None,
        Feed::Transformed => Some(Site::Stage(1)),
        Feed::Memory(place, _) if place.at.step(line) == 1 => Some(Site::Memory(place.clone())),
        _ => None,
    }
}

/// The lines of a product, its factors, and whether those are conjugated.
fn product(formula: &Formula, line: usize) -> Option<(Site, Place, bool)> {
    let [first, second] = formula.graph.complex_product()?;
    [[first, second], [second, first]].into_iter().find_map(|[lines, (factors, conjugates)]| {
        let (lines, false) = lines else { return None };
        let Site::Memory(factors) = site(formula, factors, line)? else { return None };
        Some((site(formula, lines, line)?, factors, conjugates))
    })
}

/// Where the only sink stores the results as they are, if its lines are contiguous.
fn plain_store(hooked: &HookedTransform) -> Option<Site> {
    let [Sink { formula, target: Target::Store(place) }] = &hooked.sinks[..] else { return None };
    let is_plain = formula.graph.is_copy() && formula.feeds[0] == Feed::Transformed && formula.checks.is_empty();
    (is_plain && place.at.step(hooked.batch.len()) == 1).then(|| Site::Memory(place.clone()))
}

/// The route of each transform.
pub fn routes<T: Real>(hooked: &HookedTransform, staging: &Staging, isas: &[Isa<T>]) -> Vec<Route<T>> {
    let staged = Route { evaluates: true, from: Site::Stage(0), factors: None, to: Site::Stage(1), engine: None };
    let (is_real, size, line) = (hooked.kind == Kind::Real, size_of::<Complex<T>>(), hooked.batch.len());
    let count = hooked.transforms().count();
    if !(hooked.kind == Kind::Complex || is_real && hooked.len.is_multiple_of(2)) || staging.across {
        return vec![staged; count];
    }
    let route = |(number, (transform, hook)): (usize, ((Direction, _), &Formula))| {
        let packed = Batch::packed(hooked.len >> usize::from(is_real), staging.lines, size, transform.0, is_real);
        let mut batch = Batch { scale: hooked.scale(transform), ..packed };
        let designs = isas.iter().filter_map(|isa| Some((*isa, designs(&batch, 1, &isa.costs).into_iter().next()?)));
        let Some((isa, (design, _))) = designs.min_by(|a, b| a.1.1.total_cmp(&b.1.1)) else { return staged.clone() };

        let mut route = staged.clone();
        let distance =
            |place: &Place, size: usize| staging.axis.map_or(0, |axis| place.at.step(axis) as isize) * size as isize;
        let multiplies = !is_real && matches!(design, Design::Rows(_));
        if let Some(from) = hook.graph.is_copy().then(|| site(hook, 0, line)).flatten() {
            (route.evaluates, route.from) = (false, from);
        } else if let Some((from, factors, conjugates)) = product(hook, line).filter(|_| multiplies) {
            batch.product = Some(Product { distance: distance(&factors, size), conjugates });
            (route.evaluates, route.from, route.factors) = (false, from, Some(factors));
        }
        // A transform that reads the second stage is the last, and writes the first.
        route.to = Site::Stage(usize::from(!matches!(route.from, Site::Stage(1))));
        if number + 1 == count {
            route.to = plain_store(hooked).unwrap_or(route.to);
        }

        let [input_size, output_size] = match (is_real, transform.0) {
            (false, _) => [size; 2],
            (true, Direction::Forward) => [size / 2, size],
            (true, Direction::Inverse) => [size, size / 2],
        };
        if let Some(Axis { input, output, .. }) = batch.loops.first_mut() {
            for (site, step, size) in [(&route.from, input, input_size), (&route.to, output, output_size)] {
                if let Site::Memory(place) = site {
                    *step = distance(place, size);
                    batch.is_cold = hooked.batch.iter().product::<usize>() * hooked.len * size > MACHINE.l2;
                }
            }
        }
        Route { engine: Some((isa, batch, design)), ..route }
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

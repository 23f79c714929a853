//! Writes a light node as a formula over the axes of a step.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use omnifft_ir::graph::{Graph, Op};
use omnifft_ir::{DType, Inputs, Untyped, splice_untyped, trace_untyped};

use super::dag::{Action, Id};
use super::demand::{Region, points, whole};
use super::form::{AffineIndex, RangeCheck, Variable};
use super::planner::Planner;
use super::work::{Feed, Formula};

/// Whether math of this weight on `len` elements is better stored than repeated at `points` points.
/// Below some size, another launch costs more than any math.
pub(super) fn worth_keeping(weight: usize, len: usize, points: usize) -> bool {
    weight >= 10 && len <= points / 4 && points >= 1 << 15
}

/// A formula also runs where its guards fail, on made-up values, for which a loop might never end.
fn has_loop(graph: &Graph) -> bool {
    graph.has(|op| op == Op::Loop)
}

/// A node that must be stored before the formula can be written.
pub(super) struct Missing(pub Id);

/// An element of a node for each point of a step.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct GuardedIndex {
    pub index: Vec<AffineIndex>,
    /// The tests that hold where there is one.
    pub guards: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Writer<'a> {
    planner: &'a Planner<'a>,
    /// The step's axes.
    space: Region,
    pub tests: Vec<RangeCheck>,
    /// Where the results of the transform that was [started](Self::start) land in each node.
    pushed: HashMap<Id, Option<GuardedIndex>>,
    anchor: Option<Id>,
    /// Whether the whole formula has guards.
    guarded: bool,
    feeds: Vec<(Feed, Untyped)>,
    pulled: HashMap<Id, Vec<(GuardedIndex, Untyped)>>,
}

impl<'a> Writer<'a> {
    pub fn new(planner: &'a Planner<'a>, shape: &[usize]) -> Self {
        let (tests, pushed, feeds, pulled) = Default::default();
        Self { planner, space: whole(shape), tests, pushed, anchor: None, guarded: false, feeds, pulled }
    }

    /// Makes this a hook after `transform`, which gives its elements at `index`.
    pub fn start(mut self, transform: Id, index: &[AffineIndex]) -> Self {
        let spot = self.settled(transform, GuardedIndex { index: index.to_vec(), guards: Vec::new() });
        self.pushed.insert(transform, Some(spot));
        Self { anchor: Some(transform), ..self }
    }

    /// The number of the test whether 0 ≤ `form` < `len`, or else its answer at all points.
    fn test(&mut self, form: AffineIndex, len: usize) -> Result<usize, bool> {
        match form.bounds(&self.space) {
            bounds if bounds.start >= 0 && bounds.end <= len as i128 => return Err(true),
            bounds if bounds.end <= 0 || bounds.start >= len as i128 || len == 0 => return Err(false),
            _ => {}
        }
        let test = RangeCheck { form, len };
        Ok(self.tests.iter().position(|known| *known == test).unwrap_or_else(|| {
            self.tests.push(test);
            self.tests.len() - 1
        }))
    }

    /// Narrows `spot` to where 0 ≤ `form` < `len`, unless that is nowhere.
    pub fn guard(&mut self, spot: &mut GuardedIndex, form: AffineIndex, len: usize) -> Option<()> {
        match self.test(form, len) {
            Ok(test) if !spot.guards.contains(&test) => spot.guards.push(test),
            Err(false) => return None,
            _ => {}
        }
        Some(())
    }

    /// `index − by`, brought back into `0..len`.
    fn wrapped(&mut self, index: &AffineIndex, by: usize, len: usize) -> AffineIndex {
        let wraps: AffineIndex = match self.test(index.clone(), by) {
            Ok(test) => Variable::Check(test).into(),
            Err(always) => usize::from(always).into(),
        };
        index.clone() - by + wraps * len as i64
    }

    /// `spot` with 0 along the axes of `id` that have length 1, which is also how they broadcast.
    fn settled(&self, id: Id, GuardedIndex { index, guards }: GuardedIndex) -> GuardedIndex {
        let shape = &self.planner.dag.nodes[id].shape;
        let own = |(form, &len): (&AffineIndex, &usize)| if len == 1 { AffineIndex::default() } else { form.clone() };
        GuardedIndex { index: index[index.len() - shape.len()..].iter().zip(shape).map(own).collect(), guards }
    }

    /// Where each result of the transform lands in `id`, if every element of `id` comes from just one
    /// of them, and from arrays that are there already.
    pub fn push(&mut self, id: Id) -> Option<GuardedIndex> {
        if let Some(known) = self.pushed.get(&id) {
            return known.clone();
        }
        let spot = self.push_through(id).map(|spot| self.settled(id, spot));
        self.pushed.insert(id, spot.clone());
        spot
    }

    fn push_through(&mut self, id: Id) -> Option<GuardedIndex> {
        let planner = self.planner;
        let node = &planner.dag.nodes[id];
        if node.is_heavy() || planner.is_ready(id) {
            return None;
        }
        let mut waiting = node.inputs.iter().copied().filter(|&input| !planner.is_ready(input));
        let input = waiting.next()?;
        let (mut spot, shape) = (self.push(input)?, &planner.dag.nodes[input].shape);
        match node.action {
            Action::Map(ref graph) if !has_loop(graph) => {
                let guards = |spot: &GuardedIndex| BTreeSet::from_iter(spot.guards.clone());
                for other in waiting {
                    self.push(other).filter(|more| more.index == spot.index && guards(more) == guards(&spot))?;
                    (planner.dag.nodes[other].shape == *shape).then_some(())?;
                }
                (planner.dag.nodes[input].len() == node.len()).then_some(())?;
                spot.index.splice(..0, vec![AffineIndex::default(); node.shape.len() - shape.len()]);
            }
            Action::View(ref forms) => {
                let index = std::mem::replace(&mut spot.index, vec![AffineIndex::default(); node.shape.len()]);
                for ((form, from), &had) in forms.iter().zip(index).zip(shape) {
                    let from = from - AffineIndex { constant: form.constant, terms: Vec::new() };
                    let (own, len) = match form.terms[..] {
                        [] => (from, 1),
                        [(Variable::Axis(axis), step @ (1 | -1))] => {
                            spot.index[axis] = from * step;
                            (spot.index[axis].clone(), node.shape[axis])
                        }
                        _ => return None,
                    };
                    if len < had {
                        self.guard(&mut spot, own, len)?;
                    }
                }
            }
            Action::Roll { axis, shift } => {
                spot.index[axis] = self.wrapped(&spot.index[axis], shape[axis] - shift, shape[axis]);
            }
            Action::Merge { axis } => {
                let inner = spot.index.remove(axis + 1);
                spot.index[axis] = spot.index[axis].clone() * shape[axis + 1] as i64 + inner;
            }
            _ => return None,
        }
        Some(spot)
    }

    fn feed(&mut self, inputs: &mut Inputs, feed: Feed, dtype: DType) -> Untyped {
        let known = self.feeds.iter().find(|known| known.0 == feed).map(|known| known.1);
        known.unwrap_or_else(|| self.feeds.push_mut((feed, inputs.declare_untyped(dtype))).1)
    }

    /// The elements of `id` at `spot`.
    fn pull(&mut self, inputs: &mut Inputs, id: Id, spot: GuardedIndex) -> Result<Untyped, Missing> {
        let (planner, spot) = (self.planner, self.settled(id, spot));
        let node = &planner.dag.nodes[id];
        let Some(region) = &planner.needed[id] else { return Ok(Untyped::zero(node.dtype)) };
        if let Some(home) = &planner.homes[id] {
            return Ok(self.feed(inputs, Feed::Memory(home.place(&spot.index), spot.guards), node.dtype));
        }
        let earlier = self.pulled.get(&id).map_or(&[][..], Vec::as_slice);
        if let Some(known) = earlier.iter().find(|known| known.0 == spot) {
            return Ok(known.1);
        }
        // A chain of stencils would otherwise grow without bound.
        let again = !earlier.is_empty() && node.inputs.len() > 1;
        let of_arrays = node.inputs.iter().any(|&input| !planner.is_number(input));
        let costly = matches!(&node.action, Action::Map(graph) if worth_keeping(graph.weight(), points(region), points(&self.space)));
        if (again || costly) && of_arrays && planner.is_ready(id) {
            return Err(Missing(id));
        }
        let value = self.compute(inputs, id, spot.clone())?;
        self.pulled.entry(id).or_default().push((spot, value));
        Ok(value)
    }

    /// The elements of `id` at `spot` less `before` along `axis`, or else `otherwise`.
    fn pull_inside(
        &mut self,
        inputs: &mut Inputs,
        (id, mut spot): (Id, GuardedIndex),
        [axis, before]: [usize; 2],
        otherwise: Untyped,
    ) -> Result<Untyped, Missing> {
        spot.index[axis] = spot.index[axis].clone() - before;
        match self.test(spot.index[axis].clone(), self.planner.dag.nodes[id].shape[axis]) {
            Err(false) => Ok(otherwise),
            Err(true) => self.pull(inputs, id, spot),
            Ok(test) => {
                spot.guards.push(test);
                let inside = self.pull(inputs, id, spot)?;
                Ok(self.feed(inputs, Feed::Check(test), DType::Bool).select(inside, otherwise))
            }
        }
    }

    fn compute(&mut self, inputs: &mut Inputs, id: Id, mut spot: GuardedIndex) -> Result<Untyped, Missing> {
        let planner = self.planner;
        let node = &planner.dag.nodes[id];
        let (input, pushed) = (node.inputs.first().copied().unwrap_or(id), !planner.is_ready(id));
        match node.action {
            _ if self.anchor == Some(id) => Ok(self.feed(inputs, Feed::Transformed, node.dtype)),
            Action::Argument(argument) => Ok(self.feed(inputs, Feed::Value(argument), node.dtype)),
            Action::Index(ref form) => Ok(self.feed(inputs, Feed::Index(form.at(&spot.index)), node.dtype)),
            Action::Keep => self.pull(inputs, input, spot),
            Action::Map(ref graph) if has_loop(graph) && (self.guarded || !spot.guards.is_empty()) => Err(Missing(id)),
            Action::Map(ref graph) => {
                let pull = |&input: &Id| Ok(self.pull(inputs, input, spot.clone())?.parts);
                Ok(splice_untyped(graph, &node.inputs.iter().map(pull).collect::<Result<Vec<_>, _>>()?)[0])
            }
            _ if pushed => {
                let index = self.push(input).ok_or(Missing(input))?.index;
                self.pull(inputs, input, GuardedIndex { index, ..spot })
            }
            Action::View(ref forms) => {
                let index = forms.iter().map(|form| form.at(&spot.index)).collect();
                self.pull(inputs, input, GuardedIndex { index, ..spot })
            }
            Action::Pad { axis, before } => {
                self.pull_inside(inputs, (input, spot), [axis, before], Untyped::zero(node.dtype))
            }
            Action::Concatenate { axis } => {
                let first = self.pull_inside(inputs, (input, spot.clone()), [axis, 0], Untyped::zero(node.dtype))?;
                self.pull_inside(inputs, (node.inputs[1], spot), [axis, planner.dag.nodes[input].shape[axis]], first)
            }
            Action::Roll { axis, shift } => {
                spot.index[axis] = self.wrapped(&spot.index[axis], shift, node.shape[axis]);
                self.pull(inputs, input, spot)
            }
            Action::Merge { axis } => {
                // Where one axis continues the other in memory, the inner index may run past its end.
                let (copy, len) = (&planner.dag.nodes[input], planner.dag.nodes[input].shape[axis + 1] as i64);
                let mut homes = [input, copy.inputs[0]].into_iter().filter_map(|id| planner.homes[id].as_ref());
                let home = homes.find(|home| home.at.step(axis) == home.at.step(axis + 1) * len);
                spot.index.insert(axis, AffineIndex::default());
                let place = home.ok_or(Missing(input))?.place(&spot.index);
                Ok(self.feed(inputs, Feed::Memory(place, spot.guards), node.dtype))
            }
            Action::Table(_) | Action::Transform { .. } | Action::Reduce { .. } => Err(Missing(id)),
        }
    }

    /// The formula with an output for each of `roots`, which holds where `spot` does.
    pub fn finish(mut self, roots: &[Id], GuardedIndex { index, guards }: GuardedIndex) -> Result<Formula, Missing> {
        let (mut missing, spot) = (None, GuardedIndex { index, guards: Vec::new() });
        self.guarded = !guards.is_empty();
        let graph = trace_untyped(|inputs| {
            let value = |&root: &Id| match self.planner.homes[root].is_some() || self.planner.needed[root].is_none() {
                true => self.pull(inputs, root, spot.clone()),
                false => self.compute(inputs, root, self.settled(root, spot.clone())),
            };
            roots.iter().map(value).collect::<Result<_, _>>().map_err(|error| missing = Some(error)).unwrap_or_default()
        });
        let graph = Arc::new(graph.expect("a formula is made of whole graphs"));
        let feeds = self.feeds.into_iter().map(|feed| feed.0).collect();
        missing.map_or(Ok(Formula { graph, feeds, tests: self.tests, guards }), Err)
    }

    /// The formula of a transform's input, in which padding that comes last is a guard.
    pub fn load(mut self, mut id: Id, index: &[AffineIndex]) -> Result<Formula, Missing> {
        let (planner, mut spot) = (self.planner, GuardedIndex { index: index.to_vec(), guards: Vec::new() });
        while planner.homes[id].is_none() && planner.needed[id].is_some() {
            let node = &planner.dag.nodes[id];
            spot = self.settled(id, spot);
            match node.action {
                Action::View(ref forms) => spot.index = forms.iter().map(|form| form.at(&spot.index)).collect(),
                Action::Pad { axis, before } => {
                    let (inner, len) =
                        (spot.index[axis].clone() - before, planner.dag.nodes[node.inputs[0]].shape[axis]);
                    if self.guard(&mut spot, inner.clone(), len).is_none() {
                        break;
                    }
                    spot.index[axis] = inner;
                }
                Action::Map(ref graph) if worth_keeping(graph.weight(), node.len(), points(&self.space)) => {
                    return Err(Missing(id));
                }
                _ => break,
            }
            id = node.inputs[0];
        }
        self.finish(&[id], spot)
    }
}

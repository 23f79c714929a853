//! Writes a fusible node as a formula over the axes of a step.
//!
//! To *pull* a node is to ask for its element at some index, and so for the elements of its inputs, down to memory. That
//! works for any fusible node, and gives a kernel or a transform's load.
//!
//! A transform's store cannot ask for elements, since the transform hands them out in its own order. To *push* is to
//! follow one of them forward, and find where it lands in a later node. That works only as long as each element leads to
//! at most one, as through elementwise math, a slice or a shift.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use omnifft_ir::graph::{Graph, Op};
use omnifft_ir::{DType, Inputs, Untyped, splice_untyped, trace_untyped};

use super::{Action, Id, Region, Scheduler, points, whole};
use crate::Result;
use crate::spec::{AffineIndex, Feed, Formula, RangeCheck, Variable};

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

/// Which element of a node each point of a step stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct GuardedIndex {
    pub index: Vec<AffineIndex>,
    /// The checks that must hold for the element to exist. They fail in padding.
    pub guards: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Writer<'a> {
    scheduler: &'a Scheduler<'a>,
    /// The points at which the formula runs.
    domain: Region,
    pub checks: Vec<RangeCheck>,
    /// Where the results of the transform that was [started](Self::start) land in each node.
    pushed: HashMap<Id, Option<GuardedIndex>>,
    /// That transform.
    anchor: Option<Id>,
    /// Whether the whole formula has guards.
    guarded: bool,
    feeds: Vec<(Feed, Untyped)>,
    pulled: HashMap<Id, Vec<(GuardedIndex, Untyped)>>,
}

impl<'a> Writer<'a> {
    pub fn new(scheduler: &'a Scheduler<'a>, shape: &[usize]) -> Self {
        let (checks, pushed, feeds, pulled) = Default::default();
        Self { scheduler, domain: whole(shape), checks, pushed, anchor: None, guarded: false, feeds, pulled }
    }

    /// Makes this a hook after `transform`, which gives its elements at `index`.
    pub fn start(mut self, transform: Id, index: &[AffineIndex]) -> Self {
        let element = self.settled(transform, GuardedIndex { index: index.to_vec(), guards: Vec::new() });
        self.pushed.insert(transform, Some(element));
        Self { anchor: Some(transform), ..self }
    }

    /// The number of the check whether 0 ≤ `affine` < `len`, or else its answer at all points.
    fn check(&mut self, affine: AffineIndex, len: usize) -> Result<usize, bool> {
        match affine.bounds(&self.domain) {
            bounds if bounds.start >= 0 && bounds.end <= len as i128 => return Err(true),
            bounds if bounds.end <= 0 || bounds.start >= len as i128 || len == 0 => return Err(false),
            _ => {}
        }
        let check = RangeCheck { affine, len };
        Ok(self.checks.iter().position(|known| *known == check).unwrap_or_else(|| {
            self.checks.push(check);
            self.checks.len() - 1
        }))
    }

    /// Narrows `element` to where 0 ≤ `affine` < `len`, unless that is nowhere.
    pub fn guard(&mut self, element: &mut GuardedIndex, affine: AffineIndex, len: usize) -> Option<()> {
        match self.check(affine, len) {
            Ok(check) if !element.guards.contains(&check) => element.guards.push(check),
            Err(false) => return None,
            _ => {}
        }
        Some(())
    }

    /// `index − by`, brought back into `0..len`.
    fn wrapped(&mut self, index: &AffineIndex, by: usize, len: usize) -> AffineIndex {
        let wraps: AffineIndex = match self.check(index.clone(), by) {
            Ok(check) => Variable::Check(check).into(),
            Err(always) => usize::from(always).into(),
        };
        index.clone() - by + wraps * len as i64
    }

    /// `element` with 0 along the axes of `id` that have length 1, which is also how they broadcast.
    fn settled(&self, id: Id, GuardedIndex { index, guards }: GuardedIndex) -> GuardedIndex {
        let shape = &self.scheduler.dag.nodes[id].shape;
        let own =
            |(affine, &len): (&AffineIndex, &usize)| if len == 1 { AffineIndex::default() } else { affine.clone() };
        GuardedIndex { index: index[index.len() - shape.len()..].iter().zip(shape).map(own).collect(), guards }
    }

    /// Where each result of the transform lands in `id`, if every element of `id` comes from just one
    /// of them, and from arrays that are there already.
    pub fn push(&mut self, id: Id) -> Option<GuardedIndex> {
        if let Some(known) = self.pushed.get(&id) {
            return known.clone();
        }
        let element = self.push_through(id).map(|element| self.settled(id, element));
        self.pushed.insert(id, element.clone());
        element
    }

    fn push_through(&mut self, id: Id) -> Option<GuardedIndex> {
        let scheduler = self.scheduler;
        let node = &scheduler.dag.nodes[id];
        if node.is_materialized() || scheduler.is_ready(id) {
            return None;
        }
        let mut waiting = node.inputs.iter().copied().filter(|&input| !scheduler.is_ready(input));
        let input = waiting.next()?;
        let (mut element, shape) = (self.push(input)?, &scheduler.dag.nodes[input].shape);
        match node.action {
            Action::Map(ref graph) if !has_loop(graph) => {
                let guards = |element: &GuardedIndex| BTreeSet::from_iter(element.guards.clone());
                for other in waiting {
                    self.push(other).filter(|more| more.index == element.index && guards(more) == guards(&element))?;
                    (scheduler.dag.nodes[other].shape == *shape).then_some(())?;
                }
                (scheduler.dag.nodes[input].len() == node.len()).then_some(())?;
                element.index.splice(..0, vec![AffineIndex::default(); node.shape.len() - shape.len()]);
            }
            Action::View(ref indices) => {
                let index = std::mem::replace(&mut element.index, vec![AffineIndex::default(); node.shape.len()]);
                for ((affine, from), &had) in indices.iter().zip(index).zip(shape) {
                    let from = from - AffineIndex { constant: affine.constant, terms: Vec::new() };
                    let (own, len) = match affine.terms[..] {
                        [] => (from, 1),
                        [(Variable::Axis(axis), step @ (1 | -1))] => {
                            element.index[axis] = from * step;
                            (element.index[axis].clone(), node.shape[axis])
                        }
                        _ => return None,
                    };
                    if len < had {
                        self.guard(&mut element, own, len)?;
                    }
                }
            }
            Action::Roll { axis, shift } => {
                element.index[axis] = self.wrapped(&element.index[axis], shape[axis] - shift, shape[axis]);
            }
            Action::Merge { axis } => {
                let inner = element.index.remove(axis + 1);
                element.index[axis] = element.index[axis].clone() * shape[axis + 1] as i64 + inner;
            }
            _ => return None,
        }
        Some(element)
    }

    fn feed(&mut self, inputs: &mut Inputs, feed: Feed, dtype: DType) -> Untyped {
        let known = self.feeds.iter().find(|known| known.0 == feed).map(|known| known.1);
        known.unwrap_or_else(|| self.feeds.push_mut((feed, inputs.declare_untyped(dtype))).1)
    }

    /// The elements of `id` at `element`.
    fn pull(&mut self, inputs: &mut Inputs, id: Id, element: GuardedIndex) -> Result<Untyped, Missing> {
        let (scheduler, element) = (self.scheduler, self.settled(id, element));
        let node = &scheduler.dag.nodes[id];
        let Some(region) = &scheduler.needed[id] else { return Ok(Untyped::zero(node.dtype)) };
        if let Some(home) = &scheduler.homes[id] {
            return Ok(self.feed(inputs, Feed::Memory(home.place(&element.index), element.guards), node.dtype));
        }
        let earlier = self.pulled.get(&id).map_or(&[][..], Vec::as_slice);
        if let Some(known) = earlier.iter().find(|known| known.0 == element) {
            return Ok(known.1);
        }
        let of_arrays = node.inputs.iter().any(|&input| !scheduler.is_number(input));
        let costly = matches!(&node.action, Action::Map(graph) if worth_keeping(graph.weight(), points(region), points(&self.domain)));
        if (scheduler.is_shared[id] || (costly && of_arrays)) && scheduler.is_ready(id) {
            return Err(Missing(id));
        }
        let value = self.compute(inputs, id, element.clone())?;
        self.pulled.entry(id).or_default().push((element, value));
        Ok(value)
    }

    /// The elements of `id` at `element` less `before` along `axis`, or else `otherwise` or zero.
    fn pull_inside(
        &mut self,
        inputs: &mut Inputs,
        (id, mut element): (Id, GuardedIndex),
        [axis, before]: [usize; 2],
        otherwise: Option<Untyped>,
    ) -> Result<Untyped, Missing> {
        let (is_padding, otherwise) =
            (otherwise.is_none(), otherwise.unwrap_or_else(|| Untyped::zero(self.scheduler.dag.nodes[id].dtype)));
        element.index[axis] = element.index[axis].clone() - before;
        match self.check(element.index[axis].clone(), self.scheduler.dag.nodes[id].shape[axis]) {
            Err(false) => Ok(otherwise),
            Err(true) => self.pull(inputs, id, element),
            Ok(check) => {
                element.guards.push(check);
                let inside = self.pull(inputs, id, element)?;
                let is_zero_outside = |(feed, value): &(Feed, Untyped)| {
                    value.parts == inside.parts && matches!(feed, Feed::Memory(_, guards) if guards.contains(&check))
                };
                if is_padding && self.feeds.iter().any(is_zero_outside) {
                    return Ok(inside);
                }
                Ok(self.feed(inputs, Feed::Check(check), DType::Bool).select(inside, otherwise))
            }
        }
    }

    fn compute(&mut self, inputs: &mut Inputs, id: Id, mut element: GuardedIndex) -> Result<Untyped, Missing> {
        let scheduler = self.scheduler;
        let node = &scheduler.dag.nodes[id];
        let (input, pushed) = (node.inputs.first().copied().unwrap_or(id), !scheduler.is_ready(id));
        match node.action {
            _ if self.anchor == Some(id) => Ok(self.feed(inputs, Feed::Transformed, node.dtype)),
            Action::Argument(argument) => Ok(self.feed(inputs, Feed::Value(argument), node.dtype)),
            Action::Index(ref affine) => Ok(self.feed(inputs, Feed::Index(affine.at(&element.index)), node.dtype)),
            Action::Keep => self.pull(inputs, input, element),
            Action::Map(ref graph) if has_loop(graph) && (self.guarded || !element.guards.is_empty()) => {
                Err(Missing(id))
            }
            Action::Map(ref graph) => {
                let pull = |&input: &Id| Ok(self.pull(inputs, input, element.clone())?.parts);
                Ok(splice_untyped(graph, &node.inputs.iter().map(pull).collect::<Result<Vec<_>, _>>()?)[0])
            }
            _ if pushed => {
                let index = self.push(input).ok_or(Missing(input))?.index;
                self.pull(inputs, input, GuardedIndex { index, ..element })
            }
            Action::View(ref indices) => {
                let index = indices.iter().map(|affine| affine.at(&element.index)).collect();
                self.pull(inputs, input, GuardedIndex { index, ..element })
            }
            Action::Pad { axis, before } => self.pull_inside(inputs, (input, element), [axis, before], None),
            Action::Concatenate { axis } => {
                let first = self.pull_inside(inputs, (input, element.clone()), [axis, 0], None)?;
                self.pull_inside(
                    inputs,
                    (node.inputs[1], element),
                    [axis, scheduler.dag.nodes[input].shape[axis]],
                    Some(first),
                )
            }
            Action::Roll { axis, shift } => {
                element.index[axis] = self.wrapped(&element.index[axis], shift, node.shape[axis]);
                self.pull(inputs, input, element)
            }
            Action::Merge { axis } => {
                // Where one axis continues the other in memory, the inner index may run past its end.
                let (copy, len) = (&scheduler.dag.nodes[input], scheduler.dag.nodes[input].shape[axis + 1] as i64);
                let mut homes = [input, copy.inputs[0]].into_iter().filter_map(|id| scheduler.homes[id].as_ref());
                let home = homes.find(|home| home.at.step(axis) == home.at.step(axis + 1) * len);
                element.index.insert(axis, AffineIndex::default());
                let place = home.ok_or(Missing(input))?.place(&element.index);
                Ok(self.feed(inputs, Feed::Memory(place, element.guards), node.dtype))
            }
            Action::Table(_) | Action::Transform { .. } => Err(Missing(id)),
            Action::Reduce { .. } | Action::Matmul { .. } | Action::Lines { .. } => Err(Missing(id)),
        }
    }

    /// The formula with an output for each of `roots`, which holds where `element` does.
    pub fn finish(mut self, roots: &[Id], GuardedIndex { index, guards }: GuardedIndex) -> Result<Formula, Missing> {
        let (mut missing, element) = (None, GuardedIndex { index, guards: Vec::new() });
        self.guarded = !guards.is_empty();
        let graph = trace_untyped(|inputs| {
            let value = |&root: &Id| match self.scheduler.homes[root].is_some() || self.scheduler.needed[root].is_none()
            {
                true => self.pull(inputs, root, element.clone()),
                false => self.compute(inputs, root, self.settled(root, element.clone())),
            };
            roots.iter().map(value).collect::<Result<_, _>>().map_err(|error| missing = Some(error)).unwrap_or_default()
        });
        let graph = Arc::new(graph.expect("a formula is made of whole graphs"));
        let feeds = self.feeds.into_iter().map(|feed| feed.0).collect();
        missing.map_or(Ok(Formula { graph, feeds, checks: self.checks, guards }), Err)
    }

    /// The formula of a transform's input, in which padding that comes last is a guard.
    pub fn load(mut self, mut id: Id, index: &[AffineIndex]) -> Result<Formula, Missing> {
        let (scheduler, mut element) = (self.scheduler, GuardedIndex { index: index.to_vec(), guards: Vec::new() });
        while scheduler.homes[id].is_none() && scheduler.needed[id].is_some() {
            let node = &scheduler.dag.nodes[id];
            element = self.settled(id, element);
            match node.action {
                Action::View(ref indices) => {
                    element.index = indices.iter().map(|affine| affine.at(&element.index)).collect()
                }
                Action::Pad { axis, before } => {
                    let (inner, len) =
                        (element.index[axis].clone() - before, scheduler.dag.nodes[node.inputs[0]].shape[axis]);
                    if self.guard(&mut element, inner.clone(), len).is_none() {
                        break;
                    }
                    element.index[axis] = inner;
                }
                _ if scheduler.is_shared[id] => return Err(Missing(id)),
                Action::Map(ref graph) if worth_keeping(graph.weight(), node.len(), points(&self.domain)) => {
                    return Err(Missing(id));
                }
                _ => break,
            }
            id = node.inputs[0];
        }
        self.finish(&[id], element)
    }
}

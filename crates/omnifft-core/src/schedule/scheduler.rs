//! Chooses the steps of a function, and what is stored between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, splice_untyped, trace_untyped};
use serde::{Deserialize, Serialize};

use super::{Action, Dag, Form, GuardedIndex, Id, Missing, Region, Writer, demand, points, worth_storing};
use crate::Result;
use crate::layout::{Layout, packed_strides, spectrum_pitch};
use crate::math::Direction;
use crate::program::{Contents, MapKind, Recipe, Slot, Step, TableSpec};
use crate::runtime::{FftBackend, Scheme};
use crate::solve::Chooser;
use crate::spec::{AffineIndex, Feed, Formula, LineOperation, Place, Placed, Precision, Signature, Transform};

/// Where a node is in memory: a slot, and the offset in it as a function of the node's index.
#[derive(Clone, Debug)]
pub(super) struct Home {
    buffer: usize,
    dtype: DType,
    pub at: AffineIndex,
    aligned: bool,
    /// The axis along which its rows run, and the index of the first.
    rows: Option<(usize, usize)>,
}

impl Home {
    fn of(buffer: usize, dtype: DType, Placed { layout, aligned }: &Placed) -> Self {
        let rows = layout.shape.iter().position(|&len| len > 1).map(|axis| (axis, 0));
        Self { buffer, dtype, at: AffineIndex::strided(&layout.strides), aligned: *aligned, rows }
    }

    pub fn place(&self, index: &[AffineIndex]) -> Place {
        let moves = index.iter().filter(|own| own.step(0) != 0).count();
        let by_row = moves == 1 && self.rows.is_some_and(|(axis, first)| index[axis] == AffineIndex::axis(0) + first);
        Place {
            buffer: self.buffer,
            dtype: self.dtype,
            at: self.at.at(index),
            aligned: self.aligned,
            holds_piece: false,
            holds_block: false,
            by_row,
        }
    }
}

/// Moves the first of `axes` that is longer than `max_skipped_len` in `region` to the front, where rows run.
fn lead_with_rows(axes: &mut [usize], region: &Region, max_skipped_len: usize) {
    if let Some(at) = axes.iter().position(|&axis| region[axis].len() > max_skipped_len) {
        axes[..=at].rotate_right(1);
    }
}

/// The axes of a step over `region`: those longer than 1, and then `last`. Also the index of each point.
fn step_axes(region: &Region, last: &[usize], max_skipped_len: usize) -> (Vec<usize>, Vec<AffineIndex>) {
    let mut index: Vec<AffineIndex> = region.iter().map(|range| range.start.into()).collect();
    let mut axes = Vec::from_iter((0..region.len()).filter(|axis| region[*axis].len() > 1 && !last.contains(axis)));
    lead_with_rows(&mut axes, region, max_skipped_len);
    axes.extend(last);
    axes.iter().enumerate().for_each(|(own, &axis)| index[axis] = AffineIndex::axis(own) + region[axis].start);
    (axes.iter().map(|&axis| region[axis].len()).collect(), index)
}

/// When a backend's offer to run math inside a transform is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fusing {
    /// Unless the backend expects no gain.
    #[default]
    ByRule,
    Always,
    Never,
    /// By rule, but N-d transforms stay whole, and so take no hooks.
    Lines,
}

impl Fusing {
    /// The backends that may fuse. One that the user prefers keeps its transforms.
    pub(super) fn backends(self, scheme: &Scheme) -> Vec<&'static dyn FftBackend> {
        let candidates = scheme.backends().iter().take(if scheme.names_its_backends() { 1 } else { usize::MAX });
        candidates.copied().filter(|backend| backend.fuses() && self != Self::Never).collect()
    }
}

/// A strided kernel takes each operand as parameters of its own, and those are limited.
const MAX_STRIDED_OPERANDS: usize = 10;

pub(super) struct Scheduler<'a> {
    /// Over the backends that may fuse.
    pub chooser: Chooser<'a>,
    pub fusing: Fusing,
    pub dag: &'a Dag,
    pub needed: Vec<Option<Region>>,
    /// Where each node is, once it has been computed.
    pub homes: Vec<Option<Home>>,
    /// Pieces are cut along the first axis that is longer than this, or else than 1. Each step has that axis first.
    max_skipped_len: usize,
    /// Where each result belongs.
    outputs: Vec<Home>,
    /// Whether each node can be read, or computed from what can.
    ready: Vec<bool>,
    /// How many inputs of each node are not ready.
    lacking: Vec<usize>,
    /// The nodes that have got a home since those two were last brought up to date.
    housed: Vec<Id>,
    /// The materialized nodes whose inputs are ready, with the size of the first.
    due: BinaryHeap<Reverse<(usize, Id)>>,
    /// The nodes that read each, once for each time that they do.
    pub users: Vec<Vec<Id>>,
    /// Whether each is better stored than computed for each of its readers.
    pub is_shared: Vec<bool>,
    /// The transforms that are inside a hooked transform, and whose results are never in memory.
    pub absorbed: Vec<bool>,
    /// The arguments, the results, the tables, and then scratch.
    pub slots: Vec<Slot>,
    pub steps: Vec<Step>,
    /// Why something was not fused.
    pub reasons: Vec<String>,
}

/// The steps of a call in one section, each with its rows along the first axis that is longer than `max_skipped_len`. They
/// start with a copy of each argument that is to be `copied`, if it is read.
pub(super) fn choose_steps(
    scheme: &Scheme,
    signature: &Signature,
    fusing: Fusing,
    copied: &[usize],
    max_skipped_len: usize,
) -> Result<Recipe> {
    let backends = fusing.backends(scheme);
    let fuses = !backends.is_empty();
    let form =
        Form { splits_transforms: fuses && fusing != Fusing::Lines, splits_reductions: fuses, copied: copied.to_vec() };
    let dag = &Dag::new(&signature.function, &signature.input_shapes(), form)?;
    let (inputs, count) = (signature.inputs.len(), dag.nodes.len());
    let input = |id: Id| Some(Home::of(id, dag.nodes[id].dtype, signature.inputs.get(id)?.as_ref()?));
    let output =
        |(result, &id): (usize, &Id)| Home::of(inputs + result, dag.nodes[id].dtype, &signature.outputs[result]);
    let needed = demand(dag, &Vec::from_iter(signature.outputs.iter().map(|output| &output.layout.shape[..])));
    let mut users = vec![Vec::new(); count];
    for (id, node) in dag.nodes.iter().enumerate() {
        node.inputs.iter().for_each(|&input| users[input].push(id));
    }
    let mut scheduler = Scheduler {
        chooser: Chooser { scheme, backends: &backends, refusals: &[] },
        fusing,
        dag,
        is_shared: worth_storing(
            dag,
            &needed,
            |id| signature.inputs.get(id).is_some_and(Option::is_none),
            scheme.is_host(),
        ),
        lacking: dag.nodes.iter().map(|node| node.inputs.len()).collect(),
        housed: (0..count).filter(|&id| needed[id].is_none() || dag.nodes[id].inputs.is_empty()).collect(),
        due: BinaryHeap::new(),
        users,
        needed,
        homes: (0..count).map(input).collect(),
        max_skipped_len,
        outputs: dag.results.iter().enumerate().map(output).collect(),
        ready: vec![false; count],
        absorbed: vec![false; count],
        slots: vec![Slot::Operand; inputs + dag.results.len()],
        steps: Vec::new(),
        reasons: Vec::new(),
    };
    for (id, node) in dag.nodes.iter().enumerate() {
        if let (&Action::Table(factors), Some(_)) = (&node.action, &scheduler.needed[id]) {
            let packed = Placed { layout: Layout::packed(&node.shape)?, aligned: true };
            scheduler.homes[id] = Some(Home::of(scheduler.slots.len(), node.dtype, &packed));
            let contents = Contents::Hankel(factors);
            scheduler.slots.push(Slot::Table(TableSpec { dtype: node.dtype, len: node.len(), contents }));
        }
    }
    scheduler.update_ready();
    for copy in inputs..inputs + copied.len() {
        if scheduler.is_pending(copy) {
            scheduler.store(&[copy]);
        }
    }
    while let Some(id) = scheduler.next_materialized() {
        match dag.nodes[id].action {
            Action::Reduce { ref axes, ref reducer, .. } => scheduler.reduce(id, axes, reducer)?,
            Action::Matmul { ref axes } => scheduler.matmul(id, axes),
            Action::Lines { operation, axis } => scheduler.operate_on_lines(id, operation, axis),
            Action::Keep => scheduler.store(&[id]),
            _ if scheduler.fuse(id) => {}
            _ => scheduler.transform(id),
        }
    }
    while let Some(&first) = dag.results.iter().find(|&&id| scheduler.is_pending(id)) {
        let alike = |&id: &Id| scheduler.is_pending(id) && dag.nodes[id].shape == dag.nodes[first].shape;
        scheduler.store(&dag.results.iter().copied().filter(alike).collect::<Vec<_>>());
    }
    Ok(Recipe { reasons: scheduler.reasons, ..Recipe::whole(scheduler.slots, scheduler.steps) })
}

impl<'a> Scheduler<'a> {
    pub fn is_ready(&self, id: Id) -> bool {
        self.ready[id]
    }

    /// Whether `id` is an argument that is a number.
    pub fn is_number(&self, id: Id) -> bool {
        matches!(self.dag.nodes[id].action, Action::Argument(_)) && self.homes[id].is_none()
    }

    pub fn is_pending(&self, id: Id) -> bool {
        self.needed[id].is_some() && self.homes[id].is_none() && !self.absorbed[id]
    }

    pub fn house(&mut self, id: Id, home: Home) {
        self.homes[id] = Some(home);
        self.housed.push(id);
    }

    fn update_ready(&mut self) {
        while let Some(id) = self.housed.pop() {
            if std::mem::replace(&mut self.ready[id], true) {
                continue;
            }
            for &user in &self.users[id] {
                self.lacking[user] -= 1;
                let node = &self.dag.nodes[user];
                match (self.lacking[user], node.is_materialized()) {
                    (0, true) => {
                        self.due.push(Reverse((self.needed[node.inputs[0]].as_deref().map_or(0, points), user)))
                    }
                    (0, false) => self.housed.push(user),
                    _ => {}
                }
            }
        }
    }

    /// The smallest materialized node whose input is ready. A filter's spectrum is then there for
    /// the batch that it multiplies.
    fn next_materialized(&mut self) -> Option<Id> {
        self.update_ready();
        loop {
            let Reverse((_, id)) = self.due.pop()?;
            if self.is_pending(id) {
                return Some(id);
            }
        }
    }

    /// The region of `id` that is read, with all of `axes`.
    pub fn region(&self, id: Id, axes: &[usize]) -> Region {
        let mut region = self.needed[id].clone().unwrap_or_default();
        axes.iter().for_each(|&axis| region[axis] = 0..self.dag.nodes[id].shape[axis]);
        region
    }

    /// Whether `id` is a spectrum that a GPU's own transforms store or load. A sum of it would rather have no gaps.
    fn wants_aligned_rows(&self, id: Id) -> bool {
        let is_transform = |&id: &Id| matches!(self.dag.nodes[id].action, Action::Transform { .. });
        !self.chooser.scheme.is_host()
            && !self.chooser.backends.is_empty()
            && self.dag.nodes[id].dtype.is_complex()
            && self.users[id].iter().chain([&id]).any(is_transform)
            && !self.users[id].iter().any(|&user| matches!(self.dag.nodes[user].action, Action::Reduce { .. }))
    }

    /// A place for `region` of `id`. If that is scratch, it is added to `slots`, which are to follow the scheduler's own.
    pub fn new_home(&self, id: Id, region: &Region, slots: &mut Vec<Slot>) -> Home {
        if let Some(result) = self.dag.results.iter().position(|&result| result == id) {
            return self.outputs[result].clone();
        }
        // Axes that are to be merged must stay neighbours.
        let is_merged = self.dag.nodes.get(id + 1).is_some_and(|next| matches!(next.action, Action::Merge { .. }));
        let mut axes = Vec::from_iter(0..region.len());
        lead_with_rows(
            &mut axes,
            region,
            if is_merged || self.max_skipped_len == 1 { usize::MAX } else { self.max_skipped_len },
        );
        let mut shape: Vec<usize> = axes.iter().map(|&axis| region[axis].len()).collect();
        let dtype = self.dag.nodes[id].dtype;
        if let Some((row, outer)) = shape.split_last_mut()
            && outer.iter().any(|&len| len > 1)
            && !is_merged
            && self.wants_aligned_rows(id)
        {
            *row = spectrum_pitch(*row, dtype.size());
        }
        let relative: Vec<AffineIndex> =
            axes.iter().map(|&axis| AffineIndex::axis(axis) - region[axis].start).collect();
        let axis = axes.into_iter().find(|&axis| region[axis].len() > 1);
        let rows = axis.map_or(1, |axis| region[axis].len());
        slots.push(Slot::Scratch { rows, row_bytes: shape.iter().product::<usize>() / rows * dtype.size() });
        let at = AffineIndex::strided(&packed_strides(&shape)).at(&relative);
        let buffer = self.slots.len() + slots.len() - 1;
        Home { buffer, dtype, at, aligned: true, rows: axis.map(|axis| (axis, region[axis].start)) }
    }

    /// Gives `id` a home, and the place in it of each point at `index`.
    fn settle(&mut self, id: Id, region: &Region, index: &[AffineIndex]) -> Place {
        let mut slots = Vec::new();
        let home = self.new_home(id, region, &mut slots);
        self.slots.extend(slots);
        self.house(id, home.clone());
        home.place(index)
    }

    /// What `write` gives once everything that it misses has been stored.
    pub fn written<V>(&mut self, write: impl Fn(&Scheduler<'_>) -> Result<V, Missing>) -> V {
        loop {
            match write(self) {
                Ok(value) => return value,
                Err(Missing(id)) => self.store(&[id]),
            }
        }
    }

    /// Computes fusible nodes, which have one region, in one kernel.
    fn store(&mut self, ids: &[Id]) {
        let region = self.region(ids[0], &[]);
        let (shape, index) = step_axes(&region, &[], self.max_skipped_len);
        let element = GuardedIndex { index, guards: Vec::new() };
        // One of them can turn out to be needed for another.
        let (ids, formula) = self.written(|scheduler| {
            let ids: Vec<Id> = ids.iter().copied().filter(|&id| scheduler.homes[id].is_none()).collect();
            Writer::new(scheduler, &shape).finish(&ids, element.clone()).map(|formula| (ids, formula))
        });
        let stores = ids.iter().map(|&id| self.settle(id, &region, &element.index)).collect();
        let is_strided = formula.checks.is_empty()
            && formula.feeds.iter().all(|feed| matches!(feed, Feed::Value(_) | Feed::Memory(..)))
            && formula.feeds.len() + ids.len() <= MAX_STRIDED_OPERANDS;
        let kind = if is_strided { MapKind::Strided } else { MapKind::Indexed };
        self.steps.push(Step::Map { shape, formula, stores, kind });
    }

    /// The points of the step that reduces `id`'s last input along `axes`: their shape, their index in the inputs, the bits of
    /// the step's axes that are reduced, and their index in `id`.
    fn reduced(&self, id: Id, axes: &[usize]) -> (Vec<usize>, Vec<AffineIndex>, u32, Vec<AffineIndex>) {
        let (node, mut region) = (&self.dag.nodes[id], self.region(id, &[]));
        let input = &self.dag.nodes[node.inputs[node.inputs.len() - 1]];
        axes.iter().for_each(|&axis| region.insert(axis, 0..input.shape[axis]));
        // A position counts through several axes in their own order.
        let keeps_order = axes.len() > 1 && matches!(node.action, Action::Reduce { .. });
        let (shape, index) = step_axes(&region, &[], if keeps_order { 1 } else { self.max_skipped_len });
        let mut kept = index.clone();
        let reduced: Vec<AffineIndex> = axes.iter().rev().map(|&axis| kept.remove(axis)).collect();
        let is_reduced = |axis: &usize| reduced.contains(&AffineIndex::axis(*axis));
        let mask = (0..shape.len()).filter(is_reduced).fold(0, |mask, axis| mask | 1 << axis);
        (shape, index, mask, kept)
    }

    fn reduce(&mut self, id: Id, axes: &[usize], reducer: &Arc<Reducer>) -> Result<()> {
        let (input, (shape, index, axes, kept)) = (self.dag.nodes[id].inputs[0], self.reduced(id, axes));
        let element = GuardedIndex { index, guards: Vec::new() };
        let mut from = self.written(|scheduler| match scheduler.is_shared[input] && scheduler.is_pending(input) {
            true => Err(Missing(input)),
            false => Writer::new(scheduler, &shape).finish(&[input], element.clone()),
        });
        let mut reducer = reducer.clone();
        // A GPU's kernel for one strided array is the quicker one, and can do math on it too.
        if let Some(place) = from.only_place().filter(|_| !self.chooser.scheme.is_host()) {
            let start = trace_untyped(|inputs| {
                let element = splice_untyped(&from.graph, &[inputs.declare_untyped(place.dtype).parts]);
                splice_untyped(&reducer.start, &[element[0].parts])
            })?;
            (reducer, from) =
                (Arc::new(Reducer { start, ..Reducer::clone(&reducer) }), Formula::reading(place.clone()));
        }
        let to = self.settle(id, &self.region(id, &[]), &kept);
        self.steps.push(Step::Reduce { shape, axes, reducer, from, to });
        Ok(())
    }

    /// Where the elements of `id` are, at the points of `shape`. It is stored, unless they are evenly strided in memory.
    fn in_memory(&mut self, id: Id, shape: &[usize], index: &[AffineIndex]) -> Place {
        self.written(|scheduler| {
            Writer::new(scheduler, shape).load(id, index)?.plain_place().cloned().ok_or(Missing(id))
        })
    }

    /// Adds a product of real matrices, in which the parts of complex values are one more axis.
    fn matmul(&mut self, id: Id, axes: &[usize]) {
        let (mut shape, index, mask, kept) = self.reduced(id, axes);
        let factors = [0, 1].map(|side| self.in_memory(self.dag.nodes[id].inputs[side], &shape, &index));
        let to = self.settle(id, &self.region(id, &[]), &kept);
        let parts = |place: Place, part: &AffineIndex| match place.dtype.is_complex() {
            true => Place { dtype: place.dtype.part(), at: place.at * 2 + part.clone(), ..place },
            false => place,
        };
        let ([first, second], part) = (factors, AffineIndex::axis(shape.len()));
        shape.extend(to.dtype.is_complex().then_some(2));
        let factors = [parts(first, &index[index.len() - 1]), parts(second, &part)];
        self.steps.push(Step::Matmul { shape, axes: mask, factors, to: parts(to, &part) });
    }

    fn operate_on_lines(&mut self, id: Id, operation: LineOperation, axis: usize) {
        let (inputs, keeps_line) = (&self.dag.nodes[id].inputs, operation.keeps_line());
        let own = self.region(id, if keeps_line { std::slice::from_ref(&axis) } else { &[] });
        let mut region = own.clone();
        if !keeps_line {
            region.insert(axis, 0..self.dag.nodes[inputs[inputs.len() - 1]].shape[axis]);
        }
        let (shape, mut index) = step_axes(&region, &[axis], self.max_skipped_len);
        let from = inputs.iter().map(|&input| self.in_memory(input, &shape, &index)).collect();
        if !keeps_line {
            index.remove(axis);
        }
        let to = self.settle(id, &own, &index);
        self.steps.push(Step::Lines { operation, shape, from, to });
    }

    /// The shape of the step that transforms `id`'s lines, at its input and at its output, and their index.
    pub fn lines(&self, id: Id, axes: &[usize]) -> ([Vec<usize>; 2], Vec<AffineIndex>) {
        let (output, index) = step_axes(&self.region(id, axes), axes, self.max_skipped_len);
        let (mut input, from) = (output.clone(), &self.dag.nodes[self.dag.nodes[id].inputs[0]]);
        input.iter_mut().rev().zip(axes.iter().rev()).for_each(|(len, &axis)| *len = from.shape[axis]);
        ([input, output], index)
    }

    /// Adds a transform from memory to memory, which any backend can do.
    fn transform(&mut self, id: Id) {
        let node = &self.dag.nodes[id];
        let Action::Transform { ref axes, kind, direction, norm } = node.action else { return };
        let ((shapes, index), input) = (self.lines(id, axes), node.inputs[0]);
        let from = self.in_memory(input, &shapes[0], &index);
        let to = self.settle(id, &self.region(id, axes), &index);
        let shape = &shapes[usize::from(direction == Direction::Inverse)];
        let (precision, axes) = (Precision::of(node.dtype), (shape.len() - axes.len()..shape.len()).collect());
        let transform = Transform { kind, precision, stored: [precision; 2], shape: shape[..].into(), axes, norm };
        self.steps.push(Step::Subprogram { transform, direction, from, to });
    }
}

//! Chooses the steps of a function, and what is stored between them.

use std::sync::Arc;

use omnifft_ir::reducer::Reducer;
use omnifft_ir::{splice_untyped, trace_untyped};

use super::dag::{Action, Dag, Id};
use super::demand::{Region, demand, points};
use super::form::AffineIndex;
use super::formula::{GuardedIndex, Missing, Writer};
use super::step::{Buffer, Constants, Step};
use super::work::Place;
use super::{Operand, Signature};
use crate::backend::FftBackend;
use crate::layout::{Layout, packed_strides};
use crate::problem::{Direction, Precision};
use crate::transform::Transform;
use crate::{Result, Scheme, invalid};

/// Where a node is in memory.
#[derive(Clone, Debug)]
pub(super) struct Home {
    buffer: usize,
    pub at: AffineIndex,
    aligned: bool,
    /// The axis along which its rows run, and the index of the first.
    rows: Option<(usize, usize)>,
}

impl Home {
    fn of(buffer: usize, Operand { layout, aligned }: &Operand) -> Self {
        let rows = layout.shape.iter().position(|&len| len > 1).map(|axis| (axis, 0));
        Self { buffer, at: AffineIndex::strided(&layout.strides), aligned: *aligned, rows }
    }

    pub fn place(&self, index: &[AffineIndex]) -> Place {
        let by_row = self.rows.is_some_and(|(axis, first)| index[axis] == AffineIndex::axis(0) + first);
        Place { buffer: self.buffer, at: self.at.at(index), aligned: self.aligned, by_row }
    }
}

/// Moves the first of `axes` that is longer than `short` in `region` to the front, where rows run.
fn lead_with_rows(axes: &mut [usize], region: &Region, short: usize) {
    if let Some(at) = axes.iter().position(|&axis| region[axis].len() > short) {
        axes[..=at].rotate_right(1);
    }
}

/// The axes of a step over `region`: those longer than 1, and then `last`. Also the index of each point.
fn space(region: &Region, last: &[usize], short: usize) -> (Vec<usize>, Vec<AffineIndex>) {
    let mut index: Vec<AffineIndex> = region.iter().map(|range| range.start.into()).collect();
    let mut axes = Vec::from_iter((0..region.len()).filter(|axis| region[*axis].len() > 1 && !last.contains(axis)));
    lead_with_rows(&mut axes, region, short);
    axes.extend(last);
    axes.iter().enumerate().for_each(|(own, &axis)| index[axis] = AffineIndex::axis(own) + region[axis].start);
    (axes.iter().map(|&axis| region[axis].len()).collect(), index)
}

/// What planning gives. The buffers are the arguments, the results, the tables, and then scratch.
pub(super) struct Planned {
    pub tables: Vec<Constants>,
    pub steps: Vec<Step>,
    pub buffers: Vec<Buffer>,
    pub shapes: Vec<Vec<usize>>,
    /// Why something was not fused.
    pub reasons: Vec<String>,
}

pub(super) struct Planner<'a> {
    pub scheme: &'a Scheme,
    pub backend: Option<&'static dyn FftBackend>,
    pub dag: &'a Dag,
    pub needed: Vec<Option<Region>>,
    /// Where each node is, once it has been computed.
    pub homes: Vec<Option<Home>>,
    /// Rows run along the first axis that is longer than this, or else than 1.
    short: usize,
    /// Where each result belongs.
    outputs: Vec<Home>,
    /// Whether each node can be read, or computed from what can.
    ready: Vec<bool>,
    /// The transforms that are inside a pipeline, and never in memory.
    pub absorbed: Vec<bool>,
    pub planned: Planned,
}

pub(super) fn plan(scheme: &Scheme, signature: &Signature, short: usize) -> Result<Planned> {
    // A backend that the user prefers keeps its transforms.
    let candidates = if scheme.names_its_backends() { 1 } else { usize::MAX };
    let backend = scheme.backends().iter().copied().take(candidates).find(|backend| backend.fuses());
    let dag = &Dag::new(signature, backend.is_some())?;
    let (inputs, count) = (signature.inputs.len(), dag.nodes.len());
    let shapes: Vec<Vec<usize>> = dag.results.iter().map(|&id| dag.nodes[id].shape.clone()).collect();
    let output = |(result, shape): (usize, &Vec<usize>)| match signature.outputs.as_ref().map(|all| &all[result]) {
        None => Ok(Home::of(inputs + result, &Operand { layout: Layout::packed(shape)?, aligned: true })),
        Some(output) if *output.layout.shape == **shape => Ok(Home::of(inputs + result, output)),
        Some(output) => {
            Err(invalid!("result {result} needs an output of shape {shape:?}, got {:?}", output.layout.shape))
        }
    };
    let outputs = shapes.iter().enumerate().map(output).collect::<Result<_>>()?;
    let home = |id: Id| Some(Home::of(id, signature.inputs.get(id)?.as_ref()?));
    let buffer = |id: Id| Buffer { dtype: dag.nodes[id].dtype, scratch: None };
    let buffers = (0..inputs).chain(dag.results.iter().copied()).map(buffer).collect();
    let mut planner = Planner {
        scheme,
        backend,
        dag,
        needed: demand(dag),
        homes: (0..count).map(home).collect(),
        short,
        outputs,
        ready: vec![false; count],
        absorbed: vec![false; count],
        planned: Planned { tables: Vec::new(), steps: Vec::new(), buffers, shapes, reasons: Vec::new() },
    };
    for (id, node) in dag.nodes.iter().enumerate() {
        if let (Action::Table(factors), Some(_)) = (&node.action, &planner.needed[id]) {
            let whole = Operand { layout: Layout::packed(&node.shape)?, aligned: true };
            planner.homes[id] = Some(Home::of(planner.planned.buffers.len(), &whole));
            planner.planned.buffers.push(buffer(id));
            planner.planned.tables.push(Constants { factors: *factors, dtype: node.dtype, len: node.len() });
        }
    }
    while let Some(id) = planner.next_heavy() {
        match dag.nodes[id].action {
            Action::Reduce { ref axes, ref reducer, .. } => planner.reduce(id, axes, reducer)?,
            Action::Keep => planner.store(&[id]),
            _ if planner.fuse(id) => {}
            _ => planner.transform(id),
        }
    }
    while let Some(&first) = dag.results.iter().find(|&&id| planner.is_pending(id)) {
        let alike = |&id: &Id| planner.is_pending(id) && dag.nodes[id].shape == dag.nodes[first].shape;
        planner.store(&dag.results.iter().copied().filter(alike).collect::<Vec<_>>());
    }
    Ok(planner.planned)
}

impl<'a> Planner<'a> {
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

    /// The smallest heavy node whose input is ready. A filter's spectrum is then there for
    /// the batch that it multiplies.
    fn next_heavy(&mut self) -> Option<Id> {
        let nodes = &self.dag.nodes;
        let has_inputs = |ready: &[bool], id: Id| nodes[id].inputs.iter().all(|&input| ready[input]);
        for (id, node) in nodes.iter().enumerate() {
            let there = self.needed[id].is_none() || self.homes[id].is_some();
            self.ready[id] = there || (!node.is_heavy() && has_inputs(&self.ready, id));
        }
        let waiting = |&id: &Id| nodes[id].is_heavy() && self.is_pending(id) && has_inputs(&self.ready, id);
        (0..nodes.len()).filter(waiting).min_by_key(|&id| self.needed[nodes[id].inputs[0]].as_deref().map(points))
    }

    /// The region of `id` that is read, with all of `axes`.
    pub fn region(&self, id: Id, axes: &[usize]) -> Region {
        let mut region = self.needed[id].clone().unwrap_or_default();
        axes.iter().for_each(|&axis| region[axis] = 0..self.dag.nodes[id].shape[axis]);
        region
    }

    /// A place for `region` of `id`. If that is scratch, it is added to `buffers`.
    pub fn new_home(&self, id: Id, region: &Region, buffers: &mut Vec<Buffer>) -> Home {
        if let Some(result) = self.dag.results.iter().position(|&result| result == id) {
            return self.outputs[result].clone();
        }
        // Axes that are to be merged must stay neighbours.
        let is_merged = self.dag.nodes.get(id + 1).is_some_and(|next| matches!(next.action, Action::Merge { .. }));
        let mut axes = Vec::from_iter(0..region.len());
        lead_with_rows(&mut axes, region, if is_merged || self.short == 1 { usize::MAX } else { self.short });
        let shape: Vec<usize> = axes.iter().map(|&axis| region[axis].len()).collect();
        let relative: Vec<AffineIndex> =
            axes.iter().map(|&axis| AffineIndex::axis(axis) - region[axis].start).collect();
        let axis = axes.into_iter().find(|&axis| region[axis].len() > 1);
        let rows = axis.map_or(1, |axis| region[axis].len());
        buffers.push(Buffer { dtype: self.dag.nodes[id].dtype, scratch: Some([rows, points(region) / rows]) });
        let at = AffineIndex::strided(&packed_strides(&shape)).at(&relative);
        Home { buffer: buffers.len() - 1, at, aligned: true, rows: axis.map(|axis| (axis, region[axis].start)) }
    }

    /// Gives `id` a home, and the place in it of each point at `index`.
    fn settle(&mut self, id: Id, region: &Region, index: &[AffineIndex]) -> Place {
        let mut buffers = std::mem::take(&mut self.planned.buffers);
        let home = self.new_home(id, region, &mut buffers);
        self.planned.buffers = buffers;
        self.homes[id].insert(home).place(index)
    }

    /// What `write` gives once everything that it misses has been stored.
    pub fn written<V>(&mut self, write: impl Fn(&Planner<'_>) -> Result<V, Missing>) -> V {
        loop {
            match write(self) {
                Ok(value) => return value,
                Err(Missing(id)) => self.store(&[id]),
            }
        }
    }

    /// Computes light nodes, which have one region, in one kernel.
    fn store(&mut self, ids: &[Id]) {
        let region = self.region(ids[0], &[]);
        let (shape, index) = space(&region, &[], self.short);
        let spot = GuardedIndex { index, guards: Vec::new() };
        // One of them can turn out to be needed for another.
        let (ids, formula) = self.written(|planner| {
            let ids: Vec<Id> = ids.iter().copied().filter(|&id| planner.homes[id].is_none()).collect();
            Writer::new(planner, &shape).finish(&ids, spot.clone()).map(|formula| (ids, formula))
        });
        let stores = ids.iter().map(|&id| self.settle(id, &region, &spot.index)).collect();
        self.planned.steps.push(Step::Map { shape, formula, stores });
    }

    fn reduce(&mut self, id: Id, axes: &[usize], reducer: &Arc<Reducer>) -> Result<()> {
        let (input, kept) = (self.dag.nodes[id].inputs[0], self.region(id, &[]));
        let mut region = kept.clone();
        axes.iter().for_each(|&axis| region.insert(axis, 0..self.dag.nodes[input].shape[axis]));
        // A position counts through several axes in their own order.
        let (shape, mut index) = space(&region, &[], if axes.len() > 1 { 1 } else { self.short });
        let spot = GuardedIndex { index: index.clone(), guards: Vec::new() };
        let formula = self.written(|planner| {
            let formula = Writer::new(planner, &shape).finish(&[input], spot.clone())?;
            formula.only_place().cloned().map(|from| (formula.graph, from)).ok_or(Missing(input))
        });
        let start = trace_untyped(|inputs| {
            let element = splice_untyped(&formula.0, &[inputs.declare_untyped(formula.0.inputs()[0]).parts]);
            splice_untyped(&reducer.start, &[element[0].parts])
        })?;
        let folded: Vec<AffineIndex> = axes.iter().rev().map(|&axis| index.remove(axis)).collect();
        let is_folded = |axis: &usize| folded.contains(&AffineIndex::axis(*axis));
        let axes = (0..shape.len()).filter(is_folded).fold(0, |mask, axis| mask | 1 << axis);
        let (reducer, to) = (Arc::new(Reducer { start, ..Reducer::clone(reducer) }), self.settle(id, &kept, &index));
        self.planned.steps.push(Step::Reduce { shape, axes, reducer, from: formula.1, to });
        Ok(())
    }

    /// The shape of the step that transforms `id`'s lines, at its input and at its output, and their index.
    pub fn lines(&self, id: Id, axes: &[usize]) -> ([Vec<usize>; 2], Vec<AffineIndex>) {
        let (output, index) = space(&self.region(id, axes), axes, self.short);
        let (mut input, from) = (output.clone(), &self.dag.nodes[self.dag.nodes[id].inputs[0]]);
        input.iter_mut().rev().zip(axes.iter().rev()).for_each(|(len, &axis)| *len = from.shape[axis]);
        ([input, output], index)
    }

    /// Adds a transform from memory to memory, which any backend can do.
    fn transform(&mut self, id: Id) {
        let node = &self.dag.nodes[id];
        let Action::Transform { ref axes, kind, direction, norm } = node.action else { return };
        let ((shapes, index), input) = (self.lines(id, axes), node.inputs[0]);
        let from = self.written(|planner| {
            let formula = Writer::new(planner, &shapes[0]).load(input, &index)?;
            formula.only_place().filter(|_| formula.graph.is_copy()).cloned().ok_or(Missing(input))
        });
        let to = self.settle(id, &self.region(id, axes), &index);
        let shape = &shapes[usize::from(direction == Direction::Inverse)];
        let (precision, axes) = (Precision::of(node.dtype), (shape.len() - axes.len()..shape.len()).collect());
        let transform = Transform { kind, precision, stored: [precision; 2], shape: shape[..].into(), axes, norm };
        self.planned.steps.push(Step::Transform { transform, direction, from, to });
    }
}

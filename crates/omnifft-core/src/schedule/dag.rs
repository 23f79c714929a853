//! A function as arrays with shapes, each made from earlier ones. Equal arrays are one node.

use std::collections::HashMap;
use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Untyped, trace_untyped};

use super::blame;
use crate::layout::{Layout, broadcast_shape, resolve_axes, resolve_axis};
use crate::math::{Direction, HankelFactors};
use crate::spec::{AffineIndex, Function, Instruction, Kind, LineOperation, Norm, Operation, Shift, Statistic};
use crate::support::sort::sort_few_by_key;
use crate::{Result, invalid};

/// Roughly the most fusible nodes in a row. A formula is written by recursion, and a huge one compiles slowly.
const MAX_DEPTH: usize = 64;

/// The position of a node in [`Dag::nodes`].
pub(super) type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Argument(usize),
    Index(AffineIndex),
    /// Constants, which are computed when the function is planned.
    Table(HankelFactors),
    /// Elementwise, with broadcasting.
    Map(Arc<Graph>),
    /// The input's index along each of its axes, as a function of this node's.
    View(Vec<AffineIndex>),
    Pad {
        axis: usize,
        before: usize,
    },
    Concatenate {
        axis: usize,
    },
    Roll {
        axis: usize,
        shift: usize,
    },
    /// The input's `axis` and the next as one. The input is a copy, which comes just before and which nothing else reads.
    Merge {
        axis: usize,
    },
    /// The input, stored, which ends a long chain of fusible nodes.
    Keep,
    Transform {
        axes: Vec<usize>,
        kind: Kind,
        direction: Direction,
        norm: Norm,
    },
    /// The axes are in order.
    Reduce {
        axes: Vec<usize>,
        statistic: Statistic,
        reducer: Arc<Reducer>,
    },
    /// The sum along these axes of the product of two inputs of one rank. The first is complex only if the second is. The
    /// last axis then runs over the first's parts, and the second has the factor of each.
    Matmul {
        axes: Vec<usize>,
    },
    /// On the lines of the last input. Any input before has keys, with the same rank and a length of 1 along `axis`.
    Lines {
        operation: LineOperation,
        axis: usize,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub action: Action,
    pub inputs: Vec<Id>,
    pub shape: Vec<usize>,
    pub dtype: DType,
}

impl Node {
    /// Whether it takes a step of its own, and is never part of a formula.
    pub fn is_materialized(&self) -> bool {
        matches!(
            self.action,
            Action::Keep
                | Action::Transform { .. }
                | Action::Reduce { .. }
                | Action::Matmul { .. }
                | Action::Lines { .. }
        )
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// The choices in how a function is written down.
#[derive(Clone, Default)]
pub(super) struct Form {
    /// Whether N-d transforms go one axis at a time, so that they can take hooks.
    pub splits_transforms: bool,
    /// The same for reductions after a transform.
    pub splits_reductions: bool,
    /// The arguments that are read only through a stored copy. Those copies come right after the arguments.
    pub copied: Vec<usize>,
}

pub(super) struct Dag {
    pub nodes: Vec<Node>,
    /// No two are the same node, and none is an argument.
    pub results: Vec<Id>,
    pub form: Form,
    known: HashMap<Node, Id>,
    /// The longest chain of fusible nodes that ends with each.
    depths: Vec<usize>,
}

/// The shapes of `function`'s results, or why its operations do not fit arguments of these shapes.
pub(crate) fn result_shapes(function: &Function, input_shapes: &[&[usize]]) -> Result<Vec<Vec<usize>>> {
    let dag = Dag::new(function, input_shapes, Form::default())?;
    Ok(dag.results.iter().map(|&id| dag.nodes[id].shape.clone()).collect())
}

/// Each axis's own index.
pub(super) fn identity(rank: usize) -> Vec<AffineIndex> {
    (0..rank).map(AffineIndex::axis).collect()
}

impl Dag {
    /// The first nodes are the arguments, which have these shapes.
    pub fn new(function: &Function, input_shapes: &[&[usize]], form: Form) -> Result<Self> {
        let (nodes, results, known, depths) = Default::default();
        let (mut dag, mut values) = (Self { nodes, results, form, known, depths }, Vec::new());
        for (index, (shape, &dtype)) in input_shapes.iter().zip(function.graph.inputs()).enumerate() {
            let action = Action::Argument(index);
            values.push(dag.add(Node { action, inputs: Vec::new(), shape: shape.to_vec(), dtype })?);
        }
        for argument in dag.form.copied.clone() {
            values[argument] = dag.derive(argument, Action::Keep, input_shapes[argument].to_vec())?;
        }
        let (instructions, results) = function.instructions();
        for (number, instruction) in instructions.iter().enumerate() {
            let ids = |numbers: &[usize]| Vec::from_iter(numbers.iter().map(|&number| values[number]));
            let value = match instruction {
                Instruction::Math { graph, inputs, against } => dag.math(graph.clone(), ids(inputs), ids(against)),
                Instruction::Operate { operation, inputs, .. } => dag.operate(operation, &ids(inputs)),
            };
            let shape = |value: usize| &dag.nodes[values[value]].shape[..];
            values.push(value.map_err(|error| blame(error, &instructions, input_shapes.len(), number, shape))?);
        }
        for mut result in results.into_iter().map(|number| values[number]) {
            if result < input_shapes.len() + dag.form.copied.len() || dag.results.contains(&result) {
                result = dag.copy(result);
            }
            dag.results.push(result);
        }
        Ok(dag)
    }

    fn math(&mut self, graph: Graph, inputs: Vec<Id>, against: Vec<Id>) -> Result<Id> {
        let value = self.map(graph, inputs)?;
        let shape = self.broadcast(against.into_iter().chain([value]))?;
        if shape == self.nodes[value].shape { Ok(value) } else { self.derive(value, self.copying(value), shape) }
    }

    pub fn add(&mut self, node: Node) -> Result<Id> {
        Layout::packed(&node.shape)?;
        let id = self.known.get(&node).copied().unwrap_or_else(|| self.push(node.clone()));
        // Math is likely to be stored anyway, and a rearrangement is not.
        let most = if matches!(node.action, Action::Map(_)) { MAX_DEPTH } else { 2 * MAX_DEPTH };
        let shape = node.shape.clone();
        self.known.insert(node, id);
        if self.depths[id] > most { self.derive(id, Action::Keep, shape) } else { Ok(id) }
    }

    fn push(&mut self, node: Node) -> Id {
        let deepest = node.inputs.iter().map(|&input| self.depths[input]).max();
        self.depths.push(deepest.filter(|_| !node.is_materialized()).map_or(0, |depth| depth + 1));
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn copying(&self, input: Id) -> Action {
        Action::Map(Arc::new(Graph::copy(self.nodes[input].dtype)))
    }

    /// A node of its own with the same elements.
    fn copy(&mut self, input: Id) -> Id {
        self.push(Node { action: self.copying(input), inputs: vec![input], ..self.nodes[input].clone() })
    }

    /// A node of `input`'s type.
    pub fn derive(&mut self, input: Id, action: Action, shape: Vec<usize>) -> Result<Id> {
        self.add(Node { action, inputs: vec![input], shape, dtype: self.nodes[input].dtype })
    }

    pub fn broadcast(&self, inputs: impl IntoIterator<Item = Id>) -> Result<Vec<usize>> {
        inputs.into_iter().try_fold(Vec::new(), |shape, input| broadcast_shape(&shape, &self.nodes[input].shape))
    }

    pub fn map(&mut self, graph: Graph, inputs: Vec<Id>) -> Result<Id> {
        if graph.is_copy() {
            return Ok(inputs[0]);
        }
        let shape = self.broadcast(inputs.iter().copied())?;
        let (graph, inputs) = self.set_apart_small_parts(graph, inputs, shape.iter().product())?;
        self.add(Node { dtype: graph.outputs()[0], action: Action::Map(Arc::new(graph)), inputs, shape })
    }

    pub fn constant(&mut self, shape: Vec<usize>, value: impl FnOnce() -> Untyped) -> Result<Id> {
        let graph = trace_untyped(|_| vec![value()])?;
        self.add(Node { dtype: graph.outputs()[0], action: Action::Map(Arc::new(graph)), inputs: Vec::new(), shape })
    }

    pub fn view(&mut self, input: Id, shape: Vec<usize>, index: Vec<AffineIndex>) -> Result<Id> {
        if shape == self.nodes[input].shape && index == identity(shape.len()) {
            return Ok(input);
        }
        let moving =
            |(axis, &len): (usize, &usize)| if len > 1 { AffineIndex::axis(axis) } else { AffineIndex::default() };
        let own: Vec<AffineIndex> = shape.iter().enumerate().map(moving).collect();
        self.derive(input, Action::View(index.iter().map(|affine| affine.at(&own)).collect()), shape)
    }

    /// `len` elements along `axis`, from `first` on and `step` apart.
    pub fn strided(&mut self, input: Id, axis: usize, first: usize, step: isize, len: usize) -> Result<Id> {
        let mut shape = self.nodes[input].shape.clone();
        let mut index = identity(shape.len());
        (shape[axis], index[axis]) = (len, AffineIndex::axis(axis) * step as i64 + first);
        self.view(input, shape, index)
    }

    pub fn pad(&mut self, input: Id, axis: usize, before: usize, after: usize) -> Result<Id> {
        let mut shape = self.nodes[input].shape.clone();
        shape[axis] = shape[axis].saturating_add(before).saturating_add(after);
        if before == 0 && after == 0 { Ok(input) } else { self.derive(input, Action::Pad { axis, before }, shape) }
    }

    /// Inserts an axis of length 1.
    pub fn new_axis(&mut self, input: Id, axis: usize) -> Result<Id> {
        let mut shape = self.nodes[input].shape.clone();
        shape.insert(axis, 1);
        let mut index = identity(shape.len());
        index.remove(axis);
        self.view(input, shape, index)
    }

    pub fn frames(&mut self, input: Id, axis: usize, len: usize, hop: usize) -> Result<Id> {
        let mut shape = self.nodes[input].shape.clone();
        if len == 0 || hop == 0 {
            return Err(invalid!("frames need a length and a hop of at least 1, got {len} and {hop}"));
        }
        shape[axis] = shape[axis].checked_sub(len).map_or(0, |rest| rest / hop + 1);
        shape.insert(axis + 1, len);
        let mut index = identity(shape.len());
        index[axis] = index.remove(axis + 1) + AffineIndex::axis(axis) * hop as i64;
        self.view(input, shape, index)
    }

    pub fn merge(&mut self, input: Id, axis: usize) -> Result<Id> {
        let mut shape = self.nodes[input].shape.clone();
        if axis + 1 == shape.len() {
            return Err(invalid!("axis {axis} of shape {shape:?} is the last, so there is none to merge it with"));
        }
        let lens = [shape[axis], shape.remove(axis + 1)];
        shape[axis] *= lens[1];
        let Some(idle) = lens.iter().position(|&len| len <= 1) else {
            let copy = self.copy(input);
            return self.derive(copy, Action::Merge { axis }, shape);
        };
        let mut index = identity(shape.len());
        index.insert(axis + idle, AffineIndex::default());
        self.view(input, shape, index)
    }

    pub fn concatenate(&mut self, inputs: &[Id], axis: usize) -> Result<Id> {
        let [first, second] = [0, 1].map(|side| &self.nodes[inputs[side]]);
        let (mut shape, other) = (first.shape.clone(), &second.shape);
        if shape.len() != other.len() || (0..shape.len()).any(|at| at != axis && shape[at] != other[at]) {
            return Err(invalid!("shapes {shape:?} and {other:?} cannot be concatenated along axis {axis}"));
        }
        shape[axis] += other[axis];
        self.add(Node { action: Action::Concatenate { axis }, inputs: inputs.to_vec(), shape, dtype: first.dtype })
    }

    fn roll(&mut self, input: Id, axis: usize, shift: Shift) -> Result<Id> {
        let shape = self.nodes[input].shape.clone();
        let len = shape[axis].max(1);
        match match shift {
            Shift::By(shift) => shift.rem_euclid(len as isize) as usize,
            Shift::ToMiddle => len / 2,
            Shift::FromMiddle => len.div_ceil(2) % len,
        } {
            0 => Ok(input),
            shift => self.derive(input, Action::Roll { axis, shift }, shape),
        }
    }

    fn operate(&mut self, operation: &Operation, inputs: &[Id]) -> Result<Id> {
        let (input, mut shape) = (inputs[0], self.nodes[inputs[0]].shape.clone());
        let (rank, mut layout) = (shape.len(), Layout::packed(&shape)?);
        let (find, find_all) =
            (|axis| resolve_axis(axis, rank), |axes: &Option<Vec<isize>>| resolve_axes(axes.as_deref(), rank));
        layout.strides.fill(1);
        match *operation {
            Operation::Pad { axis, before, after } => self.pad(input, find(axis)?, before, after),
            Operation::PadTo { axis, len } => match len.checked_sub(shape[find(axis)?]) {
                Some(after) => self.pad(input, find(axis)?, 0, after),
                None => Err(invalid!("axis {axis} of shape {shape:?} is too long to be padded to {len}; slice it")),
            },
            Operation::Slice { axis, range } => {
                let (first, axis) = (layout.slice(axis, range)?, find(axis)?);
                self.strided(input, axis, first as usize, 1, layout.shape[axis])
            }
            Operation::Step { axis, step } => {
                let (first, axis) = (layout.step(axis, step)?, find(axis)?);
                self.strided(input, axis, first as usize, layout.strides[axis], layout.shape[axis])
            }
            Operation::Roll { ref axes, shift } => {
                find_all(axes)?.into_iter().try_fold(input, |rolled, axis| self.roll(rolled, axis, shift))
            }
            Operation::Frames { axis, len, hop } => self.frames(input, find(axis)?, len, hop),
            Operation::NewAxis(axis) => self.new_axis(input, resolve_axis(axis, rank + 1)?),
            Operation::SwapAxes([a, b]) => {
                let mut index = identity(rank);
                index.swap(find(a)?, find(b)?);
                shape.swap(find(a)?, find(b)?);
                self.view(input, shape, index)
            }
            Operation::MergeAxes(axis) => self.merge(input, find(axis)?),
            Operation::Concatenate(axis) => self.concatenate(inputs, find(axis)?),
            Operation::Index(axis) => {
                let axis = find(axis)?;
                (0..rank).filter(|&other| other != axis).for_each(|other| shape[other] = 1);
                self.add(Node {
                    action: Action::Index(AffineIndex::axis(axis)),
                    inputs: Vec::new(),
                    shape,
                    dtype: DType::U64,
                })
            }
            Operation::Transform { ref axes, kind, direction, norm, real_len } => {
                self.transform(input, &find_all(axes)?, (kind, direction, norm), real_len)
            }
            Operation::Hankel { hankel, inverse } => self.hankel(input, find(-1)?, hankel, inverse),
            Operation::Reduce { ref axes, statistic, ref reducer, empty } => {
                let mut axes = find_all(axes)?;
                sort_few_by_key(&mut axes, |&axis| axis);
                self.reduce(input, &axes, (statistic, reducer), empty)
            }
            Operation::Matmul => self.matmul(input, inputs[1]),
            Operation::OverlapAdd { hop } => self.overlap_add(input, hop),
            Operation::Extend { axis, before, after, mode } => self.extend(input, find(axis)?, [before, after], mode),
            Operation::Deinterleave { first } => match shape[find(-1)?] {
                len if len % 2 == 0 => self.strided(input, rank - 1, first, 2, len / 2),
                len => Err(invalid!("pairs need an even length, got {len}")),
            },
            Operation::KeepAxes(ref axes) => {
                let mut axes = resolve_axes(axes.as_deref(), self.nodes[inputs[1]].shape.len())?;
                sort_few_by_key(&mut axes, |&axis| axis);
                axes.into_iter().try_fold(input, |kept, axis| self.new_axis(kept, axis))
            }
            Operation::Take(axis) => self.take(input, find(axis)?, inputs[1]),
            Operation::TakeAlong(axis) => self.look_up_along(LineOperation::Take, input, find(axis)?, inputs[1]),
            Operation::SearchSorted => self.look_up_along(LineOperation::Search, input, find(-1)?, inputs[1]),
            Operation::RunningSum(axis) => self.running_sum(input, find(axis)?),
            Operation::MovingSum { axis, window, ref reducer } => self.moving_sum(input, find(axis)?, window, reducer),
            Operation::Positions(capacity) => self.positions(input, find(-1)?, capacity),
            Operation::Median(ref axes) => self.median(input, &find_all(axes)?),
        }
    }
}

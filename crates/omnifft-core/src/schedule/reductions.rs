//! Adds reductions to a [`Dag`], each in the form that runs best.
//!
//! | A reduction that is | Becomes |
//! |---|---|
//! | The sum of a product whose factors are broadcast against each other | A product of matrices |
//! | Short | Math on slices, which can run in a transform's load |
//! | Along several axes, after a transform | One along the transform's lines, which it can do itself, and one along the rest |

use std::cmp::Reverse;
use std::sync::Arc;

use num_complex::Complex;
use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Expr, Misuse, Real, Untyped, Value, splice_untyped, trace, trace_untyped};

use super::{Action, Dag, Id, Node, identity};
use crate::layout::{MAX_RANK, broadcast_shape, packed_strides};
use crate::program::{averaging, extreme, float_sum, summing};
use crate::spec::{AffineIndex, Primitive, Statistic, call_graph};
use crate::support::sort::sort_few_by_key;
use crate::{Result, invalid};

/// A reduction is short if it has at most so many terms, and at least so many results.
const MAX_TERMS: usize = 8;
const MIN_RESULTS: usize = 64;

/// A matrix product with a shorter side than this reuses too little to gain from tiles.
const MIN_SIDE: usize = 4;

impl Dag {
    /// The axis of the last transform that leads to `id`, if operations that keep its shape follow it.
    fn line_axis(&self, id: Id) -> Option<usize> {
        let node = &self.nodes[id];
        match &node.action {
            Action::Transform { axes, .. } => axes.first().copied(),
            _ if node.is_materialized() => None,
            _ => {
                let input = node.inputs.iter().filter(|&&input| self.nodes[input].shape.len() == node.shape.len());
                self.line_axis(*input.max_by_key(|&&input| (self.nodes[input].len(), input))?)
            }
        }
    }

    pub fn reduce(
        &mut self,
        input: Id,
        axes: &[usize],
        (statistic, reducer): (Statistic, &Arc<Reducer>),
        empty: Option<Value>,
    ) -> Result<Id> {
        let Node { shape: from, dtype, .. } = self.nodes[input].clone();
        let shape = (0..from.len()).filter(|axis| !axes.contains(axis)).map(|axis| from[axis]).collect();
        if axes.iter().any(|&axis| from[axis] == 0) {
            let name = format!("{statistic:?}").to_lowercase();
            let refuse = || invalid!("{name} needs at least one value, but runs along an empty axis of shape {from:?}");
            let value = empty.ok_or_else(refuse)?;
            return self.constant(shape, || Untyped::constant(value));
        }
        if let Some(product) = self.as_matmul(input, axes, (statistic, reducer))? {
            return Ok(product);
        }
        let is_located = matches!(statistic, Statistic::ArgMax | Statistic::ArgMin);
        let terms: usize = axes.iter().map(|&axis| from[axis]).product();
        let is_short = terms <= MAX_TERMS && self.nodes[input].len() >= MIN_RESULTS * terms;
        if is_short && !is_located && self.line_axis(input).is_none_or(|line| !axes.contains(&line)) {
            return self.written_out(input, axes, reducer);
        }
        match self.line_axis(input).filter(|line| self.form.splits_reductions && axes.len() > 1 && axes.contains(line))
        {
            Some(line) if dtype == DType::F32 => {
                self.reduce_lines_first::<f32>(input, axes, line, (statistic, reducer))
            }
            Some(line) if dtype == DType::F64 => {
                self.reduce_lines_first::<f64>(input, axes, line, (statistic, reducer))
            }
            _ => {
                let action = Action::Reduce { axes: axes.to_vec(), statistic, reducer: reducer.clone() };
                self.add(Node { action, inputs: vec![input], shape, dtype: reducer.output() })
            }
        }
    }

    /// Reduces along `line`, which the transform before can do, and then along the other `axes`.
    fn reduce_lines_first<T: Real>(
        &mut self,
        input: Id,
        axes: &[usize],
        line: usize,
        (statistic, reducer): (Statistic, &Arc<Reducer>),
    ) -> Result<Id> {
        let others: Vec<usize> = axes.iter().filter(|&&at| at != line).map(|&at| at - usize::from(at > line)).collect();
        let (of_values, reduction) = match statistic {
            Statistic::Sum => (statistic, summing::<T>()),
            Statistic::Mean => (statistic, averaging::<T>()),
            Statistic::Max | Statistic::ArgMax => (Statistic::Max, extreme::<T, true>()),
            Statistic::Min | Statistic::ArgMin => (Statistic::Min, extreme::<T, false>()),
        };
        let values = self.reduce(input, &[line], (of_values, &reduction.description), None)?;
        let overall = self.reduce(values, &others, (of_values, &reduction.description), None)?;
        if of_values == statistic {
            return Ok(overall);
        }
        // The answer is the least position among the lines that have the overall value.
        let positions = self.reduce(input, &[line], (statistic, reducer), None)?;
        let overall = others.iter().try_fold(overall, |overall, &axis| self.new_axis(overall, axis))?;
        let shape = &self.nodes[input].shape;
        let packed = packed_strides(&axes.iter().map(|&axis| shape[axis]).collect::<Vec<_>>());
        let mut strides = vec![0; shape.len()];
        axes.iter().zip(packed).for_each(|(&axis, stride)| strides[axis] = stride);
        let step = strides.remove(line) as u64;
        let (action, shape) = (Action::Index(AffineIndex::strided(&strides)), self.nodes[values].shape.clone());
        let starts = self.add(Node { action, inputs: Vec::new(), shape, dtype: DType::U64 })?;
        let candidate = trace(|inputs| {
            let ([value, overall], [position, start]) =
                ([(); 2].map(|()| inputs.declare::<T>()), [(); 2].map(|()| inputs.declare::<u64>()));
            (value.equal(overall) | value.is_nan()).select(start + position * step, u64::MAX)
        })?;
        let candidates = self.map(candidate, vec![values, overall, positions, starts])?;
        self.reduce(candidates, &others, (Statistic::Min, &extreme::<u64, false>().description), None)
    }

    /// A short reduction as math on slices of `input`, which can go wherever math can.
    fn written_out(&mut self, input: Id, axes: &[usize], reducer: &Reducer) -> Result<Id> {
        let Node { shape: from, dtype, .. } = self.nodes[input].clone();
        let shape = Vec::from_iter((0..from.len()).filter(|axis| !axes.contains(axis)).map(|axis| from[axis]));
        let mut indices = vec![identity(shape.len())];
        for &axis in axes {
            let with = |index: Vec<AffineIndex>| {
                (0..from[axis]).map(move |at| [&index[..axis], &[at.into()], &index[axis..]].concat())
            };
            indices = indices.into_iter().flat_map(with).collect();
        }
        let terms =
            indices.into_iter().map(|index| self.view(input, shape.clone(), index)).collect::<Result<Vec<_>>>()?;
        let graph = trace_untyped(|inputs| {
            let call = |graph: &Graph, values: &[Untyped]| call_graph(graph, values)[0];
            let mut states =
                Vec::from_iter(terms.iter().map(|_| call(&reducer.start, &[inputs.declare_untyped(dtype)])));
            while states.len() > 1 {
                let combine = |pair: &[Untyped]| if let [only] = *pair { only } else { call(&reducer.combine, pair) };
                states = states.chunks(2).map(combine).collect();
            }
            vec![call(&reducer.finish, &[states[0], Expr::constant(terms.len() as u64).into()])]
        })?;
        self.map(graph, terms)
    }

    /// The sum or mean of `input` as a product of matrices, if it is one.
    fn as_matmul(
        &mut self,
        input: Id,
        axes: &[usize],
        (statistic, reducer): (Statistic, &Reducer),
    ) -> Result<Option<Id>> {
        let Node { action: Action::Map(graph), inputs, shape, dtype } = self.nodes[input].clone() else {
            return Ok(None);
        };
        let is_float_sum =
            matches!(statistic, Statistic::Sum | Statistic::Mean) && matches!(dtype.part(), DType::F32 | DType::F64);
        let Some(factors) = graph.factors().filter(|_| is_float_sum) else { return Ok(None) };
        let mut ids = Vec::new();
        for parts in factors {
            let (factor, used) = graph.computing(if parts.len() == 2 { dtype } else { dtype.part() }, &parts);
            let factor = self.map(factor, used.iter().map(|&at| inputs[at]).collect())?;
            ids.push((self.nodes[factor].shape.len()..shape.len()).try_fold(factor, |id, _| self.new_axis(id, 0))?);
        }
        // The points along the kept axes that one factor is broadcast along, and along the summed ones.
        let lacks = |id: Id, axis: usize| self.nodes[id].shape[axis] < shape[axis];
        let side = |id: Id| (0..shape.len()).filter(|&axis| lacks(id, axis)).map(|axis| shape[axis]).product::<usize>();
        let inner: usize = axes.iter().map(|&axis| shape[axis]).product();
        let is_product = side(ids[0]).min(side(ids[1])).min(inner) >= MIN_SIDE
            && axes.iter().all(|&axis| !lacks(ids[0], axis) && !lacks(ids[1], axis))
            && (0..shape.len()).all(|axis| !lacks(ids[0], axis) || !lacks(ids[1], axis));
        if !is_product || shape.len() == MAX_RANK {
            return Ok(None);
        }
        let kept = (0..shape.len()).filter(|axis| !axes.contains(axis)).map(|axis| shape[axis]).collect();
        let mut axes = axes.to_vec();
        if self.nodes[ids[0]].dtype.is_complex() {
            // (a + ib)·z is a·z + b·iz. The smaller factor is the one that is stored twice.
            sort_few_by_key(&mut ids, |&id| Reverse(self.nodes[id].len()));
            ids = vec![self.new_axis(ids[0], shape.len())?, self.new_axis(ids[1], shape.len())?];
            let turned =
                self.map(if dtype == DType::C32 { times_i::<f32>() } else { times_i::<f64>() }?, vec![ids[1]])?;
            ids[1] = self.concatenate(&[ids[1], turned], shape.len())?;
            axes.push(shape.len());
        }
        let sum = self.add(Node { action: Action::Matmul { axes }, inputs: ids, shape: kept, dtype })?;
        let finish = trace_untyped(|inputs| {
            splice_untyped(
                &reducer.finish,
                &[inputs.declare_untyped(dtype).parts, Expr::constant(inner as u64).parts()],
            )
        })?;
        self.map(finish, vec![sum]).map(Some)
    }

    /// The sum of real or complex floats along one axis.
    fn sum(&mut self, input: Id, axis: usize) -> Result<Id> {
        let (reduction, zero) = float_sum(self.nodes[input].dtype);
        self.reduce(input, &[axis], (Statistic::Sum, &reduction.description), Some(zero))
    }

    /// NumPy's `matmul`, as the sum of a broadcast product.
    pub fn matmul(&mut self, first: Id, second: Id) -> Result<Id> {
        let [a, b] = [first, second].map(|id| self.nodes[id].shape.clone());
        let batches = broadcast_shape(&a[..a.len().saturating_sub(2)], &b[..b.len().saturating_sub(2)]);
        if a.is_empty() || a.last() != b.get(b.len().saturating_sub(2)) || batches.is_err() {
            return Err(invalid!("shapes {a:?} and {b:?} cannot be multiplied as matrices"));
        }
        let (mut factors, has_columns) = (vec![first, second], b.len() > 1);
        if has_columns {
            factors[0] = self.new_axis(first, a.len())?;
        }
        if has_columns && a.len() > 1 {
            factors[1] = self.new_axis(second, b.len() - 2)?;
        }
        let product = self.map(Graph::clone(&Primitive::Multiply.graph(self.nodes[first].dtype)), factors)?;
        self.sum(product, self.nodes[product].shape.len() - 1 - usize::from(has_columns))
    }

    /// Adds up the frames of the last two axes, each a `hop` after the one before.
    pub fn overlap_add(&mut self, input: Id, hop: usize) -> Result<Id> {
        let from = self.nodes[input].shape.clone();
        let [.., count, len] = from[..] else { return Err(invalid!("frames need a shape of [.., frames, samples]")) };
        let axis = from.len() - 2;
        let total = count.saturating_sub(1).checked_mul(hop).and_then(|last| last.checked_add(len)).filter(|_| hop > 0);
        let Some(total) = total.filter(|&total| total.max(hop) < isize::MAX as usize / 4) else {
            return Err(invalid!("{count} frames of {len} cannot be added up with a hop of {hop}"));
        };
        let dtype = self.nodes[input].dtype;
        if count == 0 || len == 0 {
            return self
                .constant([&from[..axis], &[if count == 0 { 0 } else { total }]].concat(), || Untyped::zero(dtype));
        }
        let with = |own: &[AffineIndex]| [&identity(axis)[..], own].concat();
        let [first, second, third] = [0, 1, 2].map(|after| AffineIndex::axis(axis + after));
        let layers = len.div_ceil(hop);
        if count < layers {
            // Sample t has element t − s·hop of each frame s.
            let padded = self.pad(input, axis + 1, total - len, total - len)?;
            let index = with(&[first.clone(), second - first * hop as i64 + (total - len)]);
            let terms = self.view(padded, [&from[..axis], &[count, total]].concat(), index)?;
            return self.sum(terms, axis);
        }
        // In rows of one hop, row r has hop number l of frame r − l, for each l.
        let padded = self.pad(input, axis, layers - 1, layers - 1)?;
        let padded = self.pad(padded, axis + 1, 0, layers * hop - len)?;
        let index = with(&[first - second.clone() + (layers - 1), second * hop as i64 + third]);
        let terms = self.view(padded, [&from[..axis], &[count + layers - 1, layers, hop]].concat(), index)?;
        let rows = self.sum(terms, axis + 1)?;
        let samples = self.merge(rows, axis)?;
        self.strided(samples, axis, 0, 1, total)
    }
}

fn times_i<T: Real>() -> Result<Graph, Misuse> {
    trace(|inputs| {
        let z = inputs.declare::<Complex<T>>();
        Expr::<Complex<T>>::new(-z.im(), z.re())
    })
}

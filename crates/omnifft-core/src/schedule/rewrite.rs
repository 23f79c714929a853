//! Adds transforms and elementwise math to a [`Dag`], each in the form that fuses best.

use std::collections::BTreeSet;

use omnifft_ir::DType;
use omnifft_ir::graph::{Graph, Op};

use super::{Action, Dag, Id, Node, worth_keeping};
use crate::Result;
use crate::math::{Direction, Factored, Hankel, HankelFactors};
use crate::spec::{Kind, Norm, Precision, Primitive, check_axes};

impl Dag {
    /// Makes nodes of the costly parts of `graph` that broadcasting would repeat at `points` points.
    pub fn set_apart_small_parts(
        &mut self,
        mut graph: Graph,
        mut inputs: Vec<Id>,
        points: usize,
    ) -> Result<(Graph, Vec<Id>)> {
        if graph.has(|op| !op.is_pure()) || !worth_keeping(graph.weight(), 1, points) {
            return Ok((graph, inputs));
        }
        let mut sources: Vec<BTreeSet<Id>> = Vec::new();
        for node in graph.nodes() {
            let own = if let Op::Input { index, .. } = node.op { Some(inputs[index]) } else { None };
            sources.push(node.arguments().iter().flat_map(|&at| sources[at].clone()).chain(own).collect());
        }
        let len = |sources: &BTreeSet<Id>| Ok(self.broadcast(sources.iter().copied())?.iter().product());
        let lens = sources.iter().map(len).collect::<Result<Vec<usize>>>()?;
        let whole = graph.nodes().iter().zip(&lens).filter(|&(_, &len)| len == points);
        let mut edge: BTreeSet<usize> = whole.flat_map(|(node, _)| node.arguments()).copied().collect();
        edge.retain(|&at| lens[at] < points && graph.nodes()[at].op.weight() > 0);
        let (original, known) = (graph.clone(), inputs.clone());
        while let Some(first) = edge.pop_first() {
            // Two floats from the same arrays are most likely the parts of a complex value.
            let dtype = original.nodes()[first].dtype;
            let alike = |&&at: &&usize| {
                matches!(dtype, DType::F32 | DType::F64)
                    && original.nodes()[at].dtype == dtype
                    && sources[at] == sources[first]
            };
            let (dtype, parts) = match edge.iter().find(alike).copied().and_then(|second| edge.take(&second)) {
                Some(second) => (Precision::of(dtype).complex(), vec![first, second]),
                None => (dtype, vec![first]),
            };
            let (part, used) = original.computing(dtype, &parts);
            if worth_keeping(part.weight(), lens[first], points) {
                inputs.push(self.map(part, used.iter().map(|&input| known[input]).collect())?);
                graph.feed(dtype, &parts);
            }
        }
        let (graph, used) = graph.output(0);
        Ok((graph, used.iter().map(|&input| inputs[input]).collect()))
    }

    pub fn transform(
        &mut self,
        mut input: Id,
        axes: &[usize],
        (kind, direction, norm): (Kind, Direction, Norm),
        real_len: Option<usize>,
    ) -> Result<Id> {
        let mut signal = self.nodes[input].shape.clone();
        if let (Some(&axis), Some(len)) = (axes.last(), real_len) {
            let (given, bins) = (std::mem::replace(&mut signal[axis], len), len / 2 + 1);
            input = self.strided(input, axis, 0, 1, given.min(bins))?;
            input = self.pad(input, axis, 0, bins.saturating_sub(given))?;
        }
        check_axes(kind, &signal, axes)?;
        if !self.form.splits_transforms || axes.len() < 2 {
            return self.transform_lines(input, axes, (kind, direction, norm), real_len);
        }
        // An inverse starts with the axis that a forward transform ends with, so that the two can merge.
        let mut order: Vec<usize> = (0..axes.len()).collect();
        if direction == Direction::Forward {
            order.reverse();
        }
        order.into_iter().try_fold(input, |input, at| match at + 1 == axes.len() || kind != Kind::Real {
            true => self.transform_lines(input, &axes[at..=at], (kind, direction, norm), real_len),
            false => self.transform_lines(input, &axes[at..=at], (Kind::Complex, direction, norm), None),
        })
    }

    /// One transform. Lines that are all padding stay zero, so it leaves them out and pads its result.
    fn transform_lines(
        &mut self,
        mut input: Id,
        axes: &[usize],
        (kind, direction, norm): (Kind, Direction, Norm),
        real_len: Option<usize>,
    ) -> Result<Id> {
        let mut pads = Vec::new();
        while let Node { action: Action::Pad { axis, before }, ref inputs, ref shape, .. } = self.nodes[input] {
            input = inputs[0];
            pads.insert(0, (axis, before, shape[axis] - before - self.nodes[input].shape[axis]));
        }
        let precision = Precision::of(self.nodes[input].dtype);
        if kind == Kind::Complex && !self.nodes[input].dtype.is_complex() {
            input =
                self.map(Graph::clone(&Primitive::Convert(precision.real()).graph(precision.complex())), vec![input])?;
        }
        let pad = |dag: &mut Self, input: Id, along: bool| {
            let mut pads = pads.iter().filter(|pad| axes.contains(&pad.0) == along);
            pads.try_fold(input, |input, &(axis, before, after)| dag.pad(input, axis, before, after))
        };
        input = pad(self, input, true)?;
        if let Some(&last) = axes.last() {
            let (mut shape, mut dtype) = (self.nodes[input].shape.clone(), precision.complex());
            match real_len {
                Some(len) => (shape[last], dtype) = (len, precision.real()),
                None if kind == Kind::Real => shape[last] = shape[last] / 2 + 1,
                None if kind != Kind::Complex => dtype = precision.real(),
                None => {}
            }
            let action = Action::Transform { axes: axes.to_vec(), kind, direction, norm };
            input = self.add(Node { action, inputs: vec![input], shape, dtype })?;
        }
        pad(self, input, false)
    }

    /// A convolution along the last `axis`, reversed, between the power laws of its bias.
    pub fn hankel(&mut self, input: Id, axis: usize, hankel: Hankel, inverse: bool) -> Result<Id> {
        hankel.check()?;
        let len = self.nodes[input].shape[axis];
        let weigh = |dag: &mut Self, id: Id, factored: Factored| {
            if factored != Factored::Spectrum && !hankel.is_biased() {
                return Ok(id);
            }
            let (dtype, shape) = (dag.nodes[id].dtype, vec![dag.nodes[id].shape[axis]]);
            let action = Action::Table(HankelFactors { hankel, inverse, len, factored });
            let table = dag.add(Node { action, inputs: Vec::new(), shape, dtype })?;
            dag.map(Graph::clone(&Primitive::Multiply.graph(dtype)), vec![id, table])
        };
        let signal = weigh(self, input, Factored::Input)?;
        let spectrum = self.transform(signal, &[axis], (Kind::Real, Direction::Forward, Norm::Backward), None)?;
        let spectrum = weigh(self, spectrum, Factored::Spectrum)?;
        let signal = self.transform(spectrum, &[axis], (Kind::Real, Direction::Inverse, Norm::Backward), Some(len))?;
        let reversed = self.strided(signal, axis, len - 1, -1, len)?;
        weigh(self, reversed, Factored::Output)
    }
}

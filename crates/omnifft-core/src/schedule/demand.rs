//! Which elements of its inputs each element of an array depends on.
//!
//! [`links`] says that for one node. Followed back from the results, it gives the part of each array that is read, and the
//! axes along which a call can be cut into chunks.

use std::ops::Range;

use super::{Action, Dag, Form, Node, identity};
use crate::Result;
use crate::spec::{AffineIndex, Function};

/// A range along each axis. None is empty.
pub(super) type Region = Vec<Range<usize>>;

pub(super) fn whole(shape: &[usize]) -> Region {
    shape.iter().map(|&len| 0..len).collect()
}

pub(super) fn points(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

/// What an element of a node reads along one axis of an input.
enum Link {
    /// The element at this function of the node's index, if there is one.
    At(AffineIndex),
    /// The element at the index along `axis`, divided by `by`.
    Quotient {
        axis: usize,
        by: usize,
    },
    Any,
}

/// The link for each axis of `node`'s input number `side`.
fn links(dag: &Dag, node: &Node, side: usize) -> Vec<Link> {
    let shape = &dag.nodes[node.inputs[side]].shape;
    let mut links: Vec<Link> = identity(node.shape.len()).into_iter().map(Link::At).collect();
    let shifted = |axis: usize, by: usize| Link::At(AffineIndex::axis(axis) - by);
    match node.action {
        Action::Argument(_) | Action::Index(_) | Action::Table(_) | Action::Keep => {}
        Action::Map(_) => _ = links.drain(..node.shape.len() - shape.len()),
        Action::View(ref index) => links = index.iter().cloned().map(Link::At).collect(),
        Action::Pad { axis, before } => links[axis] = shifted(axis, before),
        Action::Concatenate { axis } => links[axis] = shifted(axis, side * dag.nodes[node.inputs[0]].shape[axis]),
        Action::Roll { axis, .. } => links[axis] = Link::Any,
        Action::Merge { axis } => {
            _ = links.splice(axis..=axis, [Link::Quotient { axis, by: shape[axis + 1] }, Link::Any])
        }
        Action::Transform { ref axes, .. } => axes.iter().for_each(|&axis| links[axis] = Link::Any),
        Action::Reduce { ref axes, .. } => axes.iter().for_each(|&axis| links.insert(axis, Link::Any)),
        Action::Matmul { ref axes } => axes.iter().for_each(|&axis| links.insert(axis, Link::Any)),
        Action::Lines { operation, axis } if operation.keeps_line() => links[axis] = Link::Any,
        Action::Lines { axis, .. } => links.insert(axis, Link::Any),
    }
    if matches!(node.action, Action::Map(_) | Action::Matmul { .. } | Action::Lines { .. }) {
        let broadcast = links.iter_mut().zip(shape).filter(|(_, len)| **len == 1);
        broadcast.for_each(|(link, _)| *link = Link::Any);
    }
    links
}

/// The part of `node`'s input number `side` that its `region` reads. It may be empty.
fn reads(dag: &Dag, node: &Node, region: &Region, side: usize) -> Region {
    let read = |(link, &len): (Link, &usize)| match link {
        Link::At(index) => {
            let Range { start, end } = index.bounds(region);
            start.clamp(0, len as i128) as usize..end.clamp(0, len as i128) as usize
        }
        Link::Quotient { axis, by } => region[axis].start / by..region[axis].end.div_ceil(by),
        Link::Any => 0..len,
    };
    links(dag, node, side).into_iter().zip(&dag.nodes[node.inputs[side]].shape).map(read).collect()
}

/// For each node, a region that has every element that is read, if any is. `wanted` has a leading part of each result.
pub(super) fn demand(dag: &Dag, wanted: &[&[usize]]) -> Vec<Option<Region>> {
    let mut needed: Vec<Option<Region>> = vec![None; dag.nodes.len()];
    for (id, node) in dag.nodes.iter().enumerate().rev() {
        let as_result = dag.results.iter().position(|&result| result == id).map(|result| whole(wanted[result]));
        include(&mut needed[id], as_result.unwrap_or_else(|| whole(&[0])));
        let Some(region) = needed[id].clone() else { continue };
        for (side, &input) in node.inputs.iter().enumerate() {
            include(&mut needed[input], reads(dag, node, &region, side));
        }
    }
    needed
}

fn include(known: &mut Option<Region>, more: Region) {
    if points(&more) > 0 {
        let known = known.get_or_insert_with(|| more.clone());
        known.iter_mut().zip(more).for_each(|(a, b)| *a = a.start.min(b.start)..a.end.max(b.end));
    }
}

/// Which part of an array some rows need: row `r` has `len` elements along `axis`, from `r·hop` on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cut {
    pub axis: usize,
    pub hop: usize,
    pub len: usize,
}

impl Cut {
    /// Each row is one element along `axis`.
    pub fn along(axis: usize) -> Self {
        Self { axis, hop: 1, len: 1 }
    }

    /// The elements that this many rows need.
    pub fn span(&self, rows: usize) -> usize {
        (rows - 1) * self.hop + self.len
    }
}

/// An axis that every result has, along which each row is computed as the first is, from its own part of the arguments.
pub(crate) struct RowAxis {
    pub position: usize,
    /// For each argument, `None` if every row may need all of it.
    pub inputs: Vec<Option<Cut>>,
}

/// The axes along which a call of `function` can be cut. No two cut the same axis of an argument.
pub(crate) fn row_axes(function: &Function, input_shapes: &[&[usize]]) -> Result<Vec<RowAxis>> {
    let dag = Dag::new(function, input_shapes, Form::default())?;
    let shapes: Vec<&[usize]> = dag.results.iter().map(|&id| &dag.nodes[id].shape[..]).collect();
    let needed = demand(&dag, &shapes);
    let mut axes: Vec<RowAxis> = Vec::new();
    for (position, &len) in shapes[0].iter().enumerate() {
        let is_common = len > 1 && shapes.iter().all(|shape| shape.get(position) == Some(&len) && !shape.contains(&0));
        let Some(mut inputs) = is_common.then(|| follow(&dag, &needed, position)).flatten() else { continue };
        inputs.truncate(input_shapes.len());
        let clash = |(a, b): (&Option<Cut>, &Option<Cut>)| a.zip(*b).is_some_and(|(a, b)| a.axis == b.axis);
        if !axes.iter().any(|earlier| earlier.inputs.iter().zip(&inputs).any(clash)) {
            axes.push(RowAxis { position, inputs });
        }
    }
    Ok(axes)
}

/// Whether `node` treats an element differently for where it is along `axis`, or makes it of others along that axis.
fn works_along(node: &Node, along: usize) -> bool {
    match node.action {
        Action::Index(ref index) => index.step(along) != 0,
        Action::Table(_) => true,
        Action::Pad { axis, .. }
        | Action::Concatenate { axis }
        | Action::Roll { axis, .. }
        | Action::Merge { axis } => axis == along,
        Action::Transform { ref axes, .. } => axes.contains(&along),
        Action::Lines { operation, axis } => operation.keeps_line() && axis == along,
        Action::Argument(_) | Action::Map(_) | Action::View(_) | Action::Keep => false,
        Action::Reduce { .. } | Action::Matmul { .. } => false,
    }
}

/// The cut of each node that the rows along this axis of the results need, unless they cannot be cut.
fn follow(dag: &Dag, needed: &[Option<Region>], position: usize) -> Option<Vec<Option<Cut>>> {
    // For each node: nothing yet, or what its readers so far agree on.
    let mut cuts: Vec<Option<Option<Cut>>> = vec![None; dag.nodes.len()];
    dag.results.iter().for_each(|&id| cuts[id] = Some(Some(Cut::along(position))));
    for (id, node) in dag.nodes.iter().enumerate().rev() {
        let Some(cut) = cuts[id] else { continue };
        if cut.is_some_and(|cut| works_along(node, cut.axis)) {
            return None;
        }
        for (side, &input) in node.inputs.iter().enumerate().filter(|&(_, &input)| needed[input].is_some()) {
            let own = cut.map_or(Some(None), |cut| cut_of_input(dag, node, side, cut))?;
            (*cuts[input].get_or_insert(own) == own).then_some(())?;
        }
    }
    Some(cuts.into_iter().map(Option::flatten).collect())
}

/// What a `cut` of `node` is in one of its inputs: none if all rows read the same. It fails unless the first row reads
/// from the input's start, and the later ones further on.
fn cut_of_input(dag: &Dag, node: &Node, side: usize, cut: Cut) -> Option<Option<Cut>> {
    let moving = links(dag, node, side).into_iter().enumerate().filter_map(|(axis, link)| match link {
        Link::At(index) if index.step(cut.axis) != 0 => Some((axis, index)),
        _ => None,
    });
    let [(axis, index)] = &Vec::from_iter(moving)[..] else { return Some(None) };
    let mut first_row = whole(&node.shape);
    first_row[cut.axis] = 0..cut.len;
    let (step, read) = (usize::try_from(index.step(cut.axis)).ok()?, index.bounds(&first_row));
    (read.start == 0).then_some(Some(Cut { axis: *axis, hop: cut.hop * step, len: read.end as usize }))
}

//! Finds the part of each array that the results depend on.

use std::ops::Range;

use super::dag::{Action, Dag, Node};

/// A range along each axis. None is empty.
pub(super) type Region = Vec<Range<usize>>;

pub(super) fn whole(shape: &[usize]) -> Region {
    shape.iter().map(|&len| 0..len).collect()
}

pub(super) fn points(region: &[Range<usize>]) -> usize {
    region.iter().map(Range::len).product()
}

/// The part of `node`'s input number `side` that its `region` reads. It may be empty.
fn reads(dag: &Dag, node: &Node, region: &Region, side: usize) -> Region {
    let shape = &dag.nodes[node.inputs[side]].shape;
    let mut wanted = region.clone();
    let mut shift = |axis: usize, by: usize| {
        let [start, end] = [region[axis].start, region[axis].end].map(|end| end.saturating_sub(by).min(shape[axis]));
        wanted[axis] = start..end;
    };
    match node.action {
        Action::Argument(_) | Action::Index(_) | Action::Table(_) | Action::Keep => {}
        Action::Map(_) => {
            let own = |(range, &len): (&Range<usize>, &usize)| if len == 1 { 0..1 } else { range.clone() };
            wanted = region[region.len() - shape.len()..].iter().zip(shape).map(own).collect();
        }
        Action::View(ref index) => {
            wanted =
                index.iter().map(|form| form.bounds(region)).map(|at| at.start as usize..at.end as usize).collect();
        }
        Action::Pad { axis, before } => shift(axis, before),
        Action::Concatenate { axis } => shift(axis, side * dag.nodes[node.inputs[0]].shape[axis]),
        Action::Roll { axis, .. } => wanted[axis] = 0..shape[axis],
        Action::Merge { axis } => {
            let (Range { start, end }, inner) = (&region[axis], shape[axis + 1]);
            wanted.splice(axis..=axis, [start / inner..end.div_ceil(inner), 0..inner]);
        }
        Action::Transform { ref axes, .. } => axes.iter().for_each(|&axis| wanted[axis] = 0..shape[axis]),
        Action::Reduce { ref axes, .. } => axes.iter().for_each(|&axis| wanted.insert(axis, 0..shape[axis])),
    }
    wanted
}

/// For each node, a region that has every element that is read, if any is.
pub(super) fn demand(dag: &Dag) -> Vec<Option<Region>> {
    let mut needed: Vec<Option<Region>> = vec![None; dag.nodes.len()];
    for (id, node) in dag.nodes.iter().enumerate().rev() {
        if dag.results.contains(&id) && node.len() > 0 {
            needed[id] = Some(whole(&node.shape));
        }
        let Some(region) = needed[id].clone() else { continue };
        for (side, &input) in node.inputs.iter().enumerate() {
            let wanted = reads(dag, node, &region, side);
            if points(&wanted) > 0 {
                let known = needed[input].get_or_insert_with(|| wanted.clone());
                known.iter_mut().zip(wanted).for_each(|(a, b)| *a = a.start.min(b.start)..a.end.max(b.end));
            }
        }
    }
    needed
}

//! Finds the axes along which a function can be applied to some rows of its arguments at a time.

use super::Signature;
use super::dag::Dag;
use super::operation::Operation;
use crate::Result;
use crate::layout::{resolve_axes, resolve_axis};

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

/// An axis that every result has, along which its rows do not depend on one another.
pub(crate) struct Axis {
    pub position: usize,
    /// For each argument, `None` if every row needs all of it.
    pub inputs: Vec<Option<Cut>>,
}

pub(crate) struct Rows {
    /// Those of the results.
    pub shapes: Vec<Vec<usize>>,
    pub axes: Vec<Axis>,
}

impl Rows {
    pub fn new(signature: &Signature) -> Result<Self> {
        let dag = Dag::new(signature, false)?;
        let shapes: Vec<_> = dag.results.iter().map(|&id| dag.nodes[id].shape.clone()).collect();
        let is_common = |&position: &usize| {
            let len = shapes[0][position];
            len > 1 && shapes.iter().all(|shape| shape.get(position) == Some(&len) && !shape.contains(&0))
        };
        let axes = (0..shapes[0].len()).filter(is_common).filter_map(|position| follow(signature, &dag, position));
        Ok(Self { axes: axes.collect(), shapes })
    }
}

/// What a cut of an operation's result is in its arguments of this rank, unless the operation works along that axis.
fn through(operation: &Operation, rank: usize, cut: Cut) -> Option<Cut> {
    let find = |axis: isize| resolve_axis(axis, rank).ok();
    let apart = |axes: Option<&[isize]>| (!resolve_axes(axes, rank).ok()?.contains(&cut.axis)).then_some(cut.axis);
    let axis = match *operation {
        Operation::Pad { before: 0, after: 0, .. } => cut.axis,
        Operation::Pad { axis, .. }
        | Operation::PadTo { axis, .. }
        | Operation::Slice { axis, .. }
        | Operation::Step { axis, .. }
        | Operation::Concatenate(axis) => apart(Some(&[axis]))?,
        Operation::Roll { ref axes, .. } | Operation::Transform { ref axes, .. } => apart(axes.as_deref())?,
        Operation::Hankel { .. } => apart(Some(&[-1]))?,
        Operation::Frames { axis, len, hop } => match cut.axis.checked_sub(find(axis)?) {
            None => cut.axis,
            Some(0) => return Some(Cut { hop: cut.hop * hop, len: (cut.len - 1) * hop + len, ..cut }),
            Some(1) => return None,
            Some(_) => cut.axis - 1,
        },
        Operation::NewAxis(axis) => cut.axis - usize::from(cut.axis > resolve_axis(axis, rank + 1).ok()?),
        Operation::SwapAxes([a, b]) => [[a, b], [b, a]]
            .iter()
            .find(|pair| find(pair[0]) == Some(cut.axis))
            .map_or(Some(cut.axis), |pair| find(pair[1]))?,
        Operation::MergeAxes(axis) => apart(Some(&[axis]))? + usize::from(cut.axis > find(axis)?),
        Operation::Index(_) => return None,
        Operation::Reduce { ref axes, .. } => {
            let folded = resolve_axes(axes.as_deref(), rank).ok()?;
            (0..rank).filter(|axis| !folded.contains(axis)).nth(cut.axis)?
        }
    };
    Some(Cut { axis, ..cut })
}

/// Follows an axis of the results back to the arguments.
fn follow(signature: &Signature, dag: &Dag, position: usize) -> Option<Axis> {
    let (function, shape) = (&signature.function, |id: usize| &dag.nodes[id].shape);
    // For each argument and each operation's result: nothing yet, or how it is needed. All uses must agree.
    let mut needs: Vec<Option<Option<Cut>>> = vec![None; dag.leaves.len()];
    let need = |needs: &mut [Option<Option<Cut>>], output: usize, rank: usize, cut: Option<Cut>| {
        let mut leaves = function.graph.output(output).1.into_iter().chain(function.sources[output].iter().copied());
        leaves.try_for_each(|leaf| {
            let own = shape(dag.leaves[leaf]);
            let cut = cut.and_then(|cut| Some(Cut { axis: (cut.axis + own.len()).checked_sub(rank)?, ..cut }));
            let cut = cut.filter(|cut| own[cut.axis] > 1);
            (*needs[leaf].get_or_insert(cut) == cut).then_some(())
        })
    };
    for (result, &id) in dag.results.iter().enumerate() {
        need(&mut needs, result, shape(id).len(), Some(Cut::along(position)))?;
    }
    let mut output = function.graph.outputs().len();
    for (index, operation) in function.operations.iter().enumerate().rev() {
        output -= operation.arity();
        let rank = shape(dag.operands[index][0]).len();
        let cut = match (needs[function.arguments() + index], operation) {
            (Some(Some(cut)), _) => Some(through(operation, rank, cut)?),
            // Indices take only their argument's shape, which is checked below.
            (None, _) | (_, Operation::Index(_)) => continue,
            (Some(None), _) => None,
        };
        (output..output + operation.arity()).try_for_each(|output| need(&mut needs, output, rank, cut))?;
    }
    let inputs: Vec<_> = needs[..function.arguments()].iter().map(|need| need.flatten()).collect();
    // Some rows must give every array that is needed the shape that is expected of it. One row alone would broadcast.
    let fits = |rows: usize| {
        let shorten = |shape: &mut [usize], cut: Option<Cut>| cut.inspect(|cut| shape[cut.axis] = cut.span(rows));
        let mut piece = signature.clone();
        for (input, &cut) in piece.inputs.iter_mut().zip(&inputs) {
            input.iter_mut().for_each(|input| _ = shorten(&mut input.layout.shape, cut));
        }
        let Ok(piece) = Dag::new(&piece, false) else { return false };
        needs.iter().enumerate().filter_map(|(leaf, need)| Some((leaf, (*need)?))).all(|(leaf, cut)| {
            let mut expected = shape(dag.leaves[leaf]).clone();
            shorten(&mut expected, cut);
            piece.nodes[piece.leaves[leaf]].shape == expected
        }) && piece.results.iter().all(|&id| piece.nodes[id].shape[position] == rows)
    };
    (fits(1) && fits(2)).then_some(Axis { position, inputs })
}

//! What a device is asked to compile.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::sync::Arc;

use omnifft_ir::DType;
use omnifft_ir::graph::{Graph, Op};
use omnifft_ir::reducer::Reducer;

use super::{Formula, Lines, Place};
use crate::layout::{Layout, LoopNest, packed_strides, pick_axes};
use crate::support::sort::sort_few_by_key;

/// What a kernel is to do, with its loops. Internal: it changes between releases.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum KernelSpec {
    /// `graph` at every point of `nest`, whose operands are the inputs and then the outputs. An
    /// input that is `by_value` arrives as a value. `aligned` says that every other
    /// operand starts on a multiple of 16 bytes.
    Map { graph: Arc<Graph>, nest: LoopNest, by_value: Vec<bool>, aligned: bool },
    /// Reduces one line at every point of `lines`, whose operands are the input and the output. A
    /// line's elements are the first operand of `along`, which has at least one point. With a `source` there is no input,
    /// and its strides are only those of the source's largest array.
    Reduce { reducer: Arc<Reducer>, lines: LoopNest, along: LoopNest, source: Option<Source> },
    /// Products of matrices. Its arguments are the two factors and the output.
    Matmul(Matmul),
    /// Running sums, medians, or lookups.
    Lines(Lines),
    /// `formula` at every point of `shape`, with one store for each of its outputs.
    Formula { shape: Vec<usize>, formula: Formula, stores: Vec<Place> },
}

/// The formula that gives the elements of a reduction.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// It has one output, and no guards.
    pub formula: Formula,
    /// Its axis for each loop over the lines. If there is none, there is one loop of one point.
    pub kept: Vec<usize>,
    /// The same for the loops along a line.
    pub reduced: Vec<usize>,
    /// The number of the argument that is the output.
    pub output: usize,
}

/// Products of real matrices, whose every index may be several loops.
#[derive(Clone, Debug, PartialEq)]
pub struct Matmul {
    /// `f32` or `f64`.
    pub dtype: DType,
    /// Its operands are the two factors and the output.
    pub batch: LoopNest,
    /// For each factor, the loops that only it has. Their operands are that factor and the output.
    pub sides: [LoopNest; 2],
    /// The loops that are summed over. Their operands are the two factors.
    pub inner: LoopNest,
}

impl Matmul {
    /// The products of `factors` at the points of `shape`, summed along the axes whose bits are set.
    pub(crate) fn new(shape: &[usize], axes: u32, [first, second]: &[Place; 2], to: &Place) -> Self {
        let nest = |mask: u32, places: &[&Place]| {
            let strides = Vec::from_iter(places.iter().map(|place| pick_axes(&place.at.strides(shape.len()), mask)));
            LoopNest::new(&pick_axes(shape, mask), &Vec::from_iter(strides.iter().map(|strides| &strides[..])))
        };
        let lacking = |place: &Place| {
            (0..shape.len()).filter(|&axis| place.at.step(axis) == 0).fold(0, |mask, axis| mask | 1 << axis) & !axes
        };
        let (rows, columns) = (lacking(second), lacking(first) & !lacking(second));
        Self {
            dtype: to.dtype,
            batch: nest(!(axes | rows | columns), &[first, second, to]),
            sides: [nest(rows, &[first, to]), nest(columns, &[second, to])],
            inner: nest(axes, &[first, second]),
        }
    }
}

/// Whether the order of a line's elements counts.
fn is_ordered(reducer: &Reducer) -> bool {
    !reducer.commutative || reducer.start.has(|op| op == Op::Position)
}

impl KernelSpec {
    /// Reduces `formula` over `shape` along the axes whose bits are set, into argument number `output`, which lies as `to`.
    pub(crate) fn reduction_of(
        reducer: &Arc<Reducer>,
        (formula, shape): (Formula, &[usize]),
        axes: u32,
        (to, output): (&Place, usize),
    ) -> Self {
        let largest = formula.places().max_by_key(|place| place.elements(shape));
        let strides = largest.map_or_else(|| packed_strides(shape).to_vec(), |place| place.at.strides(shape.len()));
        // An axis that it is broadcast along goes outermost.
        let strides = Vec::from_iter(strides.into_iter().map(|stride| if stride == 0 { isize::MAX } else { stride }));
        let [mut kept, mut reduced] =
            [!axes, axes].map(|mask| pick_axes(&Vec::from_iter(0..shape.len()), mask).to_vec());
        sort_few_by_key(&mut kept, |&axis| Reverse(strides[axis].unsigned_abs()));
        if !is_ordered(reducer) {
            sort_few_by_key(&mut reduced, |&axis| Reverse(strides[axis].unsigned_abs()));
        }
        let nest = |axes: &[usize]| match axes {
            [] => LoopNest { shape: vec![1], strides: vec![vec![isize::MAX], vec![1]] },
            _ => LoopNest {
                shape: axes.iter().map(|&axis| shape[axis]).collect(),
                strides: [&strides, &to.at.strides(shape.len())]
                    .map(|all| axes.iter().map(|&at| all[at]).collect())
                    .into(),
            },
        };
        let (lines, along) = (nest(&kept), nest(&reduced));
        Self::Reduce { reducer: reducer.clone(), lines, along, source: Some(Source { formula, kept, reduced, output }) }
    }

    /// Reduces `from` along the axes whose bits are set, into an output with the strides `to` along the others.
    pub(crate) fn reduction(reducer: &Arc<Reducer>, from: &Layout, axes: u32, to: &[isize]) -> Self {
        let lines = LoopNest::new(&pick_axes(&from.shape, !axes), &[&pick_axes(&from.strides, !axes), to]);
        let (shape, strides) = (pick_axes(&from.shape, axes), pick_axes(&from.strides, axes));
        // The loops follow the last strides given: memory's, unless the order of the elements counts.
        let order = if is_ordered(reducer) { packed_strides(&shape) } else { strides.clone() };
        Self::Reduce {
            reducer: reducer.clone(),
            lines,
            along: LoopNest::new(&shape, &[&strides, &order]),
            source: None,
        }
    }
}

impl Display for KernelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graph, points) = match self {
            Self::Map { graph, nest, .. } => (graph, nest.points()),
            Self::Formula { formula, shape, .. } => (&formula.graph, shape.iter().product()),
            Self::Reduce { reducer, lines, along, source } => {
                let (len, dtype, batch) = (along.points(), reducer.input(), lines.points());
                let math = if source.is_some() { " with its math" } else { "" };
                return write!(f, "kernel: reduction of {len} {dtype}{math}, batch {batch}");
            }
            Self::Lines(Lines { operation, dtype, batch, len, .. }) => {
                return write!(f, "kernel: {operation} along {len} {dtype}, batch {}", batch.points());
            }
            Self::Matmul(Matmul { dtype, batch, sides: [rows, columns], inner }) => {
                let [batch, rows, columns, inner] = [batch, rows, columns, inner].map(LoopNest::points);
                return write!(f, "kernel: matrix product, {rows}×{inner} by {inner}×{columns} {dtype}, batch {batch}");
            }
        };
        write!(f, "kernel: elementwise, {points} {}", graph.outputs()[0])
    }
}

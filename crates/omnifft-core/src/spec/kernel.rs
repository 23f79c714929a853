//! What a device is asked to compile.

use std::fmt::{self, Display};
use std::sync::Arc;

use omnifft_ir::graph::{Graph, Op};
use omnifft_ir::reducer::Reducer;

use super::{Formula, Place};
use crate::layout::{Layout, LoopNest, packed_strides, pick_axes};

/// What a kernel is to do, with its loops. Internal: it changes between releases.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum KernelSpec {
    /// `graph` at every point of `nest`, whose operands are the inputs and then the outputs. An
    /// input that is `by_value` arrives as a value. `aligned` says that every other
    /// operand starts on a multiple of 16 bytes.
    Map { graph: Arc<Graph>, nest: LoopNest, by_value: Vec<bool>, aligned: bool },
    /// Reduces one line at every point of `lines`, whose operands are the input and the output. A
    /// line's elements are the first operand of `along`, which has at least one point.
    Reduce { reducer: Arc<Reducer>, lines: LoopNest, along: LoopNest },
    /// `formula` at every point of `shape`, with one store for each of its outputs.
    Formula { shape: Vec<usize>, formula: Formula, stores: Vec<Place> },
}

impl KernelSpec {
    /// Reduces `from` along the axes whose bits are set, into an output with the strides `to` along the others.
    pub(crate) fn reduction(reducer: &Arc<Reducer>, from: &Layout, axes: u32, to: &[isize]) -> Self {
        let lines = LoopNest::new(&pick_axes(&from.shape, !axes), &[&pick_axes(&from.strides, !axes), to]);
        let (shape, strides) = (pick_axes(&from.shape, axes), pick_axes(&from.strides, axes));
        // The loops follow the last strides given: memory's, unless the order of the elements counts.
        let in_order = !reducer.commutative || reducer.start.has(|op| op == Op::Position);
        let along =
            LoopNest::new(&shape, &[&strides, &if in_order { packed_strides(&shape) } else { strides.clone() }]);
        Self::Reduce { reducer: reducer.clone(), lines, along }
    }
}

impl Display for KernelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (graph, points) = match self {
            Self::Map { graph, nest, .. } => (graph, nest.points()),
            Self::Formula { formula, shape, .. } => (&formula.graph, shape.iter().product()),
            Self::Reduce { reducer, lines, along } => {
                return write!(
                    f,
                    "kernel: reduction of {} {}, batch {}",
                    along.points(),
                    reducer.input(),
                    lines.points()
                );
            }
        };
        write!(f, "kernel: elementwise, {points} {}", graph.outputs()[0])
    }
}

//! How many points each thread of an elementwise kernel takes.

use omnifft_core::internal::LoopNest;
use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

/// The instructions that the copies of a graph in one thread may add up to.
const UNROLLED_WEIGHT: usize = 500;

/// The neighbouring points that a thread takes together, and how many such vectors it takes.
pub(crate) fn geometry(graph: &Graph, nest: &LoopNest, arrays: &[(usize, DType)], aligned: bool) -> (usize, usize) {
    let widest = arrays.iter().map(|(_, dtype)| dtype.size()).max().unwrap_or(16);
    let copies = (UNROLLED_WEIGHT / graph.weight().max(1)).max(1);
    let inner = nest.shape.len() - 1;
    let width = (16 / widest).min(1 << copies.ilog2());
    let fits = |&(operand, _): &(usize, DType)| match nest.strides[operand].split_at(inner) {
        (outer, [1]) => outer.iter().all(|stride| stride % width as isize == 0),
        (_, stride) => stride == [0],
    };
    match aligned && (inner == 0 || nest.shape[inner].is_multiple_of(width)) && arrays.iter().all(fits) {
        true => (width, (copies / width).clamp(1, 2)),
        false => (1, copies.min(4)),
    }
}

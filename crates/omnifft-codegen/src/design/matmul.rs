//! Divides a product of matrices into tiles. A work group has one tile of results, and each thread keeps some rows and
//! columns of it in registers. Where tiles are too few to fill the device, the terms are cut into segments too.

use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Matmul;

use crate::Limits;

/// The bytes along each side of a thread's results, and of a tile.
const THREAD_SIDE_BYTES: usize = 32;
const TILE_SIDE_BYTES: usize = 512;

/// The most terms that a group holds in shared memory at a time.
const DEPTH: usize = 16;

/// Sums of this many terms are added to a second sum, which keeps the error of long ones down. A segment has at least as many.
pub(crate) const RUN: usize = 256;

/// The rows or the columns.
pub(crate) struct Side<'a> {
    /// The number of the factor that has them.
    pub factor: usize,
    pub nest: &'a LoopNest,
    /// The threads along this side of a tile, and the results of each.
    pub threads: usize,
    pub each: usize,
    /// Whether neighbouring terms are nearer in memory than neighbours along this side.
    pub runs_along_terms: bool,
}

impl Side<'_> {
    pub fn tile_len(&self) -> usize {
        self.threads * self.each
    }

    pub fn tiles(&self) -> usize {
        self.nest.points().div_ceil(self.tile_len())
    }
}

pub(crate) struct Tiling<'a> {
    pub matmul: &'a Matmul,
    /// Neighbouring threads have neighbouring columns, which are the side that is nearer in the output.
    pub rows: Side<'a>,
    pub columns: Side<'a>,
    pub depth: usize,
    pub segments: usize,
    /// The terms in a segment.
    pub segment_len: usize,
    /// Whether neighbouring matrices share lines of the cache, so that neighbouring groups should take them.
    pub batch_is_near: bool,
}

fn step(nest: &LoopNest, operand: usize) -> usize {
    if nest.points() > 1 { nest.strides[operand][nest.shape.len() - 1].unsigned_abs() } else { usize::MAX }
}

impl<'a> Tiling<'a> {
    pub fn new(matmul: &'a Matmul, limits: &Limits) -> Self {
        let Matmul { dtype, batch, sides, inner } = matmul;
        let side = |factor: usize, threads: usize| {
            let (nest, most) =
                (&sides[factor], (THREAD_SIDE_BYTES.min(TILE_SIDE_BYTES / threads) / dtype.size()).max(1));
            let each = nest.points().div_ceil(threads * nest.points().div_ceil(threads * most));
            Side { factor, nest, threads, each, runs_along_terms: step(inner, factor) < step(nest, 0) }
        };
        let (threads, has_columns) = (limits.usual_threads(), usize::from(step(&sides[1], 1) <= step(&sides[0], 1)));
        let [height, width] = [1 - has_columns, has_columns].map(|factor| sides[factor].points().next_power_of_two());
        let across = (1 << (threads.ilog2() / 2)).max(threads / height).min(width).min(threads);
        let (rows, columns) = (side(1 - has_columns, threads / across), side(has_columns, across));
        // The tiles' offsets take some shared memory too.
        let bytes = |depth: usize| (rows.tile_len() + columns.tile_len() + 8) * (depth * dtype.size() + 16);
        let depth = (0..=DEPTH.ilog2())
            .map(|power| 1 << power)
            .rfind(|&depth| bytes(depth) <= limits.shared_bytes.min(32 << 10));
        let wanted = (4 * limits.units).div_ceil(batch.points() * rows.tiles() * columns.tiles());
        let segment_len = inner.points().div_ceil(wanted).next_multiple_of(RUN);
        Self {
            batch_is_near: (0..2).any(|factor| step(batch, factor) < step(inner, factor).min(step(&sides[factor], 0))),
            segments: inner.points().div_ceil(segment_len),
            depth: depth.unwrap_or(1),
            matmul,
            rows,
            columns,
            segment_len,
        }
    }

    /// The number of results.
    pub fn results(&self) -> usize {
        self.matmul.batch.points() * self.rows.nest.points() * self.columns.nest.points()
    }

    /// The room for each segment's sums.
    pub fn scratch_bytes(&self) -> usize {
        if self.segments > 1 { self.segments * self.results() * self.matmul.dtype.size() } else { 0 }
    }
}

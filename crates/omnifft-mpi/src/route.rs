//! The stages of a distributed transform and their pieces, as plain data that is the same on every rank.
//!
//! A stage transforms along axes that every rank has whole. The first goes between the signal and a *middle* array,
//! the last between that and the spectrum, and any other works on the middle array in place. The inverse runs them
//! backwards. All regions are in the spectrum's coordinates.

use std::ops::Range;

use crate::layout::{Layout, PerAxis, Region};

/// A piece takes columns in multiples of this, which fill cache lines and SIMD registers.
const COLUMNS: usize = 16;

/// How a stage cuts each rank's block into pieces, one for each round.
#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    /// The axes that the stage transforms.
    pub axes: Range<usize>,
    pub layout: Layout,
    /// The shape of the largest piece.
    tile: PerAxis<usize>,
    /// The pieces along each axis of the largest block.
    counts: PerAxis<usize>,
}

impl Tiling {
    /// Pieces of at most `budget` values, unless one transform alone is larger.
    fn new(layout: Layout, axes: Range<usize>, budget: usize) -> Self {
        let largest = layout.block(0).shape();
        let mut tile = largest.clone();
        let mut room = budget / largest[axes.clone()].iter().product::<usize>();
        for axis in (0..tile.len()).rev().filter(|axis| !axes.contains(axis)) {
            let fitting = if room > COLUMNS { room - room % COLUMNS } else { room.max(1) };
            tile[axis] = if room >= largest[axis] { largest[axis] } else { fitting };
            room /= largest[axis];
        }
        let counts = largest.iter().zip(&tile).map(|(len, &step)| len.div_ceil(step)).collect();
        Self { axes, layout, tile, counts }
    }

    pub fn rounds(&self) -> usize {
        self.counts.iter().product()
    }

    /// What `rank` transforms in `round`, which may be nothing.
    pub fn piece(&self, rank: usize, mut round: usize) -> Region {
        let mut piece = self.layout.block(rank);
        for (axis, range) in piece.0.iter_mut().enumerate().rev() {
            let start = range.end.min(range.start + round % self.counts[axis] * self.tile[axis]);
            *range = start..range.end.min(start + self.tile[axis]);
            round /= self.counts[axis];
        }
        piece
    }

    /// The shapes that the pieces of `rank` have: along each axis, a whole tile or the remainder.
    pub fn piece_shapes(&self, rank: usize) -> Vec<PerAxis<usize>> {
        let mut shapes = vec![PerAxis::new()];
        for (&len, &step) in self.layout.block(rank).shape().iter().zip(&self.tile) {
            let lens = [if len >= step { step } else { 0 }, len % step].into_iter().filter(|&len| len > 0);
            shapes = lens.flat_map(|len| shapes.iter().map(move |shape| [shape, &[len][..]].concat().into())).collect();
        }
        shapes
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// In the order of the forward transform.
    pub stages: Vec<Tiling>,
    pub signal: Layout,
    pub spectrum: Layout,
    /// The layout of the middle array, for the forward and for the inverse transform.
    pub middle: [Layout; 2],
}

impl Route {
    /// The route to a spectrum of `shape`, in pieces of `budget` values.
    pub fn new(shape: &[usize], grid: [usize; 2], transposed: bool, budget: usize) -> Self {
        let layout = |whole| Layout::new(shape, grid, whole);
        let stage = |axes: Range<usize>| Tiling::new(layout(axes.start), axes, budget);
        let signal = layout(shape.len() - 1);
        let spectrum = if transposed { layout(0) } else { signal.clone() };
        // A slab's planes are finished while they are in cache, if one fits in a piece.
        if signal == layout(1) && (shape.len() == 2 || shape[1] * shape[2] <= budget) {
            // With no stage between the two, the middle array can be the output itself.
            let middle = [spectrum.clone(), signal.clone()];
            return Self { stages: vec![stage(1..shape.len()), stage(0..1)], signal, spectrum, middle };
        }
        Self { stages: vec![stage(2..3), stage(1..2), stage(0..1)], signal, spectrum, middle: [layout(1), layout(1)] }
    }

    /// The values in the largest piece of any rank.
    pub fn piece_len(&self) -> usize {
        self.stages.iter().map(|stage| stage.tile.iter().product()).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fill_each_block_within_the_budget() {
        for (shape, grid) in [(&[7, 90][..], [3, 1]), (&[5, 6, 41], [2, 3]), (&[2, 9, 4], [4, 1])] {
            for budget in [0, 10, 130, 1000] {
                for stage in Route::new(shape, grid, false, budget).stages {
                    let line: usize = shape[stage.axes.clone()].iter().product();
                    for rank in 0..grid[0] * grid[1] {
                        let mut pieces: Vec<_> = (0..stage.rounds()).map(|round| stage.piece(rank, round)).collect();
                        pieces.retain(|piece| !piece.is_empty());
                        assert_eq!(pieces.iter().map(Region::len).sum::<usize>(), stage.layout.block(rank).len());
                        assert!(pieces.iter().all(|piece| piece.len() <= budget.max(line)));
                        assert!(pieces.iter().all(|piece| stage.piece_shapes(rank).contains(&piece.shape())));
                    }
                }
            }
        }
    }

    #[test]
    fn only_slabs_whose_planes_fit_take_two_axes_at_once() {
        let stages = |grid, budget| Route::new(&[8, 8, 8], grid, false, budget).stages.len();
        assert_eq!([stages([4, 1], 64), stages([4, 1], 63), stages([2, 2], 512)], [2, 3, 3]);
    }
}

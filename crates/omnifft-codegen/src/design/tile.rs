//! Which lines a work group takes.
//!
//! A *tile* is cut from one batch loop, or from the segments of one line. It has a few neighbouring *places* along that, and
//! each place has one of these:
//!
//! - A line.
//! - A segment and its mirror image, so that bins k and n − k of a long real transform meet.
//! - In a chain, all the lines of a block.

use omnifft_core::internal::LoopNest;

use super::pass::Pass;
use super::transform::LineTransform;

#[derive(Clone, Debug)]
pub(crate) struct Tile {
    /// The batch loop that it is cut from. With `None` it is cut from the segments.
    pub cut: Option<usize>,
    /// That loop and those within a block, in the order in which they count its lines, fastest first.
    pub loops: Vec<usize>,
    pub mirror: Option<Mirror>,
    /// For a long line, a batch loop along which a hook reads the same large array. Work groups take that loop first, while
    /// their part of the array is in cache.
    pub rereading: Option<usize>,
}

/// What the choice of a geometry needs to know of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    /// The places to cut from. With `None` the kernel serves any number, so that a new batch count compiles nothing.
    pub places: Option<usize>,
    /// The lines at each place.
    pub depth: usize,
    /// Whether the lines that are neighbours in memory are those of neighbouring places, and not those of one.
    pub runs_along_cut: bool,
}

/// The pairs of segments that hold opposite bins of a transform. Segment `s` has the bins `s`, `s + segments` and so on.
///
/// Pair `m` has the segments `first + m` and `second − m`, modulo their number. If those two are equal, that segment is its own
/// mirror image. It then shares pair 0 with the other such segment, if there is one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mirror {
    pub first: usize,
    pub second: usize,
}

impl Mirror {
    /// For a transform of `n` points.
    pub fn new(n: usize, segments: usize) -> Self {
        let sum = n % segments;
        let sum = if sum % 2 == 1 && segments % 2 == 1 { sum + segments } else { sum };
        Self { first: sum.div_ceil(2), second: sum / 2 }
    }
}

impl Tile {
    /// The segments of a line, or their pairs.
    pub fn segment_places(&self, segments: usize) -> usize {
        if self.mirror.is_some() { segments.div_ceil(2) } else { segments }
    }

    /// How many places there are to cut tiles from.
    pub fn places(&self, batch: &[usize], segments: usize) -> usize {
        self.cut.map_or(self.segment_places(segments), |at| batch[at])
    }
}

/// One point for each work group of a kernel, from its first pass and its last, which differ in a chain. The operands are the
/// offsets in the input and the output, the segment, the tile's first place, and the index along each outer loop.
pub(crate) fn groups(first: (&LineTransform, &Pass), last: (&LineTransform, &Pass)) -> LoopNest {
    let (LineTransform { batch, outer, .. }, pass @ Pass { tile, .. }) = first;
    let operands = 4 + outer.len();
    let unit = |operand: usize| -> Vec<isize> { (0..operands).map(|at| (at == operand).into()).collect() };
    let outer_loop = |(number, &at): (usize, &usize)| {
        let mut strides = unit(4 + number);
        [strides[0], strides[1]] = [pass.load.loop_strides[at], last.1.store.loop_strides[last.0.outer[number]]];
        (batch[at], strides)
    };
    let mut loops = Vec::from_iter(outer.iter().enumerate().map(outer_loop));
    loops.extend((pass.segments > 1).then(|| (tile.segment_places(pass.segments), unit(2))));
    let (len, mut strides) = loops.remove(outer.iter().position(|&at| Some(at) == tile.cut).unwrap_or(outer.len()));
    strides[3] = 1;
    strides.iter_mut().for_each(|stride| *stride *= pass.width() as isize);
    tile.rereading.into_iter().for_each(|at| loops[at..].rotate_left(1));
    loops.push((len.div_ceil(pass.width()), strides));
    LoopNest {
        shape: loops.iter().map(|&(len, _)| len).collect(),
        strides: (0..operands).map(|operand| loops.iter().map(|(_, strides)| strides[operand]).collect()).collect(),
    }
}

//! One pass over memory, as plain data.
//!
//! A pass cuts each line of the problem into segments of `len` elements, and transforms each segment.
//! With a given step, element `j` of segment `i` has the index
//! `(i / step)·step·len + i % step + j·step` in its line. That one formula covers both sides of a
//! Stockham pass and the in-place passes of a long convolution.
//!
//! A work group takes a [tile](super::tile): several segments, which inside a kernel are called its lines.

use super::tile::{Extent, Tile};

/// Where a pass reads or writes. Scratch has an offset in elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Area {
    #[default]
    Input,
    Output,
    Scratch(usize),
}

/// How the complex sequence that is transformed relates to memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    /// The values between two passes.
    #[default]
    Raw,
    /// The user's complex values.
    Complex,
    /// Reals, as the real parts.
    Real,
    /// Reals, two to a complex value. They move as one if `aligned`.
    Pairs { aligned: bool },
    /// The first half of a Hermitian sequence.
    Half,
    /// The half spectrum of the reals that the other side holds as [`Format::Pairs`].
    Folded,
}

/// The load or the store of a pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct PassAccess {
    pub slot: Area,
    /// Whether that is the block in shared memory between two legs of a chain.
    pub is_block: bool,
    pub format: Format,
    /// The stride along a line, and along each batch loop, in the slot's own elements.
    pub stride: isize,
    pub loop_strides: Vec<isize>,
    pub step: usize,
    /// With `Some(b)`, scratch between two passes is in bands of `b` columns, so that the pass that takes
    /// columns finds each tile contiguous.
    pub band: Option<usize>,
    /// How many of the user's elements exist, if the rest are padding.
    pub unpadded_len: Option<usize>,
    /// Whether to multiply by Bluestein's chirp. Indices beyond the chirp are padding.
    pub chirp: bool,
    /// Whether index `j` stands for the user's element g^`j`, as in Rader's algorithm.
    pub by_powers: bool,
    /// With `Some(c)`, element `j` of segment `i` is multiplied by w(j·(i % c), c·len).
    pub twiddle: Option<usize>,
}

impl PassAccess {
    /// Whether neighbours along batch loop `at` are closer than neighbours along a line.
    pub fn runs_across(&self, at: usize) -> bool {
        (1..self.stride.unsigned_abs()).contains(&self.loop_strides[at].unsigned_abs())
    }
}

/// What happens between the load and the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    /// One transform.
    Stockham,
    /// A transform, a product with Bluestein's filter, a conjugation, and another transform.
    Bluestein,
    /// Rader's convolution, which transforms `len + 1` points.
    Rader,
    /// The middle of that convolution, where it takes several passes.
    LongRader,
    /// A transform, a user's hook, and the opposite transform.
    Hook,
    /// The same for reals in pairs, whose spectrum is unfolded for the hook.
    RealHook,
}

/// What becomes of a pass's results. With a user's hooks, it can be both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sinks {
    pub stores: bool,
    pub reduces: bool,
    /// The bytes that a thread keeps for each of its values, if it sums across lines.
    pub summed_bytes: usize,
}

impl Sinks {
    pub const STORE: Self = Self { stores: true, reduces: false, summed_bytes: 0 };
}

/// Where a load or a store goes, as far as that bears on its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Memory,
    /// Memory, in runs that start anywhere in a cache line, as the bins of a long half spectrum do.
    Ragged,
    /// Memory, in no order.
    Scattered,
    /// Shared memory, in which each block has room for so many complex values.
    Block {
        pitch: usize,
    },
}

/// All that the choice of a geometry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Workload {
    pub len: usize,
    pub method: Method,
    /// Whether the memory that it loads runs across the lines of a tile, not along them.
    pub loads_columns: bool,
    pub stores_columns: bool,
    /// How far its load and its store go.
    pub reaches: [Reach; 2],
    pub extent: Extent,
    /// If it ends by unfolding a half spectrum, the pairs of bins that a line gives at most.
    pub unfold: Option<usize>,
    /// The complex products that hooks add for each element.
    pub products: usize,
    pub sinks: Sinks,
    /// The bytes of a complex value.
    pub size: usize,
}

/// How a work group computes a tile.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Geometry {
    pub radices: Vec<usize>,
    /// The lines in a tile.
    pub lines: usize,
    pub threads: usize,
    /// Whether real and imaginary parts are exchanged in turn, in half the shared memory.
    pub split: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Only moves values between memory and shared memory, in the order of memory.
    Copy,
    /// Butterflies, after stages whose radices multiply to `done`. If it `turns`, it is both the
    /// last stage of a convolution's first transform and the first stage of its second.
    Butterfly { done: usize, turns: bool },
    /// Takes Z\[k\] and Z\[−k\] to two bins of a real transform.
    Unfold,
}

/// What threads do between two exchanges: each line has `count` items of `width` values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    pub role: Role,
    pub width: usize,
    pub count: usize,
    /// Whether neighbouring threads take neighbouring lines, not neighbouring items.
    pub columns: bool,
}

impl Stage {
    /// The items of each thread.
    pub fn rounds(&self, lines: usize, threads: usize) -> usize {
        (self.count * lines).div_ceil(threads)
    }

    /// The distance between the results of one item. Item `i` starts at `(i / step)·step·width + i % step`.
    pub fn write_step(&self) -> usize {
        if let Role::Butterfly { done, turns: false } = self.role { done } else { 1 }
    }
}

impl Workload {
    /// The room of each block, if it is a leg of a chain.
    pub fn block_pitch(&self) -> Option<usize> {
        self.reaches.iter().find_map(|reach| if let Reach::Block { pitch } = reach { Some(*pitch) } else { None })
    }

    pub fn stages(&self, radices: &[usize]) -> Vec<Stage> {
        let Self { len, loads_columns, stores_columns, .. } = *self;
        let rader = self.method == Method::Rader;
        let stage = |role, width, count| Stage { role, width, count, columns: loads_columns };
        let butterfly = |radix: usize, done, turns| stage(Role::Butterfly { done, turns }, radix, len / radix);
        // A thread that holds a whole row would read and write it in strides.
        let whole_rows = radices.len() == 1;
        let copy = stage(Role::Copy, 1, len + usize::from(rader));
        let turns = !matches!(self.method, Method::Stockham | Method::RealHook);
        let mut stages = Vec::from_iter((rader || (whole_rows && !loads_columns)).then_some(copy));
        for (index, &radix) in radices.iter().enumerate() {
            let turns = turns && index + 1 == radices.len();
            stages.push(butterfly(radix, radices[..index].iter().product(), turns));
        }
        if self.method == Method::RealHook {
            let again = stages[stages.len() - radices.len()..].to_vec();
            stages.push(stage(Role::Unfold, 2, len / 2 + 1));
            stages.extend(again);
        } else if turns {
            // The second transform takes the radices backwards, so it starts where the first ends.
            let back = |index: usize| butterfly(radices[index], radices[index + 1..].iter().product(), false);
            stages.extend((0..radices.len() - 1).rev().map(back));
        }
        match self.unfold {
            Some(pairs) => stages.push(stage(Role::Unfold, 2, pairs)),
            None => stages.extend((rader || (whole_rows && !stores_columns && self.sinks.stores)).then_some(copy)),
        }
        if let [_, .., last] = &mut stages[..] {
            last.columns = stores_columns;
        }
        stages
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub task: Workload,
    pub geometry: Geometry,
    pub load: PassAccess,
    pub store: PassAccess,
    /// The segments of each line.
    pub segments: usize,
    pub tile: Tile,
    /// The estimated time, in copies of the pass's elements.
    pub cost: f64,
}

impl Pass {
    /// The places in a tile.
    pub fn width(&self) -> usize {
        self.geometry.lines / self.task.extent.depth
    }
}

//! One pass over memory: gather some lines, transform them in cache, scatter them, and so on.

use std::ops::Range;

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::LoopNest;
use omnifft_ir::Real;

use super::isa::Isa;
use super::tile::{SWEEP_BYTES, Tile};
use super::transfer::Transfer;
use super::twiddles::Twiddles;
use crate::prefetch::{Region, Upcoming};

/// Data up to this size is taken to be in L2, or near it.
pub const CACHED_BYTES: usize = 512 << 10;

/// Beyond that, lines that lie side by side go several tiles at a time, so that each visit to a row moves
/// more than a cache line. From each size of data on, this is the most to take of a row, and the most
/// for the tiles: what fits in L2, and for data on more pages than the TLB holds, what pays for reaching a page.
const WIDE_GROUPS: [[usize; 3]; 2] = [[CACHED_BYTES, 512, 288 << 10], [6 << 20, 2048, 1200 << 10]];

/// How the lines of one operand lie, in bytes.
#[derive(Clone, Copy)]
pub struct Strides {
    pub stride: isize,
    pub distance: isize,
}

/// The lines of a pass.
pub struct Lines {
    /// The lines that go into lanes together.
    pub count: usize,
    /// Those of the input and the output.
    pub strides: [Strides; 2],
    /// The loops around those lines, in bytes.
    pub outer: LoopNest,
    /// How many inputs a line has in memory, and how many of the first lines have one more. The rest are zeros.
    pub present: (usize, usize),
    /// Whether they are part of more data than the caches hold, although they are few.
    pub cold: bool,
}

impl Lines {
    /// No loops around them.
    pub fn once() -> LoopNest {
        LoopNest::new(&[], &[&[], &[]])
    }
}

pub struct Pass<T> {
    isa: Isa<T>,
    tile: Tile<T>,
    lines: Lines,
    scale: T,
    twiddles: Option<Twiddles<T>>,
    /// The lines in a group, which is one or more tiles, and the groups of each point of `outer`.
    group: usize,
    groups: usize,
    tile_pitch: usize,
    prefetches: bool,
    /// Whether the first stage gathers a group of whole tiles.
    stage_gathers: bool,
}

impl<T: Real> Pass<T> {
    pub fn new(isa: &Isa<T>, tile: Tile<T>, lines: Lines, scale: f64) -> Self {
        let (size, element) = (size_of::<Complex<T>>(), isa.element_bytes());
        let (bytes, across) = (tile.places * element, lines.strides.map(|side| side.distance == size as isize));
        let data = lines.outer.points() * lines.count * tile.inputs.len() * size;
        let wide = WIDE_GROUPS.iter().rfind(|[least, ..]| across.contains(&true) && data > *least);
        // Short lines share the cost of each call.
        let near = (SWEEP_BYTES / bytes).max(1);
        let tiles = wide.map_or(near, |[_, row, most]| (most / bytes).clamp(2, row / element).max(near));
        let group = isa.lanes * (1usize << tiles.ilog2()).min(lines.count.div_ceil(isa.lanes));
        Self {
            // An odd number of cache lines keeps tiles out of one another's sets.
            tile_pitch: if tiles > near { (bytes.div_ceil(64) | 1) * 64 } else { bytes },
            prefetches: lines.cold || data > CACHED_BYTES,
            stage_gathers: tile.can_gather() && across[0] && lines.present.0 == tile.inputs.len(),
            groups: lines.count.div_ceil(group),
            scale: T::narrow(scale),
            twiddles: None,
            isa: *isa,
            tile,
            lines,
            group,
        }
    }

    /// Makes this the first pass of four-step, whose outputs are contiguous and get twiddle factors in
    /// place of the scale.
    pub fn twiddled(self, direction: Direction) -> Result<Self> {
        let twiddles = Twiddles::new(self.tile.outputs.len(), self.lines.count, direction, &self.isa)?;
        Ok(Self { twiddles: Some(twiddles), ..self })
    }

    /// The groups, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        (self.groups * self.lines.outer.points(), self.group * self.tile.inputs.len())
    }

    pub fn scratch_bytes(&self) -> usize {
        (self.group / self.isa.lanes * self.tile_pitch).next_multiple_of(64)
    }

    pub fn table_bytes(&self) -> usize {
        self.tile.table_bytes() + self.twiddles.as_ref().map_or(0, Twiddles::bytes)
    }

    /// Gathers (`side` 0) or scatters (1) a group.
    #[inline(always)]
    unsafe fn transfer(&self, side: usize, group: &Transfer<'_, T>) {
        let (isa, size) = (&self.isa, size_of::<Complex<T>>() as isize);
        let whole = group.lines & !(isa.lanes - 1);
        // SAFETY: each call gets some of the caller's lines, and meets its mover's conditions.
        unsafe {
            let done = if group.distance == size && whole > 0 && group.twiddles.is_none() {
                (isa.across[side])(group);
                whole
            } else if group.stride == size && 2 * group.places.len() >= isa.lanes {
                // A gather along lines repeats the last one in the idle lanes, so a scatter may write those too.
                let lines = if side == 0 || self.repeats_last_line() { group.lines } else { whole };
                (isa.along[side])(&Transfer { lines, ..*group });
                lines
            } else {
                0
            };
            if done < group.lines {
                self.transfer_singly(side, group, done);
            }
        }
    }

    /// Moves the lines of a group from number `start` on, element by element.
    unsafe fn transfer_singly(&self, side: usize, group: &Transfer<'_, T>, start: usize) {
        let lanes = self.isa.lanes;
        for done in (start..group.lines).step_by(lanes) {
            let one = Transfer {
                memory: group.memory.wrapping_offset(done as isize * group.distance),
                tile: group.tile.wrapping_add(done / lanes * self.tile_pitch),
                twiddles: group
                    .twiddles
                    .map(|(scalars, vectors)| (&scalars[done / lanes * group.places.len()..], vectors)),
                lines: lanes.min(group.lines - done),
                ..*group
            };
            // SAFETY: these are some of the caller's lines, and their tile.
            unsafe {
                if side == 0 && one.lines < lanes {
                    // Stale values could be subnormal, and slow.
                    one.tile.write_bytes(0, self.tile_pitch);
                }
                (self.isa.singly[side])(&one);
            }
        }
    }

    fn repeats_last_line(&self) -> bool {
        let (Strides { stride, distance }, size) = (self.lines.strides[0], size_of::<Complex<T>>() as isize);
        stride == size && distance != size && 2 * self.lines.present.0 >= self.isa.lanes && self.twiddles.is_none()
    }

    /// Fills the places that a gather left out.
    unsafe fn pad(&self, first: usize, group: &Transfer<'_, T>) {
        let ((present, longer), lanes, element) = (self.lines.present, self.isa.lanes, self.isa.element_bytes());
        for done in (0..group.lines).step_by(lanes) {
            let (tile, places) =
                (group.tile.wrapping_add(done / lanes * self.tile_pitch), &self.tile.inputs[present..]);
            let memory = group.memory.wrapping_offset(done as isize * group.distance + present as isize * group.stride);
            // SAFETY: the caller's tiles, and the lines that have one more element.
            unsafe {
                places.iter().for_each(|&place| tile.add(place as usize * element).write_bytes(0, element));
                let lines = longer.saturating_sub(first + done).min(lanes);
                (self.isa.singly[0])(&Transfer { memory, tile, lines, places: &places[..1], ..*group });
            }
        }
    }

    /// Transforms some of the [`items`](Self::items).
    ///
    /// # Safety
    ///
    /// The operands must have the lines, and be apart or the very same. No other thread may write these
    /// items' lines, or use `scratch`, which has [`scratch_bytes`](Self::scratch_bytes) aligned to 64.
    pub unsafe fn run(&self, operands: [*mut u8; 2], items: Range<usize>, scratch: *mut u8) {
        let Lines { count, strides, ref outer, present: (present, _), .. } = self.lines;
        let (mut point, mut index) =
            if items.start == 0 { (0, 0) } else { (items.start / self.groups, items.start % self.groups) };
        let transfer = |side: usize, places| Transfer {
            memory: operands[side],
            stride: strides[side].stride,
            distance: strides[side].distance,
            gap: 0,
            lines: 0,
            tile: scratch,
            tile_pitch: self.tile_pitch,
            scale: self.scale,
            twiddles: None,
            places,
        };
        let (mut input, mut output) = (transfer(0, &self.tile.inputs[..present]), transfer(1, &self.tile.outputs));
        for _ in items {
            let first = index * self.group;
            for (side, group) in [&mut input, &mut output].into_iter().enumerate() {
                let start = if point == 0 { 0 } else { outer.offset(side, point) };
                group.memory = operands[side].wrapping_offset(start + first as isize * group.distance);
                group.lines = self.group.min(count - first);
            }
            output.twiddles = self.twiddles.as_ref().map(|twiddles| twiddles.of_tile(first >> self.isa.lanes.ilog2()));
            let stage_gathers = self.stage_gathers && input.lines & (self.isa.lanes - 1) == 0;
            // SAFETY: the caller's operands and scratch.
            unsafe {
                if !stage_gathers {
                    self.transfer(0, &input);
                }
                if present < self.tile.inputs.len() {
                    self.pad(first, &input);
                }
                let mut upcoming = match (self.prefetches, operands[0] == operands[1]) {
                    (false, _) => Upcoming::default(),
                    (true, true) => Upcoming::new([input.region(self.group), Region::default()]),
                    (true, false) => Upcoming::new([output.region(0), input.region(self.group)]),
                };
                self.tile.run(&input, stage_gathers, &mut upcoming);
                self.transfer(1, &output);
            }
            (point, index) = if index + 1 == self.groups { (point + 1, 0) } else { (point, index + 1) };
        }
    }
}

//! One pass over memory: gather some lines, transform them in cache, scatter them, and so on.

use std::ops::Range;

use num_complex::Complex;
use omnifft_core::backend::Side;
use omnifft_core::internal::LoopNest;
use omnifft_ir::Real;

use super::isa::Isa;
use super::table::Twiddles;
use super::tile::{Tile, sweep_bytes};
use super::transfer::Transfer;
use crate::machine::MACHINE;
use crate::prefetch::{MemoryRows, Upcoming};
use crate::scratch::odd_pitch;

/// How many tiles of `bytes` go together, if their lines lie side by side in data beyond L2.
///
/// Each visit to a row costs a miss in the TLB and starts the hardware's prefetcher anew, so it should move half a page. A
/// quarter will do if that keeps the tiles in L2.
pub fn wide_group(bytes: usize, element_bytes: usize) -> usize {
    let (wanted, in_l2) = (2048 / element_bytes, MACHINE.l2 / 16 * 9 / bytes);
    let most = if 2 * in_l2 >= wanted { in_l2 } else { in_l2.max(MACHINE.l3 / 4 / bytes) };
    1 << most.clamp(2, wanted).ilog2()
}

/// How the lines of one operand lie, in bytes.
#[derive(Clone, Copy)]
pub struct LineStrides {
    pub stride: isize,
    pub distance: isize,
}

/// The lines of a pass.
pub struct Lines {
    /// The lines that go into lanes together.
    pub count: usize,
    pub input: LineStrides,
    pub output: LineStrides,
    /// The loops around those lines, in bytes.
    pub outer: LoopNest,
    /// How many inputs a line has in memory, and how many of the first lines have one more. The rest are zeros.
    pub unpadded_len: usize,
    pub longer: usize,
    /// Whether they are part of more data than the caches hold, although they are few.
    pub cold: bool,
}

impl Lines {
    /// With no loops around them.
    pub fn new(count: usize, unpadded_len: usize, input: LineStrides, output: LineStrides) -> Self {
        Self { count, input, output, outer: LoopNest::new(&[], &[&[], &[]]), unpadded_len, longer: 0, cold: false }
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
    /// Whether the data is beyond L2, and whether a group is small enough to be asked for while the one before is computed.
    is_cold: bool,
    prefetches: bool,
    /// Whether the first level gathers a group of whole tiles, and whether the last one scatters it.
    level_gathers: bool,
    level_scatters: bool,
}

impl<T: Real> Pass<T> {
    pub fn new(isa: &Isa<T>, tile: Tile<T>, lines: Lines, scale: f64) -> Self {
        let size = size_of::<Complex<T>>();
        let is_across = |side: LineStrides| side.distance == size as isize;
        let bytes = tile.places * isa.element_bytes();
        let data = lines.outer.points() * lines.count * tile.inputs.len() * size;
        // Short lines share the cost of each call.
        let near = (sweep_bytes() / bytes).max(1);
        let is_wide = data > MACHINE.l2 && (is_across(lines.input) || is_across(lines.output));
        let tiles = if is_wide { wide_group(bytes, isa.element_bytes()).max(near) } else { near };
        let group = isa.lanes * (1usize << tiles.ilog2()).min(lines.count.div_ceil(isa.lanes));
        let is_cold = lines.cold || data > MACHINE.l2;
        Self {
            tile_pitch: if tiles > near { odd_pitch(bytes) } else { bytes },
            is_cold,
            prefetches: is_cold && group / isa.lanes * bytes <= MACHINE.l2 / 4,
            level_gathers: tile.can_gather() && is_across(lines.input) && lines.unpadded_len == tile.inputs.len(),
            level_scatters: tile.can_scatter() && is_across(lines.output) && scale == 1.0,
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
    pub fn twiddled(self, twiddles: Twiddles<T>) -> Self {
        Self { twiddles: Some(twiddles), ..self }
    }

    /// The groups, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        (self.groups * self.lines.outer.points(), self.group * self.tile.inputs.len())
    }

    pub fn tile_bytes(&self) -> usize {
        self.group / self.isa.lanes * self.tile_pitch
    }

    pub fn table_bytes(&self) -> usize {
        self.tile.table_bytes() + self.twiddles.as_ref().map_or(0, Twiddles::bytes)
    }

    /// Gathers the input of a group, or scatters its output.
    ///
    /// # Safety
    ///
    /// The transfer must be [valid](Transfer).
    #[inline(always)]
    unsafe fn transfer(&self, side: Side, group: &Transfer<'_, T>) {
        let (isa, size) = (&self.isa, size_of::<Complex<T>>() as isize);
        let movers = if side == Side::Input { &isa.gather } else { &isa.scatter };
        let whole = group.lines & !(isa.lanes - 1);
        // SAFETY: each call gets some of the caller's lines, and meets its mover's conditions.
        unsafe {
            let done = if group.distance == size && whole > 0 && group.twiddles.is_none() {
                (movers.across)(&Transfer { lines: whole, ..*group });
                whole
            } else if group.stride == size && 2 * group.places.len() >= isa.lanes {
                // A gather along lines repeats the last one in the idle lanes, so a scatter may write those too.
                let lines = if side == Side::Input || self.repeats_last_line() { group.lines } else { whole };
                let along = if group.twiddles.is_some() { isa.scatter_twiddled } else { movers.along };
                along(&Transfer { lines, ..*group });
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
    ///
    /// # Safety
    ///
    /// The transfer must be valid.
    unsafe fn transfer_singly(&self, side: Side, group: &Transfer<'_, T>, start: usize) {
        let lanes = self.isa.lanes;
        let singly = if side == Side::Input { self.isa.gather.singly } else { self.isa.scatter.singly };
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
                if side == Side::Input && one.lines < lanes {
                    // Stale values could be subnormal, and slow.
                    one.tile.write_bytes(0, self.tile_pitch);
                }
                singly(&one);
            }
        }
    }

    fn repeats_last_line(&self) -> bool {
        let LineStrides { stride, distance } = self.lines.input;
        let size = size_of::<Complex<T>>() as isize;
        stride == size && distance != size && 2 * self.lines.unpadded_len >= self.isa.lanes && self.twiddles.is_none()
    }

    /// Fills the places that a gather left out.
    ///
    /// # Safety
    ///
    /// The transfer must be valid, and be the input of the group that starts at line `first`.
    unsafe fn pad(&self, first: usize, group: &Transfer<'_, T>) {
        let Lines { unpadded_len, longer, .. } = self.lines;
        let (lanes, element) = (self.isa.lanes, self.isa.element_bytes());
        let places = &self.tile.inputs[unpadded_len..];
        for done in (0..group.lines).step_by(lanes) {
            let tile = group.tile.wrapping_add(done / lanes * self.tile_pitch);
            let memory =
                group.memory.wrapping_offset(done as isize * group.distance + unpadded_len as isize * group.stride);
            // SAFETY: the tile has these places, and only the longer lines are read at the first.
            unsafe {
                places.iter().for_each(|&place| tile.add(place as usize * element).write_bytes(0, element));
                let lines = longer.saturating_sub(first + done).min(lanes);
                (self.isa.gather.singly)(&Transfer { memory, tile, lines, places: &places[..1], ..*group });
            }
        }
    }

    /// Transforms some of the [`items`](Self::items).
    ///
    /// # Safety
    ///
    /// The operands must have the lines, and be apart or the very same. No other thread may write these
    /// items' lines, or use `tiles`, which has [`tile_bytes`](Self::tile_bytes) aligned to 64.
    pub unsafe fn run(&self, from: *mut u8, to: *mut u8, items: Range<usize>, tiles: *mut u8) {
        let Lines { count, ref outer, unpadded_len, .. } = self.lines;
        let (mut point, mut index) =
            if items.start == 0 { (0, 0) } else { (items.start / self.groups, items.start % self.groups) };
        let blank = Transfer::side_by_side(from, 0, tiles, self.tile_pitch);
        let transfer = |LineStrides { stride, distance }, places| Transfer {
            stride,
            distance,
            places,
            scale: self.scale,
            prefetches: self.is_cold,
            ..blank
        };
        let mut input = transfer(self.lines.input, &self.tile.inputs[..unpadded_len]);
        let mut output = transfer(self.lines.output, &self.tile.outputs);
        for _ in items {
            let first = index * self.group;
            for (side, (group, operand)) in [(&mut input, from), (&mut output, to)].into_iter().enumerate() {
                let start = if point == 0 { 0 } else { outer.offset(side, point) };
                group.memory = operand.wrapping_offset(start + first as isize * group.distance);
                group.lines = self.group.min(count - first);
            }
            let tile = first >> self.isa.lanes.ilog2();
            output.twiddles = self.twiddles.as_ref().map(|twiddles| twiddles.of_tile(tile, self.isa.element_bytes()));
            let is_whole = input.lines & (self.isa.lanes - 1) == 0;
            let (level_gathers, level_scatters) = (self.level_gathers && is_whole, self.level_scatters && is_whole);
            // SAFETY: both transfers are valid, since they have one item's lines and this thread's tiles.
            unsafe {
                if !level_gathers {
                    self.transfer(Side::Input, &input);
                }
                if unpadded_len < self.tile.inputs.len() {
                    self.pad(first, &input);
                }
                let mut upcoming = Upcoming::default();
                if self.prefetches {
                    let written = if from == to { MemoryRows::default() } else { output.region(0) };
                    let visits = self.tile.visits(usize::from(level_gathers) + usize::from(level_scatters));
                    upcoming = Upcoming::new([written, input.region(self.group)], visits * self.group / self.isa.lanes);
                }
                self.tile.run(&input, level_gathers, level_scatters.then_some(&output), &mut upcoming);
                if !level_scatters {
                    self.transfer(Side::Output, &output);
                }
            }
            (point, index) = if index + 1 == self.groups { (point + 1, 0) } else { (point, index + 1) };
        }
    }
}

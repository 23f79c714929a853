//! A contiguous line as a matrix that rests in a *work area* between the two halves of its transform.
//!
//! Take 1,024 points as 8 rows of 128, with 8 lanes. The first half loads a vector from each row, transforms down those 8
//! columns, and turns them: a lane now holds a row. After 16 such tiles of columns, the work area is a tile of 128 elements.
//! The second half transforms that in place, with no shuffles, and its last level stores the result in order.
//!
//! With more rows than lanes, the work area has several tiles. If a side is no multiple of the lanes, its last tile overlaps
//! the one before. If the rows fill only half a vector, a *pair* of lines shares the lanes, and both their work areas.

use std::ops::Range;

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::try_collect;
use omnifft_ir::Real;

use super::design::Matrix;
use super::isa::Isa;
use super::pass::wide_group;
use super::run::Run;
use super::table::{Twiddles, Twiddling};
use super::tile::{Tile, sweep_bytes};
use super::transfer::Transfer;
use super::turn::{Opener, Opening, Turn};
use super::vector::{lines_in_lanes, vector_start};
use crate::machine::MACHINE;
use crate::prefetch::{MemoryRows, Upcoming};
use crate::scratch::odd_pitch;

/// How the lines of one half, which lie side by side in memory, go into tiles and groups of tiles.
#[derive(Clone, Copy)]
struct Grouping {
    lines: usize,
    /// Those of them in a tile, which has as many of the partner's if the lines go in pairs.
    lanes: usize,
    together: usize,
    tiles: usize,
    /// The tiles in a group, and the distance between two.
    group: usize,
    tile_pitch: usize,
    /// Whether the line, its work area and its result are beyond L2.
    is_cold: bool,
}

impl Grouping {
    fn new<T: Real>(lines: usize, together: usize, tile: &Tile<T>, isa: &Isa<T>) -> Self {
        let (lanes, bytes) = (isa.lanes / together, tile.places * isa.element_bytes());
        let matrix_bytes = lines * tile.inputs.len() * size_of::<Complex<T>>();
        // Short lines share the cost of each call. Beyond L2, each visit to a row should move more than a cache line.
        let near = (sweep_bytes() / bytes).max(1);
        let is_cold = matrix_bytes > MACHINE.l2 / 2;
        let group = if is_cold { wide_group(bytes, isa.element_bytes()).max(near) } else { near };
        let (tiles, tile_pitch) = (lines.div_ceil(lanes), if group > near { odd_pitch(bytes) } else { bytes });
        Self { lines, lanes, together, tiles, group: group.min(tiles), tile_pitch, is_cold }
    }

    /// An overlapping tile is in the item of the tile before it, so that no two threads write one place.
    fn items(&self) -> usize {
        (self.lines / self.lanes).div_ceil(self.group)
    }

    /// The first tile of each group of some items, and its lines.
    #[inline(always)]
    fn groups(self, items: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let is_last = (items.end * self.group + 1) * self.lanes > self.lines;
        let end = if is_last { self.tiles } else { items.end * self.group };
        let firsts = std::iter::successors(Some(items.start * self.group), move |first| Some(first + self.group));
        firsts.take_while(move |&first| first < end).map(move |first| {
            (first, vector_start(first, self.lanes, self.lines)..self.lines.min((first + self.group) * self.lanes))
        })
    }

    /// Between some of the lines of the matrix at `memory`, and `tiles`.
    #[inline(always)]
    fn transfer<'a, T: Real>(&self, memory: *mut u8, lines: &Range<usize>, tiles: *mut u8) -> Transfer<'a, T> {
        let size = size_of::<Complex<T>>();
        let packed = Transfer::side_by_side(
            memory.wrapping_add(lines.start * size),
            lines.len() * self.together,
            tiles,
            self.tile_pitch,
        );
        Transfer { stride: (self.lines * size) as isize, prefetches: self.is_cold, ..packed }
    }
}

/// The transforms down the columns, and the turn into the work area.
pub struct FirstHalf<T> {
    isa: Isa<T>,
    pub down: Tile<T>,
    /// The loop that does it all, if the columns are single butterflies.
    opener: Option<Opener<T>>,
    is_inverse: bool,
    /// The sign of the imaginary parts of the factors, if the opener multiplies.
    sign: T,
    grouping: Grouping,
    twiddles: Twiddles<T>,
    targets: Vec<u32>,
    work_pitch: usize,
}

/// The transforms along the rows, from the work area to the output.
pub struct SecondHalf<T> {
    isa: Isa<T>,
    pub along: Tile<T>,
    /// A run of so many lines is taken to have its output beyond L1.
    lines_beyond_l1: usize,
    grouping: Grouping,
}

/// Both halves for a matrix of smooth sides.
pub fn halves<T: Real>(
    matrix: &Matrix,
    direction: Direction,
    scale: f64,
    isa: &Isa<T>,
) -> Result<(FirstHalf<T>, SecondHalf<T>)> {
    let Matrix { rows, columns, .. } = *matrix;
    let down = Tile::new(rows, &matrix.down, direction, isa)?;
    let along = Tile::new(columns, &matrix.along, direction, isa)?;
    let together = lines_in_lanes(isa.lanes, rows);
    let line_bytes = rows * columns * size_of::<Complex<T>>();
    let lines_beyond_l1 = (MACHINE.l1 / 8 / line_bytes) + 1;
    let second = SecondHalf { isa: *isa, lines_beyond_l1, grouping: Grouping::new(rows, together, &along, isa), along };

    let width = isa.lanes / together;
    let first_column = |tile| vector_start(tile, width, columns);
    let twiddling = Twiddling { rows, columns, direction, scale, width, first_column };
    // A whole table is as large as the line.
    let is_whole = line_bytes <= 4 * MACHINE.l1;
    let opener = (isa.opener)(rows, false);
    let grouping = Grouping::new(columns, together, &down, isa);
    let first = FirstHalf {
        isa: *isa,
        opener,
        sign: T::one(),
        is_inverse: direction == Direction::Inverse,
        grouping: if opener.is_some() { Grouping { group: grouping.tiles, ..grouping } } else { grouping },
        twiddles: if is_whole { Twiddles::whole(twiddling, isa)? } else { Twiddles::factored(twiddling, isa)? },
        targets: try_collect(grouping.tiles, |tile| second.along.inputs[first_column(tile)])?,
        work_pitch: second.grouping.tile_pitch,
        down,
    };
    Ok((first, second))
}

impl<T: Real> FirstHalf<T> {
    /// Has it multiply what it reads by the factors of each run, or by their conjugates for a `sign` of −1.
    pub fn multiply_as_it_loads(&mut self, sign: T) {
        let opener = (self.isa.opener)(self.down.inputs.len(), true).expect("the chain has asked for the opener");
        (self.opener, self.sign) = (Some(opener), sign);
    }

    /// The items, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        (self.grouping.items(), self.grouping.group * self.grouping.lanes * self.down.inputs.len())
    }

    /// The elements of a line whose visits ask for what is upcoming.
    pub fn visits(&self) -> usize {
        let merged = usize::from(self.opener.is_none() && self.down.can_gather());
        self.grouping.tiles * self.down.visits(merged) / self.grouping.together
    }

    pub fn tile_bytes(&self) -> usize {
        if self.opener.is_some() { 0 } else { self.grouping.group * self.grouping.tile_pitch }
    }

    pub fn table_bytes(&self) -> usize {
        self.down.table_bytes() + self.twiddles.bytes() + size_of_val(&self.targets[..])
    }

    #[inline(always)]
    fn turn(&self, tiles: Range<usize>, work: *mut u8) -> Turn<'_, T> {
        let (scalars, vectors) = self.twiddles.of_tile(tiles.start, self.isa.element_bytes());
        Turn { targets: &self.targets[tiles], work, work_pitch: self.work_pitch, vectors, scalars }
    }

    /// The memory in the work area that this tile of columns goes to.
    pub fn targets_of(&self, tile: usize, work: *mut u8) -> MemoryRows {
        let (lanes, element) = (self.isa.lanes, self.isa.element_bytes());
        let (start, stride) = (work.addr() + self.targets[tile] as usize * element, self.work_pitch as isize);
        MemoryRows { start, row_bytes: lanes * element, stride, rows: self.down.inputs.len() / lanes }
    }

    /// Turns the transformed tiles of `group`, of which the first has this number, into the work area.
    ///
    /// # Safety
    ///
    /// The group must have tiles of `down`, and `work` must be a work area in which their columns are the caller's.
    #[inline]
    pub unsafe fn turn_group(&self, group: &Transfer<'_, T>, first: usize, work: *mut u8) {
        let tiles = (group.lines + self.isa.lanes - 1) >> self.isa.lanes.ilog2();
        let turn = self.turn(first..first + tiles, work);
        let turn_tiles = if turn.scalars.is_empty() { self.isa.turn } else { self.isa.turn_factored };
        // SAFETY: the targets and the tables were made for this matrix.
        unsafe { turn_tiles(&turn, group.tile, group.tile_pitch, &self.down.outputs) }
    }

    /// Runs some of the [`items`](Self::items).
    ///
    /// # Safety
    ///
    /// The run must be [valid](Run) from contiguous lines to aligned work areas. `tiles` must be this thread's, aligned, and
    /// have [`tile_bytes`](Self::tile_bytes).
    #[inline(never)]
    pub unsafe fn run(&self, run: &Run, items: Range<usize>, tiles: *mut u8, upcoming: &mut Upcoming) {
        let Self { grouping, is_inverse, sign, .. } = *self;
        for (number, has_partner) in run.in_sets_of(grouping.together) {
            let (line, work) = run.line(number);
            if let Some(open) = self.opener {
                let opening = Opening {
                    line,
                    to_partner: if has_partner { [run.from_distance, run.factors_distance] } else { [0; 2] },
                    columns: grouping.lines,
                    is_inverse,
                    factors: run.factors_of(number),
                    sign,
                    upcoming,
                };
                // SAFETY: an opening has just one item.
                unsafe { open(&opening, &self.turn(0..grouping.tiles, work)) };
                continue;
            }
            for (first, columns) in grouping.groups(items.clone()) {
                let group = Transfer { places: &self.down.inputs, ..grouping.transfer(line, &columns, tiles) };
                // SAFETY: the group has at least a tile of the line's columns, and this thread's tiles.
                unsafe {
                    if !self.down.can_gather() {
                        (self.isa.gather.across)(&group);
                    }
                    self.down.run(&group, self.down.can_gather(), None, upcoming);
                    self.turn_group(&group, first, work);
                }
            }
        }
    }
}

impl<T: Real> SecondHalf<T> {
    /// The items, which threads can share out, and the points in each.
    pub fn items(&self) -> (usize, usize) {
        (self.grouping.items(), self.grouping.group * self.grouping.lanes * self.along.inputs.len())
    }

    /// The elements of a line whose visits ask for what is upcoming.
    pub fn visits(&self) -> usize {
        self.grouping.tiles * self.along.visits(usize::from(self.along.can_scatter())) / self.grouping.together
    }

    /// For one line.
    pub fn work_bytes(&self) -> usize {
        self.grouping.tiles * self.grouping.tile_pitch / self.grouping.together
    }

    pub fn table_bytes(&self) -> usize {
        self.along.table_bytes()
    }

    /// The tiles in the work area from this one on, with `memory` as a stage for so many rows.
    pub fn tiles_from(&self, first: usize, rows: usize, work: *mut u8, memory: *mut u8) -> Transfer<'static, T> {
        let pitch = self.grouping.tile_pitch;
        Transfer::side_by_side(memory, rows, work.wrapping_add(first * pitch), pitch)
    }

    /// Runs some of the [`items`](Self::items). While it computes, it asks for the memory that is `upcoming`.
    ///
    /// # Safety
    ///
    /// The run must be [valid](Run) from work areas that the first half has filled, to contiguous lines.
    #[inline(never)]
    pub unsafe fn run(&self, run: &Run, items: Range<usize>, upcoming: &mut Upcoming) {
        let grouping = self.grouping;
        let half = (self.isa.element_bytes() / 2) as isize;
        let prefetches = run.lines >= self.lines_beyond_l1;
        for (number, has_partner) in run.in_sets_of(grouping.together) {
            let (work, line) = run.line(number);
            let gap = if grouping.together == 1 { 0 } else { isize::from(has_partner) * run.to_distance - half };
            for (first, rows) in grouping.groups(items.clone()) {
                let tiles = work.wrapping_add(first * grouping.tile_pitch);
                let group =
                    Transfer { places: &self.along.outputs, gap, prefetches, ..grouping.transfer(line, &rows, tiles) };
                // SAFETY: the group has at least a tile of the matrix's rows, which are this thread's.
                unsafe {
                    self.along.run(&group, false, Some(&group), upcoming);
                    if !self.along.can_scatter() {
                        (self.isa.scatter.across)(&group);
                    }
                }
            }
        }
    }
}

//! Gathers lines into a tile and scatters them from it, scaled or with twiddle factors.
//!
//! Element `i` of every line goes to the place `places[i]` in its tile, so any permutation is free.

use num_complex::Complex;
use omnifft_ir::Real;

use super::vector::{Lanes, MAX_CELL, MAX_CELLS, Vector, unroll, vector_start};
use crate::machine::inlining;
use crate::prefetch::MemoryRows;

/// Some lines in memory, and their tiles. Strides and pitches are in bytes.
///
/// It is *valid* if the memory has the lines, the tiles are aligned to 64 bytes and have all the places, any twiddles cover
/// those tiles, and no other thread uses what the transfer writes.
#[derive(Clone, Copy)]
pub struct Transfer<'a, T> {
    pub memory: *mut u8,
    pub stride: isize,
    pub distance: isize,
    /// For a scatter of lines that lie side by side: what lies between the two halves of each tile's lines.
    pub gap: isize,
    /// Whether a level which gathers or scatters asks for each row before it gets there. That pays for reading from beyond
    /// L2, and for writing to beyond L1, since stores wait for one another.
    pub prefetches: bool,
    pub lines: usize,
    pub tile: *mut u8,
    pub tile_pitch: usize,
    pub places: &'a [u32],
    /// The factor on what is scattered.
    pub scale: T,
    /// The factors in its place, from [`Twiddles::of_tile`](super::table::Twiddles::of_tile).
    pub twiddles: Option<(&'a [Complex<T>], *const u8)>,
}

impl<T: Real> Transfer<'_, T> {
    /// For lines that lie side by side in packed rows. It has no places yet.
    #[inline]
    pub fn side_by_side(memory: *mut u8, lines: usize, tile: *mut u8, tile_pitch: usize) -> Self {
        let distance = size_of::<Complex<T>>() as isize;
        let stride = lines as isize * distance;
        Self {
            memory,
            stride,
            distance,
            gap: 0,
            prefetches: false,
            lines,
            tile,
            tile_pitch,
            places: &[],
            scale: T::one(),
            twiddles: None,
        }
    }

    /// The memory of as many lines, `skip` lines further on, if they are contiguous.
    pub fn region(&self, skip: usize) -> MemoryRows {
        let size = size_of::<Complex<T>>();
        let start = self.memory.wrapping_offset(skip as isize * self.distance).addr();
        let rows = if self.stride == size as isize { self.lines } else { 0 };
        MemoryRows { start, row_bytes: self.places.len() * size, stride: self.distance, rows }
    }
}

/// Calls `visit` with each vector's address in memory and in its tile, for at least a tile of lines that lie
/// side by side.
#[inline(always)]
fn across<V: Vector>(transfer: &Transfer<'_, V::Real>, visit: impl Fn(*mut u8, *mut Lanes<V>)) {
    let Transfer { mut memory, stride, lines, tile, tile_pitch, places, .. } = *transfer;
    for &place in places {
        for which in 0..lines.div_ceil(V::LANES) {
            let at = memory.wrapping_add(vector_start(which, V::LANES, lines) * size_of::<Complex<V::Real>>());
            visit(at, tile.wrapping_add(which * tile_pitch).cast::<Lanes<V>>().wrapping_add(place as usize));
        }
        memory = memory.wrapping_offset(stride);
    }
}

/// # Safety
///
/// The transfer must be valid, with lines that lie side by side.
#[inline(always)]
pub unsafe fn gather_across<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: `across` visits only whole vectors of the lines, and places of their tiles.
    inlining!(across::<V>, transfer => |memory, tile| unsafe { *tile = Lanes::load(memory) });
}

/// # Safety
///
/// As for [`gather_across`].
#[inline(always)]
pub unsafe fn scatter_across<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    let (scale, half) = (V::splat(transfer.scale), size_of::<V>() as isize + transfer.gap);
    // SAFETY: as in `gather_across`.
    inlining!(across::<V>, transfer => |memory, tile| unsafe { (*tile).scaled(scale).store_halves(memory, half) });
}

/// One vector from each line of a tile, and the elements of the tile that they make.
struct Slab<V> {
    /// The tile's number, and the index of the first element.
    which: usize,
    index: usize,
    /// For each place in a cell, and each cell.
    vectors: [[*mut V; MAX_CELLS]; MAX_CELL],
    elements: [[*mut Lanes<V>; 2]; MAX_CELLS],
}

/// Calls `visit` with each block. A missing line repeats the last one, and a line's last block may overlap
/// the one before.
///
/// # Safety
///
/// The transfer must be valid, with contiguous lines that are at least a vector long.
#[inline(always)]
unsafe fn along<V: Vector>(transfer: &Transfer<'_, V::Real>, visit: impl Fn(&Slab<V>)) {
    let Transfer { memory, distance, lines, tile, tile_pitch, places, .. } = *transfer;
    let (mut rows, last) = ([[memory; MAX_CELLS]; MAX_CELL], places.len() - V::LANES / 2);
    for which in 0..lines.div_ceil(V::LANES) {
        let (tile, mut index) = (tile.wrapping_add(which * tile_pitch).cast::<Lanes<V>>(), 0);
        unroll!(place < V::CELL, at most 4 => unroll!(cell < V::CELLS, at most 4 => {
            let line = (which * V::LANES + V::line_in(cell * V::CELL + place)).min(lines - 1);
            rows[place][cell] = memory.wrapping_offset(line as isize * distance);
        }));
        loop {
            let mut block = Slab {
                which,
                index,
                vectors: [[memory.cast(); MAX_CELLS]; MAX_CELL],
                elements: [[tile; 2]; MAX_CELLS],
            };
            let offset = index * size_of::<Complex<V::Real>>();
            // All places are read before anything is stored, since some processors hold a load back
            // until the addresses of all earlier stores are known.
            unroll!(cell < V::CELLS, at most 4 => unroll!(place < V::CELL, at most 4 => {
                block.vectors[place][cell] = rows[place][cell].wrapping_add(offset).cast();
                // SAFETY: the block ends within the line.
                block.elements[cell][place / 2] = unsafe { tile.add(*places.get_unchecked(index + (cell * V::CELL + place) / 2) as usize) };
            }));
            visit(&block);
            if index == last {
                break;
            }
            index = last.min(index + V::LANES / 2);
        }
    }
}

/// # Safety
///
/// As for [`along`].
#[inline(always)]
pub unsafe fn gather_along<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: a block's vectors are within the lines, and its elements within the tile.
    unsafe {
        inlining!(along::<V>, transfer => |block| {
            let mut cells = [[Lanes::<V>::zero().re; MAX_CELLS]; MAX_CELL];
            unroll!(place < V::CELL, at most 4 => {
                unroll!(cell < V::CELLS, at most 4 => cells[place][cell] = block.vectors[place][cell].read_unaligned());
                cells[place] = V::transpose_cells(cells[place]);
            });
            unroll!(cell < V::CELLS, at most 4 => {
                let ([re, im], [first, second]) = (cells[0][cell].unzip(cells[1][cell]), block.elements[cell]);
                if const { V::CELL == 2 } {
                    *first = Lanes { re, im };
                } else {
                    let [more_re, more_im] = cells[2][cell].unzip(cells[3][cell]);
                    let (re, im) = (re.unzip(more_re), im.unzip(more_im));
                    (*first, *second) = (Lanes { re: re[0], im: im[0] }, Lanes { re: re[1], im: im[1] });
                }
            });
        })
    }
}

/// Scatters what `factor` makes of the number of a tile, the index of an element, and its value.
///
/// # Safety
///
/// As for [`along`]. A lane with no line of its own must hold the same as the last that has one.
#[inline(always)]
unsafe fn scatter_rows<V: Vector>(
    transfer: &Transfer<'_, V::Real>,
    factor: impl Fn(usize, usize, Lanes<V>) -> Lanes<V>,
) {
    // SAFETY: as in `gather_along`.
    unsafe {
        inlining!(along::<V>, transfer => |block| {
            let mut cells = [[Lanes::<V>::zero().re; MAX_CELLS]; MAX_CELL];
            unroll!(cell < V::CELLS, at most 4 => {
                let index = block.index + cell * V::CELL / 2;
                let first = factor(block.which, index, *block.elements[cell][0]);
                if const { V::CELL == 2 } {
                    [cells[0][cell], cells[1][cell]] = first.re.zip(first.im);
                } else {
                    let second = factor(block.which, index + 1, *block.elements[cell][1]);
                    let (re, im) = (first.re.zip(second.re), first.im.zip(second.im));
                    [cells[0][cell], cells[1][cell]] = re[0].zip(im[0]);
                    [cells[2][cell], cells[3][cell]] = re[1].zip(im[1]);
                }
            });
            unroll!(place < V::CELL, at most 4 => {
                let vectors = V::transpose_cells(cells[place]);
                unroll!(cell < V::CELLS, at most 4 => block.vectors[place][cell].write_unaligned(vectors[cell]));
            });
        })
    }
}

/// # Safety
///
/// As for [`scatter_rows`].
#[inline(always)]
pub unsafe fn scatter_along<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    let scale = V::splat(transfer.scale);
    // SAFETY: the contract is the same.
    unsafe { inlining!(scatter_rows::<V>, transfer => |_, _, value| value.scaled(scale)) }
}

/// # Safety
///
/// As for [`scatter_rows`].
#[inline(always)]
pub unsafe fn scatter_twiddled<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    let (scalars, vectors) = transfer.twiddles.expect("the transfer has twiddle factors");
    let (scalars, vectors) = (scalars.as_ptr(), vectors.cast::<Lanes<V>>());
    let len = transfer.places.len();
    // SAFETY: the tables have a scalar for each element of each tile, and a vector for each element.
    unsafe {
        inlining!(scatter_rows::<V>, transfer => |which, index, value| {
            value * (Lanes::splat(*scalars.add(which * len + index)) * *vectors.add(index))
        })
    }
}

/// Calls `visit` with each element's index, its lane, and its address in memory and in the tile.
#[inline(always)]
fn singly<V: Vector>(
    transfer: &Transfer<'_, V::Real>,
    visit: impl Fn(usize, usize, *mut Complex<V::Real>, *mut V::Real),
) {
    let Transfer { memory, stride, distance, lines, tile, places, .. } = *transfer;
    for lane in (0..V::LANES).filter(|&lane| V::line_in(lane) < lines) {
        let line = memory.wrapping_offset(V::line_in(lane) as isize * distance);
        for (index, &place) in places.iter().enumerate() {
            let at = tile.cast::<V::Real>().wrapping_add(2 * V::LANES * place as usize + lane);
            visit(index, lane, line.wrapping_offset(index as isize * stride).cast(), at);
        }
    }
}

/// Lanes with no line keep what they hold.
///
/// # Safety
///
/// The transfer must be valid, with at most one tile.
pub unsafe fn gather_singly<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: `singly` visits only elements of the lines, and their places.
    singly::<V>(transfer, |_, _, memory, tile| unsafe { Complex { re: *tile, im: *tile.add(V::LANES) } = *memory });
}

/// # Safety
///
/// As for [`gather_singly`].
pub unsafe fn scatter_singly<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: as in `gather_singly`, and the tables have an entry for each place.
    unsafe {
        let read = |at: *const V::Real| Complex::new(*at, *at.add(V::LANES));
        match transfer.twiddles {
            None => singly::<V>(transfer, |_, _, memory, tile| *memory = read(tile) * transfer.scale),
            Some((scalars, vectors)) => singly::<V>(transfer, |index, lane, memory, tile| {
                *memory =
                    read(tile) * (scalars[index] * read(vectors.cast::<V::Real>().add(2 * V::LANES * index + lane)));
            }),
        }
    }
}

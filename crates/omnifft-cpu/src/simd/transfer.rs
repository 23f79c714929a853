//! Gathers lines into a tile and scatters them from it, with the hooks that run on the way.
//!
//! Element `i` of every line goes to the place `places[i]` in its tile, so any permutation is free.

use num_complex::Complex;

use super::vector::{Lanes, MAX_CELL, MAX_CELLS, Vector, unroll};
use crate::prefetch::Region;

/// Some lines in memory, and their tiles. Strides and pitches are in bytes.
#[derive(Clone, Copy)]
pub struct Transfer<'a, T> {
    pub memory: *mut u8,
    pub stride: isize,
    pub distance: isize,
    /// What a contiguous line skips after as many elements as there are lanes.
    pub gap: usize,
    pub lines: usize,
    pub tile: *mut u8,
    pub tile_pitch: usize,
    pub places: &'a [u32],
    /// The factor on what is scattered.
    pub scale: T,
    /// The twiddle factors of four-step, for a scatter along lines. That of an element is the product
    /// of its scalar in the first table and its vector in the second.
    pub twiddles: Option<(&'a [Complex<T>], *const u8)>,
}

impl<T> Transfer<'_, T> {
    /// The memory of as many lines, `skip` lines further on, if it is in contiguous rows.
    pub fn region(&self, skip: usize) -> Region {
        let (size, start) =
            (size_of::<Complex<T>>(), self.memory.wrapping_offset(skip as isize * self.distance).addr());
        match [self.distance, self.stride].map(|step| step == size as isize) {
            [true, _] => Region { start, row_bytes: self.lines * size, stride: self.stride, rows: self.places.len() },
            [_, true] => Region { start, row_bytes: self.places.len() * size, stride: self.distance, rows: self.lines },
            _ => Region::default(),
        }
    }
}

/// Moves lines. It is safe to call if the memory has them, and the tiles have all the places.
pub type Mover<T> = unsafe fn(&Transfer<'_, T>);

/// Calls `visit` with each vector's address in memory and in its tile, for whole tiles of lines that lie
/// side by side.
#[inline(always)]
fn across<V: Vector>(transfer: &Transfer<'_, V::Real>, visit: impl Fn(*mut u8, *mut Lanes<V>)) {
    let Transfer { mut memory, stride, lines, tile, tile_pitch, places, .. } = *transfer;
    for &place in places {
        for which in 0..lines / V::LANES {
            let at = memory.wrapping_add(which * size_of::<Lanes<V>>());
            visit(at, tile.wrapping_add(which * tile_pitch).cast::<Lanes<V>>().wrapping_add(place as usize));
        }
        memory = memory.wrapping_offset(stride);
    }
}

pub unsafe fn gather_across<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines and tiles.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                across::<V>(
                    transfer,
                    #[inline(always)]
                    |memory, tile| *tile = Lanes::load(memory),
                )
            },
        )
    }
}

pub unsafe fn scatter_across<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines and tiles.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                let scale = V::splat(transfer.scale);
                across::<V>(
                    transfer,
                    #[inline(always)]
                    |memory, tile| (*tile).scaled(scale).store(memory),
                );
            },
        )
    }
}

/// One vector from each line of a tile, and the elements of the tile that they make.
struct Block<V> {
    /// The tile's number, and the index of the first element.
    which: usize,
    index: usize,
    /// For each place in a cell, and each cell.
    vectors: [[*mut V; MAX_CELLS]; MAX_CELL],
    elements: [[*mut Lanes<V>; 2]; MAX_CELLS],
}

/// Calls `visit` with each block. A missing line repeats the last one, and a line's last block may overlap
/// the one before.
#[inline(always)]
unsafe fn along<V: Vector>(transfer: &Transfer<'_, V::Real>, visit: impl Fn(&Block<V>)) {
    let Transfer { memory, distance, gap, lines, tile, tile_pitch, places, .. } = *transfer;
    let (mut rows, last) = ([[memory; MAX_CELLS]; MAX_CELL], places.len() - V::LANES / 2);
    for which in 0..lines.div_ceil(V::LANES) {
        let (tile, mut index) = (tile.wrapping_add(which * tile_pitch).cast::<Lanes<V>>(), 0);
        unroll!(place < V::CELL, at most 4 => unroll!(cell < V::CELLS, at most 4 => {
            let line = (which * V::LANES + V::line_in(cell * V::CELL + place)).min(lines - 1);
            rows[place][cell] = memory.wrapping_offset(line as isize * distance);
        }));
        loop {
            let mut block = Block {
                which,
                index,
                vectors: [[memory.cast(); MAX_CELLS]; MAX_CELL],
                elements: [[tile; 2]; MAX_CELLS],
            };
            let offset = index * size_of::<Complex<V::Real>>() + index / V::LANES * gap;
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

/// For contiguous lines, each at least a vector long.
pub unsafe fn gather_along<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines and tiles.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                along::<V>(
                    transfer,
                    #[inline(always)]
                    |block| {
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
                    },
                )
            },
        )
    }
}

/// `hook` gets the number of a tile, the index of an element, and its value.
#[inline(always)]
unsafe fn scatter_rows<V: Vector>(transfer: &Transfer<'_, V::Real>, hook: impl Fn(usize, usize, Lanes<V>) -> Lanes<V>) {
    // SAFETY: the caller's lines and tiles.
    unsafe {
        along::<V>(
            transfer,
            #[inline(always)]
            |block| {
                let mut cells = [[Lanes::<V>::zero().re; MAX_CELLS]; MAX_CELL];
                unroll!(cell < V::CELLS, at most 4 => {
                    let index = block.index + cell * V::CELL / 2;
                    let first = hook(block.which, index, *block.elements[cell][0]);
                    if const { V::CELL == 2 } {
                        [cells[0][cell], cells[1][cell]] = first.re.zip(first.im);
                    } else {
                        let second = hook(block.which, index + 1, *block.elements[cell][1]);
                        let (re, im) = (first.re.zip(second.re), first.im.zip(second.im));
                        [cells[0][cell], cells[1][cell]] = re[0].zip(im[0]);
                        [cells[2][cell], cells[3][cell]] = re[1].zip(im[1]);
                    }
                });
                unroll!(place < V::CELL, at most 4 => {
                    let vectors = V::transpose_cells(cells[place]);
                    unroll!(cell < V::CELLS, at most 4 => block.vectors[place][cell].write_unaligned(vectors[cell]));
                });
            },
        );
    }
}

/// As [`gather_along`]. A lane with no line of its own must hold the same as the last that has one.
pub unsafe fn scatter_along<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines, tile and tables.
    unsafe {
        match transfer.twiddles {
            None => V::enabled(
                #[inline(always)]
                || {
                    let scale = V::splat(transfer.scale);
                    scatter_rows::<V>(
                        transfer,
                        #[inline(always)]
                        |_, _, value| value.scaled(scale),
                    );
                },
            ),
            Some((scalars, vectors)) => V::enabled(
                #[inline(always)]
                || {
                    let (scalars, vectors, len) = (scalars.as_ptr(), vectors.cast::<Lanes<V>>(), transfer.places.len());
                    scatter_rows::<V>(
                        transfer,
                        #[inline(always)]
                        |which, index, value| {
                            value * (Lanes::splat(*scalars.add(which * len + index)) * *vectors.add(index))
                        },
                    );
                },
            ),
        }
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

/// For at most one tile of lines with any strides. Lanes with no line keep what they hold.
pub unsafe fn gather_singly<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines and tile.
    singly::<V>(transfer, |_, _, memory, tile| unsafe { Complex { re: *tile, im: *tile.add(V::LANES) } = *memory });
}

pub unsafe fn scatter_singly<V: Vector>(transfer: &Transfer<'_, V::Real>) {
    // SAFETY: the caller's lines, tile and tables.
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

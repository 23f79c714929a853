//! The *turn* between the two halves of a line's transform.
//!
//! Before it, a lane holds a column of the line's matrix, and after it a row. So it multiplies a square of values by their
//! twiddle factors, transposes that in registers, and stores it in a tile of rows.

use std::mem::MaybeUninit;

use num_complex::Complex;

use super::butterfly::{Butterfly, Radix};
use super::vector::{
    CELL_BYTES, Lanes, MAX_CELL, MAX_CELLS, MAX_LANES, Vector, compiled, lines_in_lanes, neighbours_in_cell,
    transpose_within_cells, unroll, vector_start,
};
use crate::machine::inlining;
use crate::prefetch::Upcoming;

/// The memory from which a butterfly reads its legs, or to which it writes them.
///
/// An inverse DFT is a forward one with all its legs but the first in the opposite order, on either side.
#[derive(Clone, Copy)]
pub struct Legs {
    /// The offsets in bytes: the first leg is at 0, and any other at `rest` + its number times `step`.
    rest: isize,
    step: isize,
}

impl Legs {
    #[inline(always)]
    pub fn new(radix: usize, step: isize, is_inverse: bool) -> Self {
        if is_inverse { Self { rest: radix as isize * step, step: -step } } else { Self { rest: 0, step } }
    }

    #[inline(always)]
    pub fn offset(self, leg: usize) -> isize {
        if leg == 0 { 0 } else { self.rest + leg as isize * self.step }
    }
}

/// Some tiles of columns on their way to the tiles of rows.
///
/// It is *valid* if `work` is aligned and has a tile for every vector of the matrix's rows, each with a vector of places from
/// every target on, and if the twiddle factors cover these columns.
#[derive(Clone, Copy)]
pub struct Turn<'a, T> {
    /// For each tile of columns, the place of its first column in a tile of rows.
    pub targets: &'a [u32],
    pub work: *mut u8,
    pub work_pitch: usize,
    /// For each row of each tile of columns, a vector of factors. With `scalars`, all tiles have the same vectors, and
    /// each has a scalar for every row.
    pub vectors: *const u8,
    pub scalars: &'a [Complex<T>],
}

/// Transposes a square of rows into as many elements from `to` on. If [lines share the lanes](lines_in_lanes), each has a
/// square of its own.
///
/// # Safety
///
/// `to` must be aligned, and have room for them.
#[inline(always)]
unsafe fn store_transposed<V: Vector, const SIDE: usize>(row: impl Fn(usize) -> Lanes<V>, to: *mut Lanes<V>) {
    // The rows that go to two cells are taken at a time, so that their arithmetic and their shuffles keep both pipes busy.
    unroll!(pair < cells_of_line::<V>(SIDE).div_ceil(2), at most 2 => {
        let zeros = [[Lanes::<V>::zero().re; MAX_CELL]; 2];
        let (mut re, mut im) = (zeros, zeros);
        unroll!(cell < V::CELLS, at most 2 => unroll!(place < neighbours_in_cell::<V>(SIDE), at most 4 => {
            Lanes { re: re[cell][place], im: im[cell][place] } = row(V::line_in((2 * pair + cell) * V::CELL + place));
        }));
        // SAFETY: the square has as many columns as rows.
        unsafe {
            store_part::<V, SIDE>(re, to.cast::<V>().byte_add(2 * pair * CELL_BYTES));
            store_part::<V, SIDE>(im, to.cast::<V>().add(1).byte_add(2 * pair * CELL_BYTES));
        }
    });
}

/// The cells over which the neighbours of one line are spread.
const fn cells_of_line<V: Vector>(side: usize) -> usize {
    V::LANES / lines_in_lanes(V::LANES, side) / neighbours_in_cell::<V>(side)
}

/// Transposes one part of the rows that go to two cells. In the first element, those cells start at `to`.
///
/// # Safety
///
/// As for [`store_transposed`].
#[inline(always)]
unsafe fn store_part<V: Vector, const SIDE: usize>(mut rows: [[V; MAX_CELL]; 2], to: *mut V) {
    unroll!(cell < V::CELLS, at most 2 => rows[cell] = transpose_within_cells::<V, SIDE>(rows[cell]));
    let cells = const { cells_of_line::<V>(SIDE) };
    unroll!(place < neighbours_in_cell::<V>(SIDE), at most 4 => {
        let mut targets = [to.cast::<u8>(); MAX_CELLS];
        unroll!(cell < V::CELLS, at most 4 => {
            let column = V::line_in(cell % cells * V::CELL + place);
            targets[cell] = to.wrapping_add(2 * column).wrapping_byte_add((cell - cell % cells) * CELL_BYTES).cast();
        });
        // SAFETY: they are within the square's elements.
        unsafe { rows[0][place].store_cells(rows[1][place], targets) };
    });
}

/// Turns transformed tiles of columns, in which row k is at `places[k]`.
///
/// # Safety
///
/// The turn must be valid, with `scalars` if it is `FACTORED`. There must be an aligned tile for each target, with at least a
/// vector of places.
#[inline(always)]
pub unsafe fn turn_tiles<V: Vector, const FACTORED: bool>(
    turn: &Turn<'_, V::Real>,
    tiles: *const u8,
    tile_pitch: usize,
    places: &[u32],
) {
    let Turn { targets, work, work_pitch, vectors, scalars } = *turn;
    let (rows, scalars) = (places.len(), scalars.as_ptr());
    for group in 0..rows.div_ceil(V::LANES) {
        let first = vector_start(group, V::LANES, rows);
        for (which, &target) in targets.iter().enumerate() {
            // SAFETY: the square is within the rows, and the tables have a factor for each row of each tile.
            unsafe {
                let tile = tiles.add(which * tile_pitch).cast::<Lanes<V>>();
                let vectors = vectors.cast::<Lanes<V>>().add(if FACTORED { first } else { which * rows + first });
                let to = work.add(group * work_pitch).cast::<Lanes<V>>().add(target as usize);
                store_transposed::<V, MAX_LANES>(
                    #[inline(always)]
                    |row| {
                        let mut factor = *vectors.add(row);
                        if FACTORED {
                            factor = Lanes::splat(*scalars.add(which * rows + first + row)) * factor;
                        }
                        *tile.add(*places.get_unchecked(first + row) as usize) * factor
                    },
                    to,
                );
            }
        }
    }
}

/// Transforms one tile of columns of `R` rows in registers, and turns it. `target` gives the address for each vector of rows.
///
/// # Safety
///
/// `twiddles` must have `R` vectors, and each target room for an element for each column of a line in the tile. Both must be aligned.
#[inline(always)]
pub unsafe fn open_tile<V: Vector, const R: usize, const SIDE: usize>(
    load: impl Fn(usize) -> Lanes<V>,
    twiddles: *const Lanes<V>,
    target: impl Fn(usize) -> *mut Lanes<V>,
) where
    Radix<R>: Butterfly,
{
    let mut values = [Lanes::zero(); R];
    // SAFETY: there is a factor for each row, and each square is within the rows.
    unsafe {
        inlining!(Radix::<R>::dft => |j| load(j), |k, value| values[k] = value);
        unroll!(group < R.div_ceil(V::LANES / lines_in_lanes(V::LANES, SIDE)), at most 8 => {
            let first = vector_start(group, V::LANES / lines_in_lanes(V::LANES, SIDE), R);
            store_transposed::<V, SIDE>(
                #[inline(always)]
                |row| match first + row {
                    // The first row's factor is the scale, which is real.
                    0 => values[0].scaled((*twiddles).re),
                    k => values[k] * *twiddles.add(k),
                },
                target(group),
            );
        });
    }
}

/// A contiguous line whose columns are short enough for one butterfly.
#[derive(Clone, Copy)]
pub struct Opening<T> {
    pub line: *const u8,
    /// If two lines share the lanes, the bytes from this one to the other, and from its factors to the other's.
    pub to_partner: [isize; 2],
    pub columns: usize,
    pub is_inverse: bool,
    /// The line's hook, if it has one: a complex factor for each of its points, and the sign of their imaginary parts.
    pub factors: *const u8,
    pub sign: T,
    pub upcoming: *mut Upcoming,
}

pub type Opener<T> = unsafe fn(&Opening<T>, &Turn<'_, T>);

/// The whole first half of a line's transform, in one sweep from memory to the tiles of rows.
///
/// # Safety
///
/// The turn must be valid for all the columns. The line must have `R` rows of at least a vector, and so
/// must its factors if it `MULTIPLIES`.
#[inline(always)]
unsafe fn open<V: Vector, const R: usize, const MULTIPLIES: bool>(opening: &Opening<V::Real>, turn: &Turn<'_, V::Real>)
where
    Radix<R>: Butterfly,
{
    let Opening { line, to_partner, columns, is_inverse, factors, sign, upcoming } = *opening;
    let Turn { targets, work, work_pitch, vectors, scalars } = *turn;
    let mut products = [MaybeUninit::<Lanes<V>>::uninit(); R];
    let size = size_of::<Complex<V::Real>>();
    let legs = Legs::new(R, (columns * size) as isize, is_inverse);
    let width = V::LANES / lines_in_lanes(V::LANES, R);
    let [half, factors_half] = if width < V::LANES { to_partner } else { [size_of::<V>() as isize; 2] };
    for (which, &target) in targets.iter().enumerate() {
        let start = vector_start(which, width, columns) * size;
        // SAFETY: the vector is within each row, and the turn has a tile for each vector of rows.
        unsafe {
            if !(*upcoming).is_empty() {
                (*upcoming).advance(R);
            }
            let mut twiddles = vectors.cast::<Lanes<V>>().wrapping_add(which * R);
            if !scalars.is_empty() {
                for (row, product) in products.iter_mut().enumerate() {
                    product.write(
                        Lanes::splat(*scalars.get_unchecked(which * R + row)) * *vectors.cast::<Lanes<V>>().add(row),
                    );
                }
                twiddles = products.as_ptr().cast();
            }
            let (from, to) = (line.add(start), work.cast::<Lanes<V>>().add(target as usize));
            open_tile::<V, R, R>(
                #[inline(always)]
                |row| {
                    let value = Lanes::load_halves(from.offset(legs.offset(row)), half);
                    if !MULTIPLIES {
                        return value;
                    }
                    let factor = Lanes::load_halves(factors.add(start).offset(legs.offset(row)), factors_half);
                    value * factor.with_sign(V::splat(sign))
                },
                twiddles,
                #[inline(always)]
                |group| to.byte_add(group * work_pitch),
            );
        }
    }
}

/// Whether so many rows fill half a vector, or else from one to `most` vectors.
const fn fill(rows: usize, lanes: usize, most: usize) -> bool {
    2 * rows == lanes || lanes <= rows && rows <= most * lanes
}

macro_rules! openers {
    (plain: $($radix:literal),*; multiplying: $($multiplying:literal),*) => {
        /// Whether columns of so many rows [`open`] in one sweep, on vectors of so many lanes.
        pub fn opens(rows: usize, lanes: usize) -> bool {
            [$($radix),*].contains(&rows) && fill(rows, lanes, 4)
        }

        /// The loop that opens columns of so many rows, if there is one.
        pub fn opener<V: Vector>(rows: usize, multiplies: bool) -> Option<Opener<V::Real>> {
            match (rows, multiplies) {
                $(($radix, false) if const { fill($radix, V::LANES, 4) } => {
                    Some(compiled!(V, open::<V, $radix, false>, opening, turn))
                })*
                $(($multiplying, true) if const { fill($multiplying, V::LANES, 2) } => {
                    Some(compiled!(V, open::<V, $multiplying, true>, opening, turn))
                })*
                _ => None,
            }
        }
    };
}

openers! { plain: 4, 7, 8, 12, 15, 16; multiplying: 4, 8, 16 }

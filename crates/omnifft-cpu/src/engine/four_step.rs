//! A long line as a matrix: transforms down its columns, twiddle factors, and transforms along its rows.
//!
//! One [`FourStep`] serves plain and hooked lines, which differ in where it keeps the matrix between its two halves.

use num_complex::Complex;
use omnifft_core::backend::Direction;
use omnifft_core::internal::support::aligned::{AlignedBytes, CACHE_LINE};
use omnifft_core::internal::{root_of_unity, try_collect};
use omnifft_core::{Error, Result};
use omnifft_ir::Real;

use super::design::Matrix;
use super::isa::Isa;
use super::narrow;
use super::pass::{LineStrides, Lines, Pass};
use super::tile::Tile;
use super::transfer::{Transfer, Twiddles};
use crate::prefetch::{MemoryRows, Upcoming};

pub struct FourStep<T> {
    isa: Isa<T>,
    pub down: Tile<T>,
    twiddles: Twiddles<T>,
    pub along: Tile<T>,
    /// The factor on the outputs.
    pub scale: f64,
}

impl<T: Real> FourStep<T> {
    pub fn new(matrix: &Matrix, direction: Direction, scale: f64, isa: &Isa<T>) -> Result<Self> {
        let Matrix { rows, columns, .. } = *matrix;
        let lanes = isa.lanes;
        let root = |k: usize, column: usize| narrow(root_of_unity((k * column) as u128, rows * columns, direction));
        let scalars = try_collect(rows * columns.div_ceil(lanes), |at| root(at % rows, at / rows * lanes))?;
        let bytes = rows * isa.element_bytes();
        let vectors = AlignedBytes::zeroed(bytes).ok_or_else(|| Error::out_of_memory("cpu", bytes))?;
        // SAFETY: the block is new, aligned, and has a real and an imaginary vector for each row.
        let parts = unsafe { std::slice::from_raw_parts_mut(vectors.start().cast::<T>(), 2 * lanes * rows) };
        for (k, element) in parts.chunks_exact_mut(2 * lanes).enumerate() {
            for lane in 0..lanes {
                Complex { re: element[lane], im: element[lanes + lane] } = root(k, (isa.line_in)(lane));
            }
        }
        let down = Tile::new(rows, &matrix.down, direction, isa)?;
        let along = Tile::new(columns, &matrix.along, direction, isa)?;
        Ok(Self { isa: *isa, down, twiddles: Twiddles { scalars, vectors }, along, scale })
    }

    pub fn table_bytes(&self) -> usize {
        self.down.table_bytes() + self.twiddles.bytes() + self.along.table_bytes()
    }

    /// The two passes of a plain line that has `unpadded_len` inputs. The first writes the matrix transposed, so that the
    /// second can work in place, and the line needs no memory beyond its output.
    pub fn into_passes(self, unpadded_len: usize) -> [Pass<T>; 2] {
        let (rows, columns) = (self.down.inputs.len(), self.along.inputs.len());
        let size = size_of::<Complex<T>>() as isize;
        let across = |width: usize| LineStrides { stride: width as isize * size, distance: size };
        let transposed = LineStrides { stride: size, distance: rows as isize * size };
        let first = Lines {
            longer: unpadded_len % columns,
            ..Lines::new(columns, unpadded_len / columns, across(columns), transposed)
        };
        let second = Lines::new(rows, columns, across(rows), across(rows));
        [
            Pass::new(&self.isa, self.down, first, 1.0).twiddled(self.twiddles),
            Pass::new(&self.isa, self.along, second, self.scale),
        ]
    }

    /// A hooked line keeps its matrix in a *work area*, as one tile of rows after another. This is their distance.
    fn work_pitch(&self) -> usize {
        self.along.inputs.len() * self.isa.element_bytes() + CACHE_LINE
    }

    pub fn work_bytes(&self) -> usize {
        self.down.inputs.len() / self.isa.lanes * self.work_pitch()
    }

    /// Finishes the columns from number `first` on, whose first level has [entered](Tile::enter) the tiles of `group`, and
    /// writes them to the work area.
    ///
    /// # Safety
    ///
    /// `group` must have whole tiles of `down`, and `work` must be a work area in which these columns are the caller's.
    pub unsafe fn columns_to_work(&self, group: &Transfer<'_, T>, first: usize, work: *mut u8) {
        let (lanes, element) = (self.isa.lanes, self.isa.element_bytes());
        let pitch = self.work_pitch();
        let (places, rows) = (&self.down.outputs[..], self.down.outputs.len() / lanes);
        for which in 0..group.lines / lanes {
            let tile = group.tile.wrapping_add(which * group.tile_pitch);
            let memory = work.wrapping_add((first + which * lanes) * element);
            let targets = MemoryRows { start: memory.addr(), row_bytes: lanes * element, stride: pitch as isize, rows };
            let twiddles = Some(self.twiddles.of_tile(first / lanes + which, places.len()));
            let one = Transfer { memory, distance: element as isize, lines: lanes, tile, places, twiddles, ..*group };
            // SAFETY: each tile of rows in the work area has `lanes` elements for these columns.
            unsafe {
                self.down.finish(tile, &mut Upcoming::new(targets, MemoryRows::default()));
                (self.isa.scatter_twiddled)(&Transfer { gap: pitch - element, ..one });
            }
        }
    }

    /// Transforms the rows from number `first` on, from the work area into the tiles of `group`.
    ///
    /// # Safety
    ///
    /// `group` must have whole tiles of `along`, and every column must be in the work area.
    pub unsafe fn rows_from_work(&self, group: &Transfer<'_, T>, first: usize, work: *mut u8) {
        let (lanes, pitch) = (self.isa.lanes, self.work_pitch());
        for which in 0..group.lines / lanes {
            let tile = group.tile.wrapping_add(which * group.tile_pitch);
            let memory = work.wrapping_add((first / lanes + which) * pitch);
            let next = MemoryRows { start: memory.addr() + pitch, row_bytes: pitch, stride: 0, rows: 1 };
            let one = Transfer::side_by_side(memory, lanes, tile, group.tile_pitch);
            // SAFETY: the work area has this tile's rows side by side.
            unsafe { self.along.run(&one, true, &mut Upcoming::new(next, MemoryRows::default())) };
        }
    }
}

//! A long line as a matrix that stays in the output: transforms down its columns, twiddle factors, and transforms along
//! its rows.

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_ir::Real;

use super::design::Matrix;
use super::isa::Isa;
use super::pass::{LineStrides, Lines, Pass};
use super::table::{Twiddles, Twiddling};
use super::tile::Tile;

/// The two passes of a line that has `unpadded_len` inputs. The first writes the matrix transposed, so that the second can
/// work in place, and the line needs no memory beyond its output.
pub fn four_step<T: Real>(
    matrix: &Matrix,
    direction: Direction,
    scale: f64,
    unpadded_len: usize,
    isa: &Isa<T>,
) -> Result<[Pass<T>; 2]> {
    let Matrix { rows, columns, .. } = *matrix;
    let size = size_of::<Complex<T>>() as isize;
    let across = |width: usize| LineStrides { stride: width as isize * size, distance: size };
    let transposed = LineStrides { stride: size, distance: rows as isize * size };
    let first = Lines {
        longer: unpadded_len % columns,
        ..Lines::new(columns, unpadded_len / columns, across(columns), transposed)
    };
    let second = Lines::new(rows, columns, across(rows), across(rows));
    let first_column = |tile| tile * isa.lanes;
    let twiddling = Twiddling { rows, columns, direction, scale, width: isa.lanes, first_column };
    let twiddles = Twiddles::factored(twiddling, isa)?;
    Ok([
        Pass::new(isa, Tile::new(rows, &matrix.down, direction, isa)?, first, 1.0).twiddled(twiddles),
        Pass::new(isa, Tile::new(columns, &matrix.along, direction, isa)?, second, 1.0),
    ])
}

//! The innermost loop of a matrix product: a tile of results that stays in registers.

use super::vector::{Vector, unroll};

/// A tile has this many rows, each of two vectors. Its twelve sums keep two pipes busy, and leave AVX2 four registers.
pub const TILE_ROWS: usize = 6;

/// The factors of one tile.
pub struct MatrixTile<'a, T> {
    /// The start of each row of the first, and the offset of each term in a row.
    pub rows: [*const T; TILE_ROWS],
    pub terms: &'a [isize],
    /// For each term, two vectors of the second.
    pub packed: *const T,
}

/// Writes the rows of a tile one after another.
///
/// # Safety
///
/// The factors must have every term, and `to` room for the tile. It and the packed factor must be aligned for vectors.
#[inline(always)]
pub unsafe fn multiply_matrices<V: Vector>(tile: &MatrixTile<'_, V::Real>, to: *mut V::Real) {
    let MatrixTile { rows, terms, packed } = *tile;
    let mut sums = [[V::splat(omnifft_ir::Real::narrow(-0.0)); 2]; TILE_ROWS];
    for (term, &offset) in terms.iter().enumerate() {
        // SAFETY: both factors have this term.
        unsafe {
            let [left, right] = *packed.cast::<[V; 2]>().add(term);
            unroll!(row < TILE_ROWS, at most 6 => {
                let factor = V::splat(*rows[row].offset(offset));
                sums[row] = [sums[row][0].plus_product(factor, left), sums[row][1].plus_product(factor, right)];
            });
        }
    }
    // SAFETY: the result has room for every row.
    unsafe { to.cast::<[[V; 2]; TILE_ROWS]>().write(sums) }
}

//! The arithmetic around transforms: products with a table, and in a tile the step between real and complex.

use num_complex::Complex;

use super::fold::fold_pair;
use super::vector::{Lanes, Vector};

/// One element of a tile is to become another times a factor.
pub struct Product<T> {
    pub from: u32,
    pub to: u32,
    pub factor: Complex<T>,
}

/// Two opposite bins of a tile, where they are to go, and the factor of [`fold_pair`].
pub struct Pair<T> {
    pub from: [u32; 2],
    pub to: [u32; 2],
    pub factor: Complex<T>,
}

/// # Safety
///
/// The tile must be aligned, and have every place that is named.
#[inline(always)]
pub unsafe fn multiply_tile<V: Vector>(tile: *mut u8, products: &[Product<V::Real>]) {
    let tile = tile.cast::<Lanes<V>>();
    for &Product { from, to, factor } in products {
        // SAFETY: both are places of the tile.
        unsafe { *tile.add(to as usize) = *tile.add(from as usize) * Lanes::splat(factor) };
    }
}

/// # Safety
///
/// As for [`multiply_tile`].
#[inline(always)]
pub unsafe fn fold_tile<V: Vector>(tile: *mut u8, pairs: &[Pair<V::Real>]) {
    let at = move |place: u32| tile.cast::<Lanes<V>>().wrapping_add(place as usize);
    let one = V::splat(omnifft_ir::Real::narrow(1.0));
    for &Pair { from, to, factor } in pairs {
        // SAFETY: all four are places of the tile.
        unsafe { [*at(to[0]), *at(to[1])] = fold_pair(*at(from[0]), *at(from[1]), Lanes::splat(factor), one) };
    }
}

/// # Safety
///
/// Both sides must have a value for each factor, and be apart or the very same.
#[inline(always)]
pub unsafe fn multiply_line<V: Vector>(
    from: *const Complex<V::Real>,
    to: *mut Complex<V::Real>,
    factors: &[Complex<V::Real>],
) {
    let whole = factors.len() - factors.len() % V::LANES;
    // SAFETY: every vector ends at or before the last factor.
    unsafe {
        for at in (0..whole).step_by(V::LANES) {
            let product = Lanes::<V>::load(from.add(at).cast()) * Lanes::load(factors.as_ptr().add(at).cast());
            product.store(to.add(at).cast());
        }
        (whole..factors.len()).for_each(|at| *to.add(at) = *from.add(at) * factors[at]);
    }
}

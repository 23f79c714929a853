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

/// Multiplies by the factors, or for a `sign` of −1 by their conjugates.
///
/// # Safety
///
/// Both sides and the factors must have `len` values. The sides must be apart or the very same.
#[inline(always)]
pub unsafe fn multiply_line<V: Vector>(
    from: *const Complex<V::Real>,
    to: *mut Complex<V::Real>,
    factors: *const Complex<V::Real>,
    sign: V::Real,
    len: usize,
) {
    let whole = len - len % V::LANES;
    // SAFETY: every vector ends at or before the last value.
    unsafe {
        for at in (0..whole).step_by(V::LANES) {
            let factor = Lanes::load(factors.add(at).cast()).with_sign(V::splat(sign));
            (Lanes::<V>::load(from.add(at).cast()) * factor).store(to.add(at).cast());
        }
        for at in whole..len {
            let Complex { re, im } = *factors.add(at);
            *to.add(at) = *from.add(at) * Complex::new(re, im * sign);
        }
    }
}

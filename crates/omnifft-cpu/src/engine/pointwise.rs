//! The arithmetic around transforms: products with a table, and the step between real and complex.

use num_complex::{Complex, Complex64};
use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;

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

/// With s = a + b̄ and t = factor·(a − b̄), this is s + t and the conjugate of s − t.
///
/// A real transform of length 2h is a complex one of length h, with this on bins k and h − k. Going
/// forward it comes last, the factor is −i·exp(−πik/h), and the result is doubled. Going back it comes
/// first, with the conjugate factor.
#[inline(always)]
fn fold_pair<V: Vector>(a: Lanes<V>, b: Lanes<V>, factor: Lanes<V>) -> [Lanes<V>; 2] {
    let sum = Lanes { re: a.re.plus(b.re), im: a.im.minus(b.im) };
    let turned = Lanes { re: a.re.minus(b.re), im: a.im.plus(b.im) } * factor;
    [sum + turned, Lanes { re: sum.re.minus(turned.re), im: turned.im.minus(sum.im) }]
}

/// The factor of [`fold_pair`] for bin `k` of a real transform of length 2·`half`.
pub fn fold_factor(k: usize, half: usize, direction: Direction) -> Complex64 {
    root_of_unity((2 * k + half) as u128, 4 * half, direction)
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
    for &Pair { from, to, factor } in pairs {
        // SAFETY: all four are places of the tile.
        unsafe { [*at(to[0]), *at(to[1])] = fold_pair(*at(from[0]), *at(from[1]), Lanes::splat(factor)) };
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

/// [`fold_pair`] on one vector of bins from `low` upward and one from `high` downward for each of `scalars`. A bin's factor
/// is its vector's scalar times its lane of `vector`.
#[derive(Clone, Copy)]
pub struct Folding<'a, T> {
    pub from: *const Complex<T>,
    pub to: *mut Complex<T>,
    pub low: usize,
    pub high: usize,
    pub scalars: &'a [Complex<T>],
    pub vector: &'a [Complex<T>],
    pub scale: T,
}

/// # Safety
///
/// Both sides must have the bins, which must not meet in the middle, and `vector` must have a value for each lane.
#[inline(always)]
pub unsafe fn fold_line<V: Vector>(folding: &Folding<'_, V::Real>) {
    let Folding { from, to, low, high, scalars, vector, scale } = *folding;
    // SAFETY: each round moves one vector further in from both ends.
    unsafe {
        let (vector, scale) = (Lanes::<V>::load(vector.as_ptr().cast()), V::splat(scale));
        for (index, &scalar) in scalars.iter().enumerate() {
            let (up, down) = (low + index * V::LANES, high + 1 - (index + 1) * V::LANES);
            let (a, b) = (Lanes::load(from.add(up).cast()), Lanes::load(from.add(down).cast()).reversed());
            let [a, b] = fold_pair(a.scaled(scale), b.scaled(scale), Lanes::splat(scalar) * vector);
            a.store(to.add(up).cast());
            b.reversed().store(to.add(down).cast());
        }
    }
}

//! The arithmetic around transforms: products with a table, and the step between real and complex.

use num_complex::Complex;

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

/// The tile must have every place that is named.
pub unsafe fn multiply_tile<V: Vector>(tile: *mut u8, products: &[Product<V::Real>]) {
    let tile = tile.cast::<Lanes<V>>();
    // SAFETY: the caller's tile.
    unsafe {
        V::enabled(
            #[inline(always)]
            move || {
                for product in products {
                    *tile.add(product.to as usize) = *tile.add(product.from as usize) * Lanes::splat(product.factor);
                }
            },
        )
    }
}

/// The tile must have every place that is named.
pub unsafe fn fold_tile<V: Vector>(tile: *mut u8, pairs: &[Pair<V::Real>]) {
    let at = move |place: u32| tile.cast::<Lanes<V>>().wrapping_add(place as usize);
    // SAFETY: the caller's tile.
    unsafe {
        V::enabled(
            #[inline(always)]
            move || {
                for &Pair { from, to, factor } in pairs {
                    [*at(to[0]), *at(to[1])] = fold_pair(*at(from[0]), *at(from[1]), Lanes::splat(factor));
                }
            },
        )
    }
}

/// Multiplies as many contiguous values as there are factors. `to` may be `from`.
pub unsafe fn multiply_line<V: Vector>(
    from: *const Complex<V::Real>,
    to: *mut Complex<V::Real>,
    factors: &[Complex<V::Real>],
) {
    let whole = factors.len() - factors.len() % V::LANES;
    // SAFETY: the caller's lines.
    unsafe {
        V::enabled(
            #[inline(always)]
            move || {
                for at in (0..whole).step_by(V::LANES) {
                    (Lanes::<V>::load(from.add(at).cast()) * Lanes::load(factors.as_ptr().add(at).cast()))
                        .store(to.add(at).cast());
                }
            },
        );
        (whole..factors.len()).for_each(|at| *to.add(at) = *from.add(at) * factors[at]);
    }
}

/// [`fold_pair`] on one vector of bins from `low` upward and one from `high` downward for each of
/// `scalars`. A bin's factor is its vector's scalar times its lane of `vector`.
#[derive(Clone, Copy)]
pub struct Folding<'a, T> {
    /// Where the bins are read, and where they are written.
    pub low: [*mut Complex<T>; 2],
    pub high: [*mut Complex<T>; 2],
    pub scalars: &'a [Complex<T>],
    pub vector: &'a [Complex<T>],
    pub scale: T,
}

pub unsafe fn fold_line<V: Vector>(folding: &Folding<'_, V::Real>) {
    // SAFETY: the caller's lines.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                let Folding { low, high, scalars, vector, scale } = *folding;
                let (vector, scale) = (Lanes::<V>::load(vector.as_ptr().cast()), V::splat(scale));
                for (index, &scalar) in scalars.iter().enumerate() {
                    let (up, down) = (index * V::LANES, (index + 1) * V::LANES - 1);
                    let (a, b) = (Lanes::load(low[0].add(up).cast()), Lanes::load(high[0].sub(down).cast()).reversed());
                    let [a, b] = fold_pair(a.scaled(scale), b.scaled(scale), Lanes::splat(scalar) * vector);
                    a.store(low[1].add(up).cast());
                    b.reversed().store(high[1].sub(down).cast());
                }
            },
        )
    }
}

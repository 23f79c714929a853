//! The step between a real transform and the complex one of half its length, on contiguous lines.

use std::ops::Range;

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{root_of_unity, try_collect};
use omnifft_ir::Real;

use super::isa::Isa;
use super::narrow;
use super::run::Run;
use super::table::VectorTable;
use super::vector::{Lanes, Vector, vector_start};
use crate::machine::MACHINE;

/// The vectors of bins that count as one item for threads.
const ITEM: usize = 128;

/// With s = a + b̄ and t = factor·(a − b̄), this is scale·s + t and the conjugate of scale·s − t.
///
/// A real transform of length 2h is a complex one of length h, with this on bins k and h − k. Going forward it comes last,
/// the factor is −i·exp(−πik/h) times the scale, and the result is doubled. Going back it comes first, with the conjugate
/// factor.
#[inline(always)]
pub fn fold_pair<V: Vector>(a: Lanes<V>, b: Lanes<V>, factor: Lanes<V>, scale: V) -> [Lanes<V>; 2] {
    let sum = Lanes { re: a.re.plus(b.re), im: a.im.minus(b.im) };
    let turned = Lanes { re: a.re.minus(b.re), im: a.im.plus(b.im) } * factor;
    let negated = turned.re.times(V::splat(Real::narrow(-1.0)));
    let mirror = Lanes { re: negated.plus_product(sum.re, scale), im: turned.im.minus_product(sum.im, scale) };
    [turned.plus_scaled(sum, scale), mirror]
}

/// The factor of [`fold_pair`] for bin `k` of a real transform of length 2·`half`, without the scale.
pub fn fold_factor(k: usize, half: usize, direction: Direction) -> Complex64 {
    root_of_unity((2 * k + half) as u128, 4 * half, direction)
}

/// [`fold_pair`] on bins 1 to `half`/2 and their opposites, a vector at a time.
pub struct Fold<T> {
    fold: Folder<T>,
    half: usize,
    vectors: usize,
    direction: Direction,
    scale: T,
    /// The factors of each vector. A long line has just one vector of them, and a scalar for each.
    factors: VectorTable,
    scalars: Vec<Complex<T>>,
}

/// [`fold_lines`], for a whole table or a factored one.
pub type Folder<T> = unsafe fn(&Fold<T>, &Run, usize, usize);

/// Folds the vectors from `start` to `end` of each line, and with the first of them DC and Nyquist.
///
/// # Safety
///
/// The run must be [valid](Run) for lines of `half` values, with one more on the side of the bins. The vectors must be some
/// of the fold's, and have its last two together or neither.
#[inline(always)]
pub unsafe fn fold_lines<V: Vector, const FACTORED: bool>(fold: &Fold<V::Real>, run: &Run, start: usize, end: usize) {
    let Fold { half, direction, scale, .. } = *fold;
    let (factors, scalars, scales) = (fold.factors.start().cast::<Lanes<V>>(), fold.scalars.as_ptr(), V::splat(scale));
    for (from, to) in run.each_line() {
        let (from, to) = (from.cast::<Complex<V::Real>>(), to.cast::<Complex<V::Real>>());
        // SAFETY: a vector from bin `low` up and one from its opposite down are within the line, and so is bin 0.
        unsafe {
            macro_rules! folded {
                ($which:expr, $low:expr) => {{
                    let a = Lanes::<V>::load(from.add($low).cast());
                    let b = Lanes::load(from.add(half + 1 - V::LANES - $low).cast()).reversed();
                    let factor =
                        if FACTORED { Lanes::splat(*scalars.add($which)) * *factors } else { *factors.add($which) };
                    fold_pair(a, b, factor, scales)
                }};
            }
            macro_rules! store {
                ($low:expr, $pair:expr) => {{
                    let [a, b] = $pair;
                    a.store(to.add($low).cast());
                    b.reversed().store(to.add(half + 1 - V::LANES - $low).cast());
                }};
            }
            // The last vector may overlap the one before, so in place it must be read first.
            let last = end - 1;
            let last_low = 1 + vector_start(last, V::LANES, half / 2);
            let last_pair = folded!(last, last_low);
            for which in start..last {
                let low = 1 + which * V::LANES;
                store!(low, folded!(which, low));
            }
            store!(last_low, last_pair);
            if start > 0 {
                continue;
            }
            if direction == Direction::Forward {
                let Complex { re, im } = *from * (scale + scale);
                (*to, *to.add(half)) = ((re + im).into(), (re - im).into());
            } else {
                let (dc, nyquist) = ((*from).re * scale, (*from.add(half)).re * scale);
                *to = Complex::new(dc + nyquist, dc - nyquist);
            }
        }
    }
}

impl<T: Real> Fold<T> {
    /// For a real transform of length 2·`half`, which must be at least four vectors, with `scale` on its outputs.
    pub fn new(half: usize, direction: Direction, scale: f64, isa: &Isa<T>) -> Result<Self> {
        let (lanes, pairs) = (isa.lanes, half / 2);
        let scale = if direction == Direction::Forward { scale / 2.0 } else { scale };
        let vectors = pairs.div_ceil(lanes);
        let factor =
            move |which, line| fold_factor(1 + vector_start(which, lanes, pairs) + line, half, direction) * scale;
        let is_factored = vectors * isa.element_bytes() > MACHINE.l2 / 16;
        let (factors, scalars) = if is_factored {
            let within = VectorTable::new(isa, 1, |_| |line| root_of_unity(line as u128, 2 * half, direction))?;
            (within, try_collect(vectors, |which| narrow(factor(which, 0)))?)
        } else {
            (VectorTable::new(isa, vectors, |which| move |line| factor(which, line))?, Vec::new())
        };
        let fold = if is_factored { isa.fold_factored } else { isa.fold };
        Ok(Self { fold, half, vectors, direction, scale: T::narrow(scale), factors, scalars })
    }

    /// The items, which threads can share out, and the points in each. The last item also has the vectors that are left.
    pub fn items(&self) -> (usize, usize) {
        let items = (self.vectors / ITEM).max(1);
        (items, self.half / 2 / items)
    }

    pub fn table_bytes(&self) -> usize {
        self.factors.bytes() + size_of_val(&self.scalars[..])
    }

    /// # Safety
    ///
    /// The run must be [valid](Run) for lines of `half` values, with one more on the side of the bins.
    #[inline]
    pub unsafe fn run(&self, run: &Run, items: Range<usize>) {
        let end = if (items.end + 1) * ITEM > self.vectors { self.vectors } else { items.end * ITEM };
        // SAFETY: the last item has the last two vectors.
        unsafe { (self.fold)(self, run, items.start * ITEM, end) }
    }
}

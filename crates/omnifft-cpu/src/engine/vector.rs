//! What the engine needs of an instruction set, and complex values with a line in each lane.

use std::ops::{Add, Mul, Sub};

use num_complex::Complex;
use omnifft_ir::Real;

pub const CELL_BYTES: usize = 16;

/// The most cells in a vector, and the most reals in a cell.
pub const MAX_CELLS: usize = 4;
pub const MAX_CELL: usize = 4;
pub const MAX_LANES: usize = MAX_CELLS * MAX_CELL;

/// A SIMD register of reals, made of 128-bit *cells*. Most shuffles stay within a cell.
///
/// Every method is inlined, and may be called only from within [`enabled`](Self::enabled).
pub trait Vector: Copy + 'static {
    type Real: Real;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();
    const CELLS: usize = size_of::<Self>() / CELL_BYTES;
    const CELL: usize = Self::LANES / Self::CELLS;

    /// Runs `work`, inlined into a function that may use this instruction set.
    ///
    /// # Safety
    ///
    /// The processor must have it.
    unsafe fn enabled(work: impl Fn());

    /// Runs `work` as a function that is optimised once, and only then inlined.
    ///
    /// Without this, each loop is compiled from a call for every instruction, which takes a third longer.
    #[inline(always)]
    fn as_one<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    fn splat(value: Self::Real) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// `self + a·b`.
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// `self − a·b`.
    fn minus_product(self, a: Self, b: Self) -> Self;

    /// Both values, which the compiler must now have computed.
    ///
    /// Left to itself, LLVM puts off each difference of a butterfly until it is used. That keeps both of its operands
    /// alive, and spills several times as many registers.
    #[inline(always)]
    fn settled(self, other: Self) -> [Self; 2] {
        [self, other]
    }

    /// The same pointer, of which the compiler knows nothing.
    ///
    /// If LLVM sees a butterfly's address advance, it keeps a running address for each leg, and runs out of registers.
    #[inline(always)]
    fn opaque(pointer: *mut u8) -> *mut u8 {
        pointer
    }

    /// `self ± other`.
    #[inline(always)]
    fn plus_minus(self, other: Self) -> [Self; 2] {
        self.plus(other).settled(self.minus(other))
    }

    /// `self ± a·b`.
    #[inline(always)]
    fn plus_minus_product(self, a: Self, b: Self) -> [Self; 2] {
        self.plus_product(a, b).settled(self.minus_product(a, b))
    }

    /// In each cell, the even lanes of `self` and then of `other`; and the same of the odd lanes.
    fn unzip(self, other: Self) -> [Self; 2];
    /// Undoes [`unzip`](Self::unzip).
    fn zip(self, other: Self) -> [Self; 2];
    /// The even lanes of `self` and `other` in turn; and the same of the odd lanes.
    fn alternate(self, other: Self) -> [Self; 2];
    fn reversed(self) -> Self;
    /// Transposes the first `CELLS` vectors as a matrix of cells.
    fn transpose_cells(rows: [Self; MAX_CELLS]) -> [Self; MAX_CELLS];

    /// Writes each cell of `self` to its address, with the same cell of `other` after it. A vector of one cell has no `other`.
    ///
    /// That transposes two cells by two with one shuffle each, and leaves the rest to the stores. Shuffles have one pipe.
    ///
    /// # Safety
    ///
    /// Each of the first `CELLS` addresses must have room for that, and be aligned to its size.
    unsafe fn store_cells(self, other: Self, to: [*mut u8; MAX_CELLS]);

    /// The line in `lane`, when neighbouring lines are loaded by [`Lanes::load`].
    #[inline(always)]
    fn line_in(lane: usize) -> usize {
        let (cell, place, half) = (lane / Self::CELL, lane % Self::CELL, Self::CELL / 2);
        place / half * (Self::LANES / 2) + cell * half + place % half
    }
}

/// Repeats `$body` with `$index` as each constant below `$count`. Arrays stay in registers only if
/// every index is known.
macro_rules! unroll {
    ($index:ident < $count:expr, at most 2 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1)
    };
    ($index:ident < $count:expr, at most 4 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3)
    };
    ($index:ident < $count:expr, at most 6 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3 4 5)
    };
    ($index:ident < $count:expr, at most 8 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            #[allow(non_upper_case_globals)]
            const $index: usize = $value;
            $body;
        })*
    }};
}
pub(super) use unroll;

/// `$function` as a function of its own that may use the instruction set of `$V`. Only an `Isa` hands it out.
macro_rules! compiled {
    ($V:ty, $function:expr, $($argument:ident),+) => {
        // SAFETY: an `Isa` exists only if the processor can run it, and its user meets the contract of `$function`.
        |$($argument),+| unsafe { <$V>::enabled(#[inline(always)] move || $function($($argument),+)) }
    };
}
pub(super) use compiled;

/// Where vector number `which` starts among `len` neighbours, which are at least `lanes`. The last vector ends with them, and
/// so may overlap the one before.
#[inline(always)]
pub fn vector_start(which: usize, lanes: usize, len: usize) -> usize {
    (which * lanes).min(len - lanes)
}

/// How many lines share the lanes, if the shorter side of their matrices has this length and is to fill them.
pub const fn lines_in_lanes(lanes: usize, side: usize) -> usize {
    match lanes / side {
        _ if !lanes.is_multiple_of(side) => 1,
        2 => 2,
        4 if lanes == MAX_LANES => 4,
        _ => 1,
    }
}

/// The neighbours of one line that a cell holds, if [lines share the lanes](lines_in_lanes).
pub const fn neighbours_in_cell<V: Vector>(side: usize) -> usize {
    if lines_in_lanes(V::LANES, side) > 1 { V::CELL / 2 } else { V::CELL }
}

/// Transposes the squares within each cell of the first [`neighbours_in_cell`] vectors.
#[inline(always)]
pub fn transpose_within_cells<V: Vector, const SIDE: usize>(rows: [V; MAX_CELL]) -> [V; MAX_CELL] {
    let [a, b, c, d] = rows;
    if const { neighbours_in_cell::<V>(SIDE) == 1 } {
        rows
    } else if const { neighbours_in_cell::<V>(SIDE) == 2 } {
        let [even, odd] = a.alternate(b);
        [even, odd, c, d]
    } else {
        let ([a, b], [c, d]) = (a.unzip(b), c.unzip(d));
        let ([first, third], [second, fourth]) = (a.unzip(c), b.unzip(d));
        [first, second, third, fourth]
    }
}

/// [`Vector::as_one`] of a block.
macro_rules! as_one {
    ($V:ty, $work:block) => {
        <$V>::as_one(
            #[inline(always)]
            move || $work,
        )
    };
}

/// One complex value of each of `V::LANES` lines.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lanes<V> {
    pub re: V,
    pub im: V,
}

impl<V: Vector> Lanes<V> {
    #[inline(always)]
    pub fn splat(value: Complex<V::Real>) -> Self {
        Self { re: V::splat(value.re), im: V::splat(value.im) }
    }

    #[inline(always)]
    pub fn zero() -> Self {
        Self::splat(Complex::from(V::Real::narrow(0.0)))
    }

    /// Reads `V::LANES` neighbouring complex values, at any alignment.
    ///
    /// # Safety
    ///
    /// `from` must have that many.
    #[inline(always)]
    pub unsafe fn load(from: *const u8) -> Self {
        // SAFETY: two vectors are `V::LANES` complex values.
        unsafe { Self::load_halves(from, size_of::<V>() as isize) }
    }

    /// Reads the first half of the lines at `from`, and the second half `distance` bytes further on.
    ///
    /// # Safety
    ///
    /// Both places must have a vector.
    #[inline(always)]
    pub unsafe fn load_halves(from: *const u8, distance: isize) -> Self {
        as_one!(V, {
            // SAFETY: these are those two places.
            let [re, im] =
                unsafe { from.cast::<V>().read_unaligned().unzip(from.offset(distance).cast::<V>().read_unaligned()) };
            Self { re, im }
        })
    }

    /// Undoes [`load`](Self::load).
    ///
    /// # Safety
    ///
    /// `to` must have room for that many values.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut u8) {
        // SAFETY: as for `load`.
        unsafe { self.store_halves(to, size_of::<V>() as isize) }
    }

    /// Undoes [`load_halves`](Self::load_halves).
    ///
    /// # Safety
    ///
    /// Both places must have room for a vector.
    #[inline(always)]
    pub unsafe fn store_halves(self, to: *mut u8, distance: isize) {
        as_one!(V, {
            let [low, high] = self.re.zip(self.im);
            // SAFETY: these are those two places.
            unsafe {
                to.cast::<V>().write_unaligned(low);
                to.offset(distance).cast::<V>().write_unaligned(high);
            }
        })
    }

    /// Reads a quarter of the lines at each of the `offsets` from `from`.
    ///
    /// # Safety
    ///
    /// Each place must have half a vector.
    #[inline(always)]
    pub unsafe fn load_quarters(from: *const u8, offsets: [isize; 4]) -> Self {
        let (mut vectors, bytes) = ([Self::zero().re; 2], size_of::<V>() / 2);
        // SAFETY: the quarters fill the two vectors.
        unroll!(quarter < 4, at most 4 => unsafe {
            let to = vectors.as_mut_ptr().cast::<u8>().add(quarter * bytes);
            to.copy_from_nonoverlapping(from.offset(offsets[quarter]), bytes);
        });
        let [low, high] = vectors[0].settled(vectors[1]);
        let [re, im] = low.unzip(high);
        Self { re, im }
    }

    /// Undoes [`load_quarters`](Self::load_quarters).
    ///
    /// # Safety
    ///
    /// Each place must have room for half a vector.
    #[inline(always)]
    pub unsafe fn store_quarters(self, to: *mut u8, offsets: [isize; 4]) {
        let ([low, high], bytes) = (self.re.zip(self.im), size_of::<V>() / 2);
        let vectors = low.settled(high);
        // SAFETY: the quarters fill the two vectors.
        unroll!(quarter < 4, at most 4 => unsafe {
            let from = vectors.as_ptr().cast::<u8>().add(quarter * bytes);
            to.offset(offsets[quarter]).copy_from_nonoverlapping(from, bytes);
        });
    }

    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self { re: self.re.times(factor), im: self.im.times(factor) }
    }

    /// Itself for a `sign` of 1, and its conjugate for −1.
    #[inline(always)]
    pub fn with_sign(self, sign: V) -> Self {
        Self { re: self.re, im: self.im.times(sign) }
    }

    /// `self + factor·other`.
    #[inline(always)]
    pub fn plus_scaled(self, other: Self, factor: V) -> Self {
        as_one!(V, { Self { re: self.re.plus_product(other.re, factor), im: self.im.plus_product(other.im, factor) } })
    }

    /// `self ± other`.
    #[inline(always)]
    pub fn plus_minus(self, other: Self) -> [Self; 2] {
        as_one!(V, {
            let ([re, opposite_re], [im, opposite_im]) = (self.re.plus_minus(other.re), self.im.plus_minus(other.im));
            [Self { re, im }, Self { re: opposite_re, im: opposite_im }]
        })
    }

    /// `self ∓ i·other`.
    #[inline(always)]
    pub fn minus_plus_i(self, other: Self) -> [Self; 2] {
        as_one!(V, {
            let ([re, opposite_re], [opposite_im, im]) = (self.re.plus_minus(other.im), self.im.plus_minus(other.re));
            [Self { re, im }, Self { re: opposite_re, im: opposite_im }]
        })
    }

    #[inline(always)]
    pub fn settled(self) -> Self {
        let [re, im] = self.re.settled(self.im);
        Self { re, im }
    }

    /// The values of the same lines in the opposite order.
    #[inline(always)]
    pub fn reversed(self) -> Self {
        Self { re: self.re.reversed(), im: self.im.reversed() }
    }
}

impl<V: Vector> Add for Lanes<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re.plus(other.re), im: self.im.plus(other.im) }
    }
}

impl<V: Vector> Sub for Lanes<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re.minus(other.re), im: self.im.minus(other.im) }
    }
}

impl<V: Vector> Mul for Lanes<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        as_one!(V, {
            Self {
                re: self.re.times(other.re).minus_product(self.im, other.im),
                im: self.im.times(other.re).plus_product(self.re, other.im),
            }
            .settled()
        })
    }
}

//! What the engine needs of an instruction set, and complex values with a line in each lane.

use std::ops::{Add, Mul, Sub};

use num_complex::Complex;
use omnifft_ir::Real;

/// The most cells in a vector, and the most reals in a cell.
pub const MAX_CELLS: usize = 4;
pub const MAX_CELL: usize = 4;

/// A SIMD register of reals, made of 128-bit *cells*. Most shuffles stay within a cell.
///
/// Every method is inlined, and may be called only from within [`enabled`](Self::enabled).
pub trait Vector: Copy + 'static {
    type Real: Real;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();
    const CELLS: usize = size_of::<Self>() / 16;
    const CELL: usize = Self::LANES / Self::CELLS;

    /// Runs `work`, inlined into a function that may use this instruction set.
    ///
    /// # Safety
    ///
    /// The processor must have it.
    unsafe fn enabled(work: impl Fn());

    fn splat(value: Self::Real) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// `self + a·b`.
    fn plus_product(self, a: Self, b: Self) -> Self;
    /// `self − a·b`.
    fn minus_product(self, a: Self, b: Self) -> Self;

    /// In each cell, the even lanes of `self` and then of `other`; and the same of the odd lanes.
    fn unzip(self, other: Self) -> [Self; 2];
    /// Undoes [`unzip`](Self::unzip).
    fn zip(self, other: Self) -> [Self; 2];
    fn reversed(self) -> Self;
    /// Transposes the first `CELLS` vectors as a matrix of cells.
    fn transpose_cells(rows: [Self; MAX_CELLS]) -> [Self; MAX_CELLS];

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
    ($index:ident < $count:expr, at most 4 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3)
    };
    ($index:ident < $count:expr, at most 6 => $body:expr) => {
        unroll!(@ $index, $count, $body, 0 1 2 3 4 5)
    };
    (@ $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            let $index: usize = $value;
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
        let [low, high] = unsafe { from.cast::<[V; 2]>().read_unaligned() };
        let [re, im] = low.unzip(high);
        Self { re, im }
    }

    /// Undoes [`load`](Self::load).
    ///
    /// # Safety
    ///
    /// `to` must have room for that many values.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut u8) {
        // SAFETY: as for `load`.
        unsafe { to.cast::<[V; 2]>().write_unaligned(self.re.zip(self.im)) }
    }

    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self { re: self.re.times(factor), im: self.im.times(factor) }
    }

    /// `self + factor·other`.
    #[inline(always)]
    pub fn plus_scaled(self, other: Self, factor: V) -> Self {
        Self { re: self.re.plus_product(other.re, factor), im: self.im.plus_product(other.im, factor) }
    }

    /// `self − i·other`.
    #[inline(always)]
    pub fn minus_i(self, other: Self) -> Self {
        Self { re: self.re.plus(other.im), im: self.im.minus(other.re) }
    }

    /// `self + i·other`.
    #[inline(always)]
    pub fn plus_i(self, other: Self) -> Self {
        Self { re: self.re.minus(other.im), im: self.im.plus(other.re) }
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
        Self {
            re: self.re.times(other.re).minus_product(self.im, other.im),
            im: self.im.times(other.re).plus_product(self.re, other.im),
        }
    }
}

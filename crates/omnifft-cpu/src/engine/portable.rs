//! Vectors of any width as plain arrays. They serve other processors, and test every width on any.

use std::array::from_fn;

use omnifft_ir::Real;

use super::vector::{MAX_CELLS, Vector};

#[derive(Clone, Copy)]
pub struct Portable<T, const LANES: usize>([T; LANES]);

impl<T: Real, const N: usize> Portable<T, N> {
    #[inline(always)]
    fn with(mut self, other: Self, op: impl Fn(T, T) -> T) -> Self {
        for lane in 0..N {
            self.0[lane] = op(self.0[lane], other.0[lane]);
        }
        self
    }
}

impl<T: Real, const N: usize> Vector for Portable<T, N> {
    type Real = T;

    #[inline(never)]
    unsafe fn enabled(work: impl Fn()) {
        work();
    }

    #[inline(always)]
    fn splat(value: T) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.with(other, T::add)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.with(other, T::sub)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.with(other, T::mul)
    }

    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self.plus(a.times(b))
    }

    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        self.minus(a.times(b))
    }

    #[inline]
    fn unzip(self, other: Self) -> [Self; 2] {
        let pick = |lane: usize, parity: usize| {
            let place = 2 * (lane % Self::CELL) + parity;
            [&self, &other][place / Self::CELL].0[lane - lane % Self::CELL + place % Self::CELL]
        };
        [0, 1].map(|parity| Self(from_fn(|lane| pick(lane, parity))))
    }

    #[inline]
    fn zip(self, other: Self) -> [Self; 2] {
        let pick = |lane: usize, half: usize| {
            [&self, &other][lane % 2].0[lane - lane % Self::CELL + (half * Self::CELL + lane % Self::CELL) / 2]
        };
        [0, 1].map(|half| Self(from_fn(|lane| pick(lane, half))))
    }

    #[inline]
    fn alternate(self, other: Self) -> [Self; 2] {
        [0, 1].map(|parity| Self(from_fn(|lane| [&self, &other][lane % 2].0[lane - lane % 2 + parity])))
    }

    #[inline]
    fn reversed(mut self) -> Self {
        self.0.reverse();
        self
    }

    #[inline]
    fn transpose_cells(rows: [Self; MAX_CELLS]) -> [Self; MAX_CELLS] {
        from_fn(|row| {
            Self(from_fn(|lane| rows[lane / Self::CELL].0[row % Self::CELLS * Self::CELL + lane % Self::CELL]))
        })
    }

    #[inline]
    unsafe fn store_cells(self, other: Self, to: [*mut u8; MAX_CELLS]) {
        for (number, vector) in [self, other].iter().enumerate().take(Self::CELLS) {
            for (cell, to) in vector.0.chunks(Self::CELL).zip(to) {
                // SAFETY: there is room for two cells, if a vector has more than one.
                unsafe { to.cast::<T>().add(number * Self::CELL).copy_from_nonoverlapping(cell.as_ptr(), Self::CELL) };
            }
        }
    }
}

//! The twiddle factors between the two passes of four-step.

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;
use omnifft_ir::Real;

use super::isa::Isa;
use super::tables::{narrow, table};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T>([T; 32]);

/// exp(∓2πi·k·line/n) for output k of each line, as a scalar for the tile times a vector for its lanes.
pub struct Twiddles<T> {
    len: usize,
    scalars: Vec<Complex<T>>,
    vectors: Vec<Aligned<T>>,
}

impl<T: Real> Twiddles<T> {
    /// For `count` lines of `len`.
    pub fn new(len: usize, count: usize, direction: Direction, isa: &Isa<T>) -> Result<Self> {
        let lanes = isa.lanes;
        let root = |k: usize, line: usize| narrow::<T>(root_of_unity((k * line) as u128, len * count, direction));
        let scalars = table(len * count.div_ceil(lanes), |at| root(at % len, at / len * lanes))?;
        let part = |at: usize| {
            let root = root(at / (2 * lanes), (isa.line_in)(at % lanes));
            if (at / lanes).is_multiple_of(2) { root.re } else { root.im }
        };
        let vectors =
            table((2 * lanes * len).div_ceil(32), |block| Aligned(std::array::from_fn(|at| part(32 * block + at))))?;
        Ok(Self { len, scalars, vectors })
    }

    /// The tables of a transfer that starts with this tile.
    pub fn of_tile(&self, tile: usize) -> (&[Complex<T>], *const u8) {
        (&self.scalars[tile * self.len..], self.vectors.as_ptr().cast())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.scalars[..]) + size_of_val(&self.vectors[..])
    }
}

//! Tables of complex factors, in the form in which vectors hold them.

use num_complex::{Complex, Complex64};
use omnifft_core::backend::Direction;
use omnifft_core::internal::support::aligned::AlignedBytes;
use omnifft_core::internal::{RootTable, root_of_unity, try_collect};
use omnifft_core::{Error, Result};
use omnifft_ir::Real;

use super::isa::Isa;
use super::narrow;
use super::vector::MAX_LANES;

/// Aligned elements of a tile, each with a factor for every line.
pub struct VectorTable(AlignedBytes);

impl VectorTable {
    /// `len` elements. `factors` is given the number of each, and says what its factor is for each line.
    pub fn new<T: Real, F: Fn(usize) -> Complex64>(
        isa: &Isa<T>,
        len: usize,
        factors: impl Fn(usize) -> F,
    ) -> Result<Self> {
        let (lanes, bytes) = (isa.lanes, len * isa.element_bytes());
        let memory = AlignedBytes::zeroed(bytes).ok_or_else(|| Error::out_of_memory("cpu", bytes))?;
        // SAFETY: the block is new, aligned, and has a real and an imaginary vector for each element.
        let parts = unsafe { std::slice::from_raw_parts_mut(memory.start().cast::<T>(), 2 * lanes * len) };
        let lines: [usize; MAX_LANES] = std::array::from_fn(isa.line_in);
        for (number, element) in parts.chunks_exact_mut(2 * lanes).enumerate() {
            let (factor_of, (re, im)) = (factors(number), element.split_at_mut(lanes));
            for ((re, im), &line) in re.iter_mut().zip(im).zip(&lines) {
                let factor = factor_of(line);
                (*re, *im) = (T::narrow(factor.re), T::narrow(factor.im));
            }
        }
        Ok(Self(memory))
    }

    #[inline(always)]
    pub fn start(&self) -> *const u8 {
        self.0.start()
    }

    pub fn bytes(&self) -> usize {
        self.0.size()
    }
}

/// The factors between the halves of a line's transform: scale·exp(∓2πi·k·column/n) for output k of each column.
pub struct Twiddles<T> {
    rows: usize,
    vectors: VectorTable,
    scalars: Vec<Complex<T>>,
}

/// What [`Twiddles`] are made from.
pub struct Twiddling<F> {
    pub rows: usize,
    pub columns: usize,
    pub direction: Direction,
    pub scale: f64,
    /// The columns in a tile, which is half of the lanes if two lines share those, and the first of each tile.
    pub width: usize,
    pub first_column: F,
}

impl<T: Real> Twiddles<T> {
    /// A vector for each output of each tile.
    pub fn whole(twiddling: Twiddling<impl Fn(usize) -> usize>, isa: &Isa<T>) -> Result<Self> {
        let Twiddling { rows, columns, direction, scale, width, first_column } = twiddling;
        let roots = &RootTable::new(rows * columns)?;
        let vectors = VectorTable::new(isa, rows * columns.div_ceil(width), |at| {
            let (k, first) = (at % rows, first_column(at / rows));
            move |line| roots.root(k * (first + (line & (width - 1))), direction) * scale
        })?;
        Ok(Self { rows, vectors, scalars: Vec::new() })
    }

    /// A scalar for each output of each tile, times a vector for the output that all tiles share.
    pub fn factored(twiddling: Twiddling<impl Fn(usize) -> usize>, isa: &Isa<T>) -> Result<Self> {
        let Twiddling { rows, columns, direction, scale, width, first_column } = twiddling;
        let root = move |k: usize, column: usize| root_of_unity((k * column) as u128, rows * columns, direction);
        let scalar = |at| narrow(root(at % rows, first_column(at / rows)) * scale);
        let scalars = try_collect(rows * columns.div_ceil(width), scalar)?;
        Ok(Self { rows, vectors: VectorTable::new(isa, rows, |k| move |line| root(k, line % width))?, scalars })
    }

    /// The scalars, if there are any, and the vectors, from this tile on.
    #[inline]
    pub fn of_tile(&self, tile: usize, element_bytes: usize) -> (&[Complex<T>], *const u8) {
        match self.scalars.is_empty() {
            true => (&[], self.vectors.start().wrapping_add(tile * self.rows * element_bytes)),
            false => (&self.scalars[tile * self.rows..], self.vectors.start()),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.scalars[..]) + self.vectors.bytes()
    }
}

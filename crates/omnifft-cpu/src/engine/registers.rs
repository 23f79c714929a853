//! Short lines, each transformed in one go, without leaving the registers for longer than the compiler must.
//!
//! A line is a matrix whose sides are single butterflies. If its rows fill only half a vector, two lines share the lanes.

use std::mem::MaybeUninit;

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::RootTable;
use omnifft_ir::Real;

use super::butterfly::{Butterfly, Radix};
use super::isa::Isa;
use super::run::Run;
use super::table::VectorTable;
use super::turn::{Legs, open_tile};
use super::vector::{Lanes, Vector, compiled};
use crate::machine::inlining;
use crate::prefetch::Upcoming;

/// [`transform`] for one length.
pub type InRegisters = unsafe fn(&Run, *const u8, bool, *mut Upcoming);

/// Where the values that the registers cannot hold wait between the halves. It has room for the longest line in `f64`.
#[repr(C, align(64))]
struct Waiting([u8; 4096]);

/// Transforms lines of `ROWS` times `COLUMNS` points, `LINES` at a time.
///
/// # Safety
///
/// The run must be [valid](Run) for contiguous lines of that length, and `twiddles` must be those of [`Registers`].
#[inline(always)]
unsafe fn transform<V: Vector, const ROWS: usize, const COLUMNS: usize, const LINES: usize>(
    run: &Run,
    twiddles: *const u8,
    is_inverse: bool,
    upcoming: *mut Upcoming,
) where Radix<ROWS>: Butterfly, Radix<COLUMNS>: Butterfly {
    let Run { mut from, mut to, from_distance, to_distance, lines, .. } = *run;
    let (size, width) = (size_of::<Complex<V::Real>>(), V::LANES / LINES);
    let reads = Legs::new(ROWS, (COLUMNS * size) as isize, is_inverse);
    let writes = Legs::new(COLUMNS, (ROWS * size) as isize, is_inverse);
    // Lines that spill anyway go a few at a time through each half, so that the second need not wait for the first.
    let elements = ROWS * COLUMNS / width;
    let together =
        if elements <= 4 { 1 } else { (size_of::<Waiting>() / 2 / (elements * size_of::<Lanes<V>>())).max(1) };
    let mut waiting = MaybeUninit::<Waiting>::uninit();
    let waiting = waiting.as_mut_ptr().cast::<Lanes<V>>();
    // SAFETY: the caller lends it.
    let (prefetches, mut left) = (unsafe { !(*upcoming).is_empty() }, lines);
    while left > 0 {
        let count = if together == 1 { 1 } else { together.min(left.div_ceil(LINES)) };
        // A last line that has no partner takes both halves of the lanes.
        let half = |number: usize, distance: isize| match LINES {
            1 => size_of::<V>() as isize,
            _ if 2 * number + 1 < left => distance,
            _ => 0,
        };
        for number in 0..count {
            for tile in 0..COLUMNS / width {
                // SAFETY: the tile is within the line, and the lines' elements fit where they wait.
                unsafe {
                    if prefetches {
                        (*upcoming).advance(ROWS);
                    }
                    let (from, half) = (from.add(tile * width * size), half(number, from_distance));
                    open_tile::<V, ROWS, LINES>(
                        #[inline(always)]
                        |row| Lanes::load_halves(from.offset(reads.offset(row)), half),
                        twiddles.cast::<Lanes<V>>().add(tile * ROWS),
                        #[inline(always)]
                        |group| waiting.add(number * elements + group * COLUMNS + tile * width),
                    );
                }
            }
            from = V::opaque(from.wrapping_offset(LINES as isize * from_distance));
        }
        for number in 0..count {
            for group in 0..ROWS / width {
                // SAFETY: the first half has read the whole line, and has written all of its elements.
                unsafe {
                    if prefetches && together > 1 {
                        (*upcoming).advance(COLUMNS);
                    }
                    let (to, half) = (to.add(group * width * size), half(number, to_distance));
                    let row = waiting.add(number * elements + group * COLUMNS);
                    inlining!(Radix::<COLUMNS>::dft => |column| *row.add(column), |k, value| {
                        value.store_halves(to.offset(writes.offset(k)), half);
                    });
                }
            }
            to = V::opaque(to.wrapping_offset(LINES as isize * to_distance));
        }
        left = left.saturating_sub(count * LINES);
    }
}

macro_rules! matrices {
    ($($len:literal: $rows:literal x $columns:literal),*) => {
        /// The rows and columns of a line that can stay in registers of so many lanes, and how many lines share them.
        pub fn matrix_in_registers(len: usize, lanes: usize) -> Option<(usize, usize, usize)> {
            let (rows, columns) = match len {
                $($len => ($rows, $columns),)*
                _ => return None,
            };
            (2 * columns >= lanes).then_some((rows, columns, lanes.div_ceil(columns)))
        }

        /// The loop for a length that has a [`matrix_in_registers`].
        pub fn in_registers<V: Vector>(len: usize) -> Option<InRegisters> {
            match len {
                $($len => if const { $columns >= V::LANES } {
                    Some(compiled!(V, transform::<V, $rows, $columns, 1>, run, twiddles, is_inverse, upcoming))
                } else if const { 2 * $columns == V::LANES } {
                    Some(compiled!(V, transform::<V, $rows, $columns, 2>, run, twiddles, is_inverse, upcoming))
                } else {
                    None
                },)*
                _ => None,
            }
        }
    };
}

matrices! { 8: 4 x 2, 16: 4 x 4, 32: 8 x 4, 64: 8 x 8, 128: 16 x 8, 256: 16 x 16 }

/// The transform of lines of one length in registers.
pub struct Registers {
    transform: InRegisters,
    /// For each tile of columns, a vector for each row. They include the scale.
    twiddles: VectorTable,
    is_inverse: bool,
    pub len: usize,
    visits: usize,
}

impl Registers {
    pub fn new<T: Real>(len: usize, direction: Direction, scale: f64, isa: &Isa<T>) -> Result<Self> {
        const DESIGNED: &str = "the design has checked the length";
        let (rows, _, lines) = matrix_in_registers(len, isa.lanes).expect(DESIGNED);
        let (roots, width) = (&RootTable::new(len)?, isa.lanes / lines);
        let twiddles = VectorTable::new(isa, len / width, |at| {
            let (row, first) = (at % rows, at / rows * width);
            move |line| roots.root(row * (first + (line & (width - 1))), direction) * scale
        })?;
        let visits = len / isa.lanes * if len / width <= 4 { 1 } else { 2 };
        let transform = (isa.in_registers)(len).expect(DESIGNED);
        Ok(Self { transform, twiddles, is_inverse: direction == Direction::Inverse, len, visits })
    }

    /// The elements of a line whose visits ask for what is upcoming.
    pub fn visits(&self) -> usize {
        self.visits
    }

    pub fn table_bytes(&self) -> usize {
        self.twiddles.bytes()
    }

    /// # Safety
    ///
    /// The run must be [valid](Run) for contiguous lines of this length.
    #[inline]
    pub unsafe fn run(&self, run: &Run, upcoming: &mut Upcoming) {
        // SAFETY: the table was made for this loop.
        unsafe { (self.transform)(run, self.twiddles.start(), self.is_inverse, upcoming) }
    }
}

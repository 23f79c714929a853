//! Short lines, each transformed in one go, without leaving the registers for longer than the compiler must.
//!
//! A line is a matrix whose sides are single butterflies. If its rows do not fill a vector, several lines share the lanes.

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
use super::vector::{Lanes, Vector, compiled, lines_in_lanes};
use crate::machine::inlining;
use crate::prefetch::Upcoming;

/// [`transform`] for one length.
pub type InRegisters = unsafe fn(&Run, *const u8, bool, *mut Upcoming);

/// Where lines wait between their halves. It has room for the longest in `f64`.
#[repr(C, align(64))]
struct Waiting([u8; 4096]);

/// The lines that share the lanes, in one operand.
#[derive(Clone, Copy)]
struct Sharers<const SIDE: usize> {
    /// In bytes from the first. The last line of a run takes the places of any that are missing.
    offsets: [isize; 4],
}

impl<const SIDE: usize> Sharers<SIDE> {
    #[inline(always)]
    fn new(distance: isize, left: usize) -> Self {
        let second = if left > 1 { distance } else { 0 };
        let third = if left > 2 { 2 * distance } else { second };
        Self { offsets: [0, second, third, if left > 3 { 3 * distance } else { third }] }
    }

    /// # Safety
    ///
    /// Each line must have its share of the lanes there.
    #[inline(always)]
    unsafe fn load<V: Vector>(self, from: *const u8) -> Lanes<V> {
        // SAFETY: the contract is the same.
        unsafe {
            match const { lines_in_lanes(V::LANES, SIDE) } {
                1 => Lanes::load(from),
                2 => Lanes::load_halves(from, self.offsets[1]),
                _ => Lanes::load_quarters(from, self.offsets),
            }
        }
    }

    /// # Safety
    ///
    /// Each line must have room for its share of the lanes there.
    #[inline(always)]
    unsafe fn store<V: Vector>(self, value: Lanes<V>, to: *mut u8) {
        // SAFETY: the contract is the same.
        unsafe {
            match const { lines_in_lanes(V::LANES, SIDE) } {
                1 => value.store(to),
                2 => value.store_halves(to, self.offsets[1]),
                _ => value.store_quarters(to, self.offsets),
            }
        }
    }
}

/// Transforms lines of `ROWS` times `COLUMNS` points.
///
/// # Safety
///
/// The run must be [valid](Run) for contiguous lines of that length, and `twiddles` must be those of [`Registers`].
#[inline(always)]
unsafe fn transform<V: Vector, const ROWS: usize, const COLUMNS: usize>(
    run: &Run,
    twiddles: *const u8,
    is_inverse: bool,
    upcoming: *mut Upcoming,
) where
    Radix<ROWS>: Butterfly,
    Radix<COLUMNS>: Butterfly,
{
    let Run { mut from, mut to, from_distance, to_distance, lines, .. } = *run;
    let together = lines_in_lanes(V::LANES, COLUMNS);
    let (size, width) = (size_of::<Complex<V::Real>>(), V::LANES / together);
    let reads = Legs::new(ROWS, (COLUMNS * size) as isize, is_inverse);
    let writes = Legs::new(COLUMNS, (ROWS * size) as isize, is_inverse);
    // Lines that spill anyway have their second half after the first half of the next, so that it need not wait.
    let elements = ROWS * COLUMNS / width;
    let lag = if elements > 4 { together } else { 0 };
    let mut waiting = MaybeUninit::<[Waiting; 2]>::uninit();
    let mut opened = waiting.as_mut_ptr().cast::<Lanes<V>>();
    let mut finished = opened.wrapping_add(if lag > 0 { elements } else { 0 });
    // SAFETY: the caller lends it.
    let (prefetches, mut line) = (unsafe { !(*upcoming).is_empty() }, 0);
    while line < lines + lag {
        if line < lines {
            let sharers = Sharers::<COLUMNS>::new(from_distance, lines - line);
            for tile in 0..COLUMNS / width {
                // SAFETY: the tile is within the lines, whose elements fit where they wait.
                unsafe {
                    if prefetches {
                        (*upcoming).advance(ROWS);
                    }
                    open_tile::<V, ROWS, COLUMNS>(
                        #[inline(always)]
                        |row| sharers.load(from.add(tile * width * size).offset(reads.offset(row))),
                        twiddles.cast::<Lanes<V>>().add(tile * ROWS),
                        #[inline(always)]
                        |group| opened.add(group * COLUMNS + tile * width),
                    );
                }
            }
            from = V::opaque(from.wrapping_offset(together as isize * from_distance));
        }
        if line >= lag {
            let sharers = Sharers::<COLUMNS>::new(to_distance, lines + lag - line);
            for group in 0..ROWS / width {
                // SAFETY: the first half has read these lines whole, and has written all of their elements.
                unsafe {
                    if prefetches {
                        (*upcoming).advance(COLUMNS);
                    }
                    let (row, to) = (finished.add(group * COLUMNS), to.add(group * width * size));
                    inlining!(Radix::<COLUMNS>::dft => |column| *row.add(column), |k, value| {
                        sharers.store(value, to.offset(writes.offset(k)));
                    });
                }
            }
            to = V::opaque(to.wrapping_offset(together as isize * to_distance));
        }
        (opened, finished, line) = (finished, opened, line + together);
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
            let together = lines_in_lanes(lanes, columns);
            (together * columns >= lanes).then_some((rows, columns, together))
        }

        /// The loop for a length that has a [`matrix_in_registers`].
        pub fn in_registers<V: Vector>(len: usize) -> Option<InRegisters> {
            match len {
                $($len if const { lines_in_lanes(V::LANES, $columns) * $columns >= V::LANES } => {
                    Some(compiled!(V, transform::<V, $rows, $columns>, run, twiddles, is_inverse, upcoming))
                })*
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
        let visits = 2 * len / isa.lanes;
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

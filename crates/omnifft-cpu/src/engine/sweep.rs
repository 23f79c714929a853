//! Sweeps of butterflies over a tile, one for each *level* of a transform. The first level can also gather lines that lie
//! side by side, which saves a trip through the tile.

use num_complex::Complex;

use super::butterfly::dft;
use super::transfer::Transfer;
use super::vector::{Lanes, Vector, compiled};
use crate::machine::inlining;
use crate::prefetch::Upcoming;

/// One level of decimation in frequency, in place, counted in elements of a tile.
#[derive(Clone, Copy)]
pub struct Sweep<T> {
    pub blocks: usize,
    pub block_pitch: usize,
    /// The butterflies in a block, and the distance between the values of one.
    pub count: usize,
    pub leg_pitch: usize,
    /// For each butterfly of a block, the factors on all its outputs but the first.
    pub twiddles: *const Complex<T>,
    pub upcoming: *mut Upcoming,
}

/// [`twiddled`] or [`last`], and [`entering`].
pub type Sweeper<T> = unsafe fn(*mut u8, &Sweep<T>);
pub type Entering<T> = unsafe fn(&Transfer<'_, T>, &Sweep<T>);

/// # Safety
///
/// The tile must be aligned and have all the sweep's blocks, and the sweep's pointers must be valid for radix `R`.
#[inline(always)]
unsafe fn twiddled<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>) {
    let Sweep { blocks, block_pitch, count, leg_pitch, twiddles, upcoming } = *sweep;
    // SAFETY: a block has `R` legs of `count` elements, and each butterfly has `R − 1` factors.
    unsafe {
        let mut next = *upcoming;
        for block in 0..blocks {
            for index in 0..count {
                let at = tile.cast::<Lanes<V>>().add(block * block_pitch + index);
                let factors = twiddles.add(index * (R - 1));
                if !next.is_empty() {
                    next.advance();
                    next.advance();
                }
                inlining!(dft::<V, R> => |j| *at.add(j * leg_pitch), |k, value| {
                    *at.add(k * leg_pitch) = if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                });
            }
        }
        *upcoming = next;
    }
}

/// The last level, whose blocks are single butterflies of neighbouring values.
///
/// # Safety
///
/// The tile must be aligned and have all the sweep's blocks.
#[inline(always)]
unsafe fn last<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>) {
    let Sweep { blocks, block_pitch, .. } = *sweep;
    for block in 0..blocks {
        // SAFETY: a block has `R` elements.
        unsafe {
            let at = tile.cast::<Lanes<V>>().add(block * block_pitch);
            inlining!(dft::<V, R> => |j| *at.add(j), |k, value| *at.add(k) = value);
        }
    }
}

/// Gathers whole tiles of lines that lie side by side, and runs their first sweep.
///
/// # Safety
///
/// The transfer must be [valid](Transfer) for the rows and the places of the sweep's butterflies.
#[inline(always)]
unsafe fn entering<V: Vector, const R: usize>(transfer: &Transfer<'_, V::Real>, sweep: &Sweep<V::Real>) {
    let Transfer { memory, stride, lines, tile, tile_pitch, .. } = *transfer;
    let Sweep { count, leg_pitch, twiddles, .. } = *sweep;
    let leg = count as isize * stride;
    // SAFETY: the memory has `R` legs of `count` rows, each with a vector for every tile.
    unsafe {
        for index in 0..count {
            let (row, factors) = (memory.offset(index as isize * stride), twiddles.add(index * (R - 1)));
            for which in 0..lines / V::LANES {
                let from = row.add(which * size_of::<Lanes<V>>());
                let to = tile.add(which * tile_pitch).cast::<Lanes<V>>().add(index);
                inlining!(dft::<V, R> => |j| Lanes::load(from.offset(j as isize * leg)), |k, value| {
                    *to.add(k * leg_pitch) = if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                });
            }
        }
    }
}

macro_rules! radices {
    (
        twiddled: $($radix:literal $cost:literal),*; entering: $($entering:literal),*;
        last: $($last:literal $last_cost:literal),*
    ) => {
        /// The radices of all levels but the last, each with its cycles for an element on AVX2. Those that
        /// can gather come last.
        pub const TWIDDLED: &[(usize, f64)] = &[$(($radix, $cost)),*];

        /// The same for the last level.
        pub const LAST: &[(usize, f64)] = &[$(($last, $last_cost)),*];

        pub fn sweeper<V: Vector>(radix: usize, is_last: bool) -> Sweeper<V::Real> {
            match (radix, is_last) {
                $(($radix, false) => compiled!(V, twiddled::<V, $radix>, tile, sweep),)*
                $(($last, true) => compiled!(V, last::<V, $last>, tile, sweep),)*
                _ => unreachable!("no level has radix {radix}"),
            }
        }

        /// The first level that also gathers, if this radix has one.
        pub fn entering_sweeper<V: Vector>(radix: usize) -> Option<Entering<V::Real>> {
            match radix {
                $($entering => Some(compiled!(V, entering::<V, $entering>, transfer, sweep)),)*
                _ => None,
            }
        }
    };
}

// Larger radices than these gain nothing, since they spill from 16 registers.
radices! {
    twiddled: 13 12.0, 11 10.0, 8 5.8, 7 5.6, 2 2.5, 6 4.6, 3 2.8, 5 4.0, 4 3.1; entering: 3, 4, 5, 6;
    last: 2 2.0, 3 2.0, 4 2.1, 5 2.5, 6 2.6, 7 3.4, 8 2.7, 9 4.0, 10 3.8, 11 6.5, 12 3.9, 13 8.0, 15 5.2, 16 4.4
}

//! The stages of a transform: butterflies over a tile. The first can also gather lines that lie side
//! by side, which saves a trip through the tile.

use num_complex::Complex;

use super::butterfly::dft;
use super::transfer::Transfer;
use super::vector::{Lanes, Vector};
use crate::prefetch::Upcoming;

/// One stage of decimation in frequency, in place, counted in elements of a tile.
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

/// Runs a sweep over the tile at this address, which must hold all its blocks.
pub type Stage<T> = unsafe fn(*mut u8, &Sweep<T>);

unsafe fn twiddled<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>) {
    // SAFETY: the caller's tile and sweep.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                let Sweep { blocks, block_pitch, count, leg_pitch, twiddles, upcoming } = *sweep;
                let mut next = *upcoming;
                for block in 0..blocks {
                    for index in 0..count {
                        let (at, factors) =
                            (tile.cast::<Lanes<V>>().add(block * block_pitch + index), twiddles.add(index * (R - 1)));
                        if !next.is_empty() {
                            next.advance();
                            next.advance();
                        }
                        dft::<V, R>(
                            #[inline(always)]
                            |j| *at.add(j * leg_pitch),
                            #[inline(always)]
                            |k, value| {
                                *at.add(k * leg_pitch) =
                                    if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                            },
                        );
                    }
                }
                *upcoming = next;
            },
        )
    }
}

/// The last stage, whose blocks are single butterflies of neighbouring values.
unsafe fn last<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>) {
    // SAFETY: the caller's tile and sweep.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                let Sweep { blocks, block_pitch, .. } = *sweep;
                for block in 0..blocks {
                    let at = tile.cast::<Lanes<V>>().add(block * block_pitch);
                    dft::<V, R>(
                        #[inline(always)]
                        |j| *at.add(j),
                        #[inline(always)]
                        |k, value| *at.add(k) = value,
                    );
                }
            },
        )
    }
}

/// Gathers whole tiles and runs their first sweep.
pub type Entering<T> = unsafe fn(&Transfer<'_, T>, &Sweep<T>);

unsafe fn entering<V: Vector, const R: usize>(transfer: &Transfer<'_, V::Real>, sweep: &Sweep<V::Real>) {
    // SAFETY: the caller's lines, tiles and sweep.
    unsafe {
        V::enabled(
            #[inline(always)]
            || {
                let (
                    Transfer { memory, stride, lines, tile, tile_pitch, .. },
                    Sweep { count, leg_pitch, twiddles, .. },
                ) = (*transfer, *sweep);
                let leg = count as isize * stride;
                for index in 0..count {
                    let (row, factors) = (memory.offset(index as isize * stride), twiddles.add(index * (R - 1)));
                    for which in 0..lines / V::LANES {
                        let (from, to) = (
                            row.add(which * size_of::<Lanes<V>>()),
                            tile.add(which * tile_pitch).cast::<Lanes<V>>().add(index),
                        );
                        dft::<V, R>(
                            #[inline(always)]
                            |j| Lanes::load(from.offset(j as isize * leg)),
                            #[inline(always)]
                            |k, value| {
                                *to.add(k * leg_pitch) =
                                    if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                            },
                        );
                    }
                }
            },
        )
    }
}

macro_rules! radices {
    (
        twiddled: $($radix:literal $cost:literal),*; entering: $($entering:literal),*;
        last: $($last:literal $last_cost:literal),*
    ) => {
        /// The radices of all stages but the last, each with its cycles for an element on AVX2. Those that
        /// can gather come last.
        pub const TWIDDLED: &[(usize, f64)] = &[$(($radix, $cost)),*];

        /// The same for the last stage.
        pub const LAST: &[(usize, f64)] = &[$(($last, $last_cost)),*];

        pub fn stage<V: Vector>(radix: usize, is_last: bool) -> Stage<V::Real> {
            match (radix, is_last) {
                $(($radix, false) => twiddled::<V, $radix>,)*
                $(($last, true) => last::<V, $last>,)*
                _ => unreachable!("no stage has radix {radix}"),
            }
        }

        /// The first stage that also gathers, if this radix has one.
        pub fn entering_stage<V: Vector>(radix: usize) -> Option<Entering<V::Real>> {
            match radix {
                $($entering => Some(entering::<V, $entering>),)*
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

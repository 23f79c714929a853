//! Sweeps of butterflies over a tile, one for each *level* of a transform. The first level can also gather lines that lie
//! side by side, and the last can scatter them, each of which saves a trip through the tile.

use num_complex::Complex;
use omnifft_core::internal::support::aligned::CACHE_LINE;

use super::butterfly::{Butterfly, Radix};
use super::transfer::Transfer;
use super::vector::{Lanes, Vector, compiled, vector_start};
use crate::machine::inlining;
use crate::prefetch::{Upcoming, prefetch_to_l1};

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

/// [`twiddled`] or [`last`], [`entering`] and [`leaving`].
pub type Sweeper<T> = unsafe fn(*mut u8, &Sweep<T>);
pub type Entering<T> = unsafe fn(&Transfer<'_, T>, &Sweep<T>);
pub type Leaving<T> = unsafe fn(&Transfer<'_, T>, bool);

/// # Safety
///
/// The tile must be aligned and have all the sweep's blocks, and the sweep's pointers must be valid for radix `R`.
#[inline(always)]
unsafe fn twiddled<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>)
where
    Radix<R>: Butterfly,
{
    let Sweep { blocks, block_pitch, count, leg_pitch, twiddles, upcoming } = *sweep;
    // SAFETY: a block has `R` legs of `count` elements, and each butterfly has `R − 1` factors.
    unsafe {
        let prefetches = !(*upcoming).is_empty();
        for block in 0..blocks {
            for index in 0..count {
                let at = V::opaque(tile.cast::<Lanes<V>>().add(block * block_pitch + index).cast()).cast::<Lanes<V>>();
                let factors = twiddles.add(index * (R - 1));
                if prefetches {
                    (*upcoming).advance(R);
                }
                inlining!(Radix::<R>::dft => |j| *at.add(j * leg_pitch), |k, value| {
                    *at.add(k * leg_pitch) = if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                });
            }
        }
    }
}

/// The last level, whose blocks are single butterflies of neighbouring values.
///
/// # Safety
///
/// The tile must be aligned and have all the sweep's blocks.
#[inline(always)]
unsafe fn last<V: Vector, const R: usize>(tile: *mut u8, sweep: &Sweep<V::Real>)
where
    Radix<R>: Butterfly,
{
    let Sweep { blocks, block_pitch, upcoming, .. } = *sweep;
    // SAFETY: a block has `R` elements.
    unsafe {
        let prefetches = !(*upcoming).is_empty();
        for block in 0..blocks {
            if prefetches {
                (*upcoming).advance(R);
            }
            let at = tile.cast::<Lanes<V>>().add(block * block_pitch);
            inlining!(Radix::<R>::dft => |j| *at.add(j), |k, value| *at.add(k) = value);
        }
    }
}

/// Asks for the memory of the next butterfly, whose legs each have two vectors that are `half` apart.
#[inline(always)]
fn prefetch_legs<V: Vector, const R: usize>(first: *const u8, leg: isize, half: isize) {
    for number in 0..R as isize {
        let start = first.wrapping_offset(number * leg);
        prefetch_to_l1(start.addr());
        if size_of::<V>() == CACHE_LINE {
            prefetch_to_l1(start.wrapping_offset(half).addr());
        }
    }
}

/// Gathers at least a tile of lines that lie side by side, and runs their first sweep.
///
/// # Safety
///
/// The transfer must be [valid](Transfer) for the rows and the places of the sweep's butterflies.
#[inline(always)]
unsafe fn entering<V: Vector, const R: usize>(transfer: &Transfer<'_, V::Real>, sweep: &Sweep<V::Real>)
where
    Radix<R>: Butterfly,
{
    let Transfer { memory, stride, lines, tile, tile_pitch, prefetches, .. } = *transfer;
    let Sweep { count, leg_pitch, twiddles, .. } = *sweep;
    let leg = count as isize * stride;
    // SAFETY: the memory has `R` legs of `count` rows, each with a vector for every tile.
    unsafe {
        for index in 0..count {
            let (row, factors) = (memory.offset(index as isize * stride), twiddles.add(index * (R - 1)));
            for which in 0..lines.div_ceil(V::LANES) {
                let from = V::opaque(row.add(vector_start(which, V::LANES, lines) * size_of::<Complex<V::Real>>()));
                let to = V::opaque(tile.add(which * tile_pitch + index * size_of::<Lanes<V>>())).cast::<Lanes<V>>();
                if prefetches {
                    prefetch_legs::<V, R>(from.wrapping_offset(stride), leg, size_of::<V>() as isize);
                }
                inlining!(Radix::<R>::dft => |j| Lanes::load(from.offset(j as isize * leg)), |k, value| {
                    *to.add(k * leg_pitch) = if k == 0 { value } else { value * Lanes::splat(*factors.add(k - 1)) };
                });
            }
        }
    }
}

/// Runs the last sweep of at least a tile of lines that lie side by side, and scatters them with no scale.
///
/// Butterfly k has its block at `places[k]`, and gives output k and every `places.len()`th after it. For an inverse, all
/// outputs but the first go to the opposite rows.
///
/// # Safety
///
/// The transfer must be [valid](Transfer) for blocks of `R` at its places, and `R` times as many rows.
#[inline(always)]
unsafe fn leaving<V: Vector, const R: usize>(transfer: &Transfer<'_, V::Real>, is_inverse: bool)
where
    Radix<R>: Butterfly,
{
    let Transfer { memory, stride, lines, tile, tile_pitch, places, prefetches, .. } = *transfer;
    let (count, half) = (places.len() as isize, size_of::<V>() as isize + transfer.gap);
    let (start, step) = if is_inverse { (R as isize * count * stride, -stride) } else { (0, stride) };
    let (mut first, mut rest) = (memory, memory.wrapping_offset(start));
    for &place in places {
        let mut which = 0;
        // SAFETY: each butterfly has `R` rows of its own, and each vector is within them.
        unsafe {
            loop {
                let column = vector_start(which, V::LANES, lines) * size_of::<Complex<V::Real>>();
                let (first, rest) = (first.add(column), V::opaque(rest.wrapping_add(column)));
                if prefetches {
                    prefetch_legs::<V, R>(rest.wrapping_offset(step), count * step, half);
                }
                let block = tile.add(which * tile_pitch).cast::<Lanes<V>>().add(place as usize);
                inlining!(Radix::<R>::dft => |j| *block.add(j), |k, value| {
                    value.store_halves(if k == 0 { first } else { rest.wrapping_offset(k as isize * count * step) }, half);
                });
                which += 1;
                if which * V::LANES >= lines {
                    break;
                }
            }
        }
        rest = rest.wrapping_offset(step);
        first = rest;
    }
}

macro_rules! radices {
    (
        twiddled: $($radix:literal),*; entering: $($entering:literal),*;
        last: $($last:literal),*; leaving: $($leaving:literal),*
    ) => {
        /// The radices of all levels but the last, and those of them that can gather.
        pub const TWIDDLED: [usize; [$($radix),*].len()] = [$($radix),*];
        pub const ENTERING: [usize; [$($entering),*].len()] = [$($entering),*];

        /// The radices of the last level, and those of them that can scatter.
        pub const LAST: [usize; [$($last),*].len()] = [$($last),*];
        pub const LEAVING: [usize; [$($leaving),*].len()] = [$($leaving),*];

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

        /// The last level that also scatters, if this radix has one.
        pub fn leaving_sweeper<V: Vector>(radix: usize) -> Option<Leaving<V::Real>> {
            match radix {
                $($leaving => Some(compiled!(V, leaving::<V, $leaving>, transfer, is_inverse)),)*
                _ => None,
            }
        }
    };
}

// Larger radices than these gain nothing, since they spill even from 32 registers.
radices! {
    twiddled: 2, 3, 4, 5, 6, 7, 8, 11, 13; entering: 3, 4, 5, 6, 7, 8;
    last: 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16; leaving: 4, 5, 6, 7, 8, 9, 10, 12, 15, 16
}

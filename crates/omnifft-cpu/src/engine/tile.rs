//! The transform of the lines in a tile, in place.
//!
//! Levels always go forward, by decimation in frequency. The order that they leave, an inverse's
//! reversal and Rader's permutation are all in the places from which a scatter reads.

use std::ops::Range;

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{Bluestein, Rader, RootTable, try_collect, try_vec};
use omnifft_ir::Real;

use super::design::Short;
use super::fold::fold_factor;
use super::isa::Isa;
use super::pointwise::{Pair, Product};
use super::sweep::{Entering, Leaving, Sweep, Sweeper};
use super::transfer::Transfer;
use super::{narrow, transform_filter};
use crate::machine::MACHINE;
use crate::prefetch::Upcoming;

/// A block up to this size gets each level in one sweep. A larger one is finished part by part, so that its later levels
/// run in L1.
pub fn sweep_bytes() -> usize {
    MACHINE.l1 / 2
}

struct Level<T> {
    sweeper: Sweeper<T>,
    radix: usize,
    /// The length of the parts that this level leaves, and the distance between them.
    part: usize,
    pitch: usize,
    twiddles: Vec<Complex<T>>,
    /// Whether a block is beyond [`sweep_bytes`].
    is_large: bool,
}

impl<T> Level<T> {
    fn sweep(&self, blocks: usize, upcoming: *mut Upcoming) -> Sweep<T> {
        let Self { radix, part, pitch, .. } = *self;
        let twiddles = self.twiddles.as_ptr();
        Sweep { blocks, block_pitch: radix * pitch, count: part, leg_pitch: pitch, twiddles, upcoming }
    }
}

/// A forward transform of a smooth length.
struct Smooth<T> {
    levels: Vec<Level<T>>,
    len: usize,
    element_bytes: usize,
}

impl<T: Real> Smooth<T> {
    fn new(radices: &[usize], isa: &Isa<T>) -> Result<Self> {
        let (len, element_bytes) = (radices.iter().product::<usize>(), isa.element_bytes());
        let (mut levels, mut block) = (Vec::new(), len);
        let roots = RootTable::new(if radices.len() > 1 { len } else { 1 })?;
        for &radix in radices {
            let (part, step) = (block / radix, len / block);
            let is_large = block * element_bytes > sweep_bytes();
            // Parts a power of two apart would share cache sets. No gap cuts the places that a turn writes.
            let gap = usize::from(block == len && is_large && part % isa.lanes == 0);
            let butterflies = if part > 1 { part } else { 0 };
            let mut twiddles = try_vec(butterflies * (radix - 1))?;
            for index in 0..butterflies {
                twiddles.extend((1..radix).map(|leg| narrow::<T>(roots.root(index * leg * step, Direction::Forward))));
            }
            let sweeper = (isa.sweeper)(radix, part == 1);
            levels.push(Level { sweeper, radix, part, pitch: part + gap, twiddles, is_large });
            block = part;
        }
        Ok(Self { levels, len, element_bytes })
    }

    fn places(&self) -> usize {
        self.levels.first().map_or(1, |first| first.radix * first.pitch)
    }

    /// The place of each input.
    fn inputs(&self) -> Result<Vec<u32>> {
        let (parts, part, pitch) =
            self.levels.first().map_or((1, 1, 1), |first| (first.radix, first.part, first.pitch));
        let mut places = try_vec(self.len)?;
        (0..parts).for_each(|number| places.extend((number * pitch) as u32..(number * pitch + part) as u32));
        Ok(places)
    }

    /// The place of each output. Each level adds a digit to its index, above those of the levels before.
    fn outputs(&self) -> Result<Vec<u32>> {
        let mut places = try_vec(self.len)?;
        places.push(0);
        for level in &self.levels {
            for at in 0..places.len() * (level.radix - 1) {
                places.push(places[at] + level.pitch as u32);
            }
        }
        Ok(places)
    }

    /// Runs `levels` on `blocks` blocks that follow one another, but for the first if it is `done`.
    ///
    /// # Safety
    ///
    /// `start` must be aligned, and have that many blocks of the first of `levels`.
    #[inline(always)]
    unsafe fn run(&self, levels: &[Level<T>], start: *mut u8, mut blocks: usize, done: bool, upcoming: &mut Upcoming) {
        for (depth, level) in levels.iter().enumerate() {
            // SAFETY: each level's blocks are the parts that the level before leaves.
            unsafe {
                if depth > 0 || !done {
                    (level.sweeper)(start, &level.sweep(blocks, upcoming));
                }
                blocks *= level.radix;
                if level.is_large {
                    return self.run_each(&levels[depth + 1..], start, blocks, level.pitch, upcoming);
                }
            }
        }
    }

    /// Runs all of `levels` on one block after another.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), with blocks that are `pitch` places apart.
    #[inline(never)]
    unsafe fn run_each(
        &self,
        levels: &[Level<T>],
        start: *mut u8,
        blocks: usize,
        pitch: usize,
        upcoming: &mut Upcoming,
    ) {
        for block in 0..blocks {
            // SAFETY: it is one of the caller's blocks.
            unsafe { self.run(levels, start.add(block * pitch * self.element_bytes), 1, false, upcoming) };
        }
    }
}

enum TileStep<T> {
    /// The levels, on the places from this one on.
    Transform(usize),
    Multiply(Vec<Product<T>>),
    Fold(Vec<Pair<T>>),
    Zero(Range<usize>),
    ZeroImaginary(u32),
    Add {
        from: u32,
        to: u32,
    },
}

/// What is done to a tile between its gather and its scatter.
pub struct Tile<T> {
    isa: Isa<T>,
    smooth: Smooth<T>,
    steps: Vec<TileStep<T>>,
    /// Where each input goes, and where each output is.
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    pub places: usize,
    entering: Option<Entering<T>>,
    leaving: Option<LastLevel<T>>,
}

/// A last level that scatters, and the place of each of its blocks.
struct LastLevel<T> {
    sweeper: Leaving<T>,
    blocks: Vec<u32>,
    is_inverse: bool,
}

impl<T: Real> Tile<T> {
    /// The first level of a complex transform of this design, if that [can gather](Self::can_gather).
    pub fn entering(design: &Short, isa: &Isa<T>) -> Option<Entering<T>> {
        match design {
            Short::Direct(radices) if radices.len() > 1 => (isa.entering)(radices[0]),
            _ => None,
        }
    }

    /// A complex transform.
    pub fn new(len: usize, design: &Short, direction: Direction, isa: &Isa<T>) -> Result<Self> {
        let smooth = Smooth::new(design.radices(), isa)?;
        // A convolution's second transform has places of its own, after the first's.
        let (inner, second) = (smooth.len, smooth.places());
        let (input_places, output_places) = (smooth.inputs()?, smooth.outputs()?);
        let (input, output) = (|index: usize| input_places[index], |index: usize| output_places[index]);
        let leaving = match design {
            Short::Direct(radices) => radices.last().and_then(|&last| {
                let (sweeper, is_inverse) = ((isa.leaving)(last)?, direction == Direction::Inverse);
                Some(LastLevel { sweeper, blocks: output_places[..len / last].to_vec(), is_inverse })
            }),
            _ => None,
        };
        let filtering = |filter: &[Complex64]| {
            let product = |k| Product { from: output(k), to: second as u32 + input(k), factor: narrow(filter[k]) };
            try_collect(inner, product).map(TileStep::Multiply)
        };
        let (steps, inputs, outputs, places) = match design {
            Short::Direct(_) => {
                let mut outputs = output_places;
                if direction == Direction::Inverse {
                    outputs[1..].reverse();
                }
                (vec![TileStep::Transform(0)], input_places, outputs, second)
            }
            Short::Rader(_) => {
                let Rader { powers, filter } = Rader::new(len, direction, transform_filter)?;
                // Input and output 0 take no part in the convolution, and have the last place.
                let first = 2 * second as u32;
                let [mut inputs, mut outputs] = [try_collect(len, |_| first)?, try_collect(len, |_| first)?];
                for (q, &power) in powers.iter().enumerate() {
                    (inputs[power as usize], outputs[power as usize]) = (input(q), second as u32 + output(q));
                }
                let steps = vec![
                    TileStep::Transform(0),
                    filtering(&filter)?,
                    TileStep::Add { from: first, to: second as u32 },
                    TileStep::Add { from: 0, to: first },
                    TileStep::Transform(second),
                ];
                (steps, inputs, outputs, 2 * second + 1)
            }
            Short::Bluestein(_) => {
                let Bluestein { chirp, filter } = Bluestein::new(len, inner, direction, transform_filter)?;
                let inputs = try_collect(len, input)?;
                let outputs = try_collect(len, |k| second as u32 + output((inner - k) % inner))?;
                let chirping = |places: &[u32]| {
                    try_collect(len, |j| Product { from: places[j], to: places[j], factor: narrow(chirp[j]) })
                        .map(TileStep::Multiply)
                };
                let steps = vec![
                    chirping(&inputs)?,
                    TileStep::Zero(input(len) as usize..second),
                    TileStep::Transform(0),
                    filtering(&filter)?,
                    TileStep::Transform(second),
                    chirping(&outputs)?,
                ];
                (steps, inputs, outputs, 2 * second)
            }
        };
        let entering = Self::entering(design, isa);
        Ok(Self { isa: *isa, smooth, steps, inputs, outputs, places, entering, leaving })
    }

    /// The real transform of twice the length, whose reals are this one's pairs. Going forward, the
    /// result is doubled.
    pub fn real(mut self, direction: Direction) -> Result<Self> {
        let (half, nyquist) = (self.inputs.len(), self.places as u32);
        let bins = if direction == Direction::Forward { &mut self.outputs } else { &mut self.inputs };
        bins.push(nyquist);
        let mut pairs = try_collect(half / 2 + 1, |k| {
            let places = [bins[k], bins[half - k]];
            Pair { from: places, to: places, factor: narrow(fold_factor(k, half, direction)) }
        })?;
        let dc = bins[0];
        if direction == Direction::Forward {
            pairs[0].from[1] = dc;
            self.steps.push(TileStep::Fold(pairs));
        } else {
            self.steps
                .splice(..0, [TileStep::ZeroImaginary(dc), TileStep::ZeroImaginary(nyquist), TileStep::Fold(pairs)]);
        }
        Ok(Self { places: self.places + 1, entering: None, leaving: None, ..self })
    }

    pub fn table_bytes(&self) -> usize {
        let steps = self.steps.iter().map(|step| match step {
            TileStep::Multiply(products) => size_of_val(&products[..]),
            TileStep::Fold(pairs) => size_of_val(&pairs[..]),
            _ => 0,
        });
        let twiddles = self.smooth.levels.iter().map(|level| size_of_val(&level.twiddles[..]));
        steps.chain(twiddles).sum::<usize>() + 2 * size_of_val(&self.inputs[..])
    }

    /// Whether the first level can gather whole tiles of lines that lie side by side.
    pub fn can_gather(&self) -> bool {
        self.entering.is_some()
    }

    /// Whether the last level can scatter such tiles, with no scale.
    pub fn can_scatter(&self) -> bool {
        self.leaving.is_some()
    }

    /// The elements that sweeps visit in one tile, if so many levels gather or scatter instead.
    pub fn visits(&self, merged: usize) -> usize {
        let transforms = self.steps.iter().filter(|step| matches!(step, TileStep::Transform(_))).count();
        (transforms * self.smooth.levels.len() - merged) * self.smooth.len
    }

    /// The radix of the first level, and its butterflies.
    pub fn first_level(&self) -> (usize, usize) {
        (self.smooth.levels[0].radix, self.smooth.levels[0].part)
    }

    /// Runs some butterflies of a first level that can gather. The group's memory has only their rows: all
    /// their first values, then all their second ones, and so on.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn enter(&self, group: &Transfer<'_, T>, butterflies: Range<usize>) {
        let (first, start) = (&self.smooth.levels[0], butterflies.start);
        let twiddles = first.twiddles[start * (first.radix - 1)..].as_ptr();
        let sweep = Sweep { count: butterflies.len(), twiddles, ..first.sweep(1, std::ptr::null_mut()) };
        let tile = group.tile.wrapping_add(start * self.smooth.element_bytes);
        // SAFETY: the butterflies are the first level's, so they have twiddles and places.
        self.entering.inspect(|entering| unsafe { entering(&Transfer { tile, ..*group }, &sweep) });
    }

    /// Runs the levels after the first, once all its butterflies have [entered](Self::enter).
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn finish(&self, tile: *mut u8, upcoming: &mut Upcoming) {
        // SAFETY: a tile is one block of the first level.
        unsafe { self.smooth.run(&self.smooth.levels, tile, 1, true, upcoming) }
    }

    /// Transforms the tiles of a group. If asked, and only if it can, the first level `gathers` them and the last level
    /// scatters them to `output`.
    ///
    /// # Safety
    ///
    /// The transfers must be [valid](Transfer) for all of this transform's places, and have the same tiles.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        group: &Transfer<'_, T>,
        gathers: bool,
        output: Option<&Transfer<'_, T>>,
        upcoming: &mut Upcoming,
    ) {
        let tiles = (group.lines + self.isa.lanes - 1) >> self.isa.lanes.ilog2();
        let leaving = self.leaving.as_ref().zip(output);
        let levels = &self.smooth.levels[..self.smooth.levels.len() - usize::from(leaving.is_some())];
        let each = (0..tiles).map(|which| group.tile.wrapping_add(which * group.tile_pitch));
        // SAFETY: each tile has all the places, and tiles with no gaps are blocks that follow one another.
        unsafe {
            if self.steps.len() > 1 {
                return each.for_each(|tile| self.run_steps(tile, upcoming));
            }
            if let Some(entering) = self.entering.filter(|_| gathers) {
                entering(group, &levels[0].sweep(1, upcoming));
            }
            let is_dense = group.tile_pitch == self.places * self.smooth.element_bytes;
            let (sweeps, blocks) = if is_dense { (1, tiles) } else { (tiles, 1) };
            for tile in each.take(sweeps) {
                self.smooth.run(levels, tile, blocks, gathers, upcoming);
            }
            if let Some((last, output)) = leaving {
                (last.sweeper)(&Transfer { places: &last.blocks, ..*output }, last.is_inverse);
            }
        }
    }

    /// # Safety
    ///
    /// The tile must be aligned, and have all the places.
    #[inline(never)]
    unsafe fn run_steps(&self, tile: *mut u8, upcoming: &mut Upcoming) {
        let reals = 2 * self.isa.lanes;
        let at = |place: usize| tile.cast::<T>().wrapping_add(place * reals);
        for step in &self.steps {
            // SAFETY: every step stays within the places.
            unsafe {
                match *step {
                    TileStep::Transform(start) => {
                        self.smooth.run(&self.smooth.levels, at(start).cast(), 1, false, upcoming)
                    }
                    TileStep::Multiply(ref products) => (self.isa.multiply_tile)(tile, products),
                    TileStep::Fold(ref pairs) => (self.isa.fold_tile)(tile, pairs),
                    TileStep::Zero(ref places) => at(places.start).write_bytes(0, places.len() * reals),
                    TileStep::ZeroImaginary(place) => at(place as usize).add(reals / 2).write_bytes(0, reals / 2),
                    TileStep::Add { from, to } => {
                        (0..reals).for_each(|i| *at(to as usize).add(i) += *at(from as usize).add(i))
                    }
                }
            }
        }
    }
}

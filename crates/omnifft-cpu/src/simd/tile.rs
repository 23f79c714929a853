//! The transform of the lines in a tile, in place.
//!
//! Stages always go forward, by decimation in frequency. The order that they leave, an inverse's
//! reversal and Rader's permutation are all in the places from which a scatter reads.

use std::ops::Range;

use num_complex::{Complex, Complex64};
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;
use omnifft_ir::Real;

use super::design::Short;
use super::isa::Isa;
use super::pointwise::{Pair, Product};
use super::stage::{Entering, Stage, Sweep};
use super::tables::{Bluestein, Rader, fold_factor, narrow, table};
use super::transfer::Transfer;
use crate::prefetch::Upcoming;

/// A block up to this size gets each stage in one sweep. A larger one is finished part by part, so that
/// its later stages run in L1.
pub const SWEEP_BYTES: usize = 16 << 10;

struct Level<T> {
    stage: Stage<T>,
    radix: usize,
    /// The length of the parts that this stage leaves, and the distance between them.
    part: usize,
    pitch: usize,
    twiddles: Vec<Complex<T>>,
}

impl<T> Level<T> {
    fn sweep(&self, blocks: usize, upcoming: *mut Upcoming) -> Sweep<T> {
        let Self { radix, part, pitch, .. } = *self;
        Sweep {
            blocks,
            block_pitch: radix * pitch,
            count: part,
            leg_pitch: pitch,
            twiddles: self.twiddles.as_ptr(),
            upcoming,
        }
    }
}

/// A forward transform of a smooth length.
struct Stages<T> {
    levels: Vec<Level<T>>,
    len: usize,
    element_bytes: usize,
}

impl<T: Real> Stages<T> {
    fn new(radices: &[usize], isa: &Isa<T>) -> Result<Self> {
        let (len, element_bytes) = (radices.iter().product::<usize>(), isa.element_bytes());
        let (mut levels, mut block) = (Vec::new(), len);
        for &radix in radices {
            let part = block / radix;
            let factor = |at: usize| {
                root_of_unity((at / (radix - 1) * (at % (radix - 1) + 1)) as u128, block, Direction::Forward)
            };
            // Parts a power of two apart would share cache sets.
            let gap = usize::from(block == len && len * element_bytes > SWEEP_BYTES && part % 2 == 0);
            let twiddles = table(part * (radix - 1), |at| narrow(factor(at)))?;
            levels.push(Level { stage: (isa.stage)(radix, part == 1), radix, part, pitch: part + gap, twiddles });
            block = part;
        }
        Ok(Self { levels, len, element_bytes })
    }

    fn places(&self) -> usize {
        self.levels.first().map_or(1, |first| first.radix * first.pitch)
    }

    fn input(&self, index: usize) -> usize {
        self.levels.first().map_or(0, |first| index / first.part * first.pitch + index % first.part)
    }

    fn output(&self, mut index: usize) -> usize {
        let digit = |level: &Level<T>| {
            let place = index % level.radix * level.pitch;
            index /= level.radix;
            place
        };
        self.levels.iter().map(digit).sum()
    }

    /// Runs `levels` on `blocks` blocks that follow one another, but for the first if it is `done`.
    #[inline]
    unsafe fn run(&self, levels: &[Level<T>], start: *mut u8, mut blocks: usize, done: bool, upcoming: &mut Upcoming) {
        for (depth, level) in levels.iter().enumerate() {
            // SAFETY: the caller's blocks have these places.
            unsafe {
                if depth > 0 || !done {
                    (level.stage)(start, &level.sweep(blocks, upcoming));
                }
                blocks *= level.radix;
                if depth == 0 && level.radix * level.part * self.element_bytes > SWEEP_BYTES {
                    let pitch = level.pitch * self.element_bytes;
                    return (0..blocks)
                        .for_each(|at| self.run(&levels[1..], start.add(at * pitch), 1, false, upcoming));
                }
            }
        }
    }
}

enum Step<T> {
    /// The stages, on the places from this one on.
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
    stages: Stages<T>,
    steps: Vec<Step<T>>,
    /// Where each input goes, and where each output is.
    pub inputs: Vec<u32>,
    pub outputs: Vec<u32>,
    pub places: usize,
    entering: Option<Entering<T>>,
}

impl<T: Real> Tile<T> {
    fn entering(design: &Short, isa: &Isa<T>) -> Option<Entering<T>> {
        match design {
            Short::Direct(radices) if radices.len() > 1 => (isa.entering)(radices[0]),
            _ => None,
        }
    }

    /// Whether a complex transform of this design [can gather](Self::can_gather).
    pub fn gathers(design: &Short, isa: &Isa<T>) -> bool {
        Self::entering(design, isa).is_some()
    }

    /// A complex transform.
    pub fn new(len: usize, design: &Short, direction: Direction, isa: &Isa<T>) -> Result<Self> {
        let stages = Stages::new(design.radices(), isa)?;
        // A convolution's second transform has places of its own, after the first's.
        let (inner, second) = (stages.len, stages.places());
        let (input, output) = (|index| stages.input(index) as u32, |index| stages.output(index) as u32);
        let filtering = |filter: &[Complex64]| {
            let product = |k| Product { from: output(k), to: second as u32 + input(k), factor: narrow(filter[k]) };
            table(inner, product).map(Step::Multiply)
        };
        let (steps, inputs, outputs, places) = match design {
            Short::Direct(_) => {
                let bin = |k: usize| if direction == Direction::Forward { k } else { (len - k) % len };
                (vec![Step::Transform(0)], table(len, input)?, table(len, |k| output(bin(k)))?, second)
            }
            Short::Rader(_) => {
                let (Rader { powers, filter }, first) = (Rader::new(len, direction)?, 2 * second as u32);
                let [mut inputs, mut outputs] = [table(len, |_| first)?, table(len, |_| first)?];
                for (q, &power) in powers.iter().enumerate() {
                    (inputs[power as usize], outputs[power as usize]) = (input(q), second as u32 + output(q));
                }
                let steps = vec![
                    Step::Transform(0),
                    filtering(&filter)?,
                    Step::Add { from: first, to: second as u32 },
                    Step::Add { from: 0, to: first },
                    Step::Transform(second),
                ];
                (steps, inputs, outputs, 2 * second + 1)
            }
            Short::Bluestein(_) => {
                let Bluestein { chirp, filter } = Bluestein::new(len, inner, direction)?;
                let (inputs, outputs) =
                    (table(len, input)?, table(len, |k| second as u32 + output((inner - k) % inner))?);
                let chirping = |places: &[u32]| {
                    table(len, |j| Product { from: places[j], to: places[j], factor: narrow(chirp[j]) })
                        .map(Step::Multiply)
                };
                let steps = vec![
                    chirping(&inputs)?,
                    Step::Zero(stages.input(len)..second),
                    Step::Transform(0),
                    filtering(&filter)?,
                    Step::Transform(second),
                    chirping(&outputs)?,
                ];
                (steps, inputs, outputs, 2 * second)
            }
        };
        let entering = Self::entering(design, isa);
        Ok(Self { isa: *isa, stages, steps, inputs, outputs, places, entering })
    }

    /// The real transform of twice the length, whose reals are this one's pairs. Going forward, the
    /// result is doubled.
    pub fn real(mut self, direction: Direction) -> Result<Self> {
        let (half, nyquist) = (self.inputs.len(), self.places as u32);
        let bins = if direction == Direction::Forward { &mut self.outputs } else { &mut self.inputs };
        bins.push(nyquist);
        let mut pairs = table(half / 2 + 1, |k| {
            let places = [bins[k], bins[half - k]];
            Pair { from: places, to: places, factor: narrow(fold_factor(k, half, direction)) }
        })?;
        let dc = bins[0];
        if direction == Direction::Forward {
            pairs[0].from[1] = dc;
            self.steps.push(Step::Fold(pairs));
        } else {
            self.steps.splice(..0, [Step::ZeroImaginary(dc), Step::ZeroImaginary(nyquist), Step::Fold(pairs)]);
        }
        Ok(Self { places: self.places + 1, entering: None, ..self })
    }

    pub fn table_bytes(&self) -> usize {
        let steps = self.steps.iter().map(|step| match step {
            Step::Multiply(products) => size_of_val(&products[..]),
            Step::Fold(pairs) => size_of_val(&pairs[..]),
            _ => 0,
        });
        let twiddles = self.stages.levels.iter().map(|level| size_of_val(&level.twiddles[..]));
        steps.chain(twiddles).sum::<usize>() + 2 * size_of_val(&self.inputs[..])
    }

    /// Whether the first stage can gather whole tiles of lines that lie side by side.
    pub fn can_gather(&self) -> bool {
        self.entering.is_some()
    }

    /// The radix of the first stage, and its butterflies.
    pub fn first_stage(&self) -> (usize, usize) {
        (self.stages.levels[0].radix, self.stages.levels[0].part)
    }

    /// Runs some butterflies of a first stage that can gather. The group's memory has only their rows: all
    /// their first values, then all their second ones, and so on.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn enter(&self, group: &Transfer<'_, T>, butterflies: Range<usize>) {
        let (first, start) = (&self.stages.levels[0], butterflies.start);
        let twiddles = first.twiddles[start * (first.radix - 1)..].as_ptr();
        let sweep = Sweep { count: butterflies.len(), twiddles, ..first.sweep(1, std::ptr::null_mut()) };
        let tile = group.tile.wrapping_add(start * self.stages.element_bytes);
        // SAFETY: the caller's promise.
        self.entering.inspect(|entering| unsafe { entering(&Transfer { tile, ..*group }, &sweep) });
    }

    /// Runs the stages after the first, once all its butterflies have [entered](Self::enter).
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn finish(&self, tile: *mut u8, upcoming: &mut Upcoming) {
        // SAFETY: the caller's promise.
        unsafe { self.stages.run(&self.stages.levels, tile, 1, true, upcoming) }
    }

    /// Transforms the tiles of a group, which it first `gathers` if asked.
    ///
    /// # Safety
    ///
    /// The transfer must be valid, with tiles that have all the places and are aligned to 64 bytes.
    #[inline]
    pub unsafe fn run(&self, group: &Transfer<'_, T>, gathers: bool, upcoming: &mut Upcoming) {
        let (tiles, levels) = ((group.lines + self.isa.lanes - 1) >> self.isa.lanes.ilog2(), &self.stages.levels[..]);
        let each = (0..tiles).map(|which| group.tile.wrapping_add(which * group.tile_pitch));
        // SAFETY: the caller's promise.
        unsafe {
            if self.steps.len() > 1 {
                return each.for_each(|tile| self.run_steps(tile, upcoming));
            }
            if let Some(entering) = self.entering.filter(|_| gathers) {
                entering(group, &levels[0].sweep(1, upcoming));
            }
            match group.tile_pitch == self.places * self.stages.element_bytes {
                true => self.stages.run(levels, group.tile, tiles, gathers, upcoming),
                false => each.for_each(|tile| self.stages.run(levels, tile, 1, gathers, upcoming)),
            }
        }
    }

    unsafe fn run_steps(&self, tile: *mut u8, upcoming: &mut Upcoming) {
        let reals = 2 * self.isa.lanes;
        let at = |place: usize| tile.cast::<T>().wrapping_add(place * reals);
        for step in &self.steps {
            // SAFETY: every step stays within the places.
            unsafe {
                match *step {
                    Step::Transform(start) => {
                        self.stages.run(&self.stages.levels, at(start).cast(), 1, false, upcoming)
                    }
                    Step::Multiply(ref products) => (self.isa.multiply_tile)(tile, products),
                    Step::Fold(ref pairs) => (self.isa.fold_tile)(tile, pairs),
                    Step::Zero(ref places) => at(places.start).write_bytes(0, places.len() * reals),
                    Step::ZeroImaginary(place) => at(place as usize).add(reals / 2).write_bytes(0, reals / 2),
                    Step::Add { from, to } => {
                        (0..reals).for_each(|i| *at(to as usize).add(i) += *at(from as usize).add(i))
                    }
                }
            }
        }
    }
}

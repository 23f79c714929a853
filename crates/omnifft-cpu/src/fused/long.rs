//! A long complex line by four-step, with its hooks in the gathers and the scatters.
//!
//! The line is a matrix. A hook makes a few rows of a group of columns at a time, and the first
//! butterflies take them from L1 into tiles. The transformed columns go to a work area in the order in
//! which the next pass reads them, so only the user's own arrays are visited in strides. With a middle
//! hook, the tiles of that next pass are the columns of the way back.

use std::fmt::{self, Display};

use num_complex::Complex;
use omnifft_core::backend::Kind;
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::HookedTransform;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;
use smallvec::SmallVec;

use super::fold::State;
use super::hooks::{Hooks, Running};
use crate::kernel::formula::{Block, SLACK_BYTES, index_of};
use crate::prefetch::{Region, Upcoming};
use crate::simd::{self, Isa, Short, Tile, Transfer, Twiddles};
use crate::workers::Split;

/// A shorter line is better off in a stage.
const LEAST_BYTES: usize = 256 << 10;

/// The most for the tiles of a group, and for a row of it.
const GROUP_BYTES: usize = 288 << 10;
const ROW_BYTES: usize = 512;

/// What a hook is given at a time.
const STAGE_BYTES: usize = 8 << 10;

/// The largest radix that gathers.
const MAX_LEGS: usize = 6;

/// With this many lines for each thread, sharing out whole lines leaves none idle for long.
const LINES_PER_THREAD: usize = 4;

/// The rows and the columns of a line, each with the design of a transform of that length.
pub struct Matrix([(usize, Short); 2]);

impl Matrix {
    pub fn new<T: Real>(fusion: &HookedTransform, isa: &Isa<T>) -> Option<Self> {
        let gathers = |(len, design): &(usize, Short)| len % isa.lanes == 0 && Tile::gathers(design, isa);
        let is_long =
            fusion.kind == Kind::Complex && (LEAST_BYTES / size_of::<Complex<T>>()..1 << 31).contains(&fusion.len);
        let choices = is_long.then(|| simd::Long::choices(fusion.len, isa.lanes))?.into_iter();
        let fitting = choices.filter_map(|(design, _)| match design {
            simd::Long::FourStep(sides) if sides.iter().all(gathers) => Some(sides),
            _ => None,
        });
        // Shorter columns make wider groups, and so longer runs of the user's memory.
        let is_tall = |sides: &[(usize, Short); 2]| fusion.middle.is_none() && sides[0].0 * ROW_BYTES > GROUP_BYTES;
        fitting.take(3).min_by_key(is_tall).map(Self)
    }
}

impl Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        simd::Long::FourStep(self.0.clone()).fmt(f)
    }
}

/// One transform. The second of two has the matrix transposed.
struct FourStep<T> {
    down: Tile<T>,
    twiddles: Twiddles<T>,
    along: Tile<T>,
    scale: T,
}

/// Finishes the transform before, if there is one, and starts the next or else feeds the sinks.
struct Pass {
    /// The length of its lines, which are columns of the user's matrix, and how many there are.
    len: usize,
    count: usize,
    /// The lines in a group.
    group: usize,
    split: Split,
}

pub struct Long<T> {
    isa: Isa<T>,
    hooks: Hooks<T>,
    batch: Vec<usize>,
    transforms: Vec<FourStep<T>>,
    passes: Vec<Pass>,
    by_line: Split,
    tile_pitch: usize,
    group_bytes: usize,
    batch_scratch_bytes: usize,
}

/// One thread's part of the scratch, and the line that it is working on.
struct Bench<'a, T> {
    long: &'a Long<T>,
    hooks: Running<'a, T>,
    /// The tiles that finish a transform and those that start one, and the stages after and before them.
    tiles: [*mut u8; 2],
    stages: [*mut u8; 2],
}

impl<T: Real> Long<T> {
    pub fn new(fusion: &HookedTransform, Matrix(sides): &Matrix, isa: &Isa<T>, threads: usize) -> Result<Self> {
        let four_step = |(number, (direction, norm)): (usize, (_, omnifft_core::Norm))| {
            let [(rows, down), (columns, along)] = [&sides[number], &sides[1 - number]];
            Ok(FourStep {
                down: Tile::new(*rows, down, direction, isa)?,
                twiddles: Twiddles::new(*rows, *columns, direction, isa)?,
                along: Tile::new(*columns, along, direction, isa)?,
                scale: T::narrow(norm.scale(direction, fusion.len)),
            })
        };
        let transforms = fusion.transforms().enumerate().map(four_step).collect::<Result<Vec<FourStep<T>>>>()?;
        let element = isa.element_bytes();
        let tile_pitch = ((transforms[0].down.places.max(transforms[0].along.places) * element).div_ceil(64) | 1) * 64;
        let lines: usize = fusion.batch.iter().product();
        let [line_threads, pass_threads] =
            if lines >= LINES_PER_THREAD * threads { [threads, 1] } else { [1, threads] };
        let pass = |number: usize| {
            let (len, count) = (sides[number % 2].0, sides[1 - number % 2].0);
            // Only memory needs wide rows.
            let is_last = number == transforms.len();
            let idle = is_last
                && fusion.main_places()[1].is_none()
                && fusion.sinks.iter().all(|sink| sink.formula.places().next().is_none());
            let sets = 1 + usize::from(number > 0 && !is_last);
            let tiles = if idle { 1 } else { (GROUP_BYTES / (sets * len * element)).clamp(2, ROW_BYTES / element) };
            let group = count.min(isa.lanes << tiles.ilog2());
            Pass { len, count, group, split: Split::new(count.div_ceil(group), group * len, 1, pass_threads) }
        };
        let passes: Vec<Pass> = (0..=transforms.len()).map(pass).collect();
        Ok(Self {
            isa: *isa,
            hooks: Hooks::new(fusion)?,
            batch: fusion.batch.clone(),
            by_line: Split::new(lines, fusion.len, 1, line_threads),
            group_bytes: passes.iter().map(|pass| pass.group / isa.lanes * tile_pitch).max().unwrap_or(0),
            batch_scratch_bytes: (fusion.len * size_of::<Complex<T>>() + 64 * sides[0].0.max(sides[1].0))
                .next_multiple_of(64),
            transforms,
            passes,
            tile_pitch,
        })
    }

    /// The bytes in a work area from one tile of the lines of `pass` to the next.
    fn work_pitch(&self, pass: &Pass) -> usize {
        pass.len * self.isa.element_bytes() + 64
    }

    fn bench_bytes(&self) -> usize {
        2 * self.group_bytes + (MAX_LEGS + 1) * STAGE_BYTES + 2 * SLACK_BYTES + self.hooks.scratch_bytes()
    }

    /// The states of the last pass: one for each sink, for each group.
    fn state_bytes(&self) -> usize {
        let last = &self.passes[self.passes.len() - 1];
        (last.count.div_ceil(last.group) * self.hooks.folds().len() * size_of::<State>()).next_multiple_of(64)
    }

    /// The scratch of a thread that takes lines: work areas, states, and a bench for all who help it.
    fn line_bytes(&self) -> usize {
        let helpers = self.passes.iter().map(|pass| pass.split.threads).max().unwrap_or(1);
        self.transforms.len() * self.batch_scratch_bytes + self.state_bytes() + helpers * self.bench_bytes()
    }

    unsafe fn bench<'a>(&'a self, arguments: &'a [Argument], scratch: *mut u8) -> Bench<'a, T> {
        let mut next = scratch;
        let sizes =
            [self.group_bytes, self.group_bytes, STAGE_BYTES + SLACK_BYTES, MAX_LEGS * STAGE_BYTES + SLACK_BYTES];
        let [a, b, c, d] = sizes.map(|bytes| {
            next = next.wrapping_add(bytes);
            next.wrapping_sub(bytes)
        });
        // SAFETY: the caller's arguments and scratch.
        Bench { long: self, hooks: unsafe { self.hooks.start(arguments, next) }, tiles: [a, b], stages: [c, d] }
    }

    /// Computes the line at `index`, with [`line_bytes`](Self::line_bytes) of scratch.
    unsafe fn line(&self, arguments: &[Argument], index: &[usize], scratch: Address) {
        let states = scratch.add_bytes((self.transforms.len() * self.batch_scratch_bytes) as isize);
        let (benches, sinks) = (states.add_bytes(self.state_bytes() as isize), self.hooks.folds().len());
        let work = |transform: usize| scratch.as_ptr::<u8>().wrapping_add(transform * self.batch_scratch_bytes);
        // SAFETY: the caller's line and scratch. Each thread has its own bench, and its own groups and their states.
        unsafe {
            let states_of =
                |group: usize| std::slice::from_raw_parts_mut(states.as_ptr::<State>().add(group * sinks), sinks);
            for (number, pass) in self.passes.iter().enumerate() {
                pass.split.run(|helper, groups| {
                    let bench = self.bench(arguments, benches.as_ptr::<u8>().add(helper * self.bench_bytes()));
                    for group in groups {
                        let lines = [group * pass.group, pass.group.min(pass.count - group * pass.group)];
                        if number > 0 {
                            bench.finish_transform(number - 1, work(number - 1), lines);
                        }
                        match number < self.transforms.len() {
                            true => bench.start_transform(number, index, lines, work(number)),
                            false => bench.feed_sinks(index, lines, states_of(group)),
                        }
                    }
                });
            }
            let (last, total) = (&self.passes[self.passes.len() - 1], states_of(0));
            for group in 1..last.count.div_ceil(last.group) {
                total
                    .iter_mut()
                    .zip(self.hooks.folds())
                    .zip(states_of(group))
                    .for_each(|((sum, fold), own)| sum.add(fold, *own));
            }
            self.bench(arguments, benches.as_ptr()).hooks.finish(index, total);
        }
    }
}

/// Each of these takes a group as its first line and how many it has, and is safe to call on a bench and a
/// work area of the line's own.
impl<T: Real> Bench<'_, T> {
    /// `lines` lines that lie side by side at `memory`, and their tiles in one of the two sets.
    fn transfer<'p>(&self, memory: *mut u8, lines: usize, set: usize, places: &'p [u32]) -> Transfer<'p, T> {
        let (size, tile, tile_pitch) = (size_of::<Complex<T>>() as isize, self.tiles[set], self.long.tile_pitch);
        let stride = lines as isize * size;
        Transfer {
            memory,
            stride,
            distance: size,
            gap: 0,
            lines,
            tile,
            tile_pitch,
            places,
            scale: T::one(),
            twiddles: None,
        }
    }

    fn rows_in_a_stage(&self, lines: usize) -> usize {
        STAGE_BYTES / (lines * size_of::<Complex<T>>())
    }

    /// Calls `hook` on some rows of a group in pass `number`, after staging what the transform before gave there.
    unsafe fn at_rows(
        &self,
        number: usize,
        index: &[usize],
        [first, lines]: [usize; 2],
        [row, rows]: [usize; 2],
        hook: impl FnOnce(&Block<'_>),
    ) {
        let (long, line) = (self.long, self.long.hooks.line);
        if let Some(before) = number.checked_sub(1).map(|before| &long.transforms[before]) {
            let transfer = self.transfer(self.stages[0], lines, 0, &before.along.outputs[row..row + rows]);
            // SAFETY: the stage has room for these rows.
            unsafe { (long.isa.across[1])(&Transfer { scale: before.scale, ..transfer }) };
        }
        let (mut start, row_step) = (SmallVec::<[usize; 8]>::from_slice(index), long.passes[number].count);
        start[line] = row * row_step + first;
        hook(&Block { first: &start, axes: [line; 2], len: lines, rows, row_step });
    }

    unsafe fn start_transform(&self, number: usize, index: &[usize], [first, lines]: [usize; 2], work: *mut u8) {
        let (long, FourStep { down, twiddles, .. }) = (self.long, &self.long.transforms[number]);
        let ((legs, part), most, size) = (down.first_stage(), self.rows_in_a_stage(lines), size_of::<Complex<T>>());
        let group = self.transfer(self.stages[1], lines, 1, &down.outputs);
        // SAFETY: a stage holds the rows of every leg, and the work area every tile of the next pass.
        unsafe {
            for row in (0..part).step_by(most) {
                let rows = most.min(part - row);
                for leg in 0..legs {
                    let to = self.stages[1].add(leg * rows * lines * size);
                    let fill = |block: &Block<'_>| self.hooks.before(number).fill(block, self.stages[0], to);
                    self.at_rows(number, index, [first, lines], [leg * part + row, rows], fill);
                }
                down.enter(&group, row..row + rows);
            }
            let (lanes, element, pitch) =
                (long.isa.lanes, long.isa.element_bytes(), long.work_pitch(&long.passes[number + 1]));
            for tile in 0..lines / lanes {
                let (memory, rows) = (work.add((first + tile * lanes) * element), legs * part / lanes);
                let targets = Region { start: memory.addr(), row_bytes: lanes * element, stride: pitch as isize, rows };
                let one = Transfer { tile: group.tile.add(tile * long.tile_pitch), lines: lanes, ..group };
                down.finish(one.tile, &mut Upcoming::new([targets, Region::default()]));
                let twiddles = Some(twiddles.of_tile(first / lanes + tile));
                (long.isa.along[1])(&Transfer {
                    memory,
                    distance: element as isize,
                    gap: pitch - element,
                    twiddles,
                    ..one
                });
            }
        }
    }

    unsafe fn finish_transform(&self, number: usize, work: *mut u8, [first, lines]: [usize; 2]) {
        let (long, lanes) = (self.long, self.long.isa.lanes);
        let pitch = long.work_pitch(&long.passes[number + 1]);
        for tile in 0..lines / lanes {
            let memory = work.wrapping_add((first / lanes + tile) * pitch);
            let one = Transfer {
                tile: self.tiles[0].wrapping_add(tile * long.tile_pitch),
                ..self.transfer(memory, lanes, 0, &[])
            };
            let next = Region { start: memory.addr() + pitch, row_bytes: pitch, stride: 0, rows: 1 };
            // SAFETY: the work area has this tile's lines.
            unsafe { long.transforms[number].along.run(&one, true, &mut Upcoming::new([next, Region::default()])) };
        }
    }

    unsafe fn feed_sinks(&self, index: &[usize], [first, lines]: [usize; 2], states: &mut [State]) {
        let (number, most) = (self.long.transforms.len(), self.rows_in_a_stage(lines));
        let len = self.long.passes[number].len;
        states.iter_mut().zip(self.long.hooks.folds()).for_each(|(state, fold)| *state = State::neutral(fold));
        for row in (0..len).step_by(most) {
            // SAFETY: the stage has slack, and the group is this thread's.
            unsafe {
                let sink = |block: &Block<'_>| self.hooks.sink(block, self.stages[0], states);
                self.at_rows(number, index, [first, lines], [row, most.min(len - row)], sink);
            }
        }
    }
}

impl<T: Real> Kernel for Long<T> {
    fn scratch_bytes(&self) -> usize {
        self.by_line.threads * self.line_bytes()
    }

    fn table_bytes(&self) -> usize {
        self.transforms
            .iter()
            .map(|each| each.down.table_bytes() + each.twiddles.bytes() + each.along.table_bytes())
            .sum()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.by_line.run(|thread, lines| {
            for line in lines {
                let mut index = index_of(line, &self.batch, arguments);
                index.push(0);
                // SAFETY: the caller's arguments, and this thread's line and scratch.
                unsafe { self.line(arguments, &index, scratch.add_bytes((thread * self.line_bytes()) as isize)) };
            }
        });
        Ok(())
    }
}

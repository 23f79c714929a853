//! A long complex line by four-step, with its hooks in the gathers and the scatters.
//!
//! A hook makes a few rows of a group of columns at a time, and the first butterflies take them from L1 into tiles. The
//! transformed columns go to a work area in the order in which the next pass reads them, so only the user's own arrays are
//! visited in strides. With a middle hook, the tiles of that next pass are the columns of the way back.

use std::ops::Range;

use num_complex::Complex;
use omnifft_core::backend::Kind;
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::HookedTransform;
use omnifft_core::{Result, Scheme};
use omnifft_ir::Real;

use super::design::{Matrix, Row};
use super::halves::{FirstHalf, SecondHalf, halves};
use super::isa::Isa;
use super::tile::Tile;
use super::transfer::Transfer;
use crate::kernel::{Block, Hooks, Index, Running, State, index_of};
use crate::machine::MACHINE;
use crate::prefetch::{MemoryRows, Upcoming};
use crate::scratch::{Scratch, ScratchLayout, Span, odd_pitch};
use crate::workers::{Sharing, Split};

/// The most that a group takes of each row of the user's memory.
const ROW_BYTES: usize = 512;

/// The most bytes for the tiles of a group. Hooks and their operands need the rest of L2.
fn tile_budget() -> usize {
    MACHINE.l2 / 16 * 9
}

/// One pass over the line. It finishes the transform before, if there is one, and starts the next or else feeds the sinks.
struct HookedPass {
    /// The length of its lines, which are columns of the user's matrix, and how many there are.
    len: usize,
    count: usize,
    /// The lines in a group, and the groups.
    group: usize,
    groups: usize,
}

/// One transform of the line, and its work area.
struct Transform<T> {
    first: FirstHalf<T>,
    second: SecondHalf<T>,
    work: Span,
}

pub struct HookedFourStep<T> {
    isa: Isa<T>,
    hooks: Hooks<T>,
    batch: Vec<usize>,
    /// The second of two has the matrix transposed.
    transforms: Vec<Transform<T>>,
    passes: Vec<HookedPass>,
    sharing: Sharing,
    /// For each group of the last pass, a state for each sink.
    states: Span,
    /// What a hook reads of the transform before, what it writes for the next, and the tiles in which that one starts.
    finished: Span,
    starting: Span,
    tiles: Span,
    tile_pitch: usize,
    /// What a hook is given at a time.
    block_bytes: usize,
}

impl<T: Real> HookedFourStep<T> {
    /// The matrix for the lines of `hooked`, if they have one and outgrow L2.
    pub fn matrix(hooked: &HookedTransform, isa: &Isa<T>) -> Option<Matrix> {
        let is_long = (MACHINE.l2 / 2 / size_of::<Complex<T>>()..1 << 31).contains(&hooked.len);
        let choices = (hooked.kind == Kind::Complex && is_long).then(|| Row::four_steps(hooked.len, &isa.costs))?;
        let gathers = |len: usize, short| len.is_multiple_of(isa.lanes) && Tile::entering(short, isa).is_some();
        let matrices = choices.iter().map(|(matrix, _)| matrix);
        let fitting =
            matrices.filter(|matrix| gathers(matrix.rows, &matrix.down) && gathers(matrix.columns, &matrix.along));
        // Shorter columns make wider groups, and so longer runs of the user's memory.
        fitting.take(3).min_by_key(|matrix| hooked.middle.is_none() && matrix.rows * ROW_BYTES > tile_budget()).cloned()
    }

    pub fn new(hooked: &HookedTransform, matrix: &Matrix, isa: &Isa<T>, threads: usize) -> Result<Self> {
        let (mut of_line, mut of_helper) = (ScratchLayout::default(), ScratchLayout::default());
        let mut transforms = Vec::new();
        for (transform, matrix) in hooked.transforms().zip([matrix, &matrix.transposed()]) {
            let (first, second) = halves(matrix, transform.0, hooked.scale(transform), isa)?;
            transforms.push(Transform { work: of_line.reserve(second.work_bytes()), first, second });
        }
        // Only memory needs wide rows.
        let sinks_use_memory =
            hooked.main_places()[1].is_some() || hooked.sinks.iter().any(|sink| sink.formula.places().next().is_some());
        let (element, last) = (isa.element_bytes(), transforms.len());
        let pass = |number: usize| {
            let len = if number.is_multiple_of(2) { matrix.rows } else { matrix.columns };
            let stations = if number == 0 || number == last { 1 } else { 2 };
            let is_wide = number < last || sinks_use_memory;
            let tiles =
                if is_wide { (tile_budget() / (stations * len * element)).clamp(2, ROW_BYTES / element) } else { 1 };
            let count = hooked.len / len;
            let group = count.min(isa.lanes << tiles.ilog2());
            HookedPass { len, count, group, groups: count.div_ceil(group) }
        };
        let passes: Vec<HookedPass> = (0..=last).map(pass).collect();
        let splits =
            |threads| passes.iter().map(|pass| Split::new(pass.groups, pass.group * pass.len, 1, threads)).collect();

        let columns = || transforms.iter().map(|transform| &transform.first.down);
        let tile_pitch = odd_pitch(columns().map(|down| down.places).max().unwrap_or(0) * element);
        let most_tiles = passes.iter().map(|pass| pass.group / isa.lanes).max().unwrap_or(0);
        let most_legs = columns().map(|down| down.first_level().0).max().unwrap_or(0);
        let block_bytes = MACHINE.l1 / 4;
        let [finished, starting] = [1, most_legs].map(|blocks| of_helper.reserve(blocks * block_bytes));
        let tiles = of_helper.reserve(most_tiles * tile_pitch);
        Ok(Self {
            isa: *isa,
            hooks: Hooks::new(hooked, &mut of_helper)?,
            batch: hooked.batch.clone(),
            states: of_line.reserve(passes[last].groups * hooked.sinks.len() * size_of::<State>()),
            sharing: Sharing::new(hooked.batch.iter().product(), hooked.len, threads, splits, of_line, of_helper),
            transforms,
            passes,
            finished,
            starting,
            tiles,
            tile_pitch,
            block_bytes,
        })
    }

    /// Computes the line at `index`.
    ///
    /// # Safety
    ///
    /// The arguments must be the kernel's, and the line and its scratch this thread's.
    unsafe fn line(&self, arguments: &[Argument], index: &[usize], of_line: Scratch) {
        let sinks = self.hooks.sinks();
        // SAFETY: each helper has its own scratch, and its own groups and their states. A pass starts when the one before
        // has filled its work area.
        unsafe {
            let states_of = |group| of_line.slice::<State>(self.states.part(group, sinks * size_of::<State>()));
            for (number, pass) in self.passes.iter().enumerate() {
                self.sharing.step(number, of_line, |scratch, groups| {
                    let hooks = self.hooks.start(arguments, scratch);
                    let thread = ThreadScratch { kernel: self, hooks, scratch, of_line, index, pass: number };
                    for group in groups {
                        let lines = group * pass.group..pass.count.min((group + 1) * pass.group);
                        thread.finish_transform(&lines);
                        match self.transforms.get(number) {
                            Some(next) => thread.start_transform(next, &lines),
                            None => thread.feed_sinks(&lines, states_of(group)),
                        }
                    }
                });
            }
            let totals = states_of(0);
            (1..self.passes[self.transforms.len()].groups).for_each(|group| self.hooks.merge(totals, states_of(group)));
            self.hooks.start(arguments, self.sharing.of_helper(0, of_line)).finish(index, totals);
        }
    }
}

/// One thread's scratch, in one pass over the line at `index`.
struct ThreadScratch<'a, T> {
    kernel: &'a HookedFourStep<T>,
    hooks: Running<'a, T>,
    scratch: Scratch,
    of_line: Scratch,
    index: &'a [usize],
    pass: usize,
}

impl<T: Real> ThreadScratch<'_, T> {
    /// The transform before this pass, if there is one, and the transfer from its tiles for `lines` to a stage.
    fn before(&self, lines: &Range<usize>) -> Option<(&Tile<T>, Transfer<'static, T>)> {
        let Transform { second, work, .. } = self.kernel.transforms[..self.pass].last()?;
        let (first, stage) = (lines.start / self.kernel.isa.lanes, self.scratch.start(self.kernel.finished));
        Some((&second.along, second.tiles_from(first, lines.len(), self.of_line.start(*work), stage)))
    }

    /// Transforms some rows of the transform before, in its work area.
    ///
    /// # Safety
    ///
    /// `lines` must be this thread's group, and every column must be in the work area.
    unsafe fn finish_transform(&self, lines: &Range<usize>) {
        let Some((along, group)) = self.before(lines) else { return };
        let (lanes, row_bytes) = (self.kernel.isa.lanes, group.tile_pitch);
        for tile in (0..lines.len() / lanes).map(|which| group.tile.wrapping_add(which * row_bytes)) {
            let next = MemoryRows { start: tile.addr() + row_bytes, row_bytes, stride: 0, rows: 1 };
            let one = Transfer { tile, lines: lanes, ..group };
            // SAFETY: the tile is one of this thread's.
            unsafe { along.run(&one, false, None, &mut Upcoming::new([next, MemoryRows::default()], along.visits(0))) };
        }
    }

    /// `0..rows` in runs, each of which makes one block of `lines` for a hook.
    fn runs(&self, rows: usize, lines: usize) -> impl Iterator<Item = Range<usize>> {
        let most = self.kernel.block_bytes / (lines * size_of::<Complex<T>>());
        (0..rows).step_by(most).map(move |row| row..rows.min(row + most))
    }

    /// Calls `hook` on a block, and on the stage that has what the transform before gave there.
    ///
    /// # Safety
    ///
    /// `rows` must be one of the [`runs`](Self::runs) in length, and the transform before must be finished for `lines`.
    unsafe fn at_block(&self, lines: &Range<usize>, rows: Range<usize>, hook: impl FnOnce(&Block<'_>, *const u8)) {
        let (kernel, line) = (self.kernel, self.kernel.hooks.line);
        if let Some((along, transfer)) = self.before(lines) {
            // SAFETY: the stage has room for one block.
            unsafe { (kernel.isa.scatter.across)(&Transfer { places: &along.outputs[rows.clone()], ..transfer }) };
        }
        let row_step = kernel.passes[self.pass].count;
        let mut first = Index::from_slice(self.index);
        first[line] = rows.start * row_step + lines.start;
        let block = Block { first: &first, axis: line, row_axis: line, len: lines.len(), rows: rows.len(), row_step };
        hook(&block, self.scratch.start(kernel.finished));
    }

    /// # Safety
    ///
    /// `lines` must be this thread's group, as for [`at_block`](Self::at_block).
    unsafe fn start_transform(&self, transform: &Transform<T>, lines: &Range<usize>) {
        let HookedFourStep { starting, tiles, tile_pitch, isa, .. } = *self.kernel;
        let (first, work) = (&transform.first, self.of_line.start(transform.work));
        let (legs, butterflies) = first.down.first_level();
        let group =
            Transfer::side_by_side(self.scratch.start(starting), lines.len(), self.scratch.start(tiles), tile_pitch);
        // SAFETY: the stage has a block for every leg.
        unsafe {
            for rows in self.runs(butterflies, lines.len()) {
                for leg in 0..legs {
                    let to = self.scratch.start(starting.part(leg, rows.len() * group.stride as usize));
                    let rows = leg * butterflies + rows.start..leg * butterflies + rows.end;
                    self.at_block(lines, rows, |block, from| self.hooks.before(self.pass).fill(block, from, to));
                }
                first.down.enter(&group, rows);
            }
            for which in 0..lines.len() / isa.lanes {
                let one = Transfer { tile: group.tile.add(which * tile_pitch), lines: isa.lanes, ..group };
                let number = lines.start / isa.lanes + which;
                let targets = [first.targets_of(number, work), MemoryRows::default()];
                first.down.finish(one.tile, &mut Upcoming::new(targets, first.down.visits(1)));
                first.turn_group(&one, number, work);
            }
        }
    }

    /// # Safety
    ///
    /// `lines` must be this thread's group, as for [`at_block`](Self::at_block).
    unsafe fn feed_sinks(&self, lines: &Range<usize>, states: &mut [State]) {
        self.kernel.hooks.reset(states);
        for rows in self.runs(self.kernel.passes[self.pass].len, lines.len()) {
            // SAFETY: the block's points are in this thread's group.
            unsafe { self.at_block(lines, rows, |block, from| self.hooks.sink(block, from, states)) };
        }
    }
}

impl<T: Real> Kernel for HookedFourStep<T> {
    fn scratch_bytes(&self) -> usize {
        self.sharing.scratch_bytes()
    }

    fn table_bytes(&self) -> usize {
        self.transforms.iter().map(|transform| transform.first.table_bytes() + transform.second.table_bytes()).sum()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.sharing.lines(scratch, |line, of_line| {
            let mut index = index_of(line, &self.batch, arguments);
            index.push(0);
            // SAFETY: core gives the kernel's arguments, and `sharing` gives each line and its scratch to one thread.
            unsafe { self.line(arguments, &index, of_line) };
        });
        Ok(())
    }
}

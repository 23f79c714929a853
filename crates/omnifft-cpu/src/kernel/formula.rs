//! Formulas: elementwise math with padding and shifts, alone or as a transform's hook.
//!
//! A block of points is cut into *patches* in which no check changes. There every operand is evenly
//! strided, so the graph's program runs as it does in any other kernel.

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::{AffineIndex, Feed, Formula, Place, Variable};
use omnifft_core::{Result, Scheme};
use smallvec::SmallVec;

use super::program::Bytecode;
use super::routine::CHUNK;
use super::walk::copy_strided;
use crate::prefetch::prefetch_row;
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The most points in a patch.
const PATCH: usize = 1024;

/// Memory that a program uses beyond its last element is less than this.
pub const SLACK_BYTES: usize = CHUNK * 16;

/// How many rows ahead a gather asks for memory.
const ROWS_AHEAD: isize = 8;

/// `rows` runs of `len` points. A run steps by 1 along `axis`, and the next starts `row_step` on along `row_axis`.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub first: &'a [usize],
    pub axis: usize,
    pub row_axis: usize,
    pub len: usize,
    pub rows: usize,
    pub row_step: usize,
}

/// An index at the start of a block or a patch, and its steps along a run and from run to run.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub start: i64,
    pub step: i64,
    pub row_step: i64,
}

impl Ramp {
    /// Leaves out the index's checks.
    pub fn new(affine: &AffineIndex, block: &Block<'_>) -> Self {
        let mut ramp = Self { start: affine.constant, step: 0, row_step: 0 };
        for &(variable, factor) in &affine.terms {
            let Variable::Axis(axis) = variable else { break };
            ramp.start = ramp.start.wrapping_add(factor.wrapping_mul(block.first[axis] as i64));
            ramp.step += if axis == block.axis { factor } else { 0 };
            ramp.row_step += if axis == block.row_axis { factor.wrapping_mul(block.row_step as i64) } else { 0 };
        }
        ramp
    }

    #[inline]
    pub fn at(&self, row: usize, column: usize) -> i64 {
        self.start
            .wrapping_add(self.row_step.wrapping_mul(row as i64))
            .wrapping_add(self.step.wrapping_mul(column as i64))
    }
}

/// How many steps from `value` stay on the same side of both 0 and `len`.
fn steps_within(value: i64, step: i64, len: i64) -> usize {
    let room = match step {
        1.. if value < len => (if value < 0 { 0 } else { len }) - value,
        ..=-1 if value >= 0 => value + 1 - if value >= len { len } else { 0 },
        _ => return usize::MAX,
    };
    if step.abs() == 1 { room as usize } else { (room as usize).div_ceil(step.unsigned_abs() as usize) }
}

/// A formula that is ready to run.
pub struct Evaluator {
    formula: Formula,
    program: Bytecode,
    /// The size of an element and a stage, for each input and then each output.
    stages: Vec<(usize, Span)>,
    is_copy: bool,
}

/// One thread's use of an [`Evaluator`] in one call.
pub struct Evaluation<'a> {
    evaluator: &'a Evaluator,
    arguments: &'a [Argument],
    scratch: Scratch,
}

/// Part of one run of a block, or several whole runs.
pub struct Patch<'a> {
    evaluation: &'a Evaluation<'a>,
    block: &'a Block<'a>,
    transformed: *const u8,
    checks: &'a [bool],
    /// Where in the block it starts.
    pub row: usize,
    pub column: usize,
    pub rows: usize,
    pub len: usize,
}

impl Evaluator {
    pub fn new(formula: &Formula, layout: &mut ScratchLayout) -> Result<Self> {
        let graph = &formula.graph;
        let by_value: Vec<bool> = formula.feeds.iter().map(|feed| matches!(feed, Feed::Value(_))).collect();
        let program = Bytecode::new(graph, &by_value, layout)?;
        let sizes = graph.inputs().iter().chain(graph.outputs()).map(|dtype| dtype.size());
        let stages = sizes.map(|size| (size, layout.reserve(PATCH * size))).collect();
        Ok(Self { formula: formula.clone(), program, stages, is_copy: graph.is_copy() && !by_value[0] })
    }

    /// # Safety
    ///
    /// `scratch` must be this thread's, and have the layout that the evaluator was made with. The
    /// arguments must be the formula's, and every block of the evaluation must be among its points.
    pub unsafe fn start<'a>(&'a self, arguments: &'a [Argument], scratch: Scratch) -> Evaluation<'a> {
        let own = |feed: &Feed| arguments[if let Feed::Value(argument) = *feed { argument } else { 0 }];
        // SAFETY: the program was made with the same layout.
        unsafe { self.program.prepare(scratch, &self.formula.feeds.iter().map(own).collect::<SmallVec<[_; 8]>>()) };
        Evaluation { evaluator: self, arguments, scratch }
    }
}

impl Evaluation<'_> {
    /// Calls `visit` with each patch of `block`, in order. `transformed` has that feed's values at its points.
    #[inline]
    pub fn each(&self, block: &Block<'_>, transformed: *const u8, mut visit: impl FnMut(&Patch<'_>)) {
        let (mut row, mut column) = (0, 0);
        let mut checks = SmallVec::<[bool; 16]>::new();
        let most_rows = (PATCH / block.len).max(1);
        while row < block.rows {
            let mut len = PATCH.min(block.len - column);
            let mut rows = if column == 0 { most_rows.min(block.rows - row) } else { 1 };
            checks.clear();
            for check in &self.evaluator.formula.checks {
                let so_far = Patch { evaluation: self, block, transformed, checks: &checks, row, column, rows, len };
                let (ramp, end) = (so_far.ramp(&check.affine), check.len as i64);
                let within = steps_within(ramp.start, ramp.step, end);
                if within < len {
                    (len, rows) = (within, 1);
                }
                if rows > 1 {
                    let stays = |column| steps_within(ramp.at(0, column), ramp.row_step, end);
                    rows = rows.min(stays(0)).min(stays(len - 1));
                }
                checks.push((0..end).contains(&ramp.start));
            }
            // Whole chunks can be used where they lie, which on a long run is worth a patch for the rest.
            if rows == 1 && len > 16 * CHUNK {
                len -= len % CHUNK;
            }
            visit(&Patch { evaluation: self, block, transformed, checks: &checks, row, column, rows, len });
            (row, column) = if column + len == block.len { (row + rows, 0) } else { (row, column + len) };
        }
    }

    /// Writes the only output at the points of `block` to `to`, and zeros where the guards fail.
    ///
    /// # Safety
    ///
    /// `to`, and `transformed` if it is read, must have those points and [`SLACK_BYTES`] more, and be apart.
    pub unsafe fn fill(&self, block: &Block<'_>, transformed: *const u8, to: *mut u8) {
        let (size, _) = self.evaluator.stages[self.evaluator.formula.feeds.len()];
        self.each(block, transformed, |patch| {
            // SAFETY: a patch's points are among the block's, and a program overruns them by less than the slack.
            unsafe {
                let (to, bytes) = (to.add(patch.offset() * size), patch.points() * size);
                match (patch.is_live(), self.evaluator.is_copy) {
                    (false, _) => to.write_bytes(0, bytes),
                    (true, true) => {
                        Some(patch.input(0, to)).filter(|&from| from != to).map_or((), |from| to.copy_from(from, bytes))
                    }
                    (true, false) => patch.compute(&[to]),
                }
            }
        });
    }

    /// The element of `place` whose index has the value `offset`. Every address in a buffer comes from here.
    #[inline]
    pub fn address(&self, place: &Place, offset: i64, size: usize) -> *mut u8 {
        let Argument::Memory(buffer) = self.arguments[place.buffer] else { return std::ptr::null_mut() };
        let before_piece = if place.holds_piece { place.at.step(0) * origin(self.arguments) as i64 } else { 0 };
        buffer.add_bytes((offset - before_piece) as isize * size as isize).as_ptr()
    }
}

impl Patch<'_> {
    pub fn points(&self) -> usize {
        self.rows * self.len
    }

    /// The number of its first point in the block.
    fn offset(&self) -> usize {
        self.row * self.block.len + self.column
    }

    /// Whether the formula's guards hold.
    pub fn is_live(&self) -> bool {
        self.evaluation.evaluator.formula.guards.iter().all(|&check| self.checks[check])
    }

    #[inline]
    pub fn ramp(&self, affine: &AffineIndex) -> Ramp {
        let ramp = Ramp::new(affine, self.block);
        let jump = |&(variable, factor): &(Variable, i64)| {
            matches!(variable, Variable::Check(check) if self.checks[check]).then_some(factor)
        };
        Ramp {
            start: affine.terms.iter().filter_map(jump).fold(ramp.at(self.row, self.column), i64::wrapping_add),
            ..ramp
        }
    }

    fn stage(&self, operand: usize) -> *mut u8 {
        let (size, stage) = self.evaluation.evaluator.stages[operand];
        self.evaluation.scratch.start(stage.part(0, self.points() * size))
    }

    /// Where the elements of `place` start, their steps, and whether a program can use them there.
    #[inline]
    fn locate(&self, place: &Place, size: usize) -> (*mut u8, Ramp, bool) {
        let ramp = self.ramp(&place.at);
        let contiguous = ramp.step == 1 && (self.rows == 1 || ramp.row_step == self.len as i64);
        (self.evaluation.address(place, ramp.start, size), ramp, contiguous && self.points().is_multiple_of(CHUNK))
    }

    /// Where an input's values are: in memory, or else in `stage`.
    ///
    /// # Safety
    ///
    /// The patch must be live, and `stage` must have room for its points.
    #[inline]
    unsafe fn input(&self, input: usize, stage: *mut u8) -> *mut u8 {
        let Self { evaluation: Evaluation { evaluator, .. }, rows, len, .. } = *self;
        let (size, _) = evaluator.stages[input];
        // SAFETY: the patch is live, so memory exists where its own guards hold, and a stage holds a patch.
        unsafe {
            match &evaluator.formula.feeds[input] {
                Feed::Value(_) => {}
                Feed::Transformed => return self.transformed.add(self.offset() * size).cast_mut(),
                Feed::Check(check) => stage.write_bytes(self.checks[*check].into(), rows * len),
                Feed::Index(affine) => {
                    let ramp = self.ramp(affine);
                    for row in 0..rows {
                        (0..len).for_each(|column| *stage.cast::<i64>().add(row * len + column) = ramp.at(row, column));
                    }
                }
                Feed::Memory(_, guards) if !guards.iter().all(|&check| self.checks[check]) => {
                    stage.write_bytes(0, rows * len * size)
                }
                Feed::Memory(place, _) => {
                    let (first, ramp, direct) = self.locate(place, size);
                    if direct {
                        return first;
                    }
                    let pitch = (ramp.row_step as isize).wrapping_mul(size as isize);
                    for row in 0..rows {
                        let from = first.offset(row as isize * pitch);
                        if ramp.step == 1 && rows > 1 {
                            prefetch_row(from.wrapping_offset(ROWS_AHEAD.wrapping_mul(pitch)).addr(), len * size);
                        }
                        copy_strided(size, from, ramp.step as isize, stage.add(row * len * size), 1, len);
                    }
                }
            }
        }
        stage
    }

    /// # Safety
    ///
    /// As for [`values`](Self::values), and each output must have room for the points in whole chunks.
    unsafe fn compute(&self, outputs: &[*mut u8]) {
        let Evaluation { evaluator, scratch, .. } = *self.evaluation;
        // SAFETY: the inputs have whole chunks, in a stage or in memory.
        unsafe {
            let inputs = (0..evaluator.formula.feeds.len()).map(|input| self.input(input, self.stage(input)));
            let operands: SmallVec<[*mut u8; 8]> = inputs.chain(outputs.iter().copied()).collect();
            evaluator.program.run(scratch, &operands, self.points());
        }
    }

    /// The values of the only output.
    ///
    /// # Safety
    ///
    /// The patch must be live, and any transformed values must have [`SLACK_BYTES`] after them.
    pub unsafe fn values(&self) -> *const u8 {
        let stage = self.stage(self.evaluation.evaluator.formula.feeds.len());
        // SAFETY: a stage holds a patch in whole chunks.
        unsafe {
            if self.evaluation.evaluator.is_copy {
                return self.input(0, stage);
            }
            self.compute(&[stage]);
        }
        stage
    }

    /// Writes each output to its place.
    ///
    /// # Safety
    ///
    /// As for [`values`](Self::values), and the places must be this thread's to write.
    pub unsafe fn store(&self, places: &[Place]) {
        let evaluator = self.evaluation.evaluator;
        let (inputs, stages) = (evaluator.formula.feeds.len(), &evaluator.stages);
        let target = |output: usize| self.locate(&places[output], stages[inputs + output].0);
        let first_stop =
            |output| if let (first, _, true) = target(output) { first } else { self.stage(inputs + output) };
        let mut results: SmallVec<[*mut u8; 4]> = (0..places.len()).map(first_stop).collect();
        // SAFETY: a result goes straight to its place only in whole chunks, and otherwise through its stage.
        unsafe {
            match evaluator.is_copy {
                true => results[0] = self.values().cast_mut(),
                false => self.compute(&results),
            }
            for (output, &from) in results.iter().enumerate() {
                let (first, ramp, _) = target(output);
                let (size, _) = stages[inputs + output];
                let pitch = (ramp.row_step as isize).wrapping_mul(size as isize);
                for row in (0..self.rows).filter(|_| from != first) {
                    let to = first.offset(row as isize * pitch);
                    if ramp.step == 1 && self.rows > 1 {
                        prefetch_row(to.wrapping_offset(ROWS_AHEAD.wrapping_mul(pitch)).addr(), self.len * size);
                    }
                    copy_strided(size, from.add(row * self.len * size), 1, to, ramp.step as isize, self.len);
                }
            }
        }
    }
}

/// The row at which the piece of this call starts, which is the last of the arguments.
fn origin(arguments: &[Argument]) -> usize {
    if let Some(Argument::Value(origin)) = arguments.last() { origin.bits(0) as usize } else { 0 }
}

/// The index of point `number` of `shape`, with the [`origin`] added along the first axis.
pub fn index_of(mut number: usize, shape: &[usize], arguments: &[Argument]) -> SmallVec<[usize; 8]> {
    let mut index = SmallVec::from_slice(shape);
    for at in index.iter_mut().rev() {
        (*at, number) = (number % *at, number / *at);
    }
    if let Some(first) = index.first_mut() {
        *first += origin(arguments);
    }
    index
}

/// The kernel that computes a formula at every point of a shape.
pub(crate) struct Standalone {
    evaluator: Evaluator,
    /// It has at least one axis.
    shape: Vec<usize>,
    stores: Vec<Place>,
    split: Split,
    scratch: PerThread,
}

impl Standalone {
    pub fn new(shape: &[usize], formula: &Formula, stores: &[Place], threads: usize) -> Result<Self> {
        let mut layout = ScratchLayout::default();
        let evaluator = Evaluator::new(formula, &mut layout)?;
        let split = Split::new(shape.iter().product(), 1, PATCH, threads);
        let shape = if shape.is_empty() { vec![1] } else { shape.to_vec() };
        Ok(Self { evaluator, shape, stores: stores.to_vec(), split, scratch: layout.per_thread(split.threads) })
    }
}

impl Kernel for Standalone {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        let (shape, last) = (&self.shape, self.shape.len() - 1);
        let (width, height) = (shape[last], if last > 0 { shape[last - 1] } else { 1 });
        self.split.run(|thread, mut points| {
            // SAFETY: core gives the kernel's arguments, and each thread has its own scratch.
            let evaluation = unsafe { self.evaluator.start(arguments, self.scratch.of(thread, scratch)) };
            while !points.is_empty() {
                let first = index_of(points.start, shape, arguments);
                let len = points.len().min(width - points.start % width);
                let rows =
                    if len == width { (points.len() / width).min(height - points.start / width % height) } else { 1 };
                let block =
                    Block { first: &first, axis: last, row_axis: last.saturating_sub(1), len, rows, row_step: 1 };
                // SAFETY: this formula has no guards, and each thread has its own points.
                evaluation.each(&block, std::ptr::null(), |patch| unsafe { patch.store(&self.stores) });
                points.start += rows * len;
            }
        });
        Ok(())
    }
}

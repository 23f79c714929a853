//! Runs a formula's program on one patch. An operand is used where it lies if it can be, and otherwise goes through a stage.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use omnifft_core::internal::fusion::{AffineIndex, Feed, Place, Variable};
use omnifft_ir::{DType, Real};
use smallvec::SmallVec;

use super::block::{Block, Ramp};
use super::formula::Evaluation;
use super::routine::CHUNK;
use super::walk::copy_strided;
use crate::machine::with_simd;
use crate::prefetch::prefetch_row;

/// How many rows ahead memory is asked for.
const ROWS_AHEAD: isize = 8;

/// Starting one instruction takes as long as copying so many bytes.
const INSTRUCTION_BYTES: usize = 256;

/// The same columns of some runs of a block.
#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub(super) evaluation: Evaluation<'a>,
    pub(super) block: &'a Block<'a>,
    pub(super) transformed: *const u8,
    /// 1 for each check that holds, and 0 for the others.
    pub(super) checks: &'a [u8],
    /// Where in the block it starts.
    pub row: usize,
    pub column: usize,
    pub rows: usize,
    pub len: usize,
}

/// Where the elements of an operand are in a patch. Both steps count elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Rows {
    start: *mut u8,
    size: usize,
    step: isize,
    row_step: isize,
}

/// What a stage has from an earlier patch, such as a window that every row is multiplied by. The default is nothing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Held {
    /// The address that it was copied from, or else the value of its bytes.
    from: usize,
    shape: [usize; 2],
}

impl Rows {
    #[inline]
    fn row(self, row: isize) -> *mut u8 {
        self.start.wrapping_offset(row.wrapping_mul(self.row_step).wrapping_mul(self.size as isize))
    }
}

impl Patch<'_> {
    pub fn points(&self) -> usize {
        self.rows * self.len
    }

    #[inline]
    fn holds(&self, guards: &[usize]) -> bool {
        guards.iter().all(|&check| self.checks[check] == 1)
    }

    /// Whether the formula's guards hold.
    pub fn is_live(&self) -> bool {
        self.holds(&self.evaluation.evaluator.formula.guards)
    }

    #[inline]
    pub fn ramp(&self, affine: &AffineIndex) -> Ramp {
        let mut ramp = Ramp::new(affine, self.block);
        ramp.start = ramp.at(self.row, self.column);
        for &(variable, factor) in affine.terms.iter().rev() {
            let Variable::Check(check) = variable else { break };
            ramp.start = ramp.start.wrapping_add(factor * i64::from(self.checks[check]));
        }
        ramp
    }

    #[inline]
    fn is_packed(&self, rows: Rows) -> bool {
        rows.step == 1 && (self.rows == 1 || rows.row_step == self.len as isize)
    }

    #[inline]
    fn stage(&self, operand: usize) -> Rows {
        let (size, stage) = self.evaluation.evaluator.stages[operand];
        Rows {
            start: self.evaluation.scratch.start(stage.part(0, self.points() * size)),
            size,
            step: 1,
            row_step: self.len as isize,
        }
    }

    #[inline]
    fn in_memory(&self, place: &Place, size: usize) -> Rows {
        let Ramp { start, step, row_step } = self.ramp(&place.at);
        Rows {
            start: self.evaluation.address(place, start, size),
            size,
            step: step as isize,
            row_step: row_step as isize,
        }
    }

    /// This patch of an array that has the points of the block.
    #[inline]
    fn in_block(&self, start: *mut u8, size: usize) -> Rows {
        let start = start.wrapping_add((self.row * self.block.len + self.column) * size);
        Rows { start, size, step: 1, row_step: self.block.len as isize }
    }

    /// Asks for a later row, if the rows are so far apart that the hardware would not.
    #[inline]
    fn prefetch(&self, rows: Rows, row: usize) {
        if rows.step == 1 && rows.row_step.unsigned_abs() > 2 * self.block.len {
            prefetch_row(rows.row(row as isize + ROWS_AHEAD).addr(), self.len * rows.size);
        }
    }

    /// # Safety
    ///
    /// Both must have the patch's points, and `to` must be this thread's to write.
    unsafe fn copy(&self, from: Rows, to: Rows) {
        let Self { rows, len, .. } = *self;
        // SAFETY: each way copies just those points.
        unsafe {
            if self.is_packed(from) && self.is_packed(to) {
                to.start.copy_from(from.start, rows * len * to.size);
            } else if len < rows.min(4) {
                for column in 0..len as isize {
                    let [from_start, to_start] =
                        [from, to].map(|own| own.start.offset(column * own.step * own.size as isize));
                    copy_strided(to.size, from_start, from.row_step, to_start, to.row_step, rows);
                }
            } else {
                for row in 0..rows {
                    [from, to].into_iter().for_each(|own| self.prefetch(own, row));
                    copy_strided(to.size, from.row(row as isize), from.step, to.row(row as isize), to.step, len);
                }
            }
        }
    }

    /// Whether the stage of an input has what is at `from` already. If not, the caller must now put that there.
    ///
    /// # Safety
    ///
    /// The evaluation must have been started.
    #[inline]
    unsafe fn has_staged(&self, input: usize, from: usize) -> bool {
        let (Evaluation { evaluator, scratch, .. }, held) =
            (self.evaluation, Held { from, shape: [self.rows, self.len] });
        // SAFETY: nothing else borrows that span.
        std::mem::replace(unsafe { &mut scratch.slice(evaluator.held)[input] }, held) == held
    }

    /// Where an input's values are. Those that are in no memory are made in its stage.
    ///
    /// # Safety
    ///
    /// The patch must be live.
    #[inline(always)]
    unsafe fn input(&self, input: usize) -> Rows {
        let stage = self.stage(input);
        // SAFETY: a stage holds a patch.
        let filled = |byte: u8| unsafe {
            if !self.has_staged(input, byte.into()) {
                stage.start.write_bytes(byte, self.points() * stage.size);
            }
            stage
        };
        match &self.evaluation.evaluator.formula.feeds[input] {
            Feed::Value(_) => stage,
            Feed::Transformed => self.in_block(self.transformed.cast_mut(), stage.size),
            Feed::Memory(place, guards) if self.holds(guards) => self.in_memory(place, stage.size),
            Feed::Memory(..) => filled(0),
            Feed::Check(check) => filled(self.checks[*check]),
            Feed::Index(affine) => {
                let ramp = self.ramp(affine);
                for row in 0..self.rows {
                    // SAFETY: as above.
                    (0..self.len).for_each(|column| unsafe {
                        *stage.row(row as isize).cast::<i64>().add(column) = ramp.at(row, column)
                    });
                }
                stage
            }
        }
    }

    /// # Safety
    ///
    /// The patch must be live, and each output must have its points and be this thread's to write.
    unsafe fn compute(&self, outputs: &[Rows]) {
        let Evaluation { evaluator, scratch, .. } = self.evaluation;
        // SAFETY: the program runs on whole chunks within the patch, or else on stages, which have room for those.
        unsafe {
            if evaluator.is_copy {
                return self.copy(self.input(0), outputs[0]);
            }
            let (operands, inputs) = (scratch.slice::<Rows>(evaluator.operands), evaluator.formula.feeds.len());
            let mut loose_bytes = 0;
            for (number, operand) in operands.iter_mut().enumerate() {
                *operand = if number < inputs { self.input(number) } else { outputs[number - inputs] };
                loose_bytes += if operand.step == 1 && operand.row_step != 0 && !self.is_packed(*operand) {
                    operand.size
                } else {
                    0
                };
            }
            // Rows with gaps between them are worth a run of the program each, if copying them would take longer.
            let starts = evaluator.program.instructions() * (1 + usize::from(!self.len.is_multiple_of(CHUNK)));
            let by_rows = self.len >= CHUNK && loose_bytes * self.len > starts * INSTRUCTION_BYTES;
            let (runs, len) = if by_rows { (self.rows, self.len) } else { (1, self.points()) };
            for (number, operand) in operands.iter_mut().enumerate() {
                if len >= CHUNK && if by_rows { operand.step == 1 } else { self.is_packed(*operand) } {
                    continue;
                }
                let (stage, feed) = (self.stage(number), evaluator.formula.feeds.get(number));
                let is_made = stage.start == operand.start;
                if !is_made
                    && feed.is_some_and(|feed| {
                        matches!(feed, Feed::Transformed) || !self.has_staged(number, operand.start.addr())
                    })
                {
                    self.copy(*operand, stage);
                }
                *operand = stage;
            }
            for run in 0..runs {
                operands.iter().filter(|_| by_rows).for_each(|&operand| self.prefetch(operand, run));
                let start = |operand: usize| operands[operand].row(run as isize);
                // No output is an input, so a last chunk can go over some points again.
                let whole = if len < CHUNK { len } else { len - len % CHUNK };
                for points in [0..whole, if whole < len { len - CHUNK..len } else { 0..0 }] {
                    evaluator.program.run_at(scratch, start, points);
                }
            }
            for (&result, &output) in operands[inputs..].iter().zip(outputs).filter(|(result, output)| result != output)
            {
                self.copy(result, output);
            }
        }
    }

    /// Writes the only output, or else zeros, to its part of `to`, which has the points of the block.
    ///
    /// # Safety
    ///
    /// That part must be this thread's to write.
    pub(super) unsafe fn fill(&self, to: *mut u8) {
        let to = self.in_block(to, self.stage(self.evaluation.evaluator.formula.feeds.len()).size);
        // SAFETY: those are the patch's points.
        unsafe {
            match self.is_live() {
                true => self.compute(&[to]),
                false => (0..self.rows).for_each(|row| to.row(row as isize).write_bytes(0, self.len * to.size)),
            }
        }
    }

    /// The values of the only output, one run after another.
    ///
    /// # Safety
    ///
    /// The patch must be live.
    pub unsafe fn values(&self) -> *const u8 {
        let evaluator = self.evaluation.evaluator;
        // SAFETY: a stage holds a patch.
        unsafe {
            evaluator.is_copy.then(|| self.input(0)).filter(|&input| self.is_packed(input)).unwrap_or_else(|| {
                let stage = self.stage(evaluator.formula.feeds.len());
                self.compute(&[stage]);
                stage
            })
        }
        .start
    }

    /// Adds each row of the only output to the place of the first row of its `run`, which starts the sum.
    ///
    /// # Safety
    ///
    /// As for [`store`](Self::store). The block's rows must be neighbours along the axis of the runs, and come in order.
    pub unsafe fn add_up(&self, place: &Place, run: usize) {
        let to = self.in_memory(place, place.element_size());
        let (first, line) = (self.block.first[self.block.row_axis] + self.row, Self { rows: 1, ..*self });
        // SAFETY: the values have the patch's points, and a run's first row is among the place's.
        unsafe {
            let values =
                Rows { start: self.values().cast_mut(), ..self.stage(self.evaluation.evaluator.formula.feeds.len()) };
            for row in 0..self.rows {
                let (from, earlier) = (values.row(row as isize), (first + row) % run);
                let sums = Rows { start: to.row(row as isize - earlier as isize), ..to };
                match (earlier, self.evaluation.evaluator.formula.graph.outputs()[0].part()) {
                    (0, _) => line.copy(Rows { start: from, ..values }, sums),
                    (_, DType::F32) => add::<f32>(from.cast(), sums, self.len),
                    _ => add::<f64>(from.cast(), sums, self.len),
                }
            }
        }
    }

    /// Writes each output to its place.
    ///
    /// # Safety
    ///
    /// The patch must be live, and the places must be this thread's to write.
    pub unsafe fn store(&self, places: &[Place]) {
        let outputs =
            SmallVec::<[Rows; 6]>::from_iter(places.iter().map(|place| self.in_memory(place, place.element_size())));
        // SAFETY: a place has every point of a live patch.
        unsafe { self.compute(&outputs) }
    }
}

/// Adds `len` contiguous elements, whose parts are `T`, to the first row of `to`.
///
/// # Safety
///
/// Both must have them, and be apart.
unsafe fn add<T: Real>(from: *const T, to: Rows, len: usize) {
    let (runs, parts) =
        if to.step == 1 { (1, len * to.size / size_of::<T>()) } else { (len, to.size / size_of::<T>()) };
    with_simd!(for run in 0..runs {
        let start = to.start.wrapping_offset(run as isize * to.step * to.size as isize).cast::<T>();
        // SAFETY: these are the parts of neighbouring elements.
        let (sums, terms) = unsafe { (from_raw_parts_mut(start, parts), from_raw_parts(from.add(run * parts), parts)) };
        for (sum, &term) in sums.iter_mut().zip(terms) {
            *sum += term;
        }
    })
}

//! Formulas: elementwise math with padding and shifts, alone or as a transform's hook.
//!
//! A block of points is cut into *patches* in which no check changes. There every operand is evenly
//! strided, so the graph's program runs as it does in any other kernel.

use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::fusion::{Feed, Formula, Place};
use omnifft_core::{Result, Scheme};

use super::block::{Block, each_block, origin};
use super::patch::{Held, Patch, Rows};
use super::program::Bytecode;
use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};
use crate::workers::Split;

/// The most points in a patch.
const PATCH: usize = 1024;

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
    pub(super) formula: Formula,
    pub(super) program: Bytecode,
    /// The size of an element and a stage, for each input and then each output.
    pub(super) stages: Vec<(usize, Span)>,
    /// For each of those, room for its [`Rows`], and for what its stage has [`Held`].
    pub(super) operands: Span,
    pub(super) held: Span,
    /// Room for the answer of each check.
    checks: Span,
    pub(super) is_copy: bool,
}

/// One thread's use of an [`Evaluator`] in one call.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    pub(super) evaluator: &'a Evaluator,
    arguments: &'a [Argument],
    pub(super) scratch: Scratch,
}

impl Evaluator {
    pub fn new(formula: &Formula, layout: &mut ScratchLayout) -> Result<Self> {
        let graph = &formula.graph;
        let by_value: Vec<bool> = formula.feeds.iter().map(|feed| matches!(feed, Feed::Value(_))).collect();
        let sizes = graph.inputs().iter().chain(graph.outputs()).map(|dtype| dtype.size());
        let stages: Vec<_> = sizes.map(|size| (size, layout.reserve(PATCH * size))).collect();
        Ok(Self {
            program: Bytecode::new(graph, &by_value, layout)?,
            operands: layout.reserve(stages.len() * size_of::<Rows>()),
            held: layout.reserve(stages.len() * size_of::<Held>()),
            checks: layout.reserve(formula.checks.len()),
            is_copy: graph.is_copy() && !by_value[0],
            formula: formula.clone(),
            stages,
        })
    }

    /// # Safety
    ///
    /// `scratch` must be this thread's, and have the layout that the evaluator was made with. The
    /// arguments must be the formula's, and every block of the evaluation must be among its points.
    pub unsafe fn start<'a>(&'a self, arguments: &'a [Argument], scratch: Scratch) -> Evaluation<'a> {
        let own =
            |input: usize| &arguments[if let Feed::Value(argument) = self.formula.feeds[input] { argument } else { 0 }];
        // SAFETY: the program was made with the same layout.
        unsafe {
            self.program.prepare_with(scratch, own);
            scratch.slice::<Held>(self.held).fill(Held::default());
            self.resume(arguments, scratch)
        }
    }

    /// # Safety
    ///
    /// The evaluator must have been [started](Self::start) with the same arguments and scratch.
    #[inline]
    pub unsafe fn resume<'a>(&'a self, arguments: &'a [Argument], scratch: Scratch) -> Evaluation<'a> {
        Evaluation { evaluator: self, arguments, scratch }
    }
}

impl Evaluation<'_> {
    /// Answers the checks at the first point of `patch`, and gives the rows and the length over which the answers hold.
    #[inline]
    fn answer(&self, patch: Patch<'_>, answers: &mut [u8]) -> (usize, usize) {
        let Patch { mut rows, mut len, .. } = patch;
        for (number, check) in self.evaluator.formula.checks.iter().enumerate() {
            let (ramp, end) = (Patch { checks: answers, ..patch }.ramp(&check.affine), check.len as i64);
            len = len.min(steps_within(ramp.start, ramp.step, end));
            if rows > 1 && ramp.row_step != 0 {
                let stays = |column| steps_within(ramp.at(0, column), ramp.row_step, end);
                rows = rows.min(stays(0)).min(stays(len - 1));
            }
            answers[number] = (0..end).contains(&ramp.start).into();
        }
        (rows, len)
    }

    /// Calls `visit` with each patch of `block`. `transformed` has that feed's values at its points.
    ///
    /// It takes a band of runs at a time, and cuts them all at the same columns.
    #[inline]
    pub fn each(&self, block: &Block<'_>, transformed: *const u8, mut visit: impl FnMut(&Patch<'_>)) {
        // SAFETY: an evaluation has its own scratch, and visits one block at a time.
        let answers = unsafe { self.scratch.slice::<u8>(self.evaluator.checks) };
        // Patches of one length leave no short one at the end.
        let most_len =
            if block.len <= PATCH { PATCH } else { block.len.div_ceil(block.len.div_ceil(PATCH)).next_multiple_of(64) };
        let at = |row, column: usize, rows| {
            let len = most_len.min(block.len - column);
            Patch { evaluation: *self, block, transformed, checks: &[], row, column, rows, len }
        };
        let mut row = 0;
        while row < block.rows {
            let (mut rows, mut column) = ((PATCH / block.len).clamp(1, block.rows - row), 0);
            while rows > 1 && column < block.len && !answers.is_empty() {
                let (band, len) = self.answer(at(row, column, rows), answers);
                (rows, column) = (band, column + len);
            }
            column = 0;
            while column < block.len {
                let (_, len) = self.answer(at(row, column, 1), answers);
                visit(&Patch { checks: answers, len, ..at(row, column, rows) });
                column += len;
            }
            row += rows;
        }
    }

    /// Writes the only output at the points of `block` to `to`, and zeros where the guards fail.
    ///
    /// # Safety
    ///
    /// `to`, and `transformed` if it is read, must have those points, and be apart.
    pub unsafe fn fill(&self, block: &Block<'_>, transformed: *const u8, to: *mut u8) {
        // SAFETY: a patch's points are among the block's.
        self.each(block, transformed, |patch| unsafe { patch.fill(to) });
    }

    /// The element of `place` whose index has the value `offset`. Every address in a buffer comes from here.
    #[inline]
    pub fn address(&self, place: &Place, offset: i64, size: usize) -> *mut u8 {
        let Argument::Memory(buffer) = self.arguments[place.buffer] else { return std::ptr::null_mut() };
        let before_piece = if place.holds_piece { place.at.step(0) * origin(self.arguments) as i64 } else { 0 };
        buffer.add_bytes((offset - before_piece) as isize * size as isize).as_ptr()
    }
}

/// The kernel that computes a formula at every point of a shape.
pub(crate) struct Standalone {
    evaluator: Evaluator,
    shape: Vec<usize>,
    order: Vec<usize>,
    stores: Vec<Place>,
    split: Split,
    scratch: PerThread,
}

impl Standalone {
    pub fn new(shape: &[usize], formula: &Formula, stores: &[Place], threads: usize) -> Result<Self> {
        let mut layout = ScratchLayout::default();
        let evaluator = Evaluator::new(formula, &mut layout)?;
        let split = Split::new(shape.iter().product(), 1, PATCH, threads);
        let (shape, order) = (shape.to_vec(), (0..shape.len()).collect());
        Ok(Self { evaluator, shape, order, stores: stores.to_vec(), split, scratch: layout.per_thread(split.threads) })
    }
}

impl Kernel for Standalone {
    fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], scratch: Address) -> Result<()> {
        self.split.run(|thread, points| {
            // SAFETY: core gives the kernel's arguments, and each thread has its own scratch.
            let evaluation = unsafe { self.evaluator.start(arguments, self.scratch.of(thread, scratch)) };
            each_block(&self.shape, &self.order, points, arguments, |block| {
                // SAFETY: this formula has no guards, and each thread has its own points.
                evaluation.each(block, std::ptr::null(), |patch| unsafe { patch.store(&self.stores) });
            });
        });
        Ok(())
    }
}

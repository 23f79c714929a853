//! The elements of a reduction that are a formula.
//!
//! The reduction takes them for a packed array, of which a *window* is computed at a time.

use std::cell::Cell;
use std::ops::Range;

use omnifft_core::Result;
use omnifft_core::device::Argument;
use omnifft_core::internal::LoopNest;
use omnifft_core::internal::fusion::Source;

use super::block::each_block;
use super::formula::{Evaluation, Evaluator};
use super::routine::CHUNK;
use crate::scratch::{Scratch, ScratchLayout, Span};

/// The points in a window, if the reduction reads them in order.
pub const WINDOW: usize = 2048;

pub struct Windows {
    evaluator: Evaluator,
    /// The formula's axes in the order of the packed array, and its shape.
    order: Vec<usize>,
    shape: Vec<usize>,
    /// Whether the lines lie side by side in it, and not one after another.
    pub is_across: bool,
    /// How many points a window has, unless more are asked for.
    least: usize,
    size: usize,
    stage: Span,
}

/// One thread's use of [`Windows`] in one call.
pub struct Window<'a> {
    windows: &'a Windows,
    evaluation: Evaluation<'a>,
    arguments: &'a [Argument],
    stage: *mut u8,
    held: Cell<(usize, usize)>,
}

/// Whether the lines of a source are nearer one another in memory than the elements of each.
fn is_across(lines: &LoopNest, along: &LoopNest) -> bool {
    let step = |nest: &LoopNest| nest.strides[0][nest.shape.len() - 1].unsigned_abs();
    lines.shape[lines.shape.len() - 1] >= CHUNK && step(lines) < step(along)
}

/// The loops of a reduction with a source, with the strides of the packed array.
pub fn packed_loops(lines: &LoopNest, along: &LoopNest) -> [LoopNest; 2] {
    let units = if is_across(lines, along) { [1, lines.points()] } else { [along.points(), 1] };
    [(lines, units[0]), (along, units[1])].map(|(nest, unit)| {
        let stride = |axis: usize| (unit * nest.shape[axis + 1..].iter().product::<usize>()) as isize;
        let mut packed = nest.clone();
        packed.strides[0] = (0..nest.shape.len()).map(stride).collect();
        packed
    })
}

impl Windows {
    /// `most` is the most points that are asked for at once.
    pub fn new(
        source: &Source,
        [lines, along]: [&LoopNest; 2],
        most: usize,
        layout: &mut ScratchLayout,
    ) -> Result<Self> {
        let is_across = is_across(lines, along);
        let mut loops = [(&source.kept, lines), (&source.reduced, along)];
        loops.rotate_left(usize::from(is_across));
        let (order, shape) = loops.iter().flat_map(|(axes, nest)| axes.iter().zip(&nest.shape)).unzip();
        let size = source.formula.graph.outputs()[0].size();
        Ok(Self {
            evaluator: Evaluator::new(&source.formula, layout)?,
            least: if is_across && lines.points() > most { 0 } else { WINDOW },
            stage: layout.reserve(most.max(WINDOW) * size),
            order,
            shape,
            is_across,
            size,
        })
    }

    /// # Safety
    ///
    /// As for [`Evaluator::start`].
    pub unsafe fn start<'a>(&'a self, arguments: &'a [Argument], scratch: Scratch) -> Window<'a> {
        // SAFETY: the contract is the same.
        let evaluation = unsafe { self.evaluator.start(arguments, scratch) };
        Window { windows: self, evaluation, arguments, stage: scratch.start(self.stage), held: Cell::default() }
    }
}

impl Window<'_> {
    /// Where the packed array would start. It has `points` until the next call.
    ///
    /// # Safety
    ///
    /// They must be points of the array, and no more than the windows were made for.
    pub unsafe fn showing(&self, points: Range<usize>) -> *mut u8 {
        let (Windows { order, shape, least, size, .. }, (start, end)) = (self.windows, self.held.get());
        if points.start < start || points.end > end {
            let end = points.end.max(points.start + least).min(shape.iter().product());
            let mut to = self.stage;
            each_block(shape, order, points.start..end, self.arguments, |block| {
                // SAFETY: the stage has room for the window.
                unsafe { self.evaluation.fill(block, std::ptr::null(), to) };
                to = to.wrapping_add(block.rows * block.len * size);
            });
            self.held.set((points.start, end));
        }
        self.stage.wrapping_sub(self.held.get().0.wrapping_mul(*size))
    }
}

//! Adds the operations on whole lines to a [`Dag`]: lookups, running and moving sums, and medians.

use std::ops::RangeInclusive;
use std::sync::Arc;

use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Expr, Untyped, trace};

use super::{Action, Dag, Id, Node, identity};
use crate::layout::broadcast_shape;
use crate::program::summing;
use crate::spec::{AffineIndex, LineOperation, Statistic};
use crate::{Result, invalid};

/// A moving sum of at most so many terms adds them one by one, which takes no step of its own.
const SHORT_WINDOW: usize = 8;

/// The lengths of the blocks in which detections are counted first.
const BLOCKS: RangeInclusive<usize> = 16..=1024;

impl Dag {
    /// `input` with axes of length 1 inserted at `axis`.
    fn new_axes(&mut self, input: Id, axis: usize, count: usize) -> Result<Id> {
        (0..count).try_fold(input, |id, _| self.new_axis(id, axis))
    }

    /// NumPy's `take`: the axes of `indices` replace `axis`.
    pub fn take(&mut self, input: Id, axis: usize, indices: Id) -> Result<Id> {
        let (rank, own) = (self.nodes[input].shape.len(), self.nodes[indices].shape.len());
        let lines = self.new_axes(input, axis, own)?;
        let keys = self.new_axes(indices, own, rank - axis)?;
        let keys = self.new_axes(keys, 0, axis)?;
        self.look_up(LineOperation::Take, lines, axis + own, keys)
    }

    /// Each line of `keys` is looked up in the line of `input` that it broadcasts against.
    pub fn look_up_along(&mut self, operation: LineOperation, input: Id, axis: usize, keys: Id) -> Result<Id> {
        let ranks = [input, keys].map(|id| self.nodes[id].shape.len());
        let [lines, keys] = [(input, ranks[1].saturating_sub(ranks[0])), (keys, ranks[0].saturating_sub(ranks[1]))]
            .map(|(id, lacking)| self.new_axes(id, 0, lacking));
        let axis = axis + ranks[1].saturating_sub(ranks[0]);
        let (lines, keys) = (self.new_axis(lines?, axis)?, self.new_axis(keys?, axis + 1)?);
        self.look_up(operation, lines, axis + 1, keys)
    }

    fn look_up(&mut self, operation: LineOperation, lines: Id, axis: usize, mut keys: Id) -> Result<Id> {
        let len = self.nodes[lines].shape[axis];
        let [batch, own] =
            [lines, keys].map(|id| [&self.nodes[id].shape[..axis], &self.nodes[id].shape[axis + 1..]].concat());
        let shape =
            broadcast_shape(&batch, &own).map_err(|_| invalid!("the other axes of the two do not broadcast"))?;
        let dtype = if operation == LineOperation::Take { self.nodes[lines].dtype } else { DType::U64 };
        if len == 0 {
            return self.constant(shape, || Untyped::zero(dtype));
        }
        if operation == LineOperation::Take && self.nodes[keys].dtype == DType::I64 {
            // One that is still negative becomes huge, and so lies beyond the end.
            let from_start = trace(|inputs| {
                let index = inputs.declare::<i64>();
                index.less(0).select(index + len as i64, index).cast::<u64>()
            })?;
            keys = self.map(from_start, vec![keys])?;
        }
        self.add(Node { action: Action::Lines { operation, axis }, inputs: vec![keys, lines], shape, dtype })
    }

    /// Where the first `capacity` ones are among the flags along the last `axis`. Beyond the last, that is the line's length.
    ///
    /// A running count takes eight bytes for each flag. So where ones are few, it is of whole blocks, and then within the block
    /// that each one is in.
    pub fn positions(&mut self, flags: Id, axis: usize, capacity: usize) -> Result<Id> {
        let (len, action) = (self.nodes[flags].shape[axis], Action::Index(AffineIndex::axis(0)));
        let ranks = self.add(Node { action, inputs: Vec::new(), shape: vec![capacity], dtype: DType::U64 })?;
        let block = (len / 8 / capacity.max(1)).min(*BLOCKS.end());
        if !BLOCKS.contains(&block) {
            return self.positions_by_counting(flags, axis, ranks);
        }
        let padded = self.pad(flags, axis, 0, len.next_multiple_of(block) - len)?;
        let blocks = self.frames(padded, axis, block, block)?;
        let blocks = self.derive(blocks, Action::Keep, self.nodes[blocks].shape.clone())?;
        let counts = self.reduce(blocks, &[axis + 1], (Statistic::Sum, &summing::<u8>().description), None)?;
        let ends = self.running_sum(counts, axis)?;
        let numbers = self.look_up_along(LineOperation::Search, ends, axis, ranks)?;

        let starts = self.pad(ends, axis, 1, 0)?;
        let starts = self.look_up_along(LineOperation::Take, starts, axis, numbers)?;
        let ranks =
            self.map(trace(|inputs| inputs.declare::<u64>() - inputs.declare::<u64>())?, vec![ranks, starts])?;
        let [numbers, ranks] = [self.new_axis(numbers, axis + 1)?, self.new_axis(ranks, axis + 1)?];
        let own_blocks = self.look_up_along(LineOperation::Take, blocks, axis, numbers)?;
        let within = self.positions_by_counting(own_blocks, axis + 1, ranks)?;
        let join = trace(|inputs| (inputs.declare::<u64>() * block as u64 + inputs.declare::<u64>()).min(len as u64))?;
        let positions = self.map(join, vec![numbers, within])?;
        self.merge(positions, axis)
    }

    /// The positions of the ones that have these `ranks` along `axis`.
    fn positions_by_counting(&mut self, flags: Id, axis: usize, ranks: Id) -> Result<Id> {
        let wide = self.map(trace(|inputs| inputs.declare::<u8>().cast::<u64>())?, vec![flags])?;
        let counts = self.running_sum(wide, axis)?;
        self.look_up_along(LineOperation::Search, counts, axis, ranks)
    }

    pub fn running_sum(&mut self, input: Id, axis: usize) -> Result<Id> {
        let action = Action::Lines { operation: LineOperation::RunningSum, axis };
        self.derive(input, action, self.nodes[input].shape.clone())
    }

    /// The sum of each `window` elements in a row.
    ///
    /// Cut into blocks as long as the window, each window is the end of one block and the start of the next. Both are running
    /// sums. Nothing is subtracted, so a large value or a NaN harms only the windows that have it.
    pub fn moving_sum(&mut self, input: Id, axis: usize, window: usize, sum: &Arc<Reducer>) -> Result<Id> {
        if window == 0 {
            return Err(invalid!("a window needs at least one element"));
        }
        let len = self.nodes[input].shape[axis];
        let count = len.saturating_sub(window - 1);
        if count == 0 {
            return self.strided(input, axis, 0, 1, 0);
        }
        if window <= SHORT_WINDOW {
            let windows = self.frames(input, axis, window, 1)?;
            return self.reduce(windows, &[axis + 1], (Statistic::Sum, sum), None);
        }
        let blocks = count.div_ceil(window);
        let padded = self.pad(input, axis, 0, (blocks + 1) * window - len)?;
        let all = self.frames(padded, axis, window, window)?;
        let reversed = |dag: &mut Self, id| dag.strided(id, axis + 1, window - 1, -1, window);

        let ends = self.strided(all, axis, 0, 1, blocks)?;
        let ends = reversed(self, ends)?;
        let ends = self.running_sum(ends, axis + 1)?;
        let ends = reversed(self, ends)?;

        let starts = self.strided(all, axis, 1, 1, blocks)?;
        let starts = self.strided(starts, axis + 1, 0, 1, window - 1)?;
        let starts = self.running_sum(starts, axis + 1)?;
        let starts = self.pad(starts, axis + 1, 1, 0)?;

        let sums = self.map(sum.combine.clone(), vec![ends, starts])?;
        let sums = self.merge(sums, axis)?;
        self.strided(sums, axis, 0, 1, count)
    }

    /// The median of floats. Several axes are merged into one first.
    pub fn median(&mut self, input: Id, axes: &[usize]) -> Result<Id> {
        let Node { shape: from, dtype, .. } = self.nodes[input].clone();
        let (kept, reduced): (Vec<usize>, Vec<usize>) = (0..from.len()).partition(|axis| !axes.contains(axis));
        let shape = Vec::from_iter(kept.iter().map(|&axis| from[axis]));
        if reduced.iter().any(|&axis| from[axis] == 0) {
            return self.constant(shape, || Untyped::from(Expr::constant(f32::NAN)).cast(dtype));
        }
        let (lines, axis) = match reduced[..] {
            [] => return Ok(input),
            [axis] => (input, axis),
            _ => {
                let (order, mut index) = ([kept, reduced].concat(), identity(from.len()));
                order.iter().enumerate().for_each(|(own, &axis)| index[axis] = AffineIndex::axis(own));
                let moved = self.view(input, order.iter().map(|&axis| from[axis]).collect(), index)?;
                ((1..axes.len()).try_fold(moved, |id, _| self.merge(id, shape.len()))?, shape.len())
            }
        };
        self.derive(lines, Action::Lines { operation: LineOperation::Median, axis }, shape)
    }
}

//! Adds padding that repeats an array's own elements to a [`Dag`].

use omnifft_ir::{DType, trace};

use super::{Action, Dag, Id, Node};
use crate::layout::Layout;
use crate::spec::{AffineIndex, PadMode};
use crate::{Result, invalid};

impl Dag {
    /// The array between two views of itself. Padding that goes round it more than once is looked up instead.
    pub fn extend(&mut self, input: Id, axis: usize, pads: [usize; 2], mode: PadMode) -> Result<Id> {
        let (len, [before, after]) = (self.nodes[input].shape[axis], pads);
        if pads == [0, 0] {
            return Ok(input);
        }
        let Some(last) = len.checked_sub(1) else { return Err(invalid!("an empty axis has nothing to pad with")) };
        let total = len.saturating_add(before).saturating_add(after);
        Layout::packed(&[total])?;
        let widest = before.max(after);
        // The first element of each side, and the step from there.
        let (starts, step) = match mode {
            _ if len == 1 => ([0, 0], 0),
            PadMode::Edge => ([0, last], 0),
            PadMode::Reflect if widest < len => ([before, last - 1], -1),
            PadMode::Symmetric if widest <= len => ([before.saturating_sub(1), last], -1),
            PadMode::Wrap if widest <= len => ([len - before, 0], 1),
            _ => return self.extend_far(input, axis, [before, total], mode),
        };
        let mut whole = input;
        for side in (0..2).filter(|&side| pads[side] > 0) {
            let padding = self.strided(input, axis, starts[side], step, pads[side])?;
            whole = self.concatenate(&if side == 0 { [padding, whole] } else { [whole, padding] }, axis)?;
        }
        Ok(whole)
    }

    fn extend_far(&mut self, input: Id, axis: usize, [before, total]: [usize; 2], mode: PadMode) -> Result<Id> {
        let len = self.nodes[input].shape[axis] as u64;
        // Within a period, a place beyond the array stands for the element that is as far before `mirror`.
        let (period, mirror) = match mode {
            PadMode::Reflect => (2 * len - 2, 2 * len - 2),
            PadMode::Symmetric => (2 * len, 2 * len - 1),
            _ => (len, len),
        };
        let source = trace(|inputs| {
            let place = (inputs.declare::<u64>() + (period - before as u64 % period)) % period;
            place.less(len).select(place, omnifft_ir::Expr::constant(mirror) - place)
        })?;
        let action = Action::Index(AffineIndex::axis(0));
        let places = self.add(Node { action, inputs: Vec::new(), shape: vec![total], dtype: DType::U64 })?;
        let sources = self.map(source, vec![places])?;
        self.take(input, axis, sources)
    }
}

//! Operands whose rows are independent along some axes, and the chunks that they can be cut into.

use std::cmp::Reverse;

use omnifft_ir::Value;

use crate::memory::{Access, Operand, RawView};
use crate::schedule::Cut;
use crate::support::sort::sort_few_by_key;

pub(crate) struct Batch<'a> {
    /// The rows along each of those axes, none of which is empty.
    pub(super) shape: Vec<usize>,
    /// The last is an output.
    pub(super) operands: &'a [Operand<'a>],
    /// For each operand and each axis of the batch. An output is cut along them all.
    cuts: Vec<Vec<Option<Cut>>>,
}

/// Some rows along each axis of a batch.
pub(super) struct Chunk {
    pub first: Vec<usize>,
    pub shape: Vec<usize>,
}

impl<'a> Batch<'a> {
    /// `cut` is given the number and the view of an operand, and an axis of the batch.
    pub fn new(
        shape: Vec<usize>,
        operands: &'a [Operand<'a>],
        cut: impl Fn(usize, &RawView<'_>, usize) -> Option<Cut>,
    ) -> Self {
        let cuts = |(number, operand): (usize, &Operand<'_>)| {
            (0..shape.len()).map(|axis| cut(number, operand.view()?, axis)).collect()
        };
        Self { cuts: operands.iter().enumerate().map(cuts).collect(), shape, operands }
    }

    pub(super) fn rows(&self) -> usize {
        self.shape.iter().product()
    }

    /// Operand `number`, if it is an array that every chunk reads all of.
    pub(super) fn shared(&self, number: usize) -> Option<&'a RawView<'a>> {
        let Operand::Array(view, Access::Read) = self.operands[number] else { return None };
        self.cuts[number].iter().all(Option::is_none).then_some(view)
    }

    /// The shape of even chunks with at most `rows` rows, which are whole along the axes that are closest in memory.
    pub(super) fn chunk_shape(&self, mut rows: usize) -> Vec<usize> {
        let last = self.operands.len() - 1;
        let stride =
            |axis: usize| Some(self.operands[last].view()?.layout.strides[self.cuts[last][axis]?.axis].unsigned_abs());
        let mut axes = Vec::from_iter(0..self.shape.len());
        sort_few_by_key(&mut axes, |&axis| Reverse(stride(axis)));
        let mut shape = self.shape.clone();
        for axis in axes.into_iter().rev() {
            shape[axis] = self.shape[axis].div_ceil(self.shape[axis].div_ceil(rows));
            rows = (rows / self.shape[axis]).max(1);
        }
        shape
    }

    /// Chunk `number`, of those that have at most this shape.
    pub(super) fn chunk(&self, full_shape: &[usize], mut number: usize) -> Chunk {
        let mut chunk = Chunk { first: full_shape.to_vec(), shape: full_shape.to_vec() };
        for axis in (0..full_shape.len()).rev() {
            let count = self.shape[axis].div_ceil(full_shape[axis]);
            chunk.first[axis] = number % count * full_shape[axis];
            chunk.shape[axis] = full_shape[axis].min(self.shape[axis] - chunk.first[axis]);
            number /= count;
        }
        chunk
    }

    /// Whether chunks of this many rows have no gaps in memory, so that they travel with no copy on the host.
    pub(super) fn has_solid_chunks(&self, rows: usize) -> bool {
        self.parts(&self.chunk(&self.chunk_shape(rows), 0)).iter().flatten().all(|part| part.layout.fills_its_span())
    }

    /// What `chunk` has of each operand that is an array.
    pub(super) fn parts(&self, chunk: &Chunk) -> Vec<Option<RawView<'a>>> {
        let part = |(operand, cuts): (&Operand<'a>, &Vec<Option<Cut>>)| {
            let view = operand.view()?;
            let (mut layout, mut offset) = (view.layout.as_ref().clone(), 0);
            for (axis, cut) in cuts.iter().enumerate().filter_map(|(axis, cut)| Some((axis, (*cut)?))) {
                offset += (chunk.first[axis] * cut.hop) as isize * layout.strides[cut.axis];
                layout.shape[cut.axis] = cut.span(chunk.shape[axis]);
            }
            Some(view.rearranged(offset, layout))
        };
        self.operands.iter().zip(&self.cuts).map(part).collect()
    }

    /// The operands of `chunk`, whose arrays are `parts`.
    pub(super) fn operands_of<'p>(&'p self, chunk: &Chunk, parts: &'p [Option<RawView<'p>>]) -> Vec<Operand<'p>> {
        let mut operands = Operand::replaced(self.operands, parts);
        for operand in operands.iter_mut().filter(|operand| matches!(operand, Operand::FirstRow)) {
            *operand = Operand::Value(Value::new(chunk.first[0] as u64));
        }
        operands
    }
}

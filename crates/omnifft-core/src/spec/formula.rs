//! Elementwise math whose inputs lie at computed indices.
//!
//! The kernel of a [`Formula`] or a [`HookedTransform`](super::HookedTransform) gets the buffers and numbers that it names as
//! arguments, and then an `origin` as a `u64`. That is the first row of the current piece, which it adds to the index along the first axis.

use std::sync::Arc;

use omnifft_ir::DType;
use omnifft_ir::graph::Graph;

use super::{AffineIndex, RangeCheck};

/// One element of a buffer for each point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The number of the kernel's argument.
    pub buffer: usize,
    /// The type of the elements. It need not be the buffer's, since complex values can be read as their parts.
    pub(crate) dtype: DType,
    /// The offset in elements.
    pub at: AffineIndex,
    /// Whether the buffer starts at a multiple of 16 bytes.
    pub aligned: bool,
    /// Whether the buffer holds only the current piece, so that the origin does not count in `at`.
    pub holds_piece: bool,
    /// Whether it is in no buffer, but in the block that one link of a [`Chain`](super::Chain) hands to the next. `at` is then
    /// the offset in that.
    pub holds_block: bool,
    /// Whether the index along the first axis is that of the buffer's row, and moves nothing within the row.
    pub(crate) by_row: bool,
}

impl Place {
    /// An array with these strides, from the buffer's first element on.
    pub(crate) fn strided(buffer: usize, dtype: DType, strides: &[isize], aligned: bool) -> Self {
        let at = AffineIndex::strided(strides);
        Self { buffer, dtype, at, aligned, holds_piece: false, holds_block: false, by_row: false }
    }

    /// How many elements it has at the points of `shape`, if it repeats none but by broadcasting.
    pub fn elements(&self, shape: &[usize]) -> usize {
        (0..shape.len()).filter(|&axis| self.at.step(axis) != 0).map(|axis| shape[axis]).product()
    }

    /// The bytes in an element.
    pub fn element_size(&self) -> usize {
        self.dtype.size()
    }
}

/// Where an input of a formula comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// The kernel's argument of this number, which is a value.
    Value(usize),
    /// Memory, which exists only where these checks hold. Elsewhere it is zero.
    Memory(Place, Vec<usize>),
    /// Whether the check of this number holds.
    Check(usize),
    /// The index's value, as a `u64`.
    Index(AffineIndex),
    /// What the transform before this hook gives at the point.
    Transformed,
}

/// Values at each point of some axes.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Formula {
    pub graph: Arc<Graph>,
    /// One for each input of the graph.
    pub feeds: Vec<Feed>,
    pub checks: Vec<RangeCheck>,
    /// Unless these checks all hold nothing may be read: a load gives zero, and a sink does nothing.
    pub guards: Vec<usize>,
}

impl Formula {
    /// One that holds at every point.
    pub(crate) fn unguarded(graph: Arc<Graph>, feeds: Vec<Feed>) -> Self {
        Self { graph, feeds, checks: Vec::new(), guards: Vec::new() }
    }

    /// What is in memory there.
    pub(crate) fn reading(place: Place) -> Self {
        Self::unguarded(Arc::new(Graph::copy(place.dtype)), vec![Feed::Memory(place, Vec::new())])
    }

    /// The number of every argument that it reads.
    pub(crate) fn arguments_mut(&mut self) -> impl Iterator<Item = &mut usize> {
        self.feeds.iter_mut().filter_map(|feed| match feed {
            Feed::Value(buffer) | Feed::Memory(Place { buffer, .. }, _) => Some(buffer),
            _ => None,
        })
    }

    /// Everything that it reads from memory.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.feeds.iter().filter_map(|feed| if let Feed::Memory(place, _) = feed { Some(place) } else { None })
    }

    pub(crate) fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        self.feeds.iter_mut().filter_map(|feed| if let Feed::Memory(place, _) = feed { Some(place) } else { None })
    }

    /// The memory that is its only input, if that is evenly strided.
    pub(crate) fn only_place(&self) -> Option<&Place> {
        self.places().next().filter(|_| self.feeds.len() == 1 && self.checks.is_empty())
    }

    /// The same, if the formula is nothing but that memory.
    pub(crate) fn plain_place(&self) -> Option<&Place> {
        self.only_place().filter(|_| self.graph.is_copy())
    }
}

/// Renumbers a function's slots as the arguments of one kernel, and gives the slot of each argument. Steps that differ only
/// in their slots then share a kernel.
pub(crate) fn renumber<'a>(numbers: impl IntoIterator<Item = &'a mut usize>) -> Vec<usize> {
    let mut slots = Vec::new();
    for number in numbers {
        let argument = slots.iter().position(|slot| slot == number).unwrap_or(slots.len());
        slots.extend((argument == slots.len()).then_some(*number));
        *number = argument;
    }
    slots
}

//! What devices and backends are given, as plain data.
//!
//! The kernel of a [`Formula`] or a [`HookedTransform`] gets every buffer of its function as an argument, and
//! then an `origin` as a `u64`, which it adds to the index along the first axis.

use std::fmt::{self, Display};
use std::sync::Arc;

use omnifft_ir::graph::Graph;

use super::form::{AffineIndex, RangeCheck};
use crate::Norm;
use crate::problem::{Direction, Kind, Precision};

/// One element of a buffer for each point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The number of the kernel's argument.
    pub buffer: usize,
    /// The offset in elements.
    pub at: AffineIndex,
    /// Whether the buffer starts at a multiple of 16 bytes.
    pub aligned: bool,
    /// Whether the index along the first axis is that of the buffer's row.
    pub(crate) by_row: bool,
}

/// Where an input of a formula comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// The kernel's argument of this number, which is a value.
    Value(usize),
    /// Memory, which exists only where these tests hold. Elsewhere any value will do.
    Memory(Place, Vec<usize>),
    /// Whether the test of this number holds.
    Check(usize),
    /// The form's value, as a `u64`.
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
    pub tests: Vec<RangeCheck>,
    /// Unless these tests all hold nothing may be read: a load gives zero, and a sink does nothing.
    pub guards: Vec<usize>,
}

impl Formula {
    /// Everything that it reads from memory.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.feeds.iter().filter_map(|feed| if let Feed::Memory(place, _) = feed { Some(place) } else { None })
    }

    /// The memory that is its only input, if that is evenly strided.
    pub(crate) fn only_place(&self) -> Option<&Place> {
        self.places().next().filter(|_| self.feeds.len() == 1 && self.tests.is_empty())
    }
}

/// How the reals of a line, in the transform's precision, become one. `Max` and `Min` give NaN if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Aggregate {
    Sum { divisor: usize },
    Max,
    Min,
}

/// What becomes of a sink's values.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Target {
    Store(Place),
    /// Each line has at least one value, and one place for each result. `position` gets the least
    /// value of its form, which is below 2³¹, among the points that have the result.
    Reduce {
        fold: Aggregate,
        value: Option<Place>,
        position: Option<(AffineIndex, Place)>,
    },
}

/// One use of a pipeline's results.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Sink {
    pub formula: Formula,
    pub target: Target,
}

impl Sink {
    /// Everything that it writes.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        match &self.target {
            Target::Store(place) => [Some(place), None],
            Target::Reduce { value, position, .. } => [value.as_ref(), position.as_ref().map(|position| &position.1)],
        }
        .into_iter()
        .flatten()
    }
}

/// A transform of lines with hooks around it. Their axes are those of the batch, and then the line.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct HookedTransform {
    pub batch: Vec<usize>,
    /// The length of the signal, which is at least 2.
    pub len: usize,
    pub kind: Kind,
    pub direction: Direction,
    pub precision: Precision,
    pub norm: Norm,
    pub load: Formula,
    /// What is done to the spectrum before the opposite transform, and that one's norm. A real pipeline
    /// with a middle starts forward.
    pub middle: Option<(Formula, Norm)>,
    pub sinks: Vec<Sink>,
}

impl HookedTransform {
    /// Every hook.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let middle = self.middle.iter().map(|middle| &middle.0);
        [&self.load].into_iter().chain(middle).chain(self.sinks.iter().map(|sink| &sink.formula))
    }

    /// The direction and the norm of each transform.
    pub fn transforms(&self) -> impl Iterator<Item = (Direction, Norm)> {
        let back = if self.direction == Direction::Forward { Direction::Inverse } else { Direction::Forward };
        [(self.direction, self.norm)].into_iter().chain(self.middle.as_ref().map(|middle| (back, middle.1)))
    }

    /// The factor on the results of one of its [`transforms`](Self::transforms).
    pub fn scale(&self, (direction, norm): (Direction, Norm)) -> f64 {
        norm.scale(direction, self.kind.period(self.len))
    }

    /// The places in memory that count most for the load and for the sinks, if they have any: those
    /// that vary along the most axes.
    pub fn main_places(&self) -> [Option<&Place>; 2] {
        let stores = self.sinks.iter().filter(|sink| matches!(sink.target, Target::Store(_))).flat_map(Sink::places);
        let spread = |place: &&Place| (0..=self.batch.len()).filter(|&axis| place.at.step(axis) != 0).count();
        [self.load.places().max_by_key(spread), stores.max_by_key(spread)]
    }
}

impl Display for HookedTransform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |(direction, _)| self.kind.name(direction);
        let action = |sink: &Sink| match sink.target {
            Target::Store(_) => "store",
            Target::Reduce { .. } => "reduce",
        };
        let transforms = self.transforms().map(name).collect::<Vec<_>>().join(", middle, ");
        let sinks = self.sinks.iter().map(action).collect::<Vec<_>>().join(" and ");
        let (dtype, batch) = (self.precision.real(), self.batch.iter().product::<usize>());
        write!(f, "fused load, {transforms}, {sinks}; {dtype} lines of {}, batch {batch}", self.len)
    }
}

//! A transform of lines with a user's math in its *hooks*: the formulas that run as it loads, turns round and stores.

use std::fmt::{self, Display};

use super::{AffineIndex, Formula, Kind, Norm, Place, Precision, renumber};
use crate::math::Direction;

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
    /// Along a batch axis, the first of every `run` lines gets the sums of them all, and the places of the others are not
    /// touched. The values are floats, no check varies along that axis, and there is no other sink.
    Sum {
        place: Place,
        axis: usize,
        run: usize,
    },
    /// Each line has at least one value, and one place for each result. `position` gets the least
    /// value of its index, which is below 2³¹, among the points that have the result.
    Reduce {
        aggregate: Aggregate,
        value: Option<Place>,
        position: Option<(AffineIndex, Place)>,
    },
}

/// One use of a hooked transform's results.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Sink {
    pub formula: Formula,
    pub target: Target,
}

impl Target {
    fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        match self {
            Self::Store(place) | Self::Sum { place, .. } => [Some(place), None],
            Self::Reduce { value, position, .. } => [value.as_mut(), position.as_mut().map(|position| &mut position.1)],
        }
        .into_iter()
        .flatten()
    }
}

impl Sink {
    /// Everything that it writes.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        match &self.target {
            Target::Store(place) | Target::Sum { place, .. } => [Some(place), None],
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
    /// What is done to the spectrum before the opposite transform, and that one's norm. With a middle, a real
    /// transform starts forward.
    pub middle: Option<(Formula, Norm)>,
    pub sinks: Vec<Sink>,
    /// Whether the batch is a piece of a larger one.
    pub is_piece: bool,
}

impl HookedTransform {
    /// Every hook.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let middle = self.middle.iter().map(|middle| &middle.0);
        [&self.load].into_iter().chain(middle).chain(self.sinks.iter().map(|sink| &sink.formula))
    }

    /// Everything that it reads or writes.
    pub(crate) fn places_mut(&mut self) -> Vec<&mut Place> {
        let mut places = Vec::from_iter(self.load.places_mut());
        places.extend(self.middle.iter_mut().flat_map(|(middle, _)| middle.places_mut()));
        for Sink { formula, target } in &mut self.sinks {
            places.extend(formula.places_mut().chain(target.places_mut()));
        }
        places
    }

    /// The number of every argument that it reads or writes.
    pub(super) fn arguments_mut(&mut self) -> Vec<&mut usize> {
        let mut numbers = Vec::from_iter(self.load.arguments_mut());
        numbers.extend(self.middle.iter_mut().flat_map(|(middle, _)| middle.arguments_mut()));
        for Sink { formula, target } in &mut self.sinks {
            numbers.extend(formula.arguments_mut().chain(target.places_mut().map(|place| &mut place.buffer)));
        }
        numbers
    }

    /// This as a backend is asked for it, and the slot of each of its kernel's arguments.
    pub(crate) fn renumbered(&self) -> (Self, Vec<usize>) {
        let mut own = self.clone();
        let slots = renumber(own.arguments_mut());
        (own, slots)
    }

    /// The axis and the run of its [`Target::Sum`], if it has one.
    pub fn summed_run(&self) -> Option<(usize, usize)> {
        if let [Sink { target: Target::Sum { axis, run, .. }, .. }] = self.sinks[..] { Some((axis, run)) } else { None }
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
        let stores =
            self.sinks.iter().filter(|sink| !matches!(sink.target, Target::Reduce { .. })).flat_map(Sink::places);
        let spread = |place: &&Place| (0..=self.batch.len()).filter(|&axis| place.at.step(axis) != 0).count();
        [self.load.places().max_by_key(spread), stores.max_by_key(spread)]
    }

    /// Its transforms in words.
    pub(super) fn names(&self) -> String {
        Vec::from_iter(self.transforms().map(|(direction, _)| self.kind.name(direction))).join(", middle, ")
    }

    /// Its sinks in words.
    pub(super) fn actions(&self) -> String {
        let action = |sink: &Sink| match sink.target {
            Target::Store(_) => "store",
            Target::Sum { .. } => "sum across lines",
            Target::Reduce { .. } => "reduce",
        };
        Vec::from_iter(self.sinks.iter().map(action)).join(" and ")
    }
}

impl Display for HookedTransform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (transforms, sinks) = (self.names(), self.actions());
        let (dtype, batch) = (self.precision.real(), self.batch.iter().product::<usize>());
        write!(f, "fused load, {transforms}, {sinks}; {dtype} lines of {}, batch {batch}", self.len)
    }
}

//! A plan as printable data: steps over the input, the output, scratch and tables.

use std::f64::consts::FRAC_PI_2;
use std::fmt::{self, Display};

use num_complex::Complex64;
use omnifft_ir::DType;

use super::ops::Op;
use crate::backend::FftBackend;
use crate::explain::{Origin, Timing};
use crate::problem::{Dim, Direction, FullProblem, Kind, Precision, Problem};
use crate::proposal::Proposal;
use crate::space::LoopNest;
use crate::trig::Roots;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Input,
    Output,
    Scratch,
    Table(usize),
}

/// A byte offset into a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub slot: Slot,
    pub offset: isize,
}

impl Place {
    pub const INPUT: Self = Self { slot: Slot::Input, offset: 0 };
    pub const OUTPUT: Self = Self { slot: Slot::Output, offset: 0 };
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Self { slot, offset: 0 }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.slot {
            Slot::Input => "input",
            Slot::Output => "output",
            Slot::Scratch => "scratch",
            Slot::Table(_) => "table",
        })
    }
}

pub(crate) enum Step {
    /// A backend's transform, run once for each index of `repeat`.
    Transform {
        backend: &'static dyn FftBackend,
        pipeline: Box<FullProblem>,
        input: Place,
        output: Place,
        repeat: Dim,
        proposal: Proposal<'static>,
    },
    Map {
        op: Op,
        dtype: DType,
        space: LoopNest,
        inputs: Vec<Place>,
        output: Place,
    },
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transform { backend, pipeline, input, output, repeat, proposal } => {
                write!(f, "{}: {pipeline}, from {input} to {output}", backend.name())?;
                if repeat.len > 1 {
                    write!(f, ", {} times", repeat.len)?;
                }
                if proposal.description.is_empty() { Ok(()) } else { write!(f, " ({})", proposal.description) }
            }
            Self::Map { op, dtype, space, output, .. } => {
                write!(f, "kernel: {op}, {} {dtype} to {output}", space.points())
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Recipe {
    pub steps: Vec<Step>,
    pub tables: Vec<TableSpec>,
    pub scratch_bytes: usize,
    /// Why the preferred backends did not take the whole problem.
    pub reasons: Vec<String>,
    pub origin: Origin,
    pub timings: Vec<Timing>,
}

/// exp(−2πi·k/n) going forward and its conjugate going back, good to about an ulp for any `k`.
pub fn root_of_unity(k: u128, n: usize, direction: Direction) -> Complex64 {
    // The angle is reduced in integers to within an eighth of a turn of the nearest quarter.
    let (k, n) = ((k % n as u128) as i128, n as i128);
    let quarters = (8 * k + n) / (2 * n);
    let (sin, cos) = (FRAC_PI_2 * ((4 * k - quarters * n) as f64 / n as f64)).sin_cos();
    let (re, im) = [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][quarters as usize % 4];
    Complex64::new(re, if direction == Direction::Forward { -im } else { im })
}

/// Constants that a recipe's steps read.
#[derive(Clone, Copy)]
pub(crate) struct TableSpec {
    pub precision: Precision,
    pub len: usize,
    pub contents: Contents,
}

#[derive(Clone, Copy)]
pub(crate) enum Contents {
    /// Bluestein's chirp for a transform of the table's length.
    Chirp(Direction),
    /// The filter that goes with a chirp of this length. It is transformed on the device.
    Filter(Direction, usize),
    Roots(Roots),
}

impl TableSpec {
    pub fn value(&self, index: usize) -> Complex64 {
        let chirp = |j: usize, n: usize, direction| root_of_unity(j as u128 * j as u128, 2 * n, direction);
        match (self.contents, index.min(self.len - index)) {
            (Contents::Chirp(direction), _) => chirp(index, self.len, direction),
            (Contents::Filter(direction, n), lag) if lag < n => chirp(lag, n, direction).conj() / self.len as f64,
            (Contents::Filter(..), _) => Complex64::ZERO,
            (Contents::Roots(roots), _) => roots.value(index),
        }
    }

    /// What to run over the values before they are used.
    pub fn transform(&self) -> Option<FullProblem> {
        matches!(self.contents, Contents::Filter(..)).then(|| {
            FullProblem::bare(Problem {
                kind: Kind::Complex,
                direction: Direction::Forward,
                precision: self.precision,
                stored: [self.precision; 2],
                dims: [Dim { len: self.len, input_stride: 1, output_stride: 1 }].into_iter().collect(),
                loops: Default::default(),
                in_place: true,
                aligned: [true; 2],
                prepared: false,
            })
        })
    }
}

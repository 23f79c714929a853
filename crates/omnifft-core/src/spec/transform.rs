//! A transform as the user states it, and its translation to a canonical problem.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::str::FromStr;

use omnifft_ir::DType;

use super::{Dim, FullProblem, Kind, Precision, Problem};
use crate::layout::{Layout, PerAxis, resolve_axes};
use crate::math::Direction;
use crate::support::sort::sort_few_by_key;
use crate::{Error, Result, invalid};

/// How a transform of `n` points in all is scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse by 1/n, as NumPy does by default.
    #[default]
    Backward,
    /// Both directions by 1/√n.
    Ortho,
    /// The forward transform by 1/n.
    Forward,
    /// Neither direction, as in FFTW, cuFFT and PyCBC.
    None,
}

impl Norm {
    const ALL: [Self; 4] = [Self::Backward, Self::Ortho, Self::Forward, Self::None];

    /// The factor on a transform of this many points.
    #[doc(hidden)]
    pub fn scale(self, direction: Direction, points: usize) -> f64 {
        match (self, direction) {
            (Self::Ortho, _) => (points as f64).sqrt().recip(),
            (Self::Backward, Direction::Inverse) | (Self::Forward, Direction::Forward) => (points as f64).recip(),
            _ => 1.0,
        }
    }

    /// The norm that scales each direction as this one scales the other.
    #[doc(hidden)]
    pub fn mirrored(self) -> Self {
        match self {
            Self::Backward => Self::Forward,
            Self::Forward => Self::Backward,
            symmetric => symmetric,
        }
    }
}

impl Display for Norm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["backward", "ortho", "forward", "none"][*self as usize])
    }
}

impl FromStr for Norm {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL
            .into_iter()
            .find(|norm| norm.to_string() == text)
            .ok_or_else(|| Error::unknown("norm", text, Self::ALL))
    }
}

/// A validated transform, apart from its direction and from where its operands lie.
#[derive(Clone, Debug)]
pub(crate) struct Transform {
    pub kind: Kind,
    /// That of the arithmetic.
    pub precision: Precision,
    /// That of the signal and of the spectrum.
    pub stored: [Precision; 2],
    /// The shape of the signal, batch axes included.
    pub shape: PerAxis<usize>,
    /// The transformed axes. A real transform halves the last one.
    pub axes: PerAxis<usize>,
    pub norm: Norm,
}

/// The longest axis that can be transformed. One such line of `Complex32` would fill the address space of x86-64.
const MAX_LEN: u64 = 1 << 44;

/// Checks that `axes` of a signal of `shape` can have a transform of this kind.
pub(crate) fn check_axes(kind: Kind, shape: &[usize], axes: &[usize]) -> Result<()> {
    if let Some(len) = axes.iter().map(|&axis| shape[axis]).find(|&len| len as u64 > MAX_LEN) {
        let device =
            format!("any device, since a transform's length is at most 2^{} and this is {len}", MAX_LEN.ilog2());
        return Err(Error::beyond_memory(device, len.saturating_mul(DType::C32.size())));
    }
    let (name, least) = match kind {
        Kind::Trig(trig) if trig.period(1) == 0 => ("a DCT of type I", 2),
        _ => ("a transform", 1),
    };
    match axes.iter().find(|&&axis| shape[axis] < least) {
        Some(&axis) => Err(invalid!(
            "{name} needs a length of at least {least}, but axis {axis} of {shape:?} has length {}",
            shape[axis]
        )),
        None if axes.is_empty() && kind == Kind::Real => Err(invalid!("a real transform needs at least one axis")),
        None => Ok(()),
    }
}

impl Transform {
    pub fn new(kind: Kind, precision: Precision, shape: &[usize], axes: &[isize], norm: Norm) -> Result<Self> {
        Layout::packed(shape)?;
        let resolved = resolve_axes(Some(axes), shape.len())?;
        check_axes(kind, shape, &resolved)?;
        Ok(Self { kind, precision, stored: [precision; 2], shape: shape.into(), axes: resolved, norm })
    }

    /// The axis along which a real transform's spectrum is halved.
    pub fn halved_axis(&self) -> Option<usize> {
        self.axes.last().copied().filter(|_| self.kind == Kind::Real)
    }

    pub fn spectrum_shape(&self) -> PerAxis<usize> {
        let mut shape = self.shape.clone();
        if let Some(axis) = self.halved_axis() {
            shape[axis] = shape[axis] / 2 + 1;
        }
        shape
    }

    /// The element types of the input and the output.
    pub fn dtypes(&self, direction: Direction) -> [DType; 2] {
        let [signal, spectrum] = self.stored;
        let mut dtypes = match self.kind {
            Kind::Complex => [signal.complex(), spectrum.complex()],
            Kind::Real => [signal.real(), spectrum.complex()],
            Kind::Trig(_) => [signal.real(), spectrum.real()],
        };
        dtypes.rotate_left(usize::from(direction == Direction::Inverse));
        dtypes
    }

    /// The transform in words, such as "rfft of length 8".
    pub fn describe(&self, direction: Direction) -> String {
        let name = self.kind.name(direction);
        match self.shape[..] {
            [len] => format!("{name} of length {len}"),
            _ => format!("{name} over axes {:?} of shape {:?}", self.axes, self.shape),
        }
    }

    /// The problem between two operands. Along the transformed axes the input may have any length
    /// but 0, and is cropped or padded to fit.
    pub fn full_problem(
        &self,
        direction: Direction,
        input: &Layout,
        output: &Layout,
        placement: Placement,
    ) -> FullProblem {
        let dim = |axis: usize| match self.shape[axis] {
            1 => Dim::ONCE,
            len => Dim { len, input_stride: input.strides[axis], output_stride: output.strides[axis] },
        };
        let halved = self.halved_axis();
        let mut axes = self.axes.clone();
        axes.retain(|&mut axis| self.shape[axis] > 1 || Some(axis) == halved);
        sort_few_by_key(&mut axes, |&axis| (Some(axis) == halved, Reverse(output.strides[axis].unsigned_abs())));
        let (mut stored, forward) = (self.stored, direction == Direction::Forward);
        stored.rotate_left(usize::from(!forward));
        let mut problem = Problem {
            kind: self.kind,
            direction,
            precision: if stored == [Precision::Half; 2] {
                self.precision
            } else {
                self.precision.at_least(Precision::Single)
            },
            stored,
            dims: axes.iter().map(|&axis| dim(axis)).collect(),
            loops: (0..self.shape.len()).filter(|axis| !self.axes.contains(axis)).map(dim).collect(),
            in_place: placement.in_place,
            aligned: placement.aligned,
            prepared: false,
        };
        problem.merge_loops();
        let mut scale = self.norm.scale(direction, problem.points());
        if let Kind::Trig(trig) = self.kind {
            let trig = if forward { trig } else { trig.inverse() };
            (problem.kind, problem.direction) = (Kind::Trig(trig), Direction::Forward);
            // An axis of length 1 is left out of the problem, and only scales.
            let alone = |len: usize| if len == 1 { trig.coefficient(1, 0, 0) } else { 1.0 };
            let factor =
                |&axis: &usize| self.norm.scale(direction, trig.period(self.shape[axis])) * alone(self.shape[axis]);
            scale = self.axes.iter().map(factor).product();
        }
        let mut full = FullProblem::bare(problem).scaled(scale);
        let needed = if forward { self.shape.clone() } else { self.spectrum_shape() };
        if axes.iter().any(|&axis| input.shape[axis] < needed[axis]) {
            full.unpadded_lens = Some(axes.iter().map(|&axis| input.shape[axis].min(needed[axis])).collect());
        }
        full
    }
}

/// Narrows a spectrum's `shape` and `strides` to the bins that are their own conjugates, and so are real: those at DC or
/// Nyquist along each of `axes`, which come with the signal's length.
pub(crate) fn keep_real_bins(shape: &mut [usize], strides: &mut [isize], axes: impl Iterator<Item = (usize, usize)>) {
    for (axis, len) in axes {
        shape[axis] = 2 - len % 2;
        strides[axis] *= len as isize / 2;
    }
}

/// What a plan must know about the addresses of its operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub in_place: bool,
    /// Whether the input and the output start at a multiple of 16 bytes.
    pub aligned: [bool; 2],
}

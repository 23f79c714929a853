//! What a backend is asked to compute, as hashable plain data.

use std::cmp::Reverse;
use std::fmt::{self, Display};

use omnifft_ir::DType;

use super::Trig;
use crate::layout::{PerAxis, packed_strides};
use crate::math::Direction;
use crate::support::sort::sort_few_by_key;

/// One transformed or looped dimension. Strides count elements of the input and the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    /// The length. Along the last dimension of a real transform, it is that of the real side.
    pub len: usize,
    /// The step between neighbours in the input. It may be negative or zero.
    pub input_stride: isize,
    /// The step between neighbours in the output. It may be negative.
    pub output_stride: isize,
}

impl Dim {
    /// A loop that runs once.
    pub const ONCE: Self = Self { len: 1, input_stride: 0, output_stride: 0 };
}

/// The family of a transform. Later releases add kinds, which a backend must decline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Complex to complex.
    Complex,
    /// Real to complex going forward, and complex to real going back. The complex side holds
    /// `len / 2 + 1` values along the last dimension.
    Real,
    /// Real to real, along every dimension. It only goes forward, since its inverse is another of this kind.
    Trig(Trig),
}

impl Kind {
    /// The transform's name, such as "irfft".
    pub(crate) fn name(self, direction: Direction) -> String {
        let inverse = if direction == Direction::Inverse { "i" } else { "" };
        match self {
            Self::Complex => format!("{inverse}fft"),
            Self::Real => format!("{inverse}rfft"),
            Self::Trig(trig) => format!("{inverse}{trig}"),
        }
    }

    /// What a norm counts an axis of length `len` as.
    pub(crate) fn period(self, len: usize) -> usize {
        if let Self::Trig(trig) = self { trig.period(len) } else { len }
    }
}

/// The types of storage and arithmetic. Later releases add some, which a backend must decline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// `f16` in memory, with arithmetic at least as precise.
    Half,
    /// `f32` throughout.
    Single,
    /// `f64` throughout.
    Double,
}

impl Precision {
    /// That of a float or a complex type.
    #[doc(hidden)]
    pub fn of(dtype: DType) -> Self {
        match dtype.part() {
            DType::F16 => Self::Half,
            DType::F32 => Self::Single,
            _ => Self::Double,
        }
    }

    /// This, or `other` if that has more bits.
    #[doc(hidden)]
    pub fn at_least(self, other: Self) -> Self {
        if other.real().size() > self.real().size() { other } else { self }
    }

    /// The real element type.
    pub fn real(self) -> DType {
        self.complex().part()
    }

    /// The complex element type.
    pub fn complex(self) -> DType {
        match self {
            Self::Half => DType::C16,
            Self::Single => DType::C32,
            Self::Double => DType::C64,
        }
    }
}

/// The input or the output of a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What is read.
    Input,
    /// What is written.
    Output,
}

/// An unnormalised transform over [`dims`](Self::dims), repeated over [`loops`](Self::loops).
///
/// Backends see it in canonical form. Every length is at least 2. Loops are sorted by falling
/// output stride and merged where they can be. The output never overlaps itself, and overlaps the
/// input only in an in-place problem, which has the same type and strides on both sides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub(crate) kind: Kind,
    pub(crate) direction: Direction,
    pub(crate) precision: Precision,
    /// That of the input and of the output. Where it differs, converting is a hook, which `consider` never sees.
    pub(crate) stored: [Precision; 2],
    pub(crate) dims: PerAxis<Dim>,
    pub(crate) loops: PerAxis<Dim>,
    pub(crate) in_place: bool,
    pub(crate) aligned: [bool; 2],
    pub(crate) prepared: bool,
}

impl Problem {
    /// Transforms along `line` for each index of `lines`, out of place and between aligned operands.
    #[doc(hidden)]
    pub fn of_lines(kind: Kind, direction: Direction, precision: Precision, line: Dim, lines: Dim) -> Self {
        Self {
            kind,
            direction,
            precision,
            stored: [precision; 2],
            dims: [line].into_iter().collect(),
            loops: [lines].into_iter().filter(|lines| lines.len > 1).collect(),
            in_place: false,
            aligned: [true; 2],
            prepared: false,
        }
    }

    /// The same in place. Both sides must have the same type and strides.
    #[doc(hidden)]
    pub fn made_in_place(self) -> Self {
        Self { in_place: true, ..self }
    }

    /// The family of the transform.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The sign of the exponent.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The types of storage and arithmetic.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The transformed dimensions.
    pub fn dims(&self) -> &[Dim] {
        &self.dims
    }

    /// The batch dimensions.
    pub fn loops(&self) -> &[Dim] {
        &self.loops
    }

    /// The number of transforms.
    pub fn batch(&self) -> usize {
        self.loops.iter().map(|dim| dim.len).product()
    }

    /// The number of points in each transform.
    pub fn points(&self) -> usize {
        self.dims.iter().map(|dim| dim.len).product()
    }

    /// Whether the input and the output are the same memory.
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// Whether the first element of `side` is at a multiple of 16 bytes.
    pub fn is_aligned(&self, side: Side) -> bool {
        self.aligned[side as usize]
    }

    /// Whether this is an inverse real transform.
    pub fn is_complex_to_real(&self) -> bool {
        (self.kind, self.direction) == (Kind::Real, Direction::Inverse)
    }

    /// Whether the input of this 1-D complex-to-real problem is a copy that the backend may
    /// overwrite, in which the imaginary parts of DC and Nyquist are zero.
    ///
    /// Otherwise the backend must keep the input and ignore those parts. One that cannot declines,
    /// and is asked again with a prepared copy.
    pub fn is_prepared(&self) -> bool {
        self.prepared
    }

    /// Whether this is a batch of 1-D transforms whose rows follow one another on both sides.
    pub fn is_packed_1d(&self) -> bool {
        self.dims.len() == 1 && self.is_packed(Side::Input) && self.is_packed(Side::Output)
    }

    /// The element type of `side`.
    pub fn dtype(&self, side: Side) -> DType {
        let stored = self.stored[side as usize];
        if self.is_real(side) { stored.real() } else { stored.complex() }
    }

    /// The number of elements that `side` has along each loop and then each transformed dimension.
    pub fn shape(&self, side: Side) -> Vec<usize> {
        let mut shape: Vec<usize> = self.loops.iter().chain(&self.dims).map(|dim| dim.len).collect();
        if let (Kind::Real, false, Some(last)) = (self.kind, self.is_real(side), shape.last_mut()) {
            *last = *last / 2 + 1;
        }
        shape
    }

    /// The strides of `side`, in the order of [`shape`](Self::shape).
    pub fn strides(&self, side: Side) -> Vec<isize> {
        self.loops.iter().chain(&self.dims).map(|dim| [dim.input_stride, dim.output_stride][side as usize]).collect()
    }

    /// Whether `side` is in C order with no gaps.
    pub fn is_packed(&self, side: Side) -> bool {
        self.strides(side) == *packed_strides(&self.shape(side))
    }

    fn is_real(&self, side: Side) -> bool {
        match self.kind {
            Kind::Complex => false,
            Kind::Real => (side == Side::Input) == (self.direction == Direction::Forward),
            Kind::Trig(_) => true,
        }
    }

    /// Whether a side is stored in another precision than that of the arithmetic.
    #[doc(hidden)]
    pub fn converts(&self) -> bool {
        self.stored != [self.precision; 2]
    }

    pub(crate) fn set_strides(&mut self, side: Side, strides: &[isize]) {
        for (dim, &stride) in self.loops.iter_mut().chain(&mut self.dims).zip(strides) {
            *[&mut dim.input_stride, &mut dim.output_stride][side as usize] = stride;
        }
    }

    pub(crate) fn merge_loops(&mut self) {
        self.loops.retain(|dim| dim.len != 1);
        sort_few_by_key(&mut self.loops, |dim| Reverse(dim.output_stride.unsigned_abs()));
        for inner in (1..self.loops.len()).rev() {
            let Dim { len, input_stride, output_stride } = self.loops[inner];
            let outer = &mut self.loops[inner - 1];
            if (outer.input_stride, outer.output_stride) == (input_stride * len as isize, output_stride * len as isize)
            {
                *outer = Dim { len: outer.len * len, input_stride, output_stride };
                self.loops.remove(inner);
            }
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.kind.name(self.direction);
        let lengths: Vec<usize> = self.dims.iter().map(|dim| dim.len).collect();
        write!(f, "{} {name} of {lengths:?}", self.precision.real())?;
        if self.batch() != 1 {
            write!(f, ", batch {}", self.batch())?;
        }
        if self.converts() {
            let [input, output] = self.stored.map(Precision::real);
            write!(f, ", stored as {input} and {output}")?;
        }
        if !(self.is_packed(Side::Input) && self.is_packed(Side::Output)) {
            write!(f, ", strides {:?} to {:?}", self.strides(Side::Input), self.strides(Side::Output))?;
        }
        f.write_str(if self.in_place { ", in place" } else { "" })
    }
}

/// A problem with the hooks around it: zero padding as it loads, scaling as it stores, and converting at both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FullProblem {
    /// The transform between the hooks.
    pub problem: Problem,
    /// How many input elements exist along each transformed dimension, if any are missing.
    pub(crate) unpadded_lens: Option<PerAxis<usize>>,
    scale_bits: u64,
    /// Whether the input and the output are pieces of larger arrays, and so are in no cache however small they are.
    pub is_piece: [bool; 2],
}

impl FullProblem {
    /// `problem` with no hooks.
    pub fn bare(problem: Problem) -> Self {
        Self { problem, unpadded_lens: None, scale_bits: 1f64.to_bits(), is_piece: [false; 2] }
    }

    /// The same with this factor on every output.
    pub fn scaled(self, scale: f64) -> Self {
        Self { scale_bits: scale.to_bits(), ..self }
    }

    /// The same with no padding, scaling or converting.
    pub(crate) fn stripped(&self) -> Self {
        Self::bare(Problem { stored: [self.problem.precision; 2], ..self.problem.clone() })
    }

    /// The same between aligned operands.
    pub(crate) fn realigned(&self) -> Self {
        Self { problem: Problem { aligned: [true; 2], ..self.problem.clone() }, ..self.clone() }
    }

    /// Drops the padding if nothing is missing.
    pub(crate) fn forget_idle_padding(&mut self) {
        let shape = self.problem.shape(Side::Input);
        self.unpadded_lens.take_if(|lens| **lens == shape[self.problem.loops.len()..]);
    }

    /// The factor on every output.
    pub fn scale(&self) -> f64 {
        f64::from_bits(self.scale_bits)
    }

    /// How many input elements exist along each transformed dimension, if any are missing. The
    /// rest count as zeros, and must not be read.
    pub fn unpadded_lens(&self) -> Option<&[usize]> {
        self.unpadded_lens.as_deref()
    }

    /// The part of [`Problem::shape`] that is in memory, which leaves out the input's padding.
    pub fn stored_shape(&self, side: Side) -> Vec<usize> {
        let mut shape = self.problem.shape(side);
        if let (Side::Input, Some(lens)) = (side, self.unpadded_lens()) {
            shape.splice(self.problem.loops.len().., lens.iter().copied());
        }
        shape
    }

    /// Whether there are no hooks.
    pub fn is_bare(&self) -> bool {
        self.unpadded_lens.is_none() && self.scale() == 1.0 && !self.problem.converts()
    }
}

impl Display for FullProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.problem)?;
        if let Some(lens) = self.unpadded_lens() {
            write!(f, ", padded from {lens:?}")?;
        }
        if self.scale() != 1.0 {
            write!(f, ", scaled by {:.4e}", self.scale())?;
        }
        Ok(())
    }
}

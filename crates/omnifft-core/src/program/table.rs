//! The constants that a recipe's steps read.

use num_complex::Complex64;
use omnifft_ir::{DType, Real};

use crate::Result;
use crate::math::{Direction, HankelFactors, Roots, chirp, chirp_filter};
use crate::memory::try_vec;
use crate::spec::{Dim, FullProblem, Kind, Precision, Problem};

#[derive(Clone, Copy)]
pub(crate) struct TableSpec {
    /// A real or complex type of `f32` or `f64`.
    pub dtype: DType,
    pub len: usize,
    pub contents: Contents,
}

#[derive(Clone, Copy)]
pub(crate) enum Contents {
    /// Bluestein's chirp for a transform of the table's length.
    Chirp(Direction),
    /// The spectrum of the filter that goes with a chirp of this length.
    Filter(Direction, usize),
    Roots(Roots),
    Hankel(HankelFactors),
}

impl TableSpec {
    pub fn bytes(&self) -> usize {
        self.len * self.dtype.size()
    }

    fn value(&self, index: usize) -> Complex64 {
        match self.contents {
            Contents::Chirp(direction) => chirp(index, self.len, direction),
            Contents::Filter(direction, len) => chirp_filter(index, len, self.len, direction) / self.len as f64,
            Contents::Roots(roots) => roots.value(index),
            Contents::Hankel(factors) => factors.value(index),
        }
    }

    /// The parts of the values, before any [`transform`](Self::transform). `T` is their type.
    pub fn parts<T: Real>(&self) -> Result<Vec<T>> {
        let mut parts = try_vec(self.len * self.dtype.parts())?;
        for value in (0..self.len).map(|index| self.value(index)) {
            parts.extend([value.re, value.im].into_iter().take(self.dtype.parts()).map(T::narrow));
        }
        Ok(parts)
    }

    /// What to run over the values in place, before they are used.
    pub fn transform(&self) -> Option<FullProblem> {
        let line = Dim { len: self.len, input_stride: 1, output_stride: 1 };
        let problem = Problem::of_lines(Kind::Complex, Direction::Forward, Precision::of(self.dtype), line, Dim::ONCE);
        matches!(self.contents, Contents::Filter(..)).then(|| FullProblem::bare(problem.made_in_place()))
    }
}

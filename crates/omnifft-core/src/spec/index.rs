//! Indices that are linear in a step's axes, which is all that slicing, padding, shifting and framing need.
//!
//! Element [i, j] of frames that start 64 apart is at 64·i + j. Element j of an array with 3 zeros before it is at j − 3,
//! and exists where the check 0 ≤ j − 3 < len holds.

use std::ops::{Add, Mul, Range, Sub};

/// What an [`AffineIndex`] is a function of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variable {
    /// The index along an axis.
    Axis(usize),
    /// 1 where a [`RangeCheck`] holds, and 0 elsewhere. A circular shift adds its length times one.
    Check(usize),
}

/// A constant plus multiples of variables. Its arithmetic wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffineIndex {
    /// The value where every variable is 0.
    pub constant: i64,
    /// In order of their variables, and none with a factor of 0.
    pub terms: Vec<(Variable, i64)>,
}

/// Whether 0 ≤ `affine` < `len`. The affine may use earlier checks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct RangeCheck {
    pub affine: AffineIndex,
    pub len: usize,
}

impl From<Variable> for AffineIndex {
    fn from(variable: Variable) -> Self {
        Self { constant: 0, terms: vec![(variable, 1)] }
    }
}

impl From<usize> for AffineIndex {
    fn from(constant: usize) -> Self {
        Self { constant: constant as i64, terms: Vec::new() }
    }
}

impl AffineIndex {
    /// The index along `axis`.
    pub fn axis(axis: usize) -> Self {
        Variable::Axis(axis).into()
    }

    pub(crate) fn strided(strides: &[isize]) -> Self {
        strides.iter().enumerate().fold(Self::default(), |sum, (axis, &stride)| sum + Self::axis(axis) * stride as i64)
    }

    /// The step along `axis`, as long as no check changes.
    pub fn step(&self, axis: usize) -> i64 {
        self.terms.iter().find(|term| term.0 == Variable::Axis(axis)).map_or(0, |term| term.1)
    }

    pub(crate) fn strides(&self, rank: usize) -> Vec<isize> {
        (0..rank).map(|axis| self.step(axis) as isize).collect()
    }

    /// Whether any variable is a check.
    pub fn has_checks(&self) -> bool {
        self.terms.iter().any(|term| matches!(term.0, Variable::Check(_)))
    }

    /// Whether an axis that `picks` changes the value, by itself or through one of `checks`.
    pub fn varies_with(&self, checks: &[RangeCheck], picks: &impl Fn(usize) -> bool) -> bool {
        let varies = |affine: &Self, earlier: &[bool]| {
            affine.terms.iter().any(|term| match term.0 {
                Variable::Axis(axis) => picks(axis),
                Variable::Check(check) => earlier[check],
            })
        };
        let mut varying = Vec::new();
        checks.iter().for_each(|check| varying.push(varies(&check.affine, &varying)));
        varies(self, &varying)
    }

    /// The value where each axis has the given index.
    pub(crate) fn at(&self, index: &[Self]) -> Self {
        self.terms.iter().fold(Self { constant: self.constant, terms: Vec::new() }, |sum, &(variable, factor)| {
            sum + if let Variable::Axis(axis) = variable { index[axis].clone() } else { variable.into() } * factor
        })
    }

    /// A range that has every value over a region, which is not empty.
    pub(crate) fn bounds(&self, region: &[Range<usize>]) -> Range<i128> {
        let constant = i128::from(self.constant);
        self.terms.iter().fold(constant..constant + 1, |sum, &(variable, factor)| {
            let range = if let Variable::Axis(axis) = variable { region[axis].clone() } else { 0..2 };
            let [a, b] = [range.start, range.end - 1].map(|end| end as i128 * i128::from(factor));
            sum.start + a.min(b)..sum.end + a.max(b)
        })
    }
}

impl<Other: Into<Self>> Add<Other> for AffineIndex {
    type Output = Self;

    fn add(mut self, other: Other) -> Self {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        for (variable, factor) in other.terms {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (variable, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl<Other: Into<Self>> Sub<Other> for AffineIndex {
    type Output = Self;

    fn sub(self, other: Other) -> Self {
        self.add(other.into().mul(-1))
    }
}

impl Mul<i64> for AffineIndex {
    type Output = Self;

    fn mul(mut self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(factor));
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

//! Cosine and sine transforms, and the Fourier transform at the heart of each.
//!
//! With n samples x and w(k, m) = exp(−2πi·k/m), *unshuffling* puts the even samples first and then the odd ones
//! backwards. The cosine transforms are:
//!
//! | Type | Before | Fourier transform | After |
//! |---|---|---|---|
//! | I | Mirror x about its ends | Real, of 2(n − 1) | Real parts |
//! | II | Unshuffle | Real, of n | With c = 2·w(k, 4n)·X\[k\], y\[k\] = Re c and y\[n − k\] = −Im c |
//! | III | (x\[k\] − i·x\[n − k\]) / w(k, 4n) | Inverse real, of n | Shuffle |
//! | IV, n even | (x\[2j\] + i·x\[n − 1 − 2j\])·w(8j + 1, 16n) | Complex, of n/2 | With c = 2·w(8k + 1, 16n)·X\[k\], y\[2k\] = Re c and y\[n − 1 − 2k\] = −Im c |
//! | IV, any n | Unshuffle, negate the odd samples, times w(j, 2n) | Complex, of n | Re 2·w(2k + 1, 8n)·X\[k\] |
//!
//! The sine transform of type I takes minus the imaginary parts of an odd extension to 2(n + 1). That of type II is
//! the cosine one with the odd inputs negated and the outputs reversed. Those of types III and IV reverse the inputs
//! and negate the odd outputs.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::fmt::{self, Display};

use super::{Kind, Norm, Side};
use crate::math::{Direction, Roots, root_of_unity};
use crate::{Result, invalid};

/// The type of a discrete cosine or sine transform, as SciPy numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrigType {
    number: u8,
    orthogonalize: Option<bool>,
}

impl TrigType {
    /// Symmetric about samples at both ends. As a cosine transform it needs two samples or more.
    pub const I: Self = Self { number: 1, orthogonalize: None };
    /// "The" DCT, and SciPy's default.
    pub const II: Self = Self { number: 2, ..Self::I };
    /// The inverse of type II, up to a factor.
    pub const III: Self = Self { number: 3, ..Self::I };
    /// Shifted by half a sample on both sides, as in the MDCT.
    pub const IV: Self = Self { number: 4, ..Self::I };

    /// The type with this number, from 1 to 4.
    pub fn new(number: u8) -> Result<Self> {
        match number {
            1..=4 => Ok(Self { number, ..Self::I }),
            _ => Err(invalid!("a cosine or sine transform has type 1, 2, 3 or 4, got {number}")),
        }
    }

    /// Whether to weigh the end samples by √2, which makes the transform's matrix orthogonal. By default that is done
    /// under [`Norm::Ortho`] only.
    #[must_use]
    pub fn orthogonalize(self, orthogonalize: bool) -> Self {
        Self { orthogonalize: Some(orthogonalize), ..self }
    }

    /// The sine or the cosine transform of this type.
    #[doc(hidden)]
    pub fn resolve(self, sine: bool, norm: Norm) -> Trig {
        let has_ends = !matches!((self.number, sine), (1, true) | (4, _));
        Trig { sine, number: self.number, orthogonalize: has_ends && self.orthogonalize.unwrap_or(norm == Norm::Ortho) }
    }
}

/// A cosine or sine transform, with the values of SciPy's under `norm="backward"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Trig {
    /// Whether it is a sine transform.
    pub sine: bool,
    /// Its type, from 1 to 4.
    pub number: u8,
    /// SciPy's `orthogonalize`. Without it, the values are also those of FFTW's real-to-real transforms.
    pub orthogonalize: bool,
}

#[doc(hidden)]
impl Trig {
    /// The factor on the [`ends`](Self::ends) of `side` that makes the transform orthogonal.
    pub fn weight(side: Side) -> f64 {
        if side == Side::Input { SQRT_2 } else { FRAC_1_SQRT_2 }
    }

    /// The transform that undoes this one, but for a factor of the [`period`](Self::period).
    pub fn inverse(self) -> Self {
        Self { number: [1, 3, 2, 4][usize::from(self.number) - 1], ..self }
    }

    /// The length of the symmetric signal that `len` samples stand for.
    pub fn period(self, len: usize) -> usize {
        match (self.number, self.sine) {
            (1, false) => 2 * len.saturating_sub(1),
            (1, true) => 2 * (len + 1),
            _ => 2 * len,
        }
    }

    /// The samples of `side` that a period has only once.
    pub fn ends(self, side: Side, len: usize) -> Vec<usize> {
        match (self.number, self.sine, side) {
            (1, false, _) => vec![0, len - 1],
            (2, sine, Side::Output) | (3, sine, Side::Input) => vec![if sine { len - 1 } else { 0 }],
            _ => Vec::new(),
        }
    }

    /// Whether the cosine transform that this one is made of sees `side` backwards.
    pub fn reverses(self, side: Side) -> bool {
        self.sine && matches!((self.number, side), (2, Side::Output) | (3 | 4, Side::Input))
    }

    /// The kind, direction and length of the Fourier transform at its heart.
    pub fn fourier(self, len: usize) -> (Kind, Direction, usize) {
        match self.number {
            1 => (Kind::Real, Direction::Forward, self.period(len)),
            2 => (Kind::Real, Direction::Forward, len),
            3 => (Kind::Real, Direction::Inverse, len),
            _ => (Kind::Complex, Direction::Forward, if len > 2 && len.is_multiple_of(2) { len / 2 } else { len }),
        }
    }

    /// The factors on one side of that Fourier transform, apart from the [`gain`](Self::gain).
    pub fn twiddles(self, side: Side, len: usize) -> Option<Roots> {
        let roots = |count, step, start, n| Some(Roots { len: count, step, start, n });
        match (self.number, side) {
            (2, Side::Output) => roots(len / 2 + 1, 1, 0, 4 * len),
            (3, Side::Input) => roots(len / 2 + 1, 4 * len - 1, 0, 4 * len),
            (4, _) if self.fourier(len).2 < len => roots(len / 2, 8, 1, 16 * len),
            (4, Side::Input) => roots(len, 1, 0, 2 * len),
            (4, Side::Output) => roots(len, 2, 1, 8 * len),
            _ => None,
        }
    }

    /// The real factor on that Fourier transform's results.
    pub fn gain(self) -> f64 {
        if self.number.is_multiple_of(2) { 2.0 } else { 1.0 }
    }

    /// What input `j` adds to output `k`, by the definition.
    pub fn coefficient(self, len: usize, j: usize, k: usize) -> f64 {
        // Twice the distance of each side's first sample from the point of symmetry.
        let whole = 2 * usize::from(self.sine);
        let [from, to] = [[whole, whole], [1, whole], [whole, 1], [1, 1]][usize::from(self.number) - 1];
        let angle = (2 * j + from) as u128 * (2 * k + to) as u128;
        let root = root_of_unity(angle, 4 * self.period(len), Direction::Inverse);
        let [first, last] = [(Side::Input, j), (Side::Output, k)].map(|(side, at)| self.ends(side, len).contains(&at));
        let weight = |is_end: bool, side: Side| if is_end && self.orthogonalize { Self::weight(side) } else { 1.0 };
        (if self.sine { root.im } else { root.re })
            * if first { 1.0 } else { 2.0 }
            * weight(first, Side::Input)
            * weight(last, Side::Output)
    }
}

impl Display for Trig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, note) =
            (if self.sine { "dst" } else { "dct" }, if self.orthogonalize { " (orthogonalized)" } else { "" });
        write!(f, "{name}-{}{note}", ["I", "II", "III", "IV"][usize::from(self.number) - 1])
    }
}

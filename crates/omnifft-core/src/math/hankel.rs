//! The constants of the fast Hankel transform, by Hamilton's FFTLog (MNRAS 312, 257, 2000).

use std::f64::consts::{LN_2, PI, TAU};
use std::hash::{Hash, Hasher};

use num_complex::Complex64;

use crate::{Result, invalid};

/// The parameters of a fast Hankel transform of samples at logarithmically spaced points, under SciPy's names.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Hankel {
    dln: f64,
    mu: f64,
    offset: f64,
    bias: f64,
}

impl Hankel {
    /// The transform of order `mu`, for points whose natural logarithms are `dln` apart.
    pub fn new(dln: f64, mu: f64) -> Self {
        Self { dln, mu, offset: 0.0, bias: 0.0 }
    }

    /// Sets ln(k·r) at the middles of the input and the output, which is 0 otherwise.
    pub fn offset(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    /// Sets the exponent of a power law by which the input is made more nearly periodic, which is 0 otherwise.
    pub fn bias(self, bias: f64) -> Self {
        Self { bias, ..self }
    }

    /// Whether the transform of a constant is infinite, as it is at some biases. `fht` then leaves that term out.
    pub fn is_singular(&self) -> bool {
        self.constant_term().is_infinite()
    }

    /// Whether the transform of a constant is 0, so that `ifht` cannot restore that term and leaves it out.
    pub fn inverse_is_singular(&self) -> bool {
        self.constant_term() == 0.0
    }

    fn values(&self) -> [f64; 4] {
        [self.dln, self.mu, self.offset, self.bias]
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.values().iter().all(|value| value.is_finite()) && self.dln != 0.0 {
            true => Ok(()),
            false => {
                Err(invalid!("a Hankel transform needs finite parameters and a spacing other than 0, got {self:?}"))
            }
        }
    }

    pub(crate) fn is_biased(&self) -> bool {
        self.bias != 0.0
    }

    fn arguments(&self) -> [f64; 2] {
        [(self.mu + 1.0 + self.bias) / 2.0, (self.mu + 1.0 - self.bias) / 2.0]
    }

    /// The logarithm of the Mellin transform of the kernel at bias + 2i·`y`, with the phase of the offset.
    fn ln_kernel(&self, y: f64) -> Complex64 {
        let [above, below] = self.arguments().map(|x| ln_gamma(Complex64::new(x, y)));
        above - below.conj() + Complex64::new(self.bias * LN_2, 2.0 * y * (LN_2 - self.offset))
    }

    /// The kernel at y = 0, where either Γ can have a pole.
    fn constant_term(&self) -> f64 {
        let [above, below] = self.arguments();
        match [above, below].map(|x| x <= 0.0 && x.fract() == 0.0) {
            [false, false] => self.ln_kernel(0.0).exp().re,
            [false, true] => 0.0,
            [true, false] => f64::INFINITY,
            [true, true] => {
                let size = ln_gamma((1.0 - below).into()).re - ln_gamma((1.0 - above).into()).re + self.bias * LN_2;
                if self.bias % 2.0 == 0.0 { size.exp() } else { -size.exp() }
            }
        }
    }

    /// The offset nearest to this one at which the kernel is real at the Nyquist frequency.
    #[doc(hidden)]
    pub fn low_ringing_offset(&self) -> Result<f64> {
        self.check()?;
        let half_turns = self.ln_kernel(PI / (2.0 * self.dln)).im / PI;
        let offset = self.offset + (half_turns - half_turns.round_ties_even()) * self.dln;
        if offset.is_finite() { Ok(offset) } else { Err(invalid!("the kernel of {self:?} overflows")) }
    }
}

impl PartialEq for Hankel {
    fn eq(&self, other: &Self) -> bool {
        self.values().map(f64::to_bits) == other.values().map(f64::to_bits)
    }
}

impl Eq for Hankel {}

impl Hash for Hankel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.values().map(f64::to_bits).hash(state);
    }
}

/// What some factors of a Hankel transform multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Factored {
    Input,
    Spectrum,
    Output,
}

/// One set of factors of a transform of `len` samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HankelFactors {
    pub hankel: Hankel,
    pub inverse: bool,
    pub len: usize,
    pub factored: Factored,
}

impl HankelFactors {
    pub fn value(&self, index: usize) -> Complex64 {
        let Self { hankel, inverse, len, factored } = *self;
        if factored != Factored::Spectrum {
            let offset = if (factored == Factored::Output) != inverse { hankel.offset } else { 0.0 };
            let exponent = hankel.bias * ((index as f64 - (len - 1) as f64 / 2.0) * hankel.dln + offset);
            return (if inverse { exponent } else { -exponent }).exp().into();
        }
        let kernel = match index {
            0 => hankel.constant_term().into(),
            _ => hankel.ln_kernel(PI * index as f64 / (len as f64 * hankel.dln)).exp(),
        };
        let kernel = if 2 * index == len { kernel.re.into() } else { kernel };
        let factor = if inverse { kernel / kernel.norm() / kernel.norm() } else { kernel };
        // A singular transform leaves out the constant term.
        if index == 0 && !factor.is_finite() { Complex64::ZERO } else { factor }
    }
}

/// A logarithm of Γ(z), by Stirling's series.
fn ln_gamma(mut z: Complex64) -> Complex64 {
    /// B₂ₖ / (2k·(2k − 1)).
    const SERIES: [f64; 7] =
        [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360360.0, 1.0 / 156.0];
    if z.im < 0.0 {
        return ln_gamma(z.conj()).conj();
    }
    if z.re < -20.0 {
        // Γ(z)·Γ(1 − z) = π / sin πz, with the sine in a form that cannot overflow.
        let turn = Complex64::I * PI * Complex64::new(z.re % 2.0, z.im);
        return TAU.ln() + turn - (Complex64::I * (1.0 - (2.0 * turn).exp())).ln() - ln_gamma(1.0 - z);
    }
    let mut product = Complex64::ONE;
    while z.re < 0.0 && z.im < 40.0 || z.norm() < 12.0 {
        (product, z) = (product * z, z + 1.0);
    }
    let series = SERIES.iter().rev().fold(Complex64::ZERO, |sum, term| sum / (z * z) + term) / z;
    (z - 0.5) * z.ln() - z + TAU.ln() / 2.0 + series - product.ln()
}

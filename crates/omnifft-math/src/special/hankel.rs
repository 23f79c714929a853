//! Hankel functions of the first kind, of orders 0 and 1 and complex argument.

use std::f64::consts::{FRAC_2_PI, TAU};

use num_complex::Complex64;
use omnifft_ir::vectorize;

use super::GAMMA_MINUS_LN_2;
use super::complex_bessel::{grow, scaled_j01, times_i};

/// The power series serves below this |z|, where J + iY cancels by less than one digit.
const SERIES_RADIUS: f64 = 1.25;
const SERIES_TERMS: i32 = 12;

/// The quadrature aims at an error of exp(−`REACH`²), and so ends at t = `REACH`.
const REACH: f64 = 6.5;

/// (H₀⁽¹⁾(z), H₁⁽¹⁾(z)). The cut is the negative real axis, where the sign of the imaginary zero chooses the side.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn hankel1_01(z: Complex64) -> (Complex64, Complex64) {
    let size = z.abs();
    if z.re.is_nan() || z.im.is_nan() || size.is_infinite() {
        let vanishes = z.im > f64::NEG_INFINITY && !z.re.is_nan() && (z.re.is_infinite() || z.im >= 0.0);
        let part = if vanishes { 0.0 } else { f64::NAN };
        return (Complex64::new(part, part), Complex64::new(part, part));
    }
    if size == 0.0 {
        return (Complex64::new(1.0, f64::NEG_INFINITY), Complex64::new(0.0, f64::NEG_INFINITY));
    }
    if size < SERIES_RADIUS {
        return power_series(z, size);
    }
    let upper = Complex64::new(z.re, z.im.abs());
    let (h0, h1) = quadrature(upper, size);
    if z.im < 0.0 || (z.im.is_sign_negative() && z.re < 0.0) {
        // H⁽¹⁾ = 2J − H⁽²⁾, and H⁽²⁾(z) = conj H⁽¹⁾(conj z).
        let (j0, j1) = scaled_j01(upper, size);
        return ((grow(2.0 * j0, upper.im) - h0).conj(), (grow(2.0 * j1, upper.im) - h1).conj());
    }
    (h0, h1)
}

/// J + iY from their series in t(k) = (−z²/4)ᵏ/k!², with L = ln(z/2) + γ and the harmonic numbers h(k):
///
/// - J₀ = Σ t(k), and (π/2) Y₀ = L J₀ − Σ h(k) t(k)
/// - J₁ = (z/2) Σ t(k)/(k + 1), and (π/2) Y₁ = L J₁ − 1/z − (z/4) Σ (h(k) + h(k + 1)) t(k)/(k + 1)
#[vectorize(crate = omnifft_ir)]
fn power_series(z: Complex64, size: f64) -> (Complex64, Complex64) {
    let step = -0.25 * z * z;
    let zero = Complex64::new(0.0, 0.0);
    let (mut plain0, mut plain1, mut weighted0, mut weighted1) = (zero, zero, zero, zero);
    let mut term = Complex64::new(1.0, 0.0);
    let mut harmonic = 0.0;
    for next in 1..=SERIES_TERMS {
        let inverse = 1.0 / next as f64;
        plain0 += term;
        plain1 += inverse * term;
        weighted0 += harmonic * term;
        weighted1 += (2.0 * harmonic + inverse) * inverse * term;
        harmonic += inverse;
        term *= step * (inverse * inverse);
    }
    let log = Complex64::new(size.ln() + GAMMA_MINUS_LN_2, z.im.atan2(z.re));
    let j1 = 0.5 * z * plain1;
    let y0 = FRAC_2_PI * (log * plain0 - weighted0);
    let y1 = FRAC_2_PI * (log * j1 - 0.25 * z * weighted1) - FRAC_2_PI * (z.conj() / size) / size;
    (plain0 + times_i(y0), j1 + times_i(y1))
}

/// Hankel's integrals over the real line, for Im z ≥ 0, with u = 1 + it²/2z and A = (1 − i) exp(iz)/(π√z):
///
/// - H₀ = A ∫ exp(−t²)/√u dt
/// - H₁ = −2iA ∫ t² exp(−t²) √u dt
///
/// Nothing cancels, since Re u ≥ 1. The integrands are analytic within d = √|z| of the real line, so that the midpoint
/// rule of step h errs by exp(d² − 2πd/h).
#[vectorize(crate = omnifft_ir)]
fn quadrature(z: Complex64, size: f64) -> (Complex64, Complex64) {
    let strip = size.sqrt().min(REACH);
    let step = TAU * strip / (REACH * REACH + strip * strip);
    let slope = Complex64::new(z.im, z.re) / size * (0.5 / size);
    let (mut sum0, mut sum1) = (Complex64::new(0.0, 0.0), Complex64::new(0.0, 0.0));
    for k in (0..=(REACH / step) as i32).rev() {
        let t = (k as f64 + 0.5) * step;
        let square = t * t;
        let weight = (-square).exp();
        let u = 1.0 + square * slope;
        let modulus = u.norm_sqr().sqrt();
        let root_re = (0.5 * (modulus + u.re)).sqrt();
        let root = Complex64::new(root_re, 0.5 * u.im / root_re);
        sum0 += weight / modulus * root.conj();
        sum1 += weight * square * root;
    }
    let (sin, cos) = (z.re.sin(), z.re.cos());
    let amplitude = Complex64::new(sin + cos, sin - cos) * (z.sqrt().conj() / size) * (FRAC_2_PI * step);
    let decay = (-z.im).exp();
    (amplitude * sum0 * decay, -2.0 * times_i(amplitude * sum1) * decay)
}

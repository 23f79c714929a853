//! The Bessel function of the first kind, of integer order and complex argument.
//!
//! The symmetries of J bring z = x + iy to the first quadrant, and the growth e^y is carried apart until the end.

use num_complex::Complex64;
use omnifft_ir::vectorize;

use super::FRAC_1_SQRT_PI;
use super::bessel::{
    ASYMPTOTIC, CANCELLED, LN_UNDERFLOW, MAX_ORDER, expansion_ratios, expansion_terms, is_odd, miller_start,
};

/// A bound on ln |J| above this means overflow: the bound is loose by about √|z|, which is below e^355.
const LN_OVERFLOW: f64 = 1100.0;

/// Miller's algorithm moves growth into its product in steps of this size, to keep the product from underflowing.
const GROWTH_STEP: f64 = 256.0;
const EXP_GROWTH_STEP: f64 = 1.5114276650041035e111;

/// Jₙ(z). A result far beyond the range of f64 is infinite in both parts, and its phase is lost.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn complex_jn(n: i32, z: Complex64) -> Complex64 {
    if z.re.is_nan() || z.im.is_nan() {
        return Complex64::new(f64::NAN, f64::NAN);
    }
    let order = (n as f64).abs();
    let folded = Complex64::new(z.re.abs(), z.im.abs());
    let size = folded.abs();
    let (overflows, underflows) = leaves_range(order, folded, size);
    if overflows {
        return Complex64::new(f64::INFINITY, f64::INFINITY);
    }
    if underflows {
        return Complex64::new(0.0, 0.0);
    }
    if order > MAX_ORDER as f64 {
        return Complex64::new(f64::NAN, f64::NAN);
    }
    let value = first_quadrant(order, folded, size);
    // J(conj z) = conj J(z), and both −z and −n give a factor (−1)ⁿ.
    let value = if z.re.is_sign_negative() != z.im.is_sign_negative() { value.conj() } else { value };
    if is_odd(order) && (n < 0) != z.re.is_sign_negative() { -value } else { value }
}

/// Whether Jₙ(z) would take a recurrence past [`MAX_ORDER`]. It is NaN then.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn complex_is_past_limit(n: i32, z: Complex64) -> bool {
    let (order, folded) = ((n as f64).abs(), Complex64::new(z.re.abs(), z.im.abs()));
    let (overflows, underflows) = leaves_range(order, folded, folded.abs());
    order > MAX_ORDER as f64 && z.is_finite() && !overflows && !underflows
}

/// Whether J surely overflows, and whether it surely underflows, for x, y ≥ 0.
#[vectorize(crate = omnifft_ir)]
fn leaves_range(order: f64, z: Complex64, size: f64) -> (bool, bool) {
    let bound = ln_bound(order, z, size);
    (
        z.im.is_infinite() || (z.im > LN_OVERFLOW && bound > LN_OVERFLOW),
        z.re.is_infinite() || (size < order && bound < LN_UNDERFLOW),
    )
}

/// (J₀, J₁) e^−y for y ≥ 0, where `size` is |z|.
#[vectorize(crate = omnifft_ir)]
pub(super) fn scaled_j01(z: Complex64, size: f64) -> (Complex64, Complex64) {
    let folded = Complex64::new(z.re.abs(), z.im);
    let (j0, j1) = if size >= ASYMPTOTIC {
        hankel_expansion(folded, size)
    } else {
        let (_, _, ratio, sum) = miller(0.0, folded, miller_start(size), 0.0);
        let j0 = Complex64::new(folded.re.cos(), -folded.re.sin()) * reciprocal(1.0 + 2.0 * sum);
        (j0, j0 * ratio)
    };
    if z.re < 0.0 { (j0.conj(), -j1.conj()) } else { (j0, j1) }
}

/// `value` e^`growth`, in two steps because the exponential alone may overflow.
#[vectorize(crate = omnifft_ir)]
pub(super) fn grow(value: Complex64, growth: f64) -> Complex64 {
    let half = (0.5 * growth).min(709.0).exp();
    value * half * half
}

/// iz.
#[vectorize(crate = omnifft_ir)]
pub(super) fn times_i(z: Complex64) -> Complex64 {
    Complex64::new(-z.im, z.re)
}

/// 1/z where |z|² is in range.
#[vectorize(crate = omnifft_ir)]
fn reciprocal(z: Complex64) -> Complex64 {
    z.conj() * (1.0 / z.norm_sqr())
}

/// The logarithm of Kapteyn's bound on |J|, which is |e^s (z/(n + s))ⁿ| with s = √(n² − z²).
#[vectorize(crate = omnifft_ir)]
fn ln_bound(order: f64, z: Complex64, size: f64) -> f64 {
    // This is the limit for large |z|, where z² may overflow.
    if size > 1e100 {
        return z.im;
    }
    let s = ((order - z) * (order + z)).sqrt();
    s.re + order * (size / (order + s).norm_sqr().sqrt()).ln()
}

/// J for finite x, y ≥ 0: upward from Hankel's expansion where that is stable, and otherwise by Miller's algorithm.
#[vectorize(crate = omnifft_ir)]
fn first_quadrant(order: f64, z: Complex64, size: f64) -> Complex64 {
    let one = Complex64::new(1.0, 0.0);
    let is_large = size >= ASYMPTOTIC;
    let (j0, j1) = if is_large { hankel_expansion(z, size) } else { (one, one) };
    // From order 0 to k ≤ |z|, Y gains on J by a factor of about exp(k² damping).
    let damping = z.im / size / size;
    let (value, growth) = if is_large && order <= size && order * order * damping <= 1.0 {
        (recur_upward(order, z.conj() / size / size, j0, j1), z.im)
    } else {
        // Far from the real axis Y dies out below the turning point, which keeps the start below 7n + 2.
        let damped = (order * order + 46.0 / damping).sqrt() + 2.0;
        let start = if is_large && damped < size { damped } else { miller_start(order.max(size)) };
        let (product, growth, ratio, sum) = miller(order, z, start, z.im);
        // Each normalises by a combination that has no zeros: J₀ − iJ₁, or exp(−iz).
        let (known, over_j0) = if is_large {
            (j0 - times_i(j1), 1.0 - times_i(ratio))
        } else {
            (Complex64::new(z.re.cos(), -z.re.sin()), 1.0 + 2.0 * sum)
        };
        (product * (known * reciprocal(over_j0)), growth)
    };
    let value = grow(value, growth);
    if z.im == 0.0 { Complex64::new(value.re, 0.0) } else { value }
}

/// (J₀, J₁) e^−y from J = √(2/πz) (P cos χ − Q sin χ), where χ = z − νπ/2 − π/4 and P ± iQ = Σ a(k) (±i/z)ᵏ.
#[vectorize(crate = omnifft_ir)]
fn hankel_expansion(z: Complex64, size: f64) -> (Complex64, Complex64) {
    let inverse = z.conj() / size / size;
    let (one, zero) = (Complex64::new(1.0, 0.0), Complex64::new(0.0, 0.0));
    let (mut p0, mut q0, mut p1, mut q1) = (one, zero, one, zero);
    for k in (1..=expansion_terms(size)).rev() {
        let (a0, a1) = expansion_ratios(k);
        let (step0, step1) = (a0 * inverse, a1 * inverse);
        (p0, q0) = (1.0 - step0 * q0, step0 * p0);
        (p1, q1) = (1.0 - step1 * q1, step1 * p1);
    }
    let (sin_x, cos_x) = (z.re.sin(), z.re.cos());
    let (minus, plus) = (sin_x - cos_x, sin_x + cos_x);
    // sinh y and cosh y, times e^−y.
    let sinh = -0.5 * (-2.0 * z.im).exp_m1();
    let cosh = 1.0 - sinh;
    let amplitude = FRAC_1_SQRT_PI * z.sqrt().conj() / size;
    let sin = amplitude * Complex64::new(minus * cosh, plus * sinh);
    let cos = amplitude * Complex64::new(plus * cosh, -minus * sinh);
    (p0 * cos - q0 * sin, p1 * sin + q1 * cos)
}

/// J from J₀ and J₁, where `inverse` is 1/z.
#[vectorize(crate = omnifft_ir)]
fn recur_upward(order: f64, inverse: Complex64, j0: Complex64, j1: Complex64) -> Complex64 {
    let (mut previous, mut current) = (j0, j1);
    for k in 1..order as i32 {
        (previous, current) = (current, 2.0 * k as f64 * inverse * current - previous);
    }
    if order == 0.0 { j0 } else { current }
}

/// Runs the ratios J(k)/J(k − 1) down from `start`. Returns (p, g, J₁/J₀, s), where p e^g = e^`growth` Jₙ/J₀ and
/// s = Σ (−i)ᵏ J(k)/J₀ over k ≥ 1, so that exp(−iz) = J₀ (1 + 2s).
#[vectorize(crate = omnifft_ir)]
fn miller(order: f64, z: Complex64, start: f64, growth: f64) -> (Complex64, f64, Complex64, Complex64) {
    let mut pending = (growth / GROWTH_STEP).floor() * GROWTH_STEP;
    let mut product = Complex64::new((growth - pending).exp(), 0.0);
    let mut ratio = Complex64::new(0.0, 0.0);
    let mut sum = Complex64::new(0.0, 0.0);
    for index in (1..=start as i32).rev() {
        let k = index as f64;
        let denominator = 2.0 * k - z * ratio;
        let real = if denominator.re == 0.0 { CANCELLED } else { denominator.re };
        ratio = z * reciprocal(Complex64::new(real, denominator.im));
        sum = -times_i(ratio * (1.0 + sum));
        if k <= order {
            product *= ratio;
        }
        if pending > 0.0 && product.norm_sqr() < 1.0 {
            product *= EXP_GROWTH_STEP;
            pending -= GROWTH_STEP;
        }
    }
    (product, pending, ratio, sum)
}

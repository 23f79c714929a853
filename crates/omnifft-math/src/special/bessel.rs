//! Bessel functions of integer order and real argument.
//!
//! All rest on C(k − 1) + C(k + 1) = (2k/x) C(k). Upward it is stable for Y, and for J while k ≤ x. Downward it is
//! stable for J (Miller's algorithm), and runs on the ratios J(k)/J(k − 1), which need no rescaling.

use std::f64::consts::FRAC_2_PI;

use omnifft_ir::vectorize;

use super::{FRAC_1_SQRT_PI, GAMMA_MINUS_LN_2};

/// The recurrences take one step for each order, so they go no higher than this.
pub(crate) const MAX_ORDER: u32 = 1_000_000;

/// The least |x| for Hankel's expansion, whose smallest term is about exp(−2|x|).
pub(super) const ASYMPTOTIC: f64 = 20.0;

/// The exponential of anything less rounds to zero.
pub(super) const LN_UNDERFLOW: f64 = -746.0;

/// Stands in for a denominator that cancels exactly, at a zero of J.
pub(super) const CANCELLED: f64 = 1e-30;

/// Whether Jₙ(x) and Yₙ(x) would take a recurrence past [`MAX_ORDER`]. They are NaN then.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn is_past_limit(n: i32, x: f64) -> bool {
    let order = (n as f64).abs();
    order > MAX_ORDER as f64 && x.is_finite() && !is_out_of_range(order, x.abs())
}

/// The Bessel function of the first kind, Jₙ(x).
#[vectorize(crate = omnifft_ir)]
pub(crate) fn jn(n: i32, x: f64) -> f64 {
    let order = (n as f64).abs();
    let size = x.abs();
    if x.is_nan() {
        return x;
    }
    if is_past_limit(n, x) {
        return f64::NAN;
    }
    let value = if x.is_infinite() || is_out_of_range(order, size) {
        0.0
    } else if size >= ASYMPTOTIC && size >= order {
        let (j0, j1, _, _) = hankel_expansion(size);
        recur_upward(order, size, j0, j1)
    } else {
        miller(order, size)
    };
    if is_odd(order) && (n < 0) != x.is_sign_negative() { -value } else { value }
}

/// The Bessel function of the second kind, Yₙ(x).
#[vectorize(crate = omnifft_ir)]
pub(crate) fn yn(n: i32, x: f64) -> f64 {
    let order = (n as f64).abs();
    if x.is_nan() || x < 0.0 || is_past_limit(n, x) {
        return f64::NAN;
    }
    let value = if x.is_infinite() {
        0.0
    } else if x == 0.0 || is_out_of_range(order, x) {
        f64::NEG_INFINITY
    } else {
        let (y0, y1) = if x >= ASYMPTOTIC {
            let (_, _, y0, y1) = hankel_expansion(x);
            (y0, y1)
        } else {
            neumann_series(x)
        };
        recur_upward(order, x, y0, y1)
    };
    if is_odd(order) && n < 0 { -value } else { value }
}

/// Orders are held as f64, where |i32::MIN| fits.
#[vectorize(crate = omnifft_ir)]
pub(super) fn is_odd(order: f64) -> bool {
    2.0 * (0.5 * order).floor() != order
}

/// The number of terms that takes Hankel's expansion to 1e-17 at |x| ≥ [`ASYMPTOTIC`].
#[vectorize(crate = omnifft_ir)]
pub(super) fn expansion_terms(size: f64) -> i32 {
    (6.0 + 500.0 / size) as i32
}

/// The ratios a(k)/a(k − 1) = (4ν² − (2k − 1)²)/8k of the coefficients of Hankel's expansion, for ν = 0 and 1.
#[vectorize(crate = omnifft_ir)]
pub(super) fn expansion_ratios(k: i32) -> (f64, f64) {
    let odd = (2 * k - 1) as f64;
    let scale = 0.125 / k as f64;
    (-odd * odd * scale, (4.0 - odd * odd) * scale)
}

/// An order at which J has fallen to 1e-17 of its value at `reach`, which is at least |x|. Past the turning point J
/// decays as an Airy function, on the scale ∛x.
#[vectorize(crate = omnifft_ir)]
pub(super) fn miller_start(reach: f64) -> f64 {
    reach + 12.0 * reach.cbrt() + 5.0
}

/// Whether J underflows and Y overflows. Kapteyn's inequality bounds J by e^s (x/(n + s))ⁿ with s = √(n² − x²), and
/// −Y is about the reciprocal of that over √(πs/2).
#[vectorize(crate = omnifft_ir)]
fn is_out_of_range(order: f64, x: f64) -> bool {
    let s = ((order - x) * (order + x)).sqrt();
    x < order && s + order * (x / (order + s)).ln() < LN_UNDERFLOW
}

/// (J₀, J₁, Y₀, Y₁) from J + iY = √(2/πx) (P + iQ) exp i(x − νπ/2 − π/4), where P + iQ = Σ a(k) (i/x)ᵏ.
#[vectorize(crate = omnifft_ir)]
fn hankel_expansion(x: f64) -> (f64, f64, f64, f64) {
    let inverse = 1.0 / x;
    let (mut p0, mut q0, mut p1, mut q1) = (1.0, 0.0, 1.0, 0.0);
    for k in (1..=expansion_terms(x)).rev() {
        let (a0, a1) = expansion_ratios(k);
        (p0, q0) = (1.0 - a0 * inverse * q0, a0 * inverse * p0);
        (p1, q1) = (1.0 - a1 * inverse * q1, a1 * inverse * p1);
    }
    // The shift by π/4 is made after the range reduction, since x − π/4 would round.
    let (sin_x, cos_x) = (x.sin(), x.cos());
    let amplitude = FRAC_1_SQRT_PI / x.sqrt();
    let (sin, cos) = (amplitude * (sin_x - cos_x), amplitude * (sin_x + cos_x));
    (p0 * cos - q0 * sin, p1 * sin + q1 * cos, p0 * sin + q0 * cos, q1 * sin - p1 * cos)
}

/// The solution of the recurrence at `order`, from its values at 0 and 1.
#[vectorize(crate = omnifft_ir)]
fn recur_upward(order: f64, x: f64, zeroth: f64, first: f64) -> f64 {
    let (mut previous, mut current) = (zeroth, first);
    for k in 1..order as i32 {
        if current.is_infinite() {
            break;
        }
        (previous, current) = (current, (2.0 * k as f64 / x).mul_add(current, -previous));
    }
    if order == 0.0 { zeroth } else { current }
}

/// J(k)/J(k − 1) from J(k + 1)/J(k).
#[vectorize(crate = omnifft_ir)]
fn ratio_below(k: f64, x: f64, ratio: f64) -> f64 {
    let denominator = (-x).mul_add(ratio, 2.0 * k);
    x / if denominator == 0.0 { CANCELLED } else { denominator }
}

/// J as a product of ratios, normalised by 1 = J₀ + 2J₂ + 2J₄ + ….
#[vectorize(crate = omnifft_ir)]
fn miller(order: f64, x: f64) -> f64 {
    let start = miller_start(order.max(x)) as i32;
    let mut ratio = 0.0;
    let mut product = 1.0;
    // J(k) + J(k + 2) + … and J(k + 1) + J(k + 3) + …, over J(k − 1).
    let (mut near, mut far) = (0.0, 0.0);
    for index in (1..=start).rev() {
        let k = index as f64;
        ratio = ratio_below(k, x, ratio);
        (near, far) = (ratio * (1.0 + far), ratio * near);
        if k <= order {
            product *= ratio;
        }
    }
    product / (1.0 + 2.0 * far)
}

/// (Y₀, Y₁) from Neumann's series, with L = ln(x/2) + γ and sums over m ≥ 1:
///
/// - (π/2) Y₀ = L J₀ − 2 Σ (−1)ᵐ J(2m)/m
/// - (π/2) Y₁ = (L − 1) J₁ − J₀/x − Σ (−1)ᵐ (2m + 1) J(2m + 1)/(m² + m)
#[vectorize(crate = omnifft_ir)]
fn neumann_series(x: f64) -> (f64, f64) {
    let pairs = (0.5 * miller_start(x)) as i32;
    let mut odd_ratio = 0.0;
    // The tails of J₂ + J₄ + … and of the two sums, over J(2m − 2).
    let (mut norm, mut sum0, mut sum1) = (0.0, 0.0, 0.0);
    for pair in (1..=pairs).rev() {
        let m = pair as f64;
        let even_ratio = ratio_below(2.0 * m, x, odd_ratio);
        let next_ratio = ratio_below(2.0 * m - 1.0, x, even_ratio);
        let step = even_ratio * next_ratio;
        norm = step * (1.0 + norm);
        sum0 = -step * (1.0 / m + sum0);
        sum1 = -step * ((2.0 * m + 1.0) / (m * m + m) * odd_ratio + sum1);
        odd_ratio = next_ratio;
    }
    let scale = FRAC_2_PI / (1.0 + 2.0 * norm);
    let log = x.ln() + GAMMA_MINUS_LN_2;
    (scale * (log - 2.0 * sum0), scale * ((log - 1.0) * odd_ratio - sum1) - scale / x)
}

//! The inverses of the error function, of its complement and of the normal distribution function.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};

use omnifft_ir::vectorize;

use super::error_function::positive_erfcx;

/// The Maclaurin coefficients of erfinv(y)/y in y², enough for |y| ≤ 1/2. They are c(k) (√π/2)^(2k + 1)/(2k + 1), where
/// c(0) = 1 and c(k) = Σ c(m) c(k − 1 − m)/((m + 1)(2m + 1)) over m < k.
const MACLAURIN: [f64; 25] = [
    0.886226925452758,
    0.2320136665346545,
    0.12755617530559796,
    0.08655212924154754,
    0.06495961774538542,
    0.05173128198461637,
    0.04283672065179735,
    0.036465929308531625,
    0.031689005021605446,
    0.027980632964995224,
    0.02502227584119835,
    0.022609863318897576,
    0.020606780379059,
    0.018918217250778854,
    0.017476370562856548,
    0.016231500987685252,
    0.015146315063247805,
    0.014192316002509964,
    0.013347364197421297,
    0.01259400487133207,
    0.01191829593639204,
    0.011308970105922536,
    0.010756825303317957,
    0.010254274081853467,
    0.009795005770071176,
];

/// Each step cubes the error of the first guess, which is below 0.08.
const HALLEY_STEPS: i32 = 3;

/// The inverse of erf: ±∞ at ±1, and NaN beyond.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn erfinv(y: f64) -> f64 {
    invert(y, 1.0 - y.abs())
}

/// The inverse of erfc: ∞ at 0, −∞ at 2, and NaN beyond.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn erfcinv(q: f64) -> f64 {
    invert(1.0 - q, q.min(2.0 - q))
}

/// The standard normal quantile: −∞ at 0, ∞ at 1, and NaN beyond.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn normcdfinv(p: f64) -> f64 {
    SQRT_2 * invert(2.0 * p - 1.0, 2.0 * p.min(1.0 - p))
}

/// The x with erf(x) = y and erfc |x| = q. Only the lesser of |y| and q has to be exact.
#[vectorize(crate = omnifft_ir)]
fn invert(y: f64, q: f64) -> f64 {
    if q >= 0.5 {
        centre(y)
    } else if q > 0.0 {
        tail(q).copysign(y)
    } else if q == 0.0 {
        f64::INFINITY.copysign(y)
    } else {
        f64::NAN
    }
}

#[vectorize(crate = omnifft_ir)]
fn centre(y: f64) -> f64 {
    let square = y * y;
    let mut sum = 0.0;
    for k in (0..=MACLAURIN.len() as i32 - 1).rev() {
        sum = square.mul_add(sum, MACLAURIN[k as usize]);
    }
    y * sum
}

/// Halley's method on g(x) = ln(erfc(x)/q) = ln(erfcx(x)/q) − x², for which g′ = −λ and g″ = −λ(λ − 2x) with
/// λ = 2/(√π erfcx x). The first guess comes from erfcx(x) ≈ 1/(x√π).
#[vectorize(crate = omnifft_ir)]
fn tail(q: f64) -> f64 {
    let depth = -q.ln();
    let mut x = (depth - 0.5 * (PI * depth).ln()).sqrt();
    // One logarithm of the quotient is the more accurate, but the quotient overflows for the least q.
    let (divisor, offset) = if q < 1e-300 { (1.0, depth) } else { (q, 0.0) };
    for _ in 0..HALLEY_STEPS {
        let scaled = positive_erfcx(x);
        let slope = FRAC_2_SQRT_PI / scaled;
        let newton = (-x).mul_add(x, (scaled / divisor).ln() + offset) / slope;
        x += newton / (1.0 + newton * (0.5 * slope - x));
    }
    x
}

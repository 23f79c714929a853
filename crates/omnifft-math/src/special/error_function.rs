//! The scaled complementary error function, and the normal distribution function.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use omnifft_ir::vectorize;

use super::FRAC_1_SQRT_PI;

/// exp(−t²)/π at t = 1/4, 3/4, 5/4, ….
const WEIGHTS: [f64; 13] = [
    0.29902446510372366,
    0.18136750608957886,
    0.06672137678689243,
    0.014887551487783037,
    0.002014810997298772,
    0.00016538575794068584,
    8.234072037663923e-6,
    2.4864743044832886e-7,
    4.55413654670324e-9,
    5.059188713200906e-11,
    3.4088545407919113e-13,
    1.3931209375186925e-15,
    3.4532015562339372e-18,
];

/// exp(x²) erfc(x).
#[vectorize(crate = omnifft_ir)]
pub(crate) fn erfcx(x: f64) -> f64 {
    // The result overflows from −26.629, and exp(x²) only from −26.642.
    if x < -26.64 {
        return f64::INFINITY;
    }
    let right = positive_erfcx(x.abs());
    if x < 0.0 { 2.0 * exp_square(1.0, x) - right } else { right }
}

/// The standard normal distribution function, erfc(−x/√2)/2.
#[vectorize(crate = omnifft_ir)]
pub(crate) fn normcdf(x: f64) -> f64 {
    // Only erfcx sees the rounding of x/√2, and it does not magnify a relative error.
    let tail = if x.abs() > 40.0 { 0.0 } else { 0.5 * positive_erfcx(x.abs() * FRAC_1_SQRT_2) * exp_square(-0.5, x) };
    if x > 0.0 { 1.0 - tail } else { tail }
}

/// erfcx(x) = (x/π) ∫ exp(−t²)/(t² + x²) dt over the real line, for x ≥ 0.
///
/// The midpoint rule of step h = 1/2 errs by exp(−π²/h²) = 7e-18, once the poles at ±ix are accounted for: they add
/// 2 exp(x²)/(1 + exp(2πx/h)) while x < π/h. Every term is positive.
#[vectorize(crate = omnifft_ir)]
pub(super) fn positive_erfcx(x: f64) -> f64 {
    if x > 1e9 {
        return FRAC_1_SQRT_PI / x;
    }
    let mut sum = 0.0;
    for k in (0..=WEIGHTS.len() as i32 - 1).rev() {
        let t = 0.5 * k as f64 + 0.25;
        sum += WEIGHTS[k as usize] / x.mul_add(x, t * t);
    }
    let poles = if x < TAU { (x * x).exp() / (1.0 + 0.5 * (4.0 * PI * x).exp_m1()) } else { 0.0 };
    x.mul_add(sum, poles)
}

/// exp(`scale` x²) for a `scale` that is plus or minus a power of two, with the rounding of x² compensated.
#[vectorize(crate = omnifft_ir)]
fn exp_square(scale: f64, x: f64) -> f64 {
    let square = x * x;
    let rounded = (scale * square).exp();
    rounded.mul_add(scale * x.mul_add(x, -square), rounded)
}

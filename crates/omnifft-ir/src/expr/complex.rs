//! Complex arithmetic and functions in terms of real ones, with the branch cuts and special values
//! of C99's Annex G.

use num_complex::Complex;

use crate::graph::Binary;
use crate::{Expr, Real, vectorize};

/// `+`, `-`, `*` or `/`. An operand whose imaginary part is the constant 0 is treated as real, which
/// keeps infinities and signed zeros as they are, and saves work.
pub(super) fn arithmetic<T: Real>(a: Expr<Complex<T>>, op: Binary, b: Expr<Complex<T>>) -> Expr<Complex<T>> {
    let [real_a, real_b] = [a, b].map(|z| z.part(1).constant() == Some(0));
    match op {
        Binary::Add | Binary::Sub if real_b => a.re().binary(op, b.re()).with_im(a.im()),
        Binary::Add if real_a => (a.re() + b.re()).with_im(b.im()),
        Binary::Sub if real_a => (a.re() - b.re()).with_im(-b.im()),
        Binary::Mul | Binary::Div if real_b => a.binary(op, b.re()),
        Binary::Mul if real_a => b.scale(a.re()),
        Binary::Mul => a.re().mul_add(b.re(), -(a.im() * b.im())).with_im(a.re().mul_add(b.im(), a.im() * b.re())),
        Binary::Div => divide(a, b),
        _ => a.binary(op, b),
    }
}

/// a·b, where a zero wins over an infinity or a NaN.
#[vectorize(crate = crate)]
fn times<T: Real>(a: T, b: T) -> T {
    let product = a * b;
    if product.is_nan() && (a == 0 || b == 0) { 0 } else { product }
}

/// A power of 4 that brings `z` away from overflow and from the subnormals.
#[vectorize(crate = crate)]
fn safe_scale<T: Real>(z: Complex<T>) -> T {
    let size = z.re.abs().max(z.im.abs());
    if size > T::max_value() * T::epsilon() {
        0.25
    } else if size < T::min_positive_value() / T::epsilon() {
        T::epsilon().powi(-2)
    } else {
        1
    }
}

/// Smith's method divides by the larger part first, where c² + d² would overflow or vanish.
#[vectorize(crate = crate)]
fn divide<T: Real>(top: Complex<T>, bottom: Complex<T>) -> Complex<T> {
    let (top_scale, bottom_scale) = (safe_scale(top), safe_scale(bottom));
    let (mut top, mut bottom) = (top.scale(top_scale), bottom.scale(bottom_scale));
    if bottom.re.abs() < bottom.im.abs() {
        (top, bottom) = (over_i(top), over_i(bottom));
    }
    let ratio = if bottom.im == 0 || bottom.re.is_infinite() { 0 } else { bottom.im / bottom.re };
    let cross = if ratio == 0 { Complex::new(0, 0) } else { over_i(top).scale(ratio) };
    let size = if ratio == 0 { bottom.re } else { bottom.im.mul_add(ratio, bottom.re) };
    ((top + cross) / size).scale(bottom_scale / top_scale)
}

#[vectorize(crate = crate)]
fn times_i<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex::new(-z.im, z.re)
}

#[vectorize(crate = crate)]
fn over_i<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.im, -z.re)
}

#[vectorize(crate = crate)]
pub(super) fn sqrt<T: Real>(z: Complex<T>) -> Complex<T> {
    let scale = safe_scale(z);
    let scaled = z.scale(scale);
    let larger =
        if z.im.is_infinite() { T::infinity() } else { ((scaled.re.abs() + scaled.abs()) * 0.5).sqrt() / scale.sqrt() };
    let smaller = if larger == 0 || z.im.is_infinite() { larger } else { z.im.abs() / (2 * larger) };
    if z.re < 0 { Complex::new(smaller, larger.copysign(z.im)) } else { Complex::new(larger, smaller.copysign(z.im)) }
}

/// Whether eˣ is near overflow, so that it must be applied as two factors.
#[vectorize(crate = crate)]
fn is_large<T: Real>(x: T) -> bool {
    x > T::max_value().ln().floor()
}

#[vectorize(crate = crate)]
pub(super) fn exp<T: Real>(z: Complex<T>) -> Complex<T> {
    let first = (if is_large(z.re) { z.re * 0.5 } else { z.re }).exp();
    let second = if is_large(z.re) { first } else { 1 };
    let (mut re, mut im) = (first * z.im.cos() * second, first * z.im.sin() * second);
    if z.re.is_infinite() && !z.im.is_finite() {
        (re, im) = (first, first * 0);
    }
    Complex::new(re, if z.im == 0 { z.im } else { im })
}

/// The sum, and what rounding took from it.
#[vectorize(crate = crate)]
fn two_sum<T: Real>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

#[vectorize(crate = crate)]
pub(super) fn ln<T: Real>(z: Complex<T>) -> Complex<T> {
    let (xx, yy) = (z.re * z.re, z.im * z.im);
    let size = if xx + yy > 0.25 && xx + yy < 4 {
        // Near the unit circle x² + y² − 1 cancels, so it is summed with its rounding errors.
        let (partial, first_error) = two_sum(xx, -1);
        let (excess, second_error) = two_sum(partial, yy);
        let (tails, third_error) = two_sum(z.re.mul_add(z.re, -xx), z.im.mul_add(z.im, -yy));
        let (errors, fourth_error) = two_sum(first_error, tails);
        ((excess + errors) + (second_error + third_error + fourth_error)).ln_1p() * 0.5
    } else {
        let scale = safe_scale(z);
        let shift = if scale < 1 {
            T::LN_2() + T::LN_2()
        } else if scale > 1 {
            T::epsilon().powi(2).ln()
        } else {
            0
        };
        z.scale(scale).abs().ln() + shift
    };
    Complex::new(size, z.arg())
}

/// Whole exponents of up to this many bits can go by products.
const WHOLE_BITS: u32 = 7;

/// `base` to the low bits of `count`, by squaring. It is unrolled, since a loop would keep it out of a transform's hooks.
fn by_products<T: Real>(mut base: Expr<Complex<T>>, count: Expr<u32>) -> Expr<Complex<T>> {
    let mut product = (count & 1).equal(1).select(base, Complex::from(T::one()));
    for bit in 1..WHOLE_BITS {
        base = base * base;
        product = (count & (1u32 << bit)).not_equal(0).select(product * base, product);
    }
    product
}

#[vectorize(crate = crate)]
pub(super) fn pow<T: Real>(base: Complex<T>, exponent: Complex<T>) -> Complex<T> {
    if exponent == 0 {
        return 1;
    }
    let (log, count) = (ln(base), exponent.re.abs());
    let is_whole = exponent.im == 0 && count == count.floor() && (count as u32) >> WHOLE_BITS == 0;
    // Products are exact where the result can be. Their error grows with the exponent, and that of the logarithm
    // with exponent·log, which is less for a base near 1.
    if is_whole && (count <= 16 || log.norm_sqr() >= 0.0625) {
        let product = by_products(base, count as u32);
        let size = product.re.abs().max(product.im.abs());
        if size.is_finite() && size >= T::min_positive_value() {
            return if exponent.re < 0 { product.recip() } else { product };
        }
    }
    let re = times(exponent.re, log.re) - times(exponent.im, log.im);
    let im = times(exponent.re, log.im) + times(exponent.im, log.re);
    exp(Complex::new(re, im))
}

/// (a·cos y, b·sin y), where a and b are cosh x and sinh x if `even`, and else the other way round.
#[vectorize(crate = crate)]
fn hyperbolic<T: Real>(z: Complex<T>, even: bool) -> Complex<T> {
    let large = is_large(z.re.abs());
    let x = if large { z.re * 0.5 } else { z.re };
    let (a, b) = if even { (x.cosh(), x.sinh()) } else { (x.sinh(), x.cosh()) };
    let second = if large { 2 * x.cosh() } else { 1 };
    let re = if z.re.is_infinite() && !z.im.is_finite() { a } else { times(a, z.im.cos()) * second };
    let im = if z.im == 0 { z.im * T::one().copysign(b) } else { times(b, z.im.sin()) * second };
    Complex::new(re, im)
}

#[vectorize(crate = crate)]
pub(super) fn sinh<T: Real>(z: Complex<T>) -> Complex<T> {
    hyperbolic(z, false)
}

#[vectorize(crate = crate)]
pub(super) fn cosh<T: Real>(z: Complex<T>) -> Complex<T> {
    hyperbolic(z, true)
}

/// Kahan's form: with t = tan y and s = sinh x, ((1 + t²)·s·√(1 + s²) + i·t) / (1 + (1 + t²)·s²).
#[vectorize(crate = crate)]
pub(super) fn tanh<T: Real>(z: Complex<T>) -> Complex<T> {
    let (t, s) = (z.im.tan(), z.re.sinh());
    let secant_squared = t.mul_add(t, 1);
    // From where e^(−2|x|) is below the last bit, the real part is ±1.
    let (re, im) = if z.re.abs() * 2 - 4 > -T::epsilon().ln() {
        let decay = (-z.re.abs()).exp();
        let turn = if z.re.is_infinite() && !z.im.is_finite() { 0 } else { t / secant_squared };
        (if turn.is_nan() { turn } else { T::one().copysign(z.re) }, 4 * turn * decay * decay)
    } else {
        let bottom = (secant_squared * s).mul_add(s, 1);
        (secant_squared * s * s.mul_add(s, 1).sqrt() / bottom, t / bottom)
    };
    Complex::new(if z.re == 0 { z.re } else { re }, if z.im == 0 { z.im } else { im })
}

#[vectorize(crate = crate)]
pub(super) fn sin<T: Real>(z: Complex<T>) -> Complex<T> {
    over_i(sinh(times_i(z)))
}

#[vectorize(crate = crate)]
pub(super) fn cos<T: Real>(z: Complex<T>) -> Complex<T> {
    cosh(times_i(z))
}

#[vectorize(crate = crate)]
pub(super) fn tan<T: Real>(z: Complex<T>) -> Complex<T> {
    over_i(tanh(times_i(z)))
}

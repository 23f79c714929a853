//! What a `#[vectorize]` function can say. Each is checked against the same text as plain Rust.

use omnifft::prelude::*;
use omnifft::vectorize::{repeat, ufunc};
use omnifft::{Complex, Complex32, Expr, Integer, Number, Real, Scheme, View, math, vectorize};
use omnifft_tests::{Outcome, SMALL_DEVICES, Tests, add, assert_invalid, assert_within};

pub fn add(tests: &mut Tests) {
    add!(tests, SMALL_DEVICES: branches, loops, generics, calls, integers, casts);
    add!(tests, once: recursion_is_an_error);
}

/// Defines each function twice: in `kernel` as a kernel, and in `plain` as it stands.
macro_rules! twice {
    ($($function:item)*) => {
        mod kernel {
            use super::*;
            $(#[vectorize] $function)*
        }
        mod plain {
            use super::*;
            $($function)*
        }
    };
}

const WEIGHTS: [f32; 4] = [0.5, -1.0, 2.0, 8.0];
const LIMIT: i32 = 50;

twice! {
    pub fn classify(x: i32, y: i32) -> (i32, bool) {
        if x == y {
            return (-1, true);
        }
        let mut score = 0;
        let (low, high) = if x < y { (x, y) } else { (y, x) };
        if low < 0 && high > 0 || !(high >= -LIMIT / 10 || x == 7 * y) {
            score += 100;
            let score = score * 2;
            if x > 2 {
                return (score, false);
            }
        } else if high % 2 != 0 {
            score -= high;
        } else {
            score = low << 2;
        }
        (score + 1, score > 0)
    }

    pub fn escape(c: Complex32, rounds: u32) -> (u32, f32) {
        let (mut z, mut count) = (Complex32::new(0.0, 0.0), 0);
        for _ in 0..rounds {
            z = Complex32::new(z.re * z.re - z.im * z.im, 2.0 * z.re * z.im) + c;
            if z.norm_sqr() > 4.0 {
                break;
            }
            count += 1;
        }
        (count, (0.5f32 * z).im)
    }

    pub fn nested(n: i32, wanted: i32) -> i32 {
        let mut total = 0;
        for i in (1..=n).rev() {
            if i % 3 == 0 {
                continue;
            }
            for j in -2..i {
                if i * j == wanted {
                    return 1000 * i + total;
                }
                if j > 4 {
                    break;
                }
                total += j ^ i;
            }
            total -= 1;
        }
        total
    }

    pub fn guarded(x: u8, huge: u64) -> u64 {
        let mut sum = 0;
        // Elements that skip the branch would loop for centuries.
        if huge < 100 {
            for k in 0..huge {
                sum += k;
            }
        }
        for k in x..=u8::MAX {
            sum += k as u64;
        }
        sum
    }

    #[allow(clippy::needless_range_loop)]
    pub fn horner(x: f32, degree: u8) -> f32 {
        let mut value = WEIGHTS[(degree % 4) as usize];
        for k in 0..WEIGHTS.len() {
            value = value * x + WEIGHTS[k] * f32::abs(x);
        }
        value
    }
}

/// Asserts that a function of two arguments agrees with its plain form on every pair.
macro_rules! agree {
    ($function:ident, $xs:expr, $ys:expr, $results:pat => $as_vec:expr) => {{
        let (xs, ys): (Vec<_>, Vec<_>) = $xs.flat_map(|x| $ys.map(move |y| (x, y))).unzip();
        let $results = kernel::$function.apply((&xs, &ys))?;
        let expected: Vec<_> = xs.iter().zip(&ys).map(|(&x, &y)| plain::$function(x, y)).collect();
        assert_eq!($as_vec.into_iter().collect::<Vec<_>>(), expected);
    }};
}

fn branches(_: &Scheme) -> Outcome {
    agree!(classify, -9..9, -9..9, (a, b) => a.to_vec()?.into_iter().zip(b.to_vec()?));
    Ok(())
}

pub fn loops(_: &Scheme) -> Outcome {
    let points = (0..300).map(|k| Complex32::new(k as f32 / 120.0 - 2.0, 0.3));
    agree!(escape, points, [0, 1, 60].into_iter(), (a, b) => a.to_vec()?.into_iter().zip(b.to_vec()?));
    agree!(nested, -1..14, -5..40, a => a.to_vec()?);
    agree!(guarded, [0, 254, 255].into_iter(), [0, 5, u64::MAX].into_iter(), a => a.to_vec()?);
    agree!(horner, (0..20).map(|k| k as f32 * 0.37 - 3.0), 0..9, a => a.to_vec()?);
    let factorial = |n: Expr<u64>| repeat(Expr::constant(0)..n, Expr::constant(1u64), |k, product| product * (k + 1));
    assert_eq!(factorial.apply(&[0, 5, 20])?.to_vec()?, [1, 120, 2_432_902_008_176_640_000]);
    assert_eq!((|i: Expr<i8>| Expr::lookup(&WEIGHTS, i)).apply(&[1, 4, -1])?.to_vec()?, [-1.0, 8.0, 8.0]);
    Ok(())
}

#[vectorize]
fn polynomial<T: Number>(x: T, y: T) -> T {
    let (factor, mut total) = (3, 1);
    for k in 0..3 {
        total += factor * x * k as T;
    }
    if total > y { total - y } else { (2 * y).abs() / 4 }
}

#[vectorize]
fn soft_clip<T: Real>(x: T, limit: T) -> T {
    if x.abs() < limit { x } else { limit * (x / limit).tanh() }
}

#[vectorize]
fn byte<T: Number>(x: T) -> T {
    x.clamp(0, 255) * x.signum()
}

#[vectorize]
fn assorted<T: Real>(z: Complex<T>, bits: u8) -> (T, f64, u8) {
    (z.powf(2.0).norm() / (2.0 * T::PI()).floor(), f64::from(bits), bits.rotate_left(4).rotate_right(9))
}

fn generics(_: &Scheme) -> Outcome {
    assert_eq!(byte.apply(View::new(&[0u16, 300]))?.to_vec()?, [0, 255]);
    assert_invalid(byte.apply(5i8), "255, which does not fit i8");
    let (size, wide, turned) = assorted.apply((Complex::new(0.0f64, 6.0), 0x12))?;
    assert!((size - 6.0).abs() < 1e-13 && (wide, turned) == (18.0, 0x90));
    assert_eq!(polynomial.apply((&[1, -2], 5))?.to_vec()?, [5, 2]);
    assert_eq!(polynomial.apply((&[1.0f32, -2.0], 5.0))?.to_vec()?, [5.0, 2.5]);
    assert_eq!(polynomial.apply((&[1.0f64, -2.0], 5.0))?.to_vec()?, [5.0, 2.5]);
    assert_within(&soft_clip.apply((&[0.25f32, -1.0], 0.5))?, &[0.25, -0.5 * 2f64.tanh()], 3.0);
    Ok(())
}

#[vectorize]
fn mixed<T: Real>(x: T) -> (T, i32) {
    let (fraction, exponent) = math::frexp(soft_clip(x, 1e9));
    (
        math::ldexp((2.0 * fraction).floor(), 3) + polynomial(x, 0),
        math::convert::<i32, _, _>(x, math::Rounding::Up) + exponent,
    )
}

fn calls(_: &Scheme) -> Outcome {
    assert_eq!(mixed.apply(2.5f64)?, (31.5, 5));
    let triangle = ufunc(|n: Expr<u64>| kernel::guarded(Expr::constant(255), n));
    let outer = |n: Expr<u64>| triangle.apply(n) + triangle.apply(n + 1);
    assert_eq!(outer.apply(&[3, 200])?.to_vec()?, [519, 510]);
    Ok(())
}

#[vectorize]
fn operators<T: Integer>(a: T, b: T) -> (T, T, T, T, T, u32) {
    let counts = a.leading_zeros() + (a.count_ones() << 8) + (b.trailing_zeros() << 16) + (((a < b) as u32) << 24);
    (
        a * b + (-a - b.abs()),
        a / b,
        a % b,
        (a << b) ^ (!a >> b),
        a.max(b).reverse_bits() | a.mul_high(b) & a.pow(5),
        counts,
    )
}

fn integers(_: &Scheme) -> Outcome {
    macro_rules! check {
        ($($type:ident)*) => {$({
            let edges = [0, 1, 2, 7, 100, -1i8 as $type, -7i8 as $type, $type::MIN, $type::MAX, $type::MAX / 3];
            let (a, b): (Vec<$type>, Vec<$type>) = edges.iter().flat_map(|&a| edges.map(|b| (a, b))).unzip();
            let results = operators.apply((&a, &b))?;
            let columns = [results.0.to_vec()?, results.1.to_vec()?, results.2.to_vec()?, results.3.to_vec()?, results.4.to_vec()?];
            for (k, counts) in results.5.to_vec()?.into_iter().enumerate() {
                let (a, b) = (a[k], b[k]);
                let high = ((a as i128).wrapping_mul(b as i128) >> $type::BITS) as $type;
                let expected = [
                    a.wrapping_mul(b).wrapping_sub(a).wrapping_sub((b as i128).unsigned_abs() as $type),
                    if b == 0 { 0 } else { a.wrapping_div(b) },
                    a.checked_rem(b).unwrap_or(0),
                    a.wrapping_shl(b as u32) ^ (!a).wrapping_shr(b as u32),
                    a.max(b).reverse_bits() | high & a.wrapping_pow(5),
                ];
                assert_eq!(columns.each_ref().map(|column| column[k]), expected, "{a} and {b}");
                assert_eq!(counts.to_le_bytes().map(u32::from), [a.leading_zeros(), a.count_ones(), b.trailing_zeros(), (a < b).into()]);
            }
        })*};
    }
    check!(i8 i16 i32 i64 u8 u16 u32 u64);
    Ok(())
}

#[allow(clippy::unnecessary_cast)]
fn casts(_: &Scheme) -> Outcome {
    let sources = [0.0, -0.0, 0.9, -1.5, 127.5, 200.0, -129.0, 7e4, -3e9, 5e9, 1e19, -1e30, f64::INFINITY, f64::NAN];
    macro_rules! check {
        ($($from:ident)*) => {$(
            check!($from => i8 u8 i16 u16 i32 f32);
            check!($from => u32 i64 u64 f64 u8 i8);
        )*};
        ($from:ident => $($to:ident)*) => {{
            let values = sources.map(|value| value as $from);
            let ($($to,)*) = (|x: Expr<$from>| ($(x.cast::<$to>(),)*)).apply(&values)?;
            // As text, NaN equals itself and −0 differs from 0.
            $(assert_eq!(format!("{:?}", $to.to_vec()?), format!("{:?}", values.map(|value| value as $to)), "{values:?}");)*
        }};
    }
    check!(f32 f64 i8 u16 i32 u64);
    let truth = |x: Expr<f32>, flag: Expr<bool>| {
        (x.cast::<bool>() ^ flag, flag.cast::<f32>() + (!flag).cast::<i64>().cast::<f32>() * 5.0)
    };
    let (bools, floats) = truth.apply((&[-0.0, 0.5, f32::NAN], &[false, true, false]))?;
    assert_eq!((bools.to_vec()?, floats.to_vec()?), (vec![false, false, true], vec![5.0, 1.0, 5.0]));
    Ok(())
}

#[vectorize]
fn ping(x: f32) -> f32 {
    if x < 1.0 { x } else { pong(x - 1.0) + pong(x - 2.0) }
}

#[vectorize]
fn pong(x: f32) -> f32 {
    ping(x) * ping(x / 2.0)
}

fn recursion_is_an_error() -> Outcome {
    assert_invalid(ping.apply(&[3.0]), "cannot be recursive");
    assert_invalid(omnifft::fuse(|x: Expr<f32>| pong(x).rfft()).apply(&[3.0]), "cannot be recursive");
    assert_eq!(soft_clip.apply((0.0f32, 1.0))?, 0.0, "the next trace starts afresh");
    Ok(())
}

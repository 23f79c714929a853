//! The results that C99's Annex G and CUDA's manual spell out, for functions whose reference is a table.

use std::f64::consts::{FRAC_PI_2, PI};

use omnifft::prelude::*;
use omnifft::{Complex, Complex64, Expr, Real, Scheme, math};
use omnifft_tests::{Outcome, assert_invalid};

use super::samples::Outcomes;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Asserts that each part is within 2 ULP, which leaves no room in zeros, infinities and NaN.
fn check<T: Real + Outcomes>(name: &str, argument: impl std::fmt::Debug, actual: &[T], expected: &[f64]) {
    let agrees = |(&actual, &expected): (&T, &f64)| {
        actual.distance(T::narrow(expected), 0.0) <= if expected.is_normal() { 2.0 } else { 0.0 }
    };
    assert!(actual.iter().zip(expected).all(agrees), "{name}({argument:?}) is {actual:?}, not {expected:?}");
}

fn complex_in<T: Real + Outcomes>() -> Outcome {
    let z = |[re, im]: [f64; 2]| Complex::new(T::narrow(re), T::narrow(im));
    macro_rules! cases {
        ($($function:ident: $($($argument:expr),+ => $expected:expr);*;;)*) => {$($({
            let value = math::$function($(&[z($argument)]),+)?.item()?;
            check(stringify!($function), [$($argument),+], &[value.re, value.im], &$expected);
        })*)*};
    }
    cases! {
        sqrt: [-4.0, -0.0] => [0.0, -2.0]; [-4.0, 0.0] => [0.0, 2.0]; [-0.0, -0.0] => [0.0, -0.0];
            [NAN, -INF] => [INF, -INF]; [-INF, 1.0] => [0.0, INF]; [INF, -1.0] => [INF, -0.0]; [INF, NAN] => [INF, NAN];
            [1.0, NAN] => [NAN, NAN];;
        log: [-1.0, -0.0] => [0.0, -PI]; [-1.0, 0.0] => [0.0, PI]; [-0.0, 0.0] => [-INF, PI]; [0.0, -0.0] => [-INF, -0.0];
            [1.0, INF] => [INF, FRAC_PI_2]; [INF, NAN] => [INF, NAN]; [NAN, 1.0] => [NAN, NAN];;
        exp: [0.0, -0.0] => [1.0, -0.0]; [INF, 0.0] => [INF, 0.0]; [1e4, 0.0] => [INF, 0.0]; [-INF, 2.0] => [-0.0, 0.0];
            [INF, 2.0] => [-INF, INF]; [-INF, INF] => [0.0, 0.0]; [INF, NAN] => [INF, NAN]; [NAN, -0.0] => [NAN, -0.0];
            [1.0, INF] => [NAN, NAN];;
        sinh: [-0.0, 0.0] => [-0.0, 0.0]; [0.0, INF] => [0.0, NAN]; [-INF, 0.0] => [-INF, 0.0]; [INF, 2.0] => [-INF, INF];
            [INF, NAN] => [INF, NAN]; [NAN, 0.0] => [NAN, 0.0];;
        cosh: [0.0, 0.0] => [1.0, 0.0]; [-1e4, 0.0] => [INF, -0.0]; [0.0, NAN] => [NAN, 0.0]; [INF, INF] => [INF, NAN];;
        tanh: [1000.0, 0.0] => [1.0, 0.0]; [-0.0, 0.0] => [-0.0, 0.0]; [-INF, 2.0] => [-1.0, -0.0]; [INF, NAN] => [1.0, 0.0];
            [NAN, -0.0] => [NAN, -0.0]; [100.0, INF] => [NAN, NAN];;
        sin: [-0.0, 0.0] => [-0.0, 0.0]; [0.0, 1e4] => [0.0, INF];;
        cos: [0.0, 0.0] => [1.0, -0.0];;
        tan: [0.0, -1000.0] => [0.0, -1.0];;
        pow: [0.0, 0.0], [0.0, 0.0] => [1.0, 0.0]; [0.0, 0.0], [2.0, 1.0] => [0.0, 0.0]; [4.0, 0.0], [0.5, 0.0] => [2.0, 0.0];;
        divide: [1e-23, 0.0], [1e-23, 0.0] => [1.0, 0.0]; [1.0, -1.0], [0.0, 0.0] => [INF, -INF];
            [1.0, 1.0], [INF, INF] => [0.0, 0.0]; [INF, INF], [1.0, 0.0] => [INF, INF]; [1.0, 1.0], [NAN, 0.0] => [NAN, NAN];;
    }
    let (huge, tiny) = (T::max_value(), T::min_positive_value() * T::epsilon());
    for z in [Complex::new(huge, huge), Complex::new(tiny, -tiny)] {
        assert_eq!(math::divide(&[z], &[z])?.item()?, Complex::from(T::one()));
    }
    assert_eq!(math::powi(&[z([1.0, 1.0])], &[0, 8, -2])?.to_vec()?, [[1.0, 0.0], [16.0, 0.0], [0.0, -0.5]].map(z));
    Ok(())
}

pub fn complex(_: &Scheme) -> Outcome {
    complex_in::<f32>().and_then(|()| complex_in::<f64>())
}

pub fn real(_: &Scheme) -> Outcome {
    macro_rules! cases {
        ($($function:ident($($order:literal)?): $arguments:expr => $expected:expr;)*) => {$(
            check(stringify!($function), $arguments, &math::$function($(&[$order; 6],)? &$arguments)?.to_vec()?, &$expected);
        )*};
    }
    cases! {
        erfinv(): [-0.0, 1.0, -1.0, 1.5, INF, NAN] => [-0.0, INF, -INF, NAN, NAN, NAN];
        erfcinv(): [0.0, 1.0, 2.0, -0.1, 2.5, NAN] => [INF, 0.0, -INF, NAN, NAN, NAN];
        erfcx(): [0.0, INF, -INF, -1e300, 1e300, NAN] => [1.0, 0.0, INF, INF, 5.641895835477563e-301, NAN];
        normcdf(): [0.0, INF, -INF, 1e300, -1e300, NAN] => [0.5, 1.0, 0.0, 1.0, 0.0, NAN];
        normcdfinv(): [0.0, 0.5, 1.0, -0.1, 1.5, NAN] => [-INF, 0.0, INF, NAN, NAN, NAN];
        jn(0): [0.0, -0.0, 5e-324, INF, -INF, NAN] => [1.0, 1.0, 1.0, 0.0, 0.0, NAN];
        jn(1): [0.0, -0.0, 1e-323, -2e-300, INF, NAN] => [0.0, -0.0, 5e-324, -1e-300, 0.0, NAN];
        jn(2_000_000_000): [0.0, 1.0, 1e6, 1e-300, INF, NAN] => [0.0, 0.0, 0.0, 0.0, 0.0, NAN];
        yn(29): [0.0, 1e-300, -1.0, INF, -INF, NAN] => [-INF, -INF, NAN, 0.0, NAN, NAN];
    }
    Ok(())
}

/// Every power of a small Gaussian integer that the type holds, and their reciprocals where those are exact.
fn whole_powers_in<T: Real>() -> Outcome {
    let (mut bases, mut exponents, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    let narrow = |z: Complex64| Complex::new(T::narrow(z.re), T::narrow(z.im));
    for base in (-5i32..=5).flat_map(|re| (-3..=3).map(move |im| Complex::new(re, im))) {
        let powers = (0..100).map(|n| (n, Complex64::new(base.re.into(), base.im.into()).powi(n)));
        for (n, power) in powers.take_while(|(_, power)| power.l1_norm() < 1e6) {
            let has_exact_reciprocal = (base.re * base.re + base.im * base.im).count_ones() == 1;
            for (n, power) in [(n, power), (-n, power.inv())].into_iter().take(1 + usize::from(has_exact_reciprocal)) {
                bases.push(narrow(Complex64::new(base.re.into(), base.im.into())));
                exponents.push(narrow(f64::from(n).into()));
                expected.push(narrow(power));
            }
        }
    }
    let actual = math::pow(&bases, &exponents)?.to_vec()?;
    assert_eq!(
        (0..actual.len()).find(|&at| actual[at] != expected[at]).map(|at| (bases[at], exponents[at], actual[at])),
        None
    );
    let real = Vec::from_iter((0..bases.len()).filter(|&at| bases[at].im == T::zero()));
    let parts = |values: &[Complex<T>]| Vec::from_iter(real.iter().map(|&at| values[at].re));
    assert_eq!(math::pow(&parts(&bases), &parts(&exponents))?.to_vec()?, parts(&expected));
    Ok(())
}

pub fn whole_powers(_: &Scheme) -> Outcome {
    whole_powers_in::<f32>().and_then(|()| whole_powers_in::<f64>())
}

pub fn orders_past_the_limit(_: &Scheme) -> Outcome {
    assert_invalid(math::jn(10_000_000, 2e7), "within ±1000000");
    assert_invalid(math::yn(&[2, -10_000_000], &[2e7]), "within ±1000000");
    assert_invalid(math::jn(i32::MIN, &[Complex64::new(3e9, 1.0)]), "within ±1000000");
    assert!((|x: Expr<f64>| math::jn(10_000_000, x)).apply(&[2e7])?.item()?.is_nan());
    Ok(())
}

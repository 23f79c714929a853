//! The error, gamma and Bessel functions. Those in `special` compute in `f64` whatever the type.

use num_complex::{Complex, Complex64};
use omnifft_ir::{Real, Signal};

use crate::special;

functions! {
    /// The error function.
    fn erf<T: Real>(x: T) -> T { x.erf() }
    /// 1 − erf(x), accurate for large x.
    fn erfc<T: Real>(x: T) -> T { x.erfc() }
    /// exp(x²)·erfc(x).
    fn erfcx<T: Real>(x: T) -> T { special::erfcx(x as f64) as T }
    /// The inverse of [`erf`].
    fn erfinv<T: Real>(x: T) -> T { special::erfinv(x as f64) as T }
    /// The inverse of [`erfc`].
    fn erfcinv<T: Real>(x: T) -> T { special::erfcinv(x as f64) as T }
    /// The distribution function of the standard normal distribution.
    fn normcdf<T: Real>(x: T) -> T { special::normcdf(x as f64) as T }
    /// The inverse of [`normcdf`].
    fn normcdfinv<T: Real>(p: T) -> T { special::normcdfinv(p as f64) as T }
    /// Γ(x).
    fn tgamma<T: Real>(x: T) -> T { x.gamma() }
    /// log |Γ(x)|.
    fn lgamma<T: Real>(x: T) -> T { x.ln_gamma() }
    /// The Bessel function of the first kind of order 0.
    fn j0<T: Real>(x: T) -> T { special::jn(0, x as f64) as T }
    /// The Bessel function of the first kind of order 1.
    fn j1<T: Real>(x: T) -> T { special::jn(1, x as f64) as T }
    /// The Bessel function of the first kind of order `n`, of a real or a complex argument.
    fn jn<T: Signal>(n: i32, x: T) -> T {
        if T::DTYPE.is_complex() { special::complex_jn(n, x as Complex64) as T } else { special::jn(n, x as f64) as T }
    }
    /// The Bessel function of the second kind of order 0.
    fn y0<T: Real>(x: T) -> T { special::yn(0, x as f64) as T }
    /// The Bessel function of the second kind of order 1.
    fn y1<T: Real>(x: T) -> T { special::yn(1, x as f64) as T }
    /// The Bessel function of the second kind of order `n`.
    fn yn<T: Real>(n: i32, x: T) -> T { special::yn(n, x as f64) as T }
    /// The Hankel functions of the first kind of orders 0 and 1, with the cut on the negative real axis.
    fn hankel01<T: Real>(z: Complex<T>) -> Complex<T>, Complex<T> {
        let (h0, h1) = special::hankel1_01(z as Complex64);
        (h0 as Complex<T>, h1 as Complex<T>)
    }
}

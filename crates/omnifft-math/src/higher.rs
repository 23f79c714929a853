//! The error, gamma and Bessel functions. Those in `special` compute in `f64` whatever the type.

use num_complex::{Complex, Complex64};
use omnifft_ir::{Expr, Real, Signal, vectorize};
use omnifft_vectorize::{Applied, Kind, Operand, Refusal, Vectorized};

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
    /// The Bessel function of the second kind of order 0.
    fn y0<T: Real>(x: T) -> T { special::yn(0, x as f64) as T }
    /// The Bessel function of the second kind of order 1.
    fn y1<T: Real>(x: T) -> T { special::yn(1, x as f64) as T }
    /// The Hankel functions of the first kind of orders 0 and 1, with the cut on the negative real axis.
    fn hankel01<T: Real>(z: Complex<T>) -> Complex<T>, Complex<T> {
        let (h0, h1) = special::hankel1_01(z as Complex64);
        (h0 as Complex<T>, h1 as Complex<T>)
    }
}

/// The Bessel function of the first kind of order `n`, of a real or a complex argument.
///
/// An order beyond ±1,000,000 is an error, unless the result is sure to be 0 or infinite. Inside a kernel it gives NaN.
pub fn jn<T: Signal, K: Kind, L: Kind>(n: impl Operand<i32, K>, x: impl Operand<T, L>) -> Applied<K::With<L>, Expr<T>> {
    #[vectorize(crate = omnifft_ir)]
    fn kernel<T: Signal>(n: i32, x: T) -> T {
        if T::DTYPE.is_complex() { special::complex_jn(n, x as Complex64) as T } else { special::jn(n, x as f64) as T }
    }
    within_order_limit(kernel::<T>, n, x)
}

/// The Bessel function of the second kind of order `n`, with the limit of [`jn`].
pub fn yn<T: Real, K: Kind, L: Kind>(n: impl Operand<i32, K>, x: impl Operand<T, L>) -> Applied<K::With<L>, Expr<T>> {
    #[vectorize(crate = omnifft_ir)]
    fn kernel<T: Real>(n: i32, x: T) -> T {
        special::yn(n, x as f64) as T
    }
    within_order_limit(kernel::<T>, n, x)
}

/// Applies a Bessel function, unless an order is too high for its argument.
fn within_order_limit<T: Signal, K: Kind, L: Kind>(
    function: impl Vectorized<(i32, T), Expr<T>>,
    n: impl Operand<i32, K>,
    x: impl Operand<T, L>,
) -> Applied<K::With<L>, Expr<T>> {
    fn is_past_limit<T: Signal>(n: Expr<i32>, x: Expr<T>) -> Expr<bool> {
        match T::DTYPE.is_complex() {
            true => special::complex_is_past_limit(n, x.cast()),
            false => special::is_past_limit(n, x.cast()),
        }
    }
    let may_be_past = n.number().is_none_or(|n| n.unsigned_abs() > special::MAX_ORDER);
    let message = || format!("a Bessel function's order must lie within ±{}", special::MAX_ORDER);
    let refusal = may_be_past.then_some(Refusal { applies: is_past_limit::<T>, message });
    <K::With<L>>::apply_unless::<_, (K, L), _>(&function, &(n, x), refusal)
}

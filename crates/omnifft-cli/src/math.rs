//! The part of `omnifft verify` that checks a device's elementary functions against the standard library's.

use omnifft::prelude::*;
use omnifft::{DType, Error, Expr, Real, math};

const ARGUMENTS: usize = 4096;

/// A name, the loosest of its bounds in the manual, the function on the device, and the reference.
type Function<T> = (&'static str, f64, fn(Expr<T>, Expr<T>) -> Expr<T>, fn(f64, f64) -> f64);

fn functions<T: Real>() -> [Function<T>; 14] {
    let loosest_in_opencl = if T::DTYPE == DType::F32 { 3.0 } else { 0.0 };
    [
        ("divide", loosest_in_opencl, |x, y| x / y, |x, y| x / y),
        ("sqrt", loosest_in_opencl, |x, _| x.sqrt(), |x, _| x.sqrt()),
        ("exp", 3.0, |_, y| y.exp(), |_, y| y.exp()),
        ("log", 3.0, |x, _| x.ln(), |x, _| x.ln()),
        ("log10", 3.0, |x, _| x.log10(), |x, _| x.log10()),
        ("cbrt", 2.0, |x, _| x.cbrt(), |x, _| x.cbrt()),
        ("pow", 16.0, |x, y| math::pow(x, y), f64::powf),
        ("hypot", 4.0, |x, y| x.hypot(y), f64::hypot),
        ("sin", 4.0, |x, _| x.sin(), |x, _| x.sin()),
        ("cos", 4.0, |x, _| x.cos(), |x, _| x.cos()),
        ("tan", 5.0, |x, _| x.tan(), |x, _| x.tan()),
        ("atan2", 6.0, |x, y| y.atan2(x), |x, y| y.atan2(x)),
        ("sinh", 4.0, |_, y| y.sinh(), |_, y| y.sinh()),
        ("tanh", 5.0, |_, y| y.tanh(), |_, y| y.tanh()),
    ]
}

/// What came of the checks of one type.
pub struct Checked {
    pub count: usize,
    pub failures: Vec<String>,
}

/// Checks each function in `T` on the current scheme, with x from 2⁻¹⁰ to 2¹⁰ and y from −8 to 8. It gives nothing if
/// `T` is `f64` and the device has none.
pub fn check<T: Real>() -> omnifft::Result<Option<Checked>> {
    let spread = |step: f64| (1..=ARGUMENTS).map(move |at| 2.0 * (at as f64 * step).fract() - 1.0);
    let xs = Vec::from_iter(spread(2f64.sqrt()).map(|t| T::narrow((10.0 * t).exp2())));
    let ys = Vec::from_iter(spread(3f64.sqrt()).map(|t| T::narrow(8.0 * t)));
    // In `f64` the reference has an error of its own.
    let allowance = if T::DTYPE == DType::F64 { 2.0 } else { 0.0 };
    let mut checked = Checked { count: 0, failures: Vec::new() };
    for (name, bound, function, reference) in functions::<T>() {
        let results = match function.apply((&xs, &ys)) {
            Err(Error::Unsupported(_)) if T::DTYPE == DType::F64 && checked.count == 0 => return Ok(None),
            results => results?.to_vec()?,
        };
        let errors = xs.iter().zip(&ys).zip(results).map(|((&x, &y), result)| {
            let expected = T::narrow(reference(x.widen(), y.widen())).widen();
            let unit = expected.abs().log2().floor().exp2() * T::epsilon().widen();
            ((result.widen() - expected).abs() / unit, x, y)
        });
        let mut beyond = errors.filter(|(error, ..)| error.is_nan() || *error > bound + allowance);
        checked.failures.extend(beyond.next().map(|(error, x, y)| {
            format!("FAILED {name} in {}: an error of {error:.1} ULP is above {bound}, at x = {x}, y = {y}", T::DTYPE)
        }));
        checked.count += 1;
    }
    Ok(Some(checked))
}

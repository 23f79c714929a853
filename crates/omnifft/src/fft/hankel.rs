//! The fast Hankel transform.

use crate::prelude::*;
use crate::{Array, AsView, Expr, Hankel, Real, Result, fuse};

/// The Hankel transform along the last axis, of samples at logarithmically spaced points.
///
/// For a(r) it gives A(k) = ∫ a(r)·J_μ(kr)·k dr, with a taken to be periodic in ln r. If the order and the bias make
/// the transform singular, the constant term is left out, as in SciPy.
///
/// ```
/// use omnifft::{Hankel, fft};
///
/// // r·exp(−r²/2) is its own transform of order 0.
/// let points: Vec<f64> = (0..256).map(|j| ((j as f64 - 127.5) * 0.1).exp()).collect();
/// let samples: Vec<f64> = points.iter().map(|r| r * (-r * r / 2.0).exp()).collect();
/// let transformed = fft::fht(&samples, Hankel::new(0.1, 0.0))?.to_vec()?;
/// assert!((transformed[128] - samples[128]).abs() < 1e-5);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn fht<T: Real>(data: &(impl AsView<Element = T> + ?Sized), hankel: Hankel) -> Result<Array<T>> {
    fuse(move |samples: Expr<T>| samples.fht(hankel)).apply(data.as_view())
}

/// The inverse of [`fht`] with the same parameters.
pub fn ifht<T: Real>(data: &(impl AsView<Element = T> + ?Sized), hankel: Hankel) -> Result<Array<T>> {
    fuse(move |samples: Expr<T>| samples.ifht(hankel)).apply(data.as_view())
}

/// The offset nearest to `hankel`'s own at which the transform rings least.
pub fn fhtoffset(hankel: Hankel) -> Result<f64> {
    hankel.low_ringing_offset()
}

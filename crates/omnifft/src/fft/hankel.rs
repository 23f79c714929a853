//! The fast Hankel transform.

use omnifft_core::invalid;

use super::{Options, options};
use crate::prelude::*;
use crate::{Array, AsView, Expr, Hankel, Norm, Real, Result, View, fuse};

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
    options().fht(data, hankel)
}

/// The inverse of [`fht`] with the same parameters.
pub fn ifht<T: Real>(data: &(impl AsView<Element = T> + ?Sized), hankel: Hankel) -> Result<Array<T>> {
    options().ifht(data, hankel)
}

/// The offset nearest to `hankel`'s own at which the transform rings least.
pub fn fhtoffset(hankel: Hankel) -> Result<f64> {
    hankel.low_ringing_offset()
}

impl Options {
    /// [`fht`] with these options' axis and scheme.
    pub fn fht<T: Real>(&self, data: &(impl AsView<Element = T> + ?Sized), hankel: Hankel) -> Result<Array<T>> {
        self.along_axis(data.as_view(), |samples| samples.fht(hankel))
    }

    /// [`ifht`] with these options' axis and scheme.
    pub fn ifht<T: Real>(&self, data: &(impl AsView<Element = T> + ?Sized), hankel: Hankel) -> Result<Array<T>> {
        self.along_axis(data.as_view(), |samples| samples.ifht(hankel))
    }

    fn along_axis<T: Real>(&self, data: View<'_, T>, transform: impl Fn(Expr<T>) -> Expr<T>) -> Result<Array<T>> {
        let axes = self.axes_of(data.shape().len());
        let (&[axis], None, Norm::Backward) = (axes.as_deref().unwrap_or(&[-1]), &self.shape, self.norm) else {
            return Err(invalid!("a Hankel transform has one axis, and takes no `n`, `shape` or `norm`"));
        };
        let function = fuse(|samples: Expr<T>| transform(samples.swap_axes(axis, -1)).swap_axes(axis, -1));
        self.with_site(&data, |site| site.scheme.run(|| function.apply(&data)))
    }
}

//! Signal processing with SciPy's values, written with [`fuse`](crate::fuse()).
//!
//! Each function takes real or complex data of either precision, runs on the active scheme, and returns a
//! new [`Array`]. But for [`convolve`] and [`correlate`], it works along the last axis, and any others
//! are a batch. [`FirFilter`], [`StftFilter`] and [`Channelizer`] take a stream in chunks.
//!
//! ```
//! use omnifft::signal::{self, Mode, Segments};
//!
//! let smooth = signal::convolve(&[1.0, 2.0, 3.0], &[0.5, 0.5], Mode::Valid)?;
//! assert_eq!(smooth.shape(), [2]);
//!
//! let tone: Vec<f32> = (0..8000).map(|i| (i as f32 * std::f32::consts::FRAC_PI_4).sin()).collect();
//! let segments = Segments::new(256).sample_rate(8000.0);
//! let loudest = omnifft::vectorize::argmax(&segments.welch(&tone)?)?.item()?;
//! assert_eq!(segments.frequencies::<f32>()?[loudest as usize], 1000.0);
//! # Ok::<(), omnifft::Error>(())
//! ```

mod convolution;
mod czt;
mod fourier;
mod gaps;
mod mel;
mod power;
mod range;
mod segments;
mod settings;
mod stream;
mod window;

pub use self::convolution::{Mode, convolve, convolve_axis, correlate, correlate_axis};
pub use self::czt::czt;
pub use self::fourier::{hilbert, resample};
pub use self::mel::MelBands;
pub(crate) use self::range::{size, unit};
pub use self::segments::{Average, Detrend, Scaling, Segments};
pub use self::stream::{Channelizer, FirFilter, StftFilter};
pub use self::window::Window;
use crate::prelude::*;
use crate::{Array, Element, Expr, Norm, Result, Scheme, Signal, View};

/// The transform of a signal: the half spectrum if it is real.
pub(crate) fn spectrum<T: Signal>(signal: Expr<T>, axes: &[isize], norm: Norm) -> Expr<T::Spectrum> {
    if T::DTYPE.is_complex() { signal.fftn(axes, norm) } else { signal.re().rfftn(axes, norm).cast() }
}

/// The inverse of [`spectrum`], with `len` samples along the last of `axes`.
pub(crate) fn restore<T: Signal>(spectrum: Expr<T::Spectrum>, axes: &[isize], len: usize, norm: Norm) -> Expr<T> {
    if T::DTYPE.is_complex() { spectrum.ifftn(axes, norm).cast() } else { spectrum.irfftn(axes, len, norm).cast() }
}

/// The bins that [`spectrum`] gives for `len` samples.
pub(crate) fn bins<T: Signal>(len: usize) -> usize {
    if T::DTYPE.is_complex() { len } else { len / 2 + 1 }
}

/// The length of the last axis.
pub(crate) fn samples<T: Element>(name: &str, data: &View<'_, T>) -> Result<usize> {
    let len = data.shape().last().copied().filter(|&len| len > 0);
    len.ok_or_else(|| {
        omnifft_core::invalid!("{name} needs at least one sample along its last axis, got shape {:?}", data.shape())
    })
}

/// A table of `len` values, on the scheme that a call on `data` runs on.
fn table<T: Element, U: Element>(data: &View<'_, U>, len: usize, value: impl Fn(usize) -> T) -> Result<Array<T>> {
    let mut values = omnifft_core::internal::try_vec(len)?;
    values.extend((0..len).map(value));
    Scheme::for_operands([data.scheme()])?.run(|| Array::from_data(&values))
}

//! Operations that reshape a whole spectrum.

use omnifft_core::invalid;

use super::{restore, samples, spectrum};
use crate::prelude::*;
use crate::{Array, AsView, Complex, Expr, Norm, Real, Result, Signal, fuse};

fn constant<T: Real>(value: f64) -> Expr<T> {
    T::narrow(value).into()
}

/// The analytic signal, as `scipy.signal.hilbert` gives it. Its imaginary part is the Hilbert transform, and its
/// magnitude is the envelope.
pub fn hilbert<T: Real>(signal: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<Complex<T>>> {
    let signal = signal.as_view();
    let len = samples("hilbert", &signal)? as u64;
    let analytic = fuse(|x: Expr<T>| {
        let (spectrum, bin) = (x.fft(), x.indices(-1));
        let inner = (bin * 2).less(len).select(constant::<T>(2.0), constant(0.0));
        spectrum.scale((bin.equal(0) | (bin * 2).equal(len)).select(constant(1.0), inner)).ifft()
    });
    analytic.apply(&signal)
}

/// The periodic signal at `len` evenly spaced points, as `scipy.signal.resample` gives it.
pub fn resample<T: Signal>(signal: &(impl AsView<Element = T> + ?Sized), len: usize) -> Result<Array<T>> {
    let signal = signal.as_view();
    let had = samples("resample", &signal)?;
    if len == 0 {
        return Err(invalid!("resample needs a new length of at least 1"));
    }
    let half = had.min(len) / 2;
    // An even length has one bin for the two highest frequencies. Going up it is split, and going down they meet in it.
    let highest = match (had.min(len) % 2 == 0, T::DTYPE.is_complex()) {
        (true, true) if len >= had => 0.5,
        (true, false) if len != had => [2.0, 0.5][usize::from(len > had)],
        _ => 1.0,
    };
    let resampled = fuse(|x: Expr<T>| {
        let bins = spectrum(x, &[-1], Norm::Forward);
        let weight = bins.indices(-1).equal(half as u64).select(constant::<T::Real>(highest), constant(1.0));
        let (bins, low) = (bins.scale(weight), bins.scale(weight).slice(-1, ..=half));
        let kept = if T::DTYPE.is_complex() {
            low.pad_to(len) + bins.slice(-1, had - half..).pad(-1, len - half, 0)
        } else {
            low
        };
        restore::<T>(kept, &[-1], len, Norm::Forward)
    });
    resampled.apply(&signal)
}

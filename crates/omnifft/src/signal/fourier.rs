//! Operations that reshape a whole spectrum.

use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;
use omnifft_core::invalid;

use super::{restore, samples, spectrum, table};
use crate::fft::next_fast_len;
use crate::prelude::*;
use crate::{Array, AsView, Complex, Complex64, Expr, Norm, Real, Result, Signal, fuse};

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

/// The chirp z-transform, as `scipy.signal.czt` gives it: Σ x\[n\]·z⁻ⁿ at the `points` points z = `start`·`ratio`⁻ᵏ.
///
/// With no `ratio` they go evenly round a circle, so that a `start` of 1 gives the FFT. A ratio off the unit
/// circle loses accuracy fast, since it is raised to half the square of the length.
pub fn czt<T: Signal>(
    signal: &(impl AsView<Element = T> + ?Sized),
    points: usize,
    ratio: Option<Complex64>,
    start: Complex64,
) -> Result<Array<T::Spectrum>> {
    let signal = signal.as_view();
    let len = samples("czt", &signal)?;
    if points == 0 || !ratio.into_iter().chain([start]).all(|z| z.is_finite() && z != Complex64::ZERO) {
        return Err(invalid!(
            "czt needs at least one point, and a finite ratio and start other than 0, got {points}, {ratio:?} and {start}"
        ));
    }
    // With nk = (n² + k² − (k − n)²)/2, the sum is a convolution between two chirps.
    let padded = next_fast_len(points.saturating_add(len - 1))?;
    let chirp = |k: usize| match ratio {
        None => root_of_unity(k as u128 * k as u128, 2 * points, Direction::Forward),
        Some(ratio) => (ratio.ln() * ((k as f64).powi(2) / 2.0)).exp(),
    };
    let narrow = |z: Complex64| Complex::<T::Real>::new(Real::narrow(z.re), Real::narrow(z.im));
    let filter = table(&signal, points + len - 1, |at| narrow(chirp(at.abs_diff(len - 1)).inv()))?;
    let before = table(&signal, len, |n| narrow(chirp(n) * (start.ln() * -(n as f64)).exp()))?;
    let after = table(&signal, points, |k| narrow(chirp(k)))?;
    type Table<T> = Expr<Complex<<T as Signal>::Real>>;
    let transform = fuse(|x: Expr<T>, before: Table<T>, filter: Table<T>, after: Table<T>| {
        let weighted: Table<T> = x.cast::<Complex<T::Real>>() * before;
        let convolved = (weighted.pad_to(padded).fft() * filter.pad_to(padded).fft()).ifft();
        (convolved.slice(-1, len - 1..len - 1 + points) * after).cast::<T::Spectrum>()
    });
    transform.apply((&signal, &before, &filter, &after))
}

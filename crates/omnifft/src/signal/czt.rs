//! The chirp z-transform.
//!
//! With a ratio w and a start a, it is X\[k\] = Σ x\[n\]·a⁻ⁿ·wⁿᵏ. Since nk = (n² + k² − (k − n)²)/2, that is a convolution
//! between two chirps. Off the unit circle the chirps grow as |w|^(n²/2), and the convolution's rounding would swamp its
//! smaller results. So the sum is cut into tiles over which they stay near 1. With n = n₀ + j and k = k₀ + i,
//!
//! a⁻ⁿ·wⁿᵏ = (a⁻ʲ·w^(j·k₀))·wʲⁱ·(a^(−n₀)·w^(n₀·k)),
//!
//! so each tile is a short transform in j and i, between two factors.

use num_traits::Float;
use omnifft_core::backend::Direction;
use omnifft_core::internal::root_of_unity;
use omnifft_core::invalid;

use super::{samples, table};
use crate::fft::next_fast_len;
use crate::prelude::*;
use crate::{Array, AsView, Complex, Complex64, Expr, Real, Result, Signal, View, fuse};

/// The most values that the factors after the tiles may have, if there are several tiles.
const MAX_FACTORS: usize = 1 << 26;

/// The points of a transform, by the logarithms of w and a.
struct Spiral {
    /// `None` stands for exactly one turn in all the points.
    ln_ratio: Option<Complex64>,
    ln_start: Complex64,
    points: usize,
}

impl Spiral {
    /// a⁻ⁿ·w^(`halves`/2).
    fn factor(&self, n: usize, halves: u128) -> Complex64 {
        let ln_power = self.ln_start * -(n as f64);
        match self.ln_ratio {
            None => ln_power.exp() * root_of_unity(halves, 2 * self.points, Direction::Forward),
            Some(ln_ratio) => (ln_power + ln_ratio * (halves as f64 / 2.0)).exp(),
        }
    }

    /// The side of a tile over which a chirp's size changes by at most √e.
    fn tile(&self) -> usize {
        (self.ln_ratio.map_or(0.0, |ln_ratio| ln_ratio.re.abs()).sqrt().recip() as usize).max(1)
    }
}

/// A table of this shape, unless a value is too large for `T`.
fn factors<T: Signal>(
    signal: &View<'_, T>,
    shape: &[usize],
    value: impl Fn(usize) -> Complex64,
) -> Result<Array<Complex<T::Real>>> {
    let overflows = std::cell::Cell::new(false);
    let narrowed = |at: usize| {
        let Complex64 { re, im } = value(at);
        let factor = Complex::<T::Real>::new(Real::narrow(re), Real::narrow(im));
        overflows.set(overflows.get() || !(factor.re.is_finite() && factor.im.is_finite()));
        factor
    };
    let factors = table(signal, shape.iter().product(), narrowed)?.reshape(shape)?;
    match overflows.get() {
        false => Ok(factors),
        true => Err(invalid!(
            "the powers z⁻ⁿ of this czt are outside the range of {}; keep the points nearer the unit circle",
            T::DTYPE.part()
        )),
    }
}

/// The chirp z-transform, as `scipy.signal.czt` gives it: Σ x\[n\]·z⁻ⁿ at the `points` points z = `start`·`ratio`⁻ᵏ.
///
/// With no `ratio` they go evenly round a circle, so that a `start` of 1 gives the FFT. Off the unit circle the time and
/// the memory grow as samples·points·√|ln |`ratio`||, and that must be below 2²⁶.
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
    let spiral = Spiral { ln_ratio: ratio.map(Complex64::ln), ln_start: start.ln(), points };
    // A tile takes `width` samples to `height` points.
    let (width, height) = (spiral.tile().min(len), spiral.tile().min(points));
    let (across, down) = (len.div_ceil(width), points.div_ceil(height));
    if across > 1 && across.saturating_mul(points) > MAX_FACTORS {
        return Err(invalid!(
            "czt of {len} samples at {points} points needs a ratio nearer the unit circle than {ratio:?}"
        ));
    }
    let padded = next_fast_len(height.saturating_add(width - 1))?;
    let halves = |square: usize, n: usize, k: usize| (square as u128).pow(2) + 2 * n as u128 * k as u128;
    let filter =
        factors(&signal, &[height + width - 1], |at| spiral.factor(0, halves(at.abs_diff(width - 1), 0, 0)).inv())?;
    let before = factors(&signal, &[down, width], |at| {
        let (j, first_k) = (at % width, at / width * height);
        spiral.factor(j, halves(j, j, first_k))
    })?;
    let after = factors(&signal, &[across, points], |at| {
        let (k, first_n) = (at % points, at / points * width);
        spiral.factor(first_n, halves(k % height, first_n, k))
    })?;
    type Table<T> = Expr<Complex<<T as Signal>::Real>>;
    let transform = fuse(|x: Expr<T>, before: Table<T>, filter: Table<T>, after: Table<T>| {
        let tiles: Table<T> =
            x.pad_to(across * width).frames(width, width).new_axis(-2).cast::<Complex<T::Real>>() * before;
        let convolved = (tiles.pad_to(padded).fft() * filter.pad_to(padded).fft()).ifft();
        let terms = convolved.slice(-1, width - 1..width - 1 + height).merge_axes(-2).slice(-1, ..points) * after;
        if across == 1 { terms.merge_axes(-2).cast::<T::Spectrum>() } else { terms.sum(-2).cast() }
    });
    transform.apply((&signal, &before, &filter, &after))
}

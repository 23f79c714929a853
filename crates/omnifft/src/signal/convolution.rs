//! Convolution and correlation by FFT.

use std::ops::Range;

use omnifft_core::internal::{SharedKey, fetch_shortcut, resolve_axes};
use omnifft_core::invalid;

use super::gaps::{can_count, confined, is_spoilt};
use super::{restore, spectrum};
use crate::fft::next_fast_len;
use crate::prelude::*;
use crate::{Array, AsView, Axes, Expr, Fused, Norm, Result, Signal, fuse};

/// Which part of a convolution or a correlation to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Every point at which the two overlap.
    Full,
    /// The middle of that, as long as the first along the axes that are convolved.
    Same,
    /// The points at which one lies wholly within the other.
    Valid,
}

/// A signal of up to this many blocks is transformed whole, since their overlap and the last one's padding would cost more.
const MIN_BLOCKS: usize = 4;

/// The length of overlap-save's blocks for a filter of `taps`. Most of each is then new, and it still fits in cache.
pub(super) fn block_len(taps: usize) -> usize {
    (4 * taps).next_power_of_two().max(1024)
}

/// The first `count` points at which `taps` lie wholly within `signal` followed by zeros, by overlap-save.
/// The signal has `len` samples along its last axis, and `filter` is the taps' spectrum over a `block`.
pub(super) fn overlap_save<T: Signal>(
    (signal, len): (Expr<T>, usize),
    (filter, taps): (Expr<T::Spectrum>, usize),
    block: usize,
    count: usize,
) -> Expr<T> {
    let hop = block - (taps - 1);
    let needed = count.next_multiple_of(hop) + taps - 1;
    let frames = signal.slice(-1, ..len.min(needed)).pad_to(needed).frames(block, hop);
    let filtered = restore::<T>(spectrum(frames, &[-1], Norm::None) * filter.new_axis(-2), &[-1], block, Norm::None);
    filtered.slice(-1, taps - 1..).merge_axes(-2).slice(-1, ..count)
}

/// The spectrum that [`overlap_save`] takes. It carries the scaling of both transforms.
pub(super) fn block_filter<T: Signal>(taps: Expr<T>, block: usize) -> Expr<T::Spectrum> {
    spectrum(taps.pad_to(block), &[-1], Norm::Forward)
}

/// The part of the full result that `mode` keeps along each axis. Those that are not `named` are kept whole, and `axes`
/// are the named ones along which both arrays are longer than 1.
fn kept(shapes: [&[usize]; 2], named: &[usize], axes: &[usize], mode: Mode) -> Result<Vec<Range<usize>>> {
    let [a, b] = shapes;
    if mode == Mode::Valid && axes.iter().any(|&at| a[at] < b[at]) && axes.iter().any(|&at| a[at] > b[at]) {
        return Err(invalid!(
            "in valid mode one array must be at least as long as the other along every axis, got {a:?} and {b:?}"
        ));
    }
    let along = |axis: usize| {
        let (a, b, convolved) = (a[axis], b[axis], axes.contains(&axis));
        let full = if convolved {
            a + b - 1
        } else if a == 1 {
            b
        } else {
            a
        };
        let len = match mode {
            Mode::Same if named.contains(&axis) => a,
            Mode::Valid if convolved => a.abs_diff(b) + 1,
            _ => full,
        };
        (full - len) / 2..(full - len) / 2 + len
    };
    Ok((0..a.len()).map(along).collect())
}

/// A convolution of two arrays with given shapes.
struct Filter<T: Signal> {
    function: Fused<(T, T), Expr<T>>,
    /// Those along which it is more than a product.
    axes: Vec<isize>,
    /// How many results along those come from one transform.
    hop: usize,
}

fn design<T: Signal>(shapes: [&[usize]; 2], named: &[usize], mode: Mode, correlates: bool) -> Result<Filter<T>> {
    let [a, b] = shapes;
    if named.iter().any(|&axis| a[axis] == 0 || b[axis] == 0) {
        return Err(invalid!("the two arrays need at least one value along each axis, got shapes {a:?} and {b:?}"));
    }
    // Along an axis on which either has one value, a convolution is a product.
    let mut axes: Vec<usize> = named.iter().copied().filter(|&axis| a[axis] > 1 && b[axis] > 1).collect();
    axes.sort_unstable();
    let (kept, signed) = (kept(shapes, named, &axes, mode)?, Vec::from_iter(axes.iter().map(|&axis| axis as isize)));
    // What wraps around may land anywhere but in the part that is kept. Real transforms like an even length.
    let least = |axis: usize| (a[axis] + b[axis] - 1 - kept[axis].start).max(kept[axis].end).max(a[axis]).max(b[axis]);
    let lens = axes.iter().map(|&axis| Ok(2 * next_fast_len(least(axis).div_ceil(2))?)).collect::<Result<Vec<_>>>()?;
    let crop = |full: Expr<T>, done: Option<usize>| {
        let others = (0..a.len()).filter(|&axis| Some(axis) != done);
        others.fold(full, |part, axis| part.slice(axis as isize, kept[axis].clone()))
    };
    // A long signal and a short filter along one axis alone go in blocks.
    let (len, taps) = axes.last().map_or((1, 1), |&last| (a[last].max(b[last]), a[last].min(b[last])));
    let block = Some(block_len(taps)).filter(|&block| len > MIN_BLOCKS * block && axes.len() == 1);
    let function = fuse(|x: Expr<T>, mut y: Expr<T>| {
        if correlates {
            y = named.iter().fold(y, |y, &axis| y.step_by(axis as isize, -1)).conj();
        }
        let Some(&last) = axes.last() else { return crop(x * y, None) };
        let (long, short) = if a[last] < b[last] { (y, x) } else { (x, y) };
        if let Some(block) = block {
            let lead = taps - 1 - kept[last].start.min(taps - 1);
            let skipped = kept[last].start.saturating_sub(taps - 1);
            let [long, short] = [long, short].map(|x| x.swap_axes(last as isize, -1));
            let signal = (long.slice(-1, skipped..).pad(-1, lead, 0), len - skipped + lead);
            let filtered = overlap_save(signal, (block_filter(short, block), taps), block, kept[last].len());
            return crop(filtered.swap_axes(last as isize, -1), Some(last));
        }
        let padded = |x: Expr<T>| signed.iter().zip(&lens).fold(x, |x, (&axis, &len)| x.pad_axis_to(axis, len));
        let product = spectrum(padded(long), &signed, Norm::None) * spectrum(padded(short), &signed, Norm::Forward);
        crop(restore(product, &signed, lens[lens.len() - 1], Norm::None), None)
    });
    Ok(Filter { function, axes: signed, hop: block.map_or(usize::MAX, |block| block - (taps - 1)) })
}

fn filter<T: Signal>(
    first: &(impl AsView<Element = T> + ?Sized),
    second: &(impl AsView<Element = T> + ?Sized),
    (mode, named): (Mode, impl Axes),
    correlates: bool,
) -> Result<Array<T>> {
    let (first, second) = (first.as_view(), second.as_view());
    let shapes @ [a, b] = [first.shape(), second.shape()];
    if a.len() != b.len() {
        return Err(invalid!("the two arrays need the same number of axes, got shapes {a:?} and {b:?}"));
    }
    let named = resolve_axes(named.list().as_deref(), a.len())?;
    // Tracing takes as long as convolving some thousands of samples, so the plan cache keeps the result.
    let mut key =
        SharedKey::from_slice(&[u64::from_le_bytes(*b"convolve"), T::DTYPE as u64, mode as u64, correlates.into()]);
    key.extend([a.len()].iter().chain(a).chain(b).chain(&named).map(|&number| number as u64));
    let Filter { function, axes, hop } = &*fetch_shortcut(&key, || design::<T>(shapes, &named, mode, correlates))?;

    let result = function.apply((&first, &second))?;
    let terms = axes.iter().map(|&axis| a[axis as usize].min(b[axis as usize])).product();
    if axes.is_empty() || !can_count::<T>(terms) || !is_spoilt(&result, axes, *hop)? {
        return Ok(result);
    }
    result.scheme().run(|| confined([&first, &second], |x, y| function.apply((x, y))))
}

/// The convolution of two arrays over all their axes, as `scipy.signal.fftconvolve` gives it.
///
/// A long signal and a short filter go by overlap-save. As with any FFT, errors are relative to the largest
/// values. A NaN or an infinity reaches only the results that have it in a term, as in `numpy.convolve`.
pub fn convolve<T: Signal>(
    first: &(impl AsView<Element = T> + ?Sized),
    second: &(impl AsView<Element = T> + ?Sized),
    mode: Mode,
) -> Result<Array<T>> {
    convolve_axis(first, second, mode, ..)
}

/// [`convolve`] along one axis or several. The others are broadcast, but both arrays need the same number of axes.
pub fn convolve_axis<T: Signal>(
    first: &(impl AsView<Element = T> + ?Sized),
    second: &(impl AsView<Element = T> + ?Sized),
    mode: Mode,
    axes: impl Axes,
) -> Result<Array<T>> {
    filter(first, second, (mode, axes), false)
}

/// The cross-correlation over all axes, as `scipy.signal.correlate` gives it: the convolution with the
/// second array reversed and conjugated.
pub fn correlate<T: Signal>(
    first: &(impl AsView<Element = T> + ?Sized),
    second: &(impl AsView<Element = T> + ?Sized),
    mode: Mode,
) -> Result<Array<T>> {
    correlate_axis(first, second, mode, ..)
}

/// [`correlate`] along one axis or several. The others are broadcast, but both arrays need the same number of axes.
pub fn correlate_axis<T: Signal>(
    first: &(impl AsView<Element = T> + ?Sized),
    second: &(impl AsView<Element = T> + ?Sized),
    mode: Mode,
    axes: impl Axes,
) -> Result<Array<T>> {
    filter(first, second, (mode, axes), true)
}

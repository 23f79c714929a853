//! Frequencies, shifts and fast lengths.

use omnifft_core::internal::{resolve_axis, try_vec};
use omnifft_core::invalid;

use super::{Options, options};
use crate::vectorize::Vectorized;
use crate::{Array, AsView, Element, Expr, Real, Result, View, ViewMut};

fn frequencies<T: Real>(n: usize, spacing: T, count: usize, bin: impl Fn(usize) -> f64) -> Result<Vec<T>> {
    if n == 0 || !spacing.is_finite() || spacing.is_zero() {
        return Err(invalid!(
            "frequencies need a length of at least 1 and a finite spacing other than 0, got {n} and {spacing}"
        ));
    }
    let mut values = try_vec(count)?;
    values.extend((0..count).map(|index| T::narrow(bin(index) / (n as f64 * spacing.widen()))));
    Ok(values)
}

/// The frequency of each bin of [`fft`](super::fft()) for `n` samples that are `spacing` apart.
///
/// ```
/// assert_eq!(omnifft::fft::fftfreq(4, 0.5)?, [0.0, 0.5, -1.0, -0.5]);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn fftfreq<T: Real>(n: usize, spacing: T) -> Result<Vec<T>> {
    frequencies(n, spacing, n, |k| if k < n.div_ceil(2) { k as f64 } else { -((n - k) as f64) })
}

/// The frequency of each bin of [`rfft`](super::rfft) for `n` samples that are `spacing` apart.
///
/// ```
/// assert_eq!(omnifft::fft::rfftfreq(4, 0.5)?, [0.0, 0.5, 1.0]);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn rfftfreq<T: Real>(n: usize, spacing: T) -> Result<Vec<T>> {
    frequencies(n, spacing, n / 2 + 1, |k| k as f64)
}

/// The least length from `n` up that has no prime factor above 7, which every backend does fast.
///
/// ```
/// assert_eq!(omnifft::fft::next_fast_len(1009)?, 1024);
/// assert_eq!(omnifft::fft::next_fast_len(44099)?, 44100);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn next_fast_len(n: usize) -> Result<usize> {
    /// The least multiple of `product` by `primes` that reaches `n`.
    fn least(n: usize, product: usize, primes: &[usize]) -> Option<usize> {
        let Some((&prime, others)) = primes.split_first() else {
            return n.div_ceil(product).checked_next_power_of_two()?.checked_mul(product);
        };
        let powers = std::iter::successors(Some(product), |&power| power.checked_mul(prime).filter(|_| power < n));
        powers.filter_map(|power| least(n, power, others)).min()
    }
    least(n, 1, &[7, 5, 3]).ok_or_else(|| invalid!("no fast length from {n} up fits in a usize"))
}

/// The greatest length up to `n` that has no prime factor above 7.
///
/// ```
/// assert_eq!(omnifft::fft::prev_fast_len(1009)?, 1008);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn prev_fast_len(n: usize) -> Result<usize> {
    /// The greatest multiple of `product` by `primes` that stays within `n`.
    fn greatest(n: usize, product: usize, primes: &[usize]) -> Option<usize> {
        let Some((&prime, others)) = primes.split_first() else {
            return Some(product << (n / product).checked_ilog2()?);
        };
        let powers = std::iter::successors(Some(product), |&power| power.checked_mul(prime).filter(|&next| next <= n));
        powers.filter_map(|power| greatest(n, power, others)).max()
    }
    greatest(n, 1, &[7, 5, 3]).ok_or_else(|| invalid!("no transform has a length of {n} or less"))
}

/// Moves frequency 0 to the middle of every axis.
///
/// ```
/// assert_eq!(omnifft::fft::fftshift(&[0.0, 1.0, 2.0, -2.0, -1.0])?.to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
/// # Ok::<(), omnifft::Error>(())
/// ```
pub fn fftshift<T: Element>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
    options().fftshift(data)
}

/// The inverse of [`fftshift`], from which it differs at odd lengths.
pub fn ifftshift<T: Element>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
    options().ifftshift(data)
}

/// Copies `from` to `to`, rolled to the right by each axis's shift.
fn roll<T: Element>(from: View<'_, T>, mut to: ViewMut<'_, T>, shifts: &[(isize, usize)]) -> Result<()> {
    let Some((&(axis, shift), others)) = shifts.split_first() else {
        return (|x: Expr<T>| x).apply_into(&from, &mut to);
    };
    let kept = from.shape()[axis as usize] - shift;
    roll(from.clone().slice(axis, kept..)?, crate::AsViewMut::as_view_mut(&mut to).slice(axis, ..shift)?, others)?;
    roll(from.slice(axis, ..kept)?, to.slice(axis, shift..)?, others)
}

impl Options {
    /// [`fftshift`] along these options' axes.
    pub fn fftshift<T: Element>(&self, data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
        self.shift(data.as_view(), |len| len / 2)
    }

    /// [`ifftshift`] along these options' axes.
    pub fn ifftshift<T: Element>(&self, data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
        self.shift(data.as_view(), |len| len.div_ceil(2))
    }

    fn shift<T: Element>(&self, data: View<'_, T>, amount: fn(usize) -> usize) -> Result<Array<T>> {
        if self.shape.is_some() {
            return Err(invalid!("a shift does not crop or pad, so it takes no `n` or `shape`"));
        }
        let shape = data.shape();
        let axes = self.axes_of(shape.len()).unwrap_or_else(|| (0..shape.len() as isize).collect());
        let mut shifts: Vec<(isize, usize)> = Vec::new();
        for &axis in &axes {
            let axis = resolve_axis(axis, shape.len())?;
            if shifts.iter().any(|&(earlier, _)| earlier == axis as isize) {
                return Err(invalid!("axes {axes:?} name axis {axis} twice"));
            }
            shifts.push((axis as isize, amount(shape[axis])));
        }
        shifts.retain(|&(axis, _)| shape[axis as usize] > 1 && !data.is_empty());
        self.with_site(&data, |site| {
            let rolled = |from: View<'_, T>, shifts: &[(isize, usize)]| -> Result<Array<T>> {
                let mut to = site.array(shape)?;
                site.scheme.run(|| roll(from, to.view_mut(), shifts)).map(|()| to)
            };
            // Each axis doubles the number of blocks to copy, so a pass takes only a few.
            let mut passes = shifts.chunks(4);
            let first = rolled(data.clone(), passes.next().unwrap_or_default())?;
            passes.try_fold(first, |shifted, shifts| rolled(shifted.view(), shifts))
        })
    }
}

//! Shapes and strides, apart from any memory.

use std::ops::{Bound, Range, RangeBounds};

use smallvec::{SmallVec, smallvec};

use super::for_each_offset;
use crate::support::sort::sort_few_by_key;
use crate::{Result, invalid};

/// One value per axis, with no allocation at the usual ranks.
pub(crate) type PerAxis<T> = SmallVec<[T; 6]>;

pub(crate) const MAX_RANK: usize = 32;

/// Counts and offsets stay below this, so that no element type overflows a size in bytes.
const MAX_ELEMENTS: usize = isize::MAX as usize / 32;

/// Where the elements of an array lie relative to its first one, counted in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(crate) shape: PerAxis<usize>,
    pub(crate) strides: PerAxis<isize>,
}

/// The index of `axis`, which counts from the end if it is negative.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let index = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    index
        .filter(|&index| index < rank)
        .ok_or_else(|| invalid!("axis {axis} is out of range for an array of rank {rank}"))
}

/// The indices of `axes`, none of which may be named twice. `None` stands for all.
pub fn resolve_axes(axes: Option<&[isize]>, rank: usize) -> Result<PerAxis<usize>> {
    let Some(axes) = axes else { return Ok((0..rank).collect()) };
    axes.iter().try_fold(PerAxis::new(), |mut resolved, &axis| match resolve_axis(axis, rank)? {
        index if resolved.contains(&index) => Err(invalid!("axes {axes:?} name axis {index} twice")),
        index => {
            resolved.push(index);
            Ok(resolved)
        }
    })
}

/// [`resolve_axes`] as one bit for each axis.
#[inline]
pub fn axes_mask(axes: Option<&[isize]>, rank: usize) -> Result<u32> {
    match axes {
        None => Ok(((1u64 << rank.min(MAX_RANK)) - 1) as u32),
        Some(_) => Ok(resolve_axes(axes, rank)?.iter().fold(0, |mask, axis| mask | 1 << axis.min(&(MAX_RANK - 1)))),
    }
}

/// `range` as the indices that it has of an `axis` of length `len`.
pub fn resolve_range(range: impl RangeBounds<usize>, axis: isize, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(invalid!("range {start}..{end} does not fit axis {axis}, which has length {len}"));
    }
    Ok(start..end)
}

/// The shape that NumPy's broadcasting makes of `a` and `b`.
pub fn broadcast_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(invalid!("shapes {a:?} and {b:?} cannot be broadcast together"));
        }
    }
    Ok(shape)
}

/// The values of the axes whose bits are set in `axes`.
#[inline]
pub(crate) fn pick_axes<V: Copy>(values: &[V], axes: u32) -> PerAxis<V> {
    let mut picked = PerAxis::new();
    (0..values.len()).filter(|axis| axes >> axis & 1 == 1).for_each(|axis| picked.push(values[axis]));
    picked
}

/// The strides of `shape` in C order.
pub(crate) fn packed_strides(shape: &[usize]) -> PerAxis<isize> {
    let mut strides: PerAxis<isize> = smallvec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis].max(1) as isize;
    }
    strides
}

fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_RANK {
        return Err(invalid!("an array has at most {MAX_RANK} axes, got {}", shape.len()));
    }
    match shape.iter().try_fold(1usize, |count, &len| count.checked_mul(len.max(1))) {
        Some(..=MAX_ELEMENTS) => Ok(()),
        _ => Err(invalid!("shape {shape:?} is too large: its size in bytes overflows")),
    }
}

impl Layout {
    /// `len` neighbouring elements that exist in memory.
    #[inline]
    pub(crate) fn line(len: usize) -> Self {
        Self { shape: SmallVec::from_buf_and_len([len; 6], 1), strides: SmallVec::from_buf_and_len([1; 6], 1) }
    }

    /// `shape` in C order, with no gaps.
    pub fn packed(shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        Ok(Self { shape: shape.into(), strides: packed_strides(shape) })
    }

    pub(crate) fn strided(shape: &[usize], strides: &[isize]) -> Result<Self> {
        check_shape(shape)?;
        if shape.len() != strides.len() {
            return Err(invalid!("shape {shape:?} needs {} strides, got {strides:?}", shape.len()));
        }
        let reach = shape.iter().zip(strides).try_fold(0usize, |reach, (&len, stride)| {
            reach.checked_add(stride.unsigned_abs().checked_mul(len.max(2) - 1)?)
        });
        match reach {
            Some(..=MAX_ELEMENTS) => Ok(Self { shape: shape.into(), strides: strides.into() }),
            _ => Err(invalid!("shape {shape:?} with strides {strides:?} is too large: its size in bytes overflows")),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements follow one another in C order.
    #[inline]
    pub(crate) fn is_packed(&self) -> bool {
        let mut expected = 1;
        let in_order = self.axes().rev().all(|(len, stride)| {
            let fits = len == 1 || stride == expected;
            expected *= len as isize;
            fits
        });
        in_order || self.len() == 0
    }

    /// The offset of the lowest element, and the number of places from there to the highest.
    pub(crate) fn span(&self) -> (isize, usize) {
        if self.len() == 0 {
            return (0, 0);
        }
        self.axes().fold((0, 1), |(low, places), (len, stride)| {
            let reach = stride * (len as isize - 1);
            (low + reach.min(0), places + reach.unsigned_abs())
        })
    }

    /// The axes from the largest stride to the smallest.
    pub(crate) fn memory_order(&self) -> PerAxis<usize> {
        let mut order: PerAxis<usize> = (0..self.shape.len()).collect();
        sort_few_by_key(&mut order, |&axis| {
            (self.shape[axis] > 1, std::cmp::Reverse(self.strides[axis].unsigned_abs()))
        });
        order
    }

    /// The same shape and order of axes in memory, with no gaps or reversals.
    pub(crate) fn dense(&self) -> Self {
        let (mut strides, mut stride) = (self.strides.clone(), 1);
        for axis in self.memory_order().into_iter().rev() {
            strides[axis] = stride;
            stride *= self.shape[axis].max(1) as isize;
        }
        if self.is_packed() { self.clone() } else { Self { shape: self.shape.clone(), strides } }
    }

    /// Whether `test` holds for each axis's stride and the reach of all the finer axes together.
    fn all_nested(&self, test: impl Fn(usize, usize) -> bool) -> bool {
        let mut axes: PerAxis<(usize, usize)> =
            self.axes().filter(|&(len, _)| len > 1).map(|(len, stride)| (stride.unsigned_abs(), len)).collect();
        sort_few_by_key(&mut axes, |&axis| axis);
        let mut reach = 0;
        axes.iter().all(|&(stride, len)| {
            let holds = test(stride, reach);
            reach += stride * (len - 1);
            holds
        })
    }

    /// Whether every place in the [`span`](Self::span) is an element.
    pub(crate) fn fills_its_span(&self) -> bool {
        self.all_nested(|stride, reach| stride <= reach + 1)
    }

    /// Whether two indices lead to the same element.
    pub(crate) fn overlaps_itself(&self) -> bool {
        if self.len() == 0 || self.all_nested(|stride, reach| stride > reach) {
            return false;
        }
        // Axes can also interleave without meeting. Only a walk tells, and with no room for one the
        // safe answer is yes.
        let mut seen = Vec::new();
        if self.len() > self.span().1 || seen.try_reserve_exact(self.len()).is_err() {
            return true;
        }
        for_each_offset(&self.shape, [&self.strides], |[offset]| seen.push(offset));
        seen.sort_unstable();
        seen.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Keeps `range` along `axis`, and returns the offset of the new first element.
    pub(crate) fn slice(&mut self, axis: isize, range: impl RangeBounds<usize>) -> Result<isize> {
        let index = resolve_axis(axis, self.shape.len())?;
        let Range { start, end } = resolve_range(range, axis, self.shape[index])?;
        self.shape[index] = end - start;
        Ok(start as isize * self.strides[index])
    }

    /// Keeps `index` along `axis` and drops that axis, and returns the offset of the new first element.
    pub(crate) fn index(&mut self, axis: isize, index: usize) -> Result<isize> {
        let position = resolve_axis(axis, self.shape.len())?;
        let len = self.shape.remove(position);
        if index >= len {
            return Err(invalid!("index {index} does not fit axis {axis}, which has length {len}"));
        }
        Ok(index as isize * self.strides.remove(position))
    }

    pub(crate) fn transposed(&self) -> Self {
        Self {
            shape: self.shape.iter().rev().copied().collect(),
            strides: self.strides.iter().rev().copied().collect(),
        }
    }

    /// Keeps every `step`-th element along `axis`, and returns the offset of the new first element.
    pub(crate) fn step(&mut self, axis: isize, step: isize) -> Result<isize> {
        let axis = resolve_axis(axis, self.shape.len())?;
        if step == 0 {
            return Err(invalid!("a step cannot be 0"));
        }
        let first = if step < 0 { self.shape[axis].saturating_sub(1) as isize * self.strides[axis] } else { 0 };
        self.shape[axis] = self.shape[axis].div_ceil(step.unsigned_abs());
        if self.shape[axis] > 1 {
            self.strides[axis] *= step;
        }
        Ok(first)
    }

    pub(crate) fn permuted(&self, order: &[usize]) -> Result<Self> {
        let rank = self.shape.len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(invalid!("{order:?} is not a permutation of {rank} axes"));
        }
        Ok(Self {
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            strides: order.iter().map(|&axis| self.strides[axis]).collect(),
        })
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        if broadcast_shape(&self.shape, shape)? != shape {
            return Err(invalid!("shape {:?} cannot be broadcast to {shape:?}", self.shape));
        }
        let mut strides: PerAxis<isize> = smallvec![0; shape.len()];
        for (new, (len, stride)) in strides.iter_mut().rev().zip(self.axes().rev()) {
            *new = if len == 1 { 0 } else { stride };
        }
        Ok(Self { shape: shape.into(), strides })
    }

    /// The same elements in the same order, as `shape`. They must be evenly spaced.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        let mut layout = Self::packed(shape)?;
        if layout.len() != self.len() {
            return Err(invalid!("shape {:?} cannot become {shape:?}: the sizes differ", self.shape));
        }
        let spacing = self.axes().rev().find(|&(len, _)| len > 1).map_or(1, |(_, stride)| stride);
        let packed = packed_strides(&self.shape);
        let even =
            |((len, stride), packed): ((usize, isize), isize)| len == 1 || packed.checked_mul(spacing) == Some(stride);
        if self.len() > 0 {
            if !self.axes().zip(packed).all(even) {
                let strides = &self.strides;
                return Err(invalid!(
                    "a view with strides {strides:?} cannot be reshaped; copy it with Array::from_data"
                ));
            }
            layout.strides.iter_mut().for_each(|stride| *stride *= spacing);
        }
        Ok(layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_exact() {
        for (shape, strides, overlaps) in [
            ([3, 4], [4, 1], false),
            ([3, 4], [1, -3], false),
            ([3, 4], [3, 1], true),
            ([3, 4], [0, 1], true),
            ([1, 4], [0, 1], false),
            ([2, 3], [3, 2], false),
            ([2, 3], [8, 4], true),
        ] {
            assert_eq!(Layout::strided(&shape, &strides).unwrap().overlaps_itself(), overlaps, "{shape:?} {strides:?}");
        }
    }

    #[test]
    fn sizes_that_overflow_are_errors() {
        assert!(Layout::packed(&[usize::MAX / 2, 4]).is_err());
        assert!(Layout::packed(&[0, usize::MAX]).is_err());
        assert!(Layout::packed(&[1; 33]).is_err());
        assert!(Layout::strided(&[3], &[isize::MIN]).is_err());
    }
}

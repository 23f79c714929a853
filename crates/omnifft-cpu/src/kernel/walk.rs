//! Moves elements between strided operands and contiguous memory.

use std::ops::Range;

use omnifft_core::internal::LoopNest;

use super::routine::{CHUNK, by_size};

/// Copies `len` elements of `size` bytes, each side stepping by a number of elements.
///
/// # Safety
///
/// Each side must have those elements, and `to`'s must be the caller's to write.
#[inline]
pub unsafe fn copy_strided(size: usize, from: *const u8, from_step: isize, to: *mut u8, to_step: isize, len: usize) {
    /// # Safety
    ///
    /// As for [`copy_strided`], with elements that are aligned for `T`.
    #[inline(always)]
    unsafe fn copy<T: Copy>(from: *const T, from_step: isize, to: *mut T, to_step: isize, len: usize) {
        // SAFETY: every arm touches the same `len` elements. Constant steps only let the compiler vectorise.
        unsafe {
            let each = |from_step: isize, to_step: isize| {
                (0..len as isize).for_each(|i| to.offset(i * to_step).write(from.offset(i * from_step).read()));
            };
            match (from_step, to_step) {
                (1, 1) => from.copy_to(to, len),
                (0, 1) => each(0, 1),
                (2, 1) => each(2, 1),
                _ => each(from_step, to_step),
            }
        }
    }
    // SAFETY: no type here needs more alignment than elements of its size have.
    by_size!(size, T in [1 u8, 2 u16, 4 u32, 8 [u32; 2]] else [u32; 4] => unsafe {
        copy::<T>(from.cast(), from_step, to.cast(), to_step, len)
    })
}

/// Cuts `points` into runs along the innermost loop, and gives each one's first point and length.
#[inline]
pub fn runs(nest: &LoopNest, points: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
    let row = nest.shape[nest.shape.len() - 1];
    let (mut point, mut left_in_row) = (points.start, row - points.start % row);
    std::iter::from_fn(move || {
        let len = std::mem::replace(&mut left_in_row, row).min(points.end - point);
        point += len;
        (len > 0).then(|| (point - len, len))
    })
}

/// One operand of a [`LoopNest`].
#[derive(Clone, Copy)]
pub struct Walk {
    operand: usize,
    pub size: usize,
    /// The stride along the innermost loop.
    pub step: isize,
    /// Whether all its elements follow one another, from row to row too.
    pub packed: bool,
}

impl Walk {
    pub fn new(nest: &LoopNest, operand: usize, size: usize) -> Self {
        let (strides, mut expected) = (&nest.strides[operand], 1);
        let mut in_order = |(&len, &stride): (&usize, &isize)| {
            let wanted = expected;
            expected *= len as isize;
            stride == wanted
        };
        let packed = nest.shape.iter().zip(strides).rev().all(&mut in_order);
        Self { operand, size, step: strides[strides.len() - 1], packed }
    }

    /// Where `point` is, given where the first one is.
    #[inline]
    pub fn locate(&self, nest: &LoopNest, first: *mut u8, point: usize) -> *mut u8 {
        let offset = if self.packed { point as isize } else { nest.offset(self.operand, point) };
        first.wrapping_offset(offset * self.size as isize)
    }

    /// Where `points` are, if routines can use them there: contiguous, and whole chunks.
    #[inline]
    pub fn direct(&self, nest: &LoopNest, first: *mut u8, points: &Range<usize>) -> Option<*mut u8> {
        let row = nest.shape[nest.shape.len() - 1];
        let contiguous = self.packed || (self.step == 1 && points.start % row + points.len() <= row);
        (contiguous && points.len().is_multiple_of(CHUNK)).then(|| self.locate(nest, first, points.start))
    }

    /// Where routines can read `points`: in place, or else in `stage`.
    ///
    /// # Safety
    ///
    /// `first` must be this operand's first element, and `stage` must have room for the points.
    #[inline]
    pub unsafe fn gather(&self, nest: &LoopNest, first: *mut u8, points: Range<usize>, stage: *mut u8) -> *mut u8 {
        self.direct(nest, first, &points).unwrap_or_else(|| {
            for (point, len) in runs(nest, points.clone()) {
                let to = stage.wrapping_add((point - points.start) * self.size);
                // SAFETY: a run is evenly strided in the operand, and within the stage.
                unsafe { copy_strided(self.size, self.locate(nest, first, point), self.step, to, 1, len) };
            }
            stage
        })
    }

    /// Writes `points` from `stage`.
    ///
    /// # Safety
    ///
    /// As for [`gather`](Self::gather), and the points must be the caller's to write.
    #[inline]
    pub unsafe fn scatter(&self, nest: &LoopNest, first: *mut u8, points: Range<usize>, stage: *const u8) {
        for (point, len) in runs(nest, points.clone()) {
            let from = stage.wrapping_add((point - points.start) * self.size);
            // SAFETY: as in `gather`.
            unsafe { copy_strided(self.size, from, 1, self.locate(nest, first, point), self.step, len) };
        }
    }
}

/// Writes `len` positions, which start at `first` and are `step` apart.
///
/// # Safety
///
/// `to` must have room for them, and be aligned.
#[inline]
pub unsafe fn write_positions(to: *mut u8, first: usize, step: usize, len: usize) {
    // SAFETY: `to` has room for `len` aligned positions.
    (0..len).for_each(|index| unsafe { to.cast::<u64>().add(index).write((first + index * step) as u64) });
}

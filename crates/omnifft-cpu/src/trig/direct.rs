//! A short transform as a product with its matrix, with a whole line, or the same sample of neighbouring lines, in a vector.

use std::ops::Range;

use omnifft_core::Result;
use omnifft_core::backend::{Call, Dim, FftPlan, Side, Trig};
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_ir::Real;

use crate::kernel::with_simd;
use crate::workers::Split;

/// The lines that are taken together where they lie side by side.
const ACROSS: usize = 8;

/// For lines of at most `N` samples.
pub struct Direct<T, const N: usize> {
    /// What each input that is not padding adds to each output.
    matrix: Vec<[T; N]>,
    dim: Dim,
    batch: LoopNest,
    split: Split,
}

impl<T: Real, const N: usize> Direct<T, N> {
    pub fn new(pipeline: &FullProblem, trig: Trig, threads: usize) -> Self {
        let (problem, dim) = (&pipeline.problem, pipeline.problem.dims()[0]);
        let entry =
            |j, k| T::narrow(if k < dim.len { trig.coefficient(dim.len, j, k) * pipeline.scale() } else { 0.0 });
        let present = pipeline.unpadded_lens().map_or(dim.len, |present| present[0]);
        let lengths: Vec<usize> = problem.loops().iter().map(|dim| dim.len).collect();
        Self {
            matrix: (0..present).map(|j| std::array::from_fn(|k| entry(j, k))).collect(),
            batch: LoopNest::new(&lengths, &[&problem.strides(Side::Input), &problem.strides(Side::Output)]),
            split: Split::new(problem.batch(), dim.len, ACROSS, threads),
            dim,
        }
    }

    /// Both this and [`across`](Self::across) read all that they need before they write, and add in the same order.
    #[inline(always)]
    unsafe fn along(&self, from: *const T, to: *mut T) {
        let (Dim { len, input_stride, output_stride }, mut sums) = (self.dim, [T::zero(); N]);
        // SAFETY: the caller's line.
        unsafe {
            for (j, row) in self.matrix.iter().enumerate() {
                let sample = *from.offset(j as isize * input_stride);
                (0..N).for_each(|k| sums[k] += sample * row[k]);
            }
            if (len, output_stride) == (N, 1) {
                return to.cast::<[T; N]>().write(sums);
            }
            let results = std::hint::black_box(sums);
            (0..len).for_each(|k| *to.offset(k as isize * output_stride) = results[k]);
        }
    }

    #[inline(always)]
    unsafe fn across(&self, from: *const T, to: *mut T) {
        let (Dim { len, input_stride, output_stride }, mut sums) = (self.dim, [[T::zero(); ACROSS]; N]);
        // SAFETY: the caller's lines.
        unsafe {
            for (j, row) in self.matrix.iter().enumerate() {
                let samples = from.offset(j as isize * input_stride).cast::<[T; ACROSS]>().read();
                for k in 0..N {
                    sums[k] = std::array::from_fn(|line| sums[k][line] + samples[line] * row[k]);
                }
            }
            for (k, sums) in sums.into_iter().enumerate() {
                if k < len {
                    to.offset(k as isize * output_stride).cast::<[T; ACROSS]>().write(sums);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn run(&self, input: *const T, output: *mut T, mut lines: Range<usize>) {
        let inner = self.batch.shape.len() - 1;
        let (neighbours, steps) = (self.batch.shape[inner], [0, 1].map(|side| self.batch.strides[side][inner]));
        while !lines.is_empty() {
            let count = lines.len().min(neighbours - lines.start % neighbours) as isize;
            let (from, to) = (
                input.wrapping_offset(self.batch.offset(0, lines.start)),
                output.wrapping_offset(self.batch.offset(1, lines.start)),
            );
            let together = if steps == [1; 2] { count - count % ACROSS as isize } else { 0 };
            // SAFETY: these lines are in the caller's range.
            unsafe {
                for line in (0..together).step_by(ACROSS) {
                    self.across(from.offset(line), to.offset(line));
                }
                for line in together..count {
                    self.along(from.offset(line * steps[0]), to.offset(line * steps[1]));
                }
            }
            lines.start += count as usize;
        }
    }
}

impl<T: Real, const N: usize> FftPlan for Direct<T, N> {
    fn table_bytes(&self) -> usize {
        size_of_val(&self.matrix[..])
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let Call { input, output, .. } = *call;
        self.split.run(|_, lines| {
            with_simd(
                #[inline(always)]
                // SAFETY: the caller vouches for the operands, and each thread has its own lines.
                || unsafe { self.run(input.as_ptr(), output.as_ptr(), lines.clone()) },
            )
        });
        Ok(())
    }
}

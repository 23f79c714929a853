//! A short cosine or sine transform as a product with its matrix. A vector holds a whole line, or one sample of several.

use omnifft_core::Result;
use omnifft_core::backend::{Call, Dim, FftPlan, Side, Trig};
use omnifft_core::internal::{FullProblem, LoopNest};
use omnifft_ir::Real;

use crate::kernel::runs;
use crate::machine::with_simd;
use crate::workers::Split;

/// The lines that are taken together where they lie side by side.
const ACROSS: usize = 8;

/// For lines of at most `N` samples.
pub struct MatrixPlan<T, const N: usize> {
    /// What each input that is not padding adds to each output.
    matrix: Vec<[T; N]>,
    dim: Dim,
    batch: LoopNest,
    split: Split,
}

impl<T: Real, const N: usize> MatrixPlan<T, N> {
    pub fn new(full: &FullProblem, trig: Trig, threads: usize) -> Self {
        let (problem, dim) = (&full.problem, full.problem.dims()[0]);
        let entry = |j, k| T::narrow(if k < dim.len { trig.coefficient(dim.len, j, k) * full.scale() } else { 0.0 });
        let unpadded_len = full.unpadded_lens().map_or(dim.len, |lens| lens[0]);
        let lengths: Vec<usize> = problem.loops().iter().map(|dim| dim.len).collect();
        Self {
            matrix: (0..unpadded_len).map(|j| std::array::from_fn(|k| entry(j, k))).collect(),
            batch: LoopNest::new(&lengths, &[&problem.strides(Side::Input), &problem.strides(Side::Output)]),
            split: Split::new(problem.batch(), dim.len, ACROSS, threads),
            dim,
        }
    }

    /// Both this and [`across`](Self::across) read all that they need before they write, and add in the same order.
    ///
    /// # Safety
    ///
    /// Each side must have a line, and the output must be this thread's to write.
    #[inline(always)]
    unsafe fn along(&self, from: *const T, to: *mut T) {
        let Dim { len, input_stride, output_stride } = self.dim;
        let mut sums = [T::zero(); N];
        // SAFETY: the matrix has a row for each input in memory, and only `len` outputs are written.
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

    /// # Safety
    ///
    /// As for [`along`](Self::along), with [`ACROSS`] lines side by side.
    #[inline(always)]
    unsafe fn across(&self, from: *const T, to: *mut T) {
        let Dim { len, input_stride, output_stride } = self.dim;
        let mut sums = [[T::zero(); ACROSS]; N];
        // SAFETY: as in `along`.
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
}

impl<T: Real, const N: usize> FftPlan for MatrixPlan<T, N> {
    fn table_bytes(&self) -> usize {
        size_of_val(&self.matrix[..])
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        let inner = self.batch.shape.len() - 1;
        let (input_step, output_step) = (self.batch.strides[0][inner], self.batch.strides[1][inner]);
        self.split.run(|_, lines| {
            with_simd!(for (first, count) in runs(&self.batch, lines.clone()) {
                let from = call.input.as_ptr::<T>().wrapping_offset(self.batch.offset(0, first));
                let to = call.output.as_ptr::<T>().wrapping_offset(self.batch.offset(1, first));
                let together = if (input_step, output_step) == (1, 1) { count - count % ACROSS } else { 0 };
                // SAFETY: the operands have these neighbouring lines, which no other thread is given.
                unsafe {
                    for line in (0..together).step_by(ACROSS) {
                        self.across(from.add(line), to.add(line));
                    }
                    for line in together as isize..count as isize {
                        self.along(from.offset(line * input_step), to.offset(line * output_step));
                    }
                }
            })
        });
        Ok(())
    }
}

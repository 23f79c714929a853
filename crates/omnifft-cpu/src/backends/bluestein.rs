//! Bluestein's algorithm around rustfft's transforms, with omnifft's tables.
//!
//! rustfft has its own, but the rounding in its chirp follows the chirp's phase. On input that is such a chirp, that adds
//! up to an error which grows as √n.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_core::Result;
use omnifft_core::backend::Direction;
use omnifft_core::internal::{self, convolution_lengths, try_collect};
use omnifft_ir::Real;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner, Length};

use crate::engine::{narrow, transform_filter};
use crate::machine::with_simd;

pub struct Bluestein<T> {
    chirp: Vec<Complex<T>>,
    filter: Vec<Complex<T>>,
    /// The forward transform of the filter's length. Conjugating around it gives the inverse.
    inner: Arc<dyn Fft<T>>,
    direction: FftDirection,
}

/// Sets each of `to` to `value` of itself and its factor.
#[inline(always)]
fn update<T: Real>(
    to: &mut [Complex<T>],
    factors: &[Complex<T>],
    value: impl Fn(Complex<T>, Complex<T>) -> Complex<T>,
) {
    with_simd!(to.iter_mut().zip(factors).for_each(|(z, &factor)| *z = value(*z, factor)));
}

impl<T: Real + FftNum> Bluestein<T> {
    pub fn new(len: usize, direction: FftDirection, planner: &mut FftPlanner<T>) -> Result<Self> {
        // rustfft is fastest on a power of two, or three times one.
        let padded = convolution_lengths(len).take(2).fold(usize::MAX, usize::min);
        let sign = if direction == FftDirection::Forward { Direction::Forward } else { Direction::Inverse };
        let internal::Bluestein { chirp, filter } = internal::Bluestein::new(len, padded, sign, transform_filter)?;
        Ok(Self {
            chirp: try_collect(len, |at| narrow(chirp[at]))?,
            filter: try_collect(padded, |at| narrow(filter[at]))?,
            inner: planner.plan_fft_forward(padded),
            direction,
        })
    }
}

impl<T: Real + FftNum> Fft<T> for Bluestein<T> {
    fn process_with_scratch(&self, buffer: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let (work, scratch) = scratch.split_at_mut(self.filter.len());
        for line in buffer.chunks_exact_mut(self.len()) {
            let (signal, padding) = work.split_at_mut(line.len());
            signal.copy_from_slice(line);
            padding.fill(Complex::from(T::zero()));
            update(signal, &self.chirp, |z, chirp| z * chirp);
            self.inner.process_with_scratch(work, scratch);
            update(work, &self.filter, |z, filter| (z * filter).conj());
            self.inner.process_with_scratch(work, scratch);
            line.copy_from_slice(&work[..line.len()]);
            update(line, &self.chirp, |z, chirp| z.conj() * chirp);
        }
    }

    fn process_outofplace_with_scratch(
        &self,
        input: &mut [Complex<T>],
        output: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) {
        self.process_immutable_with_scratch(input, output, scratch);
    }

    fn process_immutable_with_scratch(
        &self,
        input: &[Complex<T>],
        output: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) {
        output.copy_from_slice(input);
        self.process_with_scratch(output, scratch);
    }

    fn get_inplace_scratch_len(&self) -> usize {
        self.filter.len() + self.inner.get_inplace_scratch_len()
    }

    fn get_outofplace_scratch_len(&self) -> usize {
        self.get_inplace_scratch_len()
    }

    fn get_immutable_scratch_len(&self) -> usize {
        self.get_inplace_scratch_len()
    }
}

impl<T> Length for Bluestein<T> {
    fn len(&self) -> usize {
        self.chirp.len()
    }
}

impl<T> rustfft::Direction for Bluestein<T> {
    fn fft_direction(&self) -> FftDirection {
        self.direction
    }
}

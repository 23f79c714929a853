//! Hand-written SIMD loops, unrolled four times or more. Lengths must be multiples of 128, but for [`add_products`].

use bytemuck::{cast_slice, cast_slice_mut};
use omnifft::Complex32;
use pulp::{Arch, Simd, WithSimd};

enum Loop<'a> {
    Axpy(f32, &'a [f32], &'a [f32], &'a mut [f32]),
    Multiply(&'a [Complex32], &'a [Complex32], &'a mut [Complex32]),
    MultiplyByConjugate(&'a [Complex32], &'a [Complex32], &'a mut [Complex32]),
    AddProducts(&'a [Complex32], &'a [Complex32], &'a mut [Complex32]),
    Sum(&'a [f32], &'a mut f32),
    Peak(&'a [Complex32], &'a mut usize),
}

#[inline(always)]
fn zip<V: Copy>(x: &[[V; 4]], y: &[[V; 4]], out: &mut [[V; 4]], op: impl Fn(V, V) -> V) {
    for ((x, y), out) in x.iter().zip(y).zip(out) {
        *out = [op(x[0], y[0]), op(x[1], y[1]), op(x[2], y[2]), op(x[3], y[3])];
    }
}

impl WithSimd for Loop<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self {
            Self::Axpy(a, x, y, out) => {
                let a = simd.splat_f32s(a);
                zip(
                    cast_slice(x),
                    cast_slice(y),
                    cast_slice_mut(out),
                    #[inline(always)]
                    |x, y| simd.mul_add_f32s(a, x, y),
                );
            }
            Self::Multiply(x, y, out) => {
                zip(
                    cast_slice(x),
                    cast_slice(y),
                    cast_slice_mut(out),
                    #[inline(always)]
                    |x, y| simd.mul_c32s(x, y),
                );
            }
            Self::MultiplyByConjugate(x, y, out) => {
                zip(
                    cast_slice(x),
                    cast_slice(y),
                    cast_slice_mut(out),
                    #[inline(always)]
                    |x, y| simd.conj_mul_c32s(y, x),
                );
            }
            Self::AddProducts(x, y, sum) => {
                for (x, y) in x.chunks_exact(sum.len()).zip(y.chunks_exact(sum.len())) {
                    let ((x, x_rest), (y, y_rest)) = (S::as_simd_c32s(x), S::as_simd_c32s(y));
                    let (sum, sum_rest) = S::as_mut_simd_c32s(sum);
                    for ((&x, &y), sum) in x.iter().zip(y).zip(sum) {
                        *sum = simd.mul_add_c32s(x, y, *sum);
                    }
                    for ((x, y), sum) in x_rest.iter().zip(y_rest).zip(sum_rest) {
                        *sum += x * y;
                    }
                }
            }
            Self::Peak(x, peak) => {
                let mut best = 0.0;
                for (number, block) in x.chunks_exact(128).enumerate() {
                    let mut most = [simd.splat_f32s(0.0); 4];
                    for row in cast_slice::<_, [S::c32s; 4]>(block) {
                        for (most, &z) in most.iter_mut().zip(row) {
                            *most = simd.max_f32s(*most, bytemuck::cast(simd.abs2_c32s(z)));
                        }
                    }
                    let most = simd.reduce_max_f32s(
                        simd.max_f32s(simd.max_f32s(most[0], most[1]), simd.max_f32s(most[2], most[3])),
                    );
                    if most > best {
                        let loudest = (0..128).max_by(|&a, &b| block[a].norm_sqr().total_cmp(&block[b].norm_sqr()));
                        (best, *peak) = (most, 128 * number + loudest.unwrap_or(0));
                    }
                }
            }
            Self::Sum(x, total) => {
                let mut sums = [simd.splat_f32s(0.0); 8];
                for row in cast_slice::<_, [S::f32s; 8]>(x) {
                    for (sum, &term) in sums.iter_mut().zip(row) {
                        *sum = simd.add_f32s(*sum, term);
                    }
                }
                for width in [4, 2, 1] {
                    for index in 0..width {
                        sums[index] = simd.add_f32s(sums[index], sums[index + width]);
                    }
                }
                *total = simd.reduce_sum_f32s(sums[0]);
            }
        }
    }
}

pub fn axpy(a: f32, x: &[f32], y: &[f32], out: &mut [f32]) {
    Arch::new().dispatch(Loop::Axpy(a, x, y, out));
}

pub fn multiply(x: &[Complex32], y: &[Complex32], out: &mut [Complex32]) {
    Arch::new().dispatch(Loop::Multiply(x, y, out));
}

pub fn multiply_by_conjugate(x: &[Complex32], y: &[Complex32], out: &mut [Complex32]) {
    Arch::new().dispatch(Loop::MultiplyByConjugate(x, y, out));
}

/// The position of the greatest magnitude.
pub fn peak(x: &[Complex32]) -> usize {
    let mut peak = 0;
    Arch::new().dispatch(Loop::Peak(x, &mut peak));
    peak
}

pub fn sum(x: &[f32], total: &mut f32) {
    Arch::new().dispatch(Loop::Sum(x, total));
}

/// Adds the product of each row of `x` and of `y` to `sum`, which is as long as a row.
pub fn add_products(x: &[Complex32], y: &[Complex32], sum: &mut [Complex32]) {
    Arch::new().dispatch(Loop::AddProducts(x, y, sum));
}

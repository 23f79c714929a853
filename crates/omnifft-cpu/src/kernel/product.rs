//! The routines for the product of complex values that lie interleaved. On x86-64, compilers do not find its shuffles.

use omnifft_ir::{DType, Real};

use super::routine::{CHUNK, Routine, RoutineCall};
#[cfg(target_arch = "x86_64")]
use crate::machine::{InstructionSet, MACHINE};

/// The product of values whose parts have type `dtype`, rounded as `Expr` defines it.
pub fn complex_product<const CONJUGATES_FIRST: bool>(dtype: DType) -> Routine {
    let [single, double]: [Routine; 2] = match () {
        #[cfg(target_arch = "x86_64")]
        () if MACHINE.instruction_set == InstructionSet::Avx512 => {
            [x86::avx512_single::<CONJUGATES_FIRST>, x86::avx512_double::<CONJUGATES_FIRST>]
        }
        #[cfg(target_arch = "x86_64")]
        () if MACHINE.instruction_set == InstructionSet::Avx2 => {
            [x86::avx2_single::<CONJUGATES_FIRST>, x86::avx2_double::<CONJUGATES_FIRST>]
        }
        () => [portable::<f32, CONJUGATES_FIRST>, portable::<f64, CONJUGATES_FIRST>],
    };
    if dtype == DType::F32 { single } else { double }
}

/// # Safety
///
/// As for a [`Routine`], whose operands are complex with parts of type `T`.
unsafe fn portable<T: Real, const CONJUGATES_FIRST: bool>(call: &RoutineCall<'_>) {
    for chunk in 0..call.chunks {
        // SAFETY: both arguments have this chunk.
        let (mut values, factors): ([[T; 2]; CHUNK], [[T; 2]; CHUNK]) =
            unsafe { (call.load(0, chunk), call.load(1, chunk)) };
        for (value, [c, d]) in values.iter_mut().zip(factors) {
            let (a, b) = (value[0], if CONJUGATES_FIRST { -value[1] } else { value[1] });
            *value = [a.mul_add(c, -(b * d)), a.mul_add(d, b * c)];
        }
        // SAFETY: so has the result.
        unsafe { call.store(chunk, values) };
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{CHUNK, RoutineCall};
    use crate::machine::compiled_for;

    /// A routine on vectors of a + ib and c + id. It computes a·(c, d) ∓ b·(d, c), or with ± for a − ib.
    macro_rules! product {
        (
            $name:ident: $set:ident $vector:ty, $real:ty, |$z:ident| reals: $reals:expr, imaginaries: $imaginaries:expr,
            swapped: $swapped:expr, $multiply:ident $minus_plus:ident $plus_minus:ident
        ) => {
            compiled_for!(
                $set,
                /// # Safety
                ///
                /// As for a routine, and the processor must have the instruction set.
                pub unsafe fn $name<const CONJUGATES_FIRST: bool>(call: &RoutineCall<'_>) {
                    const VECTORS: usize = size_of::<[[$real; 2]; CHUNK]>() / size_of::<$vector>();
                    let call = *call;
                    for chunk in 0..call.chunks {
                        let start = |side: usize| {
                            call.from[side].cast::<$vector>().wrapping_add(chunk * VECTORS * call.moves[side])
                        };
                        for index in 0..VECTORS {
                            let ($z, factor) =
                                // SAFETY: these vectors make up one chunk of each argument.
                                unsafe { (start(0).add(index).read_unaligned(), start(1).add(index).read_unaligned()) };
                            let (a, b) = ($reals, $imaginaries);
                            let $z = factor;
                            let cross = $multiply(b, $swapped);
                            let product = if CONJUGATES_FIRST {
                                $plus_minus(a, factor, cross)
                            } else {
                                $minus_plus(a, factor, cross)
                            };
                            // SAFETY: and one of the result.
                            unsafe { call.store(chunk * VECTORS + index, product) };
                        }
                    }
                }
            );
        };
    }

    product!(avx2_single: Avx2 __m256, f32, |z| reals: _mm256_moveldup_ps(z), imaginaries: _mm256_movehdup_ps(z),
        swapped: _mm256_permute_ps::<0b1011_0001>(z), _mm256_mul_ps _mm256_fmaddsub_ps _mm256_fmsubadd_ps);
    product!(avx2_double: Avx2 __m256d, f64, |z| reals: _mm256_unpacklo_pd(z, z), imaginaries: _mm256_unpackhi_pd(z, z),
        swapped: _mm256_permute_pd::<0b0101>(z), _mm256_mul_pd _mm256_fmaddsub_pd _mm256_fmsubadd_pd);
    product!(avx512_single: Avx512 __m512, f32, |z| reals: _mm512_moveldup_ps(z), imaginaries: _mm512_movehdup_ps(z),
        swapped: _mm512_permute_ps::<0b1011_0001>(z), _mm512_mul_ps _mm512_fmaddsub_ps _mm512_fmsubadd_ps);
    product!(avx512_double: Avx512 __m512d, f64, |z| reals: _mm512_unpacklo_pd(z, z), imaginaries: _mm512_unpackhi_pd(z, z),
        swapped: _mm512_permute_pd::<0b0101_0101>(z), _mm512_mul_pd _mm512_fmaddsub_pd _mm512_fmsubadd_pd);
}

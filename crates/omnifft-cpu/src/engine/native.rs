//! Vectors in SSE2, AVX2, AVX-512, NEON and SIMD128.

use super::vector::{MAX_CELLS, Vector};

/// # Safety
///
/// `to` must be aligned for the value, and have room for it.
#[inline(always)]
unsafe fn store<T>(to: *mut u8, value: T) {
    // SAFETY: the contract is the same.
    unsafe { to.cast::<T>().write(value) }
}

/// Implements [`Vector`] for a register, given an expression for each operation.
macro_rules! vector {
    (
        $name:ident($register:ty) of $real:ty, $(in $class:ident)? with $features:literal: $splat:ident $add:ident $sub:ident $mul:ident,
        |$a:ident, $b:ident, $c:ident, $d:ident, $to:ident|
        plus_product: $plus_product:expr, minus_product: $minus_product:expr,
        unzip: $unzip:expr, zip: $zip:expr, alternate: $alternate:expr, reversed: $reversed:expr,
        cells: $cells:expr, transposed: $transposed:expr
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name($register);

        // WebAssembly has no inline assembly, and no registers to run out of.
        #[cfg(not(target_arch = "wasm32"))]
        impl $name {
            #[target_feature(enable = $features)]
            #[inline]
            // The registers are named only in a comment.
            #[allow(asm_sub_register)]
            fn pass_through(mut first: $register, mut second: $register) -> [Self; 2] {
                // SAFETY: it has no instructions.
                unsafe {
                    std::arch::asm!(
                        "/* {0} {1} */", $(inout($class) first, inout($class) second,)? options(nomem, nostack, preserves_flags)
                    );
                }
                [Self(first), Self(second)]
            }
        }

        // Only `enabled` runs the other methods, and its caller vouches for the instruction set.
        #[allow(clippy::undocumented_unsafe_blocks, unused_unsafe)]
        impl Vector for $name {
            type Real = $real;

            #[target_feature(enable = $features)]
            #[inline(never)]
            unsafe fn enabled(work: impl Fn()) {
                // LLVM aligns a frame for its variables, but not for the registers that it spills, which would then straddle
                // cache lines.
                std::hint::black_box(&std::mem::MaybeUninit::<Self>::uninit());
                work();
            }

            #[inline(always)]
            fn as_one<R>(work: impl FnOnce() -> R) -> R {
                #[target_feature(enable = $features)]
                #[inline]
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                unsafe { enabled(work) }
            }

            #[inline(always)]
            fn splat(value: $real) -> Self {
                Self(unsafe { $splat(value) })
            }

            #[cfg(not(target_arch = "wasm32"))]
            #[inline(always)]
            fn settled(self, other: Self) -> [Self; 2] {
                unsafe { Self::pass_through(self.0, other.0) }
            }

            #[cfg(not(target_arch = "wasm32"))]
            #[inline(always)]
            fn opaque(mut pointer: *mut u8) -> *mut u8 {
                unsafe { std::arch::asm!("/* {0} */", inout(reg) pointer, options(pure, readonly, nostack, preserves_flags)) };
                pointer
            }

            vector!(@binary plus $add minus $sub times $mul);

            #[inline(always)]
            fn plus_product(self, Self($a): Self, Self($b): Self) -> Self {
                let $c = self.0;
                Self(unsafe { $plus_product })
            }

            #[inline(always)]
            fn minus_product(self, Self($a): Self, Self($b): Self) -> Self {
                let $c = self.0;
                Self(unsafe { $minus_product })
            }

            #[inline(always)]
            fn unzip(self, Self($b): Self) -> [Self; 2] {
                let $a = self.0;
                let [even, odd] = unsafe { $unzip };
                [Self(even), Self(odd)]
            }

            #[inline(always)]
            fn zip(self, Self($b): Self) -> [Self; 2] {
                let $a = self.0;
                let [low, high] = unsafe { $zip };
                [Self(low), Self(high)]
            }

            #[inline(always)]
            fn alternate(self, Self($b): Self) -> [Self; 2] {
                let $a = self.0;
                let [even, odd] = unsafe { $alternate };
                [Self(even), Self(odd)]
            }

            #[inline(always)]
            fn reversed(self) -> Self {
                let $a = self.0;
                Self(unsafe { $reversed })
            }

            #[inline(always)]
            fn transpose_cells([Self($a), Self($b), Self($c), Self($d)]: [Self; MAX_CELLS]) -> [Self; MAX_CELLS] {
                let [a, b, c, d] = unsafe { $transposed };
                [Self(a), Self(b), Self(c), Self(d)]
            }

            #[inline(always)]
            #[allow(unused_variables)]
            unsafe fn store_cells(self, Self($b): Self, $to: [*mut u8; MAX_CELLS]) {
                let $a = self.0;
                unsafe { $cells }
            }
        }
    };
    (@binary $($method:ident $intrinsic:ident)*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            Self(unsafe { $intrinsic(self.0, other.0) })
        }
    )*};
}

#[cfg(target_arch = "x86_64")]
pub use x86::*;

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    vector! {
        Sse2Single(__m128) of f32, in xmm_reg with "sse2": _mm_set1_ps _mm_add_ps _mm_sub_ps _mm_mul_ps,
        |a, b, c, d, to|
        plus_product: _mm_add_ps(c, _mm_mul_ps(a, b)), minus_product: _mm_sub_ps(c, _mm_mul_ps(a, b)),
        unzip: [_mm_shuffle_ps::<0x88>(a, b), _mm_shuffle_ps::<0xdd>(a, b)],
        zip: [_mm_unpacklo_ps(a, b), _mm_unpackhi_ps(a, b)],
        alternate: {
            let [low, high] = [_mm_unpacklo_ps(a, b), _mm_unpackhi_ps(a, b)];
            [_mm_movelh_ps(low, high), _mm_movehl_ps(high, low)]
        },
        reversed: _mm_shuffle_ps::<0x1b>(a, a), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }

    vector! {
        Sse2Double(__m128d) of f64, in xmm_reg with "sse2": _mm_set1_pd _mm_add_pd _mm_sub_pd _mm_mul_pd,
        |a, b, c, d, to|
        plus_product: _mm_add_pd(c, _mm_mul_pd(a, b)), minus_product: _mm_sub_pd(c, _mm_mul_pd(a, b)),
        unzip: [_mm_unpacklo_pd(a, b), _mm_unpackhi_pd(a, b)],
        zip: [_mm_unpacklo_pd(a, b), _mm_unpackhi_pd(a, b)],
        alternate: [_mm_unpacklo_pd(a, b), _mm_unpackhi_pd(a, b)],
        reversed: _mm_shuffle_pd::<1>(a, a), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }

    vector! {
        Avx2Single(__m256) of f32, in ymm_reg with "avx2,fma": _mm256_set1_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps,
        |a, b, c, d, to|
        plus_product: _mm256_fmadd_ps(a, b, c), minus_product: _mm256_fnmadd_ps(a, b, c),
        unzip: [_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b)],
        zip: [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)],
        alternate: {
            let [odd, even] = Self(_mm256_movehdup_ps(a)).settled(Self(_mm256_moveldup_ps(b)));
            [_mm256_blend_ps::<0xaa>(a, even.0), _mm256_blend_ps::<0xaa>(odd.0, b)]
        },
        reversed: {
            let [Self(low), Self(high)] = Self(_mm256_permute_ps::<0x1b>(a)).settled(Self(_mm256_permute_ps::<0x1b>(a)));
            _mm256_permute2f128_ps::<0x21>(low, high)
        },
        cells: {
            store(to[0], _mm256_permute2f128_ps::<0x20>(a, b));
            store(to[1], _mm256_permute2f128_ps::<0x31>(a, b));
        },
        transposed: [_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b), c, d]
    }

    vector! {
        Avx2Double(__m256d) of f64, in ymm_reg with "avx2,fma": _mm256_set1_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd,
        |a, b, c, d, to|
        plus_product: _mm256_fmadd_pd(a, b, c), minus_product: _mm256_fnmadd_pd(a, b, c),
        unzip: [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)],
        zip: [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)],
        alternate: [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)],
        reversed: _mm256_permute4x64_pd::<0x1b>(a),
        cells: {
            store(to[0], _mm256_permute2f128_pd::<0x20>(a, b));
            store(to[1], _mm256_permute2f128_pd::<0x31>(a, b));
        },
        transposed: [_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b), c, d]
    }

    /// Two rounds that each part the even cells from the odd ones.
    macro_rules! four_by_four {
        ($shuffle:ident: $a:ident $b:ident $c:ident $d:ident) => {{
            let [e, f] = [$shuffle::<0x88>($a, $b), $shuffle::<0x88>($c, $d)];
            let [g, h] = [$shuffle::<0xdd>($a, $b), $shuffle::<0xdd>($c, $d)];
            [$shuffle::<0x88>(e, f), $shuffle::<0x88>(g, h), $shuffle::<0xdd>(e, f), $shuffle::<0xdd>(g, h)]
        }};
    }

    /// From the intrinsics, LLVM makes two shuffles of each.
    #[target_feature(enable = "avx512f")]
    #[inline]
    fn alternate_singles(a: __m512, b: __m512) -> [__m512; 2] {
        let (mut even, mut odd) = (a, b);
        // SAFETY: it only moves values between the registers that it is given.
        unsafe {
            std::arch::asm!(
                "vmovsldup {even}{{{odd_lanes}}}, {odd}", "vmovshdup {odd}{{{even_lanes}}}, {a}",
                even = inout(zmm_reg) even, odd = inout(zmm_reg) odd, a = in(zmm_reg) a,
                odd_lanes = in(kreg) 0xaaaa_u16, even_lanes = in(kreg) 0x5555_u16,
                options(pure, nomem, nostack, preserves_flags)
            );
        }
        [even, odd]
    }

    /// # Safety
    ///
    /// As for [`Vector::store_cells`].
    #[target_feature(enable = "avx512f")]
    #[inline]
    unsafe fn store_four_cells(a: __m512d, b: __m512d, to: [*mut u8; MAX_CELLS]) {
        let even = _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b);
        let odd = _mm512_permutex2var_pd(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b);
        // If LLVM sees the shuffles, it makes narrower ones for each store.
        let [even, odd] = Avx512Double::pass_through(even, odd);
        // SAFETY: each address has room for two cells.
        unsafe {
            store(to[0], _mm512_castpd512_pd256(even.0));
            store(to[2], _mm512_extractf64x4_pd::<1>(even.0));
            store(to[1], _mm512_castpd512_pd256(odd.0));
            store(to[3], _mm512_extractf64x4_pd::<1>(odd.0));
        }
    }

    vector! {
        Avx512Single(__m512) of f32, in zmm_reg with "avx512f": _mm512_set1_ps _mm512_add_ps _mm512_sub_ps _mm512_mul_ps,
        |a, b, c, d, to|
        plus_product: _mm512_fmadd_ps(a, b, c), minus_product: _mm512_fnmadd_ps(a, b, c),
        unzip: [_mm512_shuffle_ps::<0x88>(a, b), _mm512_shuffle_ps::<0xdd>(a, b)],
        zip: [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)],
        alternate: alternate_singles(a, b),
        reversed: _mm512_permute_ps::<0x1b>(_mm512_shuffle_f32x4::<0x1b>(a, a)),
        cells: store_four_cells(_mm512_castps_pd(a), _mm512_castps_pd(b), to),
        transposed: four_by_four!(_mm512_shuffle_f32x4: a b c d)
    }

    vector! {
        Avx512Double(__m512d) of f64, in zmm_reg with "avx512f": _mm512_set1_pd _mm512_add_pd _mm512_sub_pd _mm512_mul_pd,
        |a, b, c, d, to|
        plus_product: _mm512_fmadd_pd(a, b, c), minus_product: _mm512_fnmadd_pd(a, b, c),
        unzip: [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)],
        zip: [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)],
        alternate: [_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)],
        reversed: _mm512_permute_pd::<0x55>(_mm512_shuffle_f64x2::<0x1b>(a, a)),
        cells: store_four_cells(a, b, to),
        transposed: four_by_four!(_mm512_shuffle_f64x2: a b c d)
    }
}

#[cfg(target_arch = "aarch64")]
pub use arm::*;

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use super::*;

    vector! {
        NeonSingle(float32x4_t) of f32, in vreg with "neon": vdupq_n_f32 vaddq_f32 vsubq_f32 vmulq_f32,
        |a, b, c, d, to|
        plus_product: vfmaq_f32(c, a, b), minus_product: vfmsq_f32(c, a, b),
        unzip: [vuzp1q_f32(a, b), vuzp2q_f32(a, b)], zip: [vzip1q_f32(a, b), vzip2q_f32(a, b)],
        alternate: [vtrn1q_f32(a, b), vtrn2q_f32(a, b)],
        reversed: vrev64q_f32(vextq_f32::<2>(a, a)), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }

    vector! {
        NeonDouble(float64x2_t) of f64, in vreg with "neon": vdupq_n_f64 vaddq_f64 vsubq_f64 vmulq_f64,
        |a, b, c, d, to|
        plus_product: vfmaq_f64(c, a, b), minus_product: vfmsq_f64(c, a, b),
        unzip: [vuzp1q_f64(a, b), vuzp2q_f64(a, b)], zip: [vzip1q_f64(a, b), vzip2q_f64(a, b)],
        alternate: [vtrn1q_f64(a, b), vtrn2q_f64(a, b)],
        reversed: vextq_f64::<1>(a, a), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }
}

#[cfg(target_arch = "wasm32")]
pub use wasm::*;

#[cfg(target_arch = "wasm32")]
mod wasm {
    use std::arch::wasm32::*;

    use super::*;

    vector! {
        Simd128Single(v128) of f32, with "simd128": f32x4_splat f32x4_add f32x4_sub f32x4_mul,
        |a, b, c, d, to|
        plus_product: f32x4_add(c, f32x4_mul(a, b)), minus_product: f32x4_sub(c, f32x4_mul(a, b)),
        unzip: [i32x4_shuffle::<0, 2, 4, 6>(a, b), i32x4_shuffle::<1, 3, 5, 7>(a, b)],
        zip: [i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b)],
        alternate: [i32x4_shuffle::<0, 4, 2, 6>(a, b), i32x4_shuffle::<1, 5, 3, 7>(a, b)],
        reversed: i32x4_shuffle::<3, 2, 1, 0>(a, a), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }

    vector! {
        Simd128Double(v128) of f64, with "simd128": f64x2_splat f64x2_add f64x2_sub f64x2_mul,
        |a, b, c, d, to|
        plus_product: f64x2_add(c, f64x2_mul(a, b)), minus_product: f64x2_sub(c, f64x2_mul(a, b)),
        unzip: [i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b)],
        zip: [i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b)],
        alternate: [i64x2_shuffle::<0, 2>(a, b), i64x2_shuffle::<1, 3>(a, b)],
        reversed: i64x2_shuffle::<1, 0>(a, a), cells: store(to[0], a),
        transposed: [a, b, c, d]
    }
}

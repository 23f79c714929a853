//! Pairwise sums of contiguous floats, with the running sums in SIMD registers.
//!
//! A row of running sums has the same size whatever a vector's is, so every instruction set gives the same bits.

use std::mem::MaybeUninit;

use bytemuck::{cast_slice, cast_slice_mut};
use omnifft_ir::{DType, Real};
use pulp::Simd;

use crate::machine::MACHINE;

/// Enough running sums to hide the latency of an addition. Its values may be of either precision.
type Row = [Quarter; 4];
type Quarter = [f64; 8];

/// The pairs of rows that are added one after another. Above that, sums are added in pairs.
const LEAF_PAIRS: usize = 16;

/// [`sum`] for one type.
pub type Sum = unsafe fn(*const u8, usize, *mut u8);

pub fn of(dtype: DType) -> Option<Sum> {
    Some(match dtype {
        DType::F32 => sum::<f32, 1>,
        DType::C32 => sum::<f32, 2>,
        DType::F64 => sum::<f64, 1>,
        DType::C64 => sum::<f64, 2>,
        _ => return None,
    })
}

/// Adds `terms` to `sums`, as values of type `T`.
#[inline(always)]
fn add<T: Real, S: Simd, const QUARTERS: usize>(
    simd: S,
    mut sums: [Quarter; QUARTERS],
    terms: [Quarter; QUARTERS],
) -> [Quarter; QUARTERS] {
    if T::DTYPE == DType::F32 {
        for (sum, &term) in cast_slice_mut(&mut sums).iter_mut().zip(cast_slice(&terms)) {
            *sum = simd.add_f32s(*sum, term);
        }
    } else {
        for (sum, &term) in cast_slice_mut(&mut sums).iter_mut().zip(cast_slice(&terms)) {
            *sum = simd.add_f64s(*sum, term);
        }
    }
    sums
}

/// The sum of each part of the values.
struct Summing<'a, T, const PARTS: usize>(&'a [T]);

impl<T: Real, const PARTS: usize> pulp::WithSimd for Summing<'_, T, PARTS> {
    type Output = [T; PARTS];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [T; PARTS] {
        let width = size_of::<Row>() / size_of::<T>();
        // Adding −0 changes no value, not even −0.
        let mut zeros = Row::default();
        cast_slice_mut(&mut zeros).fill(T::neg_zero());
        let (whole, tail) = self.0.split_at(self.0.len() - self.0.len() % (2 * width));
        // As in counting in binary, each 1 in the number of leaves so far has one sum that waits.
        let (mut waiting, mut depth) = ([const { MaybeUninit::<Row>::uninit() }; usize::BITS as usize], 0);
        for (index, leaf) in whole.chunks(2 * width * LEAF_PAIRS).enumerate() {
            let mut sums = zeros;
            for pair in leaf.chunks_exact(2 * width) {
                // SAFETY: these values are the size of two rows, and any bits are a row.
                let [first, second] = unsafe { pair.as_ptr().cast::<[Row; 2]>().read_unaligned() };
                sums = add::<T, S, 4>(simd, sums, add::<T, S, 4>(simd, first, second));
            }
            for _ in 0..index.trailing_ones() {
                depth -= 1;
                // SAFETY: every entry below `depth` has been written.
                sums = add::<T, S, 4>(simd, sums, unsafe { waiting[depth].assume_init() });
            }
            waiting[depth].write(sums);
            depth += 1;
        }
        let mut sums = zeros;
        for rest in tail.chunks(width) {
            let mut row = zeros;
            cast_slice_mut(&mut row)[..rest.len()].copy_from_slice(rest);
            sums = add::<T, S, 4>(simd, sums, row);
        }
        for entry in waiting[..depth].iter().rev() {
            // SAFETY: as above.
            sums = add::<T, S, 4>(simd, sums, unsafe { entry.assume_init() });
        }
        let [a, b, c, d] = sums;
        let mut quarter = add::<T, S, 1>(simd, add::<T, S, 1>(simd, [a], [b]), add::<T, S, 1>(simd, [c], [d]));
        let lanes: &mut [T] = cast_slice_mut(&mut quarter);
        for half in [8, 4, 2, 1] {
            if (PARTS..lanes.len()).contains(&half) {
                for lane in 0..half {
                    lanes[lane] = lanes[lane] + lanes[lane + half];
                }
            }
        }
        std::array::from_fn(|part| lanes[part])
    }
}

/// # Safety
///
/// `from` must have `len` elements of `PARTS` values each, and `to` must have room for one.
unsafe fn sum<T: Real, const PARTS: usize>(from: *const u8, len: usize, to: *mut u8) {
    // SAFETY: the operands are arrays of `T`, and so aligned.
    unsafe {
        let values = std::slice::from_raw_parts(from.cast::<T>(), len * PARTS);
        to.cast::<[T; PARTS]>().write(MACHINE.simd.dispatch(Summing(values)));
    }
}

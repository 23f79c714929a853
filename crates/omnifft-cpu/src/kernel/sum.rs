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

/// The sum for at most `len` elements.
pub fn of(dtype: DType, len: usize) -> Option<Sum> {
    fn for_len<T: Real, const PARTS: usize>(len: usize) -> Sum {
        let pairs = len / (2 * size_of::<Row>() / size_of::<[T; PARTS]>());
        if pairs <= LEAF_PAIRS { sum::<T, PARTS, true> } else { sum::<T, PARTS, false> }
    }
    Some(match dtype {
        DType::F32 => for_len::<f32, 1>(len),
        DType::C32 => for_len::<f32, 2>(len),
        DType::F64 => for_len::<f64, 1>(len),
        DType::C64 => for_len::<f64, 2>(len),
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

/// A row that changes no value that it is added to, not even −0.
#[inline(always)]
fn zeros<T: Real>() -> Row {
    let mut row = Row::default();
    cast_slice_mut(&mut row).fill(T::neg_zero());
    row
}

/// The sum of whole pairs of rows, one after another.
#[inline(always)]
fn leaf<T: Real, S: Simd>(simd: S, values: &[T]) -> Row {
    let mut sums = zeros::<T>();
    for pair in values.chunks_exact(2 * size_of::<Row>() / size_of::<T>()) {
        // SAFETY: these values are the size of two rows, and any bits are a row.
        let [first, second] = unsafe { pair.as_ptr().cast::<[Row; 2]>().read_unaligned() };
        sums = add::<T, S, 4>(simd, sums, add::<T, S, 4>(simd, first, second));
    }
    sums
}

/// The sum of less than a pair of rows.
#[inline(always)]
fn rest<T: Real, S: Simd>(simd: S, values: &[T]) -> Row {
    let mut pair = [zeros::<T>(); 2];
    cast_slice_mut(&mut pair)[..values.len()].copy_from_slice(values);
    add::<T, S, 4>(simd, pair[0], pair[1])
}

/// The sum of whole pairs of rows, leaf with leaf, and of the `tail` after them.
#[inline(always)]
fn tree<T: Real, S: Simd>(simd: S, whole: &[T], tail: &[T]) -> Row {
    // As in counting in binary, each 1 in the number of leaves so far has one sum that waits.
    let (mut waiting, mut depth) = ([const { MaybeUninit::<Row>::uninit() }; usize::BITS as usize], 0);
    for (index, values) in whole.chunks(2 * size_of::<Row>() / size_of::<T>() * LEAF_PAIRS).enumerate() {
        let mut sums = leaf(simd, values);
        for _ in 0..index.trailing_ones() {
            depth -= 1;
            // SAFETY: every entry below `depth` has been written.
            sums = add::<T, S, 4>(simd, sums, unsafe { waiting[depth].assume_init() });
        }
        waiting[depth].write(sums);
        depth += 1;
    }
    let mut sums = rest(simd, tail);
    for entry in waiting[..depth].iter().rev() {
        // SAFETY: as above.
        sums = add::<T, S, 4>(simd, sums, unsafe { entry.assume_init() });
    }
    sums
}

/// The sum of each part of the values. With `ONE_LEAF` it needs no room for sums that wait, and starts sooner.
struct Summing<'a, T, const PARTS: usize, const ONE_LEAF: bool>(&'a [T]);

impl<T: Real, const PARTS: usize, const ONE_LEAF: bool> pulp::WithSimd for Summing<'_, T, PARTS, ONE_LEAF> {
    type Output = [T; PARTS];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [T; PARTS] {
        let pair = 2 * size_of::<Row>() / size_of::<T>();
        let (whole, tail) = self.0.split_at(self.0.len() - self.0.len() % pair);
        let sums = if !ONE_LEAF {
            tree(simd, whole, tail)
        } else if tail.is_empty() {
            leaf(simd, whole)
        } else {
            let rest = rest(simd, tail);
            add::<T, S, 4>(simd, rest, leaf(simd, whole))
        };
        let [a, b, c, d] = sums;
        let mut quarter = add::<T, S, 1>(simd, add::<T, S, 1>(simd, [a], [b]), add::<T, S, 1>(simd, [c], [d]));
        let lanes: &mut [T] = cast_slice_mut(&mut quarter);
        for half in [8, 4, 2, 1] {
            if (PARTS..lanes.len()).contains(&half) {
                for lane in 0..half {
                    lanes[lane] += lanes[lane + half];
                }
            }
        }
        std::array::from_fn(|part| lanes[part])
    }
}

/// # Safety
///
/// `from` must have `len` elements of `PARTS` values each, and `to` must have room for one.
unsafe fn sum<T: Real, const PARTS: usize, const ONE_LEAF: bool>(from: *const u8, len: usize, to: *mut u8) {
    // SAFETY: the operands are arrays of `T`, and so aligned.
    unsafe {
        let values = std::slice::from_raw_parts(from.cast::<T>(), len * PARTS);
        to.cast::<[T; PARTS]>().write(MACHINE.simd.dispatch(Summing::<T, PARTS, ONE_LEAF>(values)));
    }
}

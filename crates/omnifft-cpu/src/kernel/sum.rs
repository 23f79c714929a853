//! Pairwise sums of contiguous floats, with the running sums in SIMD registers.
//!
//! A row of running sums has the same size whatever a vector's is, so every instruction set gives the same bits.

use std::mem::MaybeUninit;

use omnifft_ir::{DType, Real};

use crate::machine::with_simd;

/// Enough running sums to hide the latency of an addition. A quarter of `N` values is 64 bytes.
type Row<T, const N: usize> = [[T; N]; 4];

/// The pairs of rows that are added one after another. Above that, sums are added in pairs.
const LEAF_PAIRS: usize = 16;

/// [`sum`] for one type.
pub type Sum = unsafe fn(*const u8, usize, *mut u8);

/// The sum for at most `len` elements.
pub fn of(dtype: DType, len: usize) -> Option<Sum> {
    fn for_len<T: Real, const N: usize, const PARTS: usize>(len: usize) -> Sum {
        if len / (8 * N / PARTS) <= LEAF_PAIRS { sum::<T, N, PARTS, true> } else { sum::<T, N, PARTS, false> }
    }
    Some(match dtype {
        DType::F32 => for_len::<f32, 16, 1>(len),
        DType::C32 => for_len::<f32, 16, 2>(len),
        DType::F64 => for_len::<f64, 8, 1>(len),
        DType::C64 => for_len::<f64, 8, 2>(len),
        _ => return None,
    })
}

#[inline(always)]
fn add<T: Real, const N: usize>(mut sums: [T; N], terms: [T; N]) -> [T; N] {
    for lane in 0..N {
        sums[lane] += terms[lane];
    }
    sums
}

#[inline(always)]
fn add_rows<T: Real, const N: usize>(sums: Row<T, N>, terms: Row<T, N>) -> Row<T, N> {
    [add(sums[0], terms[0]), add(sums[1], terms[1]), add(sums[2], terms[2]), add(sums[3], terms[3])]
}

/// The sum of pairs of rows, one after another. It starts from −0, which changes no value, not even −0.
#[inline(always)]
fn leaf<T: Real, const N: usize>(pairs: &[[Row<T, N>; 2]]) -> Row<T, N> {
    let mut sums = [[T::neg_zero(); N]; 4];
    for &[first, second] in pairs {
        sums = add_rows(sums, add_rows(first, second));
    }
    sums
}

/// The sum of less than a pair of rows.
#[inline(always)]
fn rest<T: Real, const N: usize>(values: &[T]) -> Row<T, N> {
    let mut pair = [[[T::neg_zero(); N]; 4]; 2];
    pair.as_flattened_mut().as_flattened_mut()[..values.len()].copy_from_slice(values);
    add_rows(pair[0], pair[1])
}

/// The sum of pairs of rows, leaf with leaf, and of the `tail` after them.
#[inline(always)]
fn tree<T: Real, const N: usize>(pairs: &[[Row<T, N>; 2]], tail: &[T]) -> Row<T, N> {
    // As in counting in binary, each 1 in the number of leaves so far has one sum that waits.
    let (mut waiting, mut depth) = ([const { MaybeUninit::<Row<T, N>>::uninit() }; usize::BITS as usize], 0);
    for (index, pairs) in pairs.chunks(LEAF_PAIRS).enumerate() {
        let mut sums = leaf(pairs);
        for _ in 0..index.trailing_ones() {
            depth -= 1;
            // SAFETY: every entry below `depth` has been written.
            sums = add_rows(sums, unsafe { waiting[depth].assume_init() });
        }
        waiting[depth].write(sums);
        depth += 1;
    }
    let mut sums = rest(tail);
    for entry in waiting[..depth].iter().rev() {
        // SAFETY: as above.
        sums = add_rows(sums, unsafe { entry.assume_init() });
    }
    sums
}

/// The sums of every `N`-th value. With `ONE_LEAF` it needs no room for sums that wait, and starts sooner.
#[inline(always)]
fn by_lane<T: Real, const N: usize, const ONE_LEAF: bool>(values: &[T]) -> [T; N] {
    with_simd!({
        let pairs = values.as_chunks::<N>().0.as_chunks::<4>().0.as_chunks::<2>().0;
        let tail = &values[pairs.len() * 8 * N..];
        let [a, b, c, d] = if !ONE_LEAF {
            tree(pairs, tail)
        } else if tail.is_empty() {
            leaf(pairs)
        } else {
            add_rows(rest(tail), leaf(pairs))
        };
        add(add(a, b), add(c, d))
    })
}

/// Writes the sum of each part.
///
/// # Safety
///
/// `from` must have `len` elements of `PARTS` values each, and `to` must have room for one.
unsafe fn sum<T: Real, const N: usize, const PARTS: usize, const ONE_LEAF: bool>(
    from: *const u8,
    len: usize,
    to: *mut u8,
) {
    // SAFETY: the input is an array of `T`, and so aligned.
    let mut lanes = by_lane::<T, N, ONE_LEAF>(unsafe { std::slice::from_raw_parts(from.cast(), len * PARTS) });
    for half in [8, 4, 2, 1] {
        if (PARTS..N).contains(&half) {
            for lane in 0..half {
                lanes[lane] += lanes[lane + half];
            }
        }
    }
    // SAFETY: so is the output.
    unsafe { to.cast::<T>().copy_from_nonoverlapping(lanes.as_ptr(), PARTS) }
}

//! Pairwise sums of contiguous floats, with the running sums in SIMD registers.

use std::mem::MaybeUninit;

use omnifft_ir::{DType, Real};

/// The rows that are added one after another. Above that, sums are added in pairs.
const LEAF_ROWS: usize = 16;

/// Sums this many elements from the first pointer into the second.
pub type Sum = unsafe fn(*const u8, usize, *mut u8);

pub fn of(dtype: DType) -> Option<Sum> {
    Some(match dtype {
        DType::F32 => sum::<f32, 64, 1>,
        DType::C32 => sum::<f32, 64, 2>,
        DType::F64 => sum::<f64, 32, 1>,
        DType::C64 => sum::<f64, 32, 2>,
        _ => return None,
    })
}

#[inline(always)]
fn add<T: Real>(sums: &mut [T], terms: &[T]) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum += term;
    }
}

/// The sum of every `LANES`-th value, for each lane.
#[inline(always)]
fn by_lane<T: Real, const LANES: usize>(values: &[T]) -> [T; LANES] {
    let (rows, tail) = values.as_chunks::<LANES>();
    // As in counting in binary, each 1 in the number of leaves so far has one sum that waits.
    let (mut waiting, mut depth) = ([MaybeUninit::<[T; LANES]>::uninit(); usize::BITS as usize], 0);
    for (index, leaf) in rows.chunks(LEAF_ROWS).enumerate() {
        let mut sums = leaf[0];
        for row in &leaf[1..] {
            add(&mut sums, row);
        }
        for _ in 0..index.trailing_ones() {
            depth -= 1;
            // SAFETY: every entry below `depth` has been written.
            add(&mut sums, unsafe { waiting[depth].assume_init_ref() });
        }
        waiting[depth].write(sums);
        depth += 1;
    }
    let mut sums = [T::neg_zero(); LANES];
    add(&mut sums, tail);
    for entry in waiting[..depth].iter().rev() {
        // SAFETY: as above.
        add(&mut sums, unsafe { entry.assume_init_ref() });
    }
    sums
}

unsafe fn sum<T: Real, const LANES: usize, const PARTS: usize>(from: *const u8, len: usize, to: *mut u8) {
    // SAFETY: the caller gives `len` elements.
    let values = unsafe { std::slice::from_raw_parts(from.cast::<T>(), len * PARTS) };
    let total = pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let (mut sums, mut width) = (by_lane::<T, LANES>(values), LANES / 2);
            while width >= PARTS {
                let (low, high) = sums.split_at_mut(width);
                add(low, &high[..width]);
                width /= 2;
            }
            std::array::from_fn::<T, PARTS, _>(|part| sums[part])
        },
    );
    // SAFETY: the caller gives room for one element.
    unsafe { to.cast::<[T; PARTS]>().write(total) }
}

//! Pairwise sums of contiguous floats, with the running sums in SIMD registers.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use omnifft_ir::{DType, Real};
use pulp::Simd;

/// Enough running sums to hide the latency of an addition.
type Row<V> = [V; 8];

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

#[inline(always)]
fn add_rows<V: Copy>(mut sums: Row<V>, terms: Row<V>, add: &impl Fn(V, V) -> V) -> Row<V> {
    for index in 0..sums.len() {
        sums[index] = add(sums[index], terms[index]);
    }
    sums
}

/// The sum of each part of `values`, in vectors `V` whose `zero` is −0 in every lane.
#[inline(always)]
fn by_part<T: Real, V: Pod, const PARTS: usize>(values: &[T], zero: V, add: impl Fn(V, V) -> V) -> [T; PARTS] {
    let width = size_of::<Row<V>>() / size_of::<T>();
    // SAFETY: the row is the first `width` values.
    let load = |values: &[T]| unsafe { values[..width].as_ptr().cast::<Row<V>>().read_unaligned() };
    let (whole, tail) = values.split_at(values.len() - values.len() % (2 * width));
    // As in counting in binary, each 1 in the number of leaves so far has one sum that waits.
    let (mut waiting, mut depth) = ([const { MaybeUninit::<Row<V>>::uninit() }; usize::BITS as usize], 0);
    for (index, leaf) in whole.chunks(2 * width * LEAF_PAIRS).enumerate() {
        let mut sums = [zero; 8];
        for pair in leaf.chunks_exact(2 * width) {
            sums = add_rows(sums, add_rows(load(pair), load(&pair[width..]), &add), &add);
        }
        for _ in 0..index.trailing_ones() {
            depth -= 1;
            // SAFETY: every entry below `depth` has been written.
            sums = add_rows(sums, unsafe { waiting[depth].assume_init() }, &add);
        }
        waiting[depth].write(sums);
        depth += 1;
    }
    let mut sums = [zero; 8];
    for rest in tail.chunks(width) {
        let mut row = [zero; 8];
        bytemuck::cast_slice_mut(&mut row)[..rest.len()].copy_from_slice(rest);
        sums = add_rows(sums, row, &add);
    }
    for entry in waiting[..depth].iter().rev() {
        // SAFETY: as above.
        sums = add_rows(sums, unsafe { entry.assume_init() }, &add);
    }
    let [a, b, c, d, e, f, g, h] = sums;
    let mut halves = [add(add(a, c), add(e, g)), add(add(b, d), add(f, h))];
    let mut lanes: &mut [T] = bytemuck::cast_slice_mut(&mut halves);
    while lanes.len() > PARTS {
        let (low, high) = lanes.split_at_mut(lanes.len() / 2);
        low.iter_mut().zip(high).for_each(|(sum, term)| *sum += *term);
        lanes = low;
    }
    std::array::from_fn(|part| lanes[part])
}

struct Summing<'a, T, const PARTS: usize>(&'a [T]);

impl<T: Real, const PARTS: usize> pulp::WithSimd for Summing<'_, T, PARTS> {
    type Output = [T; PARTS];

    #[inline(always)]
    #[rustfmt::skip]
    fn with_simd<S: Simd>(self, simd: S) -> [T; PARTS] {
        match T::DTYPE {
            DType::F32 => by_part(self.0, simd.splat_f32s(-0.0), #[inline(always)] |a, b| simd.add_f32s(a, b)),
            _ => by_part(self.0, simd.splat_f64s(-0.0), #[inline(always)] |a, b| simd.add_f64s(a, b)),
        }
    }
}

/// # Safety
///
/// `from` must have `len` elements of `PARTS` values each, and `to` must have room for one.
unsafe fn sum<T: Real, const PARTS: usize>(from: *const u8, len: usize, to: *mut u8) {
    // SAFETY: the operands are arrays of `T`, and so aligned.
    unsafe {
        let values = std::slice::from_raw_parts(from.cast::<T>(), len * PARTS);
        to.cast::<[T; PARTS]>().write(pulp::Arch::new().dispatch(Summing(values)));
    }
}

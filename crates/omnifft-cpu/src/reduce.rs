//! Sums and argmax along strided lines. The order of additions depends on the length alone.

use std::ops::Add;

use bytemuck::Zeroable;
use num_complex::{Complex32, Complex64};
use omnifft_core::device::{Address, Argument, Kernel};
use omnifft_core::internal::Space;
use omnifft_core::{Error, Result, Scheme};
use omnifft_ir::DType;
use omnifft_ir::graph::Reduction;

use crate::workers::Split;

/// Independent running sums, which the compiler keeps in SIMD lanes.
const LANES: usize = 16;

/// The longest line that is summed without halving it.
const LEAF: usize = 16 * LANES;

/// Folds the line that has this first element, length and stride into an output.
type Fold = unsafe fn(Address, usize, isize, Address);

pub(crate) struct Reduce {
    fold: Fold,
    sizes: [usize; 2],
    lines: Space,
    len: usize,
    stride: isize,
    split: Split,
}

impl Reduce {
    pub fn new(
        reduction: Reduction,
        dtype: DType,
        lines: &Space,
        len: usize,
        stride: isize,
        threads: usize,
    ) -> Result<Self> {
        let fold: Fold = match (reduction, dtype) {
            (Reduction::Sum, DType::F32) => sum::<f32>,
            (Reduction::Sum, DType::F64) => sum::<f64>,
            (Reduction::Sum, DType::C32) => sum::<Complex32>,
            (Reduction::Sum, DType::C64) => sum::<Complex64>,
            (Reduction::ArgMax, DType::F32) => argmax::<f32>,
            (Reduction::ArgMax, DType::F64) => argmax::<f64>,
            _ => return Err(Error::Unsupported(format!("the CPU has no {reduction:?} of {dtype}"))),
        };
        let sizes = [dtype.size(), reduction.output(dtype).size()];
        Ok(Self { fold, sizes, lines: lines.clone(), len, stride, split: Split::new(lines.points(), len, 1, threads) })
    }
}

fn pairwise<T: Zeroable + Copy + Add<Output = T>>(start: usize, len: usize, value: &impl Fn(usize) -> T) -> T {
    if len > LEAF {
        let half = (len / 2).next_multiple_of(LANES);
        return pairwise(start, half, value) + pairwise(start + half, len - half, value);
    }
    let mut sums = [T::zeroed(); LANES];
    for row in (start..start + len - len % LANES).step_by(LANES) {
        sums = std::array::from_fn(|lane| sums[lane] + value(row + lane));
    }
    for (sum, index) in sums.iter_mut().zip(start + len - len % LANES..start + len) {
        *sum = *sum + value(index);
    }
    for width in [8, 4, 2, 1] {
        (0..width).for_each(|lane| sums[lane] = sums[lane] + sums[lane + width]);
    }
    sums[0]
}

unsafe fn sum<T: Zeroable + Copy + Add<Output = T>>(first: Address, len: usize, stride: isize, output: Address) {
    let first = first.as_ptr::<T>();
    // SAFETY: the caller gives a line of `len` elements and a place for one.
    unsafe {
        *output.as_ptr() = match stride {
            1 => pairwise(0, len, &|index| *first.add(index)),
            _ => pairwise(0, len, &|index| *first.offset(index as isize * stride)),
        }
    }
}

unsafe fn argmax<T: num_traits::Float>(first: Address, len: usize, stride: isize, output: Address) {
    let (mut best, mut largest) = (0, T::neg_infinity());
    for index in 0..len {
        // SAFETY: the caller gives a line of `len` elements.
        let value = unsafe { *first.as_ptr::<T>().offset(index as isize * stride) };
        if value > largest || value.is_nan() {
            (best, largest) = (index, value);
            if value.is_nan() {
                break;
            }
        }
    }
    // SAFETY: the caller gives a place for one index.
    unsafe { *output.as_ptr() = best as u64 }
}

impl Kernel for Reduce {
    unsafe fn run(&self, _: &Scheme, arguments: &[Argument], _: Address) -> Result<()> {
        let &[Argument::Memory(input), Argument::Memory(output)] = arguments else {
            unreachable!("a reduction has an input and an output")
        };
        self.split.run(|_, lines| {
            for line in lines {
                let offset = |operand: usize| self.lines.offset(operand, line) * self.sizes[operand] as isize;
                // SAFETY: the caller's operands match the work, and each line has its own output.
                unsafe { (self.fold)(input.add_bytes(offset(0)), self.len, self.stride, output.add_bytes(offset(1))) }
            }
        });
        Ok(())
    }
}

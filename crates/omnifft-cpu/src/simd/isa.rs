//! The compiled loops of one instruction set, so that the rest of the engine is compiled only once.

use num_complex::Complex;
use omnifft_ir::Real;

use super::pointwise::{Folding, Pair, Product, fold_line, fold_tile, multiply_line, multiply_tile};
use super::stage::{Entering, Stage, entering_stage, stage};
use super::transfer::{self, Mover};
use super::vector::Vector;

pub const PORTABLE: &str = "portable code";

/// One exists only if the processor can run it.
#[derive(Clone, Copy)]
pub struct Isa<T> {
    pub name: &'static str,
    pub lanes: usize,
    pub line_in: fn(usize) -> usize,
    pub stage: fn(usize, bool) -> Stage<T>,
    pub entering: fn(usize) -> Option<Entering<T>>,
    /// Each of these is a gather and a scatter.
    pub across: [Mover<T>; 2],
    pub along: [Mover<T>; 2],
    pub singly: [Mover<T>; 2],
    pub multiply_tile: unsafe fn(*mut u8, &[Product<T>]),
    pub fold_tile: unsafe fn(*mut u8, &[Pair<T>]),
    pub multiply_line: unsafe fn(*const Complex<T>, *mut Complex<T>, &[Complex<T>]),
    pub fold_line: unsafe fn(&Folding<'_, T>),
}

impl<T: Real> Isa<T> {
    /// # Safety
    ///
    /// The processor must have `V`'s instruction set.
    pub unsafe fn of<V: Vector<Real = T>>(name: &'static str) -> Self {
        Self {
            name,
            lanes: V::LANES,
            line_in: V::line_in,
            stage: stage::<V>,
            entering: entering_stage::<V>,
            across: [transfer::gather_across::<V>, transfer::scatter_across::<V>],
            along: [transfer::gather_along::<V>, transfer::scatter_along::<V>],
            singly: [transfer::gather_singly::<V>, transfer::scatter_singly::<V>],
            multiply_tile: multiply_tile::<V>,
            fold_tile: fold_tile::<V>,
            multiply_line: multiply_line::<V>,
            fold_line: fold_line::<V>,
        }
    }

    /// The size of one element of a tile.
    pub fn element_bytes(&self) -> usize {
        self.lanes * size_of::<Complex<T>>()
    }
}

/// The best instruction set of this processor, for each precision.
pub fn best() -> (Isa<f32>, Isa<f64>) {
    #[allow(unused_imports)]
    use super::native::*;
    #[cfg(not(target_arch = "aarch64"))]
    use super::portable::Portable;
    // SAFETY: each is chosen only where it is detected, or is part of the architecture.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") {
            return (Isa::of::<Avx512Single>("AVX-512"), Isa::of::<Avx512Double>("AVX-512"));
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return (Isa::of::<Avx2Single>("AVX2"), Isa::of::<Avx2Double>("AVX2"));
        }
        #[cfg(target_arch = "aarch64")]
        return (Isa::of::<NeonSingle>("NEON"), Isa::of::<NeonDouble>("NEON"));
        #[cfg(not(target_arch = "aarch64"))]
        return (Isa::of::<Portable<f32, 4>>(PORTABLE), Isa::of::<Portable<f64, 2>>(PORTABLE));
    }
}

//! The compiled loops of one instruction set, so that the rest of the engine is compiled only once.

use num_complex::Complex;
use omnifft_ir::Real;

#[allow(unused_imports)]
use super::native::*;
use super::pointwise::{Folding, Pair, Product, fold_line, fold_tile, multiply_line, multiply_tile};
use super::portable::Portable;
use super::sweep::{Entering, Sweeper, entering_sweeper, sweeper};
use super::transfer::{self, Transfer};
use super::vector::{Vector, compiled};
use crate::machine::{InstructionSet, MACHINE};

/// The gathers into tiles, or the scatters from them.
#[derive(Clone, Copy)]
pub struct Movers<T> {
    /// For whole tiles of lines that lie side by side.
    pub across: unsafe fn(&Transfer<'_, T>),
    /// For contiguous lines, each at least a vector long.
    pub along: unsafe fn(&Transfer<'_, T>),
    /// For at most one tile of lines with any strides.
    pub singly: unsafe fn(&Transfer<'_, T>),
}

/// One exists only if the processor can run it. Each loop has the contract of the function that it is compiled from.
#[derive(Clone, Copy)]
pub struct Isa<T> {
    pub name: &'static str,
    pub lanes: usize,
    pub line_in: fn(usize) -> usize,
    pub sweeper: fn(usize, bool) -> Sweeper<T>,
    pub entering: fn(usize) -> Option<Entering<T>>,
    pub gather: Movers<T>,
    pub scatter: Movers<T>,
    pub scatter_twiddled: unsafe fn(&Transfer<'_, T>),
    pub multiply_tile: unsafe fn(*mut u8, &[Product<T>]),
    pub fold_tile: unsafe fn(*mut u8, &[Pair<T>]),
    pub multiply_line: unsafe fn(*const Complex<T>, *mut Complex<T>, &[Complex<T>]),
    pub fold_line: unsafe fn(&Folding<'_, T>),
}

impl<T: Real> Isa<T> {
    /// # Safety
    ///
    /// The processor must have `V`'s instruction set.
    unsafe fn of<V: Vector<Real = T>>(name: &'static str) -> Self {
        Self {
            name,
            lanes: V::LANES,
            line_in: V::line_in,
            sweeper: sweeper::<V>,
            entering: entering_sweeper::<V>,
            gather: Movers {
                across: compiled!(V, transfer::gather_across::<V>, group),
                along: compiled!(V, transfer::gather_along::<V>, group),
                singly: transfer::gather_singly::<V>,
            },
            scatter: Movers {
                across: compiled!(V, transfer::scatter_across::<V>, group),
                along: compiled!(V, transfer::scatter_along::<V>, group),
                singly: transfer::scatter_singly::<V>,
            },
            scatter_twiddled: compiled!(V, transfer::scatter_twiddled::<V>, group),
            multiply_tile: compiled!(V, multiply_tile::<V>, tile, products),
            fold_tile: compiled!(V, fold_tile::<V>, tile, pairs),
            multiply_line: compiled!(V, multiply_line::<V>, from, to, factors),
            fold_line: compiled!(V, fold_line::<V>, folding),
        }
    }

    /// The size of one element of a tile.
    pub fn element_bytes(&self) -> usize {
        self.lanes * size_of::<Complex<T>>()
    }
}

/// The loops on plain arrays of so many `f32` and `f64` values.
pub fn portable_isa<const SINGLE: usize, const DOUBLE: usize>() -> (Isa<f32>, Isa<f64>) {
    // SAFETY: portable vectors run anywhere.
    unsafe { (Isa::of::<Portable<f32, SINGLE>>("portable code"), Isa::of::<Portable<f64, DOUBLE>>("portable code")) }
}

/// The best instruction set of this processor, for each precision.
pub fn best_isa() -> (Isa<f32>, Isa<f64>) {
    // SAFETY: the machine has the instruction set that it names.
    #[allow(unused_unsafe)]
    unsafe {
        match MACHINE.instruction_set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => (Isa::of::<Avx512Single>("AVX-512"), Isa::of::<Avx512Double>("AVX-512")),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => (Isa::of::<Avx2Single>("AVX2"), Isa::of::<Avx2Double>("AVX2")),
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon | InstructionSet::Portable => {
                (Isa::of::<NeonSingle>("NEON"), Isa::of::<NeonDouble>("NEON"))
            }
            #[cfg(not(target_arch = "aarch64"))]
            InstructionSet::Neon | InstructionSet::Portable => portable_isa::<4, 2>(),
        }
    }
}

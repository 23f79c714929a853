//! The compiled loops of one instruction set, so that the rest of the engine is compiled only once.

use num_complex::Complex;
use omnifft_ir::Real;

use super::cost::Costs;
use super::fold::{Folder, fold_lines};
use super::matrix::{MatrixTile, multiply_matrices};
#[allow(unused_imports)]
use super::native::*;
use super::pointwise::{Pair, Product, fold_tile, multiply_line, multiply_tile};
use super::portable::Portable;
use super::registers::{InRegisters, in_registers};
use super::sweep::{Entering, Leaving, Sweeper, entering_sweeper, leaving_sweeper, sweeper};
use super::transfer::{self, Transfer};
use super::turn::{Opener, Turn, opener, turn_tiles};
use super::vector::{Vector, compiled};
use crate::machine::{InstructionSet, MACHINE};

/// What the designs need to know of an instruction set, beyond the width of its vectors.
#[derive(Clone, Copy)]
struct Family {
    name: &'static str,
    registers: usize,
    /// The instructions that a core runs in a cycle, loads and stores included.
    per_cycle: f64,
}

/// Cores have three or four pipes for vectors of up to 256 bits, and two for wider ones. SSE2 and portable code take
/// more than one instruction for each of theirs.
#[cfg(target_arch = "x86_64")]
const AVX512: Family = Family { name: "AVX-512", registers: 32, per_cycle: 2.8 };
#[cfg(target_arch = "x86_64")]
const AVX2: Family = Family { name: "AVX2", registers: 16, per_cycle: 3.8 };
#[cfg(target_arch = "x86_64")]
const SSE2: Family = Family { name: "SSE2", registers: 16, per_cycle: 2.8 };
#[cfg(target_arch = "aarch64")]
const NEON: Family = Family { name: "NEON", registers: 32, per_cycle: 3.8 };
#[cfg(target_arch = "wasm32")]
const SIMD128: Family = Family { name: "SIMD128", registers: 16, per_cycle: 2.8 };
const PORTABLE: Family = Family { name: "portable code", registers: 16, per_cycle: 1.0 };

/// The loops for each precision.
pub struct Isas {
    pub single: Isa<f32>,
    pub double: Isa<f64>,
}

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
    pub costs: Costs,
    pub line_in: fn(usize) -> usize,
    pub sweeper: fn(usize, bool) -> Sweeper<T>,
    pub entering: fn(usize) -> Option<Entering<T>>,
    pub leaving: fn(usize) -> Option<Leaving<T>>,
    pub opener: fn(usize, bool) -> Option<Opener<T>>,
    pub in_registers: fn(usize) -> Option<InRegisters>,
    pub turn: unsafe fn(&Turn<'_, T>, *const u8, usize, &[u32]),
    pub turn_factored: unsafe fn(&Turn<'_, T>, *const u8, usize, &[u32]),
    pub gather: Movers<T>,
    pub scatter: Movers<T>,
    pub scatter_twiddled: unsafe fn(&Transfer<'_, T>),
    pub multiply_tile: unsafe fn(*mut u8, &[Product<T>]),
    pub fold_tile: unsafe fn(*mut u8, &[Pair<T>]),
    pub multiply_line: unsafe fn(*const Complex<T>, *mut Complex<T>, *const Complex<T>, T, usize),
    pub fold: Folder<T>,
    pub fold_factored: Folder<T>,
    pub multiply_matrices: unsafe fn(&MatrixTile<'_, T>, *mut T),
}

impl<T: Real> Isa<T> {
    /// # Safety
    ///
    /// The processor must have `V`'s instruction set.
    unsafe fn of<V: Vector<Real = T>>(family: Family) -> Self {
        let Family { name, registers, per_cycle } = family;
        Self {
            name,
            costs: Costs { lanes: V::LANES, value_bytes: size_of::<Complex<T>>(), registers, per_cycle },
            lanes: V::LANES,
            line_in: V::line_in,
            sweeper: sweeper::<V>,
            entering: entering_sweeper::<V>,
            leaving: leaving_sweeper::<V>,
            opener: opener::<V>,
            in_registers: in_registers::<V>,
            turn: compiled!(V, turn_tiles::<V, false>, turn, tiles, pitch, places),
            turn_factored: compiled!(V, turn_tiles::<V, true>, turn, tiles, pitch, places),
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
            multiply_line: compiled!(V, multiply_line::<V>, from, to, factors, sign, len),
            fold: compiled!(V, fold_lines::<V, false>, fold, run, start, end),
            fold_factored: compiled!(V, fold_lines::<V, true>, fold, run, start, end),
            multiply_matrices: compiled!(V, multiply_matrices::<V>, tile, to),
        }
    }

    /// The size of one element of a tile.
    pub fn element_bytes(&self) -> usize {
        self.lanes * size_of::<Complex<T>>()
    }
}

impl Isas {
    /// # Safety
    ///
    /// The processor must have the instruction set of both vectors.
    unsafe fn of<S: Vector<Real = f32>, D: Vector<Real = f64>>(family: Family) -> Self {
        // SAFETY: the contract is the same.
        unsafe { Self { single: Isa::of::<S>(family), double: Isa::of::<D>(family) } }
    }
}

/// The loops on plain arrays of so many `f32` and `f64` values.
pub fn portable_isas<const SINGLE: usize, const DOUBLE: usize>() -> Vec<Isas> {
    // SAFETY: portable vectors run anywhere.
    vec![unsafe { Isas::of::<Portable<f32, SINGLE>, Portable<f64, DOUBLE>>(PORTABLE) }]
}

/// The instruction sets of this processor, the widest first. A narrower one suits lines that would leave wide vectors idle.
pub fn native_isas() -> Vec<Isas> {
    // SAFETY: the machine has the instruction set that it names, and AVX-512 comes with AVX2.
    #[allow(unused_unsafe)]
    unsafe {
        match MACHINE.instruction_set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => {
                vec![Isas::of::<Avx512Single, Avx512Double>(AVX512), Isas::of::<Avx2Single, Avx2Double>(AVX2)]
            }
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => vec![Isas::of::<Avx2Single, Avx2Double>(AVX2)],
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Baseline => vec![Isas::of::<Sse2Single, Sse2Double>(SSE2)],
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Baseline => vec![Isas::of::<NeonSingle, NeonDouble>(NEON)],
            #[cfg(target_arch = "wasm32")]
            InstructionSet::Baseline => vec![Isas::of::<Simd128Single, Simd128Double>(SIMD128)],
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "wasm32")))]
            InstructionSet::Baseline => portable_isas::<4, 2>(),
        }
    }
}

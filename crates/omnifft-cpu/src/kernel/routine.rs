//! The form of a precompiled loop.

use std::sync::atomic::{Ordering, compiler_fence};

#[cfg(target_arch = "x86_64")]
use crate::machine::{InstructionSet, MACHINE, compiled_for};

/// Routines work on whole chunks of this many elements, so that they need no scalar tail.
pub const CHUNK: usize = 16;

/// A loop over chunks. It is safe to call if each pointer has that many chunks of the routine's types.
pub type Routine = unsafe fn(&RoutineCall<'_>);

/// The operands of a [`Routine`]. The result may be the very same memory as an argument.
#[derive(Clone, Copy)]
pub struct RoutineCall<'a> {
    pub to: *mut u8,
    pub from: [*const u8; 3],
    /// 1 for an argument that has every chunk, and 0 for one whose only chunk stands for all.
    pub moves: [usize; 3],
    pub chunks: usize,
    pub table: &'a [u64],
}

impl RoutineCall<'_> {
    /// # Safety
    ///
    /// The argument must have this chunk, as a `T`.
    #[inline(always)]
    pub unsafe fn load<T>(&self, argument: usize, chunk: usize) -> T {
        // SAFETY: an argument that does not move has chunk 0.
        unsafe { self.from[argument].cast::<T>().add(chunk * self.moves[argument]).read_unaligned() }
    }

    /// # Safety
    ///
    /// The result must have room for this chunk, as a `T`.
    #[inline(always)]
    pub unsafe fn store<T>(&self, chunk: usize, values: T) {
        // SAFETY: the result has every chunk, at any alignment.
        unsafe { self.to.cast::<T>().add(chunk).write_unaligned(values) };
        // A chunk is a vector or a few. Without this, a compiler that has gathers puts one chunk in each lane instead.
        compiler_fence(Ordering::Release);
    }
}

/// Calls `work` for each chunk. Going by `FOURS` is for work that takes no longer than a round of the loop.
#[inline(always)]
pub fn for_chunks<const FOURS: bool>(chunks: usize, work: impl Fn(usize)) {
    let mut done = 0;
    while FOURS && done + 4 <= chunks {
        for chunk in 0..4 {
            work(done + chunk);
        }
        done += 4;
    }
    for chunk in done..chunks {
        work(chunk);
    }
}

/// The source of a routine, which is compiled for each instruction set.
pub trait Source {
    /// Whether it has use for AVX-512. A chunk of small elements fits in AVX2's vectors, and is not compiled again.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const IS_WIDE: bool;

    /// # Safety
    ///
    /// As for a [`Routine`].
    unsafe fn run(call: &RoutineCall<'_>);
}

/// The routine of `S` for this machine. Choosing now spares each call the choice.
pub fn compiled<S: Source>() -> Routine {
    #[cfg(target_arch = "x86_64")]
    return compiled_or::<S>(S::run);
    #[cfg(not(target_arch = "x86_64"))]
    S::run
}

/// [`compiled`], with this routine for a processor that gets no code of its own.
#[cfg(target_arch = "x86_64")]
pub fn compiled_or<S: Source>(portable: Routine) -> Routine {
    compiled_for!(
        Avx2,
        /// # Safety
        ///
        /// As for a [`Routine`], and the processor must have the instruction set.
        unsafe fn avx2<S: Source>(call: &RoutineCall<'_>) {
            // SAFETY: the call is the caller's.
            unsafe { S::run(call) }
        }
    );
    compiled_for!(
        Avx512,
        /// # Safety
        ///
        /// As for a [`Routine`], and the processor must have the instruction set.
        unsafe fn avx512<S: Source>(call: &RoutineCall<'_>) {
            // SAFETY: the call is the caller's.
            unsafe { S::run(call) }
        }
    );
    choose(if S::IS_WIDE { avx512::<S> } else { avx2::<S> }, avx2::<S>, portable)
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn choose(avx512: Routine, avx2: Routine, portable: Routine) -> Routine {
    match MACHINE.instruction_set {
        InstructionSet::Avx512 => avx512,
        InstructionSet::Avx2 => avx2,
        InstructionSet::Baseline => portable,
    }
}

/// Declares the [`Source`] of a routine that computes an expression for each element.
///
/// After `with` comes a first argument that is the same for all elements, and stays in a register. After `unless`, a test of
/// the first argument picks out the rare elements that need a slower expression.
macro_rules! source {
    (
        $source:ident, fours: $fours:literal, $(with $uniform:ident: $uniform_type:ty,)? |$($name:ident: $type:ty),*| $value:expr
        $(, unless $first:ident if $rare:expr => $slow:expr)?
    ) => {
        struct $source;
        impl $crate::kernel::routine::Source for $source {
            const IS_WIDE: bool = $(size_of::<[$type; CHUNK]>() > 32)||*;

            #[inline(always)]
            unsafe fn run(call: &RoutineCall<'_>) {
                let call = *call;
                // SAFETY: every argument has a first chunk.
                $(let $uniform: $uniform_type = unsafe { call.load(0, 0) };)?
                $crate::kernel::routine::for_chunks::<$fours>(call.chunks, #[inline(always)] |chunk| {
                    let mut arguments = <[&str]>::len(&[$(stringify!($uniform))?])..;
                    // SAFETY: a routine's operands have `call.chunks` chunks of its types.
                    $(let $name: [$type; CHUNK] = unsafe { call.load(arguments.next().unwrap_or(0), chunk) };)*
                    let mut values = [Default::default(); CHUNK];
                    for lane in 0..CHUNK {
                        $(let $name = $name[lane];)*
                        values[lane] = $value;
                    }
                    $(if $first.iter().fold(false, |any, &$first| any | $rare) {
                        for (value, &$first) in values.iter_mut().zip(&$first) {
                            *value = if $rare { $slow } else { *value };
                        }
                    })?
                    // SAFETY: as above.
                    unsafe { call.store(chunk, values) };
                });
            }
        }
    };
}
pub(super) use source;

/// The [`Routine`] of a [`source`].
macro_rules! each {
    ($($body:tt)*) => {{
        $crate::kernel::routine::source!(Each, fours: false, $($body)*);
        $crate::kernel::routine::compiled::<Each>()
    }};
}
pub(super) use each;

/// [`each`] for the commonest operations of an instruction or two, whose loop is worth unrolling.
macro_rules! quick {
    ($($body:tt)*) => {{
        $crate::kernel::routine::source!(Each, fours: true, $($body)*);
        $crate::kernel::routine::compiled::<Each>()
    }};
}
pub(super) use quick;

/// [`each`] for an operation that has no vector instruction. It is compiled once, as a plain loop.
macro_rules! singly {
    (|$($name:ident: $type:ty),*| $value:expr) => {{
        let routine: Routine = |call: &RoutineCall<'_>| {
            for index in 0..call.chunks * CHUNK {
                let mut arguments = 0..;
                // SAFETY: a routine's operands have `call.chunks` chunks of its types, and the first element of a chunk
                // that stands for all is like its others.
                $(let $name: $type = unsafe { call.load(arguments.next().unwrap_or(0), index) };)*
                let value = $value;
                // SAFETY: as above.
                unsafe { call.store(index, value) };
            }
        };
        routine
    }};
}
pub(super) use singly;

/// [`each`] for a function that is made of fused multiply-adds. Portable code on x86-64 calls a library for each of those,
/// so there it goes [`singly`].
#[cfg(target_arch = "x86_64")]
macro_rules! fused {
    (|$($name:ident: $type:ty),*| $value:expr $(, unless $first:ident if $rare:expr => $slow:expr)?) => {{
        $crate::kernel::routine::source!(Each, fours: false, |$($name: $type),*| $value $(, unless $first if $rare => $slow)?);
        let portable = singly!(|$($name: $type),*| $(if $rare { $slow } else)? { $value });
        $crate::kernel::routine::compiled_or::<Each>(portable)
    }};
}
#[cfg(not(target_arch = "x86_64"))]
pub(super) use each as fused;
#[cfg(target_arch = "x86_64")]
pub(super) use fused;

/// Evaluates an expression with `$T` as the one of the listed types that `$dtype` names.
macro_rules! by_type {
    ($dtype:expr, $T:ident in [$($name:ident $type:ty),*] => $value:expr) => {
        match $dtype {
            $(omnifft_ir::DType::$name => { type $T = $type; $value })*
            other => unreachable!("tracing makes no such operation on {other}"),
        }
    };
    ($dtype:expr, $T:ident in floats => $value:expr) => {
        by_type!($dtype, $T in [F32 f32, F64 f64] => $value)
    };
    ($dtype:expr, $T:ident in integers => $value:expr) => {
        by_type!($dtype, $T in [Bool u8, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64] => $value)
    };
    ($dtype:expr, $T:ident in numbers => $value:expr) => {
        by_type!($dtype, $T in [Bool u8, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64] => $value)
    };
}
pub(super) use by_type;

/// Evaluates an expression with `$T` as the unsigned integer of `$size` bytes.
macro_rules! by_size {
    ($size:expr, $T:ident => $value:expr) => {
        by_size!($size, $T in [1 u8, 2 u16, 4 u32] else u64 => $value)
    };
    ($size:expr, $T:ident in [$($bytes:literal $type:ty),*] else $widest:ty => $value:expr) => {
        match $size {
            $($bytes => { type $T = $type; $value })*
            _ => { type $T = $widest; $value }
        }
    };
}
pub(super) use by_size;

//! The form of a precompiled loop.

use crate::machine::{InstructionSet, MACHINE};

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
        unsafe { self.to.cast::<T>().add(chunk).write_unaligned(values) }
    }
}

/// The source of a routine, which is compiled for each instruction set.
pub trait Source {
    /// The bytes in the largest element of its arguments.
    const ELEMENT_BYTES: usize;

    /// # Safety
    ///
    /// As for a [`Routine`].
    unsafe fn run(call: &RoutineCall<'_>);
}

/// The routine of `S` for this machine. Choosing now spares each call the choice.
pub fn compiled<S: Source>() -> Routine {
    /// # Safety
    ///
    /// As for a [`Routine`], and the processor must have x86-64-v3.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    unsafe fn avx2<S: Source>(call: &RoutineCall<'_>) {
        // SAFETY: the call is the caller's.
        unsafe { S::run(call) }
    }

    /// # Safety
    ///
    /// As for a [`Routine`], and the processor must have x86-64-v4.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
    unsafe fn avx512<S: Source>(call: &RoutineCall<'_>) {
        // SAFETY: the call is the caller's.
        unsafe { S::run(call) }
    }

    match MACHINE.instruction_set {
        // A chunk of small elements fits in AVX2's vectors, so it is not compiled again.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => {
            if const { S::ELEMENT_BYTES * CHUNK > 32 } {
                avx512::<S>
            } else {
                avx2::<S>
            }
        }
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => avx2::<S>,
        InstructionSet::Neon | InstructionSet::Portable => S::run,
    }
}

/// A [`Routine`] that computes an expression for each element.
///
/// After `with` comes a first argument that is the same for all elements, and stays in a register. After `unless`, a test of
/// the first argument picks out the rare elements that need a slower expression.
macro_rules! each {
    (
        $(with $uniform:ident: $uniform_type:ty,)? |$($name:ident: $type:ty),*| $value:expr
        $(, unless $first:ident if $rare:expr => $slow:expr)?
    ) => {{
        use $crate::kernel::routine::{CHUNK, RoutineCall, Source, compiled};
        struct Each;
        impl Source for Each {
            const ELEMENT_BYTES: usize = {
                let mut most = 0;
                $(if size_of::<$type>() > most {
                    most = size_of::<$type>();
                })*
                most
            };

            #[inline(always)]
            unsafe fn run(call: &RoutineCall<'_>) {
                let call = *call;
                // SAFETY: every argument has a first chunk.
                $(let $uniform: $uniform_type = unsafe { call.load(0, 0) };)?
                for chunk in 0..call.chunks {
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
                }
            }
        }
        compiled::<Each>()
    }};
}
pub(super) use each;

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

//! The form of a precompiled loop.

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

/// A [`Routine`] that computes an expression for each element. After `unless`, a test of the first
/// argument picks out the rare elements that need a slower expression.
macro_rules! each {
    (|$($name:ident: $type:ty),*| $value:expr $(, unless $first:ident if $rare:expr => $slow:expr)?) => {{
        use $crate::kernel::routine::{CHUNK, RoutineCall, Routine};
        let routine: Routine = |call: &RoutineCall<'_>| $crate::machine::with_simd!({
            let call = *call;
            for chunk in 0..call.chunks {
                let mut arguments = 0..;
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
        });
        routine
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

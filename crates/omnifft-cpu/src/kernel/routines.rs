//! The routine of each operation and type. A `bool` is a byte that is 0 or 1.

use half::f16;
use half::slice::HalfFloatSliceExt;
use omnifft_ir::DType;
use omnifft_ir::graph::{Binary, Comparison, Function, Unary};

use super::routine::{CHUNK, Routine, RoutineCall, by_size, by_type, each, fused, quick, singly};
use crate::elementary::{self, is_huge_angle};

pub fn copy(dtype: DType) -> Routine {
    by_size!(dtype.size(), T in [1 u8, 2 u16, 4 u32, 8 u64] else [u64; 2] => each!(|a: T| a))
}

pub fn select(dtype: DType) -> Routine {
    by_size!(dtype.size(), T => each!(|test: u8, a: T, b: T| if test != 0 { a } else { b }))
}

pub fn lookup(dtype: DType) -> Routine {
    by_size!(dtype.size(), T => |call: &RoutineCall<'_>| {
        // Lanes past the end of a block hold anything, so positions are checked after all.
        let entry = |position: u32| call.table.get(position as usize).map_or(0, |&bits| bits as T);
        // SAFETY: a routine's operands have `call.chunks` chunks of its types.
        (0..call.chunks).for_each(|chunk| unsafe { call.store(chunk, call.load::<[u32; CHUNK]>(0, chunk).map(entry)) });
    })
}

/// A routine that fills a chunk of results from a chunk of its argument.
macro_rules! by_chunk {
    (|$from:ident: $source:ty, $to:ident: $target:ty| $fill:expr) => {
        |call: &RoutineCall<'_>| {
            for chunk in 0..call.chunks {
                // SAFETY: a routine's operands have `call.chunks` chunks of its types.
                let $from: [$source; CHUNK] = unsafe { call.load(0, chunk) };
                let mut $to = [<$target>::default(); CHUNK];
                $fill;
                // SAFETY: as above.
                unsafe { call.store(chunk, $to) };
            }
        }
    };
}

#[allow(clippy::unnecessary_cast)]
pub fn cast(from: DType, to: DType) -> Routine {
    match (from.is_float(), to.is_float()) {
        _ if from == DType::F16 => by_chunk!(|halves: f16, singles: f32| halves.convert_to_f32_slice(&mut singles)),
        _ if to == DType::F16 => by_chunk!(|singles: f32, halves: f16| halves.convert_from_f32_slice(&singles)),
        (false, false) => by_type!(from, T in integers => by_size!(to.size(), U => each!(|a: T| a as U))),
        (false, true) => by_type!(from, T in integers => by_type!(to, U in floats => each!(|a: T| a as U))),
        (true, _) => by_type!(from, T in floats => by_type!(to, U in numbers => each!(|a: T| a as U))),
    }
}

pub fn compare(comparison: Comparison, dtype: DType) -> Routine {
    match comparison {
        Comparison::Less => by_type!(dtype, T in numbers => each!(|a: T, b: T| a < b)),
        Comparison::LessEqual => by_type!(dtype, T in numbers => each!(|a: T, b: T| a <= b)),
        Comparison::Equal if dtype.is_float() => by_type!(dtype, T in floats => each!(|a: T, b: T| a == b)),
        Comparison::Equal => by_size!(dtype.size(), T => each!(|a: T, b: T| a == b)),
    }
}

#[allow(clippy::unnecessary_cast)]
pub fn unary(op: Unary, dtype: DType) -> Routine {
    let size = dtype.size();
    match op {
        Unary::Neg if dtype.is_float() => by_type!(dtype, T in floats => each!(|a: T| -a)),
        Unary::Neg => by_size!(size, T => each!(|a: T| a.wrapping_neg())),
        Unary::Abs if dtype.is_float() => by_type!(dtype, T in floats => each!(|a: T| a.abs())),
        Unary::Abs if !dtype.is_signed_integer() => copy(dtype),
        Unary::Abs => by_size!(size, T in [1 i8, 2 i16, 4 i32] else i64 => each!(|a: T| a.wrapping_abs())),
        Unary::Not if dtype == DType::Bool => each!(|a: u8| a ^ 1),
        Unary::Not => by_size!(size, T => each!(|a: T| !a)),
        Unary::LeadingZeros => by_size!(size, T => each!(|a: T| a.leading_zeros() as T)),
        Unary::CountOnes => by_size!(size, T => each!(|a: T| a.count_ones() as T)),
    }
}

#[allow(clippy::unnecessary_cast)]
pub fn binary(op: Binary, dtype: DType) -> Routine {
    macro_rules! over {
        ($form:ident $family:tt, |$a:ident, $b:ident: $T:ident| $value:expr) => {
            by_type!(dtype, $T in $family => $form!(|$a: $T, $b: $T| $value))
        };
        ($family:tt, |$a:ident, $b:ident: $T:ident| $value:expr) => {
            by_type!(dtype, $T in $family => each!(|$a: $T, $b: $T| $value))
        };
        (|$a:ident, $b:ident: $T:ident| $value:expr) => {
            by_size!(dtype.size(), $T => each!(|$a: $T, $b: $T| $value))
        };
    }
    match (op, dtype.is_float()) {
        (Binary::Add, true) => over!(quick floats, |a, b: T| a + b),
        (Binary::Sub, true) => over!(quick floats, |a, b: T| a - b),
        (Binary::Mul, true) => over!(quick floats, |a, b: T| a * b),
        (Binary::Div, true) => over!(floats, |a, b: T| a / b),
        (Binary::Rem, true) => over!(singly floats, |a, b: T| a % b),
        (Binary::Min, true) => over!(floats, |a, b: T| if (a < b) | a.is_nan() { a } else { b }),
        (Binary::Max, true) => over!(floats, |a, b: T| if (a > b) | a.is_nan() { a } else { b }),
        (Binary::Hypot, _) => over!(fused floats, |a, b: T| elementary::hypot(a, b)),
        (Binary::Atan2, _) => over!(fused floats, |a, b: T| elementary::atan2(a, b)),
        (Binary::Pow, _) => over!(fused floats, |a, b: T| elementary::pow(a, b)),
        (Binary::Add, false) => over!(|a, b: T| a.wrapping_add(b)),
        (Binary::Sub, false) => over!(|a, b: T| a.wrapping_sub(b)),
        (Binary::Mul, false) => over!(|a, b: T| a.wrapping_mul(b)),
        (Binary::Div, false) => over!(singly integers, |a, b: T| if b == 0 { 0 } else { a.wrapping_div(b) }),
        (Binary::Rem, false) => over!(singly integers, |a, b: T| a.checked_rem(b).unwrap_or(0)),
        (Binary::Min, false) => over!(integers, |a, b: T| a.min(b)),
        (Binary::Max, false) => over!(integers, |a, b: T| a.max(b)),
        (Binary::And, _) => over!(|a, b: T| a & b),
        (Binary::Or, _) => over!(|a, b: T| a | b),
        (Binary::Xor, _) => over!(|a, b: T| a ^ b),
        (Binary::Shl, _) => over!(|a, b: T| a.wrapping_shl(b as u32)),
        (Binary::Shr, _) => over!(integers, |a, b: T| a.wrapping_shr(b as u32)),
        (Binary::MulHigh, _) => over!(integers, |a, b: T| ((a as i128).wrapping_mul(b as i128) >> T::BITS) as T),
    }
}

pub fn call(function: Function, dtype: DType) -> Routine {
    macro_rules! functions {
        (exact: $($exact:ident $method:ident)*; periodic: $($periodic:ident $wave:ident)*; $($other:ident $name:ident)*) => {
            match function {
                $(Function::$exact => by_type!(dtype, T in floats => each!(|a: T| a.$method())),)*
                $(Function::$periodic => by_type!(dtype, T in floats => {
                    fused!(|a: T| elementary::$wave(a), unless a if is_huge_angle(a) => a.$wave())
                }),)*
                $(Function::$other => by_type!(dtype, T in floats => fused!(|a: T| elementary::$name(a))),)*
            }
        };
    }
    functions! {
        exact: Sqrt sqrt Floor floor Ceil ceil Trunc trunc Rint round_ties_even;
        periodic: Sin sin Cos cos Tan tan;
        Cbrt cbrt Exp exp Exp2 exp2 Exp10 exp10 Expm1 expm1 Log log Log2 log2 Log10 log10 Log1p log1p
        Sinpi sinpi Cospi cospi Asin asin Acos acos Atan atan
        Sinh sinh Cosh cosh Tanh tanh Asinh asinh Acosh acosh Atanh atanh
        Erf erf Erfc erfc Tgamma tgamma Lgamma lgamma
    }
}

/// a·b + c, rounded once.
pub fn fma(dtype: DType) -> Routine {
    by_type!(dtype, T in floats => fused!(|a: T, b: T, c: T| a.mul_add(b, c)))
}

/// a·b + c or a·b − c, rounded twice as the two operators would. Three loads would slow it down, so it is quicker if it is
/// told that `a` is the same for all elements.
pub fn product_then(op: Binary, dtype: DType, a_is_uniform: bool) -> Routine {
    match (op, a_is_uniform) {
        (Binary::Add, false) => by_type!(dtype, T in floats => quick!(|a: T, b: T, c: T| a * b + c)),
        (Binary::Add, true) => by_type!(dtype, T in floats => quick!(with a: T, |b: T, c: T| a * b + c)),
        (_, false) => by_type!(dtype, T in floats => quick!(|a: T, b: T, c: T| a * b - c)),
        (_, true) => by_type!(dtype, T in floats => quick!(with a: T, |b: T, c: T| a * b - c)),
    }
}

/// One part of complex values, whose parts have type `dtype`.
pub fn extract(part: usize, dtype: DType) -> Routine {
    by_size!(dtype.size(), T in [2 u16, 4 f32] else f64 => if part == 0 { each!(|z: [T; 2]| z[0]) } else { each!(|z: [T; 2]| z[1]) })
}

pub fn interleave(dtype: DType) -> Routine {
    by_size!(dtype.size(), T in [2 u16, 4 f32] else f64 => each!(|re: T, im: T| [re, im]))
}

/// Flips a bit of the whole value, since compilers take its parts apart to negate one.
pub fn conjugate(dtype: DType) -> Routine {
    const SIGN: u64 = 1 << if cfg!(target_endian = "little") { 63 } else { 31 };
    match dtype {
        DType::F32 => each!(|z: u64| z ^ SIGN),
        _ => each!(|z: [u64; 2]| [z[0], z[1] ^ 1 << 63]),
    }
}

/// re² + im², rounded as the operators would.
pub fn norm_sqr(dtype: DType) -> Routine {
    by_type!(dtype, T in floats => each!(|z: [T; 2]| z[0] * z[0] + z[1] * z[1]))
}

/// Complex values times real ones.
pub fn scale(dtype: DType) -> Routine {
    by_type!(dtype, T in floats => each!(|z: [T; 2], factor: T| [z[0] * factor, z[1] * factor]))
}

//! Element types: their names in NumPy, and code that is generic over them.

use omnifft::{DType, Result};

use crate::call::choose;

/// The element types, under NumPy's codes: a kind, and a size in bytes.
const CODES: [(&str, DType); 14] = [
    ("c16", DType::C64),
    ("c8", DType::C32),
    ("f8", DType::F64),
    ("f4", DType::F32),
    ("f2", DType::F16),
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("u1", DType::U8),
    ("i2", DType::I16),
    ("u2", DType::U16),
    ("i4", DType::I32),
    ("u4", DType::U32),
    ("i8", DType::I64),
    ("u8", DType::U64),
];

pub fn dtype_of(code: &str) -> Result<DType> {
    choose("dtype", code, &CODES)
}

/// The type of this kind, such as `b'f'`, and size.
pub fn of_kind(kind: u8, size: usize) -> Option<DType> {
    CODES.iter().find(|(code, dtype)| code.as_bytes()[0] == kind && dtype.size() == size).map(|known| known.1)
}

pub fn code_of(dtype: DType) -> &'static str {
    CODES.iter().find(|known| known.1 == dtype).expect("no function here makes another type").0
}

pub fn kind_of(dtype: DType) -> u8 {
    code_of(dtype).as_bytes()[0]
}

/// NumPy's name for a type, which counts the bits of both parts of a complex number.
pub fn name_of(dtype: DType) -> String {
    let kind = match kind_of(dtype) {
        b'b' => return "bool".into(),
        b'i' => "int",
        b'u' => "uint",
        b'f' => "float",
        _ => "complex",
    };
    format!("{kind}{}", 8 * dtype.size())
}

/// Calls `$then!([types] ..)` with the types of a family, narrowest first.
macro_rules! family {
    (Element, $then:ident!($($rest:tt)*)) => {
        $then!([bool, i8, u8, i16, u16, i32, u32, i64, u64, omnifft::f16, f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*)
    };
    (Arithmetic, $then:ident!($($rest:tt)*)) => {
        $then!([i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*)
    };
    (Number, $then:ident!($($rest:tt)*)) => { $then!([i8, u8, i16, u16, i32, u32, i64, u64, f32, f64] $($rest)*) };
    (Bitwise, $then:ident!($($rest:tt)*)) => { $then!([bool, i8, u8, i16, u16, i32, u32, i64, u64] $($rest)*) };
    (Integer, $then:ident!($($rest:tt)*)) => { $then!([i8, u8, i16, u16, i32, u32, i64, u64] $($rest)*) };
    (Signal, $then:ident!($($rest:tt)*)) => { $then!([f32, f64, omnifft::Complex32, omnifft::Complex64] $($rest)*) };
    (Real, $then:ident!($($rest:tt)*)) => { $then!([f32, f64] $($rest)*) };
    (Complex, $then:ident!($($rest:tt)*)) => { $then!([omnifft::Complex32, omnifft::Complex64] $($rest)*) };
    ($types:tt, $then:ident!($($rest:tt)*)) => { $then!($types $($rest)*) };
}

/// Evaluates `$body` with `$T` as the type of `$dtype`, which must be in the family.
macro_rules! with_type {
    ([$($type:ty),*] @ $dtype:expr, $T:ident, $body:expr) => {
        match $dtype {
            $(<$type as omnifft::Element>::DTYPE => {
                type $T = $type;
                $body
            })*
            other => Err(omnifft::Error::Unsupported(format!("this function does not take {}", $crate::dtype::name_of(other)))),
        }
    };
    ($dtype:expr, |$T:ident: $family:tt| $body:expr) => {
        $crate::dtype::family!($family, with_type!(@ $dtype, $T, $body))
    };
}
pub(crate) use {family, with_type};

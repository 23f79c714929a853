//! Element types and single elements, as run-time values.

use std::fmt::{self, Display};

use crate::Element;

/// An element type, as a run-time value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`.
    Bool,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`, the type of indices.
    U64,
    /// `f16`.
    F16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `Complex<f16>`.
    C16,
    /// `Complex<f32>`.
    C32,
    /// `Complex<f64>`.
    C64,
}

impl DType {
    /// The size of one element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::C16 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether an element has a real and an imaginary part.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C16 | Self::C32 | Self::C64)
    }

    /// Whether this is `f16`, `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is an integer type with a sign.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The type of each part of a complex type. Any other type is its own part.
    #[inline]
    pub const fn part(self) -> Self {
        match self {
            Self::C16 => Self::F16,
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// How many parts an element has: 2 if it is complex, else 1.
    #[inline]
    pub const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::C16 => f.write_str("Complex16"),
            Self::C32 => f.write_str("Complex32"),
            Self::C64 => f.write_str("Complex64"),
            primitive => f.write_str(&format!("{primitive:?}").to_lowercase()),
        }
    }
}

/// One element of any type, as the bits of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    dtype: DType,
    bits: [u64; 2],
}

impl Value {
    /// Erases the type of `value`.
    #[inline]
    pub fn new<T: Element>(value: T) -> Self {
        let mut bits = [0; 2];
        let parts = bytemuck::bytes_of(&value).chunks_exact(const { T::DTYPE.part().size() });
        for (bits, part) in bits.iter_mut().zip(parts) {
            *bits = match part.len() {
                1 => part[0].into(),
                2 => bytemuck::pod_read_unaligned::<u16>(part).into(),
                4 => bytemuck::pod_read_unaligned::<u32>(part).into(),
                _ => bytemuck::pod_read_unaligned(part),
            };
        }
        Self { dtype: T::DTYPE, bits }
    }

    /// The element's type.
    #[inline]
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The bits of part 0 (real) or part 1 (imaginary), zero-extended.
    #[inline]
    pub fn bits(&self, part: usize) -> u64 {
        self.bits[part]
    }
}

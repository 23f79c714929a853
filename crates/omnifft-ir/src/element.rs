//! The types that arrays hold, at compile time and at run time.

use std::fmt::{self, Debug, Display};

use num_complex::Complex;
use num_traits::{Float, FloatConst, NumAssign};

/// An element type, as a run-time value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `u64`, the type of indices.
    U64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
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
            Self::F32 => 4,
            Self::U64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether an element has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// The type of each part of a complex type. Any other type is its own part.
    pub const fn part(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// How many parts an element has: 2 if it is complex, else 1.
    pub const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }
}

impl Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::U64 => "u64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "Complex32",
            Self::C64 => "Complex64",
        })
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
    pub fn new<T: Element>(value: T) -> Self {
        let mut bits = [0; 2];
        let parts = bytemuck::bytes_of(&value).chunks(T::DTYPE.part().size());
        for (bits, part) in bits.iter_mut().zip(parts) {
            *bits = match part.len() {
                4 => bytemuck::pod_read_unaligned::<u32>(part).into(),
                _ => bytemuck::pod_read_unaligned(part),
            };
        }
        Self { dtype: T::DTYPE, bits }
    }

    /// The element's type.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The bits of part 0 (real) or part 1 (imaginary), zero-extended.
    pub fn bits(self, part: usize) -> u64 {
        self.bits[part]
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u64 {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
    impl<T: super::Real> Sealed for num_complex::Complex<T> {}
}

/// A type that an array can hold.
pub trait Element: sealed::Sealed + bytemuck::Pod + Debug + PartialEq + Send + Sync {
    /// This type as a run-time value.
    const DTYPE: DType;
}

/// A type that can be transformed: `f32`, `f64`, `Complex32` or `Complex64`.
pub trait Signal: Element + NumAssign {
    /// The real type of the same precision.
    type Real: Real;
    /// The complex type of the same precision, which is the type of this signal's spectrum.
    type Spectrum: Signal<Real = Self::Real, Spectrum = Self::Spectrum>;
}

/// `f32` or `f64`.
pub trait Real: Signal<Real = Self, Spectrum = Complex<Self>> + Float + FloatConst + Display {
    #[doc(hidden)]
    const COMPLEX: DType;

    /// The nearest value to `value`.
    fn narrow(value: f64) -> Self;

    /// The same value in double precision.
    fn widen(self) -> f64;
}

impl Element for u64 {
    const DTYPE: DType = DType::U64;
}

impl<T: Real> Element for Complex<T> {
    const DTYPE: DType = T::COMPLEX;
}

impl<T: Real> Signal for Complex<T> {
    type Real = T;
    type Spectrum = Self;
}

macro_rules! real {
    ($type:ty, $real:ident, $complex:ident) => {
        impl Element for $type {
            const DTYPE: DType = DType::$real;
        }

        impl Signal for $type {
            type Real = Self;
            type Spectrum = Complex<Self>;
        }

        impl Real for $type {
            const COMPLEX: DType = DType::$complex;

            #[inline]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }
        }
    };
}
real!(f32, F32, C32);
real!(f64, F64, C64);

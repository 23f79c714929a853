//! The numeric types of NumPy, decoded from bytes.

use npyz::{DType, Endianness, TypeChar};

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// The type of a file's elements.
#[derive(Clone, Copy)]
pub struct Number {
    class: Class,
    big_endian: bool,
    /// The bytes of a real value, or of each half of a complex one.
    part_size: usize,
    pub is_complex: bool,
}

const IS_X86: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));

/// On Windows and on Apple's own processors, `numpy.longdouble` is a double.
const HAS_LONG_DOUBLE: bool = !cfg!(windows) && (IS_X86 || !cfg!(target_vendor = "apple"));

const FOREIGN: &str = "it holds another kind of machine's long doubles; save it there as float64 or complex128";

/// `numpy.longdouble`, whose format a file does not state. Like NumPy, this takes it to be the reading machine's: x87's
/// 80 bits on x86, and IEEE's 128 elsewhere. It gives nothing for bits that only the other format would have.
fn long_double(bits: u128) -> Option<f64> {
    let (top, significand, is_own) = match IS_X86 {
        // The leading 1 is spelled out, unless the exponent is 0.
        true => ((bits >> 64) as u16, bits as u64, ((bits >> 64) & 0x7fff != 0) == (bits >> 63 & 1 == 1)),
        // x87's bits and their padding would look like a number below 10⁻⁴⁹³².
        false => ((bits >> 112) as u16, 1 << 63 | (bits >> 49) as u64, bits >> 112 != 0 || bits == 0),
    };
    let magnitude = match i32::from(top & 0x7fff) {
        0x7fff if significand << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        exponent => {
            // Two factors, since the whole power of two may be out of range when the value is not.
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            significand as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
        }
    };
    is_own.then_some(if top >> 15 == 1 { -magnitude } else { magnitude })
}

/// Whether `bytes` are all zeros to x87, and some are ordinary numbers in IEEE's 128 bits, as short fractions would be.
/// One element cannot tell, since x87's padding may hold anything.
fn are_short_quadruples(bytes: &[u8]) -> bool {
    let mut all = bytes.as_chunks::<16>().0.iter().map(|&part| u128::from_le_bytes(part));
    IS_X86
        && all.clone().all(|bits| bits << 48 == 0)
        && all.any(|bits| (0x3c00..0x4400).contains(&(bits >> 112 & 0x7fff)))
}

impl Number {
    pub fn new(dtype: &DType) -> Result<Self, String> {
        let refused = || format!("its elements are {}, which is not a numeric type", dtype.descr());
        let DType::Plain(plain) = dtype else { return Err(refused()) };
        let size = plain.size_field() as usize;
        let (class, part_size) = match (plain.type_char(), size) {
            (TypeChar::Bool, 1) => (Class::Bool, 1),
            (TypeChar::Int, 1 | 2 | 4 | 8) => (Class::Signed, size),
            (TypeChar::Uint, 1 | 2 | 4 | 8) => (Class::Unsigned, size),
            (TypeChar::Float, 2 | 4 | 8 | 16) => (Class::Float, size),
            (TypeChar::Complex, 8 | 16 | 32) => (Class::Float, size / 2),
            _ => return Err(refused()),
        };
        if part_size == 16 && !HAS_LONG_DOUBLE {
            return Err(FOREIGN.into());
        }
        Ok(Self { class, big_endian: plain.endianness() == Endianness::Big, part_size, is_complex: part_size != size })
    }

    pub fn size(self) -> usize {
        self.part_size * (1 + usize::from(self.is_complex))
    }

    pub fn is_single(self) -> bool {
        self.class == Class::Float && self.part_size <= 4
    }

    /// Calls `take` with each real value in `bytes`, or each part of each complex one.
    pub fn decode(self, bytes: &[u8], take: impl FnMut(f64)) -> Result<(), &'static str> {
        match self.part_size {
            1 => self.decode_parts::<1>(bytes, take),
            2 => self.decode_parts::<2>(bytes, take),
            4 => self.decode_parts::<4>(bytes, take),
            8 => self.decode_parts::<8>(bytes, take),
            _ if are_short_quadruples(bytes) => Err(FOREIGN),
            _ => self.decode_parts::<16>(bytes, take),
        }
    }

    fn decode_parts<const SIZE: usize>(self, bytes: &[u8], mut take: impl FnMut(f64)) -> Result<(), &'static str> {
        let unused = 128 - 8 * SIZE;
        for part in bytes.as_chunks::<SIZE>().0 {
            let mut wide = [0; 16];
            wide[..SIZE].copy_from_slice(part);
            let bits = if self.big_endian { u128::from_be_bytes(wide) >> unused } else { u128::from_le_bytes(wide) };
            take(match (self.class, SIZE) {
                (Class::Bool, _) => u8::from(bits != 0).into(),
                (Class::Unsigned, _) => bits as u64 as f64,
                (Class::Signed, _) => ((bits << unused) as i128 >> unused) as i64 as f64,
                (Class::Float, 2) => half::f16::from_bits(bits as u16).into(),
                (Class::Float, 4) => f32::from_bits(bits as u32).into(),
                (Class::Float, 8) => f64::from_bits(bits as u64),
                (Class::Float, _) => long_double(bits).ok_or(FOREIGN)?,
            });
        }
        Ok(())
    }
}

//! Arguments to try, and how far one result is from another.

use std::fmt::Debug;

use fastrand::Rng;
use omnifft::{Complex, Element, Real};

/// A type of argument.
pub trait Sample: Element {
    /// The values that are tried in every combination.
    fn edges() -> Vec<Self>;

    fn random(random: &mut Rng) -> Self;
}

/// A type of result.
pub trait Outcomes: Copy + Debug {
    /// The error in units in the last place of `expected`, or of `floor` if that is larger.
    fn distance(self, expected: Self, floor: f64) -> f64;
}

/// Values that can be read from the columns of a table, unless rounding would change an argument.
pub trait Columns: Sized {
    fn read(columns: &mut dyn Iterator<Item = f64>, exactly: bool) -> Option<Self>;
}

macro_rules! floats {
    ($($type:ident $bits:ident),*) => {$(
        impl Sample for $type {
            fn edges() -> Vec<Self> {
                let (tiny, least, top) = (Self::from_bits(1), Self::MIN_POSITIVE, Self::MAX.ln());
                let ends = [tiny, least - tiny, least, top, top + 0.6, Self::MAX, Self::INFINITY, Self::NAN];
                let plain = [0.0, (0.5 as Self).next_down(), 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 1e10, 1e22, 1.0 / Self::EPSILON + 1.0];
                let limits = [15, 16, 31, 32, 63, 64].map(|bits| (2.0 as Self).powi(bits));
                ends.into_iter().chain(plain).chain(limits).flat_map(|x| [x, -x]).collect()
            }

            fn random(random: &mut Rng) -> Self {
                let unit = 2.0 * random.f64() - 1.0;
                match random.u8(..8) {
                    0 | 1 => Self::from_bits(random.$bits(..)),
                    2 => unit as Self,
                    3 => (10.0 * unit) as Self,
                    4 => (1.1 * unit) as Self * Self::MAX.ln(),
                    5 => (1.0 + unit * 0.5f64.powi(random.i32(..).rem_euclid(50))) as Self,
                    6 => ((200.0 * unit).round() / 4.0) as Self,
                    _ => (unit * 2f64.powi(random.i32(-30..66))) as Self,
                }
            }
        }

        impl Outcomes for $type {
            fn distance(self, expected: Self, floor: f64) -> f64 {
                let rank = |x: Self| i128::from(x.abs().to_bits()) * if x < 0.0 { -1 } else { 1 };
                match (self.is_nan(), expected.is_nan()) {
                    (true, true) => 0.0,
                    (false, false) if f64::from(expected.abs()) < floor => f64::from((self - expected).abs() / Self::EPSILON) / floor,
                    // Zeros must agree in sign.
                    (false, false) if self != expected || self.to_bits() == expected.to_bits() => rank(self).abs_diff(rank(expected)) as f64,
                    _ => f64::INFINITY,
                }
            }
        }

        impl Columns for $type {
            fn read(columns: &mut dyn Iterator<Item = f64>, exactly: bool) -> Option<Self> {
                columns.next().filter(|&value| !exactly || f64::from(value as Self) == value).map(|value| value as Self)
            }
        }
    )*};
}
floats!(f32 u32, f64 u64);

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Sample for $type {
            fn edges() -> Vec<Self> {
                vec![0, 1, 2, 3, !0, !1, Self::MIN, Self::MIN + 1, Self::MAX, Self::MAX - 1]
            }

            fn random(random: &mut Rng) -> Self {
                random.$type(..) >> (random.u32(..2) * random.u32(..Self::BITS))
            }
        }
    )*};
}
integers!(u16 i32 u32 i64 u64);

macro_rules! discrete {
    ($($type:ident)*) => {$(
        impl Outcomes for $type {
            fn distance(self, expected: Self, _: f64) -> f64 {
                if self == expected { 0.0 } else { f64::INFINITY }
            }
        }
    )*};
}
discrete!(bool u16 i32 u32 i64 u64);

impl Columns for i32 {
    fn read(columns: &mut dyn Iterator<Item = f64>, _: bool) -> Option<Self> {
        columns.next().map(|value| value as Self)
    }
}

/// The error of a complex value is relative to its magnitude.
impl<T: Real> Outcomes for Complex<T> {
    fn distance(self, expected: Self, _: f64) -> f64 {
        let [actual, wanted] = [self, expected].map(|z| Complex::new(z.re.widen(), z.im.widen()));
        if wanted.is_infinite() {
            return if actual.is_infinite() { 0.0 } else { f64::INFINITY };
        }
        let scale = wanted.re.abs().max(wanted.im.abs()).max(T::min_positive_value().widen());
        let error = ((actual - wanted) / scale).norm() / (wanted / scale).norm().max(1.0) / T::epsilon().widen();
        if error.is_nan() { f64::INFINITY } else { error }
    }
}

impl<T: Columns> Columns for Complex<T> {
    fn read(columns: &mut dyn Iterator<Item = f64>, exactly: bool) -> Option<Self> {
        <(T, T)>::read(columns, exactly).map(|(re, im)| Self::new(re, im))
    }
}

impl<A: Outcomes, B: Outcomes> Outcomes for (A, B) {
    fn distance(self, expected: Self, floor: f64) -> f64 {
        self.0.distance(expected.0, floor).max(self.1.distance(expected.1, floor))
    }
}

impl<A: Columns> Columns for (A,) {
    fn read(columns: &mut dyn Iterator<Item = f64>, exactly: bool) -> Option<Self> {
        Some((A::read(columns, exactly)?,))
    }
}

impl<A: Columns, B: Columns> Columns for (A, B) {
    fn read(columns: &mut dyn Iterator<Item = f64>, exactly: bool) -> Option<Self> {
        Some((A::read(columns, exactly)?, B::read(columns, exactly)?))
    }
}

/// A tuple of arguments.
pub trait Samples: Sized {
    /// Every combination of edges, and then `count` random values.
    fn samples(count: usize) -> Vec<Self>;
}

macro_rules! tuples {
    ($(($($type:ident),*))*) => {$(
        impl<$($type: Sample),*> Samples for ($($type,)*) {
            #[allow(non_snake_case)]
            fn samples(count: usize) -> Vec<Self> {
                $(let $type = $type::edges();)*
                let combination = |mut index: usize| {
                    let mut digit = |base: usize| {
                        let digit = index % base;
                        index /= base;
                        digit
                    };
                    ($($type[digit($type.len())],)*)
                };
                let mut random = Rng::with_seed(11);
                let combinations = (0..[$($type.len()),*].iter().product()).map(combination);
                combinations.chain((0..count).map(|_| ($($type::random(&mut random),)*))).collect()
            }
        }
    )*};
}
tuples!((A)(A, B)(A, B, C));

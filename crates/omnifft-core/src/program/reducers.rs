//! The built-in reductions, each traced once for a type.

use bytemuck::Zeroable;
use num_complex::Complex;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Element, Expr, Integer, Misuse, Number, Real, Signal, Value};

use super::Reduction;
use crate::Result;
use crate::support::once::once_for_type;

/// The reduction that `make` traces, for which the order of the elements does not matter.
fn built_in(make: impl FnOnce() -> Result<Reducer, Misuse>) -> &'static Reduction {
    once_for_type(|| Reduction::new(make().expect("the built-in reductions capture no Expr").commutative()))
}

/// The sum.
pub fn summing<T: Element>() -> &'static Reduction {
    built_in(|| Reducer::new(|x: Expr<T>, _| x.cast::<T::Sum>(), |a, b| a + b, |sum, _| sum))
}

/// The sum of real or complex floats of a type that is a run-time value, and its zero.
pub(crate) fn float_sum(dtype: DType) -> (&'static Reduction, Value) {
    fn of<T: Signal>() -> (&'static Reduction, Value) {
        (summing::<T>(), Value::new(T::zero()))
    }
    match dtype {
        DType::F32 => of::<f32>(),
        DType::F64 => of::<f64>(),
        DType::C32 => of::<Complex<f32>>(),
        _ => of::<Complex<f64>>(),
    }
}

/// The mean.
pub fn averaging<T: Element>() -> &'static Reduction {
    built_in(|| Reducer::new(|x: Expr<T>, _| x.cast::<T::Mean>(), |a, b| a + b, |sum, len| sum / len.cast::<T::Mean>()))
}

/// NaN in every part.
pub fn not_a_number<T: Signal>() -> T {
    let mut value = T::zero();
    bytemuck::cast_slice_mut::<T, T::Real>(std::slice::from_mut(&mut value)).fill(Real::narrow(f64::NAN));
    value
}

/// The greatest element, or the least.
pub fn extreme<T: Number, const MAX: bool>() -> &'static Reduction {
    built_in(|| Reducer::new(|x: Expr<T>, _| x, |a, b| if MAX { a.max(b) } else { a.min(b) }, |x, _| x))
}

/// An integer that grows with `x`, is the same for both zeros, and is greatest for NaN.
fn rank<T: Real>(x: Expr<T>) -> Expr<T::Bits> {
    let (bits, zero) = ((x + T::zero()).to_bits(), Expr::constant(T::Bits::zeroed()));
    let sign = Expr::constant(T::neg_zero()).to_bits();
    x.is_nan().select(!zero, x.less(T::zero()).select(!bits, bits | sign))
}

/// Finds the first element whose `key` is greatest.
fn first_greatest<T: Element, Key: Integer>(key: impl FnOnce(Expr<T>) -> Expr<Key>) -> Result<Reducer, Misuse> {
    let better = |(a, at): (Expr<Key>, Expr<u64>), (b, bt): (Expr<Key>, Expr<u64>)| {
        (a.max(b), (a.greater(b) | (a.equal(b) & at.less(bt))).select(at, bt))
    };
    Reducer::new(|x, position| (key(x), position), better, |(_, position), _| position)
}

/// The position of the first greatest element, or least.
pub fn locating<T: Number, const MAX: bool>() -> &'static Reduction {
    fn of_floats<T: Element, F: Real>(max: bool) -> Result<Reducer, Misuse> {
        first_greatest(|x: Expr<T>| rank::<F>(if max { x.cast() } else { -x.cast::<F>() }))
    }
    fn of_integers<T: Element, I: Integer>(max: bool) -> Result<Reducer, Misuse> {
        first_greatest(|x: Expr<T>| if max { x.cast::<I>() } else { !x.cast::<I>() })
    }
    built_in(|| match T::DTYPE {
        DType::F32 => of_floats::<T, f32>(MAX),
        DType::F64 => of_floats::<T, f64>(MAX),
        DType::U64 => of_integers::<T, u64>(MAX),
        DType::I64 | DType::U32 => of_integers::<T, i64>(MAX),
        _ => of_integers::<T, i32>(MAX),
    })
}

//! The built-in reductions. Each result stays on the device, and [`Array::item`] reads a single value.

use bytemuck::Zeroable;
use omnifft_core::internal::{Reduction, once_for_type, reduce, resolve_axis};
use omnifft_core::{Array, AsView, Result, View, invalid};
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Element, Expr, Integer, Misuse, Number, Real, Signal};

/// One axis, or an array, slice or `Vec` of them. A negative axis counts from the end.
pub trait Axes {
    /// One bit for each of the axes, out of `rank`.
    #[doc(hidden)]
    fn mask(&self, rank: usize) -> Result<u32>;
}

pub(crate) struct All;

impl Axes for All {
    fn mask(&self, _: usize) -> Result<u32> {
        Ok(u32::MAX)
    }
}

impl Axes for &[isize] {
    fn mask(&self, rank: usize) -> Result<u32> {
        self.iter().try_fold(0, |mask, &axis| match 1u32 << resolve_axis(axis, rank)?.min(31) {
            bit if mask & bit == 0 => Ok(mask | bit),
            _ => Err(invalid!("axes {self:?} name one axis twice")),
        })
    }
}

impl Axes for isize {
    fn mask(&self, rank: usize) -> Result<u32> {
        [*self].mask(rank)
    }
}

impl<const N: usize> Axes for [isize; N] {
    fn mask(&self, rank: usize) -> Result<u32> {
        self.as_slice().mask(rank)
    }
}

impl Axes for Vec<isize> {
    fn mask(&self, rank: usize) -> Result<u32> {
        self.as_slice().mask(rank)
    }
}

/// Runs `reduction`. A line with no elements gives `empty`, or else is an error.
pub(crate) fn fold<T: Element, U: Element>(
    name: &str,
    reduction: &Reduction,
    data: View<'_, T>,
    axes: impl Axes,
    empty: Option<U>,
) -> Result<Array<U>> {
    let shape = data.shape();
    let refuse = || invalid!("{name} needs at least one value, but runs along an empty axis of shape {shape:?}");
    reduce(reduction, data.as_view(), axes.mask(shape.len())?, || empty.ok_or_else(refuse))
}

/// The reduction that `make` traces, for which the order of the elements does not matter.
fn built_in(make: impl FnOnce() -> Result<Reducer, Misuse>) -> &'static Reduction {
    once_for_type(|| Reduction::new(make().expect("the built-in reductions capture no Expr").commutative()))
}

fn summing<T: Element>() -> &'static Reduction {
    built_in(|| Reducer::new(|x: Expr<T>, _| x.cast::<T::Sum>(), |a, b| a + b, |sum, _| sum))
}

fn averaging<T: Element>() -> &'static Reduction {
    built_in(|| Reducer::new(|x: Expr<T>, _| x.cast::<T::Mean>(), |a, b| a + b, |sum, len| sum / len.cast::<T::Mean>()))
}

fn not_a_number<T: Signal>() -> T {
    let mut value = T::zero();
    bytemuck::cast_slice_mut::<T, T::Real>(std::slice::from_mut(&mut value)).fill(Real::narrow(f64::NAN));
    value
}

fn extreme<T: Number, const MAX: bool>() -> &'static Reduction {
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

fn locating<T: Number, const MAX: bool>() -> &'static Reduction {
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

macro_rules! reductions {
    ($($(#[$doc:meta])* $all:ident, $along:ident: $family:ident -> $output:ty = $reduction:expr, $empty:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// The result is an array of rank 0, which [`Array::item`] reads.
        pub fn $all<T: $family>(data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<$output>> {
            $along(data, All)
        }

        #[doc = concat!("[`", stringify!($all), "`] along one axis or several, which the result does not have.")]
        pub fn $along<T: $family>(data: &(impl AsView<Element = T> + ?Sized), axes: impl Axes) -> Result<Array<$output>> {
            fold(stringify!($all), $reduction, data.as_view(), axes, $empty)
        }
    )*};
}
reductions! {
    /// The pairwise sum, which is 0 for empty data. Integers and `bool`s are summed in 64 bits.
    sum, sum_axis: Element -> T::Sum = summing::<T>(), Some(Zeroable::zeroed());
    /// The mean, which is NaN for empty data. For integers and `bool`s it is an `f64`.
    mean, mean_axis: Element -> T::Mean = averaging::<T>(), Some(not_a_number());
    /// The least element, or NaN if there is one. Empty data is an error.
    min, min_axis: Number -> T = extreme::<T, false>(), None;
    /// The greatest element, or NaN if there is one. Empty data is an error.
    max, max_axis: Number -> T = extreme::<T, true>(), None;
    /// The index in C order of the first NaN, or else of the first least element. Empty data is an error.
    argmin, argmin_axis: Number -> u64 = locating::<T, false>(), None;
    /// The index in C order of the first NaN, or else of the first greatest element. Empty data is an error.
    argmax, argmax_axis: Number -> u64 = locating::<T, true>(), None;
}

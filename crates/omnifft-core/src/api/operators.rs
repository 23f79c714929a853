//! Arrays from rules, casts, reductions, and the arithmetic operators.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use num_complex::{Complex, Complex32, Complex64};
use omnifft_ir::{Arithmetic, Element, Expr, Inputs, Number, Real, Value, trace};

use self::sealed::Side;
use super::{Array, AsView, View};
use crate::launch::{Input, PlainCall, map_into, map_new, reduce_new};
use crate::layout::{Shape, pick_axes};
use crate::program::{Elementwise, Reduction};
use crate::runtime::Scheme;
use crate::support::once::once_for_type;
use crate::{Result, invalid};

/// The kernel of `body`, which captures nothing.
fn kernel<T: Element>(body: impl FnOnce(&mut Inputs) -> Expr<T>) -> &'static Elementwise {
    once_for_type(|| Elementwise::new(trace(body).expect("core's kernels capture no Expr")))
}

fn map<T: Element>(kernel: &Elementwise, inputs: &[Input<'_>]) -> Result<Array<T>> {
    map_new(kernel, inputs)?.swap_remove(0).into_typed()
}

/// Reduces `input` along the axes whose bits are set in `axes`, into a new array. `empty` gives the result of a line with
/// no elements.
pub fn reduce<T: Element, U: Element>(
    reduction: &Reduction,
    input: &View<'_, T>,
    axes: u32,
    empty: impl FnOnce() -> Result<U>,
) -> Result<Array<U>> {
    if input.is_empty() && pick_axes(input.shape(), axes).contains(&0) {
        let scheme = Scheme::for_operands([input.scheme()])?;
        return scheme.run(|| Array::full(&pick_axes(input.shape(), !axes)[..], empty()?));
    }
    reduce_new(reduction, &input.raw, axes)?.into_typed()
}

/// [`reduce`] of a whole slice, which must not be empty.
#[inline]
pub fn reduce_slice<T: Element, U: Element>(reduction: &Reduction, slice: &[T]) -> Result<Array<U>> {
    assert!(!slice.is_empty(), "an empty slice has no program");
    let mut call = PlainCall::default();
    call.read(slice);
    call.reduce(reduction)?.into_typed()
}

fn generate<T: Element>(shape: Shape, values: &[Value], body: impl FnOnce(&mut Inputs) -> Expr<T>) -> Result<Array<T>> {
    let mut array = Array::unwritten(&Scheme::current()?, &shape.0)?;
    let inputs: Vec<_> = values.iter().copied().map(Input::Value).collect();
    map_into(kernel(body), &inputs, &[array.view_mut().into()])?;
    Ok(array)
}

impl<T: Element> Array<T> {
    /// An array of zeros on the [current](Scheme::current) scheme.
    pub fn zeros(shape: impl Into<Shape>) -> Result<Self> {
        Self::full(shape, bytemuck::Zeroable::zeroed())
    }

    /// An array on the current scheme in which every element is `value`.
    pub fn full(shape: impl Into<Shape>, value: T) -> Result<Self> {
        generate(shape.into(), &[Value::new(value)], Inputs::declare)
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let (kernel, input) = (kernel::<T>(Inputs::declare), Input::Value(Value::new(value)));
        self.scheme().clone().run(|| map_into(kernel, &[input], &[self.view_mut().into()]))
    }

    /// The elements as another type, by the rules of [`Expr::cast`].
    pub fn cast<U: Element>(&self) -> Result<Array<U>> {
        self.view().cast()
    }
}

impl<T: Element> View<'_, T> {
    /// The elements as a new array of another type, by the rules of [`Expr::cast`].
    pub fn cast<U: Element>(&self) -> Result<Array<U>> {
        map(kernel(|inputs| inputs.declare::<T>().cast::<U>()), &[Side::input(self)])
    }
}

impl<T: Number> Array<T> {
    /// `start`, `start + step` and so on, up to but not including `stop`, on the current scheme.
    pub fn arange(start: T, stop: T, step: T) -> Result<Self> {
        let len = || {
            if !T::DTYPE.is_float() {
                let step = step.to_i128()?;
                return (stop.to_i128()? - start.to_i128()? + step - step.signum()).checked_div(step);
            }
            let len = ((stop.to_f64()? - start.to_f64()?) / step.to_f64()?).ceil();
            let len = (len.is_finite() && step.to_f64()?.is_finite()).then_some(len as i128)?;
            // Rounding can carry the last value to `stop`.
            let last = start + num_traits::cast::<_, T>(len - 1)? * step;
            Some(len - i128::from(if step > T::zero() { last >= stop } else { last <= stop }))
        };
        let len = len().ok_or_else(|| {
            invalid!("arange needs finite bounds and a finite step that is not 0, got {start}, {stop} and {step}")
        })?;
        let len = usize::try_from(len.max(0)).unwrap_or(usize::MAX);
        generate(len.into(), &[start, step].map(Value::new), |inputs| {
            inputs.declare::<T>() + inputs.position().cast::<T>() * inputs.declare::<T>()
        })
    }
}

impl<T: Real> Array<T> {
    /// `len` evenly spaced values from `start` to `stop`, with both ends exact, on the current scheme.
    pub fn linspace(start: T, stop: T, len: usize) -> Result<Self> {
        let last = len.max(2) - 1;
        // Halves cannot overflow, and change no bit of the result.
        let step = T::narrow((stop.widen() / 2.0 - start.widen() / 2.0) / last as f64 * 2.0);
        let values = [Value::new(start), Value::new(stop), Value::new(step), Value::new(last as u64)];
        generate(len.into(), &values, |inputs| {
            let [start, stop, step] = [(); 3].map(|()| inputs.declare::<T>());
            let (from_start, from_stop) = (inputs.position(), inputs.declare::<u64>() - inputs.position());
            // Each half counts from its own end.
            let (steps, end) =
                from_start.less(from_stop).select((from_start.cast(), start), (-from_stop.cast::<T>(), stop));
            steps.equal(T::zero()).select(end, steps * step + end)
        })
    }
}

mod sealed {
    use super::*;

    /// An [`Array`], a [`View`], a reference to either, or a number.
    pub trait Side {
        type Element: Element;

        fn input(&self) -> Input<'_>;
    }

    /// An element type that can stand on the right of `T`: the same, or that of its parts.
    pub trait Joins<T> {}

    impl<T: Element> Joins<T> for T {}
    impl<T: Real> Joins<Complex<T>> for T {}
}

/// The right side of an operator on arrays of `T`. It is sealed.
#[doc(hidden)]
pub trait Term<T>: Side {}

impl<T, S: Side<Element: sealed::Joins<T>>> Term<T> for S {}

impl<T: Element> Side for T {
    type Element = T;

    fn input(&self) -> Input<'_> {
        Input::Value(Value::new(*self))
    }
}

/// Each operator gives a new array or an error, as any call does.
macro_rules! operators {
    ($($array:ty),*) => {$(
        impl<T: Element> Side for $array {
            type Element = T;

            fn input(&self) -> Input<'_> {
                Input::View(self.as_view().into_raw())
            }
        }

        impl<T: Arithmetic> Neg for $array {
            type Output = Result<Array<T>>;
            fn neg(self) -> Self::Output {
                map(kernel(|inputs| -inputs.declare::<T>()), &[Side::input(&self)])
            }
        }

        operators!(@binary $array: Add add Arithmetic, Sub sub Arithmetic, Mul mul Arithmetic, Div div Arithmetic, Rem rem Number);
    )*};
    (@binary $array:ty: $($trait:ident $method:ident $family:ident),*) => {$(
        impl<T: $family, Other: Term<T>> $trait<Other> for $array {
            type Output = Result<Array<T>>;
            fn $method(self, other: Other) -> Self::Output {
                $method::<T, Other::Element>([Side::input(&self), other.input()])
            }
        }
    )*};
}
operators!(Array<T>, &Array<T>, View<'_, T>, &View<'_, T>);

macro_rules! kernels {
    ($($trait:ident $method:ident $family:ident $([$($complex:ty),*])?;)*) => {$(
        fn $method<T: $family, U: Element>(sides: [Input<'_>; 2]) -> Result<Array<T>> {
            map(kernel::<T>(|inputs| inputs.declare::<T>().$method(inputs.declare::<U>().cast::<T>())), &sides)
        }

        kernels!(@numbers $trait $method: i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 $($(, $complex)*)?);
    )*};
    (@numbers $trait:ident $method:ident: $($number:ty),*) => {$(
        kernels!(@left $trait $method $number: Array<$number>, &Array<$number>, View<'_, $number>, &View<'_, $number>);
    )*};
    (@left $trait:ident $method:ident $number:ty: $($array:ty),*) => {$(
        impl $trait<$array> for $number {
            type Output = Result<Array<$number>>;
            #[inline]
            fn $method(self, other: $array) -> Self::Output {
                $method::<$number, $number>([self.input(), Side::input(&other)])
            }
        }
    )*};
}
kernels! {
    Add add Arithmetic [Complex32, Complex64];
    Sub sub Arithmetic [Complex32, Complex64];
    Mul mul Arithmetic [Complex32, Complex64];
    Div div Arithmetic [Complex32, Complex64];
    Rem rem Number;
}

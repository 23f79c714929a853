//! A symbolic value whose type is a run-time value, for code that builds graphs out of other graphs.

use crate::graph::Op;
use crate::trace::{Handle, record};
use crate::{DType, Element, Expr, Value, Values};

/// An [`Expr`] of any type.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Untyped {
    pub dtype: DType,
    /// The real and the imaginary part. A real value is there twice.
    pub parts: [Handle; 2],
}

impl<T: Element> From<Expr<T>> for Untyped {
    fn from(value: Expr<T>) -> Self {
        Self { dtype: T::DTYPE, parts: value.parts() }
    }
}

/// `value` in `f32`, with its last bit set if that is inexact. Rounding this again is like rounding only once.
fn rounded_to_odd(value: Expr<f64>) -> Expr<f32> {
    let nearest = value.cast::<f32>();
    let toward_zero = nearest.to_bits() - nearest.cast::<f64>().abs().greater(value.abs()).cast::<u32>();
    Expr::<f32>::from_bits(toward_zero | nearest.cast::<f64>().not_equal(value).cast::<u32>())
}

fn convert(value: Handle, from: DType, to: DType) -> Handle {
    match (from, to) {
        _ if from == to => value,
        (DType::F64, DType::F16) => convert(rounded_to_odd(Expr::from_fn(|_| value)).part(0), DType::F32, to),
        (DType::F16, other) | (other, DType::F16) if other != DType::F32 => {
            convert(convert(value, from, DType::F32), DType::F32, to)
        }
        _ => record(Op::Cast, to, &[value]),
    }
}

impl Untyped {
    pub(crate) fn from_fn(dtype: DType, mut part: impl FnMut(usize) -> Handle) -> Self {
        Self::from_dyn_fn(dtype, &mut part)
    }

    /// Every operation of every kernel comes through here. Tracing is quick either way, so it is compiled only once.
    #[inline(never)]
    fn from_dyn_fn(dtype: DType, part: &mut dyn FnMut(usize) -> Handle) -> Self {
        let first = part(0);
        let parts = [first, if dtype.is_complex() { part(1) } else { first }];
        Self { dtype, parts: parts.map(|part| part.shaped_like(&parts)) }
    }

    /// Each of `values` in order.
    pub fn each<V: Values>(values: V) -> Vec<Self> {
        let (mut dtypes, mut handles) = (Vec::new(), values.handles().into_iter());
        V::dtypes(&mut dtypes);
        dtypes.into_iter().map(|dtype| Self::from_fn(dtype, |_| handles.next().unwrap_or_default())).collect()
    }

    /// Undoes [`each`](Self::each).
    pub fn into_values<V: Values>(values: &[Self]) -> V {
        let mut handles = values.iter().flat_map(Self::handles);
        V::from_handles(&mut |_| handles.next().copied().unwrap_or_default())
    }

    pub(crate) fn handles(&self) -> &[Handle] {
        &self.parts[..self.dtype.parts()]
    }

    /// This value under its type, which must be `T`.
    pub fn typed<T: Element>(self) -> Expr<T> {
        Expr::from_fn(|part| self.parts[part])
    }

    /// A value that is compiled into the kernel.
    pub fn constant(value: Value) -> Self {
        Self::from_fn(value.dtype(), |part| record(Op::Constant(value.bits(part)), value.dtype().part(), &[]))
    }

    /// Zero, or `false`.
    pub fn zero(dtype: DType) -> Self {
        Self::from_fn(dtype, |_| record(Op::Constant(0), dtype.part(), &[]))
    }

    /// [`Expr::cast`], to any type but `bool`.
    pub fn cast(self, dtype: DType) -> Self {
        Self::from_fn(dtype, |part| match part < self.dtype.parts() {
            true => convert(self.parts[part], self.dtype.part(), dtype.part()),
            false => record(Op::Constant(0), dtype.part(), &[]),
        })
    }

    /// `then` where this `bool` is true, and `otherwise` elsewhere.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let choose = |part: usize| [self.parts[0], then.parts[part], otherwise.parts[part]];
        Self::from_fn(then.dtype, |part| record(Op::Select, then.dtype.part(), &choose(part)))
    }
}

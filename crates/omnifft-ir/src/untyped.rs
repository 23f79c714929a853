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

impl Untyped {
    pub(crate) fn from_fn(dtype: DType, mut part: impl FnMut(usize) -> Handle) -> Self {
        let first = part(0);
        let parts = [first, if dtype.is_complex() { part(1) } else { first }];
        Self { dtype, parts: parts.map(|part| part.shaped_like(&parts)) }
    }

    /// Each of `values` in order.
    pub(crate) fn each<V: Values>(values: V) -> Vec<Self> {
        let (mut dtypes, mut handles) = (Vec::new(), values.handles().into_iter());
        V::dtypes(&mut dtypes);
        dtypes.into_iter().map(|dtype| Self::from_fn(dtype, |_| handles.next().unwrap_or_default())).collect()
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

    /// `then` where this `bool` is true, and `otherwise` elsewhere.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        let choose = |part: usize| [self.parts[0], then.parts[part], otherwise.parts[part]];
        Self::from_fn(then.dtype, |part| record(Op::Select, then.dtype.part(), &choose(part)))
    }
}

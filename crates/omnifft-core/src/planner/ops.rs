//! The elementwise kernels that core's own reductions are made of.

use std::fmt::{self, Display};
use std::sync::Arc;

use num_complex::Complex;
use omnifft_ir::graph::Graph;
use omnifft_ir::{DType, Element, Expr, Inputs, Signal, Value, trace};

/// One of core's elementwise kernels. Each is named for the type of its output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// Zero, from no input.
    Zero,
    /// The input.
    Copy,
    /// The input times a real factor, which is passed at launch.
    Scale(f64),
    /// The complex conjugate of the input.
    Conjugate,
    /// A real input as a complex number.
    ToComplex,
    /// The product of two inputs.
    Multiply,
}

fn traced<T: Element>(body: impl FnOnce(&mut Inputs) -> Expr<T>) -> Graph {
    trace(body).expect("core's kernels capture no Expr")
}

impl Op {
    /// The kernel for an output of type `dtype`, which is a signal's unless this is a copy.
    pub fn graph(self, dtype: DType) -> Arc<Graph> {
        Arc::new(match dtype {
            DType::F32 => self.arithmetic::<f32>(),
            DType::F64 => self.arithmetic::<f64>(),
            DType::C32 => self.arithmetic::<Complex<f32>>(),
            DType::C64 => self.arithmetic::<Complex<f64>>(),
            _ => Graph::copy(dtype),
        })
    }

    fn arithmetic<T: Signal>(self) -> Graph {
        match self {
            Self::Zero => traced(|_| Expr::constant(T::zero())),
            Self::Copy => Graph::copy(T::DTYPE),
            Self::Scale(_) => traced(|inputs| inputs.declare::<T>().scale(inputs.declare::<T::Real>())),
            Self::Conjugate => traced(|inputs| inputs.declare::<T>().conj()),
            Self::ToComplex => traced(|inputs| inputs.declare::<T::Real>().to_complex()),
            Self::Multiply => traced(|inputs| inputs.declare::<T>() * inputs.declare::<T>()),
        }
    }

    /// The last input, where that is a value.
    pub(crate) fn factor(self, dtype: DType) -> Option<Value> {
        let Self::Scale(factor) = self else { return None };
        Some(if dtype.part() == DType::F32 { Value::new(factor as f32) } else { Value::new(factor) })
    }

    pub(crate) fn scale_or_copy(factor: f64) -> Self {
        if factor == 1.0 { Self::Copy } else { Self::Scale(factor) }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "zero",
            Self::Copy => "copy",
            Self::Scale(_) => "scale",
            Self::Conjugate => "conjugate",
            Self::ToComplex => "make complex",
            Self::Multiply => "multiply",
        })
    }
}

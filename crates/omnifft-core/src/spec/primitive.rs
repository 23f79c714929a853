//! The elementwise kernels that core's solvers are made of.

use std::fmt::{self, Display};
use std::sync::Arc;

use num_complex::Complex;
use omnifft_ir::graph::Graph;
use omnifft_ir::{DType, Expr, Inputs, Signal, Untyped, Value, trace_untyped};

/// One of core's elementwise kernels. Each is named for the type of its output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Primitive {
    /// Zero, from no input.
    Zero,
    /// The input.
    Copy,
    /// The input times a real factor, which is passed at launch.
    Scale(f64),
    /// The complex conjugate of the input.
    Conjugate,
    /// An input of this type, converted. A real one becomes the real part.
    Convert(DType),
    /// The product of two inputs.
    Multiply,
}

impl Primitive {
    /// The kernel for an output of type `dtype`, which is a signal's if the kernel computes.
    pub fn graph(self, dtype: DType) -> Arc<Graph> {
        let output = |inputs: &mut Inputs| match (self, dtype) {
            (Self::Zero, _) => Untyped::zero(dtype),
            (Self::Copy, _) => inputs.declare_untyped(dtype),
            (Self::Convert(from), _) => inputs.declare_untyped(from).cast(dtype),
            (_, DType::F32) => self.arithmetic::<f32>(inputs).into(),
            (_, DType::F64) => self.arithmetic::<f64>(inputs).into(),
            (_, DType::C32) => self.arithmetic::<Complex<f32>>(inputs).into(),
            _ => self.arithmetic::<Complex<f64>>(inputs).into(),
        };
        Arc::new(trace_untyped(|inputs| vec![output(inputs)]).expect("core's kernels capture no Expr"))
    }

    fn arithmetic<T: Signal>(self, inputs: &mut Inputs) -> Expr<T> {
        let first = inputs.declare::<T>();
        match self {
            Self::Scale(_) => first.scale(inputs.declare::<T::Real>()),
            Self::Multiply => first * inputs.declare::<T>(),
            _ => first.conj(),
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

impl Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zero => "zero",
            Self::Copy => "copy",
            Self::Scale(_) => "scale",
            Self::Conjugate => "conjugate",
            Self::Convert(_) => "convert",
            Self::Multiply => "multiply",
        })
    }
}

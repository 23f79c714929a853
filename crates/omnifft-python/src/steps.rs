//! The steps that Python records, and what each is in a trace.

use std::ops::Bound::{Excluded, Included};

use omnifft::prelude::*;
use omnifft::{DType, PadMode, Result};
use omnifft_core::internal::fusion::{Operation, Shift};
use omnifft_core::invalid;
use omnifft_ir::{Untyped, Value};
use pyo3::prelude::*;

use crate::call::raised;
use crate::data::Data;
use crate::dtype::{dtype_of, with_type};
use crate::math::{self, to_rounding};
use crate::transforms::{HankelParameters, Transform, to_hankel};

/// Records a step in the trace that is under way, given its operands.
type Recorder = Box<dyn Fn(&[Untyped]) -> Result<Vec<Untyped>> + Send + Sync>;

pub enum Step {
    /// The function's next argument.
    Argument(DType),
    /// `operands` count among the results of the earlier steps.
    Compute { operands: Vec<usize>, record: Recorder },
}

/// In Python a step is its name, its operands and its parameters.
impl<'py> FromPyObject<'_, 'py> for Step {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (py, (name, operands, parameters)) = (object.py(), object.extract::<(String, _, Bound<'py, PyAny>)>()?);
        let dtype = |code: String| raised(py, dtype_of(&code));
        let record = match name.as_str() {
            "argument" => return Ok(Self::Argument(dtype(parameters.extract()?)?)),
            "constant" => {
                let value = raised(py, value_of(&parameters.extract()?))?;
                one(move |_| Ok(Untyped::constant(value)))
            }
            "cast" => {
                let dtype = dtype(parameters.extract()?)?;
                one(move |x| Ok(x[0].cast(dtype)))
            }
            "convert" => {
                let (code, rounding): (String, String) = parameters.extract()?;
                let dtype = dtype(code)?;
                one(move |x| math::convert(x[0], dtype, to_rounding(&rounding)?))
            }
            "math" => {
                let (function, rounding): (String, String) = parameters.extract()?;
                Box::new(move |x: &[Untyped]| math::record(&function, x, to_rounding(&rounding)?))
            }
            "transform" => {
                let transform = parameters.cast::<Transform>()?.get().clone();
                one(move |x| transform.record(x[0]))
            }
            "hankel" => {
                let (parameters, inverse): (HankelParameters, bool) = parameters.extract()?;
                one(move |x| Ok(Operation::Hankel { hankel: to_hankel(parameters), inverse }.apply(x)))
            }
            _ => {
                let numbers: Vec<isize> = parameters.extract()?;
                Box::new(move |x: &[Untyped]| match rearrangement(&name, &numbers) {
                    Some(operation) => Ok(vec![operation.apply(x)]),
                    None => along_axes(&name, x, &numbers),
                })
            }
        };
        Ok(Self::Compute { operands, record })
    }
}

fn one(record: impl Fn(&[Untyped]) -> Result<Untyped> + Send + Sync + 'static) -> Recorder {
    Box::new(move |operands| Ok(vec![record(operands)?]))
}

/// The only element of `data`.
pub fn value_of(data: &Data) -> Result<Value> {
    with_type!(data.dtype, |T: Element| match data.view::<T>()?.as_slice() {
        Some(&[value]) => Ok(Value::new(value)),
        _ => Err(invalid!("a constant is one number on the host")),
    })
}

/// An operation that is the same for every type. Lengths are never negative.
fn rearrangement(name: &str, numbers: &[isize]) -> Option<Operation> {
    let len = isize::unsigned_abs;
    let extend = |axis, before, after, mode| Operation::Extend { axis, before: len(before), after: len(after), mode };
    Some(match (name, numbers) {
        ("pad", &[axis, before, after]) => Operation::Pad { axis, before: len(before), after: len(after) },
        ("pad edge", &[axis, before, after]) => extend(axis, before, after, PadMode::Edge),
        ("pad reflect", &[axis, before, after]) => extend(axis, before, after, PadMode::Reflect),
        ("pad symmetric", &[axis, before, after]) => extend(axis, before, after, PadMode::Symmetric),
        ("pad wrap", &[axis, before, after]) => extend(axis, before, after, PadMode::Wrap),
        ("slice", &[axis, start, end]) => Operation::Slice { axis, range: (Included(len(start)), Excluded(len(end))) },
        ("step", &[axis, step]) => Operation::Step { axis, step },
        ("roll", &[axis, shift]) => Operation::Roll { axes: Some(vec![axis]), shift: Shift::By(shift) },
        ("frames", &[axis, each, hop]) => Operation::Frames { axis, len: len(each), hop: len(hop) },
        ("overlap_add", &[hop]) => Operation::OverlapAdd { hop: len(hop) },
        ("new_axis", &[axis]) => Operation::NewAxis(axis),
        ("swap_axes", &[first, second]) => Operation::SwapAxes([first, second]),
        ("merge_axes", &[axis]) => Operation::MergeAxes(axis),
        ("concatenate", &[axis]) => Operation::Concatenate(axis),
        ("indices", &[axis]) => Operation::Index(axis),
        ("take", &[axis]) => Operation::Take(axis),
        ("take_along", &[axis]) => Operation::TakeAlong(axis),
        ("search_sorted", []) => Operation::SearchSorted,
        ("matmul", []) => Operation::Matmul,
        _ => return None,
    })
}

/// A reduction, or another operation that computes along some axes.
fn along_axes(name: &str, operands: &[Untyped], numbers: &[isize]) -> Result<Vec<Untyped>> {
    macro_rules! method {
        ($family:ident, $method:ident($($argument:expr),*)) => {
            with_type!(operands[0].dtype, |T: $family| Ok(Untyped::each(operands[0].typed::<T>().$method($($argument),*))))
        };
    }
    match (name, numbers) {
        ("sum", axes) => method!(Arithmetic, sum(axes)),
        ("mean", axes) => method!(Arithmetic, mean(axes)),
        ("min", axes) => method!(Number, min_axis(axes)),
        ("max", axes) => method!(Number, max_axis(axes)),
        ("argmin", axes) => method!(Number, argmin(axes)),
        ("argmax", axes) => method!(Number, argmax(axes)),
        ("median", axes) => method!(Real, median(axes)),
        ("cumsum", &[axis]) => method!(Arithmetic, cumsum(axis)),
        ("moving_sum", &[axis, window]) => method!(Arithmetic, moving_sum(axis, window.unsigned_abs())),
        ("find", &[capacity]) => method!(Element, find(operands[1].typed(), capacity.unsigned_abs())),
        _ => Err(invalid!("there is no step `{name}` of {} numbers", numbers.len())),
    }
}

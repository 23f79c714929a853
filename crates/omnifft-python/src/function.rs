//! Fused functions, and what `explain` says of any call.

use std::slice;

use numpy::PyUntypedArray;
use omnifft::{DType, Result};
use omnifft_core::internal::fusion::{self, FusedFunction};
use omnifft_core::internal::{AnyArray, Input, RawView};
use omnifft_core::invalid;
use omnifft_ir::{Untyped, trace_arrays};
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::call::{HoldsPlans, call};
use crate::data::{Data, NewArray, copy_of};
use crate::dtype::dtype_of;
use crate::host;
use crate::scheme::Scheme;
use crate::steps::{Step, value_of};

/// One for each operand.
type Each<T> = SmallVec<[T; 4]>;

#[pyclass(frozen, module = "omnifft._core")]
pub struct Function(pub HoldsPlans<FusedFunction>);

/// The function that `body` records, of arguments with these types.
pub fn trace(types: &[DType], body: impl Fn(Vec<Untyped>) -> Result<Vec<Untyped>>) -> Result<FusedFunction> {
    let mut failure = None;
    let trace = trace_arrays(|inputs| {
        let arguments = types.iter().map(|&dtype| inputs.declare_untyped(dtype)).collect();
        body(arguments).map_err(|error| failure = Some(error)).unwrap_or_default()
    });
    match failure {
        Some(error) => Err(error),
        None => Ok(FusedFunction::new(fusion::Function::new(trace?))),
    }
}

fn pick(values: &[Untyped], numbers: &[usize]) -> Result<Vec<Untyped>> {
    numbers.iter().map(|&at| values.get(at).copied().ok_or_else(|| invalid!("no step has made value {at}"))).collect()
}

fn input(data: &Data) -> Result<Input<'_>> {
    if data.is_number() { value_of(data).map(Input::Value) } else { data.raw().map(Input::View) }
}

/// Computes into `targets`, which may overlap the arguments in any way.
fn run_into(function: &FusedFunction, arguments: &[Data], targets: &[Data]) -> Result<()> {
    let written = targets.iter().map(Data::raw).collect::<Result<Each<_>>>()?;
    if (1..written.len()).any(|at| written[..at].iter().any(|earlier| earlier.may_overlap(&written[at]))) {
        return Err(invalid!("the outputs must not overlap or interleave; pass separate arrays"));
    }
    let mut copies = Vec::new();
    let mut inputs = arguments.iter().map(input).collect::<Result<Each<_>>>()?;
    let overlaps = |view: &RawView<'_>| written.iter().any(|target| target.may_overlap(view));
    // An argument that is an output is computed in place. Among several outputs, each such stands for the next.
    let mut next = 0;
    for (position, input) in inputs.iter_mut().enumerate() {
        match input {
            Input::View(view) if written.get(next).is_some_and(|target| target.is_same_as(view)) => {
                *input = Input::Output;
                next += usize::from(written.len() > 1);
            }
            Input::View(view) if overlaps(view) => copies.push((position, copy_where_it_is(view)?)),
            _ => {}
        }
    }
    copies.iter().for_each(|(position, copy)| inputs[*position] = Input::View(copy.view()));
    function.run_into(&inputs, &targets.iter().map(Data::output).collect::<Result<Each<_>>>()?)
}

fn copy_where_it_is(view: &RawView<'_>) -> Result<AnyArray> {
    view.scheme().cloned().map_or_else(omnifft::Scheme::cpu, Ok)?.run(|| copy_of(view))
}

#[pymethods]
impl Function {
    /// `results` count among the values that the steps make.
    #[new]
    fn new(py: Python<'_>, steps: Vec<Step>, results: Vec<usize>) -> PyResult<Self> {
        let argument = |step: &Step| if let Step::Argument(dtype) = step { Some(*dtype) } else { None };
        let types = Vec::from_iter(steps.iter().filter_map(argument));
        let body = |arguments: Vec<Untyped>| {
            let (mut arguments, mut values) = (arguments.into_iter(), Vec::new());
            for step in &steps {
                match step {
                    Step::Argument(_) => values.extend(arguments.next()),
                    Step::Compute { operands, record } => values.extend(record(&pick(&values, operands)?)?),
                }
            }
            pick(&values, &results)
        };
        Ok(Self(call(py, || trace(&types, body))?.into()))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.description() == other.0.description()
    }

    fn run(&self, py: Python<'_>, scheme: &Scheme, arguments: Vec<Data>) -> PyResult<Vec<NewArray>> {
        scheme.call(py, &Each::from_iter(&arguments), || {
            let inputs = arguments.iter().map(input).collect::<Result<Each<_>>>()?;
            Ok(self.0.run_new(&inputs)?.into_iter().map(NewArray).collect())
        })
    }

    fn run_into(&self, py: Python<'_>, scheme: &Scheme, arguments: Vec<Data>, outputs: Vec<Data>) -> PyResult<()> {
        let operands = Each::from_iter(arguments.iter().chain(&outputs));
        scheme.call(py, &operands, || run_into(&self.0, &arguments, &outputs))
    }

    /// The short way for a function of one array: its result, or `out` once that is written. It gives `None` unless both
    /// are NumPy arrays that can be used as they lie.
    fn run_on_host_array<'py>(
        &self,
        scheme: &Scheme,
        x: &Bound<'py, PyUntypedArray>,
        out: Option<Bound<'py, PyUntypedArray>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, Some(data)) = (x.py(), host::borrow(x).filter(|data| data.dtype != DType::Bool)) else {
            return Ok(None);
        };
        let Some(out) = out else {
            let result = scheme.call(py, &[], || Ok(NewArray(self.0.run_new(&[input(&data)?])?.remove(0))))?;
            return result.into_pyobject(py).map(Some);
        };
        let Some(target) = host::borrow(&out) else { return Ok(None) };
        scheme.call(py, &[], || run_into(&self.0, slice::from_ref(&data), slice::from_ref(&target)))?;
        Ok(Some(out.into_any()))
    }

    fn explain(&self, py: Python<'_>, scheme: &Scheme, arguments: Vec<Data>) -> PyResult<Explanation> {
        scheme.call(py, &Each::from_iter(&arguments), || {
            self.0.explain(&arguments.iter().map(input).collect::<Result<Each<_>>>()?).map(Explanation)
        })
    }

    /// Plans a function of one packed argument, which need not exist yet.
    fn explain_for(&self, py: Python<'_>, scheme: &Scheme, code: &str, shape: Vec<usize>) -> PyResult<Explanation> {
        scheme.call(py, &[], || {
            let stand_in = AnyArray::unwritten(&scheme.0, dtype_of(code)?, &shape)?;
            self.0.explain(&[Input::View(stand_in.view())]).map(Explanation)
        })
    }
}

/// The steps that compute something, and why they were chosen. Print it to read them.
#[pyclass(frozen, module = "omnifft")]
pub struct Explanation(omnifft::Explanation);

#[pymethods]
impl Explanation {
    /// One line for each transform and kernel, in order. The wording may change between releases.
    #[getter]
    fn steps(&self) -> Vec<String> {
        self.0.steps().to_vec()
    }

    /// How many times the steps go over their data. A transform with nothing fused into it counts as one.
    #[getter]
    fn passes(&self) -> usize {
        self.0.passes()
    }

    /// The FFT backends that take part, in order of first use.
    #[getter]
    fn backends(&self) -> Vec<&'static str> {
        self.0.backends().to_vec()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// What `work` returns, and the transforms and kernels that it ran on this thread.
#[pyfunction]
pub fn explain<'py>(work: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyAny>, Explanation)> {
    let (result, explanation) = omnifft::explain(|| work.call0());
    Ok((result?, Explanation(explanation)))
}

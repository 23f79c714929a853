//! Copies, casts and reductions.

use omnifft::{Array, AsView, Error, vectorize};
use pyo3::prelude::*;

use crate::call::call;
use crate::data::{Data, HostResult, Output, dtype_of, with_type};
use crate::scheme::Scheme;

/// A packed copy in the scheme's memory.
#[pyfunction]
pub fn upload(py: Python<'_>, scheme: &Scheme, data: &Data) -> PyResult<Output> {
    scheme.call(py, || with_type!(data.dtype, |T: Element| Array::from_data(&data.operand::<T>()?).map(Output::from)))
}

#[pyfunction]
pub fn download(py: Python<'_>, data: &Data) -> PyResult<HostResult> {
    call(py, || {
        with_type!(data.dtype, |T: Element| Ok(HostResult::from_vec(
            data.operand::<T>()?.as_view().to_vec()?,
            data.shape.clone()
        )))
    })
}

#[pyfunction]
pub fn assign(py: Python<'_>, target: &Data, source: &Data) -> PyResult<()> {
    call(py, || with_type!(target.dtype, |T: Element| target.assign::<T>(source)))
}

#[pyfunction]
pub fn cast(py: Python<'_>, scheme: &Scheme, data: &Data, code: &str) -> PyResult<Output> {
    scheme.call(py, || {
        with_type!(data.dtype, |T: Element| {
            let operand = data.operand::<T>()?;
            with_type!(dtype_of(code)?, |U: Element| operand.as_view().cast::<U>().map(Output::from))
        })
    })
}

#[pyfunction]
pub fn reduce(py: Python<'_>, scheme: &Scheme, name: &str, data: &Data, axes: Vec<isize>) -> PyResult<Output> {
    macro_rules! run {
        ($function:ident, $family:ident) => {
            with_type!(data.dtype, |T: $family| vectorize::$function(&data.operand::<T>()?, axes).map(Output::from))
        };
    }
    scheme.call(py, || match name {
        "sum" => run!(sum_axis, Element),
        "mean" => run!(mean_axis, Element),
        "min" => run!(min_axis, Number),
        "max" => run!(max_axis, Number),
        "argmin" => run!(argmin_axis, Number),
        "argmax" => run!(argmax_axis, Number),
        _ => Err(Error::InvalidArgument(format!("there is no reduction `{name}`"))),
    })
}

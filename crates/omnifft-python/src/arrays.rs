//! Copies.

use omnifft_core::internal::AnyArray;
use pyo3::prelude::*;

use crate::call::call;
use crate::data::{Data, NewArray, copy_of, in_turn};
use crate::scheme::Scheme;

/// A packed copy in the scheme's memory. Even a strict one makes it.
#[pyfunction]
pub fn upload(py: Python<'_>, scheme: &Scheme, data: Data) -> PyResult<NewArray> {
    scheme.call(py, &[&data], || copy_of(&data.raw()?).map(NewArray))
}

#[pyfunction]
pub fn download(py: Python<'_>, data: Data) -> PyResult<NewArray> {
    call(py, || {
        let mut copy = AnyArray::unwritten(&omnifft::Scheme::cpu()?, data.dtype, &data.shape)?;
        in_turn(&[&data], || copy.output().copy_from(&data.raw()?))?;
        Ok(NewArray(copy))
    })
}

/// Overwrites `target` with `source`, which is broadcast to fit and may overlap it.
#[pyfunction]
pub fn assign(py: Python<'_>, scheme: &Scheme, target: Data, source: Data) -> PyResult<()> {
    scheme.call(py, &[&target, &source], || {
        let (mut output, to, from) = (target.output()?, target.raw()?, source.raw()?);
        match from.may_overlap(&to) {
            // Python ends `x[key] += y` by assigning that view to itself.
            true if from.is_same_as(&to) => Ok(()),
            true => output.copy_from(&copy_of(&from)?.view()),
            false => output.copy_from(&from),
        }
    })
}

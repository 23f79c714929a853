//! Schemes.

use std::collections::BTreeMap;

use omnifft::{Effort, Result};
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::state::trim_heap;

const EFFORTS: [(&str, Effort); 4] = [
    ("estimate", Effort::Estimate),
    ("measure", Effort::Measure),
    ("patient", Effort::Patient),
    ("exhaustive", Effort::Exhaustive),
];

#[pyclass(frozen, module = "omnifft._core")]
pub struct Scheme(pub omnifft::Scheme);

impl Scheme {
    /// [`call`]s `work` under this scheme.
    pub fn call<R: Send>(&self, py: Python<'_>, work: impl FnOnce() -> Result<R> + Send) -> PyResult<R> {
        call(py, || self.0.run(work))
    }
}

#[pymethods]
impl Scheme {
    #[new]
    fn new(py: Python<'_>, text: &str, effort: Option<&str>, limit: Option<usize>, strict: bool) -> PyResult<Self> {
        call(py, || {
            let mut scheme: omnifft::Scheme = text.parse()?;
            if let Some(effort) = effort {
                scheme = scheme.with_effort(choose("effort", effort, &EFFORTS)?);
            }
            if let Some(bytes) = limit {
                scheme = scheme.with_memory_limit(bytes)?;
            }
            Ok(Self(scheme.with_strict(strict)))
        })
    }

    #[staticmethod]
    fn default(py: Python<'_>) -> PyResult<Self> {
        call(py, || omnifft::Scheme::current().map(Self))
    }

    fn make_default(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || {
            omnifft::Scheme::set_default(&self.0);
            Ok(())
        })
    }

    /// The arguments that make an equal scheme.
    fn arguments(&self) -> (String, Option<&'static str>, Option<usize>, bool) {
        let effort = EFFORTS.iter().find(|known| known.1 == self.0.effort()).map(|known| known.0);
        (self.0.to_string(), effort, self.0.memory_limit(), self.0.is_strict())
    }

    fn with_threads(&self, py: Python<'_>, threads: usize) -> PyResult<Self> {
        call(py, || self.0.with_threads(threads).map(Self))
    }

    #[getter]
    fn is_host(&self) -> bool {
        self.0.is_host()
    }

    #[getter]
    fn threads(&self) -> usize {
        self.0.threads()
    }

    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || self.0.synchronize())
    }

    fn release_memory(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || {
            self.0.release_memory();
            trim_heap();
            Ok(())
        })
    }

    fn stats(&self, py: Python<'_>) -> PyResult<BTreeMap<&'static str, u64>> {
        let stats = call(py, || Ok(self.0.stats()))?;
        macro_rules! fields {
            ($($field:ident)*) => { BTreeMap::from([$((stringify!($field), stats.$field as u64)),*]) };
        }
        Ok(fields!(uploads uploaded_bytes downloads downloaded_bytes plan_hits plan_misses pooled_bytes))
    }
}

/// Each scheme's name, whether it is available, and its description or else why not.
#[pyfunction]
pub fn survey(py: Python<'_>) -> PyResult<Vec<(String, bool, String)>> {
    let row = |found: omnifft::Availability| {
        (found.name, found.status.is_ok(), found.status.unwrap_or_else(|error| error.to_string()))
    };
    call(py, || Ok(omnifft::survey().schemes.into_iter().map(row).collect()))
}

//! Schemes.

use std::collections::BTreeMap;
use std::time::Duration;

use omnifft::{Effort, Result};
use omnifft_core::invalid;
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::data::{Data, in_turn};
use crate::state::trim_heap;

const EFFORTS: [(&str, Effort); 4] = [
    ("estimate", Effort::Estimate),
    ("measure", Effort::Measure),
    ("patient", Effort::Patient),
    ("exhaustive", Effort::Exhaustive),
];

/// A scheme's text, effort, memory limit, strictness, and time limit in seconds.
type Arguments = (String, Option<&'static str>, Option<usize>, bool, Option<f64>);

#[pyclass(frozen, module = "omnifft._core")]
#[derive(Clone)]
pub struct Scheme(pub omnifft::Scheme);

impl Scheme {
    /// [`call`]s `work` under this scheme. `operands` are all that it reads and writes.
    #[inline]
    pub fn call<R: Send>(
        &self,
        py: Python<'_>,
        operands: &[&Data],
        mut work: impl FnMut() -> Result<R> + Send,
    ) -> PyResult<R> {
        call(py, || in_turn(operands, || self.0.run(&mut work)))
    }
}

#[pymethods]
impl Scheme {
    #[new]
    fn new(
        py: Python<'_>,
        text: &str,
        effort: Option<&str>,
        limit: Option<usize>,
        strict: bool,
        seconds: Option<f64>,
    ) -> PyResult<Self> {
        call(py, || {
            let mut scheme: omnifft::Scheme = text.parse()?;
            if let Some(effort) = effort {
                scheme = scheme.with_effort(choose("effort", effort, &EFFORTS)?);
            }
            if let Some(bytes) = limit {
                scheme = scheme.with_memory_limit(bytes)?;
            }
            if let Some(seconds) = seconds {
                let limit = Duration::try_from_secs_f64(seconds);
                scheme = scheme.with_time_limit(
                    limit.map_err(|_| invalid!("a time limit is a number of seconds, got {seconds}"))?,
                );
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
    fn arguments(&self) -> Arguments {
        let effort = EFFORTS.iter().find(|known| known.1 == self.0.effort()).map(|known| known.0);
        let seconds = self.0.time_limit().map(|limit| limit.as_secs_f64());
        (self.0.to_string(), effort, self.0.memory_limit(), self.0.is_strict(), seconds)
    }

    fn with_threads(&self, py: Python<'_>, threads: usize) -> PyResult<Self> {
        call(py, || self.0.with_threads(threads).map(Self))
    }

    #[getter]
    fn is_host(&self) -> bool {
        self.0.is_host()
    }

    #[getter]
    fn is_strict(&self) -> bool {
        self.0.is_strict()
    }

    /// The kind of its first device, and that one's index.
    #[getter]
    fn device(&self) -> (&'static str, usize) {
        (self.0.device_kind(), self.0.device_index())
    }

    #[getter]
    fn cuda_stream(&self, py: Python<'_>) -> PyResult<usize> {
        call(py, || Ok(omnifft::cuda::stream(&self.0)? as usize))
    }

    #[getter]
    fn names_its_threads(&self) -> bool {
        self.0.names_its_threads()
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

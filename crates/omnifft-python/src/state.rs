//! What the process keeps between calls: the plan cache, wisdom, and where libraries are.

use std::collections::BTreeMap;
use std::path::PathBuf;

use omnifft::{cache, wisdom};
use omnifft_core::internal::support::libraries;
use pyo3::prelude::*;

use crate::call::call;

/// [`call`] for work that cannot fail.
fn run<R: Send>(py: Python<'_>, mut work: impl FnMut() -> R + Send) -> PyResult<R> {
    call(py, || Ok(work()))
}

/// Returns freed memory to the system. glibc keeps all that lies below a live allocation until it is asked.
pub fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions, and takes the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Makes libraries be looked for below `root` too.
#[pyfunction]
pub fn add_library_root(root: PathBuf) {
    libraries::add_root(root);
}

#[pyfunction]
pub fn cache_info(py: Python<'_>) -> PyResult<BTreeMap<&'static str, u64>> {
    let info = run(py, cache::info)?;
    macro_rules! fields {
        ($($field:ident)*) => { BTreeMap::from([$((stringify!($field), info.$field as u64)),*]) };
    }
    Ok(fields!(entries bytes max_entries max_bytes hits misses))
}

#[pyfunction]
pub fn set_cache_limits(py: Python<'_>, max_entries: usize, max_bytes: usize) -> PyResult<()> {
    run(py, || {
        cache::set_limits(max_entries, max_bytes);
        trim_heap();
    })
}

#[pyfunction]
pub fn clear_cache(py: Python<'_>) -> PyResult<()> {
    call(py, || {
        cache::clear();
        omnifft::Scheme::cpu()?.release_memory();
        trim_heap();
        Ok(())
    })
}

#[pyfunction]
pub fn wisdom_file(py: Python<'_>) -> PyResult<Option<PathBuf>> {
    run(py, wisdom::file)
}

#[pyfunction]
pub fn set_wisdom_file(py: Python<'_>, path: Option<PathBuf>) -> PyResult<()> {
    run(py, || wisdom::set_file(path.as_deref()))
}

#[pyfunction]
pub fn import_wisdom(py: Python<'_>, path: PathBuf) -> PyResult<usize> {
    call(py, || wisdom::import(&path))
}

#[pyfunction]
pub fn export_wisdom(py: Python<'_>, path: PathBuf) -> PyResult<()> {
    call(py, || wisdom::export(&path))
}

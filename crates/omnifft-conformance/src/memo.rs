//! Reference values that suites on several schemes share.

use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use num_complex::Complex64;

type Values = Arc<[Complex64]>;

#[derive(Clone, Default)]
pub(crate) struct Memo(Arc<Mutex<HashMap<String, Arc<OnceLock<Values>>>>>);

impl Memo {
    /// What `compute` gives. `key` must tell it from every other reference. It is kept only while another suite
    /// shares this memo, since a whole suite's take hundreds of megabytes.
    pub fn get(&self, key: String, compute: impl FnOnce() -> Vec<Complex64>) -> Values {
        if Arc::strong_count(&self.0) == 1 {
            return compute().into();
        }
        let entry = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        entry.get_or_init(|| compute().into()).clone()
    }
}

impl Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memo")
    }
}

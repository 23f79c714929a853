//! A description that remembers what was made of it for the last few kinds of call.

use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Program;
use crate::Result;
use crate::layout::Layout;
use crate::runtime::Scheme;
use crate::spec::Function;

/// The kinds of call that one description remembers. For others the device's own caches still save compiling, but not
/// printing the source.
const REMEMBERED: usize = 8;

/// An elementwise kernel, with its programs.
pub type Elementwise = Prepared<Graph, Program>;

/// A reduction, with its programs.
pub type Reduction = Prepared<Reducer, Program>;

/// A fused function, with the shapes of its results. Its programs hold tables, so they are in the plan cache.
pub type FusedFunction = Prepared<Function, Vec<Vec<usize>>>;

/// What tells one kind of call from another, as numbers that are quick to collect and compare.
#[derive(Default, PartialEq)]
pub(crate) struct CallKey(SmallVec<[isize; 32]>);

impl CallKey {
    /// A key that starts with all that a kernel needs to know of a scheme.
    #[inline]
    pub fn on(scheme: &Scheme) -> Self {
        // Devices stay open, so an address names one for good.
        let mut key = Self::default();
        key.add(Arc::as_ptr(&scheme.own_stream().device).addr());
        key.add(scheme.threads());
        key
    }

    #[inline]
    pub fn add(&mut self, number: usize) {
        self.0.push(number as isize);
    }

    #[inline]
    pub fn add_layout(&mut self, layout: &Layout) {
        self.add(layout.shape.len());
        for (&len, &stride) in layout.shape.iter().zip(&layout.strides) {
            self.add(len);
            self.0.push(stride);
        }
    }
}

/// Spares repeated calls the work of fitting a description to their operands.
pub struct Prepared<Description, Made> {
    /// What is computed.
    pub description: Arc<Description>,
    /// Oldest first.
    made: Mutex<Vec<(CallKey, Arc<Made>)>>,
}

impl<Description, Made> Prepared<Description, Made> {
    /// Nothing is made until it runs.
    pub fn new(description: impl Into<Arc<Description>>) -> Self {
        Self { description: description.into(), made: Mutex::default() }
    }

    /// What was made for `key`, or else what `make` gives now.
    #[inline]
    pub(crate) fn get_or_make(&self, key: CallKey, make: impl FnOnce() -> Result<Made>) -> Result<Arc<Made>> {
        if let Some((_, known)) = self.made.lock().iter().rfind(|(known, _)| *known == key) {
            return Ok(known.clone());
        }
        let new = Arc::new(make()?);
        // Dropping a kernel can wait for its device, so the lock goes first.
        let _evicted = {
            let mut made = self.made.lock();
            made.push((key, new.clone()));
            (made.len() > REMEMBERED).then(|| made.remove(0))
        };
        Ok(new)
    }
}

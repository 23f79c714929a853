//! A description that remembers what was made of it for the last few kinds of call.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use parking_lot::Mutex;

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

/// A fused function. It keeps its latest programs, whatever the plan cache does.
pub struct FusedFunction {
    pub(crate) programs: Prepared<Function, Program>,
    /// The shapes of its results.
    pub(crate) shapes: Prepared<Function, Vec<Vec<usize>>>,
}

impl FusedFunction {
    /// Nothing is made until it runs.
    pub fn new(function: Function) -> Self {
        let function = Arc::new(function);
        Self { programs: Prepared::new(function.clone()), shapes: Prepared::new(function) }
    }

    /// What is computed.
    pub fn description(&self) -> &Arc<Function> {
        &self.programs.description
    }
}

/// Takes the numbers that tell one kind of call from another. It compares them with a known key as they come, which is
/// quicker than collecting them first, or else records them.
pub(crate) struct CallKey<'a> {
    /// The part of the known key that is still to come.
    known: &'a [usize],
    differs: bool,
    recorded: Option<&'a mut Vec<usize>>,
}

impl CallKey<'_> {
    #[inline(always)]
    pub fn add(&mut self, number: usize) {
        match &mut self.recorded {
            Some(recorded) => recorded.push(number),
            None => self.differs |= self.known.split_off_first() != Some(&number),
        }
    }

    /// Adds all that a kernel needs to know of a scheme.
    #[inline(always)]
    pub fn add_scheme(&mut self, scheme: &Scheme) {
        // Devices stay open, so an address names one for good.
        self.add(Arc::as_ptr(&scheme.own_stream().device).addr());
        self.add(scheme.threads());
    }

    #[inline(always)]
    pub fn add_layout(&mut self, layout: &Layout) {
        self.add(layout.shape.len());
        for (&len, &stride) in layout.shape.iter().zip(&layout.strides) {
            self.add(len);
            self.add(stride as usize);
        }
    }
}

/// Spares repeated calls the work of fitting a description to their operands.
pub struct Prepared<Description, Made> {
    /// What is computed.
    pub description: Arc<Description>,
    /// No other has this number.
    pub(crate) id: u64,
    /// Oldest first.
    made: Mutex<Vec<(Vec<usize>, Arc<Made>)>>,
}

impl<Description, Made> Prepared<Description, Made> {
    /// Nothing is made until it runs.
    pub fn new(description: impl Into<Arc<Description>>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { description: description.into(), id: NEXT_ID.fetch_add(1, Relaxed), made: Mutex::default() }
    }

    /// What was made for the key that `describe` gives, or else what `make` gives now.
    #[inline]
    pub(crate) fn get_or_make<New: Into<Arc<Made>>>(
        &self,
        describe: impl Fn(&mut CallKey<'_>),
        make: impl FnOnce() -> Result<New>,
    ) -> Result<Arc<Made>> {
        let matches = |known: &[usize]| {
            let mut key = CallKey { known, differs: false, recorded: None };
            describe(&mut key);
            !key.differs && key.known.is_empty()
        };
        if let Some((_, made)) = self.made.lock().iter().rfind(|(known, _)| matches(known)) {
            return Ok(made.clone());
        }
        let mut key = Vec::new();
        describe(&mut CallKey { known: &[], differs: false, recorded: Some(&mut key) });
        let new = make()?.into();
        // Dropping a kernel can wait for its device, so the lock goes first.
        let _evicted = {
            let mut made = self.made.lock();
            made.push((key, new.clone()));
            (made.len() > REMEMBERED).then(|| made.remove(0))
        };
        Ok(new)
    }
}

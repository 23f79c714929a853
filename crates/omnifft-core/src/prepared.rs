//! A kernel's description, with the compiled forms that it was last run in.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use crate::device::{Kernel, KernelSpec};
use crate::layout::Layout;
use crate::{Result, Scheme};

/// The layouts and devices that one description remembers. For others the device's own caches
/// still save compiling, but not printing the source.
const REMEMBERED: usize = 8;

/// An elementwise kernel that is ready to run.
pub type Elementwise = Prepared<Graph>;

/// A reduction that is ready to run.
pub type Reduction = Prepared<Reducer>;

/// Everything that a compiled kernel depends on, apart from its description.
#[derive(PartialEq)]
pub(crate) struct Key(SmallVec<[isize; 32]>);

impl Key {
    #[inline]
    pub fn new(scheme: &Scheme) -> Self {
        // Devices stay open, so an address names one for good.
        let mut key = Self(SmallVec::new());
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

pub(crate) struct Compiled {
    key: Key,
    pub work: KernelSpec,
    pub kernel: Box<dyn Kernel>,
}

/// A description of a kernel, which spares repeated calls the work of fitting it to their operands.
pub struct Prepared<Description> {
    /// What the kernel computes.
    pub description: Arc<Description>,
    /// Oldest first.
    compiled: Mutex<Vec<Arc<Compiled>>>,
}

impl<Description> Prepared<Description> {
    /// Nothing is compiled until it runs.
    pub fn new(description: impl Into<Arc<Description>>) -> Self {
        Self { description: description.into(), compiled: Mutex::default() }
    }

    /// The kernel for `key`, which is compiled from `work` if it is new.
    pub(crate) fn compiled(
        &self,
        scheme: &Scheme,
        key: Key,
        work: impl FnOnce() -> Result<KernelSpec>,
    ) -> Result<Arc<Compiled>> {
        if let Some(known) = self.compiled.lock().iter().rfind(|known| known.key == key) {
            return Ok(known.clone());
        }
        let work = work()?;
        let new = Arc::new(Compiled { kernel: scheme.compile(&work)?, key, work });
        // Dropping a kernel can wait for its device, so the lock goes first.
        let _evicted = {
            let mut compiled = self.compiled.lock();
            compiled.push(new.clone());
            (compiled.len() > REMEMBERED).then(|| compiled.remove(0))
        };
        Ok(new)
    }
}

/// What `make` gave on the first call with its type: a static variable for generic code.
pub fn once_for_type<V: Any + Send + Sync, Make: FnOnce() -> V>(make: Make) -> &'static V {
    static VALUES: RwLock<BTreeMap<TypeId, &'static (dyn Any + Send + Sync)>> = RwLock::new(BTreeMap::new());
    let known = VALUES.read().get(&typeid::of::<Make>()).copied();
    let value = known.unwrap_or_else(|| {
        let value = make();
        *VALUES.write().entry(typeid::of::<Make>()).or_insert_with(|| Box::leak(Box::new(value)))
    });
    value.downcast_ref().expect("a closure has one result type")
}

//! The plan cache. It knows nothing of what it holds, or of how that is made.

use std::any::Any;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZero;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;

use super::{PlanKey, Scheme};
use crate::Result;
use crate::spec::Subject;

/// The state of the plan cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheInfo {
    /// The plans held.
    pub entries: usize,
    /// Their tables' size, on the host and on devices. For a vendor's plan this is an estimate.
    pub bytes: usize,
    /// The bound on `entries`: 256 unless [`set_limits`] changed it.
    pub max_entries: usize,
    /// The bound on `bytes`: 2 GiB unless [`set_limits`] changed it.
    pub max_bytes: usize,
    /// The look-ups that found a plan.
    pub hits: u64,
    /// The look-ups that had to make one.
    pub misses: u64,
}

struct Entry {
    plan: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    /// The number of the latest look-up that found it.
    last_used: u64,
}

struct Cache {
    programs: LruCache<(PlanKey, Subject), Entry>,
    /// See [`fetch_shortcut`].
    shortcuts: LruCache<Box<[u64]>, Arc<dyn Any + Send + Sync>>,
    info: CacheInfo,
    lookups: u64,
}

/// A plan has long been idle after this many look-ups for each plan in the cache.
const PATIENCE: u64 = 3;

const MAX_SHORTCUTS: NonZero<usize> = NonZero::new(1024).unwrap();

/// A hit through a shortcut is counted outside the lock.
static HITS: AtomicU64 = AtomicU64::new(0);

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    let info = CacheInfo { max_entries: 256, max_bytes: 2 << 30, ..CacheInfo::default() };
    Mutex::new(Cache { programs: LruCache::unbounded(), shortcuts: LruCache::sparse(MAX_SHORTCUTS), info, lookups: 0 })
});

impl Cache {
    /// Takes out the oldest plan if it has long been idle, and else one that is not among the most recent, by a fixed sequence
    /// of chances. Always taking the oldest would make every call miss, in a cycle of a few more plans than there is room for.
    fn evict(&mut self) -> Option<Entry> {
        let (len, idle) = (self.programs.len(), self.lookups - self.programs.peek_lru()?.1.last_used);
        let candidates = if idle > PATIENCE * len as u64 { 1 } else { (len * 3 / 4).saturating_sub(1).max(1) };
        let chance = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.lookups, len));
        let key = self.programs.iter().rev().nth(chance as usize % candidates)?.0.clone();
        self.programs.pop(&key)
    }

    fn find<P: Any + Send + Sync>(&mut self, key: &(PlanKey, Subject)) -> Option<Arc<P>> {
        self.lookups += 1;
        let entry = self.programs.get_mut(key)?;
        entry.last_used = self.lookups;
        entry.plan.clone().downcast().ok()
    }
}

/// Edits the cache, and then evicts until it is within its bounds.
fn update(edit: impl FnOnce(&mut Cache)) {
    // Dropping a plan can wait for a device or for FFTW's planner, so the lock goes first.
    let mut evicted = Vec::new();
    let mut cache = CACHE.lock();
    evicted.extend(std::iter::from_fn(|| Some(cache.shortcuts.pop_lru()?.1)));
    edit(&mut cache);
    while (cache.programs.len() > cache.info.max_entries || cache.info.bytes > cache.info.max_bytes)
        && let Some(program) = cache.evict()
    {
        cache.info.bytes -= program.bytes;
        evicted.push(program.plan);
    }
}

/// The cache's size, bounds, hits and misses.
pub fn info() -> CacheInfo {
    let cache = CACHE.lock();
    CacheInfo { entries: cache.programs.len(), hits: HITS.load(Relaxed), ..cache.info }
}

/// Sets the cache's bounds, and evicts what no longer fits.
pub fn set_limits(max_entries: usize, max_bytes: usize) {
    update(|cache| (cache.info.max_entries, cache.info.max_bytes) = (max_entries, max_bytes));
}

/// Empties the cache.
pub fn clear() {
    drop_where(|_| true);
}

/// Drops the plans of one subject, on every scheme.
pub(crate) fn forget_plans_of(subject: &Subject) {
    drop_where(|key| key.1 == *subject);
}

/// Drops the plans on `scheme`'s devices, to free their tables.
pub(crate) fn release_plans(scheme: &Scheme) {
    drop_where(|key| scheme.has_device(key.0.device));
}

/// Drops the plans on one device.
pub(crate) fn release_plans_on(device: (&str, usize)) {
    drop_where(|key| key.0.device == device);
}

/// The size of the plans on one device.
pub(crate) fn plan_bytes_on(device: (&str, usize)) -> usize {
    CACHE.lock().programs.iter().filter(|(key, _)| key.0.device == device).map(|(_, entry)| entry.bytes).sum()
}

fn drop_where(test: impl Fn(&(PlanKey, Subject)) -> bool) {
    let mut forgotten = Vec::new();
    update(|cache| {
        let keys: Vec<_> = cache.programs.iter().map(|(key, _)| key).filter(|key| test(key)).cloned().collect();
        forgotten.extend(keys.iter().filter_map(|key| cache.programs.pop(key)));
        cache.info.bytes -= forgotten.iter().map(|program| program.bytes).sum::<usize>();
    });
}

/// The plan for `subject`. `make` gives a new one, with its size.
pub(crate) fn fetch_plan<P: Any + Send + Sync>(
    scheme: &Scheme,
    subject: Subject,
    make: impl FnOnce(&Subject) -> Result<(usize, P)>,
) -> Result<Arc<P>> {
    let key = (scheme.plan_key(), subject);
    let mut cache = CACHE.lock();
    let found = cache.find(&key);
    cache.info.misses += u64::from(found.is_none());
    drop(cache);
    if let Some(plan) = found {
        count_hit(scheme);
        return Ok(plan);
    }
    scheme.count_miss();
    let (bytes, plan) = make(&key.1).map(|(bytes, plan)| (bytes, Arc::new(plan)))?;
    // If two threads planned at once both use the first plan, so that they get the same bits.
    let mut winner = plan.clone();
    update(|cache| match cache.find(&key) {
        Some(first) => winner = first,
        None if bytes > cache.info.max_bytes => {}
        None => {
            cache.info.bytes += bytes;
            cache.programs.put(key.clone(), Entry { plan: plan.clone(), bytes, last_used: cache.lookups });
        }
    });
    Ok(winner)
}

/// Counts a plan that was found in the cache, or in a shortcut.
pub(crate) fn count_hit(scheme: &Scheme) {
    HITS.fetch_add(1, Relaxed);
    scheme.count_hit();
}

/// The shortcut with this key, or else a new one from `make`, which must hold no plan yet.
///
/// A *shortcut* holds plans that it has fetched from the cache, under a key that is quicker to make than theirs. Any change
/// to the cache drops every shortcut. So none keeps a plan that has been evicted, and the plans that are still in use are
/// fetched again, which makes them recent.
#[inline]
pub fn fetch_shortcut<S: Any + Send + Sync>(key: &[u64], make: impl FnOnce() -> Result<S>) -> Result<Arc<S>> {
    let find = |shortcuts: &mut LruCache<Box<[u64]>, Arc<dyn Any + Send + Sync>>| match shortcuts.peek_mru() {
        // A loop needs no hash.
        Some((last, known)) if **last == *key => Some(known.clone()),
        _ => shortcuts.get(key).cloned(),
    };
    let known = find(&mut CACHE.lock().shortcuts);
    if let Some(Ok(known)) = known.map(Arc::downcast) {
        return Ok(known);
    }
    let new = Arc::new(make()?);
    // It is dropped after the lock, as in `update`.
    let _evicted = CACHE.lock().shortcuts.push(key.into(), new.clone());
    Ok(new)
}

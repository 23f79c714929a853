//! The plan cache, which the whole process shares.
//!
//! It is keyed by device, backends, threads, effort and the whole problem, and drops the least
//! recently used plans when it passes either of its bounds. A [`Plan`](crate::Plan) keeps what it
//! has fetched, so neither eviction nor [`clear`] disturbs one.

use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;

use crate::problem::Pipeline;
use crate::raw::measure;
use crate::raw::program::Program;
use crate::scheme::PlanKey;
use crate::{Result, Scheme};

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

struct Cache {
    programs: LruCache<(PlanKey, Pipeline), Arc<Program>>,
    info: CacheInfo,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    let info = CacheInfo { max_entries: 256, max_bytes: 2 << 30, ..CacheInfo::default() };
    Mutex::new(Cache { programs: LruCache::unbounded(), info })
});

/// Edits the cache, and then evicts until it is within `keep` entries and its own bounds.
fn update(keep: usize, edit: impl FnOnce(&mut Cache)) {
    // Dropping a plan can wait for a device or for FFTW's planner, so the lock goes first.
    let mut evicted = Vec::new();
    let mut cache = CACHE.lock();
    edit(&mut cache);
    while (cache.programs.len() > keep.min(cache.info.max_entries) || cache.info.bytes > cache.info.max_bytes)
        && let Some((_, program)) = cache.programs.pop_lru()
    {
        cache.info.bytes -= program.bytes;
        evicted.push(program);
    }
}

/// The cache's size, bounds, hits and misses.
pub fn info() -> CacheInfo {
    let cache = CACHE.lock();
    CacheInfo { entries: cache.programs.len(), ..cache.info }
}

/// Sets the cache's bounds, and evicts what no longer fits.
pub fn set_limits(max_entries: usize, max_bytes: usize) {
    update(usize::MAX, |cache| (cache.info.max_entries, cache.info.max_bytes) = (max_entries, max_bytes));
}

/// Empties the cache.
pub fn clear() {
    update(0, |_| ());
}

/// Drops the plans of one pipeline, on every scheme.
pub(crate) fn forget(pipeline: &Pipeline) {
    let mut forgotten = Vec::new();
    update(usize::MAX, |cache| {
        let keys: Vec<_> =
            cache.programs.iter().map(|(key, _)| key).filter(|key| key.1 == *pipeline).cloned().collect();
        forgotten.extend(keys.iter().filter_map(|key| cache.programs.pop(key)));
        cache.info.bytes -= forgotten.iter().map(|program| program.bytes).sum::<usize>();
    });
}

pub(crate) fn program(scheme: &Scheme, pipeline: Pipeline) -> Result<Arc<Program>> {
    let key = (scheme.plan_key(), pipeline);
    let mut cache = CACHE.lock();
    let found = cache.programs.get(&key).cloned();
    *if found.is_some() { &mut cache.info.hits } else { &mut cache.info.misses } += 1;
    drop(cache);
    scheme.count_lookup(found.is_some());
    if let Some(program) = found {
        return Ok(program);
    }
    let program = Arc::new(measure::program(scheme, &key.1)?);
    // If two threads planned at once both use the first plan, so that they get the same bits.
    let mut winner = program.clone();
    update(usize::MAX, |cache| match cache.programs.get(&key) {
        Some(first) => winner = first.clone(),
        None if program.bytes > cache.info.max_bytes => {}
        None => {
            cache.info.bytes += program.bytes;
            cache.programs.put(key, program.clone());
        }
    });
    Ok(winner)
}

//! What a scheme has copied and planned.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::Scheme;

/// A scheme's counts since it was parsed or made by [`stream`](Scheme::stream). Its clones, and the
/// schemes that its other methods derive, share them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Copies of user data from the host to a device.
    pub uploads: u64,
    /// Their size in all.
    pub uploaded_bytes: u64,
    /// Copies of user data from a device to the host.
    pub downloads: u64,
    /// Their size in all.
    pub downloaded_bytes: u64,
    /// Look-ups in the plan cache that found a plan.
    pub plan_hits: u64,
    /// Look-ups that had to make one.
    pub plan_misses: u64,
    /// The idle memory that the pools of its queues hold now. Like every size of memory it is a `usize`, where running
    /// totals are `u64`.
    pub pooled_bytes: usize,
}

#[derive(Default)]
pub(super) struct Counts {
    /// A short call adds to this, and has no time for a lock.
    plan_hits: AtomicU64,
    others: Mutex<Stats>,
}

impl Scheme {
    /// What this scheme has copied and planned.
    pub fn stats(&self) -> Stats {
        let pooled_bytes = self.0.stream.idle_bytes() + self.0.group.idle_bytes();
        Stats { pooled_bytes, plan_hits: self.0.stats.plan_hits.load(Relaxed), ..*self.0.stats.others.lock() }
    }

    pub(crate) fn count_upload(&self, bytes: usize) {
        let mut stats = self.0.stats.others.lock();
        stats.uploads += 1;
        stats.uploaded_bytes += bytes as u64;
    }

    pub(crate) fn count_download(&self, bytes: usize) {
        let mut stats = self.0.stats.others.lock();
        stats.downloads += 1;
        stats.downloaded_bytes += bytes as u64;
    }

    pub(crate) fn count_hit(&self) {
        self.0.stats.plan_hits.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_miss(&self) {
        self.0.stats.others.lock().plan_misses += 1;
    }
}

//! The working memory of one call.

use std::cell::Cell;

use super::HostMemory;
use crate::Result;
use crate::runtime::{Address, Scheme};

/// Host scratch up to this size belongs to the thread, so that short transforms take no lock.
const THREAD_SCRATCH_BYTES: usize = 256 << 10;

thread_local! {
    static THREAD_SCRATCH: Cell<Option<HostMemory>> = const { Cell::new(None) };
}

/// Lends `work` scratch memory on `scheme`'s device, for what it queues on that scheme.
#[inline]
pub(crate) fn with_scratch(scheme: &Scheme, bytes: usize, work: impl FnOnce(Address) -> Result<()>) -> Result<()> {
    if bytes == 0 {
        return work(Address::NOWHERE);
    }
    if scheme.is_host() && bytes <= THREAD_SCRATCH_BYTES {
        let kept = THREAD_SCRATCH.try_with(Cell::take).unwrap_or_default().filter(|kept| kept.bytes() >= bytes);
        let memory = kept.map_or_else(|| HostMemory::new(bytes), Ok)?;
        let result = work(memory.address());
        _ = THREAD_SCRATCH.try_with(|scratch| scratch.set(Some(memory)));
        return result;
    }
    let block = scheme.own_stream().take(bytes)?;
    let result = work(block.address);
    scheme.own_stream().give_back(block);
    result
}

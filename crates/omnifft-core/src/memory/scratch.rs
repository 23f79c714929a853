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
#[inline(always)]
pub(crate) fn with_scratch(scheme: &Scheme, bytes: usize, work: impl FnOnce(Address) -> Result<()>) -> Result<()> {
    if bytes == 0 {
        return work(Address::NOWHERE);
    }
    if !scheme.is_host() || bytes > THREAD_SCRATCH_BYTES {
        return with_pooled(scheme, bytes, work);
    }
    let memory = match THREAD_SCRATCH.try_with(Cell::take).unwrap_or_default() {
        Some(kept) if kept.bytes() >= bytes => kept,
        _ => HostMemory::new(bytes)?,
    };
    // Holding the result instead would copy it, and a short call would wait for that. After an error the memory is freed.
    work(memory.address())?;
    _ = THREAD_SCRATCH.try_with(|scratch| scratch.set(Some(memory)));
    Ok(())
}

#[inline(never)]
fn with_pooled(scheme: &Scheme, bytes: usize, work: impl FnOnce(Address) -> Result<()>) -> Result<()> {
    let block = scheme.own_stream().take(bytes)?;
    let result = work(block.address);
    scheme.own_stream().give_back(block);
    result
}

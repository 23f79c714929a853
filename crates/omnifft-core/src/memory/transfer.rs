//! Moves packed bytes between the host and a device.
//!
//! One thread copies to and from a driver's pinned memory at a fraction of the bus's speed, and is slower still where it touches
//! new pages. So a large transfer goes in parts, each with a thread and a queue of its own.
#![allow(unsafe_code)]

use std::ops::Range;
use std::slice;

use super::{Access, RawView};
use crate::Result;
use crate::runtime::{Queue, Scheme};
use crate::support::threads::{cores, in_parallel};

/// The least size of a part, and the most parts.
const PART_BYTES: usize = 32 << 20;
const MAX_PARTS: usize = 8;

/// Parts start on a page of the data.
const PAGE_BYTES: usize = 4096;

/// Runs `transfer` for each part of `bytes`, after the work that `scheme` has queued and before any that it will.
fn in_parts(
    scheme: &Scheme,
    bytes: usize,
    transfer: impl Fn(&dyn Queue, Range<usize>) -> Result<()> + Sync,
) -> Result<()> {
    let parts = (bytes / PART_BYTES).min(MAX_PARTS);
    if parts < 2 || cores() == 1 {
        return transfer(scheme.queue(), 0..bytes);
    }
    let queues = scheme.own_stream().device.transfer_queues(cores().min(MAX_PARTS))?;
    let parts = parts.min(queues.len());
    let start = |part: usize| (part * bytes.div_ceil(parts)).next_multiple_of(PAGE_BYTES).min(bytes);
    scheme.synchronize()?;
    let run = |part: usize| transfer(&*queues[part], start(part)..start(part + 1)).and(queues[part].synchronize());
    in_parallel(parts, parts, &run).map(drop)
}

/// # Safety
///
/// Both views must be packed and have this many `bytes`. `to` must be on `scheme`'s device, and the caller's to write.
pub(super) unsafe fn upload(from: &RawView<'_>, to: &RawView<'_>, bytes: usize, scheme: &Scheme) -> Result<()> {
    to.acquire(scheme, Access::Write)?;
    // SAFETY: each part lies within both views.
    in_parts(scheme, bytes, |queue, part| unsafe {
        let [from, to] = [from, to].map(|view| view.address.add_bytes(part.start as isize));
        queue.upload(slice::from_raw_parts(from.as_ptr(), part.len()), to)
    })
}

/// # Safety
///
/// Both views must be packed and have this many `bytes`. `from` must be on `scheme`'s device, and `to` the caller's to write.
pub(super) unsafe fn download(from: &RawView<'_>, to: &RawView<'_>, bytes: usize, scheme: &Scheme) -> Result<()> {
    from.acquire(scheme, Access::Read)?;
    // SAFETY: each part lies within both views, and no two overlap.
    in_parts(scheme, bytes, |queue, part| unsafe {
        let [from, to] = [from, to].map(|view| view.address.add_bytes(part.start as isize));
        queue.download(from, slice::from_raw_parts_mut(to.as_ptr(), part.len()))
    })
}

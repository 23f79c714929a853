//! An open device, and a queue on it with its pool of idle memory.
#![allow(unsafe_code)]

use std::sync::{Arc, Weak};

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::{Address, Device, Queue, plan_bytes_on, release_plans_on};
use crate::{Error, Result};

/// Searching a longer list of idle blocks would cost more than it saves.
const MAX_IDLE_BLOCKS: usize = 256;

/// A device that the registry has opened.
pub(crate) struct OpenDevice {
    pub kind: &'static str,
    pub index: usize,
    pub description: String,
    pub is_host: bool,
    pub device: Arc<dyn Device>,
    streams: Mutex<Vec<Weak<Stream>>>,
    transfer_queues: OnceCell<Vec<Box<dyn Queue>>>,
}

impl OpenDevice {
    pub fn new(kind: &'static str, index: usize, description: String, device: Arc<dyn Device>) -> Self {
        let (streams, transfer_queues) = Default::default();
        Self { kind, index, description, is_host: device.is_host(), device, streams, transfer_queues }
    }

    /// The queues that carry the parts of large transfers. The first call opens `count`.
    pub fn transfer_queues(&self, count: usize) -> Result<&[Box<dyn Queue>]> {
        Ok(self.transfer_queues.get_or_try_init(|| (0..count).map(|_| self.device.queue()).collect())?)
    }

    pub fn name(&self) -> String {
        if self.is_host { self.kind.into() } else { format!("{}:{}", self.kind, self.index) }
    }

    /// Allocates, giving up idle memory and cached plans if that is what it takes.
    pub fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let attempt = || self.allocate_once(bytes);
        match attempt() {
            Err(Error::OutOfMemory { .. }) => self.retry(bytes, attempt),
            outcome => outcome,
        }
    }

    fn allocate_once(&self, bytes: usize) -> Result<Allocation> {
        Ok(Allocation { address: self.device.allocate(bytes)?, bytes })
    }

    /// Repeats a failed `attempt` at `bytes` of this device's memory: without the idle memory of its streams, and then
    /// without its cached plans. Dropping a plan takes its backend's locks, so the caller must hold none of them.
    #[cold]
    pub fn retry<T>(&self, bytes: usize, attempt: impl Fn() -> Result<T>) -> Result<T> {
        self.release_idle();
        match attempt() {
            Err(Error::OutOfMemory { .. }) if self.would_fit_without_plans(bytes) => {
                release_plans_on((self.kind, self.index));
                // What a plan held may have gone to a pool.
                self.release_idle();
                attempt()
            }
            outcome => outcome,
        }
    }

    /// Plans are slow to make, so a request that is too large either way does not cost them.
    fn would_fit_without_plans(&self, bytes: usize) -> bool {
        match plan_bytes_on((self.kind, self.index)) {
            0 => false,
            held => bytes <= held || self.allocate_once(bytes - held).map(|block| self.free(block)).is_ok(),
        }
    }

    /// Frees a block from [`allocate`](Self::allocate).
    pub fn free(&self, block: Allocation) {
        if block.bytes > 0 {
            // SAFETY: a block is not `Clone`, so this is the only release of its allocation.
            unsafe { self.device.free(block.address, block.bytes) }
        }
    }

    pub fn release_idle(&self) {
        let streams: Vec<_> = self.streams.lock().iter().filter_map(Weak::upgrade).collect();
        streams.iter().for_each(|stream| stream.release_idle());
    }
}

/// One allocation.
pub(crate) struct Allocation {
    pub address: Address,
    pub bytes: usize,
}

impl Default for Allocation {
    fn default() -> Self {
        Self { address: Address::NOWHERE, bytes: 0 }
    }
}

/// A queue and its pool. A block may return to the pool while queued work still uses it, because
/// whoever takes it next queues behind that work.
pub(crate) struct Stream {
    pub device: Arc<OpenDevice>,
    pub queue: Box<dyn Queue>,
    /// Idle blocks, oldest first.
    idle: Mutex<Vec<Allocation>>,
}

impl Stream {
    pub fn new(device: &Arc<OpenDevice>) -> Result<Arc<Self>> {
        Ok(Self::with_queue(device, device.device.queue()?))
    }

    pub fn with_queue(device: &Arc<OpenDevice>, queue: Box<dyn Queue>) -> Arc<Self> {
        let stream = Arc::new(Self { device: device.clone(), queue, idle: Mutex::default() });
        let mut streams = device.streams.lock();
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&stream));
        stream
    }

    pub fn take(&self, bytes: usize) -> Result<Allocation> {
        if bytes == 0 {
            return Ok(Allocation::default());
        }
        // Eight sizes to each doubling: near sizes share blocks, and at most an eighth is wasted.
        let bytes = bytes.next_multiple_of((1 << bytes.ilog2() >> 3).max(256));
        let mut idle = self.idle.lock();
        if let Some(position) = idle.iter().rposition(|block| block.bytes == bytes) {
            return Ok(idle.remove(position));
        }
        drop(idle);
        self.device.allocate(bytes)
    }

    /// Pools `block`. The newest block always stays, so that a plan with large scratch stays warm.
    pub fn give_back(&self, block: Allocation) {
        if block.bytes == 0 {
            return;
        }
        let mut idle = self.idle.lock();
        idle.push(block);
        let mut total: usize = idle.iter().map(|block| block.bytes).sum();
        while idle.len() > MAX_IDLE_BLOCKS || (idle.len() > 1 && total > self.device.device.pool_limit()) {
            let oldest = idle.remove(0);
            total -= oldest.bytes;
            self.device.free(oldest);
        }
    }

    pub fn idle_bytes(&self) -> usize {
        self.idle.lock().iter().map(|block| block.bytes).sum()
    }

    pub fn release_idle(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        idle.into_iter().for_each(|block| self.device.free(block));
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.release_idle();
    }
}

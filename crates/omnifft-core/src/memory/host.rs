//! Host memory that belongs to no device, since a build may lack the CPU's. Running out of it is an error, not an abort.

use crate::runtime::{Address, open_device};
use crate::support::aligned::AlignedBytes;
use crate::{Error, Result};

/// What `allocate` gives for `bytes` of host memory. If that is nothing, the CPU's pools and cached plans give way.
fn host_allocation<T>(bytes: usize, allocate: impl Fn() -> Option<T>) -> Result<T> {
    let attempt = || allocate().ok_or_else(|| Error::beyond_memory("cpu", bytes));
    attempt().or_else(|error| open_device("cpu", 0).map_err(|_| error)?.device.retry(bytes, attempt))
}

/// Zeroed memory that starts on a cache line.
pub(crate) struct HostMemory(AlignedBytes);

impl HostMemory {
    pub fn new(bytes: usize) -> Result<Self> {
        host_allocation(bytes, || AlignedBytes::zeroed(bytes).map(Self))
    }

    #[inline]
    pub fn address(&self) -> Address {
        Address::new(self.0.start())
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.size()
    }
}

/// An empty vector with room for `len` values, or an error where `Vec` would abort.
///
/// To make room it may drop cached plans, so the caller must hold no lock that dropping a plan takes.
pub fn try_vec<T>(len: usize) -> Result<Vec<T>> {
    host_allocation(len.saturating_mul(size_of::<T>()), || {
        let mut vec = Vec::new();
        vec.try_reserve_exact(len).ok()?;
        // Some callers only ask whether there is room, and the optimiser may take an unused allocation to succeed.
        Some(std::hint::black_box(vec))
    })
}

/// The first `len` values of `entry`, or an error if they do not fit in memory.
pub fn try_collect<T>(len: usize, entry: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut values = try_vec(len)?;
    values.extend((0..len).map(entry));
    Ok(values)
}

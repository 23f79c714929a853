//! Refuses at once what could never fit in memory.
//!
//! An allocation is no test of that. The system grants more than it has, and ends the process when the pages are touched.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Asking the system takes a while, and less than this is quick to try.
const WORTH_ASKING: usize = 256 << 20;

/// The most that this process could hold, whatever is in use now.
fn host_bytes() -> u64 {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    let bytes = system.map_or(u64::MAX, |system| {
        let physical = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        physical.saturating_add(system.total_swap())
    });
    #[cfg(unix)]
    let bytes = bytes.min(rlimit::Resource::AS.get_soft().unwrap_or(u64::MAX));
    bytes
}

/// An error if the host could not hold `bytes` even with nothing else in it.
pub fn check_host_capacity(bytes: usize) -> Result<()> {
    if bytes < WORTH_ASKING || bytes as u64 <= host_bytes() { Ok(()) } else { Err(Error::beyond_memory("cpu", bytes)) }
}

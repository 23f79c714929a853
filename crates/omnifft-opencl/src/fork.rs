//! A forked child has none of the driver's threads, so a call that needs them would wait for ever.

use omnifft_core::internal::support::fork::ForkGuard;
use omnifft_core::{Error, Result};

/// In a child, OpenCL's objects are the parent's to release.
pub(crate) static GUARD: ForkGuard = ForkGuard::unstarted();

/// Comes before every call to the driver.
#[inline]
pub(crate) fn check() -> Result<()> {
    if GUARD.is_child() {
        let reason =
            "this process was forked after OpenCL was loaded; fork before that, or start a new process instead";
        return Err(Error::unavailable("opencl", reason));
    }
    Ok(())
}

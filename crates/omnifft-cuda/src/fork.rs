//! The driver does not work in a forked child, and its own error does not say why.

use omnifft_core::internal::support::fork::ForkGuard;
use omnifft_core::{Error, Result};

pub(crate) static GUARD: ForkGuard = ForkGuard::unstarted();

/// Fails if this process was forked from one that had started the driver.
#[inline]
pub(crate) fn check() -> Result<()> {
    if GUARD.is_child() {
        let reason = "this process was forked after CUDA was started; fork before that, or start a new process instead";
        return Err(Error::unavailable("cuda", reason));
    }
    Ok(())
}

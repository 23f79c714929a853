//! Stopping FFTW's planner, which has no call for that but looks at its time limit between trials.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use omnifft_core::internal::support::interrupt::should_stop;

const PAUSE: Duration = Duration::from_millis(20);

/// FFTW's planner recurses, and was written for a main thread's stack.
const STACK_BYTES: usize = 8 << 20;

/// What `plan` gives, on a thread of its own. If this one is interrupted meanwhile, it calls `run_out_of_time`.
///
/// # Safety
///
/// `plan`, and its result, must be fit to pass between threads.
pub(crate) unsafe fn watching<R>(plan: impl Fn() -> R, run_out_of_time: impl Fn()) -> R {
    struct Passed<T>(T);
    // SAFETY: the caller vouches for the two values that go in one.
    unsafe impl<T> Send for Passed<T> {}

    let (lent, (sender, receiver)) = (Passed(&plan), channel());
    thread::scope(|scope| {
        let work = move || {
            let whole = lent;
            _ = sender.send(Passed(whole.0()));
        };
        if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).is_err() {
            return plan();
        }
        loop {
            match receiver.recv_timeout(PAUSE) {
                Ok(Passed(planned)) => return planned,
                Err(RecvTimeoutError::Timeout) if should_stop() => run_out_of_time(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => unreachable!("FFTW does not unwind"),
            }
        }
    })
}

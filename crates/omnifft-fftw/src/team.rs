//! MKL's threads. Each calling thread has a team of its own, and MKL aborts if it cannot start one.

use std::cell::Cell;
use std::ffi::c_int;
use std::hint::black_box;

use crate::fork;
use crate::load::Loaded;

/// A stack of MKL's takes 4 MiB, and a thread needs buffers too.
const BYTES_PER_THREAD: usize = 8 << 20;

/// glibc maps a block of this size afresh, as it does a stack, whatever its heap holds.
const MAPPED_BYTES: usize = 32 << 20;

thread_local! {
    /// The most threads that this one has run a transform with.
    static STARTED: Cell<c_int> = const { Cell::new(1) };
}

/// Not `try_vec`, which makes room by dropping cached plans: that takes the planner's lock, which the caller may hold.
fn has_room_for(threads: c_int) -> bool {
    let mut room = Vec::<u8>::new();
    let reserved = room.try_reserve_exact(MAPPED_BYTES + threads as usize * BYTES_PER_THREAD);
    black_box(room);
    reserved.is_ok()
}

/// Runs `work` with MKL's thread count set for this thread alone: to `wanted`, or to fewer if no more can start.
/// `transforms` says that `work` starts the team, which planning may not.
pub(crate) fn with_threads<R>(library: &Loaded, wanted: c_int, transforms: bool, work: impl FnOnce() -> R) -> R {
    let Some(set) = library.set_local_threads else { return work() };
    let threads = match STARTED.get() {
        _ if fork::is_child() => 1,
        started if wanted <= started => wanted,
        started if !has_room_for(wanted) => started,
        _ if transforms => {
            STARTED.set(wanted);
            wanted
        }
        _ => wanted,
    };
    // SAFETY: the function takes any count.
    let previous = unsafe { set(threads) };
    let result = work();
    // SAFETY: the function takes any count, and gave this one.
    unsafe { set(previous) };
    result
}

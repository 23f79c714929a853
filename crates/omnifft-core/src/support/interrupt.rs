//! Lets a program stop a long search for a plan, as Python does at Ctrl-C.

use std::cell::Cell;

/// What is asked whether to stop, and whether it has said so.
#[derive(Clone, Copy)]
struct Watch {
    ask: fn() -> bool,
    has_fired: bool,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// Puts the enclosing watch back, also after a panic.
struct Enclosing(Option<Watch>);

impl Drop for Enclosing {
    #[inline]
    fn drop(&mut self) {
        WATCH.set(self.0);
    }
}

/// Runs `work`, whose measurements on this thread `ask` now and then whether to stop. After a yes they fail, and keep
/// neither a plan nor wisdom. It gives whether that happened.
#[inline]
pub fn interruptible<R>(ask: fn() -> bool, work: impl FnOnce() -> R) -> (R, bool) {
    let _enclosing = Enclosing(WATCH.replace(Some(Watch { ask, has_fired: false })));
    (work(), was_interrupted())
}

/// Whether anything could interrupt this thread.
pub fn is_watched() -> bool {
    WATCH.get().is_some()
}

/// Whether this thread has been told to stop. This does not ask again.
#[inline]
pub fn was_interrupted() -> bool {
    WATCH.get().is_some_and(|watch| watch.has_fired)
}

/// Asks whether this thread should stop.
pub fn should_stop() -> bool {
    if let Some(Watch { ask, has_fired: false }) = WATCH.get() {
        WATCH.set(Some(Watch { ask, has_fired: ask() }));
    }
    was_interrupted()
}

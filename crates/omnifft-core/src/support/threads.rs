//! Threads for the few jobs of a call that are long enough to start one: compiling, and moving data over a bus.

use std::sync::LazyLock;
use std::thread;

use tracing::{Span, dispatcher};

/// The cores that this process may run on.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// What `work` gives for each number below `jobs`, or else an error of its. Up to `threads` threads take the jobs in turn. This
/// one is the first of them, and also stands in for any that cannot be started.
pub fn in_parallel<R: Send, E: Send>(
    jobs: usize,
    threads: usize,
    work: &(dyn Fn(usize) -> Result<R, E> + Sync),
) -> Result<Vec<R>, E> {
    let threads = threads.min(jobs).max(1);
    let share = |first: usize| (first..jobs).step_by(threads).map(work).collect::<Result<Vec<R>, E>>();
    if threads == 1 {
        return share(0);
    }
    let (subscriber, span) = (&dispatcher::get_default(Clone::clone), &Span::current());
    let shares = thread::scope(|scope| {
        let traced = move |first| dispatcher::with_default(subscriber, || span.in_scope(|| share(first)));
        let spawn = |first| thread::Builder::new().spawn_scoped(scope, move || traced(first)).map_err(|_| first);
        let others = Vec::from_iter((1..threads).map(spawn));
        let own = share(0);
        let others = others.into_iter().map(|other| match other {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(first) => share(first),
        });
        Vec::from_iter([own].into_iter().chain(others))
    });
    let mut shares = shares.into_iter().map(|share| share.map(Vec::into_iter)).collect::<Result<Vec<_>, E>>()?;
    Ok((0..jobs).filter_map(|job| shares[job % threads].next()).collect())
}

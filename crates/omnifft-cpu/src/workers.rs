//! A fork-join pool in which the caller works too.
//!
//! rayon does not fit. Its callers either sleep or steal other jobs, which would then run inside the
//! caller's scheme, and handing it a job allocates. Here a caller offers its job to idle workers,
//! starts on it at once, and takes back any offer that was not picked up. So a call never waits for
//! a worker to wake, and still completes if all are busy, or gone after a `fork`.

use std::any::Any;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use omnifft_core::device::Address;
use parking_lot::Mutex;

use crate::scratch::{PerThread, Scratch, ScratchLayout, Span};

const MAX_WORKERS: usize = 255;

/// A thread spins this long before it sleeps, since waking takes about as long.
const SPIN: Duration = Duration::from_micros(50);

/// Less work than this many points a thread is done sooner than another thread wakes.
const POINTS_PER_THREAD: usize = 1 << 15;

/// Shares for each thread, so that one that starts late or is preempted delays nobody for long.
const SHARES_PER_THREAD: usize = 16;

/// With this many lines for each thread, sharing out whole lines leaves none idle for long.
const LINES_PER_THREAD: usize = 4;

/// A range of items cut into shares for threads to take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Split {
    items: usize,
    /// The items that a thread takes at a time.
    pub share: usize,
    pub threads: usize,
}

impl Split {
    /// Splits `items` of `points_each` over at most `threads`, in multiples of `granule` items.
    pub fn new(items: usize, points_each: usize, granule: usize, threads: usize) -> Self {
        let worthwhile = items.saturating_mul(points_each) / POINTS_PER_THREAD;
        let threads = threads.min(worthwhile).min(items.div_ceil(granule)).clamp(1, MAX_WORKERS + 1);
        Self { items, share: items.div_ceil(threads * SHARES_PER_THREAD).next_multiple_of(granule), threads }
    }

    /// Calls `work` on ranges that cover the items. Calls that run at the same time get different
    /// thread numbers, which are below [`threads`](Self::threads).
    #[inline]
    pub fn run(&self, work: impl Fn(usize, Range<usize>) + Sync) {
        if self.threads == 1 { work(0, 0..self.items) } else { fork_join(*self, &work) }
    }
}

/// How threads share lines that each take several steps. They take whole lines, or else help one another with each step.
pub(crate) struct Sharing {
    by_line: Split,
    by_step: Vec<Split>,
    /// The scratch of a thread that takes lines, and within it that of all who help it.
    of_line: PerThread,
    helpers: Span,
    of_helper: PerThread,
}

impl Sharing {
    /// Whether threads would help one another with each step of so many lines.
    pub fn shares_steps(lines: usize, points_each: usize, threads: usize) -> bool {
        lines < LINES_PER_THREAD * threads && Self::split_step(points_each, 1, 1, threads).threads > 1
    }

    /// The [`Split`] of one step. Its data moves between the threads' caches, so each needs more of it to gain.
    pub fn split_step(items: usize, points_each: usize, granule: usize, threads: usize) -> Split {
        let worthwhile = items.saturating_mul(points_each) / (2 * POINTS_PER_THREAD);
        Split::new(items, points_each, granule, threads.min(worthwhile))
    }

    /// `splits` gives each step's split over so many threads.
    pub fn new(
        lines: usize,
        points_each: usize,
        threads: usize,
        splits: impl Fn(usize) -> Vec<Split>,
        mut of_line: ScratchLayout,
        of_helper: ScratchLayout,
    ) -> Self {
        let most_threads = |splits: &[Split]| splits.iter().map(|split| split.threads).max().unwrap_or(1);
        let takes_lines = lines >= LINES_PER_THREAD * threads || most_threads(&splits(threads)) == 1;
        let by_line = Split::new(lines, points_each, 1, if takes_lines { threads } else { 1 });
        let by_step = splits(if takes_lines { 1 } else { threads });
        let of_helper = of_helper.per_thread(most_threads(&by_step));
        let helpers = of_line.reserve(of_helper.bytes());
        Self { by_line, by_step, of_line: of_line.per_thread(by_line.threads), helpers, of_helper }
    }

    pub fn scratch_bytes(&self) -> usize {
        self.of_line.bytes()
    }

    /// Calls `work` with the number of each line, and scratch for it.
    #[inline(always)]
    pub fn lines(&self, scratch: Address, work: impl Fn(usize, Scratch) + Sync) {
        self.by_line.run(
            #[inline(always)]
            move |thread, lines| {
                for line in lines {
                    work(line, self.of_line.of(thread, scratch));
                }
            },
        );
    }

    /// All the items of a step, if the thread that has the line runs it with no help.
    #[inline]
    pub fn unshared(&self, step: usize) -> Option<Range<usize>> {
        let Split { items, threads, .. } = self.by_step[step];
        (threads == 1).then_some(0..items)
    }

    /// Calls `work` with a helper's scratch, on ranges that cover the items of one step of a line.
    #[inline]
    pub fn step(&self, step: usize, of_line: Scratch, work: impl Fn(Scratch, Range<usize>) + Sync) {
        self.by_step[step].run(|helper, items| work(self.of_helper(helper, of_line), items));
    }

    #[inline]
    pub fn of_helper(&self, helper: usize, of_line: Scratch) -> Scratch {
        self.of_helper.of(helper, of_line.address(self.helpers))
    }
}

type Work<'a> = dyn Fn(usize, Range<usize>) + Sync + 'a;

struct SharedWork<'a> {
    split: Split,
    work: &'a Work<'a>,
    next_item: AtomicUsize,
    next_number: AtomicUsize,
    /// The offers that are neither taken back nor finished.
    helpers: AtomicUsize,
    caller: Thread,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl SharedWork<'_> {
    fn take_shares(&self) {
        let number = self.next_number.fetch_add(1, Relaxed);
        let Split { items, share, .. } = self.split;
        let shares =
            std::iter::repeat_with(|| self.next_item.fetch_add(share, Relaxed)).take_while(|&start| start < items);
        let work = || shares.for_each(|start| (self.work)(number, start..items.min(start + share)));
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            *self.panic.lock() = Some(payload);
        }
    }
}

#[repr(align(64))]
struct Worker {
    /// Null when idle, a job when one is on offer, and `BUSY` while working.
    offer: AtomicPtr<()>,
    /// Whether a caller has started the thread, or is doing so.
    claimed: AtomicBool,
    thread: OnceLock<Thread>,
}

const BUSY: *mut () = ptr::without_provenance_mut(1);

static WORKERS: [Worker; MAX_WORKERS] =
    [const { Worker { offer: AtomicPtr::new(null_mut()), claimed: AtomicBool::new(false), thread: OnceLock::new() } };
        MAX_WORKERS];

fn wait_until(mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !ready() {
        if start.elapsed() < SPIN { std::hint::spin_loop() } else { thread::park() }
    }
}

impl Worker {
    /// `None` while another caller is starting it, or if the system refuses. A later call then asks again.
    fn thread(&'static self) -> Option<&'static Thread> {
        if self.thread.get().is_none() && !self.claimed.swap(true, Relaxed) {
            match thread::Builder::new().name("omnifft".into()).spawn(|| self.serve()) {
                Ok(handle) => _ = self.thread.set(handle.thread().clone()),
                Err(_) => self.claimed.store(false, Relaxed),
            }
        }
        self.thread.get()
    }

    fn serve(&self) {
        loop {
            wait_until(|| !self.offer.load(Relaxed).is_null());
            let Ok(job) = self.offer.fetch_update(Acquire, Relaxed, |job| (!job.is_null()).then_some(BUSY)) else {
                continue;
            };
            // SAFETY: the caller could not take this offer back, so it keeps the job alive until
            // `helpers` falls. The job is not touched after that.
            let job = unsafe { &*job.cast::<SharedWork<'_>>() };
            job.take_shares();
            let caller = job.caller.clone();
            self.offer.store(null_mut(), Release);
            job.helpers.fetch_sub(1, Release);
            caller.unpark();
        }
    }
}

/// Starts the workers that a call on so many threads would start.
pub(crate) fn start(threads: usize) {
    WORKERS.iter().take(threads - 1).for_each(|worker| _ = worker.thread());
}

fn fork_join(split: Split, work: &Work<'_>) {
    let [next_item, next_number, helpers] = [0; 3].map(AtomicUsize::new);
    let job =
        SharedWork { split, work, next_item, next_number, helpers, caller: thread::current(), panic: Mutex::new(None) };
    let offer = ptr::from_ref(&job).cast_mut().cast::<()>();
    // Concurrent callers compete for the same first workers, so the pool never outgrows one scheme.
    let workers = &WORKERS[..split.threads - 1];
    for (worker, thread) in workers.iter().map_while(|worker| Some((worker, worker.thread()?))) {
        job.helpers.fetch_add(1, Relaxed);
        match worker.offer.compare_exchange(null_mut(), offer, AcqRel, Relaxed) {
            Ok(_) => thread.unpark(),
            Err(_) => _ = job.helpers.fetch_sub(1, Relaxed),
        }
    }
    job.take_shares();
    let unclaimed =
        workers.iter().filter(|worker| worker.offer.compare_exchange(offer, null_mut(), AcqRel, Relaxed).is_ok());
    job.helpers.fetch_sub(unclaimed.count(), Relaxed);
    wait_until(|| job.helpers.load(Acquire) == 0);
    if let Some(payload) = job.panic.into_inner() {
        panic::resume_unwind(payload);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_callers_each_cover_their_items_once_under_separate_numbers() {
        let caller = || {
            for _ in 0..200 {
                let visits: Vec<_> = (0..1000).map(|_| AtomicUsize::new(0)).collect();
                let numbers = [(); 4].map(Mutex::new);
                Split::new(visits.len(), POINTS_PER_THREAD, 8, 4).run(|number, items| {
                    let _number = numbers[number].try_lock().expect("a number has one user");
                    visits[items].iter().for_each(|visit| _ = visit.fetch_add(1, Relaxed));
                });
                assert!(visits.iter().all(|visit| visit.load(Relaxed) == 1));
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(caller)));
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let caller = thread::current().id();
        let work = |_, _| {
            assert!(thread::current().id() == caller, "on a worker");
            thread::sleep(Duration::from_millis(1));
        };
        // The worker may be busy with another test, and the caller then does all the work.
        let attempt = |_| panic::catch_unwind(|| Split::new(64, POINTS_PER_THREAD, 1, 2).run(work)).err();
        let payload = (0..1000).find_map(attempt).expect("no panic came from a worker");
        assert_eq!(payload.downcast_ref(), Some(&"on a worker"));
    }

    #[test]
    fn small_work_stays_on_one_thread() {
        assert_eq!(Split::new(16, 1024, 1, 8).threads, 1);
    }
}

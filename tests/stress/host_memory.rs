//! Host memory runs out, under a limit on a child's address space.

use omnifft::prelude::*;
use omnifft::{Array, Complex32, Complex64, Error, Expr, Plan, Result, Scheme, TrigType, View, cache, fft, fuse};
use omnifft_tests::{Outcome, Tests, noise};

use crate::child::{self, Job};
use crate::known::{check_length, impulse};
use crate::usage;

const SCARCE: Job = ("scarce", every_shortage_is_an_error);
const IDLE: Job = ("idle", idle_memory_is_given_up);
const THREADS: Job = ("threads", a_refused_thread_starts_later);
pub const JOBS: &[Job] = &[SCARCE, IDLE, THREADS];

pub fn add(tests: &mut Tests) {
    let schemes = ["cpu", "rustfft", "fftw", "mkl"];
    tests.add_on(&schemes, "host_memory::every_shortage_is_an_error", &["glibc"], |scheme| run(SCARCE, scheme));
    tests.add_on(&schemes, "host_memory::idle_memory_is_given_up", &["glibc"], |scheme| run(IDLE, scheme));
    tests.add_on(&["cpu"], "host_memory::a_refused_thread_starts_later", &["glibc"], |scheme| run(THREADS, scheme));
}

fn run(job: Job, scheme: &Scheme) -> Outcome {
    // Without these, malloc holds address space in reserve, and the limit says little.
    let exact = [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "65536"), ("MALLOC_TOP_PAD_", "0")];
    println!("{}", child::finish(child::command(job, &scheme.with_threads(2)?, "").envs(exact)));
    Ok(())
}

/// Takes all that is free in the heap. How much that is depends on what ran before, and it would count as room.
fn fill_heap() -> Vec<Vec<u8>> {
    let mut blocks = Vec::with_capacity(1 << 16);
    child::limit(libc::RLIMIT_AS as _, Some(usage::status("VmSize")));
    while blocks.len() < blocks.capacity() {
        let mut block = Vec::new();
        if block.try_reserve_exact(4 << 10).is_err() {
            break;
        }
        blocks.push(block);
    }
    child::limit(libc::RLIMIT_AS as _, None);
    blocks
}

/// Runs `work` while the address space can grow by only `room`. Rust aborts when a small allocation fails, so those
/// have holes in the heap to go to.
fn with_room<R>(room: usize, work: impl FnOnce() -> R) -> R {
    let filling = fill_heap();
    let (holes, walls): (Vec<_>, Vec<_>) = (0..64).map(|_| (vec![0u8; 24 << 10], vec![0u8; 24 << 10])).unzip();
    drop(std::hint::black_box(holes));
    child::limit(libc::RLIMIT_AS as _, Some(usage::status("VmSize") + room));
    let result = work();
    child::limit(libc::RLIMIT_AS as _, None);
    drop(std::hint::black_box((walls, filling)));
    result
}

type Work = fn(&[Complex64]) -> Result<Vec<Complex64>>;

/// Between them these need arrays, tables of each kind, pooled scratch and a thread's own scratch.
const WORK: [(&str, Work); 8] = [
    ("a power of two", |values| fft::fft(values)?.to_vec()),
    ("a prime for Rader", |values| fft::fft(&values[..65_537])?.to_vec()),
    ("a prime for Bluestein", |values| fft::ifft(&values[..100_003])?.to_vec()),
    ("a short prime", |values| fft::fft(&values[..2879])?.to_vec()),
    ("real, there and back", |values| fft::rfft(&fft::irfft(&values[..75_001], 150_000)?)?.to_vec()),
    ("N-d", |values| fft::fft2(&View::new(values).reshape([256, 1024])?.transpose())?.to_vec()),
    ("cosine", |values| fft::dct(&values[..120_000], TrigType::IV)?.to_vec()),
    ("fused", |values| fuse(|z: Expr<Complex64>| (z.fft() * z).ifft()).apply(&values[..1 << 17])?.to_vec()),
];

/// Gives each call more and more room until it works, so that one allocation after another is the one to fail.
fn every_shortage_is_an_error(scheme: &Scheme, _: &str) -> Outcome {
    let (values, mut failures) = (noise(1 << 18, 1), 0);
    for (name, work) in WORK {
        // This also starts the threads and loads the libraries.
        let expected = work(&values)?;
        let rooms = std::iter::successors(Some(0), |room| Some(room + room / 8 + (32 << 10)));
        for room in rooms {
            cache::clear();
            scheme.release_memory();
            eprintln!("{name} with {room} bytes");
            // A new thread has no scratch yet.
            let attempt = scheme.bind(|| with_room(room, || work(&values)));
            match std::thread::scope(|scope| scope.spawn(attempt).join().unwrap()) {
                Err(Error::OutOfMemory { .. }) if room < 1 << 30 => failures += 1,
                result => {
                    omnifft_tests::assert_close(&result?, &expected, expected.len());
                    assert!(room > 0, "{name} never ran out");
                    break;
                }
            }
        }
    }
    with_room(16 << 20, || {
        assert!(matches!(Array::<f32>::zeros(1 << 26), Err(Error::OutOfMemory { .. })));
        assert!(matches!(Plan::<Complex64>::new(16_777_259), Err(Error::OutOfMemory { .. })));
        check_length(scheme, 1000)
    })?;
    println!("{failures} calls ran out of memory, and each was right when it had room");
    Ok(())
}

fn a_refused_thread_starts_later(_: &Scheme, _: &str) -> Outcome {
    const ROWS: usize = 512;
    let (signal, expected) = impulse(256);
    let (plan, signal) = (Plan::<Complex32>::builder(256).batch(ROWS).build()?, signal.repeat(ROWS));
    // A thread's stack takes 2 MiB.
    for (room, threads) in [(1 << 20, 1), (1 << 30, 2)] {
        let mut spectrum = vec![Complex32::ZERO; signal.len()];
        with_room(room, || plan.fft(&signal, &mut spectrum))?;
        omnifft_tests::assert_close(&spectrum, &expected.repeat(ROWS), 256);
        assert_eq!(std::fs::read_dir("/proc/self/task")?.count(), threads);
    }
    println!("one thread without room for a stack, and two with it");
    Ok(())
}

/// What omnifft only keeps in case it is wanted again must not make anything fail.
fn idle_memory_is_given_up(scheme: &Scheme, _: &str) -> Outcome {
    const PRIME: usize = 100_003;
    let values = vec![Complex32::ONE; 1 << 20];
    let wants: [(&str, &dyn Fn() -> Result<()>); 3] = [
        ("an array", &|| Array::from_data(&values).map(drop)),
        ("a vector", &|| View::new(&values).to_vec().map(|copy| assert!(copy == values))),
        ("a plan", &|| Plan::<Complex32>::new(PRIME).map(drop)),
    ];
    let fill_pool = || Array::<u8>::zeros(96 << 20).map(drop);
    let fill_cache = || {
        let mut lengths = (2 * PRIME..).step_by(PRIME);
        while cache::info().bytes < 192 << 20 {
            Plan::<Complex64>::new(lengths.next().unwrap_or_default())?;
        }
        Ok(())
    };
    check_length(scheme, PRIME)?;
    for (holder, fill) in [("pool", &fill_pool as &dyn Fn() -> Result<()>), ("plan cache", &fill_cache)] {
        for (name, want) in wants {
            cache::clear();
            scheme.release_memory();
            fill()?;
            with_room(1 << 20, want).map_err(|error| format!("{name}, with a full {holder}: {error}"))?;
        }
    }
    check_length(scheme, PRIME)?;
    println!("arrays, vectors and plans took the memory of the pool and of the plan cache");
    Ok(())
}

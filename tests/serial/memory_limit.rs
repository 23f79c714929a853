//! What streaming takes of a device. Other tests would evict the cached plans whose tables this counts.

use omnifft::{Array, Error, Scheme, View, fft};
use omnifft_tests::mirror::{ALLOCATED, SMALL_MEMORY};
use omnifft_tests::{Outcome, Tests, add, assert_close, noise};

use crate::streaming::{on_cpu, stream};

pub fn add(tests: &mut Tests) {
    add!(tests, ["mirror:2"]: memory_stays_within_the_limit);
}

fn memory_stays_within_the_limit(scheme: &Scheme) -> Outcome {
    const LIMIT: usize = 256 << 10;
    scheme.with_memory_limit(LIMIT)?.run(|| stream(1 << 17))?;
    // What is still allocated is the plans' tables, which a limit does not cover.
    scheme.release_memory();
    let [tables, most] = *ALLOCATED.lock().unwrap();
    assert!(tables < LIMIT / 2 && (LIMIT / 4..=LIMIT + tables).contains(&most), "{tables} and {most}");
    // The device itself is the limit too.
    assert!(matches!(Array::<u8>::zeros(SMALL_MEMORY + 1), Err(Error::OutOfMemory { .. })));
    stream(SMALL_MEMORY / 8)?;
    // These would fit, but for memory that is in use and for their tables.
    let (ballast, values) = (Array::<u8>::zeros(SMALL_MEMORY / 4 * 3)?, noise::<f32>(1 << 18, 1));
    let rows = View::new(&values).reshape([4096, 64])?;
    assert_close(&fft::rfft(&rows)?, &on_cpu(|| fft::rfft(&rows)?.to_vec()), 1 << 12);
    drop(ballast);
    assert_close(&fft::rfft(&values[..70_000])?, &on_cpu(|| fft::rfft(&values[..70_000])?.to_vec()), 1 << 32);
    Ok(())
}

//! What streaming takes of a device. Other tests would evict the cached plans whose tables this counts.

use std::sync::atomic::Ordering;

use omnifft::prelude::*;
use omnifft::vectorize::Out;
use omnifft::{Array, Complex32, Error, Expr, Plan, Result, Scheme, View, cache, fft};
use omnifft_tests::mirror::{ALLOCATED, ALLOCATIONS_LEFT, SMALL_MEMORY};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_close_after, assert_within, noise};

use crate::streaming::{on_cpu, stream};

pub fn add(tests: &mut Tests) {
    add!(tests, ["mirror:2"]: memory_stays_within_the_limit, a_failure_in_place_loses_nothing);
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
    assert_close_after(&fft::rfft(&rows)?, &on_cpu(|| fft::rfft(&rows)?.to_vec()), &[64; 2]);
    drop(ballast);
    assert_within(&fft::rfft(&values[..70_000])?, &on_cpu(|| fft::rfft(&values[..70_000])?.to_vec()), 16.0);
    Ok(())
}

/// The device stops granting memory at each allocation in turn, as when another program takes it.
fn a_failure_in_place_loses_nothing(scheme: &Scheme) -> Outcome {
    const LEN: usize = 1 << 14;
    type Call = fn(&mut [Complex32]) -> Result<()>;
    let calls: [Call; 4] = [
        |data| Plan::<Complex32>::builder(16).batch(1021).lazy().build()?.fft_in_place(&mut data[..16 * 1021]),
        |data| Plan::<Complex32>::builder([128, 128]).lazy().build()?.fft_in_place(data),
        |data| Plan::<f32>::builder([128, 254]).lazy().build()?.ifft_in_place(data),
        |data| (|z: Expr<Complex32>| z + z).apply_in_place(Out, &mut data[..LEN - 777]),
    ];
    let (before, limited) = (noise::<Complex32>(LEN, 1), scheme.with_memory_limit(64 << 10)?);
    let mut failures_after_writing = 0;
    for call in calls {
        let mut expected = before.clone();
        on_cpu(|| call(&mut expected));
        for granted in 0.. {
            let (mut data, downloads) = (before.clone(), limited.stats().downloads);
            cache::clear();
            scheme.release_memory();
            ALLOCATIONS_LEFT.store(granted, Ordering::Relaxed);
            let outcome = limited.run(|| call(&mut data));
            ALLOCATIONS_LEFT.store(usize::MAX, Ordering::Relaxed);
            if outcome.is_ok() {
                assert_close(&data[..127], &expected[..127], LEN);
                break;
            }
            assert!(
                matches!(outcome, Err(Error::OutOfMemory { .. })) && data == before,
                "after {granted}: {outcome:?}"
            );
            failures_after_writing += usize::from(limited.stats().downloads > downloads);
        }
    }
    assert!(failures_after_writing > 0);
    Ok(())
}

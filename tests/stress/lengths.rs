//! Far more lengths than the plan cache holds.

use omnifft::{Scheme, cache};
use omnifft_tests::{Outcome, Tests, is_full};

use crate::known::check_length;
use crate::usage::{self, Usage, mebibytes};

const MAX_ENTRIES: usize = 100;
const MAX_BYTES: usize = 4 << 20;

pub fn add(tests: &mut Tests) {
    // `generated` would compile a kernel for each length.
    let schemes = ["cpu", "fftw", "mkl", "mirror", "cuda/cufft"];
    tests.add_on(&schemes, "lengths::the_cache_stays_within_its_bounds", &["glibc"], within_bounds);
}

fn within_bounds(scheme: &Scheme) -> Outcome {
    let count =
        if scheme.to_string() == "cpu" && is_full() { 10_000 } else { (crate::calls() / 100).max(4 * MAX_ENTRIES) };
    let (schemes, before) = ([scheme.clone()], cache::info());
    cache::set_limits(MAX_ENTRIES, MAX_BYTES);
    let (mut rests, mut most) = (Vec::new(), [0; 3]);
    // Every quarter has lengths of every size, so that libraries load what they need in the first.
    for quarter in 1..=4 {
        let heap = usage::heap();
        for len in (quarter..=count).step_by(4) {
            check_length(scheme, len)?;
            let info = cache::info();
            let held = usage::heap().saturating_sub(heap + scheme.stats().pooled_bytes);
            // The heap shows whether the cache's own count is honest.
            assert!(
                info.entries <= MAX_ENTRIES && info.bytes <= MAX_BYTES && held <= 2 * MAX_BYTES,
                "{info:?}, {held}"
            );
            most = [most[0].max(info.entries), most[1].max(info.bytes), most[2].max(held)];
        }
        rests.push(Usage::at_rest(&schemes));
    }
    cache::set_limits(before.max_entries, before.max_bytes);
    assert!(cache::info().misses - before.misses >= count as u64 - 1 && most[0] > 1);
    let (flat, [bytes, held]) = (rests[3].assert_flat_since(rests[0]), [most[1], most[2]].map(mebibytes));
    println!("{count} lengths; at most {} plans of {bytes}, with {held} of heap; {flat}", most[0]);
    Ok(())
}

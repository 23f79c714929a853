//! The time of a first plan or call, in a new process with an empty kernel cache, or else a filled one.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use omnifft::{Array, Complex32, Plan, Scheme, fft};

use crate::Result;
use crate::python::Python;
use crate::report::Report;

/// The lengths of the first small round trips: powers of two, other smooth ones, odd ones and primes.
const NEW_LENGTHS: [usize; 10] = [256, 1000, 1009, 1920, 3645, 4096, 10_007, 44_100, 65_536, 100_000];

/// What the new process does: it prints the seconds that a plan of `len` takes on its default scheme, or with no length the round trips.
pub fn time_here(len: Option<usize>) -> Result<()> {
    let scheme = Scheme::current()?;
    // The first transfer sets up pinned memory, which is no part of planning.
    let signals = NEW_LENGTHS.iter().map(|&len| scheme.run(|| Array::from_data(&vec![1.0f32; len])));
    let (signals, start) = (signals.collect::<Result<Vec<_>, _>>()?, Instant::now());
    match len {
        Some(len) => drop(Plan::<Complex32>::builder(len).batch(64).build()?),
        None => signals.iter().try_for_each(|x| fft::irfft(&fft::rfft(x)?, x.len())?.to_vec().map(drop))?,
    }
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}

fn time_in_child(scheme: &str, len: Option<usize>, cache: &Path) -> Result<f64> {
    let mut child = Command::new(std::env::current_exe()?);
    child.arg("--time-first").args(len.map(|len| len.to_string())).env("OMNIFFT_SCHEME", scheme);
    // NVIDIA's driver has a cache too.
    let output = child.env("OMNIFFT_CACHE_DIR", cache).env("CUDA_CACHE_PATH", cache).output()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(|_| String::from_utf8_lossy(&output.stderr).into())
}

/// A real round trip at each new length, on the default `cuda` and through CuPy.
pub fn first_calls(report: &mut Report) -> Result<()> {
    const CASE: &str = "gpu/first-calls";
    report.case(CASE, || {
        let mut times = vec![("ours", time_in_child("cuda", None, tempfile::tempdir()?.path())?)];
        let python = &mut Python::default();
        for peer in python.load_any(CASE, &[], &NEW_LENGTHS)? {
            let start = Instant::now();
            python.run(peer, 1)?;
            times.push((peer, start.elapsed().as_secs_f64()));
        }
        Ok(times)
    })
}

pub fn run(report: &mut Report, prefix: &str, scheme: &str) -> Result<()> {
    let cache = tempfile::tempdir()?;
    for (group, runs) in [("first-plan", 1), ("cached-plan", 2)] {
        for len in [1024, 1009, 44100, 1 << 20] {
            report.case(&format!("{prefix}/{group}/{len}"), || {
                let folder = cache.path().join(len.to_string());
                let runs = if folder.exists() { 1 } else { runs };
                Ok(vec![("ours", (0..runs).try_fold(0.0, |_, _| time_in_child(scheme, Some(len), &folder))?)])
            })?;
        }
    }
    Ok(())
}

//! The time to make a first plan, in a new process with an empty kernel cache and then a filled one.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use omnifft::{Complex32, Plan, Scheme};

use crate::Result;
use crate::report::Report;

/// What the new process does: it prints the seconds that one plan takes on its default scheme.
pub fn time_here(len: usize) -> Result<()> {
    let scheme = Scheme::current()?;
    // The first transfer sets up pinned memory, which is no part of planning.
    scheme.run(|| omnifft::Array::from_data(&[0.0f32]))?;
    let start = Instant::now();
    Plan::<Complex32>::builder(len).batch(64).build()?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}

fn time_in_child(scheme: &str, len: usize, cache: &Path) -> Result<f64> {
    let mut child = Command::new(std::env::current_exe()?);
    child.args(["--time-plan", &len.to_string()]).env("OMNIFFT_SCHEME", scheme);
    // NVIDIA's driver has a cache too.
    let output = child.env("OMNIFFT_CACHE_DIR", cache).env("CUDA_CACHE_PATH", cache).output()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(|_| String::from_utf8_lossy(&output.stderr).into())
}

pub fn run(report: &mut Report, prefix: &str, scheme: &str) -> Result<()> {
    let cache = tempfile::tempdir()?;
    for (group, runs) in [("first-plan", 1), ("cached-plan", 2)] {
        for len in [1024, 1009, 44100, 1 << 20] {
            report.case(&format!("{prefix}/{group}/{len}"), || {
                let folder = cache.path().join(len.to_string());
                let runs = if folder.exists() { 1 } else { runs };
                Ok(vec![("ours", (0..runs).try_fold(0.0, |_, _| time_in_child(scheme, len, &folder))?)])
            })?;
        }
    }
    Ok(())
}

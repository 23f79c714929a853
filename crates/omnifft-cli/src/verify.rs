//! `omnifft verify`.

use omnifft::conformance::{Depth, Suite};

use crate::{Result, SchemeOptions, math, progress, say};

#[derive(clap::Args)]
pub struct Verify {
    /// How much of the suite to run
    #[arg(long, default_value = "full", value_parser = ["quick", "sparse", "full"])]
    depth: String,
    /// Draw other data and other random cases
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many checks to run at a time [default: one for each core]
    #[arg(long)]
    jobs: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    scheme: SchemeOptions,
}

impl Verify {
    pub fn run(&self) -> Result<()> {
        let scheme = self.scheme.open()?;
        say(format_args!("verifying {scheme} with {}", scheme.fft_backends().join(", ")))?;
        let depth = match self.depth.as_str() {
            "quick" => Depth::Quick,
            "sparse" => Depth::Sparse,
            _ => Depth::Full,
        };
        let suite = Suite::new(&scheme).depth(depth).seed(self.seed);
        let suite = if let Some(jobs) = self.jobs { suite.jobs(jobs.get()) } else { suite };
        let bar = progress::bar("checking", "{pos}/{len}", 0);
        let report = suite.run_with_progress(|done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        });
        drop(bar);
        let (mut checks, mut failures) = (report.checks, report.failures.len());
        for (name, checked) in scheme.run(|| [("f32", math::check::<f32>()), ("f64", math::check::<f64>())]) {
            let Some(math::Checked { count, failures: failed }) = checked? else {
                say(format_args!("NOT TESTED: math in {name}, which this device lacks"))?;
                continue;
            };
            failed.iter().try_for_each(say)?;
            say(format_args!("{} of {count} math functions keep their bounds in {name}", count - failed.len()))?;
            (checks, failures) = (checks + count, failures + failed.len());
        }
        say(&report)?;
        if failures > 0 {
            return Err(format!("{failures} of {checks} checks failed on {scheme}").into());
        }
        Ok(())
    }
}

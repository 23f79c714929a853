//! Adds an FFT backend from outside omnifft, and runs the conformance suite on it.

mod radix2;

use std::process::ExitCode;

use omnifft::conformance::Suite;
use omnifft::{Plan, Result, Scheme};

fn main() -> Result<ExitCode> {
    let scheme: Scheme = "radix2".parse()?;
    println!("{}\n", Plan::<f32>::builder(100).scheme(&scheme).build()?.explain()?);
    let report = Suite::new(&scheme).run();
    println!("{report}");
    Ok(if report.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

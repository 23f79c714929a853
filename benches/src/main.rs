//! Times omnifft's public API against its peers, in one run and on the same data.
//!
//! - `cpu`, `gpu`, `planning`, `ufunc`, `fused`, `jobs`, `trig`, `half`, `spread`, `package`: the cases.
//! - `fftw`, `cufft`: those libraries, called directly. `python`, `by_hand`: Python's peers, and SIMD loops.
//! - `field`: the contenders of a CPU transform. `aligned`: their arrays.
//! - `race`: timing and checking the contenders. `report`, `plot`: showing the result.

mod aligned;
mod by_hand;
mod cpu;
mod cufft;
mod fftw;
mod field;
mod fused;
mod gpu;
mod half;
mod jobs;
mod package;
mod planning;
mod plot;
mod python;
mod race;
mod report;
mod spread;
mod trig;
mod ufunc;

use std::process::ExitCode;

use clap::Parser;

use crate::report::Report;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// Times omnifft against its peers.
#[derive(Parser)]
struct Arguments {
    /// Run the cases whose names start with this, such as cpu/c2c or gpu, or with any of several between commas
    #[arg(default_value = "")]
    filter: String,
    /// Print one line of JSON for each case, instead of a table of ratios
    #[arg(long)]
    json: bool,
    /// Draw the GPU's c2c cases, or else the pipelines, or else the CPU's c2c and nd cases, or else the other fused GPU cases
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<std::path::PathBuf>,
    /// Take the times from an earlier run with --json, as of another machine, and measure nothing
    #[arg(long, value_name = "FILE")]
    from: Option<std::path::PathBuf>,
    #[arg(long, hide = true)]
    time_first: Option<Option<usize>>,
}

fn main() -> ExitCode {
    let Arguments { filter, json, plot, from, time_first } = Arguments::parse();
    omnifft::wisdom::set_file(None);
    let mut report = Report::new(filter, json);
    let run_all = || {
        if let Some(path) = from {
            report.replay(&std::fs::read_to_string(path)?)?;
            return report.finish(plot.as_deref());
        }
        [
            cpu::run,
            trig::on_cpu,
            ufunc::cpu::run,
            fused::cpu::run,
            fused::pipelines::on_cpu,
            jobs::reverb::run,
            jobs::search::run,
            gpu::run,
            trig::on_gpu,
            half::run,
            spread::run,
            ufunc::gpu::run,
            fused::gpu::run,
            fused::pipelines::on_gpu,
            fused::graphs::run,
            package::run,
            fused::pipelines::from_python,
        ]
        .iter()
        .try_for_each(|run| run(&mut report))?;
        report.finish(plot.as_deref())
    };
    match time_first.map_or_else(run_all, planning::time_here) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::FAILURE
        }
    }
}

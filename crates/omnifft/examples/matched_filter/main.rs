//! Finds a black hole merger in gravitational-wave data, on the scheme that `OMNIFFT_SCHEME` names.
//!
//! - `search`: the matched filter. `input`: reading or simulating its data. `plot`: drawing its result.

mod input;
mod plot;
mod search;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use omnifft::{Complex64, Real, Scheme};

/// Finds a black hole merger in strain sampled at 4096 Hz. With no files, it simulates one.
#[derive(Parser)]
struct Arguments {
    /// The strain: a .npy file, or an .hdf5 file from gwosc.org
    #[arg(requires = "template")]
    strain: Option<PathBuf>,
    /// The waveform to look for, as plus + i·cross with the merger in the middle: a complex .npy file
    template: Option<PathBuf>,
    /// Compute in single precision
    #[arg(long)]
    f32: bool,
    /// Draw the signal-to-noise ratio over time
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

fn report<T: Real>(arguments: &Arguments, strain: &[f64], template: &[Complex64]) -> Result<(), Box<dyn Error>> {
    let timed = || {
        let start = Instant::now();
        search::search::<T>(strain, template).map(|found| (found, start.elapsed().as_secs_f64() * 1e3))
    };
    let (first, explanation) = omnifft::explain(timed);
    let (_, cold) = first?;
    let (found, warm) = timed()?;
    println!("scheme {}, FFT backend {}, {}", found.snr.scheme(), explanation.backends().join(" and "), T::DTYPE);
    println!("time {warm:.2} ms ({cold:.1} ms the first time, with planning)");
    if let Some(path) = &arguments.plot {
        let snr: Vec<f64> = found.snr.to_vec()?.into_iter().map(Real::widen).collect();
        plot::draw(path, &snr, found.sample).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    println!("peak SNR {:.6} at sample {}", found.peak, found.sample);
    Ok(())
}

fn run(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    Scheme::current()?;
    let (strain, template) = match (&arguments.strain, &arguments.template) {
        (Some(strain), Some(template)) => (input::read_strain(strain)?, input::read_template(template)?),
        _ => {
            println!(
                "no files given: simulating a chirp in white noise, merging at sample {}",
                input::SIMULATED_MERGER
            );
            input::simulate()
        }
    };
    if arguments.f32 {
        report::<f32>(arguments, &strain, &template)
    } else {
        report::<f64>(arguments, &strain, &template)
    }
}

fn main() -> ExitCode {
    run(&Arguments::parse()).map_or_else(
        |error| {
            eprintln!("matched_filter: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

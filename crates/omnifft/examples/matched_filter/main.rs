//! Finds a black hole merger in gravitational-wave data, on the scheme that `OMNIFFT_SCHEME` names.
//!
//! - `search`: the matched filter of one template. `inspiral`: a whole search, with a bank and a veto.
//! - `input`: reading or simulating their data. `plot`: drawing an SNR.

mod input;
mod inspiral;
mod plot;
mod search;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use omnifft::{Complex64, Real, Scheme, math};

use self::search::Data;

/// Finds a black hole merger in strain sampled at 4096 Hz. With no files, it simulates one.
#[derive(Parser)]
struct Arguments {
    /// The strain: a .npy file, or an .hdf5 file from gwosc.org
    strain: Option<PathBuf>,
    /// The waveform to look for, as plus + i·cross with the merger in the middle: a complex .npy file
    template: Option<PathBuf>,
    /// Run a whole search over this many chirps, which it generates, instead of filtering with one template
    #[arg(long, value_name = "N", conflicts_with_all = ["template", "plot"], value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    bank: Option<u32>,
    /// Compute in single precision
    #[arg(long)]
    f32: bool,
    /// Draw the signal-to-noise ratio over time
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

/// What `work` gives, with the milliseconds that it takes once it is planned, and a line about how it ran.
fn timed<R>(work: impl Fn() -> omnifft::Result<R>) -> omnifft::Result<(R, f64)> {
    let once = || {
        let start = Instant::now();
        work().map(|result| (result, start.elapsed().as_secs_f64() * 1e3))
    };
    let (first, explanation) = omnifft::explain(once);
    let ((_, cold), (result, warm)) = (first?, once()?);
    println!(
        "scheme {}, FFT backend {}, {} passes",
        Scheme::current()?,
        explanation.backends().join(" and "),
        explanation.passes()
    );
    println!("time {warm:.2} ms ({cold:.1} ms the first time, with planning)");
    Ok((result, warm))
}

fn one_template<T: Real>(arguments: &Arguments, strain: &[f64], template: &[Complex64]) -> Result<(), Box<dyn Error>> {
    let ((data, bank, peak), _) = timed(|| {
        let data = Data::<T>::new(strain)?;
        let bank = data.bank_of(template)?;
        bank.peaks(&data.spectrum, data.valid.clone()).map(|peaks| (data, bank, peaks[0]))
    })?;
    if let Some(path) = &arguments.plot {
        let snr: Vec<f64> =
            math::abs(&bank.complex_snr(&data.spectrum)?)?.to_vec()?.into_iter().map(Real::widen).collect();
        plot::draw(path, &snr, peak.sample).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    println!("peak SNR {:.6} at sample {}", peak.snr, peak.sample);
    Ok(())
}

fn many_chirps<T: Real>(strain: &[f64], count: usize) -> Result<(), Box<dyn Error>> {
    let (strain, masses) = (inspiral::condition::<T>(strain)?, inspiral::chirp_masses(count));
    let bank = inspiral::bank(&strain, inspiral::chirps(&masses, strain.len())?)?;
    let (triggers, milliseconds) = timed(|| inspiral::triggers(&bank, &strain))?;
    let rate = count as f64 * 1e3 / milliseconds;
    println!("{rate:.0} templates a second, of {} samples each in {}", strain.len(), T::DTYPE);
    println!("{} triggers above an SNR of {}, clustered over 1 s", triggers.len(), inspiral::THRESHOLD);
    if let Some(best) = triggers.iter().max_by(|a, b| a.reweighted_snr.total_cmp(&b.reweighted_snr)) {
        println!(
            "peak SNR {:.6} at sample {}, for a chirp mass of {:.2}",
            best.snr, best.sample, masses[best.template]
        );
        println!("χ² {:.2}, reweighted SNR {:.6}", best.chi_squared.unwrap_or_default(), best.reweighted_snr);
    }
    Ok(())
}

fn run<T: Real>(arguments: &Arguments) -> Result<(), Box<dyn Error>> {
    Scheme::current()?;
    if arguments.plot.as_ref().is_some_and(|path| path.as_os_str() == "-") {
        return Err("the report goes to standard output, so --plot needs a file".into());
    }
    let (strain, template) = match (&arguments.strain, &arguments.template) {
        (Some(strain), Some(template)) => (input::read_strain(strain)?, input::read_template(template)?),
        (Some(strain), None) if arguments.bank.is_some() => (input::read_strain(strain)?, Vec::new()),
        (Some(_), None) => return Err("give a template after the strain, or --bank N".into()),
        _ => {
            println!(
                "no files given: simulating a chirp in white noise, merging at sample {}",
                input::SIMULATED_MERGER
            );
            input::simulate()
        }
    };
    match arguments.bank {
        Some(count) => many_chirps::<T>(&strain, count as usize),
        None => one_template::<T>(arguments, &strain, &template),
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = if arguments.f32 { run::<f32>(&arguments) } else { run::<f64>(&arguments) };
    outcome.inspect_err(|error| eprintln!("matched_filter: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

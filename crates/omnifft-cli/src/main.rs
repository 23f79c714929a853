//! The `omnifft` command. It exits with 0 on success, 1 on an error and 2 on wrong usage.
//!
//! - `devices`, `transform`, `tune`, `verify`: one module for each subcommand.
//! - `npy`: NumPy's file format. `progress`: signs of life on a terminal.
#![forbid(unsafe_code)]

mod devices;
mod math;
mod npy;
mod progress;
mod transform;
mod tune;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, Parser};
use omnifft::Scheme;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// FFTs on CPU SIMD, FFTW, MKL or a GPU.
#[derive(Parser)]
#[command(name = "omnifft", version)]
enum Command {
    /// List every scheme and FFT backend, and why any is missing
    Devices(devices::Devices),
    /// Transform a .npy file, as scipy.fft does
    Transform(transform::Transform),
    /// Time the candidate plans of some shapes, and keep the winners as wisdom
    Tune(tune::Tune),
    /// Run the conformance suite on a scheme
    Verify(verify::Verify),
}

#[derive(Args)]
struct SchemeOptions {
    /// Where to run, such as cpu:4, fftw or cuda:0 [default: OMNIFFT_SCHEME, or else cpu]
    #[arg(long)]
    scheme: Option<String>,
    /// The FFT backends to use, in order of preference
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fft_backends: Option<Vec<String>>,
}

impl SchemeOptions {
    fn open(&self) -> omnifft::Result<Scheme> {
        let scheme = self.scheme.as_deref().map_or_else(Scheme::current, str::parse)?;
        self.fft_backends.as_ref().map_or_else(|| Ok(scheme.clone()), |names| scheme.with_fft_backends(names))
    }
}

/// Prints a line. A reader that has gone away, as `head` does, is not an error.
fn say(text: impl std::fmt::Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Devices(command) => command.run(),
        Command::Transform(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Verify(command) => command.run(),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    _ = writeln!(io::stderr(), "omnifft: {}", error.to_string().lines().map(str::trim).collect::<Vec<_>>().join(" "));
    ExitCode::FAILURE
}

//! Solves a nonlinear equation in two dimensions, on the scheme that `OMNIFFT_SCHEME` names.

mod solver;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

/// Solves Burgers' equation by a spectral method, and compares the result with the exact solution.
#[derive(Parser)]
struct Arguments {
    /// The points along each side of the grid
    #[arg(long, default_value_t = 128)]
    points: usize,
}

fn run(points: usize) -> omnifft::Result<bool> {
    println!("scheme {}, {points} by {points} points", omnifft::Scheme::current()?);
    let mut error = f64::NAN;
    for steps in [8, 16, 32, 64, 128] {
        let start = Instant::now();
        error = solver::error(points, steps)?;
        println!("{steps:>4} steps: largest error {error:.2e}, in {:.1} ms", start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(error < 1e-9)
}

fn main() -> ExitCode {
    match run(Arguments::parse().points) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("spectral_solver: the error stays above 1e-9; this grid may be too coarse"),
        Err(error) => eprintln!("spectral_solver: {error}"),
    }
    ExitCode::FAILURE
}

//! Spreads a bank of chirps over the ranks, each on the scheme that its `OMNIFFT_SCHEME` names, and finds a signal.
//!
//! - `search`: the data, the bank and the search.

mod search;

use std::process::ExitCode;

use clap::Parser;
use omnifft_mpi::mpi::traits::Communicator;
use omnifft_mpi::mpi::{self, Threading};

use self::search::{INJECTED_MASS, INJECTED_SAMPLE, INJECTED_SNR, SAMPLES, chirp_mass, search};

/// Searches simulated noise for a chirp, with a share of the templates on each rank. Start it with mpirun.
#[derive(Parser)]
struct Arguments {
    /// The templates of all ranks together
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    templates: u32,
}

fn main() -> ExitCode {
    let count = Arguments::parse().templates as usize;
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI starts once");
    let world = universe.world();
    let outcome = search(&world, count);
    match &outcome {
        _ if world.rank() > 0 => {}
        Err(error) => eprintln!("template_bank: {error}"),
        Ok(found) => {
            println!("injected SNR {INJECTED_SNR:.2} at sample {INJECTED_SAMPLE}, for a chirp mass of {INJECTED_MASS}");
            let (template, mass) = (found.template, chirp_mass(found.template, count));
            println!(
                "peak SNR {:.2} at sample {}, for a chirp mass of {mass:.3} (template {template}, on rank {})",
                found.snr, found.sample, found.rank
            );
            let rate = count as f64 / found.seconds;
            println!("{rate:.0} templates a second, of {SAMPLES} samples each, on {} ranks", world.size());
        }
    }
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! Starts a job's ranks, and runs it on one of them.

use std::env;
use std::error::Error;
use std::panic;
use std::process::{self, Command};

use omnifft_mpi::mpi::topology::SimpleCommunicator;
use omnifft_mpi::mpi::{self, Threading};
use omnifft_tests::Outcome;

pub type World = SimpleCommunicator;
pub type Job = fn(&World) -> Outcome;

const VARIABLE: &str = "OMNIFFT_TEST_JOB";
const FINISHED: &str = "this rank has finished";

/// After this long, a job is taken to hang.
const SECONDS: &str = "400";

/// The job that this process is a rank of.
pub fn job_name() -> Option<String> {
    env::var(VARIABLE).ok()
}

/// Runs a job to its end on every rank, and gives what they printed.
pub fn mpirun(name: &str, ranks: usize) -> Result<String, Box<dyn Error>> {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/mpirun"));
    command.arg(ranks.to_string()).args(["--timeout", SECONDS, "--bind-to", "none"]);
    command.args(["--mca", "mpi_yield_when_idle", "1"]).arg(env::current_exe()?);
    let output = command.env(VARIABLE, name).env("OMNIFFT_SCHEME", "cpu:1").output()?;
    let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && text.matches(FINISHED).count() == ranks, "{}\n{text}{errors}", output.status);
    print!("{}", text.replace(&format!("{FINISHED}\n"), ""));
    Ok(text.into())
}

pub fn finish() -> ! {
    println!("{FINISHED}");
    process::exit(0)
}

pub fn run_rank(job: Job) -> ! {
    // Unwinding would finalize MPI, which waits for the other ranks. An exit makes `mpirun` end them.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        process::exit(1)
    }));
    omnifft::wisdom::set_file(None);
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
    job(&universe.world()).unwrap();
    drop(universe);
    finish()
}

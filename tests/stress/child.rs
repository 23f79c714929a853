//! Jobs that run in another copy of this program, because they limit their process or are to be killed.

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::{env, error};

use omnifft::Scheme;
use omnifft_tests::{Outcome, restart};

/// A name, and a function that gets a scheme and one argument.
pub type Job = (&'static str, fn(&Scheme, &str) -> Outcome);

/// If this process is a child, does its job and exits.
pub fn serve(jobs: &[Job]) {
    let Some(name) = restart::role() else { return };
    let (_, job) = jobs.iter().find(|job| job.0 == name).expect("the job is listed");
    let arguments: Vec<String> = env::args().collect();
    let scheme: Scheme = arguments[1].parse().unwrap();
    scheme.run(|| job(&scheme, &arguments[2])).unwrap();
    process::exit(0)
}

/// The command for a job. It has neither wisdom nor a cache folder until it is given one.
pub fn command((name, _): Job, scheme: &Scheme, argument: impl ToString) -> Command {
    let mut command = restart::command(name);
    command.args([scheme.to_string(), argument.to_string()]);
    command.env_remove("OMNIFFT_WISDOM").env("OMNIFFT_CACHE_DIR", "");
    command
}

/// Runs a job, which must succeed, and gives what it printed.
#[track_caller]
pub fn finish(command: &mut Command) -> String {
    restart::finish(command).output.trim_end().into()
}

/// Sets the soft limit on one of this process's resources, or raises it as far as it goes.
pub fn limit(resource: i32, most: Option<usize>) {
    let mut limits = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call uses only `limits`.
    unsafe {
        assert_eq!(libc::getrlimit(resource as _, &mut limits), 0);
        limits.rlim_cur = most.map_or(limits.rlim_max, |most| most as _);
        assert_eq!(libc::setrlimit(resource as _, &limits), 0);
    }
}

/// A job that prints a number after each step, and never ends by itself.
pub struct Endless {
    child: Child,
    lines: io::Lines<BufReader<ChildStdout>>,
    first: usize,
}

impl Endless {
    /// Starts the job, and waits for its first step.
    pub fn start(command: &mut Command) -> Result<Self, Box<dyn error::Error>> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        let mut job = Self { child, lines, first: 0 };
        job.first = job.lines.next().ok_or("the job failed in its first step")??.parse()?;
        Ok(job)
    }

    /// Sends it SIGKILL, and gives the steps that it finished.
    pub fn kill(mut self) -> Result<Vec<usize>, Box<dyn error::Error>> {
        self.child.kill()?;
        assert_eq!(self.child.wait()?.signal(), Some(libc::SIGKILL), "the job failed before it was killed");
        [Ok(self.first)].into_iter().chain(self.lines.by_ref().map(|line| Ok(line?.parse()?))).collect()
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

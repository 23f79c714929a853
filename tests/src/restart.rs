//! Starts this test program again, for work that needs a process of its own.

use std::env;
use std::fmt::{self, Display};
use std::process::Command;

const ROLE: &str = "OMNIFFT_TEST_CHILD";

/// What this process was started for, if [`command`] started it.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// The command for a child with this [`role`].
pub fn command(role: &str) -> Command {
    let mut command = Command::new(env::current_exe().expect("the test program has a path"));
    command.env(ROLE, role);
    command
}

/// What a child printed.
pub struct Printed {
    /// On standard output.
    pub output: String,
    /// On standard error.
    pub errors: String,
}

impl Display for Printed {
    /// A simulator can report thousands of races, and a panic comes last. So this shows only both ends of the errors.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LINES_AT_EACH_END: usize = 40;
        let mut errors: Vec<&str> = self.errors.lines().collect();
        if errors.len() > 2 * LINES_AT_EACH_END {
            errors.splice(LINES_AT_EACH_END..errors.len() - LINES_AT_EACH_END, ["..."]);
        }
        write!(f, "{}{}", self.output, errors.join("\n"))
    }
}

/// Runs a child, which must succeed.
#[track_caller]
pub fn finish(command: &mut Command) -> Printed {
    let ended = command.output().expect("the test program starts");
    let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let printed = Printed { output, errors };
    assert!(ended.status.success(), "{}\n{printed}", ended.status);
    printed
}

//! NumPy, in a Python process that takes its turns through a pipe.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use omnifft::Real;
use tempfile::NamedTempFile;

use crate::Result;

fn python() -> Command {
    Command::new(std::env::var_os("OMNIFFT_PYTHON").unwrap_or("python3".into()))
}

pub fn is_present() -> bool {
    python().args(["-c", "import numpy"]).stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}

pub struct NumPy {
    child: Child,
    file: NamedTempFile,
}

impl NumPy {
    pub fn start<T: Real>(arguments: &[T]) -> Result<Self> {
        let mut file = NamedTempFile::new()?;
        file.write_all(bytemuck::cast_slice(arguments))?;
        let mut command = python();
        command.args(["-c", include_str!("../../numpy_peer.py"), &format!("f{}", size_of::<T>())]).arg(file.path());
        Ok(Self { child: command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?, file })
    }

    pub fn run(&mut self, calls: usize) -> Result<()> {
        self.child.stdin.as_mut().ok_or("no pipe")?.write_all(format!("{calls}\n").as_bytes())?;
        Ok(self.child.stdout.as_mut().ok_or("no pipe")?.read_exact(&mut [0])?)
    }

    pub fn result<T: Real>(mut self) -> Result<Vec<T>> {
        self.child.wait()?;
        Ok(bytemuck::pod_collect_to_vec(&std::fs::read(self.file.path())?))
    }
}

//! The contenders in `benches/peers`, in one Python process that takes its turns through a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use omnifft::{Arithmetic, Signal, View};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Result;

/// The sources travel in the program, which may run far from its checkout.
const SOURCES: [(&str, &str); 7] = [
    ("serve.py", include_str!("../peers/serve.py")),
    ("contender.py", include_str!("../peers/contender.py")),
    ("cpu.py", include_str!("../peers/cpu.py")),
    ("gpu.py", include_str!("../peers/gpu.py")),
    ("package.py", include_str!("../peers/package.py")),
    ("pipelines.py", include_str!("../peers/pipelines.py")),
    ("search.py", include_str!("../peers/search.py")),
];

/// The interpreter that `variable` names, or else `OMNIFFT_PYTHON`.
fn python(variable: Option<&str>) -> Command {
    let named = variable.into_iter().chain(["OMNIFFT_PYTHON"]).find_map(std::env::var_os);
    let mut command = Command::new(named.unwrap_or("python3".into()));
    // NumPy's matrix product would take every core.
    command.env("OMP_NUM_THREADS", "1");
    command
}

/// An array for the peers.
pub struct Sent<'a> {
    /// As NumPy spells it.
    dtype: String,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

impl<'a> Sent<'a> {
    pub fn new<T: Signal>(array: &View<'a, T>) -> Result<Self> {
        Ok(Self {
            dtype: format!("{}{}", if T::DTYPE.is_complex() { 'c' } else { 'f' }, size_of::<T>()),
            shape: array.shape().to_vec(),
            bytes: bytemuck::cast_slice(array.as_slice().ok_or("an array is not contiguous")?),
        })
    }
}

/// It starts with its first case.
#[derive(Default)]
pub struct Python {
    process: Option<Process>,
    variable: Option<&'static str>,
}

struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Process {
    fn start(mut python: Command) -> Result<Self> {
        let folder = TempDir::new()?;
        SOURCES.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
        let mut child =
            python.arg(folder.path().join("serve.py")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { answers: BufReader::new(child.stdout.take().ok_or("no pipe")?), child, folder })
    }

    fn ask(&mut self, request: Value) -> Result<Value> {
        self.child.stdin.as_mut().ok_or("no pipe")?.write_all(format!("{request}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(serde_json::from_str(&answer).map_err(|_| "the Python peers failed")?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

impl Python {
    /// One for peers that need an environment of their own, whose interpreter `variable` names.
    pub fn named_by(variable: &'static str) -> Self {
        Self { process: None, variable: Some(variable) }
    }

    /// Hands over a case with its contiguous arrays, and gives the names of the contenders that this machine has.
    pub fn load<T: Signal>(
        &mut self,
        case: &str,
        arrays: &[View<'_, T>],
        sizes: &[usize],
    ) -> Result<Vec<&'static str>> {
        self.load_any(case, &arrays.iter().map(Sent::new).collect::<Result<Vec<_>>>()?, sizes)
    }

    /// [`load`](Self::load) for arrays of several types.
    pub fn load_any(&mut self, case: &str, arrays: &[Sent<'_>], sizes: &[usize]) -> Result<Vec<&'static str>> {
        let has_numpy = || {
            python(self.variable)
                .args(["-c", "import numpy"])
                .stderr(Stdio::null())
                .status()
                .is_ok_and(|status| status.success())
        };
        let process = match &mut self.process {
            Some(process) => process,
            none if has_numpy() => none.insert(Process::start(python(self.variable))?),
            None => {
                eprintln!("no Python peers: OMNIFFT_PYTHON, or else python3, cannot import numpy");
                return Ok(Vec::new());
            }
        };
        let mut described = Vec::new();
        for (number, Sent { dtype, shape, bytes }) in arrays.iter().enumerate() {
            let path = process.folder.path().join(number.to_string());
            std::fs::write(&path, bytes)?;
            described.push(json!([path, dtype, shape]));
        }
        let answer = process.ask(json!({ "case": case, "arrays": described, "sizes": sizes }))?;
        let present = answer.as_object().into_iter().flatten().filter_map(|(name, missing)| {
            missing.as_str().inspect(|why| eprintln!("no peer {name}: {why}"));
            missing.is_null().then(|| &*name.clone().leak())
        });
        Ok(present.collect())
    }

    fn process(&mut self) -> Result<&mut Process> {
        Ok(self.process.as_mut().ok_or("no case is loaded")?)
    }

    pub fn run(&mut self, peer: &str, calls: usize) -> Result<()> {
        self.process()?.ask(json!({ "peer": peer, "calls": calls })).map(drop)
    }

    /// The bytes of the first `count` values of a contender's result, as values of type `T`.
    pub fn result<T: Arithmetic>(&mut self, peer: &str, count: usize) -> Result<Vec<T>> {
        let process = self.process()?;
        let path = process.folder.path().join("result");
        process.ask(json!({ "peer": peer, "save": path, "count": count }))?;
        Ok(bytemuck::pod_collect_to_vec(&std::fs::read(path)?))
    }
}

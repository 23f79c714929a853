//! Turns functions into tests, once for each scheme.
//!
//! A test whose needs this machine does not meet is listed as ignored, with the reason. It fails
//! instead if `OMNIFFT_REQUIRE`, a list such as `fftw,mkl,data`, names what is missing.
//!
//! Compiling kernels takes most of a run's time. So unless [`is_full`], tests with little data take Oclgrind as their
//! OpenCL device, whose compiler is ten times as quick as PoCL's, and the others take [fewer cases](thinned).

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use libtest_mimic::{Arguments, Trial};
use omnifft::Scheme;

use crate::restart;

/// What a test returns.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Every scheme that tests run on.
pub const SCHEMES: [&str; 9] =
    ["cpu", "simd", "fftw", "mkl", "mirror", "cuda", "cuda/cufft", "cuda/generated", "opencl"];

/// One scheme for each kind of device, for tests that involve no transform.
pub const DEVICES: [&str; 3] = ["cpu", "cuda", "opencl"];

/// In a list of schemes, `opencl` for a test whose data is small enough for a simulator.
pub const SMALL_OPENCL: &str = "opencl with little data";

/// [`SCHEMES`] and [`DEVICES`] for such tests.
pub const SMALL_SCHEMES: [&str; 9] =
    ["cpu", "simd", "fftw", "mkl", "mirror", "cuda", "cuda/cufft", "cuda/generated", SMALL_OPENCL];
#[allow(missing_docs)]
pub const SMALL_DEVICES: [&str; 3] = ["cpu", "cuda", SMALL_OPENCL];

/// Oclgrind's stand-in for the OpenCL library.
pub const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";

type Variable = (&'static str, &'static str);

/// Makes Oclgrind the OpenCL library.
pub const ON_OCLGRIND: Variable = ("OPENCL_DYLIB_PATH", OCLGRIND);
/// Limits under which short lines take several passes.
pub const LITTLE_ROOM: Variable = ("OMNIFFT_OPENCL_LIMITS", "local_memory=2048,work_items=64");
const GPU_ROOM: Variable = ("OCLGRIND_LOCAL_MEM_SIZE", "131072");
const RACES: Variable = ("OCLGRIND_DATA_RACES", "1");
/// Two threads that store equal values here may round them differently on a GPU.
const EQUAL_WRITES: Variable = ("OCLGRIND_UNIFORM_WRITES", "1");
/// Builds kernels as they are written.
pub const NO_OPTIMISER: Variable = ("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable -w");
/// Keeps no kernels on disk.
pub const NO_CACHE: Variable = ("OMNIFFT_CACHE_DIR", "");

/// Oclgrind, looking for races, with so little room that split exchanges and many passes come down to sizes
/// that it can run.
pub const SIMULATED: &[Variable] = &[ON_OCLGRIND, LITTLE_ROOM, RACES, EQUAL_WRITES, ("OCLGRIND_BUILD_OPTIONS", "-w")];

/// The same without its optimiser, which turns 16-byte vectors into 128-bit integers that it cannot run.
pub const UNOPTIMISED: &[Variable] = &[ON_OCLGRIND, LITTLE_ROOM, RACES, EQUAL_WRITES, NO_OPTIMISER, NO_CACHE];

/// The same with as much room as a GPU has, for the kernels that take a whole plane.
pub const ROOMY: &[Variable] = &[ON_OCLGRIND, GPU_ROOM, RACES, EQUAL_WRITES, NO_OPTIMISER, NO_CACHE];

/// Oclgrind as a plain device.
const PLAIN: &[Variable] = &[ON_OCLGRIND, GPU_ROOM, NO_OPTIMISER, NO_CACHE, ("OCLGRIND_NUM_THREADS", "1")];

/// Whether `OMNIFFT_TEST_FULL` asks for the whole matrix.
pub fn is_full() -> bool {
    env::var_os("OMNIFFT_TEST_FULL").is_some_and(|value| !value.is_empty())
}

/// Whether each case on the current scheme compiles kernels, and this run is to take only some.
pub fn takes_fewer() -> bool {
    let scheme = Scheme::current().unwrap();
    !is_full() && (matches!(scheme.device_kind(), "cuda" | "opencl") || scheme.to_string().starts_with("mirror:1"))
}

/// Every case, or every `step`-th where the run [`takes_fewer`].
pub fn thinned<I: IntoIterator>(cases: I, step: usize) -> impl Iterator<Item = I::Item> {
    cases.into_iter().step_by(if takes_fewer() { step } else { 1 })
}

/// What the folder of real data holds.
const DATA: [&str; 6] = ["ligo", "audio", "image", "dct", "umath", "libdevice-names.txt"];

/// The folder of real data, which `OMNIFFT_TEST_DATA` names.
pub fn data_folder() -> PathBuf {
    let beside_the_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    env::var_os("OMNIFFT_TEST_DATA").map_or_else(beside_the_checkout, PathBuf::from)
}

/// The Python environment in which `scripts/test` has installed NVRTC of this major release.
pub fn nvrtc_wheels(release: u32) -> Option<PathBuf> {
    env::var_os(format!("OMNIFFT_TEST_NVRTC_{release}")).map(PathBuf::from)
}

fn why_missing(need: &str) -> Option<String> {
    static KNOWN: Mutex<BTreeMap<String, Option<String>>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap().entry(need.into()).or_insert_with(|| look_for(need)).clone()
}

fn look_for(need: &str) -> Option<String> {
    match need {
        "data" => (!DATA.iter().all(|name| data_folder().join(name).exists()))
            .then(|| "set OMNIFFT_TEST_DATA to the real data (docs/testing.md)".into()),
        "oclgrind" => (!Path::new(OCLGRIND).exists()).then(|| format!("{OCLGRIND} is missing; install oclgrind")),
        "pocl" => (!omnifft::survey()
            .schemes
            .iter()
            .any(|scheme| scheme.status.as_ref().is_ok_and(|text| text.contains("Portable Computing"))))
        .then(|| "install pocl-opencl-icd".into()),
        "nvidia-opencl" => (!omnifft::survey().schemes.iter().any(|scheme| {
            scheme.name == "opencl:0" && scheme.status.as_ref().is_ok_and(|text| text.contains("NVIDIA"))
        }))
        .then(|| "opencl:0 is not an NVIDIA GPU".into()),
        "glibc" => (!cfg!(all(target_os = "linux", target_env = "gnu"))).then(|| "this is not Linux with glibc".into()),
        #[cfg(unix)]
        // SAFETY: the call has no preconditions.
        "root" => (unsafe { libc::geteuid() } != 0).then(|| "only root can give a file to another user".into()),
        "nvrtc" => omnifft::cuda::Nvrtc::load().err().map(|error| error.to_string()),
        "nvrtc-wheels" if Path::new("/usr/local/cuda").exists() => Some("this machine has a CUDA toolkit".into()),
        "nvrtc-wheels" => nvrtc_wheels(12).and(nvrtc_wheels(13)).is_none().then(|| "run scripts/test".into()),
        "mpi" => {
            let version = Command::new("mpirun").arg("--version").output().map(|output| output.stdout);
            (!String::from_utf8_lossy(&version.unwrap_or_default()).contains("Open MPI"))
                .then(|| "Open MPI's mpirun is missing; install openmpi-bin".into())
        }
        scheme => scheme.parse::<Scheme>().err().map(|error| error.to_string()),
    }
}

/// The tests of one binary.
#[derive(Default)]
pub struct Tests {
    trials: Vec<Trial>,
    missing: BTreeMap<String, String>,
}

impl Tests {
    /// Adds a test that needs these schemes, or `data`, `glibc`, `mpi`, `nvidia-opencl`, `nvrtc`, `nvrtc-wheels`, `pocl`,
    /// `oclgrind` or `root`.
    pub fn add(&mut self, name: &str, needs: &[&str], test: impl FnOnce() -> Outcome + Send + 'static) {
        let mut unmet = needs.iter().filter_map(|need| Some((need.to_string(), why_missing(need)?))).peekable();
        let ignored = unmet.peek().is_some();
        self.missing.extend(unmet);
        let title = name.to_owned();
        let timed = move || {
            let start = Instant::now();
            let outcome = test();
            if env::var_os("OMNIFFT_TEST_TIMES").is_some() {
                println!("{:.2} s {title}", start.elapsed().as_secs_f64());
            }
            Ok(outcome?)
        };
        self.trials.push(Trial::test(name, timed).with_ignored_flag(ignored));
    }

    /// Adds a test for each of `schemes`. It runs in the scope of a scheme with counts of its own.
    pub fn add_on(&mut self, schemes: &[&'static str], name: &str, needs: &[&str], test: fn(&Scheme) -> Outcome) {
        for &listed in schemes {
            let text = if listed == SMALL_OPENCL { "opencl" } else { listed };
            if listed == SMALL_OPENCL && !is_full() && why_missing("oclgrind").is_none() {
                self.add_child_with(name, needs, PLAIN, test);
                continue;
            }
            self.add(&format!("{text}::{name}"), &[&[text], needs].concat(), move || {
                let scheme: Scheme = text.parse()?;
                scheme.run(|| test(&scheme))
            });
        }
    }

    /// Adds a test on `opencl` that starts this program again with `variables` set, and runs there. A device's
    /// limits are fixed when it opens.
    pub fn add_child(&mut self, name: &str, variables: &'static [(&str, &str)], test: fn(&Scheme) -> Outcome) {
        self.add_child_with(name, &[], variables, test);
    }

    fn add_child_with(
        &mut self,
        name: &str,
        needs: &[&str],
        variables: &'static [(&str, &str)],
        test: fn(&Scheme) -> Outcome,
    ) {
        let simulated = variables.iter().any(|&(_, value)| value == OCLGRIND);
        let driver = if variables.iter().any(|(name, _)| name.starts_with("POCL_")) { "pocl" } else { "opencl" };
        let on_the_device = move || {
            let device = omnifft::survey().schemes.into_iter().find(|scheme| scheme.name == "opencl:0");
            assert_eq!(device.ok_or("no device")?.status?.contains("Oclgrind"), simulated);
            let scheme: Scheme = "opencl".parse()?;
            scheme.run(|| test(&scheme))
        };
        // Oclgrind reports on standard error, and exits with 0 all the same. Its compiler counts its warnings
        // there too, such as for a graph that compares a value with itself.
        let is_harmless = |line: &str| {
            line.starts_with("NOT TESTED")
                || line.ends_with(" warning generated.")
                || line.ends_with(" warnings generated.")
        };
        let needs = [&[if simulated { "oclgrind" } else { driver }], needs].concat();
        self.add_in_child(&format!("opencl::{name}"), &needs, variables, is_harmless, on_the_device);
    }

    /// Adds a test on `scheme` that runs in a process of its own, with `variables` set.
    pub fn add_alone(
        &mut self,
        scheme: &'static str,
        name: &str,
        variables: &'static [(&str, &str)],
        test: fn(&Scheme) -> Outcome,
    ) {
        let on_the_scheme = move || {
            let scheme: Scheme = scheme.parse()?;
            scheme.run(|| test(&scheme))
        };
        self.add_in_child(&format!("{scheme}::{name}"), &[scheme], variables, |_| true, on_the_scheme);
    }

    /// Adds a test that runs in a child. `is_harmless` must hold for each line that it prints on standard error.
    fn add_in_child(
        &mut self,
        name: &str,
        needs: &[&str],
        variables: &'static [(&str, &str)],
        is_harmless: fn(&str) -> bool,
        test: impl FnOnce() -> Outcome + Send + 'static,
    ) {
        let title = name.to_owned();
        self.add(name, needs, move || {
            if restart::role().is_some() {
                return test();
            }
            let printed =
                restart::finish(restart::command(&title).args(["--exact", &title]).envs(variables.iter().copied()));
            assert!(printed.output.contains(" 1 passed") && printed.errors.lines().all(is_harmless), "{printed}");
            Ok(())
        });
    }

    /// [`add_on`](Self::add_on) every scheme.
    pub fn add_on_all(&mut self, name: &str, needs: &[&str], test: fn(&Scheme) -> Outcome) {
        self.add_on(&SCHEMES, name, needs, test);
    }

    /// The schemes that work on this machine.
    pub fn schemes_present() -> Vec<Scheme> {
        SCHEMES.iter().filter_map(|text| text.parse().ok()).collect()
    }

    /// Runs the tests, on `threads` threads or else as the command line says, and exits.
    pub fn run(mut self, threads: Option<usize>) -> ! {
        // The user's wisdom would change what the tests see, and theirs is of no use to the user.
        omnifft::wisdom::set_file(None);
        let mut arguments = Arguments::from_args();
        arguments.test_threads = threads.or(arguments.test_threads);
        // `scripts/test-python` answers for `python`.
        for need in
            env::var("OMNIFFT_REQUIRE").unwrap_or_default().split(',').filter(|need| !["", "python"].contains(need))
        {
            let failure = why_missing(need);
            self.trials
                .push(Trial::test(format!("required::{need}"), move || failure.map_or(Ok(()), |why| Err(why.into()))));
        }
        let conclusion = libtest_mimic::run(&arguments, self.trials);
        if !arguments.list {
            self.missing.iter().for_each(|(need, why)| eprintln!("NOT TESTED: {need}: {why}"));
        }
        conclusion.exit()
    }
}

/// Adds each function as a test named for its path: on every scheme, the same for a test with
/// [little data](SMALL_OPENCL), once, or on the schemes listed.
#[macro_export]
macro_rules! add {
    ($tests:expr, all: $($test:path),* $(,)?) => { $($tests.add_on_all($crate::add!(@name $test), &[], $test);)* };
    ($tests:expr, small: $($test:path),* $(,)?) => { $($tests.add_on(&$crate::SMALL_SCHEMES, $crate::add!(@name $test), &[], $test);)* };
    ($tests:expr, once: $($test:path),* $(,)?) => { $($tests.add($crate::add!(@name $test), &[], $test);)* };
    ($tests:expr, $schemes:tt: $($test:path),* $(,)?) => { $($tests.add_on(&$schemes, $crate::add!(@name $test), &[], $test);)* };
    (@name $test:path) => { &format!("{}::{}", module_path!().rsplit(':').next().unwrap(), stringify!($test)) };
}

//! Machines that are not this one. Each test runs in a child, on a stand-in driver with the real NVRTC or PoCL behind it.

mod nvidia;
mod opencl;

use std::path::Path;
use std::process::Command;

use omnifft::{Complex32, Scheme, fft};
use omnifft_tests::{Outcome, Tests, restart};

fn main() {
    let mut tests = Tests::default();
    nvidia::add(&mut tests);
    opencl::add(&mut tests);
    add_child(&mut tests, "fftw_loads_under_a_sanitizer", &["fftw"], preload_sanitizer, fftw_works, "");
    tests.run(None)
}

/// Adds `test`, which runs in a child that `prepare` sets up with a folder of its own. The child must print `expected`.
fn add_child(
    tests: &mut Tests,
    name: &str,
    needs: &[&str],
    prepare: impl FnOnce(&mut Command, &Path) -> Outcome + Send + 'static,
    test: impl FnOnce() -> Outcome + Send + 'static,
    expected: &'static str,
) {
    if restart::role().is_some() {
        return tests.add(name, &[], test);
    }
    let mut child = restart::command(name);
    child.args(["--exact", name]).env("OMNIFFT_CACHE_DIR", "").env_remove("OMNIFFT_REQUIRE");
    tests.add(name, &[&["glibc"], needs].concat(), move || {
        let folder = tempfile::tempdir()?;
        prepare(&mut child, folder.path())?;
        let printed = restart::finish(&mut child);
        assert!(printed.output.contains(" 1 passed") && printed.output.contains(expected), "{printed}");
        Ok(())
    });
}

/// Compiles `source` into the shared library `path`, with these macros and further options.
fn compile(source: &str, path: &Path, macros: &[(&str, usize)], options: &[&str]) -> Outcome {
    let file = path.with_extension("c");
    std::fs::write(&file, source)?;
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).args([path, &file]).args(options);
    restart::finish(cc.args(macros.iter().map(|(name, value)| format!("-D{name}={value}"))));
    Ok(())
}

/// The kind of device that `auto` picks.
fn auto() -> omnifft::Result<&'static str> {
    Ok("auto".parse::<Scheme>()?.device_kind())
}

fn preload_sanitizer(child: &mut Command, _: &Path) -> Outcome {
    let library = restart::finish(Command::new("cc").arg("-print-file-name=libasan.so")).output;
    assert!(Path::new(library.trim()).is_absolute(), "cc has no AddressSanitizer");
    child.env("LD_PRELOAD", library.trim()).env("ASAN_OPTIONS", "detect_leaks=0");
    Ok(())
}

fn fftw_works() -> Outcome {
    assert_eq!("fftw".parse::<Scheme>()?.run(|| fft::fft(&[Complex32::ONE; 64]))?.get([0])?.re, 64.0);
    Ok(())
}

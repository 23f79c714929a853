//! Older and newer cards and drivers, with CUDA from pip alone.

use std::path::Path;
use std::process::Command;

use omnifft::prelude::*;
use omnifft::{Array, Complex32, Complex64, Expr, Scheme, fft, fuse};
use omnifft_tests::{Outcome, Tests, is_full, nvrtc_wheels};

use crate::{add_child, auto, compile};

#[derive(Clone, Copy)]
struct Machine {
    /// The compute capability.
    card: usize,
    /// As `cuDriverGetVersion` gives it.
    driver: usize,
    /// The release of the only NVRTC, or 0 for none.
    nvrtc: u32,
    /// What `cuInit` returns.
    start_code: usize,
}

const fn machine(card: usize, driver: usize, nvrtc: u32) -> Machine {
    Machine { card, driver, nvrtc, start_code: 0 }
}

impl Machine {
    fn prepare(self, child: &mut Command, folder: &Path) -> Outcome {
        let (shared_kibibytes, unit_threads) = match self.card {
            61 => (48, 2048),
            70 => (96, 2048),
            75 => (64, 1024),
            _ => (99, 1536),
        };
        let macros = [
            ("ARCHITECTURE", self.card),
            ("DRIVER", self.driver),
            ("START_CODE", self.start_code),
            ("SHARED_BYTES", shared_kibibytes << 10),
            ("UNIT_THREADS", unit_threads),
        ];
        compile(include_str!("cuda.c"), &folder.join("libcuda.so.1"), &macros, &[])?;
        for variable in ["MKLROOT", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "PATH"] {
            child.env_remove(variable);
        }
        child.env("LD_LIBRARY_PATH", folder).env("VIRTUAL_ENV", nvrtc_wheels(self.nvrtc).unwrap_or_default());
        Ok(())
    }
}

pub fn add(tests: &mut Tests) {
    let mut add = |name: &str, machine: Machine, test: Box<dyn FnOnce() -> Outcome + Send>, expected| {
        let prepare = move |child: &mut Command, folder: &Path| machine.prepare(child, folder);
        add_child(tests, &format!("nvidia::{name}"), &["nvrtc-wheels"], prepare, test, expected);
    };
    for (card, nvrtc) in [(61, 12), (70, 12), (75, 13), (86, 13), (89, 13), (120, 13)] {
        let name = format!("sm_{card}_gets_machine_code");
        add(&name, machine(card, 13_000, nvrtc), Box::new(every_design_launches), "loaded machine code");
    }
    add("a_card_newer_than_nvrtc_gets_ptx", machine(120, 13_000, 12), Box::new(every_design_launches), "loaded PTX");
    for (name, machine, reason) in [
        ("a_card_older_than_nvrtc", machine(70, 13_000, 13), "no code for sm_70; install CUDA 12"),
        ("a_driver_older_than_nvrtc", machine(86, 12_040, 13), "pip install nvidia-cuda-nvrtc-cu12"),
        ("no_nvrtc", machine(86, 13_000, 0), "pip install nvidia-cuda-nvrtc`"),
        ("an_unknown_code", Machine { start_code: 917, ..machine(86, 13_000, 13) }, "917"),
    ] {
        add(&format!("{name}_is_explained"), machine, Box::new(move || is_refused(reason)), "");
    }
}

/// The stand-in refuses code for another card, and a kernel beyond its limits.
fn every_design_launches() -> Outcome {
    assert_eq!(auto()?, "cuda");
    "cuda".parse::<Scheme>()?.run(|| {
        let shapes: &[[usize; 2]] = if is_full() {
            &[[3, 1000], [3, 1009], [2, 16_384], [1, 1 << 20], [1, 65_537]]
        } else {
            &[[2, 16_384], [1, 65_537]]
        };
        let search = fuse(|x: Expr<Complex32>| (x.conj() * x).ifft().norm_sqr().argmax(-1));
        for &shape in shapes {
            search.apply(&Array::<Complex32>::zeros(shape)?)?;
        }
        if is_full() {
            fft::fft2(&Array::<Complex64>::zeros([64, 64])?)?;
            fft::rfft(&Array::<f64>::zeros([2, 44_100])?)?;
            fuse(|x: Expr<f32>| (x.sin() / x).matmul(x).cumsum(0).median(-1)).apply(&Array::<f32>::zeros([64, 64])?)?;
        }
        Ok(())
    })
}

fn is_refused(reason: &str) -> Outcome {
    let listed = omnifft::survey().schemes.into_iter().find(|scheme| scheme.name.starts_with("cuda"));
    let why = listed.ok_or("cuda is not listed")?.status.unwrap_err().to_string();
    assert!(why.contains(reason), "{why}");
    assert_ne!(auto()?, "cuda");
    assert!("cuda/generated".parse::<Scheme>().is_err());
    Ok(())
}

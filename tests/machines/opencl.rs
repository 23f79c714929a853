//! GPUs that allow a kernel fewer threads than they have, or have no `f64`.

use std::path::Path;
use std::process::Command;

use omnifft::conformance::{Depth, Suite};
use omnifft::prelude::*;
use omnifft::{Complex32, Expr, Scheme, View, fft, fuse, vectorize};
use omnifft_tests::{Outcome, Tests, assert_close, noise};

use crate::{add_child, auto, compile};

pub fn add(tests: &mut Tests) {
    let mut add = |name: &str, threads, has_double, test: fn() -> Outcome| {
        let prepare = move |child: &mut Command, folder: &Path| {
            let (library, macros) =
                (folder.join("stand-in.so"), [("KERNEL_THREADS", threads), ("HAS_DOUBLE", has_double)]);
            child.env("OPENCL_DYLIB_PATH", &library);
            compile(include_str!("opencl.c"), &library, &macros, &["-Wl,--no-as-needed", "-l:libOpenCL.so.1"])
        };
        add_child(tests, &format!("opencl::{name}"), &["pocl"], prepare, test, "");
    };
    add("a_transform_keeps_to_its_kernels_limit", 32, 1, a_transform_is_right);
    add("a_reduction_keeps_to_its_kernels_limit", 32, 1, a_reduction_is_right);
    add("a_fused_function_keeps_to_its_kernels_limit", 32, 1, a_fused_function_is_right);
    add("a_gpu_without_f64_serves_only_by_name", 1024, 0, single_precision_works_by_name);
}

fn a_transform_is_right() -> Outcome {
    let values = noise::<Complex32>(20_000, 1);
    let on = |text: &str| text.parse::<Scheme>()?.run(|| fft::fft(&View::new(&values).reshape([2, 10_000])?));
    assert_close(&on("opencl")?, &on("cpu")?.to_vec()?, 10_000);
    Ok(())
}

fn a_reduction_is_right() -> Outcome {
    assert_eq!("opencl".parse::<Scheme>()?.run(|| vectorize::sum(&[1.0f32; 10_000]))?.item()?, 10_000.0);
    Ok(())
}

fn a_fused_function_is_right() -> Outcome {
    let tone = Vec::from_iter((0..2048).map(|at| Complex32::cis(at as f32 * std::f32::consts::TAU / 16.0)));
    let peak = fuse(|x: Expr<Complex32>| x.fft().norm_sqr().argmax(-1));
    assert_eq!("opencl".parse::<Scheme>()?.run(|| peak.apply(&tone))?.item()?, 128);
    Ok(())
}

fn single_precision_works_by_name() -> Outcome {
    assert_ne!(auto()?, "opencl");
    let report = Suite::new(&"opencl".parse()?).depth(Depth::Quick).sizes(6..=12).run();
    assert!(report.passed() && report.checks > 0 && report.left_out > 0, "{report}");
    assert!(report.to_string().contains("need f64"), "{report}");
    Ok(())
}

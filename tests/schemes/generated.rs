//! The FFT generator: every shape of kernel on small devices, under a race detector and through NVRTC.

use std::ops::RangeInclusive;

use omnifft::conformance::{Depth, Suite, relative_error};
use omnifft::vectorize::{Vectorized, argmax, sum_axis};
use omnifft::{
    Array, Complex32, Error, Explanation, Expr, Norm, Plan, PlanBuilder, Real, Scheme, TrigType, View, explain, f16,
    fft,
};
use omnifft_tests::{
    Outcome, SIMULATED, SMALL_OPENCL, Tests, UNOPTIMISED, add, assert_close, is_full, noise, thinned, widened,
};

const LIMITS: &str = "OMNIFFT_OPENCL_LIMITS";

/// Oclgrind takes the suite's checks up to this size.
const SIMULATED_VALUES: usize = 2048;

pub fn add(tests: &mut Tests) {
    let small = &[(LIMITS, "local_memory=32768,work_items=256")];
    tests.add_child("generated::a_small_device_conforms", small, a_small_device_conforms);
    tests.add_child("generated::oclgrind_conforms", UNOPTIMISED, |scheme| {
        quick_suite_passes(scheme, 0..=SIMULATED_VALUES)
    });
    tests.add_child("generated::f64_without_it_is_an_error", &[(LIMITS, "f64=0")], f64_without_it_is_an_error);
    tests.add_child("generated::oclgrind_finds_no_race", SIMULATED, oclgrind_finds_no_race);
    tests.add_child("generated::oclgrind_finds_vectors_in_bounds", UNOPTIMISED, oclgrind_finds_vectors_in_bounds);
    add!(tests, ["cuda/generated", "opencl"]: every_shape);
    add!(tests, ["cuda/generated", SMALL_OPENCL]: scaling_and_padding_cost_no_pass);
    add!(tests, ["cuda/generated"]: one_transform_of_more_than_2_to_the_31_points);
    add!(tests, ["cuda/generated", "opencl"]: variants_are_right);
    add!(tests, ["cuda"]: the_default_is_the_cheaper_backend);
    add!(tests, ["mirror:1/rehearsal,radix2"]: every_shape_compiles_for_cuda, lengths_take_the_fewest_passes);
}

/// Checks the complex, real and inverse real transforms of `len` points along `axis` against the CPU.
pub fn check<T: Real>(shape: [usize; 2], axis: isize, len: usize) -> Result<Explanation, Box<dyn std::error::Error>> {
    let (values, options) = (noise::<T>(shape[0] * shape[1], 1), fft::options().axis(axis).n(len));
    let doubles: Vec<f64> = values.iter().map(|value| value.widen()).collect();
    let (signal, on_cpu) = (View::new(&values).reshape(shape)?, options.clone().scheme(&"rustfft".parse()?));
    let expected = on_cpu.fft(&View::new(&doubles).reshape(shape)?)?;
    let (results, explanation) = explain(|| Ok::<_, Error>((options.fft(&signal)?, options.rfft(&signal)?)));
    let (whole, half) = results?;
    assert_close(&whole, &expected.to_vec()?, len);
    assert_close(&half, &expected.view().slice(axis, ..=len / 2)?.to_vec()?, len);
    let back = on_cpu.irfft(&View::new(&widened(&half)).reshape(half.shape())?, len)?;
    assert_close(&options.irfft(&half, len)?, &back.to_vec()?, len);
    Ok(explanation)
}

/// One radix, several, Rader and Bluestein, each odd and even, by rows and by columns, and padded.
/// The longer ones take several passes, sooner on a smaller device.
const SHAPES: [([usize; 2], isize, usize); 17] = [
    ([5, 7], 1, 7),
    ([8, 33], 0, 8),
    ([5, 50], 1, 60),
    ([105, 3], 0, 105),
    ([3, 257], 1, 257),
    ([514, 3], 0, 514),
    ([2, 83], 1, 83),
    ([2, 100], 1, 166),
    ([1, 384], 1, 384),
    ([2, 1500], 1, 2000),
    ([1024, 5], 0, 1024),
    ([2, 509], 1, 509),
    ([263, 3], 0, 263),
    ([577, 3], 0, 577),
    ([2, 526], 1, 526),
    ([1, 1458], 1, 1458),
    ([600, 3], 0, 600),
];

/// Each cosine and sine transform in place, in one pass and on a small device in several, and then half precision.
fn check_hooks(step: usize) -> Outcome {
    let cpu: Scheme = "cpu".parse()?;
    for (which, len) in [16, 50, 83, 1000, 33, 1000, 64, 21].into_iter().enumerate().step_by(step) {
        let (kind, mut data) = (TrigType::new(which as u8 % 4 + 1)?, Array::from_data(&noise::<f32>(2 * len, 1))?);
        let builder = Plan::<f32>::builder(len).batch(2).norm(Norm::Ortho).lazy();
        let plan =
            |builder: PlanBuilder<f32>| if which < 4 { builder.build_dct(kind) } else { builder.build_dst(kind) };
        let mut expected = data.to_vec()?;
        plan(builder.clone().scheme(&cpu))?.forward_in_place(&mut expected)?;
        plan(builder)?.forward_in_place(&mut data)?;
        // The longest lines are held to the bound of shorter ones.
        omnifft_tests::assert_close_after(&data, &expected, &[(2 * len).min(256); 2]);
    }
    let halves = cpu.run(|| View::new(&noise::<f32>(2 * 60, 1)).reshape([2, 60])?.cast::<f16>())?;
    let back = fft::irfft2(&fft::rfft2(&halves)?, 60)?.to_vec()?;
    assert!(relative_error(&back, &widened(&cpu.run(|| halves.cast::<f32>())?)) < f64::from(f16::EPSILON));
    Ok(())
}

/// Checks every `step`-th of the short shapes, and these long lines. Returns what ran.
fn check_shapes(step: usize, long: &[usize]) -> Result<String, Box<dyn std::error::Error>> {
    check_hooks(step)?;
    let mut text = String::new();
    for (shape, axis, len) in SHAPES.into_iter().step_by(step).chain(long.iter().map(|&len| ([1, len], 1, len))) {
        text += &check::<f32>(shape, axis, len)?.to_string();
    }
    for shape in [[3, 74], [2, 1000]].into_iter().step_by(step) {
        text += &check::<f64>(shape, 1, shape[1])?.to_string();
    }
    Ok(text)
}

fn every_shape(_: &Scheme) -> Outcome {
    // Oclgrind has all the short ones.
    check_shapes(
        if is_full() { 1 } else { usize::MAX },
        &Vec::from_iter(thinned([44100, 10007, 12289, 2 * 6481, 2 * 20011], 3)),
    )
    .map(drop)
}

/// Some of the variants that measuring tries, and fewer where there is no GPU.
fn variants_are_right(scheme: &Scheme) -> Outcome {
    let on_gpu = "auto".parse::<Scheme>()?.device_kind() != "cpu";
    let mut designs = Vec::new();
    for &variant in if on_gpu { &[1, 2, 3, 5, 13, 35][..] } else { &[1, 2] } {
        for len in if on_gpu { &[1000, 1009, 44100][..] } else { &[1009] } {
            designs.push(scheme.with_variant(variant).run(|| check::<f32>([3, *len], 1, *len))?.to_string());
        }
    }
    assert_ne!(designs[0], designs[designs.len() - if on_gpu { 3 } else { 1 }]);
    Ok(())
}

fn every_shape_compiles_for_cuda(_: &Scheme) -> Outcome {
    let text = if is_full() {
        check_shapes(1, &[44100, 40009, 12289, 2 * 12289])?
    } else {
        check_shapes(usize::MAX, &[44100, 40009, 257, 83])?
    };
    assert!(
        ["1 passes: Rader", "1 passes: Bluestein", "2 passes", "3 passes"].iter().all(|shape| text.contains(shape)),
        "{text}"
    );
    Ok(())
}

fn oclgrind_finds_vectors_in_bounds(_: &Scheme) -> Outcome {
    let ramp: Vec<f32> = (0..1499).map(|k| k as f32).collect();
    assert!((|x: Expr<f32>| x + x).apply(&ramp)?.to_vec()?.into_iter().eq(ramp.iter().map(|x| x + x)));
    Ok(())
}

fn oclgrind_finds_no_race(_: &Scheme) -> Outcome {
    let text = check_shapes(1, &[])?;
    assert!(
        ["(Rader", "(Bluestein", "then Bluestein", "then Rader", "split"].iter().all(|shape| text.contains(shape)),
        "{text}"
    );
    let ramp: Vec<f32> = (0..3000).map(|k| (k % 1500) as f32).collect();
    assert_eq!((|_: Expr<f32>, last: Expr<f32>| last).reduce(&ramp)?.item()?, 1499.0);
    assert_eq!(argmax(&ramp)?.item()?, 1499);
    assert_eq!(sum_axis(&View::new(&ramp).reshape([2, 1500])?, 1)?.to_vec()?, [1499.0 * 750.0; 2]);
    Ok(())
}

fn a_small_device_conforms(scheme: &Scheme) -> Outcome {
    let (_, explanation) = explain(|| fft::options().n(16384).fft(&[Complex32::ONE]));
    assert!(explanation.to_string().contains(", then "), "16,384 points do not fit 32 KB: {explanation}");
    quick_suite_passes(scheme, if is_full() { 0..=usize::MAX } else { SIMULATED_VALUES + 1..=12_000 })
}

fn quick_suite_passes(scheme: &Scheme, sizes: RangeInclusive<usize>) -> Outcome {
    let report = Suite::new(scheme).depth(Depth::Quick).sizes(sizes).jobs(1).run();
    assert!(report.passed() && report.checks >= 5, "{report}");
    Ok(())
}

fn f64_without_it_is_an_error(_: &Scheme) -> Outcome {
    for result in [
        fft::rfft(&[1.0f64; 12]).map(drop),
        fft::fft(&[omnifft::Complex64::ONE; 8]).map(drop),
        argmax(&[1.0f64]).map(drop),
    ] {
        assert!(matches!(&result, Err(Error::Unsupported(message)) if message.contains("has no f64")), "{result:?}");
    }
    assert_close(&fft::rfft(&[1.0f32, 1.0])?, &[2.0, 0.0], 2);
    Ok(())
}

fn scaling_and_padding_cost_no_pass(_: &Scheme) -> Outcome {
    let spectrum = View::new(&[Complex32::ONE; 6]).reshape([2, 3])?;
    let (result, explanation) = explain(|| fft::options().shape([8, 16]).irfft2(&spectrum, 16));
    assert_eq!((result?.shape(), explanation.steps().len()), (&[8, 16][..], 1), "{explanation}");
    Ok(())
}

/// An impulse at index 1, by padding. It needs 48 GiB of GPU memory.
fn one_transform_of_more_than_2_to_the_31_points(scheme: &Scheme) -> Outcome {
    const N: usize = 3 << 30;
    let spectrum = fft::options().n(N).fft(&[Complex32::ZERO, Complex32::ONE])?;
    let bins = (0..N).step_by(999_983).map(|k| omnifft::Complex64::cis(-std::f64::consts::TAU * k as f64 / N as f64));
    assert_close(&spectrum.view().step_by(0, 999_983)?, &bins.collect::<Vec<_>>(), N);
    drop(spectrum);
    scheme.release_memory();
    Ok(())
}

fn the_default_is_the_cheaper_backend(_: &Scheme) -> Outcome {
    let (ones, reals) = (Array::<Complex32>::zeros(1 << 22)?, Array::<f32>::zeros(1 << 22)?);
    let rows = |len: usize| ones.slice(0, ..(1 << 22) / len * len)?.reshape([(1 << 22) / len, len]);
    for (backend, (outcome, explanation)) in [
        ("cufft", explain(|| fft::fft(&rows(1024)?))),
        ("generated", explain(|| fft::fft(&rows(1000)?))),
        ("generated", explain(|| fft::fft(&rows(1009)?))),
        ("generated", explain(|| fft::rfft(&reals.view().reshape([4096, 1024])?))),
        ("generated", explain(|| fft::rfft(&reals.view().reshape([4, 1 << 20])?))),
        ("generated", explain(|| fft::fft2(&ones.view().reshape([1024, 64, 64])?))),
        // These are too small to wait for a compiler.
        ("cufft", explain(|| fft::ifft(&ones.slice(0, ..1009)?))),
        ("cufft", explain(|| fft::rfft(&reals.slice(0, ..999)?))),
    ] {
        outcome?;
        assert_eq!(explanation.backends(), [backend], "{explanation}");
    }
    Ok(())
}

fn lengths_take_the_fewest_passes(_: &Scheme) -> Outcome {
    for (len, design) in [
        (9, "1 passes: "),
        (27, "1 passes: "),
        (8192, "1 passes: "),
        (12289, "1 passes: Rader"),
        (4093, "1 passes: "),
        (1 << 18, "2 passes"),
        (65537, "3 passes"),
    ] {
        let (_, explanation) = explain(|| fft::fft(&vec![Complex32::ONE; len]));
        let first = explanation.to_string().lines().find(|line| line.starts_with("because")).map(String::from);
        assert!(first.is_some_and(|line| line.contains(design)), "{len}: {explanation}");
    }
    Ok(())
}

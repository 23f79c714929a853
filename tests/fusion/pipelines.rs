//! The pipelines that fusion is for: their values, their passes and their scratch.

use omnifft::Norm::{Backward, Ortho};
use omnifft::prelude::*;
use omnifft::{Array, Complex32, Explanation, Expr, Scheme, View, fuse, vectorize};
use omnifft_tests::{
    LITTLE_ROOM, Outcome, SMALL_OPENCL, Tests, UNOPTIMISED, add, assert_invalid, assert_within, noise_array,
    takes_fewer, thinned,
};

use crate::graph::{Graph, Op, fused_steps};

/// The schemes whose backend fuses data of any size.
const FUSING: [&str; 5] = ["simd", "simd:1", "cuda", "cuda/generated", "opencl"];

pub fn add(tests: &mut Tests) {
    add!(tests, ["simd", "simd:1", "cuda", "cuda/generated", SMALL_OPENCL]: pipelines_take_the_fewest_passes);
    add!(tests, FUSING: hooks_serve_every_kind_of_line, peaks_follow_the_contract);
    add!(tests, ["fftw", "mkl", "cuda/cufft", "rustfft"]: a_vendors_transforms_run_by_themselves);
    add!(tests, ["cpu", "fftw", "cuda", "opencl"]: scratch_does_not_grow_with_the_batch);
    add!(tests, ["cpu", "fftw", "cuda", SMALL_OPENCL]: costly_math_is_not_repeated);
    add!(tests, ["cpu", "mirror", "cuda", SMALL_OPENCL]: arguments_and_results_take_any_form, empty_arrays);
    add!(tests, ["cpu"]: bad_shapes_and_misuse_are_errors, errors_name_their_place, plans_are_cached_by_content, data_in_cache_is_not_fused);
    add!(tests, ["mirror:1/rehearsal,radix2"]: every_hook_compiles_for_cuda);
    tests.add_child("pipelines::oclgrind_finds_no_race", UNOPTIMISED, |_| {
        check_lines(&[7, 24, 37, 1024], 3, fused_steps)
    });
    tests.add_child("pipelines::low_limits_change_no_value", &[LITTLE_ROOM], |_| {
        check_lines(if takes_fewer() { &[24] } else { &[7, 24] }, 3, fused_steps)
    });
}

fn graph(shapes: [&[usize]; 3], ops: impl IntoIterator<Item = Op>) -> Graph {
    let mut graph = Graph::new(shapes);
    ops.into_iter().for_each(|op| _ = graph.push(op));
    graph
}

type Complex = Expr<Complex32>;

fn complex(shape: &[usize]) -> omnifft::Result<Array<Complex32>> {
    noise_array(shape, 1)
}

fn real(shape: &[usize]) -> omnifft::Result<Array<f32>> {
    noise_array(shape, 1)
}

#[track_caller]
fn assert_passes(explanation: omnifft::Result<Explanation>, passes: usize) {
    let explanation = explanation.unwrap();
    assert_eq!(explanation.passes(), passes, "{explanation}");
}

fn pipelines_take_the_fewest_passes(scheme: &Scheme) -> Outcome {
    const LONG: usize = 1 << 17;
    let chain = fuse(|x: Expr<f32>| ((x.sin() + 1.0).pad(-1, 2, 3).roll(0, 1) * 2.0, x.pad(-1, 5, 0)));
    assert_passes(chain.explain(&real(&[4, 9])?), 1);
    assert_passes(fuse(|x: Expr<f32>| (x * x).slice(0, 1..).sum(..)).explain(&real(&[4, 9])?), 1);

    let search = fuse(|bank: Complex, data: Complex| {
        let power = (bank.conj() * data).pad_to(LONG).ifft().norm_sqr();
        (power.argmax(-1), power.max_axis(-1))
    });
    assert_passes(search.explain((&complex(&[3, LONG / 2])?, &complex(&[LONG / 2])?)), 2);

    let convolve = fuse(|x: Complex, filter: Complex| (x.fft() * filter).ifft());
    assert_passes(convolve.explain((&complex(&[40, 256])?, &complex(&[256])?)), 1);
    assert_passes(convolve.explain((&complex(&[2, LONG])?, &complex(&[LONG])?)), 3);

    let spectrogram = fuse(|x: Expr<f32>, window: Expr<f32>| {
        (x.pad(-1, 128, 128).frames(256, 64) * window).rfft().norm_sqr().log10().swap_axes(0, 1)
    });
    assert_passes(spectrogram.explain((&real(&[5000])?, &real(&[256])?)), 1);

    let overlap_save = fuse(|x: Expr<f32>, filter: Complex| {
        (x.pad(-1, 56, 200).frames(256, 200).rfft() * filter).irfft(256).slice(-1, 56..).merge_axes(0).slice(0, ..5056)
    });
    assert_passes(overlap_save.explain((&real(&[5000])?, &complex(&[129])?)), 1);

    // Rows, columns there and back, and rows. The rows that are all padding, or cut off, are left out.
    let blur = fuse(|image: Expr<f32>, filter: Complex| {
        let spectrum = image.pad_axis_to(0, 64).pad_to(64).rfftn([0, 1], Backward);
        (spectrum * filter).irfftn([0, 1], 64, Backward).slice(0, 5..45)
    });
    let explanation = blur.explain((&real(&[50, 50])?, &complex(&[64, 33])?))?;
    // A GPU holds such a plane in one work group.
    let batches: &[_] = if scheme.is_host() { &["batch 50", "batch 33", "batch 40"] } else { &["in 1 blocks"] };
    assert!(explanation.steps().iter().zip(batches).all(|(step, batch)| step.contains(batch)), "{explanation}");
    assert_passes(Ok(explanation), batches.len());
    Ok(())
}

/// Loads, middles, stores and reductions around lines of these lengths, along rows and down columns. `hooked` picks the
/// lines of an explanation that describe a transform with its hooks.
fn check_lines(lengths: &[usize], batch: usize, hooked: fn(&Explanation) -> Vec<String>) -> Outcome {
    let mut has_middle = false;
    for (number, &len) in lengths.iter().enumerate() {
        let axis = usize::from(number % 3 != 1);
        let shape = |len: usize| if axis == 1 { [batch, len] } else { [len, batch] };
        let (line, whole, part) = (|| vec![axis as isize], shape(len), shape(len - len / 3));
        let ends = [Op::Roll(axis, 3), Op::Slice(axis, 1, len / 2), Op::Power];
        let padded = Op::Pad(axis, 1, len / 3 - 1);
        let convolution =
            [Op::Take(0), padded.clone(), Op::Ifft(line(), Ortho), Op::Times(1), Op::Fft(line(), Backward)];
        let real = [Op::Scale, padded, Op::Rfft(line(), Ortho), Op::Ramp(axis), Op::Irfft(line(), len, Backward)];
        let half = [Op::Take(1), Op::Wave, Op::Irfft(line(), len, Ortho), Op::Times(1), Op::Rfft(line(), Backward)];
        for (steps, first, second) in [(convolution, "ifft", "fft"), (real, "rfft", "irfft"), (half, "irfft", "rfft")] {
            let mut graph = graph([&part, &whole, &part], steps.into_iter().chain(ends.clone()));
            (graph.second, graph.peaks) = (9, (10, line()));
            graph.push(Op::Sum(line()));
            let explanation = if number % 2 == 0 { graph.check::<f32>()? } else { graph.check::<f64>()? };
            let hooked = hooked(&explanation);
            let loads = hooked.iter().any(|line| line.contains(&format!("load, {first},")));
            let reduces = hooked.iter().any(|line| line.contains(&format!(", {second},")) && line.contains("reduce"));
            assert!(loads && reduces, "the {first} or the {second} of {len} has no hooks:\n{explanation}");
            has_middle |= hooked.iter().any(|line| line.contains("middle"));
        }
    }
    // At some lengths the two transforms need kernels of their own.
    assert!(has_middle || lengths.is_empty(), "no two transforms of {lengths:?} were fused with each other");
    Ok(())
}

fn hooks_serve_every_kind_of_line(scheme: &Scheme) -> Outcome {
    // Oclgrind has short lines too.
    check_lines(if takes_fewer() { &[] } else { &[8, 60, 37, 1024] }, 21, fused_steps)?;
    check_lines(if scheme.is_host() { &[1 << 16, 2018, 40960, 44100] } else { &[1 << 16] }, 2, fused_steps)
}

fn every_hook_compiles_for_cuda(_: &Scheme) -> Outcome {
    // The rehearsal declines everything. Only what it has compiled is declined with its passes as the reason.
    let compiled = |explanation: &Explanation| {
        let is_compiled = |line: &&str| line.contains("fused load") && line.contains(" passes: ");
        explanation.to_string().lines().filter(is_compiled).map(String::from).collect()
    };
    check_lines(if takes_fewer() { &[1 << 16] } else { &[60, 37, 1 << 16] }, 2, compiled)
}

fn peaks_follow_the_contract(_: &Scheme) -> Outcome {
    // The transform of an impulse is exactly 1 everywhere, so the weights are what is reduced.
    let peaks = fuse(|x: Complex, weights: Expr<f32>| {
        let values = (x.fft().re() * weights).fftshift(-1);
        (values.argmax(-1), values.argmin(-1), values.max_axis(-1), values.argmax(..))
    });
    for len in thinned([1 << 16, 64], 2) {
        let (mut impulses, mut weights) = (vec![Complex32::ZERO; 4 * len], vec![0.0; 4 * len]);
        impulses.iter_mut().step_by(len).for_each(|first| *first = Complex32::ONE);
        weights[3 * len..].fill(f32::NEG_INFINITY);
        for (row, at, weight) in
            [(1, 5, 2.0), (1, len - 9, 2.0), (1, 7, -1.0), (2, 3, f32::NAN), (2, 9, f32::NAN), (2, 1, 9.0)]
        {
            weights[row * len + at] = weight;
        }
        let found = peaks.apply((View::new(&impulses).reshape([4, len])?, View::new(&weights).reshape([4, len])?))?;
        let half = len as u64 / 2;
        assert_eq!(
            (found.0.to_vec()?, found.1.to_vec()?),
            (vec![0, half - 9, half + 3, 0], vec![0, half + 7, half + 3, 0])
        );
        assert_eq!(format!("{:?}", found.2.to_vec()?), "[0.0, 2.0, NaN, -inf]");
        assert_eq!(found.3.item()?, 5 * half + 3);
    }
    Ok(())
}

fn data_in_cache_is_not_fused(_: &Scheme) -> Outcome {
    let convolve = fuse(|x: Complex, filter: Complex| (x.fft() * filter).ifft());
    let small = convolve.explain((&complex(&[40, 256])?, &complex(&[256])?))?.to_string();
    assert!(small.contains("stays in cache") && !small.contains("fused"), "{small}");
    assert_passes(convolve.explain((&complex(&[2000, 256])?, &complex(&[256])?)), 1);
    assert_passes(fuse(|x: Complex| x.fft().norm_sqr().argmax(-1)).explain(&complex(&[40, 256])?), 1);
    Ok(())
}

fn a_vendors_transforms_run_by_themselves(scheme: &Scheme) -> Outcome {
    let convolve = fuse(|x: Complex, filter: Complex| (x.fftn(.., Ortho) * filter).ifftn(.., Ortho).norm_sqr());
    let explanation = convolve.explain((&complex(&[16, 64])?, &complex(&[64])?))?;
    assert!(
        explanation.backends() == scheme.fft_backends() && !explanation.to_string().contains("fused"),
        "{explanation}"
    );
    Ok(())
}

fn scratch_does_not_grow_with_the_batch(scheme: &Scheme) -> Outcome {
    let welch = fuse(|x: Expr<f32>| x.frames(256, 128).rfft().norm_sqr().mean(0));
    let mut pooled = Vec::new();
    for frames in [1 << 11, 1 << 13] {
        let (samples, own) =
            (scheme.run(|| Array::full(128 * (frames + 4), 0.5f32))?, scheme.stream()?.with_piece_bytes(1 << 19));
        let (power, explanation) = own.run(|| omnifft::explain(|| welch.apply(&samples)));
        pooled.push(own.stats().pooled_bytes);
        assert_eq!(power?.to_vec()?[0], 128.0 * 128.0);
        assert!(explanation.to_string().contains("in pieces"), "{explanation}");
    }
    assert!(pooled[1] <= pooled[0] + pooled[0] / 8 && pooled[1] < 2 << 20, "{pooled:?}");
    Ok(())
}

fn costly_math_is_not_repeated(_: &Scheme) -> Outcome {
    // The window is computed once and not for each row, but cheap math is not worth a kernel.
    let (rows, window) = (real(&[64, 1024])?, real(&[1024])?);
    let costly = fuse(|x: Expr<f32>, w: Expr<f32>| x * w.cos().exp());
    assert_passes(costly.explain((&rows, &window)), 2);
    assert_passes(fuse(|x: Expr<f32>, w: Expr<f32>| x * (w + 1.0)).explain((&rows, &window)), 1);
    let (x, w) = (rows.to_vec()?, window.to_vec()?);
    let expected: Vec<f64> =
        x.iter().zip(w.iter().cycle()).map(|(&x, &w)| f64::from(x) * f64::from(w).cos().exp()).collect();
    assert_within(&costly.apply((&rows, &window))?, &expected, 4.0);

    // Written out as one formula, these stencils would have 3²⁰ terms.
    let smooth = fuse(|x: Expr<f64>| (0..20).fold(x, |x, _| (x.roll(0, 1) + x.roll(0, -1)) * 0.25 + x * 0.5));
    assert_eq!(
        smooth.apply(&[4.0, 0.0, 0.0, 0.0])?.to_vec()?,
        [1.0 + 0.5f64.powi(19), 1.0, 1.0 - 0.5f64.powi(19), 1.0]
    );
    Ok(())
}

#[vectorize]
fn collatz_steps(mut n: u32) -> u32 {
    let mut steps = 0;
    for _ in 0..200u32 {
        if n <= 1 {
            break;
        }
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn arguments_and_results_take_any_form(_: &Scheme) -> Outcome {
    // Integers, a ufunc with a loop, a number, a result that is an argument, and one that is there twice.
    let function = fuse(|n: Expr<u32>, gain: Expr<f32>| {
        let spectrum = (collatz_steps.apply(n).cast::<f32>() * gain).rfft().re();
        (spectrum, n, spectrum, n.greater(3).sum(..))
    });
    let (first, same, second, count) = function.apply((&[1, 2, 6, 27], 0.5))?;
    assert_eq!((first.to_vec()?, second.to_vec()?), (vec![60.0, -4.0, -52.0], vec![60.0, -4.0, -52.0]));
    assert_eq!((same.to_vec()?, count.item()?), (vec![1, 2, 6, 27], 2));

    let (mut host, mut device) = ([f32::NAN; 6], Array::full(4, f32::NAN)?);
    let both = fuse(|x: Expr<f32>| (x.rfft().re(), x.step_by(0, -1)));
    let mut every_other = omnifft::ViewMut::new(&mut host).step_by(0, -2)?;
    both.apply_into(&[1.0, 2.0, 3.0, 4.0], (&mut every_other, &mut device))?;
    assert_eq!(format!("{host:?} {:?}", device.to_vec()?), "[NaN, -2.0, NaN, -2.0, NaN, 10.0] [4.0, 3.0, 2.0, 1.0]");
    Ok(())
}

fn empty_arrays(_: &Scheme) -> Outcome {
    let none = View::new(&[0f32; 0]);
    assert_eq!(fuse(|x: Expr<f32>| x.rfft().norm_sqr().argmax(-1)).apply(none.clone().reshape([0, 8])?)?.shape(), [0]);
    assert_eq!(fuse(|x: Expr<f32>| x.frames(4, 2).rfft()).apply(&[1.0; 3])?.shape(), [0, 3]);
    let (spectrum, sum) = fuse(|x: Expr<f32>| (x.exp().pad_to(4).rfft().re() + 1.0, x.sum(..))).apply(none)?;
    assert_eq!((spectrum.to_vec()?, sum.item()?), (vec![1.0; 3], 0.0));
    Ok(())
}

fn bad_shapes_and_misuse_are_errors(_: &Scheme) -> Outcome {
    type Body = fn(Expr<f32>) -> Expr<f32>;
    let cases: [(Body, &str); 17] = [
        (|x| x.matmul(x), "cannot be multiplied as matrices"),
        (|x| x.overlap_add(0), "with a hop of 0"),
        (|x| x.sum(0).overlap_add(1), "frames need a shape of [.., frames, samples]"),
        (|x| x.pad_to(2), "too long to be padded to 2"),
        (|x| x.pad(0, usize::MAX, 1), "too large"),
        (|x| x.slice(1, 2..5), "range 2..5 does not fit axis 1"),
        (|x| x.step_by(0, 0), "step cannot be 0"),
        (|x| x.roll(2, 1), "axis 2 is out of range"),
        (|x| x.frames(2, 0), "hop of at least 1"),
        (|x| x.merge_axes(-1), "none to merge it with"),
        (|x| x.concatenate(0, x.swap_axes(0, 1)), "cannot be concatenated"),
        (|x| x + x.swap_axes(0, 1), "cannot be broadcast"),
        (|x| x.fftn([1, -1], Ortho).re(), "name axis 1 twice"),
        (|x| x.slice(1, ..0).fft().re(), "length of at least 1"),
        (|x| x.rfft().irfft(0), "length of at least 1"),
        (|x| x.slice(1, ..0).max_axis(1), "max needs at least one value"),
        (|x| vectorize::repeat(0..2, x, |_: Expr<u32>, x| x.roll(0, 1)), "cannot be inside"),
    ];
    let x = real(&[2, 3])?;
    cases.into_iter().for_each(|(body, message)| assert_invalid(fuse(body).apply(&x), message));
    assert_invalid((|x: Expr<f32>| x.rfft()).apply(&x), "needs `fuse`");
    assert_invalid(fuse(|x: Expr<f32>| x).apply_into(&x, &mut [0.0; 5]), "needs an output of shape [2, 3], got [5]");
    assert_invalid(fuse(|x: Expr<f32>| x).apply(vectorize::Out), "this call has none");
    let huge = fuse(|x: Expr<f32>| x.pad_to(1 << 50).fft().re().slice(1, ..1));
    assert!(matches!(huge.apply(&x), Err(omnifft::Error::OutOfMemory { .. } | omnifft::Error::InvalidArgument(_))));
    Ok(())
}

fn errors_name_their_place(_: &Scheme) -> Outcome {
    let (x, window) = (real(&[100])?, real(&[8])?);
    let line = line!() + 1;
    let frames = |x: Expr<f32>| x.frames(10, 10);
    let product = fuse(|x: Expr<f32>, window: Expr<f32>| (frames(x) * window).rfft()).apply((&x, &window)).map(drop);
    let place = format!("`frames` at {}:{line}:", file!());
    assert_invalid(product.clone(), &format!("[10, 10] from {place}"));
    assert_invalid(product, "[8] from argument 2");
    let slice = fuse(|x: Expr<f32>| frames(x).slice(1, ..11)).apply(&x);
    assert_invalid(slice, &format!("in `slice` at {}:{}:", file!(), line!() - 1));
    Ok(())
}

fn plans_are_cached_by_content(scheme: &Scheme) -> Outcome {
    let scaled = |factor: f32| fuse(move |x: Expr<f32>, gain: Expr<f32>| x.roll(0, 4321) * gain * factor);
    assert_eq!(scaled(2.0).apply((&[1.0, 2.0], 1.0))?.to_vec()?, [4.0, 2.0]);
    assert_eq!(scaled(2.0).apply((&[1.0, 2.0], 3.0))?.to_vec()?, [12.0, 6.0]);
    assert_eq!(scaled(5.0).apply((&[1.0, 2.0], 1.0))?.to_vec()?, [10.0, 5.0]);
    assert_eq!((scheme.stats().plan_hits, scheme.stats().plan_misses), (1, 2));
    Ok(())
}

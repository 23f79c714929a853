//! Transforms that share a GPU's kernel, against the same steps one by one on rustfft.

use omnifft::Norm::{Backward, Ortho};
use omnifft::prelude::*;
use omnifft::{Array, Complex32, Expr, Scheme, Signal, TrigType, explain, fuse};
use omnifft_tests::{
    NO_CACHE, NO_OPTIMISER, ON_OCLGRIND, Outcome, ROOMY, Tests, UNOPTIMISED, add, assert_within, noise_array,
};

type Complex = Expr<Complex32>;
type Real = Expr<f32>;

/// Oclgrind with room for one line of 181 points in `f64`, and hardly more.
const TIGHT: &[(&str, &str)] =
    &[("OMNIFFT_OPENCL_LIMITS", "local_memory=4096,work_items=64"), ON_OCLGRIND, NO_OPTIMISER, NO_CACHE];

pub fn add(tests: &mut Tests) {
    tests.add_child("chains::oclgrind_finds_no_race_in_planes", ROOMY, |_| check_planes(6, 8));
    tests.add_child("chains::oclgrind_finds_no_race_in_lines", ROOMY, |_| check_lines(24));
    tests.add_child("chains::oclgrind_finds_no_race_in_long_real_lines", UNOPTIMISED, |_| check_long_real_lines(630));
    tests.add_child("chains::one_that_only_just_fits_goes_in_pieces", TIGHT, one_that_only_just_fits_goes_in_pieces);
    add!(tests, ["cuda", "cuda/generated"]: large_blocks_take_one_pass);
    add!(tests, ["opencl"]: a_chain_goes_in_pieces);
}

/// Asserts that `work` is right, and takes at most so many passes.
#[track_caller]
fn check<T: Signal>(passes: usize, work: impl Fn() -> omnifft::Result<Array<T>>) -> String {
    let expected = "rustfft".parse::<Scheme>().unwrap().run(|| work()?.to_vec()).unwrap();
    let (result, explanation) = explain(&work);
    assert_within(&result.unwrap(), &expected, 16.0);
    assert!(explanation.passes() <= passes, "{explanation}");
    explanation.to_string()
}

fn check_planes(rows: usize, columns: usize) -> Outcome {
    let (plane, shape) = ([-2, -1], [5, rows, columns]);
    let project = fuse(|object: Complex, probe: Complex, measured: Real| {
        let z = (object * probe).fftn(plane, Backward);
        z.scale(measured / (z.norm() + 1.0)).ifftn(plane, Backward)
    });
    check(1, || project.apply((&noise_array(&shape, 1)?, &noise_array(&shape[1..], 2)?, &noise_array(&shape, 3)?)));

    let peaks = fuse(|x: Real, mask: Real| {
        let spectrum = x.rfftn(plane, Ortho).fftshift(-2).scale(mask).ifftshift(-2);
        spectrum.irfftn(plane, columns, Ortho).max_axis(-1)
    });
    check(1, || peaks.apply((&noise_array(&shape, 1)?, &noise_array(&[rows, columns / 2 + 1], 2)?)));

    // The planes are interleaved, and the first rows are left out.
    let coloured = fuse(|x: Complex| x.pad(0, 2, 0).fftn([0, 1], Backward).norm_sqr());
    check(1, || coloured.apply(&noise_array(&[rows / 2, 8, 19], 1)?));

    // Each row needs its neighbour, so a block is a plane although both transforms run along rows.
    let sheared = fuse(|x: Complex| {
        let spectrum = x.fft();
        (spectrum + spectrum.roll(1, 1)).ifft()
    });
    check(1, || sheared.apply(&noise_array(&shape, 1)?));
    Ok(())
}

fn check_lines(len: usize) -> Outcome {
    let envelope = fuse(|x: Real, h: Complex| (x.rfft() * h).pad_to(len).ifft().norm());
    check(1, || envelope.apply((&noise_array(&[7, len], 1)?, &noise_array(&[len / 2 + 1], 2)?)));

    let resample = fuse(|x: Complex| {
        let spectrum = x.fft();
        spectrum.slice(-1, ..len / 4).concatenate(-1, spectrum.slice(-1, len - len / 4..)).ifft()
    });
    check(1, || resample.apply(&noise_array(&[len], 1)?));
    check(1, || resample.apply(&noise_array(&[2, 3, len], 1)?));

    let down_columns = fuse(|x: Real| x.rfftn(0, Ortho).irfftn(0, len / 2, Ortho));
    check(1, || down_columns.apply(&noise_array(&[len, 9], 1)?));

    let cepstrum = fuse(|x: Real| (x.rfft().norm_sqr() + 1.0).ln().slice(-1, 1..).dct(TrigType::II));
    check(1, || cepstrum.apply(&noise_array(&[3, len], 1)?));

    // What is handed on is wider than the transforms' own reals.
    let differences = fuse(|x: Real| {
        let wide = x.rfft().irfft(len + 2).cast::<f64>();
        (wide.slice(-1, 2..) + wide.slice(-1, ..len)).cast::<f32>().rfft()
    });
    check(1, || differences.apply(&noise_array(&[5, len], 1)?));

    let time_loop = fuse(|mut u: Complex, gain: Complex| {
        for _ in 0..5 {
            u = ((u * Expr::cis(u.norm_sqr() * 0.01)).fft() * gain).ifft();
        }
        u
    });
    // On longer lines, the steps are estimated to be quicker apart.
    let len = len.min(256);
    check(3, || time_loop.apply((&noise_array(&[3, len], 1)?, &noise_array(&[len], 2)?)));
    Ok(())
}

/// A length that takes two passes.
fn check_long_real_lines(len: usize) -> Outcome {
    let convolve = fuse(|x: Real, h: Complex| (x.pad_to(2 * len).rfft() / (h + 3.0)).irfft(2 * len).slice(-1, ..len));
    check(3, || convolve.apply((&noise_array(&[3, len], 1)?, &noise_array(&[len + 1], 2)?)));

    let mean_size = fuse(|x: Real| x.rfft().norm().mean(-1));
    check(2, || mean_size.apply(&noise_array(&[3, 2 * len], 1)?));
    Ok(())
}

fn large_blocks_take_one_pass(_: &Scheme) -> Outcome {
    check_planes(64, 128)?;
    check_lines(2000)?;
    check_long_real_lines(1 << 16)
}

fn a_chain_goes_in_pieces(scheme: &Scheme) -> Outcome {
    let mean = fuse(|x: Complex, gain: Real| (x.fftn([-2, -1], Ortho).norm_sqr() * gain).mean(0));
    let in_pieces = scheme.with_piece_bytes(16 << 10);
    let text =
        in_pieces.run(|| check(5, || mean.apply((&noise_array(&[128, 8, 16], 1)?, &noise_array(&[128, 1, 1], 2)?))));
    assert!(text.contains("blocks") && text.contains("in pieces"), "{text}");
    Ok(())
}

fn one_that_only_just_fits_goes_in_pieces(scheme: &Scheme) -> Outcome {
    let function = fuse(|x: Expr<f64>| x.rfft().norm_sqr().rfft().mean(1));
    let columns = noise_array::<f64>(&[360, 3], 1)?;
    let apply = |scheme: Scheme| scheme.run(|| function.apply(columns.transpose()));
    assert_within(&apply(scheme.with_piece_bytes(1024))?, &apply("rustfft".parse()?)?.to_vec()?, 16.0);
    Ok(())
}

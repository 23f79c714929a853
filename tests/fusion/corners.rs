//! Functions for which a shortcut of the planner's would give a wrong result, or none.

use omnifft::prelude::*;
use omnifft::signal::Segments;
use omnifft::{Array, Complex64, Error, Expr, Scheme, View, fft, fuse, vectorize};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close, assert_close_after, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu", "fftw", "cuda", SMALL_OPENCL]:
        two_slices_of_a_transform_meet,
        a_constant_result_keeps_its_shape,
        a_loop_never_sees_padding,
    );
    add!(tests, ["cpu", "fftw", "cuda", "opencl"]: a_short_first_axis_does_not_unbound_scratch);
    add!(tests, ["cpu"]: a_sum_over_all_axes_takes_its_product);
    add!(tests, ["cpu"]: long_chains_are_planned, unread_rows_of_a_merge_are_skipped, an_absurd_length_is_an_error);
}

fn a_sum_over_all_axes_takes_its_product(scheme: &Scheme) -> Outcome {
    let (ones, dot) = (Array::full([512, 512], 1f32)?, fuse(|x: Expr<f32>, y: Expr<f32>| (x * y).sum([0, 1])));
    let (sum, steps) = scheme.with_piece_bytes(1 << 15).run(|| omnifft::explain(|| dot.apply((&ones, &ones))));
    assert_eq!(steps.passes(), 1, "{steps}");
    assert_eq!(sum?.item()?, 262_144.0);
    Ok(())
}

fn two_slices_of_a_transform_meet(_: &Scheme) -> Outcome {
    let x = noise::<Complex64>(16, 1);
    let bins = fft::fft(&x)?.to_vec()?;
    let sums = fuse(|x: Expr<Complex64>| {
        let bins = x.fft();
        let [first, second] = [..8, ..12].map(|range| bins.slice(0, range));
        (first + bins.slice(0, 8..), first.roll(0, 2) + second.roll(0, 2).slice(0, ..8))
    });
    let (halves, rolled) = sums.apply(&x)?;
    assert_close(&halves, &Vec::from_iter((0..8).map(|k| bins[k] + bins[k + 8])), 16);
    assert_close(&rolled, &Vec::from_iter((0..8).map(|k| bins[(k + 6) % 8] + bins[(k + 10) % 12])), 16);
    let alone = fuse(|x: Expr<Complex64>| {
        x.fft().slice(0, ..4).roll(0, 1).slice(0, 1..) + x.fft().slice(0, ..3).roll(0, 1).roll(0, 2)
    });
    assert_close(&alone.apply(&x)?, &Vec::from_iter((0..3).map(|k| bins[k] * 2.0)), 16);
    Ok(())
}

fn a_constant_result_keeps_its_shape(_: &Scheme) -> Outcome {
    let (row, column) = (Array::full(3, 2.0f64)?, Array::full([2, 1], 5.0f64)?);
    let folded = fuse(|x: Expr<f64>, y: Expr<f64>| {
        let never = x.less(y) & false;
        (x.im(), x.powi(0).sum(0), x.less(y).select(x, x), !never, x.with_im(y).re(), never.select(y, 1.0))
    });
    let (zeros, count, same, always, real, ones) = folded.apply((&row, &column))?;
    assert_eq!((zeros.to_vec()?, count.item()?, always.to_vec()?), (vec![0.0; 3], 3.0, vec![true; 6]));
    assert_eq!([same.to_vec()?, real.to_vec()?, ones.to_vec()?], [[2.0; 6], [2.0; 6], [1.0; 6]]);
    Ok(())
}

/// In effect, never ends for 0.
#[vectorize]
fn doublings(x: f64) -> f64 {
    let (mut size, mut count) = (x.abs(), 0.0);
    for _ in 0..u64::MAX {
        if size >= 8.0 {
            break;
        }
        size *= 2.0;
        count += 1.0;
    }
    count
}

fn a_loop_never_sees_padding(_: &Scheme) -> Outcome {
    let x = [1.0, 2.0, 4.0];
    let padded = fuse(|x: Expr<f64>| (doublings(x).pad(0, 1, 1), doublings(x).pad_to(8).rfft().slice(0, ..1).re()));
    let (counts, sum) = padded.apply(&x)?;
    assert_eq!((counts.to_vec()?, sum.to_vec()?), (vec![0.0, 3.0, 2.0, 1.0, 0.0], vec![6.0]));
    let first_bin = fuse(|x: Expr<f64>| doublings(x.rfft().slice(0, ..1).re()));
    assert_eq!(first_bin.apply(&[0.25; 8])?.to_vec()?, [2.0]);
    Ok(())
}

fn a_short_first_axis_does_not_unbound_scratch(scheme: &Scheme) -> Outcome {
    const LEN: usize = 1 << 16;
    let (samples, segments) = (noise::<f64>(2 * LEN, 1), Segments::new(64));
    let stereo = View::new(&samples).reshape([2, LEN])?;
    let (both, explanation) =
        scheme.clone().with_piece_bytes(1 << 15).run(|| omnifft::explain(|| segments.welch(&stereo)));
    let text = explanation.to_string();
    assert!(text.contains("the 2047 rows in pieces") && !text.contains("no axis can be cut"), "{text}");
    let apart = [segments.welch(&samples[..LEN])?.to_vec()?, segments.welch(&samples[LEN..])?.to_vec()?];
    assert_close_after(&both?, &apart.concat(), &[64; 2]);
    Ok(())
}

fn long_chains_are_planned(_: &Scheme) -> Outcome {
    let x = noise::<Complex64>(16, 1);
    let turned = |z: Expr<Complex64>| (0..1600).fold(z, |z, _| -z.roll(0, 1));
    assert_close(&fuse(|x: Expr<Complex64>| turned(turned(x).fft()).ifft()).apply(&x)?, &x, 16);
    Ok(())
}

fn unread_rows_of_a_merge_are_skipped(_: &Scheme) -> Outcome {
    let x = noise::<Complex64>(8, 1);
    let start = fuse(|x: Expr<Complex64>| x.fft().merge_axes(0).slice(0, 3..20));
    let bins = fft::fft(&x)?.to_vec()?.repeat(3);
    assert_close(&start.apply(View::new(&x).broadcast([1 << 40, 8])?)?, &bins[3..20], 8);
    Ok(())
}

fn an_absurd_length_is_an_error(_: &Scheme) -> Outcome {
    let result = fuse(|x: Expr<Complex64>| x.pad_to(1 << 50).fft()).apply(&[Complex64::ONE]);
    assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    Ok(())
}

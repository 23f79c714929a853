//! Functions that run in place, add to an output, call one another, or are prepared.

use omnifft::prelude::*;
use omnifft::vectorize::Out;
use omnifft::{Array, Complex32, Expr, Plan, Scheme, Strides, View, ViewMut, fuse};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close_after, assert_invalid, assert_within, noise};

const SCHEMES: [&str; 5] = ["cpu", "simd:3", "fftw", "cuda", SMALL_OPENCL];

pub fn add(tests: &mut Tests) {
    add!(tests, SCHEMES: in_place_is_as_out_of_place, outputs_take_sums_and_turns, prepared_calls_give_the_same);
    add!(tests, ["mirror", "cuda"]: host_data_streams_in_place);
    add!(tests, ["cpu"]: functions_call_functions, prepared_calls_refuse_other_operands, time_loops_grow_in_proportion);
}

type Body = fn(Expr<f32>) -> Expr<f32>;

/// They read the element that they write, its row, the next row, a column, and everything.
const BODIES: [Body; 6] = [
    |x| x * x + 1.0,
    |x| (x.rfft().conj()).irfft(24) + x,
    |x| x.step_by(0, -1),
    |x| x.roll(0, 1).rfft().irfft(24).sin().rfft().irfft(24),
    |x| x.fftn(0, omnifft::Norm::Ortho).im() + x,
    |x| x - x.mean(..),
];

fn in_place_is_as_out_of_place(scheme: &Scheme) -> Outcome {
    let values = noise::<f32>(70 * 24, 1);
    for body in BODIES {
        let (function, mut state) = (fuse(body), Array::from_data(&values)?.reshape([70, 24])?);
        let expected = function.apply(&state)?.to_vec()?;
        scheme.with_piece_bytes(2048).run(|| function.apply_in_place(Out, &mut state))?;
        assert_within(&state, &expected, 8.0);
    }
    Ok(())
}

fn host_data_streams_in_place(scheme: &Scheme) -> Outcome {
    let limited = scheme.with_memory_limit(1 << 18)?;
    for body in [BODIES[0], BODIES[1], BODIES[2]] {
        let (function, before) = (fuse(body), noise::<f32>(9000 * 24, 1));
        let expected = Scheme::cpu()?.run(|| function.apply(View::new(&before).reshape([9000, 24])?)?.to_vec())?;
        let mut values = before.clone();
        match limited.run(|| function.apply_in_place(Out, &mut ViewMut::new(&mut values).reshape([9000, 24])?)) {
            Ok(()) => assert_within(&values, &expected, 8.0),
            // Rows that change places cannot go in chunks, and are left as they were.
            Err(error) => assert!(values == before && expected[..24] == before[before.len() - 24..], "{error}"),
        }
    }
    Ok(())
}

fn outputs_take_sums_and_turns(_: &Scheme) -> Outcome {
    let (power, mut total) = (fuse(|x: Expr<f32>| x.rfft().norm_sqr()), [1.0f32; 6]);
    let rows = View::new(&[1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0]).reshape([2, 4])?;
    power.add_into(&rows, &mut total)?;
    power.add_into(&rows, &mut total)?;
    assert_eq!(total, [3.0, 3.0, 3.0, 33.0, 1.0, 1.0]);
    assert_invalid(power.add_into(&[1.0; 4], &mut total), "needs an output of shape [3], got [6]");
    power.apply_into(&rows, &mut total)?;
    assert_eq!(total, [1.0, 1.0, 1.0, 16.0, 0.0, 0.0]);

    let (mut u, mut v) = (Array::from_data(&[1, 2, 3])?, Array::from_data(&[10, 20, 30])?);
    let step = fuse(|u: Expr<i32>, gain: Expr<i32>, v: Expr<i32>| (v, u.roll(0, 1) * gain + v));
    step.apply_in_place((Out, 2, Out), (&mut u, &mut v))?;
    assert_eq!((u.to_vec()?, v.to_vec()?), (vec![10, 20, 30], vec![16, 22, 34]));
    assert_invalid(
        fuse(|x: Expr<i32>| x.slice(0, 1..)).apply_in_place(Out, &mut u),
        "needs an output of shape [2], got [3]",
    );
    Ok(())
}

fn functions_call_functions(_: &Scheme) -> Outcome {
    let body = |x: Expr<f32>, gain: Expr<f32>| ((x * gain).rfft().norm_sqr(), x.indices(0).cast::<f32>() + x * 0.0);
    let inner = fuse(body);
    let (nested, flat) =
        (fuse(|x: Expr<f32>| inner.call((x + 1.0, 2.0))), fuse(|x: Expr<f32>| body(x + 1.0, 2.0.into())));
    let x = View::new(&[0.0, 1.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0]).reshape([2, 4])?;
    let (power, rows) = nested.apply(&x)?;
    assert_eq!((power.to_vec()?, rows.shape()), (vec![64.0, 16.0, 0.0, 64.0, 0.0, 0.0], &[2, 4][..]));
    assert_eq!(nested.explain(&x)?.steps(), flat.explain(&x)?.steps());
    assert_invalid(fuse(|x: Expr<f32>| inner.call((x, &[1.0f32]))).apply(&x), "pass the array");
    assert_invalid((|x: Expr<f32>| inner.call((x, x))).apply(&x), "needs `fuse`");
    Ok(())
}

fn prepared_calls_give_the_same(_: &Scheme) -> Outcome {
    let filter = fuse(|x: Expr<f32>, h: Expr<Complex32>, gain: Expr<f32>| (x.rfft() * h).irfft(64) * gain);
    let (x, h) = (Array::from_data(&noise::<f32>(193, 1))?, Array::from_data(&noise::<Complex32>(33, 2))?);
    let mut y = Array::zeros([3, 64])?;
    let mut call = filter.prepare((x.slice(0, ..192)?.reshape([3, 64])?, &h, 1.0), &mut y)?;
    for start in [0, 1] {
        let samples = x.slice(0, start..start + 192)?;
        call.apply_into((&samples, &h, 0.5), &mut y)?;
        assert_eq!(y.to_vec()?, filter.apply((samples.reshape([3, 64])?, &h, 0.5))?.to_vec()?);
    }
    let expected = filter.apply((&y, &h, 2.0))?.to_vec()?;
    filter.prepare((Out, &h, 0.0), &mut y)?.apply_in_place((Out, &h, 2.0), &mut y)?;
    assert_close_after(&y, &expected, &[64; 2]);

    let plan = Plan::<f32>::builder(64).batch(3).build()?;
    let (mut prepared, mut spectra, mut same) = (plan.prepare()?, Array::zeros(99)?, Array::zeros(99)?);
    prepared.fft(&x.slice(0, 1..)?, &mut spectra)?;
    plan.fft(&x.slice(0, 1..)?, &mut same)?;
    assert_eq!(spectra.to_vec()?, same.to_vec()?);
    prepared.ifft_in_place(&mut spectra)?;
    prepared.fft_in_place(&mut spectra)?;
    prepared.ifft(&spectra, &mut y)?;
    assert_close_after(&y, &x.to_vec()?[1..], &[64; 4]);
    Ok(())
}

fn prepared_calls_refuse_other_operands(_: &Scheme) -> Outcome {
    let (function, mut y) = (fuse(|x: Expr<f32>, gain: Expr<f32>| x.roll(0, 1) * gain), [7.0; 4]);
    let mut call = function.prepare((&[0.0; 4], 1.0), &mut y)?;
    assert_invalid(
        call.apply_into((&[0.0; 5], 1.0), &mut y),
        "operand 1 of the call was prepared as an array of f32 with shape [4]",
    );
    assert_invalid(call.apply_into((View::new(&[0.0; 4]).step_by(0, -1)?, 1.0), &mut y), "strides [-1]");
    assert_invalid(call.apply_into((&[0.0; 4], &[1.0; 4]), &mut y), "prepared as a number");
    assert_invalid(call.apply_in_place((Out, 1.0), &mut y), "`Out` in the same places");
    assert_eq!(y, [7.0; 4]);
    assert_invalid("mirror".parse::<Scheme>()?.run(|| function.prepare((&[0.0; 4], 1.0), &mut y)), "copies nothing");

    // Frames that overlap can be read, and not written.
    let mut frames = Plan::<f32>::builder(4).batch(2).signal_strides(Strides::new(1, 2)).build()?.prepare()?;
    let mut bins = [Complex32::ZERO; 6];
    frames.fft(&[1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 9.0], &mut bins)?;
    assert_eq!([bins[0].re, bins[3].re], [4.0, 2.0]);
    assert_invalid(frames.ifft(&bins, &mut [0.0; 6]), "overlaps itself");

    let mut empty = Plan::<f32>::builder(4).batch(0).build()?.prepare()?;
    empty.fft(&[0.0; 0], &mut bins[..0])?;
    assert_invalid(empty.fft(&[0.0; 4], &mut bins[..3]), "operand 1");
    Ok(())
}

/// The steps and the scratch of a call.
fn cost(scheme: &Scheme, body: impl Fn(Expr<Complex32>) -> Expr<Complex32>) -> omnifft::Result<(usize, usize)> {
    let (own, x) = (scheme.stream()?, Array::full([4, 1 << 13], Complex32::ONE)?);
    let (result, explanation) = own.run(|| omnifft::explain(|| fuse(&body).apply(&x)));
    result.map(|_| (explanation.steps().len(), own.stats().pooled_bytes))
}

fn time_loops_grow_in_proportion(scheme: &Scheme) -> Outcome {
    let steps: [fn(Expr<Complex32>) -> Expr<Complex32>; 3] = [
        |y| (y.roll(1, 1) + y.roll(1, -1) + y).scale(1.0 / 3.0),
        |y| (y * Expr::cis(y.norm_sqr())).fft().conj().ifft(),
        |y| y + (y.scale(0.01).fft().conj().ifft()),
    ];
    for step in steps {
        let [few, many] = [20, 200].map(|count| cost(scheme, |x| (0..count).fold(x, |y, _| step(y))));
        let (few, many) = (few?, many?);
        assert!(many.0 <= 11 * few.0 && many.1 <= few.1 * 3 / 2, "{few:?} and {many:?}");
    }
    Ok(())
}

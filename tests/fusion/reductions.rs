//! Reductions with their math, matrix products, and totals over pieces, against plain loops.

use omnifft::prelude::*;
use omnifft::signal::Segments;
use omnifft::{Array, Complex32, Complex64, Expr, Scheme, Signal, View, fft, fuse};
use omnifft_tests::{
    Outcome, SMALL_OPENCL, Tests, UNOPTIMISED, add, assert_close_after, assert_within, noise, thinned, widened,
};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu:1", "cpu:3", "cuda", "opencl"]: matrices_multiply, totals_run_over_pieces, frames_add_up);
    add!(tests, ["cpu:1", "cpu:3", "cuda", SMALL_OPENCL]: integers_take_their_math, a_bank_is_one_pass);
    add!(tests, ["simd:1", "simd:3", "cuda", "opencl"]: stores_sum_across_lines);
    add!(tests, ["cpu", "cuda"]: vectors_multiply, a_product_is_not_stored, overlaps_take_little_scratch);
    tests.add_child("reductions::oclgrind_finds_no_race", UNOPTIMISED, |_| {
        check_cross_spectrum([1, 39, 24], 2048)?;
        check_product::<f32>([2, 19, 21, 5])?;
        check_product::<Complex32>([1, 4, 300, 4])
    });
}

fn array<T: Signal>(shape: &[usize], seed: u64) -> omnifft::Result<Array<T>> {
    Array::from_data(&noise(shape.iter().product(), seed))?.reshape(shape)
}

/// A batch of matrices, as they lie and transposed in memory, times one.
fn check_product<T: Signal>([batch, rows, terms, columns]: [usize; 4]) -> Outcome {
    let (a, b) = (array::<T>(&[batch, rows, terms], 1)?, array::<T>(&[columns, terms], 2)?);
    let (wide_a, wide_b) = (widened(&a), widened(&b));
    let dot = |row: &[Complex64], column: &[Complex64]| row.iter().zip(column).map(|(a, b)| a * b).sum::<Complex64>();
    let expected =
        Vec::from_iter(wide_a.chunks(terms).flat_map(|row| wide_b.chunks(terms).map(|column| dot(row, column))));
    let product = fuse(|a: Expr<T>, b: Expr<T>| a.matmul(b));
    let (found, explanation) = omnifft::explain(|| product.apply((&a, b.transpose())));
    assert!(explanation.to_string().contains("matrix product"), "{explanation}");
    assert_within(&found?, &expected, 4.0);

    let backwards = Array::from_data(&a.transpose())?;
    assert_within(&product.apply((backwards.transpose(), b.transpose()))?, &expected, 4.0);
    Ok(())
}

fn matrices_multiply(_: &Scheme) -> Outcome {
    for sizes in thinned([[3, 203, 41, 80], [1, 5, 70_000, 7], [1, 70, 700, 150], [2, 4, 4, 300]], 2) {
        check_product::<f32>(sizes)?;
    }
    check_product::<Complex64>([2, 37, 333, 9])?;
    thinned([[1, 9, 50, 70]], 1).try_for_each(check_product::<Complex32>)
}

fn vectors_multiply(_: &Scheme) -> Outcome {
    let product = fuse(|a: Expr<f64>, b: Expr<f64>| a.matmul(b));
    let matrix = View::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).reshape([2, 3])?;
    assert_eq!(product.apply((&matrix, &[1.0, 0.0, -1.0]))?.to_vec()?, [-2.0, -2.0]);
    assert_eq!(product.apply((&[1.0, -1.0], &matrix))?.to_vec()?, [-3.0; 3]);
    assert_eq!(product.apply((&[1.0, 2.0], &[3.0, 4.0]))?.item()?, 11.0);
    let none = View::new(&[0.0; 0]);
    assert_eq!(product.apply((none.clone().reshape([2, 0])?, none.reshape([0, 1])?))?.to_vec()?, [0.0; 2]);
    Ok(())
}

fn integers_take_their_math(_: &Scheme) -> Outcome {
    let (rows, columns) = (70, 300);
    let value = |row: i32, column: i32| (row * 37 + 11) % 101 * ((column * 53) % 89 - 40);
    let a = Vec::from_iter((0..rows).map(|row| (row * 37 + 11) % 101));
    let b = Vec::from_iter((0..columns).map(|column| (column * 53) % 89 - 40));
    let function = fuse(|a: Expr<i32>, b: Expr<i32>| {
        let table = (a.new_axis(1) * b).pad(1, 0, 1);
        (table.sum(0), table.argmax(1), table.min_axis(..))
    });
    let (results, explanation) = omnifft::explain(|| function.apply((&a, &b)));
    let (sums, peaks, least) = results?;
    let column_sum = |column| (0..rows).map(|row| i64::from(value(row, column))).sum();
    assert_eq!(sums.to_vec()?, Vec::from_iter((0..columns).map(column_sum).chain([0])));
    let peak = |row| (0..columns).rev().max_by_key(|&column| value(row, column)).unwrap() as u64;
    assert_eq!(peaks.to_vec()?, Vec::from_iter((0..rows).map(peak)));
    assert_eq!(least.item()?, -40 * a.iter().max().unwrap());
    assert!(explanation.steps().iter().all(|step| step.contains("with its math")), "{explanation}");
    Ok(())
}

fn totals_run_over_pieces(scheme: &Scheme) -> Outcome {
    // Each row is an impulse, whose spectrum is flat. Summed one by one in `f32`, these would be off in the fifth digit.
    let (rows, mut impulses) = (if scheme.is_host() { 20_001 } else { 301 }, Vec::new());
    (0..rows)
        .for_each(|row| impulses.extend([if row % 100 == 77 { 0.3 } else { 0.1 }, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]));
    let function = fuse(|x: Expr<f32>| {
        let spectra = x.fft();
        (spectra.sum(0), spectra.re().argmax(0), spectra.swap_axes(0, 1).matmul(spectra))
    });
    let rows_of = View::new(&impulses).reshape([rows, 8])?;
    let (results, explanation) = scheme.with_piece_bytes(64).run(|| omnifft::explain(|| function.apply(rows_of)));
    let (sums, peaks, products) = results?;
    assert!(explanation.to_string().contains("in pieces"), "{explanation}");
    let total = |power: i32| impulses.iter().map(|&value| f64::from(value).powi(power)).sum::<f64>();
    assert_within(&sums, &[total(1); 8], 2.0);
    assert_within(&products, &[total(2); 64], 8.0);
    assert_eq!(peaks.to_vec()?, [77; 8]);
    Ok(())
}

/// The mean cross spectrum of two channels' frames, with a band cut out of it.
fn check_cross_spectrum(shape @ [channels, frames, len]: [usize; 3], piece_bytes: usize) -> Outcome {
    let (x, y, bins) = (array::<f32>(&shape, 1)?, array::<f32>(&shape, 2)?, len / 2 + 1);
    let options = fft::options().scheme(&"rustfft".parse()?);
    let (first, second) = (widened(&options.rfft(&x)?), widened(&options.rfft(&y)?));
    let mean = |channel: usize, bin: usize| {
        let each = (0..frames).map(|frame| (channel * frames + frame) * bins + bin);
        each.map(|at| first[at] * second[at].conj()).sum::<Complex64>() / frames as f64
    };
    let expected = Vec::from_iter((0..channels).flat_map(|channel| (0..bins - 2).map(move |bin| mean(channel, bin))));
    let function = fuse(|x: Expr<f32>, y: Expr<f32>| (x.rfft() * y.rfft().conj()).slice(-1, ..bins - 2).mean(-2));
    let (found, explanation) =
        Scheme::current()?.with_piece_bytes(piece_bytes).run(|| omnifft::explain(|| function.apply((&x, &y))));
    assert!(explanation.to_string().contains("sum across lines"), "{shape:?}: {explanation}");
    assert_close_after(&found?, &expected, &[len; 2]);
    Ok(())
}

fn stores_sum_across_lines(_: &Scheme) -> Outcome {
    let cases = [([1, 1003, 64], 1 << 16), ([3, 45, 1000], 1 << 20), ([1, 130, 4096], 1 << 20), ([5, 37, 37], 1 << 15)];
    thinned(cases, 3).try_for_each(|(shape, piece_bytes)| check_cross_spectrum(shape, piece_bytes))
}

/// Frames that a transform makes piece by piece. The first are fewer than the hops in one.
fn frames_add_up(scheme: &Scheme) -> Outcome {
    for [count, len, hop] in thinned([[21, 64, 2], [50, 64, 16], [9, 40, 3]], 3) {
        let frames = array::<f32>(&[count, len], 1)?;
        let mut expected = vec![Complex64::ZERO; (count - 1) * hop + len];
        widened(&frames).iter().enumerate().for_each(|(at, value)| expected[at / len * hop + at % len] += value);
        let function = fuse(|x: Expr<f32>| x.rfft().irfft(len).overlap_add(hop));
        assert_close_after(&scheme.with_piece_bytes(512).run(|| function.apply(&frames))?, &expected, &[len; 2]);
    }
    Ok(())
}

fn a_bank_is_one_pass(scheme: &Scheme) -> Outcome {
    let bank = fuse(|x: Expr<Complex32>, taps: Expr<f32>| {
        x.frames(256, 64).frames(64, 64).scale(taps).sum(-2).fft().norm_sqr().argmax(-1)
    });
    let explanation = bank.explain((&array(&[1 << 12], 1)?, &array(&[4, 64], 2)?))?;
    assert_eq!(explanation.passes(), 1, "{scheme}: {explanation}");
    Ok(())
}

/// The memory that `work` leaves in the pool of a scheme of its own.
fn pooled<R>(scheme: &Scheme, work: impl FnOnce() -> omnifft::Result<R>) -> omnifft::Result<usize> {
    let own = scheme.stream()?.with_piece_bytes(1 << 20);
    own.run(work)?;
    Ok(own.stats().pooled_bytes)
}

fn a_product_is_not_stored(scheme: &Scheme) -> Outcome {
    let (a, b) = (array::<f32>(&[460, 1025], 1)?, array::<f32>(&[128, 1025], 2)?);
    for distances in [false, true] {
        let function = fuse(|a: Expr<f32>, b: Expr<f32>| {
            let sums = if distances { (a.new_axis(1) - b).abs() } else { a.new_axis(1) * b }.sum(-1);
            sums - sums.max_axis(..)
        });
        let bytes = pooled(scheme, || function.apply((&a, &b)))?;
        assert!(bytes < 4 << 20, "{bytes}");
    }
    Ok(())
}

fn overlaps_take_little_scratch(scheme: &Scheme) -> Outcome {
    let welch = |samples: usize| {
        let signal = array::<f32>(&[samples], 1)?;
        pooled(scheme, || Segments::new(1 << 14).overlap((1 << 14) - 16).welch(&signal))
    };
    let (few, many) = (welch(20_000)?, welch(60_000)?);
    assert!(many <= few + few / 8 && many < 4 << 20, "{few} and {many}");

    let (samples, segments) = (array::<f32>(&[20], 1)?, Segments::new(1 << 13).overlap((1 << 13) - 1));
    let spectra = segments.stft(&samples)?;
    let bytes = pooled(scheme, || segments.istft::<f32>(&spectra))?;
    assert!(bytes < 4 * spectra.len() * size_of::<Complex32>(), "{bytes}");
    assert_within(&segments.istft::<f32>(&spectra)?, &samples.to_vec()?, 16.0);
    Ok(())
}

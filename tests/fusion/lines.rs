//! Lookups, running sums, medians and padding, against plain loops over ndarray's lanes.

use fastrand::Rng;
use omnifft::ndarray::{ArrayD, ArrayView1, Axis, IxDyn};
use omnifft::prelude::*;
use omnifft::vectorize::{self, Out, cumsum, find, median, median_axis, moving_sum, pad_with, take, take_along};
use omnifft::{Array, Complex32, Complex64, Element, Expr, KeepDims, PadMode, Scheme, View, fuse};
use omnifft_tests::{Outcome, SMALL_DEVICES, Tests, UNOPTIMISED, add, assert_invalid, assert_within, noise, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, SMALL_DEVICES: sums_run_along_any_axis, medians_are_the_middle, take_is_numpys, padding_is_numpys);
    add!(tests, SMALL_DEVICES: only_what_passes_is_found, axes_are_kept_and_stacked, a_window_forgets_what_has_left_it);
    add!(tests, ["cpu:2", "cuda", "opencl"]: long_lines_are_right_and_repeat_their_bits);
    add!(tests, ["cpu", "mirror:1", "cuda"]: lines_go_in_pieces_and_in_place);
    tests.add_child("lines::oclgrind_finds_no_race", UNOPTIMISED, |scheme| {
        sums_run_along_any_axis(scheme).and_then(|()| medians_are_the_middle(scheme))?;
        // One line that is long enough to be cut into segments.
        let line = whole_numbers(&[17_000], 1);
        assert_eq!(median(&line)?.item()?, middle(line.iter().copied()));
        Ok(())
    });
}

/// Shapes, each with an axis: a row, columns, a middle axis, and the corners.
const CASES: [(&[usize], usize); 7] =
    [(&[3, 500], 1), (&[61, 9], 0), (&[2, 12, 3], 1), (&[1], 0), (&[4, 1], 1), (&[0, 5], 1), (&[2, 0], 1)];

/// Small whole numbers, whose sums are exact in any order.
fn whole_numbers(shape: &[usize], seed: u64) -> ArrayD<f32> {
    let mut random = Rng::with_seed(seed);
    ArrayD::from_shape_simple_fn(IxDyn(shape), || random.i8(..).into())
}

/// `data` with each line along `axis` replaced by the `len` values that `line` makes of it.
fn by_lines<T, U: Clone + Default>(
    data: &ArrayD<T>,
    (axis, len): (usize, usize),
    line: impl Fn(ArrayView1<'_, T>, usize) -> U,
) -> ArrayD<U> {
    let mut shape = data.shape().to_vec();
    shape[axis] = len;
    let mut result = ArrayD::default(IxDyn(&shape));
    for (from, mut to) in data.lanes(Axis(axis)).into_iter().zip(result.lanes_mut(Axis(axis))) {
        to.indexed_iter_mut().for_each(|(at, value)| *value = line(from.view(), at));
    }
    result
}

#[track_caller]
fn assert_same<T: Element>(actual: omnifft::Result<Array<T>>, expected: &ArrayD<T>) {
    assert_eq!(&actual.unwrap().to_ndarray().unwrap(), expected);
}

fn sums_run_along_any_axis(_: &Scheme) -> Outcome {
    for (shape, axis) in CASES {
        let (data, len) = (whole_numbers(shape, 1), shape[axis]);
        let sums = by_lines(&data, (axis, len), |line, at| line.iter().take(at + 1).sum::<f32>());
        assert_same(cumsum(&data, axis as isize), &sums);
        assert_same(cumsum(&data.mapv(|x| x as i8), axis as isize), &sums.mapv(|x| x as i64));
        let complex = |x: f32| Complex64::new(x.into(), (-2.0 * x).into());
        assert_same(cumsum(&data.mapv(complex), axis as isize), &sums.mapv(complex));
        for window in thinned([10, 1, 3, 12, 60], 2) {
            let count = len.saturating_sub(window - 1);
            let sums = by_lines(&data, (axis, count), |line, at| line.iter().skip(at).take(window).sum());
            assert_same(moving_sum(&data, axis as isize, window), &sums);
        }
    }
    assert_invalid(moving_sum(&[1.0], 0, 0), "at least one element");
    assert_invalid(cumsum(&[1.0], 1), "axis 1");
    Ok(())
}

fn a_window_forgets_what_has_left_it(_: &Scheme) -> Outcome {
    let mut samples = [0.25f32; 100];
    (samples[5], samples[60]) = (1e30, f32::NAN);
    let sums = moving_sum(&samples, 0, 20)?.to_vec()?;
    assert!(sums[6..41].iter().chain(&sums[61..]).all(|&sum| sum == 5.0), "{sums:?}");
    assert!(sums[..6].iter().all(|&sum| sum == 1e30) && sums[41..61].iter().all(|sum| sum.is_nan()));
    Ok(())
}

fn middle(values: impl Iterator<Item = f32>) -> f32 {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f32::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

fn medians_are_the_middle(_: &Scheme) -> Outcome {
    for (shape, axis) in CASES.into_iter().take(6) {
        let data = whole_numbers(shape, 2);
        let expected = by_lines(&data, (axis, 1), |line, _| middle(line.iter().copied()));
        assert_same(median_axis(&data, KeepDims(axis as isize)), &expected);
    }
    let data = whole_numbers(&[4, 3, 5], 3);
    let expected = Vec::from_iter(data.axis_iter(Axis(1)).map(|plane| f64::from(middle(plane.iter().copied()))));
    assert_eq!(median_axis(&data.mapv(|x| x as i16), [2, 0])?.to_vec()?, expected);
    let of = |values: &[f32]| median(values).and_then(|median| median.item());
    assert_eq!(
        [of(&[f32::MAX, f32::MAX / 2.0])?, of(&[f32::INFINITY, -1e-40, f32::NEG_INFINITY])?],
        [0.75 * f32::MAX, -1e-40]
    );
    assert!(of(&[1.0, -f32::NAN, 2.0])?.is_nan() && of(&[])?.is_nan());
    Ok(())
}

fn take_is_numpys(_: &Scheme) -> Outcome {
    for (shape, axis) in CASES {
        let (data, len) = (whole_numbers(shape, 4), shape[axis] as i32);
        let indices = [0, -1, len - 1, len, -len, -len - 1, 2, i32::MIN];
        let pick = |line: ArrayView1<'_, f32>, index: i32| {
            line.get(if index < 0 { index + len } else { index } as usize).copied().unwrap_or(0.0)
        };
        let expected = by_lines(&data, (axis, 8), |line, at| pick(line, indices[at]));
        let grid = [&shape[..axis], &[2, 4], &shape[axis + 1..]].concat();
        let taken = take(&data, axis as isize, &View::new(&indices).reshape([2, 4])?);
        assert_same(taken, &expected.to_shape(grid)?.to_owned());
        // Each element names a place in its own line.
        let own = by_lines(&data, (axis, shape[axis]), |line, at| pick(line, line[at] as i32));
        assert_same(take_along(&data, axis as isize, &data.mapv(|x| x as i8)), &own);
    }
    let wide = [Complex64::ONE, Complex64::I];
    assert_eq!(take(&wide, 0, &[1, u64::MAX, 0])?.to_vec()?, [Complex64::I, Complex64::ZERO, Complex64::ONE]);
    let by_number = fuse(|x: Expr<bool>, at: Expr<u8>| x.take(0, at));
    assert!(by_number.apply((&[false, true], 1u8))?.item()?);
    let (sorted, values) = ([-1.0f32, 2.0, 2.0, 5.0, f32::NAN], [-2.0, 2.0, 4.0, f32::INFINITY, f32::NAN]);
    assert_eq!(vectorize::search_sorted(&sorted, &values)?.to_vec()?, [0, 3, 3, 4, 5]);
    assert_eq!(vectorize::search_sorted(&[-3i8, 4], &[-4, 0])?.to_vec()?, [0, 1]);
    assert_invalid(take_along(&whole_numbers(&[2, 3], 1), 1, &View::new(&[0; 3]).reshape([3, 1])?), "do not broadcast");
    Ok(())
}

fn padding_is_numpys(_: &Scheme) -> Outcome {
    use PadMode::*;
    // numpy.pad([1, 2, 3], 8, mode)
    let modes = [
        (Edge, "1111111112333333333"),
        (Reflect, "1232123212321232123"),
        (Symmetric, "2112332112332112332"),
        (Wrap, "2312312312312312312"),
    ];
    for (mode, digits) in modes {
        for (before, after) in thinned([(2, 1), (0, 2), (8, 7), (3, 3), (0, 0)], 2) {
            let column = Vec::from_iter(digits[8 - before..11 + after].bytes().flat_map(|digit| [digit - b'0', 0]));
            let padded = pad_with(&View::new(&[1u8, 0, 2, 0, 3, 0]).reshape([3, 2])?, 0, before, after, mode)?;
            assert_eq!(padded.to_vec()?, column, "{mode:?} {before} {after}");
        }
        assert_eq!(pad_with(&[7.0f32], 0, 2, 1, mode)?.to_vec()?, [7.0; 4]);
        assert_invalid(pad_with(&[0u8; 0], 0, 1, 0, mode), "nothing to pad with");
        assert_invalid(pad_with(&[0u8; 2], 0, usize::MAX, 1, mode), "too large");
    }
    Ok(())
}

fn only_what_passes_is_found(scheme: &Scheme) -> Outcome {
    let data = whole_numbers(&[7, 90], 5);
    let (on_device, before) = (Array::from_data(&data)?, scheme.stats().downloaded_bytes);
    let (positions, values) = find(&on_device.transpose(), |x| x.greater(100.0))?;
    assert_eq!(scheme.stats().downloaded_bytes - before, if scheme.is_host() { 0 } else { 8 }, "the count");
    let expected: (Vec<u64>, Vec<f32>) = (0..).zip(data.t().iter().copied()).filter(|&(_, x)| x > 100.0).unzip();
    assert_eq!((positions.to_vec()?, values.to_vec()?), expected);
    assert!(find(&data, |x| x.greater(200.0))?.0.is_empty() && find(&[0u8; 0], |x| x.equal(0))?.1.is_empty());

    // Few detections are counted by blocks first.
    let mut sparse = vec![0u8; 2 * 1001];
    [0, 1, 500, 1000, 1001 + 40].into_iter().for_each(|at| sparse[at] = 1);
    let five = fuse(|x: Expr<u8>| x.find(x.equal(1), 5).1).apply(View::new(&sparse).reshape([2, 1001])?)?;
    assert_eq!(five.to_vec()?, [0, 1, 500, 1000, 1001, 40, 1001, 1001, 1001, 1001]);

    // A test for each row is broadcast along it.
    let first_two = fuse(|x: Expr<i32>, least: Expr<i32>| x.find(x.greater_equal(least), 2));
    let by_row = fuse(|x: Expr<i32>, passes: Expr<bool>| x.find(passes, 1).0);
    let rows = View::new(&[5, 1, 7, 9, 1, 1, 6, 1]).reshape([2, 4])?;
    let (counts, positions, values) = first_two.apply((&rows, 5))?;
    assert_eq!(
        (counts.to_vec()?, positions.to_vec()?, values.to_vec()?),
        (vec![3, 1], vec![0, 2, 2, 4], vec![5, 7, 6, 0])
    );
    assert_eq!(by_row.apply((&rows, View::new(&[true, false]).reshape([2, 1])?))?.to_vec()?, [4, 0]);
    Ok(())
}

fn axes_are_kept_and_stacked(_: &Scheme) -> Outcome {
    let data = whole_numbers(&[2, 3, 4], 6);
    let sums = data.sum_axis(Axis(2)).sum_axis(Axis(0)).to_shape(vec![1, 3, 1])?.to_owned();
    assert_same(vectorize::sum_axis(&data, KeepDims([-1, 0])), &sums);
    assert_same(fuse(|x: Expr<f32>| x - x.sum(KeepDims([-1, 0]))).apply(&data), &(&data - &sums));
    assert_eq!(fuse(|x: Expr<f32>| x.argmax(KeepDims(..))).apply(&data)?.shape(), [1, 1, 1]);
    assert_eq!(vectorize::max_axis(&[1, 2], KeepDims(0))?.shape(), [1]);

    let parts = [1.0, 2.0, 3.0, 4.0].map(|factor| &data * factor);
    for (axis, own) in [(-1, 3), (1, 1)] {
        let expected = omnifft::ndarray::stack(Axis(own), &parts.each_ref().map(|part| part.view()))?;
        assert_same(vectorize::stack(&parts, axis), &expected);
        assert_same(fuse(|x: Expr<f32>| x.stack(axis, &[x * 2.0, x * 3.0, x * 4.0])).apply(&data), &expected);
    }
    assert_invalid(vectorize::stack(&[vec![1], vec![1, 2]], 0), "one shape");

    let pairs = vectorize::iq::<f32, _>(&[1i16, -2, i16::MIN, 4])?.to_vec()?;
    assert_eq!(pairs, [Complex32::new(1.0, -2.0), Complex32::new(-32768.0, 4.0)]);
    assert_invalid(vectorize::iq::<f32, _>(&[1u8, 2, 3]), "even length");
    Ok(())
}

fn long_lines_are_right_and_repeat_their_bits(_: &Scheme) -> Outcome {
    let samples = noise::<f32>(300_001, 1);
    let running = samples.iter().scan(0.0, |sum, &sample| {
        *sum += f64::from(sample);
        Some(*sum)
    });
    let sums = cumsum(&samples, 0)?;
    assert_within(&sums, &Vec::from_iter(running), 2.0);
    assert!(sums.to_vec()? == cumsum(&samples, 0)?.to_vec()?);
    let rows = View::new(&samples[1..]).reshape([2, 150_000])?;
    let expected = Vec::from_iter(samples[1..].chunks(150_000).map(|row| middle(row.iter().copied())));
    assert_eq!(median_axis(&rows, -1)?.to_vec()?, expected);
    Ok(())
}

fn lines_go_in_pieces_and_in_place(scheme: &Scheme) -> Outcome {
    let function = fuse(|x: Expr<f32>| {
        let sums = (x - x.median(KeepDims(-1))).cumsum(-1);
        sums.take_along(-1, x.abs().cast::<u8>() % 20) + x.take(0, x.slice(0, ..1).argmax(-1))
    });
    let mut data = Array::from_data(&whole_numbers(&[45, 21], 7))?;
    let (whole, small) = (function.apply(&data)?.to_vec()?, scheme.with_piece_bytes(1024));
    assert!(small.run(|| function.explain(&data))?.to_string().contains("in pieces"));
    assert_eq!(small.run(|| function.apply(&data))?.to_vec()?, whole);
    small.run(|| function.apply_in_place(Out, &mut data))?;
    assert_eq!(data.to_vec()?, whole);
    Ok(())
}

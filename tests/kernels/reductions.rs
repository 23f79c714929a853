//! The built-in reductions, and those of any ufunc.

use omnifft::prelude::*;
use omnifft::vectorize::{
    argmax, argmax_axis, argmin, argmin_axis, max, max_axis, mean, mean_axis, min, sum, sum_axis,
};
use omnifft::{Array, Complex64, Expr, Scheme, View, vectorize};
use omnifft_tests::{DEVICES, Outcome, SMALL_DEVICES, Tests, add, assert_invalid, c, noise, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, all: sums, peaks);
    add!(tests, small: bad_calls);
    add!(tests, SMALL_DEVICES: means_and_extremes);
    add!(tests, DEVICES: sums_are_pairwise, any_ufunc, several_axes);
    add!(tests, once: threads_change_no_bit);
}

pub fn sums(_: &Scheme) -> Outcome {
    assert_eq!(sum(&[0.0f32; 0])?.item()?, 0.0);
    assert_eq!(sum(&vec![1.0f32; 100_000])?.item()?, 100_000.0);
    // A running sum in single precision stops at 2^24.
    assert_eq!(sum(&View::new(&[1.0f32]).broadcast([1 << 25])?)?.item()?, 33_554_432.0);
    for shape in thinned([[70, 1025], [1, 8], [3, 100], [5000, 40], [2, 4097]], 3) {
        let values: Vec<Complex64> = (0..shape[0] * shape[1]).map(|k| c((k % 13) as f64, (k % 7) as f64)).collect();
        let matrix = Array::from_data(&values)?.reshape(shape)?;
        let rows: Vec<Complex64> = values.chunks(shape[1]).map(|row| row.iter().sum()).collect();
        let columns: Vec<Complex64> =
            (0..shape[1]).map(|column| values[column..].iter().step_by(shape[1]).sum()).collect();
        assert_eq!((sum_axis(&matrix, -1)?.to_vec()?, sum_axis(&matrix, 0)?.to_vec()?), (rows, columns));
        assert_eq!(sum(&matrix.view().permute([1, 0])?)?.item()?, values.iter().sum());
    }
    Ok(())
}

/// A running sum of these is wrong in the second digit.
fn sums_are_pairwise(_: &Scheme) -> Outcome {
    let tenths = Array::full([1 << 18, 32], 0.1f32)?;
    let close = |sum: f32, len: usize| (f64::from(sum) / (len as f64 * f64::from(0.1f32)) - 1.0).abs() < 3e-7;
    assert!(close(sum(&tenths)?.item()?, 1 << 23));
    assert!(close(sum(&tenths.view().step_by(1, 2)?)?.item()?, 1 << 22));
    assert!(close((|a: Expr<f32>, b: Expr<f32>| a + b).reduce(&tenths)?.item()?, 1 << 23));
    assert!(sum_axis(&tenths, 0)?.to_vec()?.into_iter().all(|sum| close(sum, 1 << 18)));
    Ok(())
}

pub fn peaks(_: &Scheme) -> Outcome {
    assert_eq!(argmax(&[1.0, f64::NAN, 2.0, f64::NAN])?.item()?, 1);
    assert_eq!(argmax(&[f32::NEG_INFINITY; 40])?.item()?, 0);
    let mut values = vec![-5.0f32; 300_000];
    for (index, value, expected) in
        [(299_999, -1.0, 299_999), (70_001, -1.0, 70_001), (200_000, f32::NAN, 200_000), (9, 7.0, 200_000)]
    {
        values[index] = value;
        assert_eq!(argmax(&values)?.item()?, expected);
    }
    let matrix = View::new(&values).reshape([3, 100_000])?;
    assert_eq!(argmax_axis(&matrix, 1)?.to_vec()?, [9, 0, 0]);
    assert_eq!(argmax_axis(&matrix, 0)?.view().step_by(0, 99_999)?.to_vec()?, [2, 2]);
    Ok(())
}

fn means_and_extremes(_: &Scheme) -> Outcome {
    assert!(max(&[1.0, f32::NAN, 2.0])?.item()?.is_nan() && min(&[1.0, 2.0, f32::NAN])?.item()?.is_nan());
    assert_eq!((min(&[3i8, -128, 5])?.item()?, max(&[3, u64::MAX, 5])?.item()?), (-128, u64::MAX));
    assert_eq!((argmin(&[2.0, 1.0, 1.0])?.item()?, argmin(&[0.0, f64::NAN, -1.0])?.item()?), (1, 1));
    assert_eq!((argmax(&[-0.0, 0.0, -1.0])?.item()?, argmin(&[0.0, -0.0, 1.0])?.item()?), (0, 0));
    assert_eq!((argmin(&[u32::MAX, 7, 7])?.item()?, argmax(&[1, u64::MAX, 0])?.item()?), (1, 1));
    assert_eq!((sum(&[200u8; 3])?.item()?, sum(&[true, false, true])?.item()?), (600, 2));
    assert_eq!((mean(&[200u8, 201])?.item()?, mean(&[c(1, 2), c(2, 6)])?.item()?), (200.5, c(1.5, 4)));
    assert!(mean_axis(&Array::<f32>::zeros([2, 0])?, 1)?.to_vec()?.iter().map(|mean| mean.is_nan()).eq([true; 2]));
    assert_eq!(max_axis(&Array::<f32>::zeros([0, 2])?, 1)?.shape(), [0]);
    assert_eq!(sum(&Array::full([], 2.5f32)?)?.item()?, 2.5);
    Ok(())
}

/// Composes maps x ↦ m·x + b, each packed into a word. It is associative but not commutative.
#[vectorize]
fn compose(first: u32, second: u32) -> u32 {
    let (m, b) = (second >> 16, second & 0xffff);
    (m * (first >> 16)) << 16 | (m * (first & 0xffff) + b) & 0xffff
}

#[vectorize]
fn gcd(mut a: u32, mut b: u32) -> u32 {
    for _ in 0..64 {
        if b == 0 {
            break;
        }
        (a, b) = (b, a % b);
    }
    a
}

pub fn any_ufunc(_: &Scheme) -> Outcome {
    let plain = |first: u32, second: u32| {
        let (m, b) = (second >> 16, second & 0xffff);
        (m * (first >> 16)) << 16 | (m * (first & 0xffff) + b) & 0xffff
    };
    let mut random = fastrand::Rng::with_seed(3);
    let maps: Vec<u32> = (0..70_000).map(|_| random.u32(..) | 1 << 16).collect();
    for len in thinned([70_000, 1, 8, 100, 1025], 3) {
        assert_eq!(Some(compose.reduce(&maps[..len])?.item()?), maps[..len].iter().copied().reduce(plain), "{len}");
    }
    let matrix = View::new(&maps).reshape([700, 100])?;
    let columns = (0..100).filter_map(|column| maps[column..].iter().copied().step_by(100).reduce(plain));
    assert_eq!(compose.reduce_axis(&matrix, 0)?.to_vec()?, columns.collect::<Vec<_>>());
    let turned = matrix.transpose();
    assert_eq!(Some(compose.reduce(&turned)?.item()?), turned.to_vec()?.into_iter().reduce(plain));
    assert_eq!(gcd.reduce(&(1..=1025).map(|k| 42 * k).collect::<Vec<_>>())?.item()?, 42);
    assert!(!(|a: Expr<bool>, b: Expr<bool>| a & b).reduce(&[true, false, true])?.item()?);
    Ok(())
}

fn several_axes(_: &Scheme) -> Outcome {
    let value = |i: usize, j: usize, k: usize| ((i * 7919 + j * 104_729 + k * 611) % 1009) as i32;
    let values: Vec<i32> = (0..20 * 40 * 30).map(|at| value(at / 1200, at / 30 % 40, at % 30)).collect();
    let cube = View::new(&values).reshape([20, 40, 30])?;
    let plane = |j| (0..600).map(move |at| value(at / 30, j, at % 30));
    let sums: Vec<i64> = (0..40).map(|j| plane(j).map(i64::from).sum()).collect();
    assert_eq!(sum_axis(&cube, [-1, 0])?.to_vec()?, sums);
    let first_least = |j| (0..).zip(plane(j)).min_by_key(|&(_, value)| value).map(|(at, _)| at);
    assert_eq!(argmin_axis(&cube, [0, 2])?.to_vec()?, (0..40).filter_map(first_least).collect::<Vec<u64>>());
    assert_eq!(max_axis(&cube, [])?.to_vec()?, values);
    Ok(())
}

fn threads_change_no_bit() -> Outcome {
    let values = noise::<f32>(1_000_001, 4);
    let sums = |threads: &str| -> omnifft::Result<_> {
        let strided = View::new(&values).step_by(0, 2)?;
        threads.parse::<Scheme>()?.run(|| Ok([sum(&values)?.item()?, sum(&strided)?.item()?]))
    };
    assert_eq!(sums("cpu:1")?, sums("cpu:5")?);
    Ok(())
}

fn bad_calls(_: &Scheme) -> Outcome {
    assert_invalid(argmax(&[0.0f32; 0]), "argmax needs at least one value");
    assert_invalid(max(&[0u8; 0]), "max needs at least one value");
    assert_invalid(gcd.reduce(&[0; 0]), "at least one value");
    assert_invalid(sum_axis(&[1.0], 1), "out of range");
    assert_invalid(sum_axis(&[1.0], [0, -1]), "twice");
    Ok(())
}

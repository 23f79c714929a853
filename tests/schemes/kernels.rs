//! Elementwise kernels and reductions.

use std::sync::atomic::Ordering;

use omnifft::conformance::{Depth, Suite};
use omnifft::cuda::Nvrtc;
use omnifft::vectorize::{argmax, argmax_axis, sum, sum_axis, ufunc};
use omnifft::{Array, Complex32, Complex64, Error, Expr, Scheme, View};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, c, mirror, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, all: real_arithmetic, complex_arithmetic, layouts_and_broadcasting, sums, peaks, bad_calls);
    tests.add_on(&["mirror:1"], "kernels::every_kernel_compiles_for_cuda", &["nvrtc"], every_kernel_compiles_for_cuda);
}

fn real_arithmetic(_: &Scheme) -> Outcome {
    let (x, y) = (noise::<f32>(1_000_001, 1), noise::<f64>(1_000_001, 2));
    let kernel = ufunc(|x: Expr<f32>, y: Expr<f64>, a: Expr<f64>| {
        let x = x.cast::<f64>();
        x.less(y).select((a * x + 1.0).sqrt(), (-y).abs() / (2.0 - x))
    });
    let plain = |(&x, &y): (&f32, &f64)| {
        if f64::from(x) < y { (3.0 * f64::from(x) + 1.0).sqrt() } else { y / (2.0 - f64::from(x)) }
    };
    assert_close(&kernel.apply((&x, &y, 3.0))?, &x.iter().zip(&y).map(plain).collect::<Vec<_>>(), 2);
    assert_eq!(kernel.apply((1.0, 2.0, 8.0))?.item()?, 3.0);
    Ok(())
}

fn complex_arithmetic(_: &Scheme) -> Outcome {
    let (a, b, factor) = (noise::<Complex64>(1000, 3), noise::<Complex64>(1000, 4), c(2, -1));
    let kernel = ufunc(|a: Expr<Complex64>, b: Expr<Complex64>, factor: Expr<Complex64>| {
        a.conj() * factor / b + a.abs().with_im(b.norm_sqr()) - c(0, 1)
    });
    let expected: Vec<_> =
        a.iter().zip(&b).map(|(a, b)| a.conj() * factor / b + c(a.norm(), b.norm_sqr()) - c(0, 1)).collect();
    assert_close(&kernel.apply((&a, &b, factor))?, &expected, 2);
    let extremes = [Complex32::new(1e-23, 0.0), Complex32::new(0.0, 3e37)];
    assert_eq!(
        ufunc(|a: Expr<Complex32>, b: Expr<Complex32>| a / b).apply((&extremes, &extremes))?.to_vec()?,
        [Complex32::ONE; 2]
    );
    assert_close(&ufunc(Expr::<Complex32>::abs).apply(&extremes)?, &[1e-23, 3e37], 2);
    Ok(())
}

fn layouts_and_broadcasting(_: &Scheme) -> Outcome {
    let add = ufunc(|a: Expr<f32>, b: Expr<f32>| a + b);
    let rows = Array::from_data(&[0.0, 1.0, 0.0, 0.0])?.reshape([2, 2])?;
    let columns = View::new(&[0.0, 0.0, 1.0, 0.0]).strided(0, [2, 2], [1, 2])?;
    assert_eq!(add.apply((&rows, &columns))?.to_vec()?, [0.0, 2.0, 0.0, 0.0]);
    let outer =
        add.apply((&View::new(&[10.0, 20.0]).reshape([2, 1])?, &View::new(&[1.0, 2.0, 3.0]).step_by(0, -1)?))?;
    assert_eq!((outer.shape(), outer.to_vec()?), (&[2, 3][..], vec![13.0, 12.0, 11.0, 23.0, 22.0, 21.0]));
    let mut target = Array::zeros(5)?;
    add.apply_into((&[1.0, 2.0, 3.0], 1.0), &mut target.view_mut().step_by(0, -2)?)?;
    assert_eq!(target.to_vec()?, [4.0, 0.0, 3.0, 0.0, 2.0]);
    assert_eq!(add.apply((&Array::zeros([0, 2])?, &rows.view().slice(0, ..1)?))?.shape(), [0, 2]);
    Ok(())
}

fn sums(_: &Scheme) -> Outcome {
    assert_eq!(sum(&[0.0f32; 0])?.item()?, 0.0);
    assert_eq!(sum(&vec![1.0f32; 100_000])?.item()?, 100_000.0);
    // A running sum in single precision stops at 2^24.
    assert_eq!(sum(&View::new(&[1.0f32]).broadcast([1 << 25])?)?.item()?, 33_554_432.0);
    for shape in [[1, 8], [3, 100], [70, 1025], [5000, 40], [2, 4097]] {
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

fn peaks(_: &Scheme) -> Outcome {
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

fn bad_calls(_: &Scheme) -> Outcome {
    assert_invalid(argmax(&[0.0f32; 0]), "at least one value");
    assert_invalid(sum_axis(&[1.0], 1), "out of range");
    assert_invalid(ufunc(|a: Expr<f64>, b: Expr<f64>| a + b).apply((&[1.0; 2], &[1.0; 3])), "cannot be broadcast");
    let mut stray = None;
    ufunc(|x: Expr<f64>| *stray.insert(x));
    assert_invalid(ufunc(|x: Expr<f64>| x + stray.unwrap()).apply(&[1.0]), "outside the closure");
    Ok(())
}

fn every_kernel_compiles_for_cuda(scheme: &Scheme) -> Outcome {
    for test in [real_arithmetic, complex_arithmetic, layouts_and_broadcasting, sums, peaks] {
        test(scheme)?;
    }
    let report = Suite::new(scheme).depth(Depth::Quick).run();
    assert!(report.passed() && mirror::COMPILED.load(Ordering::Relaxed) > 50, "{report}");
    assert!(matches!(Nvrtc::load()?.compile("nonsense", 90), Err(Error::Compile { log, .. }) if log.contains("error")));
    Ok(())
}

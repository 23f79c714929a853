//! Elementwise kernels: their operands, layouts and results.

use std::sync::atomic::Ordering;

use omnifft::conformance::{Depth, Suite};
use omnifft::cuda::Nvrtc;
use omnifft::prelude::*;
use omnifft::vectorize::{Out, ufunc};
use omnifft::{Array, Complex32, Complex64, Error, Expr, Scheme, View, ViewMut, math};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_invalid, assert_within, c, is_full, mirror, noise};

use crate::{language, reductions};

pub fn add(tests: &mut Tests) {
    add!(tests, all: real_arithmetic);
    add!(tests, small: complex_arithmetic, layouts_and_broadcasting, bad_calls);
    add!(tests, ["cpu", "mirror", "cuda", SMALL_OPENCL]:
        any_rank_in_any_layout, every_alignment_and_tail, in_place, several_results, operators_are_not_fused);
    tests.add("ufuncs::source_and_ptx_need_no_gpu", &["nvrtc"], source_and_ptx_need_no_gpu);
    tests.add_on(&["mirror:1"], "ufuncs::every_kernel_compiles_for_cuda", &["nvrtc"], every_kernel_compiles_for_cuda);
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
    assert_within(&kernel.apply((&x, &y, 3.0))?, &x.iter().zip(&y).map(plain).collect::<Vec<_>>(), 3.0);
    assert_eq!(kernel.apply((1.0, 2.0, 8.0))?, 3.0);
    Ok(())
}

fn complex_arithmetic(_: &Scheme) -> Outcome {
    let (a, b, factor) = (noise::<Complex64>(1000, 3), noise::<Complex64>(1000, 4), c(2, -1));
    let kernel = ufunc(|a: Expr<Complex64>, b: Expr<Complex64>, factor: Expr<Complex64>| {
        a.conj() * factor / b + a.abs().with_im(b.norm_sqr()) - c(0, 1)
    });
    let expected: Vec<_> =
        a.iter().zip(&b).map(|(a, b)| a.conj() * factor / b + c(a.norm(), b.norm_sqr()) - c(0, 1)).collect();
    assert_within(&kernel.apply((&a, &b, factor))?, &expected, 3.0);
    let extremes = [Complex32::new(1e-23, 0.0), Complex32::new(0.0, 3e37)];
    assert_eq!(
        ufunc(|a: Expr<Complex32>, b: Expr<Complex32>| a / b).apply((&extremes, &extremes))?.to_vec()?,
        [Complex32::ONE; 2]
    );
    assert_within(&ufunc(Expr::<Complex32>::abs).apply(&extremes)?, &[1e-23, 3e37], 3.0);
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

/// Every pair of layouts of up to nine axes, against plain indexing.
fn any_rank_in_any_layout(_: &Scheme) -> Outcome {
    let mut random = fastrand::Rng::with_seed(5);
    let combine = |a: Expr<i32>, b: Expr<i32>| a * 1000 + b;
    for rank in 0..=9 {
        let shape: Vec<usize> = (0..rank).map(|axis| if axis + 1 == rank { 36 } else { random.usize(1..4) }).collect();
        let len: usize = shape.iter().product();
        let values: Vec<i32> = (0..2 * len as i32).collect();
        let reversed: Vec<usize> = shape.iter().rev().copied().collect();
        let layouts = [
            View::new(&values[..len]).reshape(&shape)?,
            View::new(&values[1..=len]).reshape(&reversed)?.transpose(),
            View::new(&values).step_by(0, -2)?.reshape(&shape)?,
            View::new(&values[..shape.last().copied().unwrap_or(1)]).reshape(&shape[rank.max(1) - 1..])?,
        ];
        for (a, b) in [(0, 0), (0, 1), (1, 2), (0, 3)] {
            let [a, b] = [&layouts[a], &layouts[b]];
            let pairs = a.to_vec()?.into_iter().zip(b.clone().broadcast(&shape)?.to_vec()?);
            let result = combine.apply((a, b))?;
            assert_eq!((result.shape(), result.to_vec()?), (&shape[..], pairs.map(|(a, b)| a * 1000 + b).collect()));
        }
    }
    Ok(())
}

/// Starts and lengths on both sides of every vector width, in the narrowest type.
fn every_alignment_and_tail(_: &Scheme) -> Outcome {
    let values: Vec<u8> = (0..5000).map(|k| (k % 251) as u8).collect();
    let source = Array::from_data(&values)?;
    for (start, len) in [(0, 1), (0, 15), (0, 16), (0, 4099), (1, 4096), (16, 1025), (3, 70)] {
        let mut target = Array::full(5000, 7u8)?;
        let range = start..start + len;
        (|x: Expr<u8>| x + 9)
            .apply_into(&source.slice(0, range.clone())?, &mut target.view_mut().slice(0, range.clone())?)?;
        let expected = (0..5000).map(|k| if range.contains(&k) { values[k].wrapping_add(9) } else { 7 });
        assert_eq!(target.to_vec()?, expected.collect::<Vec<_>>());
    }
    Ok(())
}

fn in_place(_: &Scheme) -> Outcome {
    let product = |a: Expr<f32>, b: Expr<f32>| a * b - a;
    let mut matrix = Array::arange(0.0, 1200.0, 1.0)?.reshape([30, 40])?;
    product.apply_in_place((Out, Out), &mut matrix)?;
    assert_eq!(matrix.to_vec()?, (0..1200).map(|k| (k * k - k) as f32).collect::<Vec<_>>());
    let mut host = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    product.apply_in_place((&[10.0, 100.0], Out), &mut ViewMut::new(&mut host).reshape([2, 3])?.transpose())?;
    assert_eq!(host, [0.0, 10.0, 20.0, 300.0, 400.0, 500.0]);
    let mut spectrum = vec![c(1, 2); 100];
    (|z: Expr<Complex64>| z * z.conj() + z).apply_in_place(Out, &mut spectrum)?;
    assert_eq!(spectrum, [c(6, 2); 100]);
    Ok(())
}

fn several_results(_: &Scheme) -> Outcome {
    let split = |x: Expr<i16>, y: Expr<i16>| (x / y, (x % y).cast::<f32>(), x.less(y), x / y);
    let (quotient, rest, less, again) = split.apply((&[7, -7, 1], 2))?;
    assert_eq!((quotient.to_vec()?, again.to_vec()?), (vec![3, -3, 0], vec![3, -3, 0]));
    assert_eq!((rest.to_vec()?, less.to_vec()?), (vec![1.0, -1.0, 1.0], vec![false, true, true]));
    assert_eq!(split.apply((9, 4))?, (2, 1.0, false, 2));
    let swap = |x: Expr<u8>, y: Expr<f64>| (y, x);
    let (mut first, mut second) = ([0.0; 2], Array::zeros(2)?);
    swap.apply_into((&[1, 2], 0.5), (&mut first, &mut second))?;
    assert_eq!((first, second.to_vec()?), ([0.5; 2], vec![1, 2]));
    assert_invalid(swap.apply_into((1, 0.5), (&mut [0.0; 3], &mut second)), "one shape");
    Ok(())
}

/// Rust rounds each operation, and so does every scheme, whichever way it computes a complex value.
fn operators_are_not_fused(_: &Scheme) -> Outcome {
    let [a, b, t] = [6, 7, 8].map(|seed| noise::<f32>(1000, seed));
    let expected: Vec<f32> = (0..1000).map(|k| a[k] * b[k] - t[k]).collect();
    assert_eq!((|a: Expr<f32>, b: Expr<f32>, t: Expr<f32>| a * b - t).apply((&a, &b, &t))?.to_vec()?, expected);
    let [z, w] = [9, 10].map(|seed| noise::<Complex32>(1000, seed));
    let times = |z: Complex32, w: Complex32| {
        Complex32::new(z.re.mul_add(w.re, -(z.im * w.im)), z.re.mul_add(w.im, z.im * w.re))
    };
    let both_ways = |z: Expr<Complex32>, w: Expr<Complex32>, a: Expr<f32>, gain: Expr<Complex32>| {
        let value = (z * w.conj() - gain) * a * gain + z;
        (value, value.re(), value.im())
    };
    let gain = Complex32::new(0.3, -2.0);
    let expected: Vec<_> = (0..1000).map(|k| times((times(z[k], w[k].conj()) - gain) * a[k], gain) + z[k]).collect();
    let (whole, re, im) = both_ways.apply((&z, &w, &a, gain))?;
    let parts: Vec<_> = re.to_vec()?.into_iter().zip(im.to_vec()?).map(|(re, im)| Complex32::new(re, im)).collect();
    assert!(whole.to_vec()? == expected && parts == expected);
    Ok(())
}

fn source_and_ptx_need_no_gpu() -> Outcome {
    let scale = |x: Expr<u16>, factor: Expr<u16>| x * factor + 12345;
    let (source, ptx) = (scale.cuda_source()?, scale.ptx(75)?);
    assert!(
        source.contains("__global__") && scale.opencl_source()?.contains("__kernel") && ptx.contains(".target sm_75")
    );
    assert!(ptx.contains("12345"), "the constant is not in the kernel: {ptx}");
    assert!(matches!(scale.ptx(1), Err(Error::Compile { .. })));
    Ok(())
}

fn bad_calls(_: &Scheme) -> Outcome {
    assert_invalid(math::sqrt::<f32, _>(Out), "apply_in_place");
    assert_invalid((|x: Expr<u8>| x.cast::<f64>()).apply_in_place(Out, &mut [1.0]), "from (u8) to (f64)");
    assert_invalid((|x: Expr<f64>| math::hypot(x, &[1.0])).apply(1.0), "array was used together with an Expr");
    assert_invalid((|i: Expr<u8>| Expr::<f32>::lookup(&[], i)).apply(1), "no entries");
    assert_invalid((|x: Expr<f64>| -x).apply_into(&[1.0; 2], &mut [0.0; 0]), "cannot be broadcast");
    assert_invalid(ufunc(|a: Expr<f64>, b: Expr<f64>| a + b).apply((&[1.0; 2], &[1.0; 3])), "cannot be broadcast");
    let stray = std::cell::Cell::new(None);
    ufunc(|x: Expr<f64>| stray.replace(Some(x)).unwrap_or(x));
    assert_invalid(ufunc(|x: Expr<f64>| x + stray.get().unwrap()).apply(&[1.0]), "outside the closure");
    Ok(())
}

fn every_kernel_compiles_for_cuda(scheme: &Scheme) -> Outcome {
    let own = [
        real_arithmetic as fn(&Scheme) -> Outcome,
        complex_arithmetic,
        layouts_and_broadcasting,
        every_alignment_and_tail,
        several_results,
    ];
    for test in own.into_iter().chain([reductions::sums, reductions::peaks, reductions::any_ufunc, language::loops]) {
        test(scheme)?;
    }
    let report = Suite::new(scheme).depth(Depth::Quick).sizes(0..=if is_full() { usize::MAX } else { 128 }).run();
    assert!(report.passed() && mirror::COMPILED.load(Ordering::Relaxed) > 50, "{report}");
    assert!(matches!(Nvrtc::load()?.compile("nonsense", 90), Err(Error::Compile { log, .. }) if log.contains("error")));
    Ok(())
}

//! A thread remembers its last calls and arrays. A call that differs from those in any way must not be taken for one.

use omnifft::prelude::*;
use omnifft::vectorize::{Out, sum};
use omnifft::{Array, Expr, Norm, Result, Scheme, TrigType, View, explain, fft};
use omnifft_tests::{Outcome, Tests, add, assert_invalid, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu:1", "cpu:2"]: lengths_and_roles_in_turn);
    add!(tests, once: schemes_in_turn, options_in_turn, live_arrays_share_no_memory);
}

fn axpy(a: Expr<f64>, x: Expr<f64>, y: Expr<f64>) -> Expr<f64> {
    a * x + y
}

fn lengths_and_roles_in_turn(_: &Scheme) -> Outcome {
    let values: Vec<f64> = (0..70_010).map(|index| f64::from(index % 101)).collect();
    for len in (0..50).chain([255, 256, 257, 2047, 2048, 2049, 2200, 70_001]) {
        // The third round is not aligned.
        for (a, start) in [(2.0, 0), (3.0, 2), (5.0, 1)] {
            let (x, y) = (&values[start..][..len], &values[4..][..len]);
            let expected = |y: &dyn Fn(usize) -> f64| Vec::from_iter((0..len).map(|at| a * x[at] + y(at)));
            let mut out = vec![-1.0; len + 1];
            axpy.apply_into((a, x, y), &mut out[..len])?;
            assert_eq!((&out[..len], out[len]), (&expected(&|at| y[at])[..], -1.0));
            assert_eq!(axpy.apply((a, x, y))?.to_vec()?, out[..len]);
            assert_eq!(sum(x)?.item()?, x.iter().sum::<f64>());

            out[..len].copy_from_slice(y);
            axpy.apply_in_place((a, x, Out), &mut out[..len])?;
            assert_eq!(out[..len], expected(&|at| y[at]));
            axpy.apply_into((&[a], x, 7.0), &mut out[..len])?;
            assert_eq!(out[..len], expected(&|_| 7.0));
            if len > 1 {
                assert_invalid(axpy.apply_into((a, x, y), &mut out), "broadcast");
            }
        }
    }
    Ok(())
}

fn schemes_in_turn() -> Outcome {
    let schemes: [Scheme; 3] = ["cpu:1".parse()?, "cpu:2".parse()?, "mirror".parse()?];
    let calls: [fn() -> Result<Array<f64>>; 3] =
        [|| sum(&[1.0, 2.0]), || axpy.apply((1.0, &[1.0], 2.0)), || fft::dct(&[1.5], TrigType::II)];
    for scheme in schemes.iter().flat_map(|scheme| [scheme; 3]).cycle().take(18) {
        for call in calls {
            let (result, explanation) = scheme.run(|| explain(call));
            let result = result?;
            assert_eq!((result.item()?, result.scheme().to_string()), (3.0, scheme.to_string()));
            assert!(explanation.steps()[0].starts_with(&format!("[{scheme}]")), "{explanation}");
        }
    }
    Ok(())
}

fn options_in_turn() -> Outcome {
    let values = noise::<f64>(24, 1);
    let data = View::new(&values).reshape([2, 3, 4])?;
    let all = [
        fft::options(),
        fft::options().norm(Norm::Ortho),
        fft::options().axes(..),
        fft::options().axes([0, 1]),
        fft::options().axes([1, 0]),
        fft::options().shape([2, 3]),
        fft::options().shape([3, 2]),
        fft::options().axes([0, 1]).shape([3, 2]),
    ];
    let results = |options: &fft::Options| -> Result<String> {
        let spectrum = options.rfftn(&data)?;
        let complex = [options.fftn(&data)?, options.ifftn(&data)?, options.ihfftn(&data)?];
        let real = [
            options.dctn(&data, TrigType::II)?,
            options.dctn(&data, TrigType::III)?,
            options.dstn(&data, TrigType::II)?,
            fft::irfft(&spectrum, 4)?,
            fft::irfft(&spectrum, 5)?,
        ];
        Ok(format!("{:?}", (spectrum.to_vec(), complex.map(|array| array.to_vec()), real.map(|array| array.to_vec()))))
    };
    // A scheme of its own shares no function's plan with another.
    let alone = all.iter().map(|options| Scheme::cpu()?.run(|| results(options))).collect::<Result<Vec<_>>>()?;
    let scheme = Scheme::cpu()?;
    for (options, expected) in all.iter().zip(&alone).cycle().take(3 * all.len()) {
        assert_eq!(&scheme.run(|| results(options))?, expected, "{options:?}");
    }
    Ok(())
}

fn live_arrays_share_no_memory() -> Outcome {
    Scheme::cpu()?.run(|| {
        for _ in 0..3 {
            let arrays = (0..20).map(|value| Array::full(6, value)).collect::<Result<Vec<_>>>()?;
            for (value, array) in (0..).zip(arrays) {
                assert_eq!((array.shape(), array.to_vec()?), (&[6][..], vec![value; 6]));
                array.reshape([2, 3])?;
            }
        }
        Ok(())
    })
}

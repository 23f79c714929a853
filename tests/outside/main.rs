//! The device of `outside_gpu`, which only has the public API, does all that a built-in one does.

use omnifft::conformance::{Depth, Suite};
use omnifft::prelude::*;
use omnifft::{Complex32, Error, Expr, Scheme, View, explain, fuse, math, vectorize};
use omnifft_outside_gpu as _;
use omnifft_tests::{Outcome, Tests, add, assert_close, noise};

fn main() {
    let mut tests = Tests::default();
    add!(tests, ["cc"]: it_conforms, it_does_math, it_has_every_spelling, it_fuses_transforms_with_reductions);
    tests.run(None)
}

fn it_conforms(scheme: &Scheme) -> Outcome {
    let report = Suite::new(scheme).depth(Depth::Quick).run();
    assert!(report.passed() && report.checks > 100, "{report}");
    Ok(())
}

fn it_does_math(_: &Scheme) -> Outcome {
    let x = noise::<f64>(1000, 1);
    let function = |x: Expr<f64>| math::sinpi(x) * math::cospi(x) + math::pow(x.abs(), x.exp()) - math::j0(x);
    assert_close(&function.apply(&x)?, &"cpu".parse::<Scheme>()?.run(|| function.apply(&x)?.to_vec())?, 16);
    let ramp = Vec::from_iter((0..30_000).map(|k| f64::from(k % 15_000)));
    assert_eq!(vectorize::sum_axis(&View::new(&ramp).reshape([2, 15_000])?, 1)?.to_vec()?, [14_999.0 * 7500.0; 2]);
    assert_eq!(vectorize::argmax(&ramp)?.item()?, 14_999);
    let rounded = (|x: Expr<f64>| math::add_rounded(x, x, math::Rounding::Up)).apply(&x);
    assert!(matches!(&rounded, Err(Error::Unsupported(why)) if why.contains("on cc")), "{rounded:?}");
    Ok(())
}

/// The words of the dialect that neither transforms nor the math of floats use.
fn it_has_every_spelling(_: &Scheme) -> Outcome {
    let words = [0, 1, 0xf0f0, 1 << 40, u64::MAX - 5];
    let function = |wide: Expr<u64>| {
        let (narrow, signed) = (wide.cast::<u32>(), wide.cast::<i64>());
        let counts = [wide.leading_zeros(), wide.count_ones(), narrow.leading_zeros(), narrow.count_ones()];
        let counts = counts.into_iter().reduce(|all, count| all * 128 + count).unwrap();
        (counts, math::mulhi(wide, wide), math::mulhi(signed, signed * 3))
    };
    let results = || function.apply(&words).and_then(|(a, b, c)| Ok((a.to_vec()?, b.to_vec()?, c.to_vec()?)));
    assert_eq!(results()?, "cpu".parse::<Scheme>()?.run(results)?);
    Ok(())
}

fn it_fuses_transforms_with_reductions(_: &Scheme) -> Outcome {
    let search = fuse(|bank: Expr<Complex32>, data: Expr<Complex32>| {
        let power = (bank.conj() * data).ifft().norm_sqr();
        (power.argmax(-1), power.max_axis(-1), power.mean(-1))
    });
    for (len, passes) in [(240, 1), (1 << 14, 2)] {
        let (bank, data) = (noise::<Complex32>(3 * len, 1), noise::<Complex32>(len, 2));
        let run = || search.apply((View::new(&bank).reshape([3, len])?, &data));
        let (found, explanation) = explain(run);
        let (found, expected) = (found?, "cpu".parse::<Scheme>()?.run(run)?);
        assert!(
            explanation.passes() == passes && explanation.to_string().contains("fused load, ifft, reduce"),
            "{explanation}"
        );
        assert_eq!(found.0.to_vec()?, expected.0.to_vec()?);
        assert_close(&found.1, &expected.1.to_vec()?, len);
        assert_close(&found.2, &expected.2.to_vec()?, len);
    }
    Ok(())
}

//! The CPU engine on what the conformance suite is too small for: long lines, threads and every variant.

use omnifft::{Complex32, Complex64, Plan, Real, Scheme, View, explain, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close, noise, widened};

use crate::generated::check;

pub fn add(tests: &mut Tests) {
    add!(tests, ["simd:3"]: every_design_is_right, wide_groups_and_planes, long_lines_in_place, a_row_affects_no_other);
    add!(tests, ["cpu:2"]: the_default_takes_the_cheaper_backend);
}

/// Shapes, each with an axis and the length that it is padded to.
const SHAPES: [([usize; 2], isize, usize); 16] = [
    ([1, 300_000], 1, 1 << 19),
    ([5, 1001], 1, 1001),
    ([1000, 37], 0, 1000),
    ([45, 70], 0, 63),
    ([1, 1 << 17], 1, 1 << 17),
    ([13, 4620], 1, 4620),
    ([2, 70_000], 1, 132_300),
    ([1, 999], 1, 65536),
    ([1, 65537], 1, 65537),
    ([1, 20_000], 1, 2 * 12289),
    ([2, 9000], 1, 10007),
    ([1, 2 * 20_011], 1, 2 * 20_011),
    ([1, 1009 * 48], 1, 1009 * 48),
    ([35, 1009], 1, 1009),
    ([323, 21], 0, 323),
    ([2, 100], 1, 254),
];

fn every_design_is_right(scheme: &Scheme) -> Outcome {
    let mut text = String::new();
    for (variant, (shape, axis, len)) in [0, 1, 2, 9].into_iter().flat_map(|variant| SHAPES.map(|case| (variant, case)))
    {
        let both =
            || Ok::<_, Box<dyn std::error::Error>>([check::<f32>(shape, axis, len)?, check::<f64>(shape, axis, len)?]);
        text += &scheme.with_variant(variant).run(both)?.map(|explanation| explanation.to_string()).concat();
    }
    for design in
        ["(Rader over", "(Bluestein over", "(four-step of", "in each lane", "within each line", "through a stage"]
    {
        assert!(text.contains(design), "nothing ran as {design}");
    }
    Ok(())
}

fn wide_groups_and_planes(_: &Scheme) -> Outcome {
    fn n_d<T: Real>(shape: &[usize]) -> Outcome {
        let (values, reference) = (noise::<T>(shape.iter().product(), 2), fft::options().scheme(&"rustfft".parse()?));
        let (signal, doubles) = (View::new(&values).reshape(shape)?, widened(&values));
        let expected = reference.fftn(&View::new(&doubles).reshape(shape)?)?;
        let (whole, half, last) = (fft::fftn(&signal)?, fft::rfftn(&signal)?, shape[shape.len() - 1]);
        assert_close(&whole, &expected.to_vec()?, values.len());
        assert_close(&half, &expected.slice(-1, ..=last / 2)?.to_vec()?, values.len());
        omnifft_tests::assert_close_after(&fft::ifftn(&whole)?, &values, &[values.len(); 2]);
        omnifft_tests::assert_close_after(&fft::irfftn(&half, last)?, &values, &[values.len(); 2]);
        Ok(())
    }
    for shape in [&[40, 50, 66][..], &[300, 1030], &[3, 5, 17, 34]] {
        n_d::<f32>(shape).and_then(|()| n_d::<f64>(shape))?;
    }
    n_d::<f32>(&[1500, 1100])
}

fn long_lines_in_place(_: &Scheme) -> Outcome {
    for (len, batch) in [(1 << 17, 1), (65537, 1), (10007, 13)] {
        let mut data = noise::<Complex64>(len * batch, 3);
        let (plan, mut expected) = (Plan::<Complex64>::builder(len).batch(batch).build()?, data.clone());
        plan.ifft(&data, &mut expected)?;
        plan.ifft_in_place(&mut data)?;
        assert!(data == expected, "{len}");
    }
    Ok(())
}

fn a_row_affects_no_other(_: &Scheme) -> Outcome {
    let mut values = noise::<f32>(11 * 74, 4);
    let rows = |values: &[f32]| fft::rfft(&View::new(values).reshape([11, 74])?)?.to_vec();
    let clean = rows(&values)?;
    values[9 * 74 + 5] = f32::NAN;
    assert!(
        rows(&values)?
            .iter()
            .zip(clean)
            .enumerate()
            .all(|(at, (bin, clean))| bin.is_nan() == (at / 38 == 9) && (bin.is_nan() || *bin == clean))
    );
    Ok(())
}

fn the_default_takes_the_cheaper_backend(_: &Scheme) -> Outcome {
    let zeros = vec![Complex32::ZERO; 1 << 16];
    for (shape, axis, expected) in [
        ([1, 65536], 1, "simd"),
        ([1, 1024], 1, "simd"),
        ([64, 256], 1, "simd"),
        ([64, 256], 0, "simd"),
        ([16, 1000], 1, "simd"),
        ([16, 4096], 1, "simd"),
        ([16, 1009], 1, "simd"),
        ([1, 7], 1, "rustfft"),
        ([1, 36], 1, "rustfft"),
    ] {
        let data = View::new(&zeros[..shape[0] * shape[1]]).reshape(shape)?;
        let (_, explanation) = explain(|| fft::options().axis(axis).fft(&data));
        assert_eq!(explanation.backends(), [expected], "{explanation}");
    }
    Ok(())
}

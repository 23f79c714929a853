//! The hooks that the CPU engine takes inside its butterflies, against the same steps one by one on rustfft.

use omnifft::prelude::*;
use omnifft::{Complex, Complex64, Expr, Scheme, View, fft, fuse};
use omnifft_tests::{Outcome, Tests, add, assert_close_after, noise_array, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, ["simd:1", "simd:3"]: products_and_copies_need_no_stage, real_lines_need_no_stage);
}

/// Lengths and batches: in registers, in tiles, in pairs with a line left over, with a first level that multiplies and with
/// one that cannot, and with a convolution.
const CASES: [(usize, usize); 9] =
    [(16, 37), (64, 5), (36, 50), (1000, 7), (1024, 3), (4096, 1), (1920, 41), (2310, 2), (1009, 3)];

/// The transform of the rows of `values`, in `f64`.
fn reference(values: &[Complex64], len: usize, is_inverse: bool) -> omnifft::Result<Vec<Complex64>> {
    let (options, rows) =
        (fft::options().scheme(&"rustfft".parse()?), View::new(values).reshape([values.len() / len, len])?);
    if is_inverse { options.ifft(&rows) } else { options.fft(&rows) }?.to_vec()
}

/// The rows of `values` times those of `factors`, which may be a single one.
fn times(values: &[Complex64], factors: impl Iterator<Item = Complex64> + Clone) -> Vec<Complex64> {
    values.iter().zip(factors.cycle()).map(|(value, factor)| value * factor).collect()
}

macro_rules! check_products {
    ($real:ty) => {{
        type Z = Expr<Complex<$real>>;
        let mut text = String::new();
        for (len, batch) in CASES {
            let x = noise_array::<Complex<$real>>(&[batch, len], 1)?;
            for h in [noise_array::<Complex<$real>>(&[len], 2)?, noise_array(&[batch, len], 3)?] {
                let (wide_x, wide_h) = (widened(&x), widened(&h));
                let (factors, conjugates) = (wide_h.iter().copied(), wide_h.iter().map(Complex::conj));

                let convolve = fuse(|x: Z, h: Z| (x.fft() * h).ifft());
                let expected = reference(&times(&reference(&wide_x, len, false)?, factors), len, true)?;
                assert_close_after(&convolve.apply((&x, &h))?, &expected, &[len; 2]);

                let correlate = fuse(|x: Z, h: Z| (h.conj() * x).ifft());
                let expected = reference(&times(&wide_x, conjugates), len, true)?;
                assert_close_after(&correlate.apply((&x, &h))?, &expected, &[len; 2]);
                text += &format!("{}{}", convolve.explain((&x, &h))?, correlate.explain((&x, &h))?);
            }
        }
        text
    }};
}

fn products_and_copies_need_no_stage(_: &Scheme) -> Outcome {
    for text in [check_products!(f32), check_products!(f64)] {
        for hooks in ["the load, the middle and the store", "the load and the store"] {
            assert!(text.contains(&format!("with {hooks} inside the butterflies")), "{text}");
        }
    }
    Ok(())
}

fn real_lines_need_no_stage(_: &Scheme) -> Outcome {
    for (len, batch) in CASES.map(|(half, batch)| (2 * half, batch)) {
        let filter = fuse(move |x: Expr<f32>| x.rfft().conj().irfft(len));
        let x = noise_array::<f32>(&[batch, len], 4)?;
        let wide = widened(&x);
        let reversed: Vec<_> = (0..batch * len).map(|at| wide[at - at % len + (len - at % len) % len]).collect();
        assert_close_after(&filter.apply(&x)?, &reversed, &[len; 2]);
        let text = filter.explain(&x)?.to_string();
        assert!(text.contains("with the load and the store inside the butterflies"), "{text}");
    }
    Ok(())
}

//! Arrays of half precision. The conformance suite has their transforms' values.

use omnifft::conformance::{error_bound, relative_error};
use omnifft::prelude::*;
use omnifft::{Array, Complex16, Complex32, Expr, Norm, Plan, Precision, Scheme, explain, f16, fft, fuse, vectorize};
use omnifft_tests::{DEVICES, Outcome, SMALL_OPENCL, Tests, add, noise, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, DEVICES: casts_round_once_to_nearest, arrays_compare_and_sum);
    add!(tests, small: functions_keep_half_precision);
    add!(tests, ["cuda"]: cufft_takes_unscaled_powers_of_two);
    add!(tests, ["cuda/generated", SMALL_OPENCL]: converting_is_a_hook);
}

fn bits(values: &[f16]) -> Vec<Option<u16>> {
    values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
}

fn casts_round_once_to_nearest(_: &Scheme) -> Outcome {
    let every: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let singles = Array::from_data(&every)?.cast::<f32>()?;
    let same = |(single, half): (&f32, &f16)| {
        single.to_bits() == half.to_f32().to_bits() || (single.is_nan() && half.is_nan())
    };
    assert!(singles.to_vec()?.iter().zip(&every).all(same));
    assert_eq!(bits(&singles.cast::<f16>()?.to_vec()?), bits(&every));

    // Just below, at and just above the middle between each value and the next. In `f32` the three are one value.
    let (mut doubles, mut expected) = (Vec::new(), Vec::new());
    for low in 0..f16::INFINITY.to_bits() {
        let high = if low == f16::MAX.to_bits() { 65536.0 } else { f16::from_bits(low + 1).to_f64() };
        let middle = (f16::from_bits(low).to_f64() + high) / 2.0;
        doubles.extend([middle.next_down(), middle, middle.next_up(), -middle.next_up()]);
        expected.extend([low, low + low % 2, low + 1, (low + 1) | 0x8000].map(f16::from_bits));
    }
    doubles.extend([1e300, f64::NEG_INFINITY, f64::NAN, -1e-300]);
    expected.extend([f16::INFINITY, f16::NEG_INFINITY, f16::NAN, f16::NEG_ZERO]);
    assert_eq!(bits(&Array::from_data(&doubles)?.cast::<f16>()?.to_vec()?), bits(&expected));
    assert_eq!(
        Array::from_data(&[-3i64, 2049, 1 << 20])?.cast::<f16>()?.cast::<i32>()?.to_vec()?,
        [-3, 2048, i32::MAX]
    );
    Ok(())
}

fn arrays_compare_and_sum(_: &Scheme) -> Outcome {
    let value = Complex16::new(f16::ONE, f16::from_f32(-0.5));
    assert_eq!(vectorize::sum(&Array::full(100_001, value)?)?.item()?, Complex32::new(100_001.0, -50_000.5));
    assert_eq!(vectorize::mean(&[f16::MAX; 4])?.item()?, 65504.0);
    let reals = [f16::NEG_ZERO, f16::NAN, f16::ONE];
    assert_eq!((|x: Expr<f16>| x.equal(f16::ZERO) | x.not_equal(x)).apply(&reals)?.to_vec()?, [true, true, false]);
    assert_eq!(Array::from_data(&reals)?.cast::<bool>()?.to_vec()?, [false, true, true]);
    assert_eq!(
        fft::fftshift(&[value, Complex16::default(), value])?.cast::<Complex32>()?.to_vec()?[2],
        Complex32::ZERO
    );
    Ok(())
}

fn assert_as_single(half: &Array<Complex16>, single: &Array<Complex32>, bound: f64) {
    assert_eq!(half.shape(), single.shape());
    let error = relative_error(&half.to_vec().unwrap(), &widened(single));
    assert!(error <= bound, "error {error:e} above {bound:e}");
}

fn functions_keep_half_precision(_: &Scheme) -> Outcome {
    let half = Array::from_data(&noise::<Complex32>(1024, 1))?.reshape([4, 16, 16])?.cast::<Complex16>()?;
    let (single, bound) = (half.cast::<Complex32>()?, error_bound::<f16>(256));
    assert_as_single(&fft::fft2(&half)?, &fft::fft2(&single)?, bound);
    assert_as_single(&fft::options().n(21).ifft(&half)?, &fft::options().n(21).ifft(&single)?, bound);
    let reals = half.cast::<f16>()?;
    assert_as_single(&fft::fft(&reals)?, &fft::fft(&reals.cast::<f32>()?)?, bound);
    assert_as_single(&fft::irfft2(&fft::rfft2(&reals)?, 16)?.cast()?, &reals.cast()?, bound);
    let fused = fuse(|z: Expr<Complex16>| z.cast::<Complex32>().fft().cast::<Complex16>());
    assert_as_single(&fused.apply(&half)?, &fft::fft(&single)?, f64::from(f16::EPSILON) / 2.0);
    Ok(())
}

fn cufft_takes_unscaled_powers_of_two(_: &Scheme) -> Outcome {
    let backends = |shape: &[usize], norm, compute| {
        let plan = Plan::<Complex16>::builder(shape).batch(1 << 18).norm(norm).compute(compute).build()?;
        plan.explain().map(|steps| steps.backends().to_vec())
    };
    assert_eq!(backends(&[16], Norm::None, Precision::Half)?, ["cufft"]);
    assert_eq!(backends(&[16, 16], Norm::None, Precision::Half)?, ["cufft"]);
    assert_eq!(backends(&[16], Norm::Backward, Precision::Half)?, ["cufft", "generated"]);
    assert_eq!(backends(&[24], Norm::None, Precision::Half)?, ["generated"]);
    assert_eq!(backends(&[16], Norm::None, Precision::Single)?, ["generated"]);
    Ok(())
}

fn converting_is_a_hook(_: &Scheme) -> Outcome {
    let half = Array::from_data(&noise::<Complex32>(3000, 1))?.reshape([3, 1000])?.cast::<Complex16>()?;
    let (spectrum, steps) = explain(|| fft::ifft(&half));
    assert_eq!((steps.passes(), steps.backends()), (1, &["generated"][..]));
    assert_as_single(&spectrum?, &fft::ifft(&half.cast::<Complex32>()?)?, f64::from(f16::EPSILON) / 2.0);
    Ok(())
}

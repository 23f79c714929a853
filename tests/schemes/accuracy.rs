//! Input on which rounding errors add up, and values that must be exact.

use omnifft::backend::Direction;
use omnifft::conformance::reference::dft;
use omnifft::prelude::*;
use omnifft::{Array, Complex, Complex32, Complex64, Error, Expr, Plan, Real, Scheme, View, fft, fuse};
use omnifft_core::internal::root_of_unity;
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close, noise, takes_fewer, thinned, widened};

const SCHEMES: [&str; 8] = ["cpu", "simd", "rustfft", "fftw", "mkl", "cuda/cufft", "cuda/generated", "opencl"];

pub fn add(tests: &mut Tests) {
    add!(tests, SCHEMES: a_chirp_keeps_the_bound, a_long_line_has_real_ends);
    add!(tests, small: dc_and_nyquist_are_real, a_length_past_the_limits_is_refused);
    add!(tests, ["cpu", "simd", "fftw", "mkl", "cuda", SMALL_OPENCL]: short_round_trips_lose_few_digits);
    add!(tests, ["rustfft"]: dc_and_nyquist_are_real);
}

/// Bluestein's algorithm turns this chirp into a constant, whose spectrum meets the errors of a few bins of its filter.
fn a_chirp_keeps_the_bound(_: &Scheme) -> Outcome {
    for len in thinned([3089, 59, 83, 97, 2 * 3089, 100_003], 5) {
        let chirp = Vec::from_iter((0..len).map(|t| root_of_unity((t * t) as u128, 2 * len, Direction::Inverse)));
        assert_close(&fft::fft(&chirp)?, &dft(&chirp, Direction::Forward), len);
    }
    Ok(())
}

/// NumPy's tests allow 5 eps on such values.
fn short_round_trips_lose_few_digits(_: &Scheme) -> Outcome {
    let worst = |back: Vec<Complex64>, signal: Vec<Complex64>| {
        back.iter().zip(signal).map(|(back, value)| (back - value).norm() / f64::EPSILON).fold(0.0, f64::max)
    };
    for (len, seed) in thinned([13, 11, 26, 27, 39], 2).flat_map(|len| (0..20).map(move |seed| (len, seed))) {
        let (complex, real) = (noise::<Complex64>(len, seed), noise::<f64>(len, seed));
        let errors = [
            worst(widened(&fft::ifft(&fft::fft(&complex)?)?), complex.clone()),
            worst(widened(&fft::irfft(&fft::rfft(&real)?, len)?), widened(&real)),
        ];
        assert!(errors.iter().all(|&error| error <= 3.5), "length {len}: {errors:?} eps");
    }
    Ok(())
}

fn check_real_ends<T: Real>(len: usize) -> Outcome {
    let signal = noise::<T>(len, 1);
    let fused = fuse(|x: Expr<T>| (x + x).rfft());
    for spectrum in [fft::rfft(&signal)?, fft::ihfft(&signal)?, fused.apply(&signal)?] {
        let bins: Vec<Complex<T>> = spectrum.to_vec()?;
        let ends = [bins[0], bins[if len.is_multiple_of(2) { len / 2 } else { 0 }]];
        assert!(ends.iter().all(|bin| bin.im == T::zero()), "length {len}: {ends:?}");
    }
    Ok(())
}

fn dc_and_nyquist_are_real(_: &Scheme) -> Outcome {
    for len in thinned([101, 202, 83, 166, 30], 3) {
        check_real_ends::<f32>(len).and_then(|()| check_real_ends::<f64>(len))?;
    }
    let plane = fft::rfft2(&View::new(&noise::<f64>(166 * 6, 1)).reshape([166, 6])?)?.to_vec()?;
    assert_eq!([0, 3, 83 * 4, 83 * 4 + 3].map(|bin| plane[bin].im), [0.0; 4]);
    Ok(())
}

fn a_long_line_has_real_ends(_: &Scheme) -> Outcome {
    thinned([100_003, 2 * 10_007], 2).try_for_each(check_real_ends::<f32>)?;
    if takes_fewer() { Ok(()) } else { check_real_ends::<f64>(100_003) }
}

fn a_length_past_the_limits_is_refused(scheme: &Scheme) -> Outcome {
    const PRIME: usize = (1 << 55) - 55;
    let peak = |len: usize| fuse(move |x: Expr<Complex32>| x.pad_to(len).fft().norm_sqr().max_axis(-1));
    for result in [Plan::<Complex32>::new(PRIME).map(drop), peak(PRIME).apply(&Array::zeros(2)?).map(drop)] {
        assert!(
            matches!(&result, Err(Error::OutOfMemory { device, .. }) if device.contains("at most 2^44")),
            "{result:?}"
        );
    }
    // No machine has these 32 TiB. A device could stream them, so there only a call needs the memory.
    if scheme.is_host() {
        for result in [Plan::<Complex32>::new(1 << 42).map(drop), peak(1 << 42).explain(&Array::zeros(2)?).map(drop)] {
            assert!(matches!(result, Err(Error::OutOfMemory { bytes, .. }) if bytes >= 8 << 42), "{result:?}");
        }
    }
    Ok(())
}

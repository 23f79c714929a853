//! Filters and transforms of `omnifft::signal` against plain sums, on input that a shortcut gets wrong.

use omnifft::signal::{self, FirFilter, Mode, Segments, Window};
use omnifft::{Complex32, Complex64, Real, Scheme, View};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, noise, thinned, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, small: a_spiral_keeps_its_digits, a_broadcast_axis_is_kept, istft_restores_faint_ends);
    add!(tests, small: a_gap_reaches_as_far_as_the_taps, a_gap_in_a_plane_stays_near);
    add!(tests, once: windows_are_not_negative);
}

fn a_spiral_keeps_its_digits(_: &Scheme) -> Outcome {
    fn check<T: Real>(len: usize, points: usize, ratio: Complex64, start: Complex64, bound: f64) -> Outcome {
        let signal = noise::<T>(len, 1);
        let actual = widened(&signal::czt(&signal, points, Some(ratio), start)?);
        for (k, actual) in actual.into_iter().enumerate() {
            let step = ratio.ln() * k as f64 - start.ln();
            let terms = || signal.iter().enumerate().map(|(n, x)| (step * n as f64).exp() * x.widen());
            let error = (actual - terms().sum::<Complex64>()).norm() / terms().map(Complex64::norm).sum::<f64>();
            assert!(error < bound, "point {k} of {points} at {ratio}: {error:e}");
        }
        Ok(())
    }
    let (inward, outward) = (Complex64::from_polar(0.995, -0.05), Complex64::from_polar(1.002, 0.3));
    for (len, points, ratio) in
        thinned([(91, 91, inward), (300, 40, inward), (50, 130, outward), (9, 7, 0.1.into())], 2)
    {
        check::<f32>(len, points, ratio, Complex64::ONE, 1e-6)?;
        check::<f64>(len, points, ratio, Complex64::from_polar(1.01, 0.4), 1e-12)?;
    }
    assert_invalid(signal::czt(&[1.0f32; 100], 100, Some(1.1.into()), Complex64::ONE), "outside the range of f32");
    assert_invalid(signal::czt(&[1.0f32; 100], 1 << 20, Some(0.1.into()), Complex64::ONE), "nearer the unit circle");
    Ok(())
}

fn a_broadcast_axis_is_kept(_: &Scheme) -> Outcome {
    let row = View::new(&[1.0, 2.0, 3.0, 4.0]).reshape([1, 4])?;
    let filters = View::new(&[1.0, 0.0, 0.0, 1.0, 1.0, 1.0]).reshape([3, 2])?;
    let convolved = signal::convolve_axis(&row, &filters, Mode::Same, 1)?;
    assert_close(&convolved, &[1.0, 2.0, 3.0, 4.0, 0.0, 1.0, 2.0, 3.0, 1.0, 3.0, 5.0, 7.0], 8);
    assert_eq!([convolved.shape(), signal::correlate_axis(&row, &filters, Mode::Same, 1)?.shape()], [[3, 4]; 2]);
    assert_eq!(signal::convolve(&row, &filters, Mode::Same)?.shape(), [1, 4], "here axis 0 is convolved");
    Ok(())
}

fn istft_restores_faint_ends(_: &Scheme) -> Outcome {
    let hann = Window::Hann.periodic::<f64>(1024)?;
    for gain in [1.0, 1e-9] {
        let window = Vec::from_iter(hann.iter().map(|weight| weight * gain));
        let segments = Segments::new(1024).overlap(768).unpadded().window_values(&window);
        let restored = segments.istft::<f64>(&segments.stft(&[1.0; 1280])?)?.to_vec()?;
        assert_eq!(restored[0], 0.0, "its weight is 0");
        assert!(restored[1..].iter().all(|sample| (sample - 1.0).abs() < 1e-9), "{:?}", &restored[..4]);
    }
    Ok(())
}

/// Asserts that the two have the same NaNs and infinities, and otherwise nearly the same values.
#[track_caller]
fn assert_same(actual: &[f32], expected: &[f32]) {
    let differs = |&at: &usize| {
        let (a, b) = (actual[at], expected[at]);
        !(a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < 1e-4)
    };
    assert_eq!((actual.len(), (0..expected.len()).find(differs)), (expected.len(), None));
}

fn a_gap_reaches_as_far_as_the_taps(_: &Scheme) -> Outcome {
    let (mut samples, mut taps) =
        (noise::<f32>(2300, 1), Vec::from_iter(noise::<f32>(63, 2).iter().map(|tap| tap - 0.5)));
    taps[7] = 0.0;
    for (at, value) in [(700, f32::NAN), (1190, f32::INFINITY), (1230, f32::NEG_INFINITY)] {
        samples[at] = value;
    }
    let sum = |at: usize| (0..63).filter_map(|lag| Some(samples.get(at.checked_sub(lag)?)? * taps[lag])).sum();
    let expected: Vec<f32> = (0..2362).map(sum).collect();
    let mut filter = FirFilter::new(&taps)?;
    let parts = [filter.process(&samples[..1200])?, filter.process(&samples[1200..])?, filter.flush()?];
    assert_same(&Vec::from_iter(parts.iter().flat_map(|part| part.to_vec().unwrap())), &expected);
    assert_same(&signal::convolve(&taps, &samples, Mode::Full)?.to_vec()?, &expected);
    Ok(())
}

fn a_gap_in_a_plane_stays_near(_: &Scheme) -> Outcome {
    let mut plane = vec![Complex32::ONE; 30];
    plane[2 * 6 + 3].im = f32::NAN;
    let (plane, square) = (View::new(&plane).reshape([5, 6])?, View::new(&[Complex32::ONE; 4]).reshape([2, 2])?);
    let sums = signal::correlate(&plane, &square, Mode::Valid)?.to_vec()?;
    let expected = Vec::from_iter((0..20).map(|at| if [7, 8, 12, 13].contains(&at) { f32::NAN } else { 4.0 }));
    assert_same(&Vec::from_iter(sums.iter().map(|z| z.re)), &expected);
    Ok(())
}

fn windows_are_not_negative() -> Outcome {
    use Window::*;
    let blackman = Blackman.symmetric::<f64>(65)?;
    assert_eq!([blackman[0], blackman[32], blackman[64]], [0.0, 1.0, 0.0]);
    for window in [Bartlett, Triang, Cosine, Hann, Hamming, Blackman, BlackmanHarris, Nuttall, Tukey(0.3), Kaiser(50.0)]
    {
        for len in 2..200 {
            let weights = [window.symmetric::<f64>(len)?, window.periodic(len)?].concat();
            assert!(weights.iter().all(|weight| weight.is_sign_positive()), "{window:?} of {len}");
        }
    }
    Ok(())
}

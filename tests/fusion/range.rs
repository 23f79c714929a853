//! Values whose squares are outside the range of `f32` give the right result, or an error that says what to do.

use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries, Trigger};
use omnifft::signal::Segments;
use omnifft::{Complex, Complex64, Real, Result, Scheme, View};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, c, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, small: a_bank_scales_by_itself, a_power_out_of_range_is_an_error, silence_is_no_error);
    add!(tests, once: every_segment_is_judged);
}

/// The peak of a template and data of these sizes, with a density of the third.
fn search<T: Real>([template, data, density]: [f64; 3]) -> Result<Trigger> {
    const BINS: usize = 129;
    let series = |values: Vec<Complex64>| {
        let narrowed = Vec::from_iter(values.iter().map(|z| Complex::new(T::narrow(z.re), T::narrow(z.im))));
        FrequencySeries::new(&narrowed, 1.0, 256)
    };
    let templates =
        series((0..BINS).map(|f| (template * (f.max(20) as f64 / 20.0).powf(-7.0 / 6.0)).into()).collect())?;
    let data = series(noise::<Complex64>(BINS, 1).iter().map(|z| (z - c(0.5, 0.5)) * data).collect())?;
    let bank = match T::narrow(density).is_normal() {
        true => TemplateBank::new(templates, &FrequencySeries::new(&[T::narrow(density); BINS], 1.0, 256)?, 20.0..)?,
        false => TemplateBank::with_f64_psd(templates, &FrequencySeries::new(&[density; BINS], 1.0, 256)?, 20.0..)?,
    };
    Ok(bank.peaks(&data, ..)?[0])
}

fn a_bank_scales_by_itself(_: &Scheme) -> Outcome {
    let sizes = [[6e-23, 1.0, 1.0], [1e-23, 1e-23, 1e-46], [1.0, 1e-24, 1.0], [1e25, 1e22, 1.0], [1e-21, 1e-18, 1e-36]];
    for sizes in sizes {
        let (single, double) = (search::<f32>(sizes)?, search::<f64>(sizes)?);
        assert!(
            single.sample == double.sample && (single.snr / double.snr - 1.0).abs() < 1e-5,
            "{single:?} {double:?}"
        );
    }
    assert_invalid(search::<f32>([1e-37, 1.0, 1.0]), "outside the range of f32");
    assert_invalid(search::<f32>([0.0, 1.0, 1.0]), "it is zero there");
    let template = FrequencySeries::new(&[Complex::new(1e-22f32, 0.0); 9], 1.0, 16)?;
    assert_invalid(TemplateBank::new(template, &FrequencySeries::new(&[1e-44; 9], 1.0, 16)?, 2.0..), "with_f64_psd");
    Ok(())
}

fn a_power_out_of_range_is_an_error(_: &Scheme) -> Outcome {
    let (segments, unit) = (Segments::new(32), noise::<f32>(128, 1));
    let scaled = |size: f32| Vec::from_iter(unit.iter().map(|sample| sample * size));
    for size in [2e-22, 1e-30, 1e25] {
        // The other channel is in range.
        let samples = [scaled(1.0), scaled(size)].concat();
        let series = TimeSeries::new(&View::new(&samples).reshape([2, 128])?, 1.0 / 4096.0)?;
        assert_invalid(series.psd(&segments), "outside the range of f32");
        assert_invalid(segments.spectrogram(&series), "outside the range of f32");
        let expected =
            TimeSeries::new(&Vec::from_iter(scaled(size).into_iter().map(f64::from)), 1.0 / 4096.0)?.psd(&segments)?;
        let density = series.psd_f64(&segments)?;
        let ratios =
            density.data().slice(0, 1..)?.to_vec()?.into_iter().zip(expected.data().to_vec()?).map(|(a, b)| a / b);
        assert!(ratios.clone().all(|ratio| (ratio - 1.0).abs() < 1e-4), "{:?}", Vec::from_iter(ratios));
    }
    let (faint, loud) = (scaled(2f32.powi(-100)), scaled(2f32.powi(100)));
    assert_invalid(
        segments.csd(&faint, &unit[..100].iter().map(|x| x * 1e-20).collect::<Vec<_>>()),
        "outside the range of f32",
    );
    assert_close(&segments.csd(&faint, &loud)?, &segments.welch(&unit)?.to_vec()?, 32);
    assert_close(&segments.coherence(&faint, &faint)?, &[1.0; 17], 32);
    // A power near 10⁻³⁴ has all its digits.
    let expected =
        Vec::from_iter(segments.welch(&unit)?.to_vec()?.iter().map(|&power| f64::from(power) / 2f64.powi(110)));
    assert_close(&segments.welch(&scaled(2f32.powi(-55)))?, &expected, 32);
    Ok(())
}

fn silence_is_no_error(_: &Scheme) -> Outcome {
    let (segments, mut samples) = (Segments::new(32), [0.0f32; 128]);
    assert_eq!(segments.welch(&samples)?.to_vec()?, [0.0; 17]);
    assert_eq!(segments.welch(&[1.0f32; 128])?.to_vec()?, [0.0; 17]);
    samples[3] = 1.0;
    assert_eq!(segments.spectrogram(&samples)?.shape(), [4, 17]);
    samples[3] = f32::NAN;
    assert!(segments.welch(&samples)?.to_vec()?.iter().all(|power| power.is_nan()));
    Ok(())
}

fn every_segment_is_judged() -> Outcome {
    let (segments, unit) = (Segments::new(32), noise::<f32>(1024, 1));
    let shaped = |size: fn(usize) -> f32| Vec::from_iter(unit.iter().enumerate().map(|(at, x)| (x - 0.5) * size(at)));
    let (faint_with_a_gap, loud_at_first) =
        (shaped(|at| if at == 5 { f32::NAN } else { 1e-23 }), shaped(|at| if at < 100 { 1e22 } else { 1.0 }));
    for samples in [faint_with_a_gap, loud_at_first] {
        assert_invalid(segments.spectrogram(&samples), "outside the range of f32");
    }
    let fading = segments.spectrogram(&shaped(|at| 0.9f32.powi(at as i32)))?.to_vec()?;
    assert!(fading[1] > 0.0 && fading[fading.len() - 1] == 0.0);
    assert_eq!(segments.welch(&[1e-13f32; 128])?.to_vec()?, [0.0; 17]);
    // A few subnormal bins lose less than rounding takes.
    let faint = segments.spectrogram(&shaped(|_| 2f32.powi(-55)))?;
    let expected = segments.spectrogram(&shaped(|_| 1.0))?.to_vec()?;
    assert_close(&faint, &Vec::from_iter(expected.iter().map(|&power| f64::from(power) / 2f64.powi(110))), 32);
    Ok(())
}

//! Series keep their units, and a bank's three kinds of result agree with the formula.

use std::f64::consts::{E, TAU};

use omnifft::prelude::*;
use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries};
use omnifft::signal::Segments;
use omnifft::vectorize::Out;
use omnifft::{Complex64, Error, Expr, Scheme, View, fft, math};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_invalid, assert_within, c, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, small: transforms_have_physical_scaling, a_bank_follows_its_formula, values_change_and_sampling_stays);
    add!(tests, once: densities_and_interpolation, frequencies_are_numpys, times_select_samples, bands_of_any_kind, bad_arguments_are_errors);
}

fn transforms_have_physical_scaling(_: &Scheme) -> Outcome {
    let ones = TimeSeries::new(&[1.0f32; 4], 0.5)?.with_epoch(1e9);
    let spectrum = ones.to_frequency_series()?;
    assert_close(&spectrum, &[2.0, 0.0, 0.0], 4);
    assert_eq!((spectrum.delta_f(), spectrum.epoch(), spectrum.sample_frequencies()), (0.5, 1e9, vec![0.0, 0.5, 1.0]));
    let (odd, complex) = (noise::<f64>(7, 1), noise::<Complex64>(6, 2));
    let back = TimeSeries::new(&odd, 0.25)?.with_epoch(-3.0).to_frequency_series()?.to_time_series()?;
    assert_close(&back, &odd, 7);
    assert_eq!((back.delta_t(), back.sample_times()[6], back.duration()), (0.25, -1.5, 1.75));
    let two_sided = TimeSeries::new(&complex, 0.5)?.to_frequency_series()?;
    assert_close(&two_sided.to_complex_time_series()?, &complex, 6);
    assert_invalid(two_sided.to_time_series(), "two-sided");
    Ok(())
}

fn densities_and_interpolation() -> Outcome {
    // A tone of amplitude 2 has a power of 2, which is the area under its density.
    let tone: Vec<f64> = (0..4096).map(|i| 2.0 * (TAU * 25.0 * i as f64 / 200.0).cos()).collect();
    let density = TimeSeries::new(&tone, 1.0 / 200.0)?.psd(&Segments::new(256))?;
    assert!((density.data().to_vec()?.iter().sum::<f64>() * density.delta_f() - 2.0).abs() < 1e-12);
    let coarse = FrequencySeries::new(&[0.0, 6.0, 3.0], 3.0, 4)?;
    assert_within(&coarse.interpolate(1.0)?, &[0.0, 2.0, 4.0, 6.0, 5.0, 4.0, 3.0], 4.0);
    assert_within(&coarse.interpolate(2.0)?, &[0.0, 4.0, 5.0, 3.0], 4.0);
    assert_within(&coarse.interpolate(E)?, &[0.0, 2.0 * E, 9.0 - 2.0 * E], 4.0);
    let rows = FrequencySeries::new(
        &View::new(&[c(0.0, 2.0), c(4.0, 0.0), c(1.0, 1.0), c(1.0, 3.0)]).reshape([2, 2])?,
        1.0,
        2,
    )?;
    assert_within(&rows.interpolate(0.75)?, &[c(0.0, 2.0), c(3.0, 0.5), c(1.0, 1.0), c(1.0, 2.5)], 4.0);
    assert_eq!(coarse.interpolate(1.0)?.delta_t(), coarse.delta_t());
    Ok(())
}

fn frequencies_are_numpys() -> Outcome {
    for len in 1..7 {
        let (real, complex) = (noise::<f64>(len, 1), noise::<Complex64>(len, 1));
        let delta_t = 1.0 / len as f64;
        assert_eq!(
            TimeSeries::new(&real, delta_t)?.to_frequency_series()?.sample_frequencies(),
            fft::rfftfreq(len, delta_t)?
        );
        assert_eq!(
            TimeSeries::new(&complex, delta_t)?.to_frequency_series()?.sample_frequencies(),
            fft::fftfreq(len, delta_t)?
        );
    }
    assert_eq!(FrequencySeries::new(&[Complex64::ONE; 3], 1.0, 5)?.to_time_series()?.len(), 5);
    Ok(())
}

fn values_change_and_sampling_stays(_: &Scheme) -> Outcome {
    let mut series = TimeSeries::new(&[1.0f32, -2.0, 3.0], 0.5)?.with_epoch(7.0);
    (|x: Expr<f32>| x * 2.0).apply_in_place(Out, &mut series)?;
    series.data_mut().slice(0, ..1)?.copy_from(&[5.0])?;
    let sizes = series.with_data(math::abs(&series)?)?;
    assert_eq!((sizes.data().to_vec()?, sizes.epoch(), sizes.end_time()), (vec![5.0, 4.0, 6.0], 7.0, 8.5));
    let spectrum = series.to_frequency_series()?;
    let sizes = spectrum.with_data(math::abs(&spectrum)?)?;
    assert_eq!((sizes.len(), sizes.signal_len(), sizes.epoch(), sizes.delta_f()), (2, 3, 7.0, spectrum.delta_f()));
    assert_invalid(series.with_data(sizes.into_array()), "needs 3 values");
    Ok(())
}

fn times_select_samples() -> Outcome {
    for epoch in [0.0, -0.25, 1126259446.3] {
        let series = TimeSeries::new(&[0.0, 1.0, 2.0, 3.0, 4.0], 0.1)?.with_epoch(epoch);
        let part = series.time_slice(epoch + 0.1..epoch + 0.3)?;
        assert_eq!((part.data().to_vec()?, part.epoch()), (vec![1.0, 2.0], epoch + 0.1));
        assert_eq!(series.time_slice(epoch + 0.15..=epoch + 0.3)?.data().to_vec()?, [2.0, 3.0]);
        assert_eq!((series.time_slice(..)?.len(), series.time_slice(epoch..series.end_time())?.len()), (5, 5));
        for times in [epoch - 0.1..epoch + 0.2, epoch..epoch + 0.7, epoch + 0.11..epoch + 0.12, epoch..f64::NAN] {
            assert_invalid(series.time_slice(times), "must lie within");
        }
    }
    Ok(())
}

/// With every value 1, σ² is four times the number of bins in the band.
fn bands_of_any_kind() -> Outcome {
    fn bins_in(band: impl std::ops::RangeBounds<f64>) -> omnifft::Result<f64> {
        let two_sided = FrequencySeries::new(&[Complex64::ONE; 16], 1.0, 16)?;
        let bank = TemplateBank::new(two_sided, &FrequencySeries::new(&[1.0; 16], 1.0, 16)?, band)?;
        Ok((bank.sigmas().item()?.powi(2) / 4.0).round())
    }
    assert_eq!([bins_in(2.0..5.0)?, bins_in(2.0..=5.0)?, bins_in(1.5..)?, bins_in(..)?], [3.0, 4.0, 6.0, 7.0]);
    for band in [-1.0..=4.0, f64::NAN..=4.0, 0.0..=f64::NAN, 0.0..=f64::INFINITY] {
        assert_invalid(bins_in(band), "must lie within");
    }
    Ok(())
}

fn a_bank_follows_its_formula(_: &Scheme) -> Outcome {
    const LEN: usize = 200;
    let (bins, delta_f, band, epoch) = (LEN / 2 + 1, 0.5, 6..80, -0.403);
    let centred = |len, seed| Vec::from_iter(noise::<Complex64>(len, seed).into_iter().map(|z| z - c(0.5, 0.5)));
    let (h, d, density) =
        (centred(3 * bins, 1), centred(bins, 2), Vec::from_iter(noise::<f64>(bins, 3).iter().map(|s| s + 1.0)));
    let templates = FrequencySeries::new(&View::new(&h).reshape([3, bins])?, delta_f, LEN)?.with_epoch(epoch);
    let bank = TemplateBank::new(templates, &FrequencySeries::new(&density, delta_f, LEN)?, 3.0..40.0)?;
    let data = FrequencySeries::new(&d, delta_f, LEN)?.with_epoch(50.0);

    let snr = bank.complex_snr(&data)?;
    let (times, mut expected) = (snr.sample_times(), Vec::new());
    for h in h.chunks(bins) {
        let sigma = (4.0 * delta_f * band.clone().map(|k| h[k].norm_sqr() / density[k]).sum::<f64>()).sqrt();
        // The template's first sample lies this long after the data's.
        for delay in times.iter().map(|time| time + epoch - 50.0) {
            let turn = |k: usize| {
                Complex64::cis(TAU * (k * ((delay * 100.0).round() + 200.0) as usize % LEN) as f64 / LEN as f64)
            };
            assert!((delay * 100.0 - (delay * 100.0).round()).abs() < 1e-9);
            expected.push(
                band.clone().map(|k| d[k] * h[k].conj() / density[k] * turn(k)).sum::<Complex64>() * 4.0 * delta_f
                    / sigma,
            );
        }
    }
    assert_close(&snr, &expected, LEN);
    assert!((snr.epoch() - 50.0).abs() <= 0.005);

    let size = |template: usize, sample: usize| expected[template * LEN + sample].norm();
    let loudest = |template, samples: std::ops::Range<usize>| {
        samples.max_by(|&a, &b| size(template, a).total_cmp(&size(template, b))).unwrap()
    };
    let (peaks, triggers) = (bank.peaks(&data, 10..190)?, bank.triggers(&data, 10..190, 0.9, 7)?);
    assert!(
        peaks
            .iter()
            .map(|peak| (peak.template, peak.sample))
            .eq((0..3).map(|template| (template, loudest(template, 10..190))))
    );
    for found in peaks.iter().chain(&triggers) {
        assert!((found.snr - size(found.template, found.sample)).abs() < 1e-12 && found.time == times[found.sample]);
    }
    let mut clustered = Vec::new();
    for template in 0..3 {
        let tops: Vec<usize> =
            (10..190).step_by(7).map(|start| loudest(template, start..(start + 7).min(190))).collect();
        let stands = |&&top: &&usize| {
            tops.iter().all(|&other| other.abs_diff(top) > 7 || size(template, other) <= size(template, top))
        };
        clustered
            .extend(tops.iter().filter(stands).filter(|&&top| size(template, top) > 0.9).map(|&top| (template, top)));
    }
    assert!((6..45).contains(&clustered.len()), "{clustered:?}");
    assert_eq!(Vec::from_iter(triggers.iter().map(|trigger| (trigger.template, trigger.sample))), clustered);
    Ok(())
}

fn bad_arguments_are_errors() -> Outcome {
    let spectrum = |delta_f| FrequencySeries::new(&[Complex64::ONE; 9], delta_f, 16).unwrap();
    let bank =
        |delta_f, level, band| TemplateBank::new(spectrum(1.0), &FrequencySeries::new(&[level; 9], delta_f, 16)?, band);
    assert_invalid(TimeSeries::new(&[1.0], 0.0), "delta_t above 0");
    assert_invalid(TimeSeries::<f32>::new(&[], 1.0), "at least one sample");
    assert_invalid(FrequencySeries::new(&[1.0; 4], 1.0, 3), "cannot have 4 bins");
    assert_invalid(spectrum(1.0).interpolate(f64::NAN), "delta_f above 0");
    assert!(matches!(spectrum(1.0).interpolate(1e-300), Err(Error::OutOfMemory { .. })));
    let two_sided = TimeSeries::new(&[Complex64::I; 2], 1.0)?.to_frequency_series()?;
    assert_invalid(two_sided.to_time_series(), "two-sided");
    assert_invalid(two_sided.interpolate(0.1), "two-sided");
    assert_invalid(bank(2.0, 1.0, 1.0..4.0), "interpolate it");
    assert_invalid(bank(1.0, 1.0, 1.0..10.0), "within 0..9 Hz");
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.complex_snr(&spectrum(2.0)), "delta_f of 1");
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.peaks(&spectrum(1.0), 3..17), "does not fit");
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.triggers(&spectrum(1.0), .., 1.0, 0), "window of at least 1");
    assert_invalid(bank(1.0, 0.0, 1.0..4.0), "the density at 1 Hz");
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.peaks(&spectrum(1.0), 3..3), "some samples");
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.complex_snr(&spectrum(1.0).with_epoch(f64::NAN)), "finite epochs");
    let gaps = FrequencySeries::new(&[c(f64::NAN, 0.0); 9], 1.0, 16)?;
    assert_invalid(bank(1.0, 1.0, 1.0..4.0)?.triggers(&gaps, .., 1.0, 4), "not finite");
    Ok(())
}

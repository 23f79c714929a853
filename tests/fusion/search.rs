//! The parts of a search beyond one series of SNR: the veto, batches, a new density, and long series.

use std::f64::consts::TAU;

use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries, Trigger};
use omnifft::signal::Window;
use omnifft::{Complex64, Result, Scheme, View, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close_after, assert_invalid, noise, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, small: the_veto_is_its_definition, a_long_series_goes_in_blocks);
    add!(tests, ["cpu", "mirror", "cuda"]: a_batch_is_each_segment_in_turn, the_density_can_be_replaced);
    add!(tests, ["cpu", "mirror", "cuda"]: a_truncated_density_has_a_short_filter);
}

/// Series have this many samples in a second.
const LEN: usize = 64;
const BINS: usize = LEN / 2 + 1;

fn spectra(shape: &[usize], seed: u64) -> Result<FrequencySeries<Complex64>> {
    let values = Vec::from_iter(
        noise::<Complex64>(shape.iter().product(), seed).iter().map(|z| 2.0 * z - Complex64::new(1.0, 1.0)),
    );
    FrequencySeries::new(&View::new(&values).reshape(shape)?, 1.0, LEN)
}

fn density(seed: u64) -> Result<FrequencySeries<f64>> {
    FrequencySeries::new(&Vec::from_iter(noise::<f64>(BINS, seed).iter().map(|x| x + 0.5)), 1.0, LEN)
}

/// Three templates, whose time 0 is five samples in.
fn templates() -> Result<FrequencySeries<Complex64>> {
    Ok(spectra(&[3, BINS], 1)?.with_epoch(-5.0 / LEN as f64))
}

fn bank() -> Result<TemplateBank<f64>> {
    TemplateBank::new(templates()?, &density(2)?, 3.0..30.0)?.with_veto(4)
}

#[track_caller]
fn assert_alike(actual: &[Trigger], expected: &[Trigger]) {
    let is_alike = |(a, b): (&Trigger, &Trigger)| {
        let chi_squared = a.chi_squared.unwrap() - b.chi_squared.unwrap();
        (a.template, a.sample) == (b.template, b.sample)
            && (a.complex_snr - b.complex_snr).norm() + chi_squared.abs() < 1e-11
    };
    assert!(
        !actual.is_empty() && actual.len() == expected.len() && actual.iter().zip(expected).all(is_alike),
        "{actual:?} {expected:?}"
    );
}

fn the_veto_is_its_definition(_: &Scheme) -> Outcome {
    let (bank, data) = (bank()?, spectra(&[BINS], 3)?);
    let (all, d, s, series) =
        (widened(&templates()?), widened(&data), density(2)?.data().to_vec()?, widened(&bank.complex_snr(&data)?));
    let triggers = [bank.triggers(&data, 4..60, 1.0, 9)?, bank.peaks(&data, 4..60)?].concat();
    assert!(triggers.len() > 6);
    for trigger in triggers {
        let h = &all[trigger.template * BINS..];
        let power = |end: usize| (3..end).map(|k| h[k].norm_sqr() / s[k]).sum::<f64>();
        let mut parts = [Complex64::ZERO; 4];
        for k in 3..30 {
            let turn = Complex64::cis(TAU * k as f64 * (trigger.sample as f64 - 5.0) / LEN as f64);
            parts[((4.0 * power(k + 1) / power(30)).ceil() as usize - 1).min(3)] +=
                2.0 * d[k] * h[k].conj() / s[k] * turn / power(30).sqrt();
        }
        let z: Complex64 = parts.iter().sum();
        let chi_squared = 4.0 * parts.iter().map(|part| (part - z / 4.0).norm_sqr()).sum::<f64>();
        let reweighted = z.norm() / ((1.0 + (chi_squared / 6.0).max(1.0).powi(3)) / 2.0).powf(1.0 / 6.0);
        let errors = [
            (trigger.complex_snr - z).norm() + (series[trigger.template * LEN + trigger.sample] - z).norm(),
            trigger.chi_squared.unwrap() - chi_squared,
            trigger.reweighted_snr - reweighted,
        ];
        assert!(errors.iter().all(|error| error.abs() < 1e-11), "{trigger:?}: {errors:?}");
    }
    assert!(bank.triggers(&data, .., 100.0, 9)?.is_empty());
    assert_invalid(bank.with_veto(28), "2 to 27 bins");
    Ok(())
}

fn a_batch_is_each_segment_in_turn(_: &Scheme) -> Outcome {
    let (bank, batch) = (bank()?, spectra(&[2, BINS], 4)?);
    let (triggers, peaks, series) =
        (bank.triggers(&batch, .., 1.5, 7)?, bank.peaks(&batch, ..)?, bank.complex_snr(&batch)?);
    assert!(
        series.data().shape() == [2, 3, LEN]
            && triggers.is_sorted_by_key(|own| (own.segment, own.template, own.sample))
    );
    for segment in 0..2 {
        let data = FrequencySeries::new(&batch.data().view().index_axis(0, segment)?, 1.0, LEN)?;
        let own = |all: &[Trigger]| Vec::from_iter(all.iter().copied().filter(|trigger| trigger.segment == segment));
        assert_alike(&own(&triggers), &bank.triggers(&data, .., 1.5, 7)?);
        assert_alike(&own(&peaks), &bank.peaks(&data, ..)?);
        assert_close_after(
            &series.data().view().index_axis(0, segment)?,
            &widened(&bank.complex_snr(&data)?),
            &[LEN; 2],
        );
    }
    let mut uneven = spectra(&[2, BINS], 4)?;
    uneven.data_mut().index_axis(0, 1)?.copy_from(&[Complex64::from(1e200)])?;
    assert_alike(&bank.peaks(&uneven, ..)?[..3], &peaks[..3]);
    assert!(bank.triggers(&spectra(&[0, BINS], 4)?, .., 1.5, 7)?.is_empty());
    Ok(())
}

fn the_density_can_be_replaced(_: &Scheme) -> Outcome {
    let (expected, data, mut notched) = (bank()?, spectra(&[BINS], 3)?, density(5)?);
    notched.data_mut().slice(0, 10..20)?.copy_from(&[f64::INFINITY])?;
    let mut bank = TemplateBank::new(templates()?, &notched, 3.0..30.0)?.with_veto(4)?;
    bank.set_psd(&density(2)?)?;
    assert_invalid(bank.set_psd(&FrequencySeries::new(&[0.0f32; BINS], 1.0, LEN)?), "density at 3 Hz");
    assert_invalid(bank.set_psd(&FrequencySeries::new(&[1.0f32; 20], 1.0, LEN)?), "only to 19 Hz");
    assert_eq!(
        (bank.peaks(&data, ..)?, bank.sigmas().to_vec()?),
        (expected.peaks(&data, ..)?, expected.sigmas().to_vec()?)
    );
    Ok(())
}

fn a_long_series_goes_in_blocks(_: &Scheme) -> Outcome {
    let (bank, valid) = (bank()?, 10..50);
    let (mut samples, delta_t) = (noise::<f64>(200, 6), 1.0 / LEN as f64);
    let data = TimeSeries::new(&samples, delta_t)?.with_epoch(100.0);
    samples.resize(4 * 40 + LEN, 0.0);
    let blocks =
        TimeSeries::new(&View::new(&samples).strided(0, [5, LEN], [40, 1])?, delta_t)?.to_frequency_series()?;
    let by_block = bank.complex_snr(&blocks)?.data().slice(-1, valid.clone())?.permute([1, 0, 2])?.to_vec()?;
    let expected = Vec::from_iter(by_block.chunks(200).flat_map(|row| &row[..176]).copied());
    let series = bank.long_snr(&data, valid.clone())?;
    assert_eq!((series.data().shape(), series.epoch()), (&[3, 176][..], 100.0 + 10.0 * delta_t));
    assert_close_after(&series, &expected, &[LEN; 4]);

    // With a window of one sample every local peak is a trigger, but for those at the seams.
    let inside = |trigger: &Trigger| (1..39).contains(&((trigger.sample - 10) % 40)) && trigger.sample < 185;
    let mut each = bank.triggers(&blocks, valid.clone(), 0.1, 1)?;
    each.iter_mut().for_each(|trigger| trigger.sample += 40 * trigger.segment);
    each.sort_by_key(|trigger| trigger.template);
    let long = bank.long_triggers(&data, valid, 0.1, 1)?;
    assert!(long.iter().all(|trigger| trigger.segment == 0 && trigger.time == 100.0 + trigger.sample as f64 * delta_t));
    assert_alike(&Vec::from_iter(long.into_iter().filter(inside)), &Vec::from_iter(each.into_iter().filter(inside)));
    assert_invalid(bank.long_snr(&data.time_slice(..100.5)?, ..), "blocks of 64");
    Ok(())
}

fn a_truncated_density_has_a_short_filter(_: &Scheme) -> Outcome {
    let (density, hann) = (density(7)?, Window::Hann.symmetric::<f64>(16)?);
    let values = density.data().to_vec()?;
    let gain = |k: usize| Complex64::from(if (4..32).contains(&k) { values[k].sqrt().recip() } else { 0.0 });
    let mut filter = fft::irfft(&Vec::from_iter((0..BINS).map(gain)), LEN)?.to_vec()?;
    filter.iter_mut().enumerate().for_each(|(at, tap)| *tap *= hann.get((at + 8) % LEN).unwrap_or(&0.0));
    let expected = Vec::from_iter(fft::rfft(&filter)?.to_vec()?.iter().map(|bin| bin.norm_sqr().recip()));
    let truncated = density.truncate_inverse(0.25, 4.0, Window::Hann)?;
    assert_close_after(&truncated.data().slice(0, 4..32)?, &expected[4..32], &[LEN; 4]);
    assert_invalid(density.truncate_inverse(2.0, 4.0, Window::Hann), "4 to 64 samples");
    let silent = FrequencySeries::new(&[0.0; BINS], 1.0, LEN)?;
    assert_invalid(silent.truncate_inverse(0.25, 4.0, Window::Hann), "not above 0 in 28 of the bins");
    assert_invalid(density.truncate_inverse(0.25, f64::NAN, Window::Hann), "below 32 Hz");
    Ok(())
}

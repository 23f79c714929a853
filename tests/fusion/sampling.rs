//! A series knows its samples and bins exactly.

use omnifft::series::{FrequencySeries, TemplateBank, TimeSeries};
use omnifft::{Complex64, Scheme};
use omnifft_tests::{Outcome, Tests, add};

pub fn add(tests: &mut Tests) {
    add!(tests, small: times_do_not_drift, infinity_interpolates, an_open_band_stops_short_of_nyquist);
    add!(tests, once: any_chain_keeps_the_times, steps_survive_round_trips);
}

const GPS: f64 = 1187008882.0;

fn ramp(len: usize, rate: f64) -> omnifft::Result<TimeSeries<f64>> {
    Ok(TimeSeries::new(&Vec::from_iter((0..len).map(|at| at as f64)), rate.recip())?.with_epoch(GPS))
}

fn times_do_not_drift(_: &Scheme) -> Outcome {
    let mut series = ramp(100, 100.0)?;
    let times = series.sample_times();
    for cut in 1..=4 {
        series = series.time_slice(times[10 * cut]..)?;
    }
    assert_eq!((series.data().to_vec()?[0], series.sample_times()), (40.0, times[40..].to_vec()));
    Ok(())
}

fn any_chain_keeps_the_times() -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for rate in [100.0, 49.0, 44100.0, 16384.0, 0.3, 1e6] {
        let mut series = ramp(400, rate)?.with_epoch(GPS + 0.123);
        let (times, mut kept) = (series.sample_times(), 0..400);
        for _ in 0..30 {
            kept = kept.start + random.usize(..6)..kept.end - random.usize(..6);
            series =
                series.time_slice(times[kept.start]..=times[kept.end - 1])?.to_frequency_series()?.to_time_series()?;
            assert_eq!(series.sample_times(), times[kept.clone()], "{rate} Hz");
            assert_eq!(series.data().to_vec()?[0].round(), kept.start as f64);
        }
    }
    Ok(())
}

fn steps_survive_round_trips() -> Outcome {
    for (rate, len) in [(256.0, 49 * 256), (49.0, 100), (44100.0, 441), (100.0, 77)] {
        let spectrum = ramp(len, rate)?.to_frequency_series()?;
        let finer = spectrum.interpolate(spectrum.delta_f() / 3.0)?;
        let by_hand = FrequencySeries::new(&spectrum, spectrum.delta_f(), len)?;
        for back in [spectrum, finer, by_hand].map(|spectrum| spectrum.to_time_series().unwrap()) {
            assert_eq!((back.sample_rate(), back.delta_t()), (rate, rate.recip()));
        }
    }
    for rate in [49, 93, 98] {
        let second = ramp(rate, rate as f64)?;
        assert_eq!((second.duration(), second.delta_f()), (1.0, 1.0));
    }
    for delta_f in (1..50).map(|tenths| f64::from(tenths) / 10.0) {
        let series = FrequencySeries::new(&[Complex64::ONE; 4], delta_f, 7)?.to_time_series()?;
        assert_eq!(series.to_frequency_series()?.delta_f(), delta_f);
    }
    Ok(())
}

fn infinity_interpolates(_: &Scheme) -> Outcome {
    const INF: f64 = f64::INFINITY;
    let halved = |values: &[f64]| FrequencySeries::new(values, 1.0, 4)?.interpolate(0.5)?.data().to_vec();
    assert_eq!(halved(&[INF, 2.0, 4.0])?, [INF, INF, 2.0, 3.0, 4.0]);
    assert_eq!(halved(&[f64::MAX, -f64::MAX, -INF])?, [f64::MAX, 0.0, -f64::MAX, -INF, -INF]);
    // 0.3/0.1 is just below 3.
    let thirds = FrequencySeries::new(&[INF, 2.0, INF], 0.3, 4)?.interpolate(0.1)?;
    assert_eq!(thirds.data().to_vec()?, [INF, INF, INF, 2.0, INF, INF, INF]);
    Ok(())
}

/// PyCBC's σ. A signal of odd length has no bin at the Nyquist frequency.
fn an_open_band_stops_short_of_nyquist(_: &Scheme) -> Outcome {
    for (len, sigma) in [(256, 216f64.sqrt()), (257, 218f64.sqrt())] {
        let (template, psd) =
            (FrequencySeries::new(&[Complex64::ONE; 129], 0.5, len)?, FrequencySeries::new(&[1.0; 129], 0.5, len)?);
        assert!((TemplateBank::new(template, &psd, 10.0..)?.sigmas().item()? - sigma).abs() < 1e-12);
    }
    Ok(())
}

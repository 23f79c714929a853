//! `omnifft::signal` against SciPy's results, which scripts/signal_values.py writes, and against plain sums.

use omnifft::signal::{self, Average, Detrend, FirFilter, MelBands, Mode, Scaling, Segments, Window};
use omnifft::{Array, Complex32, Complex64, Scheme, Signal, View};
use omnifft_tests::{
    Outcome, Tests, add, assert_as_scipy, assert_close, assert_invalid, noise, sample, thinned, widened,
};

pub fn add(tests: &mut Tests) {
    add!(tests, small: cross_spectra_and_medians_are_scipys, mel_bands_are_librosas);
    add!(tests, once: windows, bad_arguments_are_errors);
    add!(tests, small: convolutions, whole_spectra, segments, long_signals_go_by_overlap_save, chunks_filter_as_one_signal);
}

fn kind<T: Signal>() -> &'static str {
    if T::DTYPE.is_complex() { "complex" } else { "real" }
}

fn windows() -> Outcome {
    use Window::*;
    let plain = [Boxcar, Bartlett, Triang, Cosine, Hann, Hamming, Blackman, BlackmanHarris, Nuttall, Flattop];
    let shaped = [Tukey(0.5), Tukey(0.0), Tukey(1.5), Kaiser(8.6), Kaiser(45.0), Gaussian(1.5)];
    for (number, window) in plain.into_iter().chain(shaped).enumerate() {
        let forms =
            [0, 1, 6, 7].map(|len| [window.periodic::<f64>(len).unwrap(), window.symmetric(len).unwrap()].concat());
        assert_as_scipy(&format!("window {number}"), &forms.concat());
    }
    Ok(())
}

fn convolutions(_: &Scheme) -> Outcome {
    fn check<T: Signal>() -> Outcome {
        let shapes: [[&[usize]; 2]; 4] = [[&[9], &[4]], [&[3], &[8]], [&[4, 5], &[2, 3]], [&[1, 4, 2], &[3, 2, 1]]];
        for (mode, number) in
            thinned([Mode::Full, Mode::Same, Mode::Valid].map(|mode| [0, 1, 2, 3].map(|n| (mode, n))).concat(), 5)
        {
            let ([a, b], name) = (shapes[number].map(sample::<T>), format!("{} {mode:?}", kind::<T>()).to_lowercase());
            assert_as_scipy(&format!("convolve {name} {number}"), &signal::convolve(&a, &b, mode)?);
            match number {
                3 => assert_as_scipy(
                    &format!("axes {name}"),
                    &signal::convolve_axis(&sample::<T>(&[5, 3]), &sample(&[2, 3]), mode, 0)?,
                ),
                _ => assert_as_scipy(&format!("correlate {name} {number}"), &signal::correlate(&a, &b, mode)?),
            }
        }
        Ok(())
    }
    check::<f64>().and_then(|()| check::<Complex32>())
}

fn whole_spectra(_: &Scheme) -> Outcome {
    fn check<T: Signal>() -> Outcome {
        let kind = kind::<T>();
        for (had, len) in thinned([6, 7, 1].map(|had| [4, 1, 5, 6, 7, 10].map(|len| (had, len))).concat(), 5) {
            assert_as_scipy(&format!("resample {kind} {had} {len}"), &signal::resample(&sample::<T>(&[2, had]), len)?);
        }
        assert_as_scipy(&format!("czt {kind}"), &signal::czt(&sample::<T>(&[2, 7]), 5, None, Complex64::ONE)?);
        let (ratio, start) = (Complex64::from_polar(0.99, -0.2), Complex64::from_polar(1.1, 0.4));
        assert_as_scipy(&format!("czt spiral {kind}"), &signal::czt(&sample::<T>(&[7]), 9, Some(ratio), start)?);
        Ok(())
    }
    for len in thinned([8, 1, 2, 7], 3) {
        assert_as_scipy(&format!("hilbert {len}"), &signal::hilbert(&sample::<f64>(&[2, len]))?);
    }
    check::<f32>().and_then(|()| check::<Complex64>())
}

/// Those that scripts/signal_values.py gives SciPy.
fn options() -> [Segments; 3] {
    [
        Segments::new(8),
        Segments::new(7).overlap(4).fft_len(9).sample_rate(4.0).window(Window::Hamming).detrend(Detrend::Linear),
        Segments::new(6).overlap(0).window_values(&[1.0; 6]).detrend(Detrend::None).scaling(Scaling::Spectrum),
    ]
}

fn segments(_: &Scheme) -> Outcome {
    fn check<T: Signal>(first: usize) -> Outcome {
        for number in thinned([first, 1 - first, 2], 3) {
            let (segments, x, name) = (&options()[number], sample::<T>(&[2, 30]), format!("{} {number}", kind::<T>()));
            let spectra = segments.stft(&x)?;
            assert_as_scipy(&format!("stft {name}"), &spectra);
            assert_as_scipy(&format!("istft {name}"), &segments.istft::<T>(&spectra)?);
            assert_as_scipy(&format!("spectrogram {name}"), &segments.spectrogram(&x)?);
            assert_as_scipy(&format!("welch {name}"), &segments.welch(&x)?);
            let axes = [segments.frequencies::<T>()?, segments.stft_times(30)?, segments.spectrogram_times(30)?];
            assert_as_scipy(&format!("axes of {name}"), &axes.concat());
        }
        Ok(())
    }
    check::<f32>(0).and_then(|()| check::<Complex64>(1))
}

fn cross_spectra_and_medians_are_scipys(_: &Scheme) -> Outcome {
    fn check<T: Signal>(first: usize) -> Outcome {
        for number in thinned([first, 1 - first, 2], 3) {
            let (mean, name) = (&options()[number], format!("{} {number}", kind::<T>()));
            let (median, x, y) = (mean.clone().average(Average::Median), sample::<T>(&[2, 30]), sample::<T>(&[2, 27]));
            assert_as_scipy(&format!("median welch {name}"), &median.welch(&x)?);
            assert_as_scipy(&format!("csd {name}"), &mean.csd(&x, &y)?);
            assert_as_scipy(&format!("median csd {name}"), &median.csd(&x, &y)?);
            assert_as_scipy(&format!("coherence {name}"), &median.coherence(&x, &sample::<T>(&[27]))?);
        }
        Ok(())
    }
    check::<f64>(0).and_then(|()| check::<Complex32>(1))
}

fn mel_bands_are_librosas(_: &Scheme) -> Outcome {
    let (segments, bands) = (Segments::new(32).sample_rate(16_000.0), MelBands::new(5));
    assert_as_scipy("mel", &bands.weights::<f64>(&segments)?);
    let htk = MelBands::new(4).range(300.0..7000.0).htk().unit_peaks();
    assert_as_scipy("mel htk", &htk.weights::<f32>(&Segments::new(31).sample_rate(16_000.0))?);
    let signal = noise::<f32>(100, 1);
    let (power, weights) = (segments.spectrogram(&signal)?.to_vec()?, bands.weights::<f32>(&segments)?.to_vec()?);
    let sum = |at: usize| (0..17).map(|bin| power[at / 5 * 17 + bin] * weights[bin * 5 + at % 5]).sum::<f32>();
    assert_close(&segments.mel_spectrogram(&signal, &bands)?, &Vec::from_iter((0..15).map(sum)), 32);
    assert_invalid(htk.weights::<f32>(&Segments::new(32)), "within 0..0.5 Hz");
    Ok(())
}

fn by_sums(a: &[Complex64], b: &[Complex64]) -> Vec<Complex64> {
    let sum = |at: usize| b.iter().enumerate().filter_map(|(lag, tap)| Some(a.get(at.checked_sub(lag)?)? * tap)).sum();
    (0..a.len() + b.len() - 1).map(sum).collect()
}

fn long_signals_go_by_overlap_save(_: &Scheme) -> Outcome {
    let (samples, taps) = (noise::<f32>(2 * 4500, 1), noise::<f32>(30, 2));
    let (rows, filter) = (View::new(&samples).reshape([2, 4500])?, View::new(&taps).reshape([1, 30])?);
    let full: Vec<_> = samples.chunks(4500).map(|row| by_sums(&widened(row), &widened(&taps))).collect();
    for (mode, swapped, kept) in thinned(
        [
            (Mode::Valid, true, 29..4500),
            (Mode::Same, false, 14..4514),
            (Mode::Full, false, 0..4529),
            (Mode::Same, true, 2249..2279),
        ],
        3,
    ) {
        let (a, b) = if swapped { (&filter, &rows) } else { (&rows, &filter) };
        let (result, explanation) = omnifft::explain(|| signal::convolve_axis(a, b, mode, -1));
        assert_close(&result?, &full.iter().flat_map(|row| row[kept.clone()].to_vec()).collect::<Vec<_>>(), 1024);
        assert!(explanation.to_string().contains("1024"), "{explanation}");
    }
    Ok(())
}

fn chunks_filter_as_one_signal(_: &Scheme) -> Outcome {
    for taps in thinned([40, 1], 2).map(|len| noise::<Complex32>(len, 2)) {
        let (samples, mut filter) = (noise::<Complex32>(2 * 2206, 1), FirFilter::new(&taps)?);
        let (channels, mut outputs) = (View::new(&samples).reshape([2, 2206])?, Vec::new());
        for chunk in [0..3, 3..3, 3..2203, 2203..2206] {
            assert_invalid(filter.process(&View::new(&samples[..1]).reshape([0usize; 0])?), "axis of samples");
            outputs.push(filter.process(&channels.clone().slice(1, chunk)?)?);
            assert_invalid(filter.process(&samples), "channels of shape [2]");
        }
        outputs.push(filter.flush()?);
        for (channel, samples) in samples.chunks(2206).enumerate() {
            let row = |output: &Array<Complex32>| output.view().index_axis(0, channel).unwrap().to_vec().unwrap();
            assert_close(
                &outputs.iter().flat_map(row).collect::<Vec<_>>(),
                &by_sums(&widened(samples), &widened(&taps)),
                1024,
            );
        }
    }
    Ok(())
}

fn bad_arguments_are_errors() -> Outcome {
    let (line, none, plane) = (sample::<f32>(&[12]), sample::<f32>(&[0]), sample::<f32>(&[2, 6]));
    assert_invalid(signal::convolve(&line, &plane, Mode::Full), "same number of axes");
    assert_invalid(signal::convolve(&line, &none, Mode::Full), "at least one value");
    assert_invalid(signal::convolve(&plane, &sample(&[3, 4]), Mode::Valid), "at least as long");
    assert_invalid(signal::convolve_axis(&plane, &sample(&[3, 4]), Mode::Full, 1), "cannot be broadcast");
    assert_invalid(signal::hilbert(&none), "at least one sample");
    assert_invalid(signal::resample(&line, 0), "at least 1");
    assert_invalid(signal::czt(&line, 4, Some(Complex64::ZERO), Complex64::ONE), "other than 0");
    assert_invalid(FirFilter::new(&plane), "one axis");
    assert_invalid(Window::Gaussian(0.0).periodic::<f32>(4), "above 0");
    assert_invalid(Segments::new(16).welch(&line), "shorter than one segment");
    for segments in
        [Segments::new(0), Segments::new(4).overlap(4), Segments::new(4).fft_len(3), Segments::new(4).sample_rate(0.0)]
    {
        assert_invalid(segments.stft(&line), "segments need");
    }
    assert_invalid(Segments::new(4).window_values(&[1.0; 3]).stft(&line), "4 weights, got 3");
    assert_invalid(Segments::new(2).window_values(&[1.0, f64::NAN]).scaling(Scaling::None).stft(&line), "finite");
    assert_invalid(Segments::new(4).sample_rate(-1.0).frequencies::<f32>(), "sample rate");
    for times in [Segments::stft_times, Segments::spectrogram_times] {
        assert!(matches!(times(&Segments::new(4), usize::MAX), Err(omnifft::Error::OutOfMemory { .. })));
    }
    let spectra = Segments::new(4).stft(&line)?;
    assert_invalid(Segments::new(8).istft::<f32>(&spectra), "[.., segments, 5]");
    assert_invalid(Segments::new(4).overlap(0).istft::<f32>(&spectra), "no weight");
    Ok(())
}

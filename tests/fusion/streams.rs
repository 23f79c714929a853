//! However a stream is cut into chunks, the result is that of the whole signal.

use std::f64::consts::TAU;
use std::ops::Range;

use fastrand::Rng;
use omnifft::prelude::*;
use omnifft::signal::{self, Channelizer, FirFilter, Mode, Segments, StftFilter, Window};
use omnifft::{Array, Complex32, Complex64, Error, Expr, Result, Scheme, Signal, View, fuse};
use omnifft_tests::{
    Outcome, Tests, add, assert_close, assert_close_after, assert_invalid, noise, noise_array, takes_fewer,
};
use omnifft_tests::{thinned, widened};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu", "mirror", "cuda", "opencl"]: any_cutting_filters_alike, any_cutting_resynthesises_alike);
    add!(tests, ["cpu", "mirror", "cuda", "opencl"]: any_cutting_gives_the_same_bands);
    add!(tests, ["cpu", "mirror"]: a_refused_chunk_changes_nothing);
    add!(tests, ["cpu"]: a_gap_stays_within_a_long_response, a_parameter_changes_between_chunks);
}

/// Chunks that cover `len` samples. Their lengths wander over every scale, and stay at each for a while.
fn cutting(len: usize, seed: u64) -> Vec<Range<usize>> {
    let (mut random, mut chunks, mut start, mut scale) = (Rng::with_seed(seed), Vec::new(), 0, 1);
    while start < len {
        if random.u8(..20) == 0 || start == 0 {
            scale = 2 << random.u32(..len.ilog2() - 2);
        }
        let end = len.min(start + random.usize(..scale));
        chunks.push(std::mem::replace(&mut start, end)..end);
    }
    chunks
}

/// A seed, and the chunks that the stream is prepared for, if any. Each shape compiles, so some schemes take only one.
fn trials() -> impl Iterator<Item = (u64, Option<usize>)> {
    (0..).zip([Some(64), None, Some(1), None, Some(300), None]).take(if takes_fewer() { 1 } else { 6 })
}

/// What `process` gives for the chunks of two channels, joined for each channel.
fn streamed<T: Signal, U: Signal>(
    signal: &Array<T>,
    seed: u64,
    mut process: impl FnMut(View<'_, T>) -> Result<Array<U>>,
) -> Result<[Vec<U>; 2]> {
    let mut channels = [Vec::new(), Vec::new()];
    for chunk in cutting(signal.shape()[1], seed) {
        append(&mut channels, process(signal.slice(1, chunk)?)?)?;
    }
    Ok(channels)
}

fn append<T: Signal>(channels: &mut [Vec<T>; 2], output: Array<T>) -> Result<()> {
    let values = output.to_vec()?;
    let (first, second) = values.split_at(values.len() / 2);
    channels.iter_mut().zip([first, second]).for_each(|(channel, more)| channel.extend(more));
    Ok(())
}

fn any_cutting_filters_alike(_: &Scheme) -> Outcome {
    fn check<T: Signal>(taps: usize, len: usize) -> Outcome {
        let (taps, signal) = (noise::<T>(taps, 1), noise_array::<T>(&[2, len], 2)?);
        let [wide_signal, wide_taps] = [widened(&signal), widened(&taps)];
        let (rows, row) = (View::new(&wide_signal).reshape([2, len])?, View::new(&wide_taps).reshape([1, taps.len()])?);
        let expected = Scheme::cpu()?.run(|| signal::convolve_axis(&rows, &row, Mode::Full, -1))?.to_vec()?;
        for (seed, block) in trials() {
            let mut filter = FirFilter::new(&taps)?;
            block.map_or(Ok(()), |block| filter.prepare([2, block]))?;
            // The second stream starts as the first did.
            for seed in thinned([seed, seed + 10], 2) {
                let mut output = streamed(&signal, seed, |chunk| filter.process(&chunk))?;
                append(&mut output, filter.flush()?)?;
                assert_close_after(&output.concat(), &expected, &[2 * taps.len().max(512); 3]);
            }
        }
        Ok(())
    }
    check::<f32>(1300, 3000)?;
    if !takes_fewer() {
        check::<f32>(17_000, 20_000)?;
        check::<Complex64>(513, 2000)?;
        check::<f64>(1, 100)?;
    }
    Ok(())
}

fn any_cutting_resynthesises_alike(_: &Scheme) -> Outcome {
    fn check<T: Signal>(segments: &Segments, len: usize, hop: usize) -> Outcome {
        let change = fuse(|bins: Expr<T::Spectrum>| bins.roll(-1, 1).scale(bins.norm()));
        let signal = noise_array::<T>(&[2, 700], 3)?;
        // With silence around it, the ends of the signal are like its middle.
        let silence = len.next_multiple_of(hop);
        let padded = fuse(|x: Expr<T>| x.pad(-1, silence, 2 * silence)).apply(&signal)?;
        let whole = segments.istft::<T>(&change.apply(&segments.stft(&padded)?)?)?;
        let expected = whole.slice(-1, silence + 1 - len..silence + 700)?.to_vec()?;
        for (seed, block) in trials() {
            let mut filter = StftFilter::<T>::new(segments, &change)?;
            block.map_or(Ok(()), |block| filter.prepare([2, block]))?;
            for seed in thinned([seed, seed + 10], 2) {
                let mut output = streamed(&signal, seed, |chunk| filter.process(&chunk))?;
                append(&mut output, filter.flush()?)?;
                assert_close_after(&output.concat(), &expected, &[len; 4]);
            }
        }
        Ok(())
    }
    check::<f32>(&Segments::new(128), 128, 64)?;
    if !takes_fewer() {
        check::<Complex64>(&Segments::new(21).overlap(16).fft_len(24).window(Window::Hamming), 21, 5)?;
        check::<f64>(&Segments::new(8).overlap(0).window(Window::Boxcar), 8, 8)?;
    }
    Ok(())
}

fn any_cutting_gives_the_same_bands(_: &Scheme) -> Outcome {
    fn check<T: Signal>(taps: usize, bands: usize, decimation: usize) -> Outcome {
        let (taps, signal) = (noise::<T::Real>(taps, 4), noise_array::<T>(&[2, 400], 5)?);
        let (weights, width) = (widened(&taps), if T::DTYPE.is_complex() { bands } else { bands / 2 + 1 });
        let mut expected = Vec::new();
        for (samples, now) in
            widened(&signal).chunks(400).flat_map(|row| (0..400).step_by(decimation).map(move |now| (row, now)))
        {
            let mixed =
                |band: usize, at: usize| samples[at] * Complex64::cis(-TAU * (band * at % bands) as f64 / bands as f64);
            let filtered =
                |band| (0..=now).rev().zip(&weights).map(|(at, weight)| mixed(band, at) * weight).sum::<Complex64>();
            expected.extend((0..width).map(filtered));
        }
        for (seed, block) in trials() {
            let mut bank = Channelizer::<T>::with_decimation(&taps, bands, decimation)?;
            block.map_or(Ok(()), |block| bank.prepare([2, block]))?;
            for seed in thinned([seed, seed + 10], 2) {
                assert_close(&streamed(&signal, seed, |chunk| bank.process(&chunk))?.concat(), &expected, taps.len());
                bank.reset()?;
            }
        }
        Ok(())
    }
    check::<Complex32>(150, 48, 36)?;
    if !takes_fewer() {
        check::<f64>(64, 16, 16)?;
        check::<Complex64>(70, 5, 1)?;
    }
    Ok(())
}

fn a_refused_chunk_changes_nothing(scheme: &Scheme) -> Outcome {
    let (samples, stereo) = ([1.0f64, 2.0, 3.0, 4.0], View::new(&[0.0; 4]).reshape([2, 2])?);
    let mut filter = FirFilter::new(&[1.0, 10.0])?;
    let mut unchanged = StftFilter::<f64>::new(&Segments::new(4), &fuse(|bins: Expr<Complex64>| bins))?;
    let mut bank = Channelizer::<f64>::new(&[1.0, 10.0], 2)?;
    filter.process(&samples)?;
    unchanged.process(&samples)?;
    bank.process(&samples)?;

    assert_invalid(filter.process(&stereo), "channels of shape []");
    assert_invalid(filter.prepare([2, 64]), "channels of shape []");
    assert_invalid(filter.process_into(&samples, &mut [0.0; 3]), "an output of that shape");
    assert_invalid(unchanged.process_into(&samples, &mut [0.0; 5]), "an output of that shape");
    assert_invalid(bank.process_into(&samples, &mut [Complex64::ZERO; 3]), "room for the shape [2, 2]");
    assert_close(&filter.process(&[5.0])?, &[45.0], 64);
    assert_close(&unchanged.process(&[5.0, 6.0])?, &[2.0, 3.0], 4);
    let mut bands = [Complex64::ZERO; 5];
    assert_eq!(bank.process_into(&[5.0], &mut bands)?, 1);
    assert_close(&bands, &[45.0, -35.0, 0.0, 0.0, 0.0], 2);

    filter.reset()?;
    filter.prepare([3, 64])?;
    assert_invalid(filter.process(&stereo), "channels of shape [3]");
    let mut cropping = StftFilter::<f64>::new(&Segments::new(4), &fuse(|bins: Expr<Complex64>| bins.slice(-1, 1..)))?;
    assert_invalid(cropping.process(&samples), "makes [1, 2] of [1, 3]");
    let mixing: [fn(Expr<Complex64>) -> Expr<Complex64>; 3] =
        [|bins| bins - bins.mean(-2), |bins| bins.cumsum(-2), |bins| bins.roll(-2, 1)];
    for function in mixing {
        let mut filter = StftFilter::<f64>::new(&Segments::new(4), &fuse(function))?;
        assert_invalid(filter.process(&samples), "each segment by itself");
    }

    let mut strict = scheme.with_strict(true).run(|| FirFilter::new(&Array::from_data(&[1.0])?))?;
    assert_eq!(matches!(strict.process(&samples), Err(Error::TransferRefused { .. })), !scheme.is_host());
    assert_invalid(Channelizer::<f32>::with_decimation(&[1.0], 4, 5), "decimation ≤ bands");
    assert_invalid(Channelizer::<f32>::new(&[1.0], 0), "0 bands");
    assert_invalid(
        StftFilter::<f32>::new(&Segments::new(8).overlap(0), &fuse(|bins: Expr<Complex32>| bins)),
        "no weight",
    );
    Ok(())
}

fn a_gap_stays_within_a_long_response(_: &Scheme) -> Outcome {
    let (mut samples, mut filter) = ([1.0f32; 4000], FirFilter::new(&[1.0; 1000])?);
    (samples[1100], samples[1500]) = (f32::INFINITY, f32::NAN);
    let mut output = [0.0; 4000];
    samples.chunks(50).zip(output.chunks_mut(50)).try_for_each(|(chunk, to)| filter.process_into(chunk, to))?;
    assert!(output[1100..1500].iter().all(|&y| y == f32::INFINITY) && output[1500..2500].iter().all(|y| y.is_nan()));
    assert_close(&[&output[999..1100], &output[2500..]].concat(), &[1000.0; 1601], 1024);
    Ok(())
}

fn a_parameter_changes_between_chunks(_: &Scheme) -> Outcome {
    let equalise = fuse(|bins: Expr<Complex32>, gains: Expr<f32>| bins.scale(gains));
    let mut filter = StftFilter::<f32>::with_parameter(&Segments::new(16), &equalise, &[1.0; 9])?;
    assert_close(&filter.process(&[1.0; 64])?.slice(0, 15..)?, &[1.0; 49], 16);
    filter.parameter_mut().copy_from(&[3.0])?;
    assert_close(&filter.process(&[1.0; 64])?.slice(0, 32..)?, &[3.0; 32], 16);
    Ok(())
}

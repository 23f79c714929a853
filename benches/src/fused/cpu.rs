//! Pipelines on one CPU thread: a matched filter against `matchedfilter` and FFT libraries with SIMD loops, and
//! `omnifft::signal` against SciPy.

use omnifft::signal::{self, Detrend, Mode, Segments, Window};
use omnifft::{Array, Complex32, Scheme, View};
use rustfft::FftPlanner;

use super::{matched_filter, other_noise};
use crate::aligned::Aligned;
use crate::fftw::Peer;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;
use crate::{Result, by_hand};

fn search(python: &mut Python, len: usize, count: usize) -> Result<Times> {
    type Transform = Box<dyn FnMut(&[Complex32], &mut [Complex32])>;
    let mut memory =
        [(count * len / 2, 0), (len / 2, 1), (len, 2), (len, 1)].map(|(len, third)| Aligned::new(len, third));
    let [bank, data, padded, series] = memory.each_mut().map(Aligned::get);
    let (rustfft, libraries) = (FftPlanner::new().plan_fft_forward(len), Peer::present());
    let mut scratch = Aligned::new(rustfft.get_immutable_scratch_len(), 0);
    let mut peers: Vec<(&str, Transform)> =
        vec![("rustfft", Box::new(move |from, to| rustfft.process_immutable_with_scratch(from, to, scratch.get())))];
    for library in &libraries {
        peers.push((library.name, Box::new(library.plan::<Complex32>(&[len], false, padded, series)?)));
    }
    bank.copy_from_slice(&noise(bank.len()));
    data.copy_from_slice(&other_noise(data.len()));
    padded.fill(Complex32::ZERO);
    let (ours, templates) = (matched_filter(len), View::new(bank).reshape([count, len / 2])?);
    let in_python = python.load("matched-filter", &[templates.clone(), View::new(data)], &[])?;
    let names = [&["ours"][..], &Vec::from_iter(peers.iter().map(|peer| peer.0)), &in_python].concat();
    let mut found = vec![vec![0; count]; 1 + peers.len()];
    let times = race(&names, Statistic::Minimum, |index, calls| {
        if index > peers.len() {
            return python.run(names[index], calls);
        }
        for _ in 0..calls {
            let Some((_, transform)) = peers.get_mut(index.wrapping_sub(1)) else {
                ours.apply_into((&templates, &*data), &mut found[0])?;
                continue;
            };
            // The forward transform of the conjugate product has the same magnitudes.
            for (template, peak) in bank.chunks(len / 2).zip(&mut found[index]) {
                by_hand::multiply_by_conjugate(template, data, &mut padded[..len / 2]);
                transform(padded, series);
                *peak = by_hand::peak(series) as u64;
            }
        }
        Ok(())
    })?;
    for peer in in_python {
        found.push(python.result(peer, count)?);
    }
    if found.iter().all(|peaks| *peaks == found[0]) {
        Ok(times)
    } else {
        Err(format!("the peaks differ: {found:?}").into())
    }
}

fn against_scipy(
    python: &mut Python,
    (case, sizes): (&str, &[usize]),
    arrays: &[View<'_, f32>],
    ours: impl Fn() -> omnifft::Result<Array<f32>>,
) -> Result<Times> {
    let names = [vec!["ours"], python.load(case, arrays, sizes)?].concat();
    let times = race(&names, Statistic::Minimum, |index, calls| match index {
        0 => Ok((0..calls).try_for_each(|_| ours().map(drop))?),
        _ => python.run(names[index], calls),
    })?;
    let values = ours()?.to_vec()?;
    names[1..]
        .iter()
        .try_for_each(|peer| check_agreement(peer, &values, &python.result(peer, values.len())?))
        .map(|()| times)
}

pub fn run(report: &mut Report) -> Result<()> {
    let python = &mut Python::default();
    "cpu:1".parse::<Scheme>()?.run(|| {
        for len in [1 << 17, 1 << 20] {
            report.case(&format!("cpu/matched-filter/{len}"), || search(python, len, 1))?;
        }
        // Together the templates of each bank are larger than L2, as real ones are.
        for (len, count) in [(1024, 1024), (4096, 256), (1 << 17, 16), (1 << 20, 8)] {
            report.case(&format!("cpu/matched-filter/{len}x{count}"), || search(python, len, count))?;
        }
        let shapes: [[&[usize]; 2]; 4] =
            [[&[1 << 20], &[255]], [&[1 << 16], &[1 << 16]], [&[1 << 20], &[1 << 20]], [&[512, 512], &[31, 31]]];
        for shapes in shapes {
            let [first, second] = shapes.map(|shape| shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x"));
            report.case(&format!("cpu/convolve/{first}-{second}"), || {
                let (a, b) = (noise(shapes[0].iter().product()), other_noise(shapes[1].iter().product()));
                let arrays = [View::new(&a).reshape(shapes[0])?, View::new(&b).reshape(shapes[1])?];
                against_scipy(python, ("convolve", &[]), &arrays, || {
                    signal::convolve(&arrays[0], &arrays[1], Mode::Full)
                })
            })?;
        }
        let samples = std::cell::LazyCell::new(|| noise::<f32>(1 << 22));
        let segments = Segments::new(1024).overlap(768).window(Window::Hann).detrend(Detrend::None);
        report.case(&format!("cpu/spectrogram/{}", 1 << 22), || {
            against_scipy(python, ("spectrogram", &[1024, 768]), &[View::new(&samples)], || {
                segments.spectrogram(&*samples)
            })
        })?;
        report.case(&format!("cpu/welch/{}", 1 << 22), || {
            against_scipy(python, ("welch", &[1024, 512]), &[View::new(&samples)], || {
                Segments::new(1024).welch(&*samples)
            })
        })
    })
}

//! Pipelines on data that is already on the GPU, against CuPy, PyTorch, JAX and cuFFT with kernels around it.

use omnifft::prelude::*;
use omnifft::signal::Window;
use omnifft::{Arithmetic, Array, Complex32, Expr, Fused, Scheme, Signal, View, fuse};

use super::{matched_filter, other_noise};
use crate::Result;
use crate::cufft::Direct;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;

/// The complex values in 1 GiB.
const VALUES: usize = 1 << 27;

/// Passing from one process to another takes time, so each sample is this many times as long. A GPU takes over a millisecond
/// to follow.
fn repeats(statistic: Statistic) -> usize {
    match statistic {
        Statistic::Minimum => 5,
        Statistic::Median => 40,
    }
}

/// The values of a result that are compared.
const COMPARED: usize = 1 << 21;

struct Field<'a> {
    report: &'a mut Report,
    cuda: Scheme,
    python: Python,
}

/// Compares the start of our result with the bytes of a peer's.
type Check<U> = fn(&str, &[U], &[u8]) -> Result<()>;

/// Queues a function with its arguments on `scheme`.
fn bound<T: Signal, U: Arithmetic>(
    scheme: &Scheme,
    function: &Fused<(T, T), Expr<U>>,
    arguments: &[View<'_, T>; 2],
) -> Result<impl Fn() -> omnifft::Result<Array<U>>> {
    let (first, second) =
        (scheme.run(|| Array::from_data(&arguments[0]))?, scheme.run(|| Array::from_data(&arguments[1]))?);
    Ok(move || function.apply((&first, &second)))
}

fn start_of<U: Arithmetic>(result: Array<U>) -> Result<Vec<U>> {
    Ok(result.view().reshape([result.len()])?.slice(0, ..result.len().min(COMPARED))?.to_vec()?)
}

pub fn finish<R>(scheme: &Scheme, calls: usize, run: impl Fn() -> omnifft::Result<R>) -> Result<()> {
    Ok((0..calls).try_for_each(|_| run().map(drop)).and_then(|()| scheme.synchronize())?)
}

pub fn long_race(
    names: &[&'static str],
    statistic: Statistic,
    mut sample: impl FnMut(usize, usize) -> Result<()>,
) -> Result<Times> {
    let repeats = repeats(statistic);
    let times = race(names, statistic, |index, calls| sample(index, calls * repeats))?;
    Ok(times.into_iter().map(|(who, seconds)| (who, seconds / repeats as f64)).collect())
}

impl Field<'_> {
    /// Races `function` on `cuda` against the peers of `group` and a copy of its first argument, and then
    /// on `opencl` against `cuda`.
    fn cases<'d, T: Signal, U: Arithmetic>(
        &mut self,
        (group, len, sizes): (&str, usize, &[usize]),
        function: &Fused<(T, T), Expr<U>>,
        arguments: impl Fn() -> omnifft::Result<[View<'d, T>; 2]>,
        check: Check<U>,
    ) -> Result<()> {
        let Self { report, cuda, python } = self;
        report.case(&format!("{group}/{len}"), || {
            let arguments = arguments()?;
            let (peers, ours) = (python.load(group, &arguments, sizes)?, bound(cuda, function, &arguments)?);
            let direct = Direct::new(arguments[0].as_slice().ok_or("an argument is not contiguous")?)?;
            let names = [&["ours"][..], &peers, &["copy"]].concat();
            let times = long_race(&names, Statistic::Median, |index, calls| match names[index] {
                "ours" => finish(cuda, calls, &ours),
                "copy" => (0..calls).try_for_each(|_| direct.copy(usize::MAX)).and_then(|()| direct.synchronize()),
                peer => python.run(peer, calls),
            })?;
            let values = start_of(ours()?)?;
            peers.iter().try_for_each(|peer| check(peer, &values, &python.result(peer, values.len())?)).map(|()| times)
        })?;
        let (name, opencl) = (format!("{group}/{len}/opencl"), "opencl".parse::<Scheme>());
        match opencl {
            Err(why) if report.wants_some(&name) => report.missing(&name, why),
            Ok(opencl) => report.case(&name, || {
                let (schemes, arguments) = ([&opencl, &*cuda], arguments()?);
                let runs = [bound(schemes[0], function, &arguments)?, bound(schemes[1], function, &arguments)?];
                check("cuda", &start_of(runs[0]()?)?, bytemuck::cast_slice(&start_of(runs[1]()?)?))?;
                long_race(&["ours", "cuda"], Statistic::Median, |index, calls| {
                    finish(schemes[index], calls, &runs[index])
                })
            }),
            _ => Ok(()),
        }
    }
}

fn close<T: Signal>(peer: &str, ours: &[T], theirs: &[u8]) -> Result<()> {
    check_agreement(peer, ours, &bytemuck::pod_collect_to_vec(theirs))
}

/// JAX's indices have 32 bits, and the others' 64.
fn same_peaks(peer: &str, ours: &[u64], theirs: &[u8]) -> Result<()> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(theirs);
    let same = words.iter().step_by(words.len() / ours.len()).map(|&word| u64::from(word)).eq(ours.iter().copied());
    if same { Ok(()) } else { Err(format!("{peer} finds other peaks").into()) }
}

pub fn run(report: &mut Report) -> Result<()> {
    if !["gpu/matched-filter", "gpu/convolve", "gpu/spectrogram"].iter().any(|group| report.wants_some(group)) {
        return Ok(());
    }
    let mut field = match "cuda".parse::<Scheme>() {
        Ok(cuda) => Field { report, cuda, python: Python::default() },
        Err(why) => return report.missing("gpu", why),
    };
    let (data, other) = (noise::<Complex32>(VALUES), other_noise::<Complex32>(1 << 21));
    let rows = |len: usize| Ok([View::new(&data).reshape([VALUES / len, len])?, View::new(&other[..len])]);
    for len in [1 << 17, 1 << 20] {
        field.cases(("gpu/matched-filter", len, &[]), &matched_filter(len), || rows(len / 2), same_peaks)?;
    }
    let convolve = fuse(|x: Expr<Complex32>, response: Expr<Complex32>| (x.fft() * response).ifft());
    for len in [1024, 4096, 1 << 20] {
        field.cases(("gpu/convolve", len, &[]), &convolve, || rows(len), close)?;
    }
    let spectrogram = fuse(|x: Expr<f32>, window: Expr<f32>| (x.frames(1024, 256) * window).rfft().norm_sqr());
    let (samples, window) = (&bytemuck::cast_slice(&data)[..1 << 26], Window::Hann.periodic(1024)?);
    let arguments = || Ok([View::new(samples), View::new(&window)]);
    field.cases(("gpu/spectrogram", samples.len(), &[256]), &spectrogram, arguments, close)
}

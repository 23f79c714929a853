//! The GPU cases: forward and out of place, on data that is already on the device.

use omnifft::{Array, Complex32, Complex64, Effort, Plan, Scheme, Signal};

use crate::Result;
use crate::cufft::Direct;
use crate::race::{Statistic, Times, check_agreement, noise, race};
use crate::report::Report;

/// 1 GiB, which is far more than any L2 cache holds.
pub const BYTES: usize = 1 << 30;

const LENGTHS: [usize; 28] = [
    16, 64, 256, 1024, 4096, 8192, 16384, 32768, 65536, 262_144, 1_048_576, 4_194_304, 16_777_216, 1000, 1088, 1920,
    3000, 44100, 1_000_000, 127, 251, 509, 1009, 2042, 4093, 10007, 65537, 1_000_003,
];

/// The start of each case's name, and the scheme that it times.
const SCHEMES: [(&str, &str); 3] = [("gpu", "cuda"), ("gpu/generated", "cuda/generated"), ("gpu/opencl", "opencl")];

/// The same random data for a scheme and for cuFFT.
struct Track<T: Signal> {
    scheme: Scheme,
    input: Array<T>,
    output: Array<T::Spectrum>,
    direct: Direct,
}

impl<T: Signal> Track<T> {
    fn new(scheme: &Scheme) -> Result<Self> {
        let (scheme, data) = (scheme.clone(), noise::<T>(BYTES / size_of::<T>()));
        let (input, output) = (scheme.run(|| Array::from_data(&data))?, scheme.run(|| Array::zeros(data.len()))?);
        Ok(Self { scheme, input, output, direct: Direct::new(&data)? })
    }

    fn race(&mut self, shape: &[usize], batch: usize) -> Result<Times> {
        let (scheme, direct) = (&self.scheme, &self.direct);
        let ours = Plan::<T>::builder(shape).batch(batch).scheme(scheme).lazy().build()?;
        let theirs = direct.plan(T::DTYPE, shape, batch)?;
        let [len, bins] = [ours.signal_shape(), ours.spectrum_shape()].map(|shape| shape.iter().product::<usize>());
        let (input, mut output) = (self.input.view().slice(0, ..len)?, self.output.view_mut().slice(0, ..bins)?);
        let times = race(&["ours", "cufft", "copy"], Statistic::Median, |index, calls| match index {
            0 => Ok((0..calls).try_for_each(|_| ours.fft(&input, &mut output)).and_then(|()| scheme.synchronize())?),
            1 => (0..calls).try_for_each(|_| theirs.run()).and_then(|()| direct.synchronize()),
            _ => (0..calls).try_for_each(|_| direct.copy(len * size_of::<T>())).and_then(|()| direct.synchronize()),
        })?;
        theirs.run()?;
        let sample = bins.min(1 << 18);
        for start in [0, bins - sample] {
            let ours = self.output.view().slice(0, start..start + sample)?.to_vec()?;
            check_agreement("cufft", &ours, &direct.read_output(start, sample)?)?;
        }
        Ok(times)
    }
}

/// Runs `shapes` in batches that fill the data, or else one at a time.
fn group<T: Signal>(
    report: &mut Report,
    name: &str,
    scheme: &Scheme,
    shapes: &[&[usize]],
    batched: bool,
) -> Result<()> {
    let mut track: Option<Track<T>> = None;
    for shape in shapes {
        let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
        let batch = if batched { BYTES / size_of::<T>() / shape.iter().product::<usize>() } else { 1 };
        report.case(&format!("{name}/{}", lengths.join("x")), || match &mut track {
            Some(track) => track.race(shape, batch),
            none => none.insert(Track::new(scheme)?).race(shape, batch),
        })?;
    }
    Ok(())
}

pub fn run(report: &mut Report) -> Result<()> {
    if !report.wants_some("gpu") {
        return Ok(());
    }
    fn lines(lengths: &[usize]) -> Vec<&[usize]> {
        lengths.chunks(1).collect()
    }
    for (prefix, scheme) in SCHEMES {
        // The peer needs CUDA, whichever scheme is timed.
        if let Err(why) = "cuda/cufft".parse::<Scheme>().and_then(|_| scheme.parse::<Scheme>()) {
            report.missing(prefix, why)?;
            continue;
        }
        let (text, scheme) = (scheme, &scheme.parse::<Scheme>()?);
        let name = |group| format!("{prefix}/{group}");
        group::<Complex32>(report, &name("c2c"), scheme, &lines(&LENGTHS), true)?;
        group::<f32>(report, &name("r2c"), scheme, &lines(&[400, 512, 1024, 65536, 1 << 20, 2018]), true)?;
        group::<Complex64>(report, &name("f64"), scheme, &lines(&[1024, 4096, 1 << 20, 1000, 1009, 10007]), true)?;
        group::<Complex32>(
            report,
            &name("nd"),
            scheme,
            &[&[64; 2], &[128; 2], &[1024; 2], &[256; 3], &[1009; 2]],
            true,
        )?;
        // One small transform, whose time is that of launching it.
        group::<Complex32>(report, &name("launch"), scheme, &lines(&[16, 27, 256, 1009, 1024, 4096]), false)?;
        if text == "cuda" {
            let lengths = lines(&[1024, 32768, 1 << 20, 44100, 1009, 4093, 10007]);
            group::<Complex32>(report, "gpu/measure", &scheme.with_effort(Effort::Measure), &lengths, true)?;
            omnifft::wisdom::set_file(None);
            crate::planning::first_calls(report)?;
        } else {
            crate::planning::run(report, prefix, text)?;
        }
    }
    Ok(())
}

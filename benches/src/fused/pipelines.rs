//! Twelve pipelines of the kinds that users write. `benches/peers/pipelines.py` has the same for the peers.

use omnifft::prelude::*;
use omnifft::{Complex32, Expr, Norm, Scheme, TrigType, fuse, math};

use super::data::{Data, Function, function};
use super::gpu::{finish, long_race};
use crate::Result;
use crate::python::Python;
use crate::race::{Statistic, Times, check_agreement};
use crate::report::Report;

const NAMES: [&str; 12] = [
    "register",
    "causal-2048",
    "causal-32768",
    "radar",
    "fibre",
    "poisson",
    "optics",
    "ptycho",
    "welch",
    "channels",
    "envelope",
    "mel",
];

struct Pipeline {
    function: Function,
    /// On the host.
    arguments: Vec<Data>,
}

impl Pipeline {
    /// The one of this name, with the size for a GPU or for one core.
    fn new(name: &str, is_large: bool) -> omnifft::Result<Self> {
        let size = |small: usize, large: usize| if is_large { large } else { small };
        let (real, complex) = (|shape: &[usize]| (false, shape.to_vec()), |shape: &[usize]| (true, shape.to_vec()));
        let (plane, volume, norm) = ([-2, -1], [-3, -2, -1], Norm::Backward);
        let causal = |shape @ [_, channels, n]: [usize; 3]| {
            let function = function!(|u: f32, k: Complex32| (u.pad_to(2 * n).rfft() * k).irfft(2 * n).slice(-1, ..n));
            (function, vec![real(&shape), complex(&[channels, n + 1])])
        };
        let (function, arguments) = match name {
            "register" => (
                function!(|x: f32, y: f32| {
                    let cross = x.rfftn(plane, norm) * y.rfftn(plane, norm).conj();
                    cross.scale(cross.norm().recip()).irfftn(plane, 256, norm).max_axis(plane)
                }),
                vec![real(&[size(32, 1024), 256, 256]); 2],
            ),
            "causal-2048" => causal([size(4, 64), size(128, 768), 2048]),
            "causal-32768" => causal([size(2, 8), size(32, 384), 32768]),
            "radar" => (
                function!(|x: Complex32, h: Complex32, window: f32| {
                    (x.fft() * h).ifft().scale(window).fftn(-2, norm).fftshift(-2).norm_sqr()
                }),
                vec![complex(&[size(2, 64), 256, 4096]), complex(&[4096]), real(&[256, 1])],
            ),
            "fibre" => (
                function!(|u: Complex32, h: Complex32| ((u * Expr::cis(u.norm_sqr())).fft() * h).ifft()),
                vec![complex(&[size(32, 1024), 65536]), complex(&[65536])],
            ),
            "poisson" => {
                let n = size(128, 512);
                let function = function!(|x: f32, g: f32| x.rfftn(volume, norm).scale(g).irfftn(volume, n, norm));
                (function, vec![real(&[n, n, n]), real(&[n, n, n / 2 + 1])])
            }
            "optics" => (
                function!(|u: Complex32, h: Complex32| (u.fftn(plane, norm) * h).ifftn(plane, norm)),
                vec![complex(&[size(1, 16), 2048, 2048]), complex(&[2048, 2048])],
            ),
            "ptycho" => {
                let function = function!(|object: Complex32, probe: Complex32, measured: f32| {
                    let z = (object * probe).fftn(plane, norm);
                    z.scale(measured / (z.norm() + 1.0)).ifftn(plane, norm)
                });
                let shape = [size(128, 4096), 128, 128];
                (function, vec![complex(&shape), complex(&[128, 128]), real(&shape)])
            }
            "welch" => (
                function!(|x: f32, window: f32| (x.frames(4096, 2048) * window).rfft().norm_sqr().mean(0)),
                vec![real(&[size(1 << 22, 1 << 27)]), real(&[4096])],
            ),
            "channels" => (
                function!(|x: Complex32, w: Complex32| {
                    (x.frames(4096, 1024).frames(1024, 1024) * w).sum(-2).fft().norm_sqr()
                }),
                vec![complex(&[size(1 << 21, 1 << 26)]), complex(&[4, 1024])],
            ),
            "envelope" => (
                function!(|x: f32, h: Complex32| (x.rfft() * h).pad_to(10_000).ifft().norm()),
                vec![real(&[size(256, 8192), 10_000]), complex(&[5001])],
            ),
            _ => (
                function!(|x: f32, window: f32, bands: f32| {
                    let power = (x.frames(400, 160) * window).rfft().norm_sqr();
                    (power.new_axis(-2) * bands).sum(-1).ln().dct(TrigType::II).slice(-1, ..13)
                }),
                vec![real(&[size(8, 256), 160_000]), real(&[400]), real(&[80, 201])],
            ),
        };
        let noise = |((is_complex, shape), seed): (&(bool, Vec<usize>), u64)| Data::noise(*is_complex, shape, seed);
        let mut arguments = arguments.iter().zip(1..).map(noise).collect::<omnifft::Result<Vec<_>>>()?;
        match (name, arguments.last_mut()) {
            ("mel", Some(Data::Real(bands))) => *bands = math::fabs(&*bands)?,
            // The spectrum of a real filter is real at its ends, and cuFFT relies on that.
            ("causal-2048" | "causal-32768", Some(Data::Complex(k))) => {
                let len = 2 * k.shape()[1] - 2;
                *k = fuse(|k: Expr<Complex32>| k.irfft(len).rfft()).apply(&*k)?;
            }
            _ => {}
        }
        Ok(Self { function, arguments })
    }

    /// Races the function on the first of `schemes` against itself on the others, and against `python`'s peers.
    fn race(&self, schemes: &[(&'static str, Scheme)], python: Option<(&mut Python, &str)>) -> Result<Times> {
        let copy_on = |(_, scheme): &(_, Scheme)| self.arguments.iter().map(|data| data.copy_on(scheme)).collect();
        let copies: Vec<Vec<Data>> = schemes.iter().map(copy_on).collect::<omnifft::Result<_>>()?;
        let borrowed: Vec<Vec<&Data>> = copies.iter().map(|copies| copies.iter().collect()).collect();
        let apply = |index: usize| schemes[index].1.run(|| (self.function.apply)(&borrowed[index]));
        super::explain_if_asked(|| schemes[0].1.run(|| (self.function.explain)(&borrowed[0])))?;

        let (mut names, mut idle) = (Vec::from_iter(schemes.iter().map(|scheme| scheme.0)), Python::default());
        let python = match python {
            Some((python, case)) => {
                let sent = self.arguments.iter().map(Data::sent).collect::<Result<Vec<_>>>()?;
                names.extend(python.load_any(case, &sent, &[])?);
                python
            }
            None => &mut idle,
        };
        let sample = |index: usize, calls| match schemes.get(index) {
            Some((_, scheme)) => finish(scheme, calls, || apply(index)),
            None => python.run(names[index], calls),
        };
        let statistic = if schemes[0].1.is_host() { Statistic::Minimum } else { Statistic::Median };
        let times = long_race(&names, statistic, sample)?;
        let (ours, count) = apply(0)?.start()?;
        for (index, name) in names.iter().enumerate().skip(1) {
            let theirs = if index < schemes.len() { apply(index)?.start()?.0 } else { python.result(name, count)? };
            check_agreement(name, &ours, &theirs)?;
        }
        Ok(times)
    }
}

/// On one thread, against SciPy and against the same function on MKL, where it runs unfused.
pub fn on_cpu(report: &mut Report) -> Result<()> {
    let python = &mut Python::default();
    for name in NAMES {
        let case = format!("cpu/pipeline/{name}");
        report.case(&case, || {
            let mkl = "mkl:1".parse().inspect_err(|why| eprintln!("no peer mkl: {why}")).map(|mkl| ("mkl", mkl));
            let schemes = Vec::from_iter([("ours", "cpu:1".parse()?)].into_iter().chain(mkl));
            Pipeline::new(name, false)?.race(&schemes, Some((python, &case)))
        })?;
    }
    Ok(())
}

/// `cuda` against PyTorch and JAX, and `opencl` against `cuda`.
pub fn on_gpu(report: &mut Report) -> Result<()> {
    if !report.wants_some("gpu/pipeline") && !report.wants_some("gpu/opencl/pipeline") {
        return Ok(());
    }
    let (cuda, python) = match "cuda".parse::<Scheme>() {
        Ok(cuda) => (cuda, &mut Python::default()),
        Err(why) => return report.missing("gpu", why),
    };
    for name in NAMES {
        let case = format!("gpu/pipeline/{name}");
        report.case(&case, || Pipeline::new(name, true)?.race(&[("ours", cuda.clone())], Some((python, &case))))?;
        cuda.release_memory();
    }
    for name in NAMES {
        report.case(&format!("gpu/opencl/pipeline/{name}"), || {
            Pipeline::new(name, true)?.race(&[("ours", "opencl".parse()?), ("cuda", cuda.clone())], None)
        })?;
    }
    Ok(())
}

/// Each under `@omnifft.fuse` in Python, against itself from Rust.
pub fn from_python(report: &mut Report) -> Result<()> {
    let python = &mut Python::default();
    for (device, text) in [("cpu", "cpu:1"), ("gpu", "cuda")] {
        let group = format!("python/{device}");
        let scheme = match report.wants_some(&group).then(|| text.parse::<Scheme>()) {
            Some(Ok(scheme)) => scheme,
            Some(Err(why)) => return report.missing(&group, why),
            None => continue,
        };
        for name in NAMES {
            let case = format!("{group}/{name}");
            report.case(&case, || {
                let pipeline = Pipeline::new(name, !scheme.is_host())?;
                match pipeline.race(&[("rust", scheme.clone())], Some((python, &case)))?[..] {
                    [rust, ours] => Ok(vec![ours, rust]),
                    _ => Err("it needs the Python package, and on a GPU PyTorch".into()),
                }
            })?;
            scheme.release_memory();
        }
    }
    Ok(())
}

//! The functions of `omnifft::signal`. Each takes operands of one type, and works along the last axis.

use omnifft::signal::{self, Average, Detrend, MelBands, Mode, Scaling, Window};
use omnifft::{Array, Complex, Complex64, Result, Signal};
use omnifft_core::invalid;
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::data::{Data, NewArray};
use crate::dtype::with_type;
use crate::scheme::Scheme;

const MODES: [(&str, Mode); 3] = [("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)];
const DETRENDS: [(&str, Detrend); 3] =
    [("none", Detrend::None), ("constant", Detrend::Constant), ("linear", Detrend::Linear)];
const SCALINGS: [(&str, Scaling); 3] =
    [("density", Scaling::Density), ("spectrum", Scaling::Spectrum), ("none", Scaling::None)];
const AVERAGES: [(&str, Average); 2] = [("mean", Average::Mean), ("median", Average::Median)];

/// The window of this name in SciPy, if there is one with these parameters.
pub fn to_window(name: &str, parameters: &[f64]) -> Option<Window> {
    Some(match (name, parameters) {
        ("boxcar", []) => Window::Boxcar,
        ("bartlett", []) => Window::Bartlett,
        ("triang", []) => Window::Triang,
        ("cosine", []) => Window::Cosine,
        ("hann", []) => Window::Hann,
        ("hamming", []) => Window::Hamming,
        ("blackman", []) => Window::Blackman,
        ("blackmanharris", []) => Window::BlackmanHarris,
        ("nuttall", []) => Window::Nuttall,
        ("flattop", []) => Window::Flattop,
        ("tukey", []) => Window::Tukey(0.5),
        ("tukey", &[fraction]) => Window::Tukey(fraction.clamp(0.0, 1.0)),
        ("kaiser", &[beta]) => Window::Kaiser(beta),
        ("gaussian", &[deviation]) => Window::Gaussian(deviation),
        _ => return None,
    })
}

/// Its weights in host memory, or `None` if it is not one of ours.
#[pyfunction]
pub fn window(
    py: Python<'_>,
    name: &str,
    parameters: Vec<f64>,
    len: usize,
    periodic: bool,
) -> PyResult<Option<NewArray>> {
    let weights = |window: Window| {
        let weights = if periodic { window.periodic::<f64>(len) } else { window.symmetric(len) }?;
        Ok(omnifft::Scheme::cpu()?.run(|| Array::from_data(&weights))?.into())
    };
    call(py, || to_window(name, &parameters).map(weights).transpose())
}

#[pyfunction]
pub fn convolve(
    py: Python<'_>,
    scheme: &Scheme,
    operands: [Data; 2],
    mode: &str,
    axes: Vec<isize>,
    correlates: bool,
) -> PyResult<NewArray> {
    scheme.call(py, &operands.each_ref(), || {
        with_type!(operands[0].dtype, |T: Signal| {
            let (x, y, mode) = (operands[0].view::<T>()?, operands[1].view::<T>()?, choose("mode", mode, &MODES)?);
            let filter = if correlates { signal::correlate_axis } else { signal::convolve_axis };
            Ok(filter(&x, &y, mode, &axes[..])?.into())
        })
    })
}

#[pyfunction]
pub fn hilbert(py: Python<'_>, scheme: &Scheme, x: Data) -> PyResult<NewArray> {
    scheme.call(py, &[&x], || with_type!(x.dtype, |T: Real| Ok(signal::hilbert(&x.view::<T>()?)?.into())))
}

#[pyfunction]
pub fn resample(py: Python<'_>, scheme: &Scheme, x: Data, len: usize) -> PyResult<NewArray> {
    scheme.call(py, &[&x], || with_type!(x.dtype, |T: Signal| Ok(signal::resample(&x.view::<T>()?, len)?.into())))
}

#[pyfunction]
pub fn czt(
    py: Python<'_>,
    scheme: &Scheme,
    x: Data,
    points: usize,
    ratio: Option<Complex64>,
    start: Complex64,
) -> PyResult<NewArray> {
    scheme.call(py, &[&x], || {
        with_type!(x.dtype, |T: Signal| Ok(signal::czt(&x.view::<T>()?, points, ratio, start)?.into()))
    })
}

/// How a signal is cut into windowed segments. Only `stft` and `istft` heed `is_padded`.
#[pyclass(frozen, module = "omnifft._core")]
pub struct Segments(pub signal::Segments);

impl Segments {
    fn estimate<T: Signal>(&self, name: &str, operands: &[Data]) -> Result<NewArray> {
        Ok(match (name, operands) {
            ("stft", [x]) => self.0.stft(&x.view::<T>()?)?.into(),
            ("spectrogram", [x]) => self.0.spectrogram(&x.view::<T>()?)?.into(),
            ("welch", [x]) => self.0.welch(&x.view::<T>()?)?.into(),
            ("csd", [x, y]) => self.0.csd(&x.view::<T>()?, &y.view::<T>()?)?.into(),
            ("coherence", [x, y]) => self.0.coherence(&x.view::<T>()?, &y.view::<T>()?)?.into(),
            _ => return Err(invalid!("there is no estimate `{name}` of {} signals", operands.len())),
        })
    }
}

#[pymethods]
impl Segments {
    /// `choices` are the names of the detrending, the scaling and the average.
    #[new]
    fn new(
        py: Python<'_>,
        weights: Data,
        overlap: usize,
        fft_len: usize,
        sample_rate: f64,
        choices: [String; 3],
        is_padded: bool,
    ) -> PyResult<Self> {
        call(py, || {
            let (weights, [detrend, scaling, average]) = (weights.view::<f64>()?.to_vec()?, &choices);
            let segments = signal::Segments::new(weights.len())
                .window_values(&weights)
                .overlap(overlap)
                .fft_len(fft_len)
                .sample_rate(sample_rate)
                .detrend(choose("detrend", detrend, &DETRENDS)?)
                .scaling(choose("scaling", scaling, &SCALINGS)?)
                .average(choose("average", average, &AVERAGES)?);
            Ok(Self(if is_padded { segments } else { segments.unpadded() }))
        })
    }

    /// What the method `name` makes of one signal or of two.
    fn run(&self, py: Python<'_>, scheme: &Scheme, name: &str, signals: Vec<Data>) -> PyResult<NewArray> {
        scheme.call(py, &Vec::from_iter(&signals), || {
            with_type!(signals[0].dtype, |T: Signal| self.estimate::<T>(name, &signals))
        })
    }

    fn istft(&self, py: Python<'_>, scheme: &Scheme, spectra: Data, is_real: bool) -> PyResult<NewArray> {
        scheme.call(py, &[&spectra], || {
            with_type!(spectra.dtype.part(), |T: Real| Ok(match is_real {
                true => self.0.istft_where_covered::<T>(&spectra.view::<Complex<T>>()?)?.into(),
                false => self.0.istft_where_covered::<Complex<T>>(&spectra.view::<Complex<T>>()?)?.into(),
            }))
        })
    }

    /// The weights of mel bands over these hertz, as `[bins, bands]` in host memory.
    fn mel_weights(
        &self,
        py: Python<'_>,
        count: usize,
        hertz: (f64, f64),
        htk: bool,
        unit_peaks: bool,
    ) -> PyResult<NewArray> {
        let bands = MelBands::new(count).range(hertz.0..hertz.1);
        let bands = if htk { bands.htk() } else { bands };
        let bands = if unit_peaks { bands.unit_peaks() } else { bands };
        call(py, || Ok(omnifft::Scheme::cpu()?.run(|| bands.weights::<f64>(&self.0))?.into()))
    }
}

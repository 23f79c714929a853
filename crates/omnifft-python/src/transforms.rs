//! The functions of `omnifft::fft`. The N-d forms serve for all.

use omnifft::fft::{self, Options};
use omnifft::{Error, Hankel, Norm, Result, TrigType};
use pyo3::prelude::*;

use crate::call::{call, choose};
use crate::data::{Data, Output, with_type};
use crate::scheme::Scheme;

/// The lengths, the axes and the norm.
type Geometry = (Vec<usize>, Vec<isize>, String);

/// SciPy's `dln`, `mu`, `offset` and `bias`.
type Parameters = (f64, f64, f64, f64);

fn options((shape, axes, norm): Geometry) -> Result<Options> {
    let norms = [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];
    Ok(fft::options().shape(shape).axes(axes).norm(choose("norm", &norm, &norms)?))
}

fn unknown(name: &str) -> Error {
    Error::InvalidArgument(format!("there is no transform `{name}`"))
}

#[pyfunction]
pub fn fourier(py: Python<'_>, scheme: &Scheme, name: &str, data: &Data, geometry: Geometry) -> PyResult<Output> {
    scheme.call(py, || {
        let n = geometry.0.last().copied().unwrap_or_default();
        let options = options(geometry)?;
        macro_rules! run {
            ($family:ident, $method:ident $(, $n:ident)?) => {
                with_type!(data.dtype, |T: $family| options.$method(&data.operand::<T>()? $(, $n)?).map(Output::from))
            };
        }
        match name {
            "fft" => run!(Signal, fftn),
            "ifft" => run!(Signal, ifftn),
            "rfft" => run!(Real, rfftn),
            "ihfft" => run!(Real, ihfftn),
            "irfft" => run!(Complex, irfftn, n),
            "hfft" => run!(Complex, hfftn, n),
            _ => Err(unknown(name)),
        }
    })
}

#[pyfunction]
pub fn trig(
    py: Python<'_>,
    scheme: &Scheme,
    name: &str,
    data: &Data,
    geometry: Geometry,
    number: u8,
    orthogonalize: Option<bool>,
) -> PyResult<Output> {
    scheme.call(py, || {
        let (options, kind) = (options(geometry)?, TrigType::new(number)?);
        let kind = orthogonalize.map_or(kind, |wanted| kind.orthogonalize(wanted));
        with_type!(data.dtype, |T: Signal| {
            let operand = data.operand::<T>()?;
            let result = match name {
                "dct" => options.dctn(&operand, kind),
                "idct" => options.idctn(&operand, kind),
                "dst" => options.dstn(&operand, kind),
                "idst" => options.idstn(&operand, kind),
                _ => Err(unknown(name)),
            };
            result.map(Output::from)
        })
    })
}

fn to_hankel((dln, mu, offset, bias): Parameters) -> Hankel {
    Hankel::new(dln, mu).offset(offset).bias(bias)
}

/// The transform, and whether it is singular.
#[pyfunction]
pub fn hankel(
    py: Python<'_>,
    scheme: &Scheme,
    data: &Data,
    parameters: Parameters,
    inverse: bool,
) -> PyResult<(Output, bool)> {
    let hankel = to_hankel(parameters);
    scheme.call(py, || {
        with_type!(data.dtype, |T: Real| {
            let operand = data.operand::<T>()?;
            Ok(match inverse {
                true => (fft::ifht(&operand, hankel)?.into(), hankel.inverse_is_singular()),
                false => (fft::fht(&operand, hankel)?.into(), hankel.is_singular()),
            })
        })
    })
}

#[pyfunction]
pub fn fhtoffset(py: Python<'_>, parameters: Parameters) -> PyResult<f64> {
    call(py, || fft::fhtoffset(to_hankel(parameters)))
}

#[pyfunction]
pub fn shift(py: Python<'_>, scheme: &Scheme, data: &Data, axes: Vec<isize>, inverse: bool) -> PyResult<Output> {
    let options = fft::options().axes(axes);
    scheme.call(py, || {
        with_type!(data.dtype, |T: Element| {
            let operand = data.operand::<T>()?;
            if inverse { options.ifftshift(&operand) } else { options.fftshift(&operand) }.map(Output::from)
        })
    })
}

#[pyfunction]
pub fn fast_len(py: Python<'_>, target: usize, upward: bool) -> PyResult<usize> {
    call(py, || if upward { fft::next_fast_len(target) } else { fft::prev_fast_len(target) })
}

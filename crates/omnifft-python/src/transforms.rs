//! The transforms of `omnifft.fft`, as plain calls and as steps of a trace.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use omnifft::prelude::*;
use omnifft::{Complex, DType, Error, Expr, Hankel, Real, Result, fft};
use omnifft_core::internal::Layout;
use omnifft_ir::Untyped;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{call, raised};
use crate::data::{Data, NewArray, PerAxis};
use crate::dtype::{code_of, dtype_of, kind_of, name_of, with_type};
use crate::request::{Arguments, Kind, Request};
use crate::scheme::Scheme;

/// SciPy's `dln`, `mu`, `offset` and `bias`.
pub type HankelParameters = (f64, f64, f64, f64);

/// The type that `kind` takes for data of type `given`. Half precision widens to single, and what is not a float to double.
fn input_type(kind: Kind, given: DType) -> Result<DType> {
    if kind.gives_half_spectrum() && given.is_complex() {
        return Err(Error::Unsupported(format!("{} takes a real sequence, got {}", kind.name(), name_of(given))));
    }
    let is_single = matches!(kind_of(given), b'f' | b'c') && given.part() != DType::F64;
    Ok(match (given.is_complex() || kind.takes_half_spectrum(), is_single) {
        (true, true) => DType::C32,
        (true, false) => DType::C64,
        (false, true) => DType::F32,
        (false, false) => DType::F64,
    })
}

/// The transform of `x`, or `None` unless that is an array of just the type that it takes, with an axis to transform.
///
/// With `keeps_order`, host data in Fortran order gives a result in that order, as in NumPy.
#[pyfunction]
pub fn transform<'py>(
    scheme: &Scheme,
    x: &Bound<'py, PyAny>,
    arguments: Arguments<'py>,
    keeps_order: bool,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let Some(mut data) = Data::if_ready(x)? else { return Ok(None) };
    let (py, mut request) = (x.py(), arguments.for_shape(&data.shape)?);
    if request.axes.is_empty() || raised(py, input_type(request.kind, data.dtype))? != data.dtype {
        return Ok(None);
    }
    let is_fortran = |array: &Bound<'_, PyUntypedArray>| array.is_fortran_contiguous() && !array.is_c_contiguous();
    if !keeps_order || !scheme.0.is_host() || !x.cast().is_ok_and(is_fortran) {
        return compute(py, scheme, &data, request)?.into_pyobject(py).map(Some);
    }
    if request.axes.len() > 1 {
        // Transposing would take the axes in another order, which rounds differently.
        return compute(py, scheme, &data, request)?.into_pyobject(py)?.call_method1("copy", ("F",)).map(Some);
    }
    data.shape.reverse();
    data.strides.reverse();
    request.axes.iter_mut().for_each(|axis| *axis = -1 - *axis);
    compute(py, scheme, &data, request)?.into_pyobject(py)?.getattr("T").map(Some)
}

fn compute(py: Python<'_>, scheme: &Scheme, data: &Data, request: Request) -> PyResult<NewArray> {
    let Request { kind, lengths, axes, norm, trig } = request;
    let (options, n) = (fft::options().shape(&lengths[..]).axes(&axes[..]).norm(norm), lengths[lengths.len() - 1]);
    macro_rules! run {
        ($family:ident, $method:ident $(, $argument:ident)?) => {
            with_type!(data.dtype, |T: $family| Ok(options.$method(&data.view::<T>()? $(, $argument)?)?.into()))
        };
    }
    scheme.call(py, &[data], || match kind {
        Kind::Fft => run!(Signal, fftn),
        Kind::Ifft => run!(Signal, ifftn),
        Kind::Rfft => run!(Real, rfftn),
        Kind::Ihfft => run!(Real, ihfftn),
        Kind::Irfft => run!(Complex, irfftn, n),
        Kind::Hfft => run!(Complex, hfftn, n),
        Kind::Dct => run!(Signal, dctn, trig),
        Kind::Idct => run!(Signal, idctn, trig),
        Kind::Dst => run!(Signal, dstn, trig),
        Kind::Idst => run!(Signal, idstn, trig),
    })
}

/// A transform of data with one type and shape.
#[pyclass(frozen, module = "omnifft._core")]
#[derive(Clone)]
pub struct Transform {
    request: Request,
    input: DType,
    shape: PerAxis<usize>,
}

impl Transform {
    /// The length along each transformed axis, on the side that is or is not a half spectrum.
    fn lengths(&self, is_half: bool) -> impl Iterator<Item = (isize, usize)> {
        let Request { lengths, axes, .. } = &self.request;
        let length = move |at: usize| if is_half && at + 1 == axes.len() { lengths[at] / 2 + 1 } else { lengths[at] };
        (0..axes.len()).map(move |at| (axes[at], length(at)))
    }

    fn index_of(&self, axis: isize) -> usize {
        self.shape.len().wrapping_add_signed(axis)
    }

    /// Records it in the trace that is under way.
    pub fn record(&self, data: Untyped) -> Result<Untyped> {
        let mut data = data.cast(self.input);
        for (axis, length) in self.lengths(self.request.kind.takes_half_spectrum()) {
            data = with_type!(data.dtype, |T: Signal| Ok(match self.shape[self.index_of(axis)] {
                have if have > length => data.typed::<T>().slice(axis, ..length).into(),
                have if have < length => data.typed::<T>().pad_axis_to(axis, length).into(),
                _ => data,
            }))?;
        }
        with_type!(data.dtype.part(), |T: Real| Ok(self.record_fitted::<T>(data)))
    }

    fn record_fitted<T: Real>(&self, data: Untyped) -> Untyped {
        let Request { kind, norm, trig, .. } = self.request;
        let (axes, n) = (&self.request.axes[..], self.request.lengths.last().copied().unwrap_or_default());
        let (real, complex) = (data.typed::<T>(), data.typed::<Complex<T>>());
        let on_parts = |transform: &dyn Fn(Expr<T>) -> Expr<T>| match data.dtype.is_complex() {
            true => Expr::<Complex<T>>::new(transform(complex.re()), transform(complex.im())).into(),
            false => transform(real).into(),
        };
        match kind {
            _ if axes.is_empty() => data,
            Kind::Fft if data.dtype.is_complex() => complex.fftn(axes, norm).into(),
            Kind::Ifft if data.dtype.is_complex() => complex.ifftn(axes, norm).into(),
            Kind::Fft => real.fftn(axes, norm).into(),
            Kind::Ifft => real.ifftn(axes, norm).into(),
            Kind::Rfft => real.rfftn(axes, norm).into(),
            Kind::Ihfft => real.ihfftn(axes, norm).into(),
            Kind::Irfft => complex.irfftn(axes, n, norm).into(),
            Kind::Hfft => complex.hfftn(axes, n, norm).into(),
            Kind::Dct => on_parts(&|part| part.dctn(axes, trig, norm)),
            Kind::Idct => on_parts(&|part| part.idctn(axes, trig, norm)),
            Kind::Dst => on_parts(&|part| part.dstn(axes, trig, norm)),
            Kind::Idst => on_parts(&|part| part.idstn(axes, trig, norm)),
        }
    }
}

#[pymethods]
impl Transform {
    #[new]
    fn new(py: Python<'_>, arguments: Arguments<'_>, code: &str, shape: Vec<usize>) -> PyResult<Self> {
        let request = arguments.for_shape(&shape)?;
        let input = raised(py, dtype_of(code).and_then(|given| input_type(request.kind, given)))?;
        Ok(Self { request, input, shape: shape.into() })
    }

    /// Whether it has no axis to transform.
    #[getter]
    fn is_identity(&self) -> bool {
        self.request.axes.is_empty()
    }

    #[getter]
    fn input_code(&self) -> &'static str {
        code_of(self.input)
    }

    #[getter]
    fn output_code(&self) -> &'static str {
        code_of(match self.request.kind {
            kind if kind.is_trig() || self.is_identity() => self.input,
            kind if kind.takes_half_spectrum() => self.input.part(),
            _ if self.input.part() == DType::F32 => DType::C32,
            _ => DType::C64,
        })
    }

    #[getter]
    fn output_shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let mut shape = self.shape.clone();
        self.lengths(self.request.kind.gives_half_spectrum()).for_each(|(axis, len)| shape[self.index_of(axis)] = len);
        raised(py, Layout::packed(&shape))?;
        PyTuple::new(py, shape)
    }
}

pub fn to_hankel((dln, mu, offset, bias): HankelParameters) -> Hankel {
    Hankel::new(dln, mu).offset(offset).bias(bias)
}

#[pyfunction]
pub fn hankel_is_singular(parameters: HankelParameters, inverse: bool) -> bool {
    if inverse { to_hankel(parameters).inverse_is_singular() } else { to_hankel(parameters).is_singular() }
}

#[pyfunction]
pub fn fhtoffset(py: Python<'_>, parameters: HankelParameters) -> PyResult<f64> {
    call(py, || fft::fhtoffset(to_hankel(parameters)))
}

#[pyfunction]
pub fn fast_len(py: Python<'_>, target: usize, upward: bool) -> PyResult<usize> {
    call(py, || if upward { fft::next_fast_len(target) } else { fft::prev_fast_len(target) })
}

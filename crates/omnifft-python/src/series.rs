//! Series in time and in frequency, whose types are run-time values.

use std::ops::Bound::{self as End, Excluded, Included, Unbounded};
use std::sync::Arc;

use omnifft::series::{FrequencySeries, TimeSeries};
use omnifft::{Array, AsView, Complex, Error, Result, Signal};
use omnifft_core::internal::AnyArray;
use omnifft_core::invalid;
use pyo3::prelude::*;

use crate::call::raised;
use crate::data::{Data, Memory, Owner};
use crate::dtype::{name_of, with_type};
use crate::host;
use crate::scheme::Scheme;
use crate::signal::{Segments, to_window};

/// From a start up to an end, either of which may be open.
pub type Span<T> = (Option<T>, Option<T>);

pub fn range<T>((start, end): Span<T>) -> (End<T>, End<T>) {
    (start.map_or(Unbounded, Included), end.map_or(Unbounded, Excluded))
}

/// A `TimeSeries` or a `FrequencySeries`.
#[pyclass(frozen, module = "omnifft._core")]
pub struct Series {
    typed: Owner,
    /// A view of all that it holds.
    pub values: Data,
    #[pyo3(get)]
    scheme: Scheme,
    #[pyo3(get)]
    delta_t: f64,
    #[pyo3(get)]
    delta_f: f64,
    #[pyo3(get)]
    epoch: f64,
    #[pyo3(get)]
    signal_len: usize,
}

/// A view of `array`, which `owner` holds.
fn lent<T: Signal>(array: &Array<T>, owner: Owner) -> Result<Data> {
    let (address, shape) = (array.as_view().as_raw().address(), array.shape());
    if array.as_slice().is_some() {
        let memory = Memory::Host { address: address.as_ptr::<u8>() as usize, _owner: owner };
        let strides = host::packed_strides(shape);
        return Ok(Data { memory, dtype: T::DTYPE, shape: shape.into(), strides, is_writable: true });
    }
    // SAFETY: the memory is that of an array of the same scheme, which the owner keeps for as long as this one.
    Ok(Data::on_device(unsafe { AnyArray::from_address(array.scheme(), T::DTYPE, shape, address) }?, Some(owner)))
}

macro_rules! constructor {
    ($name:ident, $series:ident, $signal_len:ident) => {
        pub fn $name<T: Signal>(series: $series<T>) -> Result<Self> {
            let series = Arc::new(series);
            Ok(Self {
                values: lent(series.data(), series.clone())?,
                scheme: Scheme(series.data().scheme().clone()),
                delta_t: series.delta_t(),
                delta_f: series.delta_f(),
                epoch: series.epoch(),
                signal_len: series.$signal_len(),
                typed: series,
            })
        }
    };
}

impl Series {
    constructor!(of_time, TimeSeries, len);
    constructor!(of_frequency, FrequencySeries, signal_len);

    fn mismatch<T: Signal>(&self, what: &str) -> Error {
        let (needed, given) = (name_of(T::DTYPE), name_of(self.values.dtype));
        Error::Unsupported(format!("this needs a {what} of {needed}, and got a series of {given}"))
    }

    pub fn time<T: Signal>(&self) -> Result<&TimeSeries<T>> {
        self.typed.downcast_ref().ok_or_else(|| self.mismatch::<T>("TimeSeries"))
    }

    pub fn frequency<T: Signal>(&self) -> Result<&FrequencySeries<T>> {
        self.typed.downcast_ref().ok_or_else(|| self.mismatch::<T>("FrequencySeries"))
    }
}

/// Calls the library with `$T` as the type of the values of `$series`.
macro_rules! typed {
    ($py:ident, $scheme:ident, $series:ident, |$T:ident: $family:ident| $body:expr) => {
        $scheme.call($py, &[&$series.values], || with_type!($series.values.dtype, |$T: $family| $body))
    };
}

#[pymethods]
impl Series {
    #[staticmethod]
    fn in_time(py: Python<'_>, scheme: &Scheme, data: Data, delta_t: f64, epoch: f64) -> PyResult<Self> {
        scheme.call(py, &[&data], || {
            with_type!(data.dtype, |T: Signal| Self::of_time(
                TimeSeries::new(&data.view::<T>()?, delta_t)?.with_epoch(epoch)
            ))
        })
    }

    #[staticmethod]
    fn in_frequency(
        py: Python<'_>,
        scheme: &Scheme,
        data: Data,
        delta_f: f64,
        signal_len: usize,
        epoch: f64,
    ) -> PyResult<Self> {
        scheme.call(py, &[&data], || {
            with_type!(data.dtype, |T: Signal| {
                Self::of_frequency(FrequencySeries::new(&data.view::<T>()?, delta_f, signal_len)?.with_epoch(epoch))
            })
        })
    }

    /// A view of its values.
    fn data<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, values) = (this.py(), &this.get().values);
        match values.memory {
            // SAFETY: a series' values are packed, and it keeps them.
            Memory::Host { .. } => unsafe { host::lend(&raised(py, values.raw())?, this.clone().into_any()) },
            Memory::Device { .. } => Ok(Bound::new(py, values.clone())?.into_any()),
        }
    }

    /// A copy of `data` at the same times or frequencies.
    fn with_data(&self, py: Python<'_>, scheme: &Scheme, data: Data) -> PyResult<Self> {
        scheme.call(py, &[&data], || {
            with_type!(self.values.dtype, |T: Signal| with_type!(data.dtype, |U: Signal| {
                let values = Array::from_data(&data.view::<U>()?)?;
                match self.time::<T>() {
                    Ok(series) => Self::of_time(series.with_data(values)?),
                    Err(_) => Self::of_frequency(self.frequency::<T>()?.with_data(values)?),
                }
            }))
        })
    }

    /// The time of each sample, or the frequency of each bin.
    fn points<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, numpy::PyArray1<f64>>> {
        let scheme = &self.scheme;
        let points = typed!(py, scheme, self, |T: Signal| match self.time::<T>() {
            Ok(series) => Ok(series.sample_times()),
            Err(_) => Ok(self.frequency::<T>()?.sample_frequencies()),
        });
        Ok(numpy::PyArray1::from_vec(py, points?))
    }

    /// The sample rate, the duration and the end time.
    fn extent(&self, py: Python<'_>) -> PyResult<(f64, f64, f64)> {
        let extent = with_type!(self.values.dtype, |T: Signal| {
            self.time::<T>().map(|series| (series.sample_rate(), series.duration(), series.end_time()))
        });
        raised(py, extent)
    }

    fn time_slice(&self, py: Python<'_>, scheme: &Scheme, times: Span<f64>) -> PyResult<Self> {
        typed!(py, scheme, self, |T: Signal| Self::of_time(self.time::<T>()?.time_slice(range(times))?))
    }

    fn to_frequency_series(&self, py: Python<'_>, scheme: &Scheme) -> PyResult<Self> {
        typed!(py, scheme, self, |T: Signal| Self::of_frequency(self.time::<T>()?.to_frequency_series()?))
    }

    fn psd(&self, py: Python<'_>, scheme: &Scheme, segments: &Segments) -> PyResult<Self> {
        typed!(py, scheme, self, |T: Signal| Self::of_frequency(self.time::<T>()?.psd_f64(&segments.0)?))
    }

    fn to_time_series(&self, py: Python<'_>, scheme: &Scheme, is_complex: bool) -> PyResult<Self> {
        scheme.call(py, &[&self.values], || {
            with_type!(self.values.dtype.part(), |T: Real| match (self.frequency::<Complex<T>>()?, is_complex) {
                (series, true) => Self::of_time(series.to_complex_time_series()?),
                (series, false) => Self::of_time(series.to_time_series()?),
            })
        })
    }

    fn interpolate(&self, py: Python<'_>, scheme: &Scheme, delta_f: f64) -> PyResult<Self> {
        typed!(py, scheme, self, |T: Signal| Self::of_frequency(self.frequency::<T>()?.interpolate(delta_f)?))
    }

    fn truncate_inverse(
        &self,
        py: Python<'_>,
        scheme: &Scheme,
        duration: f64,
        low: f64,
        window: &str,
    ) -> PyResult<Self> {
        typed!(py, scheme, self, |T: Real| {
            let window = to_window(window, &[]).ok_or_else(|| invalid!("there is no window `{window}`; try `hann`"))?;
            Self::of_frequency(self.frequency::<T>()?.truncate_inverse(duration, low, window)?)
        })
    }
}

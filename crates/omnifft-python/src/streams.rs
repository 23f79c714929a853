//! The blocks of `omnifft::signal` that take a stream in chunks, behind one class.

use omnifft::signal::{Channelizer, FirFilter, StftFilter};
use omnifft::{Element, Error, Expr, Result, Signal, fuse};
use omnifft_core::invalid;
use omnifft_ir::Untyped;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::call::HoldsPlans;
use crate::data::{Data, NewArray};
use crate::dtype::{dtype_of, with_type};
use crate::function::Function;
use crate::scheme::Scheme;
use crate::signal::Segments;

/// What any block can do, whatever its types.
trait Block: Send {
    fn prepare(&mut self, shape: &[usize]) -> Result<()>;
    fn process(&mut self, chunk: &Data) -> Result<NewArray>;
    fn reset(&mut self) -> Result<()>;

    fn flush(&mut self) -> Result<NewArray> {
        Err(Error::Unsupported("this block has nothing to flush".into()))
    }

    fn set_parameter(&mut self, _: &Data) -> Result<()> {
        Err(Error::Unsupported("this block has no parameter".into()))
    }
}

macro_rules! common_methods {
    () => {
        fn prepare(&mut self, shape: &[usize]) -> Result<()> {
            Self::prepare(self, shape)
        }

        fn process(&mut self, chunk: &Data) -> Result<NewArray> {
            Ok(Self::process(self, &chunk.view::<T>()?)?.into())
        }

        fn reset(&mut self) -> Result<()> {
            Self::reset(self)
        }
    };
}

impl<T: Signal> Block for FirFilter<T> {
    common_methods!();

    fn flush(&mut self) -> Result<NewArray> {
        Ok(Self::flush(self)?.into())
    }
}

impl<T: Signal, P: Element> Block for StftFilter<T, P> {
    common_methods!();

    fn flush(&mut self) -> Result<NewArray> {
        Ok(Self::flush(self)?.into())
    }

    fn set_parameter(&mut self, values: &Data) -> Result<()> {
        self.parameter_mut().copy_from(&values.view::<P>()?)
    }
}

impl<T: Signal> Block for Channelizer<T> {
    common_methods!();
}

/// `function` takes the spectra and then the parameter.
fn stft_filter<T: Signal, P: Element>(
    segments: &Segments,
    function: &Function,
    parameter: &Data,
) -> Result<Box<dyn Block>> {
    let function = function.0.description();
    if function.argument_types() != [T::Spectrum::DTYPE, P::DTYPE] {
        return Err(invalid!("the function must take spectra and a parameter, got {:?}", function.argument_types()));
    }
    let typed = fuse(|spectra: Expr<T::Spectrum>, parameter: Expr<P>| {
        function.call(vec![Untyped::from(spectra), parameter.into()])[0].cast(T::Spectrum::DTYPE).typed::<T::Spectrum>()
    });
    Ok(Box::new(StftFilter::<T, P>::with_parameter(&segments.0, &typed, &parameter.view::<P>()?)?))
}

/// A block, and the scheme that it was made on.
#[pyclass(frozen, module = "omnifft._core")]
pub struct Stream {
    block: HoldsPlans<Mutex<Box<dyn Block>>>,
    scheme: Scheme,
}

impl Stream {
    fn new(
        py: Python<'_>,
        scheme: &Scheme,
        data: &Data,
        make: impl FnMut() -> Result<Box<dyn Block>> + Send,
    ) -> PyResult<Self> {
        Ok(Self { block: Mutex::new(scheme.call(py, &[data], make)?).into(), scheme: scheme.clone() })
    }
}

#[pymethods]
impl Stream {
    #[staticmethod]
    fn fir(py: Python<'_>, scheme: &Scheme, taps: Data) -> PyResult<Self> {
        Self::new(py, scheme, &taps, || {
            with_type!(taps.dtype, |T: Signal| Ok(Box::new(FirFilter::new(&taps.view::<T>()?)?)))
        })
    }

    /// `code` is the type of the samples.
    #[staticmethod]
    fn channelizer(
        py: Python<'_>,
        scheme: &Scheme,
        code: &str,
        taps: Data,
        bands: usize,
        decimation: usize,
    ) -> PyResult<Self> {
        Self::new(py, scheme, &taps, || {
            with_type!(dtype_of(code)?, |T: Signal| {
                Ok(Box::new(Channelizer::<T>::with_decimation(
                    &taps.view::<<T as Signal>::Real>()?,
                    bands,
                    decimation,
                )?))
            })
        })
    }

    /// The parameter is real or complex, in the precision of the samples.
    #[staticmethod]
    fn stft(
        py: Python<'_>,
        scheme: &Scheme,
        code: &str,
        segments: &Segments,
        function: &Function,
        parameter: Data,
    ) -> PyResult<Self> {
        Self::new(py, scheme, &parameter, || {
            with_type!(dtype_of(code)?, |T: Signal| match parameter.dtype.is_complex() {
                true => stft_filter::<T, <T as omnifft::Sample>::Spectrum>(segments, function, &parameter),
                false => stft_filter::<T, <T as Signal>::Real>(segments, function, &parameter),
            })
        })
    }

    fn prepare(&self, py: Python<'_>, shape: Vec<usize>) -> PyResult<()> {
        self.scheme.call(py, &[], || self.block.lock().prepare(&shape))
    }

    fn process(&self, py: Python<'_>, chunk: Data) -> PyResult<NewArray> {
        self.scheme.call(py, &[&chunk], || self.block.lock().process(&chunk))
    }

    fn flush(&self, py: Python<'_>) -> PyResult<NewArray> {
        self.scheme.call(py, &[], || self.block.lock().flush())
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.scheme.call(py, &[], || self.block.lock().reset())
    }

    fn set_parameter(&self, py: Python<'_>, values: Data) -> PyResult<()> {
        self.scheme.call(py, &[&values], || self.block.lock().set_parameter(&values))
    }
}

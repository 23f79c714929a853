//! A bank of templates in either precision.

use std::any::Any;

use omnifft::series::{TemplateBank, Trigger};
use omnifft::{Complex, DType, Real, Result};
use parking_lot::RwLock;
use pyo3::prelude::*;

use crate::call::HoldsPlans;
use crate::data::NewArray;
use crate::dtype::with_type;
use crate::scheme::Scheme;
use crate::series::{Series, Span, range};

/// The fields of a [`Trigger`], in order.
type Row = (usize, usize, usize, f64, f64, Complex<f64>, Option<f64>, f64);

fn rows(triggers: Vec<Trigger>) -> Vec<Row> {
    let row = |trigger| {
        let Trigger { segment, template, sample, time, snr, complex_snr, chi_squared, reweighted_snr, .. } = trigger;
        (segment, template, sample, time, snr, complex_snr, chi_squared, reweighted_snr)
    };
    triggers.into_iter().map(row).collect()
}

#[pyclass(frozen, module = "omnifft._core")]
pub struct Bank {
    /// A `TemplateBank` of `precision`.
    typed: HoldsPlans<RwLock<Box<dyn Any + Send + Sync>>>,
    precision: DType,
    scheme: Scheme,
}

fn new_bank<T: Real>(
    templates: &Series,
    psd: &Series,
    band: Span<f64>,
    veto: Option<usize>,
) -> Result<TemplateBank<T>> {
    let templates = templates.frequency::<Complex<T>>()?;
    let templates = templates.with_data(omnifft::Array::from_data(templates)?)?;
    let bank = match psd.frequency::<f64>() {
        Ok(psd) => TemplateBank::with_f64_psd(templates, psd, range(band)),
        Err(_) => TemplateBank::new(templates, psd.frequency::<T>()?, range(band)),
    }?;
    if let Some(bins) = veto { bank.with_veto(bins) } else { Ok(bank) }
}

/// Calls the library with `$bank` under its type, whose precision is `$T`.
macro_rules! search {
    ($py:ident, $self:ident, $operands:expr, |$bank:ident: $T:ident| $body:expr) => {
        $self.scheme.call($py, $operands, || {
            let typed = $self.typed.read();
            with_type!($self.precision, |$T: Real| {
                let $bank = typed.downcast_ref::<TemplateBank<$T>>().expect("it has this precision");
                $body
            })
        })
    };
}

#[pymethods]
impl Bank {
    #[new]
    fn new(
        py: Python<'_>,
        scheme: &Scheme,
        templates: &Series,
        psd: &Series,
        band: Span<f64>,
        veto: Option<usize>,
    ) -> PyResult<Self> {
        let precision = templates.values.dtype.part();
        let typed = scheme.call(py, &[&templates.values, &psd.values], || {
            with_type!(precision, |T: Real| Ok(Box::new(new_bank::<T>(templates, psd, band, veto)?) as Box<_>))
        })?;
        Ok(Self { typed: RwLock::new(typed).into(), precision, scheme: scheme.clone() })
    }

    fn set_psd(&self, py: Python<'_>, psd: &Series) -> PyResult<()> {
        self.scheme.call(py, &[&psd.values], || {
            let mut typed = self.typed.write();
            with_type!(self.precision, |T: Real| with_type!(psd.values.dtype, |D: Real| {
                typed.downcast_mut::<TemplateBank<T>>().expect("it has this precision").set_psd(psd.frequency::<D>()?)
            }))
        })
    }

    fn sigmas(&self, py: Python<'_>) -> PyResult<NewArray> {
        search!(py, self, &[], |bank: T| Ok(bank.sigmas().try_clone()?.into()))
    }

    fn complex_snr(&self, py: Python<'_>, data: &Series) -> PyResult<Series> {
        search!(py, self, &[&data.values], |bank: T| Series::of_time(bank.complex_snr(data.frequency()?)?))
    }

    fn long_snr(&self, py: Python<'_>, data: &Series, valid: Span<usize>) -> PyResult<Series> {
        search!(py, self, &[&data.values], |bank: T| Series::of_time(bank.long_snr(data.time()?, range(valid))?))
    }

    fn peaks(&self, py: Python<'_>, data: &Series, samples: Span<usize>) -> PyResult<Vec<Row>> {
        search!(py, self, &[&data.values], |bank: T| bank.peaks(data.frequency()?, range(samples)).map(rows))
    }

    fn triggers(
        &self,
        py: Python<'_>,
        data: &Series,
        samples: Span<usize>,
        threshold: f64,
        window: usize,
    ) -> PyResult<Vec<Row>> {
        search!(py, self, &[&data.values], |bank: T| {
            bank.triggers(data.frequency()?, range(samples), threshold, window).map(rows)
        })
    }

    fn long_triggers(
        &self,
        py: Python<'_>,
        data: &Series,
        valid: Span<usize>,
        threshold: f64,
        window: usize,
    ) -> PyResult<Vec<Row>> {
        search!(py, self, &[&data.values], |bank: T| {
            bank.long_triggers(data.time()?, range(valid), threshold, window).map(rows)
        })
    }
}

//! The rules of `scipy.fft` and `numpy.fft` for a transform's arguments.

use omnifft::{Error, Norm, TrigType};
use omnifft_core::invalid;
use pyo3::prelude::*;

use crate::call::{choose, instance, raised};
use crate::data::PerAxis;

/// A transform, whatever its number of axes.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
    Hfft,
    Ihfft,
    Dct,
    Idct,
    Dst,
    Idst,
}

const KINDS: [(&str, Kind); 10] = [
    ("fft", Kind::Fft),
    ("ifft", Kind::Ifft),
    ("rfft", Kind::Rfft),
    ("irfft", Kind::Irfft),
    ("hfft", Kind::Hfft),
    ("ihfft", Kind::Ihfft),
    ("dct", Kind::Dct),
    ("idct", Kind::Idct),
    ("dst", Kind::Dst),
    ("idst", Kind::Idst),
];

const NORMS: [(&str, Norm); 3] = [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];

impl Kind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].0
    }

    pub fn takes_half_spectrum(self) -> bool {
        matches!(self, Self::Irfft | Self::Hfft)
    }

    pub fn gives_half_spectrum(self) -> bool {
        matches!(self, Self::Rfft | Self::Ihfft)
    }

    pub fn is_trig(self) -> bool {
        matches!(self, Self::Dct | Self::Idct | Self::Dst | Self::Idst)
    }
}

/// A call's arguments, as the user gave them.
#[derive(FromPyObject)]
pub struct Arguments<'py>(
    /// The name of the transform along one axis, and whether this is that one.
    Bound<'py, pyo3::types::PyString>,
    bool,
    /// `n` or `s`, and `axis` or `axes`.
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    /// `norm`.
    Option<Bound<'py, PyAny>>,
    /// `type` and `orthogonalize`.
    Option<(Bound<'py, PyAny>, Option<Bound<'py, PyAny>>)>,
);

/// What the arguments come to for data of some shape.
#[derive(Clone)]
pub struct Request {
    pub kind: Kind,
    /// The signal's length along each of the axes, which count from the end.
    pub lengths: PerAxis<usize>,
    pub axes: PerAxis<isize>,
    pub norm: Norm,
    pub trig: TrigType,
}

fn refuse<T>(py: Python<'_>, error: Error) -> PyResult<T> {
    raised(py, Err(error))
}

/// One integer, or any number of them.
fn integers(given: &Bound<'_, PyAny>, what: &str) -> PyResult<PerAxis<i128>> {
    let each = match given.try_iter() {
        Ok(items) => items.map(|item| item?.extract()).collect(),
        Err(_) => given.extract().map(|only| PerAxis::from_elem(only, 1)),
    };
    each.or_else(|_: PyErr| refuse(given.py(), invalid!("{what} must be a scalar or iterable of integers")))
}

/// `axis` as an index, or NumPy's `AxisError`.
fn index_of(py: Python<'_>, axis: i128, rank: usize) -> PyResult<usize> {
    if (-(rank as i128)..rank as i128).contains(&axis) {
        return Ok(if axis < 0 { axis + rank as i128 } else { axis } as usize);
    }
    Err(PyErr::from_value(py.import("numpy.exceptions")?.getattr("AxisError")?.call1((axis, rank))?))
}

impl Arguments<'_> {
    /// The axes, and the length that was asked for along each, if any were.
    fn geometry(&self, shape: &[usize]) -> PyResult<(PerAxis<usize>, Option<PerAxis<i128>>)> {
        let Self(_, has_one_axis, lengths, axes, ..) = self;
        let (py, rank) = (axes.py(), shape.len());
        if *has_one_axis {
            let axis = index_of(py, axes.extract::<isize>()? as i128, rank)?;
            return Ok((
                PerAxis::from_elem(axis, 1),
                lengths.extract::<Option<_>>()?.map(|n| PerAxis::from_elem(n, 1)),
            ));
        }
        let mut lengths = (!lengths.is_none()).then(|| integers(lengths, "shape")).transpose()?;
        let count = lengths.as_ref().map_or(rank, PerAxis::len);
        let axes: PerAxis<usize> = match axes.is_none() {
            true if count > rank => {
                return refuse(
                    py,
                    invalid!("shape requires more axes than are present: {count} lengths for {shape:?}"),
                );
            }
            true => (rank - count..rank).collect(),
            false => {
                integers(axes, "axes")?.into_iter().map(|axis| index_of(py, axis, rank)).collect::<PyResult<_>>()?
            }
        };
        if (1..axes.len()).any(|at| axes[..at].contains(&axes[at])) {
            let message = format!("all axes must be unique, got {axes:?}");
            return Err(PyErr::from_value(instance(py, "RepeatedAxisError", message)?));
        }
        if lengths.as_ref().is_some_and(|lengths| lengths.len() != axes.len()) {
            return refuse(py, invalid!("when given, axes and shape arguments have to be of the same length"));
        }
        for (length, &axis) in lengths.iter_mut().flatten().zip(&axes).filter(|(length, _)| **length == -1) {
            *length = shape[axis] as i128;
        }
        Ok((axes, lengths))
    }

    fn trig(&self, kind: Kind) -> PyResult<TrigType> {
        let Some((number, orthogonalize)) = &self.5 else { return Ok(TrigType::II) };
        let Some(trig) = number.extract().ok().and_then(|number| TrigType::new(number).ok()) else {
            return refuse(number.py(), invalid!("the type of a {} is 1, 2, 3 or 4, got {number:?}", kind.name()));
        };
        orthogonalize.as_ref().map_or(Ok(trig), |wanted| Ok(trig.orthogonalize(wanted.is_truthy()?)))
    }

    pub fn for_shape(&self, shape: &[usize]) -> PyResult<Request> {
        let (py, has_one_axis) = (self.0.py(), self.1);
        let kind = raised(py, choose("transform", self.0.to_str()?, &KINDS))?;
        let (axes, lengths) = self.geometry(shape)?;
        let lengths = lengths.unwrap_or_else(|| {
            let mut lengths: PerAxis<i128> = axes.iter().map(|&axis| shape[axis] as i128).collect();
            // SciPy takes one bin for one sample, but only in its functions of several axes.
            let bins = lengths.last_mut().filter(|bins| kind.takes_half_spectrum() && (has_one_axis || **bins > 1));
            bins.into_iter().for_each(|bins| *bins = 2 * (*bins - 1));
            lengths
        });
        if lengths.iter().any(|length| !(1..=isize::MAX as i128).contains(length)) {
            return refuse(py, invalid!("invalid number of data points ({lengths:?}) specified"));
        }
        if axes.is_empty() && (kind.takes_half_spectrum() || kind.gives_half_spectrum()) {
            return refuse(py, invalid!("at least 1 axis must be transformed"));
        }
        let norm = match &self.4 {
            None => Norm::Backward,
            Some(name) => raised(py, choose("norm", name.str()?.to_str()?, &NORMS))?,
        };
        Ok(Request {
            kind,
            lengths: lengths.into_iter().map(|length| length as usize).collect(),
            axes: axes.into_iter().map(|axis| axis as isize - shape.len() as isize).collect(),
            norm,
            trig: self.trig(kind)?,
        })
    }
}

//! NumPy's keyword arguments, and how they become a plan.

use num_complex::Complex;
use omnifft_core::internal::resolve_axis;
use omnifft_core::invalid;

use crate::prelude::*;
use crate::vectorize::Vectorized;
use crate::{Array, Expr, Norm, Plan, Real, Result, Scheme, Signal, View};

/// The axes that a function takes by default: the last one, the last two, or all.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axes {
    One,
    Two,
    All,
}

/// The axes, lengths, scaling and scheme of a transform. Start with [`options`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    pub(super) axes: Option<Vec<isize>>,
    pub(super) shape: Option<Vec<usize>>,
    norm: Norm,
    scheme: Option<Scheme>,
}

/// The default options, to be changed and then used for any of this module's functions.
pub fn options() -> Options {
    Options::default()
}

impl Options {
    /// Transforms along this axis. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Self {
        self.axes([axis])
    }

    /// Transforms over these axes. A real transform halves the one that is named last.
    pub fn axes(self, axes: impl IntoIterator<Item = isize>) -> Self {
        Self { axes: Some(axes.into_iter().collect()), ..self }
    }

    /// Crops the signal to this length, or pads it with zeros.
    pub fn n(self, n: usize) -> Self {
        self.shape([n])
    }

    /// Crops or pads the signal to these lengths, one for each axis. If no axes are given, they
    /// are the last ones.
    pub fn shape(self, shape: impl IntoIterator<Item = usize>) -> Self {
        Self { shape: Some(shape.into_iter().collect()), ..self }
    }

    /// Sets the scaling, which is [`Norm::Backward`] otherwise.
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// Runs on `scheme`, whichever is current.
    pub fn scheme(self, scheme: &Scheme) -> Self {
        Self { scheme: Some(scheme.clone()), ..self }
    }

    pub(super) fn scheme_for<T: crate::Element>(&self, data: &View<'_, T>) -> Result<Scheme> {
        self.scheme.clone().map_or_else(|| Scheme::for_operands([data.scheme()]), Ok)
    }

    /// The plan to or from signals of type `S` for `data`. `real_len` is the length that the caller
    /// of a complex-to-real transform asked for.
    fn plan<S: Signal, T: Signal>(
        &self,
        data: &View<'_, T>,
        default: Axes,
        real_len: Option<usize>,
    ) -> Result<Plan<S>> {
        let mut shape = data.shape().to_vec();
        let count = match default {
            Axes::All => self.shape.as_ref().map_or(shape.len(), Vec::len),
            fixed => 1 + usize::from(fixed == Axes::Two),
        };
        let axes = self.axes.clone().unwrap_or_else(|| (-(count as isize)..0).collect());
        if default != Axes::All && axes.len() != count {
            return Err(invalid!(
                "a {count}-D transform was given the axes {axes:?}; the N-d functions, such as fftn, take any number"
            ));
        }
        if let Some(lengths) = &self.shape {
            if lengths.len() != axes.len() {
                return Err(invalid!("the shape {lengths:?} needs one length for each of the axes {axes:?}"));
            }
            if let (Some(&given), Some(n)) = (lengths.last(), real_len)
                && given != n
            {
                return Err(invalid!("the shape {lengths:?} must end with the output length {n}"));
            }
        }
        for (index, &axis) in axes.iter().enumerate() {
            let axis = resolve_axis(axis, shape.len())?;
            let given = self.shape.as_ref().map(|lengths| lengths[index]);
            shape[axis] = given.or(real_len.filter(|_| index + 1 == axes.len())).unwrap_or(shape[axis]);
        }
        Plan::builder(shape).axes(axes).norm(self.norm).scheme(&self.scheme_for(data)?).crop_or_pad().lazy().build()
    }

    /// Runs `transform` on `data` as complex numbers, into a new array.
    fn complex<'a, T: Signal>(
        &self,
        data: View<'a, T>,
        axes: Axes,
        transform: impl FnOnce(&Plan<T::Spectrum>, View<'_, T::Spectrum>, &mut Array<T::Spectrum>) -> Result<()>,
    ) -> Result<Array<T::Spectrum>> {
        let plan = self.plan::<T::Spectrum, T>(&data, axes, None)?;
        let mut output = Array::unwritten(plan.scheme(), plan.signal_shape())?;
        let crop = |data: View<'a, T>, (axis, &len): (isize, &usize)| {
            data.clone().slice(axis, ..len.min(data.shape()[axis as usize]))
        };
        let data = (0..).zip(plan.signal_shape()).try_fold(data, crop)?;
        match data.downcast() {
            Some(complex) => transform(&plan, complex, &mut output)?,
            None => transform(&plan, plan.scheme().run(|| Expr::<T>::to_complex.apply(&data))?.view(), &mut output)?,
        }
        Ok(output)
    }

    pub(super) fn forward<T: Signal>(&self, data: View<'_, T>, axes: Axes) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, |plan, signal, spectrum| plan.fft(&signal, spectrum))
    }

    pub(super) fn inverse<T: Signal>(&self, data: View<'_, T>, axes: Axes) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, |plan, spectrum, signal| plan.ifft(&spectrum, signal))
    }

    pub(super) fn real_forward<T: Real>(&self, data: View<'_, T>, axes: Axes) -> Result<Array<Complex<T>>> {
        let plan = self.plan::<T, T>(&data, axes, None)?;
        let mut spectrum = Array::unwritten(plan.scheme(), plan.spectrum_shape())?;
        plan.fft(&data, &mut spectrum)?;
        Ok(spectrum)
    }

    pub(super) fn real_inverse<T: Real>(&self, data: View<'_, Complex<T>>, axes: Axes, n: usize) -> Result<Array<T>> {
        let plan = self.plan::<T, _>(&data, axes, Some(n))?;
        let mut signal = Array::unwritten(plan.scheme(), plan.signal_shape())?;
        plan.ifft(&data, &mut signal)?;
        Ok(signal)
    }

    /// The Hermitian transforms are the real ones conjugated, with the directions exchanged.
    fn mirrored(&self) -> Self {
        self.clone().norm(match self.norm {
            Norm::Backward => Norm::Forward,
            Norm::Forward => Norm::Backward,
            symmetric => symmetric,
        })
    }

    pub(super) fn hermitian_forward<T: Real>(
        &self,
        data: View<'_, Complex<T>>,
        axes: Axes,
        n: usize,
    ) -> Result<Array<T>> {
        let conjugate = self.scheme_for(&data)?.run(|| Expr::<Complex<T>>::conj.apply(&data))?;
        self.mirrored().real_inverse(conjugate.view(), axes, n)
    }

    pub(super) fn hermitian_inverse<T: Real>(&self, data: View<'_, T>, axes: Axes) -> Result<Array<Complex<T>>> {
        let conjugate = self.mirrored().real_forward(data, axes)?;
        conjugate.scheme().run(|| Expr::<Complex<T>>::conj.apply(&conjugate))
    }
}

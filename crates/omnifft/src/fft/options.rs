//! NumPy's keyword arguments, and how they become a plan.

use num_complex::Complex;
use omnifft_core::internal::{ResultAllocator, resolve_axis};
use omnifft_core::invalid;

use crate::prelude::*;
use crate::vectorize::Out;
use crate::{
    Array, Axes, Expr, Norm, Plan, PlanBuilder, Real, RealSample, Result, Sample, Scheme, Shape, Signal, TrigType, View,
};

/// The axes that a function takes by default: the last one, the last two, or all.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span {
    One,
    Two,
    All,
}

/// The axes, lengths, scaling and scheme of a transform. Start with [`options`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// The axes that were asked for, if any. The inner `None` stands for all.
    axes: Option<Option<Vec<isize>>>,
    pub(super) shape: Option<Vec<usize>>,
    pub(super) norm: Norm,
    scheme: Option<Scheme>,
}

/// The default options, to be changed and then used for any of this module's functions.
pub fn options() -> Options {
    Options::default()
}

/// `kernel` of `data`, as the input of a transform into `result`.
fn prepare<T: Sample, U: Sample, V: Sample>(
    site: &ResultAllocator,
    kernel: impl Fn(Expr<T>) -> Expr<U>,
    data: View<'_, T>,
    result: &Array<V>,
) -> Result<Array<U>> {
    let mut prepared = site.interim(data.shape(), result)?;
    site.scheme.run(|| kernel.apply_into(data, &mut prepared)).map(|()| prepared)
}

impl Options {
    /// Transforms along this axis. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Self {
        self.axes([axis])
    }

    /// Transforms over these axes. A real transform halves the one that is named last.
    pub fn axes(self, axes: impl Axes) -> Self {
        Self { axes: Some(axes.list().map(|list| list.into_owned())), ..self }
    }

    /// Crops the signal to this length, or pads it with zeros.
    pub fn n(self, n: usize) -> Self {
        self.shape([n])
    }

    /// Crops or pads the signal to these lengths, one for each axis. If no axes are given, they
    /// are the last ones.
    pub fn shape(self, shape: impl Into<Shape>) -> Self {
        Self { shape: Some(shape.into().as_ref().to_vec()), ..self }
    }

    /// Sets the scaling, which is [`Norm::Backward`] otherwise.
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// Runs on `scheme`, whichever is current.
    pub fn scheme(self, scheme: &Scheme) -> Self {
        Self { scheme: Some(scheme.clone()), ..self }
    }

    /// The axes that were asked for, of data with this many.
    pub(super) fn axes_of(&self, rank: usize) -> Option<Vec<isize>> {
        self.axes.clone().map(|axes| axes.unwrap_or_else(|| (0..rank as isize).collect()))
    }

    pub(super) fn site_for<T: crate::Element>(&self, data: &View<'_, T>) -> Result<ResultAllocator> {
        let scheme = self.scheme.clone().map_or_else(|| Scheme::for_operands([data.scheme()]), Ok)?;
        Ok(ResultAllocator::new(scheme, [&data.clone().into_raw()]))
    }

    /// The signal's shape and the transformed axes for `data`. `real_len` is the length that the caller
    /// of a complex-to-real transform asked for.
    fn geometry<T: Sample>(
        &self,
        data: &View<'_, T>,
        default: Span,
        real_len: Option<usize>,
    ) -> Result<(Vec<usize>, Vec<isize>)> {
        let mut shape = data.shape().to_vec();
        let count = match default {
            Span::All => self.shape.as_ref().map_or(shape.len(), Vec::len),
            fixed => 1 + usize::from(fixed == Span::Two),
        };
        let axes = self.axes_of(shape.len()).unwrap_or_else(|| (-(count as isize)..0).collect());
        if default != Span::All && axes.len() != count {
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
        Ok((shape, axes))
    }

    fn builder<S: Sample>(&self, site: &ResultAllocator, (shape, axes): (Vec<usize>, Vec<isize>)) -> PlanBuilder<S> {
        Plan::builder(shape).axes(axes).norm(self.norm).scheme(&site.scheme).crop_or_pad().lazy()
    }

    /// The plan to or from signals of type `S` for `data`, and where its result goes.
    fn plan<S: Sample, T: Sample>(
        &self,
        data: &View<'_, T>,
        axes: Span,
        real_len: Option<usize>,
    ) -> Result<(Plan<S>, ResultAllocator)> {
        let (geometry, site) = (self.geometry(data, axes, real_len)?, self.site_for(data)?);
        Ok((self.builder(&site, geometry).build()?, site))
    }

    /// Runs `transform` on `data` as complex numbers, into a new array.
    fn complex<'a, T: Sample>(
        &self,
        data: View<'a, T>,
        axes: Span,
        transform: impl FnOnce(&Plan<T::Spectrum>, View<'_, T::Spectrum>, &mut Array<T::Spectrum>) -> Result<()>,
    ) -> Result<Array<T::Spectrum>> {
        let (plan, site) = self.plan::<T::Spectrum, T>(&data, axes, None)?;
        let mut output = site.array(plan.signal_shape())?;
        let crop = |data: View<'a, T>, (axis, &len): (isize, &usize)| {
            data.clone().slice(axis, ..len.min(data.shape()[axis as usize]))
        };
        let data = (0..).zip(plan.signal_shape()).try_fold(data, crop)?;
        match data.downcast() {
            Some(complex) => transform(&plan, complex, &mut output)?,
            None => transform(&plan, prepare(&site, Expr::<T>::cast, data, &output)?.view(), &mut output)?,
        }
        Ok(output)
    }

    pub(super) fn forward<T: Sample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, |plan, signal, spectrum| plan.fft(&signal, spectrum))
    }

    pub(super) fn inverse<T: Sample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, |plan, spectrum, signal| plan.ifft(&spectrum, signal))
    }

    pub(super) fn real_forward<T: RealSample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<Complex<T>>> {
        let (plan, site) = self.plan::<T, T>(&data, axes, None)?;
        let mut spectrum = site.array(plan.spectrum_shape())?;
        plan.fft(&data, &mut spectrum)?;
        Ok(spectrum)
    }

    pub(super) fn real_inverse<T: RealSample>(
        &self,
        data: View<'_, Complex<T>>,
        axes: Span,
        n: usize,
    ) -> Result<Array<T>> {
        let (plan, site) = self.plan::<T, _>(&data, axes, Some(n))?;
        let mut signal = site.array(plan.signal_shape())?;
        plan.ifft(&data, &mut signal)?;
        Ok(signal)
    }

    /// The Hermitian transforms are the real ones conjugated, with the directions exchanged.
    fn mirrored(&self) -> Self {
        self.clone().norm(self.norm.mirrored())
    }

    pub(super) fn hermitian_forward<T: Real>(
        &self,
        data: View<'_, Complex<T>>,
        axes: Span,
        n: usize,
    ) -> Result<Array<T>> {
        let (plan, site) = self.mirrored().plan::<T, _>(&data, axes, Some(n))?;
        let mut spectrum = site.array(plan.signal_shape())?;
        plan.ifft(&prepare(&site, Expr::<Complex<T>>::conj, data, &spectrum)?, &mut spectrum)?;
        Ok(spectrum)
    }

    pub(super) fn hermitian_inverse<T: Real>(&self, data: View<'_, T>, axes: Span) -> Result<Array<Complex<T>>> {
        let mut signal = self.mirrored().real_forward(data, axes)?;
        signal.scheme().clone().run(|| Expr::<Complex<T>>::conj.apply_in_place(Out, &mut signal))?;
        Ok(signal)
    }

    fn trig<T: Signal>(
        &self,
        data: View<'_, T>,
        axes: Span,
        kind: TrigType,
        sine: bool,
        inverse: bool,
    ) -> Result<Array<T>> {
        let ((shape, axes), site) = (self.geometry(&data, axes, None)?, self.site_for(&data)?);
        // The parts of complex data are a last axis of the batch, so the others must not count from the end.
        let axes = axes.iter().map(|&axis| axis.rem_euclid(shape.len() as isize)).collect();
        let parts = shape.iter().copied().chain(T::DTYPE.is_complex().then_some(2)).collect();
        let plan = self.builder::<T::Real>(&site, (parts, axes)).build_trig(kind.resolve(sine, self.norm))?;
        let mut output = site.array::<T>(&shape)?;
        let (from, mut to) = (data.parts()?, output.view_mut().parts()?);
        if inverse { plan.inverse(&from, &mut to) } else { plan.forward(&from, &mut to) }?;
        drop(to);
        Ok(output)
    }

    pub(super) fn cosine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, false, false)
    }

    pub(super) fn inverse_cosine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, false, true)
    }

    pub(super) fn sine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, true, false)
    }

    pub(super) fn inverse_sine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, true, true)
    }
}

//! NumPy's keyword arguments, and how they become a plan.

use num_complex::Complex;
use omnifft_core::backend::{Direction, Trig};
use omnifft_core::internal::{ResultAllocator, SharedKey, SharedPlan, resolve_axis};
use omnifft_core::invalid;

use crate::prelude::*;
use crate::vectorize::Out;
use crate::{
    Array, AsView, Axes, Expr, Norm, Plan, Real, RealSample, Result, Sample, Scheme, Shape, Signal, TrigType, View,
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
#[inline]
pub fn options() -> Options {
    Options::default()
}

/// `kernel` of `data`, as the input of a transform into `result`.
fn prepare<T: Sample, U: Sample, V: Sample>(
    site: &ResultAllocator<'_>,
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

    /// Lends `work` the scheme of a call on `data`, as the place where its results go.
    #[inline]
    pub(super) fn with_site<T: crate::Element, R>(
        &self,
        data: &View<'_, T>,
        work: impl FnOnce(&ResultAllocator<'_>) -> Result<R>,
    ) -> Result<R> {
        let on = |scheme: &Scheme| work(&ResultAllocator::new(scheme, [data.as_raw()]));
        match &self.scheme {
            Some(scheme) => on(scheme),
            None => Scheme::with_that_of([data.scheme()], on),
        }
    }

    /// The signal's shape and the transformed axes for data of this shape. `real_len` is the length that the caller
    /// of a complex-to-real transform asked for.
    fn geometry(
        &self,
        data_shape: &[usize],
        default: Span,
        real_len: Option<usize>,
    ) -> Result<(Vec<usize>, Vec<isize>)> {
        let mut shape = data_shape.to_vec();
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

    /// Gives `key` the norm, and all that [`geometry`](Self::geometry) depends on. A list comes after its length.
    fn describe(&self, key: &mut SharedKey, data_shape: &[usize], default: Span, real_len: Option<usize>) {
        let axes = self.axes.as_ref().map(Option::as_ref);
        let flags = [axes.is_some(), axes.flatten().is_some(), self.shape.is_some(), real_len.is_some()].map(u8::from);
        let choices = u32::from_le_bytes([default as u8, self.norm as u8, 0, 0]);
        key.push(u64::from(u32::from_le_bytes(flags)) << 32 | u64::from(choices));
        let mut add_list = |lens: &[usize]| {
            key.push(lens.len() as u64);
            lens.iter().for_each(|&len| key.push(len as u64));
        };
        add_list(data_shape);
        if let Some(lens) = &self.shape {
            add_list(lens);
        }
        if let Some(len) = real_len {
            key.push(len as u64);
        }
        if let Some(axes) = axes.flatten() {
            key.push(axes.len() as u64);
            key.extend(axes.iter().map(|&axis| axis as u64));
        }
    }

    /// The plan to or from signals of type `S`, for data of this shape.
    #[inline]
    fn plan<'s, S: Sample>(
        &self,
        scheme: &'s Scheme,
        data_shape: &[usize],
        default: Span,
        real_len: Option<usize>,
    ) -> Result<SharedPlan<'s>> {
        let mut key = SharedKey::new();
        self.describe(&mut key, data_shape, default, real_len);
        SharedPlan::fetch(scheme, &mut key, None, || {
            let (shape, axes) = self.geometry(data_shape, default, real_len)?;
            Ok(Plan::<S>::builder(shape).axes(axes).norm(self.norm).crop_or_pad())
        })
    }

    /// [`plan`](Self::plan) for a cosine or sine transform, which takes the parts of complex data as a last axis of the batch.
    fn trig_plan<'s, T: Signal>(
        &self,
        scheme: &'s Scheme,
        data_shape: &[usize],
        default: Span,
        trig: Trig,
    ) -> Result<SharedPlan<'s>> {
        let mut key = SharedKey::new();
        key.push(T::DTYPE.is_complex().into());
        self.describe(&mut key, data_shape, default, None);
        SharedPlan::fetch(scheme, &mut key, Some(trig), || {
            let (mut shape, mut axes) = self.geometry(data_shape, default, None)?;
            axes.iter_mut().for_each(|axis| *axis = axis.rem_euclid(shape.len() as isize));
            shape.extend(T::DTYPE.is_complex().then_some(2));
            Ok(Plan::<T::Real>::builder(shape).axes(axes).norm(self.norm).crop_or_pad())
        })
    }

    /// Transforms `data` as complex numbers, into a new array.
    #[inline]
    fn complex<T: Sample>(&self, data: View<'_, T>, axes: Span, direction: Direction) -> Result<Array<T::Spectrum>> {
        self.with_site(&data, |site| {
            let plan = self.plan::<T::Spectrum>(site.scheme, data.shape(), axes, None)?;
            let mut output = site.array(plan.output_shape(direction))?;
            if let Some(complex) = data.downcast::<T::Spectrum>() {
                return plan.run(direction, &complex, &mut output).map(|()| output);
            }
            // What the transform would crop need not be converted.
            let mut cropped = data.as_view();
            for (axis, (&have, &len)) in (0..).zip(data.shape().iter().zip(output.shape())) {
                if have > len {
                    cropped = cropped.slice(axis, ..len)?;
                }
            }
            let complex: Array<T::Spectrum> = prepare(site, Expr::<T>::cast, cropped, &output)?;
            plan.run(direction, &complex.view(), &mut output).map(|()| output)
        })
    }

    pub(super) fn forward<T: Sample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, Direction::Forward)
    }

    pub(super) fn inverse<T: Sample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<T::Spectrum>> {
        self.complex(data, axes, Direction::Inverse)
    }

    pub(super) fn real_forward<T: RealSample>(&self, data: View<'_, T>, axes: Span) -> Result<Array<Complex<T>>> {
        self.with_site(&data, |site| {
            let plan = self.plan::<T>(site.scheme, data.shape(), axes, None)?;
            let mut spectrum = site.array(plan.output_shape(Direction::Forward))?;
            plan.run(Direction::Forward, &data, &mut spectrum).map(|()| spectrum)
        })
    }

    pub(super) fn real_inverse<T: RealSample>(
        &self,
        data: View<'_, Complex<T>>,
        axes: Span,
        n: usize,
    ) -> Result<Array<T>> {
        self.with_site(&data, |site| {
            let plan = self.plan::<T>(site.scheme, data.shape(), axes, Some(n))?;
            let mut signal = site.array(plan.output_shape(Direction::Inverse))?;
            plan.run(Direction::Inverse, &data, &mut signal).map(|()| signal)
        })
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
        self.with_site(&data, |site| {
            let plan = self.mirrored().plan::<T>(site.scheme, data.shape(), axes, Some(n))?;
            let mut spectrum = site.array(plan.output_shape(Direction::Inverse))?;
            let conjugate = prepare(site, Expr::<Complex<T>>::conj, data.as_view(), &spectrum)?;
            plan.run(Direction::Inverse, &conjugate.view(), &mut spectrum).map(|()| spectrum)
        })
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
        direction: Direction,
    ) -> Result<Array<T>> {
        self.with_site(&data, |site| {
            let plan = self.trig_plan::<T>(site.scheme, data.shape(), axes, kind.resolve(sine, self.norm))?;
            let mut output = site.array(&plan.output_shape(direction)[..data.shape().len()])?;
            match T::DTYPE.is_complex() {
                true => plan.run_on_parts(direction, &data, &mut output)?,
                false => plan.run(direction, &data, &mut output)?,
            }
            Ok(output)
        })
    }

    pub(super) fn cosine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, false, Direction::Forward)
    }

    pub(super) fn inverse_cosine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, false, Direction::Inverse)
    }

    pub(super) fn sine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, true, Direction::Forward)
    }

    pub(super) fn inverse_sine<T: Signal>(&self, data: View<'_, T>, axes: Span, kind: TrigType) -> Result<Array<T>> {
        self.trig(data, axes, kind, true, Direction::Inverse)
    }
}

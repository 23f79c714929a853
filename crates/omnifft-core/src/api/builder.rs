//! The options of a plan.

use std::marker::PhantomData;

use omnifft_ir::{Real, Sample};

use super::{Declared, Dispatcher, Plan, TrigPlan};
use crate::layout::{Axes, Layout, PerAxis, Shape};
use crate::runtime::Scheme;
use crate::spec::{Kind, Norm, Precision, Transform, Trig, TrigType};
use crate::{Result, invalid};

/// Where a plan's elements lie in a flat buffer, in the terms of FFTW's advanced interface.
///
/// Element `[i, j]` of transform `b` is at `b·distance + (i·embed[1] + j)·stride`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strides {
    stride: usize,
    distance: usize,
    embed: Option<Shape>,
}

impl Strides {
    /// Neighbours along the last axis are `stride` elements apart, and the transforms of a batch
    /// start `distance` elements apart.
    pub fn new(stride: usize, distance: usize) -> Self {
        Self { stride, distance, embed: None }
    }

    /// Each transform is the leading corner of a larger array of this shape.
    pub fn embed(self, shape: impl Into<Shape>) -> Self {
        Self { embed: Some(shape.into()), ..self }
    }

    fn layout(&self, shape: &[usize], batched: bool) -> Result<Layout> {
        let single = &shape[batched as usize..];
        let embed = self.embed.as_ref().map_or(single, |embed| &embed.0);
        if embed.len() != single.len() || embed.iter().zip(single).any(|(outer, inner)| outer < inner) {
            return Err(invalid!("shape {single:?} cannot be embedded in {embed:?}"));
        }
        // An overflow saturates, and the layout then refuses it as too large.
        let signed = |stride: usize| stride.try_into().unwrap_or(isize::MAX);
        let within = Layout::packed(embed)?.strides.into_iter().map(|step| step.saturating_mul(signed(self.stride)));
        let strides: PerAxis<isize> = batched.then(|| signed(self.distance)).into_iter().chain(within).collect();
        Layout::strided(shape, &strides)
    }
}

/// The options of a [`Plan`] or a [`TrigPlan`], from [`Plan::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PlanBuilder<T, S = T> {
    shape: Shape,
    options: Options,
    types: PhantomData<fn(T) -> S>,
}

#[derive(Clone, Debug, Default)]
struct Options {
    batch: Option<usize>,
    axes: Option<PerAxis<isize>>,
    norm: Norm,
    scheme: Option<Scheme>,
    signal_strides: Option<Strides>,
    spectrum_strides: Option<Strides>,
    resizes: bool,
    lazy: bool,
    precision: Option<Precision>,
}

impl<T: Sample, S: Sample> PlanBuilder<T, S> {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, options: Options::default(), types: PhantomData }
    }

    /// Transforms `count` signals in each call. Operands gain a leading axis of that length.
    pub fn batch(self, count: usize) -> Self {
        Self { options: Options { batch: Some(count), ..self.options }, ..self }
    }

    /// Transforms only these axes of the builder's shape, instead of all. A negative axis counts
    /// from the end. A real transform halves the one that is named last.
    pub fn axes(self, axes: impl Axes) -> Self {
        Self { options: Options { axes: axes.list().as_deref().map(PerAxis::from), ..self.options }, ..self }
    }

    /// Sets the scaling, which is [`Norm::Backward`] otherwise.
    pub fn norm(self, norm: Norm) -> Self {
        Self { options: Options { norm, ..self.options }, ..self }
    }

    /// Runs on `scheme`, instead of the one that is current when the plan is built.
    pub fn scheme(self, scheme: &Scheme) -> Self {
        Self { options: Options { scheme: Some(scheme.clone()), ..self.options }, ..self }
    }

    /// Takes signals as flat buffers with this layout. Places between elements are left alone.
    pub fn signal_strides(self, strides: Strides) -> Self {
        Self { options: Options { signal_strides: Some(strides), ..self.options }, ..self }
    }

    /// Takes spectra as flat buffers with this layout. Places between elements are left alone.
    pub fn spectrum_strides(self, strides: Strides) -> Self {
        Self { options: Options { spectrum_strides: Some(strides), ..self.options }, ..self }
    }

    /// Crops an input that is too long along a transformed axis and pads one that is too short with
    /// zeros, as NumPy's `n` does. Otherwise either is an error. Such an input needs as many axes
    /// as the plan's shape, so it cannot be combined with FFTW's strides.
    pub fn crop_or_pad(self) -> Self {
        Self { options: Options { resizes: true, ..self.options }, ..self }
    }

    /// Plans each direction on its first use, which saves time where only one is used. Otherwise
    /// [`build`](Self::build) plans both.
    pub fn lazy(self) -> Self {
        Self { options: Options { lazy: true, ..self.options }, ..self }
    }

    /// Makes the spectra of this complex type, whose precision need not be the signal's.
    pub fn spectrum<U: Sample<Spectrum = U>>(self) -> PlanBuilder<T, U> {
        PlanBuilder { shape: self.shape, options: self.options, types: PhantomData }
    }

    /// Computes in this precision, instead of the higher of the signal's and the spectrum's.
    ///
    /// [`Precision::Half`] only allows arithmetic in `f16`, which cuFFT alone has. Otherwise it is in `f32`.
    pub fn compute(self, precision: Precision) -> Self {
        Self { options: Options { precision: Some(precision), ..self.options }, ..self }
    }

    /// Checks the options and makes the plan of a Fourier transform.
    pub fn build(self) -> Result<Plan<T, S>> {
        let (scheme, dispatcher) = self.untyped(None)?;
        Ok(Plan { scheme, dispatcher, types: PhantomData })
    }

    /// The parts of the plan of a cosine or sine transform, or else of a Fourier transform.
    pub(super) fn untyped(self, trig: Option<Trig>) -> Result<(Scheme, Dispatcher)> {
        let fourier = if T::DTYPE.is_complex() { Kind::Complex } else { Kind::Real };
        self.options.build(&self.shape.0, trig.map_or(fourier, Kind::Trig), [T::DTYPE, S::DTYPE].map(Precision::of))
    }
}

impl Options {
    /// `stored` has the precisions of the signal and of the spectrum.
    fn build(self, shape: &[usize], kind: Kind, stored: [Precision; 2]) -> Result<(Scheme, Dispatcher)> {
        if self.resizes && (self.signal_strides.is_some() || self.spectrum_strides.is_some()) {
            return Err(invalid!(
                "crop_or_pad needs an input with a shape, and a plan with strides takes flat buffers"
            ));
        }
        let axes = self.axes.unwrap_or_else(|| (0..shape.len() as isize).collect());
        let precision = self.precision.unwrap_or(stored[0].at_least(stored[1]));
        let mut transform = Transform::new(kind, precision, shape, &axes, self.norm)?;
        transform.stored = stored;
        if let Some(count) = self.batch {
            transform.shape.insert(0, count);
            transform.axes.iter_mut().for_each(|axis| *axis += 1);
        }
        let declare = |shape: &[usize], strides: Option<Strides>| -> Result<Declared> {
            Ok(match strides {
                Some(strides) => Declared::new(strides.layout(shape, self.batch.is_some())?, true),
                None => Declared::new(Layout::packed(shape)?, false),
            })
        };
        let signal = declare(&transform.shape, self.signal_strides)?;
        let spectrum = declare(&transform.spectrum_shape(), self.spectrum_strides)?;
        let scheme = self.scheme.map_or_else(Scheme::current, Ok)?;
        let dispatcher = Dispatcher::new(transform, signal, spectrum, self.resizes);
        if !self.lazy {
            dispatcher.prepare(&scheme)?;
        }
        Ok((scheme, dispatcher))
    }
}

impl<T: Real> PlanBuilder<T> {
    /// Checks the options and makes the plan of a discrete cosine transform. Its spectrum is real, and has
    /// the signal's shape.
    pub fn build_dct(self, kind: TrigType) -> Result<TrigPlan<T>> {
        let trig = kind.resolve(false, self.options.norm);
        self.build_trig(trig)
    }

    /// [`build_dct`](Self::build_dct), for a discrete sine transform.
    pub fn build_dst(self, kind: TrigType) -> Result<TrigPlan<T>> {
        let trig = kind.resolve(true, self.options.norm);
        self.build_trig(trig)
    }

    fn build_trig(self, trig: Trig) -> Result<TrigPlan<T>> {
        let (scheme, dispatcher) = self.untyped(Some(trig))?;
        Ok(TrigPlan { scheme, dispatcher, element: PhantomData })
    }
}

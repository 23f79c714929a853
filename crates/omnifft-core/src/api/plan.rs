//! Reusable transforms, and the traits that they implement.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use omnifft_ir::Sample;

use super::{AsView, AsViewMut, Dispatcher, PlanBuilder, View, ViewMut};
use crate::Result;
use crate::layout::Shape;
use crate::math::Direction;
use crate::runtime::{Explanation, Scheme};

mod sealed {
    pub trait Sealed {}
}

/// What [`Fft`] and [`Ifft`] both know. It is sealed.
pub trait Shapes: sealed::Sealed + Debug + Send + Sync {
    /// The shape of the signal, starting with the batch if there is one.
    fn signal_shape(&self) -> &[usize];

    /// The shape of the spectrum, starting with the batch if there is one.
    fn spectrum_shape(&self) -> &[usize];

    /// The number of values in a flat buffer for the signal.
    fn signal_len(&self) -> usize;

    /// The number of values in a flat buffer for the spectrum.
    fn spectrum_len(&self) -> usize;
}

/// A forward transform of signals of type `T` to spectra of type `S`, for code that is to see one direction of a
/// [`Plan`]. It is sealed. A `Box` or an `Arc` of `dyn Fft` has every method, and `&dyn Fft` has those on views.
pub trait Fft<T: Sample, S: Sample = <T as Sample>::Spectrum>: Shapes {
    /// [`fft`](Self::fft) on views, for use through `dyn Fft`.
    fn fft_view(&self, signal: View<'_, T>, spectrum: ViewMut<'_, S>) -> Result<()>;

    /// [`fft_in_place`](Self::fft_in_place) on a view, for use through `dyn Fft`.
    fn fft_view_in_place(&self, data: ViewMut<'_, S>) -> Result<()>;

    /// Transforms `signal`, which stays as it is, into `spectrum`.
    #[inline]
    fn fft(
        &self,
        signal: &(impl AsView<Element = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Element = S> + ?Sized),
    ) -> Result<()>
    where
        Self: Sized,
    {
        self.fft_view(signal.as_view(), spectrum.as_view_mut())
    }

    /// Replaces a signal with its spectrum. `data` has the spectrum's shape; a real signal sits at
    /// the start of each row, as in FFTW, where [`ViewMut::reals`] reaches it.
    #[inline]
    fn fft_in_place(&self, data: &mut (impl AsViewMut<Element = S> + ?Sized)) -> Result<()>
    where
        Self: Sized,
    {
        self.fft_view_in_place(data.as_view_mut())
    }
}

/// An inverse transform to signals of type `T` from spectra of type `S`. It is sealed, and object safe as [`Fft`] is.
pub trait Ifft<T: Sample, S: Sample = <T as Sample>::Spectrum>: Shapes {
    /// [`ifft`](Self::ifft) on views, for use through `dyn Ifft`.
    fn ifft_view(&self, spectrum: View<'_, S>, signal: ViewMut<'_, T>) -> Result<()>;

    /// [`ifft_in_place`](Self::ifft_in_place) on a view, for use through `dyn Ifft`.
    fn ifft_view_in_place(&self, data: ViewMut<'_, S>) -> Result<()>;

    /// Transforms `spectrum`, which stays as it is, into `signal`.
    #[inline]
    fn ifft(
        &self,
        spectrum: &(impl AsView<Element = S> + ?Sized),
        signal: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()>
    where
        Self: Sized,
    {
        self.ifft_view(spectrum.as_view(), signal.as_view_mut())
    }

    /// Replaces a spectrum with its signal, laid out as [`Fft::fft_in_place`] takes it.
    #[inline]
    fn ifft_in_place(&self, data: &mut (impl AsViewMut<Element = S> + ?Sized)) -> Result<()>
    where
        Self: Sized,
    {
        self.ifft_view_in_place(data.as_view_mut())
    }
}

macro_rules! forward_through {
    ($($pointer:ident),*) => {$(
        impl<P: Shapes + ?Sized> sealed::Sealed for $pointer<P> {}

        impl<P: Shapes + ?Sized> Shapes for $pointer<P> {
            fn signal_shape(&self) -> &[usize] {
                P::signal_shape(self)
            }

            fn spectrum_shape(&self) -> &[usize] {
                P::spectrum_shape(self)
            }

            fn signal_len(&self) -> usize {
                P::signal_len(self)
            }

            fn spectrum_len(&self) -> usize {
                P::spectrum_len(self)
            }
        }

        impl<T: Sample, S: Sample, P: Fft<T, S> + ?Sized> Fft<T, S> for $pointer<P> {
            fn fft_view(&self, signal: View<'_, T>, spectrum: ViewMut<'_, S>) -> Result<()> {
                P::fft_view(self, signal, spectrum)
            }

            fn fft_view_in_place(&self, data: ViewMut<'_, S>) -> Result<()> {
                P::fft_view_in_place(self, data)
            }
        }

        impl<T: Sample, S: Sample, P: Ifft<T, S> + ?Sized> Ifft<T, S> for $pointer<P> {
            fn ifft_view(&self, spectrum: View<'_, S>, signal: ViewMut<'_, T>) -> Result<()> {
                P::ifft_view(self, spectrum, signal)
            }

            fn ifft_view_in_place(&self, data: ViewMut<'_, S>) -> Result<()> {
                P::ifft_view_in_place(self, data)
            }
        }
    )*};
}
forward_through!(Box, Arc);

/// A transform of one shape on one scheme, in both directions.
///
/// `T` is the signal's type: `Plan<f32>` goes between real signals and half spectra, and
/// `Plan<Complex32>` between complex signals and full spectra. Many threads may run one plan at
/// once, and once warm it allocates nothing for operands on its own device, if it has only one.
///
/// Leave `S` out, unless [`PlanBuilder::spectrum`] has set it. It only names the spectrum's precision, and the spectrum
/// is always complex. So `Plan<f32>`, which is short for `Plan<f32, f32>`, has spectra of `Complex32`.
/// `Plan<f32, Complex32>` does the same work but is another type, which only `.spectrum::<Complex32>()` builds. Both
/// are an `Fft<f32>`.
///
/// A clone shares the plan's tables.
///
/// An operand is either a flat buffer of the right length, or has the plan's shape with any strides.
// A default of `T::Spectrum` would crash rustdoc on any generic struct that holds a plan.
#[derive(Clone)]
pub struct Plan<T, S = T> {
    pub(crate) scheme: Scheme,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) types: PhantomData<fn(T) -> S>,
}

impl<T: Sample> Plan<T> {
    /// Starts a plan for signals of `shape`: a length, or one length for each axis.
    pub fn builder(shape: impl Into<Shape>) -> PlanBuilder<T> {
        PlanBuilder::new(shape.into())
    }

    /// A plan over every axis of `shape` on the current scheme, with NumPy's default scaling.
    pub fn new(shape: impl Into<Shape>) -> Result<Self> {
        Self::builder(shape).build()
    }
}

impl<T: Sample, S: Sample> Plan<T, S> {
    /// The scheme that the plan runs on, whichever is current.
    pub fn scheme(&self) -> &Scheme {
        &self.scheme
    }

    /// The shape of the signal, starting with the batch if there is one.
    pub fn signal_shape(&self) -> &[usize] {
        &self.dispatcher.transform.shape
    }

    /// The shape of the spectrum, starting with the batch if there is one.
    pub fn spectrum_shape(&self) -> &[usize] {
        self.dispatcher.spectrum_shape()
    }

    /// The number of values in a flat buffer for the signal, with the batch and any gaps between elements.
    pub fn signal_len(&self) -> usize {
        self.dispatcher.flat_lens()[0]
    }

    /// The number of values in a flat buffer for the spectrum, with the batch and any gaps between elements.
    pub fn spectrum_len(&self) -> usize {
        self.dispatcher.flat_lens()[1]
    }

    /// Transforms `signal`, which stays as it is, into `spectrum`.
    #[inline]
    pub fn fft(
        &self,
        signal: &(impl AsView<Element = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Forward, signal, spectrum)
    }

    /// Transforms `spectrum`, which stays as it is, into `signal`.
    #[inline]
    pub fn ifft(
        &self,
        spectrum: &(impl AsView<Element = S::Spectrum> + ?Sized),
        signal: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Inverse, spectrum, signal)
    }

    /// Replaces a signal with its spectrum. `data` has the spectrum's shape; a real signal sits at
    /// the start of each row, as in FFTW, where [`ViewMut::reals`] reaches it.
    #[inline]
    pub fn fft_in_place(&self, data: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized)) -> Result<()> {
        self.fft_view_in_place(data.as_view_mut())
    }

    /// Replaces a spectrum with its signal, laid out as [`fft_in_place`](Self::fft_in_place) takes it.
    #[inline]
    pub fn ifft_in_place(&self, data: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized)) -> Result<()> {
        self.ifft_view_in_place(data.as_view_mut())
    }

    /// The steps of the forward and then the inverse transform between flat buffers, without
    /// running them. [`explain`](crate::explain()) reports on any particular call.
    pub fn explain(&self) -> Result<Explanation> {
        self.dispatcher.explain(&self.scheme)
    }
}

impl<T: Sample, S: Sample> sealed::Sealed for Plan<T, S> {}

impl<T: Sample, S: Sample> Shapes for Plan<T, S> {
    fn signal_shape(&self) -> &[usize] {
        self.signal_shape()
    }

    fn spectrum_shape(&self) -> &[usize] {
        self.spectrum_shape()
    }

    fn signal_len(&self) -> usize {
        self.signal_len()
    }

    fn spectrum_len(&self) -> usize {
        self.spectrum_len()
    }
}

impl<T: Sample, S: Sample> Fft<T, S::Spectrum> for Plan<T, S> {
    #[inline]
    fn fft(
        &self,
        signal: &(impl AsView<Element = T> + ?Sized),
        spectrum: &mut (impl AsViewMut<Element = S::Spectrum> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Forward, signal, spectrum)
    }

    #[inline]
    fn fft_view(&self, signal: View<'_, T>, mut spectrum: ViewMut<'_, S::Spectrum>) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Forward, &signal, &mut spectrum)
    }

    #[inline]
    fn fft_view_in_place(&self, data: ViewMut<'_, S::Spectrum>) -> Result<()> {
        self.dispatcher.run_in_place(&self.scheme, Direction::Forward, data.into())
    }
}

impl<T: Sample, S: Sample> Ifft<T, S::Spectrum> for Plan<T, S> {
    #[inline]
    fn ifft(
        &self,
        spectrum: &(impl AsView<Element = S::Spectrum> + ?Sized),
        signal: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Inverse, spectrum, signal)
    }

    #[inline]
    fn ifft_view(&self, spectrum: View<'_, S::Spectrum>, mut signal: ViewMut<'_, T>) -> Result<()> {
        self.dispatcher.run(&self.scheme, Direction::Inverse, &spectrum, &mut signal)
    }

    #[inline]
    fn ifft_view_in_place(&self, data: ViewMut<'_, S::Spectrum>) -> Result<()> {
        self.dispatcher.run_in_place(&self.scheme, Direction::Inverse, data.into())
    }
}

impl<T: Sample, S: Sample> Debug for Plan<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Plan<{}> for {} on {}",
            T::DTYPE,
            self.dispatcher.transform.describe(Direction::Forward),
            self.scheme()
        )
    }
}

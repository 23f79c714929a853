//! What an `Expr` can do as a whole array, inside [`fuse`](crate::fuse()).

use std::ops::RangeBounds;

use bytemuck::Zeroable;
use num_complex::Complex;
use omnifft_core::backend::Direction::{self, Forward, Inverse};
use omnifft_core::backend::{Kind, Trig};
use omnifft_core::internal::Reduction;
use omnifft_core::internal::fusion::{Operation, Shift, Statistic};
use omnifft_core::internal::reducers::{averaging, extreme, locating, not_a_number, summing};
use omnifft_core::{Axes, Hankel, Norm, PadMode, ReducedAxes, TrigType};
use omnifft_ir::{ComplexSignal, Element, Expr, Integer, Number, Real, Signal, Untyped, Value};

use crate::Seal;

#[track_caller]
fn operate<T: Element, U: Element>(array: impl ArrayExpr<T>, operation: Operation) -> Expr<U> {
    operation.apply(&[array.expr().into()]).typed()
}

fn list(axes: impl Axes) -> Option<Vec<isize>> {
    axes.list().map(|list| list.into_owned())
}

fn transform(axes: impl Axes, kind: Kind, direction: Direction, norm: Norm, real_len: Option<usize>) -> Operation {
    Operation::Transform { axes: list(axes), kind, direction, norm, real_len }
}

fn trig(axes: impl Axes, trig: Trig, direction: Direction, norm: Norm) -> Operation {
    let (trig, norm) = if direction == Forward { (trig, norm) } else { (trig.inverse(), norm.mirrored()) };
    transform(axes, Kind::Trig(trig), Forward, norm, None)
}

/// Applies the reduction that `operation` makes of the axes.
#[track_caller]
fn along<T: Element, U: Element, A: ReducedAxes>(
    array: Expr<T>,
    axes: A,
    operation: impl FnOnce(Option<Vec<isize>>) -> Operation,
) -> Expr<U> {
    let axes = axes.axes().list().map(|list| list.into_owned());
    let reduced = operation(axes.clone()).apply(&[array.into()]);
    if A::ARE_KEPT { Operation::KeepAxes(axes).apply(&[reduced, array.into()]) } else { reduced }.typed()
}

fn reduce(
    statistic: Statistic,
    reduction: &Reduction,
    empty: Option<Value>,
) -> impl FnOnce(Option<Vec<isize>>) -> Operation {
    move |axes| Operation::Reduce { axes, statistic, reducer: reduction.description.clone(), empty }
}

/// An integer in 64 bits, with the sign that it had. A float stays as it is.
fn widened<T: Number>(number: Expr<T>) -> Untyped {
    number.cast::<T::Sum>().into()
}

/// The methods of an [`Expr`] that stands for a whole array, as it does in [`fuse`](crate::fuse()).
///
/// They have NumPy's values. A negative axis counts from the end. Shapes are known only when the
/// function is applied, so that is when one that does not fit is an error. It names the method, the line that
/// called it, and the arguments or steps whose shapes it was given. The trait is sealed.
pub trait ArrayExpr<T: Element>: Copy {
    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn expr(self) -> Expr<T>;

    /// The array with zeros before and after it along `axis`.
    #[track_caller]
    fn pad(self, axis: isize, before: usize, after: usize) -> Expr<T> {
        operate(self, Operation::Pad { axis, before, after })
    }

    /// The array with zeros after it, up to `len` along the last axis. A longer one is an error.
    #[track_caller]
    fn pad_to(self, len: usize) -> Expr<T> {
        self.pad_axis_to(-1, len)
    }

    /// [`pad_to`](Self::pad_to) along any axis.
    #[track_caller]
    fn pad_axis_to(self, axis: isize, len: usize) -> Expr<T> {
        operate(self, Operation::PadTo { axis, len })
    }

    /// The array with copies of its own elements before and after it along `axis`. The padding may be longer than the array.
    #[track_caller]
    fn pad_with(self, axis: isize, before: usize, after: usize, mode: PadMode) -> Expr<T> {
        operate(self, Operation::Extend { axis, before, after, mode })
    }

    /// The part that lies in `range` along `axis`.
    #[track_caller]
    fn slice(self, axis: isize, range: impl RangeBounds<usize>) -> Expr<T> {
        operate(self, Operation::Slice { axis, range: (range.start_bound().cloned(), range.end_bound().cloned()) })
    }

    /// Every `step`-th element along `axis`. A negative step starts from the end, so −1 reverses.
    #[track_caller]
    fn step_by(self, axis: isize, step: isize) -> Expr<T> {
        operate(self, Operation::Step { axis, step })
    }

    /// The elements moved up by `shift` along `axis`, with those that fall off coming back in.
    #[track_caller]
    fn roll(self, axis: isize, shift: isize) -> Expr<T> {
        operate(self, Operation::Roll { axes: list(axis), shift: Shift::By(shift) })
    }

    /// Moves frequency 0 to the middle of these axes.
    #[track_caller]
    fn fftshift(self, axes: impl Axes) -> Expr<T> {
        operate(self, Operation::Roll { axes: list(axes), shift: Shift::ToMiddle })
    }

    /// The inverse of [`fftshift`](Self::fftshift).
    #[track_caller]
    fn ifftshift(self, axes: impl Axes) -> Expr<T> {
        operate(self, Operation::Roll { axes: list(axes), shift: Shift::FromMiddle })
    }

    /// Cuts the last axis into as many whole frames of `len` as fit, which start `hop` apart. It becomes
    /// two axes: one that counts the frames, and one along each. A signal shorter than `len` has no frames, which is no error.
    #[track_caller]
    fn frames(self, len: usize, hop: usize) -> Expr<T> {
        operate(self, Operation::Frames { axis: -1, len, hop })
    }

    /// Adds up the frames of the last two axes, each a `hop` after the one before, into one last axis. It has
    /// `(frames − 1)·hop + len` elements.
    #[track_caller]
    fn overlap_add(self, hop: usize) -> Expr<T>
    where
        T: Signal,
    {
        operate(self, Operation::OverlapAdd { hop })
    }

    /// Adds an axis of length 1, which is `axis` of the result.
    #[track_caller]
    fn new_axis(self, axis: isize) -> Expr<T> {
        operate(self, Operation::NewAxis(axis))
    }

    /// Exchanges two axes.
    #[track_caller]
    fn swap_axes(self, first: isize, second: isize) -> Expr<T> {
        operate(self, Operation::SwapAxes([first, second]))
    }

    /// Makes one axis of `axis` and the next, in C order.
    #[track_caller]
    fn merge_axes(self, axis: isize) -> Expr<T> {
        operate(self, Operation::MergeAxes(axis))
    }

    /// This array followed by `other` along `axis`. Their other axes must be the same.
    #[track_caller]
    fn concatenate(self, axis: isize, other: Expr<T>) -> Expr<T> {
        Operation::Concatenate(axis).apply(&[self.expr().into(), other.into()]).typed()
    }

    /// This array and the `others`, which have its shape, along a new axis. That is `axis` of the result.
    #[track_caller]
    fn stack(self, axis: isize, others: &[Expr<T>]) -> Expr<T> {
        // Joining halves keeps the formula shallow.
        match others.split_at(others.len() / 2) {
            (first, [next, rest @ ..]) => self.stack(axis, first).concatenate(axis, next.stack(axis, rest)),
            _ => self.new_axis(axis),
        }
    }

    /// Complex values from the pairs along the last axis, as a radio's interleaved I and Q samples. The length must be even.
    #[track_caller]
    fn iq<F: Real>(self) -> Expr<Complex<F>>
    where
        T: Number,
    {
        let real: Expr<T> = operate(self, Operation::Deinterleave { first: 0 });
        let imaginary: Expr<T> = operate(self, Operation::Deinterleave { first: 1 });
        Expr::<Complex<F>>::new(real.cast::<F>(), imaginary.cast::<F>())
    }

    /// The elements at `indices` along `axis`, which the axes of `indices` replace.
    ///
    /// A negative index counts from the end. One that is out of range gives zero, since a kernel cannot fail.
    #[track_caller]
    fn take<I: Integer>(self, axis: isize, indices: Expr<I>) -> Expr<T> {
        Operation::Take(axis).apply(&[self.expr().into(), widened(indices)]).typed()
    }

    /// [`take`](Self::take) with indices for each line, as NumPy's `take_along_axis`. The other axes of the two broadcast.
    #[track_caller]
    fn take_along<I: Integer>(self, axis: isize, indices: Expr<I>) -> Expr<T> {
        Operation::TakeAlong(axis).apply(&[self.expr().into(), widened(indices)]).typed()
    }

    /// How many elements of the last axis, which must be sorted, are at most each of `values`. That is NumPy's `searchsorted`
    /// from the right. The other axes of the two broadcast, and a single value counts as a line of one.
    #[track_caller]
    fn search_sorted(self, values: Expr<T>) -> Expr<u64>
    where
        T: Number,
    {
        Operation::SearchSorted.apply(&[widened(self.expr()), widened(values)]).typed()
    }

    /// Along the last axis: how many elements pass `test`, and the positions and values of the first `capacity` that do.
    ///
    /// Places that are left over have the length of the axis as their position, and zero as their value.
    #[track_caller]
    fn find(self, test: Expr<bool>, capacity: usize) -> (Expr<u64>, Expr<u64>, Expr<T>) {
        // These selections only broadcast the two against each other.
        let values = test.select(self.expr(), self.expr());
        let passes = values.equal(values).select(test, test).cast::<u8>();
        let positions: Expr<u64> = operate(passes, Operation::Positions(capacity));
        (passes.sum(-1), positions, values.take_along(-1, positions))
    }

    /// Each element's index along `axis`. The result has length 1 along the others.
    #[track_caller]
    fn indices(self, axis: isize) -> Expr<u64> {
        operate(self, Operation::Index(axis))
    }

    /// The transform along the last axis. Real data gives the full spectrum.
    #[track_caller]
    fn fft(self) -> Expr<T::Spectrum>
    where
        T: Signal,
    {
        self.fftn(-1, Norm::Backward)
    }

    /// The inverse of [`fft`](Self::fft), which divides by the length.
    #[track_caller]
    fn ifft(self) -> Expr<T::Spectrum>
    where
        T: Signal,
    {
        self.ifftn(-1, Norm::Backward)
    }

    /// The `n / 2 + 1` non-negative frequencies of `n` real samples along the last axis.
    #[track_caller]
    fn rfft(self) -> Expr<T::Spectrum>
    where
        T: Real,
    {
        self.rfftn(-1, Norm::Backward)
    }

    /// The inverse of [`rfft`](Self::rfft): `n` real samples. The spectrum is cropped or padded to `n / 2 + 1` bins.
    #[track_caller]
    fn irfft(self, n: usize) -> Expr<T::Real>
    where
        T: ComplexSignal,
    {
        self.irfftn(-1, n, Norm::Backward)
    }

    /// [`fft`](Self::fft) over any axes, with any scaling.
    #[track_caller]
    fn fftn(self, axes: impl Axes, norm: Norm) -> Expr<T::Spectrum>
    where
        T: Signal,
    {
        operate(self, transform(axes, Kind::Complex, Forward, norm, None))
    }

    /// The inverse of [`fftn`](Self::fftn).
    #[track_caller]
    fn ifftn(self, axes: impl Axes, norm: Norm) -> Expr<T::Spectrum>
    where
        T: Signal,
    {
        operate(self, transform(axes, Kind::Complex, Inverse, norm, None))
    }

    /// [`rfft`](Self::rfft) along the axis that is named last, and [`fft`](Self::fft) along the others.
    #[track_caller]
    fn rfftn(self, axes: impl Axes, norm: Norm) -> Expr<T::Spectrum>
    where
        T: Real,
    {
        operate(self, transform(axes, Kind::Real, Forward, norm, None))
    }

    /// The inverse of [`rfftn`](Self::rfftn), with `n` samples along the axis that is named last.
    #[track_caller]
    fn irfftn(self, axes: impl Axes, n: usize, norm: Norm) -> Expr<T::Real>
    where
        T: ComplexSignal,
    {
        operate(self, transform(axes, Kind::Real, Inverse, norm, Some(n)))
    }

    /// The real spectrum, of `n` bins along the last axis, of a Hermitian signal given by its first half.
    #[track_caller]
    fn hfft(self, n: usize) -> Expr<T::Real>
    where
        T: ComplexSignal,
    {
        self.hfftn(-1, n, Norm::Backward)
    }

    /// The inverse of [`hfft`](Self::hfft).
    #[track_caller]
    fn ihfft(self) -> Expr<T::Spectrum>
    where
        T: Real,
    {
        self.ihfftn(-1, Norm::Backward)
    }

    /// [`hfft`](Self::hfft) along the axis that is named last, and [`fft`](Self::fft) along the others.
    #[track_caller]
    fn hfftn(self, axes: impl Axes, n: usize, norm: Norm) -> Expr<T::Real>
    where
        T: ComplexSignal,
    {
        self.expr().conj().irfftn(axes, n, norm.mirrored())
    }

    /// The inverse of [`hfftn`](Self::hfftn).
    #[track_caller]
    fn ihfftn(self, axes: impl Axes, norm: Norm) -> Expr<T::Spectrum>
    where
        T: Real,
    {
        self.rfftn(axes, norm.mirrored()).conj()
    }

    /// The discrete cosine transform along the last axis.
    #[track_caller]
    fn dct(self, kind: TrigType) -> Expr<T>
    where
        T: Real,
    {
        self.dctn(-1, kind, Norm::Backward)
    }

    /// [`dct`](Self::dct) over any axes, with any scaling.
    #[track_caller]
    fn dctn(self, axes: impl Axes, kind: TrigType, norm: Norm) -> Expr<T>
    where
        T: Real,
    {
        operate(self, trig(axes, kind.resolve(false, norm), Forward, norm))
    }

    /// The inverse of [`dct`](Self::dct).
    #[track_caller]
    fn idct(self, kind: TrigType) -> Expr<T>
    where
        T: Real,
    {
        self.idctn(-1, kind, Norm::Backward)
    }

    /// The inverse of [`dctn`](Self::dctn).
    #[track_caller]
    fn idctn(self, axes: impl Axes, kind: TrigType, norm: Norm) -> Expr<T>
    where
        T: Real,
    {
        operate(self, trig(axes, kind.resolve(false, norm), Inverse, norm))
    }

    /// The discrete sine transform along the last axis.
    #[track_caller]
    fn dst(self, kind: TrigType) -> Expr<T>
    where
        T: Real,
    {
        self.dstn(-1, kind, Norm::Backward)
    }

    /// [`dst`](Self::dst) over any axes, with any scaling.
    #[track_caller]
    fn dstn(self, axes: impl Axes, kind: TrigType, norm: Norm) -> Expr<T>
    where
        T: Real,
    {
        operate(self, trig(axes, kind.resolve(true, norm), Forward, norm))
    }

    /// The inverse of [`dst`](Self::dst).
    #[track_caller]
    fn idst(self, kind: TrigType) -> Expr<T>
    where
        T: Real,
    {
        self.idstn(-1, kind, Norm::Backward)
    }

    /// The inverse of [`dstn`](Self::dstn).
    #[track_caller]
    fn idstn(self, axes: impl Axes, kind: TrigType, norm: Norm) -> Expr<T>
    where
        T: Real,
    {
        operate(self, trig(axes, kind.resolve(true, norm), Inverse, norm))
    }

    /// The fast Hankel transform along the last axis.
    #[track_caller]
    fn fht(self, hankel: Hankel) -> Expr<T>
    where
        T: Real,
    {
        operate(self, Operation::Hankel { hankel, inverse: false })
    }

    /// The inverse of [`fht`](Self::fht).
    #[track_caller]
    fn ifht(self, hankel: Hankel) -> Expr<T>
    where
        T: Real,
    {
        operate(self, Operation::Hankel { hankel, inverse: true })
    }

    /// The matrix product over the last two axes, with the others broadcast. An operand of one axis is a vector.
    ///
    /// The same product written out, such as `(a.new_axis(-1) * b).sum(-2)`, runs the same way.
    #[track_caller]
    fn matmul(self, other: Expr<T>) -> Expr<T>
    where
        T: Signal,
    {
        Operation::Matmul.apply(&[self.expr().into(), other.into()]).typed()
    }

    /// The sum up to each element along `axis`.
    #[track_caller]
    fn cumsum(self, axis: isize) -> Expr<T::Sum> {
        operate(self.expr().cast::<T::Sum>(), Operation::RunningSum(axis))
    }

    /// The sum of each `window` elements in a row along `axis`, which becomes `window − 1` shorter, or empty.
    ///
    /// Its time does not grow with the window. Nothing is subtracted, so a large value or a NaN harms only its own windows.
    #[track_caller]
    fn moving_sum(self, axis: isize, window: usize) -> Expr<T::Sum> {
        let reducer = summing::<T::Sum>().description.clone();
        operate(self.expr().cast::<T::Sum>(), Operation::MovingSum { axis, window, reducer })
    }

    /// The median along these axes: the middle value, or the mean of the two. It is NaN if there is one, or no value.
    #[track_caller]
    fn median(self, axes: impl ReducedAxes) -> Expr<T::Mean>
    where
        T: Number,
    {
        along(self.expr().cast::<T::Mean>(), axes, Operation::Median)
    }

    /// The sum along these axes, which the result has only if they are in a [`KeepDims`](omnifft_core::KeepDims). The same
    /// holds for the other reductions. See [`sum`](crate::sum()).
    #[track_caller]
    fn sum(self, axes: impl ReducedAxes) -> Expr<T::Sum> {
        along(self.expr(), axes, reduce(Statistic::Sum, summing::<T>(), Some(Value::new(T::Sum::zeroed()))))
    }

    /// The mean along these axes. See [`mean`](crate::mean()).
    #[track_caller]
    fn mean(self, axes: impl ReducedAxes) -> Expr<T::Mean> {
        along(self.expr(), axes, reduce(Statistic::Mean, averaging::<T>(), Some(Value::new(not_a_number::<T::Mean>()))))
    }

    /// The greatest element along these axes, or NaN if there is one. [`Expr::max`] is the greater of two arrays.
    #[track_caller]
    fn max_axis(self, axes: impl ReducedAxes) -> Expr<T>
    where
        T: Number,
    {
        along(self.expr(), axes, reduce(Statistic::Max, extreme::<T, true>(), None))
    }

    /// The least element along these axes, or NaN if there is one.
    #[track_caller]
    fn min_axis(self, axes: impl ReducedAxes) -> Expr<T>
    where
        T: Number,
    {
        along(self.expr(), axes, reduce(Statistic::Min, extreme::<T, false>(), None))
    }

    /// The index of the first NaN, or else of the first greatest element, in C order over these axes.
    #[track_caller]
    fn argmax(self, axes: impl ReducedAxes) -> Expr<u64>
    where
        T: Number,
    {
        along(self.expr(), axes, reduce(Statistic::ArgMax, locating::<T, true>(), None))
    }

    /// The index of the first NaN, or else of the first least element, in C order over these axes.
    #[track_caller]
    fn argmin(self, axes: impl ReducedAxes) -> Expr<u64>
    where
        T: Number,
    {
        along(self.expr(), axes, reduce(Statistic::ArgMin, locating::<T, false>(), None))
    }
}

impl<T: Element> ArrayExpr<T> for Expr<T> {
    const SEAL: Seal = Seal;

    fn expr(self) -> Self {
        self
    }
}

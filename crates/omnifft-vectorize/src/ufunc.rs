//! Functions of `Expr`s as functions of arrays.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use omnifft_core::internal::{Elementwise, PlainCall, Reduction, map_into, once_for_type};
use omnifft_core::{Array, AsView, AsViewMut, Axes, Result};
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{Element, Expr, Inputs, Misuse, splice, trace};

use crate::reduce::fold;
use crate::{Applied, Kind, Operands, Results, Seal, Targets};

/// What tracing a function gave.
pub struct Trace {
    kernel: Result<Elementwise, Misuse>,
    reduction: OnceLock<Result<Reduction, Misuse>>,
}

impl Trace {
    pub(crate) fn new<R: Results>(body: impl FnOnce(&mut Inputs) -> R) -> Arc<Self> {
        Arc::new(Self { kernel: trace(body).map(Elementwise::new), reduction: OnceLock::new() })
    }

    #[inline]
    pub fn kernel(&self) -> Result<&Elementwise, Misuse> {
        self.kernel.as_ref().map_err(|&misuse| misuse)
    }

    /// The reduction of a kernel from two `T` to one.
    fn reduction<T: Element>(&self) -> Result<&Reduction, Misuse> {
        let graph = &self.kernel()?.description;
        let combine = |a: Expr<T>, b: Expr<T>| splice(graph, &[a.parts(), b.parts()]);
        let make = || Reducer::new(|x, _| x, combine, |x, _| x).map(Reduction::new);
        self.reduction.get_or_init(make).as_ref().map_err(|&misuse| misuse)
    }
}

/// An elementwise function that runs on any scheme: a `#[vectorize]` function, a closure of one to
/// eight [`Expr`]s, or a [`Ufunc`]. `I` is the tuple of its arguments' element types, and `R` its result.
///
/// A function that captures nothing is traced on its first call, once for each choice of types. A
/// closure that captures something is traced on every call, unless [`ufunc`] wraps it. The trait is sealed.
pub trait Vectorized<I, R: Results>: Sized {
    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn trace(&self) -> Arc<Trace>;

    #[doc(hidden)]
    #[inline]
    fn with_traced<V>(&self, run: impl FnOnce(&Trace) -> V) -> V {
        if size_of::<Self>() == 0 { run(once_for_type::<Arc<Trace>, _>(|| self.trace())) } else { run(&self.trace()) }
    }

    /// Calls the function at every element. The arguments, in a tuple if there are several, are
    /// references to arrays and plain numbers, and are broadcast together by NumPy's rules.
    ///
    /// The result is `Result<Array<T>>`, or `Result<T>` if no argument is an array. Inside another
    /// kernel the arguments are `Expr`s, and so is the result.
    fn apply<Kinds, A: Operands<I, Kinds>>(&self, arguments: A) -> Applied<A::Kind, R> {
        A::Kind::apply(self, &arguments)
    }

    /// Computes into `output`, to whose shape the arguments are broadcast.
    fn apply_into<Kinds>(&self, arguments: impl Operands<I, Kinds>, mut output: impl Targets<R>) -> Result<()> {
        let mut call = PlainCall::default();
        if arguments.add_to(&mut call) && output.add_to(&mut call) {
            return self.with_traced(|traced| call.map_into(traced.kernel()?));
        }
        let inputs = arguments.inputs()?;
        self.with_traced(|traced| map_into(traced.kernel()?, inputs.as_ref(), output.outputs().as_ref()))
    }

    /// Overwrites `data`, for which [`Out`](crate::Out) stands among the arguments.
    fn apply_in_place<Kinds, A>(&self, arguments: impl Operands<I, Kinds>, data: &mut A) -> Result<()>
    where
        A: ?Sized + AsViewMut,
        for<'a> &'a mut A: Targets<R>,
    {
        self.apply_into(arguments, data)
    }

    /// Folds all elements into an array of rank 0, with a function from two `T` to one.
    ///
    /// The function must be associative: elements are combined as a tree, though in their C order.
    /// Empty data is an error.
    fn reduce<T: Element>(&self, data: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>>
    where
        (I, R): Closed<T>,
    {
        self.reduce_axis(data, ..)
    }

    /// [`reduce`](Self::reduce) along one axis or several, which the result does not have.
    fn reduce_axis<T: Element>(&self, data: &(impl AsView<Element = T> + ?Sized), axes: impl Axes) -> Result<Array<T>>
    where
        (I, R): Closed<T>,
    {
        self.with_traced(|traced| fold("reduce", traced.reduction::<T>()?, data, axes, None))
    }
}

/// The signature of a function from two `T` to one.
#[diagnostic::on_unimplemented(message = "`reduce` needs a function from two `{T}` to one")]
pub trait Closed<T> {}

impl<T: Element> Closed<T> for ((T, T), Expr<T>) {}

/// A traced closure. Its methods are those of [`Vectorized`], and cloning it is cheap.
pub struct Ufunc<I, R> {
    trace: Arc<Trace>,
    signature: PhantomData<fn(I) -> R>,
}

/// Makes an elementwise function from a closure of one to eight `Expr` arguments.
///
/// The closure runs once, now, to record its arithmetic. Numbers that it captures become constants
/// of the kernel, so pass a value that changes as an argument: a new one then compiles nothing.
pub fn ufunc<I, R: Results>(body: impl Vectorized<I, R>) -> Ufunc<I, R> {
    Ufunc { trace: body.trace(), signature: PhantomData }
}

impl<I, R: Results> Vectorized<I, R> for Ufunc<I, R> {
    const SEAL: Seal = Seal;

    fn trace(&self) -> Arc<Trace> {
        self.trace.clone()
    }

    #[inline]
    fn with_traced<V>(&self, run: impl FnOnce(&Trace) -> V) -> V {
        run(&self.trace)
    }
}

impl<I, R> Clone for Ufunc<I, R> {
    fn clone(&self) -> Self {
        Self { trace: self.trace.clone(), signature: PhantomData }
    }
}

impl<I, R> Debug for Ufunc<I, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.trace.kernel().map(|kernel| &kernel.description) {
            Ok(graph) => write!(f, "Ufunc from {:?} to {:?}", graph.inputs(), graph.outputs()),
            Err(misuse) => write!(f, "Ufunc that cannot run: {misuse}"),
        }
    }
}

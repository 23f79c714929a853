//! Functions of whole arrays, which run in as few passes over memory as they can.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use omnifft_core::internal::fusion::{Function, FusedFunction};
use omnifft_core::{AsViewMut, Explanation, Result};
use omnifft_ir::{Arithmetic, ArrayTrace, Expr, Misuse, Untyped, trace_arrays};

use crate::{Operands, Prepared, Results, Seal, Targets};

/// What [`fuse`] takes: a closure or function of one to eight [`Expr`](omnifft_ir::Expr)s. `I` is the tuple of their
/// element types, and `R` its result. It is sealed.
pub trait Fusable<I, R: Results> {
    #[doc(hidden)]
    const SEAL: Seal;

    #[doc(hidden)]
    fn trace_arrays(&self) -> Result<ArrayTrace, Misuse>;
}

/// A traced function of arrays. It is `Send` and `Sync`, and cloning it is cheap.
pub struct Fused<I, R> {
    function: Result<Arc<Traced>, Misuse>,
    signature: PhantomData<fn(I) -> R>,
}

struct Traced {
    function: FusedFunction,
    /// The same plus a last argument, once it has been asked for.
    adding: OnceLock<FusedFunction>,
}

/// Makes a function of arrays and numbers, whose math runs inside its transforms.
///
/// Each `Expr` stands for a whole array. It has all that it has in a ufunc, which broadcasts, and the
/// methods of [`ArrayExpr`](crate::ArrayExpr). The closure runs once, now. Numbers that it captures
/// are compiled in, so pass a value that changes as an argument.
///
/// Steps are chosen for each scheme and set of shapes on first use. The function keeps those of its latest eight, and
/// the plan cache has them for any other function that is the same.
pub fn fuse<I, R: Results>(body: impl Fusable<I, R>) -> Fused<I, R> {
    let traced =
        |trace| Arc::new(Traced { function: FusedFunction::new(Function::new(trace)), adding: OnceLock::new() });
    Fused { function: body.trace_arrays().map(traced), signature: PhantomData }
}

impl<I, R: Results> Fused<I, R> {
    #[doc(hidden)]
    pub fn function(&self) -> Result<&FusedFunction> {
        Ok(&self.function.as_ref().map_err(|&misuse| misuse)?.function)
    }

    /// Computes the results as new arrays. The arguments, in a tuple if there are several, are references
    /// to arrays and plain numbers.
    pub fn apply<Kinds>(&self, arguments: impl Operands<I, Kinds>) -> Result<R::Arrays> {
        R::typed(self.function()?.run_new(arguments.inputs()?.as_ref())?)
    }

    /// Computes into `output`, which has the shape of the result or is a flat buffer of its length, or into a tuple of such.
    /// Once warm it allocates nothing, for operands on the scheme's device.
    pub fn apply_into<Kinds>(&self, arguments: impl Operands<I, Kinds>, mut output: impl Targets<R>) -> Result<()> {
        self.function()?.run_into(arguments.inputs()?.as_ref(), output.outputs().as_ref())
    }

    /// Computes into `output`, for whose values before the call [`Out`](crate::Out) stands among the arguments. With several
    /// results, each `Out` stands for the next output.
    ///
    /// The function may read any of those values for any result. Where it must, it copies them first, a piece at a time if it can.
    pub fn apply_in_place<Kinds>(&self, arguments: impl Operands<I, Kinds>, output: impl Targets<R>) -> Result<()> {
        self.apply_into(arguments, output)
    }

    /// Makes a call that owns its steps and its scratch, for operands that lie as these do. They are those of
    /// [`apply_into`](Self::apply_into) or [`apply_in_place`](Self::apply_in_place), and are left as they are.
    pub fn prepare<Kinds>(
        &self,
        arguments: impl Operands<I, Kinds>,
        mut output: impl Targets<R>,
    ) -> Result<Prepared<I, R>> {
        self.function()?.prepare(arguments.inputs()?.as_ref(), output.outputs().as_ref()).map(Prepared::new)
    }

    /// Calls this function inside the closure of another [`fuse`], with `Expr`s and numbers. The two are fused as one.
    pub fn call<Kinds>(&self, arguments: impl Operands<I, Kinds>) -> R {
        let function = match &self.function {
            Ok(traced) => traced.function.description(),
            Err(misuse) => return misuse.report(),
        };
        let untyped = |(&dtype, parts)| Untyped { dtype, parts };
        Untyped::into_values(
            &function.call(function.argument_types().iter().zip(arguments.handles()).map(untyped).collect()),
        )
    }

    /// The steps that [`apply`](Self::apply) takes for these arguments, and why. They are planned, but not run.
    pub fn explain<Kinds>(&self, arguments: impl Operands<I, Kinds>) -> Result<Explanation> {
        self.function()?.explain(arguments.inputs()?.as_ref())
    }
}

impl<I, T: Arithmetic> Fused<I, Expr<T>> {
    /// Adds the result to `output`, which has its shape or is a flat buffer of its length.
    pub fn add_into<Kinds>(
        &self,
        arguments: impl Operands<I, Kinds>,
        output: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        let Traced { function, adding } = &**self.function.as_ref().map_err(|&misuse| misuse)?;
        let adding = adding.get_or_init(|| {
            let description = function.description();
            let trace = trace_arrays(|inputs| {
                let arguments =
                    description.argument_types().iter().map(|&dtype| inputs.declare_untyped(dtype)).collect();
                let total = inputs.declare::<T>();
                vec![(total + description.call(arguments)[0].typed::<T>()).into()]
            });
            FusedFunction::new(Function::new(trace.expect("the function has been traced before")))
        });
        function.run_adding(adding, arguments.inputs()?.as_ref(), &[output.as_view_mut().into()])
    }
}

impl<I, R> Clone for Fused<I, R> {
    fn clone(&self) -> Self {
        Self { function: self.function.clone(), signature: PhantomData }
    }
}

impl<I, R> Debug for Fused<I, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Ok(_) => write!(f, "Fused function of {}", std::any::type_name::<I>()),
            Err(misuse) => write!(f, "Fused function that cannot run: {misuse}"),
        }
    }
}

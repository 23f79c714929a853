//! Functions of whole arrays, which run in as few passes over memory as they can.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use omnifft_core::internal::fusion::{Function, FusedFunction};
use omnifft_core::{Explanation, Result};
use omnifft_ir::{ArrayTrace, Misuse};

use crate::{Operands, Results, Seal, Targets};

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
    function: Result<Arc<FusedFunction>, Misuse>,
    signature: PhantomData<fn(I) -> R>,
}

/// Makes a function of arrays and numbers, whose math runs inside its transforms.
///
/// Each `Expr` stands for a whole array. It has all that it has in a ufunc, which broadcasts, and the
/// methods of [`ArrayExpr`](crate::ArrayExpr). The closure runs once, now. Numbers that it captures
/// are compiled in, so pass a value that changes as an argument.
///
/// Steps are chosen for each scheme and set of shapes on first use, and are kept in the plan cache.
pub fn fuse<I, R: Results>(body: impl Fusable<I, R>) -> Fused<I, R> {
    Fused {
        function: body.trace_arrays().map(|traced| Arc::new(FusedFunction::new(Function::new(traced)))),
        signature: PhantomData,
    }
}

impl<I, R: Results> Fused<I, R> {
    fn function(&self) -> Result<&FusedFunction> {
        Ok(self.function.as_ref().map_err(|&misuse| misuse)?)
    }

    /// Computes the results as new arrays. The arguments, in a tuple if there are several, are references
    /// to arrays and plain numbers.
    pub fn apply<Kinds>(&self, arguments: impl Operands<I, Kinds>) -> Result<R::Arrays> {
        R::typed(self.function()?.run_new(arguments.inputs()?.as_ref())?)
    }

    /// Computes into `output`, which must have the shape of the result, or into a tuple of such.
    pub fn apply_into<Kinds>(&self, arguments: impl Operands<I, Kinds>, mut output: impl Targets<R>) -> Result<()> {
        self.function()?.run_into(arguments.inputs()?.as_ref(), output.outputs().as_ref())
    }

    /// The steps that [`apply`](Self::apply) takes for these arguments, and why. They are planned, but not run.
    pub fn explain<Kinds>(&self, arguments: impl Operands<I, Kinds>) -> Result<Explanation> {
        self.function()?.explain(arguments.inputs()?.as_ref())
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

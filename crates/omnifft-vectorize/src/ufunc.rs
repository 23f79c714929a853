//! A traced closure as a function of arrays.

use std::marker::PhantomData;
use std::sync::Arc;

use omnifft_core::internal::{map, map_into};
use omnifft_core::{Array, AsViewMut, Result};
use omnifft_ir::graph::Graph;
use omnifft_ir::{Element, StrayExpr, trace};

use crate::{Body, Operands};

/// An elementwise function that runs on any scheme. `Inputs` is a tuple of element types.
#[derive(Clone, Debug)]
pub struct Ufunc<Inputs, Output> {
    graph: Result<Arc<Graph>, StrayExpr>,
    signature: PhantomData<fn(Inputs) -> Output>,
}

/// Makes an elementwise function from a closure of one to six `Expr` arguments.
///
/// The closure runs once, now, to record its arithmetic. Numbers that it captures become constants
/// of the kernel, so pass a value that changes as an argument: a new one then compiles nothing.
pub fn ufunc<Inputs, Output: Element>(body: impl Body<Inputs, Output>) -> Ufunc<Inputs, Output> {
    Ufunc { graph: trace(|inputs| body.trace(inputs)).map(Arc::new), signature: PhantomData }
}

impl<Inputs, Output: Element> Ufunc<Inputs, Output> {
    /// Computes a new array. The arguments are arrays and scalars, in a tuple if there are several,
    /// and are broadcast together by NumPy's rules.
    pub fn apply(&self, arguments: impl Operands<Inputs>) -> Result<Array<Output>> {
        map(&self.graph.clone()?, &arguments.inputs())
    }

    /// Computes into `output`, to whose shape the arguments are broadcast.
    pub fn apply_into(
        &self,
        arguments: impl Operands<Inputs>,
        output: &mut (impl AsViewMut<Element = Output> + ?Sized),
    ) -> Result<()> {
        map_into(&self.graph.clone()?, &arguments.inputs(), output.as_view_mut())
    }
}

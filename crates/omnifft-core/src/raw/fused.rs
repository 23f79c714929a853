//! Runs a fused function over views.

use std::sync::Arc;

use omnifft_ir::DType;

use super::kernel::{Input, Output};
use super::schedule::Schedule;
use super::transfer::Staged;
use super::view::RawView;
use crate::device::Argument;
use crate::fusion::operation::Function;
use crate::fusion::{Operand, Signature};
use crate::{Explanation, Result, Scheme, cache, invalid};

/// Computes a function's results into new arrays.
pub type Fill<'a> = dyn Fn(&[Output<'_>]) -> Result<()> + 'a;

fn operand(view: &RawView<'_>) -> Operand {
    Operand { layout: view.layout.as_ref().clone(), aligned: view.is_aligned() }
}

fn check_types(given: impl Iterator<Item = DType>, wanted: &[DType]) -> Result<()> {
    if given.eq(wanted.iter().copied()) { Ok(()) } else { Err(invalid!("the fused function needs {wanted:?}")) }
}

/// Brings the inputs to `scheme`, and lends `then` the schedule for them and their arguments.
fn prepared<R>(
    scheme: &Scheme,
    (function, inputs): (&Arc<Function>, &[Input<'_>]),
    outputs: Option<Vec<Operand>>,
    then: impl FnOnce(&Schedule, Vec<Argument>) -> Result<R>,
) -> Result<R> {
    let (mut staged, mut operands, mut arguments, mut dtypes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        let (argument, operand, dtype) = match input {
            Input::Output => return Err(invalid!("a fused function cannot run in place, so it takes no `Out`")),
            Input::Value(value) => (Argument::Value(*value), None, value.dtype()),
            Input::View(view) => {
                let view = staged.push_mut(Staged::input(scheme, view)?).view();
                (Argument::Memory(view.address), Some(operand(&view)), view.dtype)
            }
        };
        arguments.push(argument);
        operands.push(operand);
        dtypes.push(dtype);
    }
    check_types(dtypes.into_iter(), &function.graph.inputs()[..function.arguments()])?;
    then(&*cache::schedule(scheme, &Signature { function: function.clone(), inputs: operands, outputs })?, arguments)
}

fn scheme_for(inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<Scheme> {
    let views = inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0));
    Scheme::for_operands(views.map(RawView::scheme))
}

/// Computes `function` into `outputs`, which must have the shapes of its results.
pub fn run_into(function: &Arc<Function>, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    check_types(outputs.iter().map(|output| output.0.dtype), &function.graph.outputs()[..function.results()])?;
    let scheme = scheme_for(inputs, outputs)?;
    let targets = outputs.iter().map(|output| Staged::output(&scheme, &output.0, false)).collect::<Result<Vec<_>>>()?;
    let operands = targets.iter().map(|target| operand(&target.view())).collect();
    prepared(&scheme, (function, inputs), Some(operands), |schedule, mut arguments| {
        arguments.extend(targets.iter().map(|target| Argument::Memory(target.view().address)));
        // SAFETY: the schedule is the one for these operands, which are staged, and an `Output` is exclusive.
        unsafe { schedule.run(&scheme, &arguments) }
    })?;
    // SAFETY: an `Output` is exclusive.
    targets.into_iter().try_for_each(|target| unsafe { target.write_back() })
}

/// Computes `function` into the arrays that `allocate` makes, given their scheme and their shapes.
pub fn run_new<R>(
    function: &Arc<Function>,
    inputs: &[Input<'_>],
    allocate: impl FnOnce(&Scheme, &[Vec<usize>], &Fill<'_>) -> Result<R>,
) -> Result<R> {
    let scheme = scheme_for(inputs, &[])?;
    prepared(&scheme, (function, inputs), None, |schedule, arguments| {
        allocate(&scheme, &schedule.shapes, &|outputs| {
            check_types(outputs.iter().map(|output| output.0.dtype), &function.graph.outputs()[..function.results()])?;
            let is_new = |(Output(view), shape): (&Output<'_>, &Vec<usize>)| {
                view.shape() == shape && view.layout.is_packed() && view.is_aligned() && view.lives_on(&scheme)
            };
            if !outputs.iter().zip(&schedule.shapes).all(is_new) {
                return Err(invalid!("the results need new arrays of the shapes {:?}", schedule.shapes));
            }
            let results = outputs.iter().map(|output| Argument::Memory(output.0.address));
            // SAFETY: the schedule is the one for these operands, and an `Output` is exclusive.
            unsafe { schedule.run(&scheme, &arguments.iter().copied().chain(results).collect::<Vec<_>>()) }
        })
    })
}

/// What [`run_new`] would do.
pub fn explain(function: &Arc<Function>, inputs: &[Input<'_>]) -> Result<Explanation> {
    prepared(&scheme_for(inputs, &[])?, (function, inputs), None, |schedule, _| Ok(schedule.explanation.clone()))
}

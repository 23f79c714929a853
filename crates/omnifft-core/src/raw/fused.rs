//! Runs a fused function over views.

use std::sync::Arc;

use omnifft_ir::DType;

use super::kernel::{Input, Output};
use super::schedule::Schedule;
use super::spread::{self, Streamer};
use super::transfer::Staged;
use super::view::RawView;
use crate::array::ResultAllocator;
use crate::device::Argument;
use crate::fusion::operation::Function;
use crate::fusion::rows::Rows;
use crate::fusion::{Operand, Signature};
use crate::layout::{Layout, PerAxis};
use crate::{Explanation, Result, Scheme, cache, invalid};

/// Computes a function's results into new arrays.
pub type Fill<'a> = dyn Fn(&[Output<'_>]) -> Result<()> + 'a;

pub(super) fn operand(view: &RawView<'_>) -> Operand {
    Operand { layout: view.layout.as_ref().clone(), aligned: view.is_aligned() }
}

fn check_types(given: impl Iterator<Item = DType>, wanted: &[DType]) -> Result<()> {
    if given.eq(wanted.iter().copied()) { Ok(()) } else { Err(invalid!("the fused function needs {wanted:?}")) }
}

/// The signature of a call on operands that lie as these do.
pub(super) fn signature(
    function: &Arc<Function>,
    inputs: &[Input<'_>],
    outputs: Option<Vec<Operand>>,
) -> Result<Signature> {
    let dtypes = inputs.iter().map(|input| match input {
        Input::Output => Err(invalid!("a fused function cannot run in place, so it takes no `Out`")),
        Input::Value(value) => Ok(value.dtype()),
        Input::View(view) => Ok(view.dtype),
    });
    check_types(dtypes.collect::<Result<PerAxis<_>>>()?.into_iter(), &function.graph.inputs()[..function.arguments()])?;
    Ok(Signature {
        function: function.clone(),
        inputs: inputs.iter().map(|input| input.view().map(operand)).collect(),
        outputs,
    })
}

/// Brings the inputs to `scheme`, and lends `then` the schedule for them and their arguments.
fn prepared<R>(
    scheme: &Scheme,
    (function, inputs): (&Arc<Function>, &[Input<'_>]),
    outputs: Option<Vec<Operand>>,
    then: impl FnOnce(&Schedule, Vec<Argument>) -> Result<R>,
) -> Result<R> {
    let staged = inputs.iter().map(|input| input.view().map(|view| Staged::input(scheme, view)).transpose());
    let staged = staged.collect::<Result<Vec<_>>>()?;
    let moved = inputs
        .iter()
        .zip(&staged)
        .map(|(input, own)| own.as_ref().map_or(input.clone(), |own| Input::View(own.view())));
    let moved: Vec<_> = moved.collect();
    let arguments = moved.iter().filter_map(|input| match input {
        Input::View(view) => Some(Argument::Memory(view.address)),
        Input::Value(value) => Some(Argument::Value(*value)),
        Input::Output => None,
    });
    then(&*cache::schedule(scheme, &signature(function, &moved, outputs)?)?, arguments.collect())
}

/// How a call that makes new arrays goes in pieces, unless it runs whole on the scheme's own queue.
fn rows_for_new(scheme: &Scheme, function: &Arc<Function>, inputs: &[Input<'_>]) -> Result<Option<Rows>> {
    let spreads = spread::applies(scheme, inputs.iter().filter_map(Input::view))? || scheme.device_count() > 1;
    spreads.then(|| Rows::new(&signature(function, inputs, None)?)).transpose()
}

fn scheme_for(inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<Scheme> {
    let views = inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0));
    Scheme::for_operands(views.map(RawView::scheme))
}

/// Computes `function` into `outputs`, which must have the shapes of its results.
pub fn run_into(function: &Arc<Function>, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    check_types(outputs.iter().map(|output| output.0.dtype), &function.graph.outputs()[..function.results()])?;
    let scheme = scheme_for(inputs, outputs)?;
    if spread::applies(&scheme, inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0)))? {
        let rows = Rows::new(&signature(function, inputs, None)?)?;
        return Streamer::run(&scheme, |spread| spread.fused(function, &rows, inputs, outputs));
    }
    run_whole(&scheme, function, inputs, outputs)
}

/// [`run_into`] on `scheme`'s own queue.
pub(super) fn run_whole(
    scheme: &Scheme,
    function: &Arc<Function>,
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
) -> Result<()> {
    let targets = outputs.iter().map(|output| Staged::output(scheme, &output.0, false)).collect::<Result<Vec<_>>>()?;
    let operands = targets.iter().map(|target| operand(&target.view())).collect();
    prepared(scheme, (function, inputs), Some(operands), |schedule, mut arguments| {
        arguments.extend(targets.iter().map(|target| Argument::Memory(target.view().address)));
        // SAFETY: the schedule is the one for these operands, which are staged, and an `Output` is exclusive.
        unsafe { schedule.run(scheme, &arguments) }
    })?;
    // SAFETY: an `Output` is exclusive.
    targets.into_iter().try_for_each(|target| unsafe { target.write_back() })
}

/// Computes `function` into the arrays that `allocate` makes, given their site and their shapes.
pub fn run_new<R>(
    function: &Arc<Function>,
    inputs: &[Input<'_>],
    allocate: impl FnOnce(&ResultAllocator, &[Vec<usize>], &Fill<'_>) -> Result<R>,
) -> Result<R> {
    let scheme = scheme_for(inputs, &[])?;
    if let Some(rows) = rows_for_new(&scheme, function, inputs)? {
        let site = ResultAllocator::new(scheme.clone(), inputs.iter().filter_map(Input::view));
        return allocate(&site, &rows.shapes, &|outputs| {
            Streamer::run(&scheme, |spread| spread.fused(function, &rows, inputs, outputs))
        });
    }
    prepared(&scheme, (function, inputs), None, |schedule, arguments| {
        allocate(&ResultAllocator::new(scheme.clone(), []), &schedule.shapes, &|outputs| {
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
    let scheme = scheme_for(inputs, &[])?;
    if let Some(rows) = rows_for_new(&scheme, function, inputs)? {
        let stand_in = |(shape, &dtype): (&Vec<usize>, _)| Ok(Output(spread::stand_in(Layout::packed(shape)?, dtype)));
        let outputs = rows.shapes.iter().zip(function.graph.outputs()).map(stand_in).collect::<Result<Vec<_>>>()?;
        return Streamer::rehearse(&scheme, |spread| spread.fused(function, &rows, inputs, &outputs));
    }
    prepared(&scheme, (function, inputs), None, |schedule, _| Ok(schedule.explanation.clone()))
}

//! Runs elementwise kernels and reductions over views.

use std::sync::Arc;

use omnifft_ir::graph::{Graph, Reduction};
use omnifft_ir::{Element, Value};

use super::memory::with_scratch;
use super::transfer::Staged;
use super::view::{RawView, View, ViewMut};
use crate::device::{Argument, Work};
use crate::layout::{Layout, broadcast_shape, resolve_axis};
use crate::space::Space;
use crate::{Array, Result, Scheme, explain, invalid};

/// An input of an elementwise kernel.
#[derive(Clone)]
pub enum Input<'a> {
    /// An array, which is broadcast to the output's shape.
    View(RawView<'a>),
    /// One value, passed at launch.
    Value(Value),
}

impl<'a> Input<'a> {
    fn view(&self) -> Option<&RawView<'a>> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// Compiles and queues `work`.
///
/// # Safety
///
/// As for [`Kernel::run`](super::contracts::Kernel::run).
unsafe fn launch(scheme: &Scheme, work: &Work, arguments: &[Argument]) -> Result<()> {
    explain::record_kernel(scheme, work);
    let kernel = scheme.device().compile(work, scheme)?;
    // SAFETY: the caller's promise, with as much scratch as the kernel asked for.
    with_scratch(scheme, kernel.scratch_bytes(), |scratch| unsafe { kernel.run(scheme, arguments, scratch) })
}

/// Computes `graph` into `output`.
///
/// # Safety
///
/// `output` must be the caller's to write.
pub(super) unsafe fn run_map(
    scheme: &Scheme,
    graph: &Arc<Graph>,
    inputs: &[Input<'_>],
    output: &RawView<'_>,
) -> Result<()> {
    let dtypes = inputs.iter().map(|input| match input {
        Input::View(view) => view.dtype,
        Input::Value(value) => value.dtype(),
    });
    if !dtypes.eq(graph.inputs().iter().copied()) || graph.output() != output.dtype {
        return Err(invalid!("a kernel from {:?} to {} was given other types", graph.inputs(), graph.output()));
    }
    let shape = output.shape();
    let (mut staged, mut arguments, mut layouts) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        let (argument, layout) = match input {
            Input::Value(value) => (Argument::Value(*value), Layout::packed(&[])?.broadcast(shape)?),
            Input::View(view) => {
                let operand = Staged::input(scheme, view)?;
                let placed = (Argument::Memory(operand.view().address), operand.view().layout.broadcast(shape)?);
                staged.push(operand);
                placed
            }
        };
        arguments.push(argument);
        layouts.push(layout);
    }
    if output.layout.len() == 0 {
        return Ok(());
    }
    let output = Staged::output(scheme, output, false)?;
    arguments.push(Argument::Memory(output.view().address));
    layouts.push(output.view().layout.into_owned());
    let strides: Vec<&[isize]> = layouts.iter().map(|layout| &layout.strides[..]).collect();
    let by_value = inputs.iter().map(|input| input.view().is_none()).collect();
    let work = Work::Map { graph: graph.clone(), space: Space::new(shape, &strides), by_value };
    // SAFETY: the work was made from these very operands, which are now on the scheme's device.
    unsafe {
        launch(scheme, &work, &arguments)?;
        output.write_back()
    }
}

/// Computes `graph` over the broadcast inputs, into `output`.
pub fn map_into<T: Element>(graph: &Arc<Graph>, inputs: &[Input<'_>], output: ViewMut<'_, T>) -> Result<()> {
    let views = inputs.iter().filter_map(Input::view).chain([&output.raw]);
    let scheme = Scheme::for_operands(views.map(RawView::scheme))?;
    // SAFETY: a `ViewMut` is exclusive.
    unsafe { run_map(&scheme, graph, inputs, &output.raw) }
}

/// Computes `graph` over the broadcast inputs, into a new array.
pub fn map<T: Element>(graph: &Arc<Graph>, inputs: &[Input<'_>]) -> Result<Array<T>> {
    let views = || inputs.iter().filter_map(Input::view);
    let shape = views().try_fold(Vec::new(), |shape, view| broadcast_shape(&shape, view.shape()))?;
    let scheme = Scheme::for_operands(views().map(RawView::scheme))?;
    let mut output = Array::<T>::unwritten(&scheme, &shape)?;
    // SAFETY: the array is new.
    unsafe { run_map(&scheme, graph, inputs, &output.view_mut().raw)? };
    Ok(output)
}

/// Folds `input` along `axis`, into a new array.
pub fn reduce<T: Element, U: Element>(reduction: Reduction, input: View<'_, T>, axis: isize) -> Result<Array<U>> {
    if reduction.output(T::DTYPE) != U::DTYPE || (reduction == Reduction::ArgMax && T::DTYPE.is_complex()) {
        return Err(invalid!("{reduction:?} does not take {} to {}", T::DTYPE, U::DTYPE));
    }
    let axis = resolve_axis(axis, input.shape().len())?;
    let scheme = Scheme::for_operands([input.raw.scheme()])?;
    let mut shape = input.shape().to_vec();
    let len = shape.remove(axis);
    if len == 0 && reduction == Reduction::ArgMax {
        return Err(invalid!("argmax needs at least one value, but axis {axis} of {:?} is empty", input.shape()));
    }
    if input.is_empty() {
        return scheme.run(|| Array::zeros(shape));
    }
    let mut output = Array::<U>::unwritten(&scheme, &shape)?;
    let staged = Staged::input(&scheme, &input.raw)?;
    let (from, to) = (staged.view(), output.view_mut().raw);
    let mut strides = from.layout.strides.clone();
    let stride = strides.remove(axis);
    let lines = Space::new(&shape, &[&strides, &to.layout.strides]);
    let work = Work::Reduce { reduction, dtype: T::DTYPE, lines, len, stride };
    // SAFETY: the work was made from these very operands, and the output is new.
    unsafe { launch(&scheme, &work, &[Argument::Memory(from.address), Argument::Memory(to.address)])? };
    Ok(output)
}

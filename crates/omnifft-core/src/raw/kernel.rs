//! Runs elementwise kernels and reductions over views.

use std::sync::Arc;

use omnifft_ir::graph::Op;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Element, Value};
use smallvec::SmallVec;

use super::memory::{Access, with_scratch};
use super::spread::{self, Streamer};
use super::transfer::Staged;
use super::view::{RawView, View, ViewMut};
use crate::array::ResultAllocator;
use crate::device::{Argument, KernelSpec};
use crate::layout::{Layout, PerAxis, broadcast_shape, packed_strides};
use crate::prepared::{Compiled, Elementwise, Key, Reduction};
use crate::space::LoopNest;
use crate::{Array, Result, Scheme, explain, invalid};

/// An input of an elementwise kernel.
#[derive(Clone)]
pub enum Input<'a> {
    /// An array, which is broadcast to the output's shape.
    View(RawView<'a>),
    /// One value, passed at launch.
    Value(Value),
    /// The kernel's only output, as it was before the call.
    Output,
}

impl<'a> Input<'a> {
    #[inline]
    pub(super) fn view(&self) -> Option<&RawView<'a>> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// A [`ViewMut`] whose element type is a run-time value.
pub struct Output<'a>(pub(super) RawView<'a>);

impl<'a, T> From<ViewMut<'a, T>> for Output<'a> {
    #[inline]
    fn from(view: ViewMut<'a, T>) -> Self {
        Self(view.raw)
    }
}

/// Queues a compiled kernel.
///
/// # Safety
///
/// As for [`Kernel::run`](super::contracts::Kernel::run).
unsafe fn launch(scheme: &Scheme, Compiled { work, kernel, .. }: &Compiled, arguments: &[Argument]) -> Result<()> {
    explain::record_kernel(scheme, work);
    // SAFETY: the caller's promise, with as much scratch as the kernel asked for.
    with_scratch(scheme, kernel.scratch_bytes(), |scratch| unsafe { kernel.run(scheme, arguments, scratch) })
}

/// Checks the operands against the kernel and one another, and gives the loops over them.
pub(super) fn loops(kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<LoopNest> {
    let (graph, Output(first)) = (&kernel.description, &outputs[0]);
    let dtypes = inputs.iter().map(|input| match input {
        Input::View(view) => view.dtype,
        Input::Value(value) => value.dtype(),
        Input::Output => first.dtype,
    });
    let given: [Vec<DType>; 2] = [dtypes.collect(), outputs.iter().map(|output| output.0.dtype).collect()];
    if given != [graph.inputs(), graph.outputs()] {
        let list = |dtypes: &[DType]| dtypes.iter().map(DType::to_string).collect::<Vec<_>>().join(", ");
        let [takes, gives, from, to] = [graph.inputs(), graph.outputs(), &given[0], &given[1]].map(list);
        return Err(invalid!("a kernel from ({takes}) to ({gives}) cannot run from ({from}) to ({to})"));
    }
    if let Some(Output(other)) = outputs.iter().find(|output| output.0.shape() != first.shape()) {
        return Err(invalid!("outputs need one shape, got {:?} and {:?}", first.shape(), other.shape()));
    }
    let of_input = |input: &Input<'_>| match input {
        Input::View(view) => view.layout.broadcast(first.shape()),
        Input::Value(_) => Layout::packed(&[])?.broadcast(first.shape()),
        Input::Output => Ok(first.layout.as_ref().clone()),
    };
    let inputs = inputs.iter().map(of_input).collect::<Result<Vec<_>>>()?;
    let layouts = inputs.iter().chain(outputs.iter().map(|output| &*output.0.layout));
    Ok(LoopNest::new(first.shape(), &layouts.map(|layout| &layout.strides[..]).collect::<Vec<_>>()))
}

/// Computes `kernel` into `outputs`, of which there is at least one, and only one if it is also an input.
pub(super) fn run(scheme: &Scheme, kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    let first = &outputs[0].0;
    if first.layout.len() == 0 {
        return loops(kernel, inputs, outputs).map(drop);
    }
    let (mut key, mut arguments, mut aligned) = (Key::new(scheme), SmallVec::<[Argument; 8]>::new(), true);
    let reads = inputs.iter().map(|input| match input {
        Input::View(view) => (Ok(view), Access::Read),
        Input::Value(value) => (Err(value), Access::Read),
        Input::Output => (Ok(first), Access::Write),
    });
    for (operand, access) in reads.chain(outputs.iter().map(|output| (Ok(&output.0), Access::Write))) {
        match operand {
            Ok(view) if !view.lives_on(scheme) => return run_staged(scheme, kernel, inputs, outputs),
            Ok(view) => {
                view.acquire(scheme, access)?;
                key.add(view.dtype as usize);
                key.add_layout(&view.layout);
                aligned &= view.is_aligned();
                arguments.push(Argument::Memory(view.address));
            }
            Err(&value) => {
                key.add(!(value.dtype() as usize));
                arguments.push(Argument::Value(value));
            }
        }
    }
    key.add(2 * outputs.len() + usize::from(aligned));
    let compiled = kernel.compiled(scheme, key, || {
        let by_value = inputs.iter().map(|input| matches!(input, Input::Value(_))).collect();
        Ok(KernelSpec::Map {
            graph: kernel.description.clone(),
            space: loops(kernel, inputs, outputs)?,
            by_value,
            aligned,
        })
    })?;
    // SAFETY: the work was made from operands with these very types and layouts, they are on the
    // scheme's device, and an `Output` is exclusive.
    unsafe { launch(scheme, &compiled, &arguments) }
}

/// [`run`], on copies of the operands that live elsewhere.
#[inline(never)]
fn run_staged(scheme: &Scheme, kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    loops(kernel, inputs, outputs)?;
    let in_place = inputs.iter().any(|input| matches!(input, Input::Output));
    if spread::applies(scheme, inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0)))? {
        let call = |spread: Streamer<'_>| spread.map(kernel, inputs, outputs);
        return if in_place {
            // SAFETY: an `Output` is exclusive.
            unsafe { Streamer::run_in_place(scheme, &outputs[0].0, call) }
        } else {
            Streamer::run(scheme, call)
        };
    }
    let sources = inputs.iter().map(|input| input.view().map(|view| Staged::input(scheme, view)).transpose());
    let sources = sources.collect::<Result<Vec<_>>>()?;
    let targets = outputs.iter().map(|output| Staged::output(scheme, &output.0, in_place));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let moved = inputs.iter().zip(&sources).map(|(input, source)| match source {
        Some(source) => Input::View(source.view()),
        None => input.clone(),
    });
    let outputs: Vec<_> = targets.iter().map(|target| Output(target.view())).collect();
    run(scheme, kernel, &moved.collect::<Vec<_>>(), &outputs)?;
    // SAFETY: an `Output` is exclusive.
    targets.into_iter().try_for_each(|target| unsafe { target.write_back() })
}

/// Computes `kernel` into `output`, on `scheme`.
///
/// # Safety
///
/// `output` must be the caller's to write.
pub(super) unsafe fn run_map(
    scheme: &Scheme,
    kernel: &Elementwise,
    inputs: &[Input<'_>],
    output: &RawView<'_>,
) -> Result<()> {
    run(scheme, kernel, inputs, &[Output(output.reborrow())])
}

/// Computes `kernel` over the broadcast inputs, into `outputs`.
pub fn map_into(kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    if outputs.len() != 1 && (outputs.is_empty() || inputs.iter().any(|input| matches!(input, Input::Output))) {
        return Err(invalid!("a kernel in place needs one output, got {}", outputs.len()));
    }
    let views = inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0));
    run(&Scheme::for_operands(views.map(RawView::scheme))?, kernel, inputs, outputs)
}

/// The site and the shape of the new arrays that `inputs` give.
pub fn result_of(inputs: &[Input<'_>]) -> Result<(ResultAllocator, Vec<usize>)> {
    if inputs.iter().any(|input| matches!(input, Input::Output)) {
        return Err(invalid!("`Out` stands for the array that apply_in_place overwrites, and this call has none"));
    }
    let views = || inputs.iter().filter_map(Input::view);
    let shape = views().try_fold(Vec::new(), |shape, view| broadcast_shape(&shape, view.shape()))?;
    Ok((ResultAllocator::new(Scheme::for_operands(views().map(RawView::scheme))?, views()), shape))
}

/// Computes `kernel` over the broadcast inputs, into a new array.
pub fn map<T: Element>(kernel: &Elementwise, inputs: &[Input<'_>]) -> Result<Array<T>> {
    let (site, shape) = result_of(inputs)?;
    let mut output = site.array::<T>(&shape)?;
    run(&site.scheme, kernel, inputs, &[output.view_mut().into()])?;
    Ok(output)
}

/// The values of the axes whose bits are set.
pub(super) fn pick<V: Copy>(values: &[V], axes: u32) -> PerAxis<V> {
    let mut picked = PerAxis::new();
    (0..values.len()).filter(|axis| axes >> axis & 1 == 1).for_each(|axis| picked.push(values[axis]));
    picked
}

/// The work of folding `from` along `axes`, into an output with the strides `to` along the others.
pub(super) fn reduce_work(reducer: &Arc<Reducer>, from: &Layout, axes: u32, to: &[isize]) -> KernelSpec {
    let lines = LoopNest::new(&pick(&from.shape, !axes), &[&pick(&from.strides, !axes), to]);
    let (shape, strides) = (pick(&from.shape, axes), pick(&from.strides, axes));
    // The loops follow the last strides given: memory's, unless the order of the elements counts.
    let in_order = !reducer.commutative || reducer.start.has(|op| op == Op::Position);
    let along = LoopNest::new(&shape, &[&strides, &if in_order { packed_strides(&shape) } else { strides.clone() }]);
    KernelSpec::Reduce { reducer: reducer.clone(), lines, along }
}

/// Folds `input` along the axes whose bits are set in `axes`, into a new array. `empty` gives the
/// result of a line with no elements.
pub fn reduce<T: Element, U: Element>(
    reduction: &Reduction,
    input: View<'_, T>,
    axes: u32,
    empty: impl FnOnce() -> Result<U>,
) -> Result<Array<U>> {
    let reducer = &reduction.description;
    if (reducer.input(), reducer.output()) != (T::DTYPE, U::DTYPE) {
        return Err(invalid!("this reduction does not take {} to {}", T::DTYPE, U::DTYPE));
    }
    let (scheme, kept) = (Scheme::for_operands([input.raw.scheme()])?, pick(input.shape(), !axes));
    if input.is_empty() && pick(input.shape(), axes).contains(&0) {
        return scheme.run(|| Array::full(&kept[..], empty()?));
    }
    let site = ResultAllocator::new(scheme, [&input.raw]);
    let (scheme, mut output) = (&site.scheme, site.array::<U>(&kept)?);
    if output.is_empty() {
        return Ok(output);
    }
    let (from, to) = (&input.raw, output.view_mut().raw);
    // SAFETY: the output is new, and has the shape of the other axes.
    unsafe {
        if from.lives_on(scheme) && to.lives_on(scheme) {
            from.acquire(scheme, Access::Read)?;
            fold(scheme, reduction, from, axes, &to)?;
        } else if !to.lives_on(scheme) || spread::applies(scheme, [from])? {
            Streamer::run(scheme, |spread| spread.reduce(reduction, from, axes, &to))?;
        } else {
            fold(scheme, reduction, &Staged::input(scheme, from)?.view(), axes, &to)?;
        }
    }
    drop(to);
    Ok(output)
}

/// The kernel that folds `from` along `axes` into `to`.
#[inline]
pub(super) fn folding(
    scheme: &Scheme,
    reduction: &Reduction,
    from: &Layout,
    axes: u32,
    to: &Layout,
) -> Result<Arc<Compiled>> {
    let mut key = Key::new(scheme);
    key.add(axes as usize);
    key.add_layout(from);
    key.add_layout(to);
    reduction.compiled(scheme, key, || Ok(reduce_work(&reduction.description, from, axes, &to.strides)))
}

/// # Safety
///
/// The views must be on the scheme's device and have the reduction's types. `to` must have the shape of the
/// other axes, and be the caller's to write.
#[inline]
pub(super) unsafe fn fold(
    scheme: &Scheme,
    reduction: &Reduction,
    from: &RawView<'_>,
    axes: u32,
    to: &RawView<'_>,
) -> Result<()> {
    let compiled = folding(scheme, reduction, &from.layout, axes, &to.layout)?;
    // SAFETY: the work was made from operands with these very layouts.
    unsafe { launch(scheme, &compiled, &[Argument::Memory(from.address), Argument::Memory(to.address)]) }
}

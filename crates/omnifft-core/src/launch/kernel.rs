//! Ufuncs and reductions as tasks.
#![allow(unsafe_code)]

use std::borrow::Cow;

use omnifft_ir::graph::Op;
use omnifft_ir::{DType, Value};
use smallvec::SmallVec;

use super::{Batch, ProgramRef, Task, launch, views};
use crate::layout::{broadcast_shape, pick_axes};
use crate::memory::{Access, AnyArray, Operand, RawView, ResultAllocator};
use crate::program::{CallKey, Elementwise, MapKind, Program, Recipe, Reduction, Slot, Step};
use crate::runtime::Scheme;
use crate::schedule::Cut;
use crate::spec::{Feed, Formula, Place};
use crate::tune::OnDevice;
use crate::{Result, invalid};

/// An input of a ufunc or a fused function.
#[derive(Clone)]
pub enum Input<'a> {
    /// An array. A ufunc broadcasts it to the output's shape.
    View(RawView<'a>),
    /// One value, passed at launch.
    Value(Value),
    /// An output, as it was before the call.
    Output,
}

impl<'a> Input<'a> {
    #[inline]
    pub(crate) fn view(&self) -> Option<&RawView<'a>> {
        if let Self::View(view) = self { Some(view) } else { None }
    }

    /// That of a number is empty.
    #[inline]
    pub(super) fn shape(&self) -> &[usize] {
        self.view().map_or(&[], RawView::shape)
    }
}

/// A view that is its holder's alone to write, and whose element type is a run-time value.
pub struct Output<'a>(pub(crate) RawView<'a>);

impl AnyArray {
    /// All the elements, to write to.
    #[inline]
    pub fn output(&mut self) -> Output<'_> {
        Output(self.raw_view())
    }
}

/// The inputs that are not the output, and then the outputs.
#[inline]
pub(super) fn operands_of<'a>(inputs: &'a [Input<'a>], outputs: &'a [Output<'a>]) -> SmallVec<[Operand<'a>; 8]> {
    let (mut operands, mut access) = (SmallVec::new(), Access::Write);
    for input in inputs {
        match input {
            Input::View(view) => operands.push(Operand::Array(view, Access::Read)),
            Input::Value(value) => operands.push(Operand::Value(*value)),
            Input::Output => access = Access::Update,
        }
    }
    outputs.iter().for_each(|output| operands.push(Operand::Array(&output.0, access)));
    operands
}

/// Lends `work` the scheme of a call that names none.
#[inline]
pub(super) fn with_scheme_for<R>(
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
    work: impl FnOnce(&Scheme) -> Result<R>,
) -> Result<R> {
    let views = inputs.iter().filter_map(Input::view).chain(outputs.iter().map(|output| &output.0));
    Scheme::with_that_of(views.map(RawView::scheme), work)
}

/// An error unless the operands have the types that a kernel or a function `takes` and `gives`.
pub(super) fn check_types(
    takes: &[DType],
    gives: &[DType],
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
) -> Result<()> {
    let from = inputs.iter().map(|input| match input {
        Input::View(view) => view.dtype,
        Input::Value(value) => value.dtype(),
        Input::Output => outputs[0].0.dtype,
    });
    let to = outputs.iter().map(|output| output.0.dtype);
    if from.clone().eq(takes.iter().copied()) && to.clone().eq(gives.iter().copied()) {
        return Ok(());
    }
    let (from, to) = (Vec::from_iter(from), Vec::from_iter(to));
    let list = |dtypes: &[DType]| dtypes.iter().map(DType::to_string).collect::<Vec<_>>().join(", ");
    let [takes, gives, from, to] = [takes, gives, &from, &to].map(list);
    Err(invalid!("a function from ({takes}) to ({gives}) cannot run from ({from}) to ({to})"))
}

/// A call of a ufunc, on the operands that [`operands_of`] gives.
pub(super) struct MapTask<'a> {
    pub kernel: &'a Elementwise,
    pub inputs: &'a [Input<'a>],
    pub outputs: &'a [Output<'a>],
}

impl MapTask<'_> {
    fn check(&self) -> Result<()> {
        let (graph, shape) = (&self.kernel.description, self.outputs[0].0.shape());
        check_types(graph.inputs(), graph.outputs(), self.inputs, self.outputs)?;
        if let Some(Output(other)) = self.outputs.iter().find(|output| output.0.shape() != shape) {
            return Err(invalid!("outputs need one shape, got {shape:?} and {:?}", other.shape()));
        }
        self.inputs.iter().filter_map(Input::view).try_for_each(|view| view.layout.broadcast(shape).map(drop))
    }

    fn recipe(&self, operands: &[Operand<'_>]) -> Result<Recipe> {
        self.check()?;
        let first_output = operands.len() - self.outputs.len();
        let shape = operands[first_output].view().map_or(&[][..], RawView::shape);
        let feed = |slot: usize| {
            let Some(view) = operands[slot].view() else { return Ok(Feed::Value(slot)) };
            let place = Place::strided(slot, view.dtype, &view.layout.broadcast(shape)?.strides, view.is_aligned());
            Ok(Feed::Memory(place, Vec::new()))
        };
        let mut own_slots = 0..first_output;
        let slot_of =
            |input| if matches!(input, &Input::Output) { first_output } else { own_slots.next().unwrap_or(0) };
        let feeds = self.inputs.iter().map(slot_of).map(feed).collect::<Result<_>>()?;
        let store = |(slot, view): (usize, &RawView<'_>)| {
            Place::strided(slot, view.dtype, &view.layout.strides, view.is_aligned())
        };
        let step = Step::Map {
            shape: shape.to_vec(),
            formula: Formula::unguarded(self.kernel.description.clone(), feeds),
            stores: (first_output..).zip(views(&operands[first_output..])).map(store).collect(),
            kind: MapKind::Strided,
        };
        Ok(Recipe::whole(vec![Slot::Operand; operands.len()], vec![step]))
    }
}

// SAFETY: the recipe is made from the operands' own layouts, all of which are in the key.
unsafe impl Task for MapTask<'_> {
    #[inline]
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], _: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let key = |key: &mut CallKey<'_>| {
            key.add_scheme(scheme);
            key.add(self.outputs.len());
            key.add(self.inputs.iter().fold(1, |bits, input| 2 * bits + usize::from(matches!(input, Input::Output))));
            let mut aligned = true;
            for operand in operands {
                match operand {
                    Operand::Array(view, _) => {
                        key.add(view.dtype as usize);
                        key.add_layout(&view.layout);
                        aligned &= view.is_aligned();
                    }
                    Operand::Value(value) => key.add(!(value.dtype() as usize)),
                    Operand::FirstRow => unreachable!("a ufunc has no such input"),
                }
            }
            key.add(aligned.into());
        };
        let build = || Ok(Program::build(scheme, &self.recipe(operands)?, &OnDevice(scheme))?);
        self.kernel.get_or_make(key, build).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        self.check()?;
        // A position counts through the whole output.
        let shape = if self.kernel.description.has(|op| op == Op::Position) { &[] } else { self.outputs[0].0.shape() };
        Ok(Batch::new(shape.to_vec(), operands, |_, view, axis| {
            let own = (axis + view.shape().len()).checked_sub(shape.len());
            own.filter(|&own| view.shape()[own] == shape[axis]).map(Cut::along)
        }))
    }
}

/// [`map_into`] on `scheme`.
pub(crate) fn map_on(
    scheme: &Scheme,
    kernel: &Elementwise,
    inputs: &[Input<'_>],
    outputs: &[Output<'_>],
) -> Result<()> {
    if outputs.len() != 1 && (outputs.is_empty() || inputs.iter().any(|input| matches!(input, Input::Output))) {
        return Err(invalid!("a kernel in place needs one output, got {}", outputs.len()));
    }
    let task = MapTask { kernel, inputs, outputs };
    if outputs[0].0.layout.len() == 0 {
        return task.check();
    }
    // SAFETY: an `Output` is exclusive.
    unsafe { launch(scheme, &task, &operands_of(inputs, outputs)) }
}

/// Computes `kernel` over the broadcast inputs, into `outputs`.
pub fn map_into(kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
    with_scheme_for(inputs, outputs, |scheme| map_on(scheme, kernel, inputs, outputs))
}

/// New arrays, of which most calls make one.
pub type NewArrays = SmallVec<[AnyArray; 1]>;

/// New arrays of these types and shapes, which `compute` fills.
#[inline]
pub(super) fn compute_new<'s>(
    inputs: &[Input<'_>],
    results: impl Iterator<Item = (DType, &'s [usize])>,
    compute: impl FnOnce(&Scheme, &[Output<'_>]) -> Result<()>,
) -> Result<NewArrays> {
    with_scheme_for(inputs, &[], |scheme| {
        let allocator = ResultAllocator::new(scheme, inputs.iter().filter_map(Input::view));
        let mut arrays = NewArrays::new();
        for (dtype, shape) in results {
            arrays.push(allocator.any_array(dtype, shape)?);
        }
        match &mut arrays[..] {
            [only] => compute(scheme, &[only.output()])?,
            several => compute(scheme, &Vec::from_iter(several.iter_mut().map(AnyArray::output)))?,
        }
        Ok(arrays)
    })
}

/// Computes `kernel` over the broadcast inputs, into new arrays.
pub fn map_new(kernel: &Elementwise, inputs: &[Input<'_>]) -> Result<NewArrays> {
    if inputs.iter().any(|input| matches!(input, Input::Output)) {
        return Err(invalid!("`Out` stands for the array that apply_in_place overwrites, and this call has none"));
    }
    let mut shape = Cow::Borrowed(&[][..]);
    for own in inputs.iter().map(Input::shape) {
        // Most calls have one shape, and allocate nothing to find that out.
        if shape.is_empty() {
            shape = own.into();
        } else if !own.is_empty() && !own.iter().eq(&*shape) {
            shape = broadcast_shape(&shape, own)?.into();
        }
    }
    let results = kernel.description.outputs().iter().map(|&dtype| (dtype, &shape[..]));
    compute_new(inputs, results, |scheme, outputs| map_on(scheme, kernel, inputs, outputs))
}

/// A reduction along the axes whose bits are set. Its operands are the input, and an output with the other axes.
pub(super) struct ReduceTask<'a> {
    pub reduction: &'a Reduction,
    pub axes: u32,
}

// SAFETY: the recipe is made from the operands' own layouts, which are in the key.
unsafe impl Task for ReduceTask<'_> {
    #[inline]
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], _: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let [Operand::Array(input, _), Operand::Array(output, _)] = operands else { unreachable!("it has two arrays") };
        let key = |key: &mut CallKey<'_>| {
            key.add_scheme(scheme);
            key.add(self.axes as usize);
            key.add_layout(&input.layout);
            key.add_layout(&output.layout);
        };
        let build = || {
            let mut kept = output.layout.strides.iter().copied();
            let stride = |axis: usize| if self.axes >> axis & 1 == 1 { 0 } else { kept.next().unwrap_or(0) };
            let step = Step::Reduce {
                shape: input.shape().to_vec(),
                axes: self.axes,
                reducer: self.reduction.description.clone(),
                from: Formula::reading(Place::strided(0, input.dtype, &input.layout.strides, false)),
                to: Place::strided(1, output.dtype, &Vec::from_iter((0..input.shape().len()).map(stride)), false),
            };
            Ok(Program::build(scheme, &Recipe::whole(vec![Slot::Operand; 2], vec![step]), &OnDevice(scheme))?)
        };
        self.reduction.get_or_make(key, build).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        let shape = operands[0].view().map_or(&[][..], RawView::shape);
        let kept = pick_axes(&Vec::from_iter(0..shape.len()), !self.axes);
        let cut =
            |operand, _: &RawView<'_>, axis: usize| Some(Cut::along(if operand == 0 { kept[axis] } else { axis }));
        Ok(Batch::new(pick_axes(shape, !self.axes).to_vec(), operands, cut))
    }
}

/// Reduces `input` along the axes whose bits are set, none of which is empty, into a new array.
pub(crate) fn reduce_new(reduction: &Reduction, input: &RawView<'_>, axes: u32) -> Result<AnyArray> {
    let reducer = &reduction.description;
    if reducer.input() != input.dtype {
        return Err(invalid!("a reduction of {} cannot take {}", reducer.input(), input.dtype));
    }
    Scheme::with_that_of([input.scheme()], |scheme| {
        let output =
            ResultAllocator::new(scheme, [input]).any_array(reducer.output(), &pick_axes(input.shape(), !axes))?;
        let view = output.raw_view();
        if view.layout.len() > 0 {
            // SAFETY: the output is new.
            unsafe { launch(scheme, &ReduceTask { reduction, axes }, &Operand::from_to(input, &view))? };
        }
        drop(view);
        Ok(output)
    })
}

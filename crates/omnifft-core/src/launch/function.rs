//! A fused function as a task.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Batch, Expected, FixedCall, Input, NewArrays, Output, ProgramRef, Task, Workspace, check_types, compute_new,
    dry_run, launch, views, with_scheme_for,
};
use crate::layout::Layout;
use crate::memory::{Access, Operand, RawView};
use crate::program::{CallKey, FusedFunction};
use crate::runtime::{Explanation, Scheme};
use crate::schedule::{Cut, result_shapes, row_axes};
use crate::spec::{Placed, Signature, Subject};
use crate::tune::cached_program;
use crate::{Result, invalid};

/// One for each argument, or for each result. A call allocates nothing for those.
type Each<T> = SmallVec<[T; 9]>;

/// The arguments of a call, with each `Out` replaced by the output that it stands for.
struct Arguments<'a> {
    inputs: Each<Input<'a>>,
    overwritten_by: Each<Option<usize>>,
}

impl<'a> Arguments<'a> {
    /// Every `Out` stands for an only output, and among several each stands for the next.
    fn new(inputs: &'a [Input<'a>], outputs: &'a [Output<'a>]) -> Result<Self> {
        let (mut own, mut outs) = (Self { inputs: Each::new(), overwritten_by: Each::new() }, 0..);
        for input in inputs {
            let output =
                matches!(input, Input::Output).then(|| if outputs.len() == 1 { 0 } else { outs.next().unwrap_or(0) });
            own.overwritten_by.push(output);
            own.inputs.push(match (input, output.and_then(|output| outputs.get(output))) {
                (Input::View(view), _) | (_, Some(Output(view))) => Input::View(view.reborrow()),
                (&Input::Value(value), _) => Input::Value(value),
                _ if outputs.is_empty() => {
                    return Err(invalid!(
                        "`Out` stands for an array that apply_in_place overwrites, and this call has none"
                    ));
                }
                _ => {
                    return Err(invalid!(
                        "each `Out` stands for the next output, and there are only {}",
                        outputs.len()
                    ));
                }
            });
        }
        Ok(own)
    }

    fn shapes(&self) -> Vec<&[usize]> {
        self.inputs.iter().map(Input::shape).collect()
    }

    /// These and then the outputs.
    fn operands<'o>(&'o self, outputs: &'o [Output<'o>]) -> SmallVec<[Operand<'o>; 16]> {
        let input = |input: &'o Input<'a>| match input {
            Input::View(view) => Operand::Array(view, Access::Read),
            &Input::Value(value) => Operand::Value(value),
            Input::Output => unreachable!("each has been replaced"),
        };
        let output = |(number, Output(view)): (usize, &'o Output<'o>)| {
            Operand::Array(
                view,
                if self.overwritten_by.contains(&Some(number)) { Access::Update } else { Access::Write },
            )
        };
        self.inputs.iter().map(input).chain(outputs.iter().enumerate().map(output)).collect()
    }
}

/// A call whose operands are the arguments and then the results.
struct FunctionTask<'a, 'v> {
    function: &'a FusedFunction,
    arguments: &'a Arguments<'v>,
}

// SAFETY: the signature has the operands' strides, and all of it is in the key. For a chunk it has the arguments' whole
// shapes but only the chunk's outputs, and `row_axes` has found that those read no more of the arguments than the chunk has.
unsafe impl Task for FunctionTask<'_, '_> {
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], data: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let Arguments { inputs: whole, overwritten_by } = self.arguments;
        let key = |key: &mut CallKey<'_>| {
            key.add(scheme.id() as usize);
            for (input, output) in whole.iter().zip(overwritten_by) {
                key.add(output.map_or(0, |output| output + 1));
                key.add(input.view().map_or(usize::MAX, |view| view.shape().len()));
                input.shape().iter().for_each(|&len| key.add(len));
            }
            for view in views(operands) {
                key.add_layout(&view.layout);
                key.add(view.is_aligned().into());
            }
        };
        let placed = |view: &RawView<'_>, whole: &RawView<'_>| Placed {
            layout: Layout { shape: whole.layout.shape.clone(), strides: view.layout.strides.clone() },
            aligned: view.is_aligned(),
        };
        let fetch = || {
            let (inputs, outputs) = operands.split_at(whole.len());
            let signature = Signature {
                function: self.function.description().clone(),
                inputs: inputs.iter().zip(whole).map(|(own, whole)| Some(placed(own.view()?, whole.view()?))).collect(),
                outputs: views(outputs).map(|view| placed(view, view)).collect(),
                overwritten_by: overwritten_by.to_vec(),
            };
            cached_program(scheme, Subject::Function(signature), data)
        };
        self.function.programs.get_or_make(key, fetch).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        let Arguments { inputs, overwritten_by } = self.arguments;
        let mut axes = row_axes(self.function.description(), &self.arguments.shapes())?;
        // In place, a chunk may read only the rows that it writes.
        axes.retain(|axis| {
            axis.inputs
                .iter()
                .zip(overwritten_by)
                .all(|(cut, output)| output.is_none() || *cut == Some(Cut::along(axis.position)))
        });
        let result = operands[inputs.len()].view().map_or(&[][..], RawView::shape);
        let shape = axes.iter().map(|axis| result[axis.position]).collect();
        Ok(Batch::new(shape, operands, |operand, _, axis| {
            axes[axis].inputs.get(operand).copied().unwrap_or(Some(Cut::along(axes[axis].position)))
        }))
    }
}

impl FusedFunction {
    /// The shapes of the results for these arguments.
    fn result_shapes(&self, arguments: &Arguments<'_>) -> Result<Arc<Vec<Vec<usize>>>> {
        let (expected, given) = (self.description().arguments(), arguments.inputs.len());
        if given != expected {
            return Err(invalid!("the fused function takes {expected} arguments, got {given}"));
        }
        let key = |key: &mut CallKey<'_>| {
            for shape in arguments.inputs.iter().map(Input::shape) {
                key.add(shape.len());
                shape.iter().for_each(|&len| key.add(len));
            }
        };
        self.shapes.get_or_make(key, || result_shapes(self.description(), &arguments.shapes()))
    }

    /// Whether each row of the results along the axis at `position` is computed alike, from that row of the first argument alone.
    pub fn keeps_rows_apart(&self, shapes: &[&[usize]], position: usize) -> Result<bool> {
        let axes = row_axes(self.description(), shapes)?;
        Ok(axes.iter().any(|axis| axis.position == position && axis.inputs[0] == Some(Cut::along(position))))
    }

    fn check_types(&self, arguments: &Arguments<'_>, outputs: &[Output<'_>]) -> Result<()> {
        let function = self.description();
        let (takes, gives) = (function.graph.inputs(), function.graph.outputs());
        check_types(&takes[..function.arguments()], &gives[..function.result_count], &arguments.inputs, outputs)
    }

    /// `outputs` with the shapes of the results. Each has that shape already, or is a flat buffer.
    fn shaped<'o>(&self, arguments: &Arguments<'_>, outputs: &'o [Output<'o>]) -> Result<Each<Output<'o>>> {
        self.check_types(arguments, outputs)?;
        let shapes = self.result_shapes(arguments)?;
        let shaped = |(result, (shape, Output(view))): (usize, (&Vec<usize>, &'o Output<'o>))| match view.shape() {
            given if given == shape => Ok(Output(view.reborrow())),
            &[len] if len == shape.iter().product::<usize>() && !arguments.overwritten_by.contains(&Some(result)) => {
                Ok(Output(view.rearranged(0, view.layout.reshaped(shape)?)))
            }
            given => Err(invalid!("result {result} needs an output of shape {shape:?}, got {given:?}")),
        };
        shapes.iter().zip(outputs).enumerate().map(shaped).collect()
    }

    /// Computes the results into `outputs`, which an input may stand for.
    pub fn run_into(&self, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
        let arguments = &Arguments::new(inputs, outputs)?;
        let (outputs, task) = (self.shaped(arguments, outputs)?, FunctionTask { function: self, arguments });
        // SAFETY: an `Output` is exclusive, and the task knows which arguments are outputs too.
        with_scheme_for(inputs, &outputs, |scheme| unsafe { launch(scheme, &task, &arguments.operands(&outputs)) })
    }

    /// Adds the only result to an output. `adding` is this function plus a last argument.
    pub fn run_adding(&self, adding: &Self, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
        let outputs = self.shaped(&Arguments::new(inputs, outputs)?, outputs)?;
        adding.run_into(&Each::from_iter(inputs.iter().cloned().chain([Input::Output])), &outputs)
    }

    /// Computes the results as new arrays.
    pub fn run_new(&self, inputs: &[Input<'_>]) -> Result<NewArrays> {
        let arguments = &Arguments::new(inputs, &[])?;
        let shapes = self.result_shapes(arguments)?;
        let results = self.description().graph.outputs().iter().copied().zip(shapes.iter().map(Vec::as_slice));
        compute_new(inputs, results, |scheme, outputs| {
            self.check_types(arguments, outputs)?;
            // SAFETY: the outputs are new, and have the results' shapes.
            unsafe { launch(scheme, &FunctionTask { function: self, arguments }, &arguments.operands(outputs)) }
        })
    }

    /// What [`run_new`](Self::run_new) would do.
    pub fn explain(&self, inputs: &[Input<'_>]) -> Result<Explanation> {
        let stand_in = |(shape, &dtype): (&Vec<usize>, _)| Ok(Output(RawView::stand_in(Layout::packed(shape)?, dtype)));
        let arguments = &Arguments::new(inputs, &[])?;
        let shapes = self.result_shapes(arguments)?;
        let outputs =
            shapes.iter().zip(self.description().graph.outputs()).map(stand_in).collect::<Result<Vec<_>>>()?;
        self.check_types(arguments, &outputs)?;
        with_scheme_for(inputs, &[], |scheme| {
            dry_run(scheme, &FunctionTask { function: self, arguments }, &arguments.operands(&outputs))
        })
    }

    /// What [`run_into`](Self::run_into) would do, ready for operands that lie as these do.
    pub fn prepare(&self, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<PreparedFunction> {
        let arguments = &Arguments::new(inputs, outputs)?;
        let outputs = self.shaped(arguments, outputs)?;
        let operands = arguments.operands(&outputs);
        with_scheme_for(inputs, &outputs, |scheme| {
            views(&operands).try_for_each(|view| Workspace::check_resident(scheme, view))?;
            let expected =
                operands.iter().map(|operand| operand.view().map(|view| Expected::like(&view.layout))).collect();
            let call = FixedCall::new(scheme, &FunctionTask { function: self, arguments }, &operands, expected)?;
            let workspace = Workspace::new(scheme, [&call])?;
            Ok(PreparedFunction { call, workspace, overwritten_by: arguments.overwritten_by.clone() })
        })
    }
}

/// A call of a fused function, with all that it needs to run.
pub struct PreparedFunction {
    call: FixedCall,
    workspace: Workspace,
    overwritten_by: Each<Option<usize>>,
}

impl PreparedFunction {
    /// Computes the results into `outputs`.
    pub fn run(&mut self, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
        let arguments = Arguments::new(inputs, outputs)?;
        if arguments.overwritten_by != self.overwritten_by {
            return Err(invalid!("a prepared call needs `Out` in the same places as when it was prepared"));
        }
        // SAFETY: an `Output` is exclusive, and those that are arguments too are the ones that the programs expect.
        unsafe { self.workspace.run(&self.call, &arguments.operands(outputs)) }
    }

    /// The scheme that it runs on.
    pub fn scheme(&self) -> &Scheme {
        self.workspace.scheme()
    }

    /// Its steps.
    pub fn explain(&self) -> Explanation {
        self.call.explain(self.scheme())
    }
}

//! A fused function as a task.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::sync::Arc;

use super::{
    Batch, Input, NewArrays, Output, ProgramRef, Task, check_types, compute_new, dry_run, launch, operands_of, views,
    with_scheme_for,
};
use crate::layout::Layout;
use crate::memory::{Operand, RawView};
use crate::program::{CallKey, FusedFunction};
use crate::runtime::{Explanation, Scheme};
use crate::schedule::{Cut, result_shapes, row_axes};
use crate::spec::{Function, Placed, Signature, Subject};
use crate::tune::cached_program;
use crate::{Result, invalid};

/// A call whose operands are the arguments and then the results.
struct FunctionTask<'a> {
    function: &'a Arc<Function>,
    inputs: &'a [Input<'a>],
}

fn input_shapes<'a>(inputs: &'a [Input<'_>]) -> Vec<&'a [usize]> {
    inputs.iter().map(Input::shape).collect()
}

// SAFETY: the signature has the operands' strides. For a chunk it has the arguments' whole shapes but only the chunk's
// outputs, and `row_axes` has found that those read no more of the arguments than the chunk has.
unsafe impl Task for FunctionTask<'_> {
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], data: &[Operand<'_>]) -> Result<ProgramRef<'_>> {
        let placed = |view: &RawView<'_>, whole: &RawView<'_>| Placed {
            layout: Layout { shape: whole.layout.shape.clone(), strides: view.layout.strides.clone() },
            aligned: view.is_aligned(),
        };
        let (inputs, outputs) = operands.split_at(self.inputs.len());
        let signature = Signature {
            function: self.function.clone(),
            inputs: inputs
                .iter()
                .zip(self.inputs)
                .map(|(own, whole)| Some(placed(own.view()?, whole.view()?)))
                .collect(),
            outputs: views(outputs).map(|view| placed(view, view)).collect(),
        };
        cached_program(scheme, Subject::Function(signature), data).map(Cow::Owned)
    }

    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>> {
        let axes = row_axes(self.function, &input_shapes(self.inputs))?;
        let result = operands[self.inputs.len()].view().map_or(&[][..], RawView::shape);
        let shape = axes.iter().map(|axis| result[axis.position]).collect();
        Ok(Batch::new(shape, operands, |operand, _, axis| {
            axes[axis].inputs.get(operand).copied().unwrap_or(Some(Cut::along(axes[axis].position)))
        }))
    }
}

impl FusedFunction {
    /// The shapes of the results for these arguments.
    fn shapes(&self, inputs: &[Input<'_>]) -> Result<Arc<Vec<Vec<usize>>>> {
        if inputs.iter().any(|input| matches!(input, Input::Output)) {
            return Err(invalid!("a fused function cannot run in place, so it takes no `Out`"));
        }
        if inputs.len() != self.description.arguments() {
            return Err(invalid!(
                "the fused function takes {} arguments, got {}",
                self.description.arguments(),
                inputs.len()
            ));
        }
        let key = |key: &mut CallKey<'_>| {
            for shape in inputs.iter().map(Input::shape) {
                key.add(shape.len());
                shape.iter().for_each(|&len| key.add(len));
            }
        };
        self.get_or_make(key, || result_shapes(&self.description, &input_shapes(inputs)))
    }

    fn checked_task<'a>(&'a self, inputs: &'a [Input<'a>], outputs: &[Output<'_>]) -> Result<FunctionTask<'a>> {
        let function = &self.description;
        let (takes, gives) = (function.graph.inputs(), function.graph.outputs());
        check_types(&takes[..function.arguments()], &gives[..function.results()], inputs, outputs)?;
        Ok(FunctionTask { function, inputs })
    }

    /// Computes the results into `outputs`, which must have their shapes.
    pub fn run_into(&self, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
        for (result, (shape, Output(output))) in self.shapes(inputs)?.iter().zip(outputs).enumerate() {
            if output.shape() != shape {
                return Err(invalid!("result {result} needs an output of shape {shape:?}, got {:?}", output.shape()));
            }
        }
        let task = self.checked_task(inputs, outputs)?;
        // SAFETY: an `Output` is exclusive.
        with_scheme_for(inputs, outputs, |scheme| unsafe { launch(scheme, &task, &operands_of(inputs, outputs)) })
    }

    /// Computes the results as new arrays.
    pub fn run_new(&self, inputs: &[Input<'_>]) -> Result<NewArrays> {
        let shapes = self.shapes(inputs)?;
        let results = self.description.graph.outputs().iter().copied().zip(shapes.iter().map(Vec::as_slice));
        compute_new(inputs, results, |scheme, outputs| {
            // SAFETY: the outputs are new, and have the results' shapes.
            unsafe { launch(scheme, &self.checked_task(inputs, outputs)?, &operands_of(inputs, outputs)) }
        })
    }

    /// What [`run_new`](Self::run_new) would do.
    pub fn explain(&self, inputs: &[Input<'_>]) -> Result<Explanation> {
        let stand_in = |(shape, &dtype): (&Vec<usize>, _)| Ok(Output(RawView::stand_in(Layout::packed(shape)?, dtype)));
        let shapes = self.shapes(inputs)?;
        let outputs = shapes.iter().zip(self.description.graph.outputs()).map(stand_in).collect::<Result<Vec<_>>>()?;
        with_scheme_for(inputs, &[], |scheme| {
            dry_run(scheme, &self.checked_task(inputs, &outputs)?, &operands_of(inputs, &outputs))
        })
    }
}

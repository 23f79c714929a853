//! Ufuncs, reductions and fused functions in pieces.

use std::sync::Arc;

use omnifft_ir::graph::Op;

use super::Streamer;
use super::batch::{Batch, Operand, Role, Task};
use crate::device::KernelSpec;
use crate::fusion::operation::Function;
use crate::fusion::rows::{Cut, Rows};
use crate::prepared::{Elementwise, Reduction};
use crate::raw::fused;
use crate::raw::kernel::{self, Input, Output};
use crate::raw::view::RawView;
use crate::{Explanation, Result, Scheme, cache, invalid};

/// A call's operands with each array replaced by the next of `views`.
fn substitute<'a>(inputs: &[Input<'_>], views: &'a [RawView<'a>]) -> (Vec<Input<'a>>, Vec<Output<'a>>) {
    let mut views = views.iter().map(RawView::reborrow);
    let inputs = inputs.iter().filter_map(|input| match input {
        Input::View(_) => views.next().map(Input::View),
        Input::Value(value) => Some(Input::Value(*value)),
        Input::Output => Some(Input::Output),
    });
    (inputs.collect(), views.map(Output).collect())
}

fn one_step(lane: &Scheme, work: &KernelSpec) -> Explanation {
    let mut explanation = Explanation::default();
    explanation.add_step(lane, work, 1);
    explanation
}

struct Map<'a>(&'a Elementwise, &'a [Input<'a>]);

impl Task for Map<'_> {
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)> {
        let (inputs, outputs) = substitute(self.1, views);
        let (graph, space) = (self.0.description.clone(), kernel::loops(self.0, &inputs, &outputs)?);
        let by_value = inputs.iter().map(|input| matches!(input, Input::Value(_))).collect();
        let work = KernelSpec::Map { graph, space, by_value, aligned: views.iter().all(RawView::is_aligned) };
        Ok((lane.compile(&work)?.scratch_bytes(), one_step(lane, &work)))
    }

    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], _: &[usize]) -> Result<()> {
        let (inputs, outputs) = substitute(self.1, views);
        kernel::run(lane, self.0, &inputs, &outputs)
    }
}

struct Fold<'a>(&'a Reduction, u32);

impl Task for Fold<'_> {
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)> {
        let compiled = kernel::folding(lane, self.0, &views[0].layout, self.1, &views[1].layout)?;
        Ok((compiled.kernel.scratch_bytes(), one_step(lane, &compiled.work)))
    }

    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], _: &[usize]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { kernel::fold(lane, self.0, &views[0], self.1, &views[1]) }
    }
}

struct Fused<'a>(&'a Arc<Function>, &'a [Input<'a>]);

impl Task for Fused<'_> {
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)> {
        let (inputs, outputs) = substitute(self.1, views);
        let outputs = outputs.iter().map(|output| fused::operand(&output.0)).collect();
        let schedule = cache::schedule(lane, &fused::signature(self.0, &inputs, Some(outputs))?)?;
        Ok((schedule.scratch_bytes + schedule.bytes, schedule.explanation.clone()))
    }

    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], _: &[usize]) -> Result<()> {
        let (inputs, outputs) = substitute(self.1, views);
        fused::run_whole(lane, self.0, &inputs, &outputs)
    }
}

impl Streamer<'_> {
    /// Computes `kernel`, whose operands have been checked and are not empty.
    pub fn map(&self, kernel: &Elementwise, inputs: &[Input<'_>], outputs: &[Output<'_>]) -> Result<()> {
        // A position counts through the whole output.
        let shape = if kernel.description.has(|op| op == Op::Position) { &[] } else { outputs[0].0.shape() };
        let cuts = |view: &RawView<'_>| {
            let own = |axis: usize| (axis + view.shape().len()).checked_sub(shape.len());
            (0..shape.len())
                .map(|axis| own(axis).filter(|&own| view.shape()[own] == shape[axis]).map(Cut::along))
                .collect()
        };
        let written = if inputs.iter().any(|input| matches!(input, Input::Output)) { Role::Both } else { Role::Output };
        let views = inputs.iter().filter_map(Input::view).map(|view| (view, Role::Input));
        let views = views.chain(outputs.iter().map(|output| (&output.0, written)));
        let operands = views.map(|(view, role)| Operand { view: view.reborrow(), role, cuts: cuts(view) }).collect();
        // SAFETY: an `Output` is exclusive.
        unsafe { self.share_rows(&Batch { shape: shape.to_vec(), operands }, &Map(kernel, inputs)) }
    }

    /// # Safety
    ///
    /// As for [`kernel::fold`], but the views may be anywhere.
    pub unsafe fn reduce(&self, reduction: &Reduction, from: &RawView<'_>, axes: u32, to: &RawView<'_>) -> Result<()> {
        let along = |axis| Some(Cut::along(axis));
        let kept = (0..from.shape().len()).filter(|axis| axes >> axis & 1 == 0);
        let operands = vec![
            Operand { view: from.reborrow(), role: Role::Input, cuts: kept.map(along).collect() },
            Operand { view: to.reborrow(), role: Role::Output, cuts: (0..to.shape().len()).map(along).collect() },
        ];
        // SAFETY: the caller's promise.
        unsafe { self.share_rows(&Batch { shape: to.shape().to_vec(), operands }, &Fold(reduction, axes)) }
    }

    /// Computes `function`, of which `rows` are those for these inputs.
    pub fn fused(
        &self,
        function: &Arc<Function>,
        rows: &Rows,
        inputs: &[Input<'_>],
        outputs: &[Output<'_>],
    ) -> Result<()> {
        for (result, (shape, Output(output))) in rows.shapes.iter().zip(outputs).enumerate() {
            if output.shape() != shape {
                return Err(invalid!("result {result} needs an output of shape {shape:?}, got {:?}", output.shape()));
            }
        }
        let cuts = |index: usize| rows.axes.iter().map(|axis| axis.inputs[index]).collect();
        let views = inputs.iter().enumerate().filter_map(|(index, input)| Some((index, input.view()?)));
        let mut operands: Vec<_> = views
            .map(|(index, view)| Operand { view: view.reborrow(), role: Role::Input, cuts: cuts(index) })
            .collect();
        let cuts: Vec<_> = rows.axes.iter().map(|axis| Some(Cut::along(axis.position))).collect();
        operands.extend(outputs.iter().map(|output| Operand {
            view: output.0.reborrow(),
            role: Role::Output,
            cuts: cuts.clone(),
        }));
        let shape = rows.axes.iter().map(|axis| rows.shapes[0][axis.position]).collect();
        // SAFETY: an `Output` is exclusive.
        unsafe { self.share_rows(&Batch { shape, operands }, &Fused(function, inputs)) }
    }
}

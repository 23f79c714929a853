//! Runs functions on their cases. Several can share one kernel, each with columns of its own.

use std::any::Any;
use std::sync::Arc;

use omnifft::{AsView, AsViewMut, Element, Result};
use omnifft_core::internal::{Elementwise, Input, Output, map_into};
use omnifft_ir::graph::Graph;
use omnifft_ir::{splice_untyped, trace_untyped};

/// One argument or result of every case.
pub trait Column: Any {
    fn len(&self) -> usize;

    /// Repeats the values until there are so many.
    fn repeat_to(&mut self, len: usize);

    fn input(&self) -> Input<'_>;

    fn output(&mut self) -> Output<'_>;
}

pub type Columns = Vec<Box<dyn Column>>;

impl<T: Element> Column for Vec<T> {
    fn len(&self) -> usize {
        self.len()
    }

    fn repeat_to(&mut self, len: usize) {
        while self.len() < len {
            self.extend_from_within(..self.len().min(len - self.len()));
        }
    }

    fn input(&self) -> Input<'_> {
        Input::View(self.as_view().into_raw())
    }

    fn output(&mut self) -> Output<'_> {
        self.as_view_mut().into()
    }
}

pub fn values<T: Element>(column: &dyn Column) -> &[T] {
    (column as &dyn Any).downcast_ref::<Vec<T>>().expect("the column has this type")
}

/// The largest error, and where it was.
pub type Worst = (f64, String);

pub struct Trial {
    pub function: Arc<Graph>,
    pub arguments: Columns,
    pub results: Columns,
    pub judge: Box<dyn FnOnce(&Columns) -> Worst>,
}

/// Runs them all in one kernel, on the current scheme.
pub fn run(mut trials: Vec<Trial>) -> Result<Vec<Worst>> {
    let kernel = trace_untyped(|inputs| {
        let call = |trial: &Trial| {
            let arguments =
                Vec::from_iter(trial.function.inputs().iter().map(|&dtype| inputs.declare_untyped(dtype).parts));
            splice_untyped(&trial.function, &arguments)
        };
        trials.iter().flat_map(call).collect()
    })?;
    let len = trials.iter().map(|trial| trial.arguments[0].len()).max().unwrap_or(0);
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for Trial { arguments, results, .. } in &mut trials {
        arguments.iter_mut().chain(&mut *results).for_each(|column| column.repeat_to(len));
        inputs.extend(arguments.iter().map(|column| column.input()));
        outputs.extend(results.iter_mut().map(|column| column.output()));
    }
    map_into(&Elementwise::new(kernel), &inputs, &outputs)?;
    drop((inputs, outputs));
    Ok(trials.into_iter().map(|trial| (trial.judge)(&trial.results)).collect())
}

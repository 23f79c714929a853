//! The steps of a fused function, and the buffers between them.

use std::sync::Arc;

use omnifft_ir::DType;
use omnifft_ir::graph::Op;
use omnifft_ir::reducer::Reducer;

use super::work::{Formula, HookedTransform, Place, Sink};
use crate::backend::FftBackend;
use crate::hankel::Factors;
use crate::problem::Direction;
use crate::proposal::Proposal;
use crate::transform::Transform;

/// A table that the steps read.
pub(crate) struct Constants {
    pub factors: Factors,
    pub dtype: DType,
    pub len: usize,
}

/// An argument, a result, a table, or else scratch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub dtype: DType,
    /// For scratch, its rows and the elements in each.
    pub scratch: Option<[usize; 2]>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Map {
        shape: Vec<usize>,
        formula: Formula,
        stores: Vec<Place>,
    },
    /// Folds along the axes whose bits are set.
    Reduce {
        shape: Vec<usize>,
        axes: u32,
        reducer: Arc<Reducer>,
        from: Place,
        to: Place,
    },
    /// The transformed axes are the last ones.
    Transform {
        transform: Transform,
        direction: Direction,
        from: Place,
        to: Place,
    },
    Fused {
        fusion: Box<HookedTransform>,
        backend: &'static dyn FftBackend,
        offer: Proposal<'static>,
    },
}

impl Step {
    pub fn reads(&self) -> Vec<&Place> {
        match self {
            Self::Map { formula, .. } => formula.places().collect(),
            Self::Reduce { from, .. } | Self::Transform { from, .. } => vec![from],
            Self::Fused { fusion, .. } => fusion.formulas().flat_map(Formula::places).collect(),
        }
    }

    pub fn writes(&self) -> Vec<&Place> {
        match self {
            Self::Map { stores, .. } => stores.iter().collect(),
            Self::Reduce { to, .. } | Self::Transform { to, .. } => vec![to],
            Self::Fused { fusion, .. } => fusion.sinks.iter().flat_map(Sink::places).collect(),
        }
    }

    pub fn places(&self) -> Vec<&Place> {
        [self.reads(), self.writes()].concat()
    }

    /// What a pipeline holds between its own passes.
    pub fn batch_scratch_bytes(&self) -> usize {
        if let Self::Fused { offer, .. } = self { offer.batch_scratch_bytes } else { 0 }
    }

    /// The length of the first axis, if the step can take it in pieces. A reduction along it can if its
    /// state is a single value, in which a piece's result fits.
    pub fn rows(&self) -> Option<usize> {
        let batch = match self {
            Self::Reduce { axes, reducer, .. }
                if axes & 1 == 1 && (reducer.state().len() > 1 || reducer.start.has(|op| op == Op::Position)) =>
            {
                &[]
            }
            Self::Map { shape, .. } | Self::Reduce { shape, .. } => &shape[..],
            Self::Transform { transform, .. } => &transform.shape[..transform.shape.len() - transform.axes.len()],
            Self::Fused { fusion, .. } => &fusion.batch,
        };
        batch.first().copied()
    }

    /// This step for only the first of its [`rows`](Self::rows).
    pub fn with_rows(&self, rows: usize) -> Self {
        let mut step = self.clone();
        match &mut step {
            Self::Map { shape, .. } | Self::Reduce { shape, .. } => shape[0] = rows,
            Self::Transform { transform, .. } => transform.shape[0] = rows,
            Self::Fused { fusion, .. } => fusion.batch[0] = rows,
        }
        step
    }
}

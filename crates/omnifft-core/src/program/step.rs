//! One step of a recipe. The solvers and the scheduler both write these.

use std::sync::Arc;

use omnifft_ir::graph::Op;
use omnifft_ir::reducer::Reducer;

use crate::math::Direction;
use crate::runtime::Proposal;
use crate::spec::{Dim, Formula, FullProblem, HookedTransform, Place, Primitive, Sink, Transform};

/// A backend's proposal that core has taken.
#[derive(Clone)]
pub(crate) struct Chosen {
    pub backend: &'static str,
    pub proposal: Proposal<'static>,
}

#[derive(Clone)]
pub(crate) enum Step {
    /// Elementwise math at each point of `shape`, with one store for each output of the formula.
    Map { shape: Vec<usize>, formula: Formula, stores: Vec<Place>, kind: MapKind },
    /// Reduces `from`, which has this shape, along the axes whose bits are set.
    Reduce { shape: Vec<usize>, axes: u32, reducer: Arc<Reducer>, from: Place, to: Place },
    /// A backend's transform from memory to memory, run once for each index of `repeat`.
    Transform { chosen: Chosen, full: Arc<FullProblem>, from: Place, to: Place, repeat: Dim },
    /// A backend's transform with a user's math in its hooks.
    Hooked { chosen: Chosen, hooked: Arc<HookedTransform> },
    /// A transform that has a program of its own, which is solved, measured and cached like that of any plain call. Its
    /// transformed axes are the last ones.
    Subprogram { transform: Transform, direction: Direction, from: Place, to: Place },
}

/// Which kernel a [`Step::Map`] gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MapKind {
    /// One that computes an index for each feed, and can test it.
    Indexed,
    /// A faster one, for a formula that reads only numbers and evenly strided arrays.
    Strided,
    /// The same for one of core's own kernels, which `explain` names.
    Primitive(Primitive),
}

impl Step {
    pub fn reads(&self) -> Vec<&Place> {
        match self {
            Self::Map { formula, .. } => formula.places().collect(),
            Self::Reduce { from, .. } | Self::Transform { from, .. } | Self::Subprogram { from, .. } => vec![from],
            Self::Hooked { hooked, .. } => hooked.formulas().flat_map(Formula::places).collect(),
        }
    }

    pub fn writes(&self) -> Vec<&Place> {
        match self {
            Self::Map { stores, .. } => stores.iter().collect(),
            Self::Reduce { to, .. } | Self::Transform { to, .. } | Self::Subprogram { to, .. } => vec![to],
            Self::Hooked { hooked, .. } => hooked.sinks.iter().flat_map(Sink::places).collect(),
        }
    }

    pub fn places(&self) -> Vec<&Place> {
        [self.reads(), self.writes()].concat()
    }

    /// The proposal that it runs, if it is a backend's.
    pub fn chosen(&self) -> Option<&Chosen> {
        if let Self::Transform { chosen, .. } | Self::Hooked { chosen, .. } = self { Some(chosen) } else { None }
    }

    /// What a hooked transform holds between its own passes.
    pub fn batch_scratch_bytes(&self) -> usize {
        if let Self::Hooked { chosen, .. } = self { chosen.proposal.batch_scratch_bytes } else { 0 }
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
            Self::Transform { .. } => &[],
            Self::Hooked { hooked, .. } => &hooked.batch[..],
            Self::Subprogram { transform, .. } => &transform.shape[..transform.shape.len() - transform.axes.len()],
        };
        batch.first().copied()
    }
}

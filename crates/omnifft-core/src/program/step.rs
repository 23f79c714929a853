//! One step of a recipe. The solvers and the scheduler both write these.

use std::sync::Arc;

use omnifft_ir::reducer::Reducer;

use crate::math::Direction;
use crate::runtime::{Proposal, Request};
use crate::spec::{
    Chain, Dim, Formula, FullProblem, HookedTransform, LineOperation, Place, Primitive, Sink, Transform,
};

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
    /// Reduces `from`, at the points of `shape`, along the axes whose bits are set.
    Reduce { shape: Vec<usize>, axes: u32, reducer: Arc<Reducer>, from: Formula, to: Place },
    /// The same for the sum of products of two real arrays, which is a product of matrices.
    Matmul { shape: Vec<usize>, axes: u32, factors: [Place; 2], to: Place },
    /// An operation on the lines along the last axis of `shape`. It reads any keys, and then the lines.
    Lines { operation: LineOperation, shape: Vec<usize>, from: Vec<Place>, to: Place },
    /// A backend's transform from memory to memory, run once for each index of `repeat`.
    Transform { chosen: Chosen, full: Arc<FullProblem>, from: Place, to: Place, repeat: Dim },
    /// A backend's transform with a user's math in its hooks.
    Hooked { chosen: Chosen, hooked: Arc<HookedTransform> },
    /// Several of those in one kernel.
    Chain { chosen: Chosen, chain: Arc<Chain> },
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
            Self::Map { formula, .. } | Self::Reduce { from: formula, .. } => formula.places().collect(),
            Self::Matmul { factors, .. } => factors.iter().collect(),
            Self::Lines { from, .. } => from.iter().collect(),
            Self::Transform { from, .. } | Self::Subprogram { from, .. } => vec![from],
            Self::Hooked { hooked, .. } => hooked.formulas().flat_map(Formula::places).collect(),
            Self::Chain { chain, .. } => {
                let places = chain.hooked().flat_map(HookedTransform::formulas).flat_map(Formula::places);
                places.filter(|place| !place.holds_block).collect()
            }
        }
    }

    pub fn writes(&self) -> Vec<&Place> {
        match self {
            Self::Map { stores, .. } => stores.iter().collect(),
            Self::Reduce { to, .. }
            | Self::Matmul { to, .. }
            | Self::Lines { to, .. }
            | Self::Transform { to, .. }
            | Self::Subprogram { to, .. } => vec![to],
            Self::Hooked { hooked, .. } => hooked.sinks.iter().flat_map(Sink::places).collect(),
            Self::Chain { chain, .. } => {
                let places = chain.hooked().flat_map(|hooked| &hooked.sinks).flat_map(Sink::places);
                places.filter(|place| !place.holds_block).collect()
            }
        }
    }

    pub fn places(&self) -> Vec<&Place> {
        [self.reads(), self.writes()].concat()
    }

    /// The proposal that it runs, if it is a backend's.
    pub fn chosen(&self) -> Option<&Chosen> {
        match self {
            Self::Transform { chosen, .. } | Self::Hooked { chosen, .. } | Self::Chain { chosen, .. } => Some(chosen),
            _ => None,
        }
    }

    /// If it is a backend's, that backend's proposal and what it is asked for.
    pub fn request(&mut self) -> Option<(&mut Chosen, Request)> {
        match self {
            Self::Transform { chosen, full, .. } => Some((chosen, Request::Plain(full.clone()))),
            Self::Hooked { chosen, hooked } => Some((chosen, Request::Hooked(hooked.renumbered().0.into()))),
            Self::Chain { chosen, chain } => Some((chosen, Request::Chain(chain.renumbered().0.into()))),
            _ => None,
        }
    }

    /// What a hooked transform holds between its own passes.
    pub fn batch_scratch_bytes(&self) -> usize {
        if let Self::Hooked { chosen, .. } = self { chosen.proposal.batch_scratch_bytes } else { 0 }
    }

    /// The length of the first axis, if the step can take it in pieces.
    pub fn rows(&self) -> Option<usize> {
        let batch = match self {
            Self::Map { shape, .. } | Self::Reduce { shape, .. } | Self::Matmul { shape, .. } => &shape[..],
            Self::Lines { shape, .. } => &shape[..shape.len() - 1],
            Self::Transform { .. } => &[],
            Self::Hooked { hooked, .. } => &hooked.batch[..],
            Self::Chain { chain, .. } => return chain.rows(),
            Self::Subprogram { transform, .. } => &transform.shape[..transform.shape.len() - transform.axes.len()],
        };
        batch.first().copied()
    }
}

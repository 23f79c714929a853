//! What a design is made for: a problem from core, or a fusion with a user's hooks.

use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind, Precision, Side};
use omnifft_core::internal::Pipeline;
use omnifft_core::internal::fusion::{Formula, Fusion, Target};

/// Unrolled for every value of a thread, heavier hooks take long to compile and leave the transform no
/// registers. By themselves they are bound by arithmetic anyway.
const MAX_HOOK_WEIGHT: usize = 300;

pub(super) struct Request {
    pub len: usize,
    pub kind: Kind,
    pub direction: Direction,
    pub precision: Precision,
    pub batch: Vec<usize>,
    /// For the input and the output, the stride along each batch loop and then along a line.
    pub strides: [Vec<isize>; 2],
    pub aligned: [bool; 2],
    pub present: Option<usize>,
    /// The factor on the outputs.
    pub scale: f64,
    /// Whether passes may keep their values in the output: from the first on, and from the second on.
    pub output_is_free: [bool; 2],
    pub fusion: Option<Arc<Fusion>>,
}

/// What a hook costs, in complex products with a value from memory.
pub(super) fn products(formula: &Formula) -> usize {
    (formula.graph.weight() / 5).max(formula.places().count())
}

impl Request {
    pub fn of_pipeline(pipeline: &Pipeline) -> Result<Self, String> {
        let (problem, sides) = (&pipeline.problem, [Side::Input, Side::Output]);
        let (Kind::Complex | Kind::Real, Precision::Single | Precision::Double, [dim]) =
            (problem.kind(), problem.precision(), problem.dims())
        else {
            return Err("it transforms one axis at a time".into());
        };
        Ok(Self {
            len: dim.len,
            kind: problem.kind(),
            direction: problem.direction(),
            precision: problem.precision(),
            batch: problem.loops().iter().map(|dim| dim.len).collect(),
            strides: sides.map(|side| problem.strides(side)),
            aligned: sides.map(|side| problem.is_aligned(side)),
            present: pipeline.present().map(|present| present[0]),
            scale: pipeline.scale(),
            output_is_free: [!problem.is_in_place(), true].map(|free| free && problem.kind() == Kind::Complex),
            fusion: None,
        })
    }

    pub fn of_fusion(fusion: &Fusion) -> Result<Self, String> {
        let weight = |formula: &Formula| formula.graph.weight() + 4 * (formula.feeds.len() + formula.tests.len());
        if fusion.formulas().map(weight).sum::<usize>() > MAX_HOOK_WEIGHT {
            return Err("math this heavy runs faster by itself".into());
        }
        let strides = fusion.main_places().map(|place| {
            let step = |axis| place.map_or((axis == fusion.batch.len()).into(), |place| place.at.step(axis) as isize);
            (0..=fusion.batch.len()).map(step).collect()
        });
        let scales = fusion.transforms().map(|(direction, norm)| norm.scale(direction, fusion.len));
        Ok(Self {
            len: fusion.len,
            kind: fusion.kind,
            direction: fusion.direction,
            precision: fusion.precision,
            batch: fusion.batch.clone(),
            strides,
            aligned: [false; 2],
            present: None,
            scale: scales.last().unwrap_or(1.0),
            output_is_free: [false; 2],
            fusion: Some(Arc::new(fusion.clone())),
        })
    }

    pub fn lines(&self) -> usize {
        self.batch.iter().product()
    }

    pub fn middle(&self) -> Option<&Formula> {
        self.fusion.as_ref()?.middle.as_ref().map(|middle| &middle.0)
    }

    /// Whether any sink is a store, and whether any is a fold.
    pub fn ends(&self) -> [bool; 2] {
        let Some(fusion) = &self.fusion else { return [true, false] };
        [true, false].map(|stores| fusion.sinks.iter().any(|sink| matches!(sink.target, Target::Store(_)) == stores))
    }
}

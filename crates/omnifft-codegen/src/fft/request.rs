//! What a design is made for: a problem from core, or a fusion with a user's hooks.

use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind, Precision, Side, Trig};
use omnifft_core::internal::FullProblem;
use omnifft_core::internal::fusion::{Formula, HookedTransform, Target};

/// Unrolled for every value of a thread, heavier hooks take long to compile and leave the transform no
/// registers. By themselves they are bound by arithmetic anyway.
const MAX_HOOK_WEIGHT: usize = 300;

/// A cosine or sine transform is asked for as the Fourier transform at its heart.
pub(super) struct Request {
    /// That cosine or sine transform, and its length.
    pub trig: Option<(Trig, usize)>,
    pub len: usize,
    pub kind: Kind,
    pub direction: Direction,
    pub precision: Precision,
    /// That of the input and the output.
    pub stored: [Precision; 2],
    pub batch: Vec<usize>,
    /// For the input and the output, the stride along each batch loop and then along a line.
    pub strides: [Vec<isize>; 2],
    pub aligned: [bool; 2],
    pub present: Option<usize>,
    /// The factor on the outputs.
    pub scale: f64,
    /// Whether passes may keep their values in the output: from the first on, and from the second on.
    pub output_is_free: [bool; 2],
    pub fusion: Option<Arc<HookedTransform>>,
}

/// What a hook costs, in complex products with a value from memory.
pub(super) fn products(formula: &Formula) -> usize {
    (formula.graph.weight() / 5).max(formula.places().count())
}

impl Request {
    pub fn of_pipeline(pipeline: &FullProblem) -> Result<Self, String> {
        let (problem, sides) = (&pipeline.problem, [Side::Input, Side::Output]);
        if problem.precision() == Precision::Half {
            return Err("it has no arithmetic in half precision".into());
        }
        let [dim] = problem.dims() else { return Err("it transforms one axis at a time".into()) };
        let stored = sides.map(|side| Precision::of(problem.dtype(side)));
        let holds_values = problem.kind() == Kind::Complex && stored[1] == problem.precision();
        let request = Self {
            trig: None,
            stored,
            len: dim.len,
            kind: problem.kind(),
            direction: problem.direction(),
            precision: problem.precision(),
            batch: problem.loops().iter().map(|dim| dim.len).collect(),
            strides: sides.map(|side| problem.strides(side)),
            aligned: sides.map(|side| problem.is_aligned(side) && !problem.converts()),
            present: pipeline.unpadded_lens().map(|present| present[0]),
            scale: pipeline.scale(),
            output_is_free: [!problem.is_in_place(), true].map(|free| free && holds_values),
            fusion: None,
        };
        Ok(request.into_fourier())
    }

    fn into_fourier(self) -> Self {
        let Kind::Trig(trig) = self.kind else { return self };
        let ((kind, direction, len), scale) = (trig.fourier(self.len), self.scale * trig.gain());
        Self { trig: Some((trig, self.len)), kind, direction, len, scale, aligned: [false; 2], ..self }
    }

    pub fn of_fusion(fusion: &HookedTransform) -> Result<Self, String> {
        let weight = |formula: &Formula| formula.graph.weight() + 4 * (formula.feeds.len() + formula.tests.len());
        if fusion.formulas().map(weight).sum::<usize>() > MAX_HOOK_WEIGHT {
            return Err("math this heavy runs faster by itself".into());
        }
        let strides = fusion.main_places().map(|place| {
            let step = |axis| place.map_or((axis == fusion.batch.len()).into(), |place| place.at.step(axis) as isize);
            (0..=fusion.batch.len()).map(step).collect()
        });
        let scales = fusion.transforms().map(|transform| fusion.scale(transform));
        let request = Self {
            trig: None,
            stored: [fusion.precision; 2],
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
        };
        Ok(request.into_fourier())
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

//! What a design is made for. A plain request and one with a user's hooks both come down to this.

use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind, Precision, Side, Trig};
use omnifft_core::internal::fusion::{Aggregate, Formula, HookedTransform, Place, Target};
use omnifft_core::internal::{FullProblem, Request};

use super::pass::Sinks;

/// Unrolled for every value of a thread, heavier hooks take long to compile and leave the transform no
/// registers. By themselves they are bound by arithmetic anyway.
const MAX_HOOK_WEIGHT: usize = 300;

/// A Fourier transform of each line of a batch.
#[derive(Debug)]
pub(crate) struct LineTransform {
    pub len: usize,
    pub kind: Kind,
    pub direction: Direction,
    pub precision: Precision,
    pub batch: Vec<usize>,
    pub input: OperandLayout,
    pub output: OperandLayout,
    pub in_place: bool,
    /// How many elements of an input line exist, if the rest are padding.
    pub unpadded_len: Option<usize>,
    /// The factor on the outputs.
    pub scale: f64,
    /// The cosine or sine transform that this is the heart of, and its length.
    pub trig: Option<(Trig, usize)>,
    pub hooked: Option<Arc<HookedTransform>>,
}

/// How the input or the output lies in memory.
#[derive(Debug)]
pub(crate) struct OperandLayout {
    pub stored: Precision,
    /// The stride along each batch loop, and then along a line.
    pub strides: Vec<isize>,
    /// Whether it starts at a multiple of 16 bytes, and its elements are the transform's own with nothing to convert.
    pub aligned: bool,
}

impl LineTransform {
    pub fn new(request: &Request) -> Result<Self, String> {
        let mut transform = match request {
            Request::Plain(full) => Self::plain(full)?,
            Request::Hooked(hooked) => Self::hooked(hooked)?,
        };
        if let Kind::Trig(trig) = transform.kind {
            transform.trig = Some((trig, transform.len));
            transform.scale *= trig.gain();
            (transform.kind, transform.direction, transform.len) = trig.fourier(transform.len);
        }
        Ok(transform)
    }

    fn plain(full: &FullProblem) -> Result<Self, String> {
        let problem = &full.problem;
        if problem.precision() == Precision::Half {
            return Err("it has no arithmetic in half precision".into());
        }
        let [dim] = problem.dims() else { return Err("it transforms one axis at a time".into()) };
        let operand = |side| OperandLayout {
            stored: Precision::of(problem.dtype(side)),
            strides: problem.strides(side),
            aligned: problem.is_aligned(side) && !problem.converts() && !matches!(problem.kind(), Kind::Trig(_)),
        };
        Ok(Self {
            len: dim.len,
            kind: problem.kind(),
            direction: problem.direction(),
            precision: problem.precision(),
            batch: problem.loops().iter().map(|dim| dim.len).collect(),
            input: operand(Side::Input),
            output: operand(Side::Output),
            in_place: problem.is_in_place(),
            unpadded_len: full.unpadded_lens().map(|lens| lens[0]),
            scale: full.scale(),
            trig: None,
            hooked: None,
        })
    }

    fn hooked(hooked: &Arc<HookedTransform>) -> Result<Self, String> {
        let weight = |formula: &Formula| formula.graph.weight() + 4 * (formula.feeds.len() + formula.checks.len());
        if hooked.formulas().map(weight).sum::<usize>() > MAX_HOOK_WEIGHT {
            return Err("math this heavy runs faster by itself".into());
        }
        // Hooks address memory by themselves. These strides only decide which way the threads run.
        let [input, output] = hooked.main_places().map(|place: Option<&Place>| {
            let step = |axis| place.map_or((axis == hooked.batch.len()).into(), |place| place.at.step(axis) as isize);
            OperandLayout {
                stored: hooked.precision,
                strides: (0..=hooked.batch.len()).map(step).collect(),
                aligned: false,
            }
        });
        // A thread takes the lines of a run in turn, so each run counts as one line.
        let mut batch = hooked.batch.clone();
        hooked.summed_run().into_iter().for_each(|(axis, run)| batch[axis] = batch[axis].div_ceil(run));
        Ok(Self {
            len: hooked.len,
            kind: hooked.kind,
            direction: hooked.direction,
            precision: hooked.precision,
            batch,
            input,
            output,
            in_place: false,
            unpadded_len: None,
            scale: hooked.transforms().last().map_or(1.0, |last| hooked.scale(last)),
            trig: None,
            hooked: Some(hooked.clone()),
        })
    }

    pub fn lines(&self) -> usize {
        self.batch.iter().product()
    }

    /// The batch axis along which a sink adds up lines, and how many.
    pub fn summed_run(&self) -> Option<(usize, usize)> {
        self.hooked.as_ref()?.summed_run()
    }

    pub fn middle(&self) -> Option<&Formula> {
        self.hooked.as_ref()?.middle.as_ref().map(|middle| &middle.0)
    }

    /// Whether the output is an array of the transform's own complex values, so that passes can keep theirs in it.
    pub fn output_holds_values(&self) -> bool {
        self.kind == Kind::Complex
            && self.trig.is_none()
            && self.hooked.is_none()
            && self.output.stored == self.precision
    }

    /// Each sink that reduces, with its number.
    pub fn reductions(&self) -> impl Iterator<Item = (usize, Aggregate, &Target)> {
        let sinks = self.hooked.iter().flat_map(|hooked| &hooked.sinks);
        sinks.enumerate().filter_map(|(number, sink)| match sink.target {
            Target::Reduce { aggregate, .. } => Some((number, aggregate, &sink.target)),
            Target::Store(_) | Target::Sum { .. } => None,
        })
    }

    pub fn sinks(&self) -> Sinks {
        let reductions = self.reductions().count();
        Sinks {
            stores: self.hooked.as_ref().is_none_or(|hooked| hooked.sinks.len() > reductions),
            reduces: reductions > 0,
        }
    }
}

//! What a design is made for. A plain request, one with a user's hooks and a chain all come down to transforms of lines.

use std::sync::Arc;

use omnifft_core::backend::{Direction, Kind, Precision, Side, Trig};
use omnifft_core::internal::fusion::{Aggregate, Chain, Formula, HookedTransform, Link, Place, Target};
use omnifft_core::internal::{FullProblem, Request};

use super::pass::Sinks;

/// Unrolled for every value of a thread, heavier hooks take long to compile and leave the transform no
/// registers. By themselves they are bound by arithmetic anyway.
const MAX_HOOK_WEIGHT: usize = 300;

/// A Fourier transform of each line of a batch.
#[derive(Clone, Debug)]
pub(crate) struct LineTransform {
    pub len: usize,
    pub kind: Kind,
    pub direction: Direction,
    pub precision: Precision,
    /// The length of each batch loop.
    pub batch: Vec<usize>,
    /// The loops that tell blocks apart, of which there is at least one. Outside a chain a block is a line, so they are all.
    pub outer: Vec<usize>,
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
#[derive(Clone, Debug)]
pub(crate) struct OperandLayout {
    pub stored: Precision,
    /// The stride along each batch loop, and then along a line.
    pub strides: Vec<isize>,
    /// Whether it starts at a multiple of 16 bytes, and its elements are the transform's own with nothing to convert.
    pub aligned: bool,
    /// If it is in shared memory between two legs of a chain, the bytes of each block there.
    pub block_bytes: Option<usize>,
}

/// The transforms of lines that compute `request`, in order.
pub(super) fn legs(request: &Request) -> Result<Vec<LineTransform>, String> {
    let mut legs = match request {
        Request::Plain(full) => axes(full)?,
        Request::Hooked(hooked) => vec![LineTransform::hooked(hooked)?],
        Request::Chain(chain) => links(chain)?,
    };
    for leg in &mut legs {
        if let Kind::Trig(trig) = leg.kind {
            leg.trig = Some((trig, leg.len));
            leg.scale *= trig.gain();
            (leg.kind, leg.direction, leg.len) = trig.fourier(leg.len);
        }
        // A single block gets the kernel of a batch.
        if leg.outer.is_empty() {
            let at = leg.batch.len();
            leg.outer.push(at);
            leg.batch.push(1);
            [&mut leg.input, &mut leg.output].into_iter().for_each(|operand| operand.strides.insert(at, 0));
        }
    }
    Ok(legs)
}

/// A leg for each transformed axis, from the last to the first. An inverse real transform must end with the last.
fn axes(full: &FullProblem) -> Result<Vec<LineTransform>, String> {
    let problem = &full.problem;
    let (precision, dims, outer) = (problem.precision(), problem.dims(), problem.loops().len());
    if precision == Precision::Half {
        return Err("it has no arithmetic in half precision".into());
    }
    let is_trig = matches!(problem.kind(), Kind::Trig(_));
    let in_memory = |side| OperandLayout {
        stored: Precision::of(problem.dtype(side)),
        strides: problem.strides(side),
        aligned: problem.is_aligned(side) && !problem.converts() && !is_trig,
        block_bytes: None,
    };
    let in_block = |shape: &[usize]| {
        let element = if is_trig { precision.real() } else { precision.complex() };
        let from = |axis: usize| shape[axis..].iter().product::<usize>();
        let strides = (0..shape.len()).map(|axis| if axis < outer { 0 } else { from(axis + 1) as isize }).collect();
        OperandLayout { stored: precision, strides, aligned: false, block_bytes: Some(from(outer) * element.size()) }
    };
    let mut order = Vec::from_iter(outer..outer + dims.len());
    if !problem.is_complex_to_real() {
        order.reverse();
    }
    let [input_shape, output_shape] = [Side::Input, Side::Output].map(|side| problem.shape(side));
    let (mut shape, mut input, mut legs) = (full.stored_shape(Side::Input), in_memory(Side::Input), Vec::new());
    for (number, &axis) in order.iter().enumerate() {
        let given = std::mem::replace(&mut shape[axis], output_shape[axis]);
        let is_last = number + 1 == order.len();
        let output = if is_last { in_memory(Side::Output) } else { in_block(&shape) };
        let along_axis = |mut operand: OperandLayout| {
            operand.strides[axis..].rotate_left(1);
            operand
        };
        legs.push(LineTransform {
            len: dims[axis - outer].len,
            kind: if problem.kind() == Kind::Real && axis + 1 < shape.len() { Kind::Complex } else { problem.kind() },
            direction: problem.direction(),
            precision,
            batch: [&shape[..axis], &shape[axis + 1..]].concat(),
            outer: (0..outer).collect(),
            input: along_axis(std::mem::replace(&mut input, output.clone())),
            output: along_axis(output),
            in_place: problem.is_in_place(),
            unpadded_len: (given < input_shape[axis]).then_some(given),
            scale: if is_last { full.scale() } else { 1.0 },
            trig: None,
            hooked: None,
        });
    }
    Ok(legs)
}

fn links(chain: &Chain) -> Result<Vec<LineTransform>, String> {
    let leg = |(number, Link { hooked, outer }): (usize, &Link)| {
        let mut leg = LineTransform { outer: outer.clone(), ..LineTransform::hooked(&Arc::new(hooked.clone()))? };
        leg.input.block_bytes = (number > 0).then_some(chain.block_bytes);
        leg.output.block_bytes = (number + 1 < chain.links.len()).then_some(chain.block_bytes);
        Ok(leg)
    };
    chain.links.iter().enumerate().map(leg).collect()
}

impl LineTransform {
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
                block_bytes: None,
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
            outer: (0..batch.len()).collect(),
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
            summed_bytes: self.summed_run().and(self.hooked.as_ref()).map_or(0, |hooked| {
                let in_pairs = self.kind == Kind::Real && self.direction == Direction::Inverse;
                hooked.sinks[0].formula.graph.outputs()[0].size() << usize::from(in_pairs || self.trig.is_some())
            }),
        }
    }
}

//! A function of whole arrays as it was traced, before any shape is known.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};
use std::ops::Bound;
use std::panic::Location;
use std::sync::Arc;

use omnifft_ir::graph::Graph;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::split::{Origin, Part, Split};
use omnifft_ir::{ArrayTrace, DType, Untyped, Value, cut, splice_untyped};

use super::{Kind, Norm, Precision};
use crate::math::{Direction, Hankel};

/// How far a circular shift moves elements to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Shift {
    By(isize),
    ToMiddle,
    FromMiddle,
}

/// What a reduction gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Statistic {
    Sum,
    Mean,
    Max,
    Min,
    ArgMax,
    ArgMin,
}

/// What stands beyond the ends of an array, as in `numpy.pad`. The examples add two on each side of `a b c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode {
    /// `a a | a b c | c c`
    Edge,
    /// `c b | a b c | b a`
    Reflect,
    /// `b a | a b c | c b`
    Symmetric,
    /// `b c | a b c | a b`
    Wrap,
}

/// An operation on one array or on two. Axes of `None` stand for all.
///
/// Wisdom has checksums of these, so a new one goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Operation {
    Pad {
        axis: isize,
        before: usize,
        after: usize,
    },
    PadTo {
        axis: isize,
        len: usize,
    },
    Slice {
        axis: isize,
        range: (Bound<usize>, Bound<usize>),
    },
    Step {
        axis: isize,
        step: isize,
    },
    Roll {
        axes: Option<Vec<isize>>,
        shift: Shift,
    },
    Frames {
        axis: isize,
        len: usize,
        hop: usize,
    },
    NewAxis(isize),
    SwapAxes([isize; 2]),
    MergeAxes(isize),
    Concatenate(isize),
    Index(isize),
    Transform {
        axes: Option<Vec<isize>>,
        kind: Kind,
        direction: Direction,
        norm: Norm,
        real_len: Option<usize>,
    },
    Hankel {
        hankel: Hankel,
        inverse: bool,
    },
    Reduce {
        axes: Option<Vec<isize>>,
        statistic: Statistic,
        reducer: Arc<Reducer>,
        empty: Option<Value>,
    },
    Matmul,
    OverlapAdd {
        hop: usize,
    },
    Extend {
        axis: isize,
        before: usize,
        after: usize,
        mode: PadMode,
    },
    /// Every other element of the last axis, whose length is even.
    Deinterleave {
        first: usize,
    },
    /// Gives the first array the axes back that reducing the second took away.
    KeepAxes(Option<Vec<isize>>),
    Take(isize),
    TakeAlong(isize),
    SearchSorted,
    RunningSum(isize),
    MovingSum {
        axis: isize,
        window: usize,
        reducer: Arc<Reducer>,
    },
    Median(Option<Vec<isize>>),
    /// The positions of so many of the `u8`s along the last axis that are 1.
    Positions(usize),
}

impl Operation {
    /// Records it in the function that is being traced. The arguments and the result stand for whole arrays, whose
    /// types are run-time values as an [`AnyArray`](crate::internal::AnyArray)'s is.
    #[track_caller]
    pub fn apply(self, arguments: &[Untyped]) -> Untyped {
        self.apply_at(Location::caller(), arguments)
    }

    fn apply_at(self, location: &'static Location<'static>, arguments: &[Untyped]) -> Untyped {
        let input = arguments[0].dtype;
        let dtype = match &self {
            Self::Index(_) | Self::SearchSorted | Self::Positions(_) => DType::U64,
            Self::Transform { kind: Kind::Trig(_), .. } | Self::Transform { real_len: Some(_), .. } => input.part(),
            Self::Transform { .. } => Precision::of(input).complex(),
            Self::Reduce { reducer, .. } => reducer.output(),
            _ => input,
        };
        cut(Box::new((self, location)), arguments, dtype)
    }

    pub(crate) fn arity(&self) -> usize {
        match self {
            Self::Concatenate(_) | Self::Matmul | Self::KeepAxes(_) => 2,
            Self::Take(_) | Self::TakeAlong(_) | Self::SearchSorted => 2,
            _ => 1,
        }
    }

    /// What errors call it.
    pub(crate) fn name(&self) -> String {
        String::from(match *self {
            Self::Pad { .. } => "pad",
            Self::PadTo { .. } => "pad_to",
            Self::Slice { .. } => "slice",
            Self::Step { .. } => "step_by",
            Self::Roll { shift: Shift::By(_), .. } => "roll",
            Self::Roll { shift: Shift::ToMiddle, .. } => "fftshift",
            Self::Roll { shift: Shift::FromMiddle, .. } => "ifftshift",
            Self::Frames { .. } => "frames",
            Self::NewAxis(_) => "new_axis",
            Self::SwapAxes(_) => "swap_axes",
            Self::MergeAxes(_) => "merge_axes",
            Self::Concatenate(_) => "concatenate",
            Self::Index(_) => "indices",
            Self::Transform { kind, direction, .. } => return kind.name(direction).to_string(),
            Self::Hankel { inverse: false, .. } => "fht",
            Self::Hankel { inverse: true, .. } => "ifht",
            Self::Reduce { statistic, .. } => return format!("{statistic:?}").to_lowercase(),
            Self::Matmul => "matmul",
            Self::OverlapAdd { .. } => "overlap_add",
            Self::Extend { .. } => "pad_with",
            Self::Deinterleave { .. } => "iq",
            Self::KeepAxes(_) => "KeepDims",
            Self::Take(_) => "take",
            Self::TakeAlong(_) => "take_along",
            Self::SearchSorted => "search_sorted",
            Self::RunningSum(_) => "cumsum",
            Self::MovingSum { .. } => "moving_sum",
            Self::Median(_) => "median",
            Self::Positions(_) => "find",
        })
    }
}

/// Makes one value of a function from earlier ones. The values are the arguments, and then what each instruction makes.
pub(crate) enum Instruction<'a> {
    /// Elementwise math, which is also broadcast `against` some values that it may not read.
    Math {
        graph: Graph,
        inputs: Vec<usize>,
        against: Vec<usize>,
    },
    Operate {
        operation: &'a Operation,
        location: &'static Location<'static>,
        inputs: Vec<usize>,
    },
}

/// Elementwise math, cut by operations on whole arrays.
#[derive(Debug)]
pub struct Function {
    /// Where in the user's code each operation is. Two functions that differ only in that are equal.
    locations: Vec<&'static Location<'static>>,
    /// A checksum of the rest, which is the same in every process.
    pub(crate) digest: u64,
    /// Its inputs are the arguments and then each operation's result. Its outputs are the results and
    /// then each operation's arguments.
    pub(crate) graph: Graph,
    pub(crate) operations: Vec<Operation>,
    pub(crate) result_count: usize,
    /// The inputs that each output is broadcast against.
    pub(crate) sources: Vec<BTreeSet<usize>>,
}

impl Function {
    /// Takes what [`trace_arrays`](omnifft_ir::trace_arrays) gave. Each cut must be an [`Operation`].
    pub fn new(ArrayTrace { graph, cuts, sources }: ArrayTrace) -> Self {
        let operation =
            |cut: omnifft_ir::Cut| *cut.downcast::<(Operation, &Location<'_>)>().expect("only operations cut");
        let (operations, locations): (Vec<_>, _) = cuts.into_iter().map(operation).unzip();
        let digest = BuildHasherDefault::<crc32fast::Hasher>::new().hash_one((&graph, &operations, &sources));
        let result_count = graph.outputs().len() - operations.iter().map(Operation::arity).sum::<usize>();
        Self { locations, digest, graph, operations, result_count, sources }
    }

    pub(crate) fn arguments(&self) -> usize {
        self.graph.inputs().len() - self.operations.len()
    }

    /// Whether a transform has several axes, or all that there are.
    pub(crate) fn may_have_planes(&self) -> bool {
        self.operations.iter().any(
            |own| matches!(own, Operation::Transform { axes, .. } if axes.as_ref().is_none_or(|axes| axes.len() > 1)),
        )
    }

    /// The type of each argument.
    pub fn argument_types(&self) -> &[DType] {
        &self.graph.inputs()[..self.arguments()]
    }

    /// The function in order, and the number of the value that is each result.
    pub(crate) fn instructions(&self) -> (Vec<Instruction<'_>>, Vec<usize>) {
        let (Split { shared, mut outputs }, arguments, results) =
            (self.graph.split(), self.arguments(), self.result_count);
        let mut list = Listing { arguments, inputs: (0..arguments).collect(), ..Listing::default() };
        let mut shared = shared.into_iter().peekable();
        let mut output = |list: &mut Listing<'_>, part: Part, sources: &BTreeSet<usize>| {
            while let Some(part) = shared.next_if(|part| part.inputs.iter().all(|&origin| list.value(origin).is_some()))
            {
                let value = list.math(part, &BTreeSet::new());
                list.shared.push(value);
            }
            list.math(part, sources)
        };
        let mut operands = outputs.split_off(results).into_iter().zip(&self.sources[results..]);
        for (operation, &location) in self.operations.iter().zip(&self.locations) {
            let own = operands.by_ref().take(operation.arity());
            let inputs = Vec::from_iter(own.map(|(part, sources)| output(&mut list, part, sources)));
            list.cut_arguments.extend(&inputs);
            let value = list.add(Instruction::Operate { operation, location, inputs });
            list.inputs.push(value);
        }
        let results = outputs.into_iter().zip(&self.sources).map(|(part, own)| output(&mut list, part, own)).collect();
        (list.instructions, results)
    }

    /// Records the whole function in the one that is being traced, and gives its results.
    pub fn call(&self, arguments: Vec<Untyped>) -> Vec<Untyped> {
        let ((instructions, results), mut values) = (self.instructions(), arguments);
        for instruction in instructions {
            values.push(match instruction {
                Instruction::Math { graph, inputs, against } => {
                    call_graph(&graph, &Vec::from_iter(inputs.iter().chain(&against).map(|&at| values[at])))[0]
                }
                Instruction::Operate { operation, location, inputs } => {
                    operation.clone().apply_at(location, &Vec::from_iter(inputs.iter().map(|&at| values[at])))
                }
            });
        }
        results.into_iter().map(|at| values[at]).collect()
    }
}

/// The instructions of a function so far.
#[derive(Default)]
struct Listing<'a> {
    arguments: usize,
    instructions: Vec<Instruction<'a>>,
    /// The number of the value that is each input of the graph, each shared part, and each argument of an operation.
    inputs: Vec<usize>,
    shared: Vec<usize>,
    cut_arguments: Vec<usize>,
}

impl<'a> Listing<'a> {
    fn value(&self, origin: Origin) -> Option<usize> {
        match origin {
            Origin::Input(index) => self.inputs.get(index).copied(),
            Origin::Shared(number) => self.shared.get(number).copied(),
        }
    }

    fn add(&mut self, instruction: Instruction<'a>) -> usize {
        self.instructions.push(instruction);
        self.arguments + self.instructions.len() - 1
    }

    fn math(&mut self, Part { graph, inputs }: Part, sources: &BTreeSet<usize>) -> usize {
        let inputs = inputs.into_iter().map(|origin| self.value(origin).expect("a trace is in order")).collect();
        let source = |&source: &usize| match source.checked_sub(ArrayTrace::CUT_ARGUMENT) {
            Some(argument) => self.cut_arguments[argument],
            None => self.inputs[source],
        };
        self.add(Instruction::Math { graph, inputs, against: sources.iter().map(source).collect() })
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (self.digest, &self.graph, &self.operations, &self.sources)
            == (other.digest, &other.graph, &other.operations, &other.sources)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest);
    }
}

/// The outputs of `graph` for these inputs, in the trace that is under way.
pub(crate) fn call_graph(graph: &Graph, values: &[Untyped]) -> Vec<Untyped> {
    splice_untyped(graph, &Vec::from_iter(values.iter().map(|value| value.parts)))
}

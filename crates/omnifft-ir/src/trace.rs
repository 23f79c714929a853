//! Records the graph of a function by running it once over symbolic values.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::mem::{ManuallyDrop, replace, take};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::flow::{self, Condition};
use crate::graph::{Graph, Node, NodeId, Op};
use crate::{DType, Element, Expr, Untyped, Values};

/// Why a function could not be traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Misuse {
    #[error("an Expr was used outside the closure that it was given to; pass the value as an argument instead")]
    StrayExpr,
    #[error("a kernel indexed a table that has no entries")]
    EmptyTable,
    #[error("an array was used together with an Expr; pass the array to the kernel as an argument instead")]
    ArrayInKernel,
    #[error("a generic kernel has the literal {0}, which does not fit {1}")]
    Literal(i128, DType),
    #[error("a transform, reduction or rearrangement of an Expr needs `fuse`, and cannot be inside a ufunc or a loop")]
    WholeArrayInKernel,
    #[error(
        "kernels call one another more than {} deep; they cannot be recursive, so use a `for` loop",
        flow::MAX_DEPTH
    )]
    Recursion,
}

impl Misuse {
    /// Makes this thread's trace fail, and gives a value to carry on with.
    pub fn report<V: Values>(self) -> V {
        with_recording(|recording| _ = recording.misuse.get_or_insert(self));
        flow::unset()
    }
}

/// A node, and the trace that it belongs to. Trace 0 is no trace.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Handle {
    trace: u64,
    node: NodeId,
    /// Its entry in [`Recording::sources`].
    sources: usize,
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        (self.trace, self.node) == (other.trace, other.node)
    }
}

#[derive(Default)]
struct Recording {
    id: u64,
    nodes: Vec<Node>,
    /// Whether each node is inside a loop that has ended.
    expired: Vec<bool>,
    known: HashMap<Node, NodeId>,
    /// Where each open loop starts.
    loops: Vec<NodeId>,
    tables: Vec<Vec<u64>>,
    conditions: Vec<Condition>,
    inputs: Vec<DType>,
    /// `None` unless operations on whole arrays are allowed.
    cuts: Option<Vec<(Cut, Vec<Untyped>)>>,
    cut_arguments: usize,
    /// Sets of inputs that values were made from, which give an array its shape even if its elements turn out
    /// not to depend on them. The first is empty, and is the only one unless there may be cuts.
    sources: Vec<BTreeSet<usize>>,
    misuse: Option<Misuse>,
}

thread_local! {
    /// It is empty between traces. With no destructor, it outlasts every other thread-local, whose destructors may trace.
    static RECORDING: RefCell<ManuallyDrop<Recording>> = RefCell::default();
}

fn with_recording<R>(edit: impl FnOnce(&mut Recording) -> R) -> R {
    RECORDING.with_borrow_mut(|recording| edit(recording))
}

/// Whether this thread's trace is sure to fail.
pub(crate) fn has_failed() -> bool {
    with_recording(|recording| recording.misuse.is_some())
}

impl Recording {
    fn owns(&self, handle: Handle) -> bool {
        self.id != 0 && handle.trace == self.id && !self.expired[handle.node]
    }

    /// The entry that has the sources of all of `handles`.
    fn sources_of(&mut self, handles: impl IntoIterator<Item = Handle>) -> usize {
        let Self { id, sources, .. } = self;
        handles.into_iter().filter(|handle| handle.trace == *id).map(|handle| handle.sources).fold(0, |all, one| {
            if all == one || sources[one].is_subset(&sources[all]) {
                all
            } else if sources[all].is_subset(&sources[one]) {
                one
            } else {
                sources.push(&sources[all] | &sources[one]);
                sources.len() - 1
            }
        })
    }

    /// Records a cut, if one is allowed here.
    fn add_cut(&mut self, operation: Cut, mut arguments: Vec<Untyped>) -> bool {
        let Some(cuts) = self.cuts.as_mut().filter(|_| self.loops.is_empty()) else { return false };
        for Untyped { parts: [handle, _], .. } in &mut arguments {
            if handle.trace == self.id && self.sources[handle.sources].len() > MAX_SOURCES {
                let all =
                    replace(&mut self.sources[handle.sources], [ArrayTrace::CUT_ARGUMENT + self.cut_arguments].into());
                handle.sources = self.sources.len();
                self.sources.push(all);
            }
            self.cut_arguments += 1;
        }
        cuts.push((operation, arguments));
        true
    }

    fn add(&mut self, node: Node) -> NodeId {
        if let Some(&known) = self.known.get(&node).filter(|&&known| !self.expired[known]) {
            return known;
        }
        let id = self.nodes.len();
        self.nodes.push(node);
        self.expired.push(false);
        match node.op {
            Op::Loop => self.loops.push(id),
            Op::End => self.expired[self.loops.pop().unwrap_or(id)..].fill(true),
            op if op.is_pure() => _ = self.known.insert(node, id),
            _ => {}
        }
        id
    }
}

impl Handle {
    /// This node, broadcast against `others`. Whatever folds an operand away must say so with this.
    pub(crate) fn shaped_like(self, others: &[Self]) -> Self {
        if others.iter().all(|other| other.sources == self.sources) {
            return self;
        }
        let all = others.iter().copied().chain([self]);
        Self { sources: with_recording(|recording| recording.sources_of(all)), ..self }
    }

    /// The bits of this node, if it is a constant.
    pub(crate) fn constant(self) -> Option<u64> {
        with_recording(|recording| match recording.owns(self).then(|| recording.nodes[self.node].op) {
            Some(Op::Constant(bits)) => Some(bits),
            _ => None,
        })
    }
}

/// Adds a node to this thread's trace, unless it is there already.
pub(crate) fn record(op: Op, dtype: DType, arguments: &[Handle]) -> Handle {
    with_recording(|recording| {
        if recording.id == 0 || !arguments.iter().all(|&handle| recording.owns(handle)) {
            recording.misuse.get_or_insert(Misuse::StrayExpr);
            return Handle::default();
        }
        let node = recording.add(Node::new(op, dtype, arguments.iter().map(|a| a.node)));
        let sources = match op {
            Op::Input { index, .. } if recording.cuts.is_some() => {
                recording.sources.push([index].into());
                recording.sources.len() - 1
            }
            _ => recording.sources_of(arguments.iter().copied()),
        };
        Handle { trace: recording.id, node, sources }
    })
}

/// Adds the entry of `table` at `position`.
pub(crate) fn record_lookup(table: &[u64], dtype: DType, position: Handle) -> Handle {
    let index = with_recording(|Recording { id, tables, .. }| {
        tables.iter().position(|known| known == table).unwrap_or_else(|| {
            tables.extend((*id != 0).then(|| table.to_vec()));
            tables.len().saturating_sub(1)
        })
    });
    record(Op::Lookup(index), dtype, &[position])
}

/// Lends `edit` the conditions around the point that the trace has reached, outermost first.
pub(crate) fn with_conditions<R>(edit: impl FnOnce(&mut Vec<Condition>) -> R) -> R {
    let mut conditions = with_recording(|recording| take(&mut recording.conditions));
    let result = edit(&mut conditions);
    with_recording(|recording| recording.conditions = conditions);
    result
}

/// Hands a trace its inputs, in order.
pub struct Inputs(());

impl Inputs {
    /// Declares the next input.
    pub fn declare<T: Element>(&mut self) -> Expr<T> {
        self.declare_untyped(T::DTYPE).typed()
    }

    /// [`declare`](Self::declare), for a type that is a run-time value.
    pub fn declare_untyped(&mut self, dtype: DType) -> Untyped {
        let index = with_recording(|Recording { id, inputs, .. }| {
            inputs.extend((*id != 0).then_some(dtype));
            inputs.len().saturating_sub(1)
        });
        Untyped::from_fn(dtype, |part| record(Op::Input { index, part }, dtype.part(), &[]))
    }

    /// See [`Op::Position`].
    pub fn position(&self) -> Expr<u64> {
        Expr::node(Op::Position, &[])
    }
}

/// An operation on whole arrays, which only the caller of [`trace_arrays`] understands.
pub type Cut = Box<dyn Any>;

/// A function of whole arrays. The cuts' results and arguments follow its own inputs and outputs in the graph.
#[allow(missing_docs)]
pub struct ArrayTrace {
    pub graph: Graph,
    pub cuts: Vec<Cut>,
    /// For each output, inputs that it is broadcast against, whether or not it reads them.
    pub sources: Vec<BTreeSet<usize>>,
}

impl ArrayTrace {
    /// Among the sources, this plus `n` stands for all those of the cuts' argument number `n`. That keeps the sets of a long
    /// function small.
    pub const CUT_ARGUMENT: usize = usize::MAX / 2;
}

/// A cut's argument with more sources than this becomes a source itself.
const MAX_SOURCES: usize = 16;

/// Records `operation`. Its arguments become outputs of the graph, and its result becomes an input.
pub fn cut(operation: Cut, arguments: &[Untyped], dtype: DType) -> Untyped {
    let allowed = with_recording(|recording| recording.add_cut(operation, arguments.to_vec()));
    match allowed {
        true => Inputs(()).declare_untyped(dtype),
        false => Untyped { dtype, parts: Misuse::WholeArrayInKernel.report::<Expr<bool>>().parts() },
    }
}

/// Puts the enclosing trace back, also when the traced closure panics.
struct Enclosing(Recording);

impl Drop for Enclosing {
    fn drop(&mut self) {
        with_recording(|recording| *recording = take(&mut self.0));
    }
}

fn run(takes_cuts: bool, body: &mut dyn FnMut(&mut Inputs) -> Vec<Untyped>) -> Result<ArrayTrace, Misuse> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let (id, cuts) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), takes_cuts.then(Vec::new));
    let sources = vec![BTreeSet::new()];
    let fresh = Recording { id, cuts, sources, ..Recording::default() };
    let _enclosing = Enclosing(with_recording(|recording| replace(recording, fresh)));
    let mut outputs = body(&mut Inputs(()));
    let mut recording = with_recording(take);
    let (cuts, arguments): (Vec<_>, Vec<_>) = recording.cuts.take().into_iter().flatten().unzip();
    outputs.extend(arguments.concat());
    let results: Vec<Handle> = outputs.iter().flat_map(Untyped::handles).copied().collect();
    let stray = !results.iter().all(|&handle| recording.owns(handle));
    if let Some(misuse) = recording.misuse.or(stray.then_some(Misuse::StrayExpr)) {
        return Err(misuse);
    }
    let sources = outputs.iter().map(|output| recording.sources[output.parts[0].sources].clone()).collect();
    let (Recording { inputs, nodes, tables, .. }, outputs) = (recording, outputs.iter().map(|o| o.dtype).collect());
    let results = results.iter().map(|handle| handle.node).collect();
    Ok(ArrayTrace { graph: Graph { inputs, outputs, nodes, results, tables }.pruned(), cuts, sources })
}

/// The graph of what `body` computes from the inputs that it declares.
pub fn trace<V: Values>(body: impl FnOnce(&mut Inputs) -> V) -> Result<Graph, Misuse> {
    trace_untyped(|inputs| Untyped::each(body(inputs)))
}

/// [`trace`], for results whose types are run-time values.
pub fn trace_untyped(body: impl FnOnce(&mut Inputs) -> Vec<Untyped>) -> Result<Graph, Misuse> {
    let mut body = Some(body);
    Ok(run(false, &mut |inputs| body.take().map_or(Vec::new(), |body| body(inputs)))?.graph)
}

/// [`trace_untyped`], for a `body` that may [`cut`] once it has declared its inputs.
pub fn trace_arrays(mut body: impl FnMut(&mut Inputs) -> Vec<Untyped>) -> Result<ArrayTrace, Misuse> {
    run(true, &mut body)
}

/// Calls `graph` from this thread's trace. `inputs` and `V` must have its types.
pub fn splice<V: Values>(graph: &Graph, inputs: &[[Handle; 2]]) -> V {
    Untyped::into_values(&splice_untyped(graph, inputs))
}

/// [`splice`], for results whose types are run-time values.
pub fn splice_untyped(graph: &Graph, inputs: &[[Handle; 2]]) -> Vec<Untyped> {
    let (reached, mut handles) = (flow::reached(), Vec::<Handle>::new());
    for node in graph.nodes() {
        let arguments: Vec<_> = node.arguments().iter().map(|&id| handles[id]).collect();
        handles.push(match node.op {
            Op::Input { index, part } => inputs[index][part],
            Op::Lookup(table) => record_lookup(&graph.tables[table], node.dtype, arguments[0]),
            Op::While => record(Op::While, node.dtype, &[(reached & Expr::from_fn(|_| arguments[0])).part(0)]),
            op => record(op, node.dtype, &arguments),
        });
    }
    let part = |output: usize, part: usize| handles[graph.result(output)[part]].shaped_like(inputs.as_flattened());
    let result = |(output, &dtype)| Untyped::from_fn(dtype, |at| part(output, at));
    graph.outputs().iter().enumerate().map(result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repeat;

    #[test]
    fn a_repeated_subexpression_is_one_node_and_an_unused_one_is_none() {
        let graph = trace(|inputs| {
            let x = inputs.declare::<f32>();
            let _unused = repeat(0..3, x, |_, x| x.sin());
            (x + x) * (x + x)
        });
        assert_eq!(graph.unwrap().nodes().len(), 3);
    }

    #[test]
    fn an_expr_from_another_trace_or_an_ended_loop_is_an_error() {
        let mut kept = None;
        assert!(trace(|inputs| *kept.insert(inputs.declare::<f64>())).unwrap().is_copy());
        let mut kept = kept.unwrap();
        assert_eq!(trace(|inputs| inputs.declare::<f64>() + kept), Err(Misuse::StrayExpr));
        let outside = kept * kept;
        assert_eq!(trace(|_| outside), Err(Misuse::StrayExpr));
        let escape = |inputs: &mut Inputs| {
            let x = repeat(0..3, inputs.declare::<f64>(), |_, x| {
                kept = x;
                x + x
            });
            x + kept
        };
        assert_eq!(trace(escape), Err(Misuse::StrayExpr));
    }
}

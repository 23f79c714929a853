//! Records the graph of a closure by running it once over symbolic values.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::graph::{Graph, Node, NodeId, Op, Scalar};
use crate::{DType, Element, Expr};

/// An `Expr` was used outside the closure that it was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an Expr was used outside the closure that it was given to; pass the value as an argument instead")]
pub struct StrayExpr;

/// A node, and the trace that it belongs to. Trace 0 is no trace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle {
    trace: u64,
    node: NodeId,
}

#[derive(Default)]
struct Recording {
    id: u64,
    nodes: Vec<Node>,
    known: HashMap<Node, NodeId>,
    stray: bool,
}

thread_local! {
    static RECORDING: RefCell<Recording> = RefCell::default();
}

/// Adds the node that `op` makes of `arguments` to this thread's trace, unless it is there already.
pub(crate) fn record<const N: usize>(
    scalar: Scalar,
    arguments: [Handle; N],
    op: impl FnOnce([NodeId; N]) -> Op,
) -> Handle {
    RECORDING.with_borrow_mut(|recording| {
        if recording.id == 0 {
            return Handle { trace: 0, node: 0 };
        }
        recording.stray |= arguments.iter().any(|handle| handle.trace != recording.id);
        let node = Node { op: op(arguments.map(|handle| handle.node)), scalar };
        let node = *recording.known.entry(node).or_insert_with(|| {
            recording.nodes.push(node);
            recording.nodes.len() - 1
        });
        Handle { trace: recording.id, node }
    })
}

/// Hands a trace its inputs, in order.
pub struct Inputs(Vec<DType>);

impl Inputs {
    /// Declares the next input.
    pub fn declare<T: Element>(&mut self) -> Expr<T> {
        let index = self.0.len();
        self.0.push(T::DTYPE);
        Expr::from_fn(|part| record(Scalar::of(T::DTYPE), [], |[]| Op::Input { index, part }))
    }
}

/// Puts the enclosing trace back, also when the traced closure panics.
struct Enclosing(Recording);

impl Drop for Enclosing {
    fn drop(&mut self) {
        RECORDING.set(std::mem::take(&mut self.0));
    }
}

/// The graph of what `body` computes from the inputs that it declares.
pub fn trace<T: Element>(body: impl FnOnce(&mut Inputs) -> Expr<T>) -> Result<Graph, StrayExpr> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let _enclosing = Enclosing(RECORDING.replace(Recording { id, ..Recording::default() }));
    let mut inputs = Inputs(Vec::new());
    let result = body(&mut inputs).parts;
    let recording = RECORDING.take();
    if recording.stray || result.iter().any(|handle| handle.trace != id) {
        return Err(StrayExpr);
    }
    Ok(Graph { inputs: inputs.0, nodes: recording.nodes, output: T::DTYPE, result: result.map(|handle| handle.node) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_subexpression_is_one_node() {
        let graph = trace(|inputs| {
            let x = inputs.declare::<f32>();
            (x + x) * (x + x)
        });
        assert_eq!(graph.unwrap().nodes().len(), 3);
    }

    #[test]
    fn an_expr_from_another_trace_is_an_error() {
        let mut kept = None;
        assert!(trace(|inputs| *kept.insert(inputs.declare::<f64>())).unwrap().is_copy());
        let kept = kept.unwrap();
        assert_eq!(trace(|inputs| inputs.declare() + kept), Err(StrayExpr));
        let outside = kept * kept;
        assert_eq!(trace(|_| outside), Err(StrayExpr));
    }
}

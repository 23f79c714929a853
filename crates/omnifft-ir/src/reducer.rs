//! A reduction as plain data.

use crate::graph::{Binary, Graph, Op};
use crate::{DType, Element, Expr, Misuse, Values, trace};

/// Folds a line into one value. Each element becomes a state, states are combined in a tree, and the
/// last one becomes the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reducer {
    /// From an element to a state.
    pub start: Graph,
    /// From two states to one. It is associative.
    pub combine: Graph,
    /// From a state, and the length of the line as a `u64`, to the result.
    pub finish: Graph,
    /// Whether states may be combined out of order.
    pub commutative: bool,
}

impl Reducer {
    /// Traces the three steps. `start` gets an element and its position.
    pub fn new<T: Element, State: Values, Output: Element>(
        start: impl FnOnce(Expr<T>, Expr<u64>) -> State,
        combine: impl FnOnce(State, State) -> State,
        finish: impl FnOnce(State, Expr<u64>) -> Expr<Output>,
    ) -> Result<Self, Misuse> {
        Ok(Self {
            start: trace(|inputs| start(inputs.declare(), inputs.position()))?,
            combine: trace(|inputs| combine(State::declare(inputs), State::declare(inputs)))?,
            finish: trace(|inputs| finish(State::declare(inputs), inputs.declare()))?,
            commutative: false,
        }
        .with_known_symmetry())
    }

    /// Says that the order of states does not matter, which lets devices read memory faster.
    pub fn commutative(self) -> Self {
        Self { commutative: true, ..self }
    }

    fn with_known_symmetry(self) -> Self {
        use Binary::*;
        let symmetric = matches!(self.operator(), Some(Add | Mul | Min | Max | And | Or | Xor | Hypot));
        Self { commutative: symmetric, ..self }
    }

    /// The operation that `combine` is, if it is just one, on each part of a single value.
    pub fn operator(&self) -> Option<Binary> {
        let (nodes, results) = (self.combine.nodes(), self.combine.result(0));
        let Op::Binary(operator) = nodes[results[0]].op else { return None };
        let joins_inputs = |(part, &result): (usize, &usize)| {
            let arguments = nodes[result].arguments().iter().map(|&argument| nodes[argument].op);
            nodes[result].op == Op::Binary(operator) && arguments.eq([0, 1].map(|index| Op::Input { index, part }))
        };
        (self.state().len() == 1 && results.iter().enumerate().all(joins_inputs)).then_some(operator)
    }

    /// The type of the elements.
    pub fn input(&self) -> DType {
        self.start.inputs()[0]
    }

    /// The type of each value in a state.
    pub fn state(&self) -> &[DType] {
        self.start.outputs()
    }

    /// The type of the result.
    pub fn output(&self) -> DType {
        self.finish.outputs()[0]
    }
}

//! A kernel as plain data: what one element of the output is, given one element of each input.
//!
//! Nodes are scalars. Tracing takes complex values apart, so a device implements real arithmetic
//! only, and the CPU gets the split layout that SIMD wants.

use crate::DType;

/// The position of a node in [`Graph::nodes`].
pub type NodeId = usize;

/// The type of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U64,
    F32,
    F64,
}

impl Scalar {
    /// The type of each part of `dtype`.
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::U64 => Self::U64,
            DType::F32 | DType::C32 => Self::F32,
            DType::F64 | DType::C64 => Self::F64,
        }
    }
}

/// An operation on one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
}

/// An operation on two floats of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Hypot,
}

/// How a node gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    /// Part 0 (real) or 1 (imaginary) of an input.
    Input {
        index: usize,
        part: usize,
    },
    /// The bits of a constant, zero-extended.
    Constant(u64),
    Unary(Unary, NodeId),
    Binary(Binary, NodeId, NodeId),
    /// Whether the first float is less than the second.
    Less(NodeId, NodeId),
    /// The second node where the first is true, else the third.
    Select(NodeId, NodeId, NodeId),
    /// A float in the other precision.
    Cast(NodeId),
}

impl Op {
    /// The nodes that this operation reads.
    pub fn arguments(self) -> impl Iterator<Item = NodeId> {
        let (nodes, count) = match self {
            Self::Input { .. } | Self::Constant(_) => ([0; 3], 0),
            Self::Unary(_, a) | Self::Cast(a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) | Self::Less(a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        nodes.into_iter().take(count)
    }
}

/// One scalar value in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Node {
    pub op: Op,
    pub scalar: Scalar,
}

/// An elementwise kernel. Only tracing makes one, so it is always well typed, and each node comes
/// after those that it reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    pub(crate) inputs: Vec<DType>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) output: DType,
    pub(crate) result: [NodeId; 2],
}

impl Graph {
    /// The type of each input.
    pub fn inputs(&self) -> &[DType] {
        &self.inputs
    }

    /// Every node, in an order in which they can be evaluated.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The type of the output.
    pub fn output(&self) -> DType {
        self.output
    }

    /// The node that holds each part of the output.
    pub fn result(&self) -> &[NodeId] {
        &self.result[..self.output.parts()]
    }

    /// Whether the output is the only input, unchanged.
    pub fn is_copy(&self) -> bool {
        let passes = |(part, &node): (usize, &NodeId)| self.nodes[node].op == Op::Input { index: 0, part };
        self.inputs == [self.output] && self.result().iter().enumerate().all(passes)
    }
}

/// A way to fold a line of elements into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The pairwise sum.
    Sum,
    /// The index of the first NaN, or else of the first largest value.
    ArgMax,
}

impl Reduction {
    /// The type of the result for elements of type `input`.
    pub fn output(self, input: DType) -> DType {
        match self {
            Self::Sum => input,
            Self::ArgMax => DType::U64,
        }
    }
}

//! A kernel as plain data: one element of each output, given one element of each input.
//!
//! No node is complex. Tracing takes complex values apart, so a device implements real arithmetic
//! only. A loop is a stretch of nodes:
//!
//! ```text
//! Variable(first)…  Loop  Read(variable)…  While(test)  …  Write(variable, next)…  End  Read(variable)…
//! ```
//!
//! Nothing after `End` uses a node from inside.

use crate::DType;

/// The position of a node in [`Graph::nodes`].
pub type NodeId = usize;

/// An operation on one value, whose type the result has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Abs,
    Not,
    LeadingZeros,
    CountOnes,
}

/// A function of one float, under its name in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Function {
    Sqrt, Cbrt, Floor, Ceil, Trunc, Rint,
    Exp, Exp2, Exp10, Expm1, Log, Log2, Log10, Log1p,
    Sin, Cos, Tan, Sinpi, Cospi, Asin, Acos, Atan,
    Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
    Erf, Erfc, Tgamma, Lgamma,
}

/// An operation on two values of one type, which the result has too.
///
/// Integers wrap, and dividing one by 0 gives 0. A shift's count is below the type's width. Floats
/// are rounded after each operation. `Min` and `Max` give the first value if it is NaN or strictly
/// wins, and else the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Binary {
    Add, Sub, Mul, Div, Rem, Min, Max,
    And, Or, Xor, Shl, Shr, MulHigh,
    Hypot, Atan2, Pow,
}

/// A test of two values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
}

/// How a value that a type cannot hold becomes one that it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// To the nearest, and on a tie to the even one.
    Nearest,
    /// Toward zero.
    TowardZero,
    /// Toward +∞.
    Up,
    /// Toward −∞.
    Down,
}

/// The float arithmetic that can round in a chosen direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Directed {
    Add,
    Mul,
    Div,
    Sqrt,
    Fma,
}

/// How a node gets its value from its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Op {
    /// Part 0 (real) or 1 (imaginary) of an input.
    Input {
        index: usize,
        part: usize,
    },
    /// The element's position: in a map among the output's elements, and in a reduction along its line.
    Position,
    /// The bits of a constant, zero-extended.
    Constant(u64),
    Unary(Unary),
    Call(Function),
    Binary(Binary),
    Compare(Comparison),
    /// a·b + c, rounded once.
    Fma,
    /// The rounding is not `Nearest`.
    Directed(Directed, Rounding),
    /// The second argument where the first is true, else the third.
    Select,
    /// Rust's `as`, between any two types but to `bool`. `f16` goes only to and from `f32`, and has no arithmetic.
    Cast,
    /// The same bits as another type.
    Reinterpret,
    /// The entry of one of [`Graph::tables`] at a `u32` position that is within it.
    Lookup(usize),
    Variable,
    Loop,
    Read,
    While,
    Write,
    End,
}

impl Op {
    /// Roughly how many instructions it takes.
    pub fn weight(self) -> usize {
        match self {
            Self::Input { .. } | Self::Constant(_) => 0,
            Self::Call(_) | Self::Binary(Binary::Hypot | Binary::Atan2 | Binary::Pow | Binary::Rem) => 25,
            Self::Binary(Binary::Div) => 10,
            Self::Loop => 1000,
            _ => 1,
        }
    }

    /// Whether the value depends on nothing but the arguments and the element.
    pub fn is_pure(self) -> bool {
        !matches!(self, Self::Variable | Self::Loop | Self::Read | Self::While | Self::Write | Self::End)
    }
}

/// One value or one step in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Node {
    pub op: Op,
    pub dtype: DType,
    arguments: [NodeId; 3],
    arity: usize,
}

impl Node {
    pub(crate) fn new(op: Op, dtype: DType, arguments: impl IntoIterator<Item = NodeId>) -> Self {
        let mut node = Self { op, dtype, arguments: [0; 3], arity: 0 };
        for argument in arguments {
            node.arguments[node.arity] = argument;
            node.arity += 1;
        }
        node
    }

    /// The nodes that this one reads.
    pub fn arguments(&self) -> &[NodeId] {
        &self.arguments[..self.arity]
    }
}

/// An elementwise kernel. Only tracing makes one, so it is always well typed, each node comes after
/// those that it reads, and each is needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    pub(crate) inputs: Vec<DType>,
    pub(crate) outputs: Vec<DType>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) results: Vec<NodeId>,
    pub(crate) tables: Vec<Vec<u64>>,
}

impl Graph {
    /// The kernel whose output is its input.
    pub fn copy(dtype: DType) -> Self {
        let nodes = (0..dtype.parts()).map(|part| Node::new(Op::Input { index: 0, part }, dtype.part(), [])).collect();
        Self { inputs: vec![dtype], outputs: vec![dtype], nodes, results: (0..dtype.parts()).collect(), tables: vec![] }
    }

    /// The type of each input.
    #[inline]
    pub fn inputs(&self) -> &[DType] {
        &self.inputs
    }

    /// The type of each output.
    #[inline]
    pub fn outputs(&self) -> &[DType] {
        &self.outputs
    }

    /// Every node, in the order of evaluation.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node that holds each part of an output.
    pub fn result(&self, output: usize) -> &[NodeId] {
        let start: usize = self.outputs[..output].iter().map(|dtype| dtype.parts()).sum();
        &self.results[start..start + self.outputs[output].parts()]
    }

    /// The bits of the entries of each constant table.
    pub fn tables(&self) -> &[Vec<u64>] {
        &self.tables
    }

    /// Whether any node's operation passes `test`.
    pub fn has(&self, test: impl Fn(Op) -> bool) -> bool {
        self.nodes.iter().any(|node| test(node.op))
    }

    /// Whether the only output is the first input, unchanged.
    pub fn is_copy(&self) -> bool {
        let passes = |(part, &node): (usize, &NodeId)| self.nodes[node].op == Op::Input { index: 0, part };
        self.inputs.get(..1) == Some(&self.outputs) && self.results.iter().enumerate().all(passes)
    }

    /// If the only output is a product: the nodes that hold the parts of each factor. Only the first can be real if the
    /// other is complex.
    pub fn factors(&self) -> Option<[Vec<NodeId>; 2]> {
        const MUL: Op = Op::Binary(Binary::Mul);
        let node = |id: NodeId| (self.nodes[id].op, self.nodes[id].arguments());
        let [_] = self.outputs[..] else { return None };
        match Vec::from_iter(self.results.iter().map(|&id| node(id)))[..] {
            [(MUL, &[a, b])] => Some([vec![a], vec![b]]),
            [(MUL, &[a, factor]), (MUL, &[b, same])] if factor == same => Some([vec![factor], vec![a, b]]),
            [_, _] => Some(self.complex_factors([self.results[0], self.results[1]])?.map(Vec::from)),
            _ => None,
        }
    }

    /// The parts of each factor, if these nodes are the parts of a complex product.
    pub fn complex_factors(&self, [re, im]: [NodeId; 2]) -> Option<[[NodeId; 2]; 2]> {
        const MUL: Op = Op::Binary(Binary::Mul);
        let node = |id: NodeId| (self.nodes[id].op, self.nodes[id].arguments());
        // (a + ib)(c + id) is traced as fma(a, c, −bd) + i·fma(a, d, bc).
        let ((Op::Fma, &[a, c, minus_bd]), (Op::Fma, &[same, d, bc])) = (node(re), node(im)) else { return None };
        let ((Op::Unary(Unary::Neg), &[bd]), (MUL, &[b, _])) = (node(minus_bd), node(bc)) else { return None };
        (a == same && node(bd) == (MUL, &[b, d]) && node(bc).1 == [b, c]).then_some([[a, b], [c, d]])
    }

    /// If the only output is the product of two complex inputs: each of them, and whether it is conjugated.
    pub fn complex_product(&self) -> Option<[(usize, bool); 2]> {
        let node = |id: NodeId| (self.nodes[id].op, self.nodes[id].arguments());
        let input = |parts: Vec<NodeId>| {
            let [re, im] = parts[..] else { return None };
            let (im, is_conjugate) =
                if let (Op::Unary(Unary::Neg), &[im]) = node(im) { (im, true) } else { (im, false) };
            let Op::Input { index, part: 0 } = node(re).0 else { return None };
            (node(im).0 == Op::Input { index, part: 1 }).then_some((index, is_conjugate))
        };
        let [first, second] = self.factors()?;
        Some([input(first)?, input(second)?])
    }

    /// Roughly how many instructions one inlined copy of the graph is.
    pub fn weight(&self) -> usize {
        self.nodes.iter().map(|node| node.op.weight()).sum()
    }

    /// The graph of one output, and which of this graph's inputs it has.
    pub fn output(&self, output: usize) -> (Self, Vec<usize>) {
        self.computing(self.outputs[output], self.result(output))
    }

    /// The graph of the value whose `parts` are outside any loop, and which of this graph's inputs it has.
    pub fn computing(&self, dtype: DType, parts: &[NodeId]) -> (Self, Vec<usize>) {
        let mut graph = Self { outputs: vec![dtype], results: parts.to_vec(), ..self.clone() }.pruned();
        let mut used = Vec::new();
        for node in &mut graph.nodes {
            if let Op::Input { index, .. } = &mut node.op {
                let position = used.iter().position(|known| known == index).unwrap_or(used.len());
                used.extend((position == used.len()).then_some(*index));
                *index = position;
            }
        }
        graph.inputs = used.iter().map(|&index| self.inputs[index]).collect();
        (graph, used)
    }

    /// Takes the value with these `parts`, which are outside any loop, from a new input.
    pub fn feed(&mut self, dtype: DType, parts: &[NodeId]) {
        for (part, &id) in parts.iter().enumerate() {
            self.nodes[id] = Node::new(Op::Input { index: self.inputs.len(), part }, dtype.part(), []);
        }
        self.inputs.push(dtype);
    }

    /// The nodes that each node needs. Beyond its arguments, a variable needs its write, and a write the frame of its loop.
    pub(crate) fn needs(&self) -> Vec<Vec<NodeId>> {
        let mut needs: Vec<Vec<NodeId>> = self.nodes.iter().map(|node| node.arguments().to_vec()).collect();
        let mut loops = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            match (node.op, loops.last().copied()) {
                (Op::Loop, _) => loops.push(id),
                (Op::While | Op::End, Some(start)) => needs[start].push(id),
                (Op::Write, Some(start)) => needs[node.arguments[0]].extend([id, start]),
                _ => {}
            }
            loops.pop_if(|_| node.op == Op::End);
        }
        needs
    }

    /// This graph without the nodes that no result depends on.
    pub(crate) fn pruned(mut self) -> Self {
        let mut needs = self.needs();
        let (mut needed, mut pending) = (vec![false; self.nodes.len()], self.results.clone());
        while let Some(id) = pending.pop() {
            needed[id] = true;
            pending.append(&mut needs[id]);
        }
        let (mut new_ids, mut kept) = (Vec::new(), Vec::new());
        for (node, needed) in self.nodes.iter().zip(needed) {
            new_ids.push(kept.len());
            if needed {
                kept.push(Node::new(node.op, node.dtype, node.arguments().iter().map(|&id| new_ids[id])));
            }
        }
        self.results.iter_mut().for_each(|id| *id = new_ids[*id]);
        Self { nodes: kept, ..self }
    }
}

//! From a graph to steps: each node gets its routine, and common neighbours share one.

use std::collections::HashMap;

use omnifft_core::{Error, Result};
use omnifft_ir::DType;
use omnifft_ir::graph::{Binary, Graph, NodeId, Op, Unary};

use super::product::complex_product;
use super::routine::Routine;
use super::routines;

/// A position in [`Lowered::steps`].
pub type StepId = usize;

/// What a step does.
#[derive(Clone, Copy)]
pub enum Effect {
    /// Nothing: its values are in this operand. The inputs come first, then the outputs, and then
    /// the positions.
    Operand(usize),
    /// One part of an input that is passed by value.
    Value {
        input: usize,
        part: usize,
    },
    Constant(u64),
    /// Runs a routine. One for real values runs over complex ones as `parts` times as many.
    Run {
        routine: Routine,
        parts: usize,
        table: Option<usize>,
    },
    /// Runs a routine into its last argument, which is a loop's variable.
    Update(Routine),
    Loop,
    While,
    End,
}

pub struct Assignment {
    pub action: Effect,
    pub arguments: Vec<StepId>,
    /// The bytes in each element.
    pub size: usize,
    /// Whether all elements are equal, so that one chunk is computed once.
    pub uniform: bool,
}

/// Steps in order, some of which nothing needs.
pub struct Lowered {
    pub steps: Vec<Assignment>,
    /// The step that computes each output.
    pub results: Vec<StepId>,
}

struct Lowering<'a> {
    graph: &'a Graph,
    by_value: &'a [bool],
    steps: Vec<Assignment>,
    /// The step that holds each node so far. Assignment `i` holds input `i`.
    of_node: Vec<StepId>,
    readers: Vec<usize>,
    interleaved: HashMap<[NodeId; 2], Option<StepId>>,
    /// The multiply-add of each two factors so far, which may be the real part of a complex product.
    products: HashMap<[NodeId; 2], NodeId>,
    /// Whether there is no loop, which a step might be in although its value is needed after it.
    is_pure: bool,
}

impl Lowering<'_> {
    fn add(&mut self, action: Effect, size: usize, arguments: &[StepId], uniform: bool) -> StepId {
        self.steps.push(Assignment { action, arguments: arguments.to_vec(), size, uniform });
        self.steps.len() - 1
    }

    fn run_parts(&mut self, routine: Routine, parts: usize, size: usize, arguments: &[StepId]) -> StepId {
        let uniform = arguments.iter().all(|&argument| self.steps[argument].uniform);
        self.add(Effect::Run { routine, parts, table: None }, size, arguments, uniform)
    }

    fn run(&mut self, routine: Routine, size: usize, arguments: &[StepId]) -> StepId {
        self.run_parts(routine, 1, size, arguments)
    }

    fn parts_of(&self, id: NodeId) -> (Op, &[NodeId]) {
        (self.graph.nodes()[id].op, self.graph.nodes()[id].arguments())
    }

    /// The factors of `id`, if it is a product that only one node reads.
    fn factors(&self, id: NodeId) -> Option<[StepId; 2]> {
        let (Op::Binary(Binary::Mul), &[a, b]) = self.parts_of(id) else { return None };
        (self.readers[id] == 1 && !self.steps[self.of_node[id]].uniform).then(|| [self.of_node[a], self.of_node[b]])
    }

    /// The complex value whose parts' squares `id` adds up, if it does, and that is there as it lies in memory.
    fn squared(&mut self, id: NodeId) -> Option<StepId> {
        let base = |&square: &NodeId| match self.parts_of(square) {
            (Op::Binary(Binary::Mul), &[a, b]) if a == b => Some(a),
            _ => None,
        };
        let [re, im] = self.parts_of(id).1.iter().map(base).collect::<Option<Vec<_>>>()?[..] else { return None };
        let is_input = matches!(self.parts_of(re).0, Op::Input { index, .. } if !self.by_value[index]);
        (self.graph.nodes()[id].dtype.is_float() && (is_input || self.is_pure)).then(|| self.whole([re, im]))?
    }

    /// If `im` completes a complex product, takes both its parts from one routine that computes it whole.
    fn part_of_product(&mut self, im: NodeId) -> Option<StepId> {
        let (&[a, _, bc], dtype) = (self.parts_of(im).1, self.graph.nodes()[im].dtype) else { return None };
        let (Op::Binary(Binary::Mul), &[_, c]) = self.parts_of(bc) else { return None };
        let re = *self.products.get(&[a, c]).filter(|_| self.is_pure)?;
        let product = self.match_product([re, im])?;
        self.interleaved.insert([re, im], Some(product));
        self.of_node[re] = self.run(routines::extract(0, dtype), dtype.size(), &[product]);
        Some(self.run(routines::extract(1, dtype), dtype.size(), &[product]))
    }

    /// `tests` holds the test of each loop around the node.
    fn node(&mut self, id: NodeId, tests: &mut Vec<StepId>) -> Result<StepId> {
        let (nodes, node) = (self.graph.nodes(), self.graph.nodes()[id]);
        let (dtype, size) = (node.dtype, node.dtype.size());
        let from = node.arguments().first().map_or(dtype, |&first| nodes[first].dtype);
        let arguments: Vec<StepId> = node.arguments().iter().map(|&argument| self.of_node[argument]).collect();
        let run = |routine, table| Effect::Run { routine, parts: 1, table };
        let routine = match node.op {
            Op::Input { index, part } if self.by_value[index] => {
                return Ok(self.add(Effect::Value { input: index, part }, size, &[], true));
            }
            Op::Input { index, part } if self.graph.inputs()[index].is_complex() => {
                return Ok(self.run(routines::extract(part, dtype), size, &[index]));
            }
            Op::Input { index, .. } => return Ok(index),
            Op::Position => {
                let operand = self.graph.inputs().len() + self.graph.outputs().len();
                return Ok(self.add(Effect::Operand(operand), size, &[], false));
            }
            Op::Constant(bits) => return Ok(self.add(Effect::Constant(bits), size, &[], true)),
            Op::Binary(Binary::Add) if let Some(z) = self.squared(id) => {
                return Ok(self.run(routines::norm_sqr(dtype), size, &[z]));
            }
            Op::Binary(op @ (Binary::Add | Binary::Sub)) if dtype.is_float() => {
                let sides = if op == Binary::Add { 0..2 } else { 0..1 };
                match sides.filter_map(|side| Some((self.factors(node.arguments()[side])?, arguments[1 - side]))).next()
                {
                    Some(([a, b], term)) => {
                        let [a, b] = if self.steps[b].uniform { [b, a] } else { [a, b] };
                        let routine = routines::product_then(op, dtype, self.steps[a].uniform);
                        return Ok(self.run(routine, size, &[a, b, term]));
                    }
                    None => routines::binary(op, dtype),
                }
            }
            Op::Unary(op) => routines::unary(op, dtype),
            Op::Call(function) => routines::call(function, dtype),
            Op::Binary(op) => routines::binary(op, dtype),
            Op::Compare(comparison) => routines::compare(comparison, from),
            Op::Fma if let Some(part) = self.part_of_product(id) => return Ok(part),
            Op::Fma => {
                self.products.insert([node.arguments()[0], node.arguments()[1]], id);
                routines::fma(dtype)
            }
            Op::Select => routines::select(dtype),
            Op::Cast if from.is_float() || dtype.is_float() || from.size() != size => routines::cast(from, dtype),
            Op::Cast | Op::Reinterpret => return Ok(arguments[0]),
            Op::Directed(..) => return Err(Error::directed_rounding("cpu")),
            Op::Lookup(table) => {
                let uniform = self.steps[arguments[0]].uniform;
                return Ok(self.add(run(routines::lookup(dtype), Some(table)), size, &arguments, uniform));
            }
            Op::Variable | Op::Read => return Ok(self.add(run(routines::copy(dtype), None), size, &arguments, false)),
            Op::Write => {
                let arguments = [tests[tests.len() - 1], arguments[1], arguments[0]];
                return Ok(self.add(Effect::Update(routines::select(dtype)), 0, &arguments, false));
            }
            Op::Loop => return Ok(self.add(Effect::Loop, 0, &[], false)),
            Op::While => {
                tests.push(arguments[0]);
                return Ok(self.add(Effect::While, 0, &arguments, false));
            }
            Op::End => {
                tests.pop();
                return Ok(self.add(Effect::End, 0, &[], false));
            }
        };
        Ok(self.run(routine, size, &arguments))
    }

    /// The complex value with these parts, if it can be computed as it lies in memory, with no
    /// taking apart.
    fn whole(&mut self, parts: [NodeId; 2]) -> Option<StepId> {
        if let Some(&known) = self.interleaved.get(&parts) {
            return known;
        }
        let step = self.match_whole(parts);
        self.interleaved.insert(parts, step);
        step
    }

    /// The complex value with these parts, which are put together if they have to be.
    fn joined(&mut self, parts: [NodeId; 2]) -> StepId {
        let dtype = self.graph.nodes()[parts[0]].dtype;
        self.whole(parts).unwrap_or_else(|| {
            self.run(routines::interleave(dtype), 2 * dtype.size(), &parts.map(|part| self.of_node[part]))
        })
    }

    fn match_product(&mut self, parts: [NodeId; 2]) -> Option<StepId> {
        let ([[a, b], second], nodes) = (self.graph.complex_factors(parts)?, self.graph.nodes());
        let (routine, b) = match self.parts_of(b) {
            (Op::Unary(Unary::Neg), &[b]) => (complex_product::<true>(nodes[a].dtype), b),
            _ => (complex_product::<false>(nodes[a].dtype), b),
        };
        let arguments = [self.joined([a, b]), self.joined(second)];
        Some(self.run(routine, 2 * nodes[a].dtype.size(), &arguments))
    }

    fn match_whole(&mut self, [re, im]: [NodeId; 2]) -> Option<StepId> {
        let graph = self.graph;
        let dtype = graph.nodes()[re].dtype;
        let node = |id: NodeId| (graph.nodes()[id].op, graph.nodes()[id].arguments());
        let (routine, parts, arguments) = match (node(re), node(im)) {
            _ if [re, im].iter().all(|&part| self.steps[self.of_node[part]].uniform) => {
                (routines::interleave(dtype), 1, vec![self.of_node[re], self.of_node[im]])
            }
            ((Op::Input { index, part: 0 }, _), (other, _)) if other == Op::Input { index, part: 1 } => {
                return Some(index);
            }
            ((Op::Binary(op @ (Binary::Add | Binary::Sub)), &[a, c]), (other, &[b, d])) if other == Op::Binary(op) => {
                (routines::binary(op, dtype), 2, vec![self.whole([a, b])?, self.whole([c, d])?])
            }
            ((Op::Binary(Binary::Mul), &[a, factor]), (Op::Binary(Binary::Mul), &[b, same])) if factor == same => {
                (routines::scale(dtype), 1, vec![self.whole([a, b])?, self.of_node[factor]])
            }
            ((Op::Fma, _), (Op::Fma, _)) => return self.match_product([re, im]),
            ((Op::Cast, &[a]), (Op::Cast, &[b]))
                if [a, b].map(|part| graph.nodes()[part].dtype)
                    == [if dtype == DType::F16 { DType::F32 } else { DType::F16 }; 2] =>
            {
                (routines::cast(graph.nodes()[a].dtype, dtype), 2, vec![self.whole([a, b])?])
            }
            (_, (Op::Unary(Unary::Neg), &[b])) => (routines::conjugate(dtype), 1, vec![self.whole([re, b])?]),
            _ => return None,
        };
        Some(self.run_parts(routine, parts, 2 * dtype.size(), &arguments))
    }

    /// A step of its own that computes `output`.
    fn result(&mut self, output: usize, taken: &[StepId]) -> StepId {
        let dtype: DType = self.graph.outputs()[output];
        let step = match *self.graph.result(output) {
            [re, im] => self.joined([re, im]),
            ref parts => self.of_node[parts[0]],
        };
        match self.steps[step] {
            Assignment { action: Effect::Run { .. }, uniform: false, .. } if !taken.contains(&step) => step,
            _ => {
                let copy = Effect::Run { routine: routines::copy(dtype), parts: 1, table: None };
                self.add(copy, dtype.size(), &[step], false)
            }
        }
    }
}

pub fn lower(graph: &Graph, by_value: &[bool]) -> Result<Lowered> {
    let mut readers = vec![0; graph.nodes().len()];
    let results = (0..graph.outputs().len()).flat_map(|output| graph.result(output));
    graph.nodes().iter().flat_map(|node| node.arguments()).chain(results).for_each(|&id| readers[id] += 1);
    let ((steps, of_node, interleaved, products), is_pure) = (Default::default(), !graph.has(|op| !op.is_pure()));
    let mut lowering = Lowering { graph, by_value, steps, of_node, readers, interleaved, products, is_pure };
    for (index, dtype) in graph.inputs().iter().enumerate() {
        lowering.add(Effect::Operand(index), dtype.size(), &[], false);
    }
    let (mut tests, mut results) = (Vec::new(), Vec::new());
    for id in 0..graph.nodes().len() {
        let step = lowering.node(id, &mut tests)?;
        lowering.of_node.push(step);
    }
    for output in 0..graph.outputs().len() {
        results.push(lowering.result(output, &results));
    }
    Ok(Lowered { steps: lowering.steps, results })
}

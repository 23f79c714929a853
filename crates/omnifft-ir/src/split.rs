//! Takes a graph of many outputs apart into graphs of one each, in time that is linear in its size.
//!
//! In an unrolled time loop, each step's math reads that of all the steps before. So a value that several outputs read
//! becomes a part of its own, once it is an output itself or has grown large.

use std::collections::{BTreeSet, HashMap};

use crate::DType;
use crate::graph::{Graph, Node, NodeId, Op};

/// A value that several outputs read is large if it is made of more arrays than this, or has a longer chain of math.
const MAX_ARRAYS: usize = 3;
const MAX_CHAIN: usize = 64;

/// Where an input of a [`Part`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// The whole graph's input of this number.
    Input(usize),
    /// The shared part of this number.
    Shared(usize),
}

/// A graph with one output.
#[allow(missing_docs)]
pub struct Part {
    pub graph: Graph,
    pub inputs: Vec<Origin>,
}

/// A graph in parts.
pub struct Split {
    /// Each reads only earlier ones, and they are in the order in which they were traced.
    pub shared: Vec<Part>,
    /// One for each output.
    pub outputs: Vec<Part>,
}

struct Splitter<'a> {
    graph: &'a Graph,
    needs: Vec<Vec<NodeId>>,
    /// The nodes of each shared value, which are one or two.
    shared: Vec<Vec<NodeId>>,
    /// The value that each of those nodes belongs to, and which of its nodes it is.
    members: HashMap<NodeId, (usize, usize)>,
}

impl Graph {
    /// This graph in parts.
    pub fn split(&self) -> Split {
        let mut splitter = Splitter { graph: self, needs: self.needs(), shared: Vec::new(), members: HashMap::new() };
        splitter.find_shared();
        let shared = |(number, nodes): (usize, &Vec<NodeId>)| splitter.part(splitter.dtype(number), nodes, number);
        let output = |(&dtype, nodes): (&DType, &[NodeId])| splitter.part(dtype, nodes, usize::MAX);
        Split {
            shared: splitter.shared.iter().enumerate().map(shared).collect(),
            outputs: self.outputs.iter().zip(self.each_result()).map(output).collect(),
        }
    }

    fn each_result(&self) -> impl Iterator<Item = &[NodeId]> {
        self.outputs.iter().scan(&self.results[..], |rest, dtype| rest.split_off(..dtype.parts()))
    }

    /// Whether the readers of each node lead to different outputs, or to different nodes of which that is true.
    fn forks(&self) -> Vec<bool> {
        let (mut owners, mut forks) = (vec![None; self.nodes.len()], vec![false; self.nodes.len()]);
        let mut claim = |owners: &mut [Option<usize>], id: NodeId, owner: usize| {
            if *owners[id].get_or_insert(owner) != owner {
                (owners[id], forks[id]) = (Some(self.outputs.len() + id), true);
            }
        };
        for (output, nodes) in self.each_result().enumerate() {
            nodes.iter().for_each(|&id| claim(&mut owners, id, output));
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let Some(owner) = owners[id] else { continue };
            node.arguments().iter().for_each(|&argument| claim(&mut owners, argument, owner));
        }
        forks
    }
}

impl Splitter<'_> {
    fn find_shared(&mut self) {
        let (nodes, forks) = (self.graph.nodes(), self.graph.forks());
        let results = BTreeSet::from_iter(&self.graph.results);
        // For each node, the arrays that it is made of, unless a loop hides some, and its longest chain of math from them.
        let mut made_of: Vec<(Option<BTreeSet<Origin>>, usize)> = Vec::new();
        // The shared values that have one float so far. Another from the same arrays is most likely the imaginary part.
        let mut halves = HashMap::new();
        let mut open_loops = 0;
        for (id, node) in nodes.iter().enumerate() {
            open_loops = open_loops + usize::from(node.op == Op::Loop) - usize::from(node.op == Op::End);
            let own = if let Op::Input { index, .. } = node.op { Some(Origin::Input(index)) } else { None };
            let arguments = || node.arguments().iter().map(|&argument| &made_of[argument]);
            let arrays = arguments().try_fold(BTreeSet::from_iter(own), |all, one| Some(&all | one.0.as_ref()?));
            let arrays = arrays.filter(|_| node.op.is_pure());
            let chain = arguments().map(|one| one.1).max().unwrap_or(0) + node.op.weight();
            let is_worth = |arrays: &BTreeSet<Origin>| {
                !arrays.is_empty() && (results.contains(&id) || arrays.len() > MAX_ARRAYS || chain > MAX_CHAIN)
            };
            let is_value = own.is_none() && open_loops == 0 && (node.op.is_pure() || node.op == Op::Read);
            if !(forks[id] && is_value && arrays.as_ref().is_none_or(is_worth)) {
                made_of.push((arrays, chain));
                continue;
            }
            let key = arrays.filter(|_| matches!(node.dtype, DType::F32 | DType::F64)).map(|all| (all, node.dtype));
            let number = key.as_ref().and_then(|key| halves.remove(key)).unwrap_or_else(|| {
                halves.extend(key.map(|key| (key, self.shared.len())));
                self.shared.push(Vec::new());
                self.shared.len() - 1
            });
            self.members.insert(id, (number, self.shared[number].len()));
            self.shared[number].push(id);
            made_of.push((Some([Origin::Shared(number)].into()), 0));
        }
    }

    fn dtype(&self, shared: usize) -> DType {
        match (self.shared[shared].len(), self.graph.nodes[self.shared[shared][0]].dtype) {
            (1, dtype) => dtype,
            (_, DType::F32) => DType::C32,
            _ => DType::C64,
        }
    }

    /// The graph of the value whose parts are `results`. It takes the first `known` shared values as inputs.
    fn part(&self, dtype: DType, results: &[NodeId], known: usize) -> Part {
        let fed = |id: NodeId| match (self.members.get(&id), self.graph.nodes[id].op) {
            (Some(&(number, part)), _) if number < known => Some((Origin::Shared(number), part)),
            (_, Op::Input { index, part }) => Some((Origin::Input(index), part)),
            _ => None,
        };
        let (mut needed, mut pending) = (BTreeSet::new(), results.to_vec());
        while let Some(id) = pending.pop() {
            if needed.insert(id) && fed(id).is_none() {
                pending.extend(&self.needs[id]);
            }
        }
        let (needed, mut inputs) = (Vec::from_iter(needed), Vec::new());
        let renumbered = |id: &NodeId| needed.partition_point(|other| other < id);
        let node = |&id: &NodeId| {
            let node = self.graph.nodes[id];
            let Some((origin, part)) = fed(id) else {
                return Node::new(node.op, node.dtype, node.arguments().iter().map(renumbered));
            };
            let index = inputs.iter().position(|&known| known == origin).unwrap_or(inputs.len());
            inputs.extend((index == inputs.len()).then_some(origin));
            Node::new(Op::Input { index, part }, node.dtype, [])
        };
        let nodes = needed.iter().map(node).collect();
        let dtype_of = |origin: &Origin| match *origin {
            Origin::Input(index) => self.graph.inputs[index],
            Origin::Shared(number) => self.dtype(number),
        };
        let graph = Graph {
            inputs: inputs.iter().map(dtype_of).collect(),
            outputs: vec![dtype],
            nodes,
            results: results.iter().map(renumbered).collect(),
            tables: self.graph.tables.clone(),
        };
        Part { graph, inputs }
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex32;

    use crate::{Untyped, trace_untyped};

    #[test]
    fn the_parts_of_a_running_sum_do_not_grow() {
        let graph = trace_untyped(|inputs| {
            let (mut sum, factor) = (inputs.declare::<Complex32>(), inputs.declare::<Complex32>());
            let step = |_| {
                sum = sum + inputs.declare::<Complex32>();
                Untyped::from(sum * factor)
            };
            (0..100).map(step).collect()
        });
        let split = graph.unwrap().split();
        assert!(split.shared.iter().all(|part| part.graph.outputs()[0].is_complex()));
        assert!(split.shared.iter().chain(&split.outputs).all(|part| part.inputs.len() <= 4));
    }
}

//! Decides which fusible nodes are stored, and which are computed again for each reader.
//!
//! A *visit* is one way in which a step comes to a node's elements. Readers that a step reaches through elementwise math
//! alone share a visit, since they need the same element. Each rearrangement between them makes another. A node is stored if
//! computing it for every visit costs more than computing it once, writing it, and reading it for every visit.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Action, Dag, Id, Region, points};

/// What it costs to move one byte to or from memory, and to start one more step, in instructions on one element. On the host
/// that memory is mostly a cache, and each instruction is a loop of its own.
const COSTS_ON_HOST: [f64; 2] = [0.3, 4e3];
const COSTS: [f64; 2] = [2.0, 1e6];

/// A node with more visits is stored whatever they cost, so that formulas stay small.
const MAX_VISITS: usize = 16;

/// The step that computes the function's results, which is named by no node.
const LAST_STEP: u64 = u64::MAX;

/// It is known by a checksum of the step and the rearrangements on the way.
#[derive(Clone, Copy)]
struct Visit {
    /// How often it computes each element, on average. Math is also done where padding hides it.
    times: f64,
    /// Whether it comes straight from a transform.
    is_load: bool,
}

/// Whether each node is better stored. `is_number` tells the arguments that are no arrays.
pub(super) fn worth_storing(
    dag: &Dag,
    needed: &[Option<Region>],
    is_number: impl Fn(Id) -> bool,
    is_host: bool,
) -> Vec<bool> {
    let [byte_cost, step_cost] = if is_host { COSTS_ON_HOST } else { COSTS };
    let size = |id: Id| needed[id].as_deref().map_or(0, points) as f64;
    let move_cost = |id: Id| if is_number(id) { 0.0 } else { byte_cost * dag.nodes[id].dtype.size() as f64 };
    // What one element costs if nothing is stored that need not be.
    let mut costs: Vec<f64> = Vec::new();
    for (id, node) in dag.nodes.iter().enumerate() {
        // A much smaller input is in cache, or is stored for its own reasons.
        let of_input = |&input: &Id| if 4.0 * size(input) <= size(id) { 1.0 } else { costs[input] };
        let own = if let Action::Map(graph) = &node.action { graph.weight() as f64 } else { 0.0 };
        let is_in_memory = node.is_materialized() || matches!(node.action, Action::Argument(_) | Action::Table(_));
        costs.push(if is_in_memory {
            move_cost(id)
        } else {
            (own + node.inputs.iter().map(of_input).sum::<f64>()).min(1e9)
        });
    }

    let mut visits: Vec<BTreeMap<u64, Visit>> = vec![BTreeMap::new(); dag.nodes.len()];
    dag.results.iter().for_each(|&id| _ = visits[id].insert(LAST_STEP, Visit { times: 1.0, is_load: false }));
    let mut stored = vec![false; dag.nodes.len()];
    for (id, node) in dag.nodes.iter().enumerate().rev().filter(|&(id, _)| needed[id].is_some()) {
        let mut own = std::mem::take(&mut visits[id]);
        let times: f64 = own.values().map(|visit| visit.times).sum();
        // A result is written in any case.
        let writes = if dag.results.contains(&id) { -1.0 } else { 1.0 };
        let saved = size(id) * ((times - 1.0) * costs[id] - (writes + times) * move_cost(id));
        // An outer product would take far more memory than all that it is made of.
        let is_outer = node.inputs.iter().all(|&input| 4.0 * size(input) <= size(id));
        let pays = own.len() > MAX_VISITS || (saved > step_cost && !is_outer);
        let reads_arrays = node.inputs.iter().any(|&input| !is_number(input));
        stored[id] = matches!(node.action, Action::Map(_) | Action::Concatenate { .. }) && reads_arrays && pays;
        if stored[id] || node.is_materialized() {
            own = [(id as u64, Visit { times: 1.0, is_load: matches!(node.action, Action::Transform { .. }) })].into();
        }
        for (side, &input) in node.inputs.iter().enumerate().filter(|&(_, &input)| needed[input].is_some()) {
            let ratio = size(id) / size(input);
            let onward = |(&checksum, &Visit { times, is_load }): (&u64, &Visit)| {
                let factor = match node.action {
                    // Broadcasting is weighed where a formula is written, and a load does not compute its padding.
                    Action::Map(_) => return (checksum, Visit { times, is_load: false }),
                    Action::Pad { .. } if is_load => 1.0,
                    _ if node.is_materialized() => 1.0,
                    _ => ratio,
                };
                let is_load = is_load && !matches!(node.action, Action::Roll { .. } | Action::Concatenate { .. });
                (
                    BuildHasherDefault::<DefaultHasher>::new().hash_one((checksum, id, side)),
                    Visit { times: times * factor, is_load },
                )
            };
            visits[input].extend(own.iter().map(onward));
        }
    }
    stored
}

//! What a geometry would cost, in copies: the time to read and write the pass's elements once.
//!
//! Memory, arithmetic and the on-chip memory pipe each take their own time, and the more work groups
//! a compute unit holds at once, the better those overlap. The constants were fitted on an H200.

use super::pass::{Geometry, Method, Role, Stage, Workload};
use super::radix::instructions;
use crate::Limits;

/// What a compute unit does for each element in the time of one copy.
const INSTRUCTIONS_PER_COPY: f64 = 105.0;
const ACCESSES_PER_COPY: f64 = 13.0;

/// The most registers that a thread can have.
const MAX_REGISTERS: usize = 255;

/// Registers for indices and twiddle factors.
const SPARE_REGISTERS: usize = 32;

/// Rader's permutations wait on a table for every value, which counting instructions does not see.
const RADER_PENALTY: f64 = 1.2;

/// With more than 16 values a thread has few registers left in which to load a hook's operands early.
const CROWDED_PENALTY: f64 = 1.05;

/// Padding against bank conflicts may add this part to a tile.
const PADDING_SHARE: usize = 8;

/// The elements of shared memory that a line may take.
pub(crate) fn max_pitch(task: &Workload) -> usize {
    task.len + task.len / PADDING_SHARE + 2
}

fn shared_bytes(task: &Workload, stages: &[Stage], geometry: &Geometry) -> usize {
    let exchange = max_pitch(task) * task.size / (1 + usize::from(geometry.split));
    let exchange =
        if stages.len() == 1 { 0 } else { exchange + if task.method == Method::Rader { task.size } else { 0 } };
    let states = if task.sinks.reduces { stages[stages.len() - 1].count * task.size } else { 0 };
    geometry.lines * exchange.max(states)
}

/// The work groups that a compute unit holds at once.
pub(crate) fn resident_groups(task: &Workload, stages: &[Stage], geometry: &Geometry, limits: &Limits) -> usize {
    let &Geometry { lines, threads, .. } = geometry;
    let values = stages.iter().map(|stage| stage.rounds(lines, threads) * stage.width).max().unwrap_or(0);
    let registers = (values * task.size / 4 * 5 / 4 + SPARE_REGISTERS).next_multiple_of(8).min(MAX_REGISTERS);
    let by_shared = limits.unit_shared_bytes / (shared_bytes(task, stages, geometry) + 1024);
    // A compute unit has four quarters, and a warp takes all its registers from one.
    let warps = 4 * (limits.unit_registers / 4 / (registers * limits.warp));
    let by_registers = warps / threads.div_ceil(limits.warp);
    by_registers.min(limits.unit_threads / threads).min(by_shared.max(1)).min(limits.unit_groups)
}

/// How much longer memory takes when threads touch runs of `bytes` instead of long rows.
fn scatter_penalty(bytes: usize, columns: bool) -> f64 {
    // The rest of a row's cache line is used at once by the same threads, and a column's is not.
    let waste = match bytes {
        ..16 => 3.5,
        16..32 => 1.8,
        32..64 => 0.7,
        64..128 => 0.18,
        128..256 => 0.07,
        _ => 0.0,
    };
    1.0 + if columns { waste + 0.03 } else { waste / 3.0 }
}

/// `None` if the geometry does not fit the device. `stages` stands for its radices.
pub(crate) fn score(task: &Workload, stages: &[Stage], geometry: &Geometry, limits: &Limits) -> Option<f64> {
    let &Geometry { lines, threads, split, .. } = geometry;
    let resident = resident_groups(task, stages, geometry, limits);
    if resident == 0 || shared_bytes(task, stages, geometry) > limits.shared_bytes {
        return None;
    }
    let elements = (task.len * lines) as f64;
    // Both count for each element: instructions, and accesses to shared memory and tables.
    let mut arithmetic = 5.0 * task.products as f64 + 40.0 * threads as f64 / elements;
    let mut accesses = task.products as f64 / 2.0;
    for stage in stages {
        let width = stage.width as f64;
        let items = (stage.count * lines).next_multiple_of(limits.warp) as f64 / elements;
        let (own, table_reads) = match stage.role {
            Role::Copy if task.method == Method::Rader => (14.0, 4.0),
            Role::Copy => (0.0, 0.0),
            Role::Unfold => (if task.method == Method::RealHook { 28.0 } else { 14.0 }, 1.0),
            Role::Butterfly { done, turns } => {
                let products = if done > 1 { width - 1.0 } else { 0.0 } + if turns { width } else { 0.0 };
                (instructions(stage.width) * if turns { 2.0 } else { 1.0 } + 5.0 * products, products)
            }
        };
        // Threads that sit out a round hold registers all the same.
        let idle = (stage.rounds(lines, threads) * threads) as f64 / elements - items;
        arithmetic += (items + 0.3 * idle.max(0.0)) * (own + 14.0 + width * if split { 4.0 } else { 2.0 });
        accesses += items * (2.0 * width + table_reads * if stage.columns { 0.5 } else { 1.0 });
    }
    let run =
        |stage: &Stage| scatter_penalty(if stage.columns { lines } else { stage.count } * task.size, stage.columns);
    let memory = (run(&stages[0]) + if task.sinks.stores { run(&stages[stages.len() - 1]) } else { 0.0 }) / 2.0;
    // A convolution in one kernel neither loads nor stores its padding, which is half of it.
    let memory = if task.method == Method::Bluestein && task.products > 0 { memory / 2.0 } else { memory };
    let times = [memory, arithmetic / INSTRUCTIONS_PER_COPY, accesses / ACCESSES_PER_COPY];
    let longest = times.into_iter().fold(0.0, f64::max);
    let total: f64 = times.iter().sum();
    // The part of the shorter times that the longest does not hide.
    let exposed = 0.06 + 0.3 / resident as f64;
    // Too few bytes in flight leave memory idle, and a tile that hangs over the end wastes its rest.
    let starved = (32768.0 / (resident as f64 * elements * task.size as f64)).max(1.0);
    let overhang = task.lines.next_multiple_of(lines) as f64 / task.lines as f64;
    let first_rounds = stages[0].rounds(lines, threads);
    let permuting = if task.method == Method::Rader { RADER_PENALTY + first_rounds as f64 / 100.0 } else { 1.0 };
    let has_hook = task.method == Method::Hook || (task.method == Method::Stockham && task.unfold.is_some());
    let hooks_rows = has_hook && task.products > 0 && !task.loads_columns;
    let crowded = if hooks_rows && first_rounds * stages[0].width > 16 { CROWDED_PENALTY } else { 1.0 };
    Some((longest + exposed * (total - longest)) * starved * overhang.sqrt() * permuting * crowded)
}

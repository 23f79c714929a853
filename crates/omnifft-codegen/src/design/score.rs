//! What a geometry would cost, in copies: the time to read and write the pass's elements once.
//!
//! Memory, arithmetic and the on-chip memory pipe each take their own time, and the more work groups
//! a compute unit holds at once, the better those overlap. Their rates are the device's, and the rest was fitted on an H200.

use super::padding::BANK_BYTES;
use super::pass::{Geometry, Method, Reach, Role, Stage, Workload};
use super::radix::instructions;
use crate::Limits;

/// The part of a compute unit's peak that a transform reaches: in instructions, and in bytes of shared memory for each cycle.
const INSTRUCTION_SHARE: f64 = 0.9416;
const SHARED_BYTES_PER_CYCLE: f64 = 119.4;

/// The most registers that a thread can have.
const MAX_REGISTERS: usize = 255;

/// Registers for indices and twiddle factors.
const SPARE_REGISTERS: usize = 32;

/// A kernel along rows gains by making do with so few, if that lets a first or a second work group in. One down columns loses.
const LEAST_SPARE_REGISTERS: usize = 24;
const SQUEEZED_PENALTY: f64 = 1.08;

/// Rader's permutations wait on a table for every value, which counting instructions does not see.
const RADER_PENALTY: f64 = 1.2;

/// How much longer a load and a store take on an H100 when each thread touches a place of its own in a line.
const SCATTERED_PENALTIES: [f64; 2] = [3.2, 10.0];

/// The threads that must have work for a compute unit to run at full speed.
const BUSY_THREADS: usize = 512;

/// The most instructions in a chain. On an H100 one of 10,000, which is more than the instruction cache holds, is slower than
/// separate kernels.
const MAX_CHAIN_INSTRUCTIONS: f64 = 6000.0;

/// With more than 16 values a thread has few registers left in which to load a hook's operands early. With 32, and rows
/// shorter than a warp, that goes for the roots of a real transform too.
const CROWDED_PENALTY: f64 = 1.05;

/// A last round that only some threads have waits on a branch. That counts in a chain with few work groups to fill the time.
const UNEVEN_PENALTY: f64 = 1.15;
const FEW_GROUPS: usize = 4;

/// Padding against bank conflicts may add this part to a tile.
const PADDING_SHARE: usize = 8;

/// The elements of shared memory that a line may take.
pub(crate) fn max_pitch(task: &Workload) -> usize {
    task.len + task.len / PADDING_SHARE + 2
}

/// A task in a geometry. Its stages stand for the radices.
#[derive(Clone, Copy)]
pub(crate) struct Fitted<'a> {
    pub task: &'a Workload,
    pub stages: &'a [Stage],
    pub lines: usize,
    pub threads: usize,
    pub split: bool,
}

impl Fitted<'_> {
    pub fn geometry(&self, radices: &[usize]) -> Geometry {
        Geometry { radices: radices.to_vec(), lines: self.lines, threads: self.threads, split: self.split }
    }

    fn elements(&self) -> f64 {
        (self.task.len * self.lines) as f64
    }

    fn width(&self) -> usize {
        self.lines / self.task.extent.depth
    }

    /// The values that a thread holds in `stage`.
    fn values(&self, stage: &Stage) -> usize {
        stage.rounds(self.lines, self.threads) * stage.width
    }

    /// The shared memory for its exchanges, its reductions and its blocks, which take turns.
    fn tile_bytes(&self) -> usize {
        let Self { task, stages, .. } = self;
        let exchange = if stages.len() == 1 { 0 } else { max_pitch(task) * task.size / (1 + usize::from(self.split)) };
        let states = if task.sinks.reduces { stages[stages.len() - 1].count * task.size } else { 0 };
        (self.lines * exchange.max(states)).max(self.width() * task.block_pitch().unwrap_or(0) * task.size)
    }
}

fn shared_bytes(legs: &[Fitted]) -> usize {
    let zeroths = legs.iter().filter(|leg| leg.task.method == Method::Rader).map(|leg| leg.lines * leg.task.size);
    legs.iter().map(Fitted::tile_bytes).max().unwrap_or(0) + zeroths.max().unwrap_or(0)
}

/// The work groups that a compute unit has registers for: at ease, and if each thread is squeezed to let a first or a second in.
fn groups_by_registers(legs: &[Fitted], limits: &Limits) -> [usize; 2] {
    let Fitted { task, threads, .. } = legs[0];
    let values = legs.iter().flat_map(|leg| leg.stages.iter().map(|stage| leg.values(stage))).max().unwrap_or(0);
    let (held, sums) = (values * task.size / 4, values * task.sinks.summed_bytes / 4);
    let groups_with = |registers: usize| {
        // A compute unit has four quarters, and a warp takes all its registers from one.
        let warps = 4 * (limits.unit_registers / 4 / (registers.next_multiple_of(8).min(MAX_REGISTERS) * limits.warp));
        warps / threads.div_ceil(limits.warp)
    };
    let at_ease = groups_with(held * 5 / 4 + sums + SPARE_REGISTERS);
    let squeezed = match groups_with(held + sums + LEAST_SPARE_REGISTERS) {
        _ if task.loads_columns => 0,
        // Chains and loads in several rounds spill, which only a second work group makes up for.
        1 if legs.len() > 1 || legs[0].stages[0].rounds(legs[0].lines, threads) > 1 => 0,
        groups => groups.min(2),
    };
    [at_ease, at_ease.max(squeezed)]
}

/// The work groups of a kernel that a compute unit holds at once.
pub(crate) fn resident_groups(legs: &[Fitted], limits: &Limits) -> usize {
    let ([_, by_registers], by_shared) =
        (groups_by_registers(legs, limits), limits.unit_shared_bytes / (shared_bytes(legs) + 1024));
    by_registers.min(limits.unit_threads / legs[0].threads).min(by_shared.max(1)).min(limits.unit_groups)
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

/// What a leg does for each of its elements.
struct Work {
    /// In copies.
    memory: f64,
    instructions: f64,
    /// To shared memory and to tables.
    accesses: f64,
}

fn work(leg: &Fitted, limits: &Limits) -> Work {
    let &Fitted { task, stages, lines, threads, split } = leg;
    let elements = leg.elements();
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
    let ends = [&stages[0], &stages[stages.len() - 1]].into_iter().zip(task.reaches).zip(SCATTERED_PENALTIES);
    let mut memory = 0.0;
    for ((stage, reach), scattered) in ends.take(1 + usize::from(task.sinks.stores)) {
        let side_by_side = if task.extent.runs_along_cut { leg.width() } else { lines };
        let run_bytes = if stage.columns { side_by_side } else { stage.count } * task.size;
        match reach {
            Reach::Memory => memory += scatter_penalty(run_bytes, stage.columns) / 2.0,
            // Stores of part of a sector are slow, and each run has one at either end.
            Reach::Ragged => memory += scatter_penalty(run_bytes / 4, stage.columns) / 2.0,
            Reach::Scattered => memory += scattered / 2.0,
            // The rows of a block are not padded, so short runs of them share banks.
            Reach::Block { .. } if !stage.columns => accesses += (BANK_BYTES as f64 / run_bytes as f64 - 1.0).max(0.0),
            Reach::Block { .. } => {}
        }
    }
    // A convolution in one kernel neither loads nor stores its padding, which is half of it.
    let memory = if task.method == Method::Bluestein && task.products > 0 { memory / 2.0 } else { memory };
    Work { memory, instructions: arithmetic, accesses }
}

/// What counting does not see, as a factor on a leg's time.
fn penalty(leg: &Fitted, limits: &Limits) -> f64 {
    let &Fitted { task, stages, lines, threads, .. } = leg;
    let first_rounds = stages[0].rounds(lines, threads);
    let permuting = if task.method == Method::Rader { RADER_PENALTY + first_rounds as f64 / 100.0 } else { 1.0 };
    let has_short_rows = stages[0].width == 32 && stages[0].count < limits.warp;
    let has_hook = match task.method {
        Method::Hook | Method::RealHook => task.products > 0,
        Method::Stockham => task.products >= 4 || (task.unfold.is_some() && (task.products > 0 || has_short_rows)),
        _ => false,
    };
    let crowded = if has_hook && !task.loads_columns && leg.values(&stages[0]) > 16 { CROWDED_PENALTY } else { 1.0 };
    // A leg of a chain has the threads that suit the others, and may leave many of them idle.
    let resident = task.block_pitch().map(|_| resident_groups(&[*leg], limits).max(1));
    let underused = resident.map_or(1.0, |resident| {
        let in_unit = |threads: usize| (resident * threads).min(BUSY_THREADS) as f64;
        let of_stage = |stage: &Stage| in_unit(threads) / in_unit(threads.min(stage.count * lines));
        stages.iter().map(of_stage).sum::<f64>() / stages.len() as f64
    });
    let is_uneven = |stage: &Stage| stage.rounds(lines, threads) > 1 && !(stage.count * lines).is_multiple_of(threads);
    let uneven = if resident.is_some_and(|groups| groups <= FEW_GROUPS) && stages.iter().any(is_uneven) {
        UNEVEN_PENALTY
    } else {
        1.0
    };
    permuting * crowded * underused * uneven
}

/// The times of memory, of arithmetic and of the on-chip pipe, in copies of the leg's elements.
fn times(leg: &Fitted, limits: &Limits) -> [f64; 3] {
    let (Work { memory, instructions, accesses }, size) = (work(leg, limits), leg.task.size as f64);
    let cycles_per_copy = 2.0 * size * limits.unit_cycles_per_byte();
    let lanes = limits.unit_lanes as f64 / if size > 8.0 { limits.double_slowdown as f64 } else { 1.0 };
    let cycles = [instructions / (INSTRUCTION_SHARE * lanes), accesses * size / SHARED_BYTES_PER_CYCLE];
    let penalty = penalty(leg, limits);
    [memory, cycles[0] / cycles_per_copy, cycles[1] / cycles_per_copy].map(|time| time * penalty)
}

/// The time of a leg if nothing overlapped.
pub(super) fn busy_time(leg: &Fitted, limits: &Limits) -> f64 {
    times(leg, limits).iter().sum()
}

/// The time of a kernel with these legs, in copies of the first one's elements. `None` if it does not fit the device.
pub(super) fn score(legs: &[Fitted], limits: &Limits) -> Option<f64> {
    let (first, resident) = (&legs[0], resident_groups(legs, limits));
    let code = |leg: &Fitted| work(leg, limits).instructions * leg.elements() / leg.threads as f64;
    let is_too_long = legs.len() > 1 && legs.iter().map(code).sum::<f64>() > MAX_CHAIN_INSTRUCTIONS;
    if resident == 0 || shared_bytes(legs) > limits.shared_bytes || is_too_long {
        return None;
    }
    let mut all = [0.0; 3];
    for leg in legs {
        let weight = leg.elements() / first.elements();
        all.iter_mut().zip(times(leg, limits)).for_each(|(sum, time)| *sum += weight * time);
    }
    let longest = all.into_iter().fold(0.0, f64::max);
    let total: f64 = all.iter().sum();
    // The part of the shorter times that the longest does not hide.
    let exposed = 0.06 + 0.3 / resident as f64;
    // Too few bytes in flight leave memory idle, and a tile that hangs over the end wastes its rest.
    let elements = legs.iter().map(Fitted::elements).fold(0.0, f64::max);
    let starved = (32768.0 / (resident as f64 * elements * first.task.size as f64)).max(1.0);
    let overhang = first.task.extent.places.map_or(1.0, |all| all.next_multiple_of(first.width()) as f64 / all as f64);
    let squeezed = if resident > groups_by_registers(legs, limits)[0] { SQUEEZED_PENALTY } else { 1.0 };
    Some((longest + exposed * (total - longest)) * squeezed * starved * overhang.sqrt())
}

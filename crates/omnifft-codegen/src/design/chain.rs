//! Fits several legs to one kernel.
//!
//! A work group takes a few blocks through every leg. Each leg has all their values in registers between its load and its
//! store, so one array in shared memory serves for its exchanges and for handing the blocks on.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use super::geometry::{Rankings, has_room, radix_choices, team_sizes, widths};
use super::pass::{Geometry, Stage, Workload};
use super::score::{Fitted, busy_time, score};
use super::search::{self, LAUNCH_COST, Rank};
use super::transform::{LineTransform, OperandLayout};
use super::{Design, Leg};
use crate::Limits;

const TOO_LARGE: &str = "no work group has room to take its transforms in one pass";

/// What the legs of a chain have in common.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    /// Which of the outer loops tiles are cut from, and whether blocks lie closer along it than their own elements do.
    pub cut: usize,
    pub interleave: bool,
    /// The complex values that each has room for in shared memory. It is odd, so that neighbours start in different banks.
    pub pitch: usize,
}

impl Blocks {
    fn new(transforms: &[Arc<LineTransform>]) -> Self {
        let (first, last) = (&transforms[0], &transforms[transforms.len() - 1]);
        let closest = |transform: &LineTransform, operand: &OperandLayout| {
            let stride = |at: usize| operand.strides[at].unsigned_abs();
            let moving = (0..operand.strides.len()).filter(|&at| stride(at) > 0);
            let closest = moving.rev().min_by_key(|&at| stride(at))?;
            transform.outer.iter().position(|&at| at == closest)
        };
        let across = closest(last, &last.output).or_else(|| closest(first, &first.input));
        let longest = (0..first.outer.len()).max_by_key(|&number| first.batch[first.outer[number]]);
        let bytes = transforms.iter().filter_map(|transform| transform.output.block_bytes).max().unwrap_or(0);
        Self {
            cut: across.or(longest).unwrap_or(0),
            interleave: across.is_some(),
            pitch: bytes.div_ceil(first.precision.complex().size()) | 1,
        }
    }
}

/// The chain of this rank. Its legs always have their best methods, so only the geometry counts.
pub(super) fn design(transforms: &[Arc<LineTransform>], limits: &Limits, rank: Rank) -> Result<Design, String> {
    static KNOWN: LazyLock<Rankings<Vec<Workload>, Vec<Geometry>>> = LazyLock::new(Rankings::new);
    let blocks = Blocks::new(transforms);
    if blocks.pitch > limits.shared_bytes / transforms[0].precision.complex().size() {
        return Err(TOO_LARGE.into());
    }
    let leg = |transform| search::leg(transform, Some(blocks), limits, Rank::BEST).ok();
    let mut legs: Vec<Leg> = transforms.iter().map(leg).collect::<Option<_>>().ok_or(TOO_LARGE)?;
    let tasks = Vec::from_iter(legs.iter().map(|leg| leg.passes[0].task));
    let found = KNOWN.get(&tasks, limits, rank.geometry, || candidates(&tasks, limits));
    let (geometries, cost) = found.ok_or(TOO_LARGE)?;
    legs.iter_mut().zip(geometries).for_each(|(leg, geometry)| leg.passes[0].geometry = geometry);
    Ok(Design { cost: cost * tasks[0].len as f64 / legs[0].n as f64 + LAUNCH_COST, legs })
}

/// An error if the legs of a plain transform would be faster with memory between them.
pub(super) fn check_gain(chain: &Design, limits: &Limits) -> Result<(), String> {
    let apart = |leg: &Leg| {
        let mut transform = LineTransform::clone(&leg.transform);
        transform.outer = (0..transform.batch.len()).collect();
        [transform.input.block_bytes, transform.output.block_bytes] = [None; 2];
        Design::ranked(&[Arc::new(transform)], limits, Rank::BEST).map(|alone| alone.seconds(limits))
    };
    match chain.legs.iter().map(apart).sum::<Result<f64, _>>() {
        Ok(apart) if apart < chain.seconds(limits) => Err("it is faster one axis at a time".into()),
        _ => Ok(()),
    }
}

/// The orders of radices for `task`, with their stages. Rising ones may suit the way in which it reads a block.
fn orders(task: &Workload) -> Vec<(Vec<usize>, Vec<Stage>)> {
    let falling = radix_choices(task);
    let rising = falling.iter().map(|radices| Vec::from_iter(radices.iter().copied().rev()));
    let rising = Vec::from_iter(rising.filter(|radices| !falling.contains(radices)));
    falling.into_iter().chain(rising).map(|radices| (radices.clone(), task.stages(&radices))).collect()
}

/// For each number of blocks and of threads that fits, the best geometry of each leg, and the cost of all.
fn candidates(tasks: &[Workload], limits: &Limits) -> Vec<(Vec<Geometry>, f64)> {
    let (orders, mut found) = (Vec::from_iter(tasks.iter().map(orders)), Vec::new());
    let legs = || tasks.iter().zip(&orders);
    for width in widths(&tasks[0], limits) {
        let sizes = legs().flat_map(|(task, orders)| {
            orders.iter().flat_map(move |(radices, _)| team_sizes(task, radices, width * task.extent.depth, limits))
        });
        for threads in BTreeSet::from_iter(sizes) {
            let best = legs().map(|(task, orders)| {
                let lines = width * task.extent.depth;
                let fitting = orders.iter().filter(|(_, stages)| has_room(task, stages, lines, threads));
                let fitted =
                    fitting.map(|(radices, stages)| (radices, Fitted { task, stages, lines, threads, split: false }));
                fitted.min_by(|a, b| busy_time(&a.1, limits).total_cmp(&busy_time(&b.1, limits)))
            });
            let Some((radices, fitted)) = best.collect::<Option<(Vec<_>, Vec<_>)>>() else { continue };
            let geometry = |(radices, own): (&Vec<usize>, &Fitted)| own.geometry(radices);
            found.extend(
                score(&fitted, limits).map(|cost| (radices.into_iter().zip(&fitted).map(geometry).collect(), cost)),
            );
        }
    }
    found
}

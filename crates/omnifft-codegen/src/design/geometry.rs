//! Enumerates the ways to fit a task to a work group.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use omnifft_core::internal::prime_factors;
use parking_lot::Mutex;

use super::MAX_PRIME;
use super::pass::{Geometry, Stage, Workload};
use super::score::{Fitted, score};
use crate::Limits;

/// How many geometries of a task are kept.
const RANKED: usize = 24;

/// The bytes of values that a thread may hold: 68 registers.
const MAX_THREAD_BYTES: usize = 272;

/// Every way to write `len` as at most `stages` falling radices, none above `largest`.
fn factorisations(len: usize, largest: usize, stages: u32, allowed: &impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    if len == 1 {
        return vec![Vec::new()];
    }
    let fits = |&radix: &usize| len.is_multiple_of(radix) && radix.saturating_pow(stages) >= len && allowed(radix);
    let rests = |radix: usize| factorisations(len / radix, radix, stages - 1, allowed).into_iter();
    let with_rest = |radix: usize| rests(radix).map(move |rest| [vec![radix], rest].concat());
    (2..=largest).rev().filter(fits).flat_map(with_rest).collect()
}

/// The orders of radices worth scoring: those with the fewest stages, or with one more.
pub(super) fn radix_choices(task: &Workload) -> Vec<Vec<usize>> {
    let allowed = |radix: usize| radix * task.size <= MAX_THREAD_BYTES || prime_factors(radix).len() == 1;
    let with = |stages| factorisations(task.len, MAX_PRIME + 1, stages, &allowed);
    let fewest = (1..=task.len.ilog2()).find(|&stages| !with(stages).is_empty());
    fewest.map_or(Vec::new(), |stages| with(stages + 1))
}

/// The numbers of places that a tile might have.
pub(super) fn widths(task: &Workload, limits: &Limits) -> impl Iterator<Item = usize> {
    let most_lines = (MAX_THREAD_BYTES / task.size).max(MAX_PRIME) * limits.threads / task.len;
    let most = (most_lines / task.extent.depth).min(task.extent.places.map_or(usize::MAX, |places| 2 * places - 1));
    (0..=8).map(|power| 1 << power).take_while(move |&width| width <= most)
}

/// As many threads as take the items of one of the stages in one, two or three rounds. The legs of a chain must agree on
/// their threads, and so get one more choice.
pub(super) fn team_sizes(task: &Workload, radices: &[usize], lines: usize, limits: &Limits) -> BTreeSet<usize> {
    let items = radices.iter().map(|radix| lines * task.len / radix);
    let most_rounds = 3 + usize::from(task.block_pitch().is_some());
    let sizes = items.flat_map(|items| (1..=most_rounds).map(move |rounds| items.div_ceil(rounds)));
    sizes.map(|size| size.next_multiple_of(limits.warp).min(limits.threads)).collect()
}

/// Whether each thread's values fit its registers. Those of one butterfly always count as fitting.
pub(super) fn has_room(task: &Workload, stages: &[Stage], lines: usize, threads: usize) -> bool {
    let most_values = stages.iter().map(|stage| stage.width).fold(MAX_THREAD_BYTES / task.size, usize::max);
    stages.iter().all(|stage| stage.rounds(lines, threads) * stage.width <= most_values + 2)
}

/// Every geometry that fits the device, with its cost.
fn candidates(task: &Workload, limits: &Limits) -> Vec<(Geometry, f64)> {
    let mut found = Vec::new();
    if task.len * task.size / 2 > limits.shared_bytes {
        return found;
    }
    for radices in radix_choices(task) {
        let stages = &task.stages(&radices);
        for lines in widths(task, limits).map(|width| width * task.extent.depth) {
            let sizes = team_sizes(task, &radices, lines, limits).into_iter();
            for threads in sizes.filter(|&threads| has_room(task, stages, lines, threads)) {
                // A block needs all the room that splitting would save.
                for split in [false, true].into_iter().filter(|&split| !split || task.block_pitch().is_none()) {
                    let fitted = Fitted { task, stages, lines, threads, split };
                    if let Some(cost) = score(&[fitted], limits) {
                        found.push((fitted.geometry(&radices), cost));
                        // Splitting only pays where it makes room.
                        if lines * task.len * task.size * 8 <= limits.shared_bytes {
                            break;
                        }
                    }
                }
            }
        }
    }
    found
}

/// The cheapest geometries of a task, with their costs.
type Ranking<G> = Arc<[(G, f64)]>;

/// A design weighs the same task many times, and is itself made several times for one plan, so the answers are kept.
pub(super) struct Rankings<Task, G>(Mutex<LruCache<(Task, Limits), Ranking<G>>>);

impl<Task: Clone + Eq + Hash, G: Clone> Rankings<Task, G> {
    pub fn new() -> Self {
        const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
        Self(Mutex::new(LruCache::new(CAPACITY)))
    }

    /// The candidate of this rank by cost, or else the last.
    pub fn get(
        &self,
        task: &Task,
        limits: &Limits,
        rank: usize,
        candidates: impl FnOnce() -> Vec<(G, f64)>,
    ) -> Option<(G, f64)> {
        let key = (task.clone(), *limits);
        let known = self.0.lock().get(&key).cloned();
        let ranking = known.unwrap_or_else(|| {
            let mut found = candidates();
            found.sort_by(|a, b| a.1.total_cmp(&b.1));
            let ranking: Ranking<G> = found.into_iter().take(RANKED).collect();
            self.0.lock().put(key, ranking.clone());
            ranking
        });
        ranking.get(rank).or(ranking.last()).cloned()
    }
}

/// The geometry of this rank by cost, or else the last that fits.
pub(super) fn ranked(task: &Workload, limits: &Limits, rank: usize) -> Option<(Geometry, f64)> {
    static KNOWN: LazyLock<Rankings<Workload, Geometry>> = LazyLock::new(Rankings::new);
    KNOWN.get(task, limits, rank, || candidates(task, limits))
}

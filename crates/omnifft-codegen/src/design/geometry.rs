//! Enumerates the ways to fit a task to a work group.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use omnifft_core::internal::prime_factors;
use parking_lot::Mutex;

use super::MAX_PRIME;
use super::pass::{Geometry, Workload};
use super::score::score;
use crate::Limits;

/// The cheapest geometries of a task, with their costs.
type Ranking = Arc<[(Geometry, f64)]>;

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
fn radix_choices(task: &Workload) -> Vec<Vec<usize>> {
    let allowed = |radix: usize| radix * task.size <= MAX_THREAD_BYTES || prime_factors(radix).len() == 1;
    let with = |stages| factorisations(task.len, MAX_PRIME + 1, stages, &allowed);
    let fewest = (1..=task.len.ilog2()).find(|&stages| !with(stages).is_empty());
    fewest.map_or(Vec::new(), |stages| with(stages + 1))
}

/// Every geometry that fits the device, with its cost.
fn candidates(task: &Workload, limits: &Limits) -> Vec<(Geometry, f64)> {
    let mut found = Vec::new();
    if task.len * task.size / 2 > limits.shared_bytes {
        return found;
    }
    for radices in radix_choices(task) {
        let stages = task.stages(&radices);
        let most_values = (MAX_THREAD_BYTES / task.size).max(radices[0]);
        let widths = (0..=8).map(|power| 1 << power).take_while(|&lines| lines < 2 * task.lines);
        for lines in widths.take_while(|lines| lines * task.len <= most_values * limits.threads) {
            // As many threads as take the items of one of the stages in one, two or three rounds.
            let items = radices.iter().map(|radix| lines * task.len / radix);
            let sizes = items.flat_map(|items| [1, 2, 3].map(|rounds| items.div_ceil(rounds)));
            for threads in BTreeSet::from_iter(sizes.map(|size| size.next_multiple_of(limits.warp).min(limits.threads)))
            {
                if stages.iter().any(|stage| stage.rounds(lines, threads) * stage.width > most_values + 2) {
                    continue;
                }
                for split in [false, true] {
                    let mut geometry = Geometry { radices: Vec::new(), lines, threads, split };
                    if let Some(cost) = score(task, &stages, &geometry, limits) {
                        geometry.radices.clone_from(&radices);
                        found.push((geometry, cost));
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

/// The geometry of this rank by cost, or else the last that fits. A design weighs the same task many
/// times, and is itself made several times for one plan, so the answers are kept.
pub(crate) fn ranked(task: &Workload, limits: &Limits, rank: usize) -> Option<(Geometry, f64)> {
    const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
    static KNOWN: LazyLock<Mutex<LruCache<(Workload, Limits), Ranking>>> =
        LazyLock::new(|| Mutex::new(LruCache::new(CAPACITY)));
    let known = KNOWN.lock().get(&(*task, *limits)).cloned();
    let ranking = known.unwrap_or_else(|| {
        let mut found = candidates(task, limits);
        found.sort_by(|a, b| a.1.total_cmp(&b.1));
        let ranking: Ranking = found.into_iter().take(RANKED).collect();
        KNOWN.lock().put((*task, *limits), ranking.clone());
        ranking
    });
    ranking.get(rank).or(ranking.last()).cloned()
}

//! Chooses chunks that fit, and takes them through the devices.
#![allow(unsafe_code)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Batch, Chunk, Streamer};
use crate::launch::{Task, program_for_copies, run_copied};
use crate::memory::{Access, Operand, Staged};
use crate::runtime::{Explanation, LANES, MIN_LANES, Scheme, record, unrecorded};
use crate::support::threads::{cores, in_parallel};
use crate::{Error, Result};

/// A chunk's operands take about this much. More would leave less to overlap, and less would waste transfers.
const CHUNK_BYTES: usize = 32 << 20;

/// Whether so much host data goes each way that uploads and downloads are worth overlapping. A call in place would lose that
/// gain to its backup.
pub(in crate::launch) fn goes_both_ways(operands: &[Operand<'_>]) -> bool {
    let bytes = |wanted: Access| {
        let of_operand = |operand: &Operand<'_>| match *operand {
            Operand::Array(view, access) if access == wanted && view.is_on_host() && !view.is_stand_in() => {
                view.staged_bytes(access)
            }
            _ => 0,
        };
        operands.iter().map(of_operand).fold(0, usize::saturating_add)
    };
    bytes(Access::Read).min(bytes(Access::Write)) >= CHUNK_BYTES && bytes(Access::Update) == 0
}

/// How a batch is taken.
pub(super) struct Chunking {
    shape: Vec<usize>,
    /// The lanes in use on each device.
    lanes: usize,
    /// The steps of a chunk on each device.
    steps: Vec<Explanation>,
}

/// A chunking, or else the bytes that the smallest one would need.
pub(super) type Fit = Result<Chunking, usize>;

/// What the pool makes of a request.
fn pooled(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { bytes.saturating_add(bytes / 8 + 256) }
}

/// The device memory for the operands that are `shared`, or else for one chunk of the others.
fn device_bytes(batch: &Batch<'_>, chunk_shape: &[usize], shared: bool) -> usize {
    let parts = batch.parts(&batch.chunk(chunk_shape, 0));
    let bytes = |number: usize| match (batch.operands[number], &parts[number]) {
        (Operand::Array(_, access), Some(part)) if batch.shared(number).is_some() == shared => {
            part.staged_bytes(access)
        }
        _ => 0,
    };
    (0..parts.len()).map(bytes).map(pooled).fold(0, usize::saturating_add)
}

impl Streamer<'_> {
    /// Chunks of this shape within `budget`, on as many lanes as fit, up to `max_lanes`.
    fn fit(
        &self,
        task: &dyn Task,
        batch: &Batch<'_>,
        shape: Vec<usize>,
        max_lanes: usize,
        budget: usize,
    ) -> Result<Fit> {
        let (shared_bytes, chunk_bytes) = (device_bytes(batch, &shape, true), device_bytes(batch, &shape, false));
        let least = shared_bytes.saturating_add(chunk_bytes).saturating_add(task.least_scratch());
        if least > budget {
            return Ok(Err(least));
        }
        let chunk = batch.chunk(&shape, 0);
        let parts = batch.parts(&chunk);
        let (mut program_bytes, mut steps) = (0, Vec::new());
        for lane in self.scheme.lanes()?.iter().step_by(LANES) {
            let program =
                match program_for_copies(lane, task, &batch.operands_of(&chunk, &parts), |view| !view.lives_on(lane)) {
                    Err(Error::OutOfMemory { bytes, .. }) => return Ok(Err(least.saturating_add(bytes))),
                    program => program?,
                };
            program_bytes = program_bytes.max(program.scratch_bytes + program.table_bytes);
            steps.push(program.explanation.on(lane));
        }
        let lane_bytes = chunk_bytes.saturating_add(pooled(program_bytes));
        Ok(match ((budget - shared_bytes) / lane_bytes.max(1)).min(max_lanes) {
            0 => Err(shared_bytes.saturating_add(lane_bytes)),
            lanes => Ok(Chunking { shape, lanes, steps }),
        })
    }

    /// The largest chunks that leave room for a few lanes, or else the whole batch if it fits one device and chunks gain nothing.
    pub(super) fn choose_chunks(&self, task: &dyn Task, batch: &Batch<'_>) -> Result<Fit> {
        let (budget, devices) = (self.memory_budget, self.scheme.device_count());
        let all_bytes = device_bytes(batch, &batch.shape, false).max(1);
        let wanted = batch.rows() as u128 * CHUNK_BYTES.min(budget / MIN_LANES) as u128 / all_bytes as u128;
        let mut rows = wanted.clamp(1, batch.rows().div_ceil(devices) as u128) as usize;
        let overlaps = goes_both_ways(batch.operands) && batch.has_solid_chunks(rows);
        if devices == 1
            && !overlaps
            && let Ok(whole) = self.fit(task, batch, batch.shape.clone(), 1, budget)?
        {
            return Ok(Ok(whole));
        }
        let lanes = (cores() / devices).clamp(MIN_LANES, LANES);
        loop {
            match self.fit(task, batch, batch.chunk_shape(rows), lanes, budget)? {
                Ok(chunking) if chunking.lanes >= MIN_LANES => return Ok(Ok(chunking)),
                last if rows == 1 => return Ok(last),
                _ => rows /= 2,
            }
        }
    }

    /// Runs a batch whose rows cannot be split. If one seems too large, only a limit of the user's stops it from trying.
    ///
    /// # Safety
    ///
    /// As for [`run_chunks`](Self::run_chunks).
    pub(super) unsafe fn stream_whole_rows(&self, task: &dyn Task, batch: &Batch<'_>) -> Result<()> {
        let is_unlimited = self.scheme.memory_limit().is_none() && self.memory_budget == self.scheme.memory_budget();
        let chunking = match self.choose_chunks(task, batch)? {
            Err(_) if is_unlimited => self.fit(task, batch, batch.chunk_shape(1), 1, usize::MAX)?,
            chunking => chunking,
        };
        // SAFETY: the batch is the caller's.
        unsafe { self.run_chunks(task, batch, &chunking.map_err(|bytes| self.over_budget(bytes))?) }
    }

    /// Runs every chunk. They go to the devices in turn, so that a second run gives the same bits.
    ///
    /// # Safety
    ///
    /// The outputs must be the caller's to write. One may overlap an input only on the host, and row by row.
    pub(super) unsafe fn run_chunks(&self, task: &dyn Task, batch: &Batch<'_>, chunking: &Chunking) -> Result<()> {
        let chunks: usize = batch.shape.iter().zip(&chunking.shape).map(|(len, each)| len.div_ceil(*each)).product();
        let (lanes, devices) = (self.scheme.lanes()?, self.scheme.device_count().min(chunks));
        chunking.steps[..devices].iter().for_each(|steps| record(|| steps.clone()));
        if chunks > 1 {
            let (scheme, rows, each) = (&self.scheme, batch.rows(), chunking.shape.iter().product::<usize>());
            self.note(format!("the data is on the host, {rows} rows go through {scheme} in {chunks} chunks of {each}"));
        } else if self.scheme.device_count() > 1 {
            self.note(format!("a call has nothing to share out, it runs on {}", lanes[0]));
        }
        if self.is_dry_run {
            return Ok(());
        }
        if chunks > 1 {
            self.keep_input()?;
        }
        lanes.iter().for_each(|lane| self.trim_pool(lane));
        let stage_shared = |device: usize| {
            let shared = (0..batch.operands.len()).map(|number| batch.shared(number));
            shared
                .map(|view| view.map(|view| Staged::new(&lanes[device * LANES], view, Access::Read)).transpose())
                .collect()
        };
        let outcome = (0..devices).map(stage_shared).collect::<Result<Vec<Vec<_>>>>().and_then(|shared| {
            let workers = (devices * chunking.lanes).min(chunks);
            let failed = AtomicBool::new(false);
            in_parallel(workers, workers, &|worker| {
                let device = worker % devices;
                let lane = &lanes[device * LANES + worker / devices];
                let numbers = (worker..chunks).step_by(workers).take_while(|_| !failed.load(Relaxed));
                let own_chunks = numbers.map(|number| batch.chunk(&chunking.shape, number));
                // SAFETY: the outputs are the caller's to write, and each chunk goes to one worker.
                let outcome = unrecorded(|| unsafe { self.work(task, batch, lane, &shared[device], own_chunks) });
                failed.fetch_or(outcome.is_err(), Relaxed);
                // Lanes write to parts of one array at once, which its own ordering of queues cannot follow.
                outcome.and(lane.synchronize())
            })
        });
        lanes.iter().for_each(|lane| self.trim_pool(lane));
        // A lane on another device writes a strided part of an array through that array's own queue.
        let owners = batch.operands.iter().filter_map(|operand| match operand {
            Operand::Array(view, Access::Write | Access::Update) => view.device(),
            _ => None,
        });
        outcome.map(drop).and(owners.into_iter().try_for_each(Scheme::synchronize))
    }

    /// Takes `chunks` through one lane, on whose device the `shared` operands are already.
    ///
    /// # Safety
    ///
    /// As for [`run_chunks`](Self::run_chunks), and no other thread may have these chunks.
    unsafe fn work(
        &self,
        task: &dyn Task,
        batch: &Batch<'_>,
        lane: &Scheme,
        shared: &[Option<Staged<'_>>],
        chunks: impl Iterator<Item = Chunk>,
    ) -> Result<()> {
        let mut last_shape = None;
        for chunk in chunks {
            if last_shape.replace(chunk.shape.clone()).is_some_and(|last| last != chunk.shape) {
                self.trim_pool(lane);
            }
            let parts = batch.parts(&chunk).into_iter().zip(shared);
            let parts = Vec::from_iter(parts.map(|(part, whole)| whole.as_ref().map(Staged::view).or(part)));
            // SAFETY: these rows of the outputs are this thread's alone, and any that overlap an input are copied.
            unsafe { run_copied(lane, task, &batch.operands_of(&chunk, &parts))? };
        }
        Ok(())
    }

    /// Under a limit, a pool may hold only what the next chunk takes again.
    fn trim_pool(&self, lane: &Scheme) {
        if self.scheme.memory_limit().is_some() {
            lane.own_stream().release_idle();
        }
    }
}

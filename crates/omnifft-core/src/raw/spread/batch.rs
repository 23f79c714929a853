//! Cuts operands into pieces that fit, and takes them through the devices.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::{Streamer, stand_in};
use crate::fusion::rows::Cut;
use crate::raw::memory::Access;
use crate::raw::transfer::{Staged, staged_bytes, staged_layout};
use crate::raw::view::RawView;
use crate::scheme::LANES;
use crate::{Error, Explanation, Result, Scheme, explain};

/// A piece's operands take about this much. More would leave less to overlap, and less would waste transfers.
const PIECE_BYTES: usize = 32 << 20;

/// What is done to each piece. Its views are those of the batch's operands, in order.
pub(super) trait Task: Sync {
    /// Plans for views that lie like these, and gives the scratch and the tables that a run takes, and its steps.
    fn prepare(&self, lane: &Scheme, views: &[RawView<'_>]) -> Result<(usize, Explanation)>;

    /// Scratch that is sure to be needed, so that nothing is planned that could not run.
    fn least_scratch(&self) -> usize {
        0
    }

    /// Queues the piece that starts at the rows `first`.
    ///
    /// # Safety
    ///
    /// The views must be on the lane's device, and the outputs among them the caller's to write.
    unsafe fn run(&self, lane: &Scheme, views: &[RawView<'_>], first: &[usize]) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Input,
    Output,
    /// An output that is also read.
    Both,
}

pub(super) struct Operand<'a> {
    pub view: RawView<'a>,
    pub role: Role,
    /// For each axis of the batch. An output has them all.
    pub cuts: Vec<Option<Cut>>,
}

impl<'a> Operand<'a> {
    fn access(&self) -> Access {
        if self.role == Role::Input { Access::Read } else { Access::Write }
    }

    /// Whether every piece reads all of it.
    fn is_shared(&self) -> bool {
        self.role == Role::Input && self.cuts.iter().all(Option::is_none)
    }

    /// The part for `lens` rows from `first` on.
    pub fn piece(&self, first: &[usize], lens: &[usize]) -> RawView<'a> {
        let (mut layout, mut offset) = (self.view.layout.as_ref().clone(), 0);
        for ((cut, &first), &rows) in self.cuts.iter().zip(first).zip(lens) {
            if let Some(cut) = cut {
                offset += (first * cut.hop) as isize * layout.strides[cut.axis];
                layout.shape[cut.axis] = cut.span(rows);
            }
        }
        self.view.rearranged(offset, layout)
    }
}

/// Operands whose rows are independent along some axes, none of which is empty. The last operand is an output.
pub(super) struct Batch<'a> {
    pub shape: Vec<usize>,
    pub operands: Vec<Operand<'a>>,
}

/// How a batch is taken.
pub(super) struct Tiling {
    piece: Vec<usize>,
    /// The queues in use on each device.
    lanes: usize,
    /// The steps of a piece on each device.
    steps: Vec<Explanation>,
}

/// What the pool makes of a request.
fn pooled(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { bytes.saturating_add(bytes / 8 + 256) }
}

impl Batch<'_> {
    pub fn rows(&self) -> usize {
        self.shape.iter().product()
    }

    /// The shape of even pieces with at most `rows` rows, which are whole along the axes that are closest in memory.
    fn piece(&self, mut rows: usize) -> Vec<usize> {
        let (output, mut piece) = (&self.operands[self.operands.len() - 1], self.shape.clone());
        let mut axes = Vec::from_iter(0..piece.len());
        axes.sort_by_key(|&axis| {
            Reverse(output.cuts[axis].map(|cut| output.view.layout.strides[cut.axis].unsigned_abs()))
        });
        for axis in axes.into_iter().rev() {
            piece[axis] = self.shape[axis].div_ceil(self.shape[axis].div_ceil(rows));
            rows = (rows / self.shape[axis]).max(1);
        }
        piece
    }

    /// The device memory for the operands that are `shared`, or else for one piece of the others.
    fn bytes(&self, piece: &[usize], shared: bool) -> usize {
        let operands = self.operands.iter().filter(|operand| operand.is_shared() == shared);
        let sizes =
            operands.map(|operand| staged_bytes(&operand.piece(&vec![0; piece.len()], piece), operand.access()));
        sizes.map(pooled).fold(0, usize::saturating_add)
    }

    /// The first rows and the shape of piece `number`.
    pub fn locate(&self, piece: &[usize], mut number: usize) -> [Vec<usize>; 2] {
        let (mut first, mut lens) = (piece.to_vec(), piece.to_vec());
        for axis in (0..piece.len()).rev() {
            let count = self.shape[axis].div_ceil(piece[axis]);
            first[axis] = number % count * piece[axis];
            lens[axis] = piece[axis].min(self.shape[axis] - first[axis]);
            number /= count;
        }
        [first, lens]
    }

    /// Pieces of this shape with as many lanes as fit, up to `lanes`. If none does, the bytes that one would need.
    fn fit(
        &self,
        team: &[Scheme],
        task: &dyn Task,
        piece: Vec<usize>,
        lanes: usize,
        room: usize,
    ) -> Result<Result<Tiling, usize>> {
        let (shared, operands) = (self.bytes(&piece, true), self.bytes(&piece, false));
        let least = shared.saturating_add(operands).saturating_add(task.least_scratch());
        if least > room {
            return Ok(Err(least));
        }
        let staged = |operand: &Operand<'_>| {
            let view = operand.piece(&vec![0; piece.len()], &piece);
            stand_in(staged_layout(&view.layout, operand.access()), view.dtype)
        };
        let views: Vec<_> = self.operands.iter().map(staged).collect();
        let prepared = team.iter().step_by(LANES).map(|lane| task.prepare(lane, &views)).collect::<Result<Vec<_>>>();
        let (scratch, steps): (Vec<_>, _) = match prepared {
            Err(Error::OutOfMemory { bytes, .. }) => return Ok(Err(least.saturating_add(bytes))),
            prepared => prepared?.into_iter().unzip(),
        };
        let each = operands.saturating_add(pooled(scratch.into_iter().max().unwrap_or(0)));
        Ok(match ((room - shared) / each.max(1)).min(lanes) {
            0 => Err(shared.saturating_add(each)),
            lanes => Ok(Tiling { piece, lanes, steps }),
        })
    }

    /// Takes one piece through a lane.
    unsafe fn work(
        &self,
        lane: &Scheme,
        task: &dyn Task,
        shared: &[Option<Staged<'_>>],
        [first, lens]: &[Vec<usize>; 2],
    ) -> Result<()> {
        let pieces: Vec<_> = self.operands.iter().map(|operand| operand.piece(first, lens)).collect();
        let whole: Vec<_> = shared.iter().map(|staged| staged.as_ref().map(Staged::view)).collect();
        let stage = |index: usize| match self.operands[index].role {
            Role::Input => Staged::input(lane, whole[index].as_ref().unwrap_or(&pieces[index])),
            role => Staged::output(lane, &pieces[index], role == Role::Both),
        };
        let staged = (0..pieces.len()).map(stage).collect::<Result<Vec<_>>>()?;
        let written = |(staged, operand): (Staged<'_>, &Operand<'_>)| match operand.role {
            Role::Input => Ok(()),
            // SAFETY: the caller's promise, and no other piece has these rows.
            _ => unsafe { staged.write_back() },
        };
        // SAFETY: the views are staged, and the caller may write the outputs.
        unsafe { task.run(lane, &staged.iter().map(Staged::view).collect::<Vec<_>>(), first)? };
        staged.into_iter().zip(&self.operands).try_for_each(written)
    }
}

impl Streamer<'_> {
    /// How to take `batch`, or else the bytes that one row needs.
    pub(super) fn tile(&self, batch: &Batch<'_>, task: &dyn Task) -> Result<Result<Tiling, usize>> {
        let room = self.room;
        let (team, devices, all) = (self.scheme.lanes()?, self.scheme.device_count(), batch.rows());
        if devices == 1
            && let Ok(whole) = batch.fit(&team, task, batch.shape.clone(), 1, room)?
        {
            return Ok(Ok(whole));
        }
        let wanted =
            all as u128 * PIECE_BYTES.min(room / LANES) as u128 / batch.bytes(&batch.shape, false).max(1) as u128;
        let mut rows = wanted.clamp(1, all.div_ceil(devices) as u128) as usize;
        loop {
            match batch.fit(&team, task, batch.piece(rows), LANES, room)? {
                Ok(tiling) if tiling.lanes == LANES => return Ok(Ok(tiling)),
                last if rows == 1 => return Ok(last),
                _ => rows /= 2,
            }
        }
    }

    /// Runs a batch whose rows cannot be split. If one seems too large, only a limit of the user's stops it from trying.
    ///
    /// # Safety
    ///
    /// As for [`share`](Self::share).
    pub(super) unsafe fn share_rows(&self, batch: &Batch<'_>, task: &dyn Task) -> Result<()> {
        let tiling = match self.tile(batch, task)? {
            Err(_) if self.scheme.memory_limit().is_none() && self.room == self.scheme.memory_budget() => {
                batch.fit(&self.scheme.lanes()?, task, batch.piece(1), 1, usize::MAX)?
            }
            tiling => tiling,
        };
        // SAFETY: the caller's promise.
        unsafe { self.share(batch, task, &tiling.map_err(|bytes| self.over_limit(bytes))?) }
    }

    /// Runs every piece. They go to the devices in turn, so that a second run gives the same bits.
    ///
    /// # Safety
    ///
    /// The outputs must be the caller's to write. One may overlap an input only on the host, and row by row.
    pub(super) unsafe fn share(&self, batch: &Batch<'_>, task: &dyn Task, tiling: &Tiling) -> Result<()> {
        let pieces: usize = batch.shape.iter().zip(&tiling.piece).map(|(len, piece)| len.div_ceil(*piece)).product();
        let (team, devices) = (self.scheme.lanes()?, self.scheme.device_count().min(pieces));
        tiling.steps[..devices].iter().for_each(explain::record_explanation);
        if pieces > 1 {
            let (rows, each) = (batch.rows(), tiling.piece.iter().product::<usize>());
            self.note(format!(
                "the data is on the host, {rows} rows go through {} in {pieces} pieces of {each}",
                self.scheme
            ));
        } else if self.scheme.device_count() > 1 {
            self.note(format!("a call has nothing to share out, it runs on {}", team[0]));
        }
        if self.rehearses {
            return Ok(());
        }
        if pieces > 1 {
            self.keep_input()?;
        }
        // Under a limit, a pool may hold only what the next piece takes again.
        let trim = |lane: &Scheme| self.scheme.memory_limit().inspect(|_| lane.own_stream().release_idle());
        team.iter().for_each(|lane| _ = trim(lane));
        let stage_shared = |device: usize| {
            let operands = batch.operands.iter().map(|operand| operand.is_shared().then_some(&operand.view));
            operands.map(|view| view.map(|view| Staged::input(&team[device * LANES], view)).transpose()).collect()
        };
        let outcome = (0..devices).map(stage_shared).collect::<Result<Vec<Vec<_>>>>().and_then(|shared| {
            let (workers, failed) = ((devices * tiling.lanes).min(pieces), AtomicBool::new(false));
            let work = |worker: usize| {
                let (lane, mut last) = (&team[worker % devices * LANES + worker / devices], tiling.piece.clone());
                let outcome =
                    (worker..pieces).step_by(workers).take_while(|_| !failed.load(Relaxed)).try_for_each(|number| {
                        let place = batch.locate(&tiling.piece, number);
                        if std::mem::replace(&mut last, place[1].clone()) != place[1] {
                            trim(lane);
                        }
                        // SAFETY: the caller's promise.
                        explain::unrecorded(|| unsafe { batch.work(lane, task, &shared[worker % devices], &place) })
                    });
                failed.fetch_or(outcome.is_err(), Relaxed);
                // Lanes write to parts of one array at once, which its own ordering of queues cannot follow.
                outcome.and(lane.synchronize())
            };
            in_parallel(workers, &work)
        });
        team.iter().for_each(|lane| _ = trim(lane));
        // A lane on another device writes a strided part of an array through that array's own queue.
        let outputs = batch.operands.iter().filter(|operand| operand.role != Role::Input);
        outcome.and(outputs.filter_map(|output| output.view.device()).try_for_each(Scheme::synchronize))
    }
}

/// Runs `work` for each number below `workers`, the first on this thread, and so any for which there is no other.
fn in_parallel(workers: usize, work: &(impl Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    thread::scope(|scope| {
        let spawn = |worker| thread::Builder::new().spawn_scoped(scope, move || work(worker)).map_err(|_| worker);
        let others: Vec<_> = (1..workers).map(spawn).collect();
        others.into_iter().fold(work(0), |outcome, other| {
            outcome.and(match other {
                Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(worker) => work(worker),
            })
        })
    })
}

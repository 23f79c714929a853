//! Calls on host data that is shared among several devices, is too large for one, or is large enough to overlap its transfers.
//!
//! The data is cut into *chunks* of its rows. Each is an ordinary copied call on a *lane*, which is one of a few queues
//! on each device. Devices exchange data through the host.
//!
//! - `batch`: the rows of some operands. `chunks`: choosing their size, and running them on threads.
//! - `axes`, `line`: splitting one transform that is too large, axis by axis or as a matrix.
//! - `backup`: undoing a call in place that fails.
#![allow(unsafe_code)]

mod axes;
mod backup;
mod batch;
mod chunks;
mod line;

use self::backup::*;
pub(crate) use self::batch::*;
pub(super) use self::chunks::goes_both_ways;
use self::line::*;
use crate::launch::Task;
use crate::memory::{Access, HostMemory, Operand};
use crate::runtime::{Address, Explanation, Scheme, explain, record, release_plans, unrecorded};
use crate::{Error, Result};

/// How often a call starts again, each time with a quarter of the memory.
const RETRIES: usize = 4;

/// One such call.
#[derive(Clone)]
pub(crate) struct Streamer<'a> {
    scheme: Scheme,
    /// The memory that it may take for each time that a device is named.
    memory_budget: usize,
    /// Whether it is only planned and explained.
    is_dry_run: bool,
    /// For a call in place.
    backup: Option<&'a Backup<'a>>,
}

impl Streamer<'_> {
    fn new(scheme: &Scheme) -> Self {
        Self { scheme: scheme.clone(), memory_budget: scheme.memory_budget(), is_dry_run: false, backup: None }
    }

    /// Streams `task`. After an error, an operand that is updated in place is as it was.
    ///
    /// A device can have less memory free than it has in all. So if it refuses some, the call starts again with less.
    ///
    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    #[inline(never)]
    pub(super) unsafe fn run(scheme: &Scheme, task: &dyn Task, operands: &[Operand<'_>]) -> Result<()> {
        let backup = operands.iter().find_map(|operand| match operand {
            Operand::Array(view, Access::Update) => Some(Backup::new(view)),
            _ => None,
        });
        let mut streamer = Streamer { backup: backup.as_ref(), ..Streamer::new(scheme) };
        let mut retries = 0..RETRIES;
        loop {
            // SAFETY: the operands are the caller's.
            let Err(error) = (unsafe { streamer.stream(task, operands) }) else { return Ok(()) };
            // SAFETY: the backup is of an operand that the caller may write.
            backup.iter().try_for_each(|backup| unsafe { backup.restore() })?;
            if !matches!(error, Error::OutOfMemory { by_device: true, .. }) || retries.next().is_none() {
                return Err(error);
            }
            release_plans(scheme);
            streamer.memory_budget /= 4;
        }
    }

    /// Plans what [`run`](Self::run) would do, and gives its steps.
    pub(super) fn dry_run(scheme: &Scheme, task: &dyn Task, operands: &[Operand<'_>]) -> Result<Explanation> {
        let streamer = Self { is_dry_run: true, ..Self::new(scheme) };
        // SAFETY: a dry run writes no operand.
        let (outcome, explanation) = unrecorded(|| explain(|| unsafe { streamer.stream(task, operands) }));
        outcome.map(|()| explanation)
    }

    /// Takes the operands through the devices in chunks.
    ///
    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    unsafe fn stream(&self, task: &dyn Task, operands: &[Operand<'_>]) -> Result<()> {
        // SAFETY: the operands are the caller's, and so are those of their batch.
        unsafe {
            match task.as_transform() {
                Some(transform) => self.transform(transform, operands),
                None => self.stream_whole_rows(task, &task.batch(operands)?),
            }
        }
    }

    /// What a call gets that needs `bytes` at once.
    fn over_budget(&self, bytes: usize) -> Error {
        Error::beyond_memory(format!("{}, where a call may take {} bytes", self.scheme, self.memory_budget), bytes)
    }

    /// To be called before a step that writes only part of the result. A call in one step needs no backup, since it has
    /// all its memory before it writes.
    fn keep_input(&self) -> Result<()> {
        self.backup.map_or(Ok(()), Backup::save)
    }

    /// Host memory for the length of the call, and where it starts.
    fn temporary(&self, bytes: usize) -> Result<(Option<HostMemory>, Address)> {
        let memory = (!self.is_dry_run).then(|| HostMemory::new(bytes)).transpose()?;
        let address = memory.as_ref().map_or(Address::NOWHERE, HostMemory::address);
        Ok((memory, address))
    }

    fn note(&self, reason: String) {
        record(|| Explanation::of_reason(reason));
    }
}

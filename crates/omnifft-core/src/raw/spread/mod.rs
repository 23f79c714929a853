//! Calls on host data that is shared among several devices, or is too large for one.
//!
//! The data is cut into pieces, each of which is an ordinary call on one queue, between an upload and a download.
//! Devices exchange data through the host.
//!
//! - `batch`: choosing the pieces, and running them on threads.
//! - `kernels`: ufuncs, reductions and fused functions. `transform`: transforms, an N-d one axis by axis.
//! - `line`: one long line. `backup`: undoing a call in place that fails.

mod backup;
mod batch;
mod kernels;
mod line;
mod transform;

use omnifft_ir::DType;

use self::backup::Backup;
use super::contracts::Address;
use super::memory::{Access, HostMemory};
use super::transfer::{refusal, staged_bytes};
use super::view::RawView;
use crate::layout::Layout;
use crate::{Error, Explanation, Result, Scheme, cache, explain};

/// Host operands up to this part of a device's memory leave room for any scratch.
const SMALL_SHARE: usize = 16;

/// How often a call starts again, each time with a quarter of the memory.
const RETRIES: usize = 4;

/// What tells the error of a call that cannot be cut any further from that of a device.
const LIMIT: &str = "where a call may take";

/// One such call.
#[derive(Clone, Copy)]
pub(super) struct Streamer<'a> {
    scheme: &'a Scheme,
    /// The memory that it may take for each time that a device is named.
    room: usize,
    /// Whether it is only planned and explained.
    rehearses: bool,
    /// For a call in place.
    backup: Option<&'a Backup<'a>>,
}

/// Whether a call on these operands is one for this module.
#[inline]
pub(super) fn applies<'a>(scheme: &Scheme, views: impl IntoIterator<Item = &'a RawView<'a>>) -> Result<bool> {
    let mut elsewhere = views.into_iter().filter(|view| !view.lives_on(scheme)).peekable();
    if scheme.is_host() || elsewhere.peek().is_none() {
        return Ok(false);
    }
    if scheme.device_count() > 1 {
        return elsewhere
            .find(|view| scheme.is_strict() && !view.is_on_host())
            .map_or(Ok(true), |view| Err(refusal(scheme, view)));
    }
    let bytes = elsewhere.fold(0usize, |bytes, view| bytes.saturating_add(staged_bytes(view, Access::Read)));
    Ok(!scheme.is_strict() && (scheme.memory_limit().is_some() || bytes > scheme.memory_budget() / SMALL_SHARE))
}

/// An operand with no memory, for planning.
pub(super) fn stand_in(layout: Layout, dtype: DType) -> RawView<'static> {
    RawView::host(Address::NOWHERE.base, layout, dtype)
}

impl<'a> Streamer<'a> {
    fn new(scheme: &'a Scheme) -> Self {
        Self { scheme, room: scheme.memory_budget(), rehearses: false, backup: None }
    }

    /// Runs `call`, which keeps its inputs. A device can have less memory free than it has in all, so if an allocation
    /// on one fails, the call starts again with less.
    pub fn run(scheme: &'a Scheme, call: impl Fn(Self) -> Result<()>) -> Result<()> {
        let mut spread = Self::new(scheme);
        for _ in 0..RETRIES {
            match call(spread) {
                Err(Error::OutOfMemory { device, .. }) if device != "cpu" && !device.contains(LIMIT) => {
                    cache::release(scheme);
                    spread.room /= 4;
                }
                outcome => return outcome,
            }
        }
        call(spread)
    }

    /// [`run`](Self::run) for a call that overwrites `data`. After an error the data is as it was.
    ///
    /// # Safety
    ///
    /// `data` must be the caller's to write.
    pub unsafe fn run_in_place(
        scheme: &Scheme,
        data: &RawView<'_>,
        call: impl Fn(Streamer<'_>) -> Result<()>,
    ) -> Result<()> {
        let data = data.reborrow();
        let backup = Backup::new(&data);
        Streamer::run(scheme, |spread| {
            // SAFETY: the caller's promise.
            call(Streamer { backup: Some(&backup), ..spread })
                .or_else(|error| unsafe { backup.restore() }.and(Err(error)))
        })
    }

    /// What a call gets that needs `bytes` at once.
    fn over_limit(&self, bytes: usize) -> Error {
        Error::OutOfMemory { device: format!("{}, {LIMIT} {} bytes", self.scheme, self.room), bytes }
    }

    /// Plans what `call` does, and gives its steps without running them.
    pub fn rehearse(scheme: &'a Scheme, call: impl FnOnce(Self) -> Result<()>) -> Result<Explanation> {
        let (outcome, explanation) =
            explain::unrecorded(|| explain::explain(|| call(Self { rehearses: true, ..Self::new(scheme) })));
        outcome.map(|()| explanation)
    }

    /// To be called before a step that writes only part of the result. A call in one step needs no backup, since it has
    /// all its memory before it writes.
    fn keep_input(&self) -> Result<()> {
        self.backup.map_or(Ok(()), Backup::save)
    }

    /// Host memory for the length of the call, and where it starts.
    fn temporary(&self, bytes: usize) -> Result<(Option<HostMemory>, Address)> {
        let memory = (!self.rehearses).then(|| HostMemory::new(bytes)).transpose()?;
        let address = memory.as_ref().map_or(Address::NOWHERE, HostMemory::address);
        Ok((memory, address))
    }

    fn note(&self, reason: String) {
        let mut explanation = Explanation::default();
        explanation.add_reason(reason);
        explain::record_explanation(&explanation);
    }
}

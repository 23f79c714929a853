//! The one door from a call to a device.
//!
//! A transform, a ufunc, a reduction and a fused function are each a [`Task`]: something that gives a program for some
//! operands. [`launch`] takes any of them one of three ways:
//!
//! | Way | When | What happens |
//! |---|---|---|
//! | Resident | Every operand is on the scheme's device | The program runs on them where they are. |
//! | Copied | Some are elsewhere, and they are small | Those are copied to the device, and the outputs back. |
//! | Streamed | They are large, or the scheme has several devices | `streaming/` cuts them into chunks, and each is copied. |
//!
//! Making views of the operands takes longer than a short kernel runs. So `slices` has each thread remember the programs
//! of its resident calls on plain slices, as a plan does for its own. A prepared call is always resident, and
//! takes the shorter way of `fixed`.
#![allow(unsafe_code)]

mod fixed;
mod function;
mod kernel;
mod slices;
mod streaming;
mod transform;

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use self::fixed::*;
pub use self::function::*;
pub use self::kernel::*;
pub use self::slices::*;
pub(crate) use self::streaming::*;
pub(crate) use self::transform::*;
use crate::Result;
use crate::memory::{Access, Operand, RawView, Staged};
use crate::program::Program;
use crate::runtime::{Argument, Explanation, Scheme};

/// Host operands up to this part of a device's memory leave room for any scratch.
const SMALL_SHARE: usize = 16;

/// A task's program, which it may keep for itself.
pub(crate) type ProgramRef<'a> = Cow<'a, Arc<Program>>;

/// What a call computes, apart from where its operands are.
///
/// # Safety
///
/// A program must touch only the elements of the operands that it was asked for, and write only those that may be written.
pub(crate) unsafe trait Task: Sync {
    /// The program for operands that lie as these do. They may be stand-ins, or only some rows of the call's. `data` has
    /// the same elements wherever they live, in case a measurement needs them.
    fn program(&self, scheme: &Scheme, operands: &[Operand<'_>], data: &[Operand<'_>]) -> Result<ProgramRef<'_>>;

    /// The operands, with the axes along which their rows are independent.
    fn batch<'a>(&self, operands: &'a [Operand<'a>]) -> Result<Batch<'a>>;

    /// Scratch that is sure to be needed, so that nothing is planned that could not run.
    fn least_scratch(&self) -> usize {
        0
    }

    /// The transform that it is, if it is one. Streaming can split even one row of that.
    fn as_transform(&self) -> Option<TransformTask<'_>> {
        None
    }
}

fn views<'a>(operands: &[Operand<'a>]) -> impl Iterator<Item = &'a RawView<'a>> {
    operands.iter().filter_map(Operand::view)
}

/// Computes `task` on `scheme`.
///
/// # Safety
///
/// The operands that are written must be the caller's to write, and overlap no other operand but as the task allows.
#[inline]
pub(crate) unsafe fn launch(scheme: &Scheme, task: &impl Task, operands: &[Operand<'_>]) -> Result<()> {
    // SAFETY: each way has this function's contract, and the first is taken only by resident operands.
    unsafe {
        if views(operands).all(|view| view.lives_on(scheme)) {
            run_resident(scheme, task, operands)
        } else if is_streamed(scheme, operands)? {
            Streamer::run(scheme, task, operands)
        } else {
            run_copied(scheme, task, operands)
        }
    }
}

/// The steps that [`launch`] would take. They are planned, but not run.
pub(crate) fn dry_run(scheme: &Scheme, task: &dyn Task, operands: &[Operand<'_>]) -> Result<Explanation> {
    if is_streamed(scheme, operands)? {
        return Streamer::dry_run(scheme, task, operands);
    }
    // A stand-in is for an array that would be on the device.
    let travels = |view: &RawView<'_>| !view.is_stand_in() && !view.lives_on(scheme);
    views(operands).filter(|view| travels(view)).try_for_each(|view| view.check_may_travel(scheme))?;
    Ok(program_for_copies(scheme, task, operands, travels)?.explanation.on(scheme))
}

fn is_streamed(scheme: &Scheme, operands: &[Operand<'_>]) -> Result<bool> {
    let mut elsewhere = views(operands).filter(|view| !view.lives_on(scheme)).peekable();
    if scheme.is_host() || elsewhere.peek().is_none() {
        return Ok(false);
    }
    if scheme.device_count() > 1 {
        // Several devices work on host data, so even a strict scheme takes that.
        return elsewhere
            .filter(|view| !view.is_on_host())
            .try_for_each(|view| view.check_may_travel(scheme))
            .map(|()| true);
    }
    let bytes = elsewhere.map(|view| view.staged_bytes(Access::Read)).fold(0, usize::saturating_add);
    let may_not_fit = scheme.memory_limit().is_some() || bytes > scheme.memory_budget() / SMALL_SHARE;
    Ok(!scheme.is_strict() && (may_not_fit || goes_both_ways(operands)))
}

/// The program that `task` would run once the operands for which `travels` holds had been copied to the device.
fn program_for_copies<'t>(
    scheme: &Scheme,
    task: &'t dyn Task,
    operands: &[Operand<'_>],
    travels: impl Fn(&RawView<'_>) -> bool,
) -> Result<ProgramRef<'t>> {
    let stand_in = |operand: &Operand<'_>| match operand {
        Operand::Array(view, access) if travels(view) => Some(view.staged_stand_in(*access)),
        _ => None,
    };
    let stand_ins: Vec<_> = operands.iter().map(stand_in).collect();
    task.program(scheme, &Operand::replaced(operands, &stand_ins), operands)
}

/// # Safety
///
/// As for [`launch`], and every operand must be on `scheme`'s device.
#[inline]
unsafe fn run_resident(scheme: &Scheme, task: &(impl Task + ?Sized), operands: &[Operand<'_>]) -> Result<()> {
    let mut arguments = SmallVec::<[Argument; 16]>::new();
    for operand in operands {
        if let Operand::Array(view, access) = operand {
            view.acquire(scheme, *access)?;
        }
        arguments.push(operand.argument());
    }
    // SAFETY: the program is the one for these operands, and their queues have been ordered.
    unsafe { task.program(scheme, operands, operands)?.run(scheme, &arguments) }
}

/// # Safety
///
/// As for [`launch`], but operands that are copied may overlap, since all are read before any is written.
#[inline(never)]
unsafe fn run_copied(scheme: &Scheme, task: &dyn Task, operands: &[Operand<'_>]) -> Result<()> {
    let mut staged = Vec::new();
    for operand in operands {
        staged.push(if let Operand::Array(view, access) = operand {
            Some(Staged::new(scheme, view, *access)?)
        } else {
            None
        });
    }
    let copies: Vec<_> = staged.iter().map(|staged| staged.as_ref().map(Staged::view)).collect();
    // SAFETY: the copies are on the device, and the originals of those that were written are the caller's to write.
    unsafe {
        run_resident(scheme, task, &Operand::replaced(operands, &copies))?;
        drop(copies);
        staged.into_iter().flatten().try_for_each(|staged| staged.write_back())
    }
}

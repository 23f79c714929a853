//! The small arrays that a thread has just dropped.
//!
//! A loop tends to ask for an array like the one that it dropped. Getting that very one back takes no lock, no allocation
//! and no new layout, which would together cost more than a short call computes for.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use omnifft_ir::DType;

use super::Contents;
use crate::runtime::Scheme;

/// An array on the host of up to this size is not taken from a pool, and becomes a spare.
pub(super) const SMALL_BYTES: usize = 16 << 10;

/// The spares that a thread keeps besides its newest.
const MAX_OLDER: usize = 7;

thread_local! {
    static NEWEST: Cell<Option<Box<Contents>>> = const { Cell::new(None) };
    /// Oldest first.
    static OLDER: RefCell<VecDeque<Box<Contents>>> = const { RefCell::new(VecDeque::new()) };
}

#[inline(always)]
fn suits(spare: &Contents, scheme: &Scheme, dtype: DType, shape: &[usize]) -> bool {
    let own = &spare.layout.shape[..];
    (spare.buffer.scheme.id(), spare.dtype, own.len()) == (scheme.id(), dtype, shape.len())
        && own.iter().zip(shape).all(|(own, len)| own == len)
}

/// A spare that is just what a new array would be, but for its values.
#[inline(always)]
pub(super) fn take_spare(scheme: &Scheme, dtype: DType, shape: &[usize]) -> Option<Box<Contents>> {
    match NEWEST.try_with(Cell::take).unwrap_or_default() {
        Some(newest) if suits(&newest, scheme, dtype, shape) => Some(newest),
        newest => take_older(newest, scheme, dtype, shape),
    }
}

/// Puts `newest` back too.
fn take_older(newest: Option<Box<Contents>>, scheme: &Scheme, dtype: DType, shape: &[usize]) -> Option<Box<Contents>> {
    newest.into_iter().for_each(keep_spare);
    let take = |older: &RefCell<VecDeque<Box<Contents>>>| {
        let mut older = older.borrow_mut();
        let position = older.iter().rposition(|spare| suits(spare, scheme, dtype, shape))?;
        older.remove(position)
    };
    OLDER.try_with(take).ok()?
}

/// Leaves an array with this thread, unless the thread is ending.
#[inline]
pub(super) fn keep_spare(contents: Box<Contents>) {
    if let Ok(Some(previous)) = NEWEST.try_with(|newest| newest.replace(Some(contents))) {
        keep_older(previous);
    }
}

fn keep_older(contents: Box<Contents>) {
    _ = OLDER.try_with(|older| {
        let mut older = older.borrow_mut();
        if older.len() == MAX_OLDER {
            older.pop_front();
        }
        older.push_back(contents);
    });
}

//! The winners of measurements, which later plans and later processes use without measuring.
//!
//! A scheme whose [`Effort`] is above `Estimate` times its candidates, and the winner is kept here and
//! added to the wisdom [`file()`]. Every scheme consults wisdom first. An entry counts only for the same
//! hardware, versions of omnifft and its backends, thread count, and problem or fused function.
//!
//! Wisdom only chooses among plans that are all right, so no file can make a result wrong.

pub(crate) mod file;
mod format;
mod key;
mod version_1;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

use self::key::Key;
use crate::Result;
use crate::runtime::{Effort, Scheme, forget_plans_of};
use crate::spec::Subject;
use crate::tune::Choice;

/// Winners, each with the effort that found it.
type Entries = HashMap<Key, (Effort, Choice)>;

/// An entry gives way only to one that took as much effort.
fn merge(entries: &mut Entries, new: impl IntoIterator<Item = (Key, (Effort, Choice))>) {
    for (key, entry) in new {
        if entries.get(&key).is_none_or(|old| old.0 <= entry.0) {
            entries.insert(key, entry);
        }
    }
}

struct Wisdom {
    entries: Entries,
    file: Option<PathBuf>,
}

impl Wisdom {
    fn from_file(file: Option<PathBuf>) -> Self {
        let read = |path| file::read(path).inspect_err(|error| tracing::debug!(%error, "no wisdom was read")).ok();
        Self { entries: file.as_deref().and_then(read).unwrap_or_default(), file }
    }
}

static WISDOM: LazyLock<Mutex<Wisdom>> = LazyLock::new(|| {
    Mutex::new(Wisdom::from_file(match std::env::var_os("OMNIFFT_WISDOM") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => crate::support::files::cache_folder().map(|folder| folder.join("wisdom")),
    }))
});

/// The file that this process read when it first planned, and that it adds its measurements to. It is
/// `OMNIFFT_WISDOM`, or none if that is empty, or else `wisdom` in omnifft's cache folder.
pub fn file() -> Option<PathBuf> {
    WISDOM.lock().file.clone()
}

/// Forgets all wisdom, and goes on with this [`file()`] or with none. One that cannot be read or
/// written only costs time. Like [`import`], this empties the plan cache and leaves existing plans alone.
pub fn set_file(path: Option<&Path>) {
    let wisdom = Wisdom::from_file(path.map(Path::to_path_buf));
    *WISDOM.lock() = wisdom;
    crate::runtime::clear();
}

/// Adds the entries of a file to this process's wisdom, and gives their number. Damaged entries are left
/// out, and a file that is not wisdom is an error.
pub fn import(path: impl AsRef<Path>) -> Result<usize> {
    let entries = file::read(path.as_ref())?;
    let count = entries.len();
    merge(&mut WISDOM.lock().entries, entries);
    crate::runtime::clear();
    Ok(count)
}

/// Adds this process's wisdom to a file, which is made if it is missing. Several processes may do so at
/// once. A file that is not wisdom is an error, and is left as it is.
pub fn export(path: impl AsRef<Path>) -> Result<()> {
    let entries = WISDOM.lock().entries.clone();
    file::add(path.as_ref(), entries)
}

/// The winner of a measurement that took at least `scheme`'s effort.
pub(super) fn recall(scheme: &Scheme, subject: &Subject) -> Option<Choice> {
    if WISDOM.lock().entries.is_empty() {
        return None;
    }
    let key = Key::new(scheme, subject);
    let (effort, choice) = WISDOM.lock().entries.get(&key)?.clone();
    (effort >= scheme.effort()).then_some(choice)
}

pub(super) fn remember(scheme: &Scheme, subject: &Subject, effort: Effort, choice: Choice) {
    let entry = Entries::from([(Key::new(scheme, subject), (effort, choice))]);
    merge(&mut WISDOM.lock().entries, entry.clone());
    forget_plans_of(subject);
    if let Some(Err(error)) = file().map(|path| file::add(&path, entry)) {
        tracing::debug!(%error, "wisdom could not be written");
    }
}

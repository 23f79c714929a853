//! The winners of measurements, which later plans and later processes use without measuring.
//!
//! A scheme whose [`Effort`] is above `Estimate` times its candidates, and the winner is kept here and
//! added to the wisdom [`file()`]. Every scheme consults wisdom first. An entry counts only for the same
//! hardware, versions of omnifft and its backends, thread count and problem.
//!
//! Wisdom only chooses among plans that are all right, so no file can make a result wrong.

pub(crate) mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::problem::{FullProblem, Side};
use crate::{Effort, Result, Scheme, cache};

/// One way to plan: with one backend or else by the scheme's rules, in one of the backends' variants.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Choice {
    pub backend: Option<String>,
    pub variant: usize,
}

/// Winners, each with the effort that found it.
type Entries = BTreeMap<String, (Effort, Choice)>;

/// An entry gives way only to one that took as much effort.
fn merge(entries: &mut Entries, new: Entries) {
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
    cache::clear();
}

/// Adds the entries of a file to this process's wisdom, and gives their number. Damaged entries are left
/// out, and a file that is not wisdom is an error.
pub fn import(path: impl AsRef<Path>) -> Result<usize> {
    let entries = file::read(path.as_ref())?;
    let count = entries.len();
    merge(&mut WISDOM.lock().entries, entries);
    cache::clear();
    Ok(count)
}

/// Adds this process's wisdom to a file, which is made if it is missing. Several processes may do so at
/// once. A file that is not wisdom is an error, and is left as it is.
pub fn export(path: impl AsRef<Path>) -> Result<()> {
    let entries = WISDOM.lock().entries.clone();
    file::add(path.as_ref(), entries)
}

/// Everything that a winner depends on, as the fields of a line.
fn key(scheme: &Scheme, pipeline: &FullProblem) -> String {
    let backends =
        scheme.backends().iter().map(|backend| format!("{}: {}", backend.name(), backend.probe().unwrap_or_default()));
    let aligned = [Side::Input, Side::Output].map(|side| pipeline.problem.is_aligned(side));
    let fields = [
        format!("{}: {}", scheme.device_kind(), scheme.own_stream().device.description),
        format!("omnifft {}; {}", env!("CARGO_PKG_VERSION"), backends.collect::<Vec<_>>().join("; ")),
        scheme.threads().to_string(),
        format!("{pipeline}{}", if aligned == [true; 2] { String::new() } else { format!(", aligned {aligned:?}") }),
    ];
    fields.map(|field| field.replace(char::is_control, " ")).join("\t")
}

/// The entry for `key` that took the most effort.
///
/// In stored files a processor's name may be followed by the cores that the measuring process could use, as in
/// `, 8 threads`. No winner depends on that.
fn find<'a>(entries: &'a Entries, key: &str) -> Option<&'a (Effort, Choice)> {
    let (device, rest) = key.split_once('\t')?;
    let with_cores = format!("{device}, ");
    let is_count = |text: &str| text.strip_suffix(" threads").is_some_and(|count| count.parse::<usize>().is_ok());
    let stored =
        entries.range(with_cores.clone()..).map_while(|(key, entry)| Some((key.strip_prefix(&with_cores)?, entry)));
    let same =
        stored.filter(|(key, _)| key.split_once('\t').is_some_and(|(cores, own)| own == rest && is_count(cores)));
    same.map(|(_, entry)| entry).chain(entries.get(key)).max_by_key(|(effort, _)| *effort)
}

/// The winner of a measurement that took at least `scheme`'s effort.
pub(crate) fn recall(scheme: &Scheme, pipeline: &FullProblem) -> Option<Choice> {
    if WISDOM.lock().entries.is_empty() {
        return None;
    }
    let key = key(scheme, pipeline);
    let (effort, choice) = find(&WISDOM.lock().entries, &key)?.clone();
    (effort >= scheme.effort()).then_some(choice)
}

pub(crate) fn remember(scheme: &Scheme, pipeline: &FullProblem, effort: Effort, choice: Choice) {
    let entry = Entries::from([(key(scheme, pipeline), (effort, choice))]);
    merge(&mut WISDOM.lock().entries, entry.clone());
    cache::forget(pipeline);
    if let Some(Err(error)) = file().map(|path| file::add(&path, entry)) {
        tracing::debug!(%error, "wisdom could not be written");
    }
}

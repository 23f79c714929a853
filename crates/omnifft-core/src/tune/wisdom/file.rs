//! Reads a wisdom file, and adds to one that other processes may be adding to.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::Entries;
use super::format::{HEADER_LEN, parse_entries, parser_for, print_entries};
use crate::support::files::{check_replaceable, inherit_access};
use crate::{Error, Result};

/// `OMNIFFT_CACHE_DIR`, or none if that is empty, or else `omnifft` in the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users =
        || variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(variable("HOME").map(|home| home.join(".cache")));
    match std::env::var_os("OMNIFFT_CACHE_DIR") {
        Some(_) => variable("OMNIFFT_CACHE_DIR"),
        None => users().map(|folder| folder.join("omnifft")),
    }
}

fn failure(path: &Path, reason: impl Display) -> Error {
    Error::File { path: path.display().to_string(), reason: reason.to_string() }
}

fn load(path: &Path) -> io::Result<Entries> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("this is not a file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    Read::take(&mut file, HEADER_LEN as u64).read_to_end(&mut bytes)?;
    let parser = parser_for(&bytes)?;
    file.read_to_end(&mut bytes)?;
    Ok(parse_entries(&String::from_utf8_lossy(&bytes), parser))
}

/// The whole entries of a file.
pub(super) fn read(path: &Path) -> Result<Entries> {
    load(path).map_err(|error| failure(path, error))
}

/// Waits for the lock in this file, which lasts until the result is dropped.
fn lock(path: &Path) -> io::Result<File> {
    // Another user's file may be read-only, and most file systems lock it all the same.
    let file = File::options().create(true).append(true).open(path).or_else(|error| File::open(path).or(Err(error)))?;
    file.lock().map(|()| file)
}

/// What root starts in a user's folder is that user's, who could otherwise never add to it. Others cannot give a file away.
#[cfg_attr(not(unix), expect(unused_variables))]
fn take_folders_owner(new: &File, path: &Path) {
    #[cfg(unix)]
    if let Some(Ok(folder)) = path.parent().map(fs::metadata) {
        use std::os::unix::fs::{MetadataExt, fchown};
        _ = fchown(new, Some(folder.uid()), Some(folder.gid()));
    }
}

fn create_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(path)?;
    for folder in missing.into_iter().rev() {
        _ = File::open(folder).map(|new| take_folders_owner(&new, folder));
    }
    Ok(())
}

/// Replaces a file in one step, and leaves no draft if that fails. The caller holds the lock.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_added_extension("draft");
    // The draft of a writer that was killed may belong to another user.
    _ = fs::remove_file(&draft);
    let mut file = File::create_new(&draft)?;
    take_folders_owner(&file, path);
    let written =
        inherit_access(&file, path).and_then(|()| file.write_all(text.as_bytes())).and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Merges `entries` into a file. Writers take turns by a lock beside it, and replace it in one step, so
/// a reader or a crash sees the old file or the new.
pub(super) fn add(path: &Path, entries: Entries) -> Result<()> {
    let merge = || -> io::Result<()> {
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::Error::other("this names a folder"));
        }
        // A link is kept, even if its target does not exist yet.
        let path = std::path::absolute(path)?;
        let target = || fs::read_link(&path).map_or(path.clone(), |target| path.with_file_name("").join(target));
        let path = fs::canonicalize(&path).unwrap_or_else(|_| target());
        let existing = || match load(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Entries::new()),
            loaded => loaded,
        };
        // Nothing is put beside a file that is not wisdom, or is not to be written.
        existing()?;
        check_replaceable(&path)?;
        path.parent().map_or(Ok(()), create_folders)?;
        let _lock = lock(&path.with_added_extension("lock"))?;
        let mut merged = existing()?;
        super::merge(&mut merged, entries);
        replace(&path, &print_entries(merged)?)
    };
    merge().map_err(|error| failure(path, error))
}

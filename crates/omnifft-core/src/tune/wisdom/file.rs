//! Reads a wisdom file, and adds to one that other processes may be adding to.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::Entries;
use super::format::{FileContents, HEADER_LEN, parser_for};
use crate::support::files::Draft;
use crate::{Error, Result};

fn load(path: &Path) -> io::Result<FileContents> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("this is not a file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    Read::take(&mut file, HEADER_LEN as u64).read_to_end(&mut bytes)?;
    let parser = parser_for(&bytes)?;
    file.read_to_end(&mut bytes)?;
    Ok(FileContents::parse(&String::from_utf8_lossy(&bytes), parser))
}

/// The whole entries of a file.
pub(super) fn read(path: &Path) -> Result<Entries> {
    load(path).map(|contents| contents.entries).map_err(|error| Error::file(path, error))
}

/// Merges `entries` into a file. Writers take turns by a lock beside it, and replace it in one step, so
/// a reader or a crash sees the old file or the new.
pub(super) fn add(path: &Path, entries: Entries) -> Result<()> {
    let merge = || -> io::Result<()> {
        let existing = || match load(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(FileContents::default()),
            loaded => loaded,
        };
        // Nothing is put beside a file that is not wisdom.
        existing()?;
        let draft = Draft::exclusive(path)?;
        let mut merged = existing()?;
        super::merge(&mut merged.entries, entries);
        draft.file().write_all(merged.into_text()?.as_bytes())?;
        draft.commit()
    };
    merge().map_err(|error| Error::file(path, error))
}

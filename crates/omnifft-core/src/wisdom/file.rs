//! The wisdom file. Version 1 is UTF-8 text: the line `omnifft wisdom 1`, and then one line for each entry,
//! with tabs between these fields:
//!
//! 1. the CRC-32 of the rest of the line, as eight hexadecimal digits;
//! 2. the effort: `measure`, `patient` or `exhaustive`;
//! 3. the winning backend, or nothing for the scheme's rules;
//! 4. its variant;
//! 5. and on, the key: hardware, versions, threads and problem.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::{Choice, Entries};
use crate::support::files::Draft;
use crate::{Effort, Error, Result};

const MAGIC: &str = "omnifft wisdom ";
const HEADER: &str = "omnifft wisdom 1\n";
const EFFORTS: [(Effort, &str); 3] =
    [(Effort::Measure, "measure"), (Effort::Patient, "patient"), (Effort::Exhaustive, "exhaustive")];

fn failure(path: &Path, reason: impl Display) -> Error {
    Error::File { path: path.display().to_string(), reason: reason.to_string() }
}

fn checksum(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}

fn parse_line(line: &str) -> Option<(String, (Effort, Choice))> {
    let (_, rest) = line.split_once('\t').filter(|(sum, rest)| *sum == checksum(rest))?;
    let [effort, backend, variant, key] = rest.splitn(4, '\t').collect::<Vec<_>>()[..] else { return None };
    let choice =
        Choice { backend: (!backend.is_empty()).then(|| backend.into()), variant: variant.parse::<u16>().ok()?.into() };
    Some((key.into(), (EFFORTS.iter().find(|(_, name)| *name == effort)?.0, choice)))
}

fn load(path: &Path) -> io::Result<Entries> {
    // Opening a pipe could wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("this is not a file"));
    }
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    Read::take(&mut file, HEADER.len() as u64).read_to_end(&mut bytes)?;
    bytes.pop_if(|last| *last == b'\r');
    // A file that was cut within its first line is wisdom with no entries.
    if !HEADER.as_bytes().starts_with(&bytes) {
        return Err(io::Error::other(match bytes.starts_with(MAGIC.as_bytes()) {
            true => "this wisdom has a format that only another release of omnifft reads",
            false => "this is not omnifft's wisdom",
        }));
    }
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).lines().filter_map(parse_line).collect())
}

/// The whole entries of a file.
pub(super) fn read(path: &Path) -> Result<Entries> {
    load(path).map_err(|error| failure(path, error))
}

/// Merges `entries` into a file. Writers take turns by a lock beside it, and replace it in one step, so
/// a reader or a crash sees the old file or the new.
pub(super) fn add(path: &Path, entries: Entries) -> Result<()> {
    let merge = || -> io::Result<()> {
        let existing = || match load(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Entries::new()),
            loaded => loaded,
        };
        // Nothing is put beside a file that is not wisdom.
        existing()?;
        let draft = Draft::exclusive(path)?;
        let (mut merged, mut text) = (existing()?, String::from(HEADER));
        super::merge(&mut merged, entries);
        for (key, (effort, Choice { backend, variant })) in merged {
            let effort = EFFORTS.iter().find(|(known, _)| *known == effort).map_or("", |(_, name)| name);
            let line = format!("{effort}\t{}\t{variant}\t{key}", backend.unwrap_or_default());
            text += &format!("{}\t{line}\n", checksum(&line));
        }
        draft.file().write_all(text.as_bytes())?;
        draft.commit()
    };
    merge().map_err(|error| failure(path, error))
}

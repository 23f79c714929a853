//! The text of a wisdom file, which docs/planning.md describes. Format 2 is written, and every format is read.

use std::io;

use serde::{Deserialize, Serialize};

use super::key::Key;
use super::{Entries, merge, version_1};
use crate::runtime::Effort;
use crate::tune::Choice;

const MAGIC: &str = "omnifft wisdom ";
const HEADER: &str = "omnifft wisdom 2\n";
const HEADER_1: &str = "omnifft wisdom 1\n";

/// The bytes at the start of a file that tell its format.
pub(super) const HEADER_LEN: usize = HEADER.len();

#[derive(Serialize, Deserialize)]
#[serde(remote = "Effort", rename_all = "snake_case")]
enum StoredEffort {
    Estimate,
    Measure,
    Patient,
    Exhaustive,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(with = "StoredEffort")]
    pub effort: Effort,
    pub winner: Choice,
    pub key: Key,
}

/// Reads a line of one format, once its checksum is off.
pub(super) type Parser = fn(&str) -> Option<Entry>;

/// The parser for a file that starts with `header`.
pub(super) fn parser_for(header: &[u8]) -> io::Result<Parser> {
    // A file that was cut within its first line is wisdom with no entries.
    match header.strip_suffix(b"\r").unwrap_or(header) {
        start if HEADER.as_bytes().starts_with(start) => Ok(|json| serde_json::from_str(json).ok()),
        start if HEADER_1.as_bytes().starts_with(start) => Ok(version_1::migrate),
        start if start.starts_with(MAGIC.as_bytes()) => {
            Err(io::Error::other("this wisdom has a format that only another release of omnifft reads"))
        }
        _ => Err(io::Error::other("this is not omnifft's wisdom")),
    }
}

fn checksum(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}

/// The lines of a file that are whole.
#[derive(Default)]
pub(super) struct FileContents {
    pub entries: Entries,
    /// Those that only a later release understands, which are written back as they are.
    others: Vec<String>,
}

impl FileContents {
    pub fn parse(text: &str, parser: Parser) -> Self {
        let mut contents = Self::default();
        for (_, line) in
            text.lines().filter_map(|line| line.split_once('\t').filter(|(sum, rest)| *sum == checksum(rest)))
        {
            match parser(line) {
                Some(Entry { effort, winner, key }) => merge(&mut contents.entries, [(key, (effort, winner))]),
                None => contents.others.push(line.into()),
            }
        }
        contents
    }

    /// The lines are in order, so that the same entries give the same text.
    pub fn into_text(self) -> io::Result<String> {
        let mut lines = self.others;
        for (key, (effort, winner)) in self.entries {
            lines.push(serde_json::to_string(&Entry { effort, winner, key })?);
        }
        lines.sort_unstable();
        Ok(lines.iter().fold(HEADER.into(), |text, line| text + &checksum(line) + "\t" + line + "\n"))
    }
}

//! Writes a `.npy` file beside its final name, and renames it once it is whole.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use omnifft::{Array, Signal};
use omnifft_core::internal::support::files::Draft;

use super::{about, is_standard};
use crate::{Result, progress};

/// A place that has been found writable. Nothing is there until [`write`](Self::write).
pub struct Destination {
    path: PathBuf,
}

/// Whether `path` is a device or a pipe, which can only be written where it is.
fn is_stream(path: &Path) -> bool {
    is_standard(path) || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

impl Destination {
    /// Fails now, rather than after a long transform, if `path` cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        if is_standard(path) && io::stdout().is_terminal() {
            return Err("standard output is a terminal; name a file to write, or redirect it".into());
        }
        if !is_standard(path) && path.is_dir() {
            return Err(about(path, "this is a folder; name a file to write"));
        }
        if !is_stream(path) {
            Draft::new(path).map_err(|error| about(path, format!("cannot be written: {error}")))?;
        }
        Ok(Self { path: path.into() })
    }

    pub fn write<T: Signal + AutoSerialize>(self, array: &Array<T>) -> Result<()> {
        let values =
            array.as_slice().map_or_else(|| array.to_vec().map(Cow::Owned), |slice| Ok(Cow::Borrowed(slice)))?;
        let shape: Vec<u64> = array.shape().iter().map(|&len| len as u64).collect();
        let fill = |file: &mut dyn Write| -> io::Result<()> {
            let bar = progress::bytes("writing", size_of_val(&*values) as u64);
            let mut buffered = BufWriter::with_capacity(1 << 20, bar.wrap_write(file));
            let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut buffered).begin_nd()?;
            writer.extend(values.iter().copied())?;
            writer.finish()?;
            buffered.flush()
        };
        let replace = || -> io::Result<()> {
            let draft = Draft::new(&self.path)?;
            fill(&mut draft.file())?;
            draft.commit()
        };
        let result = match &self.path {
            path if is_standard(path) => fill(&mut io::stdout()),
            path if is_stream(path) => File::create(path).and_then(|mut file| fill(&mut file)),
            _ => replace(),
        };
        result.map_err(|error| about(&self.path, error))
    }
}

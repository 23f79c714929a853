//! Compiled kernels: loaded ones in memory, and binaries on disk.

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Once};

use lru::LruCache;
use omnifft_core::Result;
use omnifft_core::internal::support::files::{Draft, cache_folder};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::{Function, Source};

const MAX_FUNCTIONS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// The first write of a process trims the folder to this size, oldest files first.
const MAX_DISK_BYTES: u64 = 512 << 20;

const EXTENSION: &str = "kernel";

/// The kernels that one device has loaded.
pub struct Functions(Mutex<LruCache<Source, Arc<dyn Function>>>);

impl Default for Functions {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MAX_FUNCTIONS)))
    }
}

impl Functions {
    /// The function for `source`. No lock is held while `load` makes it.
    pub fn get_or_load(
        &self,
        source: Source,
        load: impl FnOnce(&Source) -> Result<Arc<dyn Function>>,
    ) -> Result<Arc<dyn Function>> {
        let known = self.0.lock().get(&source).cloned();
        if let Some(function) = known {
            return Ok(function);
        }
        let function = load(&source)?;
        let _evicted = self.0.lock().push(source, function.clone());
        Ok(function)
    }
}

/// Kernel binaries in a folder. It is disposable: a missing, damaged or unwritable one costs time.
///
/// A file is named by the SHA-256 of its compiler and source. It holds the SHA-256 of that name and
/// the binary, and then the binary.
pub struct DiskCache(Option<PathBuf>);

fn digest(first: &str, second: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(first).chain_update([0]).chain_update(second).finalize().into()
}

impl DiskCache {
    /// The cache in omnifft's cache folder, if there is one.
    pub fn from_environment() -> Self {
        Self(cache_folder())
    }

    /// Loads the stored binary of `source`, or else one that `compile` makes. `compiler` names the
    /// compiler's version, options and target.
    pub fn load<T>(
        &self,
        compiler: &str,
        source: &str,
        compile: impl FnOnce() -> Result<Vec<u8>>,
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let name: String = digest(compiler, source.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect();
        if let Some(loaded) = self.read(&name).and_then(|binary| load(&binary).ok()) {
            return Ok(loaded);
        }
        let binary = tracing::info_span!("compile", compiler, kernel = name).in_scope(compile)?;
        if let Err(error) = self.write(&name, &binary) {
            tracing::debug!(%error, "the kernel cache could not be written");
        }
        load(&binary)
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let file = fs::read(self.0.as_ref()?.join(name).with_extension(EXTENSION)).ok()?;
        let (check, binary) = file.split_first_chunk()?;
        (*check == digest(name, binary)).then(|| binary.to_vec())
    }

    fn write(&self, name: &str, binary: &[u8]) -> io::Result<()> {
        static TRIMMED: Once = Once::new();
        let Some(folder) = &self.0 else { return Ok(()) };
        fs::create_dir_all(folder)?;
        TRIMMED.call_once(|| self.trim(MAX_DISK_BYTES));
        let draft = Draft::disposable(&folder.join(name).with_extension(EXTENSION))?;
        draft.file().write_all(&digest(name, binary))?;
        draft.file().write_all(binary)?;
        draft.commit()
    }

    fn trim(&self, max_bytes: u64) {
        let paths = self.0.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
            .filter_map(|path| fs::metadata(&path).ok().map(|about| (about.modified().ok(), about.len(), path)))
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > max_bytes {
                _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether loading `source` compiled it. The binary is always right.
    fn compiles(cache: &DiskCache, compiler: &str, source: &str) -> bool {
        let (mut compiled, expected) = (false, format!("{compiler} {source}").into_bytes());
        let compile = || {
            compiled = true;
            Ok(expected.clone())
        };
        assert_eq!(cache.load(compiler, source, compile, |binary| Ok(binary.to_vec())).unwrap(), expected);
        compiled
    }

    #[test]
    fn a_binary_is_reused_only_while_it_is_whole_and_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache(Some(folder.path().into()));
        assert!(compiles(&cache, "v1", "a"));
        assert!(!compiles(&cache, "v1", "a"));
        let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        let whole = fs::read(&path).unwrap();
        assert!(compiles(&cache, "v2", "a"));
        let other =
            fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()).find(|other| *other != path);
        for damaged in [whole[..whole.len() - 1].to_vec(), Vec::new(), fs::read(other.unwrap()).unwrap()] {
            fs::write(&path, damaged).unwrap();
            assert!(compiles(&cache, "v1", "a"));
        }
    }

    #[test]
    fn a_folder_that_cannot_be_made_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = DiskCache(Some(file.path().join("below-a-file")));
        assert!(compiles(&cache, "v1", "a") && compiles(&cache, "v1", "a"));
    }

    #[test]
    fn trimming_removes_kernels_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache(Some(folder.path().into()));
        fs::write(folder.path().join("notes.txt"), "keep").unwrap();
        assert!(compiles(&cache, "v1", "a"));
        cache.trim(0);
        assert!(compiles(&cache, "v1", "a") && folder.path().join("notes.txt").exists());
    }
}

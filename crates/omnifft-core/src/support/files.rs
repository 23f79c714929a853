//! Where omnifft keeps its files, and how a file is replaced.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tempfile::{Builder, NamedTempFile};

/// `OMNIFFT_CACHE_DIR`, or none if that is empty, or else `omnifft` in the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if std::env::var_os("OMNIFFT_CACHE_DIR").is_some() {
        return variable("OMNIFFT_CACHE_DIR");
    }
    // Users have wisdom under these two variables on any system, and etcetera reads only each system's own.
    let named = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
    Some(named.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir()))?.join("omnifft"))
}

/// A new file that [`commit`](Self::commit) renames over its target, so that a reader or a crash sees the old file or
/// the new. Dropping it removes it.
///
/// A rename asks only the folder's permission, and leaves the new file's owner and mode. So by itself it would
/// overwrite a file that is read-only, take over one that is another user's, and replace a link.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    is_disposable: bool,
    /// It comes after `file`, so that a draft is gone before the next writer's turn.
    _lock: Option<File>,
}

impl Draft {
    /// For a user's file, which keeps its owner, group and mode, and the links to it. One that is read-only is an error.
    pub fn new(path: &Path) -> io::Result<Self> {
        let target = writable_target(path)?;
        let file = create_beside(&target, Builder::new().prefix(".omnifft-"))?;
        inherit_access(file.as_file(), &target)?;
        Ok(Self { file, target, is_disposable: false, _lock: None })
    }

    /// [`new`](Self::new) for a file that several processes add to. It makes the folders, and holds the lock in
    /// `FILE.lock`. So the draft can have the one name `FILE.draft`, and killed writers leave at most one.
    pub fn exclusive(path: &Path) -> io::Result<Self> {
        let target = writable_target(path)?;
        target.parent().map_or(Ok(()), create_folders)?;
        let lock = lock(&target.with_added_extension("lock"))?;
        let draft = target.with_added_extension("draft");
        // The draft of a writer that was killed may belong to another user.
        _ = fs::remove_file(&draft);
        let file = create_beside(&target, Builder::new().prefix(draft.file_name().unwrap_or_default()).rand_bytes(0))?;
        take_folders_owner(file.as_file(), &target);
        inherit_access(file.as_file(), &target)?;
        Ok(Self { file, target, is_disposable: false, _lock: Some(lock) })
    }

    /// For a file in a cache, whose readers check it. It is private to this user, replaces whatever is there, and is
    /// not flushed to the disk. The draft has its extension, so that what trims the cache finds a killed writer's too.
    pub fn disposable(path: &Path) -> io::Result<Self> {
        let suffix = format!(".{}", path.extension().unwrap_or_default().display());
        let file = Builder::new().suffix(&suffix).tempfile_in(path.with_file_name(""))?;
        Ok(Self { file, target: path.into(), is_disposable: true, _lock: None })
    }

    /// The file to write.
    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Replaces the target.
    pub fn commit(self) -> io::Result<()> {
        if !self.is_disposable {
            self.file().sync_all()?;
        }
        Ok(self.file.persist(&self.target).map(drop)?)
    }
}

/// The file that `path` leads to, which need not exist yet, unless this user should not write it. A file that is
/// read-only binds root too.
fn writable_target(path: &Path) -> io::Result<PathBuf> {
    if path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::Error::other("this names a folder"));
    }
    match fs::metadata(path) {
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "this file is read-only"));
        }
        Ok(old) if old.is_file() => _ = File::options().append(true).open(path)?,
        _ => {}
    }
    let path = std::path::absolute(path)?;
    let missing = || fs::read_link(&path).map_or(path.clone(), |target| path.with_file_name("").join(target));
    Ok(fs::canonicalize(&path).unwrap_or_else(|_| missing()))
}

fn create_beside(target: &Path, name: &Builder<'_, '_>) -> io::Result<NamedTempFile> {
    // Opened as any new file is, so that it gets the usual permissions.
    name.make_in(target.with_file_name(""), |path| File::create_new(path))
        // tempfile's own message names the draft, which the user knows nothing of.
        .map_err(|error| error.kind().into())
}

/// Gives `draft` the owner, group and mode of the file at `target`, if there is one.
fn inherit_access(draft: &File, target: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(target) else { return Ok(()) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let new = draft.metadata()?;
        if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
            let refused =
                |error: io::Error| io::Error::new(error.kind(), "replacing this file would change its owner or group");
            fchown(draft, Some(old.uid()), Some(old.gid())).map_err(refused)?;
        }
    }
    draft.set_permissions(old.permissions())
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

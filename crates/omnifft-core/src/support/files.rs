//! What must hold when a user's file is replaced by renaming a new one over it.
//!
//! A rename asks only the folder's permission, and leaves the new file's owner and mode. So by itself it would
//! overwrite a file that is read-only, and take over one that is another user's.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// An error if there is a file at `path` that this user should not write. One that is read-only binds root too.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(old) if old.permissions().readonly() => {
            Err(io::Error::new(io::ErrorKind::PermissionDenied, "this file is read-only"))
        }
        Ok(old) if old.is_file() => File::options().append(true).open(path).map(drop),
        _ => Ok(()),
    }
}

/// Gives `draft` the owner, group and mode of the file at `path` that it is to replace, if there is one.
pub fn inherit_access(draft: &File, path: &Path) -> io::Result<()> {
    check_replaceable(path)?;
    let Ok(old) = fs::metadata(path) else { return Ok(()) };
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

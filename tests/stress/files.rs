//! Where files are kept, and replacing one in one step.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use omnifft::Scheme;
use omnifft_core::internal::support::files::{Draft, cache_folder};
use omnifft_tests::{Outcome, Tests, add};

use crate::child::{self, Job};

const PRINT_FOLDER: Job = ("print folder", print_folder);
pub const JOBS: &[Job] = &[PRINT_FOLDER];

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu"]: the_cache_folder_stays_where_users_have_it);
    add!(tests, once: links_and_modes_are_kept, an_abandoned_draft_changes_nothing);
}

fn print_folder(_: &Scheme, _: &str) -> Outcome {
    println!("{}", cache_folder().unwrap_or_default().display());
    Ok(())
}

fn the_cache_folder_stays_where_users_have_it(scheme: &Scheme) -> Outcome {
    let mut command = child::command(PRINT_FOLDER, scheme, "");
    command.env_remove("OMNIFFT_CACHE_DIR").env("XDG_CACHE_HOME", "").env_remove("LOCALAPPDATA");
    // Each variable wins over those before it.
    for (variable, value, expected) in [
        ("HOME", "/home/user", "/home/user/.cache/omnifft"),
        ("LOCALAPPDATA", "/local", "/local/omnifft"),
        ("XDG_CACHE_HOME", "/xdg", "/xdg/omnifft"),
        ("OMNIFFT_CACHE_DIR", "/own", "/own"),
        ("OMNIFFT_CACHE_DIR", "", ""),
    ] {
        assert_eq!(child::finish(command.env(variable, value)), expected);
    }
    Ok(())
}

fn written(draft: io::Result<Draft>, text: &str) -> io::Result<Draft> {
    let draft = draft?;
    draft.file().write_all(text.as_bytes())?;
    Ok(draft)
}

fn links_and_modes_are_kept() -> Outcome {
    for start in [Draft::new, Draft::exclusive] {
        let folder = tempfile::tempdir()?;
        let (link, file) = (folder.path().join("link"), folder.path().join("file"));
        symlink("file", &link)?;
        written(start(&link), "first")?.commit()?;
        fs::set_permissions(&file, Permissions::from_mode(0o604))?;
        written(start(&link), "second")?.commit()?;
        assert_eq!(fs::read_link(&link)?, Path::new("file"));
        assert_eq!(fs::read_to_string(&file)?, "second");
        assert_eq!(fs::metadata(&file)?.permissions().mode() & 0o777, 0o604);
        fs::set_permissions(&file, Permissions::from_mode(0o444))?;
        assert!(start(&link).is_err_and(|error| error.to_string().contains("read-only")));
        assert!(start(&folder.path().join("missing/")).is_err_and(|error| error.to_string().contains("a folder")));
    }
    Ok(())
}

fn an_abandoned_draft_changes_nothing() -> Outcome {
    for start in [Draft::new, Draft::exclusive, Draft::disposable] {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("file");
        fs::write(&file, "old")?;
        drop(written(start(&file), "new")?);
        assert_eq!(fs::read_to_string(&file)?, "old");
        for entry in fs::read_dir(&folder)? {
            let name = entry?.file_name();
            assert!(name == "file" || name == "file.lock", "{name:?} was left");
        }
    }
    Ok(())
}

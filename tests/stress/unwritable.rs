//! A cache folder that cannot be written only costs time, and a wisdom file stays its owner's.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::time::Duration;

use omnifft::{Effort, Error, Origin, Scheme, cache, wisdom};
use omnifft_codegen::DiskCache;
use omnifft_tests::{Outcome, Tests, add};

use crate::child::{self, Job};
use crate::known::{check_kernel, check_length};

const CARRY_ON: Job = ("carry on", carry_on);
const WRITE: Job = ("write", write_as);
pub const JOBS: &[Job] = &[CARRY_ON, WRITE];

const OLD: &str = include_str!("../reference/wisdom-1.txt");
const NOBODY: u32 = 65534;

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu", "fftw", "cuda/generated", "opencl"]: a_folder_below_a_file);
    add!(tests, ["cpu"]: a_read_only_folder, a_full_disk, another_users_leftovers, a_read_only_file);
    tests.add_on(&["cpu"], "unwritable::another_users_file", &["root"], another_users_file);
}

/// Permissions do not bind root, so it becomes `nobody`.
fn become_a_user() {
    // SAFETY: neither call touches memory.
    assert!(unsafe { libc::geteuid() != 0 || libc::setuid(NOBODY) == 0 }, "{}", io::Error::last_os_error());
}

fn measure(scheme: &Scheme) -> omnifft::Result<Vec<Origin>> {
    check_length(&scheme.with_effort(Effort::Measure).with_time_limit(Duration::ZERO), 60)
}

fn carry_on(scheme: &Scheme, obstacle: &str) -> Outcome {
    match obstacle {
        "permissions" | "root's file" => become_a_user(),
        "space" => {
            // SAFETY: ignoring a signal runs no code. A write beyond the limit then fails, as on a full disk.
            unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
            child::limit(libc::RLIMIT_FSIZE as _, Some(40));
        }
        _ => {}
    }
    assert_eq!(measure(scheme)?, [Origin::Measurement]);
    cache::clear();
    assert_eq!(check_length(scheme, 60)?, [Origin::Wisdom], "the process still has what it measured");
    let kernels = DiskCache::from_environment();
    assert_eq!([check_kernel(&kernels, 1)?, check_kernel(&kernels, 1)?], [true, !obstacle.ends_with("file")]);
    let Err(Error::File { reason, .. }) = wisdom::export(wisdom::file().ok_or("no wisdom file")?) else {
        panic!("an export must say that it failed")
    };
    println!("results are right, and an export says: {reason}");
    Ok(())
}

/// Runs the job, and gives the names that are in `folder` afterwards.
fn run(job: Job, scheme: &Scheme, obstacle: &str, folder: &Path) -> Vec<String> {
    println!("{}", child::finish(child::command(job, scheme, obstacle).env("OMNIFFT_CACHE_DIR", folder)));
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn a_folder_below_a_file(scheme: &Scheme) -> Outcome {
    let file = tempfile::NamedTempFile::new()?;
    run(CARRY_ON, scheme, "path", &file.path().join("omnifft"));
    assert_eq!(fs::metadata(&file)?.len(), 0);
    Ok(())
}

fn a_read_only_folder(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::set_permissions(&folder, Permissions::from_mode(0o555))?;
    assert_eq!(run(CARRY_ON, scheme, "permissions", folder.path()), [""; 0]);
    Ok(())
}

fn a_full_disk(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("wisdom"), OLD)?;
    assert_eq!(run(CARRY_ON, scheme, "space", folder.path()), ["wisdom", "wisdom.lock"]);
    assert_eq!(fs::read_to_string(folder.path().join("wisdom"))?, OLD);
    Ok(())
}

fn write_as(scheme: &Scheme, user: &str) -> Outcome {
    if user != "root" {
        become_a_user();
    }
    measure(scheme)?;
    println!("{} entry written", wisdom::import(wisdom::file().ok_or("no wisdom file")?)?);
    Ok(())
}

/// A writer that was killed has left a lock and a draft that this user cannot write.
fn another_users_leftovers(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    for (name, text) in [("wisdom.lock", ""), ("wisdom.draft", "omnifft wis")] {
        fs::write(folder.path().join(name), text)?;
        fs::set_permissions(folder.path().join(name), Permissions::from_mode(0o444))?;
    }
    fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
    assert_eq!(run(WRITE, scheme, "", folder.path()), ["wisdom", "wisdom.lock"]);
    assert_eq!(wisdom::import(folder.path().join("wisdom"))?, 1);
    wisdom::set_file(None);
    Ok(())
}

fn a_read_only_file(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("wisdom");
    fs::write(&path, OLD)?;
    fs::set_permissions(&path, Permissions::from_mode(0o444))?;
    assert_eq!(run(CARRY_ON, scheme, "read-only file", folder.path()).len(), 2, "the wisdom and a kernel");
    assert_eq!(fs::read_to_string(&path)?, OLD);
    Ok(())
}

/// Root adds to a user's file, which stays the user's. A user cannot do that for root's, and so leaves it.
fn another_users_file(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("wisdom");
    let state =
        || fs::metadata(&path).map(|file| (file.uid(), file.gid(), file.mode() & 0o777, file.len() > OLD.len() as u64));
    fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
    for (owner, mode, job, user) in [(NOBODY, 0o640, WRITE, "root"), (0, 0o666, CARRY_ON, "root's file")] {
        fs::write(&path, OLD)?;
        chown(&path, Some(owner), Some(owner))?;
        fs::set_permissions(&path, Permissions::from_mode(mode))?;
        run(job, scheme, user, folder.path());
        assert_eq!(state()?, (owner, owner, mode, user == "root"));
    }
    fs::remove_file(&path)?;
    chown(&folder, Some(NOBODY), Some(NOBODY))?;
    run(WRITE, scheme, "root", folder.path());
    assert_eq!(state()?.0, NOBODY, "a new file in a user's folder is the user's");
    let new = folder.path().join("cache/omnifft");
    run(WRITE, scheme, "root", &new);
    for path in new.join("wisdom").ancestors().take(3) {
        assert_eq!(fs::metadata(path)?.uid(), NOBODY, "{}", path.display());
    }
    Ok(())
}

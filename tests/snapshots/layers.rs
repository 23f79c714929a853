//! Core's folders import one way, in the order of the table in its `lib.rs`.

use std::fs;
use std::path::{Path, PathBuf};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_folder_imports_only_those_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/omnifft-core/src");
    let lib = fs::read_to_string(source.join("lib.rs")).unwrap();
    let folders: Vec<_> = lib.lines().filter_map(|line| line.strip_prefix("//! | `")?.split('`').next()).collect();
    assert_eq!(
        folders.len(),
        fs::read_dir(&source).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
    );
    for (floor, folder) in folders.iter().enumerate() {
        // The crate's root has the whole public API, of which only the error may be taken from there.
        let allowed = [&folders[..=floor], &["Error", "Result", "invalid"]].concat();
        for file in files(&source.join(folder)) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//") && !line.contains("$crate"));
            for path in code.flat_map(|line| line.split("crate::").skip(1)) {
                let names = match path.strip_prefix('{') {
                    Some(list) => list.split('}').next().unwrap().split(", ").collect(),
                    None => vec![path.split([':', ';', ')']).next().unwrap()],
                };
                assert!(names.iter().all(|name| allowed.contains(name)), "{} imports crate::{path}", file.display());
            }
        }
    }
}

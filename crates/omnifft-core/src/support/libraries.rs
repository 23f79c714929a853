//! Where vendors' libraries are looked for, after the system's own path.

use std::env;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

/// Each names the root of an installation or of an active environment.
const VARIABLES: [&str; 6] = ["MKLROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "HOMEBREW_PREFIX"];

/// The roots that installers take by default.
const USUAL_ROOTS: [&str; 2] = ["/usr/local/cuda", "/opt/homebrew"];

/// Where a root has its libraries: on Unix, in conda on Windows, and in the CUDA toolkit on Windows.
const IN_A_ROOT: [&str; 5] = ["lib", "lib64", "Library/bin", "bin", "bin/x64"];

/// Where each of NVIDIA's wheels has them, below `site-packages/nvidia/NAME`.
const IN_A_WHEEL: [&str; 3] = ["lib", "bin", "bin/x86_64"];

static ADDED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Makes `root` the first to be searched, as Python does with its own. It may be an environment or its `site-packages`.
pub fn add_root(root: PathBuf) {
    ADDED.lock().insert(0, root);
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

fn folders_in(root: &Path) -> Vec<PathBuf> {
    let is_python =
        |folder: &PathBuf| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python3"));
    let pythons = entries(&root.join("lib")).into_iter().filter(is_python).chain([root.join("Lib")]);
    let sites = pythons.map(|python| python.join("site-packages")).chain([root.into()]);
    let wheels = sites.flat_map(|site| entries(&site.join("nvidia")));
    let in_wheels = wheels.flat_map(|wheel| IN_A_WHEEL.map(|folder| wheel.join(folder)));
    IN_A_ROOT.iter().map(|folder| root.join(folder)).chain(in_wheels).filter(|folder| folder.is_dir()).collect()
}

/// The folders to try, in order. The first is empty, and stands for the system's path.
pub fn folders() -> Vec<PathBuf> {
    let named = VARIABLES.into_iter().filter_map(env::var_os).map(PathBuf::from);
    // A virtual environment can be in use without having been activated.
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter_map(|bin| Some(bin.parent()?.to_owned()));
    let environments = on_path.filter(|root| root.join("pyvenv.cfg").exists());
    let added = ADDED.lock().clone();
    let roots = added.into_iter().chain(named).chain(environments).chain(USUAL_ROOTS.map(PathBuf::from));
    // An empty variable would load code from whichever folder the program is run in.
    [PathBuf::new()]
        .into_iter()
        .chain(roots.filter(|root| !root.as_os_str().is_empty()).flat_map(|root| folders_in(&root)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_of_pip_conda_and_the_toolkit_is_searched() {
        let root = tempfile::tempdir().unwrap();
        let layouts = [
            "Library/bin",
            "bin/x64",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib",
            "Lib/site-packages/nvidia/cu13/bin/x86_64",
            "nvidia/cufft/bin",
        ];
        layouts.iter().for_each(|layout| std::fs::create_dir_all(root.path().join(layout)).unwrap());
        let found = folders_in(root.path());
        assert!(layouts.iter().all(|layout| found.contains(&root.path().join(layout))), "{found:?}");
    }
}

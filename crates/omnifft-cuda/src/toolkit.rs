//! Finding NVRTC and cuFFT, in a release of CUDA that the driver and the cards can run.

use std::env::consts::OS;
use std::path::{Path, PathBuf};

use libloading::Library;
use omnifft_core::internal::support::libraries::folders;

use crate::{device, driver};

/// The major releases, newest first.
const RELEASES: [u32; 3] = [13, 12, 11];

/// CUDA 13 has no code for compute capabilities below this.
const OLDEST_IN_13: usize = 75;

#[derive(Clone, Copy)]
pub(crate) enum Component {
    Nvrtc,
    Cufft,
    /// What cuFFT links its kernels with.
    JitLink,
}

impl Component {
    /// Its file in a release, on the system `os`.
    fn file_name(self, os: &str, release: u32) -> String {
        match (self, os == "windows") {
            (Self::Nvrtc, true) => format!("nvrtc64_{release}{}_0.dll", if release == 11 { 2 } else { 0 }),
            (Self::Nvrtc, false) => format!("libnvrtc.so.{release}{}", if release == 11 { ".2" } else { "" }),
            (Self::Cufft, true) => format!("cufft64_{}.dll", release - 1),
            (Self::Cufft, false) => format!("libcufft.so.{}", release - 1),
            (Self::JitLink, true) => format!("nvJitLink_{release}0_0.dll"),
            (Self::JitLink, false) => format!("libnvJitLink.so.{release}"),
        }
    }

    /// Each place where its file of this release may be.
    pub fn paths(self, release: u32) -> impl Iterator<Item = PathBuf> {
        folders().into_iter().map(move |folder| folder.join(self.file_name(OS, release)))
    }

    /// How to install it for cards from this compute capability on.
    pub fn advice(self, architecture: Option<usize>) -> String {
        let release = releases_for(architecture)[0];
        let wheel = if matches!(self, Self::Nvrtc) { "nvidia-cuda-nvrtc" } else { "nvidia-cufft" };
        let suffix = if release < 13 { format!("-cu{release}") } else { String::new() };
        format!("install CUDA {release}: its toolkit, or `pip install {wheel}{suffix}` in the active environment")
    }
}

pub(crate) fn has_code_for(release: u32, architecture: usize) -> bool {
    release < 13 || architecture >= OLDEST_IN_13
}

/// The releases that the driver runs, or all if there is none. The best for a card of `architecture` is first.
pub(crate) fn releases_for(architecture: Option<usize>) -> Vec<u32> {
    let newest = driver::version().map_or(u32::MAX, |[major, _]| major.max(RELEASES[2]));
    let mut releases = Vec::from_iter(RELEASES.into_iter().filter(|&release| release <= newest));
    releases.sort_by_key(|&release| architecture.is_some_and(|architecture| !has_code_for(release, architecture)));
    releases
}

/// The compute capability of the oldest card, if there is one.
pub(crate) fn oldest_card() -> Option<usize> {
    device::architectures().ok()?.into_iter().min()
}

/// The library at `path`, which is never unloaded.
pub(crate) fn open(path: &Path) -> Option<&'static Library> {
    // SAFETY: NVIDIA's libraries have no preconditions for being loaded.
    Some(Box::leak(Box::new(unsafe { Library::new(path) }.ok()?)))
}

/// Loads the builtins of the NVRTC at `path`. It asks for them by name alone, and a wheel's folder is on no search path.
pub(crate) fn open_builtins(path: &Path, [major, minor]: [u32; 2]) {
    let name = match OS {
        "windows" => format!("nvrtc-builtins64_{major}{minor}.dll"),
        _ => format!("libnvrtc-builtins.so.{major}.{minor}"),
    };
    _ = path.parent().map(PathBuf::from).into_iter().chain(folders()).find_map(|folder| open(&folder.join(&name)));
}

/// Loads the linker that came with the cuFFT at `path`, for the same reason. In CUDA 12's wheels it has a folder of its own.
pub(crate) fn open_linker_of(path: &Path, release: u32) {
    let Some(folder) = path.parent().filter(|_| path.is_absolute() && path.exists()) else { return };
    let own_wheel = folder.join("../../nvjitlink").join(folder.file_name().unwrap_or_default());
    _ = [folder, &own_wheel].iter().find_map(|folder| open(&folder.join(Component::JitLink.file_name(OS, release))));
}

#[cfg(test)]
mod tests {
    use super::Component::*;

    #[test]
    fn files_have_nvidias_names() {
        let names = |os, release| [Nvrtc, Cufft, JitLink].map(|component| component.file_name(os, release));
        assert_eq!(names("windows", 12), ["nvrtc64_120_0.dll", "cufft64_11.dll", "nvJitLink_120_0.dll"]);
        assert_eq!(names("windows", 13), ["nvrtc64_130_0.dll", "cufft64_12.dll", "nvJitLink_130_0.dll"]);
        assert_eq!(names("linux", 13), ["libnvrtc.so.13", "libcufft.so.12", "libnvJitLink.so.13"]);
    }
}

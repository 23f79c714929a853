//! Finds FFTW and MKL. Each is loaded once, and never unloaded.

use std::env;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use libloading::Library;
use omnifft_core::backend::{FftBackend, Precision};
use omnifft_core::internal::support::libraries;
use omnifft_core::{Error, Result};

use crate::api::Api;
use crate::fork::{self, SetLoop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Fftw,
    Mkl,
}

/// One precision of a library.
pub(crate) struct Half {
    pub api: Api,
    /// `None` if FFTW's threads library is missing.
    pub threads: Option<Threads>,
}

/// The controls of a library's threads. Only FFTW 3.3.9 and later have the optional ones.
pub(crate) struct Threads {
    /// Sets the threads of the plans made next. Without it, MKL too plans for one.
    pub set: unsafe extern "C" fn(c_int),
    pub get: Option<unsafe extern "C" fn() -> c_int>,
    pub set_loop: Option<SetLoop>,
}

pub(crate) struct Loaded {
    pub halves: [Half; 2],
    /// MKL also keeps to the thread count of the calling thread. This sets it, and returns the old one.
    pub set_local_threads: Option<unsafe extern "C" fn(c_int) -> c_int>,
    pub description: String,
}

impl Loaded {
    pub fn half(&self, precision: Precision) -> &Half {
        &self.halves[usize::from(precision == Precision::Single)]
    }
}

impl Vendor {
    fn library(self) -> &'static LazyLock<Result<Loaded>> {
        static FFTW: LazyLock<Result<Loaded>> = LazyLock::new(|| {
            let advice = "install FFTW 3 (libfftw3-dev on Debian and Ubuntu, fftw on Homebrew and conda-forge)";
            load_fftw().map_err(|why| Error::unavailable("fftw", format!("{why}; {advice}")))
        });
        static MKL: LazyLock<Result<Loaded>> = LazyLock::new(|| {
            let advice = "install it with `pip install mkl`, and activate that environment or set MKLROOT to it";
            load_mkl().map_err(|why| Error::unavailable("mkl", format!("{why}; {advice}")))
        });
        if self == Self::Fftw { &FFTW } else { &MKL }
    }

    pub fn load(self) -> Result<&'static Loaded> {
        if LazyLock::get(self.library()).is_none() {
            fork::watch();
            // Starting FFTW's threads needs the lock, which also tells a child that the fork cut the loading short.
            let _planner = self.lock_planner()?;
            LazyLock::force(self.library());
        }
        self.library().as_ref().map_err(Clone::clone)
    }

    #[cfg(unix)]
    pub fn if_loaded(self) -> Option<&'static Loaded> {
        LazyLock::get(self.library())?.as_ref().ok()
    }

    pub fn planner(self) -> &'static Mutex<()> {
        static LOCKS: [Mutex<()>; 2] = [const { Mutex::new(()) }; 2];
        #[cfg(feature = "linked")]
        if self == Self::Fftw {
            return &fftw::FFTW_MUTEX;
        }
        &LOCKS[self as usize]
    }

    /// Nothing in the interface is thread safe but execution.
    pub fn lock_planner(self) -> Result<MutexGuard<'static, ()>> {
        if fork::lost_planner(self) {
            let reason = "this process was forked while another thread was planning; \
                          fork before that or after it, or start a new process instead";
            return Err(Error::unavailable(self.name(), reason));
        }
        Ok(self.planner().lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Whether this process has a symbol in its global scope.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn is_global(symbol: &str) -> bool {
    // SAFETY: the symbol is only looked for.
    unsafe { libloading::os::unix::Library::this().get::<*const ()>(symbol).is_ok() }
}

/// MKL puts its own `fftw_*` symbols in the global scope. With `own_symbols_first` a library's calls to itself still reach itself.
fn open_file(path: &OsStr, own_symbols_first: bool) -> Option<Library> {
    if own_symbols_first {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            use libloading::os::unix::{self, RTLD_NOW};
            const RTLD_DEEPBIND: c_int = 8;
            // A sanitizer ends the process at that flag. Without it, binding at once is enough unless MKL came first.
            let flags = match is_global("__sanitizer_set_report_path") {
                false => RTLD_NOW | RTLD_DEEPBIND,
                true if is_global("MKL_Get_Version_String") => return None,
                true => RTLD_NOW,
            };
            // SAFETY: FFTW runs nothing when it is loaded.
            return unsafe { unix::Library::open(Some(path), flags) }.ok().map(Library::from);
        }
    }
    // SAFETY: neither library's initialisers have preconditions.
    unsafe { Library::new(path) }.ok()
}

/// The names that the library `stem` has on the system `os`.
fn file_names(os: &str, stem: &str, version: u32) -> Vec<String> {
    match os {
        "windows" if stem.starts_with("mkl") => vec![format!("{stem}.{version}.dll")],
        // FFTW's own builds have the first, and those of conda and vcpkg the second.
        "windows" => vec![format!("lib{stem}-{version}.dll"), format!("{stem}.dll")],
        "macos" => vec![format!("lib{stem}.{version}.dylib")],
        _ => vec![format!("lib{stem}.so.{version}")],
    }
}

/// Opens `stem` in one of its `versions`, from the system's path or else an environment.
fn open(stem: &str, versions: &[u32]) -> Result<ManuallyDrop<Library>, String> {
    let names = Vec::from_iter(versions.iter().flat_map(|&version| file_names(env::consts::OS, stem, version)));
    let mut paths = libraries::folders().into_iter().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let library = paths.find_map(|path| open_file(path.as_os_str(), stem.starts_with("fftw")));
    library.map(ManuallyDrop::new).ok_or_else(|| format!("{} could not be loaded", names[0]))
}

fn describe(error: libloading::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
}

fn load_fftw() -> Result<Loaded, String> {
    let half = |single: bool| -> Result<(Half, String), String> {
        let (stem, prefix) = if single { ("fftw3f", "fftwf") } else { ("fftw3", "fftw") };
        // SAFETY: the types are those of `fftw3.h`, and the calls are made under the planner's lock.
        unsafe {
            #[cfg(feature = "linked")]
            let (api, library, version) = (Api::linked(single), open(stem, &[3]).ok(), "FFTW, linked".to_string());
            #[cfg(not(feature = "linked"))]
            let (api, library, version) = {
                let library = open(stem, &[3])?;
                let version = library.get::<*const c_char>(format!("{prefix}_version")).map_err(describe)?;
                let version = CStr::from_ptr(*version).to_string_lossy().into_owned();
                (Api::resolve(&library, single).map_err(describe)?, Some(library), version)
            };
            // Some builds have the threads in the main library.
            let threads = library.and_then(|main| {
                let library = open(&format!("{stem}_threads"), &[3]).unwrap_or(main);
                let init = library.get::<unsafe extern "C" fn() -> c_int>(format!("{prefix}_init_threads")).ok()?;
                let threads = Threads {
                    set: *library.get(format!("{prefix}_plan_with_nthreads")).ok()?,
                    get: library.get(format!("{prefix}_planner_nthreads")).ok().map(|get| *get),
                    set_loop: library.get(format!("{prefix}_threads_set_callback")).ok().map(|set| *set),
                };
                // Other libraries in the process share the planner, and know nothing of our lock.
                if let Ok(guard) = library.get::<unsafe extern "C" fn()>(format!("{prefix}_make_planner_thread_safe")) {
                    guard();
                }
                (init() != 0).then_some(threads)
            });
            Ok((Half { api, threads }, version))
        }
    };
    let ((double, version), (single, _)) = (half(false)?, half(true)?);
    let threaded = double.threads.is_some() && single.threads.is_some();
    let description = if threaded { version } else { format!("{version}, on one thread: libfftw3_threads is missing") };
    Ok(Loaded { halves: [double, single], set_local_threads: None, description })
}

fn load_mkl() -> Result<Loaded, String> {
    let library = open("mkl_rt", &[3, 2])?;
    let mut version = [0u8; 256];
    // SAFETY: the types are those of MKL's headers, and the version's buffer keeps its last zero.
    unsafe {
        let half = |single| {
            let set = *library.get(if single { "fftwf_plan_with_nthreads" } else { "fftw_plan_with_nthreads" })?;
            Ok(Half { api: Api::resolve(&library, single)?, threads: Some(Threads { set, get: None, set_loop: None }) })
        };
        let get_version =
            library.get::<unsafe extern "C" fn(*mut c_char, c_int)>("MKL_Get_Version_String").map_err(describe)?;
        get_version(version.as_mut_ptr().cast(), 255);
        let text = CStr::from_ptr(version.as_ptr().cast()).to_string_lossy();
        let release =
            text.split_whitespace().skip_while(|&word| word != "Version").nth(1).unwrap_or("of unknown version");
        Ok(Loaded {
            halves: [half(false).map_err(describe)?, half(true).map_err(describe)?],
            set_local_threads: Some(*library.get("MKL_Set_Num_Threads_Local").map_err(describe)?),
            description: format!("MKL {release}"),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn windows_has_the_names_of_each_distribution() {
        assert_eq!(super::file_names("windows", "fftw3f", 3), ["libfftw3f-3.dll", "fftw3f.dll"]);
        assert_eq!(super::file_names("windows", "mkl_rt", 2), ["mkl_rt.2.dll"]);
    }
}

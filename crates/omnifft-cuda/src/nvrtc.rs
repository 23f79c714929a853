//! Compiles CUDA source for a card. This needs no GPU and no driver.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::ptr::null;

use omnifft_core::{Error, Result};
use parking_lot::Mutex;

use crate::device;
use crate::driver::{self, fetch};
use crate::functions::functions;
use crate::toolkit::{self, Component};

const NAME: &str = "NVRTC, which compiles omnifft's CUDA kernels,";

functions! {
    /// The functions of `nvrtc.h` that are used. The first parameter of most is the program.
    Api {
        nvrtcVersion(*mut c_int, *mut c_int);
        nvrtcGetNumSupportedArchs(*mut c_int);
        nvrtcGetSupportedArchs(*mut c_int);
        nvrtcCreateProgram(*mut *mut c_void, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
        nvrtcDestroyProgram(*mut *mut c_void);
        nvrtcCompileProgram(*mut c_void, c_int, *const *const c_char);
        nvrtcGetProgramLogSize(*mut c_void, *mut usize);
        nvrtcGetProgramLog(*mut c_void, *mut c_char);
        nvrtcGetCUBINSize(*mut c_void, *mut usize);
        nvrtcGetCUBIN(*mut c_void, *mut c_char);
        nvrtcGetPTXSize(*mut c_void, *mut usize);
        nvrtcGetPTX(*mut c_void, *mut c_char);
    }
}

/// One release of NVRTC, loaded.
#[derive(Debug)]
pub struct Nvrtc {
    api: Api,
    version: [u32; 2],
    /// The compute capabilities that it has machine code for.
    architectures: Vec<usize>,
}

fn check(call: &str, code: c_int) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error::vendor(call, code.into(), "an NVRTC error")) }
}

type Getter<T> = unsafe extern "C" fn(*mut c_void, *mut T) -> c_int;

struct Program<'a>(*mut c_void, &'a Api);

impl Program<'_> {
    /// One of the program's products, through the functions that give its size and its bytes.
    fn product(&self, size: Getter<usize>, get: Getter<c_char>) -> Result<Vec<u8>> {
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe {
            let mut bytes = vec![0; fetch(|len| check("nvrtcGetSize", size(self.0, len)))?];
            check("nvrtcGet", get(self.0, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }

    fn text(&self, size: Getter<usize>, get: Getter<c_char>) -> Result<String> {
        Ok(CStr::from_bytes_until_nul(&self.product(size, get)?).unwrap_or_default().to_string_lossy().trim().into())
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is alive, and is not used again.
        _ = unsafe { (self.1.nvrtcDestroyProgram)(&mut self.0) };
    }
}

/// Each NVRTC of a release that the driver runs, the best for `architecture` first. Each is loaded when it is reached.
fn installed(architecture: Option<usize>) -> impl Iterator<Item = &'static Nvrtc> {
    static TRIED: Mutex<Vec<(PathBuf, Option<&'static Nvrtc>)>> = Mutex::new(Vec::new());
    let paths = toolkit::releases_for(architecture).into_iter().flat_map(|release| Component::Nvrtc.paths(release));
    paths.filter_map(|path| {
        let mut tried = TRIED.lock();
        tried.iter().find(|known| known.0 == path).map(|known| known.1).unwrap_or_else(|| {
            let nvrtc = Nvrtc::open(&path).map(|nvrtc| &*Box::leak(Box::new(nvrtc)));
            tried.push((path, nvrtc));
            nvrtc
        })
    })
}

impl Nvrtc {
    fn open(path: &Path) -> Option<Self> {
        let (mut version, mut count) = ([0; 2], 0);
        // SAFETY: this is NVRTC, and each call writes as many numbers as it has room for.
        unsafe {
            let api = Api::resolve(toolkit::open(path)?).ok()?;
            check("nvrtcVersion", (api.nvrtcVersion)(&raw mut version[0], &raw mut version[1])).ok()?;
            check("nvrtcGetNumSupportedArchs", (api.nvrtcGetNumSupportedArchs)(&mut count)).ok()?;
            let (version, mut numbers) = (version.map(|number| number as u32), vec![0; count as usize]);
            check("nvrtcGetSupportedArchs", (api.nvrtcGetSupportedArchs)(numbers.as_mut_ptr())).ok()?;
            toolkit::open_builtins(path, version);
            Some(Self { api, version, architectures: numbers.into_iter().map(|number| number as usize).collect() })
        }
    }

    /// Any NVRTC that the driver runs, or else how to get one.
    pub fn load() -> Result<&'static Self> {
        Self::remembered(None, || {
            let oldest = toolkit::oldest_card();
            installed(oldest).next().ok_or_else(|| {
                let fitting = driver::version()
                    .map_or(String::new(), |[major, minor]| format!(" for a driver of CUDA {major}.{minor}"));
                Error::unavailable(
                    NAME,
                    format!("no libnvrtc{fitting} could be loaded; {}", Component::Nvrtc.advice(oldest)),
                )
            })
        })
    }

    /// One that compiles for a card of the compute capability `architecture`, such as 90.
    pub fn for_card(architecture: usize) -> Result<&'static Self> {
        Self::remembered(Some(architecture), || {
            let candidates = || installed(Some(architecture));
            let exact = candidates().find(|nvrtc| nvrtc.architectures.contains(&architecture));
            exact.or_else(|| candidates().find(|nvrtc| nvrtc.ptx_target(architecture).is_some())).ok_or_else(|| {
                Self::load().map_or_else(
                    |missing| missing,
                    |found| {
                        let advice = Component::Nvrtc.advice(Some(architecture));
                        Error::unavailable(NAME, format!("{found} has no code for sm_{architecture}; {advice}"))
                    },
                )
            })
        })
    }

    /// One that compiles for this machine's newest card. With no card, any does.
    pub(crate) fn for_this_machine() -> Result<&'static Self> {
        device::architectures().unwrap_or_default().into_iter().max().map_or_else(Self::load, Self::for_card)
    }

    /// Searching reads folders, so each question is answered once.
    fn remembered(
        architecture: Option<usize>,
        search: impl FnOnce() -> Result<&'static Self>,
    ) -> Result<&'static Self> {
        static ANSWERS: Mutex<Vec<(Option<usize>, Result<&'static Nvrtc>)>> = Mutex::new(Vec::new());
        let known = ANSWERS.lock().iter().find(|known| known.0 == architecture).map(|known| known.1.clone());
        known.unwrap_or_else(|| {
            let answer = search();
            ANSWERS.lock().push((architecture, answer.clone()));
            answer
        })
    }

    /// The newest architecture that it knows and whose PTX the driver can compile for a card of `architecture`.
    fn ptx_target(&self, architecture: usize) -> Option<usize> {
        let driver_reads_it = driver::version().is_none_or(|driver| driver >= self.version);
        self.architectures.iter().copied().filter(|&known| known <= architecture && driver_reads_it).max()
    }

    /// What the driver loads for a card of `architecture`: machine code, or PTX if the card is newer than this NVRTC.
    pub fn compile(&self, source: &str, architecture: usize) -> Result<Vec<u8>> {
        let api = &self.api;
        match self.ptx_target(architecture).filter(|_| !self.architectures.contains(&architecture)) {
            Some(older) => {
                self.build(source, &format!("compute_{older}"))?.product(api.nvrtcGetPTXSize, api.nvrtcGetPTX)
            }
            None => {
                self.build(source, &format!("sm_{architecture}"))?.product(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
            }
        }
    }

    /// The PTX of `source` for the compute capability `architecture`.
    pub fn ptx(&self, source: &str, architecture: usize) -> Result<String> {
        self.build(source, &format!("compute_{architecture}"))?.text(self.api.nvrtcGetPTXSize, self.api.nvrtcGetPTX)
    }

    fn build(&self, source: &str, target: &str) -> Result<Program<'_>> {
        let (api, failure) = (&self.api, |log: String| Error::compile(self.to_string(), log));
        let text = |text: &str| CString::new(text).map_err(|error| failure(error.to_string()));
        let (source, target) = (text(source)?, text(&format!("--gpu-architecture={target}"))?);
        let options = [target.as_ptr(), c"--disable-warnings".as_ptr()];
        // SAFETY: the strings end with zeros, and outlive the calls.
        unsafe {
            let create =
                |program| (api.nvrtcCreateProgram)(program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null());
            let program = Program(fetch(|program| check("nvrtcCreateProgram", create(program)))?, api);
            if (api.nvrtcCompileProgram)(program.0, options.len() as c_int, options.as_ptr()) != 0 {
                return Err(failure(program.text(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)?));
            }
            Ok(program)
        }
    }
}

impl Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{}", self.version[0], self.version[1])
    }
}

//! Compiles C with the system's compiler, and loads the result.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, io};

use omnifft::{Error, Result};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

const RTLD_NOW: c_int = 2;

/// Kernels run briefly, so optimising them would take longer than it saves. They find the C library in this process.
const OPTIONS: &str = "-xc - -O0 -w -pipe -shared -fPIC -ffp-contract=off -fno-strict-aliasing -nostdlib -lgcc -o";

/// The address of the function `name` of `text`, which stays loaded for good.
///
/// # Safety
///
/// Loading the compiled text must run no code of its own.
pub unsafe fn compile(text: &str, name: &CStr) -> Result<*mut c_void> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let failure = |error: io::Error| Error::compile("cc", error.to_string());
    // The loader knows a library by its path, so each needs a new one.
    let folder =
        env::temp_dir().join(format!("omnifft-cc-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
    fs::create_dir(&folder).map_err(failure)?;
    let path = folder.join("kernel.so");
    let load = || {
        let mut command = Command::new("cc");
        let mut cc =
            command.args(OPTIONS.split(' ')).arg(&path).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        cc.stdin.take().expect("it is piped").write_all(text.as_bytes())?;
        let output = cc.wait_with_output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: both strings end with zeros, and the library runs nothing as it loads.
        let function = unsafe {
            let library = dlopen(path.as_ptr(), RTLD_NOW);
            if library.is_null() { library } else { dlsym(library, name.as_ptr()) }
        };
        if function.is_null() { Err(io::Error::other("its output could not be loaded")) } else { Ok(function) }
    };
    let function = load();
    fs::remove_dir_all(&folder).and(function).map_err(failure)
}

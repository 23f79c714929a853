//! FFTW's wisdom, in FFTW's own text format, which names its version and precision.

use std::ffi::{CString, c_char};
use std::io::Write;
use std::path::Path;

use omnifft_core::backend::Precision;
use omnifft_core::internal::support::files::Draft;
use omnifft_core::{Error, Result};

use crate::api::Pointer;
use crate::load::Vendor;

/// Writes what FFTW has measured in one precision to `path`, which is replaced atomically. It keeps its owner and
/// mode, and one that is read-only is an error.
pub fn export_wisdom(precision: Precision, path: impl AsRef<Path>) -> Result<()> {
    extern "C" fn push(byte: c_char, text: Pointer) {
        // SAFETY: FFTW hands back the pointer that it was given below.
        unsafe { (*text.cast::<Vec<u8>>()).push(byte.to_ne_bytes()[0]) }
    }
    let (api, path, mut text) = (&Vendor::Fftw.load()?.half(precision).api, path.as_ref(), Vec::<u8>::new());
    let planner = Vendor::Fftw.lock_planner()?;
    // SAFETY: the lock is held, and `text` outlives the call.
    unsafe { (api.export_wisdom)(push, (&raw mut text).cast()) };
    drop(planner);
    let write = || {
        let draft = Draft::new(path)?;
        draft.file().write_all(&text)?;
        draft.commit()
    };
    write().map_err(|error| Error::file(path, error))
}

/// FFTW asserts on some damage instead of reporting it, so entries are checked first. Each is
/// `(solver id lower upper impatience hash hash hash hash)`.
fn is_well_formed(text: &str) -> bool {
    const FIELD_BITS: [u32; 7] = [20, 20, 9, 32, 32, 32, 32];
    const MAX_NAME: usize = 64;
    let fits = |(field, bits): (&&str, u32)| {
        let digits = field.strip_prefix("#x").filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()).is_some_and(|value| value >> bits == 0)
    };
    text.split('(').skip(2).all(|entry| {
        let fields: Vec<&str> = entry.split(')').next().unwrap_or_default().split_whitespace().collect();
        let [name, id, flags @ ..] = &fields[..] else { return false };
        name.len() < MAX_NAME && id.parse::<u16>().is_ok() && flags.len() == 7 && flags.iter().zip(FIELD_BITS).all(fits)
    })
}

/// Adds the wisdom in `path` to FFTW's, for the plans that are made from now on.
///
/// A file that is damaged, or that comes from another build of FFTW, is an error and changes nothing.
pub fn import_wisdom(path: impl AsRef<Path>) -> Result<()> {
    let (library, path) = (Vendor::Fftw.load()?, path.as_ref());
    let text = std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?;
    let refused = || Error::file(path, "this is damaged, or is not wisdom from this build of FFTW");
    let precision = match text.split_whitespace().nth(1).filter(|_| is_well_formed(&text)) {
        Some("fftwf_wisdom") => Precision::Single,
        Some("fftw_wisdom") => Precision::Double,
        _ => return Err(refused()),
    };
    let text = CString::new(text).map_err(|_| refused())?;
    let _planner = Vendor::Fftw.lock_planner()?;
    // SAFETY: the lock is held, and the text ends with a zero.
    if unsafe { (library.half(precision).api.import_wisdom)(text.as_ptr()) } == 0 { Err(refused()) } else { Ok(()) }
}

/// Makes FFTW forget all that it has measured or imported. Existing plans are not affected.
pub fn forget_wisdom() -> Result<()> {
    let library = Vendor::Fftw.load()?;
    let _planner = Vendor::Fftw.lock_planner()?;
    for precision in [Precision::Single, Precision::Double] {
        // SAFETY: the lock is held.
        unsafe { (library.half(precision).api.forget_wisdom)() }
    }
    Ok(())
}

//! The platforms and FFT backends that this program has, and the devices that it has opened.

use std::fmt::{self, Debug};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{FftBackend, OpenDevice, Platform, Stream};
use crate::support::sort::sort_few_by_key;
use crate::{Error, Result, invalid};

/// A name that omnifft knows even in a build without it.
struct BuiltIn {
    name: &'static str,
    device_kind: &'static str,
    feature: &'static str,
}

impl BuiltIn {
    const fn new(name: &'static str, device_kind: &'static str, feature: &'static str) -> Self {
        Self { name, device_kind, feature }
    }

    fn missing(&self) -> Error {
        Error::unavailable(self.name, format!("this program was built without omnifft's `{}` feature", self.feature))
    }
}

const PLATFORMS: &[BuiltIn] = &[
    BuiltIn::new("cpu", "cpu", "cpu"),
    BuiltIn::new("cuda", "cuda", "cuda"),
    BuiltIn::new("opencl", "opencl", "opencl"),
];

const BACKENDS: &[BuiltIn] = &[
    BuiltIn::new("simd", "cpu", "cpu"),
    BuiltIn::new("rustfft", "cpu", "cpu"),
    BuiltIn::new("fftw", "cpu", "fftw"),
    BuiltIn::new("mkl", "cpu", "fftw"),
    BuiltIn::new("cufft", "cuda", "cuda"),
    BuiltIn::new("generated", "cuda", "cuda"),
    BuiltIn::new("generated", "opencl", "opencl"),
];

/// Something that schemes can name. Hand it to [`submit!`](crate::backend::submit) or to [`register`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Registration {
    /// A family of devices.
    Platform(&'static dyn Platform),
    /// An FFT backend.
    Backend(&'static dyn FftBackend),
}

/// What [`submit!`](crate::backend::submit) adds. Any crate can list these, so they give nothing away: whoever holds a
/// backend can ask it for plans, and pass them off as those of other problems.
pub struct Submitted(Registration);

impl Submitted {
    #[allow(missing_docs)]
    pub const fn new(registration: Registration) -> Self {
        Self(registration)
    }
}

inventory::collect!(Submitted);

fn submitted() -> impl Iterator<Item = Registration> {
    inventory::iter::<Submitted>().map(|submitted| submitted.0)
}

static REGISTERED: Mutex<Vec<Registration>> = Mutex::new(Vec::new());

impl Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform(platform) => write!(f, "Platform({})", platform.kind()),
            Self::Backend(backend) => write!(f, "Backend({} on {})", backend.name(), backend.device_kind()),
        }
    }
}

impl Registration {
    fn identity(&self) -> (&'static str, &'static str) {
        match self {
            Self::Platform(platform) => (platform.kind(), platform.kind()),
            Self::Backend(backend) => (backend.name(), backend.device_kind()),
        }
    }
}

/// Adds a platform or backend while the program runs. Its name must be new on its kind of device.
pub fn register(registration: Registration) -> Result<()> {
    let (name, device_kind) = registration.identity();
    if name.is_empty() || name == "auto" || name.contains([':', '/', ',', ' ']) {
        return Err(invalid!("`{name}` cannot be a name in a scheme"));
    }
    let mut registered = REGISTERED.lock();
    if submitted().chain(registered.iter().copied()).any(|old| old.identity() == (name, device_kind)) {
        return Err(invalid!("`{name}` is already registered on {device_kind}"));
    }
    registered.push(registration);
    Ok(())
}

fn registrations() -> impl Iterator<Item = Registration> {
    submitted().chain(REGISTERED.lock().clone())
}

/// The names of `built_in`, followed by the rest of `present` in order.
fn names(
    built_in: impl Iterator<Item = &'static BuiltIn>,
    present: impl Iterator<Item = &'static str>,
) -> Vec<&'static str> {
    let mut names: Vec<_> = built_in.map(|known| known.name).collect();
    let mut others: Vec<_> = present.filter(|name| !names.contains(name)).collect();
    sort_few_by_key(&mut others, |&name| name);
    names.extend(others);
    names
}

fn platforms() -> impl Iterator<Item = &'static dyn Platform> {
    registrations().filter_map(|entry| if let Registration::Platform(platform) = entry { Some(platform) } else { None })
}

pub(crate) fn platform_names() -> Vec<&'static str> {
    names(PLATFORMS.iter(), platforms().map(|platform| platform.kind()))
}

pub(crate) fn platform(kind: &str) -> Result<&'static dyn Platform> {
    platforms().find(|platform| platform.kind() == kind).ok_or_else(|| {
        match PLATFORMS.iter().find(|known| known.name == kind) {
            Some(known) => known.missing(),
            None => Error::unknown("device", kind, platform_names()),
        }
    })
}

fn backends(device_kind: &str) -> impl Iterator<Item = &'static dyn FftBackend> {
    registrations().filter_map(move |entry| match entry {
        Registration::Backend(backend) if backend.device_kind() == device_kind => Some(backend),
        _ => None,
    })
}

fn built_in_backends(device_kind: &str) -> impl Iterator<Item = &'static BuiltIn> {
    BACKENDS.iter().filter(move |known| known.device_kind == device_kind)
}

pub(crate) fn backend_names(device_kind: &str) -> Vec<&'static str> {
    names(built_in_backends(device_kind), backends(device_kind).map(|backend| backend.name()))
}

/// The backend `name`, which is ready to use, and its description.
pub(crate) fn backend(device_kind: &str, name: &str) -> Result<(&'static dyn FftBackend, String)> {
    match backends(device_kind).find(|backend| backend.name() == name) {
        Some(backend) => Ok((backend, backend.probe()?)),
        None => Err(match built_in_backends(device_kind).find(|known| known.name == name) {
            Some(known) => known.missing(),
            None => Error::unknown(&format!("{device_kind} FFT backend"), name, backend_names(device_kind)),
        }),
    }
}

/// The backends of a scheme that names none: those that work, or why the first one does not.
pub(crate) fn default_backends(device_kind: &str) -> Result<Vec<&'static dyn FftBackend>> {
    let mut ranked: Vec<_> = backends(device_kind).filter(|backend| backend.default_rank().is_some()).collect();
    sort_few_by_key(&mut ranked, |backend| (backend.default_rank(), backend.name()));
    let mut failure = None;
    ranked.retain(|backend| backend.probe().map_err(|error| _ = failure.get_or_insert(error)).is_ok());
    failure.filter(|_| ranked.is_empty()).map_or(Ok(ranked), Err)
}

/// The default stream of a device, which is opened on first use.
pub(crate) fn open_device(kind: &str, index: usize) -> Result<Arc<Stream>> {
    static OPEN: Mutex<Vec<Arc<Stream>>> = Mutex::new(Vec::new());
    let find = |open: &[Arc<Stream>]| {
        open.iter().find(|stream| (stream.device.kind, stream.device.index) == (kind, index)).cloned()
    };
    if let Some(stream) = find(&OPEN.lock()) {
        return Ok(stream);
    }
    // No lock is held here, since opening is slow and may itself need another device.
    let platform = platform(kind)?;
    let mut devices = platform.devices()?;
    let count = devices.len();
    if index >= count {
        let reason = format!("this machine has {count} {kind} device(s), numbered from 0");
        return Err(Error::unavailable(format!("{kind}:{index}"), reason));
    }
    let device = OpenDevice::new(platform.kind(), index, devices.swap_remove(index).description, platform.open(index)?);
    let stream = Stream::new(&Arc::new(device))?;
    let mut open = OPEN.lock();
    Ok(find(&open).unwrap_or_else(|| {
        open.push(stream.clone());
        stream
    }))
}

/// Whether one scheme or FFT backend works on this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Availability {
    /// The text that selects it.
    pub name: String,
    /// The kind of device that it runs on.
    pub device_kind: &'static str,
    /// Its description, or why it is missing.
    pub status: Result<String>,
}

/// What [`survey`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// Every scheme, with one entry for each device.
    pub schemes: Vec<Availability>,
    /// Every FFT backend.
    pub backends: Vec<Availability>,
}

/// Lists every scheme and FFT backend, with the reason for each that is missing. This loads their
/// libraries.
pub fn survey() -> Survey {
    let mut survey = Survey::default();
    for device_kind in platform_names() {
        let entry = |name: &str, status| Availability { name: name.into(), device_kind, status };
        let devices = platform(device_kind).and_then(|platform| platform.devices());
        match &devices {
            Err(error) => survey.schemes.push(entry(device_kind, Err(error.clone()))),
            Ok(devices) => survey.schemes.extend(devices.iter().enumerate().map(|(index, info)| {
                let name = if device_kind == "cpu" { "cpu".into() } else { format!("{device_kind}:{index}") };
                let status = info.lacks.clone().map_or_else(|| default_backends(device_kind), Err);
                entry(&name, status.map(|_| info.description.clone()))
            })),
        }
        for name in backend_names(device_kind) {
            let found = devices.clone().and_then(|_| backend(device_kind, name));
            let status = entry(name, found.map(|(_, description)| description));
            if device_kind == "cpu" && !is_default(name) {
                survey.schemes.push(status.clone());
            }
            survey.backends.push(status);
        }
    }
    survey
}

fn is_default(cpu_backend: &str) -> bool {
    backends("cpu").any(|backend| backend.name() == cpu_backend && backend.default_rank().is_some())
}

//! Where and how calls run.
//!
//! - `text`: a scheme's text form. `scope`: which scheme a call gets. `stats`: what it has done.
//! - `group`: its devices, and their memory.

mod group;
mod scope;
mod stats;
mod text;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use self::group::DeviceGroup;
pub(crate) use self::group::{LANES, MIN_LANES};
use self::stats::Counts;
pub use self::stats::Stats;
use crate::runtime::registry;
use crate::runtime::{Device, FftBackend, Kernel, Queue, Stream, open_device};
use crate::spec::KernelSpec;
use crate::support::threads::cores;
use crate::{Error, Result, invalid};

/// Whether the standard library has neither threads nor a clock.
const IS_BARE_WASM: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// No machine has more, and a thread count sizes scratch memory.
const MAX_THREADS: usize = 4096;

/// How hard a scheme looks for a fast plan. What it measures is kept as [wisdom](crate::wisdom). FFTW
/// also gets the flag of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// Pick by wisdom or else by rule, at once.
    #[default]
    Estimate,
    /// Time the likely candidates. They write only to scratch memory.
    Measure,
    /// Time many more candidates.
    Patient,
    /// Time every candidate.
    Exhaustive,
}

/// A device, a queue on it, and the choices of how to compute there. Cloning one is cheap.
///
/// Make one by parsing its text:
///
/// | Text | Meaning |
/// |---|---|
/// | `cpu`, `cpu:4` | Pure Rust, on all cores or on 4 threads |
/// | `fftw`, `fftw:4`, `mkl`, `mkl:4` | The CPU with that library, or with any other CPU backend by its name |
/// | `cuda`, `cuda:1` | The first NVIDIA GPU, or the one with that index |
/// | `opencl`, `opencl:1` | An OpenCL device, numbered over all platforms with GPUs first |
/// | `cuda:0,1`, `opencl:1,0` | Several devices, which share out the work on data in host memory |
/// | `auto` | A CUDA GPU with NVRTC, or else an OpenCL GPU with `f64`, or else `cpu` |
/// | `cpu:4/mkl,rustfft` | Any of the above, with these FFT backends in order of preference |
///
/// A call runs on the first of: its plan's or its options' scheme; the innermost [`run`](Self::run);
/// the scheme of its first [`Array`](crate::Array) on a GPU, or else of its first `Array`; the
/// [default](Self::set_default).
#[derive(Clone)]
pub struct Scheme(Arc<Settings>);

#[derive(Clone)]
struct Settings {
    id: u64,
    stream: Arc<Stream>,
    group: Arc<DeviceGroup>,
    memory_limit: Option<usize>,
    is_host: bool,
    /// Whether the stream is the one that its device keeps open for good.
    has_default_stream: bool,
    /// `None` stands for all cores.
    threads: Option<usize>,
    backends: Arc<[&'static dyn FftBackend]>,
    backend_names: Arc<[&'static str]>,
    /// Whether the user chose the backends.
    backends_named: bool,
    effort: Effort,
    time_limit: Option<Duration>,
    variant: usize,
    piece_bytes: Option<usize>,
    strict: bool,
    stats: Arc<Counts>,
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Everything about a scheme that a plan depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PlanKey {
    pub device: (&'static str, usize),
    backends: (Arc<[&'static str]>, bool),
    threads: usize,
    effort: (Effort, Option<Duration>, usize),
    piece_bytes: Option<usize>,
}

impl Scheme {
    /// The scheme `cpu`. It fails only in a build without the `cpu` feature.
    pub fn cpu() -> Result<Self> {
        Self::open("cpu", 0, None)
    }

    /// The default stream of a device, with the backends named or else the default ones.
    fn open(kind: &str, index: usize, backends: Option<&[&str]>) -> Result<Self> {
        let stream = open_device(kind, index)?;
        let scheme = Self(Arc::new(Settings {
            id: new_id(),
            is_host: stream.device.is_host,
            has_default_stream: true,
            group: DeviceGroup::new(vec![stream.device.clone()]),
            memory_limit: None,
            stream,
            threads: None,
            backends: Arc::default(),
            backend_names: Arc::default(),
            backends_named: false,
            effort: Effort::default(),
            time_limit: None,
            variant: 0,
            piece_bytes: None,
            strict: false,
            stats: Arc::default(),
        }));
        match backends {
            Some(names) => scheme.with_fft_backends(names),
            None => Ok(scheme.with_backends(registry::default_backends(kind)?, false)),
        }
    }

    fn with(&self, edit: impl FnOnce(&mut Settings)) -> Self {
        let mut edit = Some(edit);
        self.with_dyn(&mut |settings| edit.take().into_iter().for_each(|edit| edit(settings)))
    }

    #[inline(never)]
    fn with_dyn(&self, edit: &mut dyn FnMut(&mut Settings)) -> Self {
        let mut settings = Settings { id: new_id(), ..Settings::clone(&self.0) };
        edit(&mut settings);
        settings.has_default_stream &= Arc::ptr_eq(&settings.stream, &self.0.stream);
        Self(Arc::new(settings))
    }

    pub(crate) fn with_backends(&self, backends: Vec<&'static dyn FftBackend>, named: bool) -> Self {
        self.with(|settings| {
            settings.backend_names = backends.iter().map(|backend| backend.name()).collect();
            (settings.backends, settings.backends_named) = (backends.into(), named);
        })
    }

    /// This scheme with only these FFT backends. Each problem goes to the first that accepts it.
    pub fn with_fft_backends(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let find = |name: &str| Ok(registry::backend(self.device_kind(), name)?.0);
        let backends: Vec<_> = names.into_iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?;
        if backends.is_empty() {
            return Err(invalid!("a scheme needs at least one FFT backend"));
        }
        Ok(self.with_backends(backends, true))
    }

    /// This CPU scheme on at most `threads` threads.
    pub fn with_threads(&self, threads: usize) -> Result<Self> {
        if !self.is_host() {
            return Err(invalid!("only a CPU scheme has a thread count, and {self} is not one"));
        }
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(invalid!("a scheme needs from 1 to {MAX_THREADS} threads, got {threads}"));
        }
        Ok(self.with(|settings| settings.threads = Some(threads)))
    }

    /// This scheme with another planning effort.
    #[must_use]
    pub fn with_effort(&self, effort: Effort) -> Self {
        self.with(|settings| settings.effort = effort)
    }

    /// This scheme with a rough limit on the time spent measuring for each plan. Without one, `Measure`
    /// stops trying new candidates after about 8 seconds.
    #[must_use]
    pub fn with_time_limit(&self, limit: Duration) -> Self {
        self.with(|settings| settings.time_limit = Some(limit))
    }

    /// This scheme, strict or not. Under a strict one, an operand that lives on another device is an error
    /// instead of a copy. [`Array::from_data`](crate::Array::from_data), `copy_from` and `to_vec` still move data.
    #[must_use]
    pub fn with_strict(&self, strict: bool) -> Self {
        self.with(|settings| settings.strict = strict)
    }

    /// The same device and settings with a queue and [`stats`](Self::stats) of its own, so that its
    /// work may overlap this scheme's. Arrays may pass freely between the two.
    pub fn stream(&self) -> Result<Self> {
        Ok(self.with_stream(Stream::new(&self.0.stream.device)?))
    }

    /// [`stream`](Self::stream), on a queue that the caller has made.
    ///
    /// # Safety
    ///
    /// It must be a queue of this scheme's device.
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn with_queue(&self, queue: Box<dyn Queue>) -> Self {
        self.with_stream(Stream::with_queue(&self.0.stream.device, queue))
    }

    fn with_stream(&self, stream: Arc<Stream>) -> Self {
        let group = DeviceGroup::new(self.0.group.devices.clone());
        self.with(|settings| (settings.stream, settings.group, settings.stats) = (stream, group, Arc::default()))
    }

    /// Waits for everything queued on this scheme. Reading a result waits by itself.
    pub fn synchronize(&self) -> Result<()> {
        self.queue().synchronize()
    }

    /// Returns the devices' pooled, idle memory to the system.
    pub fn release_memory(&self) {
        self.0.group.devices.iter().for_each(|device| device.release_idle());
    }

    /// The kind of device: `"cpu"`, `"cuda"`, `"opencl"`, or that of an outside platform.
    pub fn device_kind(&self) -> &'static str {
        self.0.stream.device.kind
    }

    /// The number of the first device among those of its kind.
    pub fn device_index(&self) -> usize {
        self.0.stream.device.index
    }

    /// Whether the device computes in host memory, so that slices need no copy.
    #[inline]
    pub fn is_host(&self) -> bool {
        self.0.is_host
    }

    /// The most threads that one call uses on the CPU. It is 1 on any other device, and in WebAssembly.
    #[inline]
    pub fn threads(&self) -> usize {
        if self.is_host() && !IS_BARE_WASM { self.0.threads.unwrap_or_else(cores) } else { 1 }
    }

    /// Whether the user chose the number of threads.
    #[doc(hidden)]
    pub fn names_its_threads(&self) -> bool {
        self.0.threads.is_some()
    }

    /// The FFT backends, in order of preference.
    pub fn fft_backends(&self) -> &[&'static str] {
        &self.0.backend_names
    }

    /// Whether the user chose the FFT backends, which are otherwise the device's default ones.
    #[doc(hidden)]
    pub fn names_its_backends(&self) -> bool {
        self.0.backends_named
    }

    /// Which proposal each step takes by rule: 0 for the one that its backend expects to be fastest, and so on.
    pub(crate) fn variant(&self) -> usize {
        self.0.variant
    }

    /// This scheme with each step taking a later proposal, so that tests can reach every design.
    #[doc(hidden)]
    pub fn with_variant(&self, variant: usize) -> Self {
        self.with(|settings| settings.variant = variant)
    }

    /// This scheme with another size for the pieces in which a fused function takes a batch.
    #[doc(hidden)]
    pub fn with_piece_bytes(&self, bytes: usize) -> Self {
        self.with(|settings| settings.piece_bytes = Some(bytes))
    }

    /// The bytes of intermediate results that a fused function keeps at a time.
    pub(crate) fn piece_bytes(&self) -> usize {
        self.0
            .piece_bytes
            .unwrap_or_else(|| self.device().compiler().map_or(0, |own| own.piece_bytes()) * self.threads())
    }

    /// Compiles a kernel for the device.
    pub(crate) fn compile(&self, spec: &KernelSpec) -> Result<Box<dyn Kernel>> {
        let missing = || Error::Unsupported(format!("{self} has no kernel compiler, and this call needs one ({spec})"));
        let compiler = self.device().compiler().ok_or_else(missing)?;
        loop {
            let revision = compiler.revision();
            match compiler.compile(spec, self) {
                Err(_) if compiler.revision() != revision => {}
                compiled => return compiled,
            }
        }
    }

    /// The planning effort. WebAssembly has no clock to measure with, so there it is always `Estimate`.
    pub fn effort(&self) -> Effort {
        if IS_BARE_WASM { Effort::Estimate } else { self.0.effort }
    }

    /// The limit on the time spent measuring for each plan.
    pub fn time_limit(&self) -> Option<Duration> {
        self.0.time_limit
    }

    /// Whether the scheme is [strict](Self::with_strict).
    pub fn is_strict(&self) -> bool {
        self.0.strict
    }

    /// The first device, which a backend can downcast to its own type through `Any`.
    pub fn device(&self) -> &dyn Device {
        &*self.0.stream.device.device
    }

    /// The queue, which a backend can downcast to its own type through `Any`.
    #[inline]
    pub fn queue(&self) -> &dyn Queue {
        &*self.0.stream.queue
    }

    #[inline]
    pub(crate) fn own_stream(&self) -> &Arc<Stream> {
        &self.0.stream
    }

    /// A number that this scheme shares with its clones, and with no other that the process ever has.
    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.id
    }

    /// Whether a thread may hold on to it after its user has dropped it, since that keeps no queue or pool alive.
    #[inline]
    pub(crate) fn is_cheap_to_keep(&self) -> bool {
        self.0.is_host && self.0.has_default_stream
    }

    pub(crate) fn backends(&self) -> &[&'static dyn FftBackend] {
        &self.0.backends
    }

    #[inline]
    pub(crate) fn shares_device_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.stream.device, &other.0.stream.device)
    }

    pub(crate) fn plan_key(&self) -> PlanKey {
        PlanKey {
            device: (self.device_kind(), self.0.stream.device.index),
            backends: (self.0.backend_names.clone(), self.0.backends_named),
            threads: self.threads(),
            effort: (self.0.effort, self.0.time_limit, self.0.variant),
            piece_bytes: self.0.piece_bytes,
        }
    }
}

//! An outside device that computes on the CPU but is not the host, so that staging, transfers and
//! streams are tested where there is no GPU. Its FFT backend is the example's.
//!
//! `mirror:1` also compiles the CUDA form of every kernel that it is given, with NVRTC. `mirror:2` has
//! little memory, and counts what is in use.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use omnifft::backend::{Call, FftBackend, FftPlan, Problem, Registration, Verdict, submit};
use omnifft::cuda::Nvrtc;
use omnifft::device::{Address, Compiler, Device, DeviceInfo, Kernel, KernelSpec, Platform, Queue};
use omnifft::gpu::{self, Dialect, Function, Functions, Gpu, Limits, Parameter, Source};
use omnifft::{Error, Result, Scheme};
use omnifft_codegen::Design;
use omnifft_core::internal::{Proposals, Request};

use crate::radix2::Radix2;

/// How many different kernels `mirror:1` has compiled for CUDA.
pub static COMPILED: AtomicUsize = AtomicUsize::new(0);

/// Each wait of one queue for another, as the addresses of the two.
pub static WAITS: Mutex<Vec<[usize; 2]>> = Mutex::new(Vec::new());

/// The memory of `mirror:2`.
pub const SMALL_MEMORY: usize = 4 << 20;

/// The bytes of it that are allocated now, and the most that have been.
pub static ALLOCATED: Mutex<[usize; 2]> = Mutex::new([0; 2]);

/// How many more allocations it grants, whatever their size.
pub static ALLOCATIONS_LEFT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The limits that kernels are compiled for.
pub const H200: Limits = {
    let mut limits = Limits::new(1024, 227 << 10);
    limits.unit_shared_bytes = 228 << 10;
    limits
};

struct Mirror;

submit!(Registration::Platform(&Mirror));
submit!(Registration::Backend(&Mirror));
submit!(Registration::Backend(&Rehearsal));

impl Platform for Mirror {
    fn kind(&self) -> &'static str {
        "mirror"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(vec![DeviceInfo::new("the CPU in disguise", false); 3])
    }

    fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(MirrorDevice {
            cpu: "cpu".parse()?,
            cuda: (index == 1).then(CompileOnly::default),
            is_small: index == 2,
        }))
    }
}

impl FftBackend for Mirror {
    fn name(&self) -> &'static str {
        Radix2.name()
    }

    fn device_kind(&self) -> &'static str {
        "mirror"
    }

    fn default_rank(&self) -> Option<u32> {
        Some(0)
    }

    fn probe(&self) -> Result<String> {
        Radix2.probe()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        Radix2.consider(problem, scheme)
    }

    fn plan(&self, problem: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(MirrorPlan(Radix2.plan(problem, &Scheme::cpu()?)?)))
    }
}

/// A plan for the CPU, which core would refuse on another device.
struct MirrorPlan(Box<dyn FftPlan>);

impl FftPlan for MirrorPlan {
    fn table_bytes(&self) -> usize {
        self.0.table_bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the problem is the same, and the mirror's memory is the CPU's.
        unsafe { self.0.execute(call) }
    }
}

/// On `mirror:1`, compiles what the generator would run on an H200, and then declines with its design.
struct Rehearsal;

impl FftBackend for Rehearsal {
    fn name(&self) -> &'static str {
        "rehearsal"
    }

    fn device_kind(&self) -> &'static str {
        "mirror"
    }

    fn probe(&self) -> Result<String> {
        Ok(Nvrtc::load()?.to_string())
    }

    fn consider(&self, _: &Problem, _: &Scheme) -> Verdict {
        Verdict::decline("it only compiles")
    }

    fn plan(&self, _: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        unreachable!("it accepts nothing")
    }

    fn fuses(&self) -> bool {
        true
    }

    unsafe fn propose(&self, request: &Request, scheme: &Scheme) -> Result<Proposals<'_>, String> {
        let device: &MirrorDevice = (scheme.device() as &dyn Any).downcast_ref().unwrap();
        let design = Design::new(request, &H200)?;
        design.build(device.cuda.as_ref().unwrap(), scheme).unwrap();
        let subject = if let Request::Plain(_) = request { String::new() } else { format!("{request} in ") };
        Err(format!("{subject}{} passes: {design}", design.passes()))
    }
}

struct MirrorDevice {
    cpu: Scheme,
    cuda: Option<CompileOnly>,
    is_small: bool,
}

// SAFETY: everything is the CPU device's doing.
unsafe impl Device for MirrorDevice {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        if self.is_small {
            let [now, most] = &mut *ALLOCATED.lock().unwrap();
            let granted = ALLOCATIONS_LEFT.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
            if granted.is_err() || *now + bytes > SMALL_MEMORY {
                return Err(Error::out_of_memory("mirror:2", bytes));
            }
            *now += bytes;
            *most = (*most).max(*now);
        }
        self.cpu.device().allocate(bytes)
    }

    fn memory(&self) -> Option<usize> {
        self.is_small.then_some(SMALL_MEMORY)
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        ALLOCATED.lock().unwrap()[0] -= if self.is_small { bytes } else { 0 };
        // SAFETY: the CPU device made it.
        unsafe { self.cpu.device().free(address, bytes) }
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(MirrorQueue(self.cpu.clone())))
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(Box::new(self))
    }
}

impl Compiler for &MirrorDevice {
    fn piece_bytes(&self) -> usize {
        512 << 10
    }

    fn threads(&self) -> usize {
        if self.cuda.is_some() { 2 } else { 1 }
    }

    fn compile(&self, work: &KernelSpec, scheme: &Scheme) -> Result<Box<dyn Kernel>> {
        if let Some(cuda) = &self.cuda {
            gpu::compiler(cuda, 0).compile(work, scheme)?;
        }
        self.cpu.device().compiler().unwrap().compile(work, scheme)
    }
}

struct MirrorQueue(Scheme);

/// The identity of a queue in [`WAITS`].
pub fn identity(queue: &dyn Queue) -> usize {
    std::ptr::from_ref(queue).addr()
}

impl Queue for MirrorQueue {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: the mirror's memory is the CPU's, so `to` has the same room there.
        unsafe { self.0.queue().upload(from, to) }
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the mirror's memory is the CPU's, so the same bytes follow `from` there.
        unsafe { self.0.queue().download(from, to) }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn wait_for(&self, other: &dyn Queue) -> Result<()> {
        WAITS.lock().unwrap().push([identity(self), identity(other)]);
        Ok(())
    }
}

#[derive(Default)]
struct CompileOnly(Functions);

// SAFETY: what it loads is never launched.
unsafe impl Gpu for CompileOnly {
    fn dialect(&self) -> &Dialect {
        &Dialect::CUDA
    }

    fn limits(&self) -> &Limits {
        &H200
    }

    fn compiles_side_by_side(&self) -> bool {
        true
    }

    fn load(&self, source: Source) -> Result<Arc<dyn Function>> {
        self.0.get_or_load(source, |source| {
            assert!(Nvrtc::load()?.compile(&source.text, 90)?.starts_with(b"\x7fELF"));
            COMPILED.fetch_add(1, Ordering::Relaxed);
            Ok(Arc::new(NeverLaunched))
        })
    }
}

struct NeverLaunched;

impl Function for NeverLaunched {
    unsafe fn launch(&self, _: &Scheme, _: usize, _: &[Parameter]) -> Result<()> {
        unreachable!("the CPU's kernel runs instead")
    }
}

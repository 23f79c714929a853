//! The device `cc`, a GPU made of the system's C compiler. It shows what HIP or Metal would need, and uses only
//! omnifft's public API.
//!
//! Its memory is the heap, and its queue does everything at once. `dialect` has its spellings, `library` compiles a
//! kernel, and `groups.c` runs work groups.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod dialect;
mod library;

use std::alloc::{self, Layout};
use std::ffi::{c_int, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::{Arc, LazyLock, Mutex};

use omnifft::backend::{Registration, submit};
use omnifft::device::{Address, Compiler, Device, DeviceInfo, Platform, Queue};
use omnifft::gpu::{self, Dialect, Function, Functions, Generated, Gpu, Limits, Parameter, Source};
use omnifft::{Error, Result, Scheme};

/// Unlike those of any built-in device.
const LIMITS: Limits = {
    let mut limits = Limits::new(128, 32 << 10);
    limits.warp = 8;
    limits.units = 1;
    limits.unit_registers = 1 << 14;
    limits
};

static GENERATED: Generated<Card> = Generated::new("cc", || Ok("omnifft's own kernels, compiled by cc".into()));

submit!(Registration::Platform(&Cc));
submit!(Registration::Backend(&GENERATED));

/// `run` of `groups.c`.
type Run = unsafe extern "C" fn(*mut c_void, *const *const c_void, u64, c_uint) -> c_int;

/// It and the kernels keep their state in static variables, so this is locked for each launch.
static RUN: LazyLock<Result<Mutex<Run>>> = LazyLock::new(|| {
    let Dialect { header, halves, .. } = dialect::GNU_C;
    // With the dialect's definitions in it, this also finds out whether the compiler knows them.
    let text = format!("#define THREADS {}\n{header}{halves}{}", LIMITS.threads, include_str!("groups.c"));
    // SAFETY: the text only defines functions, and `run` has that type.
    unsafe { Ok(Mutex::new(mem::transmute::<*mut c_void, Run>(library::compile(&text, c"run")?))) }
});

fn runner() -> Result<&'static Mutex<Run>> {
    RUN.as_ref().map_err(|error| Error::unavailable("cc", format!("it needs GCC 12 or Clang 15 as `cc` ({error})")))
}

struct Cc;

impl Platform for Cc {
    fn kind(&self) -> &'static str {
        "cc"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        runner().map(|_| vec![DeviceInfo::new("work groups as coroutines", false)])
    }

    fn open(&self, _: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(Card(Functions::default())))
    }
}

struct Card(Functions);

// SAFETY: each allocation is new, zeroed and aligned to 64, the queue does its work at once, and the kernels are omnifft's.
unsafe impl Device for Card {
    fn allocate(&self, bytes: usize) -> Result<Address> {
        // SAFETY: core never asks for 0 bytes.
        let base = Layout::from_size_align(bytes, 64).ok().map(|layout| unsafe { alloc::alloc_zeroed(layout) });
        base.filter(|base| !base.is_null()).map(Address::new).ok_or_else(|| Error::out_of_memory("cc:0", bytes))
    }

    unsafe fn free(&self, address: Address, bytes: usize) {
        // SAFETY: `allocate` made it with this layout.
        unsafe { alloc::dealloc(address.base, Layout::from_size_align_unchecked(bytes, 64)) }
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Immediate))
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(gpu::compiler(self, 1 << 30))
    }
}

// SAFETY: `cc` compiles the source as it is, `groups.c` has room for the threads of the limits, and addresses are pointers.
unsafe impl Gpu for Card {
    fn dialect(&self) -> &Dialect {
        &dialect::GNU_C
    }

    fn limits(&self) -> &Limits {
        &LIMITS
    }

    fn load(&self, source: Source) -> Result<Arc<dyn Function>> {
        self.0.get_or_load(source, |source| {
            // As with CUDA, a launch gives a pointer to each parameter.
            let read = |(index, c_type)| format!("*({c_type}*)values[{index}]");
            let arguments = Vec::from_iter(source.parameters.iter().enumerate().map(read)).join(", ");
            let body = format!("self = thread; {}({arguments});", Source::ENTRY);
            let text =
                format!("{}void entry(const struct thread* thread, void* const* values) {{ {body} }}", source.text);
            // SAFETY: the text only defines functions and tables.
            let entry = unsafe { library::compile(&text, c"entry")? };
            Ok(Arc::new(Kernel { entry: entry.expose_provenance(), threads: source.threads }))
        })
    }
}

struct Kernel {
    /// The address of the function.
    entry: usize,
    threads: usize,
}

impl Function for Kernel {
    unsafe fn launch(&self, _: &Scheme, groups: usize, parameters: &[Parameter]) -> Result<()> {
        let values = Vec::from_iter(parameters.iter().map(|parameter| match parameter {
            Parameter::Memory(base) => ptr::from_ref(base).cast::<c_void>(),
            Parameter::Word(bits) => ptr::from_ref(bits).cast(),
            Parameter::Long(bits) => ptr::from_ref(bits).cast(),
        }));
        let entry = ptr::with_exposed_provenance_mut(self.entry);
        let run = runner()?.lock().unwrap();
        // SAFETY: there is a value of the right size for each parameter, and the lock is held.
        let in_step = unsafe { run(entry, values.as_ptr(), groups as u64, self.threads as c_uint) };
        if in_step == 0 { Err(Error::vendor("run", 0, "only some threads reached a barrier")) } else { Ok(()) }
    }
}

struct Immediate;

impl Queue for Immediate {
    unsafe fn upload(&self, from: &[u8], to: Address) -> Result<()> {
        // SAFETY: `to` is on the heap, with room for `from`.
        unsafe { to.as_ptr::<u8>().copy_from(from.as_ptr(), from.len()) };
        Ok(())
    }

    unsafe fn download(&self, from: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: `from` is on the heap, and has as many bytes as `to`.
        unsafe { to.as_mut_ptr().copy_from(from.as_ptr(), to.len()) };
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

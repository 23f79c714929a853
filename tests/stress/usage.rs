//! How much memory this process holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnifft::{Scheme, cache};
use omnifft_tests::mirror;

struct Counting;

static HEAP: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(pointer: *mut u8, layout: Layout) -> *mut u8 {
    HEAP.fetch_add(if pointer.is_null() { 0 } else { layout.size() }, Relaxed);
    pointer
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc` is never asked for a layout of size zero.
        counted(unsafe { System.alloc(layout) }, layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: `GlobalAlloc` is never asked for a layout of size zero.
        counted(unsafe { System.alloc_zeroed(layout) }, layout)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: every block of this allocator came from `System`, with the same layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The bytes that Rust code has allocated and not freed.
pub fn heap() -> usize {
    HEAP.load(Relaxed)
}

/// Left to itself, glibc raises this threshold, and then keeps megabytes at the top of each thread's arena that not even
/// `malloc_trim` returns. The resident size would wander by more than a leak adds.
pub fn fix_trim_threshold() {
    // SAFETY: the value is glibc's own first one.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    assert_eq!(unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 10) }, 1);
}

/// Returns malloc's free pages to the system, and gives the bytes that are in use.
fn trimmed_malloc() -> usize {
    cfg_select! {
        all(target_os = "linux", target_env = "gnu") => {
            // SAFETY: neither call touches memory that is in use.
            let info = unsafe {
                libc::malloc_trim(0);
                libc::mallinfo()
            };
            info.uordblks.cast_unsigned() as usize + info.hblkhd.cast_unsigned() as usize
        }
        _ => unreachable!("its tests need glibc"),
    }
}

/// A size that Linux reports for this process, such as `VmRSS`.
pub fn status(field: &str) -> usize {
    let text = fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.strip_suffix("kB"));
    kibibytes.unwrap().trim().parse::<usize>().unwrap() << 10
}

/// The bytes in use on the first NVIDIA GPU, by any process through CUDA or OpenCL, and the bytes that it has.
pub fn gpu() -> Option<[usize; 2]> {
    // This makes the device's context the thread's.
    "cuda".parse::<Scheme>().ok()?.synchronize().unwrap();
    let (free, total) = cudarc::driver::result::mem_get_info().unwrap();
    Some([total - free, total])
}

pub fn mebibytes(bytes: usize) -> String {
    format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20))
}

/// The resident pages of shared libraries that are as their files have them. cuFFT reads more of its kernels with each new length.
fn library_code() -> usize {
    let (maps, mut is_library, mut kibibytes) = (fs::read_to_string("/proc/self/smaps").unwrap(), false, 0);
    for line in maps.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["Rss:", size, _] if is_library => kibibytes += size.parse::<usize>().unwrap(),
            ["Anonymous:", size, _] if is_library => kibibytes -= size.parse::<usize>().unwrap(),
            [range, ..] if !range.ends_with(':') => is_library = line.contains(".so"),
            _ => {}
        }
    }
    kibibytes << 10
}

/// What is left when the plan cache and the pools have been emptied. Whatever grows here is a leak.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    heap: usize,
    /// This includes what FFTW, MKL and the drivers allocate.
    malloc: usize,
    /// This includes what they map, and pages that are partly free, but not their own code.
    resident: usize,
    gpu: Option<usize>,
}

impl Usage {
    pub fn at_rest(schemes: &[Scheme]) -> Self {
        cache::clear();
        for scheme in schemes {
            scheme.synchronize().unwrap();
            scheme.release_memory();
            assert_eq!(scheme.stats().pooled_bytes, 0, "{scheme}");
        }
        // The test device's log is no part of omnifft.
        *mirror::WAITS.lock().unwrap() = Vec::new();
        let malloc = trimmed_malloc();
        let on_gpu = schemes.iter().any(|scheme| ["cuda", "opencl"].contains(&scheme.device_kind()));
        let gpu = on_gpu.then(gpu).flatten().map(|[used, _]| used);
        Self { heap: heap(), malloc, resident: status("VmRSS").saturating_sub(library_code()), gpu }
    }

    /// Asserts that nothing has grown since `early` by more than hash tables, a thread's scratch and the granules of
    /// allocators account for. Gives both as text.
    #[track_caller]
    pub fn assert_flat_since(self, early: Self) -> String {
        let sizes = [
            Some(("heap", early.heap, self.heap, 384 << 10)),
            Some(("malloc", early.malloc, self.malloc, 2 << 20)),
            Some(("resident", early.resident, self.resident, 16 << 20)),
            early.gpu.zip(self.gpu).map(|(early, late)| ("GPU", early, late, 32 << 20)),
        ];
        let describe = |&(name, early, late, _): &_| format!("{name} {} to {}", mebibytes(early), mebibytes(late));
        let text = sizes.iter().flatten().map(describe).collect::<Vec<_>>().join(", ");
        assert!(sizes.iter().flatten().all(|&(_, early, late, slack)| late <= early + slack), "{text}");
        text
    }
}

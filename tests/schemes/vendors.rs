//! The rules of the vendors' libraries, and sharing a process with their other users.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::null_mut;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use omnifft::conformance::Depth;
use omnifft::prelude::*;
use omnifft::{Array, Complex32, Complex64, Effort, Error, Expr, Plan, Scheme, fft, fuse};
use omnifft_tests::{Outcome, SMALL_OPENCL, Tests, add, assert_close, c, noise};

type Pointer = *mut c_void;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
    fn fork() -> c_int;
    fn waitpid(child: c_int, status: *mut c_int, options: c_int) -> c_int;
    safe fn alarm(seconds: c_uint) -> c_uint;
    safe fn _exit(status: c_int) -> !;
}

/// MKL keeps to the number of physical cores unless it is told not to.
const ANY_THREADS: (&str, &str) = ("MKL_DYNAMIC", "false");

pub fn add(tests: &mut Tests) {
    for scheme in ["fftw", "mkl"] {
        tests.add_alone(scheme, "vendors::alone::the_thread_count_is_used", &[ANY_THREADS], the_thread_count_is_used);
        tests.add_alone(scheme, "vendors::alone::a_forked_child_computes", &[ANY_THREADS], a_forked_child_computes);
    }
    let gnu = &[ANY_THREADS, ("MKL_THREADING_LAYER", "GNU")];
    tests.add_alone("mkl", "vendors::alone::a_forked_child_computes_under_gnu_openmp", gnu, a_forked_child_computes);
    tests.add_alone(
        "fftw",
        "vendors::alone::a_fork_during_planning_is_an_error",
        &[],
        a_fork_during_planning_is_an_error,
    );
    tests.add_alone("fftw", "vendors::alone::others_keep_their_thread_count", &[], others_keep_their_thread_count);
    tests.add_alone("fftw", "vendors::alone::others_may_plan_at_the_same_time", &[], others_may_plan_at_the_same_time);
    add!(tests, ["fftw"]: threads_share_an_image);
    add!(tests, ["fftw"]: the_quick_suite_passes_estimated_and_measured, sixteen_bytes_is_all_the_alignment_that_counts);
    for scheme in ["cuda", "opencl"] {
        tests.add_alone(scheme, "vendors::alone::a_forked_child_gets_errors", &[], a_forked_child_gets_errors);
    }
    add!(tests, ["cpu", "cuda", SMALL_OPENCL]: a_kernel_takes_an_empty_operand);
    add!(tests, ["cuda/cufft", "cuda/generated"]: the_thread_keeps_its_context);
}

/// Asserts that `work` succeeds in a forked child, which an alarm ends if it hangs.
#[track_caller]
fn in_a_fork(work: impl FnOnce() -> Outcome) {
    let mut status = 0;
    // SAFETY: the child never returns to the harness, and the parent waits for it.
    unsafe {
        let child = fork();
        if child == 0 {
            alarm(30);
            _exit(panic::catch_unwind(AssertUnwindSafe(|| work().unwrap())).is_err().into());
        }
        assert!(child > 0 && waitpid(child, &mut status, 0) == child);
    }
    assert_eq!(status, 0, "the child failed (256) or hung (14)");
}

/// A function of a library that a scheme has loaded, as another user of it would get it.
///
/// # Safety
///
/// `T` must be its type.
unsafe fn function<T: Copy>(library: &CStr, name: &CStr) -> T {
    const LAZY: c_int = 1;
    // SAFETY: both names end with a zero, and the symbol is checked to be there before it is read as its type `T`.
    unsafe {
        let handle = dlopen(library.as_ptr(), LAZY);
        assert!(!handle.is_null(), "{library:?} is not on the library path");
        let address = dlsym(handle, name.as_ptr());
        assert!(!address.is_null(), "{library:?} has no {name:?}");
        std::mem::transmute_copy(&address)
    }
}

/// Transforms an impulse of `side`² points in both precisions, since each has its own threads.
fn transform_an_image(scheme: &Scheme, side: usize) -> Outcome {
    let (options, ones) = (fft::options().shape([side, side]).scheme(scheme), vec![1.0; side * side]);
    assert_close(&options.fftn(&omnifft::View::new(&[Complex32::ONE]).reshape([1, 1])?)?, &ones, ones.len());
    assert_close(&options.fftn(&omnifft::View::new(&[Complex64::ONE]).reshape([1, 1])?)?, &ones, ones.len());
    Ok(())
}

fn threads_share_an_image(scheme: &Scheme) -> Outcome {
    transform_an_image(&scheme.with_threads(2)?, 384)
}

fn the_thread_count_is_used(scheme: &Scheme) -> Outcome {
    let threads = || fs::read_dir("/proc/self/task").map(Iterator::count);
    // A bare plan runs no kernel, so any new thread is the library's.
    let (signal, mut spectrum) = (noise::<Complex64>(512 * 512, 1), vec![Complex64::ZERO; 512 * 512]);
    let before = threads()?;
    for (count, more) in [(1, false), (2, true)] {
        let plan = Plan::<Complex64>::builder([512, 512]).scheme(&scheme.with_threads(count)?).lazy().build()?;
        plan.fft(&signal, &mut spectrum)?;
        assert_eq!(threads()? > before, more, "with {count} threads");
    }
    Ok(())
}

fn a_forked_child_computes(scheme: &Scheme) -> Outcome {
    let scheme = scheme.with_threads(2)?;
    transform_an_image(&scheme, 512)?;
    // First with the parent's plans, and then with new ones.
    in_a_fork(|| transform_an_image(&scheme, 512).and_then(|()| transform_an_image(&scheme, 384)));
    transform_an_image(&scheme, 512)
}

fn a_fork_during_planning_is_an_error(scheme: &Scheme) -> Outcome {
    type Hook = Option<extern "C" fn()>;
    static PLANNING: Barrier = Barrier::new(2);
    extern "C" fn stay_in_the_planner() {
        PLANNING.wait();
        loop {
            thread::park();
        }
    }
    let old = || fft::fft(&[c(1, 0); 2]);
    old()?;
    // SAFETY: FFTW calls the first hook when it starts to plan, and nobody is planning.
    unsafe {
        let set_hooks = function::<unsafe extern "C" fn(Hook, Hook)>(c"libfftw3.so.3", c"fftw_set_planner_hooks");
        set_hooks(Some(stay_in_the_planner), None);
    }
    thread::spawn(scheme.bind(|| Plan::<Complex64>::new(100).map(drop)));
    PLANNING.wait();
    in_a_fork(|| {
        assert_close(&old()?, &[2.0, 0.0], 2);
        let error = fft::fft(&[c(1, 0); 3]).unwrap_err();
        assert!(matches!(error, Error::Unavailable { .. }) && error.to_string().contains("forked"), "{error}");
        omnifft::cache::clear();
        Ok(())
    });
    Ok(())
}

fn others_keep_their_thread_count(scheme: &Scheme) -> Outcome {
    // SAFETY: the types are those of `fftw3.h`, and nobody is planning.
    unsafe {
        function::<unsafe extern "C" fn(c_int)>(c"libfftw3_threads.so.3", c"fftw_plan_with_nthreads")(3);
        transform_an_image(scheme, 8)?;
        assert_eq!(
            function::<unsafe extern "C" fn() -> c_int>(c"libfftw3_threads.so.3", c"fftw_planner_nthreads")(),
            3
        );
    }
    Ok(())
}

fn others_may_plan_at_the_same_time(_: &Scheme) -> Outcome {
    type PlanLine = unsafe extern "C" fn(c_int, *mut Complex64, *mut Complex64, c_int, c_uint) -> Pointer;
    const ESTIMATE: c_uint = 1 << 6;
    let done = AtomicBool::new(false);
    // SAFETY: the types are those of `fftw3.h`, and the data is long enough for every plan.
    let other = || unsafe {
        let plan = function::<PlanLine>(c"libfftw3.so.3", c"fftw_plan_dft_1d");
        let destroy = function::<unsafe extern "C" fn(Pointer)>(c"libfftw3.so.3", c"fftw_destroy_plan");
        let mut data = vec![Complex64::ZERO; 2000];
        for n in (2..2000).cycle().take_while(|_| !done.load(Ordering::Relaxed)) {
            let handle = plan(n, data.as_mut_ptr(), data.as_mut_ptr(), 1, ESTIMATE);
            assert!(!handle.is_null());
            destroy(handle);
            thread::yield_now();
        }
    };
    thread::scope(|scope| {
        scope.spawn(other);
        let spectra: Result<Vec<_>, _> = (2..500).map(|n| fft::options().n(n).fft(&[c(1, 0)])).collect();
        done.store(true, Ordering::Relaxed);
        spectra?.iter().for_each(|spectrum| assert_close(spectrum, &vec![1.0; spectrum.len()], spectrum.len()));
        Ok(())
    })
}

/// A planner that measures writes all over the arrays that it is given, and picks other algorithms.
fn the_quick_suite_passes_estimated_and_measured(scheme: &Scheme) -> Outcome {
    crate::conformance::passes(scheme, Depth::Quick)?;
    let measuring = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_millis(20));
    crate::conformance::passes(&measuring, Depth::Quick)
}

/// A plan is made on arrays aligned to 64 bytes and runs on any aligned to 16, so FFTW must see no difference.
fn sixteen_bytes_is_all_the_alignment_that_counts(_: &Scheme) -> Outcome {
    let data = [0u128; 4];
    for (library, name) in [(c"libfftw3.so.3", c"fftw_alignment_of"), (c"libfftw3f.so.3", c"fftwf_alignment_of")] {
        // SAFETY: the function only looks at the address.
        let classes = unsafe {
            let alignment_of = function::<unsafe extern "C" fn(*const u128) -> c_int>(library, name);
            data.each_ref().map(|element| alignment_of(element))
        };
        assert_eq!(classes, [0; 4]);
    }
    Ok(())
}

fn a_forked_child_gets_errors(scheme: &Scheme) -> Outcome {
    let array = Array::from_data(&[1.0f32, 2.0])?;
    assert_close(&fft::rfft(&array)?, &[3.0, -1.0], 2);
    in_a_fork(|| {
        let results = [
            array.to_vec().map(drop),
            fft::rfft(&array).map(drop),
            fft::rfft(&[1.0f32; 5000]).map(drop),
            scheme.synchronize(),
            scheme.stream().map(drop),
        ];
        for error in results.map(Result::unwrap_err) {
            assert!(matches!(error, Error::Unavailable { .. }) && error.to_string().contains("forked"), "{error}");
        }
        omnifft::cache::clear();
        scheme.release_memory();
        Ok(())
    });
    assert_eq!(array.to_vec()?, [1.0, 2.0]);
    Ok(())
}

/// An empty array has no memory on the device, so it must reach no kernel and no copy.
fn a_kernel_takes_an_empty_operand(_: &Scheme) -> Outcome {
    let (empty, full) = (Array::<f32>::zeros(0)?, Array::from_data(&[1.0f32, 2.0])?);
    assert!(empty.to_vec()?.is_empty());
    let joined = fuse(|x: Expr<f32>, y: Expr<f32>| x.concatenate(0, y));
    assert_eq!(joined.apply((&empty, &full))?.to_vec()?, [1.0, 2.0]);
    assert_eq!(fuse(|x: Expr<f32>| x.pad_to(4) + 1.0).apply(&empty)?.to_vec()?, [1.0; 4]);
    assert_close(&fuse(|x: Expr<f32>| (x.pad_to(4) + 1.0).rfft()).apply(&empty)?, &[4.0, 0.0, 0.0], 4);
    Ok(())
}

fn the_thread_keeps_its_context(scheme: &Scheme) -> Outcome {
    const DRIVER: &CStr = c"libcuda.so.1";
    let work = || {
        let spectrum = scheme.stream().unwrap().run(|| fft::ifft(&[c(1, 0); 2])).unwrap();
        assert_close(&spectrum, &[1.0, 0.0], 2);
    };
    // SAFETY: the types are those of `cuda.h`, and the new context is this thread's alone.
    let on_a_new_thread = || unsafe {
        let current = || {
            let mut context = null_mut();
            let get = function::<unsafe extern "C" fn(*mut Pointer) -> c_int>(DRIVER, c"cuCtxGetCurrent");
            assert_eq!(get(&mut context), 0);
            context
        };
        work();
        let primary = current();
        let create = function::<unsafe extern "C" fn(*mut Pointer, c_uint, c_int) -> c_int>(DRIVER, c"cuCtxCreate_v2");
        let mut own = null_mut();
        assert_eq!(create(&mut own, 0, 0), 0);
        work();
        assert!(current() == own && own != primary);
        assert_eq!(function::<unsafe extern "C" fn(Pointer) -> c_int>(DRIVER, c"cuCtxDestroy_v2")(own), 0);
    };
    thread::scope(|scope| _ = scope.spawn(on_a_new_thread));
    Ok(())
}

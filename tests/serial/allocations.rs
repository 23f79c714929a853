//! A warm plan allocates nothing, on any thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnifft::prelude::*;
use omnifft::signal::{Channelizer, FirFilter, Segments, StftFilter};
use omnifft::vectorize::{Out, sum};
use omnifft::{Array, Complex32, Complex64, Expr, Plan, Scheme, Signal, TrigType, View, ViewMut, fft, fuse};
use omnifft_tests::{Outcome, Tests, add, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, all: a_warm_plan_allocates_nothing);
    add!(tests, ["cpu"]: small_calls_allocate_nothing_once_warm);
    add!(tests, ["cpu:1", "simd:1", "rustfft:1", "fftw:1"]: prepared_calls_allocate_nothing_at_all);
    add!(tests, ["cpu:1"]: prepared_streams_allocate_nothing_at_all);
    add!(tests, ["cpu", "cuda", "opencl"]: a_warm_function_allocates_nothing);
    add!(tests, ["cpu:2"]: extra_memory_is_one_copy_or_tiles);
    add!(tests, ["cpu", "mirror", "cuda", "opencl"]: the_pool_reuses_memory_until_it_is_released);
}

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: `GlobalAlloc` is never asked for a layout of size zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: every block of this allocator came from `System`, with the same layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn check<T: Signal>(scheme: &Scheme, shape: &[usize], batch: usize) -> Outcome {
    let plan = Plan::<T>::builder(shape).batch(batch).build()?;
    let (mut signal, mut spectrum) = (Array::zeros(plan.signal_shape())?, Array::zeros(plan.spectrum_shape())?);
    let (mut signal_slice, mut spectrum_slice) = (signal.to_vec()?, spectrum.to_vec()?);
    let mut round = || {
        plan.fft(&signal, &mut spectrum)?;
        plan.ifft(&spectrum, &mut signal)?;
        plan.fft(&signal.view().step_by(0, -1)?, &mut spectrum)?;
        plan.fft_in_place(&mut spectrum)?;
        if scheme.is_host() {
            plan.fft(&signal_slice, &mut spectrum_slice)?;
            plan.ifft(&spectrum_slice, &mut signal_slice)?;
        }
        scheme.synchronize()
    };
    (0..3).try_for_each(|_| round())?;
    let before = (ALLOCATIONS.load(Relaxed), scheme.stats().pooled_bytes);
    (0..20).try_for_each(|_| round())?;
    assert_eq!((ALLOCATIONS.load(Relaxed), scheme.stats().pooled_bytes), before, "{plan:?}");
    Ok(())
}

fn a_warm_plan_allocates_nothing(scheme: &Scheme) -> Outcome {
    for (shape, batch) in thinned([(&[24, 35][..], 2), (&[1024], 128), (&[1009], 3), (&[1 << 17], 1), (&[16], 1)], 3) {
        check::<Complex32>(scheme, shape, batch)?;
        check::<Complex64>(scheme, shape, batch)?;
        check::<f64>(scheme, shape, batch)?;
    }
    Ok(())
}

fn small_calls_allocate_nothing_once_warm(_: &Scheme) -> Outcome {
    let (signal, mut squares) = ([1.0f32; 100], [0.0; 100]);
    let square = |x: Expr<f32>| x * x;
    let mut round = || {
        fft::irfft(&fft::rfft(&signal)?, signal.len())?;
        fft::dct(&signal, TrigType::II)?;
        square.apply_into(&signal, &mut squares)?;
        sum(&square.apply(&signal)?)?;
        sum(&signal).map(drop)
    };
    (0..3).try_for_each(|_| round())?;
    let before = ALLOCATIONS.load(Relaxed);
    (0..20).try_for_each(|_| round())?;
    assert_eq!(ALLOCATIONS.load(Relaxed), before);
    Ok(())
}

/// Every kind of step: hooks with many feeds and checks, a reduction with its math, and a matrix product.
fn many_steps(x: Expr<f32>, taps: Expr<f32>) -> Expr<f32> {
    let blurred = (1..20).fold(x, |sum, shift| sum + x.roll(0, shift));
    let power = (blurred.frames(64, 32) * taps).rfft().norm_sqr();
    let products = power.swap_axes(0, 1).matmul(power);
    x + (products * products.swap_axes(0, 1)).mean(..)
}

/// What `work` allocates on a thread that has done nothing else.
fn on_a_new_thread(work: impl FnOnce() -> omnifft::Result<()> + Send) -> omnifft::Result<usize> {
    let count = || {
        // The thread that started this one has then gone to sleep.
        std::thread::sleep(std::time::Duration::from_millis(20));
        let before = ALLOCATIONS.load(Relaxed);
        work().map(|()| ALLOCATIONS.load(Relaxed) - before)
    };
    std::thread::scope(|scope| scope.spawn(count).join().unwrap())
}

fn prepared_calls_allocate_nothing_at_all(scheme: &Scheme) -> Outcome {
    for len in [1009, 1 << 17] {
        let (x, taps, mut y) = (vec![1.0f32; len + 1], [0.5; 65], vec![0.0; len + 1]);
        let mut bins = vec![Complex32::ZERO; len / 2 + 2];
        let mut call = fuse(many_steps).prepare((&x[..len], &taps[..64]), &mut y[..len])?;
        let mut in_place = fuse(many_steps).prepare((Out, &taps[..64]), &mut y[..len])?;
        let mut plan = Plan::<f32>::new(len)?.prepare()?;
        omnifft::cache::clear();
        let before = scheme.stats();
        let allocations = on_a_new_thread(|| {
            (0..2).try_for_each(|start| {
                let (y, bins) = (&mut y[start..][..len], &mut bins[start..][..len / 2 + 1]);
                call.apply_into((&x[start..][..len], &taps[start..][..64]), &mut *y)?;
                in_place.apply_in_place((Out, &taps[..64]), &mut *y)?;
                plan.fft(y, bins)?;
                plan.ifft(bins, y)?;
                plan.fft_in_place(bins)
            })
        })?;
        assert_eq!((allocations, scheme.stats()), (0, before));
    }
    Ok(())
}

fn a_warm_function_allocates_nothing(scheme: &Scheme) -> Outcome {
    let (function, x, taps, mut y) =
        (fuse(many_steps), Array::full(4000, 1.0)?, Array::full(64, 0.5)?, Array::zeros(4000)?);
    let mut round = || function.apply_into((&x, &taps), &mut y).and_then(|()| scheme.synchronize());
    (0..3).try_for_each(|_| round())?;
    // It keeps its plan, too.
    omnifft::cache::clear();
    let before = ALLOCATIONS.load(Relaxed);
    (0..20).try_for_each(|_| round())?;
    assert_eq!(ALLOCATIONS.load(Relaxed), before);
    Ok(())
}

fn extra_memory_is_one_copy_or_tiles(scheme: &Scheme) -> Outcome {
    let mut data = vec![Complex32::ZERO; 1 << 22];
    let (input, copy) = (data.clone(), size_of_val(&data[..]));
    // In place, the copy comes on top of what the same transform needs out of place, and the pool rounds it up.
    for (shape, in_place, most) in [
        (&[1 << 22][..], false, copy / 4),
        (&[1 << 22], true, copy + copy / 8 + copy / 4),
        (&[2048, 2048], true, copy / 8),
        (&[256, 128, 128], false, copy / 8),
    ] {
        omnifft::cache::clear();
        scheme.release_memory();
        let plan = Plan::<Complex32>::builder(shape).lazy().build()?;
        if in_place {
            plan.fft_in_place(&mut data)?
        } else {
            plan.fft(&input, &mut data)?
        }
        let extra = scheme.stats().pooled_bytes + omnifft::cache::info().bytes;
        assert!(extra <= most, "{shape:?} takes {extra} bytes for scratch and tables");
    }
    Ok(())
}

fn the_pool_reuses_memory_until_it_is_released(scheme: &Scheme) -> Outcome {
    scheme.release_memory();
    for _ in 0..3 {
        drop(Array::from_data(&vec![1.0f32; 1 << 20])?);
        assert_eq!(scheme.stats().pooled_bytes, 4 << 20);
    }
    scheme.release_memory();
    assert_eq!(scheme.stats().pooled_bytes, 0);
    Ok(())
}

fn prepared_streams_allocate_nothing_at_all(_: &Scheme) -> Outcome {
    let (input, mut output, mut bands) = (vec![0.5f32; 2000], vec![0.0; 2000], vec![Complex32::ZERO; 2 * 100 * 9]);
    let mut reverb = FirFilter::new(&vec![0.1f32; 20_000])?;
    let mut gate =
        StftFilter::<f32>::new(&Segments::new(128).overlap(96), &fuse(|z: Expr<Complex32>| z.scale(z.norm())))?;
    let mut bank = Channelizer::<f32>::with_decimation(&[0.1; 64], 16, 12)?;
    reverb.prepare([2, 64])?;
    gate.prepare([2, 64])?;
    bank.prepare([2, 64])?;
    let before = ALLOCATIONS.load(Relaxed);
    for len in [64, 1, 0, 1000, 37].into_iter().cycle().take(20) {
        // The two channels are interleaved, as a sound card has them.
        let chunk = View::new(&input[..2 * len]).reshape([len, 2])?.transpose();
        let mut to = ViewMut::new(&mut output[..2 * len]).reshape([len, 2])?.transpose();
        reverb.process_into(&chunk, &mut to)?;
        gate.process_into(&chunk, &mut to)?;
        bank.process_into(&chunk, &mut ViewMut::new(&mut bands).reshape([2, 100, 9])?)?;
    }
    reverb.reset().and(gate.reset()).and(bank.reset())?;
    assert_eq!(ALLOCATIONS.load(Relaxed), before);
    Ok(())
}

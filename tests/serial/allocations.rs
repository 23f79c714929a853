//! A warm plan allocates nothing, on any thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnifft::prelude::*;
use omnifft::vectorize::sum;
use omnifft::{Array, Complex32, Complex64, Expr, Plan, Scheme, Signal, TrigType, fft};
use omnifft_tests::{Outcome, Tests, add, thinned};

pub fn add(tests: &mut Tests) {
    add!(tests, all: a_warm_plan_allocates_nothing);
    add!(tests, ["cpu"]: small_calls_allocate_nothing_once_warm);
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

//! Memory and streams that belong to cudarc.

use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, result};
use omnifft::prelude::*;
use omnifft::{Array, Complex32, Error, Expr, Scheme, cuda, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cuda"]: cudarc_memory_is_an_operand_and_an_output, our_memory_goes_to_cudarc, bad_pointers_are_refused);
    add!(tests, ["cpu"]: another_device_is_refused);
}

fn cudarc_memory_is_an_operand_and_an_output(scheme: &Scheme) -> Outcome {
    let (stream, samples) = (CudaContext::new(0)?.new_stream()?, noise::<f32>(4099, 1));
    let (input, mut output) = (stream.clone_htod(&samples)?, stream.alloc_zeros::<f32>(4096)?);
    // From the third sample on, so that the array is not aligned as an allocation is.
    let (from, to) = (input.device_ptr(&stream).0 + 12, output.device_ptr_mut(&stream).0);
    // SAFETY: the stream and the slices outlive these, and all the work is on that stream.
    let (shared, from, mut to) = unsafe {
        let shared = cuda::on_stream(&scheme.with_strict(true), stream.cu_stream().cast())?;
        (shared.clone(), cuda::wrap::<f32>(&shared, from, [4, 1024])?, cuda::wrap::<f32>(&shared, to, [4, 1024])?)
    };
    assert_eq!(cuda::stream(&shared)?, stream.cu_stream().cast());
    shared.run(|| {
        let round_trip = fft::irfft(&fft::rfft(&from)?, 1024)?;
        (|x: Expr<f32>, y: Expr<f32>| (x + y) * 0.5).apply_into((&from, &round_trip), &mut to)
    })?;
    drop((from, to));
    assert_close(&Array::from_data(&stream.clone_dtoh(&output)?)?, &samples[3..], 1024);
    Ok(())
}

fn our_memory_goes_to_cudarc(scheme: &Scheme) -> Outcome {
    let (mut array, other) = (Array::full(1 << 22, 1.0f32)?, scheme.stream()?);
    let (pointer, stream) = (cuda::pointer_mut(&other, &mut array.view_mut().slice(0, 1..)?)?, cuda::stream(&other)?);
    // SAFETY: those bytes are the array's, and `pointer_mut` has ordered the stream with its other uses.
    unsafe { result::memset_d8_async(pointer, 0, 4 * (array.len() - 1), stream.cast())? };
    assert_eq!(omnifft::vectorize::sum(&array)?.item()?, 1.0);
    assert_eq!(cuda::pointer(scheme, &array)? + 4, pointer);
    Ok(())
}

fn bad_pointers_are_refused(scheme: &Scheme) -> Outcome {
    let (array, on_host) = (Array::full(8, 0.0f32)?, [Complex32::ZERO; 8]);
    for pointer in [cuda::pointer(scheme, &array)? + 4, on_host.as_ptr() as u64, 0] {
        // SAFETY: an array that is never used touches no memory.
        assert!(matches!(unsafe { cuda::wrap::<Complex32>(scheme, pointer, 1) }, Err(Error::InvalidArgument(_))));
    }
    assert!(cuda::pointer(scheme, &on_host).is_err());
    Ok(())
}

fn another_device_is_refused(scheme: &Scheme) -> Outcome {
    assert!(cuda::stream(scheme).is_err_and(|error| error.to_string().contains("not a CUDA scheme")));
    Ok(())
}

//! cuFFT and a plain copy, called directly on buffers and a stream of their own.

use std::sync::Arc;

use cudarc::cufft::{result as cufft, sys};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result as driver};
use omnifft::{DType, Signal};

use crate::Result;

pub struct Direct {
    stream: Arc<CudaStream>,
    _buffers: [CudaSlice<u8>; 2],
    input: u64,
    output: u64,
    bytes: usize,
}

/// A forward transform of signals of type `dtype`.
pub struct DirectPlan<'a> {
    direct: &'a Direct,
    handle: sys::cufftHandle,
    dtype: DType,
}

impl Direct {
    /// The output has room for twice the input, which is more than any spectrum takes.
    pub fn new<T: Signal>(input: &[T]) -> Result<Self> {
        let (stream, bytes) = (CudaContext::new(0)?.new_stream()?, size_of_val(input));
        let buffers = [stream.alloc_zeros(bytes)?, stream.alloc_zeros(2 * bytes)?];
        let [from, to] = buffers.each_ref().map(|buffer| buffer.device_ptr(&stream).0);
        stream.synchronize()?;
        // SAFETY: the buffer has room for the input.
        unsafe { driver::memcpy_htod_sync(from, input)? };
        stream.context().synchronize()?;
        Ok(Self { stream, _buffers: buffers, input: from, output: to, bytes })
    }

    pub fn plan(&self, dtype: DType, shape: &[usize], batch: usize) -> Result<DirectPlan<'_>> {
        assert!(shape.iter().product::<usize>() * batch * dtype.size() <= self.bytes);
        let kind = match dtype {
            DType::F32 => sys::cufftType::CUFFT_R2C,
            DType::C32 => sys::cufftType::CUFFT_C2C,
            DType::C64 => sys::cufftType::CUFFT_Z2Z,
            _ => return Err(format!("no case has signals of {dtype}").into()),
        };
        let (mut lengths, mut handle): (Vec<i32>, _) = (shape.iter().map(|&len| len as i32).collect(), 0);
        let packed = std::ptr::null_mut();
        // SAFETY: there is one length for each axis, and the stream is alive.
        unsafe {
            sys::cufftPlanMany(
                &mut handle,
                shape.len() as i32,
                lengths.as_mut_ptr(),
                packed,
                1,
                0,
                packed,
                1,
                0,
                kind,
                batch as i32,
            )
            .result()?;
            cufft::set_stream(handle, self.stream.cu_stream().cast())?;
        }
        Ok(DirectPlan { direct: self, handle, dtype })
    }

    pub fn copy(&self, bytes: usize) -> Result<()> {
        // SAFETY: both buffers have that many bytes.
        unsafe { driver::memcpy_dtod_async(self.output, self.input, bytes.min(self.bytes), self.stream.cu_stream())? };
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    pub fn read_output<T: Signal>(&self, start: usize, len: usize) -> Result<Vec<T>> {
        assert!((start + len) * size_of::<T>() <= 2 * self.bytes);
        let mut values = vec![T::zero(); len];
        self.synchronize()?;
        // SAFETY: the range is inside the buffer.
        unsafe { driver::memcpy_dtoh_sync(&mut values, self.output + (start * size_of::<T>()) as u64)? };
        Ok(values)
    }
}

impl DirectPlan<'_> {
    pub fn run(&self) -> Result<()> {
        let (handle, Direct { input, output, .. }) = (self.handle, self.direct);
        // SAFETY: the buffers hold the plan's whole batch.
        unsafe {
            match self.dtype {
                DType::F32 => cufft::exec_r2c(handle, *input as *mut _, *output as *mut _)?,
                DType::C32 => cufft::exec_c2c(handle, *input as *mut _, *output as *mut _, -1)?,
                _ => cufft::exec_z2z(handle, *input as *mut _, *output as *mut _, -1)?,
            }
        }
        Ok(())
    }
}

impl Drop for DirectPlan<'_> {
    fn drop(&mut self) {
        // SAFETY: the plan is not used again.
        _ = unsafe { cufft::destroy(self.handle) };
    }
}

//! cuFFT and a plain copy, called directly on buffers and a stream of their own.

use std::sync::Arc;

use cudarc::cufft::{result as cufft, sys};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result as driver};
use omnifft::Complex32;

use crate::Result;

pub struct Direct {
    stream: Arc<CudaStream>,
    _buffers: [CudaSlice<u8>; 2],
    input: u64,
    output: u64,
    len: usize,
}

pub struct DirectPlan<'a> {
    direct: &'a Direct,
    handle: sys::cufftHandle,
}

impl Direct {
    pub fn new(input: &[Complex32]) -> Result<Self> {
        let stream = CudaContext::new(0)?.new_stream()?;
        let buffers = [stream.alloc_zeros(size_of_val(input))?, stream.alloc_zeros(size_of_val(input))?];
        let [from, to] = buffers.each_ref().map(|buffer| buffer.device_ptr(&stream).0);
        stream.synchronize()?;
        // SAFETY: the buffer has room for the input.
        unsafe { driver::memcpy_htod_sync(from, input)? };
        stream.context().synchronize()?;
        Ok(Self { stream, _buffers: buffers, input: from, output: to, len: input.len() })
    }

    pub fn plan(&self, n: usize, batch: usize) -> Result<DirectPlan<'_>> {
        assert!(n * batch <= self.len);
        let plan =
            DirectPlan { direct: self, handle: cufft::plan_1d(n as i32, sys::cufftType::CUFFT_C2C, batch as i32)? };
        // SAFETY: the plan and the stream are alive.
        unsafe { cufft::set_stream(plan.handle, self.stream.cu_stream().cast())? };
        Ok(plan)
    }

    pub fn copy(&self, len: usize) -> Result<()> {
        let bytes = len.min(self.len) * size_of::<Complex32>();
        // SAFETY: both buffers have that many bytes.
        unsafe { driver::memcpy_dtod_async(self.output, self.input, bytes, self.stream.cu_stream())? };
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    pub fn read_output(&self, start: usize, len: usize) -> Result<Vec<Complex32>> {
        assert!(start + len <= self.len);
        let mut values = vec![Complex32::ZERO; len];
        self.synchronize()?;
        // SAFETY: the range is inside the buffer.
        unsafe { driver::memcpy_dtoh_sync(&mut values, self.output + (start * size_of::<Complex32>()) as u64)? };
        Ok(values)
    }
}

impl DirectPlan<'_> {
    pub fn run(&self) -> Result<()> {
        // SAFETY: the buffers hold the plan's whole batch.
        unsafe { cufft::exec_c2c(self.handle, self.direct.input as *mut _, self.direct.output as *mut _, -1)? };
        Ok(())
    }
}

impl Drop for DirectPlan<'_> {
    fn drop(&mut self) {
        // SAFETY: the plan is not used again.
        _ = unsafe { cufft::destroy(self.handle) };
    }
}

//! What a ufunc looks like on a GPU.

use omnifft_codegen::{Dialect, elementwise_source};

use crate::Result;
use crate::vectorize::{Results, Vectorized};

fn source<I, R: Results>(function: &impl Vectorized<I, R>, dialect: &Dialect) -> Result<String> {
    function.with_traced(|traced| elementwise_source(&traced.kernel()?.description, dialect))
}

/// The kernel that runs a ufunc over contiguous arrays. None of this needs a GPU, and the text may
/// change between releases.
pub trait Inspect<I, R: Results>: Vectorized<I, R> {
    /// The kernel as CUDA C++.
    #[cfg(feature = "cuda")]
    fn cuda_source(&self) -> Result<String> {
        source(self, &Dialect::CUDA)
    }

    /// The kernel as PTX for a compute capability, such as 90. This needs NVRTC.
    #[cfg(feature = "cuda")]
    fn ptx(&self, compute_capability: usize) -> Result<String> {
        use omnifft_cuda::Nvrtc;
        // If no NVRTC knows the card, any says so as a compiler.
        let nvrtc = Nvrtc::for_card(compute_capability).or_else(|_| Nvrtc::load())?;
        nvrtc.ptx(&self.cuda_source()?, compute_capability)
    }

    /// The kernel as OpenCL C.
    #[cfg(feature = "opencl")]
    fn opencl_source(&self) -> Result<String> {
        source(self, &Dialect::OPENCL)
    }
}

impl<I, R: Results, F: Vectorized<I, R>> Inspect<I, R> for F {}

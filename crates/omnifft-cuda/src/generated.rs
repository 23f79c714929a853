//! The rule by which the default `cuda` scheme picks between `generated` and cuFFT.

use omnifft_codegen::fft::{Design, Host, prime_factors};
use omnifft_core::Result;
use omnifft_core::backend::{Kind, Verdict};
use omnifft_core::internal::Pipeline;

use crate::cufft;
use crate::device::CudaDevice;
use crate::nvrtc::Nvrtc;

impl Host for CudaDevice {
    const KIND: &'static str = "cuda";

    fn probe() -> Result<String> {
        Ok(format!("omnifft's own kernels, compiled by {}", Nvrtc::load()?))
    }

    fn weigh(pipeline: &Pipeline, design: &Design) -> Verdict {
        let problem = &pipeline.problem;
        let (n, real) = (problem.points(), problem.kind() == Kind::Real);
        let largest_prime = prime_factors(n).pop().unwrap_or(1);
        Verdict::Accept(String::from(match () {
            _ if !pipeline.is_bare() => "cuFFT would need another pass to scale or pad",
            _ if !cufft::takes(problem) => "cuFFT would need a copy of the data",
            _ if largest_prime > 31 => "cuFFT is slow with large prime factors",
            _ if real && design.passes() > 1 => return Verdict::decline("cuFFT is faster on long real transforms"),
            _ if !real && n.is_power_of_two() && n <= 8192 => {
                return Verdict::decline("cuFFT is as fast at short powers of two");
            }
            _ => "cuFFT is no faster at such lengths",
        }))
    }
}

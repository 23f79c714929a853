//! The rule by which the default `cuda` scheme picks between `generated` and cuFFT.

use omnifft_codegen::fft::{Design, Host};
use omnifft_core::backend::{Kind, Problem, Verdict};
use omnifft_core::internal::{FullProblem, prime_factors};
use omnifft_core::{Result, Scheme};

use crate::cufft;
use crate::device::CudaDevice;
use crate::nvrtc::Nvrtc;

pub(crate) const SLOW_PRIMES: &str = "cuFFT is slow with large prime factors";

/// Whether `scheme` has both backends, and the user has not put them in order.
pub(crate) fn picks_by_rule(scheme: &Scheme) -> bool {
    scheme.picks_between(["generated", "cufft"])
}

pub(crate) fn has_large_prime(problem: &Problem) -> bool {
    problem.dims().iter().any(|dim| prime_factors(dim.len).last() > Some(&31))
}

impl Host for CudaDevice {
    const KIND: &'static str = "cuda";

    fn probe() -> Result<String> {
        Ok(format!("omnifft's own kernels, compiled by {}", Nvrtc::load()?))
    }

    fn weigh(pipeline: &FullProblem, design: &Design, scheme: &Scheme) -> Verdict {
        if !picks_by_rule(scheme) {
            return Verdict::ACCEPT;
        }
        let problem = &pipeline.problem;
        let (n, real) = (problem.points(), problem.kind() == Kind::Real);
        Verdict::Accept(String::from(match () {
            _ if matches!(problem.kind(), Kind::Trig(_)) => "cuFFT has no such transform",
            _ if !pipeline.is_bare() => "cuFFT would need another pass to scale, pad or convert",
            _ if !cufft::takes(problem) => "cuFFT would need a copy of the data",
            _ if has_large_prime(problem) => SLOW_PRIMES,
            _ if real && design.passes() > 1 => return Verdict::decline("cuFFT is faster on long real transforms"),
            _ if !real && n.is_power_of_two() && n <= 8192 => {
                return Verdict::decline("cuFFT is as fast at short powers of two");
            }
            _ => "cuFFT is no faster at such lengths",
        }))
    }
}

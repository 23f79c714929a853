//! Which problems FFTW and MKL take.

use omnifft_core::backend::{FftBackend, FftPlan, Kind, Precision, Problem, Side, Verdict};
use omnifft_core::internal::checked_plan;
use omnifft_core::{Result, Scheme};

use crate::load::Vendor;
use crate::plan::Plan;

/// MKL's FFTW interface stops at this rank.
const MKL_MAX_RANK: usize = 7;

impl FftBackend for Vendor {
    fn name(&self) -> &'static str {
        if *self == Self::Fftw { "fftw" } else { "mkl" }
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn probe(&self) -> Result<String> {
        Ok(self.load()?.description.clone())
    }

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        let known = matches!(
            (problem.kind(), problem.precision()),
            (Kind::Complex | Kind::Real | Kind::Trig(_), Precision::Single | Precision::Double)
        );
        let strides = [Side::Input, Side::Output].map(|side| problem.strides(side)).concat();
        let (rank, complex_to_real, mkl) = (problem.dims().len(), problem.is_complex_to_real(), *self == Self::Mkl);
        let trig = if let Kind::Trig(trig) = problem.kind() { Some(trig) } else { None };
        Verdict::decline(match () {
            _ if !known => "it has no such transform",
            _ if mkl && trig.is_some() => "its real-to-real transforms are inaccurate",
            _ if trig.is_some_and(|trig| trig.orthogonalize) => "it cannot orthogonalize",
            // FFTW's manual allows negative strides, but its planner overflows the stack on some,
            // such as 17×22 in place with strides of −23 and 1.
            _ if strides.iter().any(|&stride| stride <= 0) => "it takes only positive strides",
            _ if !problem.is_aligned(Side::Input) || !problem.is_aligned(Side::Output) => {
                "it needs data aligned to 16 bytes for SIMD"
            }
            _ if complex_to_real && rank > 1 => "its N-d inverse real transform overwrites the input",
            _ if mkl && complex_to_real && !problem.is_prepared() => "it reads the imaginary parts of DC and Nyquist",
            _ if mkl && problem.loops().len() > 1 => "it takes one batch dimension",
            _ if mkl && rank > MKL_MAX_RANK => "it takes seven dimensions",
            _ => return Verdict::ACCEPT,
        })
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        checked_plan(problem, scheme, |slice| Ok(Box::new(Plan::new(*self, slice, scheme)?)))
    }
}

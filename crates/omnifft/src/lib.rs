//! FFTs that you write once, and run on CPU SIMD, FFTW, MKL, CUDA or OpenCL as a [`Scheme`] says.
//!
//! ```
//! use omnifft::{Complex32, Plan, Scheme, fft};
//!
//! let samples: Vec<f32> = (0..4096).map(|i| (i as f32 * 0.3).sin()).collect();
//!
//! // Code inside the closure names no device.
//! let scheme: Scheme = "auto".parse()?;
//! let spectrum = scheme.run(|| fft::rfft(&samples))?;
//! let on_host: Vec<Complex32> = spectrum.to_vec()?;
//! assert_eq!(on_host.len(), 2049);
//!
//! // A plan is for many calls of one shape.
//! let plan = Plan::<f32>::builder(64).batch(64).build()?;
//! let mut bins = vec![Complex32::ZERO; plan.spectrum_len()];
//! plan.fft(&samples, &mut bins)?;
//! # Ok::<(), omnifft::Error>(())
//! ```
//!
//! - [`fft`]: transforms under NumPy's names. [`Plan`], [`TrigPlan`]: reusable ones.
//! - [`math`]: functions of arrays. [`macro@vectorize`], [`mod@vectorize`]: your own, and reductions.
//! - [`fuse()`]: whole pipelines, in the fewest passes over memory. [`signal`], [`series`]: ready-made ones.
//! - [`Array`], [`View`]: data on any device.
//! - [`explain()`], [`survey`], [`cache`], [`wisdom`]: what ran, what could run, and what is kept.
//! - [`backend`], [`device`], `gpu`: adding your own.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cpu` (default) | The scheme `cpu`, in pure Rust |
//! | `fftw` | `fftw` and `mkl`, loaded at run time |
//! | `fftw-linked` | The same, with FFTW linked into the program, which puts the program under the GPL |
//! | `cuda` | `cuda`, loaded at run time |
//! | `opencl` | `opencl`, loaded at run time |
//! | `gpu` | The kernel generator, for a device of your own. `cuda` and `opencl` include it. |
//! | `ndarray` | ndarray's arrays and views as operands |
//! | `conformance` | The test suite for backends |
//!
//! The API has types and traits of [`num_complex`] 0.4, [`num_traits`] 0.2, `half` 2, `bytemuck` 1, `serde` 1 and, with
//! its feature, `ndarray` 0.17. What this documentation hides is internal, and changes between releases.
#![forbid(unsafe_code)]

pub mod fft;
#[cfg(any(feature = "cuda", feature = "opencl"))]
mod inspect;
pub mod series;
pub mod signal;
pub mod vectorize;

#[cfg(any(feature = "cuda", feature = "opencl"))]
pub use inspect::Inspect;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::{self, Complex, Complex32, Complex64};
pub use num_traits;
#[cfg(feature = "conformance")]
#[doc(inline)]
pub use omnifft_conformance as conformance;
#[doc(hidden)]
pub use omnifft_core::Term;
pub use omnifft_core::backend::Precision;
pub use omnifft_core::{
    Array, AsView, AsViewMut, Availability, Axes, Effort, Error, Explanation, Fft, Hankel, Ifft, KeepDims, Norm,
    Origin, PadMode, Plan, PlanBuilder, PreparedPlan, ReducedAxes, Result, Scheme, Shape, Shapes, Stats, Strides,
    Survey, Timing, TrigPlan, TrigType, View, ViewMut, backend, cache, device, explain, survey, wisdom,
};
// The linker drops a crate that nobody names, and its backends with it.
#[cfg(feature = "cpu")]
use omnifft_cpu as _;
#[cfg(feature = "cuda")]
#[doc(inline)]
pub use omnifft_cuda as cuda;
#[cfg(feature = "fftw")]
#[doc(inline)]
pub use omnifft_fftw as fftw;
#[doc(hidden)]
pub use omnifft_ir::__kernel;
pub use omnifft_ir::{
    Arithmetic, Bitwise, Complex16, ComplexSignal, DType, Element, Expr, Integer, Number, Promote, Real, RealSample,
    Sample, Signal, Values, f16, vectorize,
};
#[doc(inline)]
pub use omnifft_math as math;
#[cfg(feature = "opencl")]
use omnifft_opencl as _;
pub use omnifft_vectorize::{ArrayExpr, Fusable, Fused, Prepared, fuse};

/// Kernels for a device of your own: math, fused functions, and the FFT backend `generated`.
///
/// Implement [`Gpu`](gpu::Gpu) for the type that is your [`Device`](device::Device), return [`gpu::compiler`] from its
/// [`compiler`](device::Device::compiler), and register a [`Generated`](gpu::Generated) for it. omnifft then prints each
/// kernel in your [`Dialect`](gpu::Dialect) of C, for you to compile and launch.
#[cfg(feature = "gpu")]
pub mod gpu {
    pub use omnifft_codegen::{
        Dialect, Function, Functions, Generated, Gpu, Limits, Parameter, Source, Spelling, compiler, pass_seconds,
    };
}

/// The traits whose methods run a ufunc, treat an [`Expr`] as an array, and stand for one direction of a [`Plan`].
pub mod prelude {
    pub use omnifft_core::{Fft, Ifft};
    pub use omnifft_vectorize::{ArrayExpr, Vectorized};

    #[cfg(any(feature = "cuda", feature = "opencl"))]
    pub use crate::Inspect;
}
